package trash

import (
	"context"
	"math"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	junkKeptFor = 30 * 24 * time.Hour
	// oldestJunk is the FROM and WHERE for the junk of account $1, in the order of its index.
	oldestJunk = `messages WHERE account_id = $1 AND junked_at IS NOT NULL ORDER BY junked_at, id`
)

// Covers implements ledger.Junk. The oldest few usually do, which spares adding up the rest.
func (s *Service) Covers(ctx context.Context, q db.Querier, accountID string, bytes int64) (bool, error) {
	for _, limit := range []int64{batchRows, math.MaxInt64} {
		var count, sum int64
		err := db.Into(ctx, q, []any{&count, &sum}, `SELECT COUNT(*), CAST(COALESCE(SUM(size_bytes), 0) AS BIGINT)
			FROM (SELECT size_bytes FROM `+oldestJunk+` LIMIT $2) AS oldest`, accountID, limit)
		if err != nil || sum >= bytes || count < limit {
			return sum >= bytes, err
		}
	}
	return false, nil
}

// MakeRoom implements ledger.Junk.
func (s *Service) MakeRoom(ctx context.Context, accountID string, bytes int64) (err error) {
	for more := true; more && err == nil; {
		err = s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
			oldest, err := message.Among(ctx, tx.Tx, `SELECT id FROM `+oldestJunk+` LIMIT $2`, `ORDER BY junked_at + 0, id FOR UPDATE`, accountID, batchRows)
			if err != nil {
				return err
			}
			count := 0
			for lacking := tx.Book.Lacks(accountID, bytes); count < len(oldest) && lacking > 0; count++ {
				lacking -= oldest[count].SizeBytes
			}
			deleted, err := Purge(ctx, tx, oldest[:count])
			more = deleted > 0 && tx.Book.Lacks(accountID, bytes) > 0
			return err
		})
	}
	return err
}

// SweepJunk purges a batch of the mail that has been in junk for 30 days.
func (s *Service) SweepJunk(ctx context.Context) (more bool, err error) {
	return background.Sweep(ctx, func(failed *background.Failed) (bool, error) {
		return s.purgeOlder(ctx, failed, "junked_at", junkKeptFor)
	})
}
