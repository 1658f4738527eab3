package test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/mail/auth"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/test/rig"
)

const ingestKey = "the-ingest-key-of-the-tests"

var withIngest = rig.Options{Flags: []string{"--ingest-key", " " + ingestKey + "\n"}}

// awkwardLetter has bytes that a careless decoder changes: Latin-1, a bare LF, and a form's own signs.
func awkwardLetter(subject string) string {
	return rig.Letter(subject, 0) + "caf\xe9 a+b&c=d %zz\nbare\r\n--\r\n\r\n"
}

func postRaw(g *Gateway, query, raw string) Response {
	g.T.Helper()
	return g.As(ingestKey).With("Content-Type", "message/rfc822").Post("/ingest/raw?"+query, raw)
}

// newest returns the latest of an agent's messages, of which it must have n.
func newest(agent rig.Agent, n int) Response {
	agent.G.T.Helper()
	return agent.Message(agent.List("q=in:anywhere").Items(n).Str("items.0.id"))
}

func TestIngestRoutesAreOffUntilConfigured(t *testing.T) {
	t.Parallel()
	off, keyed := rig.OnSQLite(t, usual), rig.OnSQLite(t, withIngest)
	for _, way := range []string{"raw", "ses", "mailgun", "mailgun/mime", "sendgrid", "postmark"} {
		off.As("").Post("/ingest/"+way, "{}").Refused(404, "not_found")
		if strings.HasPrefix(way, "mailgun") || way == "ses" {
			keyed.As(ingestKey).Post("/ingest/"+way, "{}").Refused(404, "not_found")
			continue
		}
		for _, key := range []string{"", ingestKey + "x", rig.AdminKey} {
			keyed.As(key).Post("/ingest/"+way, "{}").Refused(401, "unauthorized")
		}
		keyed.As(ingestKey).Get("/ingest/"+way).Refused(405, "method_not_allowed")
	}
}

func TestIngestRawStoresARetryOnce(t *testing.T) {
	each(t, inProcesses(withIngest), func(t *testing.T, g *Gateway) {
		agent, raw := g.NewAgent(nil), awkwardLetter("once")
		tagged := strings.Replace(agent.Email, "@", "+tag@", 1)
		query := "to=%20%3C" + strings.ToUpper(tagged) + "%3E%0D%0A&from=list+7@sender.test&client_ip=[::ffff:192.0.2.7]&helo=mx.sender.test"
		rig.Tally(t, rig.Together(8, func(int) Response { return postRaw(g, query, raw) }), map[int]int{200: 8})
		for _, s := range g.Servers {
			s.Kill()
		}
		g.StartAll()
		newest(agent, 1).Is("raw_message", []byte(raw)).Is("delivered_to", tagged).Is("envelope_from", "list+7@sender.test").
			Is("received_via", J{"way": "raw", "client_ip": "192.0.2.7", "helo": "mx.sender.test"})
		agent.Account.Uses("storage_bytes", len(raw))

		postRaw(g, "to=nobody@"+rig.Shared, raw).Refused(404, "not_found").Is("error.details.unknown_recipients", []string{"nobody@" + rig.Shared})
		postRaw(g, "from=a@sender.test", raw).Refused(400, "invalid_request").Has("error.message", "query.to")
		postRaw(g, "to="+agent.Email+"&client_ip=somewhere", raw).Refused(400, "invalid_request").Has("error.message", "client_ip")
		postRaw(g, "to="+agent.Email, "").Refused(400, "invalid_request").Has("error.message", "empty")
		postRaw(g, strings.Repeat("to=a@b.test&", 1001), raw).Refused(400, "too_many_recipients")
		g.As(ingestKey).With("Content-Encoding", "gzip").Post("/ingest/raw?to="+agent.Email, raw).Refused(415, "unsupported_media_type")
		awaitLog(t, g, "posted mail refused")
		wantLacks(t, g.Log(), ingestKey, "Hello.")
	})
}

