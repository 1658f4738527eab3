package test

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

// belongings are what must survive a move to another database.
type belongings struct {
	agent                  rig.Agent
	letter, queued, stored string
	appID                  string
	tokens                 Response
}

func settleIn(g *Gateway) belongings {
	g.SetClock(midMonth)
	g.Admin.Put("/admin/v1/plans/default", J{"limits": J{"max_agents": 7}}).Want(200)
	b := belongings{agent: g.NewAgent(J{"max_messages_month": 2}).WithOwnKey()}
	owner := b.agent.Account
	owner.OwnDomain("customer.test")
	owner.Post("/v1/webhooks", J{"url": "http://127.0.0.1:1/", "events": []string{"email.bounced"}}).Want(201)
	app := newOAuthApp(g, signInToConsole(g, owner.Key), nil)
	b.appID, b.tokens = app.id, app.connect()
	// The next letter takes the purged one's place in the search index.
	purged := b.agent.MessagePath(b.agent.Receive(rig.Letter("Walrus", 0)))
	owner.Delete(purged).Want(200)
	owner.Delete(purged + "?permanent=true&confirm=DELETE").Want(200)
	b.letter = b.agent.Receive(rig.Letter("Quarterly zebra", 200_000))
	b.stored = b.agent.Message(b.letter).Str("raw_message")
	writeDraft(b.agent, J{"subject": "Unfinished"})
	answerAsSES(g)
	b.agent.Await(b.agent.Queue(rig.Plus(rig.Note(), J{"conversation_id": "through-ses"})), "delivery_status", "sent")
	g.Relay.OnRcpt(func(string) string { return "451 4.3.0 later" })
	b.queued = b.agent.Queue(rig.Note())
	return b
}

func (b belongings) checkIn(t *testing.T, g *Gateway) {
	wantEqual(t, "output of the first start", g.Servers[0].Stdout(), "")
	agent := b.agent
	agent.G, agent.Account.G = g, g
	agent.Message(b.letter).Is("raw_message", b.stored)
	agent.List("q=zebra+quarterly").Items(1).Is("items.0.id", b.letter)
	agent.Get(agent.Path+"/drafts").Items(1).Is("items.0.subject", "Unfinished")
	agent.List("q=walrus").Items(0)
	agent.Account.Get("/v1/account").Is("limits.max_agents", 7)
	agent.Account.Get("/v1/webhooks").Items(1).Is("items.0.enabled", true)
	app := oauthApp{Client: g.As(""), id: b.appID}
	app.use(b.tokens).Want(200)
	app.refresh(b.tokens).Want(200)
	g.Advance(day)
	agent.Await(b.queued, "delivery_status", "sent")
	g.Relay.Await(1)
	agent.Send(rig.Note()).OverCap("messages_month", 2, 2)
	agent.Receive(rig.Letter("Another zebra", 0))
	agent.List("q=zebra").Items(2)
	replyCiting(agent, sesIDOf("reader@outside.test")+"@email.amazonses.com").Is("conversation_id", "through-ses")
	g.Admin.Get("/admin/v1/audit").Is("ok", true)
}

func TestABackupOfABusyServerRestores(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, withWebhooks)
	kept, busy := settleIn(g), g.NewAgent(nil)
	var done atomic.Bool
	var writing sync.WaitGroup
	writing.Go(func() {
		for !done.Load() && t.Context().Err() == nil {
			g.Deliver("writer@sender.test", rig.Letter(g.Unique("Noise"), 0), busy.Email)
		}
	})
	folder := t.TempDir()
	file := filepath.Join(folder, "odd ?#% name.db")
	operate(t, 0, nil, "backup", "--data", g.DataDir, file)
	done.Store(true)
	writing.Wait()

	wantContains(t, operate(t, 1, nil, "backup", "--data", g.DataDir, file), "never overwrites")
	wantContains(t, operate(t, 1, []string{"POSTMETER_DATABASE_URL=postgres://127.0.0.1/x"}, "backup", "--data", g.DataDir, file+"2"), "pg_dump")
	damaged := t.TempDir()
	rig.Check(t, os.WriteFile(filepath.Join(damaged, "postmeter.db"), []byte(rig.Letter("Not a database", 9000)), 0o600))
	operate(t, 1, nil, "backup", "--data", damaged, file+"3")
	files, err := os.ReadDir(folder)
	rig.Check(t, err)
	wantEqual(t, "files written", len(files), 1)
	info, err := os.Stat(file)
	rig.Check(t, err)
	wantEqual(t, "the backup's mode", info.Mode().Perm(), 0o600)

	restored := rig.OnSQLite(t, rig.Options{Unstarted: true})
	rig.Check(t, os.Mkdir(restored.DataDir, 0o700))
	rig.Check(t, os.Rename(file, filepath.Join(restored.DataDir, "postmeter.db")))
	restored.StartAll()
	restored.Admin.Post(resumeSending, nil).Want(200).Is("messages", 1)
	kept.checkIn(t, restored)
}

func TestCopyMovesEverythingOrNothing(t *testing.T) {
	t.Parallel()
	small := rig.OnSQLite(t, rig.Options{Unstarted: true, Flags: withWebhooks.Flags})
	large := rig.OnPostgres(t, rig.Options{Unstarted: true})
	args := []string{"copy", "--data", small.DataDir, "--dns", small.DNS.Addr, "--database-url", large.DatabaseURL}
	wantContains(t, operate(t, 1, nil, args...), "does not exist")
	small.StartAll()
	kept := settleIn(small)
	wantContains(t, operate(t, 1, nil, args...), "stop its server")
	small.Servers[0].Stop()

	small.Exec(`UPDATE meters SET settled = settled + 1 WHERE resource = 'domains'`)
	wantContains(t, operate(t, 1, nil, args...), "nothing was copied")
	wantEqual(t, "accounts after a failed copy", large.Count(`SELECT COUNT(*) FROM accounts`), 0)
	small.Exec(`UPDATE meters SET settled = settled - 1 WHERE resource = 'domains'`)

	wantContains(t, operate(t, 0, nil, args...), "100%", "the audit balances")
	wantContains(t, operate(t, 1, nil, args...), "already holds an installation")
	large.StartAll()
	kept.checkIn(t, large)
}
