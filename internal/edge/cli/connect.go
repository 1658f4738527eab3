package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/edge/client"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/mcp"
	"github.com/postmeter/postmeter/internal/mail/endpoint"
	"github.com/postmeter/postmeter/internal/mail/provider"
)

// connectExtraTimeout allows for the server's two logins and its first look at a large INBOX.
const connectExtraTimeout = 2 * time.Minute

type connectCommand struct {
	keyFlags
	mailboxFlags
	IMAP           string `name:"imap" placeholder:"URL" help:"Its IMAP server: imaps://host, or imap://host:port for STARTTLS. By default found from the address."`
	SMTP           string `name:"smtp" placeholder:"URL" help:"Its SMTP server: smtps://host, or smtp://host:port for STARTTLS. By default found from the address."`
	Username       string `placeholder:"NAME" help:"The name to log in with. By default the address."`
	Name           string `help:"The display name in From."`
	MaxSendsMinute uint16 `placeholder:"N" help:"The pace of sending. By default 30 for the large providers, and otherwise 600."`
	reachFlags
	oauthFlags
}

func (c *connectCommand) Run(ctx context.Context, s *session) error {
	email, resolver, err := c.parse()
	if err != nil {
		return err
	}
	// Asking first finds a wrong key or URL before anybody has typed a password.
	existing, err := call.GetMailbox(email).Do(ctx, s.api)
	connected := err == nil
	if !connected && client.Describe(err).Code != fault.NotFound.Name {
		return err
	}
	host, err := c.servers(ctx, resolver, email, existing)
	if err != nil {
		return err
	}
	s.tell("Connecting %s%s\n  IMAP  %s\n  SMTP  %s", email, when(host.Name != "", " at "+host.Name), plainLine(host.IMAPURL), plainLine(host.SMTPURL))
	if connected {
		s.tell("It is connected already, so this replaces its login.")
		if c.Name != "" {
			s.tell("--name counts only for a first connection.")
		}
	}
	reach := c.reach()
	settings := mailbox.Settings{IMAPURL: host.IMAPURL, SMTPURL: host.SMTPURL, Username: c.Username, MaxSendsMinute: int(c.MaxSendsMinute)}
	switch {
	case c.wantsOAuth():
		settings.OAuth, err = c.signIn(ctx, s, resolver, email, host)
	case host.PasswordHelp == "":
		err = misuse("%s takes no passwords. %s", host.Name, clientAdvice(host))
	default:
		s.tell("%s.", strings.ToUpper(host.PasswordHelp[:1])+host.PasswordHelp[1:])
		settings.Password, err = s.readPassword(ctx)
	}
	if err != nil {
		return err
	}
	if connected {
		request := call.UpdateMailbox(email, mailbox.UpdateMailboxRequest{Settings: settings, Reach: reach})
		return show(ctx, s, request.Waiting(connectExtraTimeout), c.drawNextSteps)
	}
	if err := s.askReach(ctx, &reach); err != nil {
		return err
	}
	return c.connectFirst(ctx, s, mailbox.ConnectMailboxRequest{Email: email, Name: c.Name, Settings: settings, Reach: reach})
}

// connectedMailbox is what a first connection prints.
type connectedMailbox struct {
	mailbox.Mailbox
	AgentKey string `json:"agent_key,omitempty"`
}

// connectFirst connects a mailbox and hands out a key for its agent. The mailbox is connected even if
// no key can be made, so that is only noted.
func (c *connectCommand) connectFirst(ctx context.Context, s *session, body mailbox.ConnectMailboxRequest) error {
	m, err := call.ConnectMailbox(body).Waiting(connectExtraTimeout).Do(ctx, s.api)
	if err != nil {
		return err
	}
	wanted := account.CreateAPIKeyRequest{Name: "made by connect", Scope: access.ScopeAgent, AgentEmail: m.Email}
	key, err := call.CreateAPIKey(wanted).Do(ctx, s.api)
	if err != nil {
		s.note("its agent got no key: %s\nMake one with: postmeter keys create --agent %s", client.Describe(err).Message, shellWord(plainLine(m.Email)))
	}
	return s.print(connectedMailbox{m, key.Key}, func(p *sheet) {
		c.drawNextSteps(p, m)
		if key.Key != "" {
			p.line("\nTo give a model this mailbox, paste this into its MCP client's settings. Its agent key is shown only this once.\n")
			p.line("  %s", mcp.Settings(s.api.BaseURL(), key.Key))
		}
	})
}

// servers returns the mailbox's provider. Each of its URLs is the flag's, else the one that the
// mailbox is connected with, else the one that the address leads to.
func (c *connectCommand) servers(ctx context.Context, resolver *net.Resolver, email string, existing mailbox.Mailbox) (provider.Provider, error) {
	imapURL := cmp.Or(strings.TrimSpace(c.IMAP), existing.IMAPURL)
	smtpURL := cmp.Or(strings.TrimSpace(c.SMTP), existing.SMTPURL)
	if imapURL == "" || smtpURL == "" {
		found, err := provider.Discover(ctx, resolver, email)
		imapURL, smtpURL = cmp.Or(imapURL, found.IMAPURL), cmp.Or(smtpURL, found.SMTPURL)
		if imapURL == "" || smtpURL == "" {
			return found, cmp.Or(ctx.Err(), misuse("%v; name them with --imap imaps://HOST and --smtp smtps://HOST", err))
		}
	}
	if _, err := parseServer("--imap", endpoint.IMAP, imapURL); err != nil {
		return provider.Provider{}, err
	}
	smtp, err := parseServer("--smtp", endpoint.SMTP, smtpURL)
	host := provider.OfSMTPHost(smtp.Host)
	host.IMAPURL, host.SMTPURL = imapURL, smtpURL
	return host, err
}

func parseServer(flag string, protocol endpoint.Protocol, url string) (endpoint.Endpoint, error) {
	server, err := protocol.Parse(url)
	switch {
	case !strings.Contains(url, "://"):
		return server, misuse("%s takes a URL, such as %ss://mail.example.com", flag, strings.TrimPrefix(flag, "--"))
	case err != nil:
		return server, misuse("%s: %v", flag, err)
	case server.Password != "":
		return server, misuse("%s: leave the password out, since other users can see a flag; it is asked for", flag)
	}
	return server, nil
}

func (c *connectCommand) drawNextSteps(p *sheet, m mailbox.Mailbox) {
	agent := shellWord(plainLine(m.Email))
	p.line("Connected %s. It reads %s, and %s.", plainLine(m.Email), describeReading(m), describeChanging(m))
	if m.LastError != nil {
		p.line("But %s", plainLine(*m.LastError))
	}
	p.line("'postmeter mailboxes get' shows its progress, and 'postmeter mailboxes set' changes these.")
	p.line("\nSend it an email, then read and answer that:\n")
	p.line("  postmeter wait --agent %s --timeout 10m", agent)
	p.line("  postmeter reply MESSAGE_ID --agent %s --text 'Got it.'", agent)
	if c.Key != os.Getenv("POSTMETER_KEY") || c.URL != cmp.Or(os.Getenv("POSTMETER_URL"), defaultURL) {
		p.line("\nGive them the same --key and --url, or set POSTMETER_KEY and POSTMETER_URL.")
	}
}

// shellWord quotes text if a shell would otherwise act on it, as on the ' or $ that an address may hold.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w@.+-]+$`).MatchString(text) {
		return text
	}
	return fmt.Sprintf("'%s'", strings.ReplaceAll(text, "'", `'\''`))
}
