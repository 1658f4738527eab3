package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func TestMailArrivesUnchanged(t *testing.T) {
	each(t, usual, func(_ *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		raw := "From: Writer <writer@sender.test>\r\nTo: " + agent.Email + "\r\nCc: other@sender.test\r\nSubject: Hi\r\n\r\n.dot\r\n" +
			strings.Repeat("x", 5000) + "\r\nbare\n.\nMAIL FROM:<smuggled@sender.test>\r\n"
		id := agent.Receive(raw)
		agent.List("").Items(1).Is("items.0.read_status", "unread").Is("items.0.header_from", "writer@sender.test").
			Is("items.0.envelope_from", "writer@sender.test").Is("items.0.delivered_to", agent.Email).Is("items.0.verified_domain", nil)
		agent.Message(id).Is("raw_message", []byte(raw)).Is("size_bytes", len(raw)).Is("cc", []string{"other@sender.test"}).Has("parsed.text", "smuggled")
		agent.List("").Items(0)
		agent.List("read_status=read").Items(1)
		agent.Account.Uses("messages_month", 0)
	})
}

func TestItIsNeverAnOpenRelay(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		agent.Post("/v1/domains", J{"domain": "unproven.test"}).Want(201)
		for _, to := range []string{
			"reader@outside.test", "nobody@" + rig.Shared, "desk@unproven.test", "reader%outside.test@" + rig.Shared,
			`"reader@outside.test"@` + rig.Shared, "@" + rig.Shared + ":reader@outside.test",
		} {
			wantPrefix(t, g.Deliver(agent.Email, rig.Letter("relay me", 0), to), "550 5.1.1")
		}
		wantEqual(t, "stored messages", g.Count(`SELECT COUNT(*) FROM messages`), 0)
	})
}

func TestOneTransactionServesOneAccount(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		first, stranger := g.NewAgent(J{"max_storage_bytes": 3000}), g.NewAgent(nil)
		second := first.Account.NewAgent()
		client, err := g.Dial()
		rig.Check(t, err)
		rig.Check(t, client.Mail(""))
		for _, to := range []string{first.Email, strings.ToUpper(first.Email), second.Email} {
			rig.Check(t, client.Rcpt(to))
		}
		wantPrefix(t, rig.Reply(client.Rcpt(stranger.Email)), "452 4.5.3")
		rig.Check(t, rig.SendData(client, rig.Letter("both", 1000)))
		first.List("").Items(1).Is("items.0.envelope_from", nil)
		second.Message(second.List("").Items(1).Str("items.0.id")).Is("raw_message", []byte(rig.Letter("both", 1000)))
		stranger.List("").Items(0)

		wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("room for one", 1000), first.Email, second.Email), "452 4.2.2")
		first.Account.Uses("storage_bytes", 2000)

		rig.Check(t, client.Mail("a@sender.test"))
		rig.Check(t, client.Rcpt(stranger.Email))
		stranger.Delete(stranger.Path + "?confirm=DELETE").Want(200)
		wantPrefix(t, rig.Reply(rig.SendData(client, rig.Letter("too late", 0))), "451")
	})
}

func TestTheLargestMessage(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		for _, over := range []int{1, 1 << 20} {
			wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("over", 25<<20+over), agent.Email), "552 5.3.4")
		}
		agent.Receive(rig.Letter("just fits", 25<<20))
		agent.Account.Uses("storage_bytes", 25<<20)
	})
}

func TestListsPageWithoutGapsOrRepeats(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		var ids []string
		for i := range 9 {
			if i%3 == 0 {
				ids = append(ids, agent.Queue(rig.Note()))
			} else if ids = append(ids, agent.Receive(rig.Letter(fmt.Sprint(i), 0))); i%3 == 1 {
				agent.Message(ids[i])
			}
		}
		walk := func(query string) (seen []string) {
			for cursor := ""; ; {
				page := agent.List(query + "&limit=2&cursor=" + cursor).Want(200)
				for i := range page.Len("items") {
					seen = append(seen, page.Str(fmt.Sprintf("items.%d.id", i)))
				}
				if cursor = page.Str("next_cursor"); cursor == "" {
					return seen
				}
			}
		}
		wantEqual(t, "oldest first", fmt.Sprint(walk("direction=all&sort=asc")), fmt.Sprint(ids))
		slices.Reverse(ids)
		wantEqual(t, "newest first", fmt.Sprint(walk("direction=all")), fmt.Sprint(ids))
		for query, want := range map[string]int{"": 3, "read_status=read": 3, "read_status=all": 6, "direction=outbound": 3} {
			wantEqual(t, "messages in ?"+query, len(walk(query)), want)
		}

		cursor := agent.List("limit=1").Str("next_cursor")
		agent.List("read_status=all&cursor="+cursor).Refused(400, "invalid_cursor")
		agent.Account.NewAgent().List("cursor="+cursor).Refused(400, "invalid_cursor")
		agent.Get("/v1/agents?cursor="+cursor).Refused(400, "invalid_cursor")
		agent.List("cursor=nonsense").Refused(400, "invalid_cursor")
		agent.List("direction=outbound&read_status=unread").Refused(400, "invalid_filter")
		agent.List("limit=101").Refused(422, "invalid_request").Is("error.details.fields.0.location", "query.limit")
	})
}
