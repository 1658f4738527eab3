// Package trash deletes and restores messages and agents, and deletes accounts.
//
// What is in the trash still occupies storage, and is purged after 30 days. Mail is cancelled and
// purged in bounded transactions, so that the account's other work goes on in between.
package trash

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// Service holds the operations of the trash.
type Service struct {
	DB       *db.DB
	Contents *content.Store
	Ledger   *ledger.Ledger
}

func (s *Service) withMessage(ctx context.Context, caller access.Caller, ref message.Ref, boxes []message.Box, apply func(context.Context, *ledger.Tx, *message.Message) error) error {
	return s.Ledger.ForAccount(ctx, caller.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		m := message.Lock(tx.Tx, caller.AccountID, ref.ID)
		a, err := agent.Resolve(ctx, tx.Tx, caller, ref.Email)
		if err != nil {
			return err
		}
		if m.AgentID != a.ID || !slices.Contains(boxes, m.Box) {
			return fault.NotFound.New("no such message")
		}
		return apply(ctx, tx, m)
	})
}

// TrashMessage moves a message to the trash. A queued send is cancelled and its units released; a
// scheduled one is cancelled when its time comes, unless it is restored before then.
func (s *Service) TrashMessage(ctx context.Context, caller access.Caller, ref message.Ref) error {
	return s.withMessage(ctx, caller, ref, message.Visible, func(ctx context.Context, tx *ledger.Tx, m *message.Message) error { return Put(ctx, tx, caller, m) })
}

// Put is TrashMessage for a locked message.
func Put(ctx context.Context, tx *ledger.Tx, caller access.Caller, m *message.Message) error {
	switch {
	case m.DeletedAt != nil:
		return nil
	case m.IsHeld():
		return fault.MessageHeld.New("the message is waiting for review; reject it there first")
	case m.Send.Stage == message.Queued:
		if err := delivery.CancelWaiting(ctx, tx, []*message.Message{m}, outbox.ReasonTrashed); err != nil {
			return err
		}
	}
	if m.Send.Stage == message.Queued { // The refusal undoes what was cancelled above.
		return fault.SendInProgress.New("the message is being sent at this moment; try again shortly")
	}
	if err := message.RequireNotAwaited(ctx, tx.Tx, caller, m); err != nil {
		return err
	}
	claim.Drop(tx, m)
	return message.SetDeleted(ctx, tx, m, &tx.Now)
}

// RestoreMessage takes a message out of the trash. It costs nothing, since it never stopped counting.
func (s *Service) RestoreMessage(ctx context.Context, caller access.Caller, ref message.Ref) (message.MessageView, error) {
	var restored *message.Message
	err := s.withMessage(ctx, caller, ref, message.Visible, func(ctx context.Context, tx *ledger.Tx, m *message.Message) error {
		restored = m
		return Restore(ctx, tx, m)
	})
	if err != nil {
		return message.MessageView{}, err
	}
	return message.Whole(ctx, s.Contents, restored)
}

// Restore is RestoreMessage for a locked message.
func Restore(ctx context.Context, tx *ledger.Tx, m *message.Message) error {
	if m.DeletedAt == nil {
		return fault.NotInTrash.New("the message is not in the trash")
	}
	if m.Send.Stage == message.Scheduled && !m.Send.ScheduledAt.After(tx.Now) {
		outbox.Cancel(tx, m, outbox.ReasonTrashed)
	}
	return message.SetDeleted(ctx, tx, m, nil)
}

// PurgeMessage deletes a trashed message for good and frees its storage. Its charge remains.
// Inbound mail that was blocked or rejected is in the trash too, though no list shows it.
func (s *Service) PurgeMessage(ctx context.Context, owner access.Owner, ref message.Ref) error {
	return s.withMessage(ctx, owner.Caller, ref, message.AllBoxes, func(ctx context.Context, tx *ledger.Tx, m *message.Message) error {
		if m.DeletedAt == nil {
			return fault.NotInTrash.New("only a message in the trash can be deleted for good; delete it without permanent=true first")
		}
		_, err := PurgeFor(ctx, tx, owner.Caller, []*message.Message{m})
		return err
	})
}

// PurgeFor is Purge at a caller's request, which the log of changes records.
func PurgeFor(ctx context.Context, tx *ledger.Tx, caller access.Caller, messages []*message.Message) (int, error) {
	purged, err := Purge(ctx, tx, messages)
	for _, m := range messages[:purged] {
		change.Record(tx.Tx, tx.Now, change.Entry{By: caller.Actor(), Action: change.MessagePurged, AccountID: m.AccountID, Subject: m.ID})
	}
	return purged, err
}
