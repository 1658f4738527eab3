package contact_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/test/coretest"
	"github.com/postmeter/postmeter/test/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func rowsOf(names ...string) []contact.ImportRow {
	return each.Map(names, func(name string) contact.ImportRow { return contact.ImportRow{Address: name + "@example.test"} })
}

func set(t *testing.T, w *coretest.World, name string, next *time.Time) error {
	request := contact.SetOutreachRequest{NextActionAt: contact.NextAction{Set: true, At: next}}
	_, _, err := w.Contacts.SetOutreach(t.Context(), w.Owner.Caller, coretest.Agent, name+"@example.test", request, "")
	return err
}

func TestOfRacingWritesWithOneETagOneWins(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		c, err := w.Contacts.Create(t.Context(), w.Owner, contact.CreateContactRequest{Address: "ann@example.test"}, idempotency.Key{})
		dbtest.Check(t, err)
		dbtest.Want(t, "the writes", coretest.Race(6, func(int) error {
			_, err := w.Contacts.Update(t.Context(), w.Owner, c.Address, contact.UpdateContactRequest{}, contact.IfMatch(c.ETag))
			return err
		}), map[string]int{"ok": 1, "precondition_failed": 5})
	})
}

func TestUndoingAnImportKeepsWhatIsInUse(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		ctx := t.Context()
		dbtest.Check(t, set(t, w, "older", nil))
		request := contact.ImportContactsRequest{Contacts: rowsOf("older", "idle", "edited", "staged", "ann", "again"), AgentEmail: coretest.Agent}
		imported, err := w.Contacts.Import(ctx, w.Owner, request, idempotency.Key{})
		dbtest.Check(t, err)
		_, err = w.Contacts.Update(ctx, w.Owner, "edited@example.test", contact.UpdateContactRequest{DisplayName: new("Ed")}, "")
		dbtest.Check(t, err)
		dbtest.Check(t, set(t, w, "staged", nil))
		_, err = w.Send() // to ann, and it stays queued
		dbtest.Check(t, err)
		request.Contacts, request.OnConflict = rowsOf("again"), "skip"
		_, err = w.Contacts.Import(ctx, w.Owner, request, idempotency.Key{})
		dbtest.Check(t, err)

		undone, err := w.Contacts.Undo(ctx, w.Owner, imported.BatchID)
		dbtest.Check(t, err)
		dbtest.Want(t, "undone", undone, contact.UndoneImport{Deleted: true, BatchID: imported.BatchID, ContactsDeleted: 1, ContactsRetained: 4, EngagementsDeleted: 2})
		left, err := w.Contacts.ListOutreach(ctx, w.Owner.Caller, coretest.Agent, contact.OutreachFilter{}, page.Request{})
		dbtest.Check(t, err)
		dbtest.Want(t, "enrolled", each.Map(left.Items, func(o contact.Outreach) string { return o.Address[:3] }), []string{"sta", "ann", "aga", "old"})
		_, err = w.Contacts.Undo(ctx, w.Owner, imported.BatchID)
		dbtest.Want(t, "again", coretest.Code(err), "import_batch_not_found")
	})
}

func TestEachTimeComesDueOnceIfItCanBeActedOn(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		ctx := t.Context()
		wantEvents := func(when string, want int) {
			t.Helper()
			dbtest.Want(t, "the servers' looks", coretest.Race(4, func(int) error {
				_, err := w.Contacts.AnnounceDue(ctx)
				return err
			}), map[string]int{"ok": 4})
			events, err := db.One(ctx, w.DB, db.Column[int], `SELECT COUNT(*) FROM events WHERE type = 'contact.due'`)
			dbtest.Check(t, err)
			dbtest.Want(t, "events "+when, events, want)
		}
		now, err := db.Now(ctx, w.DB)
		dbtest.Check(t, err)
		first := now.Add(time.Hour)
		for _, name := range []string{"ann", "gone", "cleared"} {
			dbtest.Check(t, set(t, w, name, &first))
		}
		dbtest.Check(t, set(t, w, "cleared", nil))
		_, err = w.Suppressions.Create(ctx, w.Owner, coretest.Agent, suppression.CreateSuppressionRequest{Address: "gone@example.test"})
		dbtest.Check(t, err)
		wantEvents("before the time", 0)
		dbtest.Advance(t, w.DB, 2*time.Hour)
		wantEvents("at the time", 1)
		dbtest.Check(t, set(t, w, "ann", &first))
		wantEvents("for the same time again", 1)
		dbtest.Check(t, set(t, w, "ann", &now))
		wantEvents("for a time in the past", 2)

		for i, noticedInTrash := range []bool{true, false} {
			dbtest.Check(t, set(t, w, "ann", new(now.AddDate(0, 0, i+1))))
			_, err = w.Trash.TrashAgent(ctx, w.Owner, coretest.Agent)
			dbtest.Check(t, err)
			if dbtest.Advance(t, w.DB, 24*time.Hour); noticedInTrash {
				wantEvents("in the trash", 2)
			}
			_, err = w.Trash.RestoreAgent(ctx, w.Owner, coretest.Agent)
			dbtest.Check(t, err)
			wantEvents("after a restore", 2)
		}
	})
}

