package grant

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	accessLifetime  = time.Hour
	refreshLifetime = 90 * day
	// sharedFor is how long a rotation's tokens also answer those that it replaced. So processes that share a grant
	// share its access token too, and do not push each other's out.
	sharedFor = accessLifetime / 2
	// maxAccessTokens is how many of a grant's newest access tokens work.
	maxAccessTokens = 10
)

var pkceVerifier = regexp.MustCompile(`^[A-Za-z0-9._~-]{43,128}$`)

// Tokens is the token endpoint's answer (RFC 6749 section 5.1).
type Tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
	Scope     string `json:"scope"`
}

// Exchange answers a token request, which holds a code or a refresh token.
func (s *Service) Exchange(ctx context.Context, client Credentials, form url.Values) (Tokens, error) {
	if err := s.authenticate(ctx, client); err != nil {
		return Tokens{}, err
	}
	if err := s.checkResources(form["resource"]); err != nil {
		return Tokens{}, err
	}
	switch form.Get("grant_type") {
	case "authorization_code":
		return s.redeem(ctx, client.ID, form.Get("code"), form.Get("code_verifier"), RedirectURI(form.Get("redirect_uri")))
	case "refresh_token":
		return s.refresh(ctx, client.ID, form.Get("refresh_token"))
	case "":
		return Tokens{}, fault.InvalidRequest.New("grant_type is missing")
	}
	return Tokens{}, unsupportedGrantType.New("grant_type must be one of %s", strings.Join(Types(), ", "))
}

func (s *Service) redeem(ctx context.Context, clientID, code, verifier string, redirect RedirectURI) (Tokens, error) {
	if code == "" || !pkceVerifier.MatchString(verifier) {
		return Tokens{}, fault.InvalidRequest.New("send code, and a code_verifier of 43 to 128 letters, digits and -._~")
	}
	challenge := sha256.Sum256([]byte(verifier))
	return s.withGrant(ctx, byCode, code, clientID, func(g *lockedGrant) (Tokens, error) {
		switch {
		// These come first, so that somebody who has seen only the code cannot end the grant with it.
		case !same(base64.RawURLEncoding.EncodeToString(challenge[:]), g.challenge):
			return Tokens{}, invalidGrant.New("code_verifier does not match code_challenge")
		case redirect != "" && string(redirect) != g.redirectURI:
			return Tokens{}, invalidGrant.New("redirect_uri is not the one that the code was sent to")
		case g.redeemed:
			return Tokens{}, g.revokeAsStolen(ctx, "the code has been used before")
		}
		return g.rotate(family{"pm_ort_" + id.Secret(secretBytes/2), g.salt}), nil
	})
}

func (s *Service) refresh(ctx context.Context, clientID, token string) (Tokens, error) {
	if token == "" {
		return Tokens{}, fault.InvalidRequest.New("refresh_token is missing")
	}
	return s.withGrant(ctx, byFamily, familyOf(token), clientID, func(g *lockedGrant) (Tokens, error) {
		f, newest := family{familyOf(token), g.salt}, g.rotations.newest()
		issued, genuine := f.issued(token)
		if same(hash(token), g.upgradedHash) {
			issued, genuine = 0, true
		}
		switch {
		case !genuine || g.rotations.outlived(issued, g.now):
			// Two parties hold tokens of this grant, and nothing tells which is the thief (RFC 9700 section 4.14.2).
			return Tokens{}, g.revokeAsStolen(ctx, "the refresh token was replaced over a week ago, or has been altered")
		case issued < newest && g.now.Sub(newest.time()) < sharedFor:
			return f.tokens(newest, g.now), nil
		}
		return g.rotate(f), nil
	})
}

// RevokeToken ends the grant that an access token or a refresh token belongs to. A token that is
// not one of the client's is no error, since the client can do nothing about it (RFC 7009 section 2.2).
func (s *Service) RevokeToken(ctx context.Context, client Credentials, token string) error {
	if err := s.authenticate(ctx, client); err != nil {
		return err
	}
	if token == "" {
		return fault.InvalidRequest.New("token is missing")
	}
	find, secret := byFamily, familyOf(token)
	if strings.HasPrefix(token, access.TokenPrefix) {
		find, secret = byAccessToken, token
	}
	_, err := s.withGrant(ctx, find, secret, client.ID, func(g *lockedGrant) (Tokens, error) {
		revoke(g.tx, g.id)
		return Tokens{}, nil
	})
	if invalidGrant.Is(err) {
		return nil
	}
	return err
}

