// Package event records what happens in an account.
//
// An event is written, and matched to webhooks, in the transaction of the change that it reports, so
// there is never one without the other. That transaction holds the account's lock, so an account's
// events are numbered in the order of their commits and a reader can follow them without gaps.
//
// The operator reads the same rows, and its webhooks are matched in the same transaction. That only
// reads them, and adds deliveries, so it makes no account wait for another.
package event

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

// Type is a kind of event.
type Type string

// The types.
const (
	Received              Type = "email.received"
	Sent                  Type = "email.sent"
	Failed                Type = "email.failed"
	Deferred              Type = "email.deferred"
	Delivered             Type = "email.delivered"
	Bounced               Type = "email.bounced"
	Complained            Type = "email.complained"
	Flagged               Type = "email.flagged"
	Blocked               Type = "email.blocked"
	Junked                Type = "email.junked"
	AwaitsPerson          Type = "email.awaits_person"
	SetAside              Type = "email.set_aside"
	ReviewRequested       Type = "email.review_requested"
	ReviewApproved        Type = "email.review_approved"
	ReviewRejected        Type = "email.review_rejected"
	ThreadHandedOver      Type = "thread.handed_over"
	ThreadHandedBack      Type = "thread.handed_back"
	SendingVerified       Type = "domain.sending_verified"
	SendingFailed         Type = "domain.sending_failed"
	DomainProofMissing    Type = "domain.proof_missing"
	DomainLapsed          Type = "domain.lapsed"
	SuppressionAdded      Type = "domain.suppression_added"
	AgentSuppressionAdded Type = "agent.suppression_added"
	ContactDue            Type = "contact.due"
	ThresholdReached      Type = "quota.threshold_reached"
	CreditsRunningOut     Type = "credits.running_out"
	StatementFinal        Type = "statement.final"
	AccountSuspended      Type = "account.suspended"
	AccountResumed        Type = "account.resumed"
	AccountDeleted        Type = "account.deleted"
	AccountRestored       Type = "account.restored"
	MailboxStatusChanged  Type = "mailbox.status_changed"
	MailboxMessageSkipped Type = "mailbox.message_skipped"
	MailboxChangeRefused  Type = "mailbox.change_refused"
)

// Types returns every type.
func Types() []Type {
	return []Type{
		Received, Sent, Failed, Deferred, Delivered, Bounced, Complained, Flagged, Blocked, Junked, ReviewRequested, ReviewApproved,
		ReviewRejected, SendingVerified, SendingFailed, SuppressionAdded, AgentSuppressionAdded, ThresholdReached,
		MailboxStatusChanged, MailboxMessageSkipped, MailboxChangeRefused, SetAside, CreditsRunningOut, StatementFinal,
		AccountSuspended, AccountResumed, AccountDeleted, AccountRestored, DomainProofMissing, DomainLapsed,
		AwaitsPerson, ThreadHandedOver, ThreadHandedBack, ContactDue,
	}
}

// SchemaVersion is that of every payload.
const SchemaVersion = "1"

// Subject is what an event is about, for filters.
type Subject struct {
	AccountID      string
	AgentEmail     string
	ConversationID string
	MessageID      string
	Labels         []string
}

// Payload is an event as every channel carries it. It never holds a message's body.
type Payload struct {
	Type          Type            `json:"type"`
	ID            string          `json:"id" doc:"The same on every channel and every retry."`
	SchemaVersion string          `json:"schema_version"`
	CreatedAt     time.Time       `json:"created_at"`
	Data          json.RawMessage `json:"data"`

	AccountID  string  `json:"account_id,omitempty" doc:"Only for the operator."`
	ExternalID *string `json:"external_id,omitempty" doc:"Only for the operator: the account's as it is now, or was at its deletion. It may be empty."`
}

// Filters narrow a webhook: an event must match every list that is not empty.
type Filters struct {
	AgentEmails     []string `json:"agent_emails,omitempty"`
	ConversationIDs []string `json:"conversation_ids,omitempty"`
	Labels          []string `json:"labels,omitempty"`
}

func (f Filters) match(s Subject) bool {
	allows := func(list []string, values ...string) bool {
		return len(list) == 0 || slices.ContainsFunc(values, func(v string) bool { return slices.Contains(list, v) })
	}
	return allows(f.AgentEmails, s.AgentEmail) && allows(f.ConversationIDs, s.ConversationID) && allows(f.Labels, s.Labels...)
}

// NewID returns an id that holds the event's time and number, so finding an event needs no index of ids.
func NewID(at time.Time, number int64) string {
	var u ulid.ULID
	_ = u.SetTime(ulid.Timestamp(at))                     // it fails only after the year 10889
	binary.BigEndian.PutUint64(u[6:], uint64(number)<<24) //nolint:gosec // numbers count up from 1
	_, _ = rand.Read(u[11:])
	return "evt_" + strings.ToLower(u.String())
}

// ParseID returns the time and number in an id; the number is 0 if it is no id.
func ParseID(eventID string) (at time.Time, number int64) {
	u, err := ulid.ParseStrict(strings.TrimPrefix(eventID, "evt_"))
	if err != nil {
		return time.Time{}, 0
	}
	return u.Timestamp(), int64(binary.BigEndian.Uint64(u[6:]) >> 24)
}
