package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func TestRacingForTheLastSlot(t *testing.T) {
	each(t, rig.Options{Processes: true}, func(t *testing.T, g *Gateway) {
		for resource, body := range map[string]func() J{
			"domains": func() J { return J{"domain": g.Unique("name") + ".test"} },
			"agents":  func() J { return J{"email": g.Unique("bot") + "@" + rig.Shared} },
		} {
			for range 5 {
				account := g.NewAccount(J{"max_" + resource: 1})
				answers := rig.Together(12, func(int) Response { return account.Post("/v1/"+resource, body()) })
				for _, refused := range rig.Tally(t, answers, map[int]int{201: 1, 402: 11})[402] {
					refused.OverCap(resource, 1, 1)
				}
				account.Get("/v1/" + resource).Items(1)
				account.Uses(resource, 1)
			}
		}
	})
}

func TestReclaimingAtTheCapIsFree(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		account := g.NewAccount(J{"max_domains": 1})
		answers := rig.Together(12, func(int) Response { return account.Post("/v1/domains", J{"domain": "own.test"}) })
		token := rig.Tally(t, answers, map[int]int{201: 12})[201][0].Str("verification_token")
		account.Post("/v1/domains", J{"domain": " OWN.test. "}).Want(201).Is("verification_token", token)
		account.Uses("domains", 1)
	})
}

func TestRacingForTheLastUnits(t *testing.T) {
	each(t, rig.Options{Processes: true}, func(t *testing.T, g *Gateway) {
		paths := []struct {
			status int
			send   func(rig.Agent) Response
		}{
			{202, func(a rig.Agent) Response { return a.Send(rig.Note()) }},
			{202, func(a rig.Agent) Response { return a.Post(a.Path+"/test", nil) }},
			{200, func(a rig.Agent) Response { return a.Send(rig.Note(a.Email)) }},
		}
		for resource, resetsAt := range map[string]string{"messages_month": "2031-04-01T00:00:00Z", "messages_day": "2031-03-11T00:00:00Z"} {
			for _, path := range paths {
				agent := g.NewAgent(J{"max_" + resource: 3})
				answers := rig.Together(10, func(int) Response { return path.send(agent) })
				for _, refused := range rig.Tally(t, answers, map[int]int{path.status: 3, 402: 7})[402] {
					refused.OverCap(resource, 3, 3).Is("error.details.resets_at", resetsAt)
				}
				g.Idle()
				agent.List("direction=outbound").Items(3)
				agent.Account.Uses(resource, 3)
				wantEqual(t, "billed units", agent.Account.Billed(), 3)
			}
		}
		g.Relay.Await(6)
	})
}

func TestQueuedSendsCountAndAreBilledWhenTheyLeave(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		g.Relay.SetDown(true)
		g.Admin.Put("/admin/v1/plans/small", J{"limits": J{"max_messages_month": 2}, "upgrade_url": "https://billing.test/up"}).Want(200)
		agent := g.NewAgent(nil)
		g.Admin.Patch("/admin/v1/accounts/"+agent.Account.ID, J{"plan": "small"}).Want(200)

		first := agent.Queue(rig.Note())
		agent.Queue(rig.Note())
		agent.Send(rig.Note()).OverCap("messages_month", 2, 2).
			Is("error.details.plan_code", "small").Is("error.details.upgrade_url", "https://billing.test/up")
		agent.Await(first, "delivery_detail", "waiting for the relay")
		agent.Account.Uses("messages_month", 2)
		agent.Get("/v1/account/usage").Want(200).Is("reserved", 2).Is("settled", 0)
		wantEqual(t, "billed units", agent.Account.Billed(), 0)

		g.Relay.SetDown(false)
		g.Relay.Await(2)
		g.Idle()
		agent.Account.Uses("messages_month", 2)
		g.Admin.Get("/admin/v1/usage").Is("items", []J{{"account_id": agent.Account.ID, "day": "2031-03-10", "units": 2}})
	})
}

