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
	g       *Gateway
	cluster *rig.Postgres
	// The first three send, and inbox gets a copy of it all. The last has its correspondents erased.
	open, capped, ramped, inbox, forgetful rig.Agent
	relayMisbehaves, relayIsSlow           atomic.Bool

	mu               sync.Mutex
	blocked          []string // the agents whose mail the relay takes none of just now
	blocks, erasures int
	refused          map[string]bool   // for good, by subject and recipient
	handlers         map[string]string // the last of each thread that got a 200
	accepted         map[string]string // message id by subject
	received         []string          // subjects that got a 250
	filed            map[string]J      // the last change to each message that got a 200
	faults           map[string]int
	// faultLog is in order of time.
	faultLog []*fault
	arrivals map[string][]arrival // at the relay, by subject and recipient
	hangUps  int
	// repeated are the arrivals of copies that the relay answered and was then sent again.
	repeated                    []time.Time
	unitCap, credits, rampLimit int
}

func (c *chaos) note(record func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	record()
}

func (c *chaos) senders() []rig.Agent { return []rig.Agent{c.open, c.capped, c.ramped} }

// blockReplies blame the sender's side, so the mail must wait even if their code is permanent.
var blockReplies = []string{"550 5.4.5 Daily user sending quota exceeded", "454 Throttling failure: Maximum sending rate exceeded"}

func (c *chaos) blocksSenderOf(mail rig.Mail) (isBlocked bool) {
	from := mail.Header("From")
	c.note(func() {
		if isBlocked = slices.ContainsFunc(c.blocked, func(email string) bool { return strings.Contains(from, email) }); isBlocked {
			c.blocks++
		}
	})
	return isBlocked
}

func (c *chaos) relayAnswer(mail rig.Mail) (reply string) {
	arrived, roll, name := time.Now(), 100, mail.Header("Subject")+" "+mail.To[0]
	if c.relayMisbehaves.Load() {
		roll = rand.IntN(100)
	}
	isSlow := c.relayIsSlow.Load()
	if isSlow {
		time.Sleep(slowCopy)
	}
	switch {
	case c.blocksSenderOf(mail):
		return blockReplies[roll%len(blockReplies)]
	case roll < 2:
		return "451 4.3.0 try again"
	case roll < 4:
		c.note(func() { c.refused[name] = true })
		return "554 5.7.1 refused"
	case roll < 6:
		reply = rig.HangUp
	case roll < 9 && isSlow:
		time.Sleep(300 * time.Millisecond)
	}
	c.note(func() {
		c.arrivals[name] = append(c.arrivals[name], arrival{arrived, reply == rig.HangUp})
		if reply == rig.HangUp {
			c.hangUps++
		}
	})
	return reply
}

// pest is a sender whom the inbox has blocked. The subjects of its mail begin with its name.
const pest = "pest@blocked.test"

