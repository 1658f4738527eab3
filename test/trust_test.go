package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

// onPlan returns an agent of a new account, on a new plan with these safeguards.
func onPlan(g *Gateway, safeguards J) rig.Agent {
	g.T.Helper()
	agent, code := g.NewAgent(nil), g.Unique("plan")
	g.Admin.Patch("/admin/v1/plans/"+code, safeguards).Want(200)
	g.Admin.Patch(adminPath(agent.Account), J{"plan": code}).Want(200)
	return agent
}

var withRamp = J{"sending_ramp": true}

func ownerOf(account rig.Account) string { return account.Get("/v1/account").Str("user.email") }

func TestARampsFirstDayGivesExactlyTwenty(t *testing.T) {
	const tries = 40
	accepted := func(g *Gateway, answers []Response) int {
		for _, refused := range rig.Tally(g.T, answers, map[int]int{202: 20, 402: 20})[402] {
			refused.OverCap("messages_day", 20, 20).Is("error.details.daily_limit.used", 20)
		}
		return 20
	}
	paths := map[string]func(g *Gateway, agent rig.Agent) int{
		"sends": func(g *Gateway, agent rig.Agent) int {
			return accepted(g, rig.Together(tries, func(int) Response { return agent.Send(rig.Note()) }))
		},
		"submission": func(g *Gateway, agent rig.Agent) (n int) {
			for _, reply := range submitTogether(agent, tries, func(i int) string { return written(agent.Email, fmt.Sprint("ramp", i)) }) {
				if strings.HasPrefix(reply, "250") {
					n++
				} else if !strings.HasPrefix(reply, "452 4.7.0 limit_exceeded") {
					g.T.Errorf("the reply is %q", reply)
				}
			}
			return n
		},
		"drafts": func(g *Gateway, agent rig.Agent) int {
			drafts := rig.Together(tries, func(int) Response { return writeDraft(agent, rig.Note()) })
			return accepted(g, rig.Together(tries, func(i int) Response { return agent.Post(draftPath(agent, drafts[i])+"/send", nil) }))
		},
		"approvals": func(g *Gateway, agent rig.Agent) int {
			agent.HoldEverything(nil)
			held := rig.Together(tries, func(int) string { return agent.Queue(rig.Note()) })
			return accepted(g, rig.Together(tries, func(i int) Response { return approve(agent, held[i], nil) }))
		},
		"schedules": func(g *Gateway, agent rig.Agent) int {
			rig.Together(tries, func(int) string { return agent.Queue(inAnHour(g)) })
			g.Advance(time.Hour + time.Minute)
			g.Idle()
			return tries - agent.Get("/v1/scheduled-messages").Len("items")
		},
	}
	each(t, withSubmission, func(t *testing.T, g *Gateway) {
		for path, send := range paths {
			agent, before := onPlan(g, withRamp), len(g.Relay.Mail())
			wantEqual(t, "accepted by "+path, send(g, agent), 20)
			g.Idle()
			wantEqual(t, "copies by "+path, len(g.Relay.Mail())-before, 20)
			agent.Get("/v1/account").Is("daily_limit.used", 20).Is("daily_limit.limit", 20)
		}
		g.Advance(day) // The schedules that waited for midnight now leave.
		g.Relay.Await(20*len(paths) + 20)
	})
}

