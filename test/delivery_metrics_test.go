package test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

// lifecycle is the reasons of one message's steps, and when it was created.
type lifecycle struct {
	createdAt time.Time
	reasons   []string
}

func lifecyclesOf(agent rig.Agent) (all []lifecycle) {
	for _, list := range []string{"direction=all&read_status=all&folder=all", "deleted=true"} {
		for _, id := range agent.List(list).At("items.*.id").([]any) {
			steps := agent.Get(agent.MessagePath(id.(string)) + "/lifecycle").Want(200)
			all = append(all, lifecycle{steps.Time("items.0.occurred_at"), strings.Fields(strings.Trim(fmt.Sprint(steps.At("items.*.reason_code")), "[]"))})
		}
	}
	return all
}

// wantCounters compares an answer with the lifecycles of the messages in a window.
func wantCounters(answer Response, all []lifecycle, start, end time.Time) {
	observations, messages, total := map[string]int{}, map[string]int{}, 0
	for _, l := range all {
		if l.createdAt.Before(start) || !l.createdAt.Before(end) {
			continue
		}
		total++
		for i, reason := range l.reasons {
			if observations[reason]++; slices.Index(l.reasons, reason) == i {
				messages[reason]++
			}
		}
	}
	answer.Want(200).Is("messages_in_window", total)
	for i, reason := range slices.Sorted(maps.Keys(messages)) {
		counter := fmt.Sprint("counters.", i)
		answer.Is(counter+".reason_code", reason).Is(counter+".observations", observations[reason]).Is(counter+".messages", messages[reason])
	}
	answer.Is(fmt.Sprint("counters.", len(messages)), nil)
}

