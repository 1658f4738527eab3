package api

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/upkeep/figures"
)

func (s *server) routeMetrics() {
	handle(s, owners, operation{id: "getAccountMetrics", route: "GET /v1/metrics", summary: "Count what became of the account's mail and webhook deliveries", chooses: true},
		func(ctx context.Context, owner access.Owner, in *figures.AccountQuery) (figures.AccountMetrics, error) {
			return s.Figures.OfAccount(ctx, owner, *in)
		})

	type agentWindow struct {
		AgentPath
		figures.Window
	}
	handle(s, anyKey, operation{id: "getAgentMetrics", route: "GET /v1/agents/{email}/metrics", summary: "Count what became of an agent's mail", chooses: true},
		func(ctx context.Context, caller access.Caller, in *agentWindow) (figures.AgentMetrics, error) {
			return s.Figures.OfAgent(ctx, caller, in.Email, in.Window)
		})
}
