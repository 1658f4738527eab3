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

var (
	crashKills = flag.Int("crash.kills", 6, "how often the crash test kills a server, on each database")
	crashSeed  = flag.Uint64("crash.seed", 1, "seed of the crash test")
)

// chaos is load, the faults under it, and what clients were promised meanwhile.
type chaos struct {
	g                   *Gateway
	cluster             *rig.Postgres
	open, capped, inbox rig.Agent
	relayMisbehaves     atomic.Bool

	mu       sync.Mutex
	accepted map[string]string // message id by subject
	received []string          // subjects that got a 250
	faults   map[string]int
	faultAt  []time.Time
	arrivals map[string][]time.Time // at the relay, by subject
	hungUp   map[string]int
	unitCap  int
}

func (c *chaos) note(record func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	record()
}

func (c *chaos) relayAnswer(mail rig.Mail) (reply string) {
	subject, roll := mail.Header("Subject"), rand.IntN(100)
	switch {
	case !c.relayMisbehaves.Load() || roll >= 8:
	case roll < 2:
		return "451 4.3.0 try again"
	case roll < 4:
		return "554 5.7.1 refused"
	case roll < 6:
		time.Sleep(300 * time.Millisecond)
	default:
		reply = rig.HangUp
	}
	c.note(func() {
		c.arrivals[subject] = append(c.arrivals[subject], time.Now())
		if reply == rig.HangUp {
			c.hungUp[subject]++
		}
	})
	return reply
}

// client does what a careful caller does: it repeats a send under one key until it has an answer.
func (c *chaos) client(number int, stop *atomic.Bool) {
	for i := 0; !stop.Load(); i++ {
		subject := fmt.Sprintf("load-%d-%d", number, i)
		time.Sleep(15 * time.Millisecond)
		if number%4 == 0 {
			if c.g.Deliver("a@sender.test", rig.Letter(subject, 2000), c.inbox.Email) == "250" {
				c.note(func() { c.received = append(c.received, subject) })
			}
			continue
		}
		sender := []rig.Agent{c.open, c.capped}[number%2]
		body := rig.Plus(rig.Note("reader@outside.test", c.inbox.Email), J{"subject": subject})
		if i%5 == 0 {
			body["send_at"] = midMonth.Add(time.Duration(i) * time.Second)
		}
		answer := Response{Status: 503}
		for ; answer.Status == 0 || answer.Status == 503; time.Sleep(10 * time.Millisecond) {
			answer = sender.With("Idempotency-Key", subject).Post(sender.Path+"/messages", body)
		}
		if answer.Status == 202 {
			c.note(func() { c.accepted[subject] = answer.Str("message_id") })
		} else if answer.Status != 402 {
			c.g.T.Errorf("unexpected answer to %s", answer)
		}
	}
}

func (c *chaos) fault(kind string, cause func()) {
	c.note(func() { c.faults[kind]++ })
	cause()
	c.note(func() { c.faultAt = append(c.faultAt, time.Now()) })
}

func (c *chaos) breakThings(t *testing.T) {
	g, random := c.g, rand.New(rand.NewPCG(*crashSeed, 0))
	pause := func() { time.Sleep(time.Duration(50+random.IntN(400)) * time.Millisecond) }
	for kill := range *crashKills {
		pause()
		server := g.Servers[random.IntN(len(g.Servers))]
		c.fault("kills", server.Kill)
		server.Start()
		// The cap rises as the test goes on, so that there are always last units to fight over.
		c.unitCap += 7
		rig.Eventually(t, "the cap is raised", func() bool {
			return g.Admin.Patch("/admin/v1/accounts/"+c.capped.Account.ID, J{"limits": J{"max_messages_month": c.unitCap}}).Status == 200
		})
		pause()
		if used := c.capped.Get("/v1/account").Int("usage.messages_month"); used > c.unitCap {
			t.Errorf("%d units are in use at a cap of %d", used, c.unitCap)
		}
		switch {
		case g.Postgres && kill%6 == 2:
			c.fault("database crashes", c.cluster.Crash)
			rig.Check(t, c.cluster.Start())
		case g.Postgres && kill%2 == 1:
			c.fault("database cuts", g.Proxy.Cut)
		case kill%3 == 0:
			c.fault("relay cuts", g.Relay.DropConnections)
		}
	}
}

// everything pages through one of an agent's lists, and returns its messages by subject.
func everything(agent rig.Agent, query string) map[string][]J {
	bySubject := map[string][]J{}
	for cursor := ""; ; {
		page := agent.List(query + "&cursor=" + cursor).Want(200)
		for _, item := range page.At("items").([]any) {
			subject := item.(J)["subject"].(string)
			bySubject[subject] = append(bySubject[subject], item.(J))
		}
		if cursor = page.Str("next_cursor"); cursor == "" {
			return bySubject
		}
	}
}