func TestARampGrowsWithCleanDays(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := onPlan(g, withRamp)
		account, colleague, stranger := agent.Account, agent.Account.NewAgent(), g.NewAgent(nil)
		stands := func(limit, used, days int) Response {
			t.Helper()
			return account.Get("/v1/account").Is("daily_limit.limit", limit).Is("daily_limit.used", used).Is("daily_limit.clean_active_days", days)
		}
		stranger.Get("/v1/account").Is("daily_limit", nil)
		g.Relay.OnRcpt(func(to string) string {
			return map[string]string{"gone": "550 5.1.1 user unknown", "full": "552 5.2.2 mailbox full"}[to[:4]]
		})

		// Its own agents and its owner count for nothing, either way. A unit that is released is free again.
		sendAndAwait(agent, colleague.Email, strings.ToUpper(ownerOf(account)), stranger.Email, "full@outside.test")
		stands(20, 1, 0).Is("usage.messages_day", 3)
		g.Advance(day)
		_, copies := sendAndAwait(agent, readers(20)...)
		agent.Send(rig.Note(colleague.Email, stranger.Email)).OverCap("messages_day", 20, 20)
		sendAndAwait(agent, colleague.Email, ownerOf(account))
		account.Get("/v1/account/attention").Has("items.0.summary", "outside")

		g.Advance(day)
		stands(88, 0, 1).Is("daily_limit.shared_limit", 50)
		sendAndAwait(agent, readers(50)...)
		agent.Send(rig.Note()).OverCap("messages_day", 50, 50).Has("error.message", "shared domain")
		account.OwnDomain("ramp.test")
		account.Get("/v1/domains/ramp.test").Is("sending_ramp.status", "account_managed")
		own := account.NewAgentAt("desk@ramp.test")
		own.Send(rig.Note(readers(39)...)).OverCap("messages_day", 88, 50)
		sendAndAwait(own, readers(38)...)

		g.Advance(day)
		stands(156, 0, 2)
		sendAndAwait(agent, "gone@outside.test", outsider)
		late := "reader7@outside.test"
		agent.Delete(agent.Path + "?confirm=DELETE").Want(200) // The trash hides no complaint.
		wantEqual(t, "reply", g.Deliver("", complaint(late), copies[late].From), "250")
		wantPrefix(t, g.Deliver("", rig.Letter("No report", 0), copies[late].From), "550")
		agent.Post(agent.Path+"/restore", nil).Want(200)
		g.Advance(10 * day) // The day of the bounce earned nothing, and the complaint spoilt another.
		sendAndAwait(agent, outsider)
		stands(88, 1, 1)

		sh := shellOf(g.Admin)
		sh.ok("admin", "accounts", "update", account.ID, "--ramp-floor", "500")
		wantContains(t, sh.ok("admin", "accounts", "get", account.ID), "1 of 500 outside recipients")
		account.SetLimits(J{"max_messages_day": 300})
		stands(300, 1, 1)

		g.Exec(`UPDATE charges SET outside_settled = 0 WHERE agent = $1`, own.Email)
		g.Exec(`UPDATE meters SET settled = settled + 5 WHERE resource = 'shared_day'`)
		wantContains(t, fmt.Sprint(g.Admin.Get("/admin/v1/audit").At("drift.*.resource")), "ramp_charge", "outside_day", "shared_day")
		g.Admin.Post("/admin/v1/audit/repair", nil).Want(200)
		stands(300, 1, 1).Is("daily_limit.shared_used", 1)

		g.Advance(800 * day)
		rig.Eventually(t, "its charges are rolled up", func() bool {
			g.Advance(time.Minute) // A roll-up that looked before the statement was closed rests for that long.
			return g.Count(`SELECT COUNT(*) FROM charges WHERE message_id NOT LIKE 'sum %'`) == 0
		})
	})
}

