package api

import (
	_ "embed"
	"html/template"
	"net/http"
	"strings"

	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/core/review"
)

//go:embed decide.html
var decideHTML string

var decideTemplate = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(decideHTML))

type decidePage struct {
	Approving bool
	Message   *message.MessageView // while it is still to decide
	Problem   string
}

// routeDecisions serves the links in a notice. GET only shows, since mail scanners follow links.
func (s *server) routeDecisions() {
	for _, decision := range []review.Decision{review.Approve, review.Reject} {
		s.mux.HandleFunc("GET /v1/"+string(decision), func(w http.ResponseWriter, r *http.Request) {
			view, err := s.Reviews.ShowByLink(r.Context(), decision, r.URL.Query().Get("t"))
			s.renderDecision(w, r, decidePage{Approving: decision == review.Approve, Message: &view}, err)
		})
		s.mux.HandleFunc("POST /v1/"+string(decision), func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, 1<<10)
			err := s.Reviews.DecideByLink(r.Context(), decision, r.FormValue("t"))
			s.renderDecision(w, r, decidePage{Approving: decision == review.Approve}, err)
		})
	}
}

func (s *server) renderDecision(w http.ResponseWriter, r *http.Request, page decidePage, err error) {
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	if err != nil {
		f := fault.From(err)
		f.Log(s.Log, "request failed", "request_id", exchangeOf(r.Context()).id, "route", r.Pattern)
		page.Message, page.Problem = nil, f.Message
		w.WriteHeader(f.Code.Status)
	}
	_ = decideTemplate.Execute(w, page) // it fails only if the client has gone
}
