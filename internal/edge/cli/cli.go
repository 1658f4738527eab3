// Package cli is the command line.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

// Commands are those that call a running gateway.
type Commands struct {
	Whoami whoamiCommand `cmd:"" help:"Show the key's account, caps and usage."`

	SendingAccess sendingAccessCommand `cmd:"" help:"Ask to write to the outside, if the plan needs the operator's approval."`

	Attention attentionCommand `cmd:"" help:"List what needs attention in the account."`
	Send      sendCommand      `cmd:"" help:"Send a message."`
	Reply     replyCommand     `cmd:"" help:"Reply to a message."`
	Inbox     inboxCommand     `cmd:"" help:"List or search messages, by default the unread ones."`
	Read      readCommand      `cmd:"" help:"Show a message and mark it read."`
	Threads   threadsCommand   `cmd:"" help:"List or read threads, or hand one over or back."`
	Handovers handoversCommand `cmd:"" help:"List the threads that are a person's."`
	File      fileCommand      `cmd:"" help:"Move, star, mark or label messages, or a whole thread."`
	Folders   foldersCommand   `cmd:"" help:"List, create, rename or delete folders."`
	Wait      waitCommand      `cmd:"" help:"Wait for an unread message, show it and mark it read."`
	Claims    claimsCommand    `cmd:"" help:"Share an inbox among workers, who each take a message at a time."`
	Listen    listenCommand    `cmd:"" help:"Report each message as it arrives."`

	Drafts    draftsCommand    `cmd:"" help:"Write, edit and send drafts."`
	Scheduled scheduledCommand `cmd:"" help:"List or move scheduled sends."`
	Captured  capturedCommand  `cmd:"" help:"List or show the mail that --relay capture:// kept from leaving."`
	Forward   forwardCommand   `cmd:"" help:"Forward a message with its attachments."`
	RSVP      rsvpCommand      `cmd:"" name:"rsvp" help:"Answer a calendar invitation."`
	Delete    deleteCommand    `cmd:"" help:"Put a message in the trash, which cancels a send, or delete it for good."`
	Restore   restoreCommand   `cmd:"" help:"Take a message out of the trash."`

	Contacts contactsCommand `cmd:"" help:"Manage, import or export contacts."`
	Outreach outreachCommand `cmd:"" help:"List or change where an agent stands with its contacts."`

	Connect    connectCommand    `cmd:"" help:"Give an agent a mailbox that you have, or replace its login."`
	Mailboxes  mailboxesCommand  `cmd:"" help:"List or disconnect connected mailboxes."`
	OAuthToken oauthTokenCommand `cmd:"" name:"oauth-token" help:"Sign in to a mailbox and print the token for --relay-oauth-refresh-token."`

	Owner   ownerCommand   `cmd:"" help:"Show or change the address that is told of held mail."`
	Members membersCommand `cmd:"" help:"Manage the people who sign in to the account."`
	Agents  agentsCommand  `cmd:"" help:"Manage agents and their budgets."`
	Domains domainsCommand `cmd:"" help:"Manage domains."`
	Keys    keysCommand    `cmd:"" help:"Manage API keys."`
	Reviews reviewsCommand `cmd:"" help:"Approve or reject held messages."`
	Admin   adminCommand   `cmd:"" help:"Manage accounts, plans and the books, with the admin key."`

	Protection protectionCommand `cmd:"" help:"Show or change an agent's gates, screening and holds."`
	Blocked    blockedCommand    `cmd:"" help:"List, block or unblock the senders whose mail goes to junk."`
	Webhooks   webhooksCommand   `cmd:"" help:"Manage webhooks and see their deliveries."`
	Events     eventsCommand     `cmd:"" help:"List, show or redeliver events."`

	Erase      eraseCommand      `cmd:"" help:"Erase a person's address, and all mail that holds it, for good."`
	Changes    changesCommand    `cmd:"" help:"List who changed what in the account."`
	Credits    creditsCommand    `cmd:"" help:"List the account's prepaid units."`
	Statements statementsCommand `cmd:"" help:"List what the account used in each billing period."`
	Metrics    metricsCommand    `cmd:"" help:"Count what became of the mail: sent, bounced, received, held."`

	MCP mcpCommand `cmd:"" name:"mcp" help:"Speak MCP on standard input and output, for a running gateway."`
}

// streams are where a command writes.
type streams struct{ out, err io.Writer }

// Run parses a command line by a grammar, runs its command and returns the exit code.
func Run(ctx context.Context, grammar any, args []string, stdout, stderr io.Writer) int {
	parser := kong.Must(grammar,
		kong.Name("postmeter"),
		kong.Description("An email gateway for AI agents, with exact metering."),
		kong.PostBuild(onlyNamedEnvars),
		kong.DefaultEnvars("POSTMETER"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Writers(stdout, stderr),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	if len(args) > 1 && args[0] == "--json" { // The flag belongs after the command, but is often typed first.
		args = append([]string{args[1], args[0]}, args[2:]...)
	}
	command, err := parser.Parse(args)
	if err != nil {
		_, _ = fmt.Fprintf(stderr, "postmeter: %s\nRun 'postmeter --help' for usage.\n", plainText(err.Error()))
		return exitUsage
	}
	s := &session{streams: streams{stdout, stderr}, in: os.Stdin}
	if err = s.connect(ctx, command); err == nil {
		err = command.Run(s)
	}
	return s.report(err, command.Selected())
}

// onlyNamedEnvars stops the environment from setting a client flag that has no env tag. Otherwise a
// stray POSTMETER_BCC would silently copy every message.
func onlyNamedEnvars(parser *kong.Kong) error {
	return kong.Visit(parser.Model, func(visited kong.Visitable, next kong.Next) error {
		if command, ok := visited.(*kong.Node); ok && slices.Contains([]string{"serve", "doctor", "content"}, command.Name) {
			return nil
		}
		if flag, ok := visited.(*kong.Flag); ok && len(flag.Envs) == 0 {
			flag.Envs = []string{"-"}
		}
		return next(nil)
	})
}
