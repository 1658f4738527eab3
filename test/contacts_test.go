package test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

const confirmed = "?confirm=DELETE"

func outreachPath(agent rig.Agent, address string) string { return agent.Path + "/contacts/" + address }

func people(n int) (rows []J) {
	for i := range n {
		rows = append(rows, J{"address": fmt.Sprintf("p%d@outside.test", i)})
	}
	return rows
}

// useContacts checks each route of contacts and outreach.
func useContacts(agent rig.Agent) {
	g, t, owner := agent.G, agent.G.T, agent.Account
	const ann = "/v1/contacts/ann+x@outside.test"
	body := J{"address": " Ann Lee <Ann+x@Outside.test> ", "metadata": J{"n": 1, "ok": true, "none": nil, "s": "<é>"}}
	created := owner.With("Idempotency-Key", "ann").Post("/v1/contacts", body).Want(201).
		Is("address", "ann+x@outside.test").Is("display_name", "Ann Lee").Is("metadata", body["metadata"]).Is("source", "manual")
	etag := created.Header.Get("ETag")
	wantEqual(t, "the ETag's form", regexp.MustCompile(`^"[0-9a-f]{32}"$`).MatchString(etag), true)
	wantEqual(t, "Location", created.Header.Get("Location"), ann)
	owner.With("Idempotency-Key", "ann").Post("/v1/contacts", body).Want(201).Is("etag", etag)
	owner.Post("/v1/contacts", body).Refused(409, "conflict")
	owner.Post("/v1/contacts", J{"address": "nobody"}).Refused(400, "invalid_recipient")
	for _, bad := range []J{{"a": J{}}, {"a": []int{}}, {strings.Repeat("k", 129): 1}, {"a": strings.Repeat("v", 4097)}} {
		owner.Patch(ann, J{"metadata": bad}).Refused(400, "invalid_request")
	}
	owner.With("If-Match", " ").Patch(ann, J{}).Refused(400, "invalid_request")
	owner.With("If-Match", "W/"+etag).Patch(ann, J{"metadata": J{}}).Want(200).Is("metadata", J{}).Is("display_name", "Ann Lee")
	owner.With("If-Match", etag).Patch(ann, J{"display_name": "Lost"}).Refused(412, "precondition_failed")
	owner.With("If-Match", etag).Delete(ann+"?confirm=DELETE").Refused(412, "precondition_failed")
	etag = owner.With("If-Match", "*").Patch(ann, J{"metadata": J{"kept": 1}}).Want(200).Header.Get("ETag")
	wantEqual(t, "the ETag", owner.Get(ann).Want(200).Header.Get("ETag"), etag)
	owner.Get("/v1/contacts/ann@outside.test").Refused(404, "contact_not_found")

	g.Advance(time.Minute)
	between := url.QueryEscape(g.Now().Add(-30 * time.Second).Format(time.RFC3339))
	owner.Post(agent.Path+"/suppressions", J{"address": "bo@outside.test", "reason": "Asked"}).Want(200)
	rows := []J{
		{"address": "bo@outside.test"}, {"address": "BO@outside.test"}, {"address": "ann+x@outside.test", "metadata": J{"more": 2}},
		{"address": ""}, {"address": "cy@outside.test", "display_name": strings.Repeat("n", 321)},
	}
	imported := owner.Post("/v1/contacts/import", J{"contacts": rows, "agent_email": agent.Email, "stage": "new"}).Want(200).
		Is("results.*.status", []string{"created", "skipped", "updated", "failed", "failed"}).Is("failed", 2).Is("results.1.code", "duplicate_in_batch").
		Is("results.3.code", "invalid_recipient").Is("results.4.code", "invalid_request").Is("results.0.suppressed", true).Is("results.2.enrolled", true)
	owner.Get(ann).Is("display_name", "Ann Lee").Is("metadata", J{"kept": 1, "more": 2}).Is("source", "manual")
	owner.Post("/v1/contacts/import", J{"contacts": rows[:1], "on_conflict": "skip"}).Is("results.0.code", "already_exists")
	owner.Post("/v1/contacts/import", J{"contacts": rows, "stage": "new"}).Refused(400, "invalid_request")
	owner.Post("/v1/contacts/import", J{"contacts": []J{{"display_name": "x"}}}).Refused(422, "invalid_request")
	for _, filter := range []string{"source=import", "import_batch_id=" + imported.Str("batch_id"), "created_after=" + between, "q=BO@"} {
		owner.Get("/v1/contacts?"+filter).Is("items.*.address", []string{"bo@outside.test"})
	}
	owner.Get("/v1/contacts?created_before="+between).Is("items.*.display_name", []string{"Ann Lee"})
	owner.Get("/v1/contacts?limit=1&cursor="+owner.Get("/v1/contacts?limit=1").Str("next_cursor")).Is("items.0.display_name", "Ann Lee")
	owner.Get("/v1/contacts?source=other").Refused(400, "invalid_filter")

	own, dee, next := agent.WithOwnKey(), outreachPath(agent, "dee@outside.test"), g.Now().Add(time.Hour).Truncate(time.Second)
	own.With("If-Match", "*").Put(dee, J{}).Refused(412, "precondition_failed")
	own.Get(dee).Refused(404, "engagement_not_found")
	enrolled := own.Put(dee, J{"stage": "warm", "next_action_at": next}).Want(201).Is("contact.metadata", J{}).Is("last_outbound_at", nil)
	wantEqual(t, "Location", enrolled.Header.Get("Location"), dee)
	own.With("If-Match", enrolled.Header.Get("ETag")).Put(dee, J{"metadata": J{"a": 1}}).Want(200).Is("stage", "warm").Is("next_action_at", next)
	own.With("If-Match", enrolled.Header.Get("ETag")).Put(dee, J{}).Refused(412, "precondition_failed")
	own.With("If-Match", enrolled.Header.Get("ETag")).Delete(dee+"?confirm=DELETE").Refused(412, "precondition_failed")
	own.Put(dee, J{"replied": true}).Refused(422, "invalid_request")
	for filter, want := range map[string]int{
		"stage=warm": 1, "replied=false": 3, "replied=true": 0, "suppressed=false": 2, "last_outbound_before=" + between: 3,
		"next_action_before=" + next.Format(time.RFC3339): 1, "next_action_before=" + between: 0, "next_action_before=now": 0,
	} {
		own.Get(agent.Path + "/contacts?" + filter).Items(want)
	}
	own.Get(agent.Path+"/contacts?suppressed=true").Is("items.*.suppression_reason", []string{"Asked"}).Is("items.0.stage", "new")
	own.Put(dee, J{"next_action_at": nil}).Want(200).Is("next_action_at", nil).Is("metadata", J{"a": 1})
	own.Delete(dee+confirmed).Want(200).Is("address", "dee@outside.test")
	owner.Get("/v1/contacts/dee@outside.test").Want(200).Is("source", "manual")

	owner.Put(dee, J{"next_action_at": g.Now()}).Want(201)
	rig.Eventually(t, "it comes due", func() bool { return owner.Get("/v1/events?type=contact.due").Len("items") == 1 })
	owner.Delete("/v1/contacts/dee@outside.test" + confirmed).Want(200)
	owner.Get(dee).Refused(404, "engagement_not_found")
	owner.Delete("/v1/contacts/imports/"+imported.Str("batch_id")+confirmed).Want(200).Is("contacts_deleted", 1).Is("engagements_deleted", 2)
	owner.Get(agent.Path + "/suppressions").Items(1)
}

