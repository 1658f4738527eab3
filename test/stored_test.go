package test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

var storeFormat = flag.String("stored.write", "", "write this tree's databases to a new folder of testdata/stored")

const storedFolder = "testdata/stored"

// holdings are what an installation holds, and what it answered about them.
type holdings struct {
	At                                 time.Time
	AccountID, Key, AgentKey, Email    string
	Letter, Queued, Scheduled, Held    string
	Sent, Trashed, ReturnPath, Webhook string
	Answers                            map[string]any
}

const storedLetter = "From: Writer <writer@sender.test>\r\nSubject: Quarterly zebra\r\nMessage-ID: <first@sender.test>\r\n" +
	"Content-Type: text/plain; charset=utf-8\r\n\r\nA café in 東京.\r\n"

func (h holdings) agent(g *Gateway) rig.Agent {
	owner := rig.Account{Client: g.As(h.Key), ID: h.AccountID}
	return rig.Agent{Client: g.As(h.AgentKey), Account: owner, Email: h.Email, Path: "/v1/agents/" + h.Email}
}

func publishKey(g *Gateway, records any) {
	for _, record := range records.([]any) {
		if record := record.(map[string]any); record["purpose"] == "dkim" {
			g.DNS.TXT(record["name"].(string), record["value"].(string))
		}
	}
}

// inhabit puts something in nearly every table, and a message in every stage that lasts.
func inhabit(g *Gateway) (h holdings) {
	g.SetClock(midMonth)
	g.Admin.Put("/admin/v1/plans/default", J{"limits": J{"max_agents": 7}}).Want(200)
	owner := g.NewAccount(J{"max_messages_month": 6})
	publishKey(g, owner.Post("/v1/domains", J{"domain": "customer.test"}).Want(201).At("dns_records"))
	g.Admin.Post("/admin/v1/domains/customer.test/verify", J{}).Want(200)
	owner.Post("/v1/domains/customer.test/verify", nil).Want(200)
	agent, careful := owner.NewAgentAt("bot@customer.test").WithOwnKey(), owner.NewAgent()
	h.AccountID, h.Key, h.AgentKey, h.Email = owner.ID, owner.Key, agent.Key, agent.Email
	h.Webhook = owner.Post("/v1/webhooks", J{"url": "http://127.0.0.1:1/", "events": []string{"email.bounced"}}).Want(201).Str("id")
	owner.Post("/v1/templates", J{"name": "Greeting", "alias": "greeting", "subject": "Hello {{name}}", "text": "Welcome."}).Want(201)
	owner.Post("/v1/account/suppressions", J{"address": "gone@outside.test"}).Want(200)

	h.Trashed = agent.Receive(rig.Letter("Walrus", 0))
	agent.Delete(agent.MessagePath(h.Trashed)).Want(200)
	h.Letter = agent.Receive(storedLetter)
	agent.Patch(agent.MessagePath(h.Letter), J{"add_labels": []string{"kept"}}).Want(200)
	h.Sent = agent.With("Idempotency-Key", "once").Post(agent.MessagePath(h.Letter)+"/reply", J{"text": "Thanks."}).Want(202).Str("message_id")
	agent.Await(h.Sent, "delivery_status", "sent")
	h.ReturnPath = g.Relay.Await(1)[0].From
	g.Relay.OnRcpt(func(string) string { return "451 4.3.0 later" })
	h.Queued = agent.Queue(rig.Note())
	agent.Await(h.Queued, "delivery_detail", "later")
	h.Scheduled = agent.Queue(inAnHour(g, "later@outside.test"))
	careful.HoldEverything(nil)
	h.Held = careful.Queue(rig.Note())
	agent.Message(h.Letter)
	agent.Message(h.Trashed)

	h.Answers = map[string]any{}
	for _, path := range []string{
		"/v1/account", "/v1/agents", "/v1/domains", "/v1/webhooks", "/v1/templates", "/v1/account/suppressions", "/v1/events", "/v1/reviews",
		"/v1/scheduled-messages", careful.Path + "/protection", agent.Path + "/conversations", agent.Path + "/messages?deleted=true",
		agent.Path + "/messages?q=cafe+zebra", agent.Path + "/messages?q=東京", agent.Path + "/messages?read_status=all&labels=kept",
		agent.MessagePath(h.Letter), agent.MessagePath(h.Sent), agent.MessagePath(h.Sent) + "/lifecycle", agent.MessagePath(h.Scheduled),
	} {
		answer := owner.Get(path).Want(200)
		if answer.At("items") != nil && answer.Len("items") == 0 {
			g.T.Fatalf("%s lists nothing", path)
		}
		h.Answers[path] = answer.JSON
	}
	h.At = g.Now()
	return h
}

