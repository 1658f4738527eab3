package test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/test/rig"
)

// Load can only make these sends later, and the test asks that they are not early.
func TestAMailboxKeepsItsPace(t *testing.T) {
	each(t, rig.Options{NoRelay: true, Flags: withMailboxes.Flags}, func(t *testing.T, g *Gateway) {
		brisk, briskHost := connectStandIn(g, nil, J{"max_sends_minute": 120})
		started := time.Now()
		for range 5 {
			brisk.Queue(rig.Note(readers(2)...))
		}
		briskHost.SMTP.Await(5)
		wantEqual(t, "five messages took four intervals", time.Since(started) >= 2*time.Second, true)
	})
}

func TestAMailboxSendsAMessageInOneTransaction(t *testing.T) {
	const (
		ann, bob, hidden = "ann@outside.test", "bob@outside.test", "hidden@outside.test"
		dead, busy       = "dead@outside.test", "busy@outside.test"
	)
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		agent, standIn := connectStandIn(g, nil, nil)
		var seen sync.Map
		var takesRepeats, isFree atomic.Bool
		standIn.SMTP.OnData(func(m rig.Mail) string {
			if _, again := seen.LoadOrStore(m.Header("Message-ID"), true); again && !takesRepeats.Load() {
				return "554 5.2.0 STOREDRV.Submission.Exception:MapiExceptionDuplicateDelivery"
			}
			return ""
		})
		standIn.SMTP.OnRcpt(func(to string) string {
			switch {
			case to == dead:
				return "550 5.1.1 no such user"
			case to == busy && !isFree.Load():
				return "450 4.2.0 greylisted"
			}
			return ""
		})
		id := agent.Queue(rig.Plus(rig.Note(dead, ann), J{"cc": []string{bob}, "bcc": []string{hidden}}))
		agent.Await(id, "delivery_status", "failed").Is("recipients.*.status", []string{"failed", "sent", "sent", "sent"})
		sent := standIn.SMTP.Await(1)[0]
		wantEqual(t, "the envelope", fmt.Sprint(sent.To), fmt.Sprint([]string{ann, bob, hidden}))
		wantLacks(t, string(sent.Raw), hidden)
		agent.Account.Uses("messages_month", 3)
		agent.Get("/v1/account/suppressions").Is("items.*.address", []string{dead})

		// Only the deferred recipient is tried again, and what the server then says is that recipient's alone.
		for i, status := range []string{"failed", "sent"} {
			takesRepeats.Store(status == "sent")
			isFree.Store(false)
			id = agent.Queue(rig.Note(ann, busy))
			agent.Await(id, "delivery_detail", "greylisted").Is("recipients.*.status", []string{"sent", "accepted"})
			isFree.Store(true)
			g.Advance(time.Hour)
			agent.Await(id, "delivery_status", status).Is("recipients.*.status", []string{"sent", status})
			agent.Account.Uses("messages_month", 4+2*i)
		}
		wantEqual(t, "the retry's envelope", strings.Join(standIn.SMTP.Await(4)[3].To, " "), busy)

		// Somebody who is suppressed while the message waits is left out.
		isFree.Store(false)
		standIn.SMTP.OnMail(func(string) string {
			if isFree.Load() {
				return ""
			}
			return "451 4.3.0 try later"
		})
		id = agent.Queue(rig.Note("gone@outside.test", ann, bob))
		agent.Await(id, "delivery_detail", "try later")
		agent.Post("/v1/account/suppressions", J{"address": "gone@outside.test"}).Want(200)
		isFree.Store(true)
		g.Advance(time.Hour)
		agent.Await(id, "delivery_status", "failed").Is("recipients.*.status", []string{"failed", "sent", "sent"})
		wantEqual(t, "the envelope", strings.Join(standIn.SMTP.Await(5)[4].To, " "), ann+" "+bob)

		// A refusal of the whole message fails everybody, and suppresses nobody.
		standIn.SMTP.OnData(func(rig.Mail) string { return "550 5.1.1 no such user" })
		agent.Await(agent.Queue(rig.Note(ann, bob)), "delivery_status", "failed").Is("recipients.*.status", []string{"failed", "failed"})
		agent.Get("/v1/account/suppressions").Items(2)
	})
}

