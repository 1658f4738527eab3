package contact

import (
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
)

func newETag() string { return `"` + id.Secret(16) + `"` }

// IfMatch is the condition of a write, as in RFC 9110 section 13.1.1. The empty one always holds.
type IfMatch string

// check compares with the ETag of what is stored, which is empty if nothing is. It takes a weak tag
// too, since a proxy that compresses makes one, and a tag that has lost its quotes.
func (m IfMatch) check(etag string) error {
	switch {
	case m == "":
		return nil
	case etag == "":
		return fault.PreconditionFailed.New("If-Match was given, but there is no such record; leave it out to make one")
	}
	for tag := range strings.SplitSeq(string(m), ",") {
		tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/")
		if tag == "*" || strings.Trim(tag, `"`) == strings.Trim(etag, `"`) {
			return nil
		}
	}
	return fault.PreconditionFailed.New("it has changed since that ETag; read it again")
}
