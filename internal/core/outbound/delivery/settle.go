package delivery

import (
	"cmp"
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/metrics"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/bounce"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	maxBackoff = time.Hour
	// maxBlockedWait is shorter, because the throttle already spares the server.
	maxBlockedWait = 5 * time.Minute
)

// settlementOp returns the op that tells the ledger of an attempt's result, for a job and its siblings together.
func (w *worker) settlementOp(j *job, r result) ledger.Op {
	settlements := each.Map(j.all(), func(one *job) *settlement { return &settlement{job: one, result: r.of(one), mailboxes: w.Mailboxes} })
	op := ledger.Op{Scopes: []ledger.Scope{{AccountID: j.AccountID}}}
	op.Load = func(tx *db.Tx) {
		for _, s := range settlements {
			s.load(tx)
		}
	}
	op.Apply = func(ctx context.Context, tx *ledger.Tx) error {
		for _, s := range settlements {
			if err := s.apply(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	}
	if r.localCopy != nil {
		op.Scopes = append(op.Scopes, ledger.Scope{AccountID: r.localCopy.AccountID()})
	}
	return op
}

// settlement applies one attempt to one recipient of its message. It may run more than once.
type settlement struct {
	job       *job
	result    result
	mailboxes Mailboxes
	message   *message.Message
	// delivery and sender are nil if the copy was accepted. It has left then, whatever they would say.
	delivery *queue.Delivery
	sender   *agent.Current
	enrolled contact.Enrolled
}

func (s *settlement) load(tx *db.Tx) {
	j := s.job
	s.message = message.Lock(tx, j.AccountID, j.MessageID)
	s.enrolled = contact.Load(tx, j.AgentID, j.Recipient)
	if s.result.verdict != accepted {
		s.delivery = queue.Lock(tx, j.ID)
		s.sender = agent.Load(tx, j.AgentID)
	}
	if s.result.localCopy != nil {
		s.result.localCopy.Load(tx, outbox.LoadFollowUps)
	}
}

func (s *settlement) apply(ctx context.Context, tx *ledger.Tx) error {
	j, m := s.job, s.message
	switch {
	case m.ID == "" || !m.Send.Recipients[j.RecipientIndex()].Pending():
		// It was purged or cancelled, or a report or another worker has ended it.
		queue.Remove(tx.Tx, j.ID)
		return nil
	case s.result.verdict == accepted:
		// The copy has left, so this holds even if the lease is lost. It spares the new holder a duplicate.
		if s.result.fileInSent && !m.Send.Left() {
			s.mailboxes.FileInSent(tx.Tx, m)
		}
		if c := s.result.captured; c != nil {
			capture.Add(tx.Tx, m.AccountID, capture.CapturedCopy{
				MessageID: m.ID, AgentEmail: m.AgentEmail, EnvelopeFrom: c.envelopeFrom, Recipient: j.Recipient, Subject: m.Subject,
			}, c.head)
		}
		conversation.RecordAlias(tx.Tx, m, s.result.detail)
		endSent(tx, m, j.Delivery, s.result.detail)
		tx.Book.CountSend(m.Send.Recipients[j.RecipientIndex()].Copy(j.AccountID))
	case s.delivery.LeaseToken != j.Lease.Token:
		return nil // the new holder's attempt decides
	case s.result.localCopy != nil && tx.Book.Suspended(j.AccountID):
		s.applyOutcome(tx, withdrawn)
	case s.result.localCopy != nil:
		s.applyOutcome(tx, storeLocalCopy(tx, m, s.result.localCopy))
	default:
		s.applyOutcome(tx, s.result)
		if s.result.deadAddress {
			tx.Book.CountRefusal(m.Send.Recipients[j.RecipientIndex()].Copy(j.AccountID))
			tx.Count((*metrics.Set).Bounce)
			if err := bounce.SuppressRefused(ctx, tx, m, j.RecipientIndex()); err != nil {
				return err
			}
		}
	}
	s.enrolled.CountIfSent(tx, m, j.RecipientIndex())
	outbox.Settle(tx, m)
	return nil
}

func (s *settlement) applyOutcome(tx *ledger.Tx, outcome result) {
	m, d := s.message, s.delivery
	r := &m.Send.Recipients[d.RecipientIndex()]
	r.MayHaveLeft = r.MayHaveLeft || outcome.verdict == unknown || inDoubt(d)
	outbox.Record(tx, m, r, r.Status, cmp.Or(outcome.detail, r.Detail))
	wait := max(background.PollInterval, outcome.retryAfter)
	switch outcome.verdict {
	case accepted:
		endSent(tx, m, d, outcome.detail)
		return
	case refused:
		endFailed(tx, m, d, cmp.Or(outcome.cancelled, message.StepRefused), outcome.detail)
		return
	case deferred, unknown:
		d.Attempts++
		wait = backoff(d.Attempts)
		outbox.Record(tx, m, r, r.Status, r.Detail, message.StepRetry)
	case blocked:
		d.Attempts++
		wait = min(backoff(d.Attempts), maxBlockedWait)
	case untried:
	}
	giveUpAt := deadline(tx, d)
	switch {
	case !s.sender.Live():
		endFailed(tx, m, d, message.StepCancelled, outbox.ReasonAgentDeleted)
	case !tx.Now.Before(giveUpAt):
		giveUp(tx, m, d, r.Detail)
	case outcome.retryAtOnce:
		queue.Release(tx.Tx, d)
	default:
		if outcome.verdict != untried {
			count(tx, d, message.Deferred)
		}
		queue.RetryAt(tx.Tx, d, tx.Now.Add(min(wait, giveUpAt.Sub(tx.Now))))
	}
}

// deadline returns when a delivery is given up, which a suspension of its account puts off.
func deadline(tx *ledger.Tx, d *queue.Delivery) time.Time {
	return tx.Book.Deadline(d.AccountID, d.GiveUpAt, queue.RetryPeriod)
}

// backoff doubles from two seconds up to maxBackoff.
func backoff(attempts int) time.Duration { return min(time.Second<<min(attempts, 20), maxBackoff) }

// inDoubt reports whether a lapsed lease leaves open that the copy left. A local or captured copy cannot have,
// since storing it would have ended the delivery.
func inDoubt(d *queue.Delivery) bool {
	return d.InDoubt && d.Transport != queue.Local && d.Transport != queue.Capture
}

// endSent ends a delivery whose copy was taken. As after endFailed, the caller settles the send.
func endSent(tx *ledger.Tx, m *message.Message, d *queue.Delivery, detail string) {
	step := message.StepHandedOver
	if d.Transport == queue.Local {
		step = message.StepLoopback
	}
	end(tx, m, d, message.Sent, step, detail)
}

// endFailed ends a delivery that will not be tried again.
func endFailed(tx *ledger.Tx, m *message.Message, d *queue.Delivery, step message.Reason, detail string) {
	status := message.Failed
	if step == message.StepCancelled {
		status = message.Cancelled
	}
	end(tx, m, d, status, step, detail)
}

func giveUp(tx *ledger.Tx, m *message.Message, d *queue.Delivery, lastDetail string) {
	endFailed(tx, m, d, message.StepGaveUp, "gave up after 72 hours: "+lastDetail)
}

func end(tx *ledger.Tx, m *message.Message, d *queue.Delivery, status message.Status, step message.Reason, detail string) {
	outbox.Record(tx, m, &m.Send.Recipients[d.RecipientIndex()], status, detail, step)
	queue.Remove(tx.Tx, d.ID)
	count(tx, d, status.Shown())
}

func count(tx *ledger.Tx, d *queue.Delivery, status message.Status) {
	tx.Count(func(set *metrics.Set) { set.Delivery(string(d.Transport.Kind()), string(status)) })
}
