package test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func TestWithoutItsDatabaseItRefusesAndThenRecovers(t *testing.T) {
	t.Parallel()
	g := rig.OnPostgres(t, rig.Options{Proxied: true})
	agent := g.NewAgent(nil)
	midway, err := g.Dial()
	rig.Check(t, err)
	rig.Check(t, midway.Mail("a@sender.test"))
	rig.Check(t, midway.Rcpt(agent.Email))

	g.Proxy.SetDown(true)
	for range g.Servers {
		refused := agent.Send(rig.Note()).Refused(503, "limits_unavailable").Is("error.details.retry_after_seconds", 1)
		wantEqual(t, "Retry-After", refused.Header.Get("Retry-After"), "1")
	}
	agent.Get("/api/health").Want(503)
	wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("at RCPT", 0), agent.Email), "451 4.3.0")
	wantPrefix(t, rig.Reply(rig.SendData(midway, rig.Letter("at DATA", 0))), "451 4.3.0")
	for _, cause := range []string{"database_unreachable", "look up the API key", "look up the recipient", "ledger transaction"} {
		awaitLog(t, g, cause)
	}

	g.Proxy.SetDown(false)
	for range g.Servers {
		agent.Queue(rig.Note())
	}
	agent.Receive(rig.Letter("after", 0))
	g.Relay.Await(2)
	agent.List("").Items(1)
}

func TestALockedLedgerRefusesAndThenRecovers(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		intruder, err := g.DB.Begin()
		rig.Check(t, err)
		_, err = intruder.Exec(`UPDATE accounts SET email = email`)
		rig.Check(t, err)
		if g.Postgres {
			agent.Send(rig.Note()).Refused(503, "limits_unavailable")
		} else {
			wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("locked", 0), agent.Email), "451 4.3.0")
		}
		rig.Check(t, intruder.Rollback())
		awaitLog(t, g, "database_locked")
		agent.Queue(rig.Note())
		agent.List("direction=all").Items(1)
	})
}

func TestACommitWhoseAnswerIsLostCountsOnce(t *testing.T) {
	t.Parallel()
	g := rig.OnPostgres(t, rig.Options{Proxied: true, Servers: 1})
	g.SetClock(midMonth)
	agent := g.NewAgent(nil)
	for i, committed := range []bool{true, false, true, false} {
		marker := fmt.Sprintf("cut here %d", i)
		g.Proxy.CutAt(marker, committed)
		agent.Send(rig.Plus(rig.Note(agent.Email), J{"subject": marker})).Want(200)
		wantEqual(t, "the connection was cut", g.Proxy.Sprung(), true)
		agent.List("").Items(i + 1)
		agent.Account.Uses("messages_month", i+1)
	}
	wantEqual(t, "commits found not to have happened", g.Count(`SELECT COUNT(*) FROM commit_receipts WHERE voided`), 2)
}

func TestOneRequestsErrorSparesItsNeighbours(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		// The database itself now fails one kind of insert, as it does when the disk is full.
		if g.Postgres {
			g.Exec(`CREATE FUNCTION poison() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'`)
			g.Exec(`CREATE TRIGGER poison BEFORE INSERT ON messages FOR EACH ROW WHEN (NEW.subject = 'poison') EXECUTE FUNCTION poison()`)
		} else {
			g.Exec(`CREATE TRIGGER poison BEFORE INSERT ON messages WHEN NEW.subject = 'poison' BEGIN SELECT RAISE(ABORT, 'poison'); END`)
			g.Servers[0].ExpectInternalErrors()
		}
		answers := rig.Together(60, func(i int) Response {
			return agent.Send(rig.Plus(rig.Note(), J{"subject": []string{"poison", "fine", "fine"}[i%3]}))
		})
		rig.Tally(t, answers, map[int]int{202: 40, map[bool]int{true: 503, false: 500}[g.Postgres]: 20})
		agent.Account.Uses("messages_month", 40)
		g.Relay.Await(40)
	})
}

func TestAFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{Processes: true})
	agent, server := g.NewAgent(nil), g.Servers[0]
	journal, err := os.Stat(filepath.Join(g.DataDir, "postmeter.db-wal"))
	rig.Check(t, err)
	server.LimitFileSize(uint64(journal.Size()) + 500_000)

	stored, reply := -1, "250"
	for ; reply == "250"; stored++ {
		reply = g.Deliver("a@sender.test", rig.Letter(fmt.Sprint(stored), 50_000), agent.Email)
	}
	wantPrefix(t, reply, "451 4.3.0")
	server.LimitFileSize(1) // The refused message has left room for something smaller.
	agent.Send(rig.Note()).Refused(503, "limits_unavailable")
	agent.Message(agent.List("").Items(stored).Str("items.0.id"))
	agent.Get("/api/health").Want(503)
	agent.Get("/api/health").Want(503)

	server.LimitFileSize(0)
	agent.Get("/api/health").Want(200)
	agent.Receive(rig.Letter("room again", 50_000))
	server.Kill()
	server.Start()
	agent.List("read_status=all").Items(stored + 1)
}

func TestOverloadIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{Flags: []string{"--buffer-mib", "48"}})
	agent := g.NewAgent(nil)
	// Uploads that never finish take the account's whole share of the buffer.
	var uploads []net.Conn
	upload := func(bytes int) {
		conn, err := net.Dial("tcp", g.Servers[0].HTTP())
		rig.Check(t, err)
		uploads = append(uploads, conn)
		// The write fails if the server has no room for this upload either.
		_, _ = fmt.Fprintf(conn, "POST %s/messages HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
			agent.Path, agent.Key, 40<<20, strings.Repeat(" ", bytes))
	}
	upload(31 << 20)
	var refused Response
	rig.Eventually(t, "its share is full", func() bool {
		// An upload that does not fit gives back all that it took, so smaller ones must fill what is left.
		for bytes := 1 << 20; bytes >= 1<<10; bytes /= 4 {
			upload(bytes - 1)
		}
		refused = agent.Send(rig.Note())
		return refused.Status != 202
	})
	refused.Refused(503, "limits_unavailable").Has("error.message", "overloaded")
	wantEqual(t, "Retry-After", refused.Header.Get("Retry-After"), "1")
	g.NewAgent(nil).Queue(rig.Note())
	agent.Receive(rig.Letter("mail has a buffer of its own", 0))

	for _, conn := range uploads {
		rig.Check(t, conn.Close())
	}
	rig.Eventually(t, "there is room again", func() bool { return agent.Send(rig.Note()).Status == 202 })
}

func TestOneLockedAccountDelaysNoOther(t *testing.T) {
	t.Parallel()
	g := rig.OnPostgres(t, rig.Options{Servers: 1})
	stuck, free := g.NewAgent(nil), g.NewAgent(nil)
	intruder, err := g.DB.Begin()
	rig.Check(t, err)
	_, err = intruder.Exec(`UPDATE accounts SET email = email WHERE id = $1`, stuck.Account.ID)
	rig.Check(t, err)
	waiting := make(chan Response)
	go func() { waiting <- stuck.Send(rig.Note()) }()
	rig.Eventually(t, "the send waits for the lock", func() bool {
		return g.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
	})
	free.Queue(rig.Note())
	rig.Check(t, intruder.Rollback())
	(<-waiting).Want(202)
}

func TestAStalledDownloadInTheConsoleHoldsNoPlace(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{Unstarted: true})
	g.Servers[0].Env = append(g.Servers[0].Env, "GOMAXPROCS=2") // so that an account has one place for large mail
	g.StartAll()
	agent := g.NewAgent(nil)
	id := agent.Receive(rig.Letter("large", 12<<20))
	download, err := signInToConsole(g, agent.Account.Key).client.Get("http://" + g.Servers[0].HTTP() + "/inbox/" + agent.Email + "/messages/" + id + "/raw?download")
	rig.Check(t, err)
	defer func() { _ = download.Body.Close() }()
	agent.Receive(rig.Letter("also large", 1<<20))
	body, err := io.ReadAll(download.Body)
	rig.Check(t, err)
	wantEqual(t, "the download went on", len(body), 12<<20)
}

func TestClientsThatDoNotReadHoldBoundedMemory(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{Flags: []string{"--buffer-mib", "48"}})
	agent := g.NewAgent(nil)
	path := agent.MessagePath(agent.Receive(rig.Letter("large", 10<<20)))
	conn, err := net.Dial("tcp", g.Servers[0].HTTP())
	rig.Check(t, err)
	_, _ = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n\r\n", path, agent.Key)
	_, err = conn.Read(make([]byte, 1))
	rig.Check(t, err)
	agent.Get(path).Refused(503, "limits_unavailable")
	neighbour := g.NewAgent(nil)
	neighbour.Message(neighbour.Receive(rig.Letter("as large", 10<<20)))
	rig.Check(t, conn.Close())
	rig.Eventually(t, "there is room again", func() bool { return agent.Get(path).Status == 200 })
}
