package test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/postmeter/postmeter/test/rig"
)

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

// proxyTo serves the gateway's servers in turn, as a load balancer does.
func proxyTo(g *Gateway) *httptest.Server {
	var turn atomic.Int64
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: g.Servers[int(turn.Add(1))%len(g.Servers)].HTTP()})
			r.SetXForwarded()
		},
	})
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	g.T.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy
}

func TestConsoleInABrowser(t *testing.T) {
	t.Parallel()
	t.Run("across two servers", func(t *testing.T) {
		t.Parallel()
		g := rig.OnPostgres(t, usual)
		proxy := proxyTo(g)
		proxy.Start()
		walkTheConsole(t, g, proxy.URL)
	})
	t.Run("behind HTTPS", func(t *testing.T) {
		t.Parallel()
		g := rig.OnSQLite(t, usual)
		proxy := proxyTo(g)
		proxy.StartTLS()
		walkTheConsole(t, g, proxy.URL)
	})
}

func walkTheConsole(t *testing.T, g *Gateway, base string) {
	g.SetClock(midMonth)
	agent, b := g.NewAgent(J{"max_messages_day": 2}), newBrowser(t, g)
	inbox := "/inbox/" + agent.Email
	b.base = base

	b.signIn(agent.Key)
	b.click(`nav a[href="/inbox"]`)
	b.sees("No mail yet")
	agent.Receive(rig.Letter("Quarterly figures", 0))
	b.sees("Quarterly figures")
	b.do(chromedp.KeyEvent("j\r"))
	b.sees("Hello.")
	agent.List("read_status=unread").Items(1)
	b.typeInto("#reply textarea", "Thank you.")
	b.click("#reply button")
	wantContains(t, string(g.Relay.Await(1)[0].Raw), "Re: Quarterly figures", "\nThank you.", "> Hello.")
	b.await(`document.querySelector("#later td .badge").textContent === "sent"`)
	agent.List("read_status=unread").Items(0)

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
	b.do(chromedp.SetUploadFiles("[name=attachments]", []string{file}))
	b.click("#compose button")
	b.sees("A limit was reached")
	agent.Account.SetLimits(J{"max_messages_day": 3})
	b.click("#compose button")
	wantContains(t, string(g.Relay.Await(3)[2].Raw), "One more", "Over the cap.", "figures.csv")
	b.sees("View source")
	b.open("/")
	b.sees("Sends today: 3 of 3 used")

	rig.Check(t, os.WriteFile(file, []byte("Name;E-Mail\nA reader;reader@outside.test\nNobody;\n"), 0o600))
	b.open("/contacts")
	b.do(chromedp.SetUploadFiles("#import [type=file]", []string{file}))
	b.click("#import button")
	b.sees("1 created, 0 updated, 0 skipped, 1 failed")
	b.sees("A reader")
	b.click(`[action="/contacts/undo"] button`)
	b.sees("No contacts yet")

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
	b.await(`!%s.body.querySelector("script, iframe, form, svg, meta, link, base, [onclick], [onerror]")`, frame)
	b.await(`!window.ran && !document.querySelector("main :is(img, script)") && !document.querySelector("iframe").sandbox.contains("allow-scripts")`)
	wantEqual(t, "requests that the message made", fetches.Load(), 0)

	u := signInToConsole(g, agent.Key)
	wantLacks(t, u.get(letter+"/html").body, tracker.URL, "top.ran")
	wantContains(t, u.get(letter+"/html").header.Get("Content-Security-Policy"), "sandbox", "default-src 'none'")
	wantEqual(t, "the attachment's type", u.get(letter+"/attachments/0").header.Get("Content-Type"), "application/octet-stream")
}
