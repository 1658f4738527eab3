package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

var (
	crashKills = flag.Int("crash.kills", 5, "how often the crash test kills a server, on each database")
	crashSeed  = flag.Uint64("crash.seed", 1, "seed of the crash test")
)

// crashConnections is each server's number of connections to the relay.
const crashConnections = 8

// fault is one thing that was broken. It may repeat one copy for each connection that it touched.
type fault struct {
	kind                   string
	ended                  time.Time
	duplicates, mayExplain int
}

type arrival struct {
	at     time.Time
	hungUp bool
}

// chaos is load, the faults under it, and what clients were promised meanwhile.
type chaos struct {
	g                   *Gateway
	cluster             *rig.Postgres
	open, capped, inbox rig.Agent
	relayMisbehaves     atomic.Bool

	mu       sync.Mutex
	accepted map[string]string // message id by subject
	received []string          // subjects that got a 250
	filed    map[string]J      // the last change to each message that got a 200
	faults   map[string]int
	// faultLog is in order of time.
	faultLog []*fault
	arrivals map[string][]arrival // at the relay, by subject and recipient
	hangUps  int
	// repeated are the arrivals of copies that the relay answered and was then sent again.
	repeated         []time.Time
	unitCap, credits int
}

func (c *chaos) note(record func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	record()
}

func (c *chaos) relayAnswer(mail rig.Mail) (reply string) {
	arrived, roll := time.Now(), 100
	if c.relayMisbehaves.Load() {
		if arrived.Unix()%2 == 0 { // in the other seconds it is as quick as one on the same machine
			time.Sleep(slowCopy)
		}
		roll = rand.IntN(100)
	}
	switch {
	case roll < 2:
		return "451 4.3.0 try again"
	case roll < 4:
		return "554 5.7.1 refused"
	case roll < 6:
		time.Sleep(300 * time.Millisecond)
	case roll < 8:
		reply = rig.HangUp
	}
	c.note(func() {
		name := mail.Header("Subject") + " " + mail.To[0]
		c.arrivals[name] = append(c.arrivals[name], arrival{arrived, reply == rig.HangUp})
		if reply == rig.HangUp {
			c.hangUps++
		}
	})
	return reply
}

// client does what a careful caller does: it repeats a send under one key until it has an answer,
// and waits out a suspension.
func (c *chaos) client(number int, stop *atomic.Bool) {
	for i := 0; !stop.Load(); i++ {
		subject := fmt.Sprintf("load-%d-%d", number, i)
		time.Sleep(25 * time.Millisecond)
		if number%4 == 0 {
			if c.g.Deliver("a@sender.test", rig.Letter(subject, 2000), c.inbox.Email) == "250" {
				c.note(func() { c.received = append(c.received, subject) })
			}
			continue
		}
		sender := []rig.Agent{c.open, c.capped}[number%2]
		body := rig.Plus(rig.Note(append(readers(1+i%6), c.inbox.Email)...), J{"subject": subject})
		if i%5 == 0 {
			body["send_at"] = midMonth.Add(time.Duration(i) * time.Second)
		}
		answer := Response{Status: 503}
		for ; answer.Status == 0 || answer.Status == 503 || answer.Status == 403; time.Sleep(10 * time.Millisecond) {
			answer = sender.With("Idempotency-Key", subject).Post(sender.Path+"/messages", body)
		}
		if answer.Status == 202 {
			c.note(func() { c.accepted[subject] = answer.Str("message_id") })
		} else if answer.Status != 402 {
			c.g.T.Errorf("unexpected answer to %s", answer)
		}
	}
}

