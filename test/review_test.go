package test

import (
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func approve(agent rig.Agent, id string, edits J) Response {
	return agent.Post("/v1/reviews/"+id+"/approve", rig.Plus(J{}, edits))
}

func TestConcurrentApprovalsKeepTheCap(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(J{"max_messages_month": 3})
		agent.HoldEverything(nil)
		held := rig.Together(10, func(int) Response { return agent.Send(rig.Note()) })
		rig.Tally(t, held, map[int]int{202: 10})[202][0].Is("status", "pending_review").Has("approval_expires_at", "2031-03-17")
		agent.Account.Uses("messages_month", 0)

		answers := rig.Together(10, func(i int) Response { return approve(agent, held[i].Str("message_id"), nil) })
		for _, refused := range rig.Tally(t, answers, map[int]int{202: 3, 402: 7})[402] {
			refused.OverCap("messages_month", 3, 3)
		}
		agent.Get("/v1/reviews").Items(7).Is("items.0.review_status", "pending_review").Is("items.0.hold_reason.code", "recipient_gate")
		g.Idle()
		g.Relay.Await(3)
	})
}

func TestOutboundGates(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		account := g.NewAccount(nil)
		account.OwnDomain("firm.test")
		agent := account.NewAgentAt("desk@firm.test")
		path := agent.Path + "/protection"
		defaults := J{"gate": J{"policy": "open", "action": "flag", "allowlist": []string{}}, "scan": J{"sensitivity": "off"}}
		agent.Get(path).Is("outbound", defaults).Is("holds", J{"ttl_seconds": 604800, "on_expiry": "reject", "suppress_notifications": false})

		agent.Protect(nil, J{"policy": "allowlist", "action": "block", "allowlist": []string{" Friend@Outside.test "}}, nil)
		agent.Send(rig.Note("FRIEND@outside.test")).Want(202)
		agent.Send(rig.Plus(rig.Note("friend@outside.test"), J{"bcc": []string{"foe@outside.test"}})).Refused(403, "blocked_by_policy")
		agent.Send(rig.Note(agent.Email)).Refused(403, "blocked_by_policy")
		agent.Post(agent.Path+"/test", nil).Refused(403, "blocked_by_policy")
		agent.List("direction=outbound").Items(1)

		agent.Protect(nil, J{"policy": "domain"}, nil)
		agent.Message(agent.Queue(rig.Note("colleague@firm.test"))).Is("flagged", nil)
		agent.Await(agent.Queue(rig.Note("a@notfirm.test")), "delivery_status", "sent").Is("flagged", true).Has("flag_reason", "a@notfirm.test")

		with := func(part string, value J) Response {
			return agent.Put(path, rig.Plus(rig.Plus(J{}, openProtection), J{part: value}))
		}
		with("outbound", J{"gate": J{"policy": "allowlist", "allowlist": []string{"outside.test"}}, "scan": J{}}).Refused(400, "invalid_request")
		with("holds", J{"ttl_seconds": 604801}).Refused(400, "invalid_request")
		with("holds", J{"ttl_seconds": 0}).Want(200).Is("holds.ttl_seconds", 0).Is("outbound", defaults)
		wantEqual(t, "units", account.Get("/v1/account").Int("usage.messages_month"), 3)
	})
}

func TestApprovingWithEdits(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(J{"max_messages_month": 2})
		agent.HoldEverything(nil)
		id := agent.Queue(rig.Plus(rig.Note("Réader <reader@outside.test>"), J{
			"text": "the secret", "html": "<p>the secret</p>", "bcc": []string{"leak@outside.test"},
			"attachments": []J{{"filename": "kept.txt", "content_type": "text/plain", "data": "a2VwdA=="}},
		}))
		agent.Get("/v1/reviews/"+id).Want(200).Is("body.text", "the secret").Is("raw_message", nil).Is("bcc", []string{"leak@outside.test"})
		agent.Delete(agent.MessagePath(id)).Refused(409, "message_held")
		approve(agent.WithOwnKey(), id, nil).Refused(403, "forbidden")
		approve(agent, id, J{"subject": "a\nb"}).Refused(400, "invalid_request")
		approve(agent, id, J{"cc": []string{"third@outside.test"}}).OverCap("messages_month", 2, 0)
		agent.Message(id).Is("review_status", "pending_review").Is("cc", []string{})

		keyed, edits := agent, J{"text": "redacted", "subject": "Edited", "bcc": []string{}}
		keyed.Client = agent.With("Idempotency-Key", "approve-1")
		for _, answer := range rig.Together(4, func(int) Response { return approve(keyed, id, edits) }) {
			answer.Want(202).Is("edited", true).Is("status", "accepted")
		}
		approve(agent, id, nil).Refused(409, "message_not_pending")
		mail := g.Relay.Await(1)[0]
		wantEqual(t, "recipients", strings.Join(mail.To, " "), "reader@outside.test")
		wantContains(t, string(mail.Raw), "redacted", "kept.txt", "a2VwdA==", "Subject: Edited", "To: =?utf-8?")
		wantLacks(t, string(mail.Raw), "secret")
		agent.Await(id, "delivery_status", "sent").Is("review_status", "sent").Is("subject", "Edited")
		agent.Account.Uses("storage_bytes", len(mail.Raw))

		approve(agent, agent.Queue(rig.Note(agent.Email)), nil).Want(200).Is("status", "sent").Is("method", "loopback")
		agent.List("").Items(1)

		approve(agent, agent.Post(agent.Path+"/test", nil).Str("message_id"), J{"text": "In the server's name."}).Refused(400, "invalid_request")
		agent.Account.SetLimits(J{"max_messages_month": nil})
		invite := []J{{"filename": "a.ics", "content_type": "text/calendar; method=REQUEST", "data": "eA=="}}
		approve(agent, agent.Queue(rig.Plus(rig.Note(), J{"text": "the secret", "attachments": invite})), J{"html": "<p>redacted</p>"}).Want(202)
		wantLacks(t, string(g.Relay.Await(2)[1].Raw), "secret")
		wantContains(t, string(g.Relay.Mail()[1].Raw), "method=REQUEST")
	})
}

