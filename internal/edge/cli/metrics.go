package cli

import (
	"context"
	"fmt"

	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/upkeep/figures"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type metricsCommand struct {
	keyFlags
	Agent   string   `placeholder:"ADDRESS" help:"Only this agent's mail. By default all that the key reaches."`
	Since   timeFlag `placeholder:"TIME" help:"Messages from this time on: a time, a day, or a duration such as 24h. By default the last 30 days."`
	Until   timeFlag `placeholder:"TIME" help:"Messages from before this time."`
	ByDay   bool     `help:"Add a row for each of the account's UTC days."`
	ByAgent bool     `help:"Add a row for each of the account's agents."`
}

func (c metricsCommand) address(ctx context.Context, s *session) (string, error) {
	if c.Agent != "" {
		return s.agentAddress(ctx, c.Agent)
	}
	overview, err := call.GetAccount().Do(ctx, s.api)
	return overview.AgentEmail, err
}

func (c metricsCommand) Run(ctx context.Context, s *session) error {
	start, end := c.Since.formatAsPast(), c.Until.formatAsPast()
	if s.agent == "" {
		params := call.GetAccountMetricsParams{Start: start, End: end, Bucket: when(c.ByDay, "day"), GroupBy: when(c.ByAgent, "agent")}
		return show(ctx, s, call.GetAccountMetrics(params), drawAccountMetrics)
	}
	if c.ByDay || c.ByAgent {
		return misuse("--by-day and --by-agent are for the whole account; use an account key, and leave out --agent")
	}
	return show(ctx, s, call.GetAgentMetrics(s.agent, call.GetAgentMetricsParams{Start: start, End: end}), func(p *sheet, m figures.AgentMetrics) {
		p.field("Agent", m.AgentEmail)
		drawTotals(p, m.Span, m.Totals)
	})
}

func drawTotals(p *sheet, span figures.Span, t figures.Totals) {
	s, r := t.Summary, t.Rates
	field := func(name, format string, values ...any) { p.field(name, fmt.Sprintf(format, values...)) }
	field("Period", "%s to %s", formatTime(&span.Start), formatTime(&span.End))
	field("Accepted", "%d", s.Accepted)
	field("Sent", "%d, of which %d stayed on this server", s.Submitted, s.Loopback)
	field("Failed or cancelled", "%d", s.SendFailed)
	field("Suppressed", "%s", withRate(s.Suppressed, r.SuppressionBlockRate))
	field("Reported delivered", "%s", withRate(s.Delivered, r.DeliveredRate))
	field("Bounced", "%s: %d hard, %d soft, %d undetermined", withRate(s.Bounced(), r.BounceRate), s.BouncedHard, s.BouncedSoft, s.BouncedUndetermined)
	field("Complaints", "%s", withRate(s.Complained, r.ComplaintRate))
	field("Received", "%d; DMARC: %d passed, %d failed, %d without a verdict", s.Received, s.DMARCPass, s.DMARCFail, s.DMARCNone+s.DMARCError)
	field("Held for review", "%d: %d approved, %d rejected",
		s.ReviewHeld, s.ReviewApproved+s.ReviewExpiredApproved, s.ReviewRejected+s.ReviewExpiredRejected)
}

func withRate(n int64, rate *float64) string {
	return number(n) + when(n > 0 && rate != nil, " ("+plain.Rate(rate)+")")
}

func drawAccountMetrics(p *sheet, m figures.AccountMetrics) {
	drawTotals(p, m.Span, m.Totals)
	for _, e := range m.Webhooks.Endpoints {
		p.field("Webhook", fmt.Sprintf("%s: %s delivered, %d pending, %d rejected, %d without an answer",
			e.URLHost, withRate(e.Delivered, e.SuccessRate), e.Pending, e.EndpointRejected, e.NoResponse))
	}
	row := func(i int, heading, name string, s message.MetricsSummary, r figures.MetricsRates) {
		if i == 0 {
			p.line("")
			p.row(heading, "ACCEPTED", "SENT", "FAILED", "BOUNCED", "COMPLAINTS", "RECEIVED")
		}
		p.row(name, number(s.Accepted), number(s.Submitted), number(s.SendFailed), withRate(s.Bounced(), r.BounceRate), number(s.Complained), number(s.Received))
	}
	for i, day := range m.Buckets {
		row(i, "DAY", day.Day, day.Summary, day.Rates)
	}
	for i, a := range m.Agents {
		row(i, "AGENT", a.AgentEmail, a.Summary, a.Rates)
	}
	if m.AgentsTruncated {
		p.line("These are the busiest agents. The totals have all of them.")
	}
}
