package trash

import (
	"context"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	retention      = 30 * 24 * time.Hour
	agentsPerSweep = 10
)

// Sweep purges a batch of what has been in the trash for 30 days, and finishes purges that were cut short.
func (s *Service) Sweep(ctx context.Context) (more bool, err error) {
	now, err := db.Now(ctx, s.DB)
	if err != nil {
		return false, err
	}
	return background.Sweep(ctx, func(failed *background.Failed) (bool, error) {
		hadMail, err := s.purgeOlder(ctx, failed, "deleted_at", retention)
		agents, listErr := agent.Overdue(ctx, s.DB, now, retention, agentsPerSweep, failed.Accounts)
		for _, a := range agents {
			failed.Note(a.AccountID, s.sweepAgent(ctx, a))
		}
		return hadMail || len(agents) > 0, errors.Join(err, listErr)
	})
}

// purgeOlder purges a batch of the mail whose time in a column is longer ago than age, and reports whether it found any.
func (s *Service) purgeOlder(ctx context.Context, failed *background.Failed, column string, age time.Duration) (bool, error) {
	const isOld = ` < (SELECT now FROM clock) - $1`
	old, err := message.Select(ctx, s.DB, column+isOld+` AND NOT (account_id = ANY($3)) ORDER BY `+column+` LIMIT $2`, age, batchRows, failed.Accounts)
	for accountID, candidates := range message.ByAccount(old) {
		failed.Note(accountID, s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
			locked, err := message.Select(ctx, tx.Tx, `id = ANY($2) AND `+db.UnindexedInt(column)+isOld+` FOR UPDATE`, age, message.IDs(candidates))
			if err == nil {
				_, err = Purge(ctx, tx, locked)
			}
			return err
		}))
	}
	return len(old) > 0, err
}

func (s *Service) sweepAgent(ctx context.Context, a agent.Agent) error {
	var current *agent.Current
	var unchanged bool
	err := s.Ledger.Alone(ctx, ledger.Op{
		Scopes: []ledger.Scope{{AccountID: a.AccountID}},
		Load:   func(tx *db.Tx) { current = agent.Load(tx, a.ID) },
		Apply: func(ctx context.Context, tx *ledger.Tx) error {
			if unchanged = current.DeletedAt != nil && current.DeletedAt.Equal(*a.DeletedAt); unchanged {
				return beginPurge(ctx, tx, access.Actor{}, current.Agent)
			}
			return nil
		},
	})
	if err == nil && unchanged {
		_, err = s.finishPurge(ctx, a)
	}
	return err
}