// filer moves a few messages at a time between the inbox and the archive, and repeats each change until it has an answer.
func (c *chaos) filer(stop *atomic.Bool) {
	for round := 0; !stop.Load(); round++ {
		time.Sleep(50 * time.Millisecond)
		from, change := "inbox", J{"folder": "archive", "starred": true, "seen": round%2 == 0}
		if round%3 == 2 {
			from, change = "archive", J{"folder": "inbox", "starred": false, "seen": true}
		}
		listed := c.inbox.List("limit=5&folder=" + from)
		if listed.Status != 200 || listed.Len("items") == 0 {
			continue
		}
		ids := listed.At("items.*.id").([]any)
		answer := untilAnswered(func() Response { return c.inbox.Patch(c.inbox.Path+"/messages", rig.Plus(J{"ids": ids}, change)) })
		if answer.Status != 200 {
			c.g.T.Errorf("unexpected answer to %s", answer)
		}
		c.note(func() {
			for _, id := range ids {
				c.filed[id.(string)] = change
			}
		})
	}
}

// checkFiling requires each message to be as it was last filed, with a UID of its own, and to be charged for once.
func (c *chaos) checkFiling(t *testing.T, inbox map[string][]J) {
	bytes := 0
	for _, copies := range inbox {
		for _, m := range copies {
			want, wasFiled := c.filed[m["id"].(string)]
			if !wasFiled {
				want = J{"folder": "inbox", "starred": false, "seen": false}
			}
			for field, value := range want {
				wantEqual(t, fmt.Sprint(field, " of ", m["subject"]), m[field], value)
			}
			bytes += int(m["size_bytes"].(float64))
		}
	}
	c.inbox.Get("/v1/account").Is("usage.storage_bytes", bytes)
	wantEqual(t, "mail was filed", len(c.filed) > 0, true)
	wantEqual(t, "UIDs that were given twice", c.g.Count(`SELECT COUNT(*) FROM (
		SELECT 1 FROM (SELECT agent_id, `+shownIn+` AS folder, uid FROM messages WHERE uid > 0 UNION ALL SELECT agent_id, folder, uid FROM removals) AS given
		GROUP BY agent_id, folder, uid HAVING COUNT(*) > 1) AS repeated`), 0)
}

// cause breaks something that touches so many servers' connections, a second or more after the last fault.
func (c *chaos) cause(random *rand.Rand, kind string, servers int, breakAndMend func()) {
	time.Sleep(time.Duration(1000+random.IntN(400)) * time.Millisecond)
	breakAndMend()
	c.note(func() {
		c.faults[kind]++
		c.faultLog = append(c.faultLog, &fault{kind: kind, ended: time.Now(), mayExplain: servers * crashConnections})
	})
}

// insist repeats an operator's request until it is answered.
func (c *chaos) insist(method, path string, body J) {
	rig.Eventually(c.g.T, method+" "+path, func() bool { return c.g.Admin.Do(method, path, body).Status/100 == 2 })
}

// checkInvoices ends the billing period. Then statements, Stripe and the ledger must agree.
func (c *chaos) checkInvoices(t *testing.T) (reported int) {
	senders := []rig.Agent{c.open, c.capped}
	billed := []int{c.open.Account.Billed(), c.capped.Account.Billed()}
	c.g.Stripe.Drain()
	c.g.SetClock(c.open.Get("/v1/account").Time("month_resets_at"))
	c.g.Stripe.Drain()
	for i, sender := range senders {
		statement := c.g.Admin.Get(adminPath(sender.Account)+"/statements?final=true&from=2031-03-31").Items(1).Is("items.0.units", billed[i])
		statement.Is("items.0.allowance_units", c.g.Stripe.Units(sender.Account.ID))
		reported += statement.Int("items.0.allowance_units")
	}
	capped := statementsOf(c.capped.Account)
	wantEqual(t, "within the allowance and the credits", capped.Int("items.1.allowance_units") <= c.unitCap && capped.Int("items.1.credit_units") <= c.credits, true)
	c.capped.Get("/v1/account").Is("credits", c.credits-capped.Int("items.1.credit_units"))
	return reported
}