func TestARestoreWithholdsOnlyWhatWouldHaveFired(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		ctx := t.Context()
		now, err := db.Now(ctx, w.DB)
		dbtest.Check(t, err)
		withhold := func() []string {
			dbtest.Write(t, w.DB, func(tx *db.Tx) { contact.WithholdOverdue(tx, now) })
			return dbtest.Strings(t, w.DB, `SELECT address FROM outreach WHERE withheld_at IS NOT NULL ORDER BY address`)
		}
		for name, at := range map[string]time.Time{"ann": now, "moved": now, "gone": now, "later": now.Add(time.Hour)} {
			dbtest.Check(t, set(t, w, name, &at))
		}
		_, err = w.Suppressions.Create(ctx, w.Owner, coretest.Agent, suppression.CreateSuppressionRequest{Address: "gone@example.test"})
		dbtest.Check(t, err)
		dbtest.Want(t, "withheld", withhold(), []string{"ann@example.test", "moved@example.test"})
		dbtest.Check(t, set(t, w, "moved", new(now.Add(time.Hour))))
		dbtest.Want(t, "withheld after a new time", withhold(), []string{"ann@example.test"})

		_, err = background.Each(w.Contacts.ResumeWithheld)(ctx)
		dbtest.Check(t, err)
		_, err = w.Trash.TrashAgent(ctx, w.Owner, coretest.Agent)
		dbtest.Check(t, err)
		dbtest.Want(t, "withheld in the trash", withhold(), []string{})
	})
}

func TestAnImportTakesWhatFitsAndStillUpdates(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		w.Limit(ledger.Limits{MaxContacts: ledger.CapOf(2)})
		dbtest.Check(t, set(t, w, "c", nil))
		result, err := w.Contacts.Import(t.Context(), w.Owner, contact.ImportContactsRequest{Contacts: rowsOf("a", "b", "c")}, idempotency.Key{})
		dbtest.Check(t, err)
		dbtest.Want(t, "the rows", fmt.Sprint(result.Tally, result.Results[1].Code), "{1 1 0 1}contact_limit_reached")
		dbtest.Want(t, "a new enrolment", coretest.Code(set(t, w, "d", nil)), "contact_limit_reached")
		dbtest.Check(t, set(t, w, "a", nil))
		_, err = w.Trash.DeleteAccount(t.Context(), w.Owner)
		dbtest.Check(t, err)
		rows, err := db.One(t.Context(), w.DB, db.Column[int],
			`SELECT (SELECT COUNT(*) FROM contacts) + (SELECT COUNT(*) FROM outreach) + (SELECT COUNT(*) FROM contact_imports)`)
		dbtest.Check(t, err)
		dbtest.Want(t, "rows after the account's deletion", rows, 0)
	})
}

func TestAContactTakesNoMoreRoomThanItsLimitAndIsFoundAsPasted(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		metadata := contact.Metadata{}
		metadata.Set("k", strings.Repeat("<", 4096))
		_, err := w.Contacts.Import(t.Context(), w.Owner,
			contact.ImportContactsRequest{Contacts: []contact.ImportRow{{Address: "ann@example.test", Metadata: metadata}}}, idempotency.Key{})
		dbtest.Check(t, err)
		_, _, err = w.Contacts.SetOutreach(t.Context(), w.Owner.Caller, coretest.Agent, "ann@example.test", contact.SetOutreachRequest{Metadata: metadata}, "")
		dbtest.Check(t, err)
		for _, table := range []string{"contacts", "outreach"} {
			dbtest.Want(t, "bytes in "+table, dbtest.Count(t, w.DB, `SELECT length(metadata) FROM `+table), 4096+len(`{"k":""}`))
		}
		found, err := w.Contacts.List(t.Context(), w.Owner, contact.Filter{Part: " Ann@example.test "}, page.Request{})
		dbtest.Check(t, err)
		dbtest.Want(t, "found", len(found.Items), 1)
	})
}

