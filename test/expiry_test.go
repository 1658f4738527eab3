package test

import (
	"regexp"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func throwaway(account rig.Account, seconds int) rig.Agent {
	email := account.Post("/v1/agents", J{"expires_in": seconds}).Want(201).Str("email")
	return rig.Agent{Client: account.Client, Account: account, Email: email, Path: "/v1/agents/" + email}
}

func awaitPurge(g *Gateway, agents ...rig.Agent) {
	g.T.Helper()
	for _, a := range agents {
		rig.Eventually(g.T, a.Email+" is purged", func() bool { return g.Count(`SELECT COUNT(*) FROM agents WHERE email = $1`, a.Email) == 0 })
	}
}

func TestAThrowawayInboxIsMadeOnceOnEveryChannel(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		account := g.NewAccount(J{"max_agents": 1})
		g.Freeze(g.Now())
		for _, seconds := range []any{0, -1, 1.5, "60", 31_536_001, int64(1) << 62} {
			account.Post("/v1/agents", J{"expires_in": seconds}).Refused(422, "invalid_request").Has("error.message", "expires_in")
		}
		account.Post("/v1/agents", J{"expires_in": 1e9}).Has("error.message", "<= 31536000")
		account.Post("/v1/agents", J{"email": " "}).Refused(400, "invalid_request")

		once := account.With("Idempotency-Key", "run-1")
		twins := rig.Together(6, func(int) Response { return once.Post("/v1/agents", J{"expires_in": 31_536_000}) })
		email := twins[0].Want(201).Str("email")
		for _, twin := range twins {
			twin.Want(201).Is("email", email)
		}
		if !regexp.MustCompile(`^agent-[a-z2-7]{26}@` + rig.Shared + `$`).MatchString(email) {
			t.Fatalf("the address is %s", email)
		}
		wantEqual(t, "the lifetime", twins[0].Time("expires_at").Sub(twins[0].Time("created_at")), 365*day)
		expiry := twins[0].Str("expires_at")
		account.Get("/v1/agents").Is("items.*.expires_at", []string{expiry})
		account.Get("/v1/account/export").Is("agents.0.expires_at", expiry)
		once.Post("/v1/agents", J{"expires_in": 5}).Has("error.code", "idempotency_key_reuse")
		account.Post("/v1/agents", nil).OverCap("agents", 1, 1)

		account.SetLimits(J{"max_agents": nil})
		account.Post("/v1/agents", nil).Want(201).Is("expires_at", nil)
		tools := overHTTP(account.Client)
		tools.call("create_agent", J{"expires_in": 60}).Has("email", "agent-").Has("expires_at", "2031")
		tools.call("create_agent", J{}).Is("expires_at", nil)

		u := signInToConsole(g, account.Key)
		u.post("/agents", "expires_in", "0").want(400, "at least 1")
		u.post("/agents", "expires_in", "31536001").want(400, "at most 31,536,000")
		form := u.get("/agents").want(200, "expires <time").forms["/agents"]
		made := u.submit("/agents", form, "expires_in", "600").leadsTo("/agents/agent-")
		wantEqual(t, "the second press", u.submit("/agents", form, "expires_in", "600").leadsTo("/agents/"), made)
		u.get(made).want(200, "It expires on", g.Now().Add(10*time.Minute).UTC().Format("2 Jan 2006, 15:04"))
		account.Uses("agents", 5)
	})
}

func TestAnExpiredAgentIsPurgedWithAllThatItHas(t *testing.T) {
	each(t, rig.Options{Processes: true}, func(t *testing.T, g *Gateway) {
		account := g.NewAccount(nil)
		g.Freeze(g.Now())
		start := g.Now()
		busy, trashed, later, first := throwaway(account, 60), throwaway(account, 60), throwaway(account, 61), throwaway(account, 1)
		named := "named@" + rig.Shared
		account.Post("/v1/agents", J{"email": named, "expires_in": 60}).Want(201)
		own := busy.WithOwnKey()
		later.Receive(rig.Letter("kept", 700))
		trashed.Receive(rig.Letter("trashed", 500))
		trashed.Delete(trashed.Path + "?confirm=DELETE").Want(200)
		busy.Queue(rig.Note())
		g.Idle()
		g.Relay.SetDown(true)
		busy.Queue(rig.Note())
		busy.Queue(rig.Plus(rig.Note(), J{"send_at": start.Add(time.Hour)}))
		account.Uses("messages_month", 2)

		g.Freeze(start.Add(59 * time.Second))
		awaitPurge(g, first)
		account.Uses("agents", 3)

		g.Freeze(start.Add(60 * time.Second))
		if restore := trashed.Post(trashed.Path+"/restore", nil); restore.Status != 404 {
			restore.Refused(409, "purge_in_progress")
		}
		awaitPurge(g, busy, trashed, rig.Agent{Email: named})
		account.Uses("agents", 1)
		account.Uses("storage_bytes", 700)
		account.Uses("messages_month", 1)
		wantEqual(t, "billed units", account.Billed(), 1)
		own.List("").Refused(401, "unauthorized")
		wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("late", 0), busy.Email), "550 5.1.1")
		g.NewAccount(nil).Post("/v1/agents", J{"email": named}).Refused(409, "agent_taken")

		for _, server := range g.Servers {
			server.Kill()
		}
		g.Freeze(start.Add(61 * time.Second))
		g.StartAll()
		awaitPurge(g, later)
		account.Uses("agents", 0)
		wantEqual(t, "contents", g.Count(`SELECT COUNT(*) FROM contents`), 0)
	})
}

// Only PostgreSQL lets a test stall one purge, by locking a message.
func TestAStalledPurgeKeepsNoSlotAndOutlivesItsServer(t *testing.T) {
	t.Parallel()
	g := rig.OnPostgres(t, rig.Options{Processes: true})
	for _, other := range g.Servers[1:] { // Another server could free the second slot while the first is stalled.
		other.Kill()
	}
	g.Freeze(g.Now())
	large, small := throwaway(g.NewAccount(nil), 60), throwaway(g.NewAccount(nil), 120)
	for range 42 { // more than one batch
		g.Deliver("a@sender.test", rig.Letter("bulk", 0), large.Email)
	}
	wantEqual(t, "messages", g.Count(`SELECT COUNT(*) FROM messages`), 42)
	blocker, err := g.DB.BeginTx(t.Context(), nil)
	rig.Check(t, err)
	defer func() { _ = blocker.Rollback() }()
	_, err = blocker.ExecContext(t.Context(), `SELECT 1 FROM messages ORDER BY created_at DESC, id DESC LIMIT 1 FOR UPDATE`)
	rig.Check(t, err)

	g.Freeze(g.Now().Add(time.Minute))
	rig.Eventually(t, "the first batch is purged", func() bool { return g.Count(`SELECT COUNT(*) FROM messages`) < 42 })
	g.Freeze(g.Now().Add(time.Minute))
	rig.Eventually(t, "both slots are free", func() bool {
		return g.Count(`SELECT COUNT(*) FROM meters WHERE resource = 'agents' AND settled > 0 AND account_id IN ($1, $2)`, large.Account.ID, small.Account.ID) == 0
	})
	g.Servers[0].Kill()
	rig.Check(t, blocker.Rollback())
	wantEqual(t, "messages left by the crash", g.Count(`SELECT COUNT(*) FROM messages`), 10)
	g.StartAll()
	awaitPurge(g, large, small)
	large.Account.Uses("storage_bytes", 0)
}
