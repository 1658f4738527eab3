package outbound

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postmeter/postmeter/internal/core/bounce"

	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/core/quota"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

const (
	// What the operator's relay is, and what is wrong with it, is for the log and not for accounts.
	waitingForRelay = "waiting for the relay, which is unavailable"

	jobsPerConnection = 16
	quickHandOver     = 40 * time.Millisecond
	maxProbeInterval  = 10 * time.Second
)

// handOver gives the relay a copy for each outside recipient, under that recipient's own return path.
func (w *worker) handOver(j *job) settlement {
	places := j.targets()
	envelopes := make([]relay.Envelope, len(places))
	for i, place := range places {
		envelopes[i] = relay.Envelope{From: j.HeaderFrom, To: j.Delivery.Recipients[place].Address}
		if !w.PlainReturnPath {
			envelopes[i].From = bounce.ReturnPath(w.Sealer, j.Message, place)
		}
	}
	var started time.Time
	outcomes, err := w.Relay.Send(w.life.handingOver, envelopes, func() ([]byte, error) {
		started = time.Now()
		raw, err := w.leases.begin(w.life.starting, j)
		if err != nil {
			return nil, err
		}
		return w.Domains.Sign(w.life.starting, j.signingKey, raw)
	})
	var outcome settlement
	if outage, ok := errors.AsType[*relay.Outage](err); ok {
		w.health.quick.Store(false)
		w.health.failed(outage)
		outcome.waiting = waitingForRelay
	} else if err != nil {
		w.logSetback(j, err)
	} else {
		w.health.worked()
		w.health.quick.Store(time.Since(started) < quickHandOver)
	}
	if len(outcomes) > 0 {
		outcome.record = func(b *quota.Book, m *message.Message) {
			for i, o := range outcomes {
				record(&m.Delivery.Recipients[places[i]], o)
				noteAttempt(b, m, &m.Delivery.Recipients[places[i]])
			}
		}
	}
	return outcome
}

func record(r *message.Recipient, outcome relay.Outcome) {
	if !r.Pending() {
		return // a report about it has come already
	}
	r.Detail = outcome.Detail
	switch outcome.Verdict {
	case relay.Accepted:
		r.Status = message.Sent
	case relay.Refused:
		r.Status = message.Failed
	case relay.Unknown:
		r.MayHaveLeft = true
	case relay.Deferred:
	}
}

// relayHealth stops the queue while the relay is down, so that an outage costs one probe now and
// then rather than an attempt for every message, and all of them leave as soon as it is back.
type relayHealth struct {
	pool *relay.Pool
	log  *slog.Logger

	quick atomic.Bool // whether the last hand-over was

	mu       sync.Mutex
	failures int // since a message last got an answer
	down     bool
	probeAt  time.Time
}

// capacity is how many messages to hold leases on. A quick relay needs several for each connection
// to stay busy. Behind a slow one they would only wait, where they can no longer be cancelled.
func (h *relayHealth) capacity() int {
	switch {
	case h.pool == nil:
		return jobsPerConnection
	case h.quick.Load():
		return jobsPerConnection * h.pool.Connections()
	}
	return h.pool.Connections()
}

func (h *relayHealth) isDown() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.down
}

// usable reports whether to lease messages for the relay, probing it if one is due.
func (h *relayHealth) usable(ctx context.Context) bool {
	if h.pool == nil {
		return false
	}
	h.pool.Tidy()
	h.mu.Lock()
	down, due := h.down, time.Now().After(h.probeAt)
	h.down = down && !due
	h.mu.Unlock()
	if !down || !due {
		return !down
	}
	err := h.pool.Check(ctx)
	if err != nil && ctx.Err() == nil {
		h.failed(err)
	}
	return err == nil
}

func (h *relayHealth) failed(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down {
		return
	}
	wait := min(time.Second<<min(h.failures, 10), maxProbeInterval)
	h.down, h.probeAt = true, time.Now().Add(wait)
	h.failures++
	if errors.Is(err, relay.ErrCredentials) {
		h.log.Error("THE RELAY REJECTS OUR CREDENTIALS: no mail can leave until the user and password in --relay are right",
			"cause", "relay_rejected_credentials", "error", err, "retry_in", wait)
		return
	}
	h.log.Error("the relay is unavailable; mail waits in the queue", "cause", "relay_unavailable", "error", err, "retry_in", wait)
}

func (h *relayHealth) worked() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures > 0 {
		h.log.Info("the relay is back")
	}
	h.failures, h.down = 0, false
}
