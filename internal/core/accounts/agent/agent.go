// Package agent keeps agents: an address, an inbox, and the settings that bind it.
package agent

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// Service holds the operations on agents.
type Service struct {
	DB           *db.DB
	Ledger       *ledger.Ledger
	Domains      *domain.Service
	SharedDomain string
	// ReservedNames are those that the operator keeps on the shared domain, beside the role names.
	ReservedNames []string
	// OperatorAccount, if set, takes the first account's place as the one that has those names.
	OperatorAccount string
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
	// Organize is set on a connected agent that may change its mailbox.
	Organize bool `json:"-"`
	aliases  string
	// planScan is how strictly its account's plan has outgoing mail screened.
	planScan protection.Scan
	// Lapsed is set while its domain is no longer verified, and displaced once another account has verified that.
	Lapsed    bool `json:"-"`
	displaced bool

	Email            string     `json:"email"`
	Name             string     `json:"name"`
	Domain           string     `json:"domain"`
	RegisteredDomain string     `json:"registered_domain"`
	DomainVerified   bool       `json:"domain_verified"`
	Connected        bool       `json:"connected,omitempty" doc:"True if the address is that of a mailbox elsewhere, through which alone its mail comes and goes."`
	SendOnly         bool       `json:"send_only,omitempty" doc:"True if its domain's mail goes elsewhere, so that it receives none."`
	CreatedAt        time.Time  `json:"created_at"`
	ExpiresAt        *time.Time `json:"expires_at,omitempty" doc:"When the agent is deleted for good, with its mail and keys."`
	RetentionDays    *int64     `json:"retention_days,omitempty" doc:"Its older mail is deleted for good. The account's retention binds instead if that is shorter."`
	DeletedAt        *time.Time `json:"deleted_at,omitempty"`
}

// Scope returns the agent's place in the ledger.
func (a Agent) Scope() ledger.Scope { return ledger.Scope{AccountID: a.AccountID, Agent: a.Email} }

const columns = `id, account_id, email, name, registered_domain, created_at, expires_at, deleted_at, purging, scans_inbound, scans_outbound,
	connected, retention_days, organize, aliases, send_only, lapsed, displaced, (SELECT p.outbound_scan ` + ofOwnAccount + `)`

// ofOwnAccount is the rest of a query that reads an agent's account a and its plan p.
const ofOwnAccount = `FROM accounts a JOIN plans p ON p.code = a.plan_code WHERE a.id = agents.account_id`

func (a *Agent) scan(row db.Row, more ...any) error {
	err := row.Scan(append([]any{&a.ID, &a.AccountID, &a.Email, &a.Name, &a.RegisteredDomain,
		&a.CreatedAt, &a.ExpiresAt, &a.DeletedAt, &a.Purging, &a.ScansInbound, &a.ScansOutbound, &a.Connected, &a.RetentionDays,
		&a.Organize, &a.aliases, &a.SendOnly, &a.Lapsed, &a.displaced, (*string)(&a.planScan.Sensitivity)}, more...)...)
	a.ScansOutbound = a.ScansOutbound || a.planScan.IsOn()
	// Any other agent is made only on a verified domain, which then cannot be deleted.
	a.Domain, a.DomainVerified = address.DomainOf(a.Email), !a.Connected && !a.Lapsed
	return err
}

func scanAgent(row db.Row) (a Agent, err error) {
	err = a.scan(row)
	return a, err
}

// ReceivesHere reports whether mail for the agent's address is known to belong on this server.
func (a Agent) ReceivesHere() bool { return !a.Connected && !a.SendOnly && !a.Lapsed }

// RequireProven refuses a send by an agent whose domain has lapsed.
func (a Agent) RequireProven() error {
	if a.Lapsed {
		return fault.DomainNotVerified.New("%s is no longer verified, so its agents cannot send; publish its ownership record, "+
			"then POST /v1/domains/%[1]s/verify", a.RegisteredDomain)
	}
	return nil
}

func errNoAgent() error { return fault.NotFound.New("no such agent") }

// Get returns one live agent.
func (s *Service) Get(ctx context.Context, caller access.Caller, email string) (Agent, error) {
	return Resolve(ctx, s.DB, caller, email)
}

// List returns the account's live agents, or those in its trash, newest first.
func (s *Service) List(ctx context.Context, owner access.Owner, trashed bool, request page.Request) (page.Page[Agent], error) {
	return page.Newest(ctx, s.DB, request, scanAgent, "created_at", "id",
		`SELECT `+columns+` FROM agents WHERE account_id = $1 AND (deleted_at IS NOT NULL) = $2 AND NOT purging`, owner.AccountID, trashed)
}

// UpdateAgentRequest changes an agent. What it leaves out stays as it is.
type UpdateAgentRequest struct {
	Name *string `json:"name,omitempty" maxLength:"200" doc:"The display name in From."`

	RetentionDays ledger.Cap `json:"retention_days,omitzero" doc:"Delete its mail for good once it is older than this, 1 to 36500; null stops that. It cannot lengthen the account's retention."`
}

// Update changes an agent's name or retention.
func (s *Service) Update(ctx context.Context, owner access.Owner, email string, request UpdateAgentRequest) (Agent, error) {
	return s.update(ctx, owner, email, func(tx *ledger.Tx, a *Current) (err error) {
		if days := request.RetentionDays; days.Set {
			if err := ledger.CheckRetention("body", days); err != nil {
				return err
			}
			type retention struct {
				Days *int64 `json:"retention_days"`
			}
			a.recordChange(tx, owner, change.RetentionUpdated, retention{a.RetentionDays}, retention{days.Max})
			a.RetentionDays = days.Max
			tx.Exec(`UPDATE agents SET retention_days = $2 WHERE id = $1`, a.ID, a.RetentionDays)
		}
		if request.Name == nil {
			return nil
		}
		if a.Name, err = displayName(*request.Name); err == nil {
			tx.Exec(`UPDATE agents SET name = $2 WHERE id = $1`, a.ID, a.Name)
		}
		return err
	})
}

// update holds the account's lock, so no send is judged by the old settings once it returns.
func (s *Service) update(ctx context.Context, owner access.Owner, email string, apply func(*ledger.Tx, *Current) error) (Agent, error) {
	var c Current
	err := s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
		if c, err = current(ctx, tx.Tx, owner.Caller, email); err != nil {
			return err
		}
		return apply(tx, &c)
	})
	return c.Agent, err
}

func (a Agent) recordChange(tx *ledger.Tx, owner access.Owner, action change.Action, before, after any) {
	change.RecordIfDifferent(tx.Tx, tx.Now, change.Entry{By: owner.Actor(), Action: action, AccountID: a.AccountID, Subject: a.Email, Before: before, After: after})
}

func displayName(typed string) (string, error) {
	if strings.ContainsFunc(typed, unicode.IsControl) {
		return "", fault.Invalid("body.name", "a name cannot hold a line break (CR or LF) or another control character")
	}
	return strings.TrimSpace(typed), nil
}
