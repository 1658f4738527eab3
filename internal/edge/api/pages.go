package api

import (
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/core/outbound/unsubscribe"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/plain"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/parse/htmltext"
)

//go:embed pages.html
var pagesHTML string

// parsePages returns what people see when they follow a signed link in a mail.
func (s *server) parsePages() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"join": strings.Join, "invisible": plain.Invisible, "bytes": func(n int) string { return plain.Bytes(int64(n)) }, "sentence": plain.Sentence,
		"shown": func(html string) string {
			return htmltext.Render(html, htmltext.Limits{TextBytes: parse.MaxTextBytes}).Text
		},
		"same":     func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) },
		"captures": func() bool { return s.Accounts.Captures }, "captureWarning": func() string { return capture.Warning },
	}).Parse(pagesHTML))
}

func (s *server) renderPage(w http.ResponseWriter, r *http.Request, status int, name string, data any, err error) {
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	if err != nil {
		f := fault.From(err)
		f.Log(s.Log, "request failed", "request_id", stateOf(r.Context()).id, "route", r.Pattern)
		status, name, data = f.Code.Status, "problem", plain.Explain(f).Text
	}
	w.WriteHeader(status)
	_ = s.pages.ExecuteTemplate(w, name, data) // it fails only if the client has gone
}

// routeConfirmation serves the link that confirms an owner's address. GET only shows a page with a
// button, because mail scanners follow links.
func (s *server) routeConfirmation() {
	s.mux.HandleFunc("GET "+account.ConfirmPath, func(w http.ResponseWriter, r *http.Request) {
		contact, err := s.Confirmer.Show(r.Context(), r.URL.Query().Get("t"))
		s.renderPage(w, r, http.StatusOK, "confirm", contact, err)
	})
	s.mux.HandleFunc("POST "+account.ConfirmPath, func(w http.ResponseWriter, r *http.Request) {
		contact, err := s.Confirmer.Confirm(r.Context(), r.URL.Query().Get("t"))
		s.renderPage(w, r, http.StatusOK, "confirm", contact, err)
	})
}

type decidePage struct {
	Approving bool
	Token     string
	review.Linked
}

// routeDecisions serves the approve and reject links in a review notice. GET only shows a
// confirmation page, because mail scanners follow links.
func (s *server) routeDecisions() {
	for _, decision := range []review.Decision{review.Approve, review.Reject} {
		s.mux.HandleFunc("GET /v1/"+string(decision), func(w http.ResponseWriter, r *http.Request) {
			linked, err := s.Reviews.ShowByLink(r.Context(), decision, r.URL.Query().Get("t"))
			s.renderPage(w, r, http.StatusOK, "decide", decidePage{decision == review.Approve, r.URL.Query().Get("t"), linked}, err)
		})
		s.mux.HandleFunc("GET /v1/"+string(decision)+"/attachments/{index}", func(w http.ResponseWriter, r *http.Request) {
			index, _ := strconv.Atoi(r.PathValue("index")) // What is no number names the first.
			if file, err := s.Reviews.OpenAttachmentByLink(r.Context(), decision, r.URL.Query().Get("t"), index); err != nil {
				s.renderPage(w, r, http.StatusOK, "", nil, err)
			} else {
				serveFile(w, r, file)
			}
		})
		s.mux.HandleFunc("POST /v1/"+string(decision), func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, 32<<10)
			rejection := review.RejectRequest{Reason: fmt.Sprintf("%.2000s", parse.Clean(r.PostFormValue("reason")))}
			if to := message.Handler(r.PostFormValue("handler")); to == message.ByAgent || to == message.ByPerson {
				rejection.Handler = to
			}
			linked, err := s.Reviews.DecideByLink(r.Context(), decision, r.FormValue("t"), rejection)
			status := http.StatusOK
			if !linked.Decided {
				status = http.StatusConflict
			}
			s.renderPage(w, r, status, "decide", decidePage{Approving: decision == review.Approve, Linked: linked}, err)
		})
	}
}

// maxOneClickBytes is ample for the one field of RFC 8058 section 3.1.
const maxOneClickBytes = 1 << 10

type unsubscribePage struct {
	unsubscribe.Subscription
	Done bool
}

// routeUnsubscribe serves unsubscribe links. GET only shows a confirmation page, because mail
// scanners follow links.
func (s *server) routeUnsubscribe() {
	s.mux.HandleFunc("GET "+unsubscribe.Path+"{token}", func(w http.ResponseWriter, r *http.Request) {
		subscription, err := s.Unsubscribe.Show(r.PathValue("token"))
		s.renderPage(w, r, http.StatusOK, "unsubscribe", unsubscribePage{subscription, false}, err)
	})
	s.mux.HandleFunc("POST "+unsubscribe.Path+"{token}", func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > maxOneClickBytes {
			s.renderPage(w, r, http.StatusOK, "", nil, fault.PayloadTooLarge.New("the request body may be at most %d bytes", maxOneClickBytes))
			return
		}
		subscription, err := s.Unsubscribe.Follow(r.Context(), r.PathValue("token"))
		s.renderPage(w, r, http.StatusOK, "unsubscribe", unsubscribePage{subscription, true}, err)
	})
}
