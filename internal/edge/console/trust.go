package console

import (
	"cmp"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

// routeTrust serves the forms that approve a new account, and those that end or restore one.
func (s *server) routeTrust() {
	post(s, accountRoute+"/approval", s.account, func(v *visit, op access.Operator) (outcome, error) {
		approved := v.form.ticked("approve")
		_, err := s.Accounts.Update(v.ctx(), op, v.path("id"), account.UpdateAccountRequest{SendingApproved: &approved})
		return goTo(accountPath(v), map[bool]string{true: "It may write to the outside.", false: "It may not write to the outside."}[approved]), err
	})
	post(s, accountRoute+"/cancel-sending", s.account, func(v *visit, op access.Operator) (outcome, error) {
		cancelled, err := s.Trash.CancelWaiting(v.ctx(), op.InPlaceOf(v.path("id")))
		return goTo(accountPath(v), "Cancelled "+plain.Plural(int64(cancelled.Messages), "message")+"."), err
	})
	post(s, accountRoute+"/restore", s.account, func(v *visit, op access.Operator) (outcome, error) {
		_, err := s.Trash.RestoreAccount(v.ctx(), op, v.path("id"))
		return goTo(accountPath(v), "Restored. It needs a new key, and its domains must be verified again."), err
	})
	post(s, "/account/sending-access", s.ownAccount, func(v *visit, owner access.Owner) (outcome, error) {
		volume, err := v.form.number("expected_daily_volume")
		request := account.RequestAccessRequest{UseCase: v.form.prose("use_case"), Recipients: v.form.prose("recipients"), ExpectedDailyVolume: plain.OrZero(volume)}
		if err = cmp.Or(err, checkBounds(request)); err == nil {
			_, _, err = s.Accounts.RequestAccess(v.ctx(), owner, request)
		}
		return goTo("/account", "The operator has your request."), err
	})
}

// approvalData is where an account stands with the operator. It is zero if its plan needs no approval.
type approvalData struct {
	Needed, Approved bool
	// Request is its latest, and has no ID if it has made none.
	Request account.AccessRequest
}

func (s *server) approval(v *visit, owner access.Owner) (approvalData, error) {
	overview, err := s.Accounts.Overview(v.ctx(), owner.Caller)
	if err != nil || overview.SendingAccess == nil {
		return approvalData{}, err
	}
	request, err := s.Accounts.LatestAccessRequest(v.ctx(), owner)
	if fault.NotFound.Is(err) {
		err = nil
	}
	return approvalData{true, overview.SendingAccess.SharedExternalApproved, request}, err
}
