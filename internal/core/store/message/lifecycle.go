package message

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/mail/auth"
)

// Reason is the code of a step in a message's life.
type Reason string

// The reasons that are recorded as they happen. The rest are read off the message's own times.
const (
	StepQueued      Reason = "queue.outbound_submission"
	StepHandedOver  Reason = "submission.upstream_accepted"
	StepLoopback    Reason = "submission.local_loopback_accepted"
	StepRetry       Reason = "submission.temporary_failure"
	StepRefused     Reason = "submission.provider_rejected"
	StepGaveUp      Reason = "submission.local_retries_exhausted"
	StepCancelled   Reason = "submission.cancelled"
	StepNotApproved Reason = "submission.external_sending_not_enabled"
	StepSuppressed  Reason = "suppression.recipient_blocked"
)

// reasons has each one's outcome. Tallies store a reason by its place here, so a new one goes at the end.
var reasons = []struct {
	code    Reason
	outcome string
}{
	{"acceptance.inbound_smtp", "accepted"}, {"acceptance.outbound_api", "accepted"}, {"acceptance.local_loopback", "accepted"},
	{"authentication.dmarc_pass", "passed"}, {"authentication.dmarc_fail", "failed"}, {"authentication.dmarc_none", "indeterminate"},
	{"authentication.dmarc_temporary_error", "indeterminate"}, {"authentication.dmarc_permanent_error", "indeterminate"},
	{"review.hold_created", "pending"}, {"review.approved", "approved"}, {"review.rejected", "rejected"},
	{"review.expired_approved", "approved"}, {"review.expired_rejected", "rejected"},
	{StepSuppressed, "blocked"}, {"suppression.hard_bounce_applied", "applied"}, {"suppression.complaint_applied", "applied"},
	{StepQueued, "enqueued"}, {StepHandedOver, "accepted"}, {StepLoopback, "accepted"}, {StepRetry, "deferred"},
	{StepRefused, "failed"}, {StepGaveUp, "failed"}, {StepCancelled, "failed"}, {StepNotApproved, "failed"},
	{"delivery.recipient_server_accepted", "delivered"}, {"delivery.temporary_delay", "deferred"}, {"delivery.permanent_bounce", "bounced"},
	{"delivery.transient_bounce", "bounced"}, {"delivery.undetermined_bounce", "bounced"}, {"complaint.recipient_reported", "reported"},
}

// stageNames turn a reason's first word into its stage.
var stageNames = strings.NewReplacer("acceptance", "accepted", "queue", "queued")

func (r Reason) stage() string {
	kind, _, _ := strings.Cut(string(r), ".")
	return stageNames.Replace(kind)
}

func (r Reason) outcome() string {
	for _, known := range reasons {
		if known.code == r {
			return known.outcome
		}
	}
	return ""
}

func (r Reason) isRetryable() bool { return r.outcome() == "deferred" }

// Step is one thing that happened to a recipient.
type Step struct {
	// Number is its place among the steps of all the send's recipients.
	Number    int    `json:"number"`
	At        int64  `json:"at"` // Unix microseconds
	Reason    Reason `json:"reason"`
	Detail    string `json:"detail,omitempty"`
	recipient string
}

// Steps returns what has happened to the send's recipients, oldest first.
func (s Send) Steps() (steps []Step) {
	for _, r := range s.Recipients {
		for _, step := range r.History {
			step.recipient = r.Address
			steps = append(steps, step)
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return a.Number - b.Number })
	return steps
}

// Transition is a step with the words for its stage and outcome.
type Transition struct {
	ID             string            `json:"id"`
	MessageID      string            `json:"message_id"`
	Direction      string            `json:"direction" enum:"inbound,outbound"`
	Stage          string            `json:"stage"`
	Outcome        string            `json:"outcome"`
	ReasonCode     Reason            `json:"reason_code"`
	Recipient      string            `json:"recipient,omitempty"`
	Retryable      bool              `json:"retryable"`
	Evidence       map[string]string `json:"evidence"`
	CorrelationIDs map[string]string `json:"correlation_ids"`
	OccurredAt     time.Time         `json:"occurred_at"`
}

var dmarcErrors = strings.NewReplacer("temperror", "temporary_error", "permerror", "permanent_error")

// reason returns that of the step by which a hold ends with this status.
func (s ReviewStatus) reason() Reason {
	return Reason("review." + strings.TrimPrefix(string(s), "review_"))
}

func (m *Message) steps(authentication *auth.Authentication) []Step {
	created := m.CreatedAt.UnixMicro()
	steps := []Step{{At: created, Reason: "acceptance.local_loopback"}}
	switch {
	case m.Box == Outbound:
		steps[0].Reason = "acceptance.outbound_api"
	case authentication != nil:
		status := dmarcErrors.Replace(string(authentication.DMARC.Status))
		steps = []Step{{At: created, Reason: "acceptance.inbound_smtp"}, {At: created, Reason: Reason("authentication.dmarc_" + status)}}
	}
	if m.Review.Hold != nil && m.Review.Status != Blocked {
		steps = append(steps, Step{At: created, Reason: "review.hold_created", Detail: m.Review.Hold.Summary})
	}
	if m.Review.DecidedAt != nil {
		steps = append(steps, Step{At: m.Review.DecidedAt.UnixMicro(), Reason: m.Review.Status.reason(), Detail: m.Review.RejectionReason})
	}
	if at := m.Send.AdmittedAt; at != nil && !m.Send.Loopback {
		steps = append(steps, Step{At: at.UnixMicro(), Reason: StepQueued})
	}
	return append(steps, m.Send.Steps()...)
}

// Lifecycle returns what has happened to a message, oldest first.
func (s *Service) Lifecycle(ctx context.Context, caller access.Caller, ref Ref, request page.Request) (page.Page[Transition], error) {
	var none page.Page[Transition]
	_, m, err := Resolve(ctx, s.DB, caller, ref)
	if err != nil {
		return none, err
	}
	window, err := page.Open(request, "lifecycle", m.ID)
	if err != nil {
		return none, err
	}
	head, err := content.ReadHead(ctx, s.DB, m.ID)
	transitions := []Transition{}
	for i, step := range m.steps(head.Authentication()) {
		t := Transition{
			ID: fmt.Sprintf("mlt_%s_%04d", strings.TrimPrefix(m.ID, "msg_"), i), MessageID: m.ID, Direction: m.Summary().Direction,
			Stage: step.Reason.stage(), Outcome: step.Reason.outcome(),
			ReasonCode: step.Reason, Recipient: step.recipient, Retryable: step.Reason.isRetryable(),
			Evidence: map[string]string{}, CorrelationIDs: map[string]string{}, OccurredAt: time.UnixMicro(step.At).UTC(),
		}
		if step.Detail != "" {
			t.Evidence["detail"] = step.Detail
		}
		if window.After == nil || t.ID > window.After.Key {
			transitions = append(transitions, t)
		}
	}
	return page.Cut(window, transitions, func(t Transition) page.Position { return page.Position{Key: t.ID} }), err
}
