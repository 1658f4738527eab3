package test

import (
	"regexp"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func TestApprovalLinksEndWhenTheOwnerChanges(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent, anybody := g.NewAgent(nil), g.As("")
		agent.HoldEverything(J{"suppress_notifications": false})
		linksTo := func(owner string) []string {
			links := regexp.MustCompile(`/v1/(approve|reject)\?t=\S+`).FindAllString(awaitMailTo(g, owner, "/v1/approve"), 2)
			anybody.Get(links[0]).Want(200)
			return links
		}
		wantEnded := func(links []string) {
			for _, link := range links {
				wantLacks(t, string(anybody.Get(link).Want(410).Body), "Some text.")
				wantContains(t, string(anybody.Post(link, nil).Want(410).Body), "address has changed")
			}
		}
		held, owner := agent.Queue(rig.Note()), agent.Get("/v1/account").Str("user.email")
		first := linksTo(owner)
		g.Admin.Patch(adminPath(agent.Account), J{"email": owner}).Want(200)
		anybody.Get(first[0]).Want(200)

		g.Advance(time.Minute)
		g.Admin.Patch(adminPath(agent.Account), J{"email": "second@outside.test"}).Want(200)
		wantEnded(first)
		second := linksTo("second@outside.test")

		// The links end at once, although the next address has yet to be confirmed.
		giveAddress(agent.Account, "third@outside.test")
		wantEnded(second)
		agent.Message(held).Is("review_status", "pending_review")
		g.Advance(time.Minute)
		anybody.Post(awaitConfirmationLink(g, "third@outside.test"), nil).Want(200)
		anybody.Post(linksTo("third@outside.test")[0], nil).Want(200)
	})
}
