package draft

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	// rowBytes is counted on top of a draft's fields, so that storage bounds the number of empty drafts too.
	rowBytes   = 200
	purgeBatch = 50
)

// encode checks a draft's fields and returns them as they are stored.
func (s *Service) encode(fields send.DraftFields) (string, error) {
	if err := cmp.Or(fields.Check(), s.DB.RequireRoom()); err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // Otherwise each angle bracket would cost six bytes of storage.
	if err := encoder.Encode(fields); err != nil {
		return "", err
	}
	if text.Len() > send.MaxRequestBytes {
		return "", fault.PayloadTooLarge.New("a draft's fields may be %d bytes as JSON, not %d", send.MaxRequestBytes, text.Len()).
			With(fault.PayloadTooLargeDetails{Scope: "request_body", ActualBytes: int64(text.Len()), MaxBytes: send.MaxRequestBytes})
	}
	return text.String(), nil
}

// checkOriginal refuses a reply to a message that the agent does not have.
func (s *Service) checkOriginal(ctx context.Context, a agent.Agent, messageID string) error {
	if messageID == "" {
		return nil
	}
	_, err := message.FindOwn(ctx, s.DB, a, messageID)
	if fault.NotFound.Is(err) {
		return fault.NotFound.New("body.reply_to_message_id: no such message")
	}
	return err
}

// Create stores a new draft.
func (s *Service) Create(ctx context.Context, caller access.Caller, email string, fields send.DraftFields, once idempotency.Key) (Draft, error) {
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return Draft{}, err
	}
	fields.ReplyToMessageID = strings.TrimSpace(fields.ReplyToMessageID)
	// Only the Record is kept under the idempotency key, since a repeat brings the same fields.
	d := Draft{DraftFields: fields}
	stored, err := s.encode(fields)
	if err == nil {
		err = s.checkOriginal(ctx, a, fields.ReplyToMessageID)
	}
	if fault.IsRefusal(err) {
		err = once.ReplayOr(ctx, s.DB, a.AccountID, &d.Record, err)
		return d, err
	}
	if err != nil {
		return Draft{}, err
	}
	err = s.add(ctx, a, once, &d, func(tx *ledger.Tx) error { return insert(tx, a, &d, stored, nil) })
	return d, err
}

// add has write store a new draft of a live agent, unless the key shows that it has been stored already.
func (s *Service) add(ctx context.Context, a agent.Agent, once idempotency.Key, d *Draft, write func(*ledger.Tx) error) error {
	var author *agent.Current
	var key idempotency.Loaded
	return s.Ledger.Alone(ctx, ledger.Op{
		Scopes: []ledger.Scope{{AccountID: a.AccountID}},
		Load: func(tx *db.Tx) {
			author = agent.Load(tx, a.ID)
			folder.Load(tx, a.ID, folder.Drafts)
			key = once.Load(tx, a.AccountID)
		},
		Apply: func(_ context.Context, tx *ledger.Tx) error {
			if err := author.RequireLive(); err != nil {
				return err
			}
			return key.Do(tx.Now, &d.Record, func() error { return write(tx) })
		},
	})
}

// insert stores a draft's fields, and what a mail program wrote if it comes from one.
func insert(tx *ledger.Tx, a agent.Agent, d *Draft, stored string, written []byte) error {
	d.Record = Record{ID: id.New("draft"), AgentEmail: a.Email, SizeBytes: rowBytes + int64(len(stored)+len(written)), CreatedAt: tx.Now, UpdatedAt: tx.Now}
	d.Notice = a.OnlyHere("draft")
	announce(tx, a)
	if err := tx.Book.Take(a.AccountID, ledger.StorageBytes, d.SizeBytes); err != nil {
		return err
	}
	d.uid, _ = folder.Load(tx.Tx, a.ID, folder.Drafts).NextUID(tx.Tx)
	tx.Exec(`INSERT INTO drafts (id, account_id, agent_id, revision, size_bytes, created_at, updated_at, heading, fields, uid, written)
		VALUES ($1, $2, $3, 1, $4, $5, $5, $6, $7, $8, $9)`, d.ID, a.AccountID, a.ID, d.SizeBytes, tx.Now, db.JSON(d.Summary().Heading), stored, d.uid, written)
	return nil
}

// Changes are some of send.DraftFields, by their JSON names. Each replaces its field whole, and null removes it.
// A struct could not tell a field that is null from one that is left out.
type Changes map[string]json.RawMessage

// ChangesTo returns the changes that set each of these fields that is not empty.
func ChangesTo(fields send.DraftFields) (changes Changes, err error) {
	encoded, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(encoded, &changes)
	}
	return changes, err
}

