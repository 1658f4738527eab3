package attention

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/message"
)

const (
	// NearlyFullPercent is the share of a cap from which it is worth a warning.
	NearlyFullPercent = 80
	// stuckAfter is how long a delivery may wait for its first attempt before it counts as held up.
	stuckAfter       = time.Minute
	shownUndelivered = 5
	timeLayout       = "2 Jan, 15:04 UTC"
)

// inspection is one look at one account.
type inspection struct {
	*Service
	ctx      context.Context
	owner    access.Owner
	overview account.Overview
}

// OfAccount returns what needs the owner's attention.
func (s *Service) OfAccount(ctx context.Context, owner access.Owner) (Concerns, error) {
	overview, err := s.Accounts.Overview(ctx, owner.Caller)
	if err != nil {
		return Concerns{}, err
	}
	i := inspection{s, ctx, owner, overview}
	return gather(i.suspension, i.approval, i.limits, i.budgets, i.queue, i.withheldSends, i.withheldFollowUps, i.holds, i.lateNotice,
		i.undelivered, i.setAside, i.handovers, i.mailboxes, i.domains,
		func() ([]Concern, error) { return s.rspamd(false) },
		func() ([]Concern, error) { return s.webhooks(ctx, owner.AccountID) })
}

func (i inspection) suspension() ([]Concern, error) {
	if i.overview.Suspension == nil {
		return nil, nil
	}
	return []Concern{{
		Kind: Suspension, Severity: Problem, Summary: "This account is suspended", Detail: i.overview.Suspension.Reason,
		Advice: "Its outgoing mail waits, and nothing can be changed until the operator resumes it",
	}}, nil
}

func (i inspection) approval() ([]Concern, error) {
	if standing := i.overview.SendingAccess; standing == nil || standing.SharedExternalApproved {
		return nil, nil
	}
	return []Concern{{
		Kind: Approval, Severity: Warning, Summary: "This account can write only to its own agents and its owner",
		Advice: "Mail to the outside needs the operator's approval, which the owner can ask for",
	}}, nil
}

// fullness judges a meter against its cap, which is nil if there is none.
func fullness(used int64, limit *int64) Severity {
	switch {
	case limit == nil:
		return ""
	case used >= *limit:
		return Problem
	case float64(used) >= float64(*limit)*NearlyFullPercent/100:
		return Warning
	}
	return ""
}

func (i inspection) limits() (found []Concern, err error) {
	used, caps := i.overview.Standing, i.overview.Limits
	add := func(severity Severity, subject ledger.Resource, summary, advice string) {
		if severity != "" {
			found = append(found, Concern{Kind: Limit, Severity: severity, Subject: string(subject), Summary: summary, Advice: advice})
		}
	}
	sends := func(period string, used, limit int64) string {
		return fmt.Sprintf("Sends %s: %s of %s used", period, humanize.Comma(used), humanize.Comma(limit))
	}
	const refused = "At the limit, further sends are refused until "
	if limit := caps.MaxMessagesDay; limit != nil {
		add(fullness(used.Day.Used(), limit), ledger.MessagesDay, sends("today", used.Day.Used(), *limit), refused+used.DayResetsAt.Format(timeLayout))
	}
	if ramp := used.DailyLimit; ramp != nil {
		advice := refused + ramp.ResetsAt.Format(timeLayout)
		add(fullness(ramp.Used, &ramp.Limit), ledger.OutsideDay, sends("to the outside today", ramp.Used, ramp.Limit), advice+". It rises with each clean day of sending")
		if ramp.SharedLimit < ramp.Limit {
			add(fullness(ramp.SharedUsed, &ramp.SharedLimit), ledger.SharedDay, sends("from the shared domain today", ramp.SharedUsed, ramp.SharedLimit), advice)
		}
	}
	severity, advice := fullness(used.Month.Used(), &caps.MaxMessagesMonth), refused+used.MonthResetsAt.Format(timeLayout)
	if credits := i.overview.Credits; credits > 0 && severity != "" {
		severity, advice = Warning, "Past the limit, sends use your credits, of which "+humanize.Comma(credits)+" are left"
	}
	add(severity, ledger.MessagesMonth, sends("this month", used.Month.Used(), caps.MaxMessagesMonth), advice)
	add(fullness(used.StorageBytes, &caps.MaxStorageBytes), ledger.StorageBytes,
		fmt.Sprintf("Storage: %s of %s used", humanize.IBytes(uint64(used.StorageBytes)), humanize.IBytes(uint64(caps.MaxStorageBytes))), //nolint:gosec // neither is negative
		"When it is full, mail is neither sent nor received. Deleting from the trash frees room")
	if limit := caps.MaxContacts; limit != nil && *limit > 0 {
		add(fullness(used.Contacts, limit), ledger.Contacts, fmt.Sprintf("Contacts: %s of %s used", humanize.Comma(used.Contacts), humanize.Comma(*limit)),
			"At the limit, nobody new can be added or enrolled")
	}
	return found, err
}

