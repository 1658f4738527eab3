// Package figures gives the delivery metrics of agents and accounts. It reads their tallies, and never their mail.
package figures

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/tally"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	day            = 24 * time.Hour
	defaultDays    = 30
	maxDays        = 92
	maxAgentsShown = 200
)

// Service reads metrics.
type Service struct {
	DB    *db.DB
	Scans *fair.Queue
}

// Window chooses the messages that were created in it.
type Window struct {
	Start string `query:"start" doc:"An RFC 3339 time or a UTC day, included. By default 30 days before end, and at most 92."`
	End   string `query:"end" doc:"An RFC 3339 time or a UTC day, excluded. By default now."`
}

// AccountQuery asks for an account's metrics.
type AccountQuery struct {
	Window
	Bucket  string `query:"bucket" enum:"day" doc:"Also give each UTC day."`
	GroupBy string `query:"group_by" enum:"agent" doc:"Also give each agent."`
}

// Span is the window that an answer is about.
type Span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// MetricsRates are fractions, and null where there is nothing to divide by.
type MetricsRates struct {
	DeliveredRate        *float64 `json:"delivered_rate" doc:"Of accepted less loopback."`
	BounceRate           *float64 `json:"bounce_rate" doc:"All three kinds, of submitted less loopback."`
	ComplaintRate        *float64 `json:"complaint_rate" doc:"Of delivered."`
	SuppressionBlockRate *float64 `json:"suppression_block_rate" doc:"Of accepted less loopback."`
}

func ratesOf(s message.MetricsSummary) MetricsRates {
	return MetricsRates{
		DeliveredRate: tally.Share(s.Delivered, s.Accepted-s.Loopback), BounceRate: tally.Share(s.Bounced(), s.Submitted-s.Loopback),
		ComplaintRate: tally.Share(s.Complained, s.Delivered), SuppressionBlockRate: tally.Share(s.Suppressed, s.Accepted-s.Loopback),
	}
}

// Totals is what has become of some messages.
type Totals struct {
	MessagesInWindow          int64                    `json:"messages_in_window" doc:"Accepted and received."`
	MessagesWithLifecycle     int64                    `json:"messages_with_lifecycle" doc:"The same, since every message has one."`
	ReconstructedObservations int64                    `json:"reconstructed_observations" doc:"The steps that an upgrade counted from stored mail."`
	Summary                   message.MetricsSummary   `json:"summary"`
	Rates                     MetricsRates             `json:"rates"`
	Counters                  []message.MetricsCounter `json:"counters" doc:"One for each code of a lifecycle that occurred."`
}

func totalsOf(counts message.Counts) Totals {
	s := counts.Summary()
	return Totals{s.Accepted + s.Received, s.Accepted + s.Received, counts.Reconstructed(), s, ratesOf(s), counts.Counters()}
}

// AgentTotals is one agent's part of an account's metrics.
type AgentTotals struct {
	AgentEmail string `json:"agent_email"`
	Totals
}

// MetricsBucket is one UTC day, or as much of it as is in the window.
type MetricsBucket struct {
	Day     string                 `json:"day" doc:"YYYY-MM-DD"`
	Summary message.MetricsSummary `json:"summary"`
	Rates   MetricsRates           `json:"rates"`
}

// AgentMetrics is what has become of an agent's mail.
type AgentMetrics struct {
	Span
	AgentTotals
	Buckets []MetricsBucket `json:"-"`
}

// AccountMetrics is what has become of an account's mail and of its webhook deliveries.
type AccountMetrics struct {
	Span
	Totals
	Agents          []AgentTotals          `json:"agents" doc:"With group_by: up to 200 addresses, busiest first, deleted agents included."`
	AgentsTruncated bool                   `json:"agents_truncated"`
	Buckets         []MetricsBucket        `json:"buckets" doc:"With bucket: every day, oldest first."`
	Webhooks        webhook.WebhookMetrics `json:"webhooks"`
}

// resolve returns the window to name in the answer, and the one to read.
func (w Window) resolve(now time.Time) (Span, tally.Window, error) {
	end, badEnd := readTime("end", w.End, now)
	start, badStart := readTime("start", w.Start, end.Add(-defaultDays*day))
	switch err := cmp.Or(badEnd, badStart); {
	case err != nil:
		return Span{}, tally.Window{}, err
	case !start.Before(end):
		return Span{}, tally.Window{}, fault.Invalid("query.start", "it must be before end, which is %s", end.Format(time.RFC3339))
	case end.Sub(start) > maxDays*day:
		return Span{}, tally.Window{}, fault.Invalid("query.start", "a window is at most %d days long", maxDays)
	}
	named := tally.Window{Start: start, End: end}.Readable(now)
	read := named
	if w.End == "" { // Nothing is newer than now, and a whole day is the cheapest to read.
		read.End = now.Truncate(day).Add(day)
	}
	return Span(named), read, nil
}

