package test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/postmeter/postmeter/test/rig"
)

var withWebhooks = rig.Options{Flags: []string{"--allow-private-webhooks"}}

// receiver is a customer's endpoint. With a status of 0 it never answers.
type receiver struct {
	t      *testing.T
	url    string
	status atomic.Int64
	mu     sync.Mutex
	calls  []Response
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t}
	r.status.Store(http.StatusNoContent)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		call, status := rig.Wrap(t, "a webhook call", body), int(r.status.Load())
		call.Header = request.Header
		r.mu.Lock()
		r.calls = append(r.calls, call)
		r.mu.Unlock()
		if status == 0 {
			select {
			case <-request.Context().Done():
			case <-t.Context().Done():
			}
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) subscribe(account rig.Account, more J, types ...string) Response {
	return account.Post("/v1/webhooks", rig.Plus(J{"url": r.url, "events": types}, more)).Want(201)
}

func (r *receiver) await(n int) (calls []Response) {
	r.t.Helper()
	rig.Eventually(r.t, fmt.Sprintf("the endpoint has had %d calls", n), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		calls = slices.Clone(r.calls)
		return len(calls) >= n
	})
	wantEqual(r.t, "calls", len(calls), n)
	return calls
}

func TestACallThatHangsHoldsUpNoOther(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		agent, endpoint := g.NewAgent(nil), newReceiver(t)
		deliveries := "/v1/webhooks/" + endpoint.subscribe(agent.Account, nil, "email.received").Str("id") + "/deliveries?status="
		endpoint.status.Store(0)
		agent.Receive(rig.Letter("hangs", 0))
		endpoint.await(1)
		endpoint.status.Store(http.StatusOK)
		rig.Together(40, func(i int) string { return g.Deliver("a@sender.test", rig.Letter(fmt.Sprint(i), 0), agent.Email) })
		rig.Eventually(t, "the others are delivered", func() bool { return agent.Get(deliveries+"delivered").Len("items") == 40 })
		agent.Get(deliveries+"pending").Items(1).Is("items.0.attempts", 0)
	})
}

func signedWith(t *testing.T, call Response, secret string) bool {
	parts := strings.Split(call.Header.Get("X-E2A-Signature"), ",")
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = fmt.Fprintf(mac, "%s.%s", strings.TrimPrefix(parts[0], "t="), call.Body)
	signed := slices.Contains(parts, "v1="+hex.EncodeToString(mac.Sum(nil)))
	verifier, err := standardwebhooks.NewWebhook(secret)
	rig.Check(t, err)
	wantEqual(t, "the stock verifier's verdict", verifier.Verify(call.Body, call.Header) == nil, signed)
	return signed
}

