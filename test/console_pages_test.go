package test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/postmeter/postmeter/test/rig"
)

var screenshots = flag.String("console.screenshots", "", "a folder for pictures of every console page, at three widths, light and dark")

// sampleAccount has a month of mail and one of everything, some of it in trouble.
func sampleAccount(t *testing.T, g *Gateway) rig.Account {
	g.Admin.Put("/admin/v1/plans/team", J{"limits": J{
		"max_agents": 10, "max_domains": 3, "max_messages_day": 100, "max_messages_month": 2000, "max_storage_bytes": 2 << 30,
	}}).Want(200)
	g.SetClock(midMonth.Add(-12 * day))
	created := g.Admin.Post("/admin/v1/accounts", J{"email": "owner@example.com", "plan": "team"}).Want(201)
	account := rig.Account{Client: g.As(created.Str("api_key")), ID: created.Str("id")}
	account.OwnDomain("firm.test")
	account.Post("/v1/domains", J{"domain": "a-second-and-much-longer-name.example.test"}).Want(201)
	grantCredits(account, "payment-2031-02", 500, nil).Want(201)
	desk, billing := account.NewAgentAt("support@firm.test"), account.NewAgentAt("billing@firm.test")
	for i := range 12 {
		[]rig.Agent{desk, desk, billing}[i%3].Queue(rig.Note(readers(4 + i*7%13)...))
		g.Idle()
		g.Advance(day)
	}
	billing.Put(billing.Path+"/budget", J{"max_messages_day": 2}).Want(200)
	billing.Queue(rig.Note(readers(2)...))
	account.Delete(account.NewAgentAt("retired@firm.test").Path + "?confirm=DELETE").Want(200)

	endpoint := newReceiver(t)
	endpoint.status.Store(500)
	hook := endpoint.subscribe(account, J{"url": endpoint.url + "/hooks/" + strings.Repeat("0123456789abcdef", 8)}, "email.bounced").Str("id")
	account.Post("/v1/webhooks/"+hook+"/test", nil).Want(200)
	account.Post("/v1/contacts", J{"address": "Dana Whitfield <purchasing.department@a-long-name.example.com>", "metadata": J{"Company": "Example"}}).Want(201)
	billing.Put(outreachPath(billing, "purchasing.department@a-long-name.example.com"), J{"stage": "reminded", "next_action_at": g.Now()}).Want(201)
	account.Post("/v1/templates", J{"from_starter": "welcome"}).Want(201)
	account.Post("/v1/account/suppressions", J{"address": "no-more@example.com", "reason": "Asked by phone"}).Want(200)
	account.Post("/v1/account/api-keys", J{"name": "support worker", "scope": "agent", "agent_email": desk.Email}).Want(201)

	poison := desk.Receive(withFile("Invoice 1042", "invoice.txt", "text/plain", []byte("Total: 120.00")))
	for range 5 {
		changeClaim(desk, claimNext(desk, nil).Want(201).Is("message.id", poison), "release", nil).Want(200)
	}
	for i := range 4 {
		desk.Receive(turn("Delivery date", i))
	}
	wantEqual(t, "reply", g.Deliver("a@sender.test", newsletter, "support+news@firm.test"), "250")
	desk.Post(desk.Path+"/folders", J{"name": "Suppliers/Packaging and freight"}).Want(201)
	filed := desk.Receive(mail("The boxes ship on Monday.", "From: Boxes Ltd <sales@boxes.example>", "Subject: Your order of boxes"))
	desk.Patch(desk.MessagePath(filed), J{"folder": "Suppliers/Packaging and freight", "starred": true}).Want(200)
	account.Post("/v1/account/blocked-senders", J{"address": "offers.example"}).Want(201)
	desk.Receive(mail("You have won.", "From: Prizes <win@offers.example>", "Subject: Claim your prize"))
	writeDraft(desk, rig.Note())
	desk.Queue(inAnHour(g))
	g.Relay.OnRcpt(func(to string) string { return map[string]string{"gone@outside.test": "550 5.1.1 no such user"}[to] })
	desk.Queue(rig.Plus(rig.Note("gone@outside.test"), J{"subject": "Your order"}))
	held := func() string {
		return desk.Queue(J{
			"to": []string{"buyer@example.com"}, "bcc": []string{"archive@example.com"}, "subject": "Your refund", "require_review": true,
			"text": "We have refunded the order.", "html": `<p>We have refunded <a href="https://example.com/orders/7">the order</a>.</p>`,
		})
	}
	approve(desk, held(), nil).Want(202)
	held()
	held()
	g.Idle()
	return account
}

var pageID = regexp.MustCompile(`_[0-9a-z]{26}|[^/]*@[^/?]*|(/domains/)[^/]+|[?&](account|agent|edit|cursor)=[^&]*|\?folder=(inbox|trash|aside|archive|junk)`)

