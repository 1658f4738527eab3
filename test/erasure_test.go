package test

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/postmeter/postmeter/test/dbtest"
	"github.com/postmeter/postmeter/test/rig"
)

// The search index keeps an address as words, so the tests look for its rare local part.
const (
	rareName  = "zyxquorra"
	forgotten = rareName + "@person.test"
)

func erase(agent rig.Agent, address string) Response {
	agent.G.T.Helper()
	return agent.Account.Post("/v1/account/erasures", J{"address": address})
}

// tablesWith reads every column of every table, compressed or not, and returns the tables that hold a word.
func tablesWith(t *testing.T, database *sql.DB, isPostgres bool, word string) []string {
	each := func(query string, visit func(value []byte)) {
		rows, err := database.Query(query)
		rig.Check(t, err)
		defer func() { _ = rows.Close() }()
		columns, err := rows.Columns()
		rig.Check(t, err)
		for rows.Next() {
			values := make([]any, len(columns))
			for i := range values {
				values[i] = new([]byte)
			}
			rig.Check(t, rows.Scan(values...))
			for _, value := range values {
				visit(*value.(*[]byte))
			}
		}
		rig.Check(t, rows.Err())
	}
	listing, tables := `SELECT name FROM sqlite_master WHERE type = 'table'`, []string{}
	if isPostgres {
		listing = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
	}
	each(listing, func(name []byte) { tables = append(tables, string(name)) })
	decoder, err := zstd.NewReader(nil)
	rig.Check(t, err)
	defer decoder.Close()
	found := map[string]bool{}
	for _, table := range tables {
		each(`SELECT * FROM "`+table+`"`, func(value []byte) {
			if plain, err := decoder.DecodeAll(value, nil); err == nil {
				value = plain
			}
			if bytes.Contains(bytes.ToLower(value), []byte(word)) {
				found[table] = true
			}
		})
	}
	return slices.Sorted(maps.Keys(found))
}

func TestAnErasedAddressIsOnlyInItsSuppression(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		trashed := agent.Account.NewAgent()
		newReceiver(t).subscribe(agent.Account, J{"description": "for " + forgotten}, "email.received")
		from := "From: Ann <" + strings.ToUpper(forgotten) + ">"
		agent.Receive(mail("Indexed.", from, "Subject: Her diagnosis"))
		receiveUntilIndexed(agent)
		agent.Await(agent.Queue(rig.Plus(rig.Note(), J{"conversation_id": "ticket-" + forgotten})), "delivery_status", "sent")
		kept := agent.List("direction=all&read_status=all&limit=100").Len("items") - 1

		moveTo(agent, agent.Receive(mail("Junk.", from)), "junk").Want(200)
		agent.Delete(agent.MessagePath(agent.Receive(mail("Trashed.", from)))).Want(200)
		trashed.Receive(mail("To another agent.", from))
		agent.Delete(trashed.Path + "?confirm=DELETE").Want(200)
		agent.Receive(mail("In an odd field.", "Sender: "+forgotten))
		agent.Receive(mail(base64.StdEncoding.EncodeToString([]byte("Ask "+forgotten+".")), "Content-Transfer-Encoding: base64"))
		agent.Receive(withFile("In a file", "list.docx", "application/octet-stream", wordFile(t, "Write to "+forgotten)))

		once := agent
		once.Client = agent.With("Idempotency-Key", "welcome-"+forgotten)
		welcome := rig.Plus(rig.Note(forgotten), J{"conversation_id": "with-" + forgotten})
		sent := once.Queue(welcome)
		g.Relay.OnRcpt(func(to string) string { return map[string]string{forgotten: "451 4.3.0 " + forgotten + " is busy"}[to] })
		agent.Await(agent.Queue(rig.Plus(rig.Note(), J{"bcc": []string{forgotten}})), "delivery_detail", "busy")
		agent.Queue(inAnHour(g, forgotten))
		writeDraft(agent, rig.Note(forgotten))
		writeDraft(agent, J{"text": "Remember:\n" + forgotten})
		writeDraft(agent, rig.Note())
		writeDraft(agent, J{"attachments": []J{{"filename": "a.txt", "content_type": "text/plain", "data": []byte("Ask " + forgotten)}}})
		handedOver := agent.Path + "/threads/" + agent.List("q=n0w1").Str("items.0.thread_id")
		agent.Patch(handedOver, J{"handler": "person", "note": "Ask " + forgotten}).Want(200)
		agent.Post("/v1/templates", J{"name": "Contact", "subject": "s", "text": "Ask " + forgotten}).Want(201)
		agent.Post(agent.Path+"/folders", J{"name": "People/" + forgotten}).Want(201)
		agent.Protect(J{"policy": "allowlist", "action": "review", "allowlist": []string{forgotten, "other@person.test"}}, nil, nil)
		wantEqual(t, "reply", g.Deliver(forgotten, mail("Held, with her only in its envelope."), agent.Email), "250")
		block(agent, agent.Path, forgotten).Want(201)
		rig.Eventually(t, "files are read", func() bool { return unreadFiles(agent) == 0 })
		before := strings.Join(tablesWith(t, g.DB, g.Postgres, rareName), " ")
		wantContains(t, before, "changes", "contents", "deliveries", "drafts", "events", "idempotency_keys", "recipients", "search_pages", "search_tail")
		agent.Post("/v1/account/suppressions", J{"address": forgotten, "reason": forgotten + " asked"}).Want(200)
		billed := agent.Account.Billed()

		erase(agent, agent.Email).Refused(400, "invalid_request").Has("error.message", "agent")
		erase(agent, agent.Get("/v1/account").Str("user.email")).Refused(400, "invalid_request").Has("error.message", "owner")
		agent.Post("/v1/members", J{"email": "staff@firm.test", "role": "reader"}).Want(201)
		erase(agent, "Staff@firm.test").Refused(400, "invalid_request").Has("error.message", "member")
		erase(agent, "person.test").Refused(400, "invalid_request")
		erase(g.NewAgent(nil), forgotten).Want(200).Is("messages_deleted", 0).Is("events_redacted", 0)
		erase(agent, "quorra@person.test").Want(200).Is("messages_deleted", 0).Is("events_redacted", 0)
		replacement := erase(agent, " Ann <"+strings.ToUpper(forgotten)+">").Want(200).
			Is("messages_deleted", 11).Is("drafts_deleted", 3).Is("blocked_senders_deleted", 1).Is("suppressions_kept", 1).Str("replacement")

		wantEqual(t, "tables with the address", strings.Join(tablesWith(t, g.DB, g.Postgres, rareName), " "), "suppressions")
		wantEqual(t, "tables with her subject", len(tablesWith(t, g.DB, g.Postgres, "her diagnosis")), 0)
		export := agent.Get("/v1/account/export").Want(200).Is("suppressions.0.address", forgotten)
		wantEqual(t, "mentions in the export", strings.Count(strings.ToLower(string(export.Body)), rareName), 1)
		wantEqual(t, "messages in the export", export.Len("messages"), kept)
		wantLacks(t, strings.ToLower(g.Log()), rareName)
		wantEqual(t, "units billed", agent.Account.Billed() >= billed, true)
		agent.Get(agent.Path+"/protection").Is("inbound.gate.allowlist", []string{replacement, "other@person.test"})
		agent.List("q=n0w1").Items(1)
		agent.Send(rig.Note(forgotten)).Refused(422, "recipient_suppressed")
		wantEqual(t, "the answer to a repeated send", once.Queue(welcome), sent)

		// Without its suppression, nothing is left in a backup or in SQLite's own files.
		agent.Delete("/v1/account/suppressions/" + forgotten + "?confirm=DELETE").Want(200)
		wantContains(t, shellOf(agent.Client).fails(2, "erase", forgotten), "--yes")
		shellOf(agent.Client).json("erase", forgotten, "--yes").Is("messages_deleted", 0).Is("suppressions_kept", 0)
		for name, data := range storedFiles(t, g) {
			if lower := bytes.ToLower(data); bytes.Contains(lower, []byte(forgotten)) || bytes.Contains(lower, []byte(hex.EncodeToString([]byte(rareName)))) {
				t.Errorf("%s holds the address", name)
			}
		}
	})
}

