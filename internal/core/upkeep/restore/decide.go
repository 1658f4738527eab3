package restore

import (
	"context"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/hold"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

const messagesPerBatch = 200

// ResumeSendingRequest says what the operator knows of the time after the backup.
type ResumeSendingRequest struct {
	Bill bool `json:"bill,omitempty" doc:"Report every withheld unit to Stripe. Set it only if no server ran after the backup, as in a move."`
}

// Resume lets everything that is withheld go on, and returns how much that was.
func (s *Service) Resume(ctx context.Context, op access.Operator, request ResumeSendingRequest) (Withheld, error) {
	return s.decide(ctx, op, change.SendingResumed, func(tx *db.Tx, now time.Time) {
		stripe.ResumeWithheld(tx, request.Bill)
		hold.ResumeWithheld(tx)
		outbox.ResumeWithheld(tx, now)
	}, s.Contacts.ResumeWithheld, func(ctx context.Context) (bool, error) { return queue.ReadyWithheld(ctx, s.DB) })
}

// Cancel gives up everything that is withheld, and returns how much that was.
func (s *Service) Cancel(ctx context.Context, op access.Operator) (Withheld, error) {
	return s.decide(ctx, op, change.SendingCancelled, func(tx *db.Tx, _ time.Time) {
		stripe.DismissWithheld(tx)
		hold.DropWithheldNotices(tx)
	}, s.Deliveries.CancelWithheld, s.Contacts.PassWithheld, func(ctx context.Context) (bool, error) { return s.cancelUnqueued(ctx, op) })
}

// decide makes one transaction, and then works in batches. If it is cut short, the remainder stays withheld for another call.
func (s *Service) decide(ctx context.Context, op access.Operator, action change.Action, first func(*db.Tx, time.Time), batches ...background.Step) (Withheld, error) {
	withheld, err := Count(ctx, s.DB)
	if err != nil || !withheld.Any() {
		return withheld, err
	}
	// This comes first, so that it is settled how the sends are billed before any leaves.
	err = s.DB.Write(ctx, func(tx *db.Tx) error {
		now, err := db.Now(ctx, tx)
		first(tx, now)
		change.Record(tx, now, change.Entry{By: op.Actor(), Action: action, Before: withheld, OperatorOnly: true})
		return err
	})
	if err != nil {
		return withheld, err
	}
	_, err = background.Each(batches...)(ctx)
	return withheld, errors.Join(err, ctx.Err())
}

// cancelUnqueued ends a batch of the withheld sends that are scheduled or held.
func (s *Service) cancelUnqueued(ctx context.Context, op access.Operator) (more bool, err error) {
	found, err := message.Among(ctx, s.DB, outbox.SelectWithheldUnqueued+` LIMIT $1`, "", messagesPerBatch)
	for accountID, messages := range message.ByAccount(found) {
		err = errors.Join(err, s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
			locked, err := message.LockAll(ctx, tx, message.IDs(messages))
			for _, m := range locked {
				if m.Hold.Paused == ledger.ByRestore {
					review.RejectWithheld(tx, op, m)
				} else if m.Send.Paused == ledger.ByRestore {
					outbox.Cancel(tx, m, outbox.ReasonRestored)
				}
			}
			return err
		}))
	}
	return len(found) > 0, err
}