func TestWebhooksAreSignedFilteredAndRedelivered(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		agent, endpoint := g.NewAgent(nil), newReceiver(t)
		account := agent.Account
		hook := endpoint.subscribe(account, J{"filters": J{"agent_emails": []string{strings.ToUpper(agent.Email)}}}, "email.received")
		path, secret := "/v1/webhooks/"+hook.Str("id"), hook.Str("signing_secret")
		wantLacks(t, string(account.Get("/v1/webhooks").Items(1).Body), secret)

		account.NewAgent().Receive(mail("Not for this webhook."))
		id := agent.Receive(withFile("Hello", "a.txt", "text/plain", []byte("a body")))
		call := endpoint.await(1)[0].Is("type", "email.received").Is("data.message_id", id).Is("data.attachments.0.filename", "a.txt").
			Is("data.authentication.dmarc.status", "none").Is("data.header_from", "writer@sender.test")
		wantLacks(t, string(call.Body), "See the file")
		wantEqual(t, "signed", signedWith(t, call, secret), true)
		event := "/v1/events/" + call.Str("id")
		rig.Eventually(t, "the delivery is recorded", func() bool { return account.Get(event).Int("delivery_status.delivered") == 1 })
		account.Get(event).Is("data", call.At("data")).Is("status", "processed")

		rotate := func() Response {
			return account.With("Idempotency-Key", "r").Post(path+"/rotate-secret", nil).Want(200)
		}
		newSecret := rotate().Str("signing_secret")
		rotate().Is("signing_secret", newSecret)
		account.Post(event+"/redeliver", J{"webhook_id": "wh_other"}).Refused(409, "conflict")
		account.Post(event+"/redeliver", J{}).Want(202).Is("deliveries.*.status", []string{"pending"})
		again := endpoint.await(2)[1].Is("id", call.Str("id"))
		wantEqual(t, "signed with both", signedWith(t, again, secret) && signedWith(t, again, newSecret), true)
		rig.Eventually(t, "the redelivery is recorded", func() bool { return account.Get(event).Int("delivery_status.delivered") == 2 })
		g.Advance(day)
		account.Post(path+"/test", J{}).Want(200)
		test := endpoint.await(3)[2].Is("data", J{"test": true})
		wantEqual(t, "signed with the new one alone", !signedWith(t, test, secret) && signedWith(t, test, newSecret), true)

		account.Patch(path, J{"enabled": false}).Want(200)
		agent.Receive(mail("Unheard."))
		account.Post(path+"/test", J{}).Refused(409, "webhook_disabled")
		account.Post(event+"/redeliver", J{}).Want(202).Is("deliveries.*.status", []string{"skipped"})
		account.Get(path + "/deliveries").Items(3)

		g.Advance(31 * day)
		account.Get(event).Refused(410, "gone")
		rig.Eventually(t, "old events are deleted", func() bool {
			return g.Count(`SELECT COUNT(*) FROM events WHERE type <> 'statement.final'`)+g.Count(`SELECT COUNT(*) FROM webhook_deliveries`) == 0
		})
		account.Get(event).Refused(410, "gone")
	})
}

func TestAFailingWebhookIsRetriedAndThenDisabled(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		g.Freeze(midMonth)
		agent, endpoint := g.NewAgent(nil), newReceiver(t)
		endpoint.status.Store(http.StatusTemporaryRedirect)
		path := "/v1/webhooks/" + endpoint.subscribe(agent.Account, nil, "email.received").Str("id")
		failDeliveries := func(n int) {
			g.Advance(time.Second)
			for range n {
				agent.Receive(mail("Hi."))
			}
			queuedAt := g.Now().UnixMicro()
			for attempt, gap := range []time.Duration{1, 5, 15, 60, 240, 480, 960, 0} {
				rig.Eventually(t, "the attempts are recorded", func() bool {
					return g.Count(`SELECT COUNT(*) FROM webhook_deliveries WHERE attempts = $1 AND created_at = $2`, attempt+1, queuedAt) == n
				})
				log := agent.Get(path+"/deliveries").Is("items.0.last_status_code", 307).Has("items.0.last_error", "redirects")
				wantEqual(t, "the gap", log.Time("items.0.next_retry_at").Sub(g.Now()), gap*time.Minute)
				g.Advance(gap * time.Minute)
			}
		}
		failDeliveries(10)
		endpoint.await(80)
		agent.Get(path + "/deliveries?status=failed").Items(10)
		agent.Get(path).Is("enabled", false).Has("auto_disabled_at", "2031")
		agent.Patch(path, J{"enabled": true}).Refused(409, "webhook_cooldown")
		g.Advance(5 * time.Minute)
		agent.Patch(path, J{"enabled": true}).Want(200).Is("auto_disabled_at", nil)

		// The ten stay in the log, but only later failures count.
		old := agent.Get(path+"/deliveries?status=failed").Items(10).Is("items.0.status", "failed")
		agent.Get("/v1/events/"+old.Str("items.0.event_id")).Is("delivery_status.failed", 1)
		failDeliveries(9)
		agent.Get(path).Is("enabled", true)
		agent.Patch(path, J{"enabled": true}).Want(200) // it is enabled already, so the nine still count
		failDeliveries(1)
		agent.Get(path).Is("enabled", false)
	})
}

