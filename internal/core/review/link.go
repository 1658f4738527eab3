package review

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// Decision is what a link does. It is also the link's route under /v1.
type Decision string

// The decisions.
const (
	Approve Decision = "approve"
	Reject  Decision = "reject"
)

// link lets whoever holds it make one decision on one message, until the hold expires or the owner's address changes.
func (s *Service) link(decision Decision, m *message.Message, mailedTo int64) string {
	return s.PublicURL + "/v1/" + string(decision) + "?t=" + s.token(decision, m, mailedTo)
}

func (s *Service) token(decision Decision, m *message.Message, mailedTo int64) string {
	return s.Sealer.Token(string(decision), fmt.Sprintf("%s.%s.%d", m.AccountID, m.ID, mailedTo), *m.Hold.ExpiresAt)
}

// Linked is what a link in a notice leads to.
type Linked struct {
	State message.State
	// Message is set only while the link can decide on it. Afterwards its holder learns just the state.
	Message *ReviewDetail
	// RejectToken is that of the link that rejects it.
	RejectToken string
	Stakes
	// Decided is true if this very request made the decision.
	Decided bool
}

// follow finds a link's message. It refuses an expired link only while that is still held.
func (s *Service) follow(ctx context.Context, decision Decision, token string) (access.Reviewer, *message.Message, error) {
	open := func(at time.Time) (string, error) {
		return s.Sealer.Open(string(decision), strings.TrimSpace(token), at)
	}
	subject, err := open(time.Time{})
	if err != nil {
		return access.Reviewer{}, nil, err
	}
	accountID, rest, _ := strings.Cut(subject, ".")
	reviewID, version, _ := strings.Cut(rest, ".")
	mailedTo, _ := strconv.ParseInt(version, 10, 64) // A link of format 2 has none, which is 0.
	reviewer := access.NoticeReader(ctx, accountID, mailedTo)
	if err := account.RequireSameOwner(ctx, s.DB, reviewer); err != nil {
		return reviewer, nil, err
	}
	m, err := s.find(ctx, reviewer, reviewID)
	if err != nil || !m.IsHeld() {
		return reviewer, m, err
	}
	now, err := db.Now(ctx, s.DB)
	if err == nil {
		_, err = open(now)
	}
	return reviewer, m, err
}

// ShowByLink returns what a link leads to. It changes nothing.
func (s *Service) ShowByLink(ctx context.Context, decision Decision, token string) (Linked, error) {
	reviewer, m, err := s.follow(ctx, decision, token)
	if err != nil {
		return Linked{}, err
	}
	if !m.IsHeld() {
		return Linked{State: m.State()}, nil
	}
	detail, err := s.detail(ctx, m)
	stakes, stakesErr := stakesOf(ctx, s.DB, m)
	mailedTo, _ := reviewer.MailedTo()
	// Whoever may approve may reject too, but not the other way round.
	return Linked{State: m.State(), Message: &detail, RejectToken: s.token(Reject, m, mailedTo), Stakes: stakes}, cmp.Or(err, stakesErr)
}

// OpenAttachmentByLink returns a reader of a file of a message that is still held. The caller must close it.
func (s *Service) OpenAttachmentByLink(ctx context.Context, decision Decision, token string, index int) (*content.File, error) {
	_, m, err := s.follow(ctx, decision, token)
	if err == nil {
		err = requirePending(m)
	}
	if err != nil {
		return nil, err
	}
	return s.Contents.OpenAttachment(ctx, m.ID, index)
}

// DecideByLink does what a link is for, unless the hold has ended.
func (s *Service) DecideByLink(ctx context.Context, decision Decision, token string, rejection RejectRequest) (Linked, error) {
	reviewer, m, err := s.follow(ctx, decision, token)
	switch {
	case err != nil:
	case decision == Approve:
		_, err = s.Approve(ctx, reviewer, m.ID, send.Edits{}, idempotency.Key{})
	default:
		rejection.Reason = cmp.Or(strings.TrimSpace(rejection.Reason), "rejected by the link in a notice")
		_, err = s.Reject(ctx, reviewer, m.ID, rejection)
	}
	decided := err == nil
	if decided || fault.MessageNotPending.Is(err) {
		m, err = s.find(ctx, reviewer, m.ID)
	}
	if err != nil {
		return Linked{}, err
	}
	return Linked{State: m.State(), Decided: decided}, nil
}
