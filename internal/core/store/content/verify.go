package content

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	verifyBatch = 256
	// verifyBytes bounds the content that Verify holds at once.
	verifyBytes = 64 << 20
)

// Status is where an installation's content is.
type Status struct {
	InDatabase, InBucket int64
	// Purged counts the objects that wait to be deleted.
	Purged int64
	// Rivalled is set while nothing is deleted, because another copy of the database has used the bucket.
	Rivalled bool
}

// StatusOf counts the content of a database.
func StatusOf(ctx context.Context, q db.Querier) (Status, error) {
	return db.One(db.WithLongTimeout(ctx), q, db.Fields[Status], `SELECT (SELECT COUNT(*) FROM contents WHERE object = ''),
		(SELECT COUNT(*) FROM contents WHERE object > ''), (SELECT COUNT(*) FROM purged_objects), `+hasRival+` FROM content_bucket`)
}

// CountMessages returns how many messages Verify has to read.
func CountMessages(ctx context.Context, q db.Querier) (int64, error) {
	return db.One(db.WithLongTimeout(ctx), q, db.Column[int64], `SELECT COUNT(*) FROM messages`)
}

// Verdict is what Verify found of one message.
type Verdict struct {
	MessageID, Agent string
	// Damaged is set if its content is missing, or is not what was stored.
	Damaged bool
	size    int64
}

// Verify reads the content of every message, wherever it is, and reports on each, one at a time.
// Objects and compressed chunks are checked against their checksums, and older chunks by their size.
func (s *Store) Verify(ctx context.Context, report func(Verdict)) error {
	memory := semaphore.NewWeighted(verifyBytes)
	var reporting sync.Mutex
	verify := func(v Verdict) error {
		if err := memory.Acquire(ctx, min(v.size, verifyBytes)); err != nil {
			return err
		}
		defer memory.Release(min(v.size, verifyBytes))
		_, err := s.Read(ctx, v.MessageID)
		if fault.NotFound.Is(err) {
			// Either the message has just been purged, or its content's row is missing.
			v.Damaged, err = db.Exists(ctx, s.DB, `messages WHERE id = $1 AND NOT `+db.ExistsByIndex(`contents WHERE contents.id = `+idOfMessage), v.MessageID)
		}
		v.Damaged = v.Damaged || errors.Is(err, ErrDamaged)
		if err != nil && !v.Damaged {
			return err
		}
		reporting.Lock()
		defer reporting.Unlock()
		report(v)
		return nil
	}
	for after := ""; ; {
		batch, err := db.All(ctx, s.DB, func(row db.Row) (v Verdict, err error) {
			err = row.Scan(&v.MessageID, &v.Agent, &v.size)
			return v, err
		}, `SELECT id, agent_email, size_bytes FROM messages WHERE id > $1 ORDER BY id LIMIT $2`, after, verifyBatch)
		if err != nil || len(batch) == 0 {
			return err
		}
		if err := inParallel(batch, verify); err != nil {
			return err
		}
		after = batch[len(batch)-1].MessageID
	}
}
