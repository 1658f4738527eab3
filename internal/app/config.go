package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/mail/address"
)

const minKeyBytes = 16

// Config is the flags of serve.
type Config struct {
	Data        string `default:"./data" placeholder:"DIR" help:"SQLite's folder; created, private to the user."`
	DatabaseURL string `name:"database-url" placeholder:"URL" help:"Use PostgreSQL, which any number of servers can share."`

	ContentFlags
	SecretFlags

	HTTP string `name:"http" default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where the API listens."`
	SMTP string `name:"smtp" default:"127.0.0.1:2525" placeholder:"ADDR" help:"Where mail is received by SMTP, or off."`

	SubmissionFlags
	IMAPFlags

	TLSCert string `name:"tls-cert" placeholder:"FILE" help:"A PEM certificate chain, which turns on STARTTLS. It is read again when it changes."`
	TLSKey  string `name:"tls-key" placeholder:"FILE" help:"The certificate's PEM key."`

	ACMEFlags

	HTTPS          bool           `name:"https" help:"Serve the API over TLS, with --acme or with --tls-cert and --tls-key."`
	TrustedProxies []netip.Prefix `placeholder:"CIDR" help:"Networks whose X-Forwarded-For gives the client's address, for the logs and the rate of OAuth registrations. No others' is believed."`
	Metrics        string         `placeholder:"ADDR" help:"Where Prometheus metrics are served, at /metrics and without a key. By default nowhere."`

	SMTPProxies               []netip.Prefix `name:"smtp-proxies" placeholder:"CIDR" help:"Networks whose SMTP connections begin with a PROXY protocol header. No others' are believed."`
	SMTPConnections           int            `name:"smtp-connections" default:"2048" placeholder:"N" help:"How many SMTP connections are served at once."`
	SMTPConnectionsPerAddress int            `name:"smtp-connections-per-address" default:"128" placeholder:"N" help:"How many of them one IPv4 address or IPv6 /64 may have."`
	SMTPIdleTimeout           time.Duration  `name:"smtp-idle-timeout" default:"5m" placeholder:"TIME" help:"How long an SMTP client may stay silent."`

	IngestConfig
	RelayConfig

	SharedDomain string `default:"agents.localhost" placeholder:"NAME" help:"The domain on which any account can make agents without DNS."`
	Hostname     string `placeholder:"NAME" help:"This server's name in MX records and SMTP greetings. By default the host of --public-url, else the shared domain."`
	PublicURL    string `name:"public-url" placeholder:"URL" help:"The base of links to this server. By default made from --http."`
	DNS          string `name:"dns" placeholder:"ADDR" help:"The resolver for every lookup. By default the system's."`

	ReservedNames   []string `placeholder:"NAME" help:"Further names on the shared domain that, like billing and support, only the first account's agents can have."`
	OperatorAccount string   `placeholder:"ID" help:"The account that has those names, and gets the mail for abuse@ and postmaster@, in place of the first."`

	OwnerFlags
	OIDCFlags

	AdminKey              string `placeholder:"KEY" help:"The operator's key, which replaces the stored one. By default generated on the first start."`
	AllowPrivateWebhooks  bool   `help:"Allow http, IP literals and private addresses as webhook targets."`
	AllowPrivateMailboxes bool   `help:"Allow IP literals and private addresses as the servers of connected mailboxes."`

	MCPFlags
	StripeFlags
	RspamdFlags

	ScreenURL     string        `name:"screen-url" placeholder:"URL" help:"An OpenAI-compatible endpoint, such as https://host/v1, whose model gives screening a second opinion."`
	ScreenModel   string        `placeholder:"NAME" help:"That model's name."`
	ScreenKey     string        `placeholder:"KEY" help:"That endpoint's API key."`
	ScreenTimeout time.Duration `default:"10s" placeholder:"TIME" help:"How long the model may take before the message goes to review."`

	BufferMiB int        `name:"buffer-mib" default:"256" placeholder:"N" help:"MiB held at once for each of request bodies, incoming mail and stored mail being read; past it the answer is 503 or SMTP 451."`
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error."`
	LogFormat string     `default:"text" enum:"text,json" placeholder:"FORMAT" help:"text or json."`

	dns *net.Resolver // made from DNS by Validate
}

