package test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/postmeter/postmeter/test/rig"
)

// browser is a headless Chromium that can reach nothing but loopback.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func newBrowser(t *testing.T, g *Gateway) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		rig.Missing(t, "chromium")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WindowSize(1280, 900),
		chromedp.WSURLReadTimeout(2 * time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	}
	for _, feature := range []string{"quic", "background-networking", "component-update", "sync", "dev-shm-usage"} {
		options = append(options, chromedp.Flag("disable-"+feature, true))
	}
	ctx, expire := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		quit()
		expire()
	})
	return &browser{t, ctx, "http://" + g.Servers[0].HTTP()}
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	rig.Check(b.t, chromedp.Do(b.ctx, actions...))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.base + path))
}

// await waits until a script is true of a loaded page. It fails, and is tried again, while one is loading.
func (b *browser) await(script string, args ...any) {
	b.t.Helper()
	script = fmt.Sprintf(script, args...)
	rig.Eventually(b.t, script, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+script+`)`))
		return holds
	})
}

func (b *browser) sees(text string) {
	b.t.Helper()
	b.await(`document.body.innerText.includes(%q)`, text)
}

func (b *browser) typeInto(selector, text string) {
	b.t.Helper()
	b.await(`(document.querySelector(%q).focus(), document.activeElement.matches(%[1]q))`, selector)
	b.do(chromedp.KeyEvent(text))
}

// click acts in one step, so that a live update cannot replace the element between finding and clicking it.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.await(`document.querySelector(%q)`, selector)
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[float64](fmt.Sprintf(`setTimeout(() => document.querySelector(%q).click())`, selector)))
	rig.Check(b.t, err)
}

func (b *browser) signIn(key string) {
	b.t.Helper()
	b.open("/")
	b.typeInto("[name=key]", key)
	b.click("main button")
	b.await(`document.querySelector("#sections")`)
}

// scriptedLetter has script in its subject, sender's name, file name and HTML, and tries to fetch from tracker.
func scriptedLetter(tracker string) string {
	const script = `<img src=x onerror=top.ran=1><script>top.ran=1</script>`
	return strings.ReplaceAll(`From: "Name `+script+`" <writer@sender.test>
Subject: Subject `+script+`
Content-Type: multipart/mixed; boundary=part

--part
Content-Type: text/html

<meta http-equiv="refresh" content="0;url=`+tracker+`"><base href="`+tracker+`"><link rel="stylesheet" href="`+tracker+`">
<style>@import "`+tracker+`";</style><body onload="top.ran=1" background="`+tracker+`">`+script+`
<p style="color:rgb(1, 2, 3);background:url(`+tracker+`)" onclick="top.ran=1">Visible text</p>
<img src="`+tracker+`" srcset="`+tracker+` 2x"><img id="logo" alt="logo" src="cid:logo@sender.test">
<a href="javascript:top.ran=1">script</a><a href="/keys">console</a><a href="https://example.com/">outside</a>
<svg onload="top.ran=1"></svg><iframe src="`+tracker+`"></iframe><form action="`+tracker+`"><button>Go</button></form>
--part
Content-Type: text/html
Content-Disposition: attachment; filename="File `+script+`.html"

`+script+`
--part
Content-Type: image/gif
Content-ID: <logo@sender.test>
Content-Transfer-Encoding: base64

R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7
--part--
`, "\n", "\r\n")
}

// One browser serves the whole walk, on one database: the other console tests cover both.
func TestConsoleInABrowser(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, usual)
	g.SetClock(midMonth)
	agent, b := g.NewAgent(J{"max_messages_day": 2}), newBrowser(t, g)
	inbox := "/inbox/" + agent.Email

	b.signIn(agent.Key)
	b.click(`nav a[href="/inbox"]`)
	b.sees("No mail yet")
	agent.Receive(rig.Letter("Quarterly figures", 0))
	b.sees("Quarterly figures")
	b.do(chromedp.KeyEvent("j\r"))
	b.sees("Hello.")
	b.typeInto("#reply textarea", "Thank you.")
	b.click("#reply button")
	wantContains(t, string(g.Relay.Await(1)[0].Raw), "Re: Quarterly figures", "\nThank you.", "> Hello.")
	b.await(`document.querySelector("#later td .badge").textContent === "sent"`)
	agent.List("read_status=unread").Items(1)

	agent.HoldEverything(nil)
	agent.Queue(rig.Note())
	b.open("/reviews")
	b.click(".rows a")
	b.sees("Why it was held")
	b.click("#approve button")
	b.sees("Nothing is waiting")
	g.Relay.Await(2)
	agent.Protect(nil, nil, nil)

	file := filepath.Join(t.TempDir(), "figures.csv")
	rig.Check(t, os.WriteFile(file, []byte("1,2,3"), 0o600))
	b.open(inbox + "/compose")
	b.typeInto("[name=to]", "reader@outside.test\tOne more\tOver the cap.")
	b.do(chromedp.SetUploadFiles("[name=files]", []string{file}))
	b.click("#compose button")
	b.sees("A limit was reached")
	agent.Account.SetLimits(J{"max_messages_day": 3})
	b.click("#compose button")
	wantContains(t, string(g.Relay.Await(3)[2].Raw), "One more", "Over the cap.", "figures.csv")
	b.sees("View source")
	b.open("/")
	b.sees("Sends today: 3 of 3 used")

	var fetches atomic.Int64
	tracker := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetches.Add(1) }))
	defer tracker.Close()
	letter := inbox + "/messages/" + agent.Receive(scriptedLetter(tracker.URL))
	b.open(inbox)
	b.sees("Subject <img src=x onerror=top.ran=1><script>")
	b.await(`!window.ran && !document.querySelector("main :is(img, script)")`)
	b.open(letter)
	for _, part := range []string{"Subject", "Name", "File"} {
		b.sees(part + " <img src=x onerror=top.ran=1><script>")
	}
	const frame = `document.querySelector("iframe").contentDocument`
	b.await(`getComputedStyle(%s.querySelector("p")).color === "rgb(1, 2, 3)"`, frame)
	b.await(`%s.querySelector("[alt=logo]").naturalWidth === 1`, frame)
	b.await(`[...%s.links].map((link) => link.href + link.target).join() === "https://example.com/_blank"`, frame)
	b.await(`!%s.body.querySelector("script, iframe, form, svg, meta, link, base, style, [onclick], [onerror]")`, frame)
	b.await(`!window.ran && !document.querySelector("main :is(img, script)") && !document.querySelector("iframe").sandbox.contains("allow-scripts")`)
	wantEqual(t, "requests that the message made", fetches.Load(), 0)

	u := signInToConsole(g, agent.Key)
	wantLacks(t, u.get(letter+"/html").body, tracker.URL, "top.ran")
	wantContains(t, u.get(letter+"/html").header.Get("Content-Security-Policy"), "sandbox", "default-src 'none'")
	wantEqual(t, "the attachment's type", u.get(letter+"/attachments/0").header.Get("Content-Type"), "application/octet-stream")
}
