package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

var (
	slugPattern      = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,38}[a-z0-9]$`)
	localPartPattern = regexp.MustCompile(`^[a-z0-9_+'-]+(\.[a-z0-9_+'-]+)*$`)
)

// CreateAgentRequest describes a new agent.
type CreateAgentRequest struct {
	Email     *string `json:"email,omitempty" maxLength:"320" doc:"An address on the shared domain, or on or below a verified one. By default an unguessable one on the shared domain."`
	Name      string  `json:"name,omitempty" maxLength:"200" doc:"The display name in From."`
	ExpiresIn *int64  `json:"expires_in,omitempty" minimum:"1" maximum:"31536000" doc:"Seconds until the agent is deleted for good, with its mail and keys; at most 365 days. By default it stays."`
}

// Create makes an agent, which takes a slot.
func (s *Service) Create(ctx context.Context, owner access.Owner, request CreateAgentRequest, key idempotency.Key) (created Agent, err error) {
	draft, err := s.draft(owner.AccountID, request)
	if err == nil {
		err = cmp.Or(s.refuseReserved(ctx, draft), s.requireReachable(ctx, draft))
	}
	if err != nil {
		err = key.ReplayOr(ctx, s.DB, owner.AccountID, &created, err)
		return created, err
	}
	err = key.Do(ctx, s.Ledger, owner.AccountID, &created, func(ctx context.Context, tx *ledger.Tx) error {
		created = draft
		if request.ExpiresIn != nil {
			created.ExpiresAt = new(tx.Now.Add(time.Duration(*request.ExpiresIn) * time.Second))
		}
		if err := s.cover(ctx, tx.Tx, &created); err != nil {
			return err
		}
		if err := insert(ctx, tx, &created); err != nil {
			return err
		}
		return superviseNew(ctx, tx, owner, created)
	})
	return created, err
}

// cover finds the account's verified domain that an agent is on or below.
func (s *Service) cover(ctx context.Context, q db.Querier, a *Agent) (err error) {
	if a.Domain != s.SharedDomain {
		a.RegisteredDomain, a.SendOnly, err = domain.Covering(ctx, q, a.AccountID, a.Domain)
	}
	return err
}

// requireReachable refuses an address that mail would not reach. It asks DNS, so it runs before the transaction.
func (s *Service) requireReachable(ctx context.Context, a Agent) error {
	if err := s.cover(ctx, s.DB, &a); err != nil || a.Domain == a.RegisteredDomain || a.SendOnly {
		return err
	}
	return s.Domains.RequireMX(ctx, a.Domain)
}

// CreateFirst makes the agent of a new installation.
func (s *Service) CreateFirst(ctx context.Context, tx *ledger.Tx, accountID string) (Agent, error) {
	a, err := s.draft(accountID, CreateAgentRequest{Email: new("hello@" + s.SharedDomain)})
	if err == nil {
		err = insert(ctx, tx, &a)
	}
	return a, err
}

func (s *Service) draft(accountID string, request CreateAgentRequest) (Agent, error) {
	name, err := displayName(request.Name)
	if err != nil {
		return Agent{}, err
	}
	if request.Email == nil {
		request.Email = new("agent-" + rand.Text() + "@" + s.SharedDomain)
	}
	email := address.Key(*request.Email)
	local, host := address.Split(email)
	_, malformed := address.Parse(email)
	switch shared := host == s.SharedDomain; {
	case host == "":
		return Agent{}, fault.Invalid("body.email", "expected a whole address, such as bot@%s, or none to have one made up", s.SharedDomain)
	case shared && !slugPattern.MatchString(local):
		return Agent{}, fault.InvalidSlug.New("on %s a name has 2 to 40 letters, digits and hyphens, with no hyphen at either end", host)
	case malformed != nil:
		return Agent{}, fault.Invalid("body.email", "%v", malformed)
	case !localPartPattern.MatchString(local) || strings.HasPrefix(local, "+"):
		return Agent{}, fault.Invalid("body.email", "before the @ an agent's address holds only letters, digits and . _ + ' -")
	case !shared && address.Within(host, s.SharedDomain):
		return Agent{}, fault.ReservedDomain.New("names below the shared domain cannot have agents; use %s itself", s.SharedDomain)
	}
	return Agent{
		ID: id.New("agt"), AccountID: accountID, Email: email, Name: name,
		Domain: host, RegisteredDomain: host, DomainVerified: true,
	}, nil
}

// insert lets the unique indexes settle a race for the address between accounts.
func insert(ctx context.Context, tx *ledger.Tx, a *Agent) error {
	a.CreatedAt = tx.Now
	_, err := db.One(ctx, tx.Tx, db.Column[string],
		`INSERT INTO agents (id, account_id, email, name, registered_domain, protection, created_at, connected, expires_at, send_only)
		VALUES ($1, $2, $3, $4, $5, '{}', $6, $7, $8, $9) ON CONFLICT DO NOTHING RETURNING id`,
		a.ID, a.AccountID, a.Email, a.Name, a.RegisteredDomain, a.CreatedAt, a.Connected, a.ExpiresAt, a.SendOnly)
	if err == nil {
		if err := refuseIfKept(ctx, tx, a); err != nil {
			return err
		}
		return tx.Book.Take(a.AccountID, ledger.Agents, 1)
	}
	if !errors.Is(err, db.ErrNoRows) {
		return err
	}
	switch own, err := ResolveAny(ctx, tx.Tx, access.Caller{AccountID: a.AccountID}, a.Email); {
	case err != nil && !fault.NotFound.Is(err):
		return err
	case own.Purging:
		return errPurging(own)
	case own.DeletedAt != nil:
		return fault.AddressInTrash.New("%s is in the trash; restore it, or delete it with permanent=true", a.Email)
	}
	return errTaken(a.Email)
}

func errTaken(email string) error { return fault.AgentTaken.New("the address %s is taken", email) }

func errPurging(a Agent) error {
	return fault.PurgeInProgress.New("%s is being deleted for good; its address is free once that ends", a.Email)
}

// DraftConnected checks the address and name of an agent for a mailbox elsewhere. Any address will
// do, because such an agent takes nothing from whoever owns it: see Directory.Reached.
func (s *Service) DraftConnected(accountID, email, name string) (Agent, error) {
	name, err := displayName(name)
	if err != nil {
		return Agent{}, err
	}
	mailbox, err := address.Parse(email)
	if err != nil {
		return Agent{}, fault.Invalid("body.email", "%v", err)
	}
	email = address.Key(mailbox.Address)
	return Agent{ID: id.New("agt"), AccountID: accountID, Email: email, Name: name, Domain: address.DomainOf(email), Connected: true}, nil
}

// EnsureConnected stores a draft from DraftConnected, unless the account has that agent already. It returns the agent's id.
func (s *Service) EnsureConnected(ctx context.Context, tx *ledger.Tx, draft Agent) (string, error) {
	switch existing, err := Resolve(ctx, tx.Tx, access.Caller{AccountID: draft.AccountID}, draft.Email); {
	case err == nil && existing.Connected:
		if draft.Name != "" {
			tx.Exec(`UPDATE agents SET name = $2 WHERE id = $1`, existing.ID, draft.Name)
		}
		return existing.ID, nil
	case err != nil && !fault.NotFound.Is(err):
		return "", err
	}
	return draft.ID, insert(ctx, tx, &draft)
}
