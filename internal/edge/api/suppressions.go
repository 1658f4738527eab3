package api

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
)

// SuppressedAddress names an entry that is to be deleted.
type SuppressedAddress struct {
	Address string `path:"address"`
	Confirmed
}

// DeletedSuppression answers the deletion of a suppression.
type DeletedSuppression struct {
	Deleted bool   `json:"deleted"`
	Address string `json:"address"`
}

func (s *server) routeSuppressions() {
	type entries = page.Page[suppression.Suppression]
	remove := func(ctx context.Context, owner access.Owner, email, address string) (DeletedSuppression, error) {
		removed, err := s.Suppressions.Delete(ctx, owner, email, address)
		return DeletedSuppression{true, removed}, err
	}

	handle(s, owners, operation{id: "listSuppressions", route: "GET /v1/account/suppressions", summary: "List the addresses that no agent may write to"},
		func(ctx context.Context, owner access.Owner, in *page.Request) (entries, error) {
			return s.Suppressions.List(ctx, owner, "", "", *in)
		})

	handle(s, owners, operation{id: "createSuppression", route: "POST /v1/account/suppressions", summary: "Keep every agent from writing to an address"},
		withBody(func(ctx context.Context, owner access.Owner, request suppression.CreateSuppressionRequest) (suppression.Suppression, error) {
			return s.Suppressions.Create(ctx, owner, "", request)
		}))

	handle(s, owners, operation{id: "deleteSuppression", route: "DELETE /v1/account/suppressions/{address}", summary: "Take an address off the account's list"},
		func(ctx context.Context, owner access.Owner, in *SuppressedAddress) (DeletedSuppression, error) {
			return remove(ctx, owner, "", in.Address)
		})

	handle(s, owners, operation{id: "listAgentSuppressions", route: "GET /v1/agents/{email}/suppressions", summary: "List the addresses that one agent may not write to"},
		func(ctx context.Context, owner access.Owner, in *agentPage) (entries, error) {
			return s.Suppressions.List(ctx, owner, in.Email, "", in.Request)
		})

	handle(s, owners, operation{id: "createAgentSuppression", route: "POST /v1/agents/{email}/suppressions", summary: "Keep one agent from writing to an address"},
		byAgentWithBody(s.Suppressions.Create))

	type deleteOfAgent struct {
		AgentPath
		SuppressedAddress
	}
	handle(s, owners, operation{
		id: "deleteAgentSuppression", route: "DELETE /v1/agents/{email}/suppressions/{address}", summary: "Take an address off an agent's list",
	}, func(ctx context.Context, owner access.Owner, in *deleteOfAgent) (DeletedSuppression, error) {
		return remove(ctx, owner, in.Email, in.Address)
	})
}
