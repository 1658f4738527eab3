package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/template"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/edge/mcp"
)

// OwnerFlags are the flags about the first account's owner.
type OwnerFlags struct {
	OwnerEmail string `placeholder:"ADDRESS" help:"Where the first account is told of held mail. It replaces the placeholder, but never an address that has been set."`
}

func (f *OwnerFlags) checkOwnerEmail() error {
	if f.OwnerEmail == "" {
		return nil
	}
	email, err := account.NormaliseEmail(f.OwnerEmail)
	if err != nil {
		return fmt.Errorf("%q: %w", f.OwnerEmail, err)
	}
	f.OwnerEmail = email
	return nil
}

func (s *server) nameOwner(ctx context.Context) error {
	if s.cfg.OwnerEmail == "" {
		return nil
	}
	switch inForce, err := s.core.Accounts.NameFirstOwner(ctx, s.cfg.OwnerEmail); {
	case fault.IsRefusal(err):
		return errors.New("--owner-email: " + fault.From(err).Message)
	case err != nil:
		return fmt.Errorf("--owner-email: %w", err)
	case !inForce:
		s.log.Warn("--owner-email is not used, because the first account has another address or is deleted; 'postmeter owner ADDRESS' changes it")
	}
	return nil
}

func (d *doctor) checkOwner(ctx context.Context, database *db.DB) {
	switch contact, err := d.accounts(database).FirstContact(ctx); {
	case fault.NotFound.Is(err): // the first account has been deleted
	case err != nil:
		d.fail("owner", err, askTheDatabase)
	case contact.NoticeProblem != "":
		d.say("warn", "owner", fmt.Sprintf("no notice of held mail reaches %s: %s\nNotices need --relay, and a person's address from 'postmeter owner ADDRESS', confirmed",
			contact.Email, contact.NoticeProblem))
	default:
		d.say("ok", "owner", "notices of held mail go to "+contact.Email)
	}
}

// accounts returns a service that is good for reading only.
func (d *doctor) accounts(database *db.DB) *account.Service {
	books := ledger.NewLedger(database)
	agents := &agent.Service{DB: database, Ledger: books, SharedDomain: d.cfg.SharedDomain}
	return &account.Service{DB: database, Ledger: books, Agents: agents, HasRelay: d.cfg.Relay != ""}
}

var welcomeText = template.Must(template.New("welcome").Parse(`
Postmeter has made its first account and agent. Save the keys: they are shown only this once.

  Agent        {{.AgentEmail}}
  Agent key    {{.AgentKey}}
  Account key  {{.AccountKey}}
{{- if .AdminKey}}
  Admin key    {{.AdminKey}}
{{- end}}

{{with .SignInLink -}}
Open the console. This link works once, within an hour; after that, sign in with a key:

  {{.}}

{{end -}}
To give a model the agent's mail, paste this into its MCP client's settings. Keep the account key for yourself.

  {{.MCPSettings}}

{{if .Captures}}To see the mail that is captured, run this in another terminal:
{{- else}}For real mail, connect a mailbox that you have. In another terminal, with your own address:{{end}}

  export POSTMETER_URL='{{.BaseURL}}' POSTMETER_KEY={{.AccountKey}}
  postmeter {{if .Captures}}captured{{else}}connect you@gmail.com{{end}}

{{if .Captures}}Send{{else}}Or do without one, and send{{end}} the first agent an email:

  curl -sS {{.Messages}} -H 'Authorization: Bearer {{.AccountKey}}' -H 'Content-Type: application/json' -d '{"to":["{{.AgentEmail}}"],"subject":"Hello","text":"It works."}'

Then look in its inbox. {{.BaseURL}}/docs has the rest of the API.

  curl -sS {{.Messages}} -H 'Authorization: Bearer {{.AccountKey}}'

`))

func (s *server) welcome(ctx context.Context, w io.Writer, first *account.FirstStart, baseURL string) error {
	link, err := s.core.Sessions.NewLink(ctx, first.AccountKey)
	if err != nil {
		// The keys can never be shown again, so they are printed whatever became of the link.
		s.log.Warn("could not make a sign-in link", "error", err)
		link = ""
	}
	return welcomeText.Execute(w, struct {
		*account.FirstStart
		BaseURL, Messages, SignInLink, MCPSettings string
		Captures                                   bool
	}{first, baseURL, baseURL + "/v1/agents/" + first.AgentEmail + "/messages", link, mcp.Settings(baseURL, first.AgentKey), s.cfg.captures()})
}
