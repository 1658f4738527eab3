// Package mailbox connects an agent to a mailbox elsewhere: it keeps that mailbox and the store in step
// over one IMAP connection, and gives package delivery the way to its SMTP server.
//
// Each message of each folder has an entry. A look at a folder queues entries and marks those that have
// changed (look.go). Importing stores a message together with its entry, so exactly once, or finds that it
// is here already under another (import.go). Messages then follow their entries (follow.go), and only
// after that are the changes made here sent to the mailbox (push.go, drafts.go). A message that cannot be
// imported is tried again for as long as the server lists it, and holds up no other.
//
// Without organize nothing in the mailbox is changed, except that sent mail is added to Sent. Nothing is
// ever expunged but our own drafts and the source of a completed move. One server works a mailbox at a
// time, under a lease.
//
// Anybody can run an IMAP server, so a mailbox proves nothing about its address. Package agent keeps
// such an agent from receiving by any other way, and package send from sending by one.
package mailbox

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/db"
)

// Service holds the operations on mailboxes, and works them.
type Service struct {
	DB       *db.DB
	Contents *content.Store
	Ledger   *ledger.Ledger
	Log      *slog.Logger
	Agents   *agent.Service
	Inbound  *inbound.Service
	Drafts   *draft.Service
	Guard    guard.Guard
	Vault    *vault.Vault
	// Hostname is our name in EHLO.
	Hostname string
	Sends    Canceller
	// Captures is set with --relay capture://. No mailbox is then changed: what organize allows is done only here.
	Captures bool

	// working maps the id of each mailbox that this server works to its *worker.
	working sync.Map
}

// Status is how a mailbox stands.
type Status string

// The statuses.
const (
	Active      Status = "active"
	Paused      Status = "paused"       // the account's storage is full, or the provider limits sending
	Unreachable Status = "unreachable"  // it is tried again soon
	LoginFailed Status = "login_failed" // it needs a new password or token
)

// Mailbox is a connection to a mailbox, without its secrets.
type Mailbox struct {
	Email          string     `json:"email"`
	IMAPURL        string     `json:"imap_url"`
	SMTPURL        string     `json:"smtp_url"`
	Username       string     `json:"username"`
	Auth           string     `json:"auth" doc:"password or oauth"`
	MaxSendsMinute int        `json:"max_sends_minute" doc:"The pace at which copies go to its SMTP server."`
	Folders        string     `json:"folders" enum:"all,inbox"`
	HistorySince   *time.Time `json:"history_since" doc:"Null if only the mail that came after connecting was asked for."`
	Organize       bool       `json:"organize" doc:"Whether changes made here reach the mailbox."`
	Aliases        []string   `json:"aliases"`
	Progress       Progress   `json:"progress"`
	Status         Status     `json:"status" doc:"active, paused, unreachable or login_failed"`
	LastError      *string    `json:"last_error" doc:"Why it is not active."`
	LastSyncedAt   *time.Time `json:"last_synced_at" doc:"When it was last seen to hold nothing new, to the minute."`
	StuckMessages  int        `json:"stuck_messages" doc:"How many messages have failed to import for over a minute. They are still being tried."`
	CreatedAt      time.Time  `json:"created_at"`

	// ID is that of its agent.
	ID        string `json:"-"`
	AccountID string `json:"-"`

	imap, smtp health
}

// health is how one of a mailbox's two servers stands.
type health struct {
	status Status
	reason string
}

// worse returns the one that the owner should hear of. A rejected login needs them, so it comes first.
func worse(imap, smtp health) health {
	if imap.status == Active || smtp.status == LoginFailed && imap.status != LoginFailed {
		return smtp
	}
	return imap
}

// isConnected is the condition that a mailbox has a login, and its agent is not in the trash. A
// disconnected mailbox keeps its row for the sake of its entries.
var isConnected = `login <> '' AND ` + db.ExistsByIndex(`agents WHERE agents.id = mailboxes.id AND deleted_at IS NULL`)

const stuckMessages = `(SELECT COUNT(*) FROM mailbox_entries WHERE mailbox_id = mailboxes.id AND ` + isFailing + ` AND reported)`

const columns = `id, account_id, (SELECT email FROM agents WHERE agents.id = mailboxes.id), imap_url, smtp_url, username, auth,
	max_sends_minute, created_at, last_synced_at, imap_status, imap_error, smtp_status, smtp_error, folders, history_since,
	(SELECT organize FROM agents WHERE agents.id = mailboxes.id), (SELECT aliases FROM agents WHERE agents.id = mailboxes.id), ` + stuckMessages

