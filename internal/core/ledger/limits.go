package ledger

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
)

// Unlimited stands for "no cap" where the API demands an integer: the largest that JSON carries exactly.
const Unlimited = 1<<53 - 1

// Cap is one limit as somebody set it: left out, null (unlimited), or a number. 0 permits nothing.
type Cap struct {
	Set bool
	Max *int64
}

// CapOf returns a cap of n.
func CapOf(n int64) Cap { return Cap{true, &n} }

// OrUnlimited returns the cap as a number.
func (c Cap) OrUnlimited() int64 {
	if c.Max == nil {
		return Unlimited
	}
	return *c.Max
}

// IsZero lets a cap that was left out stay out of JSON.
func (c Cap) IsZero() bool { return !c.Set }

// MarshalJSON implements json.Marshaler.
func (c Cap) MarshalJSON() ([]byte, error) { return json.Marshal(c.Max) }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Cap) UnmarshalJSON(data []byte) error {
	*c = Cap{Set: true}
	return json.Unmarshal(data, &c.Max)
}

// Limits are the caps of a plan or an account.
type Limits struct {
	MaxDomains        Cap `json:"max_domains,omitzero"`
	MaxAgents         Cap `json:"max_agents,omitzero"`
	MaxStorageBytes   Cap `json:"max_storage_bytes,omitzero"`
	MaxMessagesMonth  Cap `json:"max_messages_month,omitzero"`
	MaxMessagesDay    Cap `json:"max_messages_day,omitzero"`
	MaxSendsMinute    Cap `json:"max_sends_minute,omitzero"`
	MaxRepliesHour    Cap `json:"max_replies_hour,omitzero"`
	MaxWebhooks       Cap `json:"max_webhooks,omitzero"`
	MaxTemplates      Cap `json:"max_templates,omitzero"`
	MaxMembers        Cap `json:"max_members,omitzero"`
	MaxAPIKeys        Cap `json:"max_api_keys,omitzero"`
	MaxSuppressions   Cap `json:"max_suppressions,omitzero"`
	MaxBlockedSenders Cap `json:"max_blocked_senders,omitzero"`
	MaxContacts       Cap `json:"max_contacts,omitzero"`
	MaxReadsMinute    Cap `json:"max_reads_minute,omitzero"`
	RetentionDays     Cap `json:"retention_days,omitzero" doc:"Older mail is deleted for good: 1 to 36500. Null keeps it for ever."`
}

// Effective returns every cap: that of the last layer to set it, else the built-in one.
func Effective(layers ...Limits) Limits {
	limits := Limits{
		MaxSendsMinute: CapOf(600), MaxRepliesHour: CapOf(30), MaxWebhooks: CapOf(50), MaxTemplates: CapOf(100), MaxMembers: CapOf(100),
		MaxBlockedSenders: CapOf(10_000), MaxContacts: CapOf(10_000), MaxAPIKeys: CapOf(10_000), MaxSuppressions: CapOf(100_000),
	}
	for _, c := range limits.All() {
		c.Set = true
	}
	for _, layer := range layers {
		limits.Overlay(layer)
	}
	return limits
}

// Overlay takes over the caps that top sets.
func (l *Limits) Overlay(top Limits) {
	from, to := reflect.ValueOf(&top).Elem(), reflect.ValueOf(l).Elem()
	for i := range from.NumField() {
		if !from.Field(i).IsZero() {
			to.Field(i).Set(from.Field(i))
		}
	}
}

// All yields each cap under its name in the API.
func (l *Limits) All() iter.Seq2[string, *Cap] {
	return func(yield func(string, *Cap) bool) {
		for field, value := range reflect.ValueOf(l).Elem().Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !yield(name, value.Addr().Interface().(*Cap)) {
				return
			}
		}
	}
}

// Named returns the cap with this name in the API, or nil.
func (l *Limits) Named(name string) *Cap { return maps.Collect(l.All())[name] }

// Budget is an agent's own share of its account's sends. Nil is no cap.
type Budget struct {
	MaxMessagesDay   *int64 `json:"max_messages_day" required:"false" minimum:"0" maximum:"9007199254740991"`
	MaxMessagesMonth *int64 `json:"max_messages_month" required:"false" minimum:"0" maximum:"9007199254740991"`
}

// Entitlement is what an account may use, as read in one transaction.
type Entitlement struct {
	Limits     Limits
	PlanCode   string
	UpgradeURL string
	Cycle      Cycle
}

const maxRetentionDays = 36_500

// CheckRetention refuses a retention_days that is out of range. Unlike a cap it cannot be 0, which
// would delete all mail. parent is the place of the object that holds it, such as body.limits.
func CheckRetention(parent string, days Cap) error {
	if days.Max != nil && (*days.Max < 1 || *days.Max > maxRetentionDays) {
		return fault.Invalid(parent+".retention_days", "expected 1 to %d days, or null (unlimited) to keep mail for ever", maxRetentionDays)
	}
	return nil
}
