package mailview

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/upkeep/trash"
)

// trashedAtOnce is how many messages enter or leave the trash in one transaction. Each takes statements of its own.
const trashedAtOnce = 100

// update is one transaction on those of the items at some indexes that are still messages of the view's folder.
func (d *Desk) update(ctx context.Context, v *View, indexes []int, request message.UpdateMessageRequest, choose message.Chooser) error {
	ids := each.Map(indexes, func(at int) string { return v.Items[at].ID })
	return d.Messages.UpdateChosen(ctx, d.Caller, d.Agent.Email, ids, request, func(ctx context.Context, tx *ledger.Tx, locked []*message.Message) ([]*message.Message, error) {
		return choose(ctx, tx, slices.DeleteFunc(locked, func(m *message.Message) bool {
			at, known := v.Position(m.UID)
			return !known || m.ShownIn() != v.Folder || !slices.Contains(indexes, at)
		}))
	})
}

// eachMessage changes the messages at some indexes, so many in each transaction.
func (d *Desk) eachMessage(ctx context.Context, v *View, indexes []int, atOnce int, change func(context.Context, *ledger.Tx, *message.Message) error) error {
	for some := range slices.Chunk(indexes, atOnce) {
		err := d.update(ctx, v, some, message.UpdateMessageRequest{}, func(ctx context.Context, tx *ledger.Tx, present []*message.Message) ([]*message.Message, error) {
			for _, m := range present {
				if err := change(ctx, tx, m); err != nil {
					return nil, err
				}
			}
			return nil, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachDraft is eachMessage for a view of the drafts.
func (d *Desk) eachDraft(ctx context.Context, v *View, indexes []int, change func(context.Context, *ledger.Tx, draft.Shown) error) error {
	for some := range slices.Chunk(indexes, trashedAtOnce) {
		ids := each.Map(some, func(at int) string { return v.Items[at].ID })
		err := d.Ledger.ForAccount(ctx, d.Agent.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
			drafts, err := draft.ShowThese(ctx, tx.Tx, ids)
			for _, shown := range drafts {
				if at, known := v.Position(shown.UID); known && slices.Contains(some, at) && err == nil {
					err = change(ctx, tx, shown)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Reflag changes the flags of the items at some indexes.
func (d *Desk) Reflag(ctx context.Context, v *View, indexes []int, change func(message.AllFlags) message.AllFlags) error {
	if v.Folder != folder.Drafts {
		return d.eachMessage(ctx, v, indexes, message.MaxUpdated, func(ctx context.Context, tx *ledger.Tx, m *message.Message) error {
			// Either flag would take mail away from the person for whom it waits.
			to := change(message.AllFlags{Flags: m.Flags, Marks: m.Marks})
			becomesDeleted := to.Marks.Has(message.Deleted) && !m.Marks.Has(message.Deleted)
			if !m.Answered && (to.Answered || becomesDeleted) {
				if err := message.RequireNotAwaited(ctx, tx.Tx, d.Caller, m); err != nil {
					return err
				}
			}
			return message.Reflag(tx.Tx, m, change)
		})
	}
	return d.eachDraft(ctx, v, indexes, func(_ context.Context, tx *ledger.Tx, shown draft.Shown) error {
		flags := change(shown.Flags)
		if err := flags.Check(); err != nil {
			return err
		}
		draft.SetFlags(tx, d.Agent, shown.ID, flags)
		return nil
	})
}

// Expunge removes those of the items at some indexes that are marked as deleted. A message goes to the
// trash. A draft, and what is in the trash already, is deleted for good.
func (d *Desk) Expunge(ctx context.Context, v *View, indexes []int) error {
	isMeant := func(marks message.Marks) bool { return marks.Has(message.Deleted) }
	indexes = slices.DeleteFunc(slices.Clone(indexes), func(at int) bool { return !isMeant(v.Items[at].Marks) })
	if v.Folder != folder.Trash {
		return d.remove(ctx, v, indexes, isMeant)
	}
	for len(indexes) > 0 {
		if err := d.MayExpunge(v.Folder); err != nil {
			return err
		}
		some := indexes[:min(len(indexes), trashedAtOnce)]
		var done int
		err := d.update(ctx, v, some, message.UpdateMessageRequest{}, func(ctx context.Context, tx *ledger.Tx, present []*message.Message) ([]*message.Message, error) {
			meant := slices.DeleteFunc(present, func(m *message.Message) bool { return !isMeant(m.Marks) })
			purged, err := trash.PurgeFor(ctx, tx, d.Caller, meant)
			if done = len(some); purged < len(meant) {
				next, _ := v.Position(meant[purged].UID)
				done = slices.Index(some, next)
			}
			return nil, err
		})
		if err != nil {
			return err
		}
		indexes = indexes[done:]
	}
	return nil
}

// remove deletes drafts, or puts messages in the trash, if their marks are still as wanted.
func (d *Desk) remove(ctx context.Context, v *View, indexes []int, isMeant func(message.Marks) bool) error {
	if v.Folder == folder.Drafts {
		return d.eachDraft(ctx, v, indexes, func(ctx context.Context, tx *ledger.Tx, shown draft.Shown) error {
			if !isMeant(shown.Flags.Marks) {
				return nil
			}
			return draft.Discard(ctx, tx, d.Agent, shown.ID)
		})
	}
	return d.eachMessage(ctx, v, indexes, trashedAtOnce, func(ctx context.Context, tx *ledger.Tx, m *message.Message) error {
		if !isMeant(m.Marks) {
			return nil
		}
		return d.expunge(ctx, tx, m)
	})
}