func TestContactsAreKeptCappedExportedAndErased(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		useContacts(g.NewAgent(nil))

		agent := g.NewAgent(J{"max_contacts": 10})
		stored := 0
		for _, answer := range rig.Together(24, func(i int) Response {
			who := fmt.Sprintf("r%d@outside.test", i)
			switch i % 3 {
			case 0:
				return agent.Post("/v1/contacts", J{"address": who})
			case 1:
				return agent.Put(outreachPath(agent, who), J{})
			}
			return agent.Post("/v1/contacts/import", J{"contacts": []J{{"address": who}, {"address": "x" + who}}})
		}) {
			switch answer.Status {
			case 200:
				stored += answer.Int("created")
			case 201:
				stored++
			default:
				answer.Refused(400, "contact_limit_reached").Is("error.details.limit", 10)
			}
		}
		wantEqual(t, "contacts said to be stored", stored, 10)
		agent.Get("/v1/contacts").Items(10)
		agent.Get("/v1/account").Is("usage.contacts", 10).Is("limits.max_contacts", 10)
		agent.Get("/v1/account/attention").Is("items.*.summary", []string{"Contacts: 10 of 10 used"})

		agent = g.NewAgent(nil)
		const erin = "erin@outside.test"
		agent.With("Idempotency-Key", "k").Post("/v1/contacts", J{"address": erin, "display_name": "Erin Secret", "metadata": J{"tel": "Secret"}}).Want(201)
		agent.Post("/v1/contacts", J{"address": "fay@outside.test", "metadata": J{"boss": erin}}).Want(201)
		agent.Put(outreachPath(agent, erin), J{"next_action_at": g.Now()}).Want(201)
		agent.Put(outreachPath(agent, "fay@outside.test"), J{"stage": "ask " + erin}).Want(201)
		rig.Eventually(t, "it comes due", func() bool { return agent.Get("/v1/events?type=contact.due").Len("items") == 1 })
		export := agent.Get("/v1/account/export").Is("contacts.1.display_name", "Erin Secret")
		wantEqual(t, "exported records", export.Len("outreach"), 2)
		agent.Post("/v1/account/erasures", J{"address": erin}).Want(200).Is("contacts_deleted", 1)
		replayed := agent.With("Idempotency-Key", "k").Post("/v1/contacts", J{"address": erin, "display_name": "Erin Secret", "metadata": J{"tel": "Secret"}})
		wantLacks(t, string(agent.Get("/v1/account/export").Body)+string(agent.Get("/v1/events").Body)+string(replayed.Body), erin, "Secret")

		agent.Delete(agent.Path + confirmed + "&permanent=true").Want(200)
		wantEqual(t, "a purged agent's records", g.Count(`SELECT COUNT(*) FROM outreach WHERE agent_email = $1`, agent.Email), 0)
		agent.Get("/v1/contacts").Items(1)
	})
}