func (m *Mailbox) scan(row db.Row, more ...any) error {
	var aliases string
	err := row.Scan(append([]any{
		&m.ID, &m.AccountID, &m.Email, &m.IMAPURL, &m.SMTPURL, &m.Username, &m.Auth,
		&m.MaxSendsMinute, &m.CreatedAt, &m.LastSyncedAt, &m.imap.status, &m.imap.reason, &m.smtp.status, &m.smtp.reason,
		&m.Folders, &m.HistorySince, &m.Organize, &aliases, &m.StuckMessages,
	}, more...)...)
	m.Aliases = strings.Fields(aliases)
	h := worse(m.imap, m.smtp)
	if m.Status = h.status; h.status != Active {
		m.LastError = &h.reason
	}
	return err
}

func scanMailbox(row db.Row) (m Mailbox, err error) {
	err = m.scan(row)
	return m, err
}

func selectMailboxes(ctx context.Context, q db.Querier, condition string, args ...any) ([]Mailbox, error) {
	return db.All(ctx, q, scanMailbox, `SELECT `+columns+` FROM mailboxes WHERE `+condition, args...)
}

func find(ctx context.Context, q db.Querier, caller access.Caller, email string) (Mailbox, error) {
	return findBy(ctx, q, caller, email, agent.Resolve)
}

func findBy(ctx context.Context, q db.Querier, caller access.Caller, email string,
	resolve func(context.Context, db.Querier, access.Caller, string) (agent.Agent, error)) (Mailbox, error) {
	a, err := resolve(ctx, q, caller, email)
	if err != nil && !fault.NotFound.Is(err) {
		return Mailbox{}, err
	}
	found, err := selectMailboxes(ctx, q, `id = $1 AND login <> ''`, a.ID)
	if err != nil || len(found) == 0 {
		return Mailbox{}, cmp.Or(err, error(fault.NotFound.New("no such mailbox")))
	}
	return found[0], nil
}

// Get returns one mailbox.
func (s *Service) Get(ctx context.Context, owner access.Owner, email string) (Mailbox, error) {
	m, err := find(ctx, s.DB, owner.Caller, email)
	if err == nil {
		err = m.readProgress(ctx, s.DB, s.Captures)
	}
	return m, err
}

// List returns the mailboxes of the account's live agents, newest first.
func (s *Service) List(ctx context.Context, owner access.Owner, request page.Request) (page.Page[Mailbox], error) {
	found, err := page.Newest(ctx, s.DB, request, scanMailbox, "created_at", "id",
		`SELECT `+columns+` FROM mailboxes WHERE account_id = $1 AND `+isConnected, owner.AccountID)
	for i := 0; i < len(found.Items) && err == nil; i++ {
		err = found.Items[i].readProgress(ctx, s.DB, s.Captures)
	}
	return found, err
}

// Stopped returns the mailboxes that are not active or have stuck messages, of one account or, if accountID is empty, of all.
func Stopped(ctx context.Context, q db.Querier, accountID string) ([]Mailbox, error) {
	condition, args := isConnected+` AND (imap_status <> $1 OR smtp_status <> $1 OR `+stuckMessages+` > 0)`, db.Args{Active}
	if accountID != "" {
		condition += ` AND account_id = ` + args.Add(accountID)
	}
	return selectMailboxes(ctx, q, condition+` ORDER BY id LIMIT 100`, args...)
}

// CountStopped returns how many mailboxes of all accounts do not import or do not send.
func CountStopped(ctx context.Context, q db.Querier) (int, error) {
	return db.One(ctx, q, db.Column[int], `SELECT COUNT(*) FROM mailboxes WHERE `+isConnected+` AND (imap_status <> $1 OR smtp_status <> $1)`, Active)
}

// Connected returns those of these agents that are live and have a mailbox.
func Connected(ctx context.Context, q db.Querier, agentIDs ...string) ([]string, error) {
	return db.All(ctx, q, db.Column[string], `SELECT id FROM mailboxes WHERE id = ANY($1) AND `+isConnected, agentIDs)
}

// Connected is the function of that name, outside any transaction.
func (s *Service) Connected(ctx context.Context, agentIDs ...string) ([]string, error) {
	return Connected(ctx, s.DB, agentIDs...)
}