func TestMetricsAgreeWithLifecyclesAndStatementsAndOutliveTheMail(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil).WithOwnKey()
		account, colleague := agent.Account, agent.Account.NewAgent()
		good, gone := newReceiver(t), newReceiver(t)
		gone.status.Store(http.StatusGone)
		good.subscribe(account, nil, "email.received")
		goneID := gone.subscribe(account, nil, "email.complained").Str("id")
		g.Relay.OnRcpt(func(to string) string {
			return map[string]string{"gone": "550 5.1.1 user unknown", "slow": "451 4.3.0 later"}[to[:4]]
		})
		held := func() string { return agent.Queue(rig.Plus(rig.Note(), J{"require_review": true})) }

		to := readers(4)
		_, copies := sendAndAwait(agent, to...)
		agent.Send(rig.Note(agent.Email)).Want(200)
		sendAndAwait(agent, colleague.Email)
		sendAndAwait(agent, colleague.Email, outsider)
		sendAndAwait(agent, "gone1@outside.test", "gone2@outside.test")
		agent.Receive(rig.Letter("Hello", 0))
		approved, rejected := held(), held()
		held()
		agent.Queue(inAnHour(g, "later@outside.test"))
		account.Post("/v1/account/suppressions", J{"address": "later@outside.test"}).Want(200)
		slow := agent.Queue(rig.Note("slow@outside.test"))
		agent.Await(slow, "delivery_detail", "later")
		rig.Eventually(t, "it is cancelled", func() bool { return agent.Delete(agent.MessagePath(slow)).Status == 200 })
		firstDay := g.Now()

		g.Advance(day)
		approve(colleague, approved, nil).Want(202)
		account.Post("/v1/reviews/"+rejected+"/reject", J{}).Want(200)
		for i, report := range []string{
			deliveryReport(to[0], "failed", "5.1.1"), deliveryReport(to[1], "failed", "5.1.1"), deliveryReport(to[2], "delivered", "2.0.0"), complaint(to[3]),
		} {
			wantEqual(t, "reply", g.Deliver("", report, copies[to[i]].From), "250")
		}
		g.Advance(7 * day)
		agent.Receive(rig.Letter("Later", 0))
		rig.Eventually(t, "all has ended", func() bool {
			m := account.Get("/v1/metrics")
			return m.Int("summary.review_expired_rejected")+m.Int("summary.suppressed") == 2 && m.Int("summary.submitted") == 5 && m.Int("webhooks.pending") == 0
		})

		own := lifecyclesOf(agent)
		all := append(lifecyclesOf(colleague), own...)
		checkWindows := func(path string, of []lifecycle) {
			for i, first := range of {
				start, end := first.createdAt, of[(i*5+3)%len(of)].createdAt
				if !start.Before(end) {
					start, end = end, start.Add(time.Microsecond)
				}
				wantCounters(account.Get(path+"?start="+start.Format(time.RFC3339Nano)+"&end="+end.Format(time.RFC3339Nano)), of, start, end)
			}
		}
		checkWindows(agent.Path+"/metrics", own)
		wantCounters(agent.Get(agent.Path+"/metrics").Is("agent_email", agent.Email), own, time.Time{}, g.Now().Add(day))

		const whole = "/v1/metrics?group_by=agent&bucket=day"
		before := account.Get(whole).Is("summary", J{
			"accepted": 10, "submitted": 5, "delivered": 1, "bounced_hard": 1, "bounced_soft": 0, "bounced_undetermined": 0, "complained": 1,
			"suppressed": 1, "loopback": 2, "send_failed": 2, "received": 5, "dmarc_pass": 0, "dmarc_fail": 0, "dmarc_none": 2, "dmarc_error": 0,
			"review_held": 3, "review_approved": 1, "review_rejected": 1, "review_expired_approved": 0, "review_expired_rejected": 1,
		})
		before.Is("rates", J{"delivered_rate": 1. / 8, "bounce_rate": 1. / 3, "complaint_rate": 1, "suppression_block_rate": 1. / 8}).
			Is("agents.*.agent_email", []string{agent.Email, colleague.Email}).Is("agents.1.rates.bounce_rate", nil).Is("reconstructed_observations", 0).
			Is("buckets.22.day", firstDay.Format(time.DateOnly)).Is("buckets.22.summary.bounced_hard", 1).Is("buckets.23.summary.accepted", 0).
			Is("buckets.30.summary.received", 1).Is("webhooks.success_rate", 5./6).Is("webhooks.endpoints_auto_disabled", 1).
			Is("webhooks.endpoints.*.delivered", []int{5, 0}).Is("webhooks.endpoints.*.endpoint_rejected", []int{0, 1}).
			Is("webhooks.endpoints.*.last_status_code", []int{204, 410}).Is("webhooks.endpoints.1.auto_disable_reason", "HTTP 410")
		account.Get("/v1/webhooks/"+goneID).Is("auto_disabled_reason", "HTTP 410")
		rig.Eventually(t, "the owner is told", func() bool {
			return slices.ContainsFunc(g.Relay.Mail(), func(m rig.Mail) bool { return m.Header("Subject") == "A webhook has been disabled" })
		})

		units := 0
		for i := range before.Len("counters") {
			if counter := fmt.Sprint("counters.", i); before.Str(counter+".stage")+" "+before.Str(counter+".outcome") == "submission accepted" {
				units += before.Int(counter + ".observations")
			}
		}
		account.Get("/v1/account/statements").Is("items.0.units", units).Is("items.0.units", 9).Is("items.0.received", 5)

		wantContains(t, shellOf(account.Client).ok("metrics", "--by-agent"), "1 (33.33%): 1 hard", colleague.Email, "1 rejected")
		wantContains(t, shellOf(agent.Client).ok("metrics", "--since", "2031-01-01", "--until", "2031-04-01"), agent.Email, "5, of which 2 stayed")
		signInToConsole(g, account.Key).get("/delivery?agent="+agent.Email).want(200, "33.33%", "10 accepted, 3 bounced or failed")
		tools := overHTTP(agent.Client)
		tools.call("get_agent_metrics", J{}).Is("summary.accepted", 10)
		wantEqual(t, "whether the agent is shown that tool", tools.tools()["get_agent_metrics"].JSON != nil, false)

		account.Delete(agent.Path + forGood).Want(200)
		account.Get(whole).Is("summary", before.At("summary")).Is("agents", before.At("agents"))
		checkWindows("/v1/metrics", all)
	})
}

