package screen

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"strings"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

const (
	minBlockChars = 20
	minEscapes    = 3
	minWrapColumn = 40 // a shorter line ends a block
)

// decodeBlocks decodes the runs of base64, hex and escapes in text. It returns those that decode to
// text, one to a paragraph.
func decodeBlocks(text string) string {
	var decoded []byte
	keep := func(data []byte) {
		if mostlyText(data) {
			decoded = append(append(decoded, data...), "\n\n"...)
		}
	}
	eachBlock(text, func(block []byte) {
		if data, err := hex.AppendDecode(nil, block[:len(block)&^1]); err == nil {
			keep(data)
			return
		}
		// A block may be joined to a word or a path before it, so each alignment is tried.
		for skip := range 4 {
			if startsAsText(block[skip:]) {
				data, _ := base64.RawStdEncoding.AppendDecode(nil, block[skip:]) // a ragged end still leaves the rest
				keep(data)
			}
		}
	})
	eachSpacedHex(text, keep)
	if strings.Contains(text, "%") || strings.Contains(text, `\`) || strings.Contains(text, "&#") {
		for field := range strings.FieldsSeq(text) {
			if strings.Count(field, "%")+strings.Count(field, `\`)+strings.Count(field, "&#") >= minEscapes {
				keep(unescape(field))
			}
		}
	}
	return string(decoded)
}

// withoutReferences decodes HTML character references, which a model reads in plain text too. They do
// not count as hiding, because careless senders leave them in ordinary mail.
func withoutReferences(text string) string {
	for range maxDecodeDepth {
		decoded := html.UnescapeString(text)
		if decoded == text {
			break
		}
		text = decoded
	}
	return text
}

// startsAsText decodes only the start of a block, so that a large image is not decoded in full.
func startsAsText(block []byte) bool {
	const sampleChars = 512
	var sample [sampleChars]byte
	n, _ := base64.RawStdEncoding.Decode(sample[:], block[:min(len(block), sampleChars)&^3]) // whole groups cannot fail
	return mostlyText(sample[:n])
}

// eachBlock finds runs of either base64 alphabet (RFC 4648), and gives them unwrapped in the standard one.
func eachBlock(text string, found func([]byte)) {
	var block []byte
	column := 0
	for i := range len(text) + 1 {
		c := byte(' ')
		if i < len(text) {
			c = text[i]
		}
		switch {
		case lex.IsAlphanumeric(c) || c == '+' || c == '/':
			block = append(block, c)
			column++
		case c == '-':
			block = append(block, '+')
			column++
		case c == '_':
			block = append(block, '/')
			column++
		case c == '\r':
		case c == '\n' && column >= minWrapColumn:
			column = 0
		default:
			if len(block) >= minBlockChars {
				found(block)
			}
			block = block[:0]
			column = 0
		}
	}
}

// eachSpacedHex finds runs such as "49 67 6e".
func eachSpacedHex(text string, found func([]byte)) {
	for i := 0; i < len(text); i++ {
		var data []byte
		for ; i+2 == len(text) || i+2 < len(text) && !lex.IsAlphanumeric(text[i+2]); i += 3 {
			value, ok := lex.HexByte(text[i:])
			if !ok {
				break
			}
			data = append(data, value)
		}
		if 2*len(data) >= minBlockChars {
			found(data)
		}
	}
}

// unescape undoes %49, \x49, \u0049 and character references. A stray escape does not stop it.
func unescape(field string) []byte {
	field = html.UnescapeString(field)
	data := make([]byte, 0, len(field))
	for i := 0; i < len(field); i++ {
		c := field[i]
		prefix := 0
		switch {
		case c == '+':
			c = ' '
		case c == '%':
			prefix = 1
		case strings.HasPrefix(field[i:], `\x`):
			prefix = 2
		case strings.HasPrefix(field[i:], `\u00`):
			prefix = 4
		}
		if value, ok := lex.HexByte(field[i+prefix:]); ok && prefix > 0 {
			c = value
			i = i + prefix + 1
		}
		data = append(data, c)
	}
	return data
}

// mostlyText tells decoded words from the noise that decoding anything else gives, even in a few bytes.
func mostlyText(data []byte) bool {
	allowed := len(data) / 10
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			if allowed--; allowed < 0 {
				return false
			}
		}
		i += size
	}
	return len(data) > 0
}
