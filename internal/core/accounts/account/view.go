package account

import (
	"cmp"
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/screen"
)

// Overview is an account as its own keys see it.
type Overview struct {
	User          User         `json:"user"`
	Scope         access.Scope `json:"scope"`
	AgentEmail    string       `json:"agent_email,omitempty"`
	PlanCode      string       `json:"plan_code"`
	UpgradeURL    string       `json:"upgrade_url"`
	Limits        Caps         `json:"limits"`
	Usage         Usage        `json:"usage"`
	Credits       int64        `json:"credits" doc:"Prepaid units left, for when the month's allowance is spent."`
	MonthResetsAt time.Time    `json:"month_resets_at" doc:"The end of the present billing period."`

	Permission access.Permission `json:"permission" enum:"full,read,review" doc:"What the key may do."`

	Status     Status             `json:"status" enum:"active,suspended"`
	Suspension *ledger.Suspension `json:"suspension,omitempty" doc:"Since when and why, while it is suspended."`
	ReadOnly   bool               `json:"read_only,omitempty" doc:"True while it is suspended."`

	DailyLimit    *ledger.DailyLimit `json:"daily_limit,omitempty" doc:"Set if the plan has a sending ramp."`
	SendingAccess *SendingAccess     `json:"sending_access,omitempty" doc:"Set if the plan needs the operator's approval for mail to the outside."`
	OutboundScan  screen.Sensitivity `json:"outbound_scan,omitempty" enum:"low,medium,high" doc:"Set if the plan has outgoing mail screened at least this strictly."`

	CapturesMail bool `json:"captures_mail,omitempty" doc:"Set on a test server, where mail to the outside is captured and never delivered."`

	NotCovered    string `json:"not_covered,omitempty" doc:"Which mail of a connected mailbox is not here, in words for a model."`
	NoticeProblem string `json:"notice_problem,omitempty" doc:"Why no notice of held mail can reach the owner's address, if none can. Agent keys are not told."`

	// InForce has every cap, and Standing every meter.
	InForce  ledger.Limits   `json:"-"`
	Standing ledger.Standing `json:"-"`
}

// User is an account's owner.
type User struct {
	ID             string `json:"id"`
	Email          string `json:"email"`
	EmailConfirmed bool   `json:"email_confirmed" doc:"False while the address awaits confirmation, and so gets no notices."`
}

// Caps are an account's limits. An unlimited cap is null, or 9007199254740991 (2^53-1) in the fields
// that cannot be null.
type Caps struct {
	MaxAgents        int64  `json:"max_agents"`
	MaxDomains       int64  `json:"max_domains"`
	MaxMessagesMonth int64  `json:"max_messages_month"`
	MaxStorageBytes  int64  `json:"max_storage_bytes"`
	MaxMessagesDay   *int64 `json:"max_messages_day"`
	MaxSendsMinute   *int64 `json:"max_sends_minute"`
	MaxContacts      *int64 `json:"max_contacts"`
	MaxReadsMinute   *int64 `json:"max_reads_minute,omitempty" doc:"Left out if reads are not limited."`
	RetentionDays    *int64 `json:"retention_days,omitempty" doc:"Older mail is deleted for good. Left out if mail is kept for ever."`
}

// Usage is what counts against the caps, reserved units included.
type Usage struct {
	Agents        int64 `json:"agents"`
	Domains       int64 `json:"domains"`
	MessagesMonth int64 `json:"messages_month" doc:"Of the allowance. Units that credits paid for are not in it."`
	MessagesDay   int64 `json:"messages_day"`
	StorageBytes  int64 `json:"storage_bytes"`
	Contacts      int64 `json:"contacts"`
}

// Overview returns the caller's account with its caps and usage.
func (s *Service) Overview(ctx context.Context, caller access.Caller) (Overview, error) {
	account, err := get(ctx, s.DB, caller.AccountID)
	if err != nil {
		return Overview{}, err
	}
	var noticeProblem string
	if caller.Scope() == access.ScopeAccount {
		if noticeProblem, err = s.noticeProblem(ctx, account); err != nil {
			return Overview{}, err
		}
	}
	credits, creditsErr := s.Ledger.Balance(ctx, caller.AccountID)
	used, err := s.Ledger.Standing(ctx, ledger.Scope{AccountID: caller.AccountID})
	limits, scan := account.Limits, account.Safeguards.OutboundScan
	if scan == screen.Off {
		scan = ""
	}
	return Overview{
		User: User{account.ID, account.Email, account.EmailConfirmed}, Scope: caller.Scope(), AgentEmail: caller.AgentEmail,
		PlanCode: account.Plan, UpgradeURL: account.upgradeURL, NoticeProblem: noticeProblem, Credits: credits, MonthResetsAt: used.MonthResetsAt,
		Permission: caller.Permission(), Status: account.Status, Suspension: account.Suspension, InForce: limits, Standing: used,
		DailyLimit: used.DailyLimit, SendingAccess: account.sendingAccess(), OutboundScan: scan, ReadOnly: account.Suspension != nil,
		CapturesMail: s.Captures,
		Limits: Caps{
			MaxAgents: limits.MaxAgents.OrUnlimited(), MaxDomains: limits.MaxDomains.OrUnlimited(),
			MaxMessagesMonth: limits.MaxMessagesMonth.OrUnlimited(), MaxStorageBytes: limits.MaxStorageBytes.OrUnlimited(),
			MaxMessagesDay: limits.MaxMessagesDay.Max, MaxSendsMinute: limits.MaxSendsMinute.Max,
			MaxReadsMinute: limits.MaxReadsMinute.Max, RetentionDays: limits.RetentionDays.Max, MaxContacts: limits.MaxContacts.Max,
		},
		Usage: Usage{
			Agents: used.Agents, Domains: used.Domains, StorageBytes: used.StorageBytes, Contacts: used.Contacts,
			MessagesMonth: used.Month.Used(), MessagesDay: used.Day.Used(),
		},
	}, cmp.Or(creditsErr, err)
}

// Checklist is how far a new account has got towards receiving real mail.
type Checklist struct {
	// Done is true once mail from the outside has arrived, or the owner has hidden the list.
	Done bool
	// AgentEmail is that of the agent to write to: the newest with a mailbox, or else the newest.
	AgentEmail string
	// Reachable is true if that agent's address is one that the outside can write to.
	Reachable bool
	// OwnerNamed is true once the owner's address is no longer the first start's placeholder.
	OwnerNamed bool
}

// Checklist returns the owner's.
func (s *Service) Checklist(ctx context.Context, owner access.Owner) (Checklist, error) {
	const unreachable = `email LIKE '%.localhost'`
	return db.One(ctx, s.DB, db.Fields[Checklist], `WITH best AS (SELECT email FROM agents
		WHERE account_id = $1 AND deleted_at IS NULL AND NOT (SELECT set_up FROM accounts WHERE id = $1)
			ORDER BY connected DESC, `+unreachable+`, created_at DESC LIMIT 1)
		SELECT set_up, COALESCE((SELECT email FROM best), ''), EXISTS (SELECT 1 FROM best WHERE NOT `+unreachable+`), email <> $2
		FROM accounts WHERE id = $1`, owner.AccountID, placeholderOwnerEmail)
}

// HideChecklist is for an owner whose agents only send, or write only to each other.
func (s *Service) HideChecklist(ctx context.Context, owner access.Owner) error {
	return s.Ledger.ForAccount(ctx, owner.AccountID, func(_ context.Context, tx *ledger.Tx) error {
		tx.Book.NoteOutsideMail(owner.AccountID)
		return nil
	})
}
