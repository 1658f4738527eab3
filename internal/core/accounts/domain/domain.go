// Package domain keeps claims on domain names.
//
// Any account may claim a name, and each claim has its own token. Only a verified claim keeps other
// accounts from that name, its parents and its subdomains, so the first to prove ownership wins.
// It stays verified only while that proof stays in DNS.
// Claiming and verifying lock the registrable domain, because every name that could conflict lies
// under it.
package domain

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/base/memory"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// Service holds the operations on domains.
type Service struct {
	DB           *db.DB
	Ledger       *ledger.Ledger
	Cores        *fair.Cores
	Vault        *vault.Vault
	Resolver     *net.Resolver
	SharedDomain string
	// MXHosts are where mail for this server arrives. A domain's MX records must name one of them.
	MXHosts []string
	// SPF is the record that domains are offered.
	SPF string
	// PublicURL is the base of our own unsubscribe links.
	PublicURL string

	signers memory.Cache[signer]
}

// claim is one account's row for a domain, with its DKIM key.
type claim struct {
	accountID     string
	name          string
	registrable   string
	token         string
	createdAt     time.Time
	verifiedAt    *time.Time
	lastCheckedAt *time.Time
	lastCheck     dnsCheck
	agents        int64
	key           dkimKey
	// receive is false if the domain's mail goes elsewhere.
	receive bool
	// vouched is true if the operator's word stands in for the proof.
	vouched                               bool
	ramped                                bool
	proofMissingSince, warnedAt, lapsedAt *time.Time
}

const selectClaims = `SELECT d.account_id, name, registrable, token, d.created_at, verified_at, last_checked_at, last_check,
	receive, vouched, proof_missing_since, warned_at, lapsed_at,
	(SELECT sending_ramp FROM plans WHERE code = (SELECT plan_code FROM accounts WHERE id = d.account_id)),
	(SELECT COUNT(*) FROM agents a WHERE a.account_id = d.account_id AND a.registered_domain = d.name AND a.deleted_at IS NULL),
	` + keyColumns + ` FROM domains d LEFT JOIN dkim_keys k ON k.account_id = d.account_id AND k.domain = d.name`

func scanClaim(row db.Row) (c claim, err error) {
	err = row.Scan(append([]any{&c.accountID, &c.name, &c.registrable, &c.token, &c.createdAt, &c.verifiedAt,
		&c.lastCheckedAt, db.JSON(&c.lastCheck), &c.receive, &c.vouched, &c.proofMissingSince, &c.warnedAt, &c.lapsedAt, &c.ramped, &c.agents}, c.key.fields()...)...)
	return c, err
}

// save writes what can change of a claim whose account is locked.
func (c claim) save(tx *ledger.Tx) {
	tx.Exec(`UPDATE domains SET verified_at = $3, last_checked_at = $4, last_check = $5, receive = $6, vouched = $7,
		proof_missing_since = $8, warned_at = $9, lapsed_at = $10 WHERE account_id = $1 AND name = $2`,
		c.accountID, c.name, c.verifiedAt, c.lastCheckedAt, db.JSON(c.lastCheck), c.receive, c.vouched, c.proofMissingSince, c.warnedAt, c.lapsedAt)
}

// overlaps reports whether a name is the claim's, or lies above or below it.
func (c claim) overlaps(name string) bool {
	return address.Within(name, c.name) || address.Within(c.name, name)
}

// standing is what the log of changes keeps of a claim.
type standing struct {
	Verified bool `json:"verified"`
	SendOnly bool `json:"send_only,omitempty"`
}

func (c claim) standing() *standing { return &standing{c.verifiedAt != nil, !c.receive} }

func (c claim) record(tx *ledger.Tx, by access.Actor, action change.Action, before, after *standing) {
	change.Record(tx.Tx, tx.Now, change.Entry{By: by, Action: action, AccountID: c.accountID, Subject: c.name, Before: before, After: after})
}

func find(ctx context.Context, q db.Querier, accountID, input string) (claim, error) {
	name, _ := address.Domain(input) // an invalid name matches nothing
	c, err := db.One(ctx, q, scanClaim, selectClaims+` WHERE d.account_id = $1 AND name = $2`, accountID, name)
	return c, fault.OrNotFound(err, "domain")
}

func (s *Service) reread(ctx context.Context, q db.Querier, c claim) (claim, error) {
	if c.accountID == "" {
		return s.sharedClaim(ctx, q)
	}
	return find(ctx, q, c.accountID, c.name)
}

func ignoreNotFound(err error) error {
	if fault.NotFound.Is(err) {
		return nil
	}
	return err
}

