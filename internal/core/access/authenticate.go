package access

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/db"
)

// lastUsedPrecision keeps a busy key from costing a write on every request.
const lastUsedPrecision = time.Minute

// Authenticator turns keys into identities. It caches nothing, so a revocation binds at once.
type Authenticator struct {
	DB       *db.DB
	Log      *slog.Logger
	touching sync.Map
}

// Authenticate checks a key.
func (a *Authenticator) Authenticate(ctx context.Context, secret string) (Identity, error) {
	if secret == "" {
		return Identity{}, fault.Unauthorized.New("send an API key as 'Authorization: Bearer <key>'")
	}
	return a.identify(ctx, hash(secret), secret)
}

func (a *Authenticator) identify(ctx context.Context, keyHash []byte, secret string) (Identity, error) {
	var now time.Time
	var expiresAt, lastUsedAt, revokedAt *time.Time
	identity, err := db.One(ctx, a.DB, func(row db.Row) (Identity, error) {
		i := Identity{caller: Caller{secret: secret}}
		err := row.Scan(&i.caller.KeyID, &i.scope, &i.caller.AccountID, &i.caller.AgentID, &i.caller.AgentEmail,
			&expiresAt, &lastUsedAt, &revokedAt, &now)
		return i, err
	}, `SELECT k.id, k.scope, COALESCE(k.account_id, ''), COALESCE(k.agent_id, ''), COALESCE(a.email, ''),
			k.expires_at, k.last_used_at, k.revoked_at, (SELECT now FROM clock)
		FROM api_keys k LEFT JOIN agents a ON a.id = k.agent_id WHERE k.hash = $1`, keyHash)
	switch {
	case errors.Is(err, db.ErrNoRows):
		return Identity{}, fault.Unauthorized.New("the API key is not valid")
	case err != nil:
		return Identity{}, fmt.Errorf("look up the API key: %w", err)
	case revokedAt != nil:
		return Identity{}, fault.Unauthorized.New("the API key has been revoked")
	case expiresAt != nil && !now.Before(*expiresAt):
		return Identity{}, fault.Unauthorized.New("the API key has expired")
	case lastUsedAt == nil || now.Sub(*lastUsedAt) >= lastUsedPrecision:
		a.touch(ctx, identity.caller.KeyID, now)
	}
	return identity, nil
}

// Recheck refuses a caller whose key has ended since a long request began.
func (a *Authenticator) Recheck(ctx context.Context, caller Caller) error {
	_, err := db.One(ctx, a.DB, db.Column[string], `SELECT id FROM api_keys
		WHERE id = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > (SELECT now FROM clock))`, caller.KeyID)
	if errors.Is(err, db.ErrNoRows) {
		return fault.Unauthorized.New("the API key has been revoked or has expired")
	}
	return err
}

// Topic is signalled when a key is revoked.
func Topic(keyID string) string { return "key/" + keyID }

// touch records a key's use. Failing to is no reason to fail the request.
func (a *Authenticator) touch(ctx context.Context, keyID string, now time.Time) {
	if _, busy := a.touching.LoadOrStore(keyID, true); busy {
		return
	}
	defer a.touching.Delete(keyID)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := a.DB.Exec(ctx, `UPDATE api_keys SET last_used_at = $2 WHERE id = $1`, keyID, now); err != nil {
		a.Log.Debug("could not record a key's use", "key_id", keyID, "error", err)
	}
}
