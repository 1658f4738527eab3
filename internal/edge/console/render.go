package console

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"net/url"
	"sync"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/upkeep/attention"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

func parseTemplates() *template.Template {
	return template.Must(template.New("").Funcs(templateFuncs()).ParseFS(files, "templates/*.html"))
}

func (s *server) newPage(v *visit, shown screen) *pageData {
	return &pageData{
		screen: shown, visit: v, Role: roleOf(v.session), captures: s.Accounts.Captures,
		stored:   &storedFields{byForm: map[string]url.Values{}, current: url.Values{}},
		concerns: sync.OnceValues(func() (attention.Concerns, error) { return s.findConcerns(v) }),
	}
}

func (s *server) render(v *visit, shown screen, result outcome) error {
	templates := s.templates()
	f := s.newPage(v, shown)
	f.Notice, f.Secret, f.Report, f.Address = cmp.Or(result.Notice, v.takeFlash()), result.Secret, result.Report, result.To
	f.Imported = result.Imported
	// A live update keeps its page's nonce, so that a part in which nothing has changed stays the same.
	f.nonce = cmp.Or(v.r.Header.Get("X-Form-Nonce"), id.Secret(16))
	f.waiting = s.countWaiting(v)
	// The content comes first, so that the layout knows whether a form in it has shown the problem.
	content, err := f.renderContent(templates)
	if err != nil {
		return err
	}
	f.Content = template.HTML(content) //nolint:gosec // html/template has just escaped it
	var whole bytes.Buffer
	if err := templates.ExecuteTemplate(&whole, "layout", f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if v.problem != nil {
		v.w.WriteHeader(v.problem.Code.Status)
	}
	_, _ = whole.WriteTo(v.w) // it fails only if the client has gone
	return nil
}

// renderContent puts the request's problem beside its field if the page has that, and else leaves it to its form.
func (f *pageData) renderContent(templates *template.Template) ([]byte, error) {
	var content bytes.Buffer
	if v := f.visit; v.problem != nil && plain.Explain(v.problem).Field != "" {
		f.problemShown = true
		if err := templates.ExecuteTemplate(&content, f.template, f); err != nil {
			return nil, err
		}
		if marked, found := markField(content.Bytes(), v.form.text("form"), plain.Explain(v.problem)); found {
			return marked, nil
		}
		f.problemShown = false
		content.Reset()
	}
	err := templates.ExecuteTemplate(&content, f.template, f)
	return content.Bytes(), err
}

func (s *server) classify(v *visit, err error) *fault.Error {
	problem := fault.From(err)
	problem.Log(s.Log, "console request failed", "route", v.r.Pattern)
	return problem
}

func errorScreen(problem *fault.Error) screen {
	return screen{"error", cmp.Or(http.StatusText(problem.Code.Status), "Error"), nil}
}

func (s *server) fail(v *visit, err error) {
	v.problem = s.classify(v, err)
	if s.render(v, errorScreen(v.problem), outcome{}) != nil {
		http.Error(v.w, v.problem.Message, v.problem.Code.Status)
	}
}
