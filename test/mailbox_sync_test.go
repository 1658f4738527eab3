package test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"github.com/postmeter/postmeter/test/rig"
)

var organizing = J{"organize": true}

// letterFrom returns a message whose Message-ID is made of its subject.
func letterFrom(from, subject, text string, fields ...string) string {
	return fmt.Sprintf("From: %s\r\nTo: %s\r\nSubject: %s\r\nMessage-ID: %s\r\n%s\r\n%s\r\n", from, rig.HostOwner, subject, messageIDOf(subject), strings.Join(append(fields, ""), "\r\n"), text)
}

func messageIDOf(subject string) string {
	return "<" + strings.NewReplacer(" ", "-", ":", "").Replace(subject) + "@sender.test>"
}

func friendly(subject string, fields ...string) string {
	return letterFrom(rig.HostFriend, subject, "Hello.", fields...)
}

func answering(subject string) string { return "In-Reply-To: " + messageIDOf(subject) }

// mailHere returns all of an agent's mail by subject, the trash included.
func mailHere(agent rig.Agent) map[string][]J {
	all := map[string][]J{}
	for _, query := range []string{"folder=all", "folder=junk", "deleted=true"} {
		for _, item := range agent.List(query+"&limit=100").Want(200).Is("next_cursor", nil).At("items").([]any) {
			m := item.(map[string]any)
			if m["deleted_at"] != nil {
				m["folder"] = "trash"
			}
			all[m["subject"].(string)] = append(all[m["subject"].(string)], m)
		}
	}
	return all
}

// awaitHere waits until a message is here once with these fields, and returns its id.
func awaitHere(agent rig.Agent, subject string, fields J) (id string) {
	agent.G.T.Helper()
	rig.Eventually(agent.G.T, fmt.Sprint(subject, " has ", fields), func() bool {
		found := mailHere(agent)[subject]
		for name, want := range fields {
			if len(found) != 1 || found[0][name] != want {
				return false
			}
		}
		id = found[0]["id"].(string)
		return true
	})
	return id
}

func awaitInStep(agent rig.Agent) (mailbox Response) {
	agent.G.T.Helper()
	rig.Eventually(agent.G.T, "the mailbox is in step", func() bool {
		mailbox = agent.Get(mailboxPath(agent))
		return mailbox.At("progress.complete") == true && mailbox.Int("progress.pending_changes") == 0
	})
	return mailbox
}

// readOnly is a quirk that fails the test at any command which could change a mailbox.
func readOnly(t *testing.T) func() rig.Quirk {
	return always(func(command string) []string {
		for _, verb := range []string{"SELECT", "UID STORE", "UID MOVE", "UID COPY", "UID EXPUNGE", "EXPUNGE", "CREATE", "APPEND"} {
			if strings.HasPrefix(command, verb) {
				t.Errorf("the mailbox was sent %s", command)
			}
		}
		return nil
	})
}

