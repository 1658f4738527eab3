package figures_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/ledger/tally"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/upkeep/figures"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/test/coretest"
	"github.com/postmeter/postmeter/test/dbtest"
)

func metricsOf(t *testing.T, w *coretest.World, query figures.AccountQuery) (figures.AccountMetrics, error) {
	return (&figures.Service{DB: w.DB, Scans: fair.NewQueue(1, 1)}).OfAccount(t.Context(), w.Owner, query)
}

func TestOnlyWhatIsDeliveredOrAcceptedCounts(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		a, err := w.Agents.Get(t.Context(), w.Owner.Caller, coretest.Agent)
		dbtest.Check(t, err)
		for n, historyAt := range []time.Time{{}, time.Now().Add(-time.Hour)} {
			from := inbound.Imported{Role: imap.Inbox, HistoryAt: historyAt}
			from.Folder = folder.Inbox
			i, err := w.Inbound.ReadImport(t.Context(), a, fmt.Appendf(nil, "From: ann@example.test\r\nSubject: %d\r\n\r\nText.\r\n", n), from)
			dbtest.Check(t, err)
			dbtest.Check(t, i.FindConversation(t.Context()))
			dbtest.Check(t, w.Ledger.Alone(t.Context(), ledger.Op{Scopes: []ledger.Scope{a.Scope()}, Load: i.Load, Apply: func(ctx context.Context, tx *ledger.Tx) error {
				_, _, err := i.Store(ctx, tx)
				return err
			}}))
			i.Close(t.Context())
		}
		w.Receive("twice")
		w.Receive("twice")
		w.Limit(ledger.Limits{MaxMessagesDay: ledger.CapOf(7)})
		dbtest.Want(t, "answers", coretest.Race(20, func(int) error { _, err := w.Send(); return err }), map[string]int{"ok": 7, "limit_exceeded": 13})

		m, err := metricsOf(t, w, figures.AccountQuery{})
		dbtest.Check(t, err)
		dbtest.Want(t, "stored, accepted and received", []int64{int64(dbtest.Count(t, w.DB, `SELECT COUNT(*) FROM messages`)), m.Summary.Accepted, m.Summary.Received}, []int64{10, 7, 2})

		_, err = w.Trash.DeleteAccount(t.Context(), w.Owner)
		dbtest.Check(t, err)
		dbtest.Want(t, "what a deleted account leaves", dbtest.Count(t, w.DB, `SELECT COUNT(*) FROM tallies`), 0)
	})
}

func TestWindowsAndTheirLimits(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		for window, want := range map[figures.Window]string{
			{Start: "2020-01-01", End: "2020-04-02"}:                          "ok",
			{Start: "2020-01-01", End: "2020-04-02T00:00:01Z"}:                "invalid_request",
			{Start: "2020-01-01T02:00:00 02:00", End: "2020-01-01t00:00:00z"}: "invalid_request",
			{Start: "2020-01-01T01:00:00 02:00", End: "2020-01-01t00:00:00z"}: "ok",
			{Start: "2999-01-01"}: "invalid_request",
			{End: "yesterday"}:    "invalid_request",
			{End: "0001-01-01"}:   "invalid_request",
		} {
			_, err := metricsOf(t, w, figures.AccountQuery{Window: window})
			dbtest.Want(t, fmt.Sprint(window), coretest.Code(err), want)
		}

		w.Receive("one")
		var facts tally.Facts
		var at time.Time
		dbtest.Check(t, db.Into(t.Context(), w.DB, []any{(*int64)(&facts), &at}, `SELECT facts, starts_at FROM tallies WHERE level = 0`))
		dbtest.Write(t, w.DB, func(tx *db.Tx) {
			for i := range 200 {
				tally.Add(tx, tally.Entry{Owner: w.Owner.AccountID, Part: fmt.Sprint(i, "@agents.test"), MadeAt: at, Facts: facts}, int64(2+i))
			}
		})
		m, err := metricsOf(t, w, figures.AccountQuery{GroupBy: "agent"})
		dbtest.Check(t, err)
		dbtest.Want(t, "agents", fmt.Sprint(len(m.Agents), m.AgentsTruncated, m.Agents[0].MessagesInWindow, m.Summary.Received), "200 true 201 20301")
	})
}

func TestAnAgentDoesNotInheritTheCountsOfItsAddress(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		w.Receive("first")
		w.Receive("second")
		_, err := w.Trash.PurgeAgent(t.Context(), w.Owner, coretest.Agent)
		dbtest.Check(t, err)
		_, err = w.Agents.Create(t.Context(), w.Owner, agent.CreateAgentRequest{Email: new(coretest.Agent)}, idempotency.Key{})
		dbtest.Check(t, err)
		w.Receive("third")
		for window, want := range map[figures.Window]int64{{}: 1, {End: "2020-01-01"}: 0} {
			own, err := (&figures.Service{DB: w.DB, Scans: fair.NewQueue(1, 1)}).OfAgent(t.Context(), w.Owner.Caller, coretest.Agent, window)
			dbtest.Check(t, err)
			dbtest.Want(t, "the agent's mail", own.Summary.Received, want)
		}
		all, err := metricsOf(t, w, figures.AccountQuery{})
		dbtest.Check(t, err)
		dbtest.Want(t, "the account's", all.Summary.Received, 3)
	})
}
