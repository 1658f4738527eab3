// Package account keeps accounts, their plans and their API keys.
package account

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// Service holds the operations on accounts.
type Service struct {
	DB     *db.DB
	Ledger *ledger.Ledger
	Agents *agent.Service
	Vault  *vault.Vault
	// HasRelay is true if the server can write to owners.
	HasRelay bool
	// Captures is true if mail to the outside is captured, and never delivered.
	Captures bool
	Later    Later
}

// Later is what the later areas do, in the same transaction, as an account changes.
type Later struct {
	// These three keep its statements in step.
	BeginStatements func(ctx context.Context, tx *ledger.Tx, accountID, plan string, billingDay *int) error
	RecordPlan      func(tx *ledger.Tx, accountID, plan string)
	MoveBillingDay  func(ctx context.Context, tx *ledger.Tx, accountID string, createdAt time.Time, billingDay int) error
	// CollectUnits bills what has settled so far to the present external id.
	CollectUnits func(ctx context.Context, tx *ledger.Tx, accountID string) error
	// RestartMail lets go on what a suspension stopped.
	RestartMail func(ctx context.Context, tx *ledger.Tx, accountID string) error
	// TellOfHolds has the owner told of the holds that are waiting.
	TellOfHolds func(ctx context.Context, tx *ledger.Tx, accountID string) error
}

// Account is an account as the operator sees it.
type Account struct {
	ID        string        `json:"id"`
	Email     string        `json:"email"`
	Plan      string        `json:"plan"`
	Limits    ledger.Limits `json:"limits" doc:"Every cap in force. Null is unlimited."`
	Overrides ledger.Limits `json:"overrides" doc:"The caps set on the account itself; the rest follow its plan."`
	CreatedAt time.Time     `json:"created_at"`

	EmailConfirmed bool `json:"email_confirmed" doc:"False while an address that the account gave awaits confirmation. Setting email here confirms it."`

	ExternalID string `json:"external_id" doc:"Its id in your own systems, such as its customer at Stripe; or empty."`

	BillingDay int `json:"billing_day" doc:"The UTC day of the month on which its periods begin."`

	Status     Status             `json:"status" enum:"active,suspended,deleted"`
	Suspension *ledger.Suspension `json:"suspension,omitempty" doc:"Since when and why, while it is suspended."`
	DeletedAt  *time.Time         `json:"deleted_at,omitempty" doc:"Set while it is in the trash."`
	PurgeAfter *time.Time         `json:"purge_after,omitempty" doc:"When it is deleted for good, unless it is restored."`

	SendingRampFloor int64              `json:"sending_ramp_floor" doc:"The least that its plan's sending ramp allows it in a day."`
	SendingApproved  bool               `json:"sending_approved" doc:"Whether it may write to the outside, if its plan has sending_approval."`
	DailyLimit       *ledger.DailyLimit `json:"daily_limit,omitempty" doc:"Where it stands on its plan's sending ramp. Only getting one account shows it."`
	// Safeguards are its plan's.
	Safeguards Safeguards `json:"-"`

	upgradeURL string
	purging    bool
}

const selectAccounts = `SELECT a.id, a.email, a.email_confirmed, a.plan_code, a.limits, a.created_at, a.external_id, p.limits, p.upgrade_url, a.suspension,
	COALESCE((SELECT billing_day FROM billing_cycles WHERE account_id = a.id), 1),
	a.trashed_at, a.purge_after, a.purge_begun, a.sending_ramp_floor, a.sending_approved, ` + safeguardColumns + `
	FROM accounts a JOIN plans p ON p.code = a.plan_code`

func scanAccount(row db.Row) (a Account, err error) {
	var plan ledger.Limits
	err = row.Scan(append([]any{
		&a.ID, &a.Email, &a.EmailConfirmed, &a.Plan, db.JSON(&a.Overrides), &a.CreatedAt, &a.ExternalID, db.JSON(&plan), &a.upgradeURL,
		db.JSON(&a.Suspension), &a.BillingDay, &a.DeletedAt, &a.PurgeAfter, &a.purging, &a.SendingRampFloor, &a.SendingApproved,
	}, a.Safeguards.targets()...)...)
	if a.Status = statusOf(a.Suspension); a.DeletedAt != nil {
		a.Status = Deleted
	}
	a.Limits = ledger.Effective(plan, a.Overrides)
	return a, err
}

