package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/session"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
)

const pageSize = 50

// visit holds the state of one HTTP request to the console.
type visit struct {
	w       http.ResponseWriter
	r       *http.Request
	session session.Session
	form    form
	// isPublicHTTPS is true if the browser is known to have come by the public URL, and that is https.
	isPublicHTTPS bool
	// problem is why the posted form was refused.
	problem *fault.Error
	// replaces is what an earlier post of the same form made, if that came to nothing.
	replaces written
	// release returns the memory of the request's body to the intake budget.
	release func()
}

func (v *visit) ctx() context.Context     { return v.r.Context() }
func (v *visit) path(name string) string  { return v.r.PathValue(name) }
func (v *visit) query(name string) string { return strings.TrimSpace(v.r.URL.Query().Get(name)) }
func (v *visit) paging() page.Request {
	return page.Request{Cursor: v.query("cursor"), Limit: pageSize}
}

// keep returns the request's query, with its ?, for a link or a form that must not lose the place in a list.
func (v *visit) keep() string {
	const maxBytes = 4 << 10 // The result is stored with the answer to a form.
	if query := v.r.URL.Query().Encode(); query != "" && len(query) <= maxBytes {
		return "?" + query
	}
	return ""
}

// back returns the list from which the person came to this page, or else fallback.
func (s *server) back(v *visit, fallback string) string {
	if from := s.safeRedirectPath(v.query("back")); from != "/" {
		return from
	}
	return fallback
}

// isFromScript reports whether the page's script made the request, rather than a navigation.
func (v *visit) isFromScript() bool { return v.r.Header.Get("X-Requested-With") != "" }

// principal is who may see a page. Core's operations demand one, so no page can skip the check.
type principal interface {
	access.Owner | access.Reviewer | access.Operator | access.Identity
}

// role is which of the console's three sides a sign-in sees. It is empty without a sign-in.
type role string

const (
	ownerRole    role = "account"
	reviewerRole role = "reviewer"
	operatorRole role = "operator"
)

func roleOf(signIn session.Session) role {
	if _, err := signIn.Owner(); err == nil {
		return ownerRole
	}
	if _, err := signIn.Reviewer(); err == nil {
		return reviewerRole
	}
	if _, err := signIn.Operator(); err == nil {
		return operatorRole
	}
	return ""
}

func homeOf(signIn session.Session) string {
	return cmp.Or(map[role]string{reviewerRole: "/reviews", operatorRole: "/operator"}[roleOf(signIn)], "/")
}

// screen is a page to render: the name of its template, its title and its data.
type screen struct {
	template string
	Title    string
	Data     any
}

// signedIn registers a route that requires a sign-in as P.
func signedIn[P principal](s *server, route string, serve func(*visit, P) error) {
	s.handle(route, func(v *visit) error {
		err := s.resume(v)
		if fault.Unauthorized.Is(err) && !v.isFromScript() {
			return v.askToSignIn()
		}
		if err != nil {
			return err
		}
		if home := homeOf(v.session); v.r.URL.Path == "/" && home != "/" {
			return v.redirect(home)
		}
		who, err := principalOf[P](s, v)
		if err != nil {
			return err
		}
		return serve(v, who)
	})
}

func principalOf[P principal](s *server, v *visit) (who P, err error) {
	signIn := v.session
	switch who := any(&who).(type) {
	case *access.Operator:
		*who, err = signIn.Operator()
	case *access.Reviewer:
		*who, err = signIn.Reviewer()
	case *access.Owner:
		if v.isAtOperatorWebhooks() {
			*who, err = signIn.OperatorAsOwner()
		} else if *who, err = signIn.Owner(); err != nil && signIn.Actor().Self() != "" {
			*who, err = s.asAssignee(v)
		}
	case *access.Identity:
		*who = signIn.Identity
	}
	if err != nil && roleOf(signIn) == operatorRole {
		err = fault.Forbidden.New("the admin key has no mail of its own; sign in with an account key to see this page")
	}
	return who, err
}

// get registers a page.
func get[P principal](s *server, path string, view view[P]) {
	signedIn(s, "GET "+path, func(v *visit, who P) error {
		leave, err := s.Cores.Read(v.ctx(), v.accountID())
		if err != nil {
			return err
		}
		defer leave()
		shown, err := view(v, who)
		leave() // A slow browser can stall what follows.
		if err != nil {
			return err
		}
		return s.render(v, shown, outcome{})
	})
}

func (v *visit) askToSignIn() error {
	if v.r.Method != http.MethodGet || v.r.URL.Path == "/" {
		return v.redirect("/sign-in")
	}
	return v.redirect("/sign-in?next=" + url.QueryEscape(v.r.URL.RequestURI()))
}
