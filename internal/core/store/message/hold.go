package message

import (
	"time"

	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/store/hold"
	"github.com/postmeter/postmeter/internal/db"
)

// Finding is something that a gate or a scan noticed.
type Finding = protection.Finding

// ReviewStatus is where a held message stands.
type ReviewStatus string

// The review statuses.
const (
	PendingReview   ReviewStatus = "pending_review"
	Approved        ReviewStatus = "review_approved"
	Blocked         ReviewStatus = "blocked"
	Rejected        ReviewStatus = "review_rejected"
	ExpiredApproved ReviewStatus = "review_expired_approved"
	ExpiredRejected ReviewStatus = "review_expired_rejected"
)

// Review is what the gates, and then a reviewer, decided.
type Review struct {
	FlagReason      string       `json:"flag_reason,omitempty"`
	Status          ReviewStatus `json:"status,omitempty"`
	Hold            *HoldReason  `json:"hold,omitempty"`
	Findings        []Finding    `json:"findings,omitempty"`
	Edited          bool         `json:"edited,omitempty"`
	RejectionReason string       `json:"rejection_reason,omitempty"`
	DecidedAt       *time.Time   `json:"decided_at,omitempty"`
	// Junk is why held mail would have been junk. It still is, unless a person approves it.
	Junk JunkReason `json:"junk,omitempty"`
	// SentBy is the access.Caller.Holder of the key that made a send which was held.
	SentBy string `json:"sent_by,omitempty"`
}

// HoldReason is why a message was held.
type HoldReason struct {
	Type    string `json:"type"`
	Code    string `json:"code"`
	Summary string `json:"summary"`
}

// IsHeld reports whether the message waits for a reviewer.
func (m *Message) IsHeld() bool { return m.Review.Status == PendingReview }

// ApplyVerdict applies a verdict to a message that is about to be stored.
func (m *Message) ApplyVerdict(now time.Time, verdict protection.Verdict, holds protection.Holds) {
	m.Review.Findings = verdict.Findings
	reason := &HoldReason{Type: "gate", Code: "sender_gate", Summary: verdict.Reason}
	switch {
	case verdict.BySender:
		reason.Type, reason.Code = "sender", "require_review"
	case verdict.ByScan && m.Box == Outbound:
		reason.Type, reason.Code = "scan", "outbound_scan"
	case verdict.ByScan:
		reason.Type, reason.Code = "scan", "inbound_scan"
	case m.Box == Outbound:
		reason.Code = "recipient_gate"
	}
	switch verdict.Action {
	case protection.Block:
		// In the trash, which frees its storage in time.
		m.DeletedAt, m.Review.Status, m.Review.Hold = &now, Blocked, reason
	case protection.Review:
		m.Hold.ExpiresAt, m.Review.Status, m.Review.Hold = new(now.Add(holds.TTL())), PendingReview, reason
	default: // it is stored like any other
	}
	for _, finding := range verdict.Findings {
		if finding.Action == protection.Flag {
			m.Review.FlagReason = finding.Summary
		}
	}
	if m.Review.Hold != nil && m.Box != Outbound {
		m.Box = Hidden
	}
}

// ReportHold records that the message was held or blocked, and has the owner told of a hold.
func (m *Message) ReportHold(tx *ledger.Tx, facts Facts, holds protection.Holds) {
	detail := EventDetail{Reason: m.Review.Hold.Summary, ReasonSource: m.Review.Hold.Code, Inbound: facts}
	if !m.IsHeld() {
		m.Emit(tx, event.Blocked, detail)
		return
	}
	detail.ApprovalExpiresAt = m.Hold.ExpiresAt
	m.Emit(tx, event.ReviewRequested, detail)
	if !holds.SuppressNotifications {
		hold.Announce(tx, m.AccountID, m.ID)
	}
}

// EndHold records the decision on a locked message that is held.
func EndHold(tx *ledger.Tx, m *Message, status ReviewStatus) {
	m.Review.Status, m.Review.DecidedAt, m.Hold = status, &tx.Now, hold.Hold{}
	tx.Exec(`UPDATE messages SET review = $2 WHERE id = $1`, m.ID, db.JSON(m.Review))
	hold.Remove(tx, m.ID)
	m.CountStep(tx, status.reason())
	if m.Box == Hidden && m.wasStopped() {
		// Nobody can list it any more, so nobody would ever free its storage.
		m.DeletedAt = &tx.Now
		savePlace(tx.Tx, m)
	}
}

// wasStopped reports whether the message is held, or was blocked or rejected.
func (m *Message) wasStopped() bool { return stoppedInReview[m.Review.Status] != "" }
