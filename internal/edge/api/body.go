package api

import (
	"bytes"
	"io"
	"net/http"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

const maxJSONValues = 10_000

// readBody reads a request's body within the intake budget. It then replaces r.Body
// with the buffered copy, for huma to decode. The caller must call release, even after an error.
func (s *server) readBody(w http.ResponseWriter, r *http.Request, limit int) (release func(), err error) {
	if r.ContentLength > int64(limit) {
		return func() {}, intake.BodyTooLarge(r, limit)
	}
	body, release, err := s.Intake.ReadBody(stateOf(r.Context()).accountID(), w, r, limit)
	body = bytes.TrimPrefix(body, []byte("\uFEFF")) // RFC 8259 section 8.1 lets a parser ignore it
	stateOf(r.Context()).body = body
	r.Body = io.NopCloser(bytes.NewReader(body))
	return release, err
}

// CheckJSON makes two checks before a body is decoded. It refuses an escaped NUL, which PostgreSQL
// cannot store, and a body with so many values that decoding would take many times its size in
// memory.
func CheckJSON(body []byte) error { return checkJSON(body, maxJSONValues) }

func checkJSON(body []byte, maxValues int) error {
	values, inString := 0, false
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '\\':
			if i++; bytes.HasPrefix(body[i:], []byte("u0000")) {
				return intake.ErrNUL("body")
			}
		case '"':
			inString = !inString
		case ',', '[', '{':
			if !inString {
				values++
			}
		}
	}
	if values > maxValues {
		return fault.Invalid("body", "it may hold %d JSON values, at any depth", maxValues)
	}
	return nil
}
