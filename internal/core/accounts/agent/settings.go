package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
)

// Current is an agent with its settings, as one transaction sees it.
type Current struct {
	Agent
	Budget     ledger.Budget
	Protection protection.Protection
	// AwaitsApproval is true while its account may not write to the outside.
	AwaitsApproval bool
}

// OutboundScan returns the stricter of its own scan and its plan's.
func (c *Current) OutboundScan() protection.Scan {
	return c.Protection.Outbound.Scan.AtLeast(c.planScan)
}

// MustScan reports whether its plan has outgoing mail screened.
func (c *Current) MustScan() bool { return c.planScan.IsOn() }

const selectCurrent = `SELECT ` + columns + `, max_messages_day, max_messages_month, protection,
	(SELECT ` + ledger.AwaitsApproval + ` ` + ofOwnAccount + `) FROM agents WHERE `

func (c *Current) scanSettings(row db.Row) error {
	err := c.scan(row, &c.Budget.MaxMessagesDay, &c.Budget.MaxMessagesMonth, db.JSON(&c.Protection), &c.AwaitsApproval)
	c.Protection = c.Protection.WithDefaults()
	return err
}

var currentByID = &db.Loader[Current]{
	SQL:   selectCurrent + `id = ANY($1)`,
	Scan:  func(row db.Row, c *Current) error { return c.scanSettings(row) },
	KeyOf: func(c *Current) string { return c.ID },
}

// Load queues the read of an agent. It stays current only if the transaction holds its account's lock.
func Load(tx *db.Tx, agentID string) *Current { return currentByID.Load(tx, agentID) }

// Settings reads an agent without a lock.
func Settings(ctx context.Context, q db.Querier, agentID string) (c Current, err error) {
	err = q.Query(ctx, c.scanSettings, selectCurrent+`id = $1`, agentID)
	return c, err
}

// ListAll returns an account's agents with their settings, those in the trash included.
func ListAll(ctx context.Context, q db.Querier, owner access.Owner, request page.Request) (page.Page[*Current], error) {
	return page.Newest(ctx, q, request, func(row db.Row) (*Current, error) {
		c := &Current{}
		return c, c.scanSettings(row)
	}, "created_at", "id", selectCurrent+`account_id = $1`, owner.AccountID)
}

// Live reports whether the agent exists and is not in the trash.
func (c *Current) Live() bool { return c.ID != "" && c.DeletedAt == nil }

// RequireLive refuses work for an agent that has gone since it was resolved.
func (c *Current) RequireLive() error {
	if !c.Live() {
		return errNoAgent()
	}
	return nil
}

// Sender returns the agent as the ledger sees it.
func (c *Current) Sender() ledger.Sender {
	return ledger.Sender{AccountID: c.AccountID, Agent: c.Email, Budget: c.Budget}
}

func current(ctx context.Context, q db.Querier, caller access.Caller, email string) (c Current, err error) {
	a, err := Resolve(ctx, q, caller, email)
	if err == nil {
		c, err = Settings(ctx, q, a.ID)
	}
	if err == nil {
		err = c.RequireLive()
	}
	return c, err
}

// Protection returns an agent's gates.
func (s *Service) Protection(ctx context.Context, owner access.Owner, email string) (protection.Protection, error) {
	c, err := current(ctx, s.DB, owner.Caller, email)
	return c.Protection, err
}

// PutProtection replaces an agent's gates.
func (s *Service) PutProtection(ctx context.Context, owner access.Owner, email string, p protection.Protection) (protection.Protection, error) {
	p, invalid := p.Checked()
	return s.changeProtection(ctx, owner, email, func(protection.Protection) (protection.Protection, error) { return p, invalid })
}

// UpdateProtection changes some of an agent's settings. It reads the rest under the account's lock, so
// it undoes no simultaneous change.
func (s *Service) UpdateProtection(ctx context.Context, owner access.Owner, email string, request protection.UpdateProtectionRequest) (protection.Protection, error) {
	return s.changeProtection(ctx, owner, email, request.Apply)
}

type protectionChange func(stored protection.Protection) (protection.Protection, error)

func (s *Service) changeProtection(ctx context.Context, owner access.Owner, email string, apply protectionChange) (p protection.Protection, err error) {
	_, err = s.update(ctx, owner, email, func(tx *ledger.Tx, a *Current) (err error) {
		if p, err = apply(a.Protection); err != nil {
			return err
		}
		if err = refuseLoosening(owner, a.Protection, p); err == nil {
			a.storeProtection(tx, owner, a.Protection, p)
		}
		return err
	})
	return p, err
}

func (a Agent) storeProtection(tx *ledger.Tx, owner access.Owner, before, p protection.Protection) {
	a.recordChange(tx, owner, change.ProtectionUpdated, before, p)
	tx.Exec(`UPDATE agents SET protection = $2, scans_inbound = $3, scans_outbound = $4 WHERE id = $1`,
		a.ID, db.JSON(p), p.Inbound.Scan.IsOn(), p.Outbound.Scan.IsOn())
}

