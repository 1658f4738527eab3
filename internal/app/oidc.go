package app

import (
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/edge/console"
)

// OIDCFlags are the flags that let members sign in by OpenID Connect.
type OIDCFlags struct {
	OIDCIssuer       string `name:"oidc-issuer" placeholder:"URL" help:"An OpenID Connect provider at which members can sign in. Register the public URL's /sign-in/oidc/callback there."`
	OIDCClientID     string `name:"oidc-client-id" placeholder:"ID" help:"This server's client at that provider."`
	OIDCClientSecret string `name:"oidc-client-secret" placeholder:"SECRET" help:"That client's secret, if it has one."`
}

func (f *OIDCFlags) checkOIDC() error {
	if *f == (OIDCFlags{}) {
		return nil
	}
	issuer, ok := guard.ParseURL(f.OIDCIssuer)
	if !ok || f.OIDCClientID == "" {
		return errors.New("OpenID Connect needs --oidc-client-id, and an issuer like https://accounts.example.com")
	}
	if issuer.Scheme != "https" && !isThisMachine(issuer.Hostname()) {
		return errors.New("the issuer must use https, unless it is on this machine")
	}
	return nil
}

// oidc returns nil without an issuer.
func (c *Config) oidc() *console.OIDC {
	if c.OIDCIssuer == "" {
		return nil
	}
	transport := &http.Transport{DialContext: (&net.Dialer{Resolver: c.dns}).DialContext, DisableKeepAlives: true}
	return &console.OIDC{
		Issuer: c.OIDCIssuer, ClientID: c.OIDCClientID, ClientSecret: c.OIDCClientSecret, Client: &http.Client{Transport: transport, Timeout: 15 * time.Second},
	}
}