// The statements that find a grant by the hash of a secret.
const (
	byCode        = `SELECT id FROM oauth_grants WHERE code_hash = $1`
	byFamily      = `SELECT id FROM oauth_grants WHERE family_hash = $1`
	byAccessToken = `SELECT grant_id FROM oauth_access_tokens WHERE hash = $1`
)

// lockedGrant is a grant's row, within the transaction that holds its lock.
type lockedGrant struct {
	tx                            *db.Tx
	id, accountID, clientID, name string
	redirectURI, challenge        string
	redeemed                      bool
	salt                          string
	rotations                     rotations
	// upgradedHash is that of the refresh token which a grant of format 2 had at the upgrade.
	upgradedHash string
	now          time.Time
}

func lockGrant(ctx context.Context, tx *db.Tx, grantID, clientID string) (*lockedGrant, error) {
	g := &lockedGrant{tx: tx, id: grantID, clientID: clientID}
	tx.Lock(`SELECT 1 FROM api_keys WHERE id = $1 FOR UPDATE`, grantID)
	err := db.Into(ctx, tx, []any{&g.accountID, &g.name, &g.redirectURI, &g.challenge, &g.redeemed, &g.salt, db.JSON(&g.rotations), &g.upgradedHash, &g.now},
		`SELECT account_id, (SELECT name FROM api_keys WHERE api_keys.id = $1), redirect_uri, code_challenge, family_hash IS NOT NULL,
			salt, rotations, refresh_hash, now
		FROM oauth_grants, clock WHERE id = $1 AND client_id = $2 AND expires_at > now`, grantID, clientID)
	// The first rotation stores the salt. Until then a random one lets no token pass as derived from it.
	g.salt = cmp.Or(g.salt, id.Secret(secretBytes))
	return g, err
}

// revokeAsStolen ends the grant, tells its account why in the log of changes, and returns the client's refusal.
func (g *lockedGrant) revokeAsStolen(ctx context.Context, reason string) error {
	revoke(g.tx, g.id)
	change.Record(g.tx, g.now, change.Entry{
		By: access.Actor{ClientAddress: access.ClientOf(ctx)}, Action: change.AppRevoked, AccountID: g.accountID, Subject: g.id,
		Before: revokedApp{Name: g.name, Reason: reason},
	})
	return invalidGrant.New("%s, so its grant is revoked", reason)
}

// withGrant runs act on the client's unexpired grant that a secret belongs to. What act writes is
// committed even if it refuses, because a refusal can revoke the grant.
func (s *Service) withGrant(ctx context.Context, find, secret, clientID string, act func(*lockedGrant) (Tokens, error)) (tokens Tokens, refusal error) {
	// The search is outside the transaction, so that guesses do not queue for the writer.
	grantID, err := db.One(ctx, s.DB, db.Column[string], find, hash(secret))
	if err == nil {
		err = s.DB.Write(ctx, func(tx *db.Tx) error {
			g, err := lockGrant(ctx, tx, grantID, clientID)
			if err == nil {
				tokens, refusal = act(g)
			}
			return err
		})
	}
	if errors.Is(err, db.ErrNoRows) {
		return Tokens{}, invalidGrant.New("the code or token is unknown, expired, revoked or another client's")
	} else if err != nil {
		return Tokens{}, err
	}
	return tokens, refusal
}

// rotate issues new tokens, which replace all the grant's earlier refresh tokens.
func (g *lockedGrant) rotate(f family) Tokens {
	rotated := g.rotations.next(g.now)
	tokens := f.tokens(rotated.newest(), g.now)
	g.tx.Exec(`UPDATE oauth_grants SET family_hash = $2, salt = $3, rotations = $4, expires_at = $5 WHERE id = $1`,
		g.id, hash(f.name), f.salt, db.JSON(rotated), g.now.Add(refreshLifetime))
	g.tx.Exec(`DELETE FROM oauth_access_tokens WHERE grant_id = $1 AND hash NOT IN (
		SELECT hash FROM oauth_access_tokens WHERE grant_id = $1 AND expires_at > $2 ORDER BY expires_at DESC LIMIT $3)`, g.id, g.now, maxAccessTokens-1)
	g.tx.Exec(`INSERT INTO oauth_access_tokens (hash, grant_id, expires_at) VALUES ($1, $2, $3)`,
		hash(tokens.Access), g.id, rotated.newest().time().Add(accessLifetime))
	g.tx.Exec(`UPDATE oauth_clients SET approved = TRUE, expires_at = $2 WHERE id = $1`, g.clientID, g.now.Add(approvedClientLifetime))
	return tokens
}
