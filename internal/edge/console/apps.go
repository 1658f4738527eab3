package console

import (
	"cmp"
	"html/template"
	"strings"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/grant"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
)

func (s *server) routeApps() {
	get(s, "/authorize", s.consent)
	post(s, "/authorize", s.consent, s.answerConsent)
	get(s, "/apps", s.apps)
	postRevocation(s, "/apps/{id}/revoke", s.apps, func(v *visit, owner access.Owner) (outcome, error) {
		return goTo("/apps"+v.keep(), "The app's access is revoked."), s.Grants.Revoke(v.ctx(), owner, v.path("id"))
	})
	post(s, accountRoute+"/apps/{app}/revoke", s.account, func(v *visit, op access.Operator) (outcome, error) {
		return goTo(accountPath(v)+v.keep(), "The app's access is revoked."), s.Grants.Revoke(v.ctx(), op.InPlaceOf(v.path("id")), v.path("app"))
	})
}

type appsData struct {
	page.Page[grant.Grant]
	// Path is that of the list, below which an app is revoked.
	Path     string
	Endpoint string
}

func (s *server) apps(v *visit, owner access.Owner) (screen, error) {
	grants, err := s.Grants.List(v.ctx(), owner, v.paging())
	return screen{"apps", "Connected apps", appsData{grants, "/apps", s.Grants.Resource()}}, err
}

// customersApps returns all of a customer's apps, because its page's pager belongs to its keys. An account can have only so many.
func (s *server) customersApps(v *visit, op access.Operator) (appsData, error) {
	grants, err := page.All(func(next page.Request) (page.Page[grant.Grant], error) {
		return s.Grants.List(v.ctx(), op.InPlaceOf(v.path("id")), next)
	})
	return appsData{Page: page.Page[grant.Grant]{Items: grants}, Path: accountPath(v) + "/apps"}, err
}

type consentData struct {
	grant.Request
	Agents page.Page[agent.Agent]
	// Path is the page's own address, which holds the client's request.
	Path string
	// Owner names the account.
	Owner  string
	Cancel template.URL
}

type refusalData struct {
	Redirect grant.RedirectURI
	Refusal  template.URL
}

// consent asks the person about a client's request. Anybody can register a redirect URI, so even a
// faulty request leads there only by a click (RFC 9700 section 4.11.2).
func (s *server) consent(v *visit, who access.Identity) (screen, error) {
	request, err := s.Grants.ReadRequest(v.ctx(), who, v.r.URL.Query())
	if err != nil {
		return screen{}, err
	}
	if request.Problem != nil {
		v.problem = request.Problem
		data := refusalData{request.Redirect, template.URL(request.Refusal())} //nolint:gosec // the client's registration has limited its scheme
		return screen{"consent-refused", "This app cannot connect", data}, nil //nolint:nilerr // the page shows the problem
	}
	// Browsers apply form-action to every redirect that follows a form, and the client's callback may
	// redirect again, to any host or to an app's own scheme.
	v.w.Header().Set("Content-Security-Policy", strings.Replace(pagePolicy, " form-action 'self';", "", 1))
	data := consentData{Request: request, Path: "/authorize?" + v.r.URL.Query().Encode(), Cancel: template.URL(request.Refusal())} //nolint:gosec // as above
	owner, err := who.Owner()
	if cmp.Or(err, who.MayChange()) != nil {
		return screen{"consent-denied", "This sign-in cannot connect an app", data}, nil //nolint:nilerr // the page offers another sign-in
	}
	contact, contactErr := s.Accounts.Contact(v.ctx(), owner.Reviewer())
	data.Owner = contact.Email
	data.Agents, err = s.Agents.List(v.ctx(), owner, false, page.Request{})
	return screen{"consent", "Connect an app", data}, cmp.Or(contactErr, err)
}

func (s *server) answerConsent(v *visit, who access.Identity) (outcome, error) {
	request, err := s.Grants.ReadRequest(v.ctx(), who, v.r.URL.Query())
	owner, ownerErr := who.Owner()
	if err = cmp.Or(ownerErr, err); err != nil {
		return outcome{}, err
	}
	if v.form.text("answer") != "allow" {
		return goTo(request.Refusal(), ""), nil
	}
	to, err := s.Grants.Approve(v.ctx(), owner, request, grant.Reach{
		AgentEmail: cmp.Or(v.form.text("older_agent"), v.form.text("agent")), WholeAccount: v.form.text("reach") == "account",
	})
	return goTo(to, ""), err
}