// pagesOf returns one address of each kind of page that links lead to, and some of the same kind that look different.
func pagesOf(u *consoleUser, first string) (paths []string) {
	found, seen := u.crawl(first), map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		p := found[path]
		kind := strings.TrimSuffix(pageID.ReplaceAllString(path, "$1"), "?")
		for _, feature := range []string{"<iframe", `id="folded"`, `class="alert bad`, `id="approve"`} {
			kind += fmt.Sprint(strings.Count(p.body, feature) > map[bool]int{true: 2}[feature == `class="alert bad`])
		}
		if strings.Contains(p.body, `id="sections"`) && !seen[kind] {
			seen[kind], paths = true, append(paths, path)
		}
	}
	return paths
}

func (b *browser) prefer(scheme string) {
	b.t.Helper()
	b.do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := cdp.Call(ctx, t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		return err
	}))
}

// findings is a script that returns axe's serious findings. The mail in a frame is its sender's business.
const findings = `axe.run({exclude: ["iframe"]}, {iframes: false, resultTypes: ["violations"], %s}).then(({violations}) => violations
	.filter(({impact}) => impact === "serious" || impact === "critical").map(({id, nodes}) => id + ": " + nodes[0].html + nodes[0].failureSummary).join("\n"))`

// inspect checks a page with axe in both themes, and that it needs no sideways scrolling at any width.
func (b *browser) inspect(axe, side, path string) {
	b.open(path)
	eval[bool](b, "%s; true", axe)
	for _, width := range []int64{390, 820, 1280} {
		b.do(chromedp.EmulateViewport(width, 900))
		const overflowing = `[document.documentElement, ...document.querySelectorAll(".card")].filter((part) => part.scrollWidth > part.clientWidth + 1).map((part) => part.outerHTML.slice(0, 200)).join()`
		if parts := eval[string](b, overflowing); parts != "" {
			b.t.Errorf("%s is too wide for %d px: %s", path, width, parts)
		}
		for _, scheme := range []string{"light", "dark"} {
			if width == 1280 || *screenshots != "" {
				b.prefer(scheme)
			}
			if options := map[string]string{"dark": `runOnly: ["color-contrast"]`}[scheme]; width == 1280 {
				if found := eval[string](b, findings, options); found != "" {
					b.t.Errorf("%s, %s:\n%s", path, scheme, found)
				}
			}
			if *screenshots != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				rig.Check(b.t, err)
				name := fmt.Sprintf("%s%s-%d-%s.png", side, regexp.MustCompile(`\W+`).ReplaceAllString(path, "-"), width, scheme)
				rig.Check(b.t, os.WriteFile(filepath.Join(*screenshots, name), picture, 0o600))
			}
		}
	}
}

// It runs apart from the other tests, since it keeps both cores busy and beside them could outlast a browser's deadline.
func TestEveryConsolePageIsAccessibleAndFits(t *testing.T) {
	axe, err := os.ReadFile(os.Getenv("AXE_CORE"))
	if err != nil {
		rig.Missing(t, "axe-core")
	}
	g := rig.OnSQLite(t, withWebhooks)
	t.Run("public", func(t *testing.T) {
		t.Parallel()
		b := newBrowser(t, g)
		for _, path := range []string{"/sign-in", "/sign-in/link?token=x", "/docs", "/docs#sendMessage", "/v1/approve?t=x"} {
			b.inspect(string(axe), "public", path)
		}
	})
	t.Run("captured", func(t *testing.T) {
		t.Parallel()
		agent := rig.OnSQLite(t, capturing).NewAgent(nil)
		agent.Queue(rig.Plus(rig.Note("purchasing.department@a-long-name.example.com"), J{"text": strings.Repeat("0123456789abcdef", 20)}))
		captured, _ := awaitCaptured(agent.Client, "")
		b := newBrowser(t, agent.G)
		b.signIn(agent.Account.Key)
		for _, path := range []string{"/captured", "/captured/" + captured.Str("id")} {
			b.inspect(string(axe), "captured", path)
		}
	})
	for _, side := range []struct{ name, key, first string }{
		{"full", sampleAccount(t, g).Key, "/"}, {"empty", g.NewAccount(nil).Key, "/"}, {"operator", rig.AdminKey, "/operator"},
	} {
		paths := pagesOf(signInToConsole(g, side.key), side.first)
		wantEqual(t, "there are pages", len(paths) >= 8, true)
		t.Run(side.name, func(t *testing.T) {
			t.Parallel()
			b := newBrowser(t, g)
			b.signIn(side.key)
			for _, path := range paths {
				b.inspect(string(axe), side.name, path)
			}
		})
	}
}
