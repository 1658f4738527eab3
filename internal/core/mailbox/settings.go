package mailbox

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/diagnosis"
	"github.com/postmeter/postmeter/internal/mail/endpoint"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/oauth"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/provider"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

// Settings say where a mailbox is and how to log in to it.
type Settings struct {
	IMAPURL        string             `json:"imap_url,omitempty" maxLength:"2048" doc:"imaps://host, or imap://host:port for STARTTLS. By default found from the address."`
	SMTPURL        string             `json:"smtp_url,omitempty" maxLength:"2048" doc:"smtps://host, or smtp://host:port for STARTTLS. By default found from the address."`
	Username       string             `json:"username,omitempty" maxLength:"320" doc:"By default the address."`
	Password       string             `json:"password,omitempty" maxLength:"1024" doc:"Usually an app password. A user and password in a URL overrule these, for that server."`
	OAuth          *oauth.Credentials `json:"oauth,omitempty" doc:"In place of a password."`
	MaxSendsMinute int                `json:"max_sends_minute,omitempty" minimum:"1" maximum:"60000" doc:"By default 30 for the large providers, and otherwise 600."`
}

// login is a mailbox's secrets, as they are stored.
type login struct {
	IMAP  userAndPassword    `json:"imap"`
	SMTP  userAndPassword    `json:"smtp"`
	OAuth *oauth.Credentials `json:"oauth,omitempty"`
}

type userAndPassword struct {
	User     string `json:"user"`
	Password string `json:"password,omitempty"`
}

func (l login) auth() string {
	if l.OAuth != nil {
		return "oauth"
	}
	return "password"
}

// servers is checked settings, ready to dial.
type servers struct {
	imap, smtp endpoint.Endpoint
	provider   provider.Provider
	tokens     *oauth.Source // nil with a password
	// sending is how the SMTP server stood when they were tried.
	sending health
}

func (v servers) login() login {
	l := login{IMAP: userAndPassword{v.imap.User, v.imap.Password}, SMTP: userAndPassword{v.smtp.User, v.smtp.Password}}
	if v.tokens != nil {
		l.OAuth = new(v.tokens.Credentials())
	}
	return l
}

func parseServers(imapURL, smtpURL string) (v servers, err error) {
	if v.imap, err = endpoint.IMAP.Parse(imapURL); err != nil {
		return v, fault.Invalid("body.imap_url", "%v", err)
	}
	if v.smtp, err = endpoint.SMTP.Parse(smtpURL); err != nil {
		return v, fault.Invalid("body.smtp_url", "%v", err)
	}
	v.provider = provider.OfSMTPHost(v.smtp.Host)
	return v, nil
}

// check turns settings whose URLs and username are filled in into servers.
func (s *Service) check(ctx context.Context, settings Settings) (servers, error) {
	v, err := parseServers(settings.IMAPURL, settings.SMTPURL)
	if err != nil {
		return v, err
	}
	password := strings.Trim(settings.Password, "\r\n")
	if v.provider.SpacedPasswords {
		password = strings.Join(strings.Fields(password), "")
	}
	for location, e := range map[string]*endpoint.Endpoint{"body.imap_url": &v.imap, "body.smtp_url": &v.smtp} {
		e.User, e.Password = cmp.Or(e.User, settings.Username), cmp.Or(e.Password, password)
		switch {
		case strings.ContainsFunc(e.User+e.Password, unicode.IsControl):
			return v, fault.Invalid("body.password", "a username or password cannot hold a line break or another control character")
		case (e.Password == "") == (settings.OAuth == nil):
			return v, fault.Invalid("body.password", "a mailbox takes either a password or oauth")
		}
		if err := s.Guard.CheckHost(ctx, e.Host); err != nil {
			return v, fault.Invalid(location, "%v", err)
		}
	}
	if settings.OAuth != nil {
		credentials, err := s.checkOAuth(ctx, *settings.OAuth, v.provider)
		if err != nil {
			return v, err
		}
		v.tokens = oauth.NewSource(credentials, s.Guard.Dialer(), nil)
	}
	return v, nil
}

func (s *Service) checkOAuth(ctx context.Context, c oauth.Credentials, p provider.Provider) (oauth.Credentials, error) {
	for _, text := range []*string{&c.TokenURL, &c.ClientID, &c.ClientSecret, &c.RefreshToken} {
		*text = strings.TrimSpace(*text)
	}
	if c.TokenURL == "" && p.OAuth != nil {
		c.TokenURL = p.OAuth.TokenURL
	}
	if c.ClientID == "" || c.RefreshToken == "" {
		return c, fault.Invalid("body.oauth", "it needs client_id and refresh_token")
	}
	u, ok := guard.ParseURL(c.TokenURL)
	if !ok {
		return c, fault.Invalid("body.oauth.token_url", "expected a URL like https://login.example.com/oauth/token")
	}
	if err := s.Guard.CheckURL(ctx, u); err != nil {
		return c, fault.Invalid("body.oauth.token_url", "%v", err)
	}
	return c, nil
}

func (s *Service) imapConfig(v servers) imap.Config {
	return imap.Config{Endpoint: v.imap, OAuth: v.tokens, Dialer: s.Guard.Dialer()}
}

