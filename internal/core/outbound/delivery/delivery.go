// Package delivery works the queue: it hands each recipient's copy to a transport, and tells the
// ledger what became of it.
//
// Each recipient ends once. Sent settles its unit. Failed releases it, unless the mail may have left.
// Temporary failures are retried for 72 hours, and so is whatever a relay blames on our own side.
//
// A connection leases its next copy in the commit that records the outcome of the last. So a crash, a
// freeze or a lost database repeats at most one copy for each connection, with the same Message-ID.
// Through a mailbox, all who wait for a message share one copy.
// Delivery to an agent here is exactly once, because the copy and its settlement share a transaction.
package delivery

import (
	"context"
	"log/slog"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/internal/base/seal"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/bounce"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

// A stopping server gives the attempts under way this long to finish, and a little longer to be settled.
const (
	attemptGrace = 8 * time.Second
	settleGrace  = 12 * time.Second
)

// Service delivers queued mail.
type Service struct {
	DB           *db.DB
	Contents     *content.Store
	Ledger       *ledger.Ledger
	Log          *slog.Logger
	Agents       *agent.Service
	Mailboxes    Mailboxes
	Domains      *domain.Service
	Screener     protection.Screener
	Texts        *content.Texts
	Sealer       *seal.Sealer
	SharedDomain string
	// PlainReturnPath sends from the agent's own address, which leaves bounces untracked.
	PlainReturnPath bool

	// Captures is set with --relay capture://. The server then has no way out, not even through a mailbox.
	Captures bool
	// At most one of Relay and MX is set. With neither, mail cannot leave.
	Relay *relay.Pool
	MX    *relay.MX
	// Rate is the most copies a second for the relay, or for each domain. Zero is no limit.
	Rate     rate.Limit
	Tracking bounce.Tracking

	signatures memo[[]byte]
}

// worker is what the dispatchers of one running server share.
type worker struct {
	*Service
	leases *lease.Keeper
	loops  sync.WaitGroup
	// These contexts end one after another as the server stops. After starting, no attempt begins.
	// After attempting, those under way are cut off. After settling, their results are no longer recorded.
	starting, attempting, settling context.Context
}

// Work runs the queue until ctx ends, and then finishes or hands back what it holds.
func (s *Service) Work(ctx context.Context) {
	attempting, cutOffAttempts := context.WithCancel(context.WithoutCancel(ctx))
	settling, stopSettling := context.WithCancel(context.WithoutCancel(ctx))
	w := &worker{Service: s, leases: queue.NewKeeper(s.DB), starting: ctx, attempting: attempting, settling: settling}

	var renewing sync.WaitGroup
	renewing.Go(func() { background.Loop(settling, s.Log, "renew the leases on deliveries", nil, w.leases.Renew) })
	w.loop("make retries ready", "", queue.ReadyRetries)
	w.loop("make resumed mail ready", queue.ResumedTopic, queue.ReadyResumed)
	w.loops.Go(func() { w.dispatch(newLocalTransport(s), 0) })
	w.loops.Go(func() { w.dispatch(newCaptureTransport(s), 0) })
	if !s.Captures {
		w.startFamily(&family{kind: queue.Mailbox, open: s.openMailboxes, maxRunning: math.MaxInt, idle: mailboxIdle})
		w.startOutside()
	}

	<-ctx.Done()
	defer time.AfterFunc(attemptGrace, cutOffAttempts).Stop()
	defer time.AfterFunc(settleGrace, stopSettling).Stop()
	w.loops.Wait()
	cutOffAttempts()
	stopSettling()
	renewing.Wait()
}

// loop runs step at each poll, and whenever the topic is signalled, until the server begins to stop.
func (w *worker) loop(task, topic string, step func(context.Context, *db.DB) (more bool, err error)) {
	w.loops.Go(func() {
		background.Watch(w.starting, w.Log, task, w.DB, topic, func(ctx context.Context) (bool, error) { return step(ctx, w.DB) })
	})
}
