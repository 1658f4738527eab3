package console

import (
	"cmp"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/billing/credit"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

const (
	accountRoute    = "/operator/accounts/{id}"
	shownStatements = 6
)

// routeCustomers serves the operator's pages about accounts.
func (s *server) routeCustomers() {
	get(s, "/operator/accounts", s.accounts)
	post(s, "/operator/accounts", s.accounts, s.createAccount)
	get(s, accountRoute, s.account)
	post(s, accountRoute, s.account, s.updateAccount)
	post(s, accountRoute+"/credits", s.account, s.grantCredits)
	post(s, accountRoute+"/status", s.account, s.setStatus)
	post(s, accountRoute+"/delete", s.account, s.deleteAccount)
	post(s, accountRoute+"/key", s.account, func(v *visit, op access.Operator) (outcome, error) {
		key, err := s.Accounts.ReplaceKey(v.ctx(), op, v.path("id"), "issued by the operator")
		return reveal(accountPath(v), "The new account key", key.Key), err
	})
	post(s, accountRoute+"/keys/{key}/revoke", s.account, func(v *visit, op access.Operator) (outcome, error) {
		return goTo(accountPath(v)+v.keep(), "The key is revoked."), s.Accounts.RevokeKey(v.ctx(), op.InPlaceOf(v.path("id")), v.path("key"))
	})
	post(s, accountRoute+"/vouch", s.account, func(v *visit, op access.Operator) (outcome, error) {
		_, err := s.Domains.Vouch(v.ctx(), op, v.form.text("domain"), v.path("id"))
		return goTo(accountPath(v), "The domain is verified."), err
	})
}

func accountPath(v *visit) string { return "/operator/accounts/" + v.path("id") }

type accountsData struct {
	page.Page[account.Account]
	Plans []account.Plan
}

func (s *server) accounts(v *visit, op access.Operator) (screen, error) {
	plans, plansErr := s.allPlans(v, op)
	accounts, err := s.Accounts.List(v.ctx(), op, account.Filter{Status: account.Status(v.query("status")), Q: v.query("q")}, v.paging())
	return screen{"accounts", "Accounts", accountsData{accounts, plans}}, cmp.Or(plansErr, err)
}

func (s *server) createAccount(v *visit, op access.Operator) (outcome, error) {
	request := account.CreateAccountRequest{Email: v.form.text("email"), Plan: v.form.text("plan")}
	if err := checkBounds(request); err != nil {
		return outcome{}, err
	}
	created, err := s.Accounts.Create(v.ctx(), op, request)
	return reveal("/operator/accounts", "The first key of "+created.Email, created.APIKey), err
}

type accountData struct {
	account.Account
	billingData
	Plans    []account.Plan
	Meters   []meter
	Caps     []capField
	Keys     keysData
	Apps     appsData
	Approval approvalData
}

func (s *server) account(v *visit, op access.Operator) (screen, error) {
	a, err := s.Accounts.Get(v.ctx(), op, v.path("id"))
	if err != nil {
		return screen{}, err
	}
	standing, standingErr := s.Ledger.Standing(v.ctx(), ledger.Scope{AccountID: a.ID})
	credits, creditsErr := s.Credits.List(v.ctx(), op, a.ID, page.Request{})
	statements, statementsErr := s.Statements.List(v.ctx(), op, a.ID, statement.Filter{}, page.Request{Limit: shownStatements})
	keys, keysErr := s.Accounts.ListKeys(v.ctx(), op.InPlaceOf(a.ID), v.paging())
	apps, appsErr := s.customersApps(v, op)
	approval, approvalErr := s.approval(v, op.InPlaceOf(a.ID))
	plans, err := s.allPlans(v, op)
	data := accountData{
		Account: a, billingData: billingData{credits, statements}, Plans: plans, Meters: accountMeters(standing, a.Limits, credits.Balance),
		Keys: keysData{Page: keys, Path: accountPath(v) + "/keys"}, Apps: apps, Approval: approval,
	}
	for _, plan := range plans {
		if plan.Code == a.Plan {
			data.Caps = capFields(a.Overrides, plan.Limits)
		}
	}
	return screen{"account", a.Email, data}, cmp.Or(standingErr, creditsErr, statementsErr, keysErr, appsErr, approvalErr, err)
}

func (s *server) updateAccount(v *visit, op access.Operator) (outcome, error) {
	limits, blank, limitsErr := v.form.limits()
	request := account.UpdateAccountRequest{
		Email: v.form.changedText("email"), Plan: v.form.changedText("plan"), ExternalID: v.form.changedText("external_id"),
		Limits: limits, ResetLimits: blank,
	}
	day, err := v.form.number("billing_day")
	if day != nil && v.form.changed("billing_day") {
		request.BillingDay = new(int(*day))
	}
	floor, floorErr := v.form.number("sending_ramp_floor")
	if v.form.values.Has("sending_ramp_floor") && v.form.changed("sending_ramp_floor") {
		request.SendingRampFloor = new(plain.OrZero(floor))
	}
	if err = cmp.Or(limitsErr, floorErr, err, checkBounds(request)); err == nil {
		_, err = s.Accounts.Update(v.ctx(), op, v.path("id"), request)
	}
	return goTo(accountPath(v), "Saved. It binds from the account's next request."), err
}

func (s *server) grantCredits(v *visit, op access.Operator) (outcome, error) {
	units, unitsErr := v.form.number("units")
	expiresAt, err := v.expiry()
	request := credit.GrantCreditRequest{Units: plain.OrZero(units), Reference: v.form.text("reference"), ExpiresAt: expiresAt}
	if err = cmp.Or(unitsErr, err, checkBounds(request)); err != nil {
		return outcome{}, err
	}
	granted, err := s.Credits.Grant(v.ctx(), op, v.path("id"), request)
	if err == nil && granted.CreatedAt.Before(v.session.Now) {
		err = fault.Invalid("reference", "these credits were granted before, under this reference, so nothing more was")
	}
	return goTo(accountPath(v), "The credits are granted."), err
}

func (s *server) setStatus(v *visit, op access.Operator) (outcome, error) {
	request, done := account.UpdateAccountRequest{Status: account.Active}, "Resumed. The mail that waited is leaving."
	if v.form.ticked("suspend") {
		request, done = account.UpdateAccountRequest{Status: account.Suspended, SuspensionReason: new(v.form.text("suspension_reason"))}, "Suspended. Its mail waits."
	}
	err := checkBounds(request)
	if err == nil {
		_, err = s.Accounts.Update(v.ctx(), op, v.path("id"), request)
	}
	return goTo(accountPath(v), done), err
}

func (s *server) deleteAccount(v *visit, op access.Operator) (outcome, error) {
	a, err := s.Accounts.Get(v.ctx(), op, v.path("id"))
	if err == nil && !strings.EqualFold(v.form.text("confirmation"), a.Email) {
		err = fault.Invalid("confirmation", "type %s to delete this account", a.Email)
	}
	if err != nil {
		return outcome{}, err
	}
	if !v.form.ticked("permanent") {
		_, _, err = s.Trash.TrashAccount(v.ctx(), op.InPlaceOf(a.ID))
		return goTo("/operator/accounts", "The account is in the trash, and can be restored for 30 days."), err
	}
	_, err = s.Trash.DeleteAccount(v.ctx(), op.InPlaceOf(a.ID))
	return goTo("/operator/accounts", "The account is deleted. Its statements stay."), err
}