func (i inspection) budgets() (found []Concern, err error) {
	budgets, err := i.Accounts.Agents.Budgets(i.ctx, i.owner)
	for _, b := range budgets {
		period, limit, resetsAt := "month", b.MaxMessagesMonth, b.ResetsAt.MessagesMonth
		if fullness(b.Usage.MessagesMonth, limit) != Problem {
			period, limit, resetsAt = "day", b.MaxMessagesDay, b.ResetsAt.MessagesDay
			if fullness(b.Usage.MessagesDay, limit) != Problem {
				continue
			}
		}
		c := Concern{
			Kind: Budget, Severity: Problem, Subject: b.AgentEmail, AgentEmail: b.AgentEmail, Label: "stopped by its budget",
			Summary: b.AgentEmail + " is stopped by its budget", Detail: fmt.Sprintf("It may send to %s a %s", english.Plural(int(*limit), "recipient", ""), period),
			Advice: "Raise the budget",
		}
		if *limit > 0 {
			c.Advice += ", or wait until " + resetsAt.Format(timeLayout)
		}
		found = append(found, c)
	}
	return found, err
}

func (i inspection) queue() ([]Concern, error) {
	if i.overview.Suspension != nil {
		return nil, nil // the suspension says so already
	}
	// The account learns only that its mail waits. The relay's words are the operator's.
	trouble, err := (&delivery.Service{DB: i.DB}).RelayTrouble(i.ctx, access.Operator{})
	if err != nil {
		return nil, err
	}
	var down queue.Transport
	if trouble != nil && trouble.StopsAll() {
		down = queue.Relay
	}
	ids, err := queue.HeldUp(i.ctx, i.DB, i.owner.AccountID, stuckAfter, down)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	oldest, err := message.Select(i.ctx, i.DB, `id = $1`, ids[0])
	if err != nil || len(oldest) == 0 {
		return nil, err
	}
	count := english.Plural(len(ids), "message has", "messages have")
	if len(ids) >= queue.MaxHeldUp {
		count = "At least " + count
	}
	return []Concern{{
		Kind: Queue, Severity: Problem, Subject: oldest[0].ID, AgentEmail: oldest[0].AgentEmail, Summary: count + " not left yet",
		Detail: oldest[0].Summary().DeliveryDetail, Advice: "Each is tried again for 72 hours",
	}}, nil
}

func (i inspection) holds() ([]Concern, error) {
	held, err := review.Count(i.ctx, i.DB, i.owner.Reviewer())
	if err != nil || held.Waiting == 0 {
		return nil, err
	}
	found := []Concern{{
		Kind: Review, Severity: Warning, Summary: english.Plural(held.Waiting, "message is", "messages are") + " held for review",
		Advice: "Nothing is sent or delivered unless you approve it",
	}}
	if held.MayPassUnseen > 0 {
		found[0].Advice = fmt.Sprintf("If nobody decides in time, up to %d will be approved", held.MayPassUnseen)
	}
	if problem := i.overview.NoticeProblem; problem != "" {
		found = append(found, Concern{Kind: Notices, Severity: Warning, Summary: "Nobody is told of held mail", Detail: "No notice reaches " + i.overview.User.Email + ": " + problem})
	}
	return found, nil
}

func (i inspection) lateNotice() ([]Concern, error) {
	late, err := review.LateNotices(i.ctx, i.DB, i.owner.AccountID)
	if late == 0 {
		return nil, err
	}
	return []Concern{{
		Kind: Notices, Severity: Warning, Summary: "The notice of held mail has not left yet",
		Detail: "No mail server has taken it for " + i.overview.User.Email, Advice: "It is tried again every minute. The mail can be reviewed without it",
	}}, nil
}

func (i inspection) undelivered() (found []Concern, err error) {
	messages, err := outbox.RecentlyUndelivered(i.ctx, i.DB, i.owner, shownUndelivered)
	for _, m := range messages {
		found = append(found, Concern{
			Kind: Undelivered, Severity: Problem, Subject: m.ID, AgentEmail: m.AgentEmail, Summary: "Not delivered: " + m.Subject, Detail: m.Summary().DeliveryDetail,
		})
	}
	return found, err
}