func TestAKillRepeatsAMailboxesTransactionOnceAndWhole(t *testing.T) {
	each(t, inProcesses(withMailboxes), func(t *testing.T, g *Gateway) {
		agent, standIn := connectStandIn(g, nil, nil)
		arrived, killed := make(chan struct{}, 3), make(chan struct{})
		standIn.SMTP.OnData(func(rig.Mail) string {
			arrived <- struct{}{}
			<-killed
			return ""
		})
		first, second := agent.Queue(rig.Note(readers(4)...)), agent.Queue(rig.Note(readers(4)...))
		<-arrived
		for _, server := range g.Servers {
			server.Kill()
		}
		close(killed)
		g.Advance(lease.Term)
		g.StartAll()
		agent.Await(first, "delivery_status", "sent")
		agent.Await(second, "delivery_status", "sent")
		for _, sent := range standIn.SMTP.Await(3) {
			wantEqual(t, "the envelope", fmt.Sprint(sent.To), fmt.Sprint(readers(4)))
		}
		agent.Account.Uses("messages_month", 8)
	})
}

func TestAMailboxesOutageDelaysNobodyElse(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		down, downHost := connectStandIn(g, nil, nil)
		hanging, hangingHost := connectStandIn(g, nil, nil)
		well, wellHost := connectStandIn(g, nil, nil)
		downHost.SMTP.SetDown(true)
		resume := make(chan struct{})
		hangingHost.SMTP.OnData(func(rig.Mail) string {
			select {
			case <-resume:
			case <-t.Context().Done():
			}
			return ""
		})
		down.Queue(rig.Note(readers(10)...))
		hanging.Queue(rig.Note(readers(10)...))
		awaitMailboxStatus(down, "unreachable").Has("last_error", "SMTP")

		well.Queue(rig.Note())
		down.Account.NewAgent().Queue(rig.Note())
		wellHost.SMTP.Await(1)
		g.Relay.Await(1)
		downHost.Put(rig.Letter("Still arrives", 0))
		awaitSubjects(down, "Still arrives")

		close(resume)
		downHost.SMTP.SetDown(false)
		downHost.SMTP.Await(1)
		hangingHost.SMTP.Await(1)
		awaitMailboxStatus(down, "active")
	})
}

func TestMailWaitsWhileAMailboxesServerCannotTakeIt(t *testing.T) {
	const (
		gmail     = "550 5.4.5 Daily user sending limit exceeded"
		microsoft = "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException"
	)
	atRcpt := func(r *rig.Relay, reply func() string) { r.OnRcpt(func(string) string { return reply() }) }
	atData := func(r *rig.Relay, reply func() string) { r.OnData(func(rig.Mail) string { return reply() }) }
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		for _, c := range []struct {
			at                   func(*rig.Relay, func() string)
			reply, status, shown string
		}{
			{atRcpt, gmail, "paused", gmail},
			{atData, microsoft, "paused", microsoft},
			{(*rig.Relay).OnLogin, "454 4.7.0 Temporary authentication failure", "unreachable", "Temporary authentication failure"},
			{(*rig.Relay).OnLogin, strings.Repeat("535-and so on\r\n", 100_000) + "535 no", "unreachable", "too long"},
		} {
			agent, standIn := connectStandIn(g, nil, nil)
			var over atomic.Bool
			c.at(standIn.SMTP, func() string {
				if over.Load() {
					return ""
				}
				return c.reply
			})
			id := agent.Queue(rig.Note())
			awaitMailboxStatus(agent, c.status).Has("last_error", c.shown)
			agent.Await(id, "delivery_detail", "waiting for the mailbox")
			over.Store(true)
			agent.Await(id, "delivery_status", "sent")
			awaitMailboxStatus(agent, "active")
			standIn.SMTP.Await(1)
		}

		agent, standIn := connectStandIn(g, nil, nil)
		standIn.SMTP.OnRcpt(func(string) string { return "550 5.1.1 no such user" })
		agent.Await(agent.Queue(rig.Note()), "delivery_status", "failed")
		agent.Get(mailboxPath(agent)).Is("status", "active")
	})
}

