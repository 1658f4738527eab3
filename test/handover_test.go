package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func threadOf(agent rig.Agent, messageID string) (path string) {
	return agent.Path + "/threads/" + agent.Get(agent.MessagePath(messageID)+"?mark_read=false").Want(200).Str("thread_id")
}

// receiveUnoffered delivers mail to a person's thread, which no list of unread mail shows by default.
func receiveUnoffered(agent rig.Agent, raw string) (id string) {
	wantEqual(agent.G.T, "reply", agent.G.Deliver("a@sender.test", raw, agent.Email), "250")
	return agent.List("handler=person").Str("items.0.id")
}

func TestHandingBackOffersWhatIsUnansweredAndNothingElse(t *testing.T) {
	each(t, usual, func(_ *testing.T, g *Gateway) {
		person := g.NewAgent(nil)
		agent := person.WithOwnKey()
		first := agent.Receive(turn("a", 0))
		thread := threadOf(agent, first)
		claimNext(agent, nil).Want(201)
		agent.Message(first) // The worker reads it, and more mail comes.
		second := agent.Receive(turn("a", 1))
		person.Patch(thread, J{"handler": "person"}).Want(200)
		person.Patch(thread, J{"handler": "agent"}).Want(200)
		agent.List("sort=asc").Is("items.*.id", []string{first, second})

		// The person answers below the agent's acknowledgement.
		told := agent.Post(agent.MessagePath(second)+"/reply", J{"text": "Somebody will write.", "keep_waiting": true, "hand_over": J{}}).Want(202).Str("message_id")
		g.Idle()
		person.Post(agent.MessagePath(told)+"/reply", J{"text": "Here I am."}).Want(202)
		person.Patch(thread, J{"handler": "agent"}).Want(200)
		claimNext(agent, nil).Want(204)

		// A held reply does not pass unseen once a person has the thread, which then waits for them.
		person.HoldEverything(J{"on_expiry": "approve", "ttl_seconds": 60})
		third := agent.Receive(turn("a", 2))
		held := replyToClaim(agent, claimNext(agent, nil).Want(201)).Want(202).Str("message_id")
		person.Patch(thread, J{"handler": "person"}).Want(200)
		person.Post("/v1/reviews/"+held+"/reject", J{"handler": "agent"}).Refused(409, "thread_handed_over")
		g.Advance(2 * time.Minute)
		agent.Await(held, "state", "expired")
		agent.List("handler=person").Is("items.*.id", []string{third}).Is("items.0.answered", false)
	})
}