func TestAPlanCanNeedTheOperatorsApproval(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		const route, refusal = "/v1/account/sending-access/request", "external_sending_not_enabled"
		agent, free, sh := onPlan(g, J{"sending_approval": true}), g.NewAgent(nil), shellOf(g.Admin)
		account, owner := agent.Account, ownerOf(agent.Account)
		request := J{"use_case": "Receipts", "recipients": "Our customers", "expected_daily_volume": 40}
		free.Post(route, request).Refused(501, "not_implemented")
		agent.Get(route).Refused(404, "not_found")
		agent.Get("/v1/account").Is("sending_access.shared_external_approved", false)
		for _, body := range []J{rig.Note(owner, outsider), rig.Note(free.Email), inAnHour(g)} {
			agent.Send(body).Refused(403, refusal).Has("error.details.allowed_recipients.0", "owner")
		}
		sendAndAwait(agent, account.NewAgent().Email, owner)

		answers := rig.Together(6, func(int) Response { return agent.Post(route, request) })
		rig.Tally(t, answers, map[int]int{201: 1, 200: 5})
		g.Admin.Get("/admin/v1/attention").Is("items.0.kind", "approval")
		wantContains(t, sh.ok("admin", "accounts", "requests"), owner, "Receipts")
		sh.ok("admin", "accounts", "decline", account.ID)
		wantContains(t, string(g.Relay.Await(2)[1].Raw), "may not write to the outside")
		agent.Get(route).Is("state", "declined")
		g.Admin.Get("/admin/v1/sending-access-requests").Items(0)

		shellOf(agent.Client).ok("sending-access", "request", "--use-case", "Receipts", "--recipients", "Buyers", "--daily-volume", "5")
		sh.ok("admin", "accounts", "decline", account.ID)
		signInToConsole(g, agent.Key).fill("/account", "/account/sending-access", "use_case", "Receipts <b>", "recipients", "Buyers", "expected_daily_volume", "1,000").leadsTo("/account")
		operator, page := signInToConsole(g, g.Admin.Key), "/operator/accounts/"+account.ID
		operator.get(page).want(200, "Receipts", "1,000")
		operator.fill(page, page+"/approval", "approve", "on").leadsTo(page)
		agent.Get(route).Is("state", "approved")
		agent.Post(route, request).Refused(409, "conflict")

		// Mail that waits loses its way out with the approval, but for the owner's copy.
		g.Relay.OnRcpt(func(string) string { return "451 4.2.0 mailbox busy" })
		queued, scheduled := agent.Queue(rig.Note(outsider, owner)), agent.Queue(inAnHour(g))
		rig.Eventually(t, "both have been tried", func() bool { return g.Count(`SELECT COUNT(*) FROM deliveries WHERE retry_at IS NOT NULL`) == 2 })
		sh.ok("admin", "accounts", "decline", account.ID)
		g.Relay.OnRcpt(func(string) string { return "" })
		g.Advance(2 * time.Hour)
		agent.Await(scheduled, "delivery_status", "failed")
		g.Idle()
		for _, id := range []string{queued, scheduled} {
			wantContains(t, fmt.Sprint(agent.Get(agent.MessagePath(id)+"/lifecycle").At("items.*.reason_code")), "submission."+refusal)
		}
		wantEqual(t, "billed units", account.Billed(), 3)
		agent.Post(route, request).Refused(429, "rate_limited")
		g.Advance(30 * day)
		agent.Post(route, request).Want(201)

		// An address that the account only claims is a stranger's.
		account.Patch("/v1/account", J{"email": "stranger@outside.test"}).Want(200)
		agent.Send(rig.Note("stranger@outside.test")).Refused(403, refusal)
	})
}

func TestAPlanCanNeedOutgoingScreening(t *testing.T) {
	each(t, withSubmission, func(t *testing.T, g *Gateway) {
		agent := onPlan(g, J{})
		plan := agent.Get("/v1/account").Is("outbound_scan", nil).Str("plan_code")
		wantContains(t, shellOf(g.Admin).ok("admin", "plans", "set", plan, "--outbound-scan", "Medium", "--sending-ramp"), "ramp, scan=medium")
		wantLacks(t, shellOf(g.Admin).ok("admin", "plans", "set", plan, "--no-sending-ramp"), "ramp")
		agent.Protect(nil, nil, J{"on_expiry": "approve", "ttl_seconds": 60}) // Its own scans are off.
		agent.Get("/v1/account").Is("outbound_scan", "medium")
		secret := "The key is " + agent.Key
		held := agent.Send(rig.Plus(rig.Note(), J{"text": secret})).Is("status", "pending_review").Str("message_id")
		g.Advance(2 * time.Minute)
		agent.Await(held, "state", "expired")
		acceptedAs(t, "held for review", agent.Submitter().Submit(agent.Email, written(agent.Email, "leak")+secret+"\r\n", outsider))
		agent.Await(agent.Queue(rig.Note()), "delivery_status", "sent")
	})
}

