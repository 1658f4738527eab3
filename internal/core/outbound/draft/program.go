package draft

import (
	"context"
	"fmt"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/memory"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/template"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// Shown is a revision of a draft as a mail program's Drafts folder lists it.
type Shown struct {
	ID        string
	UID       int64
	UpdatedAt time.Time
	// SizeBytes is the storage that it takes, and not the length of what Raw returns.
	SizeBytes int64
	Flags     message.AllFlags
}

// Show returns an agent's drafts in the order of their UIDs.
func Show(ctx context.Context, q db.Querier, agentID string) ([]Shown, error) {
	return showWhere(ctx, q, `agent_id = $1`, agentID)
}

// ShowThese is Show for those of some drafts that are still there.
func ShowThese(ctx context.Context, q db.Querier, ids []string) ([]Shown, error) {
	return showWhere(ctx, q, `id = ANY($1)`, ids)
}

func showWhere(ctx context.Context, q db.Querier, condition string, args ...any) ([]Shown, error) {
	return db.All(ctx, q, func(row db.Row) (Shown, error) {
		d := Shown{Flags: message.AllFlags{Flags: message.Flags{Seen: true}, Marks: message.Draft}}
		err := row.Scan(&d.ID, &d.UID, &d.UpdatedAt, &d.SizeBytes, db.JSON(&d.Flags))
		return d, err
	}, `SELECT id, uid, updated_at, size_bytes, flags FROM drafts WHERE `+condition+` ORDER BY uid`, args...)
}

// SetFlags changes those of a locked account's draft.
func SetFlags(tx *ledger.Tx, a agent.Agent, draftID string, flags message.AllFlags) {
	tx.Exec(`UPDATE drafts SET flags = $2 WHERE id = $1`, draftID, db.JSON(flags))
	announce(tx, a)
}

// Save stores what a mail program has written as a new draft, and returns its UID. The bytes are kept
// beside the fields, since the program expects them back with all that the fields cannot hold.
func (s *Service) Save(ctx context.Context, a agent.Agent, raw []byte, flags message.AllFlags) (uid int64, err error) {
	var d Draft
	if d.DraftFields, err = s.Sends.ReadDraft(ctx, a, raw); err != nil {
		return 0, err
	}
	stored, err := s.encode(d.DraftFields)
	if err != nil {
		return 0, err
	}
	err = s.add(ctx, a, idempotency.Key{}, &d, func(tx *ledger.Tx) error {
		if err := insert(tx, a, &d, stored, raw); err != nil {
			return err
		}
		SetFlags(tx, a, d.ID, flags)
		return nil
	})
	return d.uid, err
}

// Raw returns the bytes of one revision of a draft, or not_found if that is no longer the latest.
func (s *Service) Raw(ctx context.Context, a agent.Agent, shown Shown) (raw []byte, err error) {
	if err := memory.Reserve(ctx, 4*shown.SizeBytes); err != nil {
		return nil, err
	}
	var d Draft
	err = db.Into(ctx, s.DB, []any{&raw, db.JSON(&d.DraftFields)},
		`SELECT written, CASE WHEN length(written) > 0 THEN NULL ELSE fields END FROM drafts`+whereOwn+` AND uid = $3`, shown.ID, a.ID, shown.UID)
	if err != nil || len(raw) > 0 {
		return raw, fault.OrNotFound(err, "draft")
	}
	messageID := fmt.Sprintf("%s.%d@%s", shown.ID, shown.UID, a.Domain)
	if raw, err = s.Sends.WriteDraft(ctx, a, d.DraftFields, messageID, shown.UpdatedAt); !fault.IsRefusal(err) {
		return raw, err
	}
	// Its original or its template has gone. What it says itself can still be shown.
	d.ReplyToMessageID, d.Use = "", template.Use{}
	return s.Sends.WriteDraft(ctx, a, d.DraftFields, messageID, shown.UpdatedAt)
}
