// Package grant is the OAuth 2.1 authorization server for MCP: clients, a person's consent, and the
// tokens that follow from it.
//
// A grant acts through a key of its own, so scopes and revocation are those of package access. Codes,
// tokens and client secrets are stored only as hashes. A transaction that changes a grant locks its
// key first, which is the order in which a deletion cascades.
//
// It uses no OAuth framework, because nearly all of it is what one leaves to its user: storage, consent,
// and a refresh that can be repeated on any server.
package grant

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/base/memory"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
)

// Scope is the one OAuth scope. The person chooses what a grant reaches, so the scopes that a client
// asks for are ignored (RFC 6749 section 3.3).
const Scope = "mail"

const secretBytes = 32

// The errors of RFC 6749, 7591 and 8707. Their messages never quote the request, because an
// error_description may hold only some ASCII characters.
var (
	InvalidClient           = fault.Code{Name: "invalid_client", Status: http.StatusUnauthorized}
	invalidGrant            = fault.Code{Name: "invalid_grant", Status: http.StatusBadRequest}
	invalidTarget           = fault.Code{Name: "invalid_target", Status: http.StatusBadRequest}
	invalidRedirectURI      = fault.Code{Name: "invalid_redirect_uri", Status: http.StatusBadRequest}
	invalidClientMetadata   = fault.Code{Name: "invalid_client_metadata", Status: http.StatusBadRequest}
	unsupportedGrantType    = fault.Code{Name: "unsupported_grant_type", Status: http.StatusBadRequest}
	unsupportedResponseType = fault.Code{Name: "unsupported_response_type", Status: http.StatusBadRequest}
	accessDenied            = fault.Code{Name: "access_denied", Status: http.StatusForbidden}
)

// Service holds the operations on clients and grants.
type Service struct {
	DB     *db.DB
	Ledger *ledger.Ledger
	// Guard judges the hosts of client metadata documents.
	Guard guard.Guard
	// Issuer is the server's public URL.
	Issuer string

	documents memory.Cache[cachedClient] // failures are not kept
	fetching  atomic.Int32
}

// Resource returns the URL of the MCP endpoint, the one place where tokens work.
func (s *Service) Resource() string { return s.Issuer + "/mcp" }

// Grant is a person's consent that a client may use MCP as one agent or as the whole account.
type Grant struct {
	ID           string       `json:"id"`
	ClientID     string       `json:"client_id"`
	ClientName   string       `json:"client_name" doc:"As the client gave it; nothing proves it."`
	RedirectHost string       `json:"redirect_host"`
	Scope        access.Scope `json:"scope"`
	AgentEmail   string       `json:"agent_email,omitempty"`
	CreatedAt    time.Time    `json:"created_at"`
	LastUsedAt   *time.Time   `json:"last_used_at,omitempty"`
}

// List returns the account's grants that are in force, newest first. It includes one whose code has
// not been used yet, so that a mistaken consent can be taken back at once.
func (s *Service) List(ctx context.Context, owner access.Owner, request page.Request) (page.Page[Grant], error) {
	return page.Newest(ctx, s.DB, request, func(row db.Row) (g Grant, err error) {
		var redirect RedirectURI
		err = row.Scan(&g.ID, &g.ClientID, &g.ClientName, (*string)(&redirect), &g.Scope, &g.AgentEmail, &g.CreatedAt, &g.LastUsedAt)
		g.RedirectHost = redirect.Host()
		return g, err
	}, "g.created_at", "g.id", `SELECT g.id, g.client_id, k.name, g.redirect_uri, k.scope, COALESCE(a.email, ''), g.created_at, k.last_used_at
		FROM oauth_grants g JOIN api_keys k ON k.id = g.id LEFT JOIN agents a ON a.id = k.agent_id
		WHERE g.account_id = $1 AND g.expires_at > (SELECT now FROM clock)`, owner.AccountID)
}

// revokedApp is what the log of changes keeps of a grant that has ended.
type revokedApp struct {
	Name   string `json:"client_name"`
	Reason string `json:"revoked_because,omitempty"`
}

// Revoke ends one of the account's grants.
func (s *Service) Revoke(ctx context.Context, owner access.Owner, grantID string) error {
	return s.DB.Write(ctx, func(tx *db.Tx) error {
		var before revokedApp
		var now time.Time
		err := db.Into(ctx, tx, []any{&before.Name, &now}, `SELECT name, (SELECT now FROM clock) FROM api_keys
			WHERE id = $1 AND account_id = $2 AND `+db.ExistsByIndex(`oauth_grants WHERE oauth_grants.id = $1`)+` FOR UPDATE`, grantID, owner.AccountID)
		if err == nil {
			revoke(tx, grantID)
			change.Record(tx, now, change.Entry{By: owner.Actor(), Action: change.AppRevoked, AccountID: owner.AccountID, Subject: grantID, Before: before})
		}
		return fault.OrNotFound(err, "grant")
	})
}

// revoke deletes a grant with its tokens, and wakes the calls that are waiting under it on any server.
func revoke(tx *db.Tx, grantID string) {
	tx.Exec(`DELETE FROM api_keys WHERE id = $1`, grantID)
	tx.Signal(access.Topic(grantID))
}

// Prune deletes a batch of expired grants and clients, and reports whether there may be more.
func (s *Service) Prune(ctx context.Context) (more bool, err error) {
	const expired = `expires_at <= (SELECT now FROM clock)`
	more, err = s.DB.Prune(ctx, "api_keys", "id", `id IN (SELECT id FROM oauth_grants WHERE `+expired+` LIMIT 1000)`)
	if more || err != nil {
		return more, err
	}
	return s.DB.Prune(ctx, "oauth_clients", "id", expired)
}

func hash(secret string) string { return string(access.FingerprintOf(secret)) }