func TestTheOperatorCancelsASuspendedAccountsMail(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent, other := g.NewAgent(nil), g.NewAgent(nil)
		account, cancel := agent.Account, adminPath(agent.Account)+"/cancel-sending"
		g.Relay.OnRcpt(func(string) string { return "451 4.2.0 mailbox busy" })
		waiting := rig.Together(40, func(int) string { return agent.Queue(inAnHour(g)) })
		waiting = append(waiting, agent.Queue(rig.Note(readers(3)...)))
		agent.Protect(J{"policy": "allowlist", "action": "review"}, J{"policy": "allowlist", "action": "review"}, nil)
		agent.Queue(rig.Note())
		wantEqual(t, "reply", g.Deliver("a@sender.test", rig.Letter("held", 0), agent.Email), "250")
		kept := other.Queue(inAnHour(g))

		g.Admin.Post(cancel, nil).Refused(409, "conflict")
		setStatus(account, "suspended")
		g.Advance(10 * time.Minute)
		awaitPaused(g, 3)
		wantContains(t, shellOf(g.Admin).ok("admin", "accounts", "cancel-sending", account.ID), "42 messages")
		page := "/operator/accounts/" + account.ID
		signInToConsole(g, g.Admin.Key).fill(page, page+"/cancel-sending").leadsTo(page)
		g.Admin.Get("/admin/v1/changes?action=sending.cancelled").Items(1)

		g.Relay.OnRcpt(func(string) string { return "" })
		setStatus(account, "active")
		g.Advance(time.Hour)
		other.Await(kept, "delivery_status", "sent")
		g.Idle()
		wantEqual(t, "copies", len(g.Relay.Mail()), 1)
		agent.Message(waiting[40]).Is("delivery_status", "failed").Has("delivery_detail", "operator")
		account.Uses("messages_month", 0)
		account.Get("/v1/reviews").Items(1).Is("items.0.direction", "inbound")
	})
}

func TestADeletedAccountWaitsInTheTrash(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		endpoint, sh := newReceiver(t), shellOf(g.Admin)
		subscribeOperator(g, endpoint, "account.deleted", "account.restored")
		agent := g.NewAgent(nil)
		account, path, owner := agent.Account, adminPath(agent.Account), ownerOf(agent.Account)
		account.OwnDomain("leaving.test")
		account.NewAgentAt("desk@leaving.test")
		newReceiver(t).subscribe(account, nil, "email.bounced")
		earlier := account.NewAgent()
		earlier.Delete(earlier.Path + "?confirm=DELETE").Want(200)
		received := agent.Receive(rig.Letter("kept", 0))
		sendAndAwait(agent)
		own, browser := agent.WithOwnKey(), signInToConsole(g, agent.Key)
		g.Admin.Post(path+"/sign-in-links", nil).Want(201)
		account.Post("/v1/members", J{"email": "colleague@outside.test", "role": "admin"}).Want(201)
		colleague := signInByLetter(g, awaitLetters(g, "colleague@outside.test", 1)[0])
		g.Relay.OnRcpt(func(string) string { return "451 4.2.0 mailbox busy" })
		queued, scheduled := agent.Queue(rig.Note()), agent.Queue(inAnHour(g))
		agent.Await(queued, "delivery_detail", "busy")

		// No key that is being made survives.
		answers := rig.Together(8, func(i int) Response {
			if i == 4 {
				return account.Delete("/v1/account?confirm=DELETE")
			}
			return account.Post("/v1/account/api-keys", J{})
		})
		answers[4].Want(200).Is("mode", "trash").Is("user_deleted", false).Is("messages_deleted", 0).Has("purge_after", "2031-04-09")
		wantEqual(t, "keys and links left", g.Count(`SELECT (SELECT COUNT(*) FROM api_keys WHERE account_id = $1 AND revoked_at IS NULL)
			+ (SELECT COUNT(*) FROM sign_ins WHERE account_id = $1)`, account.ID), 0)
		for _, server := range g.Servers {
			own.On(server).Get("/v1/account").Refused(401, "unauthorized")
		}
		browser.get("/").leadsTo("/sign-in")
		colleague.get("/").leadsTo("/sign-in")
		wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("late", 0), agent.Email), "550")
		for _, route := range []string{"/api-keys", "/sign-in-links"} {
			g.Admin.Post(path+route, nil).Refused(404, "not_found")
		}
		g.Admin.Post("/admin/v1/domains/leaving.test/verify", nil).Refused(404, "not_found")
		g.Admin.Post("/admin/v1/accounts", J{"email": owner}).Refused(409, "conflict").Has("error.message", "trash")
		endpoint.await(1)[0].Is("account_id", account.ID).Is("data.mode", "trash")
		wantLacks(t, sh.ok("admin", "accounts"), account.ID)
		wantContains(t, sh.ok("admin", "accounts", "--trash", "--search", strings.ToUpper(owner[:7])), account.ID, "deleted")

		g.Relay.OnRcpt(func(string) string { return "" })
		g.Advance(20 * day)
		page := "/operator/accounts/" + account.ID
		signInToConsole(g, g.Admin.Key).fill(page, page+"/restore").leadsTo(page)
		endpoint.await(2)[1].Is("type", "account.restored")
		g.Admin.Post(path+"/restore", nil).Refused(409, "not_in_trash")
		own.Get("/v1/account").Refused(401, "unauthorized")
		agent.Key = g.Admin.Post(path+"/api-keys", nil).Want(201).Str("key")
		agent.Get("/v1/agents").Is("items.*.domain_verified", []bool{false, true})
		agent.Message(received).Is("subject", "kept")
		agent.Get("/v1/webhooks").Is("items.*.enabled", []bool{false})
		g.Idle()
		for _, id := range []string{queued, scheduled} {
			agent.Message(id).Is("delivery_status", "failed")
		}
		wantEqual(t, "copies, with the invitation", len(g.Relay.Mail()), 2)

		sh.ok("admin", "accounts", "delete", account.ID)
		g.Advance(30*day + time.Minute)
		rig.Eventually(t, "it is purged", func() bool { return g.Admin.Get(path).Status == 404 })
		endpoint.await(4)[3].Is("data.mode", "permanent")
		wantEqual(t, "messages", g.Count(`SELECT COUNT(*) FROM messages`), 0)

		// What an account sent outlasts even a permanent deletion, and what it received does not.
		spammer := g.NewAgent(nil)
		spammer.Receive(rig.Letter("private", 0))
		sent, _ := sendAndAwait(spammer)
		spammer.Delete("/v1/account"+forGood).Want(200).Is("mode", "permanent").Is("user_deleted", true).Is("messages_deleted", 2)
		g.Admin.Get("/admin/v1/events?account_id="+spammer.Account.ID).Is("items.*.type", []string{"account.deleted", "email.sent"}).
			Is("items.1.data.message_id", sent)
		g.Admin.Post(adminPath(spammer.Account)+"/restore", nil).Refused(404, "not_found")
	})
}

