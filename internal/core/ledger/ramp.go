package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// A ramp caps an account's outside recipients in a UTC day, and raises that cap with each clean day of sending.
// Nothing is counted for an account whose plan has none.
const (
	rampStart   = 20
	rampEnd     = 2000
	rampSteps   = 29
	sharedLimit = 50

	// A day is clean unless more than these shares of its copies bounced hard, or drew a complaint.
	cleanBouncePercent    = 5
	cleanComplaintPercent = 0.3
)

// These day meters are the ramp's.
const (
	// OutsideDay counts the units that go neither to the account's agents nor to its owner.
	OutsideDay Resource = "outside_day"
	// SharedDay counts those of them that come from the shared domain.
	SharedDay Resource = "shared_day"
)

// DailyLimit is where an account stands on its plan's ramp.
type DailyLimit struct {
	Limit           int64     `json:"limit" doc:"Outside recipients allowed in this UTC day."`
	Used            int64     `json:"used" doc:"Settled and reserved."`
	SharedLimit     int64     `json:"shared_limit" doc:"How many of them agents on the shared domain may have."`
	SharedUsed      int64     `json:"shared_used"`
	CleanActiveDays int64     `json:"clean_active_days"`
	ResetsAt        time.Time `json:"resets_at"`
}

// ramp is what is stored of an account's place on the ramp.
type ramp struct {
	on     bool
	floor  int64
	record trackRecord
}

const rampColumns = `p.sending_ramp, a.sending_ramp_floor, a.track_record`

func (r *ramp) targets() []any { return []any{&r.on, &r.floor, db.JSON(&r.record)} }

// trackRecord is an account's days of sending. A recent one can still be spoilt by a late report.
type trackRecord struct {
	EarlierCleanDays int64        `json:"earlier_clean_days"`
	Recent           []sendingDay `json:"recent"` // each starts at midnight
}

func (d sendingDay) isClean() bool {
	sends := float64(d.Sends)
	return d.Sends > 0 && float64(100*d.Bounces) <= cleanBouncePercent*sends && float64(100*d.Complaints) <= cleanComplaintPercent*sends
}

// cleanDays counts those that ended before a time.
func (t trackRecord) cleanDays(now time.Time) int64 {
	days := t.EarlierCleanDays
	for _, d := range t.Recent {
		if d.isClean() && now.Sub(d.Start) >= oneDay {
			days++
		}
	}
	return days
}

// count adds to the day on which a copy left, unless that day is too old to change.
func (t *trackRecord) count(now, sentAt time.Time, add func(*sendingDay)) {
	t.Recent = slices.DeleteFunc(t.Recent, func(d sendingDay) bool {
		isOld := now.Sub(d.Start) > ReportsCountFor
		if isOld && d.isClean() {
			t.EarlierCleanDays++
		}
		return isOld
	})
	if sentAt.Equal(now) && reputation(t.Recent).dayAt(now) == nil {
		t.Recent = append(t.Recent, sendingDay{Start: Midnight(DayOf(now))})
	}
	if day := reputation(t.Recent).dayAt(sentAt); day != nil {
		add(day)
	}
}

// dailyLimit returns nil if the account's plan has no ramp. used reads one of today's meters.
func (r ramp) dailyLimit(limits Limits, now time.Time, used func(Resource) int64) *DailyLimit {
	if !r.on {
		return nil
	}
	days := r.record.cleanDays(now)
	earned := rampStart + (rampEnd-rampStart)*min(days, rampSteps)/rampSteps
	limit := min(max(earned, r.floor), limits.MaxMessagesDay.OrUnlimited())
	return &DailyLimit{
		Limit: limit, Used: used(OutsideDay), SharedLimit: min(limit, sharedLimit), SharedUsed: used(SharedDay),
		CleanActiveDays: days, ResetsAt: nextDay(now),
	}
}

func (b *Book) dailyLimit(accountID string) *DailyLimit {
	return b.status(accountID).ramp.dailyLimit(b.entitlements[accountID].Limits, b.tx.Now, func(resource Resource) int64 {
		return b.reading(meterKey{accountID, "", b.day, resource}).Used()
	})
}

// readDailyLimit is for showing, given the meters that have been read.
func (l *Ledger) readDailyLimit(ctx context.Context, accountID string, now time.Time, meters map[meterKey]Reading) (*DailyLimit, error) {
	var r ramp
	var own, plan Limits
	err := l.db.Query(ctx, func(row db.Row) error { return row.Scan(append(r.targets(), db.JSON(&own), db.JSON(&plan))...) },
		`SELECT `+rampColumns+`, a.limits, p.limits FROM accounts a JOIN plans p ON p.code = a.plan_code WHERE a.id = $1`, accountID)
	return r.dailyLimit(Effective(plan, own), now, func(resource Resource) int64 {
		return meters[meterKey{accountID, "", DayOf(now), resource}].Used()
	}), err
}

// rampOf returns the Charge.Ramp for a sender's units.
func (b *Book) rampOf(sender Sender) Resource {
	switch {
	case !b.status(sender.AccountID).ramp.on:
		return ""
	case address.DomainOf(sender.Agent) == b.sharedDomain:
		return SharedDay
	}
	return OutsideDay
}

// judgeRamp refuses a send whose outside recipients do not fit into the day.
func (b *Book) judgeRamp(entitlement Entitlement, d Demand) error {
	today := b.dailyLimit(d.AccountID)
	if today == nil || d.Units == 0 || d.Outside == 0 {
		return nil
	}
	limit, used, from := today.Limit, today.Used, ""
	if used+d.Outside <= limit && b.rampOf(d.Sender) == SharedDay {
		limit, used, from = today.SharedLimit, today.SharedUsed, " from the shared domain"
	}
	if used+d.Outside <= limit {
		return nil
	}
	return fault.LimitExceeded.New("the account's sending ramp allows %d outside recipients today%s, of which %d used, and this needs %d; it resets at %s",
		limit, from, used, d.Outside, today.ResetsAt.Format(time.RFC3339)).With(LimitExceededDetails{
		Resource: MessagesDay, Limit: limit, Current: used, PlanCode: entitlement.PlanCode, UpgradeURL: entitlement.UpgradeURL,
		ResetsAt: &today.ResetsAt, DailyLimit: today,
	})
}

// moveRamp moves the part of a charge that counts against the ramp, and the ramp's meters with it.
func (b *Book) moveRamp(accountID string, charge *Charge, to Reading) {
	if charge.Ramp == "" {
		return
	}
	by := to.minus(charge.Outside())
	charge.OutsideSettled, charge.OutsideReserved = to.Settled, to.Reserved
	for _, resource := range slices.Compact([]Resource{OutsideDay, charge.Ramp}) {
		b.move(meterKey{accountID, "", charge.Day, resource}, by)
	}
}

// countOnRamp adds to the track record of an account whose plan has a ramp.
func (b *Book) countOnRamp(c Copy, sentAt time.Time, add func(*sendingDay)) {
	if s := b.status(c.AccountID); s.ramp.on && c.Outside {
		s.ramp.record.count(b.tx.Now, sentAt, add)
		s.recordChanged = true
		b.moves++
	}
}