func get(ctx context.Context, q db.Querier, accountID string) (Account, error) {
	account, err := db.One(ctx, q, scanAccount, selectAccounts+` WHERE a.id = $1`, accountID)
	return account, fault.OrNotFound(err, "account")
}

// CreateAccountRequest describes a new account.
type CreateAccountRequest struct {
	Email  string        `json:"email" maxLength:"320" doc:"The owner's address. No two accounts share one."`
	Plan   string        `json:"plan,omitempty" doc:"A plan's code; by default, 'default'."`
	Limits ledger.Limits `json:"limits,omitzero" doc:"Caps that override the plan's. Null is unlimited."`

	ExternalID string `json:"external_id,omitempty" maxLength:"255" doc:"Its id in your own systems, such as its customer at Stripe."`
	BillingDay *int   `json:"billing_day,omitempty" minimum:"1" maximum:"31" doc:"The UTC day of the month on which its periods begin, or the last day of a shorter month. By default 1."`
}

// CreatedAccount is a new account with its first key.
type CreatedAccount struct {
	Account
	APIKey string `json:"api_key" doc:"Shown this once."`
}

// Create opens an account.
func (s *Service) Create(ctx context.Context, op access.Operator, request CreateAccountRequest) (created CreatedAccount, err error) {
	accountID := id.New("acct")
	err = s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
		created, err = s.create(ctx, tx, op.Actor(), accountID, request)
		return err
	})
	return created, err
}

func (s *Service) create(ctx context.Context, tx *ledger.Tx, by access.Actor, accountID string, request CreateAccountRequest) (CreatedAccount, error) {
	if err := ledger.CheckRetention("body.limits", request.Limits.RetentionDays); err != nil {
		return CreatedAccount{}, err
	}
	plan, err := existingPlan(ctx, tx.Tx, cmp.Or(request.Plan, defaultPlan))
	if err != nil {
		return CreatedAccount{}, err
	}
	email, err := reserveEmail(ctx, tx.Tx, accountID, request.Email)
	if err != nil {
		return CreatedAccount{}, err
	}
	tx.Exec(`INSERT INTO accounts (id, email, plan_code, limits, created_at, external_id) VALUES ($1, $2, $3, $4, $5, $6)`,
		accountID, email, plan, db.JSON(request.Limits), tx.Now, strings.TrimSpace(request.ExternalID))
	if err := s.Later.BeginStatements(ctx, tx, accountID, plan, request.BillingDay); err != nil {
		return CreatedAccount{}, err
	}
	account, err := get(ctx, tx.Tx, accountID)
	recordChange(tx, by, Account{}, account)
	tx.Book.TakeEvenOverCap(accountID, ledger.APIKeys, 1)
	key := issue(tx, by, newKey{AccountID: accountID, Name: "first key"})
	return CreatedAccount{account, key.Key}, err
}

// reserveEmail normalises an owner's address and checks that no other account has it. It locks the
// address until the commit, so that two requests cannot both find it free.
func reserveEmail(ctx context.Context, tx *db.Tx, accountID, input string) (string, error) {
	email, err := NormaliseEmail(input)
	if err != nil {
		return "", fault.Invalid("body.email", "%v", err)
	}
	tx.LockName("owner " + email)
	var other string
	var isInTrash bool
	switch err := db.Into(ctx, tx, []any{&other, &isInTrash}, `SELECT id, trashed_at IS NOT NULL FROM accounts WHERE email = $1 AND id <> $2`, email, accountID); {
	case err == nil && isInTrash:
		return "", fault.Conflict.New("account %s, which is in the trash, has the address %s; restore it, or delete it for good", other, email)
	case err == nil:
		return "", fault.Conflict.New("account %s already has the address %s", other, email)
	case !errors.Is(err, db.ErrNoRows):
		return "", err
	}
	return email, nil
}

// Get returns one account.
func (s *Service) Get(ctx context.Context, _ access.Operator, accountID string) (Account, error) {
	account, err := get(ctx, s.DB, accountID)
	if err != nil || !account.Safeguards.SendingRamp {
		return account, err
	}
	standing, err := s.Ledger.Standing(ctx, ledger.Scope{AccountID: accountID})
	account.DailyLimit = standing.DailyLimit
	return account, err
}

