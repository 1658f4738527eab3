// Package oauth turns a refresh token into the access tokens with which IMAP and SMTP log in (XOAUTH2).
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"
)

const tokenTimeout = 20 * time.Second

// ErrRevoked says that the token endpoint refuses the client or the refresh token, which trying again will not mend.
var ErrRevoked = errors.New("the OAuth server refuses the refresh token or the client")

// Credentials are a user's own OAuth client and what it was granted.
type Credentials struct {
	TokenURL     string `json:"token_url,omitempty" maxLength:"2048" doc:"By default that of Gmail or Microsoft, for their mailboxes."`
	ClientID     string `json:"client_id" maxLength:"1024"`
	ClientSecret string `json:"client_secret,omitempty" maxLength:"1024"`
	RefreshToken string `json:"refresh_token" maxLength:"8192"`
}

// Source keeps an access token until it expires or is rejected. It is safe for concurrent use.
type Source struct {
	// Latest, if set before the first login, returns the refresh token that was last stored, or "".
	Latest func(context.Context) (string, error)

	client *http.Client
	// rotated, if set, is told of each new refresh token. If it fails, it is told again at the next login.
	rotated func(context.Context, Credentials) error

	mu          sync.Mutex
	credentials Credentials
	unsaved     bool
	token       *oauth2.Token
}

// NewSource returns a source that reaches the token endpoint through dialer. rotated may be nil.
func NewSource(c Credentials, dialer *net.Dialer, rotated func(context.Context, Credentials) error) *Source {
	return &Source{credentials: c, rotated: rotated, client: &http.Client{
		Timeout: tokenTimeout, Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Credentials returns those that the source has now. The refresh token may have been replaced.
func (s *Source) Credentials() Credentials {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.credentials
}

// Login calls login with an access token. A token can be withdrawn before it expires, so if login
// fails with rejected and the token was not new, it is called once more with a new one. A revoked grant is rejected too.
func (s *Source) Login(ctx context.Context, rejected error, login func(token string) error) error {
	token, fresh, err := s.get(ctx, "", rejected)
	if err != nil {
		return err
	}
	if err = login(token); fresh || !errors.Is(err, rejected) {
		return err
	}
	if token, _, err = s.get(ctx, token, rejected); err != nil {
		return err
	}
	return login(token)
}

// get returns a valid token other than the stale one, and whether it had to ask for it.
func (s *Source) get(ctx context.Context, stale string, rejected error) (token string, fresh bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fresh = !s.token.Valid() || s.token.AccessToken == stale; fresh {
		if err := s.refresh(ctx); errors.Is(err, ErrRevoked) {
			return "", false, fmt.Errorf("%w: %w", rejected, err)
		} else if err != nil {
			return "", false, err
		}
	}
	if s.unsaved && s.rotated != nil {
		s.unsaved = s.rotated(ctx, s.credentials) != nil
	}
	return s.token.AccessToken, fresh, nil
}

func (s *Source) refresh(ctx context.Context) error {
	if s.Latest != nil && !s.unsaved {
		latest, err := s.Latest(ctx)
		if err != nil {
			return fmt.Errorf("read the stored refresh token: %w", err)
		}
		s.credentials.RefreshToken = cmp.Or(latest, s.credentials.RefreshToken)
	}
	c := s.credentials
	// Google and Microsoft both take the client in the form, and a public client has no other way.
	config := oauth2.Config{ClientID: c.ClientID, ClientSecret: c.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: c.TokenURL, AuthStyle: oauth2.AuthStyleInParams}}
	token, err := config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, s.client), &oauth2.Token{RefreshToken: c.RefreshToken}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The library's message would quote the whole answer.
		if status := refusal.Response.StatusCode; status == http.StatusBadRequest || status == http.StatusUnauthorized { // RFC 6749 section 5.2
			return fmt.Errorf("%w: %.200q", ErrRevoked, cmp.Or(refusal.ErrorDescription, refusal.ErrorCode, refusal.Response.Status))
		}
		return fmt.Errorf("the OAuth server answered %d", refusal.Response.StatusCode)
	}
	if err != nil {
		return fmt.Errorf("ask the OAuth server for a token: %w", err)
	}
	s.token = token
	if token.RefreshToken != "" && token.RefreshToken != c.RefreshToken {
		s.credentials.RefreshToken = token.RefreshToken
		s.unsaved = true
	}
	return nil
}

// XOAUTH2 returns the initial response of that SASL mechanism. A server that rejects it sends a
// challenge, and gives its verdict after an empty answer.
func XOAUTH2(user, token string) []byte {
	return []byte("user=" + user + "\x01auth=Bearer " + token + "\x01\x01")
}
