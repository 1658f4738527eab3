package cli

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
	"github.com/postmeter/postmeter/internal/mail/address"
)

type mailboxesCommand struct {
	keyFlags
	List       listMailboxes     `cmd:"" default:"1" help:"List connected mailboxes with their status."`
	Get        getMailbox        `cmd:"" help:"Show a mailbox's servers, status and progress."`
	Set        setMailbox        `cmd:"" help:"Change what is read of a mailbox, and whether it may be changed."`
	Disconnect disconnectMailbox `cmd:"" help:"Forget a mailbox's login. Its agent and mail stay."`
}

type namedMailbox struct {
	Email string `arg:"" name:"address" help:"The mailbox's address."`
}

// mailboxFlags are those of a command that looks up a mailbox's provider.
type mailboxFlags struct {
	namedMailbox
	DNS string `name:"dns" env:"POSTMETER_DNS" placeholder:"ADDR" help:"The resolver for finding the provider. By default the system's."`
}

func (f *mailboxFlags) parse() (email string, resolver *net.Resolver, err error) {
	parsed, err := address.Parse(f.Email)
	if err != nil {
		return "", nil, misuse("%v", err)
	}
	if resolver, err = guard.Resolver(f.DNS); err != nil {
		return "", nil, misuse("--dns: %v", err)
	}
	return address.Key(parsed.Address), resolver, nil
}

type listMailboxes struct{}

func (listMailboxes) Run(ctx context.Context, s *session) error {
	heading := []string{"ADDRESS", "STATUS", "SYNCED", "ERROR"}
	return showList(ctx, s, call.ListMailboxes(), heading, func(m mailbox.Mailbox) []string {
		return []string{m.Email, string(m.Status), formatTime(m.LastSyncedAt), plain.OrZero(m.LastError)}
	})
}

type getMailbox struct{ namedMailbox }

func (c *getMailbox) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetMailbox(c.Email), drawMailbox)
}

type setMailbox struct {
	namedMailbox
	reachFlags
}

func (c *setMailbox) Run(ctx context.Context, s *session) error {
	if c.reachFlags == (reachFlags{}) {
		return misuse("give --since, --folders, --organize, --no-organize or --aliases; 'postmeter connect' changes its servers and login")
	}
	return show(ctx, s, call.UpdateMailbox(c.Email, mailbox.UpdateMailboxRequest{Reach: c.reach()}), drawMailbox)
}

func drawMailbox(p *sheet, m mailbox.Mailbox) {
	p.field("Mailbox", m.Email)
	p.field("Status", string(m.Status))
	p.field("Error", plain.OrZero(m.LastError))
	p.field("Reads", describeReading(m))
	p.field("Organize", describeChanging(m))
	p.field("Aliases", plain.Join(m.Aliases))
	p.field("Imported", strconv.Itoa(m.Progress.Imported)+when(!m.Progress.Complete, " so far, and "+strconv.Itoa(m.Progress.Remaining)+" wait"))
	p.field("Stuck messages", when(m.StuckMessages > 0, strconv.Itoa(m.StuckMessages)))
	for _, folder := range m.Progress.UnreadableFolders {
		p.field("Not read", folder)
	}
	p.field("Pending changes", when(m.Progress.PendingChanges > 0, strconv.Itoa(m.Progress.PendingChanges)))
	for _, refusal := range m.Progress.RefusedChanges {
		p.field("Refused", formatTime(&refusal.RefusedAt)+" "+refusal.IDs[0]+when(len(refusal.IDs) > 1, " and others")+": "+refusal.Reason)
	}
	p.field("Synced", formatTime(m.LastSyncedAt))
	p.field("IMAP", m.IMAPURL)
	p.field("SMTP", m.SMTPURL)
	p.field("Login", m.Username+", by "+m.Auth)
	p.field("Sends a minute", strconv.Itoa(m.MaxSendsMinute))
}

func describeReading(m mailbox.Mailbox) string {
	what := "new mail"
	if m.HistorySince != nil {
		what = "mail since " + m.HistorySince.UTC().Format(time.DateOnly)
	}
	if m.Folders == "inbox" {
		return what + " in INBOX"
	}
	return what + " in every folder but Junk, Trash and Drafts"
}

func describeChanging(m mailbox.Mailbox) string {
	if m.Organize {
		return "may move, flag and trash mail there, and save drafts"
	}
	return "changes nothing there"
}

type disconnectMailbox struct{ namedMailbox }

func (c *disconnectMailbox) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.DisconnectMailbox(c.Email), "Disconnected %s. Its agent and mail stay.", c.Email)
}
