package console

import (
	"cmp"
	"time"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/upkeep/figures"
)

func (s *server) routeDelivery() { get(s, "/delivery", s.delivery) }

type deliveryData struct {
	figures.AccountMetrics
	Days    int
	Charts  []outcomeChart
	Choices page.Page[agent.Agent]
}

// outcomeChart has a bar for each day's messages, with those that went wrong at its foot.
type outcomeChart struct {
	Title, All, Wrong string
	Bars              []outcomeBar
	Peak              int64
}

type outcomeBar struct {
	Day                    string
	All, Wrong             int64
	AllHeight, WrongHeight float64
}

func (c outcomeChart) LastDay() string { return c.Bars[len(c.Bars)-1].Day }

func (c outcomeChart) of(days []figures.MetricsBucket, count func(message.MetricsSummary) (all, wrong int64)) outcomeChart {
	for _, day := range days {
		at, _ := time.Parse(time.DateOnly, day.Day)
		all, wrong := count(day.Summary)
		c.Bars, c.Peak = append(c.Bars, outcomeBar{Day: at.Format("2 Jan"), All: all, Wrong: wrong}), max(c.Peak, all)
	}
	for i, b := range c.Bars {
		c.Bars[i].AllHeight, c.Bars[i].WrongHeight = percent(b.All, max(c.Peak, 1)), percent(min(b.Wrong, b.All), max(c.Peak, 1))
	}
	return c
}

func (s *server) delivery(v *visit, owner access.Owner) (_ screen, err error) {
	d := deliveryData{Days: cmp.Or(map[string]int{"7": 7, "90": 90}[v.query("days")], chartDays)}
	window := figures.Window{Start: v.session.Now.AddDate(0, 0, 1-d.Days).Format(time.DateOnly)}
	if email := v.query("agent"); email != "" {
		var own figures.AgentMetrics
		own, err = s.Figures.OfAgent(v.ctx(), owner.Caller, email, window)
		d.Totals, d.Buckets = own.Totals, own.Buckets
	} else {
		d.AccountMetrics, err = s.Figures.OfAccount(v.ctx(), owner, figures.AccountQuery{Window: window, Bucket: "day", GroupBy: "agent"})
	}
	if err != nil {
		return screen{}, err
	}
	d.Charts = []outcomeChart{
		outcomeChart{Title: "Sends by day", All: "accepted", Wrong: "bounced or failed"}.of(d.Buckets,
			func(s message.MetricsSummary) (int64, int64) { return s.Accepted, s.Bounced() + s.SendFailed }),
		outcomeChart{Title: "Incoming mail by day", All: "received", Wrong: "failed DMARC"}.of(d.Buckets,
			func(s message.MetricsSummary) (int64, int64) { return s.Received, s.DMARCFail }),
	}
	d.Choices, err = s.agentChoices(v, owner)
	return screen{"delivery", "Delivery", d}, err
}
