package db

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

const (
	maxGroupRequests = 256
	maxGroupBytes    = 8 << 20
	maxGroupBacklog  = 2048
	// maxLinger is how long unhurried requests wait for one that would share their commit.
	maxLinger = 3 * time.Millisecond
)

// CommitFunc writes a batch of requests in one transaction. It returns a verdict for each, or an
// error for the whole. It may be given a request again, so it must derive its results afresh.
type CommitFunc[R any] func(ctx context.Context, requests []R) (verdicts []error, err error)

// Group lets concurrent requests share a transaction, and so one wait for the disk. It commits
// whatever is waiting as soon as the last commit ends; nobody who needs an answer waits for a batch to fill.
type Group[R any] struct {
	commit  CommitFunc[R]
	backlog chan *groupEntry[R]
}

// Weight is what a request means for its batch.
type Weight struct {
	// Bytes is roughly how much it writes.
	Bytes int
	// Unhurried says that no client is waiting for it, so it may linger for company.
	Unhurried bool
}

type groupEntry[R any] struct {
	request R
	Weight
	abandoned func() error
	queuedAt  time.Time
	verdict   chan error
}

// NewGroup returns a group that commits nothing until Run is called.
func NewGroup[R any](commit CommitFunc[R]) *Group[R] {
	return &Group[R]{commit: commit, backlog: make(chan *groupEntry[R], maxGroupBacklog)}
}

// Do returns the request's verdict once it is durable. A request whose ctx ends before its batch
// begins is dropped. When the backlog is full it fails at once with the cause Overloaded.
func (g *Group[R]) Do(ctx context.Context, request R, weight Weight) error {
	entry := &groupEntry[R]{request, weight, ctx.Err, time.Now(), make(chan error, 1)}
	select {
	case g.backlog <- entry:
		return <-entry.verdict
	default:
		return &Unavailable{Overloaded, errors.New("too many writes are waiting")}
	}
}

// Run commits batches until ctx ends, which must be after the last call of Do has returned.
func (g *Group[R]) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-g.backlog:
			g.settle(ctx, g.gather(first))
		}
	}
}

func (g *Group[R]) gather(first *groupEntry[R]) []*groupEntry[R] {
	batch, total := []*groupEntry[R]{first}, first.Weight
	for len(batch) < maxGroupRequests && total.Bytes < maxGroupBytes && (len(g.backlog) > 0 || total.Unhurried) {
		var lingered <-chan time.Time
		if len(g.backlog) == 0 {
			lingered = time.After(maxLinger - time.Since(first.queuedAt))
		}
		select {
		case next := <-g.backlog:
			batch, total = append(batch, next), Weight{total.Bytes + next.Bytes, total.Unhurried && next.Unhurried}
		case <-lingered:
			return batch
		}
	}
	return batch
}

func (g *Group[R]) settle(ctx context.Context, batch []*groupEntry[R]) {
	var live []*groupEntry[R]
	var requests []R
	for _, entry := range batch {
		switch err := entry.abandoned(); {
		case err != nil:
			entry.verdict <- err
		case time.Since(entry.queuedAt) > callTimeout:
			entry.verdict <- &Unavailable{TimedOut, errors.New("waited too long behind other writes")}
		default:
			live, requests = append(live, entry), append(requests, entry.request)
		}
	}
	if len(live) == 0 {
		return
	}
	verdicts, err := g.commitSafely(ctx, requests)
	for i, entry := range live {
		switch {
		case err == nil:
			entry.verdict <- verdicts[i]
		case len(live) > 1 && mayBeOneRequestsFault(err):
			g.settle(ctx, live[i:i+1])
		default:
			entry.verdict <- err
		}
	}
}

// commitSafely keeps a bug in one request from ending the process, as net/http does for handlers.
func (g *Group[R]) commitSafely(ctx context.Context, requests []R) (verdicts []error, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in a write: %v\n%s", cause, debug.Stack())
		}
	}()
	return g.commit(ctx, requests)
}

// mayBeOneRequestsFault reports whether the batch was rolled back and others in it could succeed alone.
func mayBeOneRequestsFault(err error) bool {
	cause := CauseOf(err)
	return cause == "" || cause == DiskFull
}