func TestHistoryKeepsItsDatesAndIsNoNewMail(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		host, now := g.NewMailHost(), time.Now().Truncate(time.Second)
		person := host.Person()
		person.Create("Archiv", "Clients.Acme", "Spam", "Papierkorb", "Entwürfe")
		person.Append("INBOX", friendly("Long ago"), now.Add(-90*day))
		person.Append("INBOX", friendly("Seen"), now.Add(-9*day), imap.FlagSeen, imap.FlagFlagged)
		person.Append("INBOX", friendly("Unseen"), now.Add(-8*day))
		person.Append("INBOX", friendly("Question"), now.Add(-7*day))
		person.Append("Outgoing", letterFrom(rig.HostOwner, "Answer", "No.", answering("Question")), now.Add(-6*day), imap.FlagSeen)
		person.Append("Archiv", friendly("Thanks", answering("Answer"), "References: "+messageIDOf("Question")), now.Add(-5*day), imap.FlagSeen)
		person.Append("Clients.Acme", letterFrom(rig.HostOwner, "Forged", "I promise.", "Received: from elsewhere"), now.Add(-4*day))
		for _, folder := range []string{"Spam", "Papierkorb", "Entwürfe"} {
			person.Append(folder, friendly("Left out"), now.Add(-3*day))
		}
		login := rig.Plus(host.NewProxy(readOnly(t)).Login(), J{"since": now.Add(-30 * day).Format(time.DateOnly)})
		agent := connectMailbox(g.NewAccount(nil), login)
		awaitInStep(agent).Is("progress.imported", 6).Is("folders", "all").Is("organize", false).Has("history_since", now.Add(-30*day).Format(time.DateOnly))

		all := agent.List("folder=all").Is("items.*.subject", []string{"Forged", "Thanks", "Answer", "Question", "Unseen", "Seen"})
		all.Is("items.*.folder", []string{"Clients/Acme", "archive", "sent", "inbox", "inbox", "inbox"})
		all.Is("items.*.read_status", []string{"unread", "read", "", "read", "unread", "read"}).Is("items.0.direction", "inbound")
		all.Is("items.5.starred", true).Is("items.3.answered", true).Is("items.2.delivery_status", "sent")
		wantEqual(t, "created_at", all.Time("items.5.created_at").Unix(), now.Add(-9*day).Unix())
		agent.Get(agent.Path+"/threads/"+all.Str("items.3.thread_id")).Is("messages.*.subject", []string{"Question", "Answer", "Thanks"})
		agent.List("direction=all&conversation_id=" + all.Str("items.3.conversation_id")).Items(3)
		agent.Get("/v1/events?type=email.received").Items(0)
		agent.Account.Uses("messages_month", 0)

		// Without organize, what is done here says that it is only here, and outlasts changes there.
		seen := all.Str("items.5.id")
		moveTo(agent, seen, "archive").Refused(409, "mailbox_read_only").Has("error.message", "--organize")
		agent.Post(agent.Path+"/drafts", J{"text": "Later."}).Want(201).Has("notice", "only in Postmeter")
		agent.Delete(agent.MessagePath(seen)).Want(200).Has("notice", "only in Postmeter")
		person.Flag("Seen", "INBOX", imap.FlagFlagged, false)
		awaitHere(agent, "Seen", J{"folder": "trash", "starred": false})
		agent.Delete(agent.MessagePath(seen) + "?permanent=true&confirm=DELETE").Want(200)
		person.Move("Seen", "INBOX", "Archiv")

		agent.Patch(mailboxPath(agent), J{"since": "2020-01-01"}).Want(200).Is("progress.complete", false)
		awaitInStep(agent)
		agent.List("folder=all&sort=asc").Items(6).Is("items.0.subject", "Long ago")
		agent.Patch(agent.Path, J{"retention_days": 60 + int(g.Now().Sub(now)/day)}).Want(200)
		g.Advance(time.Minute)
		rig.Eventually(t, "old history is purged", func() bool { return len(mailHere(agent)) == 5 })
	})
}

func TestWhatThePersonDoesShowsHere(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		host := g.NewMailHost()
		person := host.Person()
		person.Create("Bills", "Trash", "Junk")
		agent := connectMailbox(g.NewAccount(nil), host.NewProxy(readOnly(t)).Login())
		person.Append("Bills", friendly("Filtered"), time.Now())
		person.Append("INBOX", rig.Letter("No id", 0), time.Now())
		person.Append("INBOX", friendly("Claimed"), time.Now())
		id := awaitHere(agent, "No id", J{"folder": "inbox"})
		awaitHere(agent, "Filtered", J{"folder": "Bills"})
		for _, step := range [][3]string{{"INBOX", "Bills", "Bills"}, {"Bills", "Trash", "trash"}, {"Trash", "Junk", "junk"}, {"Junk", "INBOX", "inbox"}} {
			person.Move("No id", step[0], step[1])
			person.Flag("Claimed", "INBOX", imap.FlagSeen, step[0] == "Bills" || step[0] == "Junk") // which wakes the worker
			awaitHere(agent, "No id", J{"folder": step[2], "id": id})
		}
		awaitHere(agent, "Claimed", J{"seen": true, "read_status": "unread"})
		person.Rename("Bills", "Paid")
		person.Expunge("No id", "INBOX")
		awaitHere(agent, "No id", J{"folder": "trash"})
		awaitHere(agent, "Filtered", J{"folder": "Paid"})
		agent.Get(agent.Path+"/folders").Is("items.*.name", []string{"inbox", "sent", "archive", "junk", "Paid"})
		agent.Get("/v1/events?type=email.received").Items(2)

		claim := agent.Post(agent.Path+"/claims", J{}).Is("message.subject", "Claimed")
		claimed := claim.Str("message.id")
		followUp := reply(agent, claimed, J{"send_at": g.Now().Add(time.Hour), "cancel_on_reply": true, "keep_waiting": true}).Want(202).Str("message_id")
		person.Append("Outgoing", letterFrom(rig.HostOwner, "Away", "Later.", answering("Claimed"), "Auto-Submitted: auto-replied"), time.Now())
		awaitHere(agent, "Away", J{"folder": "sent"})
		awaitHere(agent, "Claimed", J{"answered": false})
		person.Append("Outgoing", letterFrom(rig.HostOwner, "No", "No.", answering("Claimed")), time.Now())
		person.Flag("Claimed", "INBOX", imap.FlagFlagged, true)
		awaitHere(agent, "Claimed", J{"answered": true, "read_status": "read", "starred": true})
		reply(agent, claimed, J{"claim_id": claim.Str("id")}).Refused(409, "claim_lost")
		agent.Message(followUp).Is("delivery_status", "failed").Has("delivery_detail", "a reply arrived")
	})
}

