package account_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/test/coretest"
	"github.com/postmeter/postmeter/test/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestTheLastKeySlotIsTakenOnceAndFreedByRevoking(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		w.Limit(ledger.Limits{MaxAPIKeys: ledger.CapOf(3)}) // the first start has made two
		keys := make([]access.IssuedKey, 6)
		create := func(i int) (err error) {
			keys[i], err = w.Accounts.CreateKey(t.Context(), w.Owner, account.CreateAPIKeyRequest{}, idempotency.Key{})
			return err
		}
		dbtest.Want(t, "six at once", coretest.Race(len(keys), create), map[string]int{"ok": 1, "limit_exceeded": 5})

		made := keys[slices.IndexFunc(keys, func(k access.IssuedKey) bool { return k.Key != "" })]
		dbtest.Check(t, w.Accounts.RevokeKey(t.Context(), w.OwnerOf(made.Key), made.ID))
		_, err := w.Keys.Authenticate(t.Context(), made.Key)
		dbtest.Want(t, "a revoked key", coretest.Code(err), "unauthorized")
		dbtest.Check(t, create(0))
	})
}

func TestOnlyTheLinkOfThePresentAddressConfirmsIt(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		tokens := map[string]string{}
		confirmer := &account.Confirmer{Service: w.Accounts, Sealer: w.Sealer, Write: func(_ context.Context, _, to, _, text string) error {
			_, link, _ := strings.Cut(text, "?t=")
			tokens[to] = strings.Fields(link)[0]
			return nil
		}}
		for _, email := range []string{"old@example.test", " New@Example.test"} {
			overview, err := w.Accounts.UpdateOwn(t.Context(), w.Owner, account.UpdateOwnAccountRequest{Email: &email})
			dbtest.Check(t, err)
			dbtest.Want(t, "confirmed at once", overview.User.EmailConfirmed, false)
			_, err = confirmer.MailDue(t.Context())
			dbtest.Check(t, err)
		}
		_, err := confirmer.Confirm(t.Context(), tokens["old@example.test"])
		dbtest.Want(t, "the former address's link", coretest.Code(err), "gone")
		_, err = confirmer.Confirm(t.Context(), tokens["new@example.test"])
		dbtest.Check(t, err)
		contact, err := w.Accounts.Contact(t.Context(), w.Owner.Reviewer())
		dbtest.Check(t, err)
		dbtest.Want(t, "the owner", contact, account.Contact{Email: "new@example.test", Confirmed: true})
	})
}

func TestACursorFitsOnlyItsOwnList(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		first, err := w.Accounts.ListKeys(t.Context(), w.Owner, page.Request{Limit: 1})
		dbtest.Check(t, err)
		next := page.Request{Limit: 1, Cursor: *first.NextCursor}
		second, err := w.Accounts.ListKeys(t.Context(), w.Owner, next)
		dbtest.Check(t, err)
		names := []string{first.Items[0].Name, second.Items[0].Name}
		slices.Sort(names)
		dbtest.Want(t, "the keys", names, []string{"first agent key", "first key"})
		dbtest.Want(t, "a third page", second.NextCursor, nil)

		_, err = w.Accounts.ListKeys(t.Context(), w.Operator.InPlaceOf("another"), next)
		dbtest.Want(t, "in another account's list", coretest.Code(err), "invalid_cursor")
	})
}
