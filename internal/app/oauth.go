package app

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/grant"
	"github.com/postmeter/postmeter/internal/edge/ingest"
	"github.com/postmeter/postmeter/internal/edge/intake"
	"github.com/postmeter/postmeter/internal/edge/mcp"
	"github.com/postmeter/postmeter/internal/edge/oauth"
)

// MCPFlags say which MCP clients may connect.
type MCPFlags struct {
	MCPOrigins          []string `name:"mcp-origins" placeholder:"URL" help:"Origins of web pages that may call /mcp from a browser, besides that of --public-url."`
	AllowPrivateClients bool     `help:"Allow http, IP literals and private addresses as the URLs of OAuth clients' metadata."`
}

func (f *MCPFlags) checkMCPOrigins() error {
	for i, typed := range f.MCPOrigins {
		u, err := url.Parse(strings.TrimRight(strings.TrimSpace(typed), "/"))
		if err != nil || u.Scheme == "" || u.Host == "" || u.User != nil || u.Path+u.RawQuery+u.Fragment != "" || strings.Contains(u.Host, "*") {
			return fmt.Errorf("expected an origin such as https://app.example.com, with no path or wildcard, not %q", typed)
		}
		f.MCPOrigins[i] = grant.Origin(u)
	}
	return nil
}

func (s *server) mcpConfig(budget *intake.Budget) mcp.Config {
	public, _ := url.Parse(s.cfg.PublicURL) // the setting has been validated
	return mcp.Config{Intake: budget, PublicURL: s.cfg.PublicURL, Captures: s.cfg.captures(), Origins: append([]string{grant.Origin(public)}, s.cfg.MCPOrigins...)}
}

// openRoutes returns the routes that take no API key. They read into the strangers' buffer.
func (s *server) openRoutes(budget *intake.Budget) map[string]http.Handler {
	routes := oauth.Routes(oauth.Config{Grants: s.core.Grants, Intake: budget, Log: s.log, ClientOf: s.clientOf})
	cfg := s.cfg.routes
	cfg.Providers, cfg.Bounces, cfg.Intake, cfg.Log = s.core.Providers, s.core.Bounces, budget, s.log
	cfg.Client = ingest.NewClient(s.cfg.dns)
	maps.Copy(routes, ingest.Routes(cfg))
	maps.Copy(routes, s.autoconfigRoutes())
	return routes
}