// Validate checks the flags and puts them in their normal form.
func (c *Config) Validate() error {
	flags := reflect.ValueOf(c).Elem()
	for _, field := range reflect.VisibleFields(flags.Type()) {
		if text := flags.FieldByIndex(field.Index); text.Kind() == reflect.String && text.CanSet() {
			text.SetString(strings.TrimSpace(text.String()))
		}
	}
	for _, check := range []struct {
		flag string
		run  func() error
	}{
		{"http", func() error { return checkListener(c.HTTP) }},
		{"content-url", c.checkContentURL},
		{"smtp", c.checkSMTP},
		{"tls-cert", c.checkTLS},
		{"submission", func() error { return checkOptionalListener(&c.Submission) }},
		{"submission-tls", func() error { return c.checkTLSListener(&c.SubmissionTLS) }},
		{"imap", func() error { return checkOptionalListener(&c.IMAP) }},
		{"imap-tls", func() error { return c.checkTLSListener(&c.IMAPTLS) }},
		{"imap-connections", func() error { return checkRange(c.IMAPConnections, imapAccountShare, 1<<20) }},
		{"https", c.checkHTTPS},
		{"metrics", func() error { return checkOptionalListener(&c.Metrics) }},
		{"smtp-connections", func() error { return checkRange(c.SMTPConnections, 1, 1<<20) }},
		{"smtp-connections-per-address", func() error { return checkRange(c.SMTPConnectionsPerAddress, 1, 1<<20) }},
		{"smtp-idle-timeout", func() error { return checkRange(c.SMTPIdleTimeout, 100*time.Millisecond, time.Hour) }},
		{"relay", c.checkRelay},
		{"relay", c.checkCapture},
		{"relay-oauth-token-url", c.checkRelayOAuth},
		{"relay-connections", func() error { return checkRange(c.RelayConnections, 1, 512) }},
		{"relay-rate", c.checkRelayRate},
		{"buffer-mib", func() error { return checkRange(c.BufferMiB, 48, 1<<20) }},
		{"shared-domain", func() error { return normaliseDomain(&c.SharedDomain) }},
		{"reserved-names", c.checkReservedNames},
		{"public-url", c.checkPublicURL},
		{"oidc-issuer", c.checkOIDC},
		{"mcp-origins", c.checkMCPOrigins},
		{"hostname", c.checkHostname},
		{"acme", c.checkACME},
		{"acme-directory", c.checkACMEDirectory},
		{"dns", c.checkDNS},
		{"rspamd-url", c.checkRspamd},
		{"screen-url", c.checkScreen},
		{"screen-timeout", func() error { return checkRange(c.ScreenTimeout, 10*time.Millisecond, time.Minute) }},
		{"stripe-key", c.checkStripeKey},
		{"stripe-meter", c.checkStripeMeter},
		{"stripe-since", c.checkStripeSince},
		{"stripe-interval", func() error { return checkRange(c.StripeInterval, time.Second, time.Hour) }},
		{"stripe-url", c.checkStripeURL},
		{"admin-key", func() error { return checkKey(c.AdminKey, "echo pm_admin_$(openssl rand -hex 32)") }},
		{"ingest-key", func() error { return checkKey(c.IngestKey, "openssl rand -hex 32") }},
		{"secret-key", c.checkSecretKey},
		{"old-secret-key", c.checkOldSecretKey},
		{"owner-email", c.checkOwnerEmail},
	} {
		if err := check.run(); err != nil {
			return fmt.Errorf("--%s: %w", check.flag, err)
		}
	}
	return c.checkIngest()
}

func checkListener(addr string) error {
	if _, port, err := net.SplitHostPort(addr); err != nil || port == "" {
		return fmt.Errorf("expected host:port, such as 127.0.0.1:8080, not %q", addr)
	}
	return nil
}

func checkRange[T int | time.Duration](value, lowest, highest T) error {
	if value < lowest || value > highest {
		return fmt.Errorf("expected %v to %v, not %v", lowest, highest, value)
	}
	return nil
}

func normaliseDomain(name *string) error {
	normal, err := address.Domain(*name)
	if err != nil {
		return fmt.Errorf("%q: %w", *name, err)
	}
	*name = normal
	return nil
}

func (c *Config) checkTLS() error {
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return errors.New("it and --tls-key go together")
	}
	return nil
}

// parseBaseURL reads a URL to which paths will be appended.
func parseBaseURL(typed string) (*url.URL, bool) {
	u, ok := guard.ParseURL(typed)
	return u, ok && u.User == nil && u.RawQuery+u.Fragment == ""
}

func (c *Config) checkPublicURL() error {
	if c.PublicURL == "" {
		return nil
	}
	u, ok := parseBaseURL(c.PublicURL)
	if !ok {
		return errors.New("expected a URL like https://mail.example.com")
	}
	c.PublicURL = strings.TrimRight(u.String(), "/")
	if name, err := address.Domain(u.Hostname()); err == nil && c.Hostname == "" {
		c.Hostname = name
	}
	return nil
}

func (c *Config) checkHostname() error {
	c.Hostname = cmp.Or(c.Hostname, c.SharedDomain)
	return normaliseDomain(&c.Hostname)
}

func (c *Config) checkDNS() (err error) {
	c.dns, err = guard.Resolver(c.DNS)
	return err
}

func (c *Config) checkScreen() error {
	if c.ScreenURL+c.ScreenModel+c.ScreenKey == "" {
		return nil
	}
	if _, ok := guard.ParseURL(c.ScreenURL); !ok || c.ScreenModel == "" {
		return errors.New("expected a URL like https://host/v1, together with --screen-model")
	}
	return nil
}

// checkKey refuses a key that is easy to guess or to mistype. maker is a command that prints a good one.
func checkKey(key, maker string) error {
	if key != "" && (len(key) < minKeyBytes || strings.ContainsFunc(key, unicode.IsSpace)) {
		return fmt.Errorf("expected at least %d characters and no spaces; make one with: %s", minKeyBytes, maker)
	}
	return nil
}

func (c *Config) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

func (c *Config) checkReservedNames() (err error) {
	c.ReservedNames, err = agent.ReservedNames(c.ReservedNames, c.SharedDomain)
	return err
}
