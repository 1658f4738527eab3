// Package attention says what needs a person's attention. It is the one source for the console's
// overview and lists, the API and doctor, so that none of them says that all is well while another
// does not. It only reads.
package attention

import (
	"cmp"
	"slices"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/inbound/spam"
	"github.com/postmeter/postmeter/internal/db"
)

// Service finds concerns.
type Service struct {
	DB       *db.DB
	Accounts *account.Service
	Domains  *domain.Service
	Spam     *spam.Service
}

// Kind is what a concern is about.
type Kind string

// The kinds. Relay and Stripe are only the operator's.
const (
	Suspension  Kind = "suspension"
	Limit       Kind = "limit"
	Budget      Kind = "budget"
	Review      Kind = "review"
	Notices     Kind = "notices"
	Queue       Kind = "queue"
	Undelivered Kind = "undelivered"
	SetAside    Kind = "set_aside"
	HandOver    Kind = "hand_over"
	Mailbox     Kind = "mailbox"
	Domain      Kind = "domain"
	Webhook     Kind = "webhook"
	Approval    Kind = "approval"
	Rspamd      Kind = "rspamd"
	Relay       Kind = "relay"
	Stripe      Kind = "stripe"
	Restore     Kind = "restore"
)

// Severity is how bad a concern is.
type Severity string

// The severities.
const (
	Problem Severity = "problem" // something has stopped or failed
	Warning Severity = "warning" // something waits, or will stop soon
)

// Concern is one thing that needs attention.
type Concern struct {
	Kind     Kind     `json:"kind" enum:"suspension,limit,budget,review,notices,queue,undelivered,set_aside,hand_over,mailbox,domain,webhook,approval,rspamd,relay,stripe,restore"`
	Severity Severity `json:"severity" enum:"problem,warning"`
	// Label is for a list that already shows the subject.
	Label      string `json:"-"`
	Summary    string `json:"summary"`
	Detail     string `json:"detail,omitempty" doc:"It may quote another server, so treat it as untrusted text."`
	Advice     string `json:"advice,omitempty"`
	Subject    string `json:"subject,omitempty" doc:"The address, name or id of what it is about."`
	AgentEmail string `json:"agent_email,omitempty"`
	AccountID  string `json:"account_id,omitempty" doc:"Only for the operator."`
}

// Concerns is everything that needs attention, problems first.
type Concerns struct {
	Items []Concern `json:"items"`
}

// About returns the concerns whose subject is an agent's address, a domain or a webhook's id.
func (c Concerns) About(subject string) []Concern {
	return slices.DeleteFunc(slices.Clone(c.Items), func(one Concern) bool { return one.Subject != subject })
}

// gather runs every check. It fails if one does, since a partial list could say that all is well.
func gather(checks ...func() ([]Concern, error)) (Concerns, error) {
	all := Concerns{Items: []Concern{}}
	for _, check := range checks {
		found, err := check()
		if err != nil {
			return Concerns{}, err
		}
		all.Items = append(all.Items, found...)
	}
	slices.SortStableFunc(all.Items, func(a, b Concern) int { return cmp.Compare(a.Severity, b.Severity) })
	return all, nil
}
