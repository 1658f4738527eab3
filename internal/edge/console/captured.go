package console

import (
	"bytes"

	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
)

func (s *server) routeCaptured() {
	get(s, "/captured", func(v *visit, owner access.Owner) (screen, error) {
		copies, err := s.Captured.List(v.ctx(), owner.Caller, capture.Filter{}, v.paging())
		return screen{"captured", "Captured", copies}, err
	})
	get(s, "/captured/{id}", func(v *visit, owner access.Owner) (screen, error) {
		mail, err := s.Captured.Get(v.ctx(), owner.Caller, v.path("id"))
		return screen{"captured-copy", "Captured copy", mail}, err
	})
	signedIn(s, "GET /captured/{id}/raw", func(v *visit, owner access.Owner) error {
		mail, err := s.Captured.Get(v.ctx(), owner.Caller, v.path("id"))
		if err != nil {
			return err
		}
		return v.serveContent("text/plain; charset="+charsetOf(mail.RawMessage), inertPolicy, bytes.NewReader(mail.RawMessage))
	})
}

// CaptureWarning is empty on a live server.
func (f *pageData) CaptureWarning() string {
	if f.captures {
		return capture.Warning
	}
	return ""
}
