package api

import (
	"context"
	"net/http"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
)

// DomainPath names a domain.
type DomainPath struct {
	Domain string `path:"domain"`
}

// DeletedDomain answers the deletion of a domain.
type DeletedDomain struct {
	Deleted         bool   `json:"deleted"`
	Domain          string `json:"domain"`
	SendingTeardown string `json:"sending_teardown" doc:"Always confirmed: its keys go with it, so its DNS records can be removed at once."`
}

func (s *server) routeDomains() {
	handle(s, owners, operation{id: "listDomains", route: "GET /v1/domains", summary: "List domains"},
		func(ctx context.Context, owner access.Owner, in *page.Request) (page.Page[Domain], error) {
			domains, err := s.Domains.List(ctx, owner, *in)
			return page.Map(domains, withRamp), err
		})

	handle(s, owners, operation{
		id: "registerDomain", route: "POST /v1/domains", summary: "Claim a domain and get the DNS records to publish", status: http.StatusCreated,
	}, func(ctx context.Context, owner access.Owner, in *struct{ Body domain.RegisterDomainRequest }) (Domain, error) {
		return answerDomain(s.Domains.Claim(ctx, owner, in.Body))
	})

	handle(s, owners, operation{id: "getDomain", route: "GET /v1/domains/{domain}", summary: "Get a domain"},
		func(ctx context.Context, owner access.Owner, in *DomainPath) (Domain, error) {
			return answerDomain(s.Domains.Get(ctx, owner, in.Domain))
		})

	type updateDomain struct {
		DomainPath
		Body domain.UpdateDomainRequest
	}
	handle(s, owners, operation{id: "updateDomain", route: "PATCH /v1/domains/{domain}", summary: "Say whether a domain's mail comes here"},
		func(ctx context.Context, owner access.Owner, in *updateDomain) (Domain, error) {
			return answerDomain(s.Domains.Update(ctx, owner, in.Domain, in.Body))
		})

	handle(s, owners, operation{id: "verifyDomain", route: "POST /v1/domains/{domain}/verify", summary: "Look for a domain's DNS records"},
		func(ctx context.Context, owner access.Owner, in *DomainPath) (domain.Verification, error) {
			return s.Domains.Verify(ctx, owner, in.Domain)
		})

	type deleteDomain struct {
		DomainPath
		Confirmed
		Idempotent
	}
	handle(s, owners, operation{id: "deleteDomain", route: "DELETE /v1/domains/{domain}", summary: "Delete a domain that has no agents"},
		func(ctx context.Context, owner access.Owner, in *deleteDomain) (DeletedDomain, error) {
			name, err := s.Domains.Delete(ctx, owner, in.Domain, in.idempotencyKey(ctx))
			return DeletedDomain{true, name, "confirmed"}, err
		})
}
