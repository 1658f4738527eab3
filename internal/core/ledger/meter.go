package ledger

import (
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
)

// Resource is something that is counted against a cap.
type Resource string

// The resources, named as in a 402.
const (
	Domains       Resource = "domains"
	Agents        Resource = "agents"
	Webhooks      Resource = "webhooks"
	Templates     Resource = "templates"
	Members       Resource = "members"
	APIKeys       Resource = "api_keys"
	Suppressions  Resource = "suppressions"
	Contacts      Resource = "contacts"
	StorageBytes  Resource = "storage_bytes"
	MessagesMonth Resource = "messages_month"
	MessagesDay   Resource = "messages_day"
	// BlockedSenders are the entries of an account's and its agents' lists.
	BlockedSenders Resource = "blocked_senders"
	// Credits has no cap. Its day meters count the part of MessagesDay that credits paid for.
	Credits Resource = "credits"
)

func (l Limits) of(resource Resource) Cap {
	switch resource {
	case Domains:
		return l.MaxDomains
	case Agents:
		return l.MaxAgents
	case Webhooks:
		return l.MaxWebhooks
	case Templates:
		return l.MaxTemplates
	case Members:
		return l.MaxMembers
	case APIKeys:
		return l.MaxAPIKeys
	case Suppressions:
		return l.MaxSuppressions
	case BlockedSenders:
		return l.MaxBlockedSenders
	case Contacts:
		return l.MaxContacts
	case StorageBytes:
		return l.MaxStorageBytes
	case MessagesMonth:
		return l.MaxMessagesMonth
	case MessagesDay:
		return l.MaxMessagesDay
	default:
		panic("there is no cap on " + resource)
	}
}

type meterKey struct {
	account  string
	agent    string // empty for the whole account
	period   string // empty for what is owned rather than spent
	resource Resource
}

func (k meterKey) resetsAt(cycle Cycle, now time.Time) time.Time {
	if k.resource == MessagesMonth {
		return Midnight(cycle.PeriodOf(DayOf(now)).End)
	}
	return nextDay(now)
}

// periodMeters returns the month's and the day's meter for a day of the present period.
func periodMeters(cycle Cycle, account, agent, day string) (month, today meterKey) {
	name, _ := cycle.MonthMeter(day)
	return meterKey{account, agent, name, MessagesMonth}, meterKey{account, agent, day, MessagesDay}
}

// Reading is a meter's value. Only sends are ever reserved.
type Reading struct {
	Settled  int64 `json:"settled"`
	Reserved int64 `json:"reserved"`
}

// Used is what counts against the cap.
func (r Reading) Used() int64 { return r.Settled + r.Reserved }

func (r Reading) plus(other Reading) Reading {
	return Reading{r.Settled + other.Settled, r.Reserved + other.Reserved}
}

func (r Reading) minus(other Reading) Reading {
	return Reading{r.Settled - other.Settled, r.Reserved - other.Reserved}
}

func nextDay(t time.Time) time.Time { return Midnight(DayOf(t)).AddDate(0, 0, 1) }

// LimitExceededDetails are the details of a 402.
type LimitExceededDetails struct {
	Resource   Resource   `json:"resource"`
	Limit      int64      `json:"limit"`
	Current    int64      `json:"current" doc:"Usage without the refused request."`
	PlanCode   string     `json:"plan_code"`
	UpgradeURL string     `json:"upgrade_url"`
	AgentEmail string     `json:"agent_email,omitempty" doc:"Set when the cap is this agent's budget."`
	ResetsAt   *time.Time `json:"resets_at,omitempty"`
	Credits    *int64     `json:"credits,omitempty" doc:"Set when the cap is the account's month: its balance of credits, which was not enough."`

	DailyLimit *DailyLimit `json:"daily_limit,omitempty" doc:"Set when the cap is the account's day, and its plan has a sending ramp."`
}

// Exceeded returns the cap that refused a request, if one did.
func Exceeded(err error) (LimitExceededDetails, bool) {
	if !fault.LimitExceeded.Is(err) {
		return LimitExceededDetails{}, false
	}
	details, ok := fault.From(err).Details.(LimitExceededDetails)
	return details, ok
}

// AsCountLimit gives a refusal the code that the API has for that cap in place of a 402.
func AsCountLimit(err error, code fault.Code) error {
	if details, ok := Exceeded(err); ok {
		return code.New("%s", fault.From(err).Message).With(details)
	}
	return err
}

// thresholds are the shares, in per cent, that are reported.
var thresholds = [...]int64{80, 100}

// ThresholdData is the payload of quota.threshold_reached.
type ThresholdData struct {
	Resource   Resource  `json:"resource"`
	Threshold  int64     `json:"threshold" doc:"Per cent."`
	Limit      int64     `json:"limit"`
	Current    int64     `json:"current"`
	Period     string    `json:"period"`
	ResetsAt   time.Time `json:"resets_at"`
	AgentEmail string    `json:"agent_email,omitempty"`
	PlanCode   string    `json:"plan_code"`
	UpgradeURL string    `json:"upgrade_url,omitempty"`
}

// alert reports a period's meter reaching 80% and 100% of its cap. The meter remembers how far it
// has reported, so units that are released and taken again report nothing twice.
func (b *Book) alert(entitlement Entitlement, key meterKey, limit int64) {
	current := b.reading(key).Used()
	for _, percent := range thresholds {
		if current*100 < limit*percent || b.alerted[key] >= percent {
			continue
		}
		b.alerted[key] = percent
		b.tx.Emit(event.ThresholdReached, event.Subject{AccountID: key.account, AgentEmail: key.agent}, ThresholdData{
			Resource: key.resource, Threshold: percent, Limit: limit, Current: current, Period: key.period,
			ResetsAt: key.resetsAt(entitlement.Cycle, b.tx.Now), AgentEmail: key.agent, PlanCode: entitlement.PlanCode, UpgradeURL: entitlement.UpgradeURL,
		})
	}
}