func (c *chaos) breakThings(t *testing.T) {
	g, random := c.g, rand.New(rand.NewPCG(*crashSeed, 0))
	anyServer, all := func() *rig.Server { return g.Servers[random.IntN(len(g.Servers))] }, len(g.Servers)
	for kill := range *crashKills {
		server := anyServer()
		c.cause(random, "kills", 1, server.Kill)
		server.Start()
		// The cap rises as the test goes on, so that there are always last units to fight over.
		c.unitCap += 7
		c.insist("PATCH", adminPath(c.capped.Account), J{"limits": J{"max_messages_month": c.unitCap}})
		c.credits += 3
		c.insist("POST", adminPath(c.capped.Account)+"/credits", J{"reference": fmt.Sprint("payment-", kill), "units": 3})
		suspends := kill%5 == 3
		if suspends {
			c.insist("PATCH", adminPath(c.open.Account), J{"status": "suspended"})
		}
		switch {
		case kill%2 == 0:
			c.cause(random, "freezes", all, func() {
				rig.Eventually(t, "the test's own connection is back", func() bool { return g.DB.Ping() == nil })
				defer freeze(t, g, anyServer())()
				time.Sleep(500 * time.Millisecond)
			})
		case g.Postgres && kill%6 == 1:
			c.cause(random, "database crashes", all, func() {
				c.cluster.Crash()
				rig.Check(t, c.cluster.Start())
			})
		case g.Postgres && kill%6 == 3:
			c.cause(random, "database cuts", all, g.Proxy.Cut)
		default:
			c.cause(random, "relay cuts", all, g.Relay.DropConnections)
		}
		if suspends {
			c.insist("PATCH", adminPath(c.open.Account), J{"status": "active"})
		}
		if used := c.capped.Get("/v1/account").Int("usage.messages_month"); used > c.unitCap {
			t.Errorf("%d units are in use at a cap of %d", used, c.unitCap)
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

// blame counts each copy that was later repeated against the first fault that can have found it
// unsettled. One that reached the relay just after a fault may have been on the wire during it, or
// else, on a busy machine, have been unsettled until the next.
func (c *chaos) blame(t *testing.T) {
	slices.SortFunc(c.repeated, time.Time.Compare)
	for _, arrived := range c.repeated {
		at := slices.IndexFunc(c.faultLog, func(f *fault) bool {
			return arrived.Before(f.ended) || arrived.Before(f.ended.Add(500*time.Millisecond)) && f.duplicates < f.mayExplain
		})
		if at < 0 {
			t.Fatal("a copy was repeated after the last fault")
		}
		f := c.faultLog[at]
		if f.duplicates++; f.duplicates > f.mayExplain {
			t.Fatalf("one of the %s repeated more than %d copies", f.kind, f.mayExplain)
		}
	}
}

func (c *chaos) checkSends(t *testing.T, sender rig.Agent, inbox map[string][]J) (stored, failed, duplicates int) {
	left, neverLeft := 0, 0
	for subject, copies := range everything(sender, "direction=outbound") {
		stored++
		wantEqual(t, "copies of "+subject, len(copies), 1)
		wantEqual(t, "id of "+subject, copies[0]["id"], any(c.accepted[subject]))
		wantEqual(t, "at most one copy of "+subject+" in the inbox", len(inbox[subject]) <= 1, true)
		recipients, reached := copies[0]["to"].([]any), len(inbox[subject])
		for _, to := range recipients {
			name := subject + " " + to.(string)
			arrivals := c.arrivals[name]
			reached += min(len(arrivals), 1)
			for _, repeated := range arrivals[:max(0, len(arrivals)-1)] {
				duplicates++
				if !repeated.hungUp {
					c.repeated = append(c.repeated, repeated.at)
				}
			}
		}
		switch status := copies[0]["delivery_status"]; {
		case status == "failed" && copies[0]["delivery_detail"] != nil:
			failed++
		case status != "sent" || reached != len(recipients):
			t.Fatalf("%s is %v, and reached %d of %d", subject, status, reached, len(recipients))
		}
		left += reached
		neverLeft += len(recipients) - reached
	}
	// Whatever left is charged. Of the rest, only those that were under way at a fault can be.
	inDoubt := 0
	for _, f := range c.faultLog {
		inDoubt += f.mayExplain
	}
	if billed := sender.Account.Billed(); billed < left || billed > left+min(neverLeft, inDoubt) {
		t.Fatalf("%d units are billed, but %d left and %d did not", billed, left, neverLeft)
	}
	return stored, failed, duplicates
}

func (c *chaos) run(t *testing.T) {
	g := c.g
	g.SetClock(midMonth)
	c.accepted, c.faults, c.arrivals = map[string]string{}, map[string]int{}, map[string][]arrival{}
	c.filed = map[string]J{}
	c.open, c.inbox = g.NewAgent(J{"max_sends_minute": nil}), g.NewAgent(nil)
	c.capped = g.NewAgent(J{"max_sends_minute": nil, "max_messages_month": 0})
	for _, sender := range []rig.Agent{c.open, c.capped} {
		setCustomer(sender, sender.Account.ID)
	}
	g.Stripe.FailAtRandom(*crashSeed, 0.3)
	g.Relay.OnData(c.relayAnswer)
	c.relayMisbehaves.Store(true)

	var stop atomic.Bool
	var clients sync.WaitGroup
	for number := range 8 {
		clients.Go(func() { c.client(number, &stop) })
	}
	clients.Go(func() { c.filer(&stop) })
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
	// A long run ends with a backlog, which may take its time as long as it shrinks.
	const unsent = `SELECT COUNT(*) FROM sends WHERE stage IN ('queued', 'scheduled')`
	for left := g.Count(unsent); left > 0; left = g.Count(unsent) {
		rig.Eventually(t, fmt.Sprintf("a backlog of %d sends shrinks", left), func() bool { return g.Count(unsent) <= max(left-500, 0) })
	}
	g.Idle()

	c.mu.Lock()
	defer c.mu.Unlock()
	inbox := everything(c.inbox, "folder=all")
	c.checkFiling(t, inbox)
	for _, subject := range c.received {
		wantEqual(t, "copies of "+subject, len(inbox[subject]), 1)
	}
	stored, failed, duplicates := c.checkSends(t, c.open, inbox)
	storedToo, failedToo, duplicatesToo := c.checkSends(t, c.capped, inbox)
	c.blame(t)
	wantEqual(t, "stored sends", stored+storedToo, len(c.accepted))
	billed, reported := c.capped.Account.Billed(), c.checkInvoices(t)
	wantEqual(t, "there was load", len(c.accepted) > 0 && len(c.received) > 0, true)
	worst, ofFaults := 0, 0
	for _, f := range c.faultLog {
		worst, ofFaults = max(worst, f.duplicates), ofFaults+f.duplicates
	}
	t.Logf("%s, relay hang-ups:%d; %d sends accepted, %d visibly failed; %d copies relayed, %d duplicates, %d of them from faults and at most %d from one; "+
		"%d received; %d units billed at a cap of %d with %d credits; %d units at Stripe", strings.Trim(fmt.Sprint(c.faults), "map[]"), c.hangUps, len(c.accepted), failed+failedToo,
		len(c.arrivals), duplicates+duplicatesToo, ofFaults, worst, len(c.received), billed, c.unitCap, c.credits, reported)
}

// Not parallel: a starved server looks like one more fault.
func TestCrashesLoseNothing(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { (&chaos{g: rig.OnSQLite(t, rig.Options{Processes: true, Stripe: true})}).run(t) })
	t.Run("postgres", func(t *testing.T) {
		cluster := rig.OwnPostgres(t)
		(&chaos{g: rig.OnPostgres(t, rig.Options{Processes: true, Cluster: cluster, Proxied: true, Servers: 3, Stripe: true}), cluster: cluster}).run(t)
	})
}
