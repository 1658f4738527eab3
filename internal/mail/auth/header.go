package auth

import (
	"bytes"
	"iter"
	"strings"

	"github.com/miekg/dns"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// headerSummary is what one pass over a message's header finds.
type headerSummary struct {
	sizeBytes  int
	fields     int
	fromFields int
	signatures [][]byte // whole DKIM-Signature fields, at most maxSignatures
	hasMore    bool     // there are further signatures
}

func scanHeader(raw []byte) headerSummary {
	var header headerSummary
	for name, field := range headerFields(raw) {
		header.sizeBytes += len(field)
		header.fields++
		switch {
		case bytes.EqualFold(name, []byte("From")):
			header.fromFields++
		case !bytes.EqualFold(name, []byte("DKIM-Signature")):
		case len(header.signatures) < maxSignatures:
			header.signatures = append(header.signatures, field)
		default:
			header.hasMore = true
		}
	}
	return header
}

// headerFields yields each field's name and whole text. It divides them as the DKIM library does:
// a bare LF ends a line, and space round a name is ignored.
func headerFields(raw []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, field []byte) bool) {
		for field := range lex.HeaderFields(raw) {
			name, _, _ := bytes.Cut(field, []byte(":"))
			if !yield(bytes.TrimSpace(name), field) {
				return
			}
		}
	}
}

// tags yields the names and values of a tag list (RFC 6376 section 3.2), skipping anything else.
func tags(list string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for tag := range strings.SplitSeq(list, ";") {
			name, value, ok := strings.Cut(tag, "=")
			if ok && !yield(strings.TrimSpace(name), strings.TrimSpace(value)) {
				return
			}
		}
	}
}

// isSelector follows RFC 6376 section 3.1, and allows underscores since they are in use.
func isSelector(text string) bool {
	_, canExist := newQuestion(dns.TypeTXT, text+".")
	return canExist && consistsOf(text, letters+digits+"-_.")
}