func TestAHoldKeepsItsSchedule(t *testing.T) {
	each(t, usual, func(_ *testing.T, g *Gateway) {
		agent := g.NewAgent(J{"max_messages_month": 0})
		agent.HoldEverything(nil)
		early, late := agent.Queue(inAnHour(g)), agent.Queue(inAnHour(g))
		agent.Get("/v1/scheduled-messages").Items(0)
		approve(agent, early, J{"to": []string{agent.Email}}).Refused(400, "invalid_request")
		approve(agent, early, nil).Want(202).Is("status", "scheduled")
		agent.Get("/v1/scheduled-messages").Items(1)

		agent.Account.SetLimits(J{"max_messages_month": 2})
		g.Advance(time.Hour)
		agent.Await(early, "delivery_status", "sent")
		agent.Message(late).Is("review_status", "pending_review")
		approve(agent, late, nil).Want(202).Is("status", "accepted")
		agent.Account.Uses("messages_month", 2)
	})
}

func TestExpiry(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		hold := func(limits J, onExpiry string) (rig.Agent, string) {
			agent := g.NewAgent(limits)
			agent.HoldEverything(J{"ttl_seconds": 3600, "on_expiry": onExpiry})
			return agent, agent.Queue(rig.Note())
		}
		strict, rejected := hold(nil, "reject")
		lenient, approved := hold(nil, "approve")
		broke, unaffordable := hold(J{"max_messages_month": 0}, "approve")
		spent, delayed := hold(J{"max_messages_day": 0}, "approve")
		away, paused := hold(nil, "reject")
		away.Delete(away.Path + "?confirm=DELETE").Want(200)
		away.Get("/v1/reviews").Items(0)
		approve(away, paused, nil).Refused(404, "not_found")

		g.Advance(2 * time.Hour)
		approve(strict, rejected, nil).Refused(409, "message_not_pending")
		strict.Await(rejected, "review_status", "review_expired_rejected").Is("delivery_status", nil)
		lenient.Await(approved, "delivery_status", "sent").Is("review_status", "review_expired_approved")
		broke.Await(unaffordable, "review_status", "review_expired_rejected").Has("rejection_reason", "messages_month")
		spent.Await(delayed, "deferred_until", "2031-03-11").Is("review_status", "pending_review")

		away.Post(away.Path+"/restore", nil).Want(200)
		left := away.Get("/v1/reviews").Items(1).Time("items.0.approval_expires_at").Sub(g.Now())
		wantEqual(t, "hours left after the restore", left.Round(time.Hour), time.Hour)

		spent.Account.SetLimits(J{"max_messages_day": 1})
		g.Advance(day)
		spent.Await(delayed, "delivery_status", "sent")
		g.Relay.Await(2)
	})
}

func TestOneDecisionWins(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		agent.HoldEverything(J{"ttl_seconds": 60, "on_expiry": "approve"})
		var ids []string
		for range 30 {
			ids = append(ids, agent.Queue(rig.Note()))
		}
		g.Advance(time.Minute)
		sent := 0
		for _, id := range ids {
			time.Sleep(20 * time.Millisecond) // so that the sweep for expired holds falls among the rounds
			answers := rig.Together(4, func(i int) Response {
				return agent.Post("/v1/reviews/"+id+[]string{"/approve", "/reject"}[i%2], J{})
			})
			outcome := agent.Message(id).Str("review_status")
			rig.Tally(t, answers, map[string]map[int]int{
				"sent": {202: 1, 409: 3}, "review_rejected": {200: 1, 409: 3}, "review_expired_approved": {409: 4},
			}[outcome])
			if outcome != "review_rejected" {
				sent++
			}
		}
		g.Idle()
		g.Relay.Await(sent)
		agent.Account.Uses("messages_month", sent)
	})
}