func TestAReleasedReplyCancelsAFollowUpFromAnyFolderUnlessItIsHistory(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		host := g.NewMailHost()
		person := host.Person()
		person.Create("Bills")
		person.Append("INBOX", friendly("Old", answering("Asked")), time.Now().Add(-10*day))
		agent := connectMailbox(g.NewAccount(nil), host.Login())
		person.Append("INBOX", friendly("Asked"), time.Now())
		asked := awaitHere(agent, "Asked", J{"folder": "inbox"})
		followUp := reply(agent, asked, J{"send_at": g.Now().Add(time.Hour), "cancel_on_reply": true}).Want(202).Str("message_id")
		agent.Protect(J{"policy": "allowlist", "action": "review"}, nil, nil)
		release := func(subject string) {
			var held string
			rig.Eventually(t, subject+" is held", func() bool {
				held = agent.Get("/v1/reviews").Want(200).Str("items.0.id")
				return held != ""
			})
			agent.Message(followUp).Is("state", "scheduled")
			approve(agent, held, nil).Want(200)
			agent.Message(held).Is("subject", subject).Is("conversation_id", agent.Message(followUp).Str("conversation_id"))
		}
		agent.Patch(mailboxPath(agent), J{"since": "2020-01-01"}).Want(200)
		release("Old")
		person.Append("Bills", friendly("Filtered", answering("Asked")), time.Now())
		release("Filtered")
		agent.Message(followUp).Is("state", "cancelled").Has("delivery_detail", "a reply arrived")
	})
}

func TestAMailboxThatReadsOnlyINBOXCanBeWidened(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		host := g.NewMailHost()
		person := host.Person()
		person.Create("Kept")
		agent := connectMailbox(g.NewAccount(nil), rig.Plus(host.Login(), J{"folders": "inbox"}))
		person.Append("Outgoing", letterFrom(rig.HostOwner, "Mine", "Hello."), time.Now())
		person.Append("INBOX", friendly("Moved"), time.Now())
		id := awaitHere(agent, "Moved", J{"folder": "inbox"})
		person.Move("Moved", "INBOX", "Kept")
		awaitHere(agent, "Moved", J{"folder": "archive"}) // and not the trash, which would lose it
		wantEqual(t, "messages", len(mailHere(agent)), 1)
		agent.Patch(mailboxPath(agent), J{"folders": "all"}).Want(200)
		awaitHere(agent, "Moved", J{"folder": "Kept", "id": id})
		awaitHere(agent, "Mine", J{"folder": "sent"})
	})
}

func TestHistoryComesNewestFirstAndPausesAtTheCap(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		standIn := rig.NewStandIn(t, nil)
		person := standIn.Person()
		person.Create("Archive")
		for _, age := range []int{1, 4, 2, 3} {
			person.Append([]string{"Archive", "INBOX"}[age/2%2], rig.Letter(fmt.Sprint("Age ", age), 1000), time.Now().Add(-time.Duration(age)*day))
		}
		agent := connectMailbox(g.NewAccount(J{"max_storage_bytes": 2500}), rig.Plus(standIn.Login(rig.HostOwner), J{"since": "2020-01-01"}))
		awaitMailboxStatus(agent, "paused").Is("progress.imported", 2).Is("progress.remaining", 2).Is("progress.complete", false)
		standIn.Put(rig.Letter("New", 400))
		awaitHere(agent, "New", J{"folder": "inbox"})
		agent.List("folder=all").Is("items.*.subject", []string{"New", "Age 1", "Age 2"})
		agent.Account.SetLimits(J{"max_storage_bytes": 4400})
		awaitInStep(agent).Is("progress.imported", 5)
		awaitMailboxStatus(agent, "active")
	})
}

