// Package capture keeps the copies that --relay capture:// takes in place of sending them.
//
// A copy of a send is stored in the transaction that settles its unit, so exactly once. It shares its message's
// content, and goes with that message. The server's own mail has no message, and is kept for a day.
package capture

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Warning is how a server that captures says so to people.
const Warning = "This server is for testing: mail to the outside is captured, and is never delivered."

const ownMailLifetime = 24 * time.Hour

// Service shows what was captured.
type Service struct {
	DB       *db.DB
	Contents *content.Store
	Scans    *fair.Queue
}

// CapturedCopy is what one recipient would have been sent.
type CapturedCopy struct {
	ID           string    `json:"id"`
	MessageID    string    `json:"message_id,omitempty" doc:"Absent on the server's own mail, such as a notice or a sign-in link."`
	AgentEmail   string    `json:"agent_email,omitempty"`
	EnvelopeFrom string    `json:"envelope_from"`
	Recipient    string    `json:"recipient"`
	Subject      string    `json:"subject"`
	CreatedAt    time.Time `json:"created_at"`
}

// CapturedMail is a copy with its content.
type CapturedMail struct {
	CapturedCopy
	Text       string `json:"text" doc:"The whole body."`
	HTML       string `json:"html,omitempty"`
	RawMessage []byte `json:"raw_message" doc:"The bytes as they would have left, with any DKIM signature."`
}

// Add stores a copy. Its bytes are head, followed by the content of its message if it has one.
func Add(tx *db.Tx, accountID string, c CapturedCopy, head []byte) {
	tx.Exec(`INSERT INTO captures (id, account_id, message_id, agent_email, envelope_from, recipient, recipient_key, subject, head, created_at)
		VALUES ($1, $2, NULLIF($3, ''), $4, $5, $6, $7, $8, $9, (SELECT now FROM clock))`,
		id.New("cap"), accountID, c.MessageID, c.AgentEmail, c.EnvelopeFrom, c.Recipient, address.Key(c.Recipient), c.Subject, head)
}

// Filter narrows the list.
type Filter struct {
	To         string `query:"to" maxLength:"320" doc:"The recipient's whole address."`
	AgentEmail string `query:"agent_email" maxLength:"320"`
	MessageID  string `query:"message_id" maxLength:"100"`
	page.Period
}

const columns = `id, COALESCE(message_id, ''), agent_email, envelope_from, recipient, subject, created_at`

// shownTo is the condition that a caller may see a row. The links in the server's own mail approve held mail and sign
// people in, so they are only for a key that can do all that itself, and never for a model.
func shownTo(caller access.Caller, args *db.Args) string {
	own := `account_id = ` + args.Add(caller.AccountID)
	switch {
	case caller.AgentID != "":
		return own + ` AND agent_email = ` + args.Add(caller.AgentEmail)
	case caller.Permission() != access.Full || caller.ByModel || caller.Delegated:
		return own + ` AND agent_email <> ''`
	}
	return own
}

// List returns the copies that the caller may see, newest first.
func (s *Service) List(ctx context.Context, caller access.Caller, filter Filter, request page.Request) (none page.Page[CapturedCopy], err error) {
	var args db.Args
	where := shownTo(caller, &args)
	if filter.To != "" {
		to, err := address.Parse(strings.TrimSpace(filter.To))
		if err != nil {
			return none, fault.InvalidFilter.New("to must be a whole address: %v", err)
		}
		where += ` AND recipient_key = ` + args.Add(address.Key(to.Address))
	}
	if filter.AgentEmail != "" {
		sender, err := agent.ResolveAny(ctx, s.DB, caller, filter.AgentEmail)
		if err != nil {
			return none, err
		}
		where += ` AND agent_email = ` + args.Add(sender.Email)
	}
	if filter.MessageID != "" {
		where += ` AND message_id = ` + args.Add(strings.TrimSpace(filter.MessageID))
	}
	period, err := filter.SQL(&args, "created_at")
	if err != nil {
		return none, err
	}
	return page.Newest(ctx, s.Scans.Scanner(s.DB, caller.AccountID), request, db.Fields[CapturedCopy], "created_at", "id",
		`SELECT `+columns+` FROM captures WHERE `+where+period, args...)
}

// Get returns one copy with its bytes.
func (s *Service) Get(ctx context.Context, caller access.Caller, captureID string) (CapturedMail, error) {
	type stored struct {
		CapturedCopy
		Head []byte
	}
	args := db.Args{captureID}
	query := `SELECT ` + columns + `, head FROM captures WHERE id = $1 AND ` + shownTo(caller, &args)
	found, err := db.One(ctx, s.DB, db.Fields[stored], query, args...)
	if err != nil {
		return CapturedMail{}, fault.OrNotFound(err, "captured copy")
	}
	raw := found.Head
	if found.MessageID != "" {
		sent, err := s.Contents.Read(ctx, found.MessageID)
		if err != nil {
			return CapturedMail{}, err
		}
		raw = slices.Concat(raw, sent.Raw)
	}
	leave, err := s.Contents.Cores.Heavy(ctx, caller.AccountID, len(raw))
	if err != nil {
		return CapturedMail{}, err
	}
	defer leave()
	mail := parse.Read(raw)
	return CapturedMail{found.CapturedCopy, strings.TrimRight(mail.Text, "\n"), mail.HTML, raw}, nil
}

// ForgetOwnMail deletes the server's own mail to an account's people, which quotes the account's mail.
func ForgetOwnMail(tx *db.Tx, accountID string) {
	tx.Exec(`DELETE FROM captures WHERE account_id = $1 AND message_id IS NULL`, accountID)
}

// Prune deletes a batch of the server's own mail that is old.
func (s *Service) Prune(ctx context.Context) (more bool, err error) {
	return s.DB.Prune(ctx, "captures", "id", `message_id IS NULL AND created_at < (SELECT now FROM clock) - $1`, ownMailLifetime)
}
