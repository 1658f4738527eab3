package inbound

import (
	"bytes"
	"errors"
	"regexp"
	"time"

	"github.com/postmeter/postmeter/internal/base/seal"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// ErrNotice refuses a notice of ours that has been forwarded to an agent, who could approve itself with it.
var ErrNotice = errors.New("the message is, or refers to, a review notice")

// NoticeMark is in the Message-ID and References of every notice, and so of its forwards and replies.
func NoticeMark(sealer *seal.Sealer) string { return sealer.MAC("notice", "")[:20] }

// approvalToken finds the token of a notice's link, also where a mail scanner has wrapped that in a link of its own.
var approvalToken = regexp.MustCompile(`approve(?:\?t=|%3[Ff]t%3[Dd])([0-9a-f]+\.\d+\.\w+\.\w+(?:\.\d+)?)`)

// holdsNotice reports whether a message cites a notice of ours, or has a link that was copied from one.
func (s *Service) holdsNotice(raw []byte, mail *parse.Mail) bool {
	for _, text := range []string{mail.Subject, mail.Text, mail.HTML, mail.HiddenText} {
		for _, found := range approvalToken.FindAllStringSubmatch(text, -1) {
			if _, err := s.Sealer.Open("approve", found[1], time.Time{}); err == nil {
				return true
			}
		}
	}
	return bytes.Contains(raw, []byte(NoticeMark(s.Sealer)))
}
