// Package protection decides whether an agent's mail passes, or is flagged, held or blocked. A gate
// judges a message by its addresses, and a scan by its content.
package protection

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/screen"
)

const maxHoldSeconds = 7 * 24 * 60 * 60

// anybodyAt begins an allowlist's entry that stands for every address on one domain.
const anybodyAt = "*@"

// Policy is what a gate lets pass.
type Policy string

// The policies.
const (
	Open      Policy = "open"
	Allowlist Policy = "allowlist"
	Domain    Policy = "domain"
)

// Action is what happens to a message that does not pass.
type Action string

// The actions. Pass cannot be configured: it is the verdict on a message that passes.
const (
	Pass   Action = ""
	Flag   Action = "flag"
	Review Action = "review"
	Block  Action = "block"
)

// Protection is an agent's whole configuration.
type Protection struct {
	Inbound  Direction `json:"inbound"`
	Outbound Direction `json:"outbound"`
	Holds    Holds     `json:"holds"`
}

// Direction configures mail in one direction.
type Direction struct {
	Gate Gate `json:"gate"`
	Scan Scan `json:"scan"`
}

// Gate judges mail by its addresses.
type Gate struct {
	Policy    Policy   `json:"policy,omitempty" enum:"open,allowlist,domain" default:"open"`
	Action    Action   `json:"action,omitempty" enum:"flag,review,block" default:"flag"`
	Allowlist []string `json:"allowlist" required:"false" maxItems:"1000"`
}

// Scan judges mail by its content.
type Scan struct {
	Sensitivity screen.Sensitivity `json:"sensitivity,omitempty" enum:"off,low,medium,high" default:"off"`
}

// Holds configures messages that wait for review.
type Holds struct {
	TTLSeconds            *int64 `json:"ttl_seconds,omitempty" minimum:"0" default:"604800" doc:"At most 604800, a week."`
	OnExpiry              string `json:"on_expiry,omitempty" enum:"approve,reject" default:"reject"`
	SuppressNotifications bool   `json:"suppress_notifications" required:"false"`
}

// TTL returns how long a hold waits.
func (h Holds) TTL() time.Duration { return time.Duration(*h.TTLSeconds) * time.Second }

// ApprovesOnExpiry reports whether a hold that nobody answers goes through.
func (h Holds) ApprovesOnExpiry() bool { return h.OnExpiry == "approve" }

// WithDefaults fills in what was left out.
func (p Protection) WithDefaults() Protection {
	for _, d := range []*Direction{&p.Inbound, &p.Outbound} {
		d.Gate.Policy = cmp.Or(d.Gate.Policy, Open)
		d.Gate.Action = cmp.Or(d.Gate.Action, Flag)
		d.Scan.Sensitivity = cmp.Or(d.Scan.Sensitivity, screen.Off)
		if d.Gate.Allowlist == nil {
			d.Gate.Allowlist = []string{}
		}
	}
	p.Holds.TTLSeconds = cmp.Or(p.Holds.TTLSeconds, new(int64(maxHoldSeconds)))
	p.Holds.OnExpiry = cmp.Or(p.Holds.OnExpiry, "reject")
	return p
}

// Checked validates the configuration and returns it in the normal form in which it is stored.
func (p Protection) Checked() (Protection, error) {
	p = p.WithDefaults()
	err := cmp.Or(p.Holds.check(), p.Inbound.Gate.normalise("inbound"), p.Outbound.Gate.normalise("outbound"))
	return p, err
}

func (h Holds) check() error {
	if *h.TTLSeconds > maxHoldSeconds {
		return fault.Invalid("body.holds.ttl_seconds", "a hold can wait at most %d seconds", maxHoldSeconds)
	}
	return nil
}

// normalise puts a gate's allowlist in the form that is compared, without duplicates. It refuses an
// entry that the policy could never match.
func (g *Gate) normalise(direction string) error {
	entries := []string{}
	for i, input := range g.Allowlist {
		entry, err := g.Policy.entry(input)
		if err != nil {
			return fault.Invalid(fmt.Sprintf("body.%s.gate.allowlist[%d]", direction, i), "%.100q: %v", input, err)
		}
		if !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	g.Allowlist = entries
	return nil
}

// entry reads one line of an allowlist.
func (p Policy) entry(input string) (string, error) {
	name := strings.TrimPrefix(address.Clean(input), "@")
	// An open gate ignores its list, so it accepts both domains and addresses.
	if p == Domain || p == Open && !strings.Contains(name, "@") {
		return address.Domain(strings.TrimPrefix(name, anybodyAt))
	}
	mailbox, err := address.Parse(strings.TrimSpace(input))
	entry := address.Key(mailbox.Address)
	if strings.Contains(strings.TrimPrefix(entry, anybodyAt), "*") {
		return "", errors.New("a * can stand only for all that comes before the @, as in *@example.com")
	}
	return entry, err
}

// Verdict is a gate's decision and its reason.
type Verdict struct {
	Action Action
	Reason string
	ByScan bool
	// BySender is set if only its sender's request holds the message.
	BySender bool
	Findings []Finding
}