func readTime(name, typed string, unset time.Time) (time.Time, error) {
	if typed == "" {
		return unset, nil
	}
	at, err := time.Parse(time.DateOnly, typed)
	if err != nil {
		at, err = page.ParseTime(name, typed)
	}
	if err != nil || at.Unix() < 0 || at.UTC().Year() > 9000 {
		return at, fault.Invalid("query."+name, "expected a time with an offset, like 2030-01-31T09:00:00Z, or a day, from 1970 on")
	}
	return at, nil
}

// OfAgent returns the metrics of an agent, without those of any purged one that had its address.
func (s *Service) OfAgent(ctx context.Context, caller access.Caller, email string, window Window) (AgentMetrics, error) {
	a, agentErr := agent.Resolve(ctx, s.DB, caller, email)
	now, err := db.Now(ctx, s.DB)
	if err := cmp.Or(agentErr, err); err != nil {
		return AgentMetrics{}, err
	}
	span, read, err := window.resolve(now)
	if err != nil {
		return AgentMetrics{}, err
	}
	if a.CreatedAt.After(read.Start) {
		read = tally.Window{Start: a.CreatedAt, End: read.End}.Readable(now)
	}
	sums, err := tally.Read(ctx, s.Scans.Scanner(s.DB, a.AccountID), tally.Query{Owner: a.AccountID, Part: a.Email, Window: read, ByDay: true})
	return AgentMetrics{span, AgentTotals{a.Email, totalsOf(sums)}, daysOf(span, sums)}, err
}

// OfAccount returns the metrics of all the agents that an account has had.
func (s *Service) OfAccount(ctx context.Context, owner access.Owner, query AccountQuery) (AccountMetrics, error) {
	now, err := db.Now(ctx, s.DB)
	if err != nil {
		return AccountMetrics{}, err
	}
	span, read, err := query.resolve(now)
	if err != nil {
		return AccountMetrics{}, err
	}
	q := s.Scans.Scanner(s.DB, owner.AccountID)
	sums, err := tally.Read(ctx, q, tally.Query{Owner: owner.AccountID, Window: read, ByPart: query.GroupBy != "", ByDay: query.Bucket != ""})
	if err != nil {
		return AccountMetrics{}, err
	}
	m := AccountMetrics{Span: span, Totals: totalsOf(sums), Agents: []AgentTotals{}, Buckets: []MetricsBucket{}}
	if query.GroupBy != "" {
		agents := busiestOf(sums)
		m.Agents, m.AgentsTruncated = agents[:min(len(agents), maxAgentsShown)], len(agents) > maxAgentsShown
	}
	if query.Bucket != "" {
		m.Buckets = daysOf(span, sums)
	}
	m.Webhooks, err = webhook.Measure(ctx, q, owner, read, now)
	return m, err
}

func group(sums []tally.Sum, keyOf func(tally.Sum) string) map[string]message.Counts {
	groups := map[string]message.Counts{}
	for _, sum := range sums {
		key := keyOf(sum)
		groups[key] = append(groups[key], sum)
	}
	return groups
}

func busiestOf(sums []tally.Sum) []AgentTotals {
	agents := []AgentTotals{}
	for email, counts := range group(sums, func(s tally.Sum) string { return s.Part }) {
		agents = append(agents, AgentTotals{email, totalsOf(counts)})
	}
	slices.SortFunc(agents, func(a, b AgentTotals) int {
		return cmp.Or(cmp.Compare(b.MessagesInWindow, a.MessagesInWindow), cmp.Compare(a.AgentEmail, b.AgentEmail))
	})
	return agents
}

func daysOf(span Span, sums []tally.Sum) (days []MetricsBucket) {
	byDay := group(sums, func(s tally.Sum) string { return s.Day.UTC().Format(time.DateOnly) })
	for at := span.Start.Truncate(day); at.Before(span.End); at = at.Add(day) {
		name := at.Format(time.DateOnly)
		summary := byDay[name].Summary()
		days = append(days, MetricsBucket{name, summary, ratesOf(summary)})
	}
	return days
}
