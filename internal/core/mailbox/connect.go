package mailbox

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/provider"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

// ConnectMailboxRequest describes a mailbox to connect.
type ConnectMailboxRequest struct {
	Email string `json:"email" maxLength:"320" doc:"The mailbox's address, which becomes the agent's."`
	Name  string `json:"name,omitempty" maxLength:"200" doc:"The display name in From."`
	Settings
	Reach
}

// UpdateMailboxRequest changes a mailbox. What it leaves out stays as it is, but a new URL or
// username needs the password or oauth again.
type UpdateMailboxRequest struct {
	Settings
	Reach
}

// Connect tries both logins, and only then stores the mailbox and makes its agent, which takes a slot. If only
// the SMTP login is refused, it is connected for reading and its status says so.
// An agent whose mailbox was disconnected is connected again, and gets the mail that came in between.
func (s *Service) Connect(ctx context.Context, owner access.Owner, request ConnectMailboxRequest) (m Mailbox, err error) {
	a, err := s.Agents.DraftConnected(owner.AccountID, request.Email, request.Name)
	if err != nil {
		return m, err
	}
	reach, err := request.check()
	if err != nil {
		return m, err
	}
	settings := request.Settings
	settings.Username = cmp.Or(address.Clean(settings.Username), a.Email)
	if _, err := find(ctx, s.DB, owner.Caller, a.Email); err == nil {
		return m, alreadyConnected(a.Email) // it saves trying the logins; the transaction below checks again
	}
	if err := s.discover(ctx, a, &settings); err != nil {
		return m, err
	}
	v, err := s.checkNew(ctx, settings)
	if err != nil {
		return m, err
	}
	var first start
	v.sending, err = s.try(ctx, v, func(session *imap.Session) (err error) {
		first, err = readStart(session, reach.Folders != "inbox")
		return err
	})
	if err != nil {
		return m, err
	}
	if err := s.cancelLeftovers(ctx, owner, a.Email); err != nil {
		return m, err
	}
	pace := cmp.Or(settings.MaxSendsMinute, v.provider.SendsMinute)
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		agentID, err := s.Agents.EnsureConnected(ctx, tx, a)
		if err != nil {
			return err
		}
		switch existing, err := Connected(ctx, tx.Tx, agentID); {
		case err != nil:
			return err
		case len(existing) > 0:
			return alreadyConnected(a.Email)
		}
		sealed, err := s.sealLogin(ctx, tx.Tx, v.login())
		if err != nil {
			return err
		}
		before, err := selectMailboxes(ctx, tx.Tx, `id = $1`, agentID)
		if len(before) > 0 {
			replaceLogin(tx.Tx, before[0], v, sealed, pace)
			tx.Exec(`UPDATE mailboxes SET created_at = $2, last_synced_at = NULL WHERE id = $1`, agentID, tx.Now)
		} else if err == nil {
			before = []Mailbox{{ID: agentID, AccountID: owner.AccountID, MaxSendsMinute: pace, Folders: cmp.Or(reach.Folders, "all"), HistorySince: reach.since}}
			err = first.insert(ctx, tx, before[0], v, sealed)
		}
		if err != nil {
			return err
		}
		reach.apply(tx, before[0])
		return record(ctx, tx, owner, change.MailboxConnected, a.Email, nil, false)
	})
	if err != nil {
		return m, err
	}
	return s.Get(ctx, owner, a.Email)
}

func alreadyConnected(email string) error {
	return fault.MailboxExists.New("%s is connected already; change its login with PATCH, or disconnect it first", email)
}

// discover fills in the URLs that were left out. DNS can be forged, so a password goes unasked only to
// a known provider or to a host within the address's own domain (RFC 6186, section 6).
func (s *Service) discover(ctx context.Context, a agent.Agent, settings *Settings) error {
	if settings.IMAPURL != "" && settings.SMTPURL != "" {
		return nil
	}
	found, err := provider.Discover(ctx, s.Guard.Resolver, a.Email)
	trusted := func(given, discovered string) bool {
		u, err := url.Parse(discovered)
		return given != "" || found.Name != "" || err == nil && address.Within(strings.ToLower(u.Hostname()), a.Domain)
	}
	imapURL, smtpURL := cmp.Or(settings.IMAPURL, found.IMAPURL), cmp.Or(settings.SMTPURL, found.SMTPURL)
	switch {
	case imapURL == "" || smtpURL == "":
		return fault.Invalid("body.imap_url", "%v; give imap_url and smtp_url", err)
	case !trusted(settings.IMAPURL, imapURL) || !trusted(settings.SMTPURL, smtpURL):
		return fault.Invalid("body.imap_url", "DNS names servers outside %s; if %s and %s are right, give them as imap_url and smtp_url",
			a.Domain, found.IMAPURL, found.SMTPURL)
	}
	settings.IMAPURL, settings.SMTPURL = imapURL, smtpURL
	return nil
}

