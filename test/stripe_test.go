package test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

const stripeReports = "/admin/v1/stripe/reports"

// onlyWhenFlushed freezes the clock, which leaves reporting to a flush. Each server still collects once
// within a second of any move of the clock, so units that settle one after another may be in two reports.
func onlyWhenFlushed(g *Gateway) { g.Freeze(midMonth) }

func setCustomer(a rig.Agent, customer string) rig.Agent {
	a.G.Admin.Patch("/admin/v1/accounts/"+a.Account.ID, J{"external_id": customer}).Want(200)
	return a
}

// settle has an agent spend units on notes to itself, which settle at once.
func settle(a rig.Agent, units int) {
	for range units {
		a.Send(rig.Note(a.Email)).Want(200)
	}
}

// awaitReports flushes until an account has one report with a status, and returns that list.
func awaitReports(a rig.Agent, status string) (reports Response) {
	a.G.T.Helper()
	rig.Eventually(a.G.T, "a report is "+status, func() bool {
		a.G.Admin.Post("/admin/v1/stripe/flush", nil).Want(200)
		reports = a.G.Admin.Get(stripeReports + "?status=" + status + "&account_id=" + a.Account.ID).Want(200)
		return reports.Len("items") == 1
	})
	return reports
}

func TestStripeIsToldOfEachUnitOnce(t *testing.T) {
	each(t, rig.Options{Processes: true, Stripe: true, Flags: []string{"--log-level", "debug"}}, func(t *testing.T, g *Gateway) {
		g.Stripe.FailAtRandom(1, 0.6)
		g.Relay.OnRcpt(func(to string) string { return map[string]string{"gone@outside.test": "550 5.1.1 no"}[to] })
		agents := []rig.Agent{setCustomer(g.NewAgent(nil), "cus_one"), setCustomer(g.NewAgent(nil), "cus_two"), setCustomer(g.NewAgent(nil), "cus_two")}
		agents[0].Queue(rig.Note("gone@outside.test"))
		rig.Together(30, func(i int) Response {
			agents[i%3].Queue(rig.Note("a@outside.test", "b@outside.test"))
			return g.Admin.Post("/admin/v1/stripe/flush", nil).Want(200)
		})
		g.Idle()
		g.Stripe.Drain()
		wantEqual(t, "units of one account", g.Stripe.Units("cus_one"), 20)
		wantEqual(t, "units of two accounts", g.Stripe.Units("cus_two"), 40)

		// Nobody flushes now, and the servers die while Stripe has an event and has not said so.
		g.Stripe.Fail(func(string) rig.StripeFault { return rig.StripeTakesAndStalls })
		settle(agents[0], 1)
		rig.Eventually(t, "Stripe has the event", func() bool { return g.Stripe.Units("cus_one") == 21 })
		for _, server := range g.Servers {
			server.Kill()
		}
		g.Stripe.Fail(nil)
		g.Advance(time.Minute)
		g.StartAll()
		rig.Eventually(t, "the call is repeated", func() bool { return g.Count(`SELECT COUNT(*) FROM stripe_reports WHERE status <> 'delivered'`) == 0 })
		wantEqual(t, "units after the crash", g.Stripe.Units("cus_one"), 21)
		wantLacks(t, g.Log(), rig.StripeKey)

		for line := range strings.Lines(g.Log()) {
			var entry struct{ SQL string }
			if _ = json.Unmarshal([]byte(line), &entry); strings.Contains(entry.SQL, "stripe_") {
				plan := strings.Join(planOf(t, g, entry.SQL), "\n")
				// The check of plans knows tables by name, so the aliases and ours get one that it knows.
				plan = regexp.MustCompile(`\b(SCAN|on) ([mpdrq]|stripe_reports|stripe_days)\b`).ReplaceAllString(plan, "$1 meters")
				if !strings.Contains(plan, "stripe_reports_by_age") && readsWhole(strings.Split(plan, "\n")) {
					t.Errorf("%s\nis planned as\n%s", entry.SQL, plan)
				}
			}
		}
	})
}

