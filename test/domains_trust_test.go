package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func TestRoleNamesAreTheOperators(t *testing.T) {
	each(t, rig.Options{Flags: []string{"--reserved-names", " Acme , acme-team@" + rig.Shared}}, func(t *testing.T, g *Gateway) {
		customer := g.NewAccount(nil)
		var firstID string
		rig.Check(t, g.DB.QueryRow(`SELECT first_account_id FROM installation`).Scan(&firstID))
		operator := rig.Account{Client: g.As(g.Admin.Post("/admin/v1/accounts/"+firstID+"/api-keys", nil).Str("key")), ID: firstID}
		for _, name := range []string{"billing", "Support", "bill-ing", "abuse", "acme", "acmeteam"} {
			customer.Post("/v1/agents", J{"email": name + "@" + rig.Shared}).Refused(400, "invalid_slug")
		}
		operator.NewAgentAt("billing@" + rig.Shared)
		operator.NewAgentAt("acme@" + rig.Shared)
		operator.Post("/v1/agents", J{"email": "no-reply@" + rig.Shared}).Refused(400, "invalid_slug")

		customer.OwnDomain("firm.test")
		customer.NewAgentAt("billing@firm.test")
		own := customer.NewAgentAt("abuse@firm.test")
		for _, to := range []string{"Abuse@" + rig.Shared, "postmaster@" + rig.Shared, "postmaster@firm.test", "abuse@mail.firm.test", own.Email} {
			wantEqual(t, "reply for "+to, g.Deliver("a@sender.test", rig.Letter("For "+to, 0), to), "250")
		}
		wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("Stray", 0), "abuse@elsewhere.test"), "550")
		own.List("").Items(1)
		operator.Get("/v1/agents/hello@" + rig.Shared + "/messages").Items(4)

		operator.Delete("/v1/account?confirm=DELETE").Want(200)
		g.Admin.Get("/admin/v1/attention").Has("items.0.summary", "abuse@")
		for _, s := range g.Servers {
			s.Stop()
			s.Flags = append(s.Flags, "--operator-account", customer.ID)
			s.Start()
		}
		customer.Post("/v1/agents", J{"email": "invoices@" + rig.Shared}).Want(201)
		wantEqual(t, "reply once another account is named", g.Deliver("a@sender.test", rig.Letter("Again", 0), "abuse@"+rig.Shared), "250")
	})
}

const soldDomain = "sold.test"

// recheck moves the clock on, and waits until the server has looked at that domain again.
func recheck(account rig.Account, after time.Duration) Response {
	const name = soldDomain
	g := account.G
	g.T.Helper()
	g.Advance(after)
	since := g.Now().Add(-time.Hour)
	rig.Eventually(g.T, name+" is checked", func() bool { return account.Get("/v1/domains/" + name).Time("last_checked_at").After(since) })
	// A letter that is on its way when the clock next jumps would be mailed again.
	rig.Eventually(g.T, "the owner has been told", func() bool { return g.Count(`SELECT COUNT(*) FROM letters`) == 0 })
	return account.Get("/v1/domains/" + name)
}

