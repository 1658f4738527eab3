package message

import (
	"slices"

	"github.com/postmeter/postmeter/internal/core/ledger"
)

// State is where a message stands, in a person's words. The API's statuses each tell a part of that:
// review_status says "sent" of an approved message that then failed.
type State string

// The states. Incoming mail that was never held has none.
const (
	InReview     State = "in review"
	WasRejected  State = "rejected"
	WasExpired   State = "expired"
	WasBlocked   State = "blocked"
	LetIn        State = "approved"
	IsScheduled  State = "scheduled"
	AwaitsLimit  State = "waiting for a limit"
	IsWithheld   State = "waiting for the operator"
	AwaitsThread State = "waiting for its thread"
	IsQueued     State = "queued"
	IsSending    State = "sending"
	IsDelayed    State = "delayed"
	WasCancelled State = "cancelled"
	WasSent      State = "sent"
	WasCaptured  State = "captured"
	WasDelivered State = "delivered"
	PartlyFailed State = "partly failed"
	HasFailed    State = "failed"
	HasBounced   State = "bounced"
	MarkedAsSpam State = "marked as spam"
)

// Outlook is how well a state bodes.
type Outlook string

// The outlooks.
const (
	Good     Outlook = "good"
	UnderWay Outlook = "info"
	Doubtful Outlook = "warn"
	Bad      Outlook = "bad"
)

var stateMeanings = map[State]struct {
	outlook  Outlook
	sentence string
}{
	InReview:     {Doubtful, "It is held for review."},
	WasRejected:  {Bad, "It was rejected."},
	WasExpired:   {Bad, "Its review expired, and it was rejected."},
	WasBlocked:   {Bad, "The agent's protection blocked it."},
	LetIn:        {Good, "It is in the agent's inbox."},
	IsScheduled:  {UnderWay, "It is scheduled, and has not been sent yet."},
	AwaitsLimit:  {Doubtful, "Its time has come, and it waits for a limit to reset."},
	IsWithheld:   {Doubtful, "The server was restored from a backup, so it waits for the operator to resume or cancel it."},
	AwaitsThread: {Doubtful, "Its time has come, but a person has its thread. It leaves when that is handed back."},
	IsQueued:     {UnderWay, "It is queued to be sent."},
	IsSending:    {UnderWay, "It is being sent."},
	IsDelayed:    {Doubtful, "It has not arrived yet, and is being tried again."},
	WasCancelled: {"", "It was cancelled, and was not sent."},
	WasSent:      {Good, "It was sent."},
	WasCaptured:  {UnderWay, "It was captured for testing, and was not delivered."},
	WasDelivered: {Good, "It was delivered."},
	PartlyFailed: {Bad, "It reached only some of its recipients."},
	HasFailed:    {Bad, "It could not be sent."},
	HasBounced:   {Bad, "It was sent, and bounced."},
	MarkedAsSpam: {Bad, "A recipient marked it as spam."},
}

// Outlook returns how well the state bodes. It is empty for one that is neither good nor bad.
func (s State) Outlook() Outlook { return stateMeanings[s].outlook }

// Sentence says the state as a whole sentence.
func (s State) Sentence() string { return stateMeanings[s].sentence }

// State returns where the message stands.
func (m *Message) State() State {
	if s, stopped := stoppedInReview[m.Review.Status]; stopped {
		return s
	}
	switch {
	case m.Box != Outbound && m.Review.Status == "":
		return ""
	case m.Box != Outbound:
		return LetIn
	case m.Send.Stage == Scheduled && m.DeletedAt != nil:
		return WasCancelled // unless it is restored in time
	case m.Send.IsWithheld():
		return IsWithheld
	case m.Send.Paused == ledger.ByHandOver:
		return AwaitsThread
	case m.Send.Stage == Scheduled && m.Send.DeferredUntil != nil:
		return AwaitsLimit
	case m.Send.Stage == Scheduled:
		return IsScheduled
	}
	return m.Send.state()
}

var stoppedInReview = map[ReviewStatus]State{PendingReview: InReview, Rejected: WasRejected, ExpiredRejected: WasExpired, Blocked: WasBlocked}

func (s Send) state() State {
	status, detail := s.status()
	reached := slices.ContainsFunc(s.Recipients, func(r Recipient) bool { return r.Status.Shown() != Failed && r.Status != Bounced })
	if reached && (status.Shown() == Failed || status == Bounced) {
		return PartlyFailed
	}
	if status == Sent && s.Captured() {
		return WasCaptured
	}
	return stateOf(status, detail)
}

var statusStates = map[Status]State{
	Accepted: IsQueued, Sending: IsSending, Deferred: IsDelayed, Sent: WasSent, Delivered: WasDelivered,
	Failed: HasFailed, Cancelled: WasCancelled, Bounced: HasBounced, Complained: MarkedAsSpam,
}

func stateOf(status Status, detail string) State {
	if (status == Accepted || status == Sending) && detail != "" {
		return IsDelayed
	}
	return statusStates[status]
}

// State returns where one recipient stands, given where the message does.
func (r RecipientStatus) State(whole State) State {
	switch {
	case r.cancelled, r.Status == Failed && whole == WasCancelled:
		return WasCancelled
	case r.Status == Sent && r.Captured:
		return WasCaptured
	case r.Status == Accepted && slices.Contains([]State{IsScheduled, AwaitsLimit, AwaitsThread, IsWithheld, WasCancelled}, whole):
		return whole
	}
	return stateOf(r.Status, r.Detail)
}