// checkMetrics is for a stored database whose server has just started. Its queued send may be tried again at any moment.
func (h holdings) checkMetrics(g *Gateway, isUpgraded bool) {
	agent := h.agent(g)
	var metrics Response
	var all []lifecycle
	rig.Eventually(g.T, "the metrics stand still", func() bool {
		metrics, all = agent.Get(agent.Path+"/metrics"), lifecyclesOf(agent)
		return covers(metrics.At("counters"), agent.Get(agent.Path+"/metrics").At("counters"))
	})
	wantCounters(metrics, all, time.Time{}, g.Now().Add(day))
	wantEqual(g.T, "whether it has reconstructed steps", metrics.Int("reconstructed_observations") > 0, isUpgraded)
	agent.Account.Get("/v1/metrics").Is("summary.accepted", 4).Is("summary.submitted", 1).Is("summary.review_held", 1)
}

func TestDeletingASendHidesNoReportFromTheRamp(t *testing.T) {
	rig.Each(t, withEveryProvider(), func(t *testing.T, g *Gateway) {
		startStandIns(t, g)
		bySMTP := func(sent rig.Mail, report string) { wantEqual(t, "reply", g.Deliver("", report, sent.From), "250") }
		to := readers(20)
		var accounts []rig.Account
		var cleanDays []int
		for _, c := range []struct {
			hide   func(agent rig.Agent, id string)
			report func(copies map[string]rig.Mail)
			clean  int
		}{
			// One bounce in twenty is allowed, however often it is reported.
			{purge, func(copies map[string]rig.Mail) {
				bySMTP(copies[to[0]], deliveryReport(to[0], "failed", "5.1.1"))
				bySMTP(copies[to[0]], deliveryReport(to[0], "failed", "5.1.1"))
				bySMTP(copies[to[1]], deliveryReport(to[1], "failed", "5.2.2"))
			}, 1},
			{purge, func(copies map[string]rig.Mail) {
				bySMTP(copies[to[0]], deliveryReport(to[0], "failed", "5.1.1"))
				postToSendGrid(g, sendGridEvent(deadBounce, copies[to[1]], to[1])).Want(200)
			}, 0},
			{func(agent rig.Agent, _ string) { agent.Delete(agent.Path + forGood).Want(200) }, func(copies map[string]rig.Mail) {
				bySMTP(copies[to[0]], complaint(to[0]))
				wantPrefix(t, g.Deliver("", rig.Letter("No report", 0), copies[to[0]].From), "550")
			}, 0},
		} {
			agent := onPlan(g, withRamp)
			id, copies := sendAndAwait(agent, to...)
			c.hide(agent, id)
			c.report(copies)
			accounts, cleanDays = append(accounts, agent.Account), append(cleanDays, c.clean)
		}
		g.Advance(12 * day)
		for i, account := range accounts {
			account.Get("/v1/account").Is("daily_limit.clean_active_days", cleanDays[i])
		}
		rig.Eventually(t, "the copies are forgotten", func() bool { return g.Count(`SELECT COUNT(*) FROM purged_copies`) == 0 })
	})
}

func TestWhatLaterClientsSendAndExpect(t *testing.T) {
	g := rig.OnSQLite(t, usual)
	agent, name := g.NewAgent(nil), strings.Repeat("日", 340)+".txt"
	withName := func(name string) J {
		return rig.Plus(rig.Note(agent.Email), J{"attachments": []J{{"filename": name, "content_type": "text/plain", "data": "aGk="}}})
	}
	agent.Send(withName("a"+name)).Refused(400, "invalid_attachment")
	agent.Send(withName(name)).Want(200)
	agent.Message(agent.List("").Str("items.0.id")).Is("attachments.0.filename", name)

	agent.Post("/v1/domains", J{"domain": "brief.test"}).Want(201)
	for range 2 {
		agent.With("Idempotency-Key", "once").Delete("/v1/domains/brief.test?confirm=DELETE").Want(200).Is("domain", "brief.test").Is("sending_teardown", "confirmed")
	}

	agent.Get("/v1/account").Is("read_only", nil)
	g.Admin.Patch(adminPath(agent.Account), J{"status": "suspended"}).Want(200)
	agent.Get("/v1/account").Is("read_only", true)
}
