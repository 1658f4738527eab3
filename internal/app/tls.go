package app

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/acme"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/edge/certificate"
	"github.com/postmeter/postmeter/internal/mail/address"
)

const authorityTimeout = 30 * time.Second

// ACMEFlags are the flags that have the server get its own certificate.
type ACMEFlags struct {
	ACME          bool   `name:"acme" help:"Get and renew a certificate for --hostname, which turns on STARTTLS. This accepts the authority's terms of service."`
	ACMEDirectory string `name:"acme-directory" placeholder:"URL" help:"The authority's ACME directory. By default Let's Encrypt's."`
}

// checkACME needs the hostname in its normal form.
func (c *Config) checkACME() error {
	switch {
	case !c.ACME:
		return nil
	case c.TLSCert != "":
		return errors.New("it takes the place of --tls-cert and --tls-key; give one or the other")
	case strings.HasSuffix("."+c.Hostname, ".localhost"):
		return fmt.Errorf("no authority certifies %s; give this server's public name in --public-url or --hostname", c.Hostname)
	}
	return nil
}

func (c *Config) checkACMEDirectory() error {
	if c.ACMEDirectory == "" {
		return nil
	}
	if !c.ACME {
		return errors.New("it needs --acme")
	}
	if u, err := url.Parse(c.ACMEDirectory); err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil {
		return errors.New("expected a URL like https://acme.example.com/directory")
	}
	return nil
}

// certifiedNames returns the hostname, and the public URL's host too if this server holds its TLS.
func (c *Config) certifiedNames() []string {
	names := []string{c.Hostname}
	if public, err := url.Parse(c.PublicURL); err == nil && c.HTTPS {
		if name, err := address.Domain(public.Hostname()); err == nil && name != c.Hostname {
			names = append(names, name)
		}
	}
	return names
}

func (c *Config) certificates(database *db.DB, secrets *vault.Vault, log *slog.Logger) *acme.Service {
	transport := &http.Transport{DialContext: (&net.Dialer{Resolver: c.dns}).DialContext}
	service := &acme.Service{
		DB: database, Vault: secrets, Log: log, Client: &http.Client{Transport: transport, Timeout: authorityTimeout},
		Directory: cmp.Or(c.ACMEDirectory, acme.LetsEncrypt), Names: c.certifiedNames(), Challenge: acme.HTTP,
	}
	if c.HTTPS {
		service.Challenge = acme.TLSALPN
	}
	return service
}

// prepareACME gives the server its TLS configuration if --acme is set. The order itself waits until
// the listeners serve, because the authority calls back.
func (s *server) prepareACME(ctx context.Context) (err error) {
	if !s.cfg.ACME {
		return nil
	}
	s.acme = s.cfg.certificates(s.db, s.vault, s.log)
	if err = s.acme.Prepare(ctx); err == nil {
		s.tls, err = certificate.Managed(s.acme)
	}
	if err != nil {
		return fmt.Errorf("--acme: %w", err)
	}
	return nil
}

func (d *doctor) checkACME(ctx context.Context, database *db.DB, secrets *vault.Vault) {
	if !d.cfg.ACME {
		return
	}
	service := d.cfg.certificates(database, secrets, slog.New(slog.DiscardHandler))
	status, err := service.Status(ctx)
	if err != nil {
		d.fail("certificate", err, askTheDatabase)
		return
	}
	names := strings.Join(service.Names, " and ")
	fix := fmt.Sprintf("check that this server can reach %s, and that port %d of %s leads to --http; the next try is at %s",
		service.Directory, service.Challenge.Port(), names, status.NextOrderAt.Format("15:04 UTC on 2006-01-02"))
	if status.Certificate == nil {
		if status.LastError == "" {
			d.say("warn", "certificate", "there is none for "+names+" yet; a server with these settings orders it as it starts")
		} else {
			d.fail("certificate", "there is none for "+names+": "+status.LastError, fix)
		}
		return
	}
	expiresAt := status.Certificate.Leaf.NotAfter
	ends := expiresAt.Format(time.DateOnly)
	switch left := time.Until(expiresAt); {
	case status.LastError != "" && left < certificateNotice:
		d.fail("certificate", "its last day is "+ends+", and renewing it failed: "+status.LastError, fix)
	case status.LastError != "":
		d.say("warn", "certificate", "it is valid until "+ends+", but renewing it failed: "+status.LastError+"\nFix: "+fix)
	case left < 0:
		d.fail("certificate", "it expired on "+ends, "start the server, which renews it")
	default:
		d.say("ok", "certificate", "it covers "+names+" until "+ends+", and is renewed on "+status.NextOrderAt.Format(time.DateOnly))
	}
}

func (c *Config) checkHTTPS() error {
	if c.HTTPS && !c.hasCertificate() {
		return errors.New("it needs --tls-cert and --tls-key, or --acme")
	}
	return nil
}

// secureHTTP puts the API behind TLS if --https asks for it, and derives the public URL if none was
// given. It returns the base URL for commands that are pasted on this machine.
func (s *server) secureHTTP() string {
	own := localURL(s.httpSocket)
	if !s.cfg.HTTPS {
		s.cfg.PublicURL = cmp.Or(s.cfg.PublicURL, own)
		return own
	}
	s.httpSocket = tls.NewListener(s.httpSocket, s.tls)
	s.cfg.PublicURL = cmp.Or(s.cfg.PublicURL, s.certifiedURL(own))
	return s.cfg.PublicURL // a certificate is seldom good for the listener's own address
}

// certifiedURL names the server by its hostname if the certificate does, and else by its address.
func (s *server) certifiedURL(local string) string {
	addr := strings.TrimPrefix(local, "http://")
	certificate, err := s.tls.GetCertificate(&tls.ClientHelloInfo{})
	if err == nil && certificate.Leaf != nil && certificate.Leaf.VerifyHostname(s.cfg.Hostname) == nil {
		_, port, _ := net.SplitHostPort(addr)
		addr = net.JoinHostPort(s.cfg.Hostname, port)
	}
	return "https://" + strings.TrimSuffix(addr, ":443")
}
