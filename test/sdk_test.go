package test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

// sdk is the client in one language, and the programs that use it.
type sdk struct {
	runtime, isRecent []string
	desk, helpers     string
}

const asyncio = "Python 3.11 with asyncio"

var sdks = map[string]sdk{
	asyncio: {[]string{"python3", "-B"}, []string{"-c", "from typing import Unpack"}, "../sdk/python/examples/desk_async.py", ""},
	"Python 3.11": {
		[]string{"python3", "-B"}, []string{"-c", "from typing import Unpack"},
		"../sdk/python/examples/desk.py", "../sdk/python/tests/helpers.py",
	},
	"Node 20": {
		[]string{"node"}, []string{"--eval", "process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)"},
		"../sdk/typescript/examples/desk.mjs", "../sdk/typescript/tests/helpers.mjs",
	},
}

// eachSDK runs a test with each client but those excepted. A client cannot tell the databases apart, so one is enough.
func eachSDK(t *testing.T, test func(*testing.T, *Gateway, sdk), except ...string) {
	t.Parallel()
	for name, s := range sdks {
		if slices.Contains(except, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s.gateway(t), s)
		})
	}
}

func (s sdk) gateway(t *testing.T) *Gateway {
	if s.command(nil, s.isRecent...).Run() != nil {
		rig.Missing(t, "a recent "+s.runtime[0])
	}
	g := rig.OnSQLite(t, inProcesses(withLocalWebhooks))
	g.SetClock(midMonth)
	return g
}

func (s sdk) command(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(s.runtime[0], append(s.runtime[1:len(s.runtime):len(s.runtime)], args...)...)
	cmd.Env = append(append(os.Environ(), "PYTHONPATH=../sdk/python", "no_proxy=*"), env...)
	return cmd
}

// repliesBySubject waits until the relay has n messages and the queue no more, and returns their bytes.
func repliesBySubject(g *Gateway, n int) map[string]string {
	g.Idle()
	replies := map[string]string{}
	for _, reply := range g.Relay.Await(n) {
		replies[reply.Header("Subject")] = string(reply.Raw)
	}
	wantEqual(g.T, "the number of subjects", len(replies), n)
	return replies
}

func TestSDKDesksAnswerOnceAcrossARestart(t *testing.T) {
	eachSDK(t, func(t *testing.T, g *Gateway, s sdk) {
		agent, proxy := g.NewAgent(nil).WithOwnKey(), newFlakyProxy(g)
		allDone := func() bool { return agent.List("").Want(200).Len("items") == 0 }
		start := func(script string) *process {
			return launch(t, s.command([]string{"POSTMETER_URL=" + proxy.URL + "/" + script, "POSTMETER_KEY=" + agent.Key}, s.desk, agent.Email))
		}
		agent.Receive(mail("Help!", "Subject: Lost password"))
		agent.Receive(mail("I am away.", "Subject: Away", "Auto-Submitted: auto-replied"))
		// The answers to the first claim and to the first reply are lost.
		const script = "lost,pass,pass,lost"
		first := start(script)
		rig.Eventually(t, "all mail is finished", allDone)

		second := start("pass")
		g.Idle()
		g.Servers[0].Kill()
		proxy.awaitCalls(g, script, 6) // more than one call's retries
		g.Servers[0].Start()
		for _, subject := range []string{"One", "Two", "Three"} {
			agent.Receive(mail("Where is my order?", "Subject: "+subject))
		}
		rig.Eventually(t, "all mail is finished", allDone)
		proxy.awaitCalls(g, "pass", 1)
		for _, desk := range []*process{first, second} {
			rig.Check(t, desk.cmd.Process.Signal(syscall.SIGTERM))
		}
		first.exits(0)
		second.exits(0)

		wantContains(t, repliesBySubject(g, 4)["Re: Lost password"], "Forgot password")
		agent.Account.Uses("messages_day", 4)
	})
}

func TestSDKDesksAnswerNoProgramAndHandOver(t *testing.T) {
	eachSDK(t, func(t *testing.T, g *Gateway, s sdk) {
		account := g.NewAccount(nil)
		desk, other := account.NewAgent(), account.NewAgent()
		passedOver := func(agent rig.Agent) Response { return agent.List("read_status=all&labels=claim:passed-over") }
		desk.Receive(mail("News.", "Subject: News", "List-Unsubscribe: <https://sender.test/stop>"))
		desk.Receive(mail("Offers.", "Subject: Bulk", "Precedence: bulk"))
		desk.Receive(mail("Paid.", "Subject: Receipt", "Auto-Submitted: auto-generated", "Message-ID: <receipt@sender.test>"))
		desk.Receive(mail("Is this right?", "Subject: Question", "Auto-Submitted: no", "In-Reply-To: <receipt@sender.test>"))
		other.Queue(rig.Note(desk.Email))
		for _, agent := range []rig.Agent{desk, other} {
			launch(t, s.command(shellOf(account.Client).env, s.desk, agent.Email))
		}
		rig.Eventually(t, "the other desk passes the answer over", func() bool { return passedOver(other).Len("items") == 1 })
		wantContains(t, repliesBySubject(g, 1)["Re: Question"], "Auto-Submitted: auto-replied")
		passedOver(desk).Is("items.*.subject", []string{"Receipt", "Bulk", "News"})
		account.Uses("messages_day", 3)

		// One thread is handed over with a word to its sender, and one that goes on without any.
		desk.Receive(mail("It broke.", "Subject: Refund"))
		desk.Receive(mail("That did not help.", "Subject: Re: Question", "In-Reply-To: <receipt@sender.test>"))
		handed := func() Response { return account.Get("/v1/handovers").Want(200) }
		rig.Eventually(t, "both threads are a person's", func() bool { return handed().Len("items") == 2 })
		wantContains(t, string(handed().Body), "Wants a refund.", "My answer did not help.")
		wantContains(t, repliesBySubject(g, 2)["Re: Refund"], "A colleague will write")
		desk.List("handler=person&subject_contains=Refund").Is("items.*.answered", []bool{false})
		desk.Get(desk.Path+"/claims").Is("claimed", 0)
	})
}