func TestTheOperatorsPagesFindAndName(t *testing.T) {
	each(t, rig.Options{Stripe: true, Flags: withWebhooks.Flags}, func(t *testing.T, g *Gateway) {
		agent, other, u := setCustomer(g.NewAgent(nil), "cus_100%"), g.NewAgent(nil), signInToConsole(g, g.Admin.Key)
		owner := ownerOf(agent.Account)
		g.Admin.Get("/admin/v1/accounts?q=%25").Is("items.*.id", []string{agent.Account.ID})
		u.get("/operator/accounts?q=CUS_100").want(200, owner)
		u.fill("/operator/plans", "/operator/plans?edit=", "code", "new", "sending_ramp", "on", "outbound_scan", "low").leadsTo("/operator/plans")
		g.Admin.Get("/admin/v1/plans").Is("items.0.sending_ramp", true).Is("items.0.sending_approval", false).Is("items.0.outbound_scan", "low")
		g.Advance(day)
		g.Admin.Patch(adminPath(agent.Account), J{"plan": "new"}).Want(200)
		page := "/operator/accounts/" + agent.Account.ID
		u.fill(page, page, "sending_ramp_floor", "1,200").leadsTo(page)
		u.get(page).want(200, "To the outside today", "1,200")
		u.get("/operator/statements?account="+owner).want(200, owner, "default, then new from 11 Mar 2031")
		u.get("/operator/statements?account=nobody").want(404, "No such account", "Periods that end from")

		u.fill("/operator/webhooks", "/operator/webhooks", "url", newReceiver(t).url).want(200, "whsec_")
		hook := "/operator/webhooks/" + g.Admin.Get("/admin/v1/webhooks").Items(1).Str("items.0.id")
		u.fill(hook, hook+"/test").leadsTo(hook)
		signInToConsole(g, agent.Key).get(hook).want(403)
		u.get("/webhooks").want(403)
		u.fill(hook, hook+"/delete").leadsTo("/operator/webhooks")

		sendAndAwait(other)
		g.Stripe.Drain()
		report := "/operator/stripe/" + g.Admin.Get("/admin/v1/stripe/reports").Items(1).Str("items.0.id")
		u.get("/operator/stripe?status=unassigned").want(200, ownerOf(other.Account))
		u.fill("/operator/stripe", report+"/resend").want(409, "no external_id")
		u.fill("/operator/stripe", report+"/dismiss").leadsTo("/operator/stripe")
	})
}
