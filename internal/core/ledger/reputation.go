package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	// DefaultMinSends keeps a new account's first typing mistake from suspending it.
	DefaultMinSends = 100

	reputationDays = 7
	oneDay         = 24 * time.Hour
	// ReportsCountFor is how long after a copy has left a report can count against its account.
	ReportsCountFor = (reputationDays + 1) * oneDay
)

// AutoSuspend is a plan's rule for suspending its accounts by itself.
type AutoSuspend struct {
	MaxBouncePercent    *float64 `json:"max_bounce_percent,omitempty" minimum:"0" maximum:"100" doc:"Suspend when more than this share of the last 7 days' sends to the outside bounced hard."`
	MaxComplaintPercent *float64 `json:"max_complaint_percent,omitempty" minimum:"0" maximum:"100" doc:"Suspend when more than this share of them drew a complaint."`
	MinSends            int64    `json:"min_sends,omitempty" minimum:"1" maximum:"9007199254740991" doc:"No rate counts below this many sends, each recipient being one. By default 100."`
}

// InForce returns the rule with its default filled in, or nil if it sets no rate.
func (a *AutoSuspend) InForce() *AutoSuspend {
	if a == nil || a.MaxBouncePercent == nil && a.MaxComplaintPercent == nil {
		return nil
	}
	rule := *a
	rule.MinSends = cmp.Or(rule.MinSends, DefaultMinSends)
	return &rule
}

// reputation is what became of an account's recent mail to the outside, oldest first. It is kept only
// while the account's plan has a rule.
type reputation []sendingDay

// sendingDay counts the copies that left within 24 hours of the first of them.
type sendingDay struct {
	Start      time.Time `json:"start"`
	Sends      int64     `json:"sends"`
	Bounces    int64     `json:"bounces"`
	Complaints int64     `json:"complaints"`
}

// dayAt returns the day in which a copy that left at a time was counted, or nil.
func (r reputation) dayAt(sentAt time.Time) *sendingDay {
	for i, d := range r {
		if !sentAt.Before(d.Start) && sentAt.Sub(d.Start) < oneDay {
			return &r[i]
		}
	}
	return nil
}

// Copy is one recipient's copy of a locked account's send.
type Copy struct {
	AccountID string
	// Outside is false if the recipient is the account's owner or one of its agents.
	Outside bool
}

// CountSend counts a copy that another server has just taken.
func (b *Book) CountSend(c Copy) { b.countCopy(c, 0) }

// CountRefusal counts a copy that has just been refused because its address does not exist.
func (b *Book) CountRefusal(c Copy) { b.countCopy(c, 1) }

func (b *Book) countCopy(c Copy, bounces int64) {
	s := b.status(c.AccountID)
	if s.rule != nil && s.reputation.dayAt(b.tx.Now) == nil {
		s.reputation = append(s.reputation, sendingDay{Start: b.tx.Now})
	}
	b.countOutcome(c, b.tx.Now, func(d *sendingDay) {
		d.Sends++
		d.Bounces += bounces
	})
}

// ReportsCount says whether a report would still count against a locked account, for a copy that left at a time.
func (b *Book) ReportsCount(accountID string, sentAt time.Time) bool {
	s := b.status(accountID)
	return (s.ramp.on || s.rule != nil) && b.tx.Now.Sub(sentAt) <= ReportsCountFor
}

// CountBounce counts the report of a hard bounce, for a copy that left at a time.
func (b *Book) CountBounce(c Copy, sentAt time.Time) {
	b.countOutcome(c, sentAt, func(d *sendingDay) { d.Bounces++ })
}

// CountComplaint counts a complaint about a copy that left at a time.
func (b *Book) CountComplaint(c Copy, sentAt time.Time) {
	b.countOutcome(c, sentAt, func(d *sendingDay) { d.Complaints++ })
}

// countOutcome changes the day on which a copy left, and suspends the account if it is then past a
// rate. A late report thus counts only if its copy does, which one from before a resume does not.
func (b *Book) countOutcome(c Copy, sentAt time.Time, add func(*sendingDay)) {
	b.countOnRamp(c, sentAt, add)
	accountID := c.AccountID
	s := b.status(accountID)
	if s.rule == nil || s.suspension != nil {
		return
	}
	s.reputation = slices.DeleteFunc(s.reputation, func(d sendingDay) bool { return b.tx.Now.Sub(d.Start) >= reputationDays*oneDay })
	day := s.reputation.dayAt(sentAt)
	if day == nil {
		return
	}
	add(day)
	s.changed = true
	b.moves++
	if cause, reason := s.rule.judge(s.reputation); cause != "" {
		b.Suspend(accountID, cause, reason)
		type status struct {
			Status     string      `json:"status"`
			Suspension *Suspension `json:"suspension,omitempty"`
		}
		change.Record(b.tx.Tx, b.tx.Now, change.Entry{
			Action: change.AccountUpdated, AccountID: accountID, Subject: accountID, Before: status{Status: "active"}, After: status{"suspended", s.suspension},
		})
	}
}

// judge returns why the rule suspends an account, or an empty cause if it does not.
func (a *AutoSuspend) judge(r reputation) (cause SuspensionCause, reason string) {
	var total sendingDay
	for _, d := range r {
		total.Sends += d.Sends
		total.Bounces += d.Bounces
		total.Complaints += d.Complaints
	}
	past := func(count int64, maxPercent *float64) bool {
		return maxPercent != nil && total.Sends >= a.MinSends && float64(100*count)/float64(total.Sends) > *maxPercent
	}
	const wording = "%d of its last %d sends %s, and its plan allows %g%%"
	switch {
	case past(total.Bounces, a.MaxBouncePercent):
		return BounceRate, fmt.Sprintf(wording, total.Bounces, total.Sends, "bounced hard", *a.MaxBouncePercent)
	case past(total.Complaints, a.MaxComplaintPercent):
		return ComplaintRate, fmt.Sprintf(wording, total.Complaints, total.Sends, "drew a complaint", *a.MaxComplaintPercent)
	}
	return "", ""
}

func (b *Book) saveReputations() {
	for accountID, s := range b.statuses {
		if s.changed {
			b.tx.Exec(`UPDATE accounts SET reputation = $2 WHERE id = $1`, accountID, db.JSON(s.reputation))
		}
		if s.recordChanged {
			b.tx.Exec(`UPDATE accounts SET track_record = $2 WHERE id = $1`, accountID, db.JSON(s.ramp.record))
		}
	}
}