func TestChangesReachTheMailboxAndThePersonWins(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		host := g.NewMailHost()
		person := host.Person()
		person.Create("Theirs", "Full")
		proxy := host.NewProxy(always(func(command string) []string {
			if strings.HasPrefix(command, "UID MOVE") && strings.Contains(command, "Full") {
				return []string{"NO [NOPERM] Permission denied"}
			}
			return nil
		}))
		agent := connectMailbox(g.NewAccount(nil), rig.Plus(proxy.Login(), organizing))
		ids := map[string]string{}
		for _, subject := range []string{"Marked by them", "Both", "Refused", "Trashed", "Filed"} {
			person.Append("INBOX", friendly(subject), time.Now())
			ids[subject] = awaitHere(agent, subject, J{"folder": "inbox"})
		}
		agent.Post(agent.Path+"/folders", J{"name": "Clients/Müller"}).Want(201)
		agent.Patch(agent.MessagePath(ids["Filed"]), J{"folder": "Clients/Müller", "starred": true, "seen": true}).Want(200)
		reply(agent, ids["Filed"], nil).Want(202)
		agent.Delete(agent.MessagePath(ids["Trashed"])).Want(200).Is("notice", nil)
		moveTo(agent, ids["Refused"], "Full").Want(200)
		person.Await("Re: Filed", "Outgoing")
		awaitInStep(agent).Is("progress.refused_changes.0.ids", []string{ids["Refused"]}).Has("progress.refused_changes.0.reason", "Permission denied")
		agent.Get("/v1/events?type=mailbox.change_refused").Items(1)
		awaitHere(agent, "Refused", J{"folder": "inbox"})
		filed := person.In("Clients.Müller")[0]
		wantEqual(t, "its flags there", fmt.Sprint(filed.Seen, filed.Starred, filed.Answered), "true true true")
		wantEqual(t, "the trashed one", person.Where("Trashed"), "Trash")
		agent.Post(agent.MessagePath(ids["Trashed"])+"/restore", nil).Want(200)
		person.Await("Trashed", "INBOX")
		person.Move("Re: Filed", "Outgoing", "Theirs")
		awaitHere(agent, "Re: Filed", J{"folder": "Theirs", "direction": "outbound"}) // our own send is here once
		agent.Delete(agent.Path+"/folders/Full").Refused(409, "conflict")

		proxy.WhileAway(func() {
			agent.Patch(agent.MessagePath(ids["Both"]), J{"folder": "archive", "starred": true}).Want(200)
			agent.Get(mailboxPath(agent)).Is("progress.pending_changes", 1)
			person.Move("Both", "INBOX", "Theirs")
			person.Flag("Marked by them", "INBOX", imap.FlagDeleted, true)
			moveTo(agent, ids["Trashed"], "archive").Want(200)
		})
		awaitInStep(agent)
		awaitHere(agent, "Both", J{"folder": "Theirs", "starred": true})
		wantEqual(t, "starred where they put it", person.All()["Both"][0].Starred, true)
		wantEqual(t, "the archived one", person.Where("Trashed"), "Archive")
		wantEqual(t, "files in INBOX, with the one that they marked", len(host.Owner.Flags()), 2)
	})
}

func TestADraftAppearsInDraftsAndGoesFromBothSides(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		standIn := rig.NewGmail(t)
		person := standIn.Person()
		agent := connectMailbox(g.NewAccount(nil), rig.Plus(standIn.Login(rig.HostOwner), organizing))
		person.Append(rig.GmailDrafts, letterFrom(rig.HostOwner, "Their own", "Unsent.", answering("Question")), time.Now())
		person.Append("INBOX", friendly("Question"), time.Now())
		question := awaitHere(agent, "Question", J{"folder": "inbox"})
		draft := func(fields J) string {
			return agent.Path + "/drafts/" + agent.Post(agent.Path+"/drafts", fields).Want(201).Is("notice", nil).Str("id")
		}
		edited, deleted := draft(J{"reply_to_message_id": question, "text": "First."}), draft(J{"subject": "Deleted here"})
		taken := draft(J{"subject": "Taken", "bcc": []string{rig.HostFriend}})
		awaitInStep(agent)
		agent.Patch(edited, J{"text": "Second."}).Want(200)
		agent.Delete(deleted).Want(200)
		person.Await("Deleted here", "")
		rig.Eventually(t, "the edit replaces the draft", func() bool {
			found := person.All()["Re: Question"]
			return len(found) == 2 && strings.Contains(string(found[0].Raw), "Second.")
		})
		wantEqual(t, "In-Reply-To", person.All()["Re: Question"][0].Header("In-Reply-To"), messageIDOf("Question"))
		wantEqual(t, "Bcc", person.All()["Taken"][0].Header("Bcc"), rig.HostFriend)
		awaitHere(agent, "Question", J{"answered": false})

		person.Expunge("Taken", rig.GmailDrafts)
		agent.Post(edited+"/send", nil).Want(202)
		person.Await("Re: Question", rig.GmailAll+","+rig.GmailSent)
		rig.Eventually(t, "the draft that they took is gone", func() bool { return agent.Get(taken).Status == 404 })
		awaitInStep(agent)
		wantEqual(t, "their own draft", person.Where("Their own"), rig.GmailAll+","+rig.GmailDrafts)
		agent.List("folder=all").Is("items.*.subject", []string{"Re: Question", "Question"})
	})
}