func TestUnitsAreDistinctRecipientsWhoWereNotRefused(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		g.Relay.OnRcpt(func(to string) string {
			if strings.HasPrefix(to, "gone@") {
				return "550 5.7.1 refused by policy"
			}
			return ""
		})
		agent := g.NewAgent(J{"max_messages_month": 3})
		agent.Await(agent.Queue(rig.Note("gone@outside.test")), "delivery_status", "failed").Has("delivery_detail", "550 5.7.1")
		agent.Account.Uses("messages_month", 0)

		three := J{"cc": []string{"gone@outside.test", "One <ONE@Outside.test>"}, "bcc": []string{"two@outside.test"}}
		agent.Post(agent.Path+"/messages?wait=sent", rig.Plus(rig.Note("one@outside.test"), three)).Want(200).
			Is("status", "sent").Is("recipients.*.status", []string{"sent", "failed", "sent"})
		agent.Account.Uses("messages_month", 2)
		wantEqual(t, "billed units", agent.Account.Billed(), 2)

		rows := func() (n int) {
			for _, table := range []string{"messages", "contents", "deliveries", "charges", "idempotency_keys"} {
				n += g.Count("SELECT COUNT(*) FROM " + table)
			}
			return n
		}
		rowsBefore, usageBefore := rows(), agent.Get("/v1/account").At("usage")
		agent.With("Idempotency-Key", "refused").Post(agent.Path+"/messages", rig.Note("a@outside.test", "b@outside.test")).OverCap("messages_month", 3, 2)
		wantEqual(t, "stored rows", rows(), rowsBefore)
		agent.Get("/v1/account").Is("usage", usageBefore)
		agent.Queue(rig.Note())
	})
}

func TestZeroPermitsNothingAndAChangeBindsEveryServer(t *testing.T) {
	each(t, rig.Options{Processes: true}, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		send := func(c rig.Client) Response { return c.Post(agent.Path+"/messages", rig.Note()) }
		for resource, try := range map[string]func(rig.Client) Response{
			"domains": func(c rig.Client) Response { return c.Post("/v1/domains", J{"domain": g.Unique("name") + ".test"}) },
			"agents": func(c rig.Client) Response {
				return c.Post("/v1/agents", J{"email": g.Unique("bot") + "@" + rig.Shared})
			},
			"messages_month": send, "messages_day": send, "storage_bytes": send,
		} {
			for _, server := range g.Servers {
				agent.Account.SetLimits(J{"max_" + resource: 0})
				try(agent.On(server)).Refused(402, "limit_exceeded").Is("error.details.resource", resource).Is("error.details.limit", 0)
				agent.Account.SetLimits(J{"max_" + resource: nil})
				wantEqual(t, "class of status", try(agent.On(server)).Status/100, 2)
			}
		}
		agent.Account.SetLimits(J{"max_sends_minute": 0, "max_storage_bytes": 0})
		send(agent.Client).Refused(429, "rate_limited")
		wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("hi", 0), agent.Email), "452 4.2.2")

		g.Admin.Put("/admin/v1/plans/default", J{"limits": J{"max_agents": 0}}).Want(200)
		for _, server := range g.Servers {
			g.NewAccount(nil).On(server).Post("/v1/agents", J{"email": "late@" + rig.Shared}).OverCap("agents", 0, 0)
		}
	})
}

func TestSendsAMinuteSlide(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		g.Freeze(midMonth.Add(50 * time.Second))
		agent := g.NewAgent(J{"max_sends_minute": 4})
		agent.Queue(rig.Note())
		g.Advance(20 * time.Second) // into the next minute of the clock
		answers := rig.Together(10, func(int) Response { return agent.Send(rig.Note()) })
		for _, refused := range rig.Tally(t, answers, map[int]int{202: 3, 429: 7})[429] {
			refused.Refused(429, "rate_limited").Is("error.details.retry_after_seconds", 40)
			wantEqual(t, "Retry-After", refused.Header.Get("Retry-After"), "40")
		}
		agent.Account.NewAgent().Queue(rig.Note())
		g.Advance(40 * time.Second)
		agent.Queue(rig.Note())
		agent.Send(rig.Note()).Refused(429, "rate_limited")
	})
}

