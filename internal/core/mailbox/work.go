package mailbox

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	leaseBatch = 100
	// These bound the large messages, and the batches of small ones, that all mailboxes hold in memory at once.
	largeMailBytes = 128 << 20
	batchesBytes   = 64 << 20
	releaseTimeout = 5 * time.Second
)

// vacancyTopic is signalled when a mailbox has no worker.
const vacancyTopic = "mailboxes"

// changedTopic is signalled when a mailbox has been changed or disconnected.
func changedTopic(mailboxID string) string { return "mailbox/" + mailboxID }

// supervisor starts a worker for each mailbox that no server works.
type supervisor struct {
	*Service
	leases             *lease.Keeper
	largeMail, batches *semaphore.Weighted
	workers            sync.WaitGroup

	mu sync.Mutex
	// toRelease are the leases of workers that stopped with the server.
	toRelease []*lease.Lease
}

// Work works mailboxes until ctx ends, and then hands them over.
func (s *Service) Work(ctx context.Context) {
	sup := &supervisor{Service: s, leases: lease.NewKeeper(s.DB, "mailboxes"), largeMail: semaphore.NewWeighted(largeMailBytes)}
	sup.batches = semaphore.NewWeighted(batchesBytes)
	sup.workers.Go(func() { background.Loop(ctx, s.Log, "renew the leases on mailboxes", nil, sup.leases.Renew) })
	background.Watch(ctx, s.Log, "take over mailboxes", s.DB, vacancyTopic, sup.step)
	sup.workers.Wait()
	if len(sup.toRelease) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := sup.leases.Release(ctx, sup.toRelease); err != nil {
		fault.From(err).Log(s.Log, "could not hand over the mailboxes; their leases will lapse")
	}
}

func (s *supervisor) step(ctx context.Context) (more bool, err error) {
	args := db.Args{leaseBatch}
	vacant := ` FROM mailboxes WHERE ` + s.leases.Vacant(&args) + ` AND ` + isConnected + ` LIMIT $1`
	if found, err := db.All(ctx, s.DB, db.Column[string], `SELECT id`+vacant, args...); err != nil || len(found) == 0 {
		return false, err
	}
	var workers []*worker
	err = s.DB.Write(ctx, func(tx *db.Tx) (err error) {
		workers, err = db.All(ctx, tx, s.scanWorker, `SELECT `+workerColumns+vacant+` FOR NO KEY UPDATE SKIP LOCKED`, args...)
		ids := each.Map(workers, func(w *worker) string { return w.ID })
		for i, l := range s.leases.Grant(tx, ids) {
			workers[i].lease = l
		}
		return err
	})
	if err != nil {
		return false, err
	}
	for _, w := range workers {
		s.leases.Hold(w.lease)
		s.workers.Go(func() {
			w.run(ctx)
			s.leases.Drop(w.lease)
			if ctx.Err() != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.toRelease = append(s.toRelease, w.lease)
			}
		})
	}
	return len(workers) == leaseBatch, nil
}
