package bounce

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/metrics"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/mail/diagnosis"
)

// Finding is what a report says of the one recipient that it may speak of.
type Finding struct {
	recipient  int
	status     message.Status
	detail     string
	bounceType string
	suppress   suppression.Source
}

// awsIdentity names the operator's account. SES puts it in refusals, which a relay in front of SES then quotes.
var awsIdentity = regexp.MustCompile(`arn:aws\S*`)

// bounced returns the finding for a copy that will not arrive. Only a dead address is suppressed.
func bounced(recipient int, detail string, evidence diagnosis.Evidence) Finding {
	f := Finding{recipient: recipient, status: message.Bounced, detail: awsIdentity.ReplaceAllLiteralString(detail, "…"), bounceType: "undetermined"}
	switch blame := diagnosis.Classify(evidence).Blame(); {
	case blame == diagnosis.Address:
		f.suppress, f.bounceType = suppression.Bounce, "permanent"
	case blame == diagnosis.Receiver, strings.HasPrefix(evidence.Status, "4."):
		f.bounceType = "transient"
	}
	return f
}

// progress orders what reports can say. They arrive in any order, and none undoes a later stage.
var progress = []message.Status{message.Accepted, message.Sent, message.Deferred, message.Delivered, message.Bounced, message.Complained}

var (
	eventTypes       = map[message.Status]event.Type{message.Delivered: event.Delivered, message.Bounced: event.Bounced, message.Complained: event.Complained}
	suppressionSteps = map[suppression.Source]message.Reason{
		suppression.Bounce: "suppression.hard_bounce_applied", suppression.Complaint: "suppression.complaint_applied",
	}
)

func (f Finding) steps() (steps []message.Reason) {
	switch f.status {
	case message.Complained:
		steps = append(steps, "complaint.recipient_reported")
	case message.Bounced:
		steps = append(steps, message.Reason("delivery."+f.bounceType+"_bounce"))
	case message.Deferred:
		steps = append(steps, "delivery.temporary_delay")
	case message.Delivered:
		steps = append(steps, "delivery.recipient_server_accepted")
	default:
	}
	if f.suppress != "" {
		steps = append(steps, suppressionSteps[f.suppress])
	}
	return steps
}

// stageOf returns a recipient's place in progress, or -1 if its unit was released because no copy left.
func stageOf(r *message.Recipient) int {
	if r.Status.Shown() == message.Failed && r.MayHaveLeft {
		return slices.Index(progress, message.Accepted) // it was charged, and a report ends the doubt
	}
	return slices.Index(progress, r.Status)
}

// hasSuppressed reports whether the message has had the recipient suppressed before. The account may
// have lifted that since, and a repeated report must not bring it back.
func hasSuppressed(r *message.Recipient) bool {
	return slices.ContainsFunc(r.History, func(s message.Step) bool {
		return s.Reason == suppressionSteps[suppression.Bounce] || s.Reason == suppressionSteps[suppression.Complaint]
	})
}

// sentAt returns when another server took a recipient's copy, if one has.
func sentAt(r *message.Recipient) (at time.Time, left bool) {
	i := slices.IndexFunc(r.History, func(s message.Step) bool { return s.Reason == message.StepHandedOver })
	if i < 0 {
		return at, false
	}
	return time.UnixMicro(r.History[i].At), true
}

// sentCopy is a copy that has left, and what has been reported of it.
type sentCopy struct {
	ledger.Copy
	at                     time.Time
	suppressed, complained bool
}

// count tells the ledger of a hard bounce or a complaint that is news.
func (f Finding) count(tx *ledger.Tx, c sentCopy) {
	switch {
	case f.status == message.Complained && !c.complained:
		tx.Book.CountComplaint(c.Copy, c.at)
		tx.Count((*metrics.Set).Complaint)
	case f.suppress == suppression.Bounce && !c.suppressed:
		tx.Book.CountBounce(c.Copy, c.at)
		tx.Count((*metrics.Set).Bounce)
	}
}

// Apply records a finding on its locked message. It may be repeated. Units are never refunded for it.
func (f Finding) Apply(ctx context.Context, tx *ledger.Tx, m *message.Message) error {
	r := &m.Send.Recipients[f.recipient]
	stage := stageOf(r)
	advances := stage < slices.Index(progress, f.status)
	// A hard bounce after a soft one changes no status and emits no second event, but it does suppress.
	if stage < 0 || !advances && (f.suppress == "" || hasSuppressed(r)) {
		return nil
	}
	if r.Pending() { // a quick report can overtake the settlement of the hand-over
		queue.Remove(tx.Tx, queue.DeliveryID(m.ID, f.recipient))
		outbox.Record(tx, m, r, r.Status, "", message.StepHandedOver) // its detail was about an earlier attempt
		tx.Book.CountSend(r.Copy(m.AccountID))
		contact.Presume(m.AgentID, r.Address).Count(tx, m)
	}
	if at, left := sentAt(r); left {
		f.count(tx, sentCopy{r.Copy(m.AccountID), at, hasSuppressed(r), r.Status == message.Complained})
	}
	status := r.Status
	if advances {
		status = f.status
	}
	outbox.Record(tx, m, r, status, f.detail, f.steps()...)
	outbox.Settle(tx, m)
	if kind, ok := eventTypes[f.status]; ok && advances {
		m.Emit(tx, kind, message.EventDetail{Recipient: r.Address, SMTPDetail: f.detail, BounceType: f.bounceType})
	}
	if f.suppress == "" {
		return nil
	}
	return suppress(ctx, tx, m, r, f.suppress)
}

// SuppressRefused suppresses a recipient whose copy failed with a reply that shows the address to be
// dead. The caller settles the send.
func SuppressRefused(ctx context.Context, tx *ledger.Tx, m *message.Message, recipient int) error {
	r := &m.Send.Recipients[recipient]
	outbox.Record(tx, m, r, r.Status, r.Detail, suppressionSteps[suppression.Bounce])
	return suppress(ctx, tx, m, r, suppression.Bounce)
}

func suppress(ctx context.Context, tx *ledger.Tx, m *message.Message, r *message.Recipient, source suppression.Source) error {
	_, err := suppression.Add(ctx, tx, m.AccountID, suppression.Suppression{Address: r.Address, Source: source, Reason: r.Detail, SourceMessageID: m.ID})
	return err
}