// Filter chooses among accounts.
type Filter struct {
	Status Status `query:"status" enum:"active,suspended,deleted" doc:"By default, all but those in the trash."`
	Q      string `query:"q" maxLength:"320" doc:"Part of an account's id, owner's address or external_id."`
}

// List returns accounts, newest first.
func (s *Service) List(ctx context.Context, _ access.Operator, filter Filter, request page.Request) (page.Page[Account], error) {
	const isLive = `a.trashed_at IS NULL`
	condition := cmp.Or(map[Status]string{
		Active: isLive + ` AND a.suspended_at IS NULL`, Suspended: isLive + ` AND a.suspended_at IS NOT NULL`, Deleted: `a.trashed_at IS NOT NULL`,
	}[filter.Status], isLive)
	var args db.Args
	if part := address.Clean(filter.Q); part != "" {
		condition += ` AND ` + args.ContainsInAnyCase(`(a.id || ' ' || a.email || ' ' || a.external_id)`, part)
	}
	return page.Newest(ctx, s.DB, request, scanAccount, "a.created_at", "a.id", selectAccounts+` WHERE `+condition, args...)
}

// OwnedBy returns the id of the account whose owner has an address.
func (s *Service) OwnedBy(ctx context.Context, _ access.Operator, email string) (string, error) {
	accountID, err := db.One(ctx, s.DB, db.Column[string], `SELECT id FROM accounts WHERE email = $1`, address.Key(email))
	return accountID, fault.OrNotFound(err, "account")
}

// Owners returns the owner's address of each of these accounts that still exists, by its id.
func (s *Service) Owners(ctx context.Context, _ access.Operator, accountIDs []string) (map[string]string, error) {
	return db.Pairs[string](ctx, s.DB, `SELECT id, email FROM accounts WHERE id = ANY($1)`, accountIDs)
}

// UpdateAccountRequest changes an account. What it leaves out stays as it is.
type UpdateAccountRequest struct {
	Email       *string       `json:"email,omitempty" maxLength:"320"`
	Plan        *string       `json:"plan,omitempty"`
	Limits      ledger.Limits `json:"limits,omitzero" doc:"Caps to override. Null is unlimited."`
	ResetLimits []string      `json:"reset_limits,omitempty" doc:"Names of caps that go back to following the plan."`

	ExternalID *string `json:"external_id,omitempty" maxLength:"255" doc:"Empty removes it."`
	BillingDay *int    `json:"billing_day,omitempty" minimum:"1" maximum:"31" doc:"Moving it has the present period counted afresh, and end on the next such day."`

	Status           Status  `json:"status,omitempty" enum:"active,suspended" doc:"A suspended account's mail waits, and its keys only read."`
	SuspensionReason *string `json:"suspension_reason,omitempty" maxLength:"500" doc:"Why it is suspended. The account can read this."`

	SendingRampFloor *int64 `json:"sending_ramp_floor,omitempty" minimum:"0" maximum:"9007199254740991" doc:"The least that its plan's sending ramp allows it in a day; 0 removes it."`
	SendingApproved  *bool  `json:"sending_approved,omitempty" doc:"Lets it write to the outside, or stops that, if its plan has sending_approval. It also decides its pending request."`
}

// Update changes an account. It holds the account's lock, so the next request on any server sees the
// new caps.
func (s *Service) Update(ctx context.Context, op access.Operator, accountID string, request UpdateAccountRequest) (account Account, err error) {
	if request.Status == Active {
		ctx = db.WithLongTimeout(ctx) // resuming rewrites every hold, and every scheduled send whose time has come
	}
	err = s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
		if account, err = get(ctx, tx.Tx, accountID); err != nil {
			return err
		}
		before := account
		if err := s.changeBilling(ctx, tx, request, &account); err != nil {
			return err
		}
		if request.Email != nil {
			if err := s.setTrustedEmail(ctx, tx, &account, *request.Email); err != nil {
				return err
			}
		}
		if request.ExternalID != nil {
			// What has settled so far belongs to the former id.
			if err := s.Later.CollectUnits(ctx, tx, accountID); err != nil {
				return err
			}
			account.ExternalID = strings.TrimSpace(*request.ExternalID)
		}
		if err := s.changeTrust(ctx, tx, op.Actor(), request, account); err != nil {
			return err
		}
		if err := request.override(&account.Overrides); err != nil {
			return err
		}
		tx.Exec(`UPDATE accounts SET plan_code = $2, limits = $3, external_id = $4 WHERE id = $1`,
			accountID, account.Plan, db.JSON(account.Overrides), account.ExternalID)
		account, err = get(ctx, tx.Tx, accountID)
		recordChange(tx, op.Actor(), before, account)
		return err
	})
	return account, err
}

