package send

import (
	"context"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/store/message"
)

const maxWait = 15 * time.Second

// The statuses of a SendResult that are not final.
const (
	statusAccepted      = "accepted"
	statusScheduled     = "scheduled"
	statusPendingReview = "pending_review"
)

// SendResult answers a send or an approval.
type SendResult struct { //nolint:revive // it is the name of a schema in the API
	Status            string                    `json:"status" doc:"accepted, scheduled or pending_review (202); sent, failed or review_approved (200)"`
	MessageID         string                    `json:"message_id"`
	Note              string                    `json:"note,omitempty" doc:"Says in words that a scheduled, held or captured message has not been sent."`
	Captured          bool                      `json:"captured,omitempty" doc:"Set if its copies for the outside are captured by --relay capture://, and never delivered."`
	Method            string                    `json:"method,omitempty" doc:"smtp, or loopback for a self-send"`
	SentAs            string                    `json:"sent_as,omitempty"`
	Edited            bool                      `json:"edited,omitempty"`
	ScheduledAt       *time.Time                `json:"scheduled_at,omitempty"`
	ApprovalExpiresAt *time.Time                `json:"approval_expires_at,omitempty"`
	Recipients        []message.RecipientStatus `json:"recipients,omitempty" doc:"Once it has ended. It is sent if any recipient was."`
	Warnings          []Warning                 `json:"warnings,omitempty" doc:"What the send asked for and will go without, as things stand when it is accepted."`
}

// Final reports whether nothing more will happen to the message.
func (r SendResult) Final() bool {
	return r.Status != statusAccepted && r.Status != statusScheduled && r.Status != statusPendingReview
}

// Held reports whether the message waits for a reviewer.
func (r SendResult) Held() bool { return r.Status == statusPendingReview }

// ResultOf says where an outbound message stands.
func ResultOf(m *message.Message) SendResult {
	r := SendResult{MessageID: m.ID, Method: m.Method(), Edited: m.Review.Edited, ScheduledAt: m.Send.ScheduledAt}
	switch m.Send.Stage {
	case message.Held:
		r.Status, r.Method, r.ApprovalExpiresAt = statusPendingReview, "", m.Hold.ExpiresAt
		r.Note = "Not sent yet: it is held until a person approves it."
	case message.Scheduled:
		r.Status = statusScheduled
		r.Note = "Not sent yet: it is only scheduled, for " + m.Send.ScheduledAt.Format(time.RFC3339) + ". Its units are taken then, if the caps allow."
	case message.Queued:
		r.Status = statusAccepted
	case message.Done:
		// A partial failure is not called failed, which would invite sending it to everybody again.
		r.Status, r.Recipients = string(message.Failed), m.RecipientStatuses()
		if m.Send.Left() {
			r.Status, r.SentAs = string(message.Sent), message.SentAs
		}
	}
	if r.Captured = m.Send.Captured(); r.Captured {
		r.Note = strings.TrimSpace(r.Note + " Its copies for the outside are captured for testing, and never delivered.")
	}
	return r
}

// await returns how an accepted send ended, or the same answer if that takes too long to learn.
func (s *Service) await(ctx context.Context, accountID string, accepted SendResult) SendResult {
	if accepted.Status != statusAccepted {
		return accepted
	}
	ended, leave := s.DB.Subscribe(outbox.OutcomeTopic(accepted.MessageID))
	defer leave()
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	for {
		if m, err := message.Find(ctx, s.DB, accountID, accepted.MessageID); err == nil && m.Send.Stage == message.Done {
			result := ResultOf(m)
			result.Warnings = accepted.Warnings
			return result
		}
		select {
		case <-ended:
		case <-time.After(background.PollInterval):
		case <-ctx.Done():
			return accepted
		case <-s.Draining:
			return accepted
		}
	}
}
