package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/message"
)

func (s *server) routeCompose() {
	get(s, "/inbox/{email}/compose", s.compose)
	postMail(s, "/inbox/{email}/compose", s.compose, s.send)
	postMail(s, messageRoute+"/reply", s.message, s.reply)
	get(s, messageRoute+"/forward", s.forwarding)
	postMail(s, messageRoute+"/forward", s.forwarding, s.forward)
	post(s, "/inbox/{email}/test", s.inbox, func(v *visit, owner access.Owner) (outcome, error) {
		result, err := s.Sends.Test(v.ctx(), owner.Caller, v.path("email"), send.Options{})
		return v.sent(result), err
	})
}

func (s *server) compose(v *visit, owner access.Owner) (screen, error) {
	a, err := s.Agents.Get(v.ctx(), owner.Caller, v.path("email"))
	return screen{"compose", "New message", a}, err
}

func (s *server) forwarding(v *visit, owner access.Owner) (screen, error) {
	m, err := s.peek(v, owner)
	return screen{"forward", "Forward", letter{m, messagePath(m.AgentEmail, m.ID), v.keep()}}, err
}

// sent leads to a new message's own page. That says how it stands as it goes on, which a notice could not.
func (v *visit) sent(result send.SendResult) outcome {
	return outcome{To: messagePath(v.path("email"), result.MessageID) + v.keep(), Made: written{MessageID: result.MessageID}}
}

// written names the message or the draft that a form has made, if it made either.
type written struct{ MessageID, DraftID string }

// isUndone reports whether writing the same again would make no second copy: the draft is no longer
// as it was saved, or the message reached nobody or has been deleted for good.
func (s *server) isUndone(v *visit, made written) bool {
	owner, err := v.session.Owner()
	if err != nil || made == (written{}) {
		return false
	}
	if made.DraftID != "" {
		d, err := s.Drafts.Get(v.ctx(), owner.Caller, draft.Ref{Email: v.path("email"), ID: made.DraftID})
		return fault.NotFound.Is(err) || d.UpdatedAt.After(d.CreatedAt)
	}
	state, err := s.Messages.StateOf(v.ctx(), owner, message.Ref{Email: v.path("email"), ID: made.MessageID})
	unsent := []message.State{
		message.HasFailed, message.HasBounced, message.WasCancelled, message.WasRejected, message.WasExpired, message.WasBlocked,
	}
	return fault.NotFound.Is(err) || slices.Contains(unsent, state)
}

// common reads the fields that every kind of send has. The API takes a past time to mean now, but from
// a person it is a slip, such as AM for PM.
func (v *visit) common() (send.Common, error) {
	sendAt, err := v.form.dateTime("send_at")
	if sendAt != nil && sendAt.Before(v.session.Now.Truncate(time.Minute)) {
		err = fault.Invalid("send_at", "that time has passed; check the date, and AM or PM, or clear it to send now")
	}
	return send.Common{
		Cc: v.form.mailboxes("cc"), Bcc: v.form.mailboxes("bcc"), ReplyTo: v.form.mailboxes("reply_to"), Attachments: v.form.files,
		SendAt: sendAt, CancelOnReply: v.form.ticked("cancel_on_reply"),
	}, err
}

func (s *server) send(v *visit, owner access.Owner) (outcome, error) {
	common, err := v.common()
	request := send.SendRequest{To: v.form.mailboxes("to"), Subject: v.form.text("subject"), Text: v.form.prose("text"), Common: common}
	if err = cmp.Or(err, checkBounds(request)); err != nil {
		return outcome{}, err
	}
	if v.form.ticked("save") {
		return s.saveDraft(v, owner, send.DraftFields{To: request.To, Subject: request.Subject, Text: request.Text, Common: common})
	}
	result, err := s.Sends.Send(v.ctx(), owner.Caller, v.path("email"), request, send.Options{Once: v.idempotencyKey(), ByPerson: true})
	return v.sent(result), err
}

func (s *server) saveDraft(v *visit, owner access.Owner, fields send.DraftFields) (outcome, error) {
	d, err := s.Drafts.Create(v.ctx(), owner.Caller, v.path("email"), fields, v.idempotencyKey())
	saved := goTo(draftsPath(v), "Saved as a draft.")
	saved.Made.DraftID = d.ID
	return saved, err
}

func (s *server) reply(v *visit, owner access.Owner) (outcome, error) {
	common, err := v.common()
	request := send.ReplyRequest{
		Text: v.form.prose("text"), ReplyAll: v.form.ticked("reply_all"), QuoteHistory: v.form.ticked("quote"),
		AllowAutomated: v.form.ticked("allow_automated"), Common: common,
	}
	request.KeepWaiting = v.form.ticked("keep_waiting")
	if err = cmp.Or(err, checkBounds(request)); err != nil {
		return outcome{}, err
	}
	if v.form.ticked("save") {
		return s.saveDraft(v, owner, send.DraftFields{
			Text: request.Text, Common: common, ReplyToMessageID: v.ref().ID, ReplyAll: request.ReplyAll, QuoteHistory: request.QuoteHistory,
			AllowAutomated: request.AllowAutomated, Acknowledging: request.Acknowledging,
		})
	}
	options := send.Options{Once: v.idempotencyKey(), ByPerson: true, Seen: claim.Completion(v.form.text("completion"))}
	result, err := s.Sends.Reply(v.ctx(), owner.Caller, v.ref(), request, options)
	return v.sent(result), err
}

func (s *server) forward(v *visit, owner access.Owner) (outcome, error) {
	common, err := v.common()
	request := send.ForwardRequest{To: v.form.mailboxes("to"), Text: v.form.prose("text"), Common: common}
	if err = cmp.Or(err, checkBounds(request)); err != nil {
		return outcome{}, err
	}
	result, err := s.Sends.Forward(v.ctx(), owner.Caller, v.ref(), request, send.Options{Once: v.idempotencyKey(), ByPerson: true})
	return v.sent(result), err
}