func TestAPersonsThreadReachesNoWorkerUntilItIsHandedBack(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		person := g.NewAgent(nil)
		agent := person.WithOwnKey()
		first := agent.Receive(turn("a", 0))
		thread := threadOf(agent, first)
		followUp := agent.Post(agent.MessagePath(first)+"/reply", J{"text": "Any news?", "keep_waiting": true, "send_at": g.Now().Add(time.Hour)}).Want(202).Str("message_id")
		claim := claimNext(agent, J{"lease_seconds": 3600}).Want(201)

		person.Patch(thread, J{"assignee": "nobody@outside.test"}).Refused(400, "invalid_request").Has("error.message", "not a member")
		person.Patch(thread, J{"handler": "person", "note": "A refund."}).Want(200)
		agent.Get(thread).Is("handler", "person").Is("note", "A refund.")
		replyToClaim(agent, claim).Refused(409, "claim_lost")
		agent.Post(agent.MessagePath(first)+"/reply", J{"text": "Me too."}).Refused(409, "thread_handed_over")
		agent.Patch(thread, J{"handler": "agent"}).Refused(403, "forbidden")
		agent.Patch("/v1/scheduled-messages/"+followUp, J{"send_at": nil}).Refused(409, "thread_handed_over")

		second := receiveUnoffered(agent, turn("a", 1))
		claimNext(agent, nil).Want(204)
		wantClaims(agent, 0, 0, 0)
		agent.List("").Items(0)
		agent.List("read_status=all&wait=1").Items(0)
		agent.List("handler=person").Items(2)
		person.Get("/v1/events?type=email.received").Items(1)
		person.Get("/v1/events?type=email.awaits_person").Is("items.*.data.message_id", []string{second})
		person.Get("/v1/handovers?assignee=none").Items(1).Is("items.0.subject", "a 0").Is("items.0.from", "writer@sender.test")

		g.Advance(5 * time.Hour)
		agent.Await(followUp, "state", "waiting for its thread")
		wantContains(t, string(person.Get("/v1/account/attention").Body), "1 thread has waited over 4 hours")
		answer := person.Post(agent.MessagePath(first)+"/reply", J{"text": "Refunded."}).Want(202).Str("message_id")
		agent.Message(answer).Is("sent_by", "person")
		wantLacks(t, string(person.Get("/v1/account/attention").Body), "hand_over")
		agent.Message(second) // Reading it answers nothing.

		person.Patch(thread, J{"handler": "agent", "note": "Over to you."}).Want(200)
		offered := claimNext(agent, nil).Want(201).Is("message.id", second).Is("note", "Over to you.")
		person.Get("/v1/events?type=email.received").Items(2).Is("items.0.data.message_id", second)
		agent.Await(followUp, "state", "sent")
		person.Get("/v1/handovers").Items(0)

		// The reply and the hand-over stand or fall together.
		reply := J{"text": "A colleague will write.", "claim_id": offered.Str("id")}
		agent.Post(agent.MessagePath(second)+"/reply", rig.Plus(reply, J{"hand_over": J{"assignee": "nobody@outside.test"}})).Want(400)
		wantClaims(agent, 0, 1, 0)
		agent.Post(agent.MessagePath(second)+"/reply", rig.Plus(reply, J{"hand_over": J{"note": "Angry."}})).Want(202)
		agent.Get(thread).Is("handler", "person").Is("note", "Angry.").Is("message_count", 5)
		agent.Patch(agent.MessagePath(receiveUnoffered(agent, turn("a", 2))), J{"folder": "archive"}).Refused(409, "thread_handed_over")
		person.Get("/v1/account/changes?action=thread").Is("items.*.action", []string{"thread.handed_over", "thread.handed_back", "thread.handed_over"})
	})
}

func TestAReviewShowsItsThreadAndARejectionPassesItOn(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		person := g.NewAgent(nil)
		agent := person.WithOwnKey()
		reviewer := g.As(person.Post("/v1/account/api-keys", J{"permission": "review"}).Want(201).Str("key"))
		question := agent.Receive(mail("I paid 20.", "Subject: Refund", "Message-ID: <refund@sender.test>"))
		person.HoldEverything(nil)
		hold := func(claim Response) string {
			return "/v1/reviews/" + replyToClaim(agent, claim).Want(202).Str("message_id")
		}

		held := hold(claimNext(agent, nil).Want(201))
		other := agent.Receive(mail("Something private.", "Subject: Other"))
		agent.Message(other)
		reviewer.Get(held).Is("thread.*.text", []string{"I paid 20."})
		reviewer.Post(held+"/reject", J{"reason": "It was 20.", "handler": "agent"}).Want(200)
		again := claimNext(agent, nil).Want(201).Is("message.id", question).Is("message.answered", false).Is("note", "It was 20.")

		reviewer.Post(hold(again)+"/reject", J{"reason": "Still wrong.", "handler": "person"}).Want(200)
		claimNext(agent, nil).Want(204)
		person.Get("/v1/handovers?assignee=none").Is("items.*.note", []string{"Still wrong."})
		person.Patch(threadOf(agent, question), J{"handler": "agent"}).Want(200)

		// Once somebody else has answered, there is nothing to give back.
		held = hold(claimNext(agent, nil).Want(201).Is("message.id", question))
		g.Advance(time.Second)
		person.Post(agent.MessagePath(question)+"/reply", J{"text": "We refund 20."}).Want(202)
		reviewer.Get(held).Is("later.*.text", []string{"We refund 20."})
		reviewer.Post(held+"/reject", J{"handler": "agent"}).Refused(409, "conflict")
		reviewer.Post(held+"/reject", nil).Want(200)
		agent.Message(question).Is("answered", true)
		wantLacks(t, string(reviewer.Get(held).Body), "We refund 20.", "private")
	})
}

