package test

import (
	"strings"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func TestDomainNamesAreNormalised(t *testing.T) {
	each(t, usual, func(_ *testing.T, g *Gateway) {
		account := g.NewAccount(nil)
		for _, typed := range []string{"bücher.test", "BÜCHER.Test.", " xn--bcher-kva.test\r\n", "bu\u0308cher。test"} {
			account.Post("/v1/domains", J{"domain": typed}).Want(201).Is("domain", "xn--bcher-kva.test")
		}
		account.Get("/v1/domains").Items(1)
		account.Get("/v1/domains/B%C3%9Ccher.test.").Want(200)
		for _, typed := range []string{
			"", "com", "co.uk", "github.io", "a..test", "-a.test", "a b.test", "a_b.test", "https://a.test", "me@a.test", "*.a.test",
			"192.0.2.1", strings.Repeat("a", 64) + ".test",
		} {
			account.Post("/v1/domains", J{"domain": typed}).Refused(400, "invalid_domain")
		}
		for _, typed := range []string{rig.Shared, "sub." + rig.Shared, "bounce.bücher.test", "x.bounce.bücher.test"} {
			account.Post("/v1/domains", J{"domain": typed}).Refused(400, "reserved_domain")
		}
	})
}

// publish claims a name and puts its records in DNS.
func publish(account rig.Account, name string) {
	claim := account.Post("/v1/domains", J{"domain": name}).Want(201).Is("dns_records.0.purpose", "ownership")
	account.G.DNS.TXT(name, claim.Str("dns_records.0.value"))
	account.G.DNS.MX(name, claim.Str("dns_records.1.value"))
}

func TestVerifyingByDNS(t *testing.T) {
	each(t, usual, func(_ *testing.T, g *Gateway) {
		account, verify := g.NewAccount(nil), "/v1/domains/shop.test/verify"
		create := func(email string) Response { return account.Post("/v1/agents", J{"email": email}) }
		create("desk@shop.test").Refused(400, "domain_not_registered")
		token := account.Post("/v1/domains", J{"domain": "shop.test"}).Want(201).Is("verified", false).Str("verification_token")
		create("desk@shop.test").Refused(400, "domain_not_verified")

		g.DNS.TXT("shop.test", "postmeter-verify=someone-elses")
		g.DNS.MX("shop.test", "mx.elsewhere.test")
		account.Post(verify, nil).Want(200).Is("verified", false).Is("ownership", "missing").Is("mx", "missing")
		g.DNS.TXT("shop.test", "postmeter-verify="+token)
		account.Post(verify, nil).Want(200).Is("verified", false).Is("ownership", "found")
		g.DNS.MX("shop.test", strings.ToUpper(rig.Hostname))
		g.DNS.Fail("shop.test", true)
		account.Post(verify, nil).Want(200).Is("verified", false).Has("detail", "DNS")
		g.DNS.Fail("shop.test", false)
		account.Post(verify, nil).Want(200).Is("verified", true).Is("mx", "found")

		create(" Front.Desk@SHOP.test ").Want(201).Is("email", "front.desk@shop.test").Is("domain_verified", true)
		create("desk@eu.shop.test").Refused(400, "inbound_mx_missing")
		g.DNS.Fail("us.shop.test", true)
		create("desk@us.shop.test").Refused(503, "inbound_mx_check_failed")
		g.DNS.MX("eu.shop.test", rig.Hostname)
		create("desk@eu.shop.test").Want(201).Is("domain", "eu.shop.test").Is("registered_domain", "shop.test")
		account.Get("/v1/domains/shop.test").Is("agent_count", 2).Is("capabilities.inbound", "verified").Is("dns_records.1.status", "verified")

		account.Delete("/v1/agents/desk@eu.shop.test?confirm=DELETE&permanent=true").Want(200)
		account.Delete("/v1/agents/front.desk@shop.test?confirm=DELETE").Want(200)
		account.Delete("/v1/domains/shop.test?confirm=DELETE").Refused(400, "domain_has_agents")
		account.Delete("/v1/agents/front.desk@shop.test?confirm=DELETE&permanent=true").Want(200)
		account.Delete("/v1/domains/SHOP.test?confirm=DELETE").Want(200).Is("domain", "shop.test")
		account.Uses("domains", 0)
	})
}

func TestRacingToVerifyYieldsOneOwner(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		accounts := []rig.Account{g.NewAccount(nil), g.NewAccount(nil)}
		for round := range 16 {
			name := g.Unique("contested") + ".test"
			names := []string{name, []string{name, "child." + name}[round%2]}
			for i, account := range accounts {
				publish(account, names[i])
			}
			answers := rig.Together(2, func(i int) Response { return accounts[i].Post("/v1/domains/"+names[i]+"/verify", nil) })
			outcome := rig.Tally(t, answers, map[int]int{200: 1, 409: 1})
			outcome[200][0].Is("verified", true)
			outcome[409][0].Refused(409, "domain_taken")
		}
	})
}