// storedFiles returns a new backup and, on SQLite, what is in the data folder.
func storedFiles(t *testing.T, g *Gateway) map[string][]byte {
	if g.Postgres {
		dump, err := exec.Command(dbtest.SharedPostgres(t).Program("pg_dump"), g.DatabaseURL).Output()
		rig.Check(t, err)
		return map[string][]byte{"the dump": dump}
	}
	backup := filepath.Join(t.TempDir(), "backup.db")
	operate(t, 0, nil, "backup", "--data", g.DataDir, backup)
	files := map[string][]byte{}
	for _, name := range []string{backup, filepath.Join(g.DataDir, "postmeter.db"), filepath.Join(g.DataDir, "postmeter.db-wal")} {
		// Another program reads them, since closing a file here would drop this process's locks on it.
		data, err := exec.Command("cat", name).Output()
		rig.Check(t, err)
		files[name] = data
	}
	return files
}

func TestErasingLeavesAMailboxAloneAndItsMailStaysAway(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		host := g.NewMailHost()
		person := host.Person()
		person.Create("Work", "Drafts")
		agent := connectMailbox(g.NewAccount(nil), rig.Plus(host.Login(), organizing))
		person.Append("INBOX", letterFrom(forgotten, "Hers", "Hello."), time.Now())
		writeDraft(agent, rig.Plus(rig.Note(forgotten), J{"subject": "To her"}))
		awaitHere(agent, "Hers", J{"folder": "inbox"})
		person.Await("To her", "Drafts")
		rig.Eventually(t, "the draft's copy is recorded", func() bool { return g.Count(`SELECT COUNT(*) FROM mailbox_drafts WHERE uid > 0`) == 1 })

		u := signInToConsole(g, agent.Key)
		u.fill("/account", "/account/erase", "address", forgotten).leadsTo("/account")
		u.get("/account").want(200, "1 message and 1 draft")
		person.Move("Hers", "INBOX", "Work")
		person.Move("Hers", "Work", "INBOX")
		person.Append("INBOX", friendly("Later"), time.Now())
		awaitHere(agent, "Later", J{"folder": "inbox"})
		awaitInStep(agent)
		wantEqual(t, "tables with the address", len(tablesWith(t, g.DB, g.Postgres, rareName)), 0)
		wantEqual(t, "her mail there", person.Where("Hers")+" "+person.Where("To her"), "INBOX Drafts")
	})
}

func TestErasingSparesTheMailOfOthers(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		agent.Post(agent.Path+"/folders", J{"name": "People/" + forgotten}).Want(201)
		cut := agent.Receive(mail("Ask jo=\r\n"+forgotten+".", "Content-Transfer-Encoding: quoted-printable"))
		moveTo(agent, agent.Receive(rig.Letter("A supplier's", 0)), "People/"+forgotten).Want(200)
		agent.Patch(threadOf(agent, cut), J{"handler": "person"}).Want(200)
		agent.Patch(threadOf(agent, cut), J{"handler": "agent", "note": "Not " + forgotten}).Want(200)
		replacement := erase(agent, forgotten).Want(200).Is("messages_deleted", 0).Str("replacement")
		agent.Message(cut).Is("note", "Not "+replacement)
	})
}
