package test

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"github.com/postmeter/postmeter/internal/edge/intake"
	"github.com/postmeter/postmeter/test/rig"
)

var (
	captureFlags = []string{"--relay", "capture://"}
	capturing    = rig.Options{NoRelay: true, Flags: slices.Concat(captureFlags, withSubmission.Flags)}
)

func rawOf(r Response) string {
	raw, _ := base64.StdEncoding.DecodeString(r.Str("raw_message")) // What does not decode then fails to match.
	return string(raw)
}

// awaitCaptured returns the one copy that a query finds, and its bytes.
func awaitCaptured(c rig.Client, query string) (whole Response, raw string) {
	c.G.T.Helper()
	rig.Eventually(c.G.T, "a copy is captured: "+query, func() bool { return c.Get("/v1/captured?"+query).Want(200).Len("items") > 0 })
	whole = c.Get("/v1/captured/" + c.Get("/v1/captured?"+query).Items(1).Str("items.0.id")).Want(200)
	return whole, rawOf(whole)
}

func TestACapturingServerKeepsAllMailAndSaysSo(t *testing.T) {
	each(t, capturing, func(t *testing.T, g *Gateway) {
		for _, check := range []func(*testing.T, *Gateway){
			checkCaptureIsAnnounced, checkCapturedSends, checkCapturedSignature, checkCapturedMailbox, checkCapturedNotices,
		} {
			check(t, g)
		}
	})
}

func checkCapturedSends(t *testing.T, g *Gateway) {
	account := g.NewAccount(J{"max_messages_day": 5})
	agent, sibling := account.NewAgent().WithOwnKey(), account.NewAgent().WithOwnKey()
	body := rig.Plus(rig.Note("Ann@outside.test", sibling.Email), J{"bcc": []string{"hidden@outside.test"}})
	id := agent.Post(agent.Path+"/messages?wait=sent", body).Is("captured", true).Has("note", "never delivered").Str("message_id")
	sent := agent.Await(id, "state", "captured").Is("recipients.*.captured", []any{true, nil, true}).Has("recipients.0.detail", "not delivered")
	sibling.AwaitInbox(1)
	account.Get("/v1/events?type=email.sent").Items(1).Is("items.0.data.recipients.0.captured", true)
	agent.List("direction=outbound").Is("items.0.state", "captured")

	forAnn, raw := awaitCaptured(agent.Client, "to=ann@OUTSIDE.test")
	forAnn.Is("message_id", id).Is("recipient", "Ann@outside.test").Is("text", "Some text.").Has("envelope_from", "@"+rig.Shared)
	wantEqual(t, "the bytes", raw, rawOf(sent))
	wantLacks(t, raw, "hidden@")
	first := agent.Get("/v1/captured?limit=1&message_id=" + id).Items(1)
	agent.Get("/v1/captured?limit=1&message_id="+id+"&cursor="+first.Str("next_cursor")).Items(1).Is("next_cursor", nil)
	agent.Get("/v1/captured?to=ann").Refused(400, "invalid_filter")
	account.Get("/v1/captured?agent_email=" + sibling.Email).Items(0)
	for _, other := range []rig.Client{sibling.Client, g.NewAccount(nil).Client} {
		other.Get("/v1/captured").Items(0)
		other.Get("/v1/captured/" + forAnn.Str("id")).Want(404)
	}

	agent.Post(agent.MessagePath(id)+"/forward", J{"to": []string{"bob@outside.test"}, "text": "See below."}).Want(202).Is("captured", true)
	awaitCaptured(agent.Client, "to=bob@outside.test")
	wantPrefix(t, agent.Submitter().Submit(agent.Email, written(agent.Email, "one"), outsider), "250 2.0.0 OK: captured")
	submitted, _ := awaitCaptured(agent.Client, "to="+outsider)
	agent.Send(rig.Note()).OverCap("messages_day", 5, 5)
	wantEqual(t, "billed units", account.Billed(), 5)

	sh := shellOf(agent.Client)
	wantContains(t, sh.ok("captured"), forAnn.Str("id"), "bob@outside.test")
	wantEqual(t, "the saved copy", sh.ok("captured", "show", forAnn.Str("id"), "--raw"), raw)
	console, page := signInToConsole(g, account.Key), "/captured/"+forAnn.Str("id")
	console.get("/captured").want(200, page, "hidden@outside.test")
	message := "/inbox/" + agent.Email + "/messages/" + forAnn.Str("message_id")
	console.get(page).want(200, "Some text.", message)
	console.get(message).want(200, "Some text.")
	wantEqual(t, "the source", console.get(page+"/raw").body, raw)

	agent.Delete(agent.MessagePath(submitted.Str("message_id"))).Want(200)
	account.Delete(agent.MessagePath(submitted.Str("message_id")) + "?permanent=true&confirm=DELETE").Want(200)
	account.Get("/v1/captured").Items(3)
	account.Post("/v1/account/erasures", J{"address": "ann@outside.test"}).Want(200)
	wantEqual(t, "copies that are left", g.Count(`SELECT COUNT(*) FROM captures`), 0)
}

