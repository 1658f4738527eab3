package test

import (
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func TestOAuthFromDiscoveryToRevocation(t *testing.T) {
	each(t, withOAuth("--mcp-origins", " HTTPS://Inspector.test:443/", "--log-level", "debug"), func(t *testing.T, g *Gateway) {
		checkDiscovery(t, g)
		other := g.NewAgent(nil)
		agent := other.Account.NewAgent()
		app := newOAuthApp(g, signInToConsole(g, agent.Key), J{"client_name": " <b>Helper</b>\u202e\x00\n two "})
		checkConsentPage(t, g, app)

		// Untouched, the form grants one agent.
		answer := app.answer(app.link("resource", oauthIssuer+"/mcp"), "answer", "allow")
		wantEqual(t, "iss", answer.Get("iss"), oauthIssuer)
		tokens := app.redeem(answer.Get("code"), "resource", oauthIssuer+"/mcp").Is("token_type", "Bearer").Is("expires_in", 3600).Is("scope", "mail")
		wantEqual(t, "caching", tokens.Header.Get("Cache-Control"), "no-store")
		token := tokens.Str("access_token")
		tools := overHTTP(g.As(token))
		tools.call("whoami", J{}).Is("scope", "agent").Is("agent_email", agent.Email)
		tools.refuses("forbidden", "list_messages", J{"email": other.Email})
		listed, err := tools.session.ListTools(t.Context(), nil)
		rig.Check(t, err)
		wantEqual(t, "cacheScope", listed.CacheScope, "private")
		g.As(token).Get("/v1/account").Refused(401, "unauthorized").Has("error.message", "only at /mcp")
		g.As(token).Get("/mcp/../v1/account").Want(401)
		callTool(g.As(tokens.Str("refresh_token")), "whoami", J{}).Want(401)

		whole := app.connect("reach", "account")
		owner := overHTTP(g.As(whole.Str("access_token")))
		owner.call("list_agents", J{}).Items(2)
		owner.refuses("forbidden", "create_api_key", J{"agent_email": agent.Email}).Has("error.message", "outlive")
		owner.call("list_api_keys", J{}).Items(1)
		newConsoleUser(g).post("/sign-in", "key", whole.Str("access_token")).want(401)
		export := agent.Get("/v1/account/export").Is("oauth_grants.*.scope", []string{"account", "agent"}).Is("oauth_grants.1.redirect_host", "app.test")
		wantLacks(t, string(export.Body)+g.Log(), token, tokens.Str("refresh_token"))
		g.As(export.Str("oauth_grants.0.id")).Get("/v1/account").Want(401)

		// Revoking ends a call that is waiting, before the slow poll would.
		patient := app.connect("agent", other.Email)
		grantID := agent.Get("/v1/account/export").Is("oauth_grants.0.agent_email", other.Email).Str("oauth_grants.0.id")
		ended := make(chan Response, 1)
		go func() { ended <- callTool(g.As(patient.Str("access_token")), "wait_for_message", J{"wait": 120}) }()
		rig.Eventually(t, "the call has begun", func() bool {
			return g.Count(`SELECT COUNT(last_used_at) FROM api_keys WHERE id = $1`, grantID) == 1
		})
		revocation := "/apps/" + grantID + "/revoke"
		signInToConsole(g, g.NewAccount(nil).Key).post(revocation).want(404)
		app.person.post("/apps/" + agent.Get("/v1/account/api-keys").Str("items.0.id") + "/revoke").want(404)
		app.person.get("/apps").want(200, other.Email, "The whole account", "app.test", "&lt;b&gt;Helper", oauthIssuer+"/mcp")
		app.person.fill("/apps", revocation).leadsTo("/apps")
		select {
		case answer := <-ended:
			answer.Is("result.isError", true).Has("result.content.0.text", "unauthorized")
		case <-time.After(25 * time.Second):
			t.Fatal("the call is still waiting")
		}
		wantContains(t, app.use(patient).Want(401).Header.Get("WWW-Authenticate"), `error="invalid_token"`, "resource_metadata=")
		app.refresh(patient).Want(400).Is("error", "invalid_grant")

		// A client revokes its own grants, by either token, and nobody else's.
		for _, kind := range []string{"access_token", "refresh_token"} {
			spare := app.connect()
			newOAuthApp(g, nil, nil).form("/oauth/revoke", "token", spare.Str(kind)).Want(200)
			app.use(spare).Want(200)
			app.form("/oauth/revoke", "token", spare.Str(kind)).Want(200)
			app.use(spare).Want(401)
			app.refresh(spare).Want(400)
		}

		agent.Delete(agent.Path + "?confirm=DELETE").Want(200)
		agent.Delete(agent.Path + "?permanent=true&confirm=DELETE").Want(200)
		app.use(tokens).Want(401)
		app.use(whole).Want(200)
		agent.Delete("/v1/account"+forGood).Want(200).Is("api_keys_deleted", 1)
		app.use(whole).Want(401)
		wantEqual(t, "rows left", g.Count(`SELECT (SELECT COUNT(*) FROM oauth_grants) + (SELECT COUNT(*) FROM oauth_access_tokens)`), 0)
	})
}

func checkDiscovery(t *testing.T, g *Gateway) {
	nobody, key := g.As(""), g.NewAgent(nil).Client
	wantEqual(t, "challenge", callTool(nobody, "whoami", J{}).Want(401).Header.Get("WWW-Authenticate"),
		`Bearer resource_metadata="`+oauthIssuer+`/.well-known/oauth-protected-resource/mcp", scope="mail"`)
	for _, path := range []string{"/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-protected-resource"} {
		nobody.Get(path).Want(200).Is("resource", oauthIssuer+"/mcp").Is("authorization_servers", []string{oauthIssuer})
	}
	metadata := nobody.Get("/.well-known/oauth-authorization-server").Is("issuer", oauthIssuer).Is("code_challenge_methods_supported", []string{"S256"})
	wantEqual(t, "CORS", metadata.Header.Get("Access-Control-Allow-Origin"), "*")
	for _, endpoint := range []string{"token_endpoint", "registration_endpoint", "revocation_endpoint"} {
		path := strings.TrimPrefix(metadata.Str(endpoint), oauthIssuer)
		wantEqual(t, "CORS", nobody.Do(http.MethodOptions, path, nil).Want(204).Header.Get("Access-Control-Allow-Origin"), "*")
	}

	callTool(key, "whoami", J{}).Want(200)
	for _, origin := range []string{oauthIssuer, "https://inspector.test"} {
		nobody.With("Origin", origin).Do(http.MethodOptions, "/mcp", nil).Want(204)
		wantEqual(t, "CORS", callTool(key.With("Origin", origin), "whoami", J{}).Want(200).Header.Get("Access-Control-Allow-Origin"), origin)
	}
	for _, origin := range []string{"null", "http://gateway.test", oauthIssuer + ".outside.test", "http://" + g.Servers[0].HTTP()} {
		callTool(key.With("Origin", origin), "whoami", J{}).Refused(403, "forbidden").Has("error.message", "--mcp-origins")
	}
}

func checkConsentPage(t *testing.T, g *Gateway, app oauthApp) {
	link, person := app.link(), app.person
	newConsoleUser(g).get(link).leadsTo("/sign-in?next=%2Fauthorize")
	shown := person.get(link).want(200, "<bdi>&lt;b&gt;Helper&lt;/b&gt; two</bdi>", "<strong>app.test</strong>")
	wantContains(t, shown.header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	refusal := app.answer(link, "answer", "deny")
	wantEqual(t, "a refusal", refusal.Get("error")+" from "+refusal.Get("iss"), "access_denied from "+oauthIssuer)

	borrower, otherSite := *person, *person
	borrower.formToken, otherSite.header = "", http.Header{"Sec-Fetch-Site": {"cross-site"}}
	borrower.fill(link, link, "answer", "allow").want(403, "present sign-in")
	otherSite.fill(link, link, "answer", "allow").want(403, "another site")
	person.fill(link, link, "answer", "allow", "agent", g.NewAgent(nil).Email).want(404)
	person.fill(link, link, "answer", "allow", "agent", "").want(400, "hoose an agent")

	// Nothing leads to an address that is not the client's.
	for _, bad := range []string{
		app.link("client_id", "client_unknown"), app.link("client_id", ""), link + "&redirect_uri=https://outside.test/",
		app.link("redirect_uri", "https://app.test/callback"), app.link("redirect_uri", appCallback+"&more"),
		app.link("redirect_uri", "https://app.test:8443/callback?tenant=7"), app.link("redirect_uri", "https://outside.test/callback?tenant=7"),
	} {
		wantLacks(t, person.get(bad).want(400).body, `href="http`)
		person.post(bad, "answer", "allow", "reach", "account").want(400)
	}
	for bad, name := range map[string]string{
		app.link("code_challenge", ""): "invalid_request", app.link("code_challenge_method", "plain"): "invalid_request",
		app.link("code_challenge_method", ""): "invalid_request", app.link("response_type", "token"): "unsupported_response_type",
		app.link("resource", oauthIssuer+"/v1"): "invalid_target", app.link("resource", oauthIssuer+"/mcp") + "&resource=https://outside.test/mcp": "invalid_target",
	} {
		wantContains(t, html.UnescapeString(person.get(bad).want(400).body), `href="`+appCallback+"&error="+name+"&", "&iss=")
		person.post(bad, "answer", "allow", "reach", "account").want(400)
	}
	person.get(app.link("resource", "HTTPS://Gateway.test:443/mcp/", "redirect_uri", "")).want(200)
	wantEqual(t, "grants", g.Count(`SELECT COUNT(*) FROM oauth_grants`), 0)
}

func TestOAuthCodesWorkOnceAndRefreshTokensRotate(t *testing.T) {
	each(t, withOAuth(), func(t *testing.T, g *Gateway) {
		app := newOAuthApp(g, signInToConsole(g, g.NewAgent(nil).Key), nil)
		stranger, code := newOAuthApp(g, nil, nil), app.code()
		stranger.redeem(code).Want(400).Is("error", "invalid_grant")
		for _, bad := range [][3]string{
			{"code_verifier", appChallenge, "invalid_grant"}, {"code_verifier", "", "invalid_request"}, {"code", "\x00\xff", "invalid_grant"},
			{"redirect_uri", "https://app.test/", "invalid_grant"}, {"resource", oauthIssuer, "invalid_target"},
			{"grant_type", "client_credentials", "unsupported_grant_type"}, {"client_id", "\x00", "invalid_request"},
		} {
			app.redeem(code, bad[0], bad[1]).Want(400).Is("error", bad[2])
		}
		app.Post("/oauth/token", J{"code": code}).Want(400).Has("error_description", "form")
		tokens := app.redeem(code).Want(200)
		app.redeem(code, "code_verifier", appChallenge).Want(400)
		app.use(tokens).Want(200)
		app.redeem(code).Want(400).Has("error_description", "used before")
		app.use(tokens).Want(401)
		code = app.code()
		rig.Tally(t, rig.Together(8, func(int) Response { return app.redeem(code) }), map[int]int{200: 1, 400: 7})

		// Refreshes that race all get one answer, on whichever server.
		first := app.connect()
		stranger.refresh(first).Want(400).Is("error", "invalid_grant")
		tokens = first
		for range 9 {
			spent := tokens
			racers := rig.Together(8, func(int) Response { return app.refresh(spent) })
			tokens = racers[0]
			for _, racer := range racers {
				racer.Want(200).Is("refresh_token", tokens.Str("refresh_token")).Is("access_token", tokens.Str("access_token"))
			}
			app.use(spent).Want(200)
		}
		overtaken := tokens
		tokens = app.refresh(app.refresh(overtaken).Want(200)).Want(200)
		app.refresh(overtaken).Want(200).Is("refresh_token", tokens.Str("refresh_token"))
		wantEqual(t, "access tokens kept", g.Count(`SELECT COUNT(*) FROM oauth_access_tokens`), 10)
		app.use(tokens).Want(200)

		// Processes that share the grant go on with whatever they last got, until one comes back after more than a week.
		code = app.code()
		idle, busy := app.connect(), app.connect()
		g.Advance(3 * time.Hour)
		app.redeem(code).Want(400).Is("error", "invalid_grant")
		for _, held := range rig.Together(12, func(int) Response { return app.refresh(first) }) {
			app.use(held.Want(200)).Want(200)
		}
		g.Advance(5 * day)
		tokens = app.refresh(tokens).Want(200)
		g.Advance(3 * day)
		tokens = app.refresh(tokens).Want(200)
		app.refresh(first).Want(400).Has("error_description", "over a week ago")
		app.use(tokens).Want(401)
		app.refresh(tokens).Want(400)

		g.Advance(time.Hour)
		app.use(busy).Want(401).Has("error.message", "expired")
		g.Advance(60 * day)
		busy = app.refresh(busy).Want(200)
		g.Advance(60 * day)
		app.refresh(idle).Want(400).Is("error", "invalid_grant")
		app.use(app.refresh(busy).Want(200)).Want(200)
		stranger.refresh(busy).Want(401).Is("error", "invalid_client")
		rig.Eventually(t, "all but one grant and its client are pruned", func() bool {
			return g.Count(`SELECT COUNT(*) FROM api_keys WHERE delegated`) == 1 && g.Count(`SELECT COUNT(*) FROM oauth_clients`) == 1
		})

		// Without --allow-private-clients, no metadata is fetched from this machine.
		site := httptest.NewTLSServer(http.NotFoundHandler())
		defer site.Close()
		person := signInToConsole(g, g.NewAgent(nil).Key)
		g.DNS.A("inside.test", "127.0.0.1")
		for _, base := range []string{site.URL, strings.Replace(site.URL, "127.0.0.1", "inside.test", 1), strings.Replace(site.URL, "https", "http", 1)} {
			person.get(app.link("client_id", base+"/app.json")).want(400, "--allow-private-clients")
		}
	})
}

func TestOAuthClients(t *testing.T) {
	each(t, withOAuth("--allow-private-clients", "--trusted-proxies", "127.0.0.1/32"), func(t *testing.T, g *Gateway) {
		person := signInToConsole(g, g.NewAgent(nil).Key)
		checkPublishedClients(t, g, person)

		registered := registerApp(g, J{"token_endpoint_auth_method": ""}).Want(201).Is("client_secret_expires_at", 0)
		app, secret := oauthApp{g.As(""), person, registered.Str("client_id")}, registered.Str("client_secret")
		code := app.code()
		app.redeem(code).Want(401).Is("error", "invalid_client")
		tokens := app.redeem(code, "client_secret", " "+secret+"\n").Want(200)
		withBasic := func(secret string) oauthApp {
			return oauthApp{Client: app.With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(app.id+":"+secret)))}
		}
		wantPrefix(t, withBasic("wrong").refresh(tokens).Want(401).Header.Get("WWW-Authenticate"), "Basic")
		app.form("/oauth/revoke", "token", tokens.Str("access_token")).Want(401)
		tokens = withBasic(secret).refresh(tokens).Want(200)

		local := newOAuthApp(g, person, J{"redirect_uris": []string{"editor://callback", "http://127.0.0.1/cb", "http://[::1]:1/cb"}})
		for redirect, status := range map[string]int{
			"http://127.0.0.1:4711/cb": 200, "http://[::1]:4711/cb": 200, "http://[::1]/cb": 200, "editor://callback": 400, "": 400,
			"http://localhost:4711/cb": 400, "http://127.0.0.1:4711/cb/": 400, "https://127.0.0.1/cb": 400, "http://127.0.0.1:1@outside.test/cb": 400,
		} {
			person.get(local.link("redirect_uri", redirect)).want(status)
		}
		for own, shown := range map[string]string{"cursor://trusted.test/oauth/callback": "cursor:", "test.app:/done": "test.app:"} {
			native := newOAuthApp(g, person, J{"redirect_uris": []string{own}})
			link := native.link("redirect_uri", own)
			person.get(link).want(200, "opens <strong>"+shown+"</strong> links")
			wantContains(t, person.get(native.link("redirect_uri", own, "response_type", "token")).body, `href="`+own+"?error=")
			target, err := url.Parse(person.fill(link, link, "answer", "allow", "reach", "account").leadsTo(own + "?"))
			rig.Check(t, err)
			native.redeem(target.Query().Get("code"), "redirect_uri", own).Want(200)
		}
		for _, bad := range []string{
			"javascript://a.b/%0aalert(1)", "file:///x", "cursor://app.test/#x", "app.test:8080/x",
			"http://app.test/", "javascript:alert(1)", "https://app.test/#x", "https://app.test@outside.test/", `https://app.test\.outside.test/`,
			"https://äpp.test/", "https://%c3%a4pp.test/", "https:///x", "/callback", "https://app.test/" + strings.Repeat("x", 1000),
		} {
			registerApp(g, J{"redirect_uris": []string{bad}}).Want(400).Is("error", "invalid_redirect_uri")
		}
		registerApp(g, J{"token_endpoint_auth_method": "private_key_jwt"}).Want(400).Is("error", "invalid_client_metadata")
		registerApp(g, J{"redirect_uris": appCallback}).Want(400).Is("error", "invalid_client_metadata")
		registerApp(g, J{"client_name": strings.Repeat("x", 9000)}).Want(413)

		// The rates hold across servers, and a full table drops the oldest clients that nobody approved.
		g.Freeze(g.Now().Add(2 * time.Minute))
		from := func(address string) Response {
			return g.As("").With("X-Forwarded-For", address).Post("/oauth/register", J{"redirect_uris": []string{appCallback}})
		}
		rig.Tally(t, rig.Together(30, func(i int) Response { return from(fmt.Sprintf("2001:db8::%d", i)) }), map[int]int{201: 20, 429: 10})
		from("192.0.2.1").Want(201)
		g.Exec(`INSERT INTO oauth_clients (id, name, redirect_uris, secret_hash, network, created_at, expires_at)
			WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
			SELECT 'client_00' || i, '', '[]', '', '', now, now + 9000000000 FROM n, clock`)
		wantEqual(t, "Retry-After", from("192.0.2.2").Want(429).Header.Get("Retry-After"), "60")
		g.Freeze(g.Now().Add(2 * time.Minute))
		from("192.0.2.2").Want(201)
		wantEqual(t, "unapproved clients", g.Count(`SELECT COUNT(*) FROM oauth_clients WHERE NOT approved`), 5000)
		person.get(local.link("redirect_uri", "http://127.0.0.1/cb")).want(200)
		withBasic(secret).refresh(tokens).Want(200)
	})
}

