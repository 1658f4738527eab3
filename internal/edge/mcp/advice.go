package mcp

import (
	"fmt"
	"net/http"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/edge/client"
)

// advice tells a model what to do about a refusal. Above all it says whether trying again can help.
func advice(refusal client.Refusal) string {
	switch refusal.Code {
	case fault.LimitExceeded.Name:
		return "Nothing was done or charged. Do not retry now: wait until details.resets_at if it is given, " +
			"ask for less, or tell the account's owner that the cap is reached."
	case fault.RateLimited.Name:
		return fmt.Sprintf("Nothing was sent. Wait %.0f seconds, then repeat the call.", refusal.RetryAfter.Seconds())
	case fault.Unauthorized.Name:
		return "Do not retry. Ask the account's owner for a working API key."
	case fault.Forbidden.Name:
		return "Do not retry: this key may not do that. whoami shows its scope and its agent."
	case fault.AccountSuspended.Name:
		return "Do not retry: only the operator can resume the account. You can still read, and whoami says why it is suspended."
	case fault.BlockedByPolicy.Name, fault.RecipientSuppressed.Name:
		return "Nothing was sent. Do not try to reach that recipient another way: leave it out, or tell the account's owner."
	case fault.ExternalSendingNotEnabled.Name:
		return "Do not retry: only the operator can allow that. Until then, write only to those whom the message allows."
	case fault.NotImplemented.Name:
		return "Do not retry: nothing needs doing."
	case fault.ReplyToAutomated.Name:
		return "Leave it unanswered: a program wrote it, and a reply may start a mail loop."
	case fault.ClaimLost.Name:
		return "Do not answer without the claim: the message is not yours any more. Call claim_message for the next one."
	case fault.MessageNotYetDelivered.Name, fault.SendInProgress.Name, fault.PurgeInProgress.Name:
		return "Wait a few seconds, then repeat the call."
	case fault.DraftAlreadySent.Name:
		return "Do not send it again: details.message_id is the message that it became."
	case fault.PreconditionFailed.Name:
		return "Nothing was written. Get it again, decide anew, and pass its new etag as if_match."
	case fault.ContactLimitReached.Name:
		return "Do not retry: tell the account's owner that the cap on contacts is reached."
	case fault.InvalidCursor.Name:
		return "Pass next_cursor unchanged, with the same filters as before, or leave cursor out to start again."
	case fault.IdempotencyKeyReuse.Name:
		return "That key was used with other arguments. If this is meant as a new request, give it a new idempotency_key."
	case fault.DomainNotRegistered.Name, fault.DomainNotVerified.Name:
		return "Call register_domain, have its DNS records published, then call verify_domain."
	}
	switch status := refusal.Status; {
	case status == http.StatusNotFound || status == http.StatusGone:
		return "Check the id or address against the matching list tool; it may have been deleted."
	case status == http.StatusConflict:
		return "The same call will fail again. Look at the current state and do as the message says."
	case status == http.StatusRequestEntityTooLarge:
		return "Make it smaller, as the message says."
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		return "Nothing was done. Correct the arguments as the message says, then call again."
	}
	return "The server is in trouble. Wait a few seconds and check whether the call took effect before you repeat it."
}
