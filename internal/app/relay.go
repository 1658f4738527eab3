package app

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/core/outbound/bounce"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/edge/ingest"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/endpoint"
	"github.com/postmeter/postmeter/internal/mail/oauth"
	"github.com/postmeter/postmeter/internal/mail/provider"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

// RelayConfig is the flags that say how mail leaves.
type RelayConfig struct {
	Relay            string `placeholder:"URL" help:"The SMTP server through which mail leaves: smtp://user:pass@host:port or smtps://. mx:// delivers straight to each recipient's server. capture:// keeps all outside mail and delivers none, for testing. Without one, agents write only to each other."`
	RelayConnections int    `default:"8" placeholder:"N" help:"How many connections this server opens to the relay at most, or with mx:// to each domain."`
	RelayRate        string `placeholder:"N/UNIT" help:"How many copies this server hands to the relay at most, or with mx:// to each domain, such as 14/s, 30/m or 500/h. By default no limit."`
	ReturnPath       string `default:"signed" enum:"signed,agent" placeholder:"KIND" help:"The envelope sender: signed, which ties bounces to their message, or agent, for a relay that demands the From address."`

	RelayOAuthClientID     string `name:"relay-oauth-client-id" placeholder:"ID" help:"Log in to the relay with XOAUTH2, as the user in --relay, through this OAuth client."`
	RelayOAuthClientSecret string `name:"relay-oauth-client-secret" placeholder:"SECRET" help:"That client's secret, if it has one."`
	RelayOAuthRefreshToken string `name:"relay-oauth-refresh-token" placeholder:"TOKEN" help:"The refresh token that it was granted. Those that replace it are stored, encrypted with it."`
	RelayOAuthTokenURL     string `name:"relay-oauth-token-url" placeholder:"URL" help:"Its token endpoint. By default that of Gmail or Microsoft, for their servers."`

	// Validate makes these from Relay and RelayRate, which gives copies a second.
	server endpoint.Endpoint
	rate   rate.Limit
}

func (c *RelayConfig) checkRelay() (err error) {
	if c.isDirect() {
		_, err = parseDirect(c.Relay)
	} else if c.Relay != "" && !c.captures() {
		c.server, err = endpoint.SMTP.Parse(c.Relay)
	}
	return err
}

var rateUnits = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute, "h": time.Hour, "hour": time.Hour,
}

func (c *RelayConfig) checkRelayRate() error {
	if c.RelayRate == "" {
		return nil
	}
	number, unit, _ := strings.Cut(strings.ToLower(c.RelayRate), "/")
	copies, err := strconv.ParseUint(strings.TrimSpace(number), 10, 32)
	period := rateUnits[strings.TrimSpace(unit)]
	if err != nil || copies == 0 || period == 0 {
		return fmt.Errorf("expected a whole number for each second, minute or hour, such as 14/s, 30/m or 500/h, not %q", c.RelayRate)
	}
	c.rate = rate.Limit(float64(copies) / period.Seconds())
	return nil
}

func (c *RelayConfig) relayOAuth() oauth.Credentials {
	return oauth.Credentials{
		TokenURL: c.RelayOAuthTokenURL, ClientID: c.RelayOAuthClientID, ClientSecret: c.RelayOAuthClientSecret, RefreshToken: c.RelayOAuthRefreshToken,
	}
}

func (c *RelayConfig) checkRelayOAuth() error {
	credentials := c.relayOAuth()
	if credentials == (oauth.Credentials{}) {
		return nil
	}
	if c.server.User == "" || c.server.Password != "" || credentials.ClientID == "" || credentials.RefreshToken == "" {
		return errors.New("OAuth needs --relay-oauth-client-id, --relay-oauth-refresh-token, and a --relay with a user and no password")
	}
	if known := provider.OfSMTPHost(c.server.Host).OAuth; known != nil && credentials.TokenURL == "" {
		c.RelayOAuthTokenURL = known.TokenURL
		return nil
	}
	if _, ok := guard.ParseURL(credentials.TokenURL); !ok {
		return errors.New("expected a URL like https://login.example.com/oauth/token")
	}
	return nil
}

// relayPool returns the connections to the relay, or nil if there is none.
func (c *Config) relayPool(database *db.DB) *relay.Pool {
	if c.Relay == "" || c.isDirect() || c.captures() {
		return nil
	}
	config := relay.Config{Endpoint: c.server, Hostname: c.Hostname, Connections: c.RelayConnections, Dialer: &net.Dialer{Resolver: c.dns}}
	if credentials := c.relayOAuth(); credentials.ClientID != "" {
		if database == nil { // The doctor may have none.
			config.OAuth = oauth.NewSource(credentials, config.Dialer, nil)
		} else {
			stored := delivery.RelayToken{DB: database, First: credentials.RefreshToken}
			config.OAuth = oauth.NewSource(credentials, config.Dialer, stored.Save)
			config.OAuth.Latest = stored.Latest
		}
	}
	return relay.NewPool(config)
}

// eventProvider is a relay that can post events about the mail that it sends.
type eventProvider struct {
	name, domain, route string
	// flag turns the route on.
	flag string
}

var (
	ses      = eventProvider{name: "SES", domain: "amazonaws.com", route: "/ingest/ses", flag: "--ses-topics"}
	mailgun  = eventProvider{name: "Mailgun", domain: "mailgun.org", route: "/ingest/mailgun", flag: "--mailgun-key"}
	sendGrid = eventProvider{name: "SendGrid", domain: "sendgrid.net", route: "/ingest/sendgrid", flag: "--ingest-key or --sendgrid-keys"}
	postmark = eventProvider{name: "Postmark", domain: "postmarkapp.com", route: "/ingest/postmark", flag: "--ingest-key"}
)

// relayHost is empty without a relay, and with mx:// or capture://.
func (c *Config) relayHost() string { return strings.ToLower(strings.TrimSuffix(c.server.Host, ".")) }

// relayProvider returns the provider that the relay's name shows it to be.
func (c *Config) relayProvider() (eventProvider, bool) {
	for _, p := range []eventProvider{ses, mailgun, sendGrid, postmark} {
		if address.Within(c.relayHost(), p.domain) {
			return p, true
		}
	}
	return eventProvider{}, false
}

func (c *Config) takesEventsOf(p eventProvider) bool {
	return ingest.Routes(c.routes)["POST "+p.route] != nil
}

// tracking chooses the headers of the providers whose events are taken here, and through whom mail may
// leave. A relay that is not known, such as a Postfix on this machine, may pass it on to any of them.
func (c *Config) tracking() bounce.Tracking {
	if host := c.relayHost(); host == "" || provider.OfSMTPHost(host).Name != "" {
		return bounce.Tracking{}
	}
	relay, known := c.relayProvider()
	tracks := func(p eventProvider) bool { return (!known || relay == p) && c.takesEventsOf(p) }
	return bounce.Tracking{
		SES: tracks(ses), Mailgun: tracks(mailgun), SendGrid: tracks(sendGrid), Postmark: tracks(postmark),
		KeepMessageID: relay == postmark || tracks(postmark),
	}
}

// checkEvents warns of a relay whose bounces cannot reach us. Only SES sends them on to a signed return path.
func (d *doctor) checkEvents() {
	if relay, known := d.cfg.relayProvider(); known && relay != ses && !d.cfg.takesEventsOf(relay) {
		d.say("warn", "events", relay.name+" replaces the return path, so no bounce will come back; set "+relay.flag+", and have it post its events to "+relay.route)
	}
}
