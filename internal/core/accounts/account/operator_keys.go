package account

import (
	"context"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/db"
)

// isOperatorKey chooses the operator's rows of api_keys k that have not been revoked.
const isOperatorKey = `k.account_id IS NULL AND k.revoked_at IS NULL`

// CreateOperatorKeyRequest describes a new operator key.
type CreateOperatorKeyRequest struct {
	Name       string            `json:"name" maxLength:"200" doc:"Who or what holds it. The log of changes shows this."`
	Permission access.Permission `json:"permission,omitempty" enum:"full,read" doc:"By default, full."`
	ExpiresAt  *time.Time        `json:"expires_at,omitempty"`
}

// CreateOperatorKey issues a named key for /admin/v1 and the operator's console.
func (s *Service) CreateOperatorKey(ctx context.Context, op access.Operator, request CreateOperatorKeyRequest, once idempotency.Key) (key access.IssuedKey, err error) {
	grant := newKey{Name: strings.TrimSpace(request.Name), Permission: request.Permission}
	if grant.Name == "" {
		return key, fault.Invalid("body.name", "an operator key needs a name, by which the log of changes knows it")
	}
	err = once.DoSealed(ctx, s.Ledger, op.InPlaceOf(access.OperatorID), &key, func(_ context.Context, tx *ledger.Tx) (err error) {
		if grant.ExpiresAt, err = checkExpiry(tx.Now, request.ExpiresAt); err == nil {
			key = issue(tx, op.Actor(), grant)
		}
		return err
	})
	return key, err
}

// ListOperatorKeys returns the operator's keys that are not revoked, newest first.
func (s *Service) ListOperatorKeys(ctx context.Context, _ access.Operator, request page.Request) (page.Page[access.APIKey], error) {
	return page.Newest(ctx, s.DB, request, db.Fields[access.APIKey], "k.created_at", "k.id", selectKeys+isOperatorKey)
}

// RevokeOperatorKey revokes a named key, and so ends the sign-ins that it made or minted.
func (s *Service) RevokeOperatorKey(ctx context.Context, op access.Operator, keyID string) error {
	if keyID == access.AdminKeyID {
		return fault.Conflict.New("the admin key cannot be revoked; to replace it, start the server with another --admin-key")
	}
	return s.Ledger.ForAccount(ctx, access.OperatorID, func(ctx context.Context, tx *ledger.Tx) error {
		key, err := db.One(ctx, tx.Tx, db.Fields[access.APIKey], selectKeys+isOperatorKey+` AND k.id = $1`, keyID)
		if err == nil {
			revoke(tx, op.Actor(), "", key)
		}
		return fault.OrNotFound(err, "API key")
	})
}

// setAdminKey installs the key that the server was started with, and records it if it replaces another.
func setAdminKey(ctx context.Context, tx *ledger.Tx, secret string) error {
	hash := string(access.FingerprintOf(secret))
	replaced, err := db.Exists(ctx, tx.Tx, `api_keys WHERE id = $1 AND hash <> $2`, access.AdminKeyID, hash)
	tx.Exec(`INSERT INTO api_keys (id, hash, prefix, scope, name, created_at) VALUES ($1, $2, '', $3, 'admin key', $4)
		ON CONFLICT (id) DO UPDATE SET hash = excluded.hash`, access.AdminKeyID, hash, access.ScopeAdmin, tx.Now)
	if replaced {
		change.Record(tx.Tx, tx.Now, change.Entry{Action: change.KeyReplaced, Subject: access.AdminKeyID})
	}
	return err
}