// changeTrust applies the changes to how far the account may send: its status, its approval and its ramp's floor.
func (s *Service) changeTrust(ctx context.Context, tx *ledger.Tx, by access.Actor, r UpdateAccountRequest, account Account) error {
	if r.Status != "" && account.DeletedAt != nil {
		return fault.Conflict.New("account %s is in the trash; restore it first", account.ID)
	}
	if r.SendingRampFloor != nil {
		tx.Exec(`UPDATE accounts SET sending_ramp_floor = $2 WHERE id = $1`, account.ID, *r.SendingRampFloor)
	}
	if r.SendingApproved != nil {
		if err := decideAccess(ctx, tx, by, account, *r.SendingApproved); err != nil {
			return err
		}
	}
	return s.setStatus(ctx, tx, account, r.Status, r.SuspensionReason)
}

// changeBilling applies the changes that statements must know of: the plan and the billing day.
func (s *Service) changeBilling(ctx context.Context, tx *ledger.Tx, r UpdateAccountRequest, account *Account) error {
	if r.Plan != nil {
		plan, err := existingPlan(ctx, tx.Tx, *r.Plan)
		if err != nil {
			return err
		}
		if plan != account.Plan {
			account.Plan = plan
			s.Later.RecordPlan(tx, account.ID, plan)
		}
	}
	if r.BillingDay == nil || *r.BillingDay == account.BillingDay {
		return nil
	}
	return s.Later.MoveBillingDay(ctx, tx, account.ID, account.CreatedAt, *r.BillingDay)
}

func (r UpdateAccountRequest) override(overrides *ledger.Limits) error {
	overrides.Overlay(r.Limits)
	for _, name := range r.ResetLimits {
		name = strings.ToLower(strings.TrimSpace(name))
		switch c := overrides.Named(name); {
		case c == nil:
			return fault.Invalid("body.reset_limits", "there is no cap named %q", name)
		case r.Limits.Named(name).Set:
			return fault.Invalid("body.reset_limits", "%s is both set and reset", name)
		default:
			*c = ledger.Cap{}
		}
	}
	return ledger.CheckRetention("body.limits", r.Limits.RetentionDays)
}

// settings are what the log of changes keeps of an account, and shows it.
type settings struct {
	Email          string             `json:"email"`
	EmailConfirmed bool               `json:"email_confirmed"`
	Plan           string             `json:"plan"`
	Limits         ledger.Limits      `json:"limits"`
	Overrides      ledger.Limits      `json:"overrides"`
	BillingDay     int                `json:"billing_day"`
	Status         Status             `json:"status"`
	Suspension     *ledger.Suspension `json:"suspension,omitempty"`

	SendingRampFloor int64 `json:"sending_ramp_floor,omitempty"`
	SendingApproved  bool  `json:"sending_approved,omitempty"`
}

func (a Account) settings() settings {
	return settings{a.Email, a.EmailConfirmed, a.Plan, a.Limits, a.Overrides, a.BillingDay, a.Status, a.Suspension, a.SendingRampFloor, a.SendingApproved}
}

// recordChange logs what differs between two states of an account. before is zero for a new one.
func recordChange(tx *ledger.Tx, by access.Actor, before, after Account) {
	entry := change.Entry{By: by, Action: change.AccountCreated, AccountID: after.ID, Subject: after.ID, After: after.settings()}
	if before.ID != "" {
		entry.Action, entry.Before = change.AccountUpdated, before.settings()
	}
	change.RecordIfDifferent(tx.Tx, tx.Now, entry)

	// The external id is the operator's own business, so it has an entry of its own.
	type external struct {
		ID string `json:"external_id"`
	}
	entry.Action, entry.OperatorOnly = change.AccountUpdated, true
	entry.Before, entry.After = external{before.ExternalID}, external{after.ExternalID}
	change.RecordIfDifferent(tx.Tx, tx.Now, entry)
}
