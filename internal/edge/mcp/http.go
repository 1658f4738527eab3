package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/client"
	"github.com/postmeter/postmeter/internal/edge/intake"
	"github.com/postmeter/postmeter/internal/edge/oauth"
)

// Config is what the endpoint is built from.
type Config struct {
	Intake    *intake.Budget
	PublicURL string
	// Origins are those whose pages may call the endpoint from a browser.
	Origins []string
	// Captures is true if the server captures mail in place of sending it.
	Captures bool
}

type endpoint struct {
	Config
	rest http.Handler

	mu    sync.Mutex
	built http.Handler
}

// Mount returns a handler that serves stateless MCP at /mcp and leaves every other path to rest, the API.
func (cfg Config) Mount(rest http.Handler) http.Handler {
	return &endpoint{Config: cfg, rest: rest}
}

// transport builds the MCP handler at its first use, because the tools take megabytes that many
// servers never need. A failure is not cached, because it may only mean that the API was busy.
func (e *endpoint) transport(ctx context.Context) (_ http.Handler, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.built == nil {
		e.built, err = newTransport(ctx, e.rest, e.Captures)
	}
	return e.built, err
}

func newTransport(ctx context.Context, rest http.Handler, captures bool) (http.Handler, error) {
	doc, err := fetchDocument(ctx, client.InProcess(rest, ""))
	if err != nil {
		return nil, err
	}
	servers := map[access.Scope]*sdk.Server{}
	for _, scope := range []access.Scope{access.ScopeAgent, access.ScopeAccount} {
		if servers[scope], err = newServer(doc, scope, captures); err != nil {
			return nil, err
		}
	}
	byScope := func(r *http.Request) *sdk.Server { return servers[r.Context().Value(callerKey{}).(*caller).scope] }
	return sdk.NewStreamableHTTPHandler(byScope, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequestBytes,
		// This check would refuse requests from a local reverse proxy. answerBrowser guards against
		// DNS rebinding instead.
		DisableLocalhostProtection: true,
	}), nil
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/mcp" && r.URL.Path != "/mcp/" {
		e.rest.ServeHTTP(w, r)
		return
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if e.answerBrowser(w, r) {
		return
	}
	who, err := identify(api.Uncounted(r.Context()), client.InProcess(onBehalfOf(r, e.rest), api.BearerToken(r)))
	if err != nil {
		e.refuse(w, r, client.Describe(err))
		return
	}
	transport, err := e.transport(r.Context())
	if err != nil {
		e.refuse(w, r, client.Describe(err))
		return
	}
	body, release, err := e.Intake.ReadBody(who.accountID, w, r, maxRequestBytes)
	defer release()
	if err == nil {
		err = api.CheckJSON(body)
	}
	if err != nil {
		e.refuse(w, r, unreadable(err))
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), callerKey{}, who))
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.Header.Set("Accept", "application/json, text/event-stream") // the SDK demands both, but answers are plain JSON
	transport.ServeHTTP(w, r)
}

func unreadable(err error) client.Refusal {
	f := fault.From(err)
	return client.Refusal{Status: f.Code.Status, Code: f.Code.Name, Message: f.Message, RetryAfter: f.RetryAfter}
}

// refuse writes an error in the API's format, for a request that fails before it reaches the MCP
// handler.
func (e *endpoint) refuse(w http.ResponseWriter, r *http.Request, refusal client.Refusal) {
	refusal.RequestID = cmp.Or(refusal.RequestID, id.New("req"))
	w.Header().Set("X-Request-Id", refusal.RequestID)
	w.Header().Set("Content-Type", "application/json")
	if refusal.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", oauth.Challenge(e.PublicURL, r.Header.Get("Authorization") != ""))
	}
	if refusal.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(refusal.RetryAfter/time.Second)))
	}
	w.WriteHeader(cmp.Or(refusal.Status, http.StatusServiceUnavailable))
	_ = json.NewEncoder(w).Encode(struct { // it fails only if the client has gone
		Error client.Refusal `json:"error"`
	}{refusal})
}

// onBehalfOf marks the API requests made for an MCP client, so that they may carry its access token,
// and gives them its address, so that the log names the real client.
func onBehalfOf(call *http.Request, rest http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(access.ThroughMCP(r.Context()))
		r.RemoteAddr = call.RemoteAddr
		r.Header["X-Forwarded-For"] = call.Header.Values("X-Forwarded-For")
		rest.ServeHTTP(w, r)
	})
}
