package test

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/test/rig"
)

// slowCopy is how long the relay takes for a copy when a test needs time to act between copies.
const slowCopy = 30 * time.Millisecond

func readers(n int) (addresses []string) {
	for i := range n {
		addresses = append(addresses, fmt.Sprintf("reader%d@outside.test", i))
	}
	return addresses
}

// freeze stops a server for longer than its leases last, by the gateway's clock.
func freeze(t *testing.T, g *Gateway, server *rig.Server) (resume func()) {
	// Taking SQLite's lock first keeps the server from being frozen while it holds that.
	tx, err := g.DB.Begin()
	rig.Check(t, err)
	_, err = tx.Exec(`UPDATE clock_shift SET micros = micros + $1`, (lease.Term + time.Second).Microseconds())
	rig.Check(t, err)
	server.Signal(syscall.SIGSTOP)
	rig.Check(t, tx.Commit())
	return func() { server.Signal(syscall.SIGCONT) }
}

// distinctCopies counts the relay's mail without its repeats.
func distinctCopies(g *Gateway) int {
	copies := map[string]bool{}
	for _, m := range g.Relay.Mail() {
		copies[m.Header("Message-ID")+m.To[0]] = true
	}
	return len(copies)
}

// wantFewDuplicates causes a fault when the relay has had a third of 120 copies, and counts the repeats.
func wantFewDuplicates(t *testing.T, g *Gateway, connections int, fault func(arrived func() int)) {
	const sends, recipients = 4, 30
	var arrivals atomic.Int64
	g.Relay.OnData(func(rig.Mail) string {
		arrivals.Add(1)
		time.Sleep(slowCopy)
		return ""
	})
	agent := g.NewAgent(nil)
	for range sends {
		agent.Queue(rig.Note(readers(recipients)...))
	}
	arrived := func() int { return int(arrivals.Load()) }
	rig.Eventually(t, "a third has left", func() bool { return arrived() >= sends*recipients/3 })
	fault(arrived)
	g.Idle()

	wantEqual(t, "recipients reached", distinctCopies(g), sends*recipients)
	wantEqual(t, "billed units", agent.Account.Billed(), sends*recipients)
	if duplicates := arrived() - sends*recipients; duplicates > connections {
		t.Fatalf("%d duplicates over %d connections", duplicates, connections)
	}
}

func TestAFaultRepeatsAtMostOneCopyForEachConnection(t *testing.T) {
	const connections = 2
	flags := []string{"--relay-connections", strconv.Itoa(connections)}
	t.Run("kill", func(t *testing.T) {
		each(t, rig.Options{Processes: true, Servers: 1, Flags: flags}, func(t *testing.T, g *Gateway) {
			wantFewDuplicates(t, g, connections, func(func() int) {
				g.Servers[0].Kill()
				g.Advance(lease.Term)
				g.StartAll()
			})
		})
	})
	t.Run("freeze", func(t *testing.T) {
		each(t, rig.Options{Processes: true, Flags: flags}, func(t *testing.T, g *Gateway) {
			wantFewDuplicates(t, g, connections*len(g.Servers), func(func() int) {
				defer freeze(t, g, g.Servers[0])()
				if g.Postgres {
					g.Idle() // the other server finishes everything meanwhile
				}
			})
		})
	})
	t.Run("lost database", func(t *testing.T) {
		t.Parallel()
		g := rig.OnPostgres(t, rig.Options{Processes: true, Flags: flags, Proxied: true})
		all := connections * len(g.Servers)
		wantFewDuplicates(t, g, all, func(arrived func() int) {
			g.Proxy.SetDown(true)
			before := arrived()
			awaitLog(t, g, "deliver by the transport relay") // A dispatcher has found the database gone.
			wantEqual(t, "only the copies under way left without the database", arrived() <= before+all, true)
			g.Advance(lease.Term)
			g.Proxy.SetDown(false)
		})
	})
}

// A relay on the same machine takes copies faster than the database commits their outcomes.
func TestAKillBesideAQuickRelayRepeatsAtMostOneCopyForEachConnection(t *testing.T) {
	const connections, kills, copiesPerKill, sends, recipients = 2, 3, 50, 5, 45
	each(t, rig.Options{Processes: true, Servers: 1, Flags: []string{"--relay-connections", strconv.Itoa(connections)}}, func(t *testing.T, g *Gateway) {
		agent, server := g.NewAgent(nil), g.Servers[0]
		g.Relay.SetDown(true)
		for range sends {
			agent.Queue(rig.Note(readers(recipients)...))
		}
		server.Stop()
		g.Relay.SetDown(false)

		var arrivals atomic.Int64
		for kill := 1; kill <= kills; kill++ {
			ready, killed := make(chan struct{}), make(chan struct{})
			g.Relay.OnData(func(rig.Mail) string {
				<-ready
				if arrivals.Add(1) == int64(kill*copiesPerKill) {
					server.Signal(syscall.SIGKILL)
					close(killed)
				}
				return ""
			})
			g.Advance(lease.Term)
			server.Start()
			close(ready)
			<-killed
			server.Kill()
		}
		g.Advance(lease.Term)
		server.Start()
		g.Idle()

		wantEqual(t, "recipients reached", distinctCopies(g), sends*recipients)
		wantEqual(t, "billed units", agent.Account.Billed(), sends*recipients)
		if duplicates := len(g.Relay.Mail()) - sends*recipients; duplicates > kills*connections {
			t.Fatalf("%d kills repeated %d copies over %d connections", kills, duplicates, connections)
		}
	})
}

