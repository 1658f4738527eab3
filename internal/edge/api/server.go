// Package api serves /v1 and /admin/v1. It translates between HTTP and core, and holds no rules.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/netip"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

const (
	maxRequestsInFlight = 4096
	// maxLongLivedRequests bounds WebSockets and long polls. They are mostly idle, so they have a
	// higher limit of their own.
	maxLongLivedRequests = 30_000
	// One account's requests in flight must not be able to fill the queue of writes either.
	accountRequestsInFlight = maxRequestsInFlight / 4
)

// Config is what the API is built from.
type Config struct {
	*core.Services
	Intake *intake.Budget
	// Answers bounds the memory used for stored mail while responses are built and written.
	Answers *intake.Budget
	Log     *slog.Logger
	Info    Info
	// TrustedProxies are the networks whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// Sockets counts the open WebSockets, which http.Server.Shutdown does not wait for.
	Sockets *sync.WaitGroup
	// Routes are other edges' handlers, by pattern, which share the request ids, limits and metrics.
	Routes map[string]http.Handler
}

// Info describes the deployment.
type Info struct {
	Version                 string `json:"version"`
	SharedDomain            string `json:"shared_domain"`
	PublicURL               string `json:"public_url,omitempty"`
	SlugRegistrationEnabled bool   `json:"slug_registration_enabled" doc:"Whether agents can be made on the shared domain."`
}

type server struct {
	Config
	mux   *http.ServeMux
	api   huma.API
	pages *template.Template
	// A request has a place in inFlight from its start. Once its key is known it also has one in byAccount,
	// until it gives up both for one in longLived.
	inFlight, byAccount, longLived *intake.Budget
}

// New returns the handler for every HTTP route.
func New(cfg Config) http.Handler {
	s := &server{
		Config: cfg, mux: http.NewServeMux(),
		inFlight:  intake.NewBudget("the room for requests in flight", maxRequestsInFlight, maxRequestsInFlight),
		byAccount: intake.NewBudget("the room for requests in flight", maxRequestsInFlight, accountRequestsInFlight),
		longLived: intake.NewBudget("the room for sockets and waiting requests", maxLongLivedRequests, maxLongLivedRequests/2),
	}
	s.pages = s.parsePages()
	s.api = humago.New(s.mux, humaConfig(cfg.Info.Version))
	s.routeAccount()
	s.routeMembers()
	s.routeBilling()
	s.routeMetrics()
	s.routeDomains()
	s.routeAgents()
	s.routeMailboxes()
	s.routeSending()
	s.routeCaptured()
	s.routeDrafts()
	s.routeMessages()
	s.routeClaims()
	s.routeThreads()
	s.routeAttachments()
	s.routeSuppressions()
	s.routeBlockedSenders()
	s.routeContacts()
	s.routeErasures()
	s.routeReviews()
	s.routeTemplates()
	s.routeExport()
	s.routeUnsubscribe()
	s.routeDecisions()
	s.routeConfirmation()
	s.routeWebhooks(accountSide)
	s.routeEvents()
	s.mux.HandleFunc("GET /v1/agents/{email}/ws", s.socket)
	s.routeAdmin()
	describeVariants(s.api.OpenAPI().Components.Schemas)
	allowNullObjects(s.api.OpenAPI())

	s.serveDocument("/openapi.json", "application/json", func() ([]byte, error) { return json.Marshal(s.api.OpenAPI()) })
	s.mux.HandleFunc("GET /api/health", s.health)
	s.mux.HandleFunc("GET /api/live", live)
	s.serveDocument("/docs", "text/html; charset=utf-8", s.renderReference)
	for pattern, handler := range cfg.Routes {
		s.mux.Handle(pattern, handler)
	}
	s.mux.HandleFunc("/", s.noRoute)
	return s
}

// Document returns the OpenAPI document without a running server.
func Document() *huma.OpenAPI { return New(Config{Services: &core.Services{}}).(*server).api.OpenAPI() }

// requestState is what the middleware knows about a request. It travels in the context, because huma
// gives a handler only that and the typed input.
type requestState struct {
	id        string
	request   *http.Request
	header    http.Header // of the answer
	principal any
	// caller is zero unless the key is an account's or an agent's.
	caller access.Caller
	body   []byte
	// leave gives up each of the places that it has.
	leave []func()
	// leaveCores gives up its place at the cores early, when all that is left is to wait.
	leaveCores func()
	// existed is set by a handler that found what it was asked to create.
	existed bool
}

func (state *requestState) accountID() string { return state.caller.AccountID }

func (state *requestState) takePlace(in *intake.Budget) error {
	place := in.Hold(state.accountID)
	state.leave = append(state.leave, place.Release)
	return place.Take(1)
}

func (state *requestState) leavePlaces() {
	for _, leave := range state.leave {
		leave()
	}
	state.leave = nil
}

// enter waits for a place at the cores for a request whose key is known and whose body has arrived.
func (s *server) enter(r *http.Request) (leave func(), err error) {
	state := stateOf(r.Context())
	if r.Method == http.MethodGet {
		return s.Cores.Read(r.Context(), state.accountID())
	}
	return s.Cores.Write(r.Context(), state.accountID(), len(state.body))
}

type requestStateKey struct{}

func stateOf(ctx context.Context) *requestState { return ctx.Value(requestStateKey{}).(*requestState) }

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	state := &requestState{id: id.New("req"), header: w.Header(), leaveCores: func() {}}
	ctx := context.WithValue(access.WithClient(r.Context(), s.clientOf(r)), requestStateKey{}, state)
	answer := &statusRecorder{ResponseWriter: w, state: state}
	w = answer
	held := s.Answers.Hold(state.accountID)
	defer held.Release()
	r = r.WithContext(held.ForAnswer(ctx, w))
	state.request = r
	w.Header().Set("X-Request-Id", state.id)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	started := time.Now()
	defer func() {
		if cause := recover(); cause == any(http.ErrAbortHandler) {
			panic(cause)
		} else if cause != nil {
			s.fail(w, r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		s.observe(r, answer.status, time.Since(started))
	}()
	defer state.leavePlaces()
	if err := cmp.Or(state.takePlace(s.inFlight), intake.CheckTarget(r.URL), intake.CheckText("header.Idempotency-Key", []byte(r.Header.Get("Idempotency-Key")))); err != nil {
		s.fail(w, r, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// markLongLived moves a request from the in-flight limit to the long-lived one, so that idle
// WebSockets and long polls cannot lock out ordinary requests.
func (s *server) markLongLived(state *requestState) error {
	state.leaveCores()
	state.leavePlaces()
	return state.takePlace(s.longLived)
}

// noRoute answers 404 or 405 in the API's error format. It must find the allowed methods itself,
// because a catch-all route stops the mux from answering 405.
func (s *server) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		s.fail(w, r, fault.NotFound.New("no such route; /openapi.json lists them"))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	s.fail(w, r, fault.MethodNotAllowed.New("this route takes %s", strings.Join(allowed, ", ")))
}

// WriteJSON answers with a status and a body.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = huma.DefaultJSONFormat.Marshal(w, body) // it fails only if the client has gone
}
