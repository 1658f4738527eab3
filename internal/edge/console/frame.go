package console

import (
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/upkeep/attention"
	"github.com/postmeter/postmeter/internal/edge/addressbook"
)

// pageData is the value that every template is executed with.
type pageData struct {
	screen
	visit  *visit
	Role   role
	Notice notice
	Report *bulkReport
	Secret *secret
	// Address is the URL at which the page can be fetched with GET. It is set only when the page
	// answers a POST with a secret or a report.
	Address string
	Content template.HTML
	// Imported is set on the page that answers an import of contacts.
	Imported *addressbook.Report

	waiting      waiting
	captures     bool
	problemShown bool
	nonce        string
	stored       *storedFields
	concerns     func() (attention.Concerns, error)
}

// hiddenFields holds a form's name, CSRF token and nonce, and its error if it has just been refused.
type hiddenFields struct {
	Name, Token, Once string
	Refused           bool
	Problem           *problemView
}

// Form begins the form with this name, and returns its hidden fields.
func (f *pageData) Form(name string) hiddenFields {
	f.stored.beginForm()
	g := hiddenFields{Name: name, Token: f.visit.session.FormToken, Once: f.nonce, Refused: f.Refused(name)}
	if g.Refused {
		g.Problem = f.Problem()
	}
	return g
}

// Button returns the hidden fields of a form that is only a button. Its error, if any, is shown at
// the top of the page.
func (f *pageData) Button() hiddenFields {
	return hiddenFields{Token: f.visit.session.FormToken, Once: f.nonce}
}

// Failed reports whether the page shows a problem with its request.
func (f *pageData) Failed() bool { return f.visit.problem != nil }

// Refused reports whether the form with this name is being shown again.
func (f *pageData) Refused(name string) bool {
	return f.visit.problem != nil && f.visit.form.text("form") == name
}

// Typed returns the value to show in a field: what the user entered if the form was refused, and
// otherwise the stored value.
func (f *pageData) Typed(name, stored string) string {
	f.stored.current.Set(name, stored)
	if f.visit.problem != nil && f.visit.form.values.Has(name) {
		return f.visit.form.prose(name)
	}
	return stored
}

// Posted returns a field of the form that this page answers, even if it was accepted.
func (f *pageData) Posted(name string) string { return f.visit.form.text(name) }

// Ticked is Typed for a checkbox, which is not posted at all when it is clear.
func (f *pageData) Ticked(formName, name, value string, stored bool) bool {
	f.stored.tick(name, value, stored)
	if f.Refused(formName) {
		return slices.Contains(f.visit.form.values[name], value)
	}
	return stored
}

type option struct {
	Value, Label string
	Selected     bool
}

// Options returns the options of a select element. Each choice is written "value=Label".
func (f *pageData) Options(name, stored string, choices ...string) []option {
	return each.Map(choices, func(choice string) option {
		value, label, _ := strings.Cut(choice, "=")
		return option{value, label, value == f.Typed(name, stored)}
	})
}

// Keep is visit.keep for templates.
func (f *pageData) Keep() string { return f.visit.keep() }

// AccountID is that of the account whose page this is.
func (f *pageData) AccountID() string { return f.visit.accountID() }

// Past reports whether a time has come.
func (f *pageData) Past(at *time.Time) bool { return at != nil && !at.After(f.visit.session.Now) }

// With returns the page with other data, for a template that several pages share.
func (f *pageData) With(data any) *pageData {
	part := *f
	part.Data = data
	return &part
}

// Theme returns the colour theme that the user has chosen, or "" to follow the system's.
func (f *pageData) Theme() string { return f.visit.cookie(themeCookie) }

// Query returns a parameter of the page's address.
func (f *pageData) Query(name string) string { return f.visit.query(name) }

type pager struct{ First, Next string }

// Pager returns the links to the first and the next page of the list at path.
func (f *pageData) Pager(path string, cursor *string) (links pager) {
	query := f.visit.r.URL.Query()
	if query.Has("cursor") {
		query.Del("cursor")
		links.First = (&url.URL{Path: path, RawQuery: query.Encode()}).String()
	}
	if cursor != nil {
		query.Set("cursor", *cursor)
		links.Next = (&url.URL{Path: path, RawQuery: query.Encode()}).String()
	}
	return links
}