func (c Changes) applyTo(old send.DraftFields) (fields send.DraftFields, err error) {
	merged, err := ChangesTo(old)
	if err != nil {
		return fields, err
	}
	maps.Copy(merged, c)
	encoded, err := json.Marshal(merged)
	if err != nil {
		return fields, err
	}
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return fields, fault.Invalid("body", "%v", err)
	}
	fields.ReplyToMessageID = strings.TrimSpace(fields.ReplyToMessageID)
	// The text and the HTML say the same. When only one is rewritten, the other would still say the old thing.
	switch hadBoth := old.Text != "" && old.HTML != ""; {
	case hadBoth && c["html"] == nil && fields.Text != old.Text && fields.Text != "":
		fields.HTML = ""
	case hadBoth && c["text"] == nil && fields.HTML != old.HTML && fields.HTML != "":
		fields.Text = ""
	}
	return fields, nil
}

// Update changes a draft. Only its growth is judged against the storage cap.
func (s *Service) Update(ctx context.Context, caller access.Caller, ref Ref, changes Changes) (d Draft, err error) {
	a, err := agent.Resolve(ctx, s.DB, caller, ref.Email)
	if err != nil {
		return d, err
	}
	err = s.withLatest(ctx, a, ref.ID, func(old Draft) (err error) {
		d, err = s.update(ctx, a, old, changes)
		return err
	})
	return d, err
}

func (s *Service) update(ctx context.Context, a agent.Agent, old Draft, changes Changes) (d Draft, err error) {
	d.Record = old.Record
	if d.DraftFields, err = changes.applyTo(old.DraftFields); err != nil {
		return d, err
	}
	if d.ReplyToMessageID != old.ReplyToMessageID {
		if err := s.checkOriginal(ctx, a, d.ReplyToMessageID); err != nil {
			return d, err
		}
	}
	stored, err := s.encode(d.DraftFields)
	if err != nil {
		return d, err
	}
	d.SizeBytes = rowBytes + int64(len(stored))
	var latest *current
	err = s.Ledger.Alone(ctx, ledger.Op{
		Scopes: []ledger.Scope{{AccountID: a.AccountID}},
		Load: func(tx *db.Tx) {
			latest = revisions.Load(tx, d.ID)
			folder.Load(tx, a.ID, folder.Drafts)
		},
		Apply: func(_ context.Context, tx *ledger.Tx) error {
			if err := latest.require(old.Record); err != nil {
				return err
			}
			if err := tx.Book.Take(a.AccountID, ledger.StorageBytes, d.SizeBytes-old.SizeBytes); err != nil {
				return err
			}
			d.UpdatedAt = tx.Now
			announce(tx, a)
			d.uid, _ = folder.Load(tx.Tx, a.ID, folder.Drafts).NextUID(tx.Tx)
			tx.Exec(`UPDATE drafts SET revision = revision + 1, size_bytes = $2, updated_at = $3, heading = $4, fields = $5,
				uid = $6, flags = NULL, written = NULL WHERE id = $1`, d.ID, d.SizeBytes, tx.Now, db.JSON(d.Summary().Heading), stored, d.uid)
			return nil
		},
	})
	return d, err
}

// Delete removes a draft for good and frees its storage.
func (s *Service) Delete(ctx context.Context, caller access.Caller, ref Ref) error {
	a, err := agent.Resolve(ctx, s.DB, caller, ref.Email)
	if err != nil {
		return err
	}
	deleted, err := deleteAlone(ctx, s.Ledger, a, whereOwn, ref.ID, a.ID)
	if err == nil && deleted == 0 {
		return s.explainMissing(ctx, a, ref.ID, fault.NotFound.New("no such draft"))
	}
	return err
}

// Purge deletes the drafts of an agent that is no longer live, a batch in each transaction.
func Purge(ctx context.Context, books *ledger.Ledger, a agent.Agent) (err error) {
	for deleted := purgeBatch; deleted == purgeBatch && err == nil; {
		deleted, err = deleteAlone(ctx, books, a, ` WHERE id = ANY(ARRAY(SELECT id FROM drafts WHERE agent_id = $1 LIMIT $2))`, a.ID, purgeBatch)
	}
	return err
}

// Discard deletes a draft of a locked account, if it is still there.
func Discard(ctx context.Context, tx *ledger.Tx, a agent.Agent, draftID string) error {
	_, err := deleteWhere(ctx, tx, a, whereOwn, draftID, a.ID)
	return err
}

func deleteAlone(ctx context.Context, books *ledger.Ledger, a agent.Agent, where string, args ...any) (deleted int, err error) {
	err = books.ForAccount(ctx, a.AccountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
		deleted, err = deleteWhere(ctx, tx, a, where, args...)
		return err
	})
	return deleted, err
}

func deleteWhere(ctx context.Context, tx *ledger.Tx, a agent.Agent, where string, args ...any) (int, error) {
	sizes, err := db.All(ctx, tx.Tx, db.Column[int64], `DELETE FROM drafts`+where+` RETURNING size_bytes`, args...)
	for _, size := range sizes {
		tx.Book.Free(a.AccountID, ledger.StorageBytes, size)
	}
	announce(tx, a)
	return len(sizes), err
}