func TestOnlyAVerifiedClaimKeepsOthersOut(t *testing.T) {
	each(t, usual, func(_ *testing.T, g *Gateway) {
		squatter, owner, late := g.NewAccount(nil), g.NewAccount(nil), g.NewAccount(nil)
		vouch := "/admin/v1/domains/mail.firm.test/verify"
		g.Admin.Post(vouch, nil).Refused(404, "not_found")
		squatter.Post("/v1/domains", J{"domain": "mail.firm.test"}).Want(201)
		owner.Post("/v1/domains", J{"domain": "mail.firm.test"}).Want(201)
		g.Admin.Post(vouch, nil).Refused(400, "invalid_request").Has("error.message", "account_id")
		g.Admin.Post(vouch, J{"account_id": owner.ID}).Want(200).Is("verified", true)
		g.Admin.Post(vouch, J{"account_id": squatter.ID}).Refused(409, "domain_taken")
		for _, name := range []string{"firm.test", "mail.firm.test", "a.mail.firm.test"} {
			late.Post("/v1/domains", J{"domain": name}).Refused(409, "domain_taken")
		}
		late.Post("/v1/domains", J{"domain": "email.firm.test"}).Want(201)
		g.Admin.Post("/admin/v1/domains/email.firm.test/verify", nil).Want(200)
	})
}

func TestADeleteRacingClaimsNeverPassesTheCap(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		for range 25 {
			account := g.NewAccount(J{"max_domains": 1})
			account.Post("/v1/domains", J{"domain": "old.test"}).Want(201)
			rig.Together(3, func(i int) Response {
				if i == 0 {
					return account.Delete("/v1/domains/old.test?confirm=DELETE")
				}
				return account.Post("/v1/domains", J{"domain": []string{"", "old.test", "new.test"}[i]})
			})[0].Want(200)
			owned := account.Get("/v1/domains").Len("items")
			wantEqual(t, "within the cap", owned <= 1, true)
			account.Uses("domains", owned)
		}
	})
}

func TestAgentAddresses(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		account := g.NewAccount(nil)
		for _, local := range []string{"a", "-ab", "ab-", "a.b", "a+b", "postmaster", "Admin", "noreply", strings.Repeat("a", 41)} {
			account.Post("/v1/agents", J{"email": local + "@" + rig.Shared}).Refused(400, "invalid_slug")
		}
		account.Post("/v1/agents", J{"email": "bot"}).Refused(400, "invalid_request").Has("error.message", rig.Shared)

		rivals := []rig.Account{account, g.NewAccount(nil)}
		answers := rig.Together(8, func(i int) Response { return rivals[i%2].Post("/v1/agents", J{"email": "Wanted@" + rig.Shared}) })
		rig.Tally(t, answers, map[int]int{201: 1, 409: 7})[409][0].Refused(409, "agent_taken")

		agent := account.NewAgent()
		encoded := "/v1/agents/" + strings.ToUpper(strings.Replace(agent.Email, "@", "%40", 1))
		agent.Patch(encoded, J{"name": " Front desk "}).Want(200)
		agent.Patch(encoded, J{}).Want(200).Is("name", "Front desk")
		agent.Patch(encoded, J{"name": "a\r\nBcc: b@outside.test"}).Refused(400, "invalid_request")
	})
}
