package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

var deskMessages = flag.Int("desk.messages", 200, "how many messages the support desk answers, on each database")

const (
	deskWorkers = 16
	deskTurns   = 5 // in each conversation
)

// desk is workers that answer an inbox, and that die or freeze with a claim in hand.
type desk struct {
	agent                         rig.Agent
	done                          atomic.Bool
	deaths, lostReplies, archived atomic.Int64
}

func (d *desk) work(random *rand.Rand) {
	for !d.done.Load() {
		claim := claimNext(d.agent, J{"lease_seconds": 2, "wait": 1})
		if claim.Status != 201 {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		switch random.IntN(40) {
		case 0: // killed, and started afresh
			d.deaths.Add(1)
			continue
		case 1: // frozen until about the end of its lease, on either side of it
			time.Sleep(time.Duration(1900+random.IntN(600)) * time.Millisecond)
		}
		path := d.agent.MessagePath(claim.Str("message.id"))
		d.agent.Patch(path, J{"starred": true}) // a flag must neither end the claim nor let its thread go on
		// It repeats an unanswered request with no idempotency key, so only the claim prevents a second reply.
		switch reply := untilAnswered(func() Response { return replyToClaim(d.agent, claim) }); reply.Status {
		case 202:
			untilAnswered(func() Response { return d.agent.Patch(path, J{"folder": "archive"}) })
			d.archived.Add(1)
		case 409:
			d.lostReplies.Add(1)
		default:
			d.agent.G.T.Errorf("unexpected answer to %s", reply)
		}
	}
}

// untilAnswered repeats a request for as long as no server can answer it.
func untilAnswered(request func() Response) Response {
	for ; ; time.Sleep(10 * time.Millisecond) {
		if answer := request(); answer.Status != 0 && answer.Status != 503 {
			return answer
		}
	}
}

// deskLetter is a turn of a conversation. Those of every other one cite a missing parent, so that only their thread ties them.
func deskLetter(conversation, number int) string {
	if conversation%2 == 0 {
		return turn(fmt.Sprint("c", conversation), number)
	}
	return mail("A question.", fmt.Sprintf("Subject: c%d %d", conversation, number), fmt.Sprintf("References: <missing-%d@sender.test>", conversation))
}

// finished reports whether every message is answered. On a slow machine one can use up its attempts, and is put back.
func (d *desk) finished() bool {
	for i, aside := 0, d.agent.Get(d.agent.Path+"/messages?labels="+setAsideLabel); i < aside.Len("items"); i++ {
		d.agent.Patch(d.agent.MessagePath(aside.Str(fmt.Sprintf("items.%d.id", i))), J{"remove_labels": []string{setAsideLabel}})
	}
	counts := d.agent.Get(d.agent.Path + "/claims")
	return counts.Status == 200 && counts.Int("waiting")+counts.Int("claimed")+counts.Int("set_aside") == 0
}

func TestEachMessageIsAnsweredOnceWhateverCrashes(t *testing.T) {
	rig.Each(t, rig.Options{Processes: true, Servers: 3}, func(t *testing.T, g *Gateway) {
		g.SetClock(midMonth)
		d := &desk{agent: g.NewAgent(J{"max_sends_minute": nil, "max_messages_month": nil})}
		conversations := *deskMessages / deskTurns
		for first := 0; first < conversations; first += 20 {
			rig.Together(min(20, conversations-first), func(i int) bool {
				for number := range deskTurns {
					wantEqual(t, "reply", g.Deliver("a@sender.test", deskLetter(first+i, number), d.agent.Email), "250")
				}
				return true
			})
		}

		var workers sync.WaitGroup
		for i := range deskWorkers {
			workers.Go(func() { d.work(rand.New(rand.NewPCG(*crashSeed, uint64(i)))) })
		}
		defer workers.Wait()
		defer d.done.Store(true)
		random, faults := rand.New(rand.NewPCG(*crashSeed, deskWorkers)), 0
		for ; faults < *deskMessages/40 && (faults < 2 || !d.finished()); faults++ {
			time.Sleep(time.Duration(50+random.IntN(200)) * time.Millisecond)
			if server := g.Servers[random.IntN(len(g.Servers))]; faults%3 == 1 {
				server.Signal(syscall.SIGSTOP)
				time.Sleep(2200 * time.Millisecond)
				server.Signal(syscall.SIGCONT)
			} else {
				server.Kill()
				server.Start()
			}
		}
		rig.Eventually(t, "every message is completed", d.finished)
		d.done.Store(true)
		workers.Wait()
		d.agent.Get(d.agent.Path+"/folders").Is("items.2.messages", d.archived.Load())
		g.Advance(time.Minute) // past the leases of the killed servers' deliveries
		g.Idle()

		setAside := g.Count(`SELECT COUNT(*) FROM events WHERE type = 'email.set_aside'`)
		t.Logf("%d servers killed or frozen, %d workers killed, %d replies refused, %d set aside", faults, d.deaths.Load(), d.lostReplies.Load(), setAside)
		wantEqual(t, "billed units", d.agent.Account.Billed(), conversations*deskTurns)
		rows, err := g.DB.QueryContext(t.Context(), `SELECT subject FROM messages WHERE box = 'outbound' ORDER BY created_at, id`)
		rig.Check(t, err)
		defer func() { _ = rows.Close() }()
		answered := map[string][]string{}
		for rows.Next() {
			var subject string
			rig.Check(t, rows.Scan(&subject))
			words := strings.Fields(subject)
			answered[words[1]] = append(answered[words[1]], words[2])
		}
		rig.Check(t, rows.Err())
		wantEqual(t, "conversations", len(answered), conversations)
		for conversation, order := range answered {
			if setAside > 0 { // its conversation went on without it
				slices.Sort(order)
			}
			wantEqual(t, "the replies in "+conversation, strings.Join(order, ""), "01234")
		}
		left := map[string]bool{}
		for _, sent := range g.Relay.Mail() {
			left[sent.Header("Message-ID")] = true
		}
		wantEqual(t, "replies that the relay took", len(left), conversations*deskTurns)
	})
}
