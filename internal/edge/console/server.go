// Package console serves the web console. It translates between pages and core, and holds no rules.
//
// Every page works without script. A form acts once however often it is posted, and one that core
// refuses is shown again with what was typed, and the refusal beside its field.
package console

import (
	"embed"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/microcosm-cc/bluemonday"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed templates assets
var files embed.FS

// Config is what the console is built from.
type Config struct {
	*core.Services
	Intake *intake.Budget
	// Answers bounds the memory used for stored mail while responses are built and written.
	Answers      *intake.Budget
	Log          *slog.Logger
	PublicURL    string
	SharedDomain string
	// OIDC is nil unless members can sign in at a provider.
	OIDC *OIDC
	// ClientOf returns the address that a request came from.
	ClientOf func(*http.Request) netip.Addr
}

type server struct {
	Config
	mux      *http.ServeMux
	next     http.Handler
	sections map[string]bool // the first segments of the console's paths
	origins  *http.CrossOriginProtection
	// These are built at their first use, so that a server whose console nobody opens stays small.
	templates func() *template.Template
	sanitiser func() *bluemonday.Policy
}

// New returns a handler that serves the console's paths and passes all others to next.
func New(cfg Config, next http.Handler) http.Handler {
	s := &server{
		Config: cfg, mux: http.NewServeMux(), next: next, sections: map[string]bool{}, origins: http.NewCrossOriginProtection(),
		templates: sync.OnceValue(parseTemplates), sanitiser: sync.OnceValue(newSanitiser),
	}
	// For older browsers the cross-origin check compares Origin with Host, which a proxy may rewrite.
	// Trusting the public URL keeps their forms working.
	if public, err := url.Parse(cfg.PublicURL); err == nil {
		_ = s.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host) // the setting has been validated
	}
	s.routeAssets()
	s.routeSignIn()
	s.routeOIDC()
	s.routeOverview()
	s.routeInbox()
	s.routeSelection()
	s.routeHandovers()
	s.routeMembers()
	s.routeMessages()
	s.routeCompose()
	s.routeCaptured()
	s.routeDrafts()
	s.routeReviews()
	s.routeTemplates()
	s.routeBilling()
	s.routeHistory()
	s.routeAgents()
	s.routeMailboxes()
	s.routeDomains()
	s.routeKeys()
	s.routeApps()
	s.routeWebhooks()
	s.routeSuppressions()
	s.routeBlocked()
	s.routeDelivery()
	s.routeContacts()
	s.routeErase()
	s.routeAccount()
	s.routeOperator()
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		v := &visit{w: w, r: r}
		_ = s.resume(v) // A signed-in user gets the navigation; anybody else still gets the 404.
		s.fail(v, fault.NotFound.New("there is no page at this address"))
	})
	return s
}

func sectionOf(path string) string {
	section, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return section
}

// handle registers a route. An error that serve returns becomes a page.
func (s *server) handle(route string, serve func(*visit) error) {
	_, path, _ := strings.Cut(route, " ")
	s.sections[sectionOf(strings.TrimSuffix(path, "{$}"))] = true
	s.mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		v := &visit{w: w, release: func() {}}
		held := s.Answers.Hold(v.accountID)
		defer held.Release()
		v.r = r.WithContext(held.ForAnswer(access.WithClient(r.Context(), s.ClientOf(r)), w))
		defer func() { v.release() }()
		if err := serve(v); err != nil {
			s.fail(v, err)
		}
	})
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.sections[sectionOf(r.URL.Path)] {
		s.next.ServeHTTP(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Security-Policy", pagePolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
			panic(cause)
		} else if cause != nil {
			s.fail(&visit{w: w, r: r}, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	err := intake.CheckTarget(r.URL)
	if s.origins.Check(r) != nil {
		err = fault.Forbidden.New("this form was sent from another site, so nothing was done")
	}
	if err != nil {
		s.fail(&visit{w: w, r: r}, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}