func TestADisconnectedMailboxesSendsEnd(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		agent, standIn := connectStandIn(g, nil, nil)
		standIn.Put(rig.Letter("Kept", 0))
		awaitSubjects(agent, "Kept")
		standIn.SMTP.SetDown(true)
		queued, scheduled := agent.Queue(rig.Note()), agent.Queue(inAnHour(g))
		awaitMailboxStatus(agent, "unreachable")
		agent.Delete(mailboxPath(agent)).Want(200).Is("deleted", true)
		agent.Get(mailboxPath(agent)).Want(404)
		agent.Send(rig.Note()).Refused(409, "mailbox_disconnected")
		agent.Await(queued, "delivery_status", "failed").Has("delivery_detail", "disconnected")
		g.Advance(time.Hour)
		agent.Await(scheduled, "delivery_status", "failed")
		agent.Account.Uses("messages_month", 0)

		standIn.SMTP.SetDown(false)
		standIn.Put(rig.Letter("While disconnected", 0))
		connectMailbox(agent.Account, standIn.Login(agent.Email))
		agent.Await(agent.Queue(rig.Note()), "delivery_status", "sent")
		standIn.Put(rig.Letter("Connected again", 0))
		awaitSubjects(agent, "Kept", "While disconnected", "Connected again")
		standIn.SMTP.Await(1)
		g.Relay.Await(0)
	})
}

func TestNothingThatDisconnectingCancelledLeavesAfterConnectingAgain(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		agent, standIn := connectStandIn(g, nil, nil)
		standIn.SMTP.OnRcpt(func(string) string { return "450 4.2.0 greylisted" })
		deferred, scheduled := agent.Queue(rig.Note()), agent.Queue(inAnHour(g))
		agent.Await(deferred, "delivery_detail", "greylisted")
		agent.HoldEverything(nil)
		held := agent.Queue(rig.Note())

		agent.Delete(mailboxPath(agent)).Want(200)
		agent.Message(scheduled).Is("delivery_status", "failed").Has("delivery_detail", "disconnected")
		agent.Get("/v1/reviews").Items(0)
		connectMailbox(agent.Account, standIn.Login(agent.Email))
		agent.Message(deferred).Is("delivery_status", "failed").Has("delivery_detail", "disconnected")
		agent.Post("/v1/reviews/"+held+"/approve", J{}).Refused(409, "message_not_pending")

		standIn.SMTP.OnRcpt(func(string) string { return "" })
		g.Advance(2 * time.Hour)
		approve(agent, agent.Queue(rig.Note()), nil)
		g.Idle()
		standIn.SMTP.Await(1)
	})
}

func TestConnectingAgainWithSinceReachesBackAndDoublesNothing(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		agent, standIn := connectStandIn(g, nil, nil)
		agent.Delete(agent.Path + "?confirm=DELETE&permanent=true").Want(200)
		standIn.Put(rig.Letter("From before", 0))
		connectMailbox(agent.Account, standIn.Login(agent.Email))
		standIn.Put(rig.Letter("First", 0))
		awaitSubjects(agent, "First")
		agent.Delete(mailboxPath(agent)).Want(200)
		agent.Get("/v1/mailboxes").Items(0)
		standIn.Put(rig.Letter("In between", 0))
		connectMailbox(agent.Account, rig.Plus(standIn.Login(agent.Email), J{"since": "2020-01-01"}))
		awaitInStep(agent)
		awaitSubjects(agent, "From before", "First", "In between")
	})
}

func TestAMailboxRestsWhileItsAgentIsInTheTrash(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		agent, standIn := connectStandIn(g, nil, nil)
		standIn.SMTP.SetDown(true)
		queued := agent.Queue(rig.Note())
		awaitMailboxStatus(agent, "unreachable")
		agent.Delete(agent.Path + "?confirm=DELETE").Want(200)
		agent.Get("/v1/mailboxes").Items(0)
		g.Idle()
		standIn.SMTP.SetDown(false)
		standIn.Put(rig.Letter("Meanwhile", 0))
		agent.Post("/v1/mailboxes", standIn.Login(agent.Email)).Refused(409, "address_in_trash")

		agent.Post(agent.Path+"/restore", nil).Want(200)
		g.Advance(lease.Term)
		agent.Message(queued).Is("delivery_status", "failed")
		awaitSubjects(agent, "Meanwhile")
		// No mail waits for the SMTP server any more, and still its recovery is noticed.
		awaitMailboxStatus(agent, "active")
		agent.Await(agent.Queue(rig.Note()), "delivery_status", "sent")
		standIn.SMTP.Await(1)

		agent.Delete(agent.Path + "?confirm=DELETE&permanent=true").Want(200)
		wantEqual(t, "stored logins", g.Count(`SELECT COUNT(*) FROM mailboxes`), 0)
	})
}
