package test

import (
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func TestCLITakesPlansAndSizesAsTheyAreTyped(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		sh := shellOf(g.Admin)
		wantContains(t, sh.ok("admin", "plans", "set", "starter", "max_storage_bytes=80KB"), "Created the plan starter", "max_storage_bytes=80000")
		changed := sh.ok("admin", "plans", "set", " Starter", "max_storage_bytes=1.5", "GiB", "max_messages_day=10,000")
		wantContains(t, changed, "max_storage_bytes=1610612736", "max_messages_day=10000")
		wantLacks(t, changed, "Created")
		wantContains(t, sh.fails(2, "admin", "plans", "set", "stater", "max_agents=1"), `"starter"`, "--new")
		wantLacks(t, sh.ok("admin", "plans"), "stater")
		wantContains(t, sh.ok("admin", "plans", "set", "stater", "--new"), "Created the plan stater")

		account := g.NewAgent(nil).Account
		sh.ok("admin", "credits", "grant", account.ID, "10,000", "--reference", "first")
		shellOf(account.Client).json("credits").Is("items.*.units", []int{10_000}).Is("balance", 10_000)
	})
}

func TestCLIAdvisesInItsOwnWords(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		sh := shellOf(agent.Client).with("POSTMETER_ADMIN_KEY=" + rig.AdminKey)
		automated := agent.Receive(mail("I am away.", "Auto-Submitted: auto-replied"))
		for advice, args := range map[string][]string{
			"--cancel-on-reply: it needs --send-at":   sendNote("--cancel-on-reply"),
			"set --allow-automated to reply":          {"reply", automated, "--text", "Hello."},
			"claim it with 'postmeter domains add'":   {"agents", "create", "desk@unclaimed.test"},
			"--expires must be in the future":         {"keys", "create", "--expires", "2001-01-01"},
			"leave out --unread":                      {"inbox", "--sent", "--unread"},
			`--plan: there is no plan "a send_at b";`: {"admin", "accounts", "update", agent.Account.ID, "--plan", "a send_at b"},
			"with 'postmeter admin plans set'":        {"admin", "accounts", "create", "a@customer.test", "--plan", "gold"},
		} {
			said := sh.fails(1, args...)
			wantContains(t, said, advice)
			wantLacks(t, said, "/v1/", "body.")
		}
		wantContains(t, sh.fails(1, sendNote("--cancel-on-reply", "--json")...), "body.cancel_on_reply: it needs send_at")
	})
}