// client does what a careful caller does: it repeats a send under one key until it has an answer,
// and waits out a suspension.
func (c *chaos) client(number int, stop *atomic.Bool) {
	for i := 0; !stop.Load(); i++ {
		subject := fmt.Sprintf("load-%d-%d", number, i)
		time.Sleep(25 * time.Millisecond)
		if number%4 == 0 {
			raw := rig.Letter(subject, 2000)
			if i%8 == 0 {
				subject = pest + " " + subject
				raw = mail("Buy this.", "From: "+pest, "Subject: "+subject)
			}
			if c.g.Deliver("a@sender.test", raw, c.inbox.Email) == "250" {
				c.note(func() { c.received = append(c.received, subject) })
			}
			continue
		}
		sender := []rig.Agent{c.open, c.capped}[number%2]
		body := rig.Plus(rig.Note(append(readers(1+i%6), c.inbox.Email)...), J{"subject": subject})
		if number == 7 { // It schedules nothing, since what a ramp puts off could wait for days.
			sender = c.ramped
		} else if i%5 == 0 {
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

// must repeats a request until it has an answer, and requires that to have a status.
func (c *chaos) must(status int, request func() Response) {
	if answer := untilAnswered(request); answer.Status != status {
		c.g.T.Errorf("unexpected answer to %s", answer)
	}
}

// filer moves a few messages at a time from folder to folder, and hands threads over and back.
func (c *chaos) filer(stop *atomic.Bool) {
	moves := [][2]string{{"inbox", "archive"}, {"inbox", "Orders"}, {"archive", "junk"}, {"inbox", "archive"}, {"junk", "inbox"}, {"Orders", "inbox"}}
	for round := 0; !stop.Load(); round++ {
		time.Sleep(50 * time.Millisecond)
		move := moves[round%len(moves)]
		change := J{"folder": move[1], "starred": move[1] != "inbox", "seen": round%5 < 2}
		listed := c.inbox.List("read_status=all&limit=5&folder=" + move[0])
		if listed.Status != 200 || listed.Len("items") == 0 {
			continue
		}
		ids, thread := listed.At("items.*.id").([]any), listed.Str("items.0.thread_id")
		handler := []string{"person", "agent"}[round%7%2]
		c.must(200, func() Response { return c.inbox.Patch(c.inbox.Path+"/threads/"+thread, J{"handler": handler}) })
		c.must(200, func() Response { return c.inbox.Patch(c.inbox.Path+"/messages", rig.Plus(J{"ids": ids}, change)) })
		c.note(func() {
			c.handlers[thread] = handler
			for _, id := range ids {
				c.filed[id.(string)] = change
			}
		})
	}
}

// checkFiling requires each message to be as it was last filed, with a UID of its own, and to be charged for once.
func (c *chaos) checkFiling(t *testing.T, inbox map[string][]J) {
	bytes, withPeople := 0, everything(c.inbox, "read_status=all&q=in:anywhere&handler=person")
	for subject, copies := range inbox {
		for _, m := range copies {
			want, wasFiled := c.filed[m["id"].(string)]
			if !wasFiled {
				want = J{"folder": "inbox", "starred": false, "seen": false}
			}
			if !wasFiled && strings.HasPrefix(subject, pest) {
				want["folder"], want["junk_reason"] = "junk", "blocked_sender"
			}
			for field, value := range want {
				wantEqual(t, field+" of "+subject, m[field], value)
			}
			wantEqual(t, "a person has "+subject, withPeople[subject] != nil, c.handlers[m["thread_id"].(string)] == "person")
			bytes += int(m["size_bytes"].(float64))
		}
	}
	c.inbox.Get("/v1/account").Is("usage.storage_bytes", bytes)
	wantEqual(t, "mail was filed", len(c.filed) > 0, true)
	wantEqual(t, "UIDs that were given twice", c.g.Count(`SELECT COUNT(*) FROM (
		SELECT 1 FROM (SELECT agent_id, `+shownIn+` AS folder, uid FROM messages WHERE uid > 0 UNION ALL SELECT agent_id, folder, uid FROM removals) AS given
		GROUP BY agent_id, folder, uid HAVING COUNT(*) > 1) AS repeated`), 0)
}

// eraser hears from one person after another, writes to them, and erases them while that mail may be on its way.
func (c *chaos) eraser(stop *atomic.Bool) {
	agent := c.forgetful
	for round := 0; !stop.Load(); round++ {
		person := fmt.Sprintf("forgotten-%d@outside.test", round)
		for c.g.Deliver("a@sender.test", mail("Forget me.", "From: "+person, "Subject: Erase"), agent.Email) != "250" {
			time.Sleep(10 * time.Millisecond)
		}
		once := agent.With("Idempotency-Key", fmt.Sprint("erase-", round))
		c.must(202, func() Response { return once.Post(agent.Path+"/messages", rig.Note(person)) })
		c.must(200, func() Response { return agent.Post("/v1/account/erasures", J{"address": person}) })
		c.note(func() { c.erasures++ })
		time.Sleep(400 * time.Millisecond)
	}
}

// checkErasures requires that only the message with this id is left, and no trace of the others' addresses.
func (c *chaos) checkErasures(t *testing.T, kept string) {
	left := c.forgetful.List("direction=all&read_status=all&q=in:anywhere").Is("items.*.id", []string{kept})
	c.forgetful.Account.Uses("storage_bytes", left.Int("items.0.size_bytes"))
	wantEqual(t, "events that name the erased", c.g.Count(`SELECT COUNT(*) FROM events WHERE data LIKE '%forgotten-%'`), 0)
}

// cause breaks something that touches so many servers' connections, about a second after the last fault.
// Meanwhile the relay is slow, so that a backlog keeps each connection busy, or as quick as one on the same machine.
func (c *chaos) cause(random *rand.Rand, kind string, servers int, breakAndMend func()) {
	c.relayIsSlow.Store(random.IntN(2) == 0)
	time.Sleep(time.Duration(750+random.IntN(400)) * time.Millisecond)
	breakAndMend()
	c.note(func() {
		if c.relayIsSlow.Load() {
			kind += " (slow relay)"
		}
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
	senders := c.senders()
	billed := []int{c.open.Account.Billed(), c.capped.Account.Billed(), c.ramped.Account.Billed()}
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
		// At every third kill the relay is blocking one sender, and then two.
		var blocked []string
		if kill%3 == 1 {
			blocked = []string{c.open.Email, c.capped.Email}[:1+kill/3%2]
		}
		c.note(func() { c.blocked = blocked })
		c.cause(random, "kills", 1, server.Kill)
		server.Start()
		rig.Eventually(t, "a sender has met a block", func() (met bool) {
			c.note(func() { met = blocked == nil || c.blocks > 0 })
			return met
		})
		c.note(func() { c.blocked = nil })
		c.rampLimit += 9
		c.insist("PATCH", adminPath(c.ramped.Account), J{"sending_ramp_floor": c.rampLimit})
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
		if used := c.ramped.Get("/v1/account").Int("daily_limit.used"); used > c.rampLimit {
			t.Errorf("%d units are in use on a ramp of %d", used, c.rampLimit)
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
		recipients, reached, refused := copies[0]["to"].([]any), len(inbox[subject]), 0
		for _, to := range recipients {
			name := subject + " " + to.(string)
			arrivals := c.arrivals[name]
			reached += min(len(arrivals), 1)
			if len(arrivals) == 0 && c.refused[name] {
				refused++
			}
			for _, repeated := range arrivals[:max(0, len(arrivals)-1)] {
				duplicates++
				if !repeated.hungUp {
					c.repeated = append(c.repeated, repeated.at)
				}
			}
		}
		// Only the relay's refusal fails a copy, and never a block. Only a cap fails a whole send, as its time comes.
		status, detail := copies[0]["delivery_status"], fmt.Sprint(copies[0]["delivery_detail"])
		wasRefused := reached+refused == len(recipients) && strings.Contains(detail, "554 5.7.1 refused")
		didNotFit := reached+refused == 0 && copies[0]["scheduled_at"] != nil && sender.Email == c.capped.Email
		switch {
		case status == "failed" && (wasRefused || didNotFit):
			failed++
		case status != "sent" || reached != len(recipients):
			t.Fatalf("%s is %v (%s), and reached %d of %d", subject, status, detail, reached, len(recipients))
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
	c.filed, c.handlers, c.refused = map[string]J{}, map[string]string{}, map[string]bool{}
	c.open, c.inbox = g.NewAgent(J{"max_sends_minute": nil}), g.NewAgent(nil)
	c.capped = g.NewAgent(J{"max_sends_minute": nil, "max_messages_month": 0})
	ramped := onPlan(g, rig.Plus(J{"limits": J{"max_sends_minute": nil}}, withRamp)).Account
	ramped.OwnDomain("ramped.test") // The shared domain's limit does not rise.
	c.ramped, c.rampLimit, c.forgetful = ramped.NewAgentAt("bot@ramped.test"), 20, g.NewAgent(nil)
	kept := c.forgetful.Receive(rig.Letter("Kept", 0))
	c.inbox.Post(c.inbox.Path+"/folders", J{"name": "Orders"}).Want(201)
	block(c.inbox, c.inbox.Path, pest).Want(201)
	for _, sender := range append(c.senders(), c.forgetful) {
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
	clients.Go(func() { c.eraser(&stop) })
	c.breakThings(t)
	stop.Store(true)
	clients.Wait()
	c.relayMisbehaves.Store(false)
	c.relayIsSlow.Store(false)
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
	inbox := everything(c.inbox, "read_status=all&q=in:anywhere")
	c.checkFiling(t, inbox)
	for _, subject := range c.received {
		wantEqual(t, "copies of "+subject, len(inbox[subject]), 1)
	}
	c.checkErasures(t, kept)
	var stored, failed, duplicates int
	for _, sender := range c.senders() {
		s, f, d := c.checkSends(t, sender, inbox)
		stored, failed, duplicates = stored+s, failed+f, duplicates+d
	}
	c.blame(t)
	wantEqual(t, "stored sends", stored, len(c.accepted))
	onRamp := c.ramped.Account.Billed()
	wantEqual(t, "within the ramp", onRamp > 0 && onRamp <= c.rampLimit, true)
	billed, reported := c.capped.Account.Billed(), c.checkInvoices(t)
	wantEqual(t, "there was load", len(c.accepted) > 0 && len(c.received) > 0, true)
	worst, ofFaults := 0, 0
	for _, f := range c.faultLog {
		worst, ofFaults = max(worst, f.duplicates), ofFaults+f.duplicates
	}
	t.Logf("%s, relay hang-ups:%d, blocks:%d", strings.Trim(fmt.Sprint(c.faults), "map[]"), c.hangUps, c.blocks)
	t.Logf("%d sends accepted, %d visibly failed; %d copies relayed, %d duplicates, %d of them from faults and at most %d from one",
		len(c.accepted), failed, len(c.arrivals), duplicates, ofFaults, worst)
	t.Logf("%d received, %d filed, %d threads handed over or back, %d erasures", len(c.received), len(c.filed), len(c.handlers), c.erasures)
	t.Logf("%d units billed at a cap of %d with %d credits, and %d on a ramp of %d; %d units at Stripe",
		billed, c.unitCap, c.credits, onRamp, c.rampLimit, reported)
}

// Not parallel: a starved server looks like one more fault.
func TestCrashesLoseNothing(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { (&chaos{g: rig.OnSQLite(t, rig.Options{Processes: true, Stripe: true})}).run(t) })
	t.Run("postgres", func(t *testing.T) {
		cluster := rig.OwnPostgres(t)
		(&chaos{g: rig.OnPostgres(t, rig.Options{Processes: true, Cluster: cluster, Proxied: true, Servers: 3, Stripe: true}), cluster: cluster}).run(t)
	})
}