func TestSDKHelpers(t *testing.T) {
	eachSDK(t, func(t *testing.T, g *Gateway, s sdk) {
		account, proxy := g.NewAccount(nil), newFlakyProxy(g)
		reader, capped, desk := account.NewAgent(), account.NewAgent(), account.NewAgent()
		for _, agent := range []rig.Agent{capped, desk} {
			agent.Put(agent.Path+"/budget", J{"max_messages_day": 0}).Want(200)
		}
		env := signedWebhookCall(account, func() {
			reader.Receive(mail("Your verification code is 482913.", "From: hello@shop.test", "Subject: Shop"))
		})
		reader.Receive(mail("Your verification code is 111222.", "Subject: Other"))
		reader.Receive(mail("Welcome to the shop.", "From: hello@shop.test", "Subject: Welcome"))
		desk.Receive(mail("Hello.", "Subject: news", "List-Id: <news.sender.test>"))
		desk.Receive(mail("I am away.", "Subject: away", "Auto-Submitted: auto-replied"))
		for _, subject := range []string{"capped", "fails", "lost", "slow", "silent", "last", "left"} {
			desk.Receive(mail("Hello.", "Subject: "+subject))
		}

		office := account.NewAgent()
		office.Receive(invitationFor(office.Email))

		env = append(env, "OFFICE="+office.Email, "PROXY="+proxy.URL, "READER="+reader.Email, "CAPPED="+capped.Email, "DESK="+desk.Email)
		log := launch(t, s.command(append(env, shellOf(account.Client).env...), s.helpers)).exits(0).stderr.String()
		wantContains(t, log, "the handler failed", "a handler returns", "limit_exceeded")
		wantLacks(t, log, "claim_lost", account.Key)

		for script, want := range map[string]int{"lost,busy": 3, "cut,html": 3, "lost": 1, "html": 1, "later": 1, "moved": 1, "pass": 1, "lost,pass": 1} {
			wantEqual(t, "the number of requests to "+script, len(proxy.seen(script)), want)
		}
		sends := proxy.seen("lost,busy")
		wantEqual(t, "whether the retries share a key", sends[0].key != "" && sends[0].key == sends[1].key && sends[0].key == sends[2].key, true)
		// A slow machine can only lengthen this gap. Without Retry-After it would be a second at most.
		wantEqual(t, "whether Retry-After was obeyed", sends[2].at.Sub(sends[1].at) > 1900*time.Millisecond, true)

		replies := repliesBySubject(g, 9) // with the answer to the invitation, and the new member's mail
		wantContains(t, replies["Re: news"], "auto-submitted: no")
		desk.List("read_status=all&labels=claim:passed-over").Is("items.*.subject", []string{"away"})
		for subject, text := range map[string]string{"capped": "attempt 1", "fails": "attempt 2", "lost": "attempt 2", "slow": "attempt 1", "last": "attempt 1"} {
			wantContains(t, replies["Re: "+subject], text)
		}
		desk.List("").Is("items.*.subject", []string{"left"})
		account.Uses("messages_day", 8)
	}, asyncio)
}

// signedWebhookCall returns, as environment variables, the call that a webhook gets for an incoming
// message. The secret has been rotated, so the call has two signatures; the variable has the older secret.
func signedWebhookCall(account rig.Account, receive func()) []string {
	calls := make(chan []string, 10)
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		headers := map[string]string{}
		for name, values := range r.Header {
			headers[name] = strings.Join(values, ", ")
		}
		encoded, _ := json.Marshal(headers)
		calls <- []string{"HOOK_HEADERS=" + string(encoded), "HOOK_BODY=" + string(body)}
	}))
	defer endpoint.Close()
	hook := account.Post("/v1/webhooks", J{"url": endpoint.URL, "events": []string{"email.received"}}).Want(201)
	path := "/v1/webhooks/" + hook.Str("id")
	account.Post(path+"/rotate-secret", nil).Want(200)
	receive()
	rig.Eventually(account.G.T, "the webhook is called", func() bool { return len(calls) > 0 })
	account.Delete(path + "?confirm=DELETE").Want(200)
	return append(<-calls, "HOOK_SECRET="+hook.Str("signing_secret"))
}
