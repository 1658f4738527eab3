package agent

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

var agentsByEmail = &db.Lookup[Agent]{
	SQL: `SELECT ` + columns + ` FROM agents WHERE email = ANY($1)`,
	Scan: func(row db.Row) (string, Agent, error) {
		a, err := scanAgent(row)
		if a.Connected || a.displaced {
			return connectedKey(a.AccountID, a.Email), a, err
		}
		return a.Email, a, err
	},
}

// connectedKey files a connected or displaced agent apart, since several accounts can have one with the same address.
func connectedKey(accountID, email string) string { return accountID + "\x00" + email }

// Directory is what one look at the agents found. It knows only the addresses that were asked for.
type Directory struct {
	byEmail map[string]Agent
	// standIn gets the mail for the operator's addresses on the shared domain, if no agent has those.
	standIn      Agent
	sharedDomain string
}

// spellings are the names under which an address may reach an agent, the exact one first.
func spellings(a string) []string {
	key := address.Key(a)
	return []string{key, address.Untagged(key)}
}

// Look reads the agents that these addresses may name.
func (s *Service) Look(ctx context.Context, addresses ...string) (d Directory, err error) {
	var emails []string
	for _, a := range addresses {
		emails = append(emails, spellings(a)...)
	}
	d.sharedDomain = s.SharedDomain
	if d.byEmail, err = agentsByEmail.Get(ctx, s.DB, emails...); err == nil && slices.ContainsFunc(addresses, d.isOperators) {
		d.standIn, err = s.OperatorsAgent(ctx)
	}
	return d, err
}

// Reached returns the live agent that mail for an address reaches. A tag is ignored. A connected
// agent is never reached, because nothing shows that the address is its owner's. Nor is one that only sends.
func (d Directory) Reached(to string) (Agent, bool) {
	for _, email := range spellings(to) {
		if a, exists := d.byEmail[email]; exists && a.DeletedAt == nil && !a.Connected && !a.SendOnly {
			return a, true
		}
	}
	if d.standIn.ID != "" && d.isOperators(to) {
		return d.standIn, true
	}
	return Agent{}, false
}

func (d Directory) isOperators(email string) bool {
	host, ok := hasOperatorsName(email)
	return ok && host == d.sharedDomain
}

// IsOwn reports whether an address is that of a live agent which the account is known to own.
func (d Directory) IsOwn(accountID, to string) bool {
	a, reached := d.Reached(to)
	if !reached {
		a = d.byEmail[address.Key(to)] // It may only send.
	}
	return a.AccountID == accountID && a.DeletedAt == nil && !a.Lapsed
}

// Resolve returns the live agent that a caller names, if the caller may reach it.
func (d Directory) Resolve(caller access.Caller, email string) (Agent, error) {
	return unlessTrashed(d.resolveAny(caller, email))
}

func unlessTrashed(a Agent, err error) (Agent, error) {
	if err == nil && a.DeletedAt != nil {
		return Agent{}, fault.NotFound.New("the agent %s is in the trash, with its mail", a.Email)
	}
	return a, err
}

// resolveAny takes another account's agent to be as good as missing.
func (d Directory) resolveAny(caller access.Caller, email string) (Agent, error) {
	email = address.Key(email)
	a, exists := d.byEmail[connectedKey(caller.AccountID, email)]
	if !exists {
		a, exists = d.byEmail[email]
	}
	switch {
	case !exists || a.AccountID != caller.AccountID:
		return Agent{}, errNoAgent()
	case caller.AgentID != "" && caller.AgentID != a.ID:
		return Agent{}, fault.Forbidden.New("this key reaches only the agent %s", caller.AgentEmail)
	default:
		return a, nil
	}
}

// Resolve looks one agent up, and is then Directory.Resolve.
func Resolve(ctx context.Context, q db.Querier, caller access.Caller, email string) (Agent, error) {
	return unlessTrashed(ResolveAny(ctx, q, caller, email))
}

// ResolveAny is Resolve for an agent that may be in the trash.
func ResolveAny(ctx context.Context, q db.Querier, caller access.Caller, email string) (Agent, error) {
	found, err := agentsByEmail.Get(ctx, q, address.Key(email))
	if err != nil {
		return Agent{}, err
	}
	return Directory{byEmail: found}.resolveAny(caller, email)
}

// Receiving returns the live agents that these addresses reach, by address as given.
func (s *Service) Receiving(ctx context.Context, addresses ...string) (map[string]Agent, error) {
	d, err := s.Look(ctx, addresses...)
	reached := map[string]Agent{}
	for _, to := range addresses {
		if a, ok := d.Reached(to); ok {
			reached[to] = a
		}
	}
	return reached, err
}

// OwnsDomain reports whether an agent's account speaks for its domain, as none does for the shared
// domain or for a connected mailbox's.
func (s *Service) OwnsDomain(a Agent) bool { return !a.Connected && a.Domain != s.SharedDomain }

// Home returns where the outbound gate "domain" lets a sender write: to its domain if its account owns
// that, and otherwise to the account's agents.
func (s *Service) Home(d Directory, sender Agent, recipients []string) (home protection.Home) {
	if s.OwnsDomain(sender) {
		return protection.Home{Domains: []string{sender.Domain, sender.RegisteredDomain}}
	}
	for _, to := range recipients {
		a, found := d.Reached(to)
		if !found {
			a, found = d.byEmail[connectedKey(sender.AccountID, address.Key(to))]
		}
		if found && a.AccountID == sender.AccountID && a.DeletedAt == nil {
			home.Agents = append(home.Agents, to)
		}
	}
	return home
}