func TestAWebhookThatIsGoneIsDisabledAtOnce(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		agent, gone, other := g.NewAgent(nil), newReceiver(t), newReceiver(t)
		gone.status.Store(http.StatusGone)
		path := "/v1/webhooks/" + gone.subscribe(agent.Account, nil, "email.received").Str("id")
		other.subscribe(agent.Account, nil, "email.received")
		agent.Receive(mail("First."))
		rig.Eventually(t, "the attempt is recorded", func() bool { return agent.Get(path+"/deliveries").Int("items.0.attempts") == 1 })
		agent.Get(path).Is("enabled", false).Has("auto_disabled_at", "2031")
		agent.Receive(mail("Second."))
		other.await(2)
		agent.Get(path+"/deliveries").Items(1).Is("items.0.status", "failed").Is("items.0.last_status_code", 410)

		gone.status.Store(http.StatusOK)
		g.Advance(5 * time.Minute)
		agent.Patch(path, J{"enabled": true}).Want(200)
		third := agent.Receive(mail("Third."))
		gone.await(2)[1].Is("data.message_id", third)
	})
}

func TestASlowEndpointDelaysOnlyItselfAndACrashLosesNoEvent(t *testing.T) {
	each(t, inProcesses(withWebhooks), func(t *testing.T, g *Gateway) {
		agent, slow, quick := g.NewAgent(nil), newReceiver(t), newReceiver(t)
		slow.status.Store(0)
		slowLog := "/v1/webhooks/" + slow.subscribe(agent.Account, nil, "email.sent").Str("id") + "/deliveries"
		quick.subscribe(agent.Account, nil, "email.sent")
		rig.Together(50, func(int) Response { return agent.Send(rig.Note()) })
		quick.await(50)
		agent.Get(slowLog + "?status=pending").Items(50)

		for _, server := range g.Servers {
			server.Kill()
		}
		slow.status.Store(http.StatusOK)
		g.Advance(2 * time.Minute)
		g.StartAll()
		rig.Eventually(t, "every event is delivered", func() bool { return agent.Get(slowLog+"?status=delivered").Len("items") == 50 })
	})
}

func TestAWebhookFiltersOnlyByConversationsThatCanExist(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		account, url := g.NewAccount(nil), newReceiver(t).url
		create := func(conversationID string) Response {
			return account.Post("/v1/webhooks", J{"url": url, "events": []string{"email.sent"}, "filters": J{"conversation_ids": []string{conversationID}}})
		}
		create(strings.Repeat("é", 200)).Want(201)
		create(strings.Repeat("e", 201)).Refused(400, "invalid_request")
	})
}

func TestTheWebhookCapIsExact(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		account, body := g.NewAccount(J{"max_webhooks": 2}), J{"url": newReceiver(t).url, "events": []string{"email.sent"}}
		outcome := rig.Tally(t, rig.Together(12, func(int) Response { return account.Post("/v1/webhooks", body) }), map[int]int{201: 2, 400: 10})
		outcome[400][0].Refused(400, "webhook_limit_reached")
		account.Delete("/v1/webhooks/" + outcome[201][0].Str("id") + "?confirm=DELETE").Want(200)
		account.Post("/v1/webhooks", body).Want(201)
	})
}

func TestPrivateWebhookTargetsAreRefused(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, withWebhooks)
	account, endpoint := g.NewAccount(nil), newReceiver(t)
	g.DNS.A("inside.test", "127.0.0.1")
	endpoint.url = strings.Replace(endpoint.url, "127.0.0.1", "inside.test", 1)
	path := "/v1/webhooks/" + endpoint.subscribe(account, nil, "email.sent").Str("id")

	// Without the flag, a stored webhook whose name now leads inside is stopped as it dials.
	server := g.Servers[0]
	server.Stop()
	server.Flags = slices.DeleteFunc(server.Flags, func(flag string) bool { return flag == "--allow-private-webhooks" })
	server.Start()
	account.Post(path+"/test", nil).Want(200)
	rig.Eventually(t, "the attempt is recorded", func() bool { return account.Get(path+"/deliveries").Int("items.0.attempts") == 1 })
	account.Get(path+"/deliveries").Has("items.0.last_error", "not public")
	endpoint.await(0)

	for _, url := range []string{"http://inside.test/", "https://inside.test/", "https://127.0.0.1/", "https://[::1]/", "https://unknown.test/", "inside.test"} {
		account.Post("/v1/webhooks", J{"url": url, "events": []string{"email.sent"}}).Refused(400, "invalid_webhook_url")
	}
}