func TestOutreachCountsTheMailOfEveryPath(t *testing.T) {
	each(t, rig.Options{Flags: slices.Concat(withSubmission.Flags, withMailboxes.Flags)}, func(t *testing.T, g *Gateway) {
		agent, neighbour := g.NewAgent(nil), g.NewAgent(nil)
		const ann = "ann@client.test"
		g.DNS.TXT("_dmarc.client.test", "v=DMARC1; p=none")
		g.DNS.TXT("client.test", "v=spf1 +all")
		stands := func(with string, sent, received int, replied bool) Response {
			t.Helper()
			return agent.Get(outreachPath(agent, with)).Is("outbound_count", sent).Is("inbound_count", received).Is("replied", replied)
		}
		writes := func(envelope, subject string, fields ...string) {
			t.Helper()
			wantEqual(t, "reply", g.Deliver(envelope, letterFrom(ann, subject, "Hello.", fields...), agent.Email), "250")
		}
		agent.Queue(rig.Note(ann))
		g.Idle()
		for _, who := range []string{ann, neighbour.Email, "gone@outside.test"} {
			agent.Put(outreachPath(agent, who), J{}).Want(201)
		}
		writes(ann, "Before we wrote")
		stands(ann, 0, 1, false)

		g.Relay.OnRcpt(func(to string) string { return map[string]string{"gone@outside.test": "550 5.1.1 no such user"}[to] })
		sent := agent.Queue(rig.Plus(rig.Note(neighbour.Email, "gone@outside.test"), J{"bcc": []string{"Ann <ANN@client.test>"}}))
		g.Idle()
		stands(ann, 1, 1, false).Is("last_conversation_id", agent.Message(sent).Str("conversation_id"))
		stands("gone@outside.test", 0, 0, false).Is("suppression_source", "bounce")
		agent.Post(draftPath(agent, writeDraft(agent, rig.Note(ann)))+"/send", nil).Want(202)
		acceptedAs(t, "queued", agent.Submitter().Submit("", written(agent.Email, "Submitted"), ann))
		agent.Queue(inAnHour(g, ann))
		neighbour.Queue(rig.Note(agent.Email))
		g.Idle()
		stands(neighbour.Email, 1, 1, true)

		writes(ann, "Away", "Auto-Submitted: auto-replied", answering("Before we wrote"))
		writes("forger@elsewhere.test", "Not proven")
		block(agent, agent.Path, ann).Want(201)
		writes(ann, "Junk")
		stands(ann, 3, 1, false)
		junk := agent.List("folder=junk").Str("items.0.id")
		for _, folder := range []string{"inbox", "junk", "inbox"} {
			moveTo(agent, junk, folder).Want(200)
		}
		stands(ann, 3, 2, true)
		agent.Delete(agent.Path + "/blocked-senders/" + ann).Want(200)
		agent.Protect(J{"policy": "allowlist", "action": "review"}, nil, nil)
		writes(ann, "Held")
		stands(ann, 3, 2, true)
		approve(agent, agent.Get("/v1/reviews").Str("items.0.id"), nil).Want(200)
		stands(ann, 3, 3, true)

		host := rig.NewStandIn(t, nil)
		host.Person().Create("Sent")
		agent = connectMailbox(g.NewAccount(nil), host.Login("me@mailhost.test"))
		awaitWatched(agent)
		agent.Put(outreachPath(agent, ann), J{}).Want(201)
		agent.Await(agent.Queue(rig.Note(ann)), "delivery_status", "sent")
		host.Put("Authentication-Results: mx.mailhost.test; dmarc=pass header.from=client.test\r\n" +
			"Received: from out.client.test (out.client.test [192.0.2.1]) by mx.mailhost.test with ESMTP; Mon, 10 Mar 2031 09:00:00 +0000\r\n" +
			letterFrom(ann, "To the mailbox", "Hello."))
		agent.AwaitInbox(1)
		stands(ann, 1, 1, true)
		host.Person().Append("Sent", letterFrom(agent.Email, "By hand", "Hello.", "Cc: "+ann), g.Now())
		rig.Eventually(t, "what its owner sent is counted", func() bool {
			g.Advance(time.Minute)
			return agent.Get(outreachPath(agent, ann)).Int("outbound_count") == 2
		})
	})
}