// try logs in to both servers, and lets inspect use the IMAP session. It returns how sending stands.
func (s *Service) try(ctx context.Context, v servers, inspect func(*imap.Session) error) (sending health, err error) {
	session, err := imap.Dial(ctx, s.imapConfig(v))
	if err == nil {
		defer session.Close()
		err = inspect(session)
	}
	if err != nil {
		return sending, v.diagnose("IMAP", v.imap, err).refusal()
	}
	if err := s.checkSMTP(ctx, v); err != nil {
		if sending = v.diagnose("SMTP", v.smtp, err); sending.status != LoginFailed {
			return sending, sending.refusal()
		}
		return sending, nil
	}
	return health{status: Active}, nil
}

func (h health) refusal() error {
	if h.status == LoginFailed {
		return fault.MailboxLoginFailed.New("%s", h.reason)
	}
	return fault.MailboxUnreachable.New("%s", h.reason)
}

func (s *Service) checkSMTP(ctx context.Context, v servers) error {
	pool := relay.NewPool(s.smtpConfig(v))
	defer pool.Close()
	return pool.Check(ctx)
}

// Update changes a mailbox's settings and has it worked afresh. A new login or server is tried first. The stored
// login is not, since that could replace a refresh token behind the worker's back.
func (s *Service) Update(ctx context.Context, owner access.Owner, email string, request UpdateMailboxRequest) (Mailbox, error) {
	reach, err := request.check()
	if err != nil {
		return Mailbox{}, err
	}
	var v servers
	hasLogin := request.Settings != Settings{MaxSendsMinute: request.MaxSendsMinute}
	if hasLogin {
		if v, err = s.tryChanged(ctx, owner, email, request.Settings); err != nil {
			return Mailbox{}, err
		}
	}
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		before, err := find(ctx, tx.Tx, owner.Caller, email)
		if err != nil {
			return err
		}
		pace := cmp.Or(request.MaxSendsMinute, before.MaxSendsMinute)
		if reach.apply(tx, before); !hasLogin {
			tx.Exec(`UPDATE mailboxes SET max_sends_minute = $2 WHERE id = $1`, before.ID, pace)
			restartWorker(tx.Tx, before.ID)
			return record(ctx, tx, owner, change.MailboxUpdated, email, before.logged(), false)
		}
		sealed, err := s.sealLogin(ctx, tx.Tx, v.login())
		if err != nil {
			return err
		}
		replaceLogin(tx.Tx, before, v, sealed, pace)
		after, err := find(ctx, tx.Tx, owner.Caller, email)
		announce(tx, after, before.Status)
		return cmp.Or(err, record(ctx, tx, owner, change.MailboxUpdated, email, before.logged(), true))
	})
	if err != nil {
		return Mailbox{}, err
	}
	return s.Get(ctx, owner, email)
}

// tryChanged never uses the stored secrets, or a new URL would be a way to read them.
func (s *Service) tryChanged(ctx context.Context, owner access.Owner, email string, changes Settings) (v servers, err error) {
	m, err := find(ctx, s.DB, owner.Caller, email)
	if err != nil {
		return v, err
	}
	changes.IMAPURL, changes.SMTPURL = cmp.Or(changes.IMAPURL, m.IMAPURL), cmp.Or(changes.SMTPURL, m.SMTPURL)
	changes.Username = cmp.Or(strings.TrimSpace(changes.Username), m.Username)
	if v, err = s.checkNew(ctx, changes); err != nil {
		return v, err
	}
	v.sending, err = s.try(ctx, v, func(session *imap.Session) error {
		_, err := session.Examine(imap.InboxPath)
		return err
	})
	if err == nil && v.sending.status != Active && m.smtp.status == Active {
		return v, v.sending.refusal() // a login that sends is not given up for one that cannot
	}
	return v, err
}

// replaceLogin stores servers and a login that have just been tried, and has the mailbox worked afresh.
func replaceLogin(tx *db.Tx, m Mailbox, v servers, sealed string, maxSendsMinute int) {
	// Another server's UIDs mean nothing, even if it happens to have the same UIDVALIDITY.
	if m.IMAPURL != v.imap.URL() || m.Username != v.imap.User {
		tx.Exec(`UPDATE mailbox_folders SET uid_validity = 0 WHERE mailbox_id = $1`, m.ID)
		tx.Exec(`UPDATE mailbox_drafts SET uid_validity = 0, uid = 0, refused = FALSE WHERE mailbox_id = $1`, m.ID)
	}
	tx.Exec(`UPDATE mailboxes SET imap_url = $2, smtp_url = $3, username = $4, auth = $5, login = $6, max_sends_minute = $7,
		imap_status = $8, imap_error = '', smtp_status = $9, smtp_error = $10 WHERE id = $1`,
		m.ID, v.imap.URL(), v.smtp.URL(), v.imap.User, v.login().auth(), sealed, maxSendsMinute, Active, v.sending.status, v.sending.reason)
	restartWorker(tx, m.ID)
}

// restartWorker takes the lease away, which stops the worker that has the old settings.
func restartWorker(tx *db.Tx, mailboxID string) {
	tx.Exec(`UPDATE mailboxes SET login_retry_at = NULL, lease = NULL, leased_until = NULL WHERE id = $1`, mailboxID)
	tx.Signal(changedTopic(mailboxID))
	tx.Signal(vacancyTopic)
}