func checkCapturedSignature(_ *testing.T, g *Gateway) {
	account := g.NewAccount(nil)
	account.OwnDomain("firm.test")
	domain := account.Get("/v1/domains/firm.test").Is("dns_records.3.purpose", "dkim")
	g.DNS.TXT(domain.Str("dns_records.3.name"), domain.Str("dns_records.3.value"))
	account.Post("/v1/domains/firm.test/verify", nil).Want(200).Is("dkim", "found")
	agent := account.NewAgentAt("desk@firm.test")
	agent.Queue(rig.Note())
	_, raw := awaitCaptured(agent.Client, "")
	agent.Message(agent.Receive(raw)).Is("authentication.dkim.*.status", []string{"pass"})
}

func checkCapturedMailbox(t *testing.T, g *Gateway) {
	agent, standIn := connectStandIn(g, nil, J{"organize": true})
	agent.Await(agent.Queue(rig.Note()), "state", "captured")
	whole, _ := awaitCaptured(agent.Client, "")
	whole.Is("envelope_from", agent.Email)
	standIn.SMTP.Await(0)
	writeDraft(agent, rig.Note())
	// A session files what has been sent before it is done with the next mail.
	for _, subjects := range [][]string{{"First"}, {"First", "Second"}} {
		standIn.Put(rig.Letter(subjects[len(subjects)-1], 0))
		awaitSubjects(agent, subjects...)
	}
	wantEqual(t, "mail to be filed in Sent", g.Count(`SELECT COUNT(*) FROM mailbox_unfiled`), 0)

	// What the agent files stays so here, also when the mailbox's owner touches it, and the mailbox is as it was.
	first := agent.MessagePath(agent.List("subject_contains=First").Items(1).Str("items.0.id"))
	agent.Post(agent.Path+"/folders", J{"name": "Done"}).Want(201)
	agent.Patch(first, J{"folder": "Done"}).Want(200)
	agent.Delete(agent.MessagePath(agent.List("subject_contains=Second").Items(1).Str("items.0.id"))).Want(200)
	awaitInStep(agent)
	person := standIn.Person()
	person.Flag("First", "INBOX", imap.FlagFlagged, true)
	rig.Eventually(t, "the owner's star is here", func() bool { return agent.Get(first).At("starred") == true })
	agent.List("folder=Done&read_status=all").Is("items.*.subject", []string{"First"})
	wantEqual(t, "where the mail is", person.Where("First")+" "+person.Where("Second"), "INBOX INBOX")
	wantEqual(t, "mail and drafts in the mailbox", len(person.All()), 2)
}

func checkCapturedNotices(t *testing.T, g *Gateway) {
	agent := g.NewAgent(nil)
	owner := agent.Account
	agent.Protect(nil, J{"policy": "allowlist", "action": "review"}, J{"suppress_notifications": false})
	agent.Send(rig.Note()).Want(202).Is("status", "pending_review").Is("captured", true)
	notice, _ := awaitCaptured(owner.Client, "to="+ownerOf(owner))
	notice.Is("message_id", nil).Has("text", "Approve: ")
	owner.Post("/v1/members", J{"email": "colleague@outside.test", "role": "admin"}).Want(201)
	invitation, _ := awaitCaptured(owner.Client, "to=colleague@outside.test")
	invitation.Has("subject", "invited")

	// The links in them would give these more than they have.
	reader := g.As(owner.Post("/v1/account/api-keys", J{"permission": "read"}).Want(201).Str("key"))
	for _, lesser := range []rig.Client{agent.WithOwnKey().Client, reader, owner.With(intake.ModelHeader, "1")} {
		lesser.Get("/v1/captured").Items(0)
		lesser.Get("/v1/captured/" + notice.Str("id")).Want(404)
	}
	owner.Post("/v1/account/erasures", J{"address": "reader@outside.test"}).Want(200)
	owner.Get("/v1/captured").Items(0)

	owner.Patch("/v1/account", J{"email": "new@customer.test"}).Want(200)
	awaitCaptured(owner.Client, "to=new@customer.test")
	g.Advance(day + time.Hour)
	rig.Eventually(t, "old notices are gone", func() bool { return owner.Get("/v1/captured").Len("items") == 0 })
}