func TestAReportInDoubtIsNotRepeatedOnceStripeMayHaveForgottenIt(t *testing.T) {
	each(t, rig.Options{Stripe: true, Flags: []string{"--metrics", "127.0.0.1:0"}}, func(t *testing.T, g *Gateway) {
		onlyWhenFlushed(g)
		faults := map[string]rig.StripeFault{
			"cus_taken": rig.StripeTakesAndHangsUp, "cus_lost": rig.StripeIsDown, "cus_throttled": rig.StripeThrottles, "cus_typo": rig.StripeRefuses,
		}
		g.Stripe.Fail(func(customer string) rig.StripeFault { return faults[customer] })
		agents, reports := map[string]rig.Agent{}, map[string]string{}
		for customer := range faults {
			agents[customer] = setCustomer(g.NewAgent(nil), customer)
			settle(agents[customer], 1)
			reports[customer] = awaitReports(agents[customer], "failing").Str("items.0.id")
		}
		healthy := setCustomer(g.NewAgent(nil), "cus_healthy")
		settle(healthy, 1)
		awaitReports(healthy, "delivered")
		// What follows a failing report waits behind it as one sum, and is not put in doubt.
		for range 3 {
			settle(agents["cus_taken"], 1)
			awaitReports(agents["cus_taken"], "pending").Is("items.0.attempts", 0)
		}
		rig.Eventually(t, "no call is under way or due", func() bool {
			return g.Count(`SELECT COUNT(*) FROM stripe_reports WHERE lease IS NOT NULL OR attempts > 0 AND due_at <= (SELECT now FROM clock)`) == 0
		})

		g.Stripe.Fail(func(customer string) rig.StripeFault {
			return map[string]rig.StripeFault{"cus_typo": rig.StripeRefuses}[customer]
		})
		g.Advance(40 * day)
		awaitReports(agents["cus_throttled"], "delivered")
		awaitReports(agents["cus_lost"], "unknown").Is("items.0.in_doubt_since", midMonth).Has("items.0.last_error", "503")
		awaitReports(agents["cus_taken"], "delivered").Is("items.0.units", 3)
		wantEqual(t, "units of which one is in doubt", g.Stripe.Units("cus_taken"), 4)
		wantEqual(t, "units that wait for a decision", g.Stripe.Units("cus_lost"), 0)

		awaitLog(t, g, "resend or dismiss it")
		awaitMetrics(t, g, `stripe_unreported_units{status="unknown"} 2`, `stripe_unreported_units{status="failing"} 1`)
		doctor := slices.Concat([]string{"doctor"}, g.Servers[0].Flags)
		wantContains(t, operate(t, 1, g.Servers[0].Env, doctor...), "ok    stripe:", "may or may not have 2 report(s) of 2 unit(s)", "No such customer")
		sh := shellOf(g.Admin)
		wantContains(t, sh.ok("admin", "stripe"), "emails", "unknown     2        2")
		wantContains(t, sh.ok("admin", "stripe", "reports", "--status", " Unknown"), reports["cus_lost"], reports["cus_taken"])

		// A corrected id takes over what Stripe refused, but not what it may have.
		setCustomer(agents["cus_lost"], "cus_other")
		setCustomer(agents["cus_typo"], "cus_right")
		rig.Eventually(t, "the refused report is between attempts", func() bool {
			return g.Admin.Post(stripeReports+"/"+reports["cus_typo"]+"/resend", nil).Want(200).Str("customer") == "cus_right"
		})
		sh.ok("admin", "stripe", "resend", reports["cus_lost"])
		wantContains(t, sh.ok("admin", "stripe", "dismiss", reports["cus_taken"]), "is dismissed")
		g.Stripe.Drain()
		for customer, units := range map[string]int{"cus_taken": 4, "cus_lost": 1, "cus_other": 0, "cus_throttled": 1, "cus_right": 1, "cus_healthy": 1} {
			wantEqual(t, "units of "+customer, g.Stripe.Units(customer), units)
		}
		g.Admin.Post(stripeReports+"/"+reports["cus_lost"]+"/resend", nil).Refused(409, "conflict")
		g.Admin.Post(stripeReports+"/"+reports["cus_taken"]+"/resend", nil).Refused(409, "conflict")
		g.Admin.Post(stripeReports+"/rpt_none/dismiss", nil).Refused(404, "not_found")

		g.Advance(91 * day)
		rig.Eventually(t, "old reports are pruned", func() bool { return g.Admin.Get(stripeReports).Len("items") == 0 })
		g.Stripe.Drain()
		wantEqual(t, "units after pruning", g.Stripe.Units("cus_healthy"), 1)
	})
}