// smtpConfig allows one connection, since providers allow few and the user's own programs need some.
func (s *Service) smtpConfig(v servers) relay.Config {
	return relay.Config{Endpoint: v.smtp, OAuth: v.tokens, Dialer: s.Guard.Dialer(), Hostname: s.Hostname, Connections: 1}
}

const (
	mailWaits   = "Mail waits, and leaves by itself once the provider takes it again."
	onlyReading = "The mailbox can be read, but nothing is sent until that is mended."
)

// diagnose says, for the mailbox's owner, what went wrong with one of its servers and what to do.
func (v servers) diagnose(protocol string, at endpoint.Endpoint, err error) health {
	server := fmt.Sprintf("the %s server %s", protocol, at)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	network, _ := errors.AsType[*net.OpError](err)
	// The errors of the network stay out, because they name the operator's own addresses.
	h := health{Unreachable, ""}
	switch {
	case errors.Is(err, relay.ErrCredentials) && strings.Contains(err.Error(), "5.7.139"):
		h = health{LoginFailed, fmt.Sprintf("%v. %s Microsoft has SMTP AUTH off by default; an administrator can turn it on for this mailbox.", err, onlyReading)}
	case errors.Is(err, relay.ErrCredentials):
		h = health{LoginFailed, fmt.Sprintf("%v. %s %s", err, onlyReading, v.loginAdvice())}
	case errors.Is(err, imap.ErrCredentials):
		h = health{LoginFailed, fmt.Sprintf("%v. %s", err, v.loginAdvice())}
	case errors.Is(err, errTooMany):
		h.reason = err.Error()
	case errors.Is(err, imap.ErrBusy):
		h.reason = fmt.Sprintf("%v. That says nothing against the login; if it lasts, close other programs that use the mailbox.", err)
	case relay.CauseOf(err) == diagnosis.SendingLimit:
		h = health{Paused, fmt.Sprintf("the mailbox has reached its provider's sending limit: %v. %s", err, mailWaits)}
	case relay.CauseOf(err).Blame() == diagnosis.OurSide:
		h = health{Paused, fmt.Sprintf("%s takes no mail just now: %v. %s", server, err, mailWaits)}
	case errors.Is(err, guard.ErrPrivate):
		h.reason = server + ": " + guard.ErrPrivate.Error()
	case unresolved:
		h.reason = server + " is not in DNS; check its name"
	case untrusted:
		h.reason = server + " has a certificate that is not valid for that name; use the name that its provider gives"
	case network != nil && network.Op == "dial":
		h.reason = server + " takes no connection; check the host and the port"
	case network != nil:
		h.reason = "the connection to " + server + " broke; if that lasts, check that the URL's scheme suits the port"
	default:
		h.reason = fmt.Sprintf("%s: %v; if that lasts, check that the URL's scheme suits the port", server, err)
	}
	h.reason = parse.Clean(fmt.Sprintf("%.700s", h.reason))
	return h
}

func (v servers) loginAdvice() string {
	switch {
	case v.tokens != nil:
		return "Sign in again to get a new refresh token, and check that IMAP and SMTP are turned on for the mailbox."
	case v.provider.PasswordHelp == "":
		return v.provider.Name + " takes no passwords; connect with OAuth."
	}
	return "Check the username and password; " + v.provider.PasswordHelp + "."
}

// checkNew is check for a login that is about to be stored, and refuses one that would be in the clear. One that
// an earlier version stored so goes on working, and so its refresh tokens are still replaced.
func (s *Service) checkNew(ctx context.Context, settings Settings) (servers, error) {
	if !s.Vault.EncryptsLogins() {
		return servers{}, fault.SecretKeyRequired.New("a mailbox's login is stored only encrypted, and on PostgreSQL that takes --secret-key; " +
			"start every server with the same one, made with: openssl rand -hex 32")
	}
	return s.check(ctx, settings)
}

// keyFileLost is how a mailbox stands whose login cannot be decrypted.
var keyFileLost = health{LoginFailed, "its login cannot be decrypted, because the server's " + vault.KeyFile + " is lost or unreadable, as after a restore. " +
	"Put that file back, or give the password or sign in again; the mail that came meanwhile is then imported."}

// sealLogin returns secrets as tx must store them. Call it before writing the mailbox's row.
func (s *Service) sealLogin(ctx context.Context, tx *db.Tx, l login) (string, error) {
	encoded, _ := json.Marshal(l) // strings always encode
	return s.Vault.SealLogin(ctx, tx, string(encoded))
}

// storedServers is check for a mailbox that was checked when it was stored. rotated is told of new refresh tokens.
func (s *Service) storedServers(m Mailbox, sealed string, rotated func(context.Context, oauth.Credentials) error) (servers, error) {
	var l login
	encoded, err := s.Vault.Open(sealed)
	if err == nil {
		err = json.Unmarshal([]byte(encoded), &l)
	}
	if err != nil {
		return servers{}, fmt.Errorf("read a mailbox's login: %w", err)
	}
	v, err := parseServers(m.IMAPURL, m.SMTPURL)
	v.imap.User, v.imap.Password = l.IMAP.User, l.IMAP.Password
	v.smtp.User, v.smtp.Password = l.SMTP.User, l.SMTP.Password
	if l.OAuth != nil {
		v.tokens = oauth.NewSource(*l.OAuth, s.Guard.Dialer(), rotated)
	}
	return v, err
}