func TestAContactIsFoundInAnyCaseAndWhenItIsDue(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		ctx := t.Context()
		now, err := db.Now(ctx, w.DB)
		dbtest.Check(t, err)
		dbtest.Check(t, set(t, w, "ann", &now))
		dbtest.Check(t, set(t, w, "bob", new(now.Add(time.Hour))))
		_, err = w.Contacts.Update(ctx, w.Owner, "ann@example.test", contact.UpdateContactRequest{DisplayName: new("Émile Øst")}, "")
		dbtest.Check(t, err)
		for part, want := range map[string]int{"émile": 1, "ÉMILE øST": 1, "E\u0301mile": 1, "EXAMPLE": 2, "%": 0, "a_n": 0} {
			found, err := w.Contacts.List(ctx, w.Owner, contact.Filter{Part: part}, page.Request{})
			dbtest.Check(t, err)
			dbtest.Want(t, "contacts with "+part, len(found.Items), want)
		}
		due, err := w.Contacts.ListOutreach(ctx, w.Owner.Caller, coretest.Agent, contact.OutreachFilter{NextActionBefore: "Now"}, page.Request{})
		dbtest.Check(t, err)
		dbtest.Want(t, "due", each.Map(due.Items, func(o contact.Outreach) string { return o.Address }), []string{"ann@example.test"})
	})
}

func TestAnOldImportIsForgottenOnlyIfNothingOfItIsLeft(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		request := contact.ImportContactsRequest{Contacts: rowsOf("ann"), OnConflict: "skip"}
		var batchIDs, undone []string
		for _, after := range []time.Duration{0, 0, 31 * 24 * time.Hour} {
			dbtest.Advance(t, w.DB, after)
			imported, err := w.Contacts.Import(t.Context(), w.Owner, request, idempotency.Key{})
			dbtest.Check(t, err)
			batchIDs = append(batchIDs, imported.BatchID)
		}
		for _, batchID := range batchIDs {
			_, err := w.Contacts.Undo(t.Context(), w.Owner, batchID)
			undone = append(undone, coretest.Code(err))
		}
		dbtest.Want(t, "undoing each", undone, []string{"ok", "import_batch_not_found", "ok"})
	})
}

func TestWhatAMailboxsOwnerSentCountsAsOfItsDate(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		ctx := t.Context()
		dbtest.Check(t, set(t, w, "ann", nil))
		a, agentErr := w.Agents.Get(ctx, w.Owner.Caller, coretest.Agent)
		now, err := db.Now(ctx, w.DB)
		dbtest.Check(t, errors.Join(agentErr, err))
		now = now.Truncate(time.Second)
		dbtest.Advance(t, w.DB, 3*time.Hour)
		for _, hours := range []time.Duration{2, 1, -1} {
			from := inbound.Imported{Role: imap.Sent}
			from.Folder = folder.Sent
			date := now.Add(hours * time.Hour).Format(time.RFC1123Z)
			i, err := w.Inbound.ReadImport(ctx, a, fmt.Appendf(nil, "From: %s\r\nTo: ann@example.test\r\nDate: %s\r\n\r\nText.\r\n", a.Email, date), from)
			dbtest.Check(t, errors.Join(err, i.FindConversation(ctx)))
			dbtest.Check(t, w.Ledger.Alone(ctx, ledger.Op{Scopes: []ledger.Scope{a.Scope()}, Load: i.Load, Apply: func(ctx context.Context, tx *ledger.Tx) error {
				_, _, err := i.Store(ctx, tx)
				return err
			}}))
			i.Close(ctx)
		}
		o, err := w.Contacts.GetOutreach(ctx, w.Owner.Caller, coretest.Agent, "ann@example.test")
		dbtest.Check(t, err)
		dbtest.Want(t, "the count, the first and the last", fmt.Sprint(o.OutboundCount, o.FirstOutboundAt.Sub(now), o.LastOutboundAt.Sub(now)), "2 1h0m0s 2h0m0s")
	})
}
