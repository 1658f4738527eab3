package test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func compileExample(t *testing.T, name string) (program string) {
	program = filepath.Join(t.TempDir(), name)
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "../examples/"+name).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return program
}

// buildExample returns a function that starts the example as a client of a gateway.
func buildExample(t *testing.T, name string) func(rig.Client, ...string) *process {
	program := compileExample(t, name)
	return func(c rig.Client, args ...string) *process {
		cmd := shellOf(c).command(args...)
		cmd.Path, cmd.Args[0] = program, program
		return launch(c.G.T, cmd)
	}
}

func TestExampleAutoresponderAnswersPeopleOnce(t *testing.T) {
	start := buildExample(t, "autoresponder")
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(J{"max_messages_day": 1}).WithOwnKey()
		allRead := func() bool { return agent.List("").Want(200).Len("items") == 0 }
		agent.Receive(mail("I am away.", "Subject: Away", "Auto-Submitted: auto-replied"))
		agent.Receive(mail("Paid.", "Subject: Receipt", "Auto-Submitted: auto-generated"))
		first := agent.Receive(mail("Help!", "Subject: Lost password", "Message-ID: <one@sender.test>"))
		responder := start(agent.Client, agent.Email)
		answer := g.Relay.Await(1)[0]
		wantEqual(t, "In-Reply-To", answer.Header("In-Reply-To"), "<one@sender.test>")
		wantEqual(t, "Auto-Submitted", answer.Header("Auto-Submitted"), "auto-replied")
		wantContains(t, string(answer.Raw), "Forgot password")

		agent.Receive(mail("Where is it?", "Subject: My order"))
		responder.awaitErr("limit_exceeded", 1)
		responder.kill()

		// As if it had died between answering the first message and marking it read.
		agent.Patch(agent.MessagePath(first), J{"read_status": "unread"}).Want(200)
		agent.Account.SetLimits(J{"max_messages_day": 10})
		start(agent.Client, agent.Email)
		rig.Eventually(t, "all mail is read", allRead)
		wantEqual(t, "Subject", g.Relay.Await(2)[1].Header("Subject"), "Re: My order")
		agent.Account.Uses("messages_day", 2)
	})
}

func TestExampleSignupEntersTheCode(t *testing.T) {
	start := buildExample(t, "signup")
	each(t, usual, func(t *testing.T, g *Gateway) {
		addresses := make(chan string, 1)
		forms := http.NewServeMux()
		forms.HandleFunc("POST /signup", func(_ http.ResponseWriter, r *http.Request) { addresses <- r.FormValue("email") })
		forms.HandleFunc("POST /verify", func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("code") != "482913" {
				w.WriteHeader(http.StatusForbidden)
			}
		})
		site := httptest.NewServer(forms)
		t.Cleanup(site.Close)

		signup := start(g.NewAccount(nil).Client, site.URL, "shop.test")
		rig.Eventually(t, "the form is filled in", func() bool { return len(addresses) > 0 })
		email := <-addresses
		for _, raw := range []string{
			mail("Your verification code is 111222.", "Subject: Another site"),
			mail("Welcome to the shop.", "From: hello@shop.test", "Subject: Welcome"),
			mail("Your verification code is 482913.", "From: hello@shop.test", "Subject: Confirm your address"),
		} {
			wantEqual(t, "the reply", g.Deliver("writer@sender.test", raw, email), "250")
		}
		wantContains(t, signup.exits(0).out(), "Signed up as "+email)
	})
}