// check has a gateway answer as before, and then finish everything that was under way.
func (h holdings) check(t *testing.T, g *Gateway) {
	agent := h.agent(g)
	owner := agent.Account
	for path, before := range h.Answers {
		if now := owner.Get(path).Want(200); !covers(now.JSON, before) {
			t.Errorf("%s\nlacks some of %v", now, before)
		}
	}
	agent.With("Idempotency-Key", "once").Post(agent.MessagePath(h.Letter)+"/reply", J{"text": "Thanks."}).Want(202).Is("message_id", h.Sent)
	wantEqual(t, "the id of a letter that is delivered again", agent.Receive(storedLetter), h.Letter)
	answer := agent.Receive("From: writer@sender.test\r\nSubject: Re: zebra\r\nIn-Reply-To: <first@sender.test>\r\n\r\nMore.\r\n")
	agent.Message(answer).Is("conversation_id", agent.Message(h.Sent).Str("conversation_id"))
	agent.Get(agent.Path+"/threads/"+agent.Message(answer).Str("thread_id")).Is("messages.*.id", []string{h.Letter, h.Sent, answer}).
		Is("messages.*.preview", []string{"A café in 東京.", "Thanks.", "More."}).Is("messages.*.folder", []string{"inbox", "sent", "inbox"}).
		Is("messages.*.answered", []bool{true, false, false}).Is("messages.0.from_name", "Writer")
	wantEqual(t, "UIDs that are shared or missing", g.Count(`SELECT COUNT(*) - COUNT(DISTINCT agent_id || `+shownIn+` || NULLIF(uid, 0))
		FROM messages WHERE id <> $1`, h.Held), 0)
	wantEqual(t, "the UID of a held send", g.Count(`SELECT uid FROM messages WHERE id = $1`, h.Held), 0)
	wantEqual(t, "the trash's last UID", g.Count(`SELECT last_uid FROM folders WHERE id = 'trash'`), 1)
	agent.List("q=zebra").Items(2)
	wantEqual(t, "the reply to mail for an old return path", g.Deliver("", rig.Letter("Away", 0), h.ReturnPath), "250")
	agent.Post(agent.MessagePath(h.Trashed)+"/restore", nil).Want(200)
	agent.List("q=walrus").Items(1)

	g.Relay.OnRcpt(func(string) string { return "" })
	owner.Post("/v1/reviews/"+h.Held+"/approve", J{}).Want(202)
	g.Advance(2 * time.Hour)
	agent.Await(h.Queued, "delivery_status", "sent")
	agent.Await(h.Scheduled, "delivery_status", "sent")
	g.Idle()
	if !slices.ContainsFunc(g.Relay.Mail(), func(m rig.Mail) bool { return strings.Contains(m.Header("DKIM-Signature"), "d=customer.test") }) {
		t.Error("no mail was signed with the stored key")
	}
	agent.Send(rig.Note("a@outside.test", "b@outside.test", "c@outside.test")).OverCap("messages_month", 6, 4)
	wantEqual(t, "billed units", owner.Billed(), 4)
	g.Admin.Get("/admin/v1/audit").Is("ok", true)
}

// covers reports whether an answer has all that an earlier one had. It may have new fields and DNS records, and
// the server may have looked at DNS again.
func covers(now, before any) bool {
	switch before := before.(type) {
	case map[string]any:
		object, ok := now.(map[string]any)
		for name, value := range before {
			if records, _ := object[name].([]any); name == "dns_records" {
				object[name] = records[:min(len(records), len(value.([]any)))]
			}
			ok = ok && (name == "sending_last_checked_at" || covers(object[name], value))
		}
		return ok
	case []any:
		list, ok := now.([]any)
		return ok && slices.EqualFunc(list, before, covers)
	}
	return now == before
}

