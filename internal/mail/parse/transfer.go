package parse

import (
	"bytes"
	"encoding/base64"
	"iter"
	"math"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse/cms"
)

// encoded is content in its transfer encoding (RFC 2045 section 6). The decoders of the standard
// library stop at the first fault; these read on, as mail programs do.
type encoded struct {
	encoding string // empty if there is none
	data     []byte
	start    int    // of data in the message, or in what outer leads to
	outer    []Span // the wrappers around it
}

const (
	encodingBase64          = "base64"
	encodingQuotedPrintable = "quoted-printable"
	encodingUuencode        = "uuencode"
	// These two are found only inside a wrapper, and are decoded in one piece.
	encodingSignedData  = "signed-data"
	encodingTNEFMessage = "tnef-message"

	chunkBytes = 4096
)

func (e encoded) bytes() []byte {
	data, _ := e.prefix(math.MaxInt)
	return data
}

// view is bytes without the copy where nothing needs decoding, so the result must not be changed.
func (e encoded) view() []byte {
	switch e.encoding {
	case "":
		return e.data
	case encodingSignedData:
		content, _ := cms.SignedContent(e.data)
		return content
	}
	return e.bytes()
}

// prefix decodes at most maxBytes into a new slice, and reports whether there was more.
func (e encoded) prefix(maxBytes int) (data []byte, more bool) {
	data = make([]byte, 0, min(len(e.data), maxBytes))
	for chunk := range e.chunks {
		if room := maxBytes - len(data); len(chunk) > room {
			return append(data, chunk[:room]...), true
		}
		data = append(data, chunk...)
	}
	return data, false
}

func (e encoded) size() (size int) {
	for chunk := range e.chunks {
		size += len(chunk)
	}
	return size
}

// chunks yields the decoded content in pieces, each valid until the next.
func (e encoded) chunks(yield func([]byte) bool) {
	switch e.encoding {
	case "", encodingSignedData:
		yield(e.view())
	case encodingTNEFMessage:
		tnefMessageChunks(e.data, yield)
	default:
		Decode(e.encoding, bytes.Lines(e.data))(yield)
	}
}

// Decode undoes the transfer encoding of a Location as its lines come, each with its line end. It
// yields the content in pieces, each valid until the next.
func Decode(encoding string, lines iter.Seq[[]byte]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		switch encoding {
		case encodingBase64:
			base64Chunks(lines, yield)
		case encodingQuotedPrintable:
			quotedPrintableChunks(lines, yield)
		case encodingUuencode:
			uuencodeChunks(lines, yield)
		default:
			lines(yield)
		}
	}
}

// base64Chunks skips what is outside the alphabet (RFC 2045 section 6.8). It reads on after padding,
// since some senders encode each line separately, but not into a footer that a list has appended.
func base64Chunks(lines iter.Seq[[]byte], yield func([]byte) bool) {
	letters := make([]byte, 0, chunkBytes)
	var decoded []byte
	flush := func() bool {
		if len(letters)%4 == 1 { // too few bits for a byte
			letters = letters[:len(letters)-1]
		}
		decoded, _ = base64.RawStdEncoding.AppendDecode(decoded[:0], letters) // only letters are left
		letters = letters[:0]
		return yield(decoded)
	}
	padded := false
	for line := range lines {
		if padded && !isBase64Line(line) {
			break
		}
		for _, c := range line {
			if isBase64Letter(c) {
				letters = append(letters, c)
			}
			ended := c == '=' && len(letters) > 0
			padded = padded || ended
			if (ended || len(letters) == chunkBytes) && !flush() {
				return
			}
		}
	}
	flush()
}

func isBase64Letter(c byte) bool {
	// One bit for each byte value: branching on random letters would be several times slower.
	const bits = "\x00\x00\x00\x00\x00\x88\xff\x03\xfe\xff\xff\x07\xfe\xff\xff\x07" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	return bits[c/8]>>(c%8)&1 == 1
}

func isBase64Line(line []byte) bool {
	for _, c := range bytes.TrimSpace(line) {
		if !isBase64Letter(c) && c != '=' {
			return false
		}
	}
	return true
}

// quotedPrintableChunks drops the space that transport may add to a line, and keeps a stray equals
// sign as it is (RFC 2045 section 6.7).
func quotedPrintableChunks(lines iter.Seq[[]byte], yield func([]byte) bool) {
	var decoded []byte
	for line := range lines {
		content := bytes.TrimRight(line, "\r\n")
		ending := line[len(content):]
		content, soft := bytes.CutSuffix(bytes.TrimRight(content, " \t"), []byte("="))
		if cap(decoded) < len(line) {
			decoded = make([]byte, 0, max(len(line), 128))
		}
		decoded = appendUnescaped(decoded[:0], content, '=')
		if !soft {
			decoded = append(decoded, ending...)
		}
		if !yield(decoded) {
			return
		}
	}
}

// appendUnescaped decodes each escape character that two hexadecimal digits follow.
func appendUnescaped(out, text []byte, escape byte) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == escape {
			if value, ok := lex.HexByte(text[i+1:]); ok {
				c, i = value, i+2
			}
		}
		out = append(out, c)
	}
	return out
}
