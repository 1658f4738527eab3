package test

import (
	"bytes"
	"encoding/base64"
	"mime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func TestMailLeavesAsItWasWritten(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		agent.Patch(agent.Path, J{"name": `Büro "Nord"`}).Want(200)
		text := "Grüße\n.\n..dots\n" + strings.Repeat("long ", 400) + "end"
		file := bytes.Repeat([]byte{0, 255, 13, 10}, 40_000)
		id := agent.Post(agent.Path+"/messages?wait=sent", J{
			"to": []string{" Reader <Reader@Outside.TEST> "}, "cc": []string{"copy@bücher.test"}, "bcc": []string{"hidden@outside.test"},
			"subject": "Größe 漢字", "text": text, "html": "<p>Grüße</p>", "reply_to": "desk@outside.test", "conversation_id": "order-7",
			"attachments": []J{{"filename": "données.bin", "content_type": "application/octet-stream", "data": base64.StdEncoding.EncodeToString(file)}},
		}).Want(200).Is("status", "sent").Is("method", "smtp").Is("sent_as", "own_address").Str("message_id")

		mail := g.Relay.AwaitCopies("Reader@outside.test", "copy@xn--bcher-kva.test", "hidden@outside.test")[0]
		wantLacks(t, string(mail.Raw), "hidden@")
		from, _ := new(mime.WordDecoder).DecodeHeader(mail.Header("From"))
		wantEqual(t, "From", from, `Büro "Nord" <`+agent.Email+">")
		agent.Message(id).Is("delivery_status", "sent").Is("review_status", "sent").Is("read_status", "").Is("conversation_id", "order-7").
			Is("bcc", []string{"hidden@outside.test"}).Is("raw_message", mail.Raw).Is("size_bytes", len(mail.Raw))

		reader := g.NewAgent(nil)
		reader.Message(reader.Receive(string(mail.Raw))).Is("subject", "Größe 漢字").Is("parsed.text", text).Is("parsed.html", "<p>Grüße</p>").
			Is("reply_to", []string{"desk@outside.test"}).Is("attachments.0.filename", "données.bin").Is("attachments.0.size_bytes", len(file))
	})
}

func TestAgentsHereNeedNoRelay(t *testing.T) {
	each(t, rig.Options{NoRelay: true}, func(t *testing.T, g *Gateway) {
		sender, reader := g.NewAgent(nil), g.NewAgent(nil)
		sender.Send(rig.Note(reader.Email, "reader@outside.test")).Refused(403, "external_sending_not_enabled").Has("error.message", "--relay")

		tagged := strings.Replace(reader.Email, "@", "+tag@", 1)
		sender.Await(sender.Queue(rig.Note(strings.ToUpper(reader.Email), tagged)), "delivery_status", "sent")
		reader.AwaitInbox(1).Is("items.0.header_from", sender.Email).Is("items.0.verified_domain", rig.Shared).Is("items.0.conversation_id", "")

		sender.Post(sender.Path+"/messages?wait=sent", rig.Note("nobody@"+rig.Shared)).Want(200).Is("status", "failed")
		sender.Account.Uses("messages_month", 2)

		sender.Send(rig.Note(sender.Email)).Want(200).Is("status", "sent").Is("method", "loopback")
		sender.List("").Items(1).Is("items.0.read_status", "unread")
		sender.Post(sender.Path+"/test", nil).Want(202).Is("status", "accepted")
		sender.AwaitInbox(2).Is("items.0.header_from", "noreply@"+rig.Shared)
		reader.Account.Uses("messages_month", 0)
	})
}

func TestAFullRecipientDelaysOnlyItself(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		sender, full := g.NewAgent(nil), g.NewAgent(J{"max_storage_bytes": 77})
		id := sender.Queue(rig.Note(full.Email, "nobody@"+rig.Shared, "reader@outside.test"))
		wantEqual(t, "relayed to", strings.Join(g.Relay.Await(1)[0].To, " "), "reader@outside.test")
		sender.Await(id, "recipients.0.detail", "full") // Each copy goes its own way.
		sender.Await(id, "recipients.1.status", "failed")
		sender.Await(id, "recipients.2.status", "sent").Is("recipients.*.status", []string{"accepted", "failed", "sent"}).
			Is("recipients.0.detail", "452 4.2.2 the recipient's mailbox is full")

		full.Account.SetLimits(J{"max_storage_bytes": nil})
		full.AwaitInbox(1)
		g.Idle()
		wantEqual(t, "billed units", sender.Account.Billed(), 2)
		g.Relay.Await(1)
	})
}

