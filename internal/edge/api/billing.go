package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/billing/credit"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
)

// Statements is the input of every list of statements.
type Statements struct {
	statement.Filter
	page.Request
	Format  string `query:"format" enum:"json,csv" doc:"CSV holds every page."`
	ByAgent bool   `query:"by_agent" doc:"In CSV, a row for each agent rather than for each statement."`
}

func (s *Statements) statements() *Statements { return s }

type statementPage = page.Page[statement.Statement]

func (s *server) routeBilling() {
	handle(s, operator, operation{id: "grantCredits", route: "POST /admin/v1/accounts/{id}/credits", summary: "Give an account prepaid units", status: http.StatusCreated},
		byIDWithBody(s.Credits.Grant))

	handle(s, operator, operation{id: "listAccountCredits", route: "GET /admin/v1/accounts/{id}/credits", summary: "List an account's credits, with their balance"},
		func(ctx context.Context, op access.Operator, in *idPage) (credit.Credits, error) {
			return s.Credits.List(ctx, op, in.ID, in.Request)
		})
	handle(s, owners, operation{id: "listCredits", route: "GET /v1/account/credits", summary: "List the account's credits, with their balance"},
		whole(s.Credits.ListOwn))

	type ofAccount struct {
		IDPath
		Statements
	}
	handleStatements(s, operator, operation{id: "listAccountStatements", route: "GET /admin/v1/accounts/{id}/statements", summary: "List an account's statements, newest first"},
		func(ctx context.Context, op access.Operator, in *ofAccount) (statementPage, error) {
			return s.Statements.List(ctx, op, in.ID, in.Filter, in.Request)
		})
	handleStatements(s, operator, operation{id: "listAllStatements", route: "GET /admin/v1/statements", summary: "List every account's statements, newest first"},
		func(ctx context.Context, op access.Operator, in *Statements) (statementPage, error) {
			return s.Statements.List(ctx, op, "", in.Filter, in.Request)
		})
	handleStatements(s, owners, operation{id: "listStatements", route: "GET /v1/account/statements", summary: "List the account's statements, newest first"},
		func(ctx context.Context, owner access.Owner, in *Statements) (statementPage, error) {
			return s.Statements.ListOwn(ctx, owner, in.Filter, in.Request)
		})

	handle(s, operator, operation{id: "getStripeSummary", route: "GET /admin/v1/stripe", summary: "Add up the units that Stripe has not confirmed"},
		bare(s.Stripe.Summary))

	handle(s, operator, operation{id: "flushStripeReports", route: "POST /admin/v1/stripe/flush", summary: "Start reporting every settled unit to Stripe now"},
		bare(s.Stripe.Flush))

	type stripeList struct {
		stripe.Filter
		page.Request
	}
	handle(s, operator, operation{id: "listStripeReports", route: "GET /admin/v1/stripe/reports", summary: "List reports to Stripe"},
		func(ctx context.Context, op access.Operator, in *stripeList) (page.Page[stripe.StripeReport], error) {
			return s.Stripe.List(ctx, op, in.Filter, in.Request)
		})

	handle(s, operator, operation{id: "resendStripeReport", route: "POST /admin/v1/stripe/reports/{id}/resend", summary: "Send a report that Stripe lacks"},
		byID(s.Stripe.Resend))

	handle(s, operator, operation{id: "dismissStripeReport", route: "POST /admin/v1/stripe/reports/{id}/dismiss", summary: "Give a report up for good"},
		byID(s.Stripe.Dismiss))
}

// handleStatements registers a list that answers with a page of JSON, or with all of it as CSV.
func handleStatements[P, I any](s *server, who audience[P], op operation, list handler[P, I, statementPage]) {
	handle(s, who, op, func(ctx context.Context, principal P, input *I) (func(huma.Context), error) {
		first, err := list(ctx, principal, input)
		return func(stream huma.Context) {
			r, w := humago.Unwrap(stream)
			in := any(input).(interface{ statements() *Statements }).statements()
			if asCSV := in.Format == "csv" || in.Format == "" && r.Header.Get("Accept") == "text/csv"; !asCSV {
				WriteJSON(w, http.StatusOK, first)
				return
			}
			WriteStatements(w, s.Log, first, in.ByAgent, func(next page.Request) (statementPage, error) {
				in.Request = next
				return list(ctx, principal, input)
			})
		}, err
	})
	document := s.api.OpenAPI()
	document.Paths[strings.TrimPrefix(op.route, "GET ")].Get.Responses["200"].Content = map[string]*huma.MediaType{
		"application/json": {Schema: refTo[statementPage](document.Components.Schemas)},
		"text/csv":         {Schema: &huma.Schema{Type: huma.TypeString}},
	}
}

// WriteStatements answers with a first page of statements, and every page that list gives after it, as CSV.
func WriteStatements(w http.ResponseWriter, log *slog.Logger, listed statementPage, byAgent bool, list func(page.Request) (statementPage, error)) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="statements.csv"`)
	if err := statement.WriteCSV(w, listed, list, byAgent); err != nil {
		fault.From(err).Log(log, "a list of statements was cut short", "request_id", w.Header().Get("X-Request-Id"))
		panic(http.ErrAbortHandler) // Break the connection, so that a part does not look like the whole.
	}
}