func checkPublishedClients(t *testing.T, g *Gateway, person *consoleUser) {
	var fetches atomic.Int32
	documents := serveClientDocument(map[string]string{
		"/impostor": `, "client_id": "https://app.test/app.json"`, "/nameless": `, "client_name": ""`, "/broken": `,`,
		"/long":   `, "more": "` + strings.Repeat("x", 9000) + `"`,
		"/signed": `, "token_endpoint_auth_method": "private_key_jwt"`,
		"/either": `, "token_endpoint_auth_method": "private_key_jwt", "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"]`,
	})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/app.json", http.StatusFound)
			return
		}
		documents(w, r)
	}))
	defer site.Close()
	app := oauthApp{g.As(""), person, site.URL + "/app.json"}
	newConsoleUser(g).get(app.link()).leadsTo("/sign-in")
	app.redeem("guess").Want(400)
	wantEqual(t, "fetches for strangers", fetches.Load(), 0)

	person.get(app.link()).want(200, "Published", "comes from <strong>127.0.0.1")
	app.use(app.refresh(app.connect()).Want(200)).Want(200)
	g.Advance(5 * time.Minute)
	person.get(app.link("redirect_uri", "https://outside.test/")).want(400, "not one that this app has registered")
	wantEqual(t, "fetches", int(fetches.Load()), len(g.Servers))
	g.Advance(6 * time.Minute)
	person.get(app.link()).want(200)
	wantEqual(t, "fetches after max-age", int(fetches.Load()), len(g.Servers)+1)

	person.get(app.link("client_id", site.URL+"/either")).want(200)
	for path, reason := range map[string]string{
		"/impostor": "not the URL", "/nameless": "client_name", "/broken": "JSON", "/long": "longer", "/signed": "none", "/moved": "302",
		"": "with a path", "/": "with a path", "/a/../app.json": "dot segment", "/app.json#x": "fragment",
	} {
		person.get(app.link("client_id", site.URL+path)).want(400, reason)
	}
}