func TestTemporaryRefusalsAreRetriedForEachRecipient(t *testing.T) {
	for name, options := range map[string]rig.RelayOptions{"pipelined": {}, "in turn": {NoPipelining: true}} {
		t.Run(name, func(t *testing.T) {
			each(t, rig.Options{Relay: options}, func(t *testing.T, g *Gateway) {
				g.Relay.OnRcpt(func(to string) string {
					return map[string]string{"slow@outside.test": "450 4.2.0 greylisted", "never@outside.test": "451 4.3.0 not now"}[to]
				})
				agent := g.NewAgent(nil)
				id := agent.Queue(rig.Note("quick@outside.test", "slow@outside.test", "never@outside.test"))
				agent.Await(id, "recipients.1.detail", "greylisted")
				g.Relay.OnRcpt(func(to string) string { return map[string]string{"never@outside.test": "451 4.3.0 not now"}[to] })
				agent.Await(id, "recipients.1.status", "sent")
				mail := g.Relay.Await(2)
				wantEqual(t, "second try", strings.Join(mail[1].To, " "), "slow@outside.test")
				wantEqual(t, "Message-ID", mail[1].Header("Message-ID"), mail[0].Header("Message-ID"))

				g.Relay.OnRcpt(func(string) string { return "451 4.3.0 still not" })
				g.Advance(71 * time.Hour)
				agent.Await(id, "recipients.2.detail", "still not").Is("recipients.2.status", "accepted")
				g.Advance(time.Hour)
				agent.Await(id, "delivery_status", "failed").Has("delivery_detail", "72 hours")
				agent.Account.Uses("messages_month", 2)
			})
		})
	}
}

func TestTheRelaysAnswerToDataDecides(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		g.Relay.OnData(func(rig.Mail) string { return "554 5.7.1 spam\x00\xff" })
		agent.Await(agent.Queue(rig.Note("a@outside.test", "b@outside.test")), "delivery_status", "failed").Is("delivery_detail", "554 5.7.1 spam")
		agent.Account.Uses("messages_month", 0)

		// After a hang-up the mail may have gone, so even a refusal later refunds nothing.
		g.Relay.OnData(func(rig.Mail) string { return rig.HangUp })
		id := agent.Queue(rig.Note())
		agent.Await(id, "delivery_detail", "may have been sent")
		g.Relay.OnData(func(rig.Mail) string { return "554 5.7.1 no" })
		agent.Await(id, "delivery_status", "failed")
		wantEqual(t, "billed units", agent.Account.Billed(), 1)
	})
}

func TestADeadRelayFailsMailAfter72Hours(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		g.Relay.SetDown(true)
		agent := g.NewAgent(nil)
		id := agent.Queue(rig.Note())
		agent.Await(id, "delivery_detail", "waiting for the relay")
		later := agent.Queue(rig.Note())
		awaitLog(t, g, "relay_unavailable")
		g.Advance(73 * time.Hour)
		agent.Await(id, "delivery_status", "failed")
		agent.Await(later, "delivery_status", "failed")
	})
}

func TestRelaySecurity(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]rig.RelayOptions{
		"STARTTLS if offered":  {TLS: "starttls", Auth: "PLAIN"},
		"STARTTLS verified":    {TLS: "starttls", Auth: "LOGIN", Query: "?tls=required"},
		"TLS from the start":   {TLS: "implicit", Auth: "PLAIN"},
		"in the clear, by ask": {Auth: "LOGIN", Query: "?tls=off"},
	} {
		t.Run(name, func(t *testing.T) {
			g := rig.OnSQLite(t, rig.Options{Relay: options})
			g.NewAgent(nil).Queue(rig.Note())
			wantEqual(t, "secured", g.Relay.Await(1)[0].Secured, options.TLS != "")
		})
	}
	t.Run("no STARTTLS on offer", func(t *testing.T) {
		g := rig.OnSQLite(t, rig.Options{Relay: rig.RelayOptions{Query: "?tls=required"}})
		g.NewAgent(nil).Queue(rig.Note())
		awaitLog(t, g, "does not offer STARTTLS")
		g.Relay.Await(0)
	})
	t.Run("untrusted certificate", func(t *testing.T) {
		g := rig.OnSQLite(t, rig.Options{Relay: rig.RelayOptions{TLS: "starttls", Query: "?tls=required"}, Unstarted: true})
		g.Servers[0].Env = trustingNobody(t)
		g.StartAll()
		g.NewAgent(nil).Queue(rig.Note())
		awaitLog(t, g, "certificate")
		g.Relay.Await(0)
	})
}

func TestRejectedCredentialsAreAnOutage(t *testing.T) {
	each(t, rig.Options{Relay: rig.RelayOptions{TLS: "starttls", Auth: "PLAIN"}}, func(t *testing.T, g *Gateway) {
		g.Relay.RejectLogins(true)
		agent := g.NewAgent(nil)
		id := agent.Queue(rig.Note())
		agent.Await(id, "delivery_detail", "waiting for the relay")
		awaitLog(t, g, "relay_rejected_credentials")
		wantLacks(t, g.Log(), "s3cr", "Some text", agent.Key)
		g.Relay.RejectLogins(false)
		agent.Await(id, "delivery_status", "sent")
	})
}