func TestAFollowUpComesDueOnceAcrossServersAndKills(t *testing.T) {
	each(t, rig.Options{Processes: true}, func(t *testing.T, g *Gateway) {
		const records = 1000
		agent := g.NewAgent(nil)
		agent.Post("/v1/contacts/import", J{"contacts": people(records), "agent_email": agent.Email}).Want(200).Is("created", records)
		agent.Post("/v1/contacts/import", J{"contacts": people(records + 1)}).Refused(422, "invalid_request")
		events := func() int { return g.Count(`SELECT COUNT(*) FROM events WHERE type = 'contact.due'`) }
		g.Exec(`UPDATE outreach SET next_action_at = $1, due_at = $1`, g.Now().Add(time.Hour).UnixMicro())
		if g.Postgres {
			// Holding the account's lock has both servers choose the same records before either can mark them.
			holder, err := g.DB.BeginTx(t.Context(), nil)
			rig.Check(t, err)
			_, err = holder.ExecContext(t.Context(), `SELECT 1 FROM accounts WHERE id = $1 FOR NO KEY UPDATE`, agent.Account.ID)
			rig.Check(t, err)
			g.Advance(time.Hour)
			rig.Eventually(t, "both servers wait", func() bool {
				return g.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) >= 2
			})
			rig.Check(t, holder.Commit())
		} else {
			g.Advance(time.Hour)
		}
		rig.Eventually(t, "two batches have come due", func() bool { return events() > 200 })
		g.Servers[0].Kill()
		g.Servers[0].Start()
		rig.Eventually(t, "all are marked", func() bool { return g.Count(`SELECT COUNT(*) FROM outreach WHERE due_at IS NOT NULL`) == 0 })
		wantEqual(t, "events", events(), records)
		wantEqual(t, "different events", g.Count(`SELECT COUNT(DISTINCT data) FROM events WHERE type = 'contact.due'`), records)
	})
}

// upload posts the console's form for importing contacts.
func (u *consoleUser) upload(file string) consolePage {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	rig.Check(u.g.T, form.WriteField("form_token", u.formToken))
	rig.Check(u.g.T, form.WriteField("form", "import"))
	part, err := form.CreateFormFile("file", "contacts.csv")
	rig.Check(u.g.T, err)
	_, _ = io.WriteString(part, file)
	rig.Check(u.g.T, form.Close())
	u.header.Set("Content-Type", form.FormDataContentType())
	defer u.header.Del("Content-Type")
	return u.do("POST", "/contacts/import", body.String())
}

