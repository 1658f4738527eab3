package message

import (
	"cmp"
	"slices"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/tally"
	"github.com/postmeter/postmeter/internal/mail/auth"
)

// These are the facts of a message's tally that are no reason. The bits of the reasons follow them.
const (
	// reconstructed marks what an upgrade has read off stored mail.
	reconstructed tally.Facts = 1 << iota
	// repeated marks a step whose reason the message has had before.
	repeated
	// submitted and failed are true once for a send, however many of its recipients' steps say so.
	submitted
	// loopback is true of a submitted send whose recipients are all agents on this server.
	loopback
	failed
	firstReason
)

var (
	submissions = factsOf(StepHandedOver, StepLoopback)
	failures    = factsOf(StepRefused, StepGaveUp, StepCancelled, StepNotApproved)
)

func factsOf(some ...Reason) (facts tally.Facts) {
	for i, r := range reasons {
		if slices.Contains(some, r.code) {
			facts |= firstReason << i
		}
	}
	return facts
}

// CountNew counts a message that has just been stored, with its steps so far.
func (m *Message) CountNew(tx *ledger.Tx, authentication *auth.Authentication) {
	var facts tally.Facts
	for _, step := range m.steps(authentication) {
		facts |= factsOf(step.Reason)
	}
	m.count(tx, facts)
}

// CountStep counts a step of a locked message. A recipient's is counted before it joins the history.
func (m *Message) CountStep(tx *ledger.Tx, reason Reason) {
	var before tally.Facts
	staysHere := true
	for _, r := range m.Send.Recipients {
		staysHere = staysHere && r.Transport == "local"
		for _, step := range r.History {
			before |= factsOf(step.Reason)
		}
	}
	facts := factsOf(reason)
	switch {
	case before.Has(facts):
		facts |= repeated
	case facts.Has(failures) && !before.Has(failures):
		facts |= failed
	case facts.Has(submissions) && staysHere:
		facts |= submitted | loopback
	case facts.Has(submissions) && !before.Has(submissions):
		facts |= submitted
	}
	m.count(tx, facts)
}

func (m *Message) count(tx *ledger.Tx, facts tally.Facts) {
	// A new send takes its first steps before it is given its time.
	e := tally.Entry{Owner: m.AccountID, Part: m.AgentEmail, MadeAt: cmp.Or(m.CreatedAt, tx.Now), Facts: facts}
	switch {
	case m.Addressing.Unannounced: // It was filed here, and not delivered.
	case facts.Has(repeated):
		tally.Add(tx.Tx, e, 1)
	default:
		tally.Join(tx.Tx, m.ID, e)
	}
}

// MetricsSummary counts messages, and not recipients or attempts.
type MetricsSummary struct {
	Accepted              int64 `json:"accepted" doc:"Sends, held and scheduled ones included."`
	Submitted             int64 `json:"submitted" doc:"Sends that have left for a recipient."`
	Delivered             int64 `json:"delivered" doc:"Sends of which a provider or a report says that they arrived."`
	BouncedHard           int64 `json:"bounced_hard"`
	BouncedSoft           int64 `json:"bounced_soft"`
	BouncedUndetermined   int64 `json:"bounced_undetermined"`
	Complained            int64 `json:"complained"`
	Suppressed            int64 `json:"suppressed" doc:"Sends with a recipient who was suppressed while they waited."`
	Loopback              int64 `json:"loopback" doc:"Submitted sends whose recipients are all agents on this server."`
	SendFailed            int64 `json:"send_failed" doc:"Sends that were refused, given up or cancelled for a recipient."`
	Received              int64 `json:"received" doc:"Incoming messages, junk and held or blocked mail included."`
	DMARCPass             int64 `json:"dmarc_pass"`
	DMARCFail             int64 `json:"dmarc_fail"`
	DMARCNone             int64 `json:"dmarc_none"`
	DMARCError            int64 `json:"dmarc_error"`
	ReviewHeld            int64 `json:"review_held"`
	ReviewApproved        int64 `json:"review_approved"`
	ReviewRejected        int64 `json:"review_rejected"`
	ReviewExpiredApproved int64 `json:"review_expired_approved"`
	ReviewExpiredRejected int64 `json:"review_expired_rejected"`
}

// Bounced adds up the three kinds.
func (s MetricsSummary) Bounced() int64 { return s.BouncedHard + s.BouncedSoft + s.BouncedUndetermined }

// MetricsCounter is how often the steps of one reason were taken.
type MetricsCounter struct {
	ReasonCode   Reason `json:"reason_code"`
	Stage        string `json:"stage"`
	Outcome      string `json:"outcome"`
	Retryable    bool   `json:"retryable"`
	Observations int64  `json:"observations" doc:"One for each recipient and attempt."`
	Messages     int64  `json:"messages"`
}

// Counts are the tallies of some messages.
type Counts []tally.Sum

// messages returns of how many some facts came true, each message counting once for each.
func (c Counts) messages(facts tally.Facts) (n int64) {
	for _, sum := range c {
		if sum.Facts.Has(facts) && !sum.Facts.Has(repeated) {
			n += sum.Times
		}
	}
	return n
}

// observations returns how many steps had a reason, of those that also have some other facts.
func (c Counts) observations(reason, with tally.Facts) (n int64) {
	for _, sum := range c {
		if sum.Facts.Has(reason) && sum.Facts&with == with {
			n += sum.Times
		}
	}
	return n
}

// Summary sums them up.
func (c Counts) Summary() MetricsSummary {
	of := func(some ...Reason) int64 { return c.messages(factsOf(some...)) }
	return MetricsSummary{
		Accepted: of("acceptance.outbound_api"), Submitted: c.messages(submitted), Delivered: of("delivery.recipient_server_accepted"),
		BouncedHard: of("delivery.permanent_bounce"), BouncedSoft: of("delivery.transient_bounce"), BouncedUndetermined: of("delivery.undetermined_bounce"),
		Complained: of("complaint.recipient_reported"), Suppressed: of(StepSuppressed), Loopback: c.messages(loopback), SendFailed: c.messages(failed),
		Received:  of("acceptance.inbound_smtp", "acceptance.local_loopback"),
		DMARCPass: of("authentication.dmarc_pass"), DMARCFail: of("authentication.dmarc_fail"), DMARCNone: of("authentication.dmarc_none"),
		DMARCError: of("authentication.dmarc_temporary_error", "authentication.dmarc_permanent_error"),
		ReviewHeld: of("review.hold_created"), ReviewApproved: of("review.approved"), ReviewRejected: of("review.rejected"),
		ReviewExpiredApproved: of("review.expired_approved"), ReviewExpiredRejected: of("review.expired_rejected"),
	}
}

// Counters returns one for each reason that occurred, by its code.
func (c Counts) Counters() []MetricsCounter {
	counters := []MetricsCounter{}
	for i, r := range reasons {
		if n := c.observations(firstReason<<i, 0); n > 0 {
			counters = append(counters, MetricsCounter{r.code, r.code.stage(), r.outcome, r.code.isRetryable(), n, c.messages(firstReason << i)})
		}
	}
	slices.SortFunc(counters, func(a, b MetricsCounter) int { return cmp.Compare(a.ReasonCode, b.ReasonCode) })
	return counters
}

// Reconstructed returns how many steps were counted by an upgrade, and not as they were taken.
func (c Counts) Reconstructed() (n int64) {
	for i := range reasons {
		n += c.observations(firstReason<<i, reconstructed)
	}
	return n
}
