package api

import (
	"context"
	"net/http"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/template"
)

func (s *server) routeTemplates() {
	const bodyBytes = template.MaxRequestBytes
	handle(s, owners, operation{id: "listTemplates", route: "GET /v1/templates", summary: "List templates"},
		whole(s.Templates.List))

	handle(s, owners, operation{
		id: "createTemplate", route: "POST /v1/templates", summary: "Create a template, or copy a starter", status: http.StatusCreated, bodyBytes: bodyBytes,
	}, withBody(s.Templates.Create))

	handle(s, owners, operation{id: "validateTemplate", route: "POST /v1/templates/validate", summary: "Try a template without storing it", bodyBytes: bodyBytes, onlyReads: true},
		withBody(func(_ context.Context, _ access.Owner, request template.ValidateTemplateRequest) (template.Validation, error) {
			return template.Validate(request)
		}))

	handle(s, owners, operation{id: "getTemplate", route: "GET /v1/templates/{id}", summary: "Get a template"},
		byID(s.Templates.Get))

	handle(s, owners, operation{id: "updateTemplate", route: "PATCH /v1/templates/{id}", summary: "Change a template", bodyBytes: bodyBytes},
		byIDWithBody(s.Templates.Update))

	handle(s, owners, operation{id: "deleteTemplate", route: "DELETE /v1/templates/{id}", summary: "Delete a template"},
		deleting(s.Templates.Delete))

	handle(s, owners, operation{id: "listStarterTemplates", route: "GET /v1/starter-templates", summary: "List the built-in templates"},
		func(_ context.Context, _ access.Owner, in *page.Request) (page.Page[template.Starter], error) {
			return template.ListStarters(*in)
		})

	type getStarter struct {
		Alias string `path:"alias"`
	}
	handle(s, owners, operation{id: "getStarterTemplate", route: "GET /v1/starter-templates/{alias}", summary: "Get a built-in template"},
		func(_ context.Context, _ access.Owner, in *getStarter) (template.StarterDetail, error) {
			return template.GetStarter(in.Alias)
		})
}