// BudgetView is an agent's budget and what it has used of it.
type BudgetView struct {
	AgentEmail string `json:"agent_email"`
	ledger.Budget
	Usage    BudgetUsage  `json:"usage" doc:"Settled and reserved units."`
	ResetsAt BudgetResets `json:"resets_at"`
}

// BudgetUsage is an agent's units in the present UTC day and month.
type BudgetUsage struct {
	MessagesDay   int64 `json:"messages_day"`
	MessagesMonth int64 `json:"messages_month"`
}

// BudgetResets are the times at which the two periods end.
type BudgetResets struct {
	MessagesDay   time.Time `json:"messages_day"`
	MessagesMonth time.Time `json:"messages_month"`
}

// Budget returns an agent's budget. The agent's own key may read it.
func (s *Service) Budget(ctx context.Context, caller access.Caller, email string) (BudgetView, error) {
	c, err := current(ctx, s.DB, caller, email)
	if err != nil {
		return BudgetView{}, err
	}
	return s.budgetView(ctx, c.Agent, c.Budget)
}

// PutBudget replaces an agent's budget. What the agent has already sent in the period counts.
func (s *Service) PutBudget(ctx context.Context, owner access.Owner, email string, budget ledger.Budget) (BudgetView, error) {
	day, month := ledger.Cap{Set: true, Max: budget.MaxMessagesDay}, ledger.Cap{Set: true, Max: budget.MaxMessagesMonth}
	return s.UpdateBudget(ctx, owner, email, UpdateBudgetRequest{day, month})
}

// UpdateBudgetRequest changes the parts of a budget that it gives. Null is unlimited.
type UpdateBudgetRequest struct {
	MaxMessagesDay   ledger.Cap `json:"max_messages_day,omitzero"`
	MaxMessagesMonth ledger.Cap `json:"max_messages_month,omitzero"`
}

// UpdateBudget changes part of an agent's budget. It holds the account's lock, so it undoes no simultaneous change.
func (s *Service) UpdateBudget(ctx context.Context, owner access.Owner, email string, request UpdateBudgetRequest) (BudgetView, error) {
	var budget ledger.Budget
	a, err := s.update(ctx, owner, email, func(tx *ledger.Tx, a *Current) error {
		budget.MaxMessagesDay = cmp.Or(request.MaxMessagesDay, ledger.Cap{Max: a.Budget.MaxMessagesDay}).Max
		budget.MaxMessagesMonth = cmp.Or(request.MaxMessagesMonth, ledger.Cap{Max: a.Budget.MaxMessagesMonth}).Max
		a.recordChange(tx, owner, change.BudgetUpdated, a.Budget, budget)
		tx.Exec(`UPDATE agents SET max_messages_day = $2, max_messages_month = $3 WHERE id = $1`,
			a.ID, budget.MaxMessagesDay, budget.MaxMessagesMonth)
		return nil
	})
	if err != nil {
		return BudgetView{}, err
	}
	return s.budgetView(ctx, a, budget)
}

func (s *Service) budgetView(ctx context.Context, a Agent, budget ledger.Budget) (BudgetView, error) {
	used, err := s.Ledger.Standing(ctx, a.Scope())
	return budgetViewOf(a.Email, budget, used), err
}

func budgetViewOf(email string, budget ledger.Budget, used ledger.Standing) BudgetView {
	return BudgetView{
		AgentEmail: email, Budget: budget,
		Usage:    BudgetUsage{used.Day.Used(), used.Month.Used()},
		ResetsAt: BudgetResets{used.DayResetsAt, used.MonthResetsAt},
	}
}

// Budgets returns those of the account's live agents that have one, oldest first.
func (s *Service) Budgets(ctx context.Context, owner access.Owner) ([]BudgetView, error) {
	var emails []string
	views, err := db.All(ctx, s.DB, func(row db.Row) (v BudgetView, err error) {
		err = row.Scan(&v.AgentEmail, &v.MaxMessagesDay, &v.MaxMessagesMonth)
		emails = append(emails, v.AgentEmail)
		return v, err
	}, `SELECT email, max_messages_day, max_messages_month FROM agents WHERE account_id = $1 AND deleted_at IS NULL
		AND (max_messages_day IS NOT NULL OR max_messages_month IS NOT NULL) ORDER BY created_at, id`, owner.AccountID)
	if err != nil || len(views) == 0 {
		return nil, err
	}
	used, err := s.Ledger.Standings(ctx, owner.AccountID, emails)
	for i, v := range views {
		views[i] = budgetViewOf(v.AgentEmail, v.Budget, used[v.AgentEmail])
	}
	return views, err
}