var sharedMessages = flag.Int("handover.messages", 200, "how many messages workers and people share, on each database")

// colleague takes threads over, answers some of their mail, and hands them back.
func colleague(person rig.Agent, threads []string, random *rand.Rand, done *atomic.Bool) {
	for !done.Load() {
		thread := person.Path + "/threads/" + threads[random.IntN(len(threads))]
		untilAnswered(func() Response { return person.Patch(thread, J{"handler": "person"}) })
		shown := untilAnswered(func() Response { return person.Get(thread) })
		for i := range shown.Len("messages") {
			at := fmt.Sprint("messages.", i, ".")
			if shown.Str(at+"direction") == "inbound" && shown.At(at+"answered") == false && random.IntN(2) == 0 {
				id := shown.Str(at + "id")
				untilAnswered(func() Response {
					return person.With("Idempotency-Key", id).Post(person.MessagePath(id)+"/reply", J{"text": "By hand."})
				})
			}
		}
		untilAnswered(func() Response { return person.Patch(thread, J{"handler": "agent"}) })
	}
}

func TestWorkersAndPeopleAnswerEachMessageOnceThroughKills(t *testing.T) {
	const colleagues = 4
	each(t, rig.Options{Processes: true}, func(t *testing.T, g *Gateway) {
		person := g.NewAgent(J{"max_sends_minute": nil, "max_messages_month": nil})
		d := &desk{agent: person.WithOwnKey()}
		var threads [colleagues][]string
		for c := range *sharedMessages / deskTurns {
			threads[c%colleagues] = append(threads[c%colleagues], strings.TrimPrefix(threadOf(person, person.Receive(turn(fmt.Sprint("c", c), 0))), person.Path+"/threads/"))
		}
		var running sync.WaitGroup
		var peopleDone atomic.Bool
		defer running.Wait()
		defer d.done.Store(true)
		defer peopleDone.Store(true)
		for i := range 8 {
			running.Go(func() { d.work(rand.New(rand.NewPCG(*crashSeed, uint64(i)))) })
		}
		var people sync.WaitGroup
		for i, own := range threads {
			people.Go(func() { colleague(person, own, rand.New(rand.NewPCG(*crashSeed, uint64(100+i))), &peopleDone) })
		}
		for number := 1; number < deskTurns; number++ {
			for c := range *sharedMessages / deskTurns {
				wantEqual(t, "reply", g.Deliver("a@sender.test", turn(fmt.Sprint("c", c), number), person.Email), "250")
			}
			server := g.Servers[number%len(g.Servers)]
			server.Kill()
			server.Start()
		}
		peopleDone.Store(true)
		people.Wait()
		rig.Eventually(t, "every message is answered", d.finished)
		g.Advance(time.Minute) // past the leases of the killed servers' deliveries
		g.Idle()

		byPeople := g.Count(`SELECT COUNT(*) FROM messages WHERE envelope LIKE '%"author"%'`)
		t.Logf("people answered %d of %d, and %d replies of workers were refused", byPeople, *sharedMessages, d.lostReplies.Load())
		wantEqual(t, "both took part", byPeople > 0 && byPeople < *sharedMessages, true)
		wantEqual(t, "replies", g.Count(`SELECT COUNT(*) FROM messages WHERE box = 'outbound'`), *sharedMessages)
		wantEqual(t, "messages with a reply", g.Count(`SELECT COUNT(DISTINCT subject) FROM messages WHERE box = 'outbound'`), *sharedMessages)
	})
}