func checkCaptureIsAnnounced(t *testing.T, g *Gateway) {
	const warning = "captured, and is never delivered"
	agent, server := g.NewAgent(nil), g.Servers[0]
	wantContains(t, server.Stdout(), warning)
	wantContains(t, server.Log(), warning)
	agent.Get("/v1/account").Is("captures_mail", true)
	wantEqual(t, "the header", agent.Get("/api/health").Is("captures_mail", true).Header.Get("X-Captures-Mail"), "true")
	newConsoleUser(g).get("/sign-in").want(200, warning)
	wantContains(t, newConsoleUser(g).get("/v1/approve?t=x").body, warning)
	signInToConsole(g, agent.Key).get("/agents").want(200, warning, `href="/captured"`)
	wantContains(t, shellOf(agent.Client).ok("whoami"), warning)
	wantContains(t, operate(t, 0, server.Env, slices.Concat([]string{"doctor"}, server.Flags)...), "warn  relay", warning)
	for _, open := range []func(rig.Client) toolbox{overHTTP, overStdio} {
		wantContains(t, open(agent.Client).session.InitializeResult().Instructions, warning)
	}
}

func TestALiveDatabaseIsNeverCapturedIn(t *testing.T) {
	each(t, rig.Options{Servers: 1}, func(t *testing.T, g *Gateway) {
		agent, server := g.NewAgent(nil), g.Servers[0]
		agent.Get("/v1/account").Is("captures_mail", nil)
		wantContains(t, shellOf(agent.Client).start("captured").exits(0).stderr.String(), "captures nothing")
		wantLacks(t, newConsoleUser(g).get("/v1/approve?t=x").body, "captured")
		agent.Send(inAnHour(g)).Want(202).Is("captured", nil)
		if !g.Postgres {
			server.Stop()
		}
		mistaken := slices.Concat(server.Flags, captureFlags)
		wantContains(t, refusesToStart(t, server.Env, mistaken...), "may send real mail", "a new --data")
		wantContains(t, operate(t, 1, server.Env, slices.Concat([]string{"doctor"}, mistaken)...), "FAIL  relay")
		if !g.Postgres {
			server.Start()
		}
		g.Advance(2 * time.Hour)
		g.Relay.Await(1)
	})
}

func TestCaptureCanFollowAStartWithoutARelay(t *testing.T) {
	each(t, rig.Options{Servers: 1, NoRelay: true}, func(t *testing.T, g *Gateway) {
		agent, server := g.NewAgent(nil), g.Servers[0]
		withCapture := slices.Concat(server.Flags, captureFlags)
		if g.Postgres {
			wantContains(t, refusesToStart(t, server.Env, withCapture...), "is running on this database; stop it")
		}
		server.Stop()
		server.Flags = withCapture
		server.Start()
		agent.Await(agent.Queue(rig.Note()), "state", "captured")
	})
}

func TestMailThatWasAcceptedForCaptureNeverLeaves(t *testing.T) {
	each(t, rig.Options{Servers: 1, Flags: slices.Concat(withMailboxes.Flags, captureFlags)}, func(t *testing.T, g *Gateway) {
		server := g.Servers[0]
		live := server.Flags[:len(server.Flags)-len(captureFlags)]
		if g.Postgres {
			wantContains(t, refusesToStart(t, server.Env, live...), "is for capturing mail")
			return
		}
		agent, gated := g.NewAgent(nil), g.NewAgent(nil)
		gated.HoldEverything(nil)
		scheduled, held := agent.Queue(inAnHour(g)), gated.Queue(rig.Note())
		connected, _ := connectStandIn(g, nil, nil)
		server.Stop()
		wantContains(t, refusesToStart(t, server.Env, live...), "mailboxes would begin to send")
		server.Start()
		connected.Delete(mailboxPath(connected)).Want(200)
		server.Stop()
		server.Flags = live
		server.Start()
		g.Advance(2 * time.Hour)
		approve(gated, held, J{"subject": "Edited"}).Is("captured", true)
		agent.Await(scheduled, "state", "captured")
		gated.Await(held, "state", "captured")
		agent.Queue(rig.Note("real@outside.test"))
		g.Relay.AwaitCopies("real@outside.test")
	})
}

func TestCaptureRefusesWhatItCannotHonour(t *testing.T) {
	t.Parallel()
	wantContains(t, refusesToStart(t, nil, "--relay", "capture://mail.example.test"), "takes no host")
	output := refusesToStart(t, nil, "--relay", "capture", "--stripe-key", "sk_live_hunter2", "--stripe-meter", "emails", "--stripe-url", "http://127.0.0.1:1")
	wantContains(t, output, "mail that never left")
	wantLacks(t, output, "hunter2")
}

func TestExampleCaptureTestsAnAgent(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		rig.Missing(t, "curl")
	}
	bin := t.TempDir()
	self, err := os.Executable()
	rig.Check(t, err)
	rig.Check(t, os.Symlink(self, filepath.Join(bin, "postmeter")))
	script := exec.Command("../examples/capture/test.sh", compileExample(t, "autoresponder"))
	script.Env = slices.Concat(rig.Command().Env, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "POSTMETER_DNS=" + rig.NewDNS(t).Addr})
	if output, err := script.CombinedOutput(); err != nil || !strings.Contains(string(output), "PASS\n") {
		t.Fatalf("%v: %s", err, output)
	}
}
