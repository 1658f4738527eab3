package account

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/db"
)

// CreateAPIKeyRequest describes a new key.
type CreateAPIKeyRequest struct {
	Name       string            `json:"name,omitempty" maxLength:"200"`
	Scope      access.Scope      `json:"scope,omitempty" enum:"account,agent" doc:"By default, account."`
	AgentEmail string            `json:"agent_email,omitempty" doc:"The one agent that a key of scope agent reaches."`
	Permission access.Permission `json:"permission,omitempty" enum:"full,read,review" doc:"By default, full. A key with read changes nothing. An account key with review reaches only held mail, and decides on it."`
	ExpiresAt  *time.Time        `json:"expires_at,omitempty"`
}

// CreateKey issues a key for the caller's account or one of its agents.
func (s *Service) CreateKey(ctx context.Context, owner access.Owner, request CreateAPIKeyRequest, idempotencyKey idempotency.Key) (key access.IssuedKey, err error) {
	if owner.Delegated {
		return key, fault.Forbidden.New("a connected app cannot create API keys, which would outlive its grant; a person can, in the console")
	}
	err = idempotencyKey.DoSealed(ctx, s.Ledger, owner, &key, func(ctx context.Context, tx *ledger.Tx) error {
		grant, err := request.grant(ctx, tx, owner)
		if err = cmp.Or(err, owner.RequireStillAdmin(ctx, tx.Tx)); err == nil {
			err = takeKeySlot(ctx, tx, owner.AccountID)
		}
		if err == nil {
			key = issue(tx, owner.Actor(), grant)
		}
		return err
	})
	return key, err
}

// newKey says what a new key is for.
type newKey struct {
	AccountID  string // empty for an operator key
	AgentID    string // empty for an account key
	AgentEmail string
	Name       string
	Permission access.Permission // Full if empty
	ExpiresAt  *time.Time
	MadeBy     string // see Caller.Holder; empty unless a model asks for the key
}

// shownDigits is how much of a key's secret part is kept, for telling keys apart.
const shownDigits = 8

func issue(tx *ledger.Tx, by access.Actor, wanted newKey) access.IssuedKey {
	scope := access.Caller{AgentID: wanted.AgentID}.Scope()
	if wanted.AccountID == "" {
		scope = access.ScopeAdmin
	}
	secret := access.NewSecret(scope)
	key := access.APIKey{
		ID: id.New("key"), Name: wanted.Name, KeyPrefix: secret[:strings.LastIndex(secret, "_")+1+shownDigits], Scope: scope,
		Permission: cmp.Or(wanted.Permission, access.Full), AgentEmail: wanted.AgentEmail, Member: by.Member, CreatedAt: tx.Now, ExpiresAt: wanted.ExpiresAt,
	}
	tx.Exec(`INSERT INTO api_keys (id, hash, prefix, scope, account_id, agent_id, name, created_at, expires_at, permission, made_by, member)
		VALUES ($1, $2, $3, $4, NULLIF($5, ''), NULLIF($6, ''), $7, $8, $9, $10, $11, $12)`,
		key.ID, string(access.FingerprintOf(secret)), key.KeyPrefix, scope, wanted.AccountID, wanted.AgentID,
		key.Name, tx.Now, key.ExpiresAt, key.Permission, wanted.MadeBy, key.Member)
	change.Record(tx.Tx, tx.Now, change.Entry{By: by, Action: change.KeyCreated, AccountID: wanted.AccountID, Subject: key.ID, After: key})
	return access.IssuedKey{APIKey: key, Key: secret}
}

func checkExpiry(now time.Time, typed *time.Time) (*time.Time, error) {
	if typed == nil {
		return nil, nil
	}
	at := typed.UTC().Truncate(time.Microsecond)
	if !at.After(now) || at.Year() > 9999 {
		return nil, fault.InvalidExpiresAt.New("expires_at must be in the future, and before the year 10000")
	}
	return &at, nil
}

func (r CreateAPIKeyRequest) grant(ctx context.Context, tx *ledger.Tx, owner access.Owner) (newKey, error) {
	expiresAt, err := checkExpiry(tx.Now, r.ExpiresAt)
	grant := newKey{AccountID: owner.AccountID, Name: strings.TrimSpace(r.Name), Permission: r.Permission, ExpiresAt: expiresAt}
	if owner.ByModel {
		grant.MadeBy = owner.Holder()
	}
	switch {
	case err != nil:
		return grant, err
	case r.Scope == access.ScopeAgent && r.Permission == access.Review:
		return grant, fault.InvalidScope.New("only an account key can review; an agent must not approve its own mail")
	case r.Scope == access.ScopeAgent && r.AgentEmail == "":
		return grant, fault.Invalid("body.agent_email", "a key of scope agent needs agent_email")
	case r.Scope != access.ScopeAgent && r.AgentEmail != "":
		return grant, fault.InvalidScope.New(`agent_email needs "scope": "agent"; without it the key would reach the whole account`)
	case r.Scope != access.ScopeAgent:
		return grant, nil
	}
	a, err := agent.Resolve(ctx, tx.Tx, owner.Caller, r.AgentEmail)
	grant.AgentID, grant.AgentEmail = a.ID, a.Email
	return grant, err
}