func TestContactsInTheConsoleTheShellAndMCP(t *testing.T) {
	g := rig.OnSQLite(t, usual)
	agent, other := g.NewAgent(nil), g.NewAgent(nil)
	const file = "Leads\r\nE-Mail;Name;Zip\r\nrene@outside.test;=Ren\xe9;00123\r\nnobody;No;\r\n"
	u := signInToConsole(g, agent.Key)
	u.upload("Work,Home\na@outside.test,b@outside.test").want(400, "choose the address column")
	report := u.upload(file).want(200, "1 created", "1 failed", "Line 4", "Windows-1252")
	u.submit("/contacts/undo", report.forms["/contacts/undo"]).leadsTo("/contacts")
	agent.Get("/v1/contacts").Items(0)

	sh := shellOf(agent.Client)
	sh.fed(file).fails(1, "contacts", "import", "-", "--dry-run")
	sh.fed(file).fails(1, "contacts", "import", "-")
	flood := sh.fed("Email,Name\n"+strings.Repeat(",Nobody\n", 50)).start("contacts", "import", "-").exits(1).stdout.String()
	wantContains(t, flood, "line 21", "And 30 more rows")
	sh.ok("contacts", "add", "bo@outside.test", "--set", "a=1,2", "--set", "b=2")
	sh.json("contacts", "edit", "bo@outside.test", "--name", "Bo", "--set", "b=").Is("metadata", J{"a": "1,2"})
	agent.Patch("/v1/contacts/bo@outside.test", J{"metadata": J{"seats": 5, "lines": "a\nb"}}).Want(200)
	const bo = "/contacts/bo@outside.test"
	u.fill(bo, bo, "display_name", "Bo Li", "new_key", "Firm", "new_value", "Acme").leadsTo(bo)
	agent.Get("/v1"+bo).Is("display_name", "Bo Li").Is("metadata", J{"seats": 5, "lines": "a\nb", "Firm": "Acme"})
	exported := sh.ok("contacts", "export")
	wantContains(t, exported, "'=René", "'00123")
	wantEqual(t, "the console's export", u.get("/contacts.csv").want(200).body, exported)
	shellOf(other.Client).fed(exported).json("contacts", "import", "-", "--agent", other.Email, "--stage", "new").Is("created", 2)
	for _, who := range []string{bo, "/contacts/rene@outside.test"} {
		original := agent.Get("/v1" + who)
		other.Get("/v1"+who).Is("display_name", original.At("display_name")).Is("metadata", original.At("metadata"))
	}

	own := agent.WithOwnKey()
	box := overHTTP(own.Client)
	before := len(box.tools())
	set := box.call("set_outreach_contact", J{"address": "bo@outside.test", "stage": "warm", "next_action_at": "2099-01-01T00:00:00Z"})
	wantEqual(t, "an enrolling agent's tools", len(overHTTP(own.Client).tools()), before+4)
	cleared := J{"address": "bo@outside.test", "next_action_at": nil, "if_match": set.Str("etag")}
	box.call("set_outreach_contact", cleared).Is("next_action_at", nil).Is("stage", "warm")
	box.refuses("precondition_failed", "set_outreach_contact", cleared)
	box.call("list_outreach_contacts", J{"replied": false}).Is("contacts.*.contact.display_name", []string{"Bo Li"})
	overHTTP(agent.Client).call("list_contacts", J{"source": "import"}).Is("contacts.*.address", []string{"rene@outside.test"})

	sh.json("outreach", "set", "rene@outside.test", "--next", "2001-01-01T00:00:00Z").Is("next_action_at", "2001-01-01T00:00:00Z")
	sh.json("outreach", "--due").Is("items.*.address", []string{"rene@outside.test"})
	list := "/agents/" + agent.Email + "/outreach"
	wantLacks(t, u.get(list+"?show=due").want(200, "rene@outside.test").body, "bo@outside.test")
	u.post(list+"/clear", "enrolled", "rene@outside.test").leadsTo(list)
	u.fill(list, list, "address", "bo@outside.test", "stage", "won").leadsTo(list)
	sh.ok("outreach", "remove", "rene@outside.test")
	sh.json("outreach").Is("items.*.stage", []string{"won"})
}
