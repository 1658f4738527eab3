package delivery

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

var errWithdrawn = errors.New("the lease is lost, the agent was deleted, the account is suspended or the server is stopping")

// job is a leased delivery, with what was read along with its lease.
type job struct {
	queue.Leased
	head       *content.Head
	agent      *agent.Current
	signingKey *domain.SigningKey
	suppressed suppression.Matches
	// unapproved is set if the recipient is outside, and the account has lost its approval since it sent this.
	unapproved bool
	// siblings share its SMTP transaction and its settlement.
	siblings []*job
	// starting ends when the server begins to stop.
	starting context.Context
}

// verdict is what became of one attempt.
type verdict int

const (
	untried verdict = iota // nothing was offered, so it does not count as an attempt
	accepted
	refused  // for good
	deferred // for now
	blocked  // for now, through a fault of our own side
	unknown  // the other side may or may not have the message
)

// result is how an attempt ended.
type result struct {
	verdict verdict
	// detail is the relay's reply, or our own explanation. The account sees it.
	detail string
	// cancelled is set if we refused the delivery ourselves. It is the step for the message's lifecycle.
	cancelled message.Reason
	// deadAddress is set if the refusal shows that the recipient does not exist.
	deadAddress bool
	// retryAfter, if set, is how long an untried delivery waits.
	retryAfter time.Duration
	// retryAtOnce is set if the delivery was not tried only because this worker could not.
	retryAtOnce bool
	// fileInSent is set if an accepted copy is to be filed in its mailbox's Sent folder.
	fileInSent bool
	// apart has the results of the recipients whom the server turned away by themselves, by address.
	apart map[string]result
	// localCopy is set for a recipient on this server. It has not been stored yet: the settlement
	// does that, in the transaction that charges for it.
	localCopy *inbound.Copy
	// captured is set if the copy was accepted for capture. The settlement stores that too.
	captured *capturedCopy
}

// withdrawn hands a delivery back for another worker, or for a later turn.
var withdrawn = result{verdict: untried, retryAtOnce: true}

// loadJobs queues the reads that the attempts need.
func loadJobs(tx *db.Tx, deliveries []queue.Leased) []*job {
	jobs := make([]*job, len(deliveries))
	for i, d := range deliveries {
		jobs[i] = &job{
			Leased: d, head: content.LoadHead(tx, d.MessageID), agent: agent.Load(tx, d.AgentID), signingKey: domain.LoadSigningKey(tx, d.AgentID),
			suppressed: suppression.Load(tx, ledger.Scope{AccountID: d.AccountID, Agent: d.Sender}, d.Recipient),
			siblings:   loadJobs(tx, d.Siblings),
		}
	}
	return jobs
}

// all returns the job and its siblings.
func (j *job) all() []*job { return append([]*job{j}, j.siblings...) }

// recipients returns those of the job and its siblings who may still be written to.
func (j *job) recipients() (to []string) {
	for _, one := range j.all() {
		if one.suppressed.Check() == nil && !one.unapproved {
			to = append(to, one.Recipient)
		}
	}
	return to
}

// of returns what an attempt means for one of its jobs.
func (r result) of(j *job) result {
	if suppressed := j.suppressed.Check(); suppressed != nil {
		return result{verdict: refused, detail: fault.From(suppressed).Message, cancelled: message.StepSuppressed}
	}
	if j.unapproved {
		return result{verdict: refused, detail: fault.From(ledger.NotApproved()).Message, cancelled: message.StepNotApproved}
	}
	if own, isApart := r.apart[j.Recipient]; isApart {
		return own
	}
	return r
}

// mayStart returns errWithdrawn unless the attempt may still begin.
func (j *job) mayStart(ctx context.Context, database *db.DB) error {
	wanted, err := j.Wanted(ctx, database)
	if err == nil && (!wanted || j.starting.Err() != nil) {
		return errWithdrawn
	}
	return err
}

// markUnapproved finds the recipients to whom an account that awaits approval may not write.
func (j *job) markUnapproved(ctx context.Context, database *db.DB) error {
	if !j.agent.AwaitsApproval {
		return nil
	}
	outside, err := db.All(ctx, database, db.Column[int], `SELECT number FROM recipients WHERE message_id = $1 AND outside`, j.MessageID)
	for _, one := range j.all() {
		one.unapproved = slices.Contains(outside, one.RecipientIndex())
	}
	return err
}

// attempt offers a job to its transport, unless it may no longer be sent.
func (w *worker) attempt(t *transport, j *job) result {
	if err := j.markUnapproved(w.attempting, w.DB); err != nil {
		return w.notBegun(j, err)
	}
	switch unproven := j.agent.RequireProven(); {
	case len(j.recipients()) == 0:
		return result{}.of(j)
	case !j.agent.Live():
		return result{verdict: refused, detail: outbox.ReasonAgentDeleted, cancelled: message.StepCancelled}
	case unproven != nil:
		return result{verdict: refused, detail: fault.From(unproven).Message, cancelled: message.StepCancelled}
	}
	j.starting = w.starting
	r, err := t.deliver(w.attempting, j)
	if err == nil {
		return r
	}
	return w.notBegun(j, err)
}

// notBegun returns the result of an attempt that an error kept from beginning.
func (w *worker) notBegun(j *job, err error) result {
	if errors.Is(err, errWithdrawn) {
		return withdrawn
	}
	fault.From(err).Log(w.Log, "could not begin a delivery", "message_id", j.MessageID)
	if errors.Is(err, content.ErrDamaged) { // the operator may yet restore it
		return result{verdict: untried, detail: fault.From(err).Message, retryAfter: maxBlockedWait}
	}
	return result{verdict: untried}
}
