package review

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/inbound/handover"
)

// TellAssignees mails a batch of members the threads that have come to wait for them, each at most once a minute.
func (s *Service) TellAssignees(ctx context.Context) (more bool, err error) {
	memberIDs, err := handover.ToBeTold(ctx, s.DB, ownersPerRound)
	for _, memberID := range memberIDs {
		err = errors.Join(err, s.tellAssignee(ctx, memberID))
	}
	return len(memberIDs) == ownersPerRound, err
}

func (s *Service) tellAssignee(ctx context.Context, memberID string) error {
	n, err := s.Members.ReserveNotice(ctx, memberID, noticeInterval)
	if err != nil || n.To == "" {
		return err
	}
	threads, err := handover.Untold(ctx, s.DB, memberID, n.At, holdsPerNotice)
	if err != nil {
		return err
	}
	if len(threads) > 0 && !n.IsInvited {
		var text strings.Builder
		for _, t := range threads {
			// The subject and the note are a stranger's or a model's words, so each stays inside quotes on one line.
			fmt.Fprintf(&text, "To %s from %.100q\nSubject: %.200q\n", t.AgentEmail, t.From, t.Subject)
			if t.Note != "" {
				fmt.Fprintf(&text, "Note: %.500q\n", t.Note)
			}
			fmt.Fprintf(&text, "Open: %s/inbox/%s/thread?id=%s\n\n", s.PublicURL, url.PathEscape(t.AgentEmail), t.ThreadID)
		}
		fmt.Fprintf(&text, "All that is assigned to you: %s/mine\n", s.PublicURL)
		switch err := s.WriteToOwner(ctx, n.AccountID, n.To, "Mail waits for your answer", text.String()); {
		case errors.Is(err, account.ErrNotNow):
			return nil // it stays for the next turn
		case errors.Is(err, account.ErrUnreachable):
			s.Log.Warn("an assignee cannot be told of a thread", "member_id", memberID, "reason", err)
		case err != nil:
			return err
		}
	}
	return handover.NoteTold(ctx, s.DB, memberID, n.At)
}
