package access

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
)

// lastUsedPrecision is how stale last_used_at may be, so that a busy key does not cost a write on
// every request.
const lastUsedPrecision = time.Minute

// Authenticator turns API keys into identities. It caches nothing, so a revocation takes effect on
// the next request.
type Authenticator struct {
	DB           *db.DB
	Log          *slog.Logger
	recordingUse sync.Map // the ids of keys whose last_used_at is being written
}

// Authenticate checks a key, or an OAuth access token that has come through MCP.
func (a *Authenticator) Authenticate(ctx context.Context, secret string) (Identity, error) {
	if secret == "" {
		return Identity{}, fault.Unauthorized.New("send an API key as 'Authorization: Bearer <key>'")
	}
	if !strings.HasPrefix(secret, TokenPrefix) {
		return a.identify(ctx, keysByHash, "API key", hash(secret), secret)
	}
	if ctx.Value(throughMCPKey{}) == nil {
		return Identity{}, fault.Unauthorized.New("an OAuth access token works only at /mcp; use an API key here")
	}
	identity, err := a.identify(ctx, keysByToken, "access token", hash(secret), secret)
	if err == nil {
		identity.caller.Delegated, identity.caller.actor.Kind, identity.fingerprint = true, ByApp, nil
	}
	return identity, err
}

// storedKey is a key's row, and the time at which it was read.
type storedKey struct {
	Identity
	expiresAt, lastUsedAt, revokedAt *time.Time
	now                              time.Time
}

var keysByHash = &db.Lookup[storedKey]{
	SQL: `SELECT hash, id, scope, COALESCE(account_id, ''), COALESCE(agent_id, ''), COALESCE((SELECT email FROM agents WHERE id = k.agent_id), ''),
		name, member, permission, made_by, expires_at, last_used_at, revoked_at, (SELECT now FROM clock), ` + accountColumns("k.account_id") + `
		FROM api_keys k WHERE hash = ANY($1)`,
	Scan: func(row db.Row) (keyHash string, k storedKey, err error) {
		err = row.Scan(&keyHash, &k.caller.KeyID, &k.scope, &k.caller.AccountID, &k.caller.AgentID, &k.caller.AgentEmail,
			&k.caller.actor.KeyName, &k.caller.actor.Member, &k.caller.permission, &k.caller.madeBy,
			&k.expiresAt, &k.lastUsedAt, &k.revokedAt, &k.now, &k.caller.suspended, &k.caller.ReadsCapped)
		k.caller.actor.Kind, k.caller.actor.KeyID = ByKey, k.caller.KeyID
		if k.scope == ScopeAdmin {
			k.caller.actor.Kind = ByOperator
		} else if strings.HasPrefix(k.caller.KeyID, MemberPrefix) {
			k.caller.actor.Kind, k.caller.actor.KeyID = ByMember, ""
		}
		return keyHash, k, err
	},
}

func (a *Authenticator) identify(ctx context.Context, among *db.Lookup[storedKey], kind, keyHash, secret string) (Identity, error) {
	keys, err := among.Get(ctx, a.DB, keyHash)
	k, known := keys[keyHash]
	switch {
	case err != nil:
		return Identity{}, fmt.Errorf("look up the %s: %w", kind, err)
	case !known:
		return Identity{}, fault.Unauthorized.New("the %s is not valid", kind)
	case k.revokedAt != nil:
		return Identity{}, fault.Unauthorized.New("the %s has been revoked", kind)
	case k.expiresAt != nil && !k.now.Before(*k.expiresAt):
		return Identity{}, fault.Unauthorized.New("the %s has expired", kind)
	case k.lastUsedAt == nil || k.now.Sub(*k.lastUsedAt) >= lastUsedPrecision:
		a.recordUse(ctx, k.caller.KeyID, k.now)
	}
	k.caller.secret, k.fingerprint, k.caller.actor.ClientAddress = secret, Fingerprint(keyHash), ClientOf(ctx)
	return k.Identity, nil
}

// Recheck returns an error if the caller's key has been revoked or has expired. Long-lived requests
// call it, because they were authenticated only when they began.
func (a *Authenticator) Recheck(ctx context.Context, caller Caller) error {
	_, err := db.One(ctx, a.DB, db.Column[string], `SELECT id FROM api_keys
		WHERE id = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > (SELECT now FROM clock))`, caller.KeyID)
	if errors.Is(err, db.ErrNoRows) {
		return fault.Unauthorized.New("the API key has been revoked or has expired")
	}
	return err
}

// Topic returns the notification topic that is signalled when the key is revoked.
func Topic(keyID string) string { return "key/" + keyID }

// recordUse updates last_used_at, unless another request is already doing so. An error is only
// logged, because the request does not depend on it.
func (a *Authenticator) recordUse(ctx context.Context, keyID string, now time.Time) {
	if _, busy := a.recordingUse.LoadOrStore(keyID, true); busy {
		return
	}
	defer a.recordingUse.Delete(keyID)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := a.DB.Exec(ctx, `UPDATE api_keys SET last_used_at = $2 WHERE id = $1`, keyID, now); err != nil {
		a.Log.Debug("could not record a key's use", "key_id", keyID, "error", err)
	}
}

// Fingerprint is the hash of a key. A session stores it in order to check the key again later. It is
// safe to store, because Authenticate does not accept it as a key.
type Fingerprint []byte

// FingerprintOf returns a secret's fingerprint.
func FingerprintOf(secret string) Fingerprint { return Fingerprint(hash(secret)) }

// Recognise checks a key again by its fingerprint. The identity holds no secret.
func (a *Authenticator) Recognise(ctx context.Context, key Fingerprint) (Identity, error) {
	return a.identify(ctx, keysByHash, "API key", string(key), "")
}

// TokenPrefix begins every OAuth access token.
const TokenPrefix = "pm_oat_"

type throughMCPKey struct{}

// ThroughMCP marks the API requests that the MCP endpoint makes in process. Only these may carry an
// OAuth access token, and nothing that comes over the network can have the mark.
func ThroughMCP(ctx context.Context) context.Context {
	return context.WithValue(ctx, throughMCPKey{}, true)
}

var keysByToken = &db.Lookup[storedKey]{
	SQL: `SELECT t.hash, k.id, k.scope, k.account_id, COALESCE(k.agent_id, ''), COALESCE((SELECT email FROM agents WHERE id = k.agent_id), ''),
		k.name, k.member, k.permission, k.made_by, t.expires_at, k.last_used_at, k.revoked_at, (SELECT now FROM clock), ` + accountColumns("k.account_id") + `
		FROM oauth_access_tokens t JOIN api_keys k ON k.id = t.grant_id WHERE t.hash = ANY($1)`,
	Scan: keysByHash.Scan,
}
