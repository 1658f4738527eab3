package console

import (
	"math"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/upkeep/attention"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

// meter is one cap and what counts against it.
type meter struct {
	Label string
	ledger.Reading
	Limit    int64
	InBytes  bool
	ResetsAt *time.Time
	// Credits are the prepaid units that take over when the limit is reached.
	Credits int64
}

func sendMeters(standing ledger.Standing, day, month ledger.Cap) []meter {
	return []meter{
		{Label: "Sends today", Reading: standing.Day, Limit: day.OrUnlimited(), ResetsAt: &standing.DayResetsAt},
		{Label: "Sends this month", Reading: standing.Month, Limit: month.OrUnlimited(), ResetsAt: &standing.MonthResetsAt},
	}
}

func accountMeters(standing ledger.Standing, limits ledger.Limits, credits int64) []meter {
	sends := sendMeters(standing, limits.MaxMessagesDay, limits.MaxMessagesMonth)
	sends[1].Credits = credits
	if ramp := standing.DailyLimit; ramp != nil {
		sends = append(sends, meter{Label: "To the outside today", Reading: ledger.Reading{Settled: ramp.Used}, Limit: ramp.Limit})
		if ramp.SharedLimit < ramp.Limit {
			sends = append(sends, meter{Label: "From the shared domain today", Reading: ledger.Reading{Settled: ramp.SharedUsed}, Limit: ramp.SharedLimit})
		}
	}
	return append(sends,
		meter{Label: "Storage", Reading: ledger.Reading{Settled: standing.StorageBytes}, Limit: limits.MaxStorageBytes.OrUnlimited(), InBytes: true},
		meter{Label: "Agents", Reading: ledger.Reading{Settled: standing.Agents}, Limit: limits.MaxAgents.OrUnlimited()},
		meter{Label: "Domains", Reading: ledger.Reading{Settled: standing.Domains}, Limit: limits.MaxDomains.OrUnlimited()},
		meter{Label: "Webhooks", Reading: ledger.Reading{Settled: standing.Webhooks}, Limit: limits.MaxWebhooks.OrUnlimited()},
		meter{Label: "Templates", Reading: ledger.Reading{Settled: standing.Templates}, Limit: limits.MaxTemplates.OrUnlimited()},
		meter{Label: "Contacts", Reading: ledger.Reading{Settled: standing.Contacts}, Limit: limits.MaxContacts.OrUnlimited()},
	)
}

// percent is part's share of whole, at most 100. A whole of 0 is full.
func percent(part, whole int64) float64 {
	if part >= whole {
		return 100
	}
	return math.Floor(float64(part)/float64(whole)*1e4) / 100
}

func (m meter) Unlimited() bool         { return m.Limit == ledger.Unlimited }
func (m meter) SettledPercent() float64 { return percent(m.Settled, m.Limit) }
func (m meter) UsedPercent() float64    { return percent(m.Used(), m.Limit) }

// Format writes an amount in the meter's unit.
func (m meter) Format(amount int64) string {
	if m.InBytes {
		return plain.Bytes(amount)
	}
	return plain.Count(amount)
}

// Tone colours a meter that is full or nearly so.
func (m meter) Tone() string {
	switch {
	case m.Used() >= m.Limit && m.Credits == 0:
		return "bad"
	case m.UsedPercent() >= attention.NearlyFullPercent:
		return "warn"
	}
	return ""
}

// chart is a bar for each day, in a box that is 100 high.
type chart struct {
	Bars              []bar
	Total, Peak       int64
	FirstDay, LastDay string
}

type bar struct {
	ledger.Reading
	Day                       string
	X                         int
	SettledHeight, UsedHeight float64
}

func chartOf(first time.Time, usage ledger.UsageReport) chart {
	const barPitch = 10
	c := chart{Total: usage.Used()}
	byDay := map[string]ledger.Reading{}
	for _, day := range usage.ByDay {
		byDay[day.Day] = day.Reading
		c.Peak = max(c.Peak, day.Used())
	}
	for i := range chartDays {
		day := first.AddDate(0, 0, i)
		units := byDay[day.Format(time.DateOnly)]
		c.Bars = append(c.Bars, bar{units, day.Format("2 Jan"), i * barPitch, percent(units.Settled, max(c.Peak, 1)), percent(units.Used(), max(c.Peak, 1))})
	}
	c.FirstDay, c.LastDay = c.Bars[0].Day, c.Bars[chartDays-1].Day
	return c
}