func (i inspection) setAside() (found []Concern, err error) {
	counts, err := claim.SetAsideByAgent(i.ctx, i.DB, i.owner)
	for _, c := range counts {
		found = append(found, Concern{
			Kind: SetAside, Severity: Problem, Subject: c.AgentEmail, AgentEmail: c.AgentEmail, Label: fmt.Sprintf("%d set aside", c.Messages),
			Summary: english.Plural(c.Messages, "message", "") + " to " + c.AgentEmail + " could not be handled",
			Advice:  "Workers tried five times. Mend the cause, and put the mail back in the queue",
		})
	}
	return found, err
}

func (i inspection) handovers() ([]Concern, error) {
	waiting, err := handover.CountWaiting(i.ctx, i.DB, i.owner)
	if waiting.Overdue == 0 {
		return nil, err
	}
	return []Concern{{
		Kind: HandOver, Severity: Problem, Advice: "Answer each, or hand it back to its agent",
		Summary: fmt.Sprintf("%s waited over %.0f hours for a person", english.Plural(waiting.Overdue, "thread has", "threads have"), handover.Patience.Hours()),
	}}, nil
}

func (i inspection) mailboxes() ([]Concern, error) {
	stopped, err := mailbox.Stopped(i.ctx, i.DB, i.owner.AccountID)
	return mailboxConcerns(stopped), err
}

func mailboxConcerns(stopped []mailbox.Mailbox) (found []Concern) {
	for _, m := range stopped {
		c := Concern{
			Kind: Mailbox, Severity: Warning, Subject: m.Email, AgentEmail: m.Email, Label: "mailbox " + strings.ReplaceAll(string(m.Status), "_", " "),
			Summary: "The mailbox " + m.Email + " is not working",
		}
		if m.LastError != nil {
			c.Detail = *m.LastError
		}
		if m.Status == mailbox.Active {
			c.Label, c.Summary = "mail stuck", english.Plural(m.StuckMessages, "message", "")+" in the mailbox "+m.Email+" could not be imported yet"
			c.Detail = "They are tried again for as long as they are there, and other mail arrives. The events mailbox.message_skipped say why."
		}
		if m.Status == mailbox.LoginFailed {
			c.Severity, c.Advice = Problem, "Its owner gives it a new password or token, in the console or with 'postmeter connect "+m.Email+"'"
		}
		found = append(found, c)
	}
	return found
}

func (i inspection) domains() (found []Concern, err error) {
	list := func(request page.Request) (page.Page[domain.Domain], error) {
		return i.Domains.List(i.ctx, i.owner, request)
	}
	err = page.Each(list, func(d domain.Domain) error {
		add := func(severity Severity, label, summary, advice string) {
			found = append(found, Concern{Kind: Domain, Severity: severity, Subject: d.Domain, Label: label, Summary: summary, Advice: advice})
		}
		switch {
		case d.LapsedAt != nil:
			add(Problem, "lapsed", d.Domain+" is no longer verified, and its agents cannot send", "Publish its DNS records, and verify it again")
		case !d.Verified:
			add(Warning, "unverified", d.Domain+" is not verified", "Publish its DNS records to give agents addresses there")
		case d.LapsesAt != nil:
			add(Warning, "proof missing", d.Domain+" has lost its ownership record", "Publish it again, or its agents stop sending after "+d.LapsesAt.Format(timeLayout))
		}
		if d.Verified && d.LostMX() {
			add(Problem, "not receiving", "Mail for "+d.Domain+" does not come here", "Its MX record no longer names this server. Publish it again")
		}
		if d.SendingError != "" {
			add(Problem, "not signed", "Mail from "+d.Domain+" is not signed", d.SendingError)
		}
		return nil
	})
	return found, err
}

// webhooks serves an account and, under access.OperatorID, the operator.
func (s *Service) webhooks(ctx context.Context, ownerID string) (found []Concern, err error) {
	troubled, err := webhook.Troubled(ctx, s.DB, ownerID)
	for _, w := range troubled {
		c := Concern{Kind: Webhook, Severity: Problem, Subject: w.ID, Detail: w.LastError}
		switch to := "The webhook to " + w.Origin; {
		case w.Disabled:
			c.Label, c.Summary, c.Advice = "disabled by failures", to+" was disabled because its calls kept failing", "Mend the endpoint, then enable it"
		case w.GaveUp:
			c.Label, c.Summary, c.Advice = "failed", to+" has missed an event for good", "Mend the endpoint, then redeliver the event"
		default:
			c.Severity, c.Label, c.Summary = Warning, "failing", to+" is failing, and its calls are being retried"
		}
		found = append(found, c)
	}
	return found, err
}
