package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// held is a held message and its agent, under the account's lock.
type held struct {
	*message.Message
	agent *agent.Current
}

// approvesOnExpiry is false, whatever its agent's settings say, for a send that asked for a person or that its plan's
// screening stopped: nobody has looked at it.
func (h held) approvesOnExpiry() bool {
	needsPerson := slices.ContainsFunc(h.Review.Findings, func(f message.Finding) bool {
		return f.Source == protection.AskedBySender || f.Detector != "" && h.Box == message.Outbound && h.agent.MustScan()
	})
	return h.agent.Protection.Holds.ApprovesOnExpiry() && !needsPerson
}

func (h held) unscreened() bool {
	return slices.ContainsFunc(h.Review.Findings, func(f message.Finding) bool { return f.Detector == protection.Unscreened })
}

func (s *Service) decide(ctx context.Context, m *message.Message, decision func(context.Context, *ledger.Tx, held) error) error {
	var h held
	return s.Ledger.Alone(ctx, ledger.Op{
		Scopes: []ledger.Scope{m.Scope()},
		Load:   func(tx *db.Tx) { h = held{message.Lock(tx, m.AccountID, m.ID), agent.Load(tx, m.AgentID)} },
		Apply: func(ctx context.Context, tx *ledger.Tx) error {
			if h.ID == "" || !h.agent.Live() {
				return errNoReview()
			}
			return decision(ctx, tx, h)
		},
	})
}

func requirePending(m *message.Message) error {
	if !m.IsHeld() {
		return fault.MessageNotPending.New("this review has already been decided: it is %s", m.State())
	}
	return nil
}

// requireDecidable refuses a person's decision on a hold that has ended, or whose account is suspended or has
// another owner. A link in a notice has no key that could have been refused earlier.
func requireDecidable(ctx context.Context, tx *ledger.Tx, reviewer access.Reviewer, h held) error {
	return cmp.Or(account.RequireSameOwner(ctx, tx.Tx, reviewer), tx.Book.RequireActive(h.AccountID), requirePending(h.Message))
}

// Approve releases a held message, with any edits. If a cap refuses it, it stays held.
func (s *Service) Approve(ctx context.Context, reviewer access.Reviewer, reviewID string, edits send.Edits, once idempotency.Key) (result send.SendResult, err error) {
	m, err := s.find(ctx, reviewer, reviewID)
	if err != nil {
		return result, err
	}
	var release approval
	if err = cmp.Or(requirePending(m), refuseOwnSend(reviewer, m, edits)); err == nil {
		release, err = s.prepare(ctx, m, edits)
		defer release.close(ctx)
	}
	if fault.NotFound.Is(err) {
		// An approval with edits may have replaced the content since the message was found.
		if m, findErr := s.find(ctx, reviewer, reviewID); findErr == nil {
			err = cmp.Or(requirePending(m), err)
		}
	}
	if fault.IsRefusal(err) {
		err = once.ReplayOr(ctx, s.DB, reviewer.AccountID, &result, err)
		return result, err
	}
	if err != nil {
		return result, err
	}
	err = s.decide(ctx, m, func(ctx context.Context, tx *ledger.Tx, h held) error {
		key := once.Load(tx.Tx, reviewer.AccountID)
		if err := tx.Flush(ctx); err != nil {
			return err
		}
		return key.Do(tx.Now, &result, func() error {
			if err := requireDecidable(ctx, tx, reviewer, h); err != nil {
				return err
			}
			if !h.Hold.ExpiresAt.After(tx.Now) && !h.approvesOnExpiry() {
				return fault.MessageNotPending.New("this review has expired")
			}
			if result, err = release.apply(ctx, tx, h, message.Approved); err == nil {
				recordDecision(tx, reviewer.Actor(), h, !edits.IsEmpty())
			}
			return err
		})
	})
	return result, err
}

// approval is a hold with the part of approving it done that needs no lock.
type approval struct {
	outbound *send.Prepared // nil for inbound mail
	inbound  message.Facts
}

func (s *Service) prepare(ctx context.Context, m *message.Message, edits send.Edits) (a approval, err error) {
	switch {
	case m.Box == message.Outbound:
		a.outbound, err = s.Sends.Revise(ctx, m, edits)
	case !edits.IsEmpty():
		err = fault.Invalid("body", "inbound mail cannot be edited")
	default:
		a.inbound, err = message.FactsOf(ctx, s.DB, m.ID)
	}
	return a, err
}

// apply lets the hold go, under its lock.
func (a approval) apply(ctx context.Context, tx *ledger.Tx, h held, status message.ReviewStatus) (send.SendResult, error) {
	if a.outbound != nil {
		err := send.Release(ctx, tx, h.agent, h.Message, a.outbound, status)
		return send.ResultOf(h.Message), err
	}
	return send.SendResult{Status: string(status), MessageID: h.ID}, inbound.Release(ctx, tx, h.Message, a.inbound, status, outbox.LoadFollowUps)
}

func (a approval) close(ctx context.Context) {
	if a.outbound != nil {
		a.outbound.Close(ctx)
	}
}

// RejectRequest declines a held message.
type RejectRequest struct {
	Reason  string          `json:"reason,omitempty" maxLength:"2000"`
	Handler message.Handler `json:"handler,omitempty" enum:"agent,person" doc:"Who is to answer instead: the agent, which gets the message again with the reason, or a person, who gets its thread. By default nobody."`
}

// RejectResult answers a rejection.
type RejectResult struct {
	MessageID       string               `json:"message_id"`
	Status          message.ReviewStatus `json:"status"`
	RejectionReason string               `json:"rejection_reason,omitempty"`
}

// Reject ends a hold without sending. The message stays until it is purged.
func (s *Service) Reject(ctx context.Context, reviewer access.Reviewer, reviewID string, request RejectRequest) (RejectResult, error) {
	m, err := s.find(ctx, reviewer, reviewID)
	if err != nil {
		return RejectResult{}, err
	}
	reason := strings.TrimSpace(request.Reason)
	return RejectResult{m.ID, message.Rejected, reason}, s.decide(ctx, m, func(ctx context.Context, tx *ledger.Tx, h held) error {
		if err := requireDecidable(ctx, tx, reviewer, h); err != nil {
			return err
		}
		outbox.Reject(tx, h.Message, message.Rejected, reason)
		recordDecision(tx, reviewer.Actor(), h, false)
		return passOn(ctx, tx, reviewer, h, request.Handler, reason)
	})
}

// state is what the log of changes keeps of a review. It has none of the mail, which may be purged.
type state struct {
	AgentEmail string `json:"agent_email"`
	Status     string `json:"status"`
	Edited     bool   `json:"edited,omitempty"`
}

// recordDecision logs the decision that has just ended a hold.
func recordDecision(tx *ledger.Tx, by access.Actor, h held, edited bool) {
	action, status := change.ReviewApproved, "approved"
	if h.Review.Status == message.Rejected || h.Review.Status == message.ExpiredRejected {
		action, status = change.ReviewRejected, "rejected"
	}
	change.Record(tx.Tx, tx.Now, change.Entry{
		By: by, Action: action, AccountID: h.AccountID, Subject: h.ID,
		Before: state{AgentEmail: h.AgentEmail, Status: "held"}, After: state{h.AgentEmail, status, edited},
	})
}