func TestRelayConnectionsAreReusedAndRenewed(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{Relay: rig.RelayOptions{MaxConnections: 2}})
	agent := g.NewAgent(nil)
	rig.Together(60, func(int) Response { return agent.Send(rig.Note()) })
	g.Relay.Await(60)
	g.Idle()
	wantEqual(t, "at most two connections", g.Relay.Connections.Load() <= 2, true)

	g.Relay.DropConnections()
	agent.Await(agent.Queue(rig.Note()), "delivery_status", "sent")
	g.Relay.Await(61)
}

// stall has the relay wait after DATA until the returned function is called.
func stall(t *testing.T, g *Gateway) (arrived <-chan rig.Mail, resume func()) {
	mail, gate := make(chan rig.Mail, 100), make(chan struct{})
	g.Relay.OnData(func(m rig.Mail) string {
		mail <- m
		select {
		case <-gate:
		case <-t.Context().Done():
		}
		return ""
	})
	return mail, func() { close(gate) }
}

func TestAKilledServersWorkResumesAndStaysCharged(t *testing.T) {
	each(t, rig.Options{Processes: true}, func(t *testing.T, g *Gateway) {
		arrived, _ := stall(t, g)
		agent := g.NewAgent(nil)
		id := agent.Queue(rig.Note())
		<-arrived
		agent.Message(id).Is("delivery_status", "sending")
		agent.Delete(agent.MessagePath(id)).Refused(409, "send_in_progress")
		for _, server := range g.Servers {
			server.Kill()
		}
		g.Relay.OnData(func(rig.Mail) string { return "554 5.7.1 no" })
		g.StartAll()
		g.Advance(16 * time.Second)
		agent.Await(id, "delivery_status", "failed")
		wantEqual(t, "billed units", agent.Account.Billed(), 1)
	})
}

func TestALeaseIsRenewedWhileTheRelayIsSlow(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		arrived, resume := stall(t, g)
		agent := g.NewAgent(nil)
		id := agent.Queue(rig.Note())
		<-arrived
		leaseEnd := func() int { return g.Count(`SELECT leased_until FROM deliveries WHERE message_id = $1`, id) }
		first := leaseEnd()
		rig.Eventually(t, "the lease is renewed", func() bool { return leaseEnd() > first })
		resume()
		agent.Await(id, "delivery_status", "sent")
		g.Relay.Await(1)
	})
}

func TestShutdownFinishesTheHandOver(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, usual)
	arrived, resume := stall(t, g)
	agent, server := g.NewAgent(nil), g.Servers[0]
	waiting := make(chan Response)
	go func() { waiting <- agent.Post(agent.Path+"/messages?wait=sent", rig.Note()) }()
	<-arrived
	idle, err := g.Dial()
	rig.Check(t, err)

	exit := make(chan int)
	go func() { exit <- server.Stop() }()
	id := (<-waiting).Want(202).Str("message_id")
	_, _, err = idle.Text.ReadResponse(250)
	wantPrefix(t, rig.Reply(err), "421")
	resume()
	wantEqual(t, "exit code", <-exit, 0)

	server.Start()
	agent.Message(id).Is("delivery_status", "sent")
	g.Relay.Await(1)
}

func TestNonASCIIRecipientsNeedSMTPUTF8(t *testing.T) {
	t.Parallel()
	for supported, want := range map[bool][]string{true: {"sent", "sent"}, false: {"failed", "sent"}} {
		g := rig.OnSQLite(t, rig.Options{Relay: rig.RelayOptions{NoPipelining: !supported}})
		agent := g.NewAgent(nil)
		agent.Post(agent.Path+"/messages?wait=sent", rig.Note("büro@outside.test", "desk@outside.test")).Is("recipients.*.status", want)
		wantEqual(t, "relayed", slices.ContainsFunc(g.Relay.Mail(), func(m rig.Mail) bool { return m.To[0] == "büro@outside.test" }), supported)
	}
}

func TestOneRecipients530StopsNobodyElse(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, usual)
	g.Relay.OnRcpt(func(to string) string { return map[string]string{"odd@outside.test": "530 5.7.1 not for you"}[to] })
	agent := g.NewAgent(nil)
	agent.Await(agent.Queue(rig.Note("odd@outside.test", "reader@outside.test")), "recipients.1.status", "sent").Is("recipients.0.status", "accepted")
	wantLacks(t, g.Log(), "relay_rejected_credentials")
}

func TestARelayOutageDoesNotStrandARecipientHere(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, usual)
	g.Relay.SetDown(true)
	sender, full := g.NewAgent(nil), g.NewAgent(J{"max_storage_bytes": 1})
	sender.Await(sender.Queue(rig.Note()), "delivery_detail", "waiting for the relay")
	sender.Await(sender.Queue(rig.Note(full.Email, "reader@outside.test")), "recipients.0.detail", "full")
	full.Account.SetLimits(J{"max_storage_bytes": nil})
	full.AwaitInbox(1)
}
