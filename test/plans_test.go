package test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

// growing are the tables that gain rows as mail flows.
const growing = `(tallies|contacts|contact_imports|outreach|purged_copies|blocked_senders|junk_lessons|folders|removals|thread_keys|purged_objects|changes|kept_addresses|claims|drafts|sent_drafts|meters|suppressions|messages|sends|recipients|deliveries|contents|content_chunks|content_attachments|search_files|search_backlog|search_tail|search_segments|search_pages|search_messages|message_labels|message_aliases|events|charges|idempotency_keys|webhook_deliveries)`

func TestNoStatementReadsAGrowingTableWhole(t *testing.T) {
	flags := slices.Concat([]string{"--log-level", "debug", "--ingest-key", ingestKey}, withWebhooks.Flags, withIMAP.Flags)
	rig.Each(t, rig.Options{Flags: flags}, func(t *testing.T, g *Gateway) {
		inhabit(g).check(t, g)
		busy, neighbour := g.NewAgent(nil), g.NewAgent(nil)
		newReceiver(t).subscribe(busy.Account, nil, "email.sent")
		rig.Together(64, func(i int) Response {
			return busy.With("Idempotency-Key", strconv.Itoa(i)).Post(busy.Path+"/messages", rig.Note("reader@outside.test", neighbour.Email)).Want(202)
		})
		g.Idle()
		busy.List("direction=all&limit=5&cursor=" + busy.List("direction=all&limit=5").Str("next_cursor")).Items(5)

		for _, filter := range []J{{"has_code": false}, {"q": "note"}, {"conversation_id": "none"}} {
			if claim := claimNext(neighbour, filter); claim.Status == 201 {
				replyToClaim(neighbour, claim).Want(202)
			}
		}
		answered := consolePathOf(neighbour, neighbour.Receive(turn("a", 0)))
		signInToConsole(g, neighbour.Key).get(answered).want(200)
		acceptedAs(t, "queued", neighbour.Submitter().Submit("", written(neighbour.Email, "a", "In-Reply-To: <a-0@sender.test>"), outsider))
		neighbour.Get(neighbour.Path + "/claims").Want(200)
		neighbour.List("has_attachment=true").Items(0)
		neighbour.Receive(withFile("A file", "a.txt", "text/plain", []byte("Zanzibar")))
		searchFiles(neighbour, "q=zanzibar").Items(1)

		indexed := receiveUntilIndexed(neighbour)
		neighbour.Patch(neighbour.MessagePath(indexed), J{"add_labels": []string{"kept"}}).Want(200)
		for _, filter := range []string{"q=n0w1", "from=writer0@", `q="n0w1+n0w2"+label:kept`, "labels=kept", "filter=from:writer0@"} {
			neighbour.List(filter).Items(1)
		}
		neighbour.Account.Get("/v1/messages?q=n0w1*+(n0w2+OR+is:starred)&sort=relevance").Items(1).Is("items.0.agent_email", neighbour.Email).Has("items.0.snippet", "n0w1 n0w2")
		purge(neighbour, indexed)

		busy.Get(busy.Path + "/metrics").Want(200)
		busy.Account.Get("/v1/metrics?bucket=day&group_by=agent").Want(200)
		fileAndFind(neighbour)
		useContacts(g.NewAgent(nil))
		useEachIMAPCommand(g.NewAgent(nil))

		crowded := g.NewAgent(J{"max_storage_bytes": 3000})
		moveTo(crowded, crowded.Receive(rig.Letter("Junk", 2000)), "junk").Want(200)
		crowded.Receive(rig.Letter("Takes its room", 2000))

		answerAsSES(g)
		aliased, copies := sendAndAwait(busy, "gone@outside.test")
		postToSendGrid(g, sendGridEvent(deadBounce, copies["gone@outside.test"], "gone@outside.test")).Want(200)
		replyCiting(busy, sesIDOf("gone@outside.test")+"@email.amazonses.com")
		busy.Delete(busy.MessagePath(aliased)).Want(200)
		busy.Delete(busy.MessagePath(aliased) + "?permanent=true&confirm=DELETE").Want(200)

		edited := draftPath(busy, writeDraft(busy, rig.Note()))
		busy.Patch(edited, J{"subject": "Edited"}).Want(200)
		busy.Get(busy.Path + "/drafts").Items(1)
		busy.Get(busy.Path + "/drafts?q=subject:edit").Items(1)
		busy.Post(edited+"/send", nil).Want(202)
		busy.Delete(edited).Want(409)

		checked := 0
		for line := range strings.Lines(g.Log()) {
			var entry struct{ SQL string }
			_ = json.Unmarshal([]byte(line), &entry)
			isAudit := strings.Contains(entry.SQL, "SUM(size_bytes)") || strings.Contains(entry.SQL, "WITH cycles")
			if isAudit || !regexp.MustCompile(`\b`+growing+`\b`).MatchString(entry.SQL) {
				continue
			}
			checked++
			if plan := planOf(t, g, entry.SQL); readsWhole(plan) {
				t.Errorf("%s\nis planned as\n%s", entry.SQL, strings.Join(plan, "\n"))
			}
		}
		if checked < 30 {
			t.Fatalf("only %d statements were logged", checked)
		}
		if !readsWhole(planOf(t, g, `SELECT id FROM messages WHERE subject = $1`)) {
			t.Fatal("a statement that no index serves went unnoticed")
		}
	})
}