func TestAnUnchangedMailboxCostsCommandsByItsFolders(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, withMailboxes)
	host := g.NewMailHost()
	for i := range 300 {
		host.Owner.PutAt(friendly(fmt.Sprint("Letter ", i)), time.Now().Add(-day))
	}
	var commands, lists, sessions atomic.Int32
	proxy := host.NewProxy(func() rig.Quirk {
		sessions.Add(1)
		return func(command string) []string {
			if commands.Add(1); strings.HasPrefix(command, "LIST") {
				lists.Add(1)
			}
			return nil
		}
	})
	awaitInStep(connectMailbox(g.NewAccount(nil), rig.Plus(proxy.Login(), J{"since": "2020-01-01"}))).Is("progress.imported", 300)
	importing, looks := commands.Load(), lists.Load()
	rig.Eventually(t, "it has looked twice more", func() bool { return lists.Load() >= looks+2 })
	wantEqual(t, fmt.Sprint(importing, " commands for the import are few"), importing < 80, true)
	wantEqual(t, fmt.Sprint(commands.Load()-importing, " commands for two looks are few"), commands.Load()-importing < 25, true)
	wantEqual(t, "sessions, with that of connecting", sessions.Load(), 2)
}

func TestAReplyToAllLeavesOutTheMailboxesAliases(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		agent, standIn := connectStandIn(g, nil, J{"aliases": []string{" Sales <Sales@example.org>", ""}})
		agent.Get(mailboxPath(agent)).Is("aliases", []string{"sales@example.org"})
		agent.Patch(mailboxPath(agent), J{"aliases": []string{"sales"}}).Refused(400, "invalid_request")
		const cc = "Cc: jobs@example.org, sales+x@example.org, ravi@example.net"
		standIn.Put(friendly("Direct", "X-Original-To: jobs@example.org", cc))
		standIn.Put(friendly("List", "X-Original-To: jobs@example.org", "List-Id: <jobs.example.org>", cc))
		for subject, want := range map[string][]string{"Direct": {"ravi@example.net"}, "List": {"jobs@example.org", "ravi@example.net"}} {
			sent := reply(agent, awaitHere(agent, subject, J{"folder": "inbox"}), J{"reply_all": true}).Want(202).Str("message_id")
			agent.Message(sent).Is("cc", append([]string{rig.HostOwner}, want...))
		}
	})
}

func TestAMailboxWhoseSMTPLoginIsRefusedIsRead(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		standIn, account := rig.NewStandIn(t, nil), g.NewAccount(nil)
		standIn.SMTP.OnLogin(func() string { return "535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled" })
		account.Post("/v1/mailboxes", standIn.Login(rig.HostOwner)).Want(201).Is("status", "login_failed").Has("last_error", "SMTP AUTH off")
		standIn.Put(rig.Letter("Read", 0))
		agent := rig.Agent{Client: account.Client, Account: account, Email: rig.HostOwner, Path: "/v1/agents/" + rig.HostOwner}
		awaitSubjects(agent, "Read")
		standIn.SMTP.OnLogin(func() string { return "" })
		agent.Patch(mailboxPath(agent), J{"password": "s3cr/t"}).Want(200).Is("status", "active")
	})
}

func TestSentMailIsFiledInATranslatedFolder(t *testing.T) {
	t.Parallel()
	agent, standIn := connectStandIn(rig.OnSQLite(t, withMailboxes), nil, J{"folders": "inbox"})
	standIn.Person().Create("Elementos enviados")
	agent.Queue(rig.Plus(rig.Note(), J{"subject": "Hola"}))
	standIn.Person().Await("Hola", "Elementos enviados")
}