func TestUnitsReachTheRightCustomerAndAnOpenInvoice(t *testing.T) {
	each(t, rig.Options{Stripe: true}, func(t *testing.T, g *Gateway) {
		onlyWhenFlushed(g)
		agent := g.NewAgent(nil)
		settle(agent, 1)
		unassigned := stripeReports + "/" + awaitReports(agent, "unassigned").Str("items.0.id")
		g.Admin.Post(unassigned+"/resend", nil).Refused(409, "conflict").Has("error.message", "external_id")
		settle(agent, 1)
		settle(setCustomer(agent, "cus_first"), 3)
		settle(setCustomer(agent, "cus_second"), 4)
		g.Stripe.Drain()
		wantEqual(t, "units under the first id", g.Stripe.Units("cus_first"), 3)
		wantEqual(t, "units under the second id", g.Stripe.Units("cus_second"), 4)
		g.Admin.Post(unassigned+"/resend", nil).Want(200).Is("units", 2).Is("customer", "cus_second")
		settle(agent, 1)
		agent.Delete("/v1/account" + forGood).Want(200)
		g.Stripe.Drain()
		wantEqual(t, "units of a deleted account", g.Stripe.Units("cus_second"), 7)

		// One unit settles before midnight and is reported just after it. Another is reserved for days.
		late := setCustomer(g.NewAgent(nil), "cus_late")
		g.Relay.OnRcpt(func(string) string { return "451 4.3.0 later" })
		late.Queue(rig.Note())
		settle(late, 1)
		midnight := midMonth.Truncate(day).Add(day)
		g.SetClock(midnight.Add(time.Minute))
		g.Stripe.Drain()
		g.SetClock(midnight.Add(day + time.Hour))
		settle(late, 1)
		g.Stripe.Drain()
		g.Relay.OnRcpt(func(string) string { return "" })
		rig.Eventually(t, "the reserved unit settles", func() bool {
			g.Advance(time.Minute)
			return late.Account.Billed() == 3
		})
		g.Stripe.Drain()
		events := g.Stripe.Events("cus_late")
		wantEqual(t, "events", len(events), 3)
		wantEqual(t, "timestamp while the invoice is open", events[0].Timestamp, midnight.Add(-time.Second))
		wantEqual(t, "the late unit is dated into the open period", events[2].Timestamp.After(midnight.Add(day)), true)
	})
}

func TestStripeIsNotToldOfEarlierOrPrepaidUnits(t *testing.T) {
	each(t, rig.Options{Servers: 1}, func(t *testing.T, g *Gateway) {
		agent, server, stripe := setCustomer(g.NewAgent(nil), "cus_old"), g.Servers[0], rig.NewStripe(g)
		restart := func(flags ...string) {
			server.Stop()
			server.Flags = append(server.Flags, flags...)
			server.Start()
		}
		settle(agent, 5)
		g.Admin.Post("/admin/v1/stripe/flush", nil).Refused(409, "conflict").Has("error.message", "--stripe-key")
		g.Advance(3 * day)
		settle(agent, 1)
		restart(stripe.Flags()...)
		stripe.Drain()
		g.Admin.Get("/admin/v1/stripe").Is("first_day", "2031-03-13").Is("meter", rig.StripeMeter)
		wantEqual(t, "units since the first day", stripe.Units("cus_old"), 1)

		// Credits paid for two of the earlier units, and a wrong key loses none of the others.
		g.Exec(`INSERT INTO meters (account_id, agent, period, resource, settled, reserved, alerted) VALUES ($1, '', '2031-03-10', 'credits', 2, 0, 0)`, agent.Account.ID)
		restart("--stripe-since", "2031-03-01", "--stripe-key", "sk_test_wrong")
		awaitReports(agent, "failing").Has("items.0.last_error", "--stripe-key")
		wantContains(t, operate(t, 1, server.Env, slices.Concat([]string{"doctor"}, server.Flags)...), "FAIL  stripe: Stripe answered 401")
		wantLacks(t, g.Log(), "sk_test_wrong")
		restart("--stripe-key", rig.StripeKey)
		stripe.Drain()
		wantEqual(t, "units since the earlier day", stripe.Units("cus_old"), 4)
		g.Exec(`DELETE FROM meters WHERE resource = 'credits'`) // no charge accounts for it, so the audit would object
	})
}

func TestStripeMockTakesTheReports(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{Flags: []string{"--stripe-url", rig.StartStripeMock(t) + "/", "--stripe-key", " sk_test_123\n", "--stripe-meter", "test-meter-event-name"}})
	agent := setCustomer(g.NewAgent(nil), "cus_123")
	settle(agent, 1)
	awaitReports(agent, "delivered").Is("items.0.units", 1).Is("items.0.attempts", 1)
	// The mock's one meter has renamed a payload key, which would lose every report.
	wantContains(t, operate(t, 1, g.Servers[0].Env, slices.Concat([]string{"doctor"}, g.Servers[0].Flags)...), `payload keys are "customer" and "value"`)
}

func TestBadStripeFlagsAreNamed(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"--stripe-meter", "emails"}, {"--stripe-key", "pk_test_hunter2", "--stripe-meter", "emails"},
		{"--stripe-since", "March"}, {"--stripe-interval", "2h"}, {"--stripe-url", "stripe.test"},
		{"--stripe-url", "http://stripe.test", "--stripe-key", "sk_live_hunter2", "--stripe-meter", "emails"},
	} {
		output := refusesToStart(t, []string{"POSTMETER_STRIPE_URL=http://127.0.0.1:1"}, args...)
		wantContains(t, output, args[0])
		wantLacks(t, output, "hunter2")
	}
}