func TestADomainLapsesAndPassesToItsNewOwner(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		const name, verify, email = soldDomain, "/v1/domains/sold.test/verify", "desk@sold.test"
		seller, buyer, bystander := g.NewAccount(nil), g.NewAccount(nil), g.NewAgent(nil)
		publish(seller, name)
		seller.Post(verify, nil).Is("verified", true)
		old := seller.NewAgentAt(email)
		private := old.Receive(rig.Letter("the seller's", 0))
		bystander.Account.OwnDomain("vouched.test")
		bystander.Post("/v1/domains/vouched.test/verify", nil).Is("ownership", "missing")

		// A failure of DNS says nothing, and a record that comes back starts the week afresh.
		g.DNS.Remove(name)
		g.DNS.Fail(name, true)
		seller.Post(verify, nil).Has("detail", "DNS")
		g.Advance(8 * day)
		seller.Post(verify, nil).Is("verified", true)
		seller.Get("/v1/domains/"+name).Is("lapses_at", nil)
		g.DNS.Fail(name, false)
		recheck(seller, day).Has("lapses_at", "2031-03-2")
		publish(seller, name)
		recheck(seller, 6*day).Is("lapses_at", nil)

		g.DNS.Remove(name)
		for range 3 {
			recheck(seller, 3*day).Is("verified", true)
		}
		seller.Get("/v1/events?type=domain.proof_missing").Items(4)
		wantContains(t, string(g.Relay.Await(4)[3].Raw), "has lost its ownership record")
		buyer.Post("/v1/domains", J{"domain": name}).Refused(409, "domain_taken")
		later := old.Queue(rig.Plus(rig.Note(), J{"send_at": g.Now().Add(3 * day)}))
		recheck(seller, 2*day).Is("verified", false).Has("lapsed_at", "2031")
		seller.Get("/v1/events?type=domain.lapsed").Items(1)
		seller.Get("/v1/account/attention").Has("items.0.summary", "no longer verified")
		old.Send(rig.Note()).Refused(400, "domain_not_verified")
		old.Get(old.Path).Is("domain_verified", false)
		old.Receive(rig.Letter("its MX still comes here", 0))
		_, copies := sendAndAwait(bystander, email)
		wantEqual(t, "copies that DNS routes", len(copies), 1)

		publish(buyer, name)
		buyer.Post(verify, nil).Is("verified", true)
		fresh := buyer.NewAgentAt(email)
		fresh.List("direction=all").Items(0)
		fresh.Get(fresh.MessagePath(private)).Refused(404, "not_found")
		fresh.Receive(rig.Letter("the buyer's", 0))
		fresh.List("").Items(1)
		old.List("").Items(2)
		publish(seller, name)
		seller.Post(verify, nil).Refused(409, "domain_taken")
		recheck(buyer, 2*day).Is("verified", true)
		old.Await(later, "delivery_detail", "no longer verified")
		bystander.Get("/v1/domains/vouched.test").Is("verified", true).Is("lapses_at", nil)

		// It can pass back, too.
		buyer.Delete("/v1/account?confirm=DELETE").Want(200)
		seller.Post(verify, nil).Is("verified", true)
		old.Receive(rig.Letter("the seller's again", 0))
		old.List("").Items(3)
		old.Await(old.Queue(rig.Note()), "delivery_status", "sent")
	})
}

func TestADomainCanOnlySend(t *testing.T) {
	each(t, rig.Options{Flags: []string{"--shared-domain", "shared.test"}}, func(t *testing.T, g *Gateway) {
		const name, path = "shop.test", "/v1/domains/shop.test"
		account, neighbour := g.NewAccount(nil), g.NewAccount(nil).NewAgentAt("neighbour@shared.test")
		claim := shellOf(account.Client).json("domains", "add", name, "--no-receive").Is("receive", false)
		claim.Is("dns_records.*.purpose", []string{"ownership", "dkim", "spf", "dmarc"}).Is("dns_records.3.name", "_dmarc."+name)
		g.DNS.TXT(name, claim.Str("dns_records.0.value"))
		g.DNS.MX(name, "mx.elsewhere.test")
		account.Post(path+"/verify", nil).Is("verified", true).Is("dmarc", "missing")
		g.DNS.TXT("_dmarc."+name, "v=DMARC1; p=reject")
		account.Post(path+"/verify", nil).Is("dmarc", "found")
		account.Get("/v1/account/attention").Items(0)
		account.Post("/v1/domains", J{"domain": name}).Is("receive", false).Is("capabilities.inbound", "none")

		agent := account.NewAgentAt("orders@eu." + name)
		agent.Get(agent.Path).Is("send_only", true)
		for _, to := range []string{agent.Email, "postmaster@" + name} {
			wantPrefix(t, g.Deliver("a@sender.test", rig.Letter("stray", 0), to), "550")
		}
		for _, sender := range []rig.Agent{neighbour, agent} {
			_, copies := sendAndAwait(sender, agent.Email)
			wantEqual(t, "copies for its real mailbox", len(copies), 1)
		}
		agent.List("").Items(0)

		id, copies := sendAndAwait(agent, outsider)
		wantContains(t, copies[outsider].From, "@shared.test")
		wantEqual(t, "reply", g.Deliver("", deliveryReport(outsider, "failed", "5.1.1"), copies[outsider].From), "250")
		agent.Message(id).Is("delivery_status", "bounced")

		account.Patch(path, J{"receive": true}).Want(200).Is("receive", true)
		agent.Receive(rig.Letter("now here", 0))
		wantContains(t, fmt.Sprint(account.Get("/v1/account/attention").At("items.*.summary")), "does not come here")
	})
}
