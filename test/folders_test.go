package test

import (
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func moveTo(agent rig.Agent, id, folder string) Response {
	return agent.Patch(agent.MessagePath(id), J{"folder": folder})
}

func TestMailIsFiledInFolders(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil).WithOwnKey()
		folders := agent.Path + "/folders"
		lease := agent.Receive(mail("The lease\r\n  ends in May. https://firm.test/lease\r\n\r\nOn Monday, you wrote:\r\n> When?",
			`From: "Landlord, The" <landlord@firm.test>`, "To: Desk@Office.test, rené@office.test", "Subject: Re: Lease", "In-Reply-To: <q@office.test>", "Date: Sun, 9 Mar 2031 10:00:00 +0100"))
		news := agent.Receive(mail("News.", "Subject: News", "List-Id: <news.sender.test>"))
		sent := agent.Queue(rig.Note())
		g.Idle()
		stored := agent.Account.Get("/v1/account").At("usage.storage_bytes")
		agent.List("from=landlord").Is("items.0.from_name", "Landlord, The").Is("items.0.preview", "The lease ends in May.").
			Is("items.0.date", "2031-03-09T09:00:00Z").Is("items.0.folder", "inbox").Is("items.0.seen", false)
		agent.List("automated=list").Is("items.*.id", []string{news}).Is("items.0.date", nil)
		agent.List("automated=false").Is("items.*.id", []string{lease})
		agent.List("to=DESK@office").Is("items.*.id", []string{lease})
		agent.List("to=rene%CC%81@").Is("items.*.id", []string{lease}) // The accent is typed as a character of its own.
		agent.List("to=landlord").Items(0)

		made := agent.Post(folders, J{"name": " Home / Flat "}).Want(201).Is("name", "Home/Flat").Is("role", nil).Str("id")
		home := agent.Post(folders, J{"name": "Home"}).Want(201).Str("id")
		agent.Post(folders, J{"name": "home/flat"}).Refused(409, "conflict")
		agent.Post(folders, J{"name": "INBOX"}).Refused(409, "conflict")
		agent.Post(folders, J{"name": "inbox\u200b"}).Refused(409, "conflict")
		agent.Post(folders, J{"name": "a/../b"}).Refused(400, "invalid_request")
		agent.Patch(folders+"/"+home, J{"name": "home/Flat/Hall"}).Refused(400, "invalid_request")
		agent.Post(folders, J{"name": "Trash"}).Refused(400, "invalid_request")
		moveTo(agent, lease, "Hoem").Refused(404, "not_found").Has("error.message", "Home/Flat")
		moveTo(agent, sent, "inbox").Refused(400, "invalid_request")
		moveTo(agent, lease, "home/flat").Want(200).Is("folder", "Home/Flat")
		moveTo(agent, news, "Junk").Want(200)
		agent.Patch(agent.MessagePath(lease), J{"seen": true, "starred": true}).Want(200).Is("read_status", "unread").Is("starred", true)

		for query, want := range map[string][]string{
			"direction=all": {sent}, "folder=all": {sent, lease}, "folder=junk": {news}, "folder=sent": {sent}, "folder=inbox": {},
			"folder=Home/Flat": {lease}, "q=lease": {lease}, "q=news": {}, "q=news&folder=junk": {news}, "q=lease&folder=inbox": {},
		} {
			agent.List(query).Is("items.*.id", want)
		}
		agent.Get(folders).Is("items.*.name", []string{"inbox", "sent", "archive", "junk", "Home", "Home/Flat"}).
			Is("items.*.messages", []int{0, 1, 0, 1, 0, 1}).Is("items.*.unread", []int{0, 0, 0, 1, 0, 1})
		agent.Account.Get("/v1/account").Is("usage.storage_bytes", stored)
		claimNext(agent, nil).Want(204)

		agent.Patch(folders+"/"+home, J{"name": "House"}).Want(200).Is("name", "House")
		agent.List("q=lease").Is("items.0.folder", "House/Flat")
		agent.Delete(folders+"/"+made).Refused(409, "conflict")
		agent.Delete(folders+"/archive").Refused(409, "conflict")
		agent.Delete(agent.MessagePath(lease)).Want(200)
		moveTo(agent, lease, "archive").Refused(409, "conflict")
		agent.Post(agent.MessagePath(lease)+"/restore", nil).Want(200).Is("folder", "House/Flat")
		agent.Delete(agent.MessagePath(lease)).Want(200)
		agent.Delete(folders + "/" + made).Want(200)
		agent.Post(agent.MessagePath(lease)+"/restore", nil).Want(200).Is("folder", "inbox").Is("seen", true)

		// Filed mail is exported, and purged with its agent.
		wantContains(t, string(agent.Account.Get("/v1/account/export").Want(200).Body), news)
		agent.Account.Delete(agent.Path+"?confirm=DELETE&permanent=true").Want(200).Is("messages_deleted", 3)
		wantEqual(t, "folders and thread keys", g.Count(`SELECT (SELECT COUNT(*) FROM folders) + (SELECT COUNT(*) FROM thread_keys)`), 0)
	})
}

func TestSeveralMessagesAreFiledAllOrNone(t *testing.T) {
	each(t, usual, func(_ *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		one, two := agent.Receive(rig.Letter("One", 0)), agent.Receive(rig.Letter("Two", 0))
		others := agent.Account.NewAgent().Receive(rig.Letter("Another's", 0))
		claim := claimNext(agent, nil).Want(201)
		file := func(ids ...string) Response {
			return agent.Patch(agent.Path+"/messages", J{"ids": ids, "folder": "archive", "read_status": "read", "add_labels": []string{"done"}})
		}
		file(one, others).Refused(404, "not_found").Has("error.message", others)
		file(one, agent.Queue(rig.Note())).Refused(400, "invalid_request")
		agent.List("").Items(2)
		file(one, two, one).Want(200).Is("items.*.folder", []string{"archive", "archive"})
		agent.List("folder=archive&read_status=read&labels=done").Items(2)
		changeClaim(agent, claim, "complete", nil).Want(200)
		wantClaims(agent, 0, 0, 0)
	})
}

func TestAConnectedMailboxIsNotFiledHereAlone(t *testing.T) {
	each(t, withMailboxes, func(_ *testing.T, g *Gateway) {
		standIn := rig.NewStandIn(g.T, nil)
		agent := connectMailbox(g.NewAccount(nil), standIn.Login("desk@host.test"))
		standIn.Put(rig.Letter("News", 0))
		id := agent.AwaitInbox(1).Str("items.0.id")
		moveTo(agent, id, "archive").Refused(409, "mailbox_read_only")
		agent.Post(agent.Path+"/folders", J{"name": "News"}).Refused(409, "mailbox_read_only")
		wantLacks(g.T, signInToConsole(g, agent.Account.Key).get(consolePathOf(agent, id)).want(200).body, "/move", "/star")
		agent.Patch(agent.MessagePath(id), J{"read_status": "read"}).Want(200).Is("seen", false)
	})
}