// ReplaceKey issues an account key for an owner who has lost theirs.
func (s *Service) ReplaceKey(ctx context.Context, op access.Operator, accountID, name string) (key access.IssuedKey, err error) {
	err = s.Ledger.ForAccount(ctx, accountID, func(_ context.Context, tx *ledger.Tx) error {
		if err := tx.Book.RequireLive(accountID); err != nil {
			return err
		}
		tx.Book.TakeEvenOverCap(accountID, ledger.APIKeys, 1)
		key = issue(tx, op.Actor(), newKey{AccountID: accountID, Name: strings.TrimSpace(name)})
		return nil
	})
	return key, err
}

// isOwnKey chooses the rows of api_keys k that the account $1 lists.
const isOwnKey = `k.account_id = $1 AND k.revoked_at IS NULL AND NOT k.delegated`

const selectKeys = `SELECT k.id, k.name, k.prefix, k.scope, k.permission, COALESCE(a.email, ''), k.member,
		k.created_at, k.expires_at, k.last_used_at, a.deleted_at IS NOT NULL
	FROM api_keys k LEFT JOIN agents a ON a.id = k.agent_id WHERE `

// ListKeys returns the account's keys that are not revoked, newest first.
func (s *Service) ListKeys(ctx context.Context, owner access.Owner, request page.Request) (page.Page[access.APIKey], error) {
	return page.Newest(ctx, s.DB, request, db.Fields[access.APIKey], "k.created_at", "k.id", selectKeys+isOwnKey, owner.AccountID)
}

// RevokeKey revokes one of the account's keys.
func (s *Service) RevokeKey(ctx context.Context, owner access.Owner, keyID string) error {
	return s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		key, err := db.One(ctx, tx.Tx, db.Fields[access.APIKey], selectKeys+isOwnKey+` AND k.id = $2`, owner.AccountID, keyID)
		if err == nil {
			tx.Book.Free(owner.AccountID, ledger.APIKeys, 1)
			revoke(tx, owner.Actor(), owner.AccountID, key)
		}
		return fault.OrNotFound(err, "API key")
	})
}

// RevokeMadeBy ends the keys and grants of one of a locked account's members, and the key through which they act unless that is spared.
func RevokeMadeBy(ctx context.Context, tx *ledger.Tx, owner access.Owner, member, sparedID string) error {
	keys, err := db.All(ctx, tx.Tx, db.Fields[access.APIKey], selectKeys+isOwnKey+` AND k.member = $2`, owner.AccountID, member)
	if err != nil {
		return err
	}
	for _, key := range keys {
		tx.Book.Free(owner.AccountID, ledger.APIKeys, 1)
		revoke(tx, owner.Actor(), owner.AccountID, key)
	}
	ids, err := db.All(ctx, tx.Tx, db.Column[string], `DELETE FROM api_keys WHERE account_id = $1 AND delegated AND member = $2 AND id <> $3 RETURNING id`,
		owner.AccountID, member, sparedID)
	for _, keyID := range ids {
		tx.Signal(access.Topic(keyID))
	}
	return err
}

// revoke signals every server, so that sockets opened with the key close too.
func revoke(tx *ledger.Tx, by access.Actor, accountID string, key access.APIKey) {
	tx.Exec(`UPDATE api_keys SET revoked_at = $2 WHERE id = $1`, key.ID, tx.Now)
	tx.Signal(access.Topic(key.ID))
	change.Record(tx.Tx, tx.Now, change.Entry{By: by, Action: change.KeyRevoked, AccountID: accountID, Subject: key.ID, Before: key})
}

// revokedKeysKept is how many revoked keys an account's rows still recognise as such.
const revokedKeysKept = 100

// takeKeySlot counts a new key against max_api_keys. Expired keys stay listed until their slots are
// needed. Revoked ones hold no slot, so the oldest are deleted here, which bounds the table.
func takeKeySlot(ctx context.Context, tx *ledger.Tx, accountID string) error {
	if !tx.Book.Fits(accountID, ledger.APIKeys, 1) {
		expired, err := db.All(ctx, tx.Tx, db.Column[string],
			`DELETE FROM api_keys WHERE account_id = $1 AND `+access.CountedKey+` AND expires_at <= $2 RETURNING id`, accountID, tx.Now)
		if err != nil {
			return err
		}
		tx.Book.Free(accountID, ledger.APIKeys, int64(len(expired)))
	}
	const revoked = `FROM api_keys WHERE account_id = $1 AND revoked_at IS NOT NULL`
	tx.Exec(`DELETE `+revoked+` AND id NOT IN (SELECT id `+revoked+` ORDER BY revoked_at DESC, id DESC LIMIT $2)`, accountID, revokedKeysKept)
	return tx.Book.Take(accountID, ledger.APIKeys, 1)
}