// viewWithKey returns the API's view of a claim, creating its DKIM key first if necessary. It passes
// on err, so that a caller can hand it the result of a lookup unchecked.
func (s *Service) viewWithKey(ctx context.Context, c claim, err error) (Domain, error) {
	if err == nil {
		c, err = s.ensureKey(ctx, c)
	}
	return s.view(c), err
}

// RegisterDomainRequest claims a domain.
type RegisterDomainRequest struct {
	Domain string `json:"domain" maxLength:"1024"`
	UpdateDomainRequest
}

// UpdateDomainRequest changes a domain. What it leaves out stays as it is.
type UpdateDomainRequest struct {
	Receive *bool `json:"receive,omitempty" doc:"False if its mail goes elsewhere: it is then verified without an MX record, and its agents only send. At first true."`
}

// Update changes one of the account's domains.
func (s *Service) Update(ctx context.Context, owner access.Owner, name string, request UpdateDomainRequest) (Domain, error) {
	c, err := find(ctx, s.DB, owner.AccountID, name)
	if err == nil {
		c, err = s.update(ctx, c, func(_ context.Context, tx *ledger.Tx, c *claim) error {
			request.apply(tx, owner, c)
			return nil
		})
	}
	return s.viewWithKey(ctx, c, err)
}

func (r UpdateDomainRequest) apply(tx *ledger.Tx, owner access.Owner, c *claim) {
	if r.Receive == nil || *r.Receive == c.receive {
		return
	}
	before := c.standing()
	c.receive = *r.Receive
	tx.Exec(`UPDATE agents SET send_only = $3 WHERE account_id = $1 AND registered_domain = $2`, c.accountID, c.name, !c.receive)
	c.record(tx, owner.Actor(), change.DomainUpdated, before, c.standing())
}

// Claim registers a name for the account. Claiming it again is free, and is an Update.
func (s *Service) Claim(ctx context.Context, owner access.Owner, request RegisterDomainRequest) (Domain, error) {
	fresh, err := s.newClaim(owner.AccountID, request.Domain)
	if err != nil {
		return Domain{}, err
	}
	var c claim
	err = s.underLock(ctx, fresh, func(ctx context.Context, tx *ledger.Tx) error {
		if c, err = find(ctx, tx.Tx, owner.AccountID, fresh.name); err == nil {
			request.apply(tx, owner, &c)
			c.save(tx)
		}
		if !fault.NotFound.Is(err) {
			return err
		}
		c = fresh
		c.createdAt, c.receive = tx.Now, request.Receive == nil || *request.Receive
		if err := cmp.Or(refuseIfTaken(ctx, tx.Tx, c), refuseBounceSubtree(ctx, tx.Tx, c)); err != nil {
			return err
		}
		if err := tx.Book.Take(owner.AccountID, ledger.Domains, 1); err != nil {
			return err
		}
		tx.Exec(`INSERT INTO domains (account_id, name, registrable, token, created_at, last_check, receive)
			VALUES ($1, $2, $3, $4, $5, '{}', $6)`, c.accountID, c.name, c.registrable, c.token, c.createdAt, c.receive)
		c.record(tx, owner.Actor(), change.DomainClaimed, nil, c.standing())
		c, err = find(ctx, tx.Tx, c.accountID, c.name)
		return err
	})
	return s.viewWithKey(ctx, c, err)
}

func (s *Service) newClaim(accountID, input string) (c claim, err error) {
	c = claim{accountID: accountID, token: id.Secret(16)}
	if c.name, err = address.Domain(input); err == nil {
		c.registrable, err = address.Registrable(c.name)
	}
	if err != nil {
		return c, fault.InvalidDomain.New("%.260q cannot be claimed: %v", input, err)
	}
	if address.Within(c.name, s.SharedDomain) {
		return c, fault.ReservedDomain.New("%s is the shared domain; create agents on it without claiming it", s.SharedDomain)
	}
	return c, nil
}

func (s *Service) underLock(ctx context.Context, c claim, apply func(context.Context, *ledger.Tx) error) error {
	return s.Ledger.Alone(ctx, ledger.Op{Name: c.registrable, Scopes: []ledger.Scope{{AccountID: c.accountID}}, Apply: apply})
}

func refuseIfTaken(ctx context.Context, q db.Querier, c claim) error {
	verified, err := db.All(ctx, q, db.Column[string],
		`SELECT name FROM domains WHERE registrable = $1 AND verified_at IS NOT NULL AND account_id <> $2`, c.registrable, c.accountID)
	if slices.ContainsFunc(verified, c.overlaps) {
		return fault.DomainTaken.New("another account has verified %s, or a name above or below it", c.name)
	}
	return err
}