func TestIngestChecksSendersItself(t *testing.T) {
	each(t, withIngest, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		trust(g, "sender.test")
		query := "from=writer@sender.test&to=" + agent.Email
		postRaw(g, query+"&client_ip=127.0.0.1", rig.Letter("permitted", 0)).Want(200)
		newest(agent, 1).Is("authentication.spf.status", "pass").Is("verified_domain", "sender.test")
		postRaw(g, query+"&client_ip=192.0.2.7", rig.Letter("not permitted", 0)).Want(200)
		newest(agent, 2).Is("authentication.spf.status", "fail").Is("verified_domain", nil)
		postRaw(g, query, "Received-SPF: pass client-ip=127.0.0.1\r\n"+rig.Letter("claimed", 0)).Want(200)
		newest(agent, 3).Is("authentication.spf.status", "none").Is("authentication.dmarc.status", "none").Is("verified_domain", nil)

		key, err := auth.NewKey()
		rig.Check(t, err)
		g.DNS.TXT("one._domainkey.sender.test", key.Record())
		signature, err := key.Sign([]byte(rig.Letter("signed", 0)), "sender.test", "one")
		rig.Check(t, err)
		postRaw(g, query, string(signature)+rig.Letter("signed", 0)).Want(200)
		newest(agent, 4).Is("authentication.dmarc.aligned_by", []string{"dkim"}).Is("verified_domain", "sender.test")

		trust(g, "list.test")
		postRaw(g, "client_ip=127.0.0.1&from=owner@list.test&to="+agent.Email, rig.Letter("unaligned", 0)).Want(200)
		newest(agent, 5).Is("authentication.spf.status", "pass").Is("verified_domain", nil)
	})
}

func TestIngestRefusesAReviewNotice(t *testing.T) {
	each(t, withIngest, func(_ *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		agent.HoldEverything(J{"suppress_notifications": false})
		agent.Queue(rig.Note())
		notice := g.Relay.Await(1)[0].Raw
		postRaw(g, "to="+agent.Email, string(notice)).Refused(403, "forbidden")
		link := regexp.MustCompile(`http\S+/approve\S+`).FindString(parse.Read(notice).Text)
		for _, pasted := range []string{link, "https://scanner.test/?url=" + url.QueryEscape(link)} {
			postRaw(g, "to="+agent.Email, "Subject: Is this fine?\r\n\r\n"+pasted+"\r\n").Refused(403, "forbidden")
		}
		postRaw(g, "to="+agent.Email, "Subject: Another server's\r\n\r\n"+strings.Replace(link, "?t=", "?t=0", 1)+"\r\n").Want(200)
		agent.List("").Items(1)
	})
}

func TestIngestServesSeveralAccountsInOnePost(t *testing.T) {
	each(t, withIngest, func(_ *testing.T, g *Gateway) {
		full, first := g.NewAgent(J{"max_storage_bytes": 500}), g.NewAgent(nil)
		second, raw := first.Account.NewAgent(), rig.Letter("for all", 1000)
		query := "to=" + full.Email + "&to=" + first.Email + ",%20nobody@" + rig.Shared
		for i := range 60 {
			query += "&to=" + strings.Replace(first.Email, "@", fmt.Sprintf("%%2B%d@", i), 1)
		}
		query += "&to=" + second.Email
		deferred := postRaw(g, query, raw).Refused(503, "limit_exceeded").Is("error.details", nil)
		wantEqual(g.T, "Retry-After", deferred.Header.Get("Retry-After"), "30")
		full.List("").Items(0)
		second.List("").Items(1)

		full.Account.SetLimits(J{"max_storage_bytes": 1000})
		postRaw(g, query, raw).Want(200).Is("unknown_recipients", []string{"nobody@" + rig.Shared})
		for _, agent := range []rig.Agent{full, first, second} {
			newest(agent, 1).Is("raw_message", []byte(raw))
		}
		postRaw(g, query, raw).Want(200) // the account is full again, but has this message
		first.Account.Uses("storage_bytes", 2000)
	})
}

func TestIngestIsBounded(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{Flags: append([]string{"--buffer-mib", "48"}, withIngest.Flags...)})
	agent := g.NewAgent(nil)
	begin := func(size int) net.Conn {
		conn, err := net.Dial("tcp", g.Servers[0].HTTP())
		rig.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /ingest/raw?to=%s HTTP/1.0\r\nAuthorization: bearer %s\r\nContent-Length: %d\r\n\r\n", agent.Email, ingestKey, size)
		rig.Check(t, err)
		return conn
	}
	answerOn := func(conn net.Conn) string {
		_ = conn.(*net.TCPConn).CloseWrite() // a reset may come before this, or follow the answer
		answer, _ := io.ReadAll(conn)
		return string(answer)
	}
	wantContains(t, answerOn(begin(25<<20+1)), " 413 ", "payload_too_large")

	// An unfinished post reserves the ingest routes' whole share, unless a probe gets in its way.
	var unfinished net.Conn
	rig.Eventually(t, "the buffer is full", func() bool {
		unfinished = begin(25 << 20)
		_, _ = io.WriteString(unfinished, rig.Letter("cut off", 24<<20-1000)) // it fails if it is refused
		for range 100 {
			if time.Sleep(50 * time.Millisecond); postRaw(g, "to=nobody@"+rig.Shared, "x").Status == 503 {
				return true
			}
		}
		answerOn(unfinished)
		return false
	})
	agent.Queue(rig.Note())
	g.NewAgent(nil).Receive(rig.Letter("by SMTP", 0))
	wantContains(t, answerOn(unfinished), " 503 ", "did not arrive whole")
	agent.List("").Items(0)
	postRaw(g, "to="+agent.Email, rig.Letter("just fits", 25<<20)).Want(200)
	agent.List("").Items(1).Is("items.0.size_bytes", 25<<20)
}

func TestIngestAsksForARetryWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	g := rig.OnPostgres(t, rig.Options{Proxied: true, Servers: 1, Flags: slices.Concat(withIngest.Flags, withMailgun.Flags)})
	agent := g.NewAgent(nil)
	signed := signedByMailgun(g.Now(), "token", agent.Email, rig.Letter("mailgun", 0))
	posts := []func() Response{
		func() Response { return postRaw(g, "to="+agent.Email, rig.Letter("raw", 0)) },
		func() Response { return postMultipart(g.As(""), "/ingest/mailgun/mime", signed) },
	}
	g.Proxy.SetDown(true)
	for _, post := range posts {
		post().Refused(503, "limits_unavailable")
	}
	g.Proxy.SetDown(false)
	for _, post := range posts {
		rig.Eventually(t, "the retry is taken", func() bool { return post().Status == 200 })
	}
	agent.List("").Items(2)
}

func TestIngestWithAProvidersMXAndNoSMTP(t *testing.T) {
	flags := []string{"--smtp", " OFF ", "--inbound-mx", "10 MXA.provider.test., mxb.provider.test,", "--spf", ` "v=spf1  include:provider.test ~all" `}
	each(t, rig.Options{Flags: append(flags, withIngest.Flags...)}, func(t *testing.T, g *Gateway) {
		server, account := g.Servers[0], g.NewAccount(nil)
		wantEqual(t, "the SMTP address", server.SMTP(), "off")
		claim := account.Post("/v1/domains", J{"domain": "shop.test"}).Want(201).
			Is("dns_records.*.purpose", []string{"ownership", "inbound_mx", "inbound_mx", "inbound_mx_wildcard", "inbound_mx_wildcard", "dkim", "spf", "dmarc"}).
			Is("dns_records.1.value", "mxa.provider.test").Is("dns_records.2.value", "mxb.provider.test").Is("dns_records.6.value", "v=spf1 include:provider.test ~all")
		g.DNS.TXT("shop.test", claim.Str("dns_records.0.value"))
		g.DNS.MX("shop.test", rig.Hostname)
		account.Post("/v1/domains/shop.test/verify", nil).Want(200).Is("verified", false).Is("mx", "missing").Is("spf", "missing")
		g.DNS.MX("shop.test", "mxb.provider.test")
		g.DNS.TXT("shop.test", claim.Str("dns_records.6.value"))
		account.Post("/v1/domains/shop.test/verify", nil).Want(200).Is("verified", true).Is("spf", "found")
		account.Get("/v1/domains/shop.test").Is("dns_records.1.status", "missing").Is("dns_records.2.status", "verified").Is("dns_records.6.status", "verified")
		account.Post("/v1/agents", J{"email": "desk@eu.shop.test"}).Refused(400, "inbound_mx_missing").Has("error.message", "mxa.provider.test or mxb")
		postRaw(g, "to="+account.NewAgentAt("desk@shop.test").Email, rig.Letter("hello", 0)).Want(200)

		g.DNS.A("mxb.provider.test", "127.0.0.1")
		doctor := slices.Concat([]string{"doctor"}, server.Flags)
		wantContains(t, operate(t, 0, server.Env, doctor...), "its MX record names mxb.provider.test", "no address for mxa.provider.test", "/ingest/raw")
		at := slices.Index(doctor, "--inbound-mx")
		wantContains(t, operate(t, 1, server.Env, slices.Delete(doctor, at, at+2)...), "the SMTP listener is off", "--inbound-mx")
		wantEqual(t, "the exit code", server.Stop(), 0)
		server.Start()
	})
}

func TestIngestFlagsAreChecked(t *testing.T) {
	t.Parallel()
	for _, bad := range [][]string{
		{"--ingest-key", "s3cret"}, {"--sendgrid-keys", "SG.s3cret"}, {"--ses-topics", "mail"}, {"--ses-secret-key", "s3cret"},
		{"--inbound-mx", "a.test b.test"}, {"--spf", "include:a.test"}, {"--smtp", "no"},
	} {
		output, err := rig.Command(append([]string{"doctor", "--data", t.TempDir(), "--dns", "127.0.0.1"}, bad...)...).CombinedOutput()
		wantEqual(t, bad[0]+" is refused", err != nil, true)
		wantContains(t, string(output), bad[0])
		wantLacks(t, string(output), "s3cret", "database:")
	}
}
