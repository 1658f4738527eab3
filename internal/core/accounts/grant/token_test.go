package grant_test

import (
	"crypto/sha256"
	"encoding/base64"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/core/accounts/grant"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/test/coretest"
	"github.com/postmeter/postmeter/test/dbtest"
)

const day = 24 * time.Hour

func TestMain(m *testing.M) { dbtest.Main(m) }

// app is a public client that has been given a grant.
type app struct {
	*coretest.World
	t      *testing.T
	grants *grant.Service
	client grant.Credentials
}

func connect(t *testing.T, w *coretest.World) (app, grant.Tokens) {
	ctx, grants := t.Context(), &grant.Service{DB: w.DB, Ledger: w.Ledger}
	const metadata = `{"redirect_uris": ["http://127.0.0.1/done"], "token_endpoint_auth_method": "none"}`
	client, err := grants.Register(ctx, []byte(metadata), netip.IPv6Loopback())
	dbtest.Check(t, err)
	verifier := strings.Repeat("v", 43)
	challenge := sha256.Sum256([]byte(verifier))
	request, err := grants.ReadRequest(ctx, access.Identity{}, url.Values{
		"client_id": {client.ID}, "response_type": {"code"},
		"code_challenge_method": {"S256"}, "code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])},
	})
	dbtest.Check(t, err)
	link, err := grants.Approve(ctx, w.Owner, request, grant.Reach{WholeAccount: true})
	dbtest.Check(t, err)
	answer, err := url.Parse(link)
	dbtest.Check(t, err)
	a := app{w, t, grants, grant.Credentials{ID: client.ID}}
	tokens, err := grants.Exchange(ctx, a.client, url.Values{"grant_type": {"authorization_code"}, "code": answer.Query()["code"], "code_verifier": {verifier}})
	dbtest.Check(t, err)
	return a, tokens
}

func (a app) tryRefresh(token string) (grant.Tokens, error) {
	return a.grants.Exchange(a.t.Context(), a.client, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}})
}

func (a app) refresh(held grant.Tokens) grant.Tokens {
	a.t.Helper()
	tokens, err := a.tryRefresh(held.Refresh)
	dbtest.Check(a.t, err)
	dbtest.Want(a.t, "whether the refresh token was replaced", tokens.Refresh != held.Refresh, true)
	return tokens
}

func (a app) works(tokens grant.Tokens) bool {
	_, err := a.Keys.Authenticate(access.ThroughMCP(a.t.Context()), tokens.Access)
	return err == nil
}

func (a app) wantRevokedBy(token string, live grant.Tokens) {
	a.t.Helper()
	dbtest.Want(a.t, "whether the grant worked before", a.works(live), true)
	_, err := a.tryRefresh(token)
	dbtest.Want(a.t, "the refresh", coretest.Code(err), "invalid_grant")
	dbtest.Want(a.t, "whether the grant works", a.works(live), false)
	dbtest.Want(a.t, "revocations logged", dbtest.Count(a.t, a.DB, `SELECT COUNT(*) FROM changes WHERE action = 'app.revoked'`), 1)
}

func TestProcessesShareAGrant(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		a, stored := connect(t, w)
		dbtest.Advance(t, w.DB, 30*day) // The grace counts from when a token is replaced, however old it is.
		busy, held := stored, make([]grant.Tokens, 12)
		for i := range held {
			held[i] = stored
		}
		for _, idle := range []time.Duration{5 * time.Minute, 3 * time.Hour, 6 * day, 3 * day, 6 * day, 40 * time.Minute} {
			for range 11 {
				busy = a.refresh(busy)
			}
			dbtest.Advance(t, w.DB, idle)
			dbtest.Want(t, "the refreshes", coretest.Race(len(held), func(i int) (err error) {
				held[i], err = a.tryRefresh(held[i].Refresh)
				return err
			}), map[string]int{"ok": len(held)})
			for _, tokens := range held {
				dbtest.Want(t, "whether each process has access for long", a.works(tokens) && tokens.ExpiresIn >= 1800, true)
			}
		}

		dbtest.Check(t, a.grants.RevokeToken(t.Context(), a.client, busy.Refresh))
		_, err := a.tryRefresh(held[0].Refresh)
		dbtest.Want(t, "a refresh after revoking", coretest.Code(err), "invalid_grant")
		dbtest.Want(t, "access after revoking", a.works(held[0]), false)
	})
}

func TestAGrantsStorageIsBounded(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		a, first := connect(t, w)
		tokens := first
		for range 40 {
			dbtest.Advance(t, w.DB, 12*time.Hour)
			tokens = a.refresh(tokens)
		}
		rotations := dbtest.Strings(t, w.DB, `SELECT rotations FROM oauth_grants`)[0]
		dbtest.Want(t, "whether at most 10 rotations are in "+rotations, strings.Count(rotations, ",") < 10, true)
		a.wantRevokedBy(first.Refresh, tokens)
	})
}

func TestUsingAReplacedTokenDoesNotProlongIt(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		a, first := connect(t, w)
		a.refresh(first)
		dbtest.Advance(t, w.DB, 7*day-20*time.Minute)
		live := a.refresh(first)
		dbtest.Advance(t, w.DB, 40*time.Minute)
		a.wantRevokedBy(first.Refresh, live)
	})
}

func TestAnOldTokenCannotBeGivenALaterTime(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		a, first := connect(t, w)
		parts := strings.Split(first.Refresh, ".")
		parts[1] = strconv.FormatInt(time.Now().Add(day).UnixMicro(), 10)
		a.wantRevokedBy(strings.Join(parts, "."), first)
	})
}

func TestATokenOfFormat2IsSharedAndThenEnds(t *testing.T) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		a, first := connect(t, w)
		old := grant.Tokens{Refresh: strings.Split(first.Refresh, ".")[0] + "." + strings.Repeat("ab", 32)}
		dbtest.Exec(t, w.DB, `UPDATE oauth_grants SET refresh_hash = $1, salt = '', rotations = '[]'`, string(access.FingerprintOf(old.Refresh)))
		a.refresh(old)
		dbtest.Advance(t, w.DB, 2*day)
		live := a.refresh(old)
		dbtest.Advance(t, w.DB, 6*day)
		a.wantRevokedBy(old.Refresh, a.refresh(live))
	})
}
