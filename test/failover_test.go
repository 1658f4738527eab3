package test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/dbtest"
	"github.com/postmeter/postmeter/test/rig"
)

func awaitHealth(t *testing.T, g *Gateway, status int) {
	t.Helper()
	rig.Eventually(t, fmt.Sprint("every server's health is ", status), func() bool {
		for range g.Servers {
			if g.As("").Get("/api/health").Status != status {
				return false
			}
		}
		return true
	})
}

func TestAFailoverUnderLoadLosesNothingAndKeepsTheCap(t *testing.T) {
	t.Parallel()
	const unitCap, clients = 300, 8
	primary := dbtest.OwnPostgres(t)
	standby := primary.SynchronousStandby(t)
	g := rig.OnPostgres(t, rig.Options{Cluster: primary, Hosts: standby.Addr + "," + primary.Addr})
	g.SetClock(midMonth)
	sender, inbox := g.NewAgent(J{"max_messages_month": unitCap}), g.NewAgent(nil)

	var sent, received sync.Map
	var sends atomic.Int64
	var load sync.WaitGroup
	for client := range clients {
		load.Go(func() {
			for i := 0; ; i++ {
				subject := fmt.Sprintf("load-%d-%d", client, i)
				if g.Deliver("a@sender.test", rig.Letter(subject, 500), inbox.Email) == "250" {
					received.Store(subject, true)
				}
				answer := Response{Status: 503}
				for ; answer.Status == 503 && !t.Failed(); time.Sleep(10 * time.Millisecond) {
					answer = sender.With("Idempotency-Key", subject).Post(sender.Path+"/messages", rig.Plus(rig.Note(), J{"subject": subject}))
				}
				if answer.Status != 202 {
					return
				}
				sent.Store(subject, true)
				sends.Add(1)
			}
		})
	}
	rig.Eventually(t, "the load runs", func() bool { return sends.Load() >= unitCap/5 })
	primary.Crash()
	wantEqual(t, "the crash came before the cap", sends.Load() < unitCap, true)
	awaitHealth(t, g, 503)
	rig.Check(t, standby.Exec(`SELECT pg_promote()`))
	awaitHealth(t, g, 200)
	load.Wait()

	wantEqual(t, "sends accepted", int(sends.Load()), unitCap)
	sender.Account.Uses("messages_month", unitCap)
	outbound, inbound := everything(sender, "direction=outbound"), everything(inbox, "read_status=all")
	for subject := range sent.Range {
		wantEqual(t, fmt.Sprint("stored sends of ", subject), len(outbound[subject.(string)]), 1)
	}
	for subject := range received.Range {
		wantEqual(t, fmt.Sprint("stored mail of ", subject), len(inbound[subject.(string)]), 1)
	}
	rig.Eventually(t, "every send has left", func() bool {
		g.Advance(time.Second) // for the leases that the crash left behind
		return g.Count(`SELECT COUNT(*) FROM sends WHERE stage = 'queued'`) == 0
	})
	atRelay := map[string]bool{}
	for _, mail := range g.Relay.Mail() {
		atRelay[mail.Header("Subject")] = true
	}
	wantEqual(t, "sends at the relay", len(atRelay), unitCap)
}

func TestHealthFailsWhileOnlyReadsWork(t *testing.T) {
	t.Parallel()
	primary := dbtest.OwnPostgres(t)
	standby := primary.SynchronousStandby(t)
	g := rig.OnPostgres(t, rig.Options{Cluster: primary, Servers: 1})
	agent := g.NewAgent(nil)
	readOnly := func(setting string) func() {
		return func() {
			rig.Check(t, primary.Exec(`ALTER SYSTEM SET default_transaction_read_only = `+setting))
			rig.Check(t, primary.Exec(`SELECT pg_reload_conf()`))
		}
	}
	for _, fault := range []struct{ begin, end func() }{
		{readOnly("on"), readOnly("off")},
		{standby.Crash, func() { rig.Check(t, standby.Start()) }},
	} {
		awaitHealth(t, g, 200)
		fault.begin()
		awaitHealth(t, g, 503)
		agent.List("").Want(200)
		fault.end()
	}
	awaitHealth(t, g, 200)

	said := refusesToStart(t, nil, "--database-url", standby.URL("postgres"))
	wantContains(t, said, "--database-url", "standby", "list the primary")
}

func TestAPoolerMustKeepSessionsApart(t *testing.T) {
	t.Parallel()
	cluster := dbtest.SharedPostgres(t)
	url := cluster.NewDatabase(t)
	for _, settings := range []string{"pool_mode = transaction", "pool_mode = statement", "pool_mode = transaction\nserver_round_robin = 1"} {
		pooled := strings.Replace(url, cluster.Addr, cluster.PgBouncer(t, settings), 1)
		for range 2 {
			wantContains(t, refusesToStart(t, nil, "--database-url", pooled), "--database-url", "pool_mode = session")
		}
	}
	rig.NewServer(t, nil, "--database-url", url).Start() // No lock was left behind.

	g := rig.OnPostgres(t, rig.Options{Processes: true, Hosts: cluster.PgBouncer(t, "pool_mode = session")})
	agent := g.NewAgent(nil)
	agent.Queue(rig.Note())
	g.Relay.Await(1)
	g.Servers[0].Kill()
	g.Servers[0].Start()
	agent.Receive(rig.Letter("pooled", 0))
}