// refuseBounceSubtree refuses a name at or below bounce.<domain> if the account has claimed that
// domain, because those names are reserved for return paths.
func refuseBounceSubtree(ctx context.Context, q db.Querier, c claim) error {
	var parents []string
	for _, name := range nameAndParents(c.name, c.registrable) {
		if parent, ok := strings.CutPrefix(name, "bounce."); ok {
			parents = append(parents, parent)
		}
	}
	owned, err := db.All(ctx, q, db.Column[string], `SELECT name FROM domains WHERE account_id = $1 AND name = ANY($2)`, c.accountID, parents)
	if len(owned) > 0 {
		return fault.ReservedDomain.New("bounce.%s and the names below it are reserved for return paths", owned[0])
	}
	return err
}

// nameAndParents returns a name and its parents, nearest first, down to its registrable domain.
func nameAndParents(name, registrable string) []string {
	names := []string{name}
	for len(name) > len(registrable) {
		_, name, _ = strings.Cut(name, ".")
		names = append(names, name)
	}
	return names
}

// Covering returns the account's nearest verified domain at or above a normalised name, and whether that only sends.
func Covering(ctx context.Context, q db.Querier, accountID, name string) (covering string, sendOnly bool, err error) {
	registrable, err := address.Registrable(name)
	if err != nil {
		return "", false, fault.InvalidDomain.New("%s cannot have agents: %v", name, err)
	}
	var verified bool
	err = q.Query(ctx, func(row db.Row) error { return row.Scan(&covering, &verified, &sendOnly) },
		`SELECT name, verified_at IS NOT NULL, NOT receive FROM domains WHERE account_id = $1 AND name = ANY($2)
		ORDER BY verified_at IS NULL, length(name) DESC LIMIT 1`, accountID, nameAndParents(name, registrable))
	switch {
	case err == nil && covering == "":
		return "", false, fault.DomainNotRegistered.New("this account has not claimed %s; claim it with POST /v1/domains", name)
	case err == nil && !verified:
		return "", false, fault.DomainNotVerified.New("%s is not verified; publish its DNS records, then POST /v1/domains/%[1]s/verify", covering)
	}
	return covering, sendOnly, err
}

// Receives reports whether a normalised name is at or under a domain that is or was verified for receiving.
func (s *Service) Receives(ctx context.Context, name string) (bool, error) {
	registrable, invalid := address.Registrable(name)
	if invalid != nil {
		return false, nil //nolint:nilerr // nobody can have claimed such a name
	}
	return db.Exists(ctx, s.DB, `domains WHERE registrable = $1 AND name = ANY($2) AND receive
		AND (verified_at IS NOT NULL OR lapsed_at IS NOT NULL)`, registrable, nameAndParents(name, registrable))
}

// Get returns one of the account's domains.
func (s *Service) Get(ctx context.Context, owner access.Owner, name string) (Domain, error) {
	c, err := find(ctx, s.DB, owner.AccountID, name)
	return s.viewWithKey(ctx, c, err)
}

// List returns the account's domains, newest first.
func (s *Service) List(ctx context.Context, owner access.Owner, request page.Request) (page.Page[Domain], error) {
	claims, err := page.Newest(ctx, s.DB, request, scanClaim, "d.created_at", "name", selectClaims+` WHERE d.account_id = $1`, owner.AccountID)
	return page.Map(claims, s.view), err
}

// Delete gives up a claim and frees its slot. It returns the normalised name.
func (s *Service) Delete(ctx context.Context, owner access.Owner, input string, once idempotency.Key) (name string, err error) {
	err = once.Do(ctx, s.Ledger, owner.AccountID, &name, func(ctx context.Context, tx *ledger.Tx) error {
		c, err := find(ctx, tx.Tx, owner.AccountID, input)
		if err != nil {
			return err
		}
		name = c.name
		switch agent, err := db.One(ctx, tx.Tx, db.Column[string],
			`SELECT email FROM agents WHERE account_id = $1 AND registered_domain = $2 LIMIT 1`, c.accountID, name); {
		case err == nil:
			return fault.DomainHasAgents.New("%s still has agents, such as %s; those in the trash count too, "+
				"so delete them with permanent=true", name, agent)
		case !errors.Is(err, db.ErrNoRows):
			return err
		}
		tx.Exec(`DELETE FROM domains WHERE account_id = $1 AND name = $2`, c.accountID, name)
		tx.Exec(`DELETE FROM dkim_keys WHERE account_id = $1 AND domain = $2`, c.accountID, name)
		tx.Book.Free(c.accountID, ledger.Domains, 1)
		c.record(tx, owner.Actor(), change.DomainDeleted, c.standing(), nil)
		return nil
	})
	return name, err
}
