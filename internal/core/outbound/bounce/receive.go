package bounce

import (
	"cmp"
	"context"

	"github.com/postmeter/postmeter/internal/base/seal"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Service records the reports that arrive as mail, and the events that providers post.
type Service struct {
	DB     *db.DB
	Ledger *ledger.Ledger
	Sealer *seal.Sealer
	// PlainReturnPath says that mail leaves from the agent's own address, so that reports come back to it.
	PlainReturnPath bool
}

// SendOf returns the id of the send whose return path an address is, or "".
func (s *Service) SendOf(to string) string {
	path, _ := ParsePath(s.Sealer, to)
	return path.MessageID
}

// ReadReport returns the send that mail to an agent reports on, or a zero Report. alone is false if other agents got the mail too.
func (s *Service) ReadReport(ctx context.Context, to inbound.Recipient, alone bool, mail *parse.Mail) (none inbound.Report, err error) {
	path, isPath := ParsePath(s.Sealer, to.Address)
	// Anybody can write to an agent's own address. A connected mailbox at least keeps the report for its owner.
	needsPrivateID := !isPath && !to.Agent.Connected
	if needsPrivateID && (!s.PlainReturnPath || !alone) {
		return none, nil
	}
	report := mail.Report()
	if report == nil {
		return none, nil
	}
	messageID, read := quotedID(report), readUnsigned
	switch {
	case isPath:
		messageID, read = path.MessageID, path.Read
	case to.Agent.Connected:
		// A program's own Message-ID may be easy to guess, so it never counts as private.
		var submitted string
		submitted, err = quotedSubmission(ctx, s.DB, to.Agent.ID, report)
		messageID = cmp.Or(submitted, messageID)
	}
	return inbound.Report{MessageID: messageID, Record: func(ctx context.Context, tx *ledger.Tx, m *message.Message) (bool, error) {
		if finding, understood := readPurged(report); m.ID == "" && path.Genuine && understood {
			return path.countPurged(ctx, tx, to.Agent.AccountID, finding)
		}
		finding, understood := read(m, report)
		if !understood || m.AgentID != to.Agent.ID {
			return false, nil
		}
		if needsPrivateID {
			if private, err := idIsPrivate(ctx, tx.Tx, m); err != nil || !private {
				return false, err
			}
		}
		return true, finding.Apply(ctx, tx, m)
	}}, err
}