// restore gives a gateway that has not been started the stored database of a format.
func restore(t *testing.T, g *Gateway, format string) (h holdings) {
	name := storedName(format, g)
	rig.Check(t, json.Unmarshal(readCompressed(t, name+".json.gz"), &h))
	if database := readCompressed(t, name+".gz"); g.Postgres {
		g.Exec(string(database) + "RESET ALL;")
	} else {
		rig.Check(t, os.MkdirAll(g.DataDir, 0o700))
		rig.Check(t, os.WriteFile(filepath.Join(g.DataDir, "postmeter.db"), database, 0o600))
	}
	g.SetClock(h.At)
	publishKey(g, Response{JSON: h.Answers["/v1/domains"]}.At("items.0.dns_records"))
	return h
}

// startStored starts a gateway on a stored database. PostgreSQL's is a dump, and so its queue waits to be resumed.
func startStored(g *Gateway) {
	g.StartAll()
	if g.Postgres {
		g.Admin.Post(resumeSending, nil).Want(200).Is("messages", 1)
	}
}

// Each folder of testdata/stored is a format. Once that is released, the folder is never changed or removed.
func TestStoredDatabasesOpenWhole(t *testing.T) {
	t.Parallel()
	formats, err := os.ReadDir(storedFolder)
	rig.Check(t, err)
	options := rig.Options{Flags: withWebhooks.Flags, Unstarted: true}
	for _, format := range formats {
		t.Run(format.Name(), func(t *testing.T) {
			rig.Each(t, options, func(t *testing.T, g *Gateway) {
				h := restore(t, g, format.Name())
				g.Relay.OnRcpt(func(string) string { return "451 4.3.0 later" })
				startStored(g)
				h.checkMetrics(g, format.Name() < "3")
				h.check(t, g)
			})
		})
	}
}

func TestWhatIsStoredNowOpensWhole(t *testing.T) {
	options := withWebhooks
	if *storeFormat != "" {
		rig.Check(t, os.Mkdir(filepath.Join(storedFolder, *storeFormat), 0o750))
		options.Cluster = rig.OwnPostgres(t)
	}
	rig.Each(t, options, func(t *testing.T, g *Gateway) {
		h := inhabit(g)
		for _, s := range g.Servers {
			s.Stop()
		}
		if *storeFormat != "" {
			recorded, err := json.Marshal(h)
			rig.Check(t, err)
			writeCompressed(t, storedName(*storeFormat, g)+".json.gz", recorded)
			writeCompressed(t, storedName(*storeFormat, g)+".gz", dump(t, g, options.Cluster))
		}
		g.StartAll()
		h.check(t, g)
	})
}

func storedName(format string, g *Gateway) string {
	if g.Postgres {
		return filepath.Join(storedFolder, format, "postgres.sql")
	}
	return filepath.Join(storedFolder, format, "sqlite.db")
}

func dump(t *testing.T, g *Gateway, cluster *rig.Postgres) []byte {
	if !g.Postgres {
		g.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
		file, err := os.ReadFile(filepath.Join(g.DataDir, "postmeter.db"))
		rig.Check(t, err)
		return file
	}
	script, err := exec.Command(cluster.Program("pg_dump"), "--inserts", "--no-owner", g.DatabaseURL).Output()
	rig.Check(t, err)
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAll(script, nil) // only psql knows these
}

func readCompressed(t *testing.T, path string) []byte {
	file, err := os.ReadFile(path)
	rig.Check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(file))
	rig.Check(t, err)
	data, err := io.ReadAll(r)
	rig.Check(t, err)
	return data
}

func writeCompressed(t *testing.T, path string, data []byte) {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, err := w.Write(data)
	rig.Check(t, err)
	rig.Check(t, w.Close())
	rig.Check(t, os.WriteFile(path, file.Bytes(), 0o600))
}
