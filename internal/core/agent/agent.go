// Package agent keeps agents: an address, an inbox, and the settings that bind it.
package agent

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/postmeter/postmeter/internal/core/access"
	"github.com/postmeter/postmeter/internal/core/domain"
	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/core/page"
	"github.com/postmeter/postmeter/internal/core/quota"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// Service holds the operations on agents.
type Service struct {
	DB           *db.DB
	Ledger       *quota.Ledger
	Domains      *domain.Service
	SharedDomain string
}

// Agent is an address with an inbox.
type Agent struct {
	ID        string `json:"-"`
	AccountID string `json:"-"`
	// Purging is set once a permanent deletion has begun.
	Purging bool `json:"-"`
	// The scans are known without the rest of the protection, because they run before the transaction.
	ScansInbound  bool `json:"-"`
	ScansOutbound bool `json:"-"`

	Email            string     `json:"email"`
	Name             string     `json:"name"`
	Domain           string     `json:"domain"`
	RegisteredDomain string     `json:"registered_domain"`
	DomainVerified   bool       `json:"domain_verified"`
	CreatedAt        time.Time  `json:"created_at"`
	DeletedAt        *time.Time `json:"deleted_at,omitempty"`
}

// Scope returns the agent's place in the ledger.
func (a Agent) Scope() quota.Scope { return quota.Scope{AccountID: a.AccountID, Agent: a.Email} }

const columns = `id, account_id, email, name, registered_domain, created_at, deleted_at, purging, scans_inbound, scans_outbound`

func (a *Agent) scan(row db.Row, more ...any) error {
	err := row.Scan(append([]any{&a.ID, &a.AccountID, &a.Email, &a.Name, &a.RegisteredDomain,
		&a.CreatedAt, &a.DeletedAt, &a.Purging, &a.ScansInbound, &a.ScansOutbound}, more...)...)
	// An agent is made only on a verified domain, which then cannot be deleted.
	a.Domain, a.DomainVerified = address.DomainOf(a.Email), true
	return err
}

func scanAgent(row db.Row) (a Agent, err error) {
	err = a.scan(row)
	return a, err
}

var agentsByEmail = &db.Lookup[Agent]{
	SQL: `SELECT ` + columns + ` FROM agents WHERE email = ANY($1)`,
	Scan: func(row db.Row) (string, Agent, error) {
		a, err := scanAgent(row)
		return a.Email, a, err
	},
}

func errNoAgent() error { return fault.NotFound.New("no such agent") }

// Resolve returns the live agent that a caller names, if the caller may reach it.
func Resolve(ctx context.Context, q db.Querier, caller access.Caller, email string) (Agent, error) {
	a, err := ResolveAny(ctx, q, caller, email)
	if err == nil && a.DeletedAt != nil {
		return Agent{}, errNoAgent()
	}
	return a, err
}

// ResolveAny is Resolve for an agent that may be in the trash. Another account's agent is as good as missing.
func ResolveAny(ctx context.Context, q db.Querier, caller access.Caller, email string) (Agent, error) {
	email = address.Key(email)
	agents, err := agentsByEmail.Get(ctx, q, email)
	switch a, exists := agents[email]; {
	case err != nil:
		return Agent{}, err
	case !exists || a.AccountID != caller.AccountID:
		return Agent{}, errNoAgent()
	case caller.AgentID != "" && caller.AgentID != a.ID:
		return Agent{}, fault.Forbidden.New("this key reaches only the agent %s", caller.AgentEmail)
	default:
		return a, nil
	}
}

// Receiving returns the live agents that these addresses reach, by address as given. A tag is
// ignored, and the shared domain's postmaster (RFC 5321 section 4.5.1) is the first account's oldest agent.
func (s *Service) Receiving(ctx context.Context, addresses ...string) (map[string]Agent, error) {
	candidates := func(a string) []string {
		key := address.Key(a)
		return []string{address.Untagged(key), key}
	}
	var emails []string
	for _, a := range addresses {
		emails = append(emails, candidates(a)...)
	}
	agents, err := agentsByEmail.Get(ctx, s.DB, emails...)
	byEmail := map[string]Agent{}
	if postmaster := "postmaster@" + s.SharedDomain; err == nil && slices.Contains(emails, postmaster) {
		err = s.DB.Query(ctx, func(row db.Row) (err error) {
			byEmail[postmaster], err = scanAgent(row)
			return err
		}, `SELECT `+columns+` FROM agents WHERE account_id = (SELECT first_account_id FROM installation) AND deleted_at IS NULL
			ORDER BY created_at, id LIMIT 1`)
	}
	for _, email := range emails {
		if a, exists := agents[email]; exists && a.DeletedAt == nil {
			byEmail[email] = a
		}
	}
	reached := map[string]Agent{}
	for _, a := range addresses {
		for _, email := range candidates(a) { // the exact address comes last, and wins
			if found, ok := byEmail[email]; ok {
				reached[a] = found
			}
		}
	}
	return reached, err
}

// Get returns one live agent.
func (s *Service) Get(ctx context.Context, caller access.Caller, email string) (Agent, error) {
	return Resolve(ctx, s.DB, caller, email)
}

// List returns the account's live agents, or those in its trash, newest first.
func (s *Service) List(ctx context.Context, owner access.Owner, trashed bool, request page.Request) (page.Page[Agent], error) {
	window, err := page.Open(request, "agents", owner.AccountID, trashed)
	if err != nil {
		return page.Page[Agent]{}, err
	}
	args := db.Args{owner.AccountID, trashed}
	query := `SELECT ` + columns + ` FROM agents WHERE account_id = $1 AND (deleted_at IS NOT NULL) = $2 AND NOT purging` +
		window.SQL(&args, "created_at", "id")
	agents, err := db.All(ctx, s.DB, scanAgent, query, args...)
	return page.Cut(window, agents, func(a Agent) page.Position { return page.Position{At: a.CreatedAt, Key: a.ID} }), err
}

// UpdateAgentRequest changes an agent. What it leaves out stays as it is.
type UpdateAgentRequest struct {
	Name *string `json:"name,omitempty" maxLength:"200" doc:"The display name in From."`
}

// Update renames an agent.
func (s *Service) Update(ctx context.Context, owner access.Owner, email string, request UpdateAgentRequest) (Agent, error) {
	return s.change(ctx, owner, email, func(tx *db.Tx, a *Agent) (err error) {
		if request.Name == nil {
			return nil
		}
		if a.Name, err = displayName(*request.Name); err == nil {
			tx.Exec(`UPDATE agents SET name = $2 WHERE id = $1`, a.ID, a.Name)
		}
		return err
	})
}

// change holds the account's lock, so no send is judged by the old settings once it returns.
func (s *Service) change(ctx context.Context, owner access.Owner, email string, apply func(*db.Tx, *Agent) error) (a Agent, err error) {
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, b *quota.Book) error {
		if a, err = Resolve(ctx, b.Tx, owner.Caller, email); err != nil {
			return err
		}
		return apply(b.Tx, &a)
	})
	return a, err
}

func displayName(typed string) (string, error) {
	if strings.ContainsFunc(typed, unicode.IsControl) {
		return "", fault.Invalid("body.name", "a name cannot hold a line break (CR or LF) or another control character")
	}
	return strings.TrimSpace(typed), nil
}