func TestStorageCountsTheNewMessage(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(J{"max_storage_bytes": 50_000})
		replies := rig.Together(12, func(i int) string { return g.Deliver("a@sender.test", rig.Letter(fmt.Sprint(i), 14_000), agent.Email) })
		all := strings.Join(replies, "\n")
		wantEqual(t, "stored", strings.Count(all, "250"), 3)
		wantEqual(t, "deferred", strings.Count(all, "452 4.2.2"), 9)
		agent.List("").Items(3)
		agent.Account.Uses("storage_bytes", 42_000)

		// A self-send is stored twice.
		body := J{"text": strings.Repeat("some text\n", 500)}
		agent.Send(rig.Plus(rig.Note(agent.Email), body)).OverCap("storage_bytes", 50_000, 42_000)
		wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("over", 8_001), agent.Email), "452 4.2.2")
		agent.Receive(rig.Letter("exact", 8_000))
		agent.Account.Uses("storage_bytes", 50_000)
	})
}

func TestLoweringACapDestroysNothing(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		g.Relay.SetDown(true)
		agent := g.NewAgent(nil)
		agent.Account.NewAgent()
		agent.Account.OwnDomain("kept.test")
		received := agent.Receive(rig.Letter("kept", 0))
		agent.Queue(rig.Note())
		agent.Queue(rig.Note())
		usage := agent.Get("/v1/account").At("usage")

		agent.Account.SetLimits(J{"max_agents": 1, "max_domains": 0, "max_messages_month": 1, "max_storage_bytes": 1})
		agent.Send(rig.Note()).OverCap("messages_month", 1, 2)
		agent.Post("/v1/agents", J{"email": "more@" + rig.Shared}).OverCap("agents", 1, 2)
		agent.Post("/v1/domains", J{"domain": "more.test"}).OverCap("domains", 0, 1)

		g.Relay.SetDown(false)
		g.Relay.Await(2)
		agent.Message(received).Is("subject", "kept")
		agent.Get("/v1/agents").Items(2)
		agent.Get("/v1/domains/kept.test").Want(200)
		agent.Get("/v1/account").Is("usage", usage)
	})
}

func TestASendIsChargedToThePeriodInWhichItReserved(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		g.Freeze(time.Date(2031, 3, 31, 23, 59, 59, 0, time.UTC))
		g.Relay.SetDown(true)
		agent := g.NewAgent(J{"max_messages_month": 1})
		id := agent.Queue(rig.Note())
		agent.Send(rig.Note()).OverCap("messages_month", 1, 1)
		next := agent.Send(inAnHour(g)).Want(202).Is("status", "scheduled").Str("message_id")
		agent.Await(id, "delivery_detail", "waiting for the relay")

		g.Advance(time.Minute)
		g.Relay.SetDown(false)
		agent.Await(id, "delivery_status", "sent")
		agent.Account.Uses("messages_month", 0)
		g.Admin.Get("/admin/v1/usage").Is("items.*.day", []string{"2031-03-31"})

		g.Advance(time.Hour)
		agent.Await(next, "delivery_status", "sent")
		g.Admin.Get("/admin/v1/usage").Is("items.*.day", []string{"2031-03-31", "2031-04-01"}).Is("items.*.units", []int{1, 1})
		cursor := g.Admin.Get("/admin/v1/usage?limit=1").Str("next_cursor")
		g.Admin.Get("/admin/v1/usage?limit=1&cursor="+cursor).Is("items.*.day", []string{"2031-04-01"}).Is("next_cursor", nil)
		g.Admin.Get("/admin/v1/usage?from=2031-04-01").Items(1)
	})
}

