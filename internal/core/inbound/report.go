package inbound

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Reports knows which arriving mail is a delivery report or a complaint about a send.
type Reports interface {
	SendOf(returnPath string) (messageID string)
	AwaitsReport(ctx context.Context, purgedID string) (bool, error)
	ReadReport(ctx context.Context, to Recipient, alone bool, mail *parse.Mail) (Report, error)
}

// Report is mail that says that it is about a send.
type Report struct {
	MessageID string
	// Record applies it to that send, which is locked, unless it is not to be believed.
	Record func(context.Context, *ledger.Tx, *message.Message) (recorded bool, err error)
}

// recordReport records a report on the send that it is about, and reports whether the message was one.
func (s *Service) recordReport(ctx context.Context, t Transaction, mail *parse.Mail) (recorded bool, err error) {
	report, err := s.Reports.ReadReport(ctx, t.recipients[0], len(t.recipients) == 1, mail)
	if err != nil || report.MessageID == "" {
		return false, err
	}
	var m *message.Message
	err = s.Ledger.Grouped(ctx, ledger.Op{
		Scopes: []ledger.Scope{{AccountID: t.AccountID()}},
		Load:   func(tx *db.Tx) { m = message.Lock(tx, t.AccountID(), report.MessageID) },
		Apply: func(ctx context.Context, tx *ledger.Tx) (err error) {
			recorded, err = report.Record(ctx, tx, m)
			return err
		},
	})
	return recorded, err
}
