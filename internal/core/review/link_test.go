package review_test

import (
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/test/coretest"
	"github.com/postmeter/postmeter/test/dbtest"
)

func TestALinkOfFormat2WorksUntilTheOwnerChanges(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		ctx, held := t.Context(), holdASend(t, w)
		token := w.Sealer.Token("approve", w.Owner.AccountID+"."+held, time.Now().Add(time.Hour))
		_, err := w.Reviews.ShowByLink(ctx, review.Reject, token)
		dbtest.Want(t, "as another decision", coretest.Code(err), "forbidden")
		_, err = w.Reviews.OpenAttachmentByLink(ctx, review.Approve, token, 0)
		dbtest.Want(t, "a file that it lacks", coretest.Code(err), "attachment_not_found")

		_, err = w.Accounts.UpdateOwn(ctx, w.Owner, account.UpdateOwnAccountRequest{Email: new("next@example.test")})
		dbtest.Check(t, err)
		_, err = w.Reviews.OpenAttachmentByLink(ctx, review.Approve, token, 0)
		dbtest.Want(t, "afterwards", coretest.Code(err), "gone")
		// This is a request that had checked its link just before the change.
		_, err = w.Reviews.Approve(ctx, access.NoticeReader(ctx, w.Owner.AccountID, 0), held, send.Edits{}, idempotency.Key{})
		dbtest.Want(t, "an approval under way", coretest.Code(err), "gone")
	})
}

func TestAModelCannotEditAnotherKeysHold(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		held, model := holdASend(t, w), w.Owner
		model.KeyID, model.ByModel = "key_other", true
		_, err := w.Reviews.Approve(t.Context(), model.Reviewer(), held, send.Edits{Text: new("My own words.")}, idempotency.Key{})
		dbtest.Want(t, "with an edit", coretest.Code(err), "forbidden")
		_, err = w.Reviews.Approve(t.Context(), model.Reviewer(), held, send.Edits{}, idempotency.Key{})
		dbtest.Check(t, err)
	})
}