func TestBudgetsBindOneAgent(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		runaway := g.NewAgent(J{"max_messages_month": 100}).WithOwnKey()
		account, budget := runaway.Account, runaway.Path+"/budget"
		sibling := account.NewAgent()
		runaway.Queue(rig.Note())
		runaway.Put(budget, J{"max_messages_day": 50}).Refused(403, "forbidden")
		account.Put(budget, J{"max_messages_day": -1}).Refused(422, "invalid_request")
		account.Put(budget, J{"max_messages_day": 3, "max_messages_month": 4}).Want(200).Is("usage.messages_day", 1)

		answers := rig.Together(10, func(int) Response { return runaway.Send(rig.Note()) })
		for _, refused := range rig.Tally(t, answers, map[int]int{202: 2, 402: 8})[402] {
			refused.OverCap("messages_day", 3, 3).Is("error.details.agent_email", runaway.Email)
		}
		sibling.Queue(rig.Note())
		g.Idle()
		g.Advance(day)
		runaway.Queue(rig.Note())
		runaway.Send(rig.Note()).OverCap("messages_month", 4, 4).Is("error.details.resets_at", "2031-04-01T00:00:00Z")
		runaway.Get(budget).Want(200).Is("max_messages_month", 4).Is("usage", J{"messages_day": 1, "messages_month": 4}).
			Is("resets_at.messages_day", "2031-03-12T00:00:00Z")

		account.Put(budget, J{"max_messages_day": nil}).Want(200).Is("max_messages_month", nil)
		runaway.Queue(rig.Note())
		g.Idle()
		account.Get("/v1/account/usage").Want(200).Is("settled", 6).
			Is("by_day", []J{{"day": "2031-03-10", "settled": 4, "reserved": 0}, {"day": "2031-03-11", "settled": 2, "reserved": 0}}).
			Is("by_agent.*.agent_email", []string{runaway.Email, sibling.Email}).Is("by_agent.*.settled", []int{5, 1})
		account.Get("/v1/account/usage?from=2031-03-11").Is("settled", 2)
		account.Get("/v1/account/usage?from=11.3.2031").Refused(400, "invalid_filter")
	})
}

func TestAThousandRequestsOverSmallPools(t *testing.T) {
	// Not parallel: this one needs the machine.
	run := func(t *testing.T, g *Gateway) {
		g.SetClock(midMonth)
		caps := J{"max_messages_month": 150, "max_domains": 7, "max_agents": 8, "max_sends_minute": nil}
		agents := []rig.Agent{g.NewAgent(caps), g.NewAgent(caps)}
		answers := rig.Together(1000, func(i int) Response {
			// Each writes to the other, so that workers lock both accounts in both orders.
			agent, other := agents[i%2], agents[(i+1)%2]
			switch i / 2 % 10 {
			case 0:
				return agent.Post("/v1/domains", J{"domain": g.Unique("name") + ".test"})
			case 1:
				return agent.Post("/v1/agents", J{"email": g.Unique("bot") + "@" + rig.Shared})
			}
			return agent.Send(rig.Note(other.Email, "reader@outside.test"))
		})
		rig.Tally(t, answers, map[int]int{201: 28, 202: 150, 402: 822})
		g.Relay.Await(150)
		g.Idle()
		for _, agent := range agents {
			agent.List("").Items(75)
			wantEqual(t, "billed units", agent.Account.Billed(), 150)
		}
		wantLacks(t, g.Log(), `"ERROR"`)
	}
	t.Run("sqlite", func(t *testing.T) { run(t, rig.OnSQLite(t, rig.Options{Processes: true})) })
	t.Run("postgres", func(t *testing.T) { run(t, rig.OnPostgres(t, rig.Options{Processes: true, Servers: 4, Pool: 2})) })
}