// explained reports whether a copy that was followed by another was in flight at a fault. The
// allowance is the time that a busy server may take between the relay's answer and recording it.
func (c *chaos) explained(arrival time.Time) bool {
	for _, at := range c.faultAt {
		if at.After(arrival.Add(-time.Second)) && at.Before(arrival.Add(5*time.Second)) {
			return true
		}
	}
	return false
}

func (c *chaos) checkSends(t *testing.T, sender rig.Agent, inbox map[string][]J) (stored, failed, duplicates int) {
	left := 0
	for subject, copies := range everything(sender, "direction=outbound") {
		stored++
		wantEqual(t, "copies of "+subject, len(copies), 1)
		wantEqual(t, "id of "+subject, copies[0]["id"], any(c.accepted[subject]))
		arrivals := c.arrivals[subject]
		wantEqual(t, "at most one copy of "+subject+" in the inbox", len(inbox[subject]) <= 1, true)
		switch status := copies[0]["delivery_status"]; {
		case status == "failed" && copies[0]["delivery_detail"] != nil:
			failed++
		case status != "sent" || len(arrivals) == 0 || len(inbox[subject]) == 0:
			t.Fatalf("%s is %v, with %d copies relayed and %d in the inbox", subject, status, len(arrivals), len(inbox[subject]))
		}
		left += min(len(arrivals), 1) + len(inbox[subject])
		unexplained := -c.hungUp[subject]
		for _, arrival := range arrivals[:max(0, len(arrivals)-1)] {
			if duplicates++; !c.explained(arrival) {
				unexplained++
			}
		}
		wantEqual(t, "duplicates of "+subject+" are explained by faults", unexplained <= 0, true)
	}
	// Whatever left is charged. Of the rest, only failures of unknown outcome can be.
	if billed := sender.Account.Billed(); billed < left || billed > left+failed {
		t.Fatalf("%d units are billed, but %d left and %d messages failed", billed, left, failed)
	}
	return stored, failed, duplicates
}

func (c *chaos) run(t *testing.T) {
	g := c.g
	g.SetClock(midMonth)
	c.accepted, c.faults, c.arrivals, c.hungUp = map[string]string{}, map[string]int{}, map[string][]time.Time{}, map[string]int{}
	c.open, c.inbox = g.NewAgent(J{"max_sends_minute": nil}), g.NewAgent(nil)
	c.capped = g.NewAgent(J{"max_sends_minute": nil, "max_messages_month": 0})
	g.Relay.OnData(c.relayAnswer)
	c.relayMisbehaves.Store(true)

	var stop atomic.Bool
	var clients sync.WaitGroup
	for number := range 8 {
		clients.Go(func() { c.client(number, &stop) })
	}
	c.breakThings(t)
	stop.Store(true)
	clients.Wait()
	c.relayMisbehaves.Store(false)
	// Time passes for leases and retries, but never under a worker that is still alive.
	for _, server := range g.Servers {
		wantEqual(t, "exit code", server.Stop(), 0)
	}
	rig.Eventually(t, "the test's own connection is back", func() bool { return g.DB.Ping() == nil })
	g.Advance(day)
	g.StartAll()
	g.Idle()

	c.mu.Lock()
	defer c.mu.Unlock()
	inbox := everything(c.inbox, "read_status=all")
	for _, subject := range c.received {
		wantEqual(t, "copies of "+subject, len(inbox[subject]), 1)
	}
	stored, failed, duplicates := c.checkSends(t, c.open, inbox)
	storedToo, failedToo, duplicatesToo := c.checkSends(t, c.capped, inbox)
	wantEqual(t, "stored sends", stored+storedToo, len(c.accepted))
	wantEqual(t, "within the cap", c.capped.Account.Billed() <= c.unitCap, true)
	wantEqual(t, "there was load", len(c.accepted) > 0 && len(c.received) > 0, true)
	hangUps := 0
	for _, n := range c.hungUp {
		hangUps += n
	}
	t.Logf("%s, relay hang-ups:%d; %d sends accepted, %d visibly failed, %d duplicates; %d received; %d units billed at a cap of %d",
		strings.Trim(fmt.Sprint(c.faults), "map[]"), hangUps, len(c.accepted), failed+failedToo, duplicates+duplicatesToo,
		len(c.received), c.capped.Account.Billed(), c.unitCap)
}

// Not parallel: a starved server looks like one more fault.
func TestCrashesLoseNothing(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { (&chaos{g: rig.OnSQLite(t, usual)}).run(t) })
	t.Run("postgres", func(t *testing.T) {
		cluster := rig.OwnPostgres(t)
		(&chaos{g: rig.OnPostgres(t, rig.Options{Cluster: cluster, Proxied: true, Servers: 3}), cluster: cluster}).run(t)
	})
}