func TestARefusalOutweighsACancellationInEitherOrder(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		g.Relay.OnRcpt(func(to string) string {
			return map[string]string{"refused@outside.test": "550 5.7.1 unwanted", "waits@outside.test": "450 4.2.0 greylisted"}[to]
		})
		g.Freeze(midMonth)
		for _, to := range [][]string{{"refused@outside.test", "waits@outside.test"}, {"waits@outside.test", "refused@outside.test"}} {
			agent := g.NewAgent(nil)
			id := agent.Queue(rig.Note(to...))
			agent.Await(id, fmt.Sprintf("recipients.%d.status", slices.Index(to, "refused@outside.test")), "failed")
			agent.Await(id, "delivery_detail", "greylisted")
			agent.Delete(agent.MessagePath(id)).Want(200)
			wantContains(t, agent.Message(id).Is("state", "failed").Str("delivery_detail"), "unwanted")
			failure := agent.Account.Get("/v1/events?type=email.failed").Items(1)
			wantContains(t, failure.Str("items.0.data.reason"), "unwanted")
			wantLacks(t, failure.Str("items.0.data.reason_code"), "cancel")
		}
	})
}

func TestEachRecipientIsSettledAsItEnds(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		g.Relay.OnRcpt(func(to string) string {
			if to == "hangs@outside.test" {
				<-t.Context().Done()
			}
			return ""
		})
		agent := g.NewAgent(nil)
		id := agent.Queue(rig.Note("hangs@outside.test", "quick@outside.test"))
		agent.Await(id, "recipients.1.status", "sent").Is("recipients.0.status", "accepted").Is("delivery_status", "sending")
		wantEqual(t, "billed units", agent.Account.Billed(), 1)
	})
}

func TestAccountsTakeTurnsAndRetriesGoFirst(t *testing.T) {
	each(t, rig.Options{Servers: 1, Flags: []string{"--relay-connections", "1"}}, func(t *testing.T, g *Gateway) {
		g.Freeze(midMonth)
		bulk, other := g.NewAgent(nil), g.NewAgent(nil)
		g.Relay.OnRcpt(func(string) string { return "450 4.2.0 greylisted" })
		bulk.Await(bulk.Queue(rig.Note("retried@outside.test")), "delivery_detail", "greylisted")
		g.Relay.OnRcpt(func(string) string { return "" })

		arrived, resume := stall(t, g)
		bulk.Queue(rig.Note(readers(40)...))
		<-arrived
		other.Queue(rig.Note("turn1@outside.test", "turn2@outside.test", "turn3@outside.test"))
		g.Advance(3 * time.Second)
		rig.Eventually(t, "the retry is ready", func() bool {
			return g.Count(`SELECT COUNT(retry_at) + COUNT(lease) FROM deliveries`) == 1
		})
		resume()
		var order []string
		for _, m := range g.Relay.Await(44)[1:] {
			order = append(order, m.To[0][:5])
		}
		// The backlog may have a turn or two before the dispatcher has seen the other account's mail.
		first := slices.Index(order, "turn1")
		wantEqual(t, "the backlog's next copy", slices.DeleteFunc(slices.Clone(order), func(to string) bool { return to[:4] == "turn" })[0], "retri")
		if first > 2 || order[first+2] != "turn2" || order[first+4] != "turn3" {
			t.Fatalf("the copies left as %v", order)
		}
	})
}

func TestAKillLeavesInDoubtOnlyTheCopyThatHadBegun(t *testing.T) {
	each(t, rig.Options{Processes: true, Servers: 1, Flags: []string{"--relay-connections", "1"}}, func(t *testing.T, g *Gateway) {
		const taken = 20 // enough to show that the relay is quick
		agent, server := g.NewAgent(nil), g.Servers[0]
		var arrivals atomic.Int64
		killed := make(chan struct{})
		g.Relay.OnRcpt(func(string) string {
			switch n := arrivals.Add(1); {
			case n <= taken:
				return ""
			case n == taken+1:
				server.Signal(syscall.SIGKILL)
				close(killed)
			}
			return "550 5.7.1 Rejected by policy"
		})
		g.Relay.SetDown(true)
		agent.Queue(rig.Note(readers(45)...))
		g.Relay.SetDown(false)
		<-killed
		server.Kill()
		g.Advance(lease.Term)
		server.Start()
		g.Idle()
		wantEqual(t, "billed units", agent.Account.Billed(), taken+1)
	})
}
