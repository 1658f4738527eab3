package api

import (
	"context"
	"net/http"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/upkeep/trash"
)

// routeTrust serves the approval of new accounts, and the ending of bad ones.
func (s *server) routeTrust() {
	handle(s, owners, operation{
		id: "requestSendingAccess", route: "POST /v1/account/sending-access/request", summary: "Ask the operator to let the account write to the outside",
		status: http.StatusCreated, orExisting: "A request is pending already",
	}, func(ctx context.Context, owner access.Owner, in *struct{ Body account.RequestAccessRequest }) (account.AccessRequest, error) {
		request, isNew, err := s.Accounts.RequestAccess(ctx, owner, in.Body)
		stateOf(ctx).existed = !isNew
		return request, err
	})

	handle(s, owners, operation{
		id: "getSendingAccessRequest", route: "GET /v1/account/sending-access/request", summary: "Get the latest request to write to the outside",
	}, bare(s.Accounts.LatestAccessRequest))

	handle(s, operator, operation{
		id: "listSendingAccessRequests", route: "GET /admin/v1/sending-access-requests", summary: "List the pending requests to write to the outside",
	}, whole(s.Accounts.PendingAccessRequests))

	handleAsOwner(s, operation{
		id: "cancelAccountSending", route: "POST /admin/v1/accounts/{id}/cancel-sending", summary: "Cancel a suspended account's queued, scheduled and held sends",
	}, func(ctx context.Context, owner access.Owner, _ *IDPath) (trash.CancelledMail, error) {
		return s.Trash.CancelWaiting(ctx, owner)
	})

	handle(s, owners, operation{id: "deleteAccount", route: "DELETE /v1/account", summary: "Put the account in the trash, or delete it for good"},
		whole(s.deleteAccount))

	type deletionByID struct {
		IDPath
		AccountDeletion
	}
	handleAsOwner(s, operation{id: "deleteAccountByID", route: "DELETE /admin/v1/accounts/{id}", summary: "Put an account in the trash, or delete it for good"},
		func(ctx context.Context, owner access.Owner, in *deletionByID) (DeleteAccountResult, error) {
			return s.deleteAccount(ctx, owner, in.AccountDeletion)
		})

	handle(s, operator, operation{id: "restoreAccount", route: "POST /admin/v1/accounts/{id}/restore", summary: "Take an account out of the trash"},
		byID(s.Trash.RestoreAccount))
}

// AccountDeletion is the input of the deletion of an account.
type AccountDeletion struct {
	Confirmed
	Permanent bool `query:"permanent" doc:"Delete the account and everything in it for good, instead of for 30 days."`
}

func (s *server) deleteAccount(ctx context.Context, owner access.Owner, in AccountDeletion) (result DeleteAccountResult, err error) {
	result = DeleteAccountResult{Deleted: true, UserDeleted: in.Permanent, Deletion: account.Deletion{Mode: account.Permanent}}
	if in.Permanent {
		result.AccountTally, err = s.Trash.DeleteAccount(ctx, owner)
	} else {
		result.Deletion, result.AccountTally, err = s.Trash.TrashAccount(ctx, owner)
	}
	return result, err
}
