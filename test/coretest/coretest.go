// Package coretest wires the areas of core to a real database, for tests that need no server. Nothing runs
// in the background but the ledger, so a test takes each step itself, and sent mail stays queued.
package coretest

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/seal"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/core"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/billing/credit"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/bounce"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/outbound/unsubscribe"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/core/upkeep/audit"
	"github.com/postmeter/postmeter/internal/core/upkeep/trash"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/auth"
	"github.com/postmeter/postmeter/test/dbtest"
)

// Agent is the address of the first account's agent.
const Agent = "hello@agents.test"

// World is an installation with its first account.
type World struct {
	*core.Services
	DB       *db.DB
	Owner    access.Owner
	Operator access.Operator
	Sealer   *seal.Sealer
	t        *testing.T
}

// Each runs a test on both databases, and audits the books at its end.
func Each(t *testing.T, test func(*testing.T, *World)) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		ctx := t.Context()
		secrets, err := vault.Load(ctx, d, t.TempDir(), "", "")
		dbtest.Check(t, err)
		w := &World{DB: d, Sealer: &seal.Sealer{}, t: t}
		w.wire(secrets)
		go w.Ledger.Run(ctx)
		first, err := w.Accounts.Bootstrap(ctx, "")
		dbtest.Check(t, err)
		dbtest.Check(t, w.Sealer.Load(ctx, d, secrets))
		w.Owner = w.OwnerOf(first.AccountKey)

		test(t, w)

		drift, err := audit.Drifts(ctx, d)
		dbtest.Check(t, err)
		dbtest.Want(t, "the audit's drift", drift, []audit.Drift{})
	})
}

func (w *World) wire(secrets *vault.Vault) {
	d, log, cores := w.DB, slog.New(slog.DiscardHandler), fair.NewCores(2)
	books, contents := ledger.NewLedger(d), &content.Store{DB: d, Cores: cores, Log: log}
	noDNS := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("there is no DNS in process")
	}}
	c := &core.Services{Ledger: books, Keys: &access.Authenticator{DB: d, Log: log}}
	c.Agents = &agent.Service{DB: d, Ledger: books, SharedDomain: address.DomainOf(Agent)}
	c.Accounts = &account.Service{DB: d, Ledger: books, Agents: c.Agents, Vault: secrets, HasRelay: true, Later: account.Later{
		BeginStatements: statement.Begin, RecordPlan: statement.RecordPlan, MoveBillingDay: statement.MoveBillingDay,
		CollectUnits: stripe.Collect, RestartMail: review.RestartMail, TellOfHolds: review.TellAgain,
	}}
	c.Messages = &message.Service{
		DB: d, Ledger: books, DropClaims: claim.Drop, AddAlias: thread.AddAlias,
		Scans: fair.NewQueue(2, 2), Contents: contents, Log: log, Keys: c.Keys,
	}
	c.Claims = &claim.Service{DB: d, Ledger: books, Messages: c.Messages, Lines: fair.NewQueue(math.MaxInt, 1), Searches: fair.NewQueue(2, 1)}
	c.Inbound = &inbound.Service{
		DB: d, Ledger: books, Contents: contents, Cores: cores, Agents: c.Agents, Checker: auth.NewChecker(noDNS), Sealer: w.Sealer,
		Reports: &bounce.Service{DB: d, Ledger: books, Sealer: w.Sealer}, FollowUps: outbox.LoadFollowUps,
	}
	c.Sends = &send.Service{
		DB: d, Ledger: books, Contents: contents, Cores: cores, Agents: c.Agents, SharedDomain: c.Agents.SharedDomain, HasRelay: true,
		Unsubscribe: &unsubscribe.Service{Ledger: books, Sealer: w.Sealer},
	}
	c.Reviews = &review.Service{DB: d, Ledger: books, Contents: contents, Sends: c.Sends, Sealer: w.Sealer, Log: log}
	c.Contacts, c.Suppressions = &contact.Service{DB: d, Ledger: books, Scans: c.Messages.Scans}, &suppression.Service{DB: d, Ledger: books}
	c.Credits, c.Statements = &credit.Service{DB: d, Ledger: books}, &statement.Service{DB: d, Ledger: books}
	c.Trash, c.Audits = &trash.Service{DB: d, Ledger: books, Contents: contents}, &audit.Service{DB: d, Ledger: books}
	c.Blocklists, c.Messages.OnArrival, books.Junk = &blocklist.Service{DB: d, Ledger: books}, c.Inbound.Arrive, c.Trash
	w.Services = c
}

// OwnerOf authenticates an account key.
func (w *World) OwnerOf(key string) access.Owner {
	identity, err := w.Keys.Authenticate(w.t.Context(), key)
	dbtest.Check(w.t, err)
	owner, err := identity.Owner()
	dbtest.Check(w.t, err)
	return owner
}

// Limit sets caps on the first account.
func (w *World) Limit(limits ledger.Limits) {
	_, err := w.Accounts.Update(w.t.Context(), w.Operator, w.Owner.AccountID, account.UpdateAccountRequest{Limits: limits})
	dbtest.Check(w.t, err)
}

// Used returns the first account's meters.
func (w *World) Used() ledger.Standing {
	used, err := w.Ledger.Standing(w.t.Context(), ledger.Scope{AccountID: w.Owner.AccountID})
	dbtest.Check(w.t, err)
	return used
}

// Receive brings Agent a message with a subject and any further header fields.
func (w *World) Receive(subject string, fields ...string) {
	var transaction inbound.Transaction
	dbtest.Check(w.t, w.Inbound.AddRecipient(w.t.Context(), &transaction, Agent))
	header := slices.Concat(fields, []string{"From: ann@example.test", "To: " + Agent, "Subject: " + subject, "Message-ID: <" + subject + "@example.test>"})
	dbtest.Check(w.t, w.Inbound.Receive(w.t.Context(), transaction, []byte(strings.Join(header, "\r\n")+"\r\n\r\nSome text.\r\n")))
}

// Send has Agent write to the outside, which costs one unit, and returns the message's id.
func (w *World) Send() (string, error) {
	request := send.SendRequest{To: []send.Mailbox{"ann@example.test"}, Subject: "Hello", Text: "Some text."}
	result, err := w.Sends.Send(w.t.Context(), w.Owner.Caller, Agent, request, send.Options{})
	return result.MessageID, err
}

// Code returns the code of an error, or "ok" for none.
func Code(err error) string {
	if err == nil {
		return "ok"
	}
	return fault.From(err).Code.Name
}

// Race makes n calls at the same moment, and counts their results by Code.
func Race(n int, call func(i int) error) map[string]int {
	counts := map[string]int{}
	for _, err := range dbtest.Together(n, call) {
		counts[Code(err)]++
	}
	return counts
}