// fileAndFind uses each route of folders and threads, and each way in which a list looks for mail.
func fileAndFind(agent rig.Agent) {
	made := agent.Path + "/folders/" + agent.Post(agent.Path+"/folders", J{"name": "Kept"}).Want(201).Str("id")
	first, second := agent.Receive(turn("filed", 0)), agent.Receive(turn("filed", 1))
	threadID := agent.Message(first).Str("thread_id")
	agent.Patch(agent.Path+"/messages", J{"ids": []string{first, second}, "folder": "Kept", "starred": true}).Want(200)
	for _, filter := range []string{"folder=Kept", "folder=all&subject_contains=filed", "thread_id=" + threadID, `q="filed"`, "folder=kept&automated=false"} {
		agent.List(filter).Items(2)
		agent.Get(agent.Path + "/threads?" + filter).Items(1)
	}
	for _, route := range []string{"/threads?limit=1", "/threads?folder=inbox&to=a", "/threads/" + threadID, "/folders", "/conversations", "/messages?deleted=true&folder=junk"} {
		agent.Get(agent.Path + route).Want(200)
	}
	agent.Patch(made, J{"name": "Old"}).Want(200)
	agent.Patch(agent.Path+"/threads/"+threadID, J{"folder": "inbox"}).Want(200)
	claimNext(agent, J{"thread_id": threadID}).Want(201)
	agent.Delete(made).Want(200)
}

// planOf returns the lines of the plan that the server's sessions get.
func planOf(t *testing.T, g *Gateway, sql string) (plan []string) {
	conn, err := g.DB.Conn(t.Context())
	rig.Check(t, err)
	defer func() { _ = conn.Close() }()
	parameters := 0
	for strings.Contains(sql, fmt.Sprintf("$%d", parameters+1)) {
		parameters++
	}
	explain, args := "EXPLAIN QUERY PLAN "+sql, make([]any, parameters)
	if g.Postgres {
		name := strings.ReplaceAll(g.Unique("statement"), "-", "_")
		_, err = conn.ExecContext(t.Context(), `SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off; SET random_page_cost = 1.1; PREPARE `+name+` AS `+sql)
		rig.Check(t, err)
		if explain, args = "EXPLAIN (COSTS OFF) EXECUTE "+name, nil; parameters > 0 {
			explain += "(NULL" + strings.Repeat(", NULL", parameters-1) + ")"
		}
	}
	rows, err := conn.QueryContext(t.Context(), explain, args...)
	rig.Check(t, err)
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	rig.Check(t, err)
	for rows.Next() {
		var line string
		rig.Check(t, rows.Scan(append(slices.Repeat([]any{new(any)}, len(columns)-1), &line)...))
		plan = append(plan, line)
	}
	rig.Check(t, rows.Err())
	return plan
}

func readsWhole(plan []string) bool {
	sqliteScan := regexp.MustCompile(`^SCAN ` + growing + `( USING .*)?$`)
	postgresScan := regexp.MustCompile(`(Seq|Index|Index Only) Scan .*on ` + growing)
	for i, line := range plan {
		if strings.Contains(line, "outreach_withheld") {
			continue // This index has only what a restore withheld.
		}
		bounded := i+1 < len(plan) && strings.Contains(plan[i+1], "Index Cond")
		if sqliteScan.MatchString(line) || postgresScan.MatchString(line) && !bounded {
			return true
		}
	}
	return false
}
