package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/member"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/mail/address"
)

const messageRoute = "/inbox/{email}/messages/{id}"

func (s *server) routeMessages() {
	get(s, messageRoute, s.message)
	routeContent(s, messageRoute, s.peek, func(v *visit, owner access.Owner, index int) (*content.File, error) {
		return s.Messages.OpenAttachment(v.ctx(), owner.Caller, v.ref(), index)
	})
	post(s, messageRoute+"/trash", s.message, s.trashMessage)
	post(s, messageRoute+"/restore", s.message, func(v *visit, owner access.Owner) (outcome, error) {
		_, err := s.Trash.RestoreMessage(v.ctx(), owner.Caller, v.ref())
		return goTo(v.messagePath(), "Restored."), err
	})
	post(s, messageRoute+"/purge", s.message, func(v *visit, owner access.Owner) (outcome, error) {
		return goTo(s.back(v, inboxPath(v.path("email"))+"?folder=trash"), "Deleted for good."), s.Trash.PurgeMessage(v.ctx(), owner, v.ref())
	})
	post(s, messageRoute+"/requeue", s.message, func(v *visit, owner access.Owner) (outcome, error) {
		request := message.UpdateMessageRequest{RemoveLabels: []string{message.SetAsideLabel}, ReadStatus: message.Unread}
		return goTo(s.back(v, inboxPath(v.path("email"))), "It is back in the queue, for the next worker."), s.file(v, owner, request)
	})
	post(s, messageRoute+"/star", s.message, func(v *visit, owner access.Owner) (outcome, error) {
		return outcome{To: v.messagePath()}, s.file(v, owner, message.UpdateMessageRequest{Starred: new(v.form.ticked("starred"))})
	})
	post(s, messageRoute+"/move", s.message, s.move)
	post(s, messageRoute+"/reschedule", s.message, s.reschedule)
}

// file changes the message that the request names.
func (s *server) file(v *visit, owner access.Owner, request message.UpdateMessageRequest) error {
	_, err := s.Messages.Update(v.ctx(), owner.Caller, v.ref().Email, []string{v.ref().ID}, request)
	return err
}

func (s *server) move(v *visit, owner access.Owner) (outcome, error) {
	back := s.back(v, inboxPath(v.path("email")))
	if threadID := v.form.text("archive_thread"); threadID != "" {
		ref := message.Ref{Email: v.path("email"), ID: threadID}
		_, err := s.Threads.Update(v.ctx(), owner.Caller, ref, message.UpdateMessageRequest{Folder: new(string(folder.Archive))})
		return goTo(back, "The thread is archived."), err
	}
	return goTo(back, "Moved."), s.file(v, owner, message.UpdateMessageRequest{Folder: new(v.form.text("folder"))})
}

func (s *server) reschedule(v *visit, owner access.Owner) (outcome, error) {
	if _, err := s.Messages.StateOf(v.ctx(), owner, v.ref()); err != nil {
		return outcome{}, err
	}
	common, err := v.common()
	switch {
	case v.form.ticked("now"):
		common.SendAt = nil
	case err != nil:
		return outcome{}, err
	case common.SendAt == nil:
		return outcome{}, fault.Invalid("send_at", "choose a time")
	}
	_, err = s.Sends.Reschedule(v.ctx(), owner.Caller, v.ref().ID, send.RescheduleRequest{SendAt: common.SendAt})
	return outcome{To: v.messagePath()}, err
}

func (v *visit) ref() message.Ref { return message.Ref{Email: v.path("email"), ID: v.path("id")} }

// messagePath returns the page of the message that the request names.
func (v *visit) messagePath() string { return messagePath(v.path("email"), v.path("id")) + v.keep() }

func (s *server) peek(v *visit, owner access.Owner) (message.Opened, error) {
	return s.Messages.Peek(v.ctx(), owner, v.ref())
}

// trashMessage says what became of a send, which may have left since its page was shown.
func (s *server) trashMessage(v *visit, owner access.Owner) (outcome, error) {
	if err := s.Trash.TrashMessage(v.ctx(), owner.Caller, v.ref()); err != nil {
		return outcome{}, err
	}
	result := goTo(s.back(v, inboxPath(v.path("email"))), "Moved to the trash.")
	if state, err := s.Messages.StateOf(v.ctx(), owner, v.ref()); err == nil && v.form.ticked("cancel") {
		result.Notice = notice{"Too late to cancel. " + state.Sentence() + " It is in the trash now.", "warn"}
		if state == message.WasCancelled {
			result.Notice = notice{"Cancelled. It was not sent, and is in the trash.", "good"}
		}
	}
	return result, nil
}

type messageData struct {
	Letter      letter
	Inbox, Back string
	surroundings
	// Destinations are the folders that it can be moved to. There are none if it cannot be filed.
	Destinations folder.Folders
	// ReplyTo is whom a reply goes to, and ReplyAllAdds who else gets a reply to all.
	ReplyTo, ReplyAllAdds []address.Mailbox
	SetAside              bool
	Completion            claim.Completion
	Handling              thread.Handling
	// Members are those to whom its thread can be assigned.
	Members []member.Member
}

// HasFollowUps reports whether handing the thread back would let scheduled sends of the agent go.
func (d messageData) HasFollowUps() bool {
	waits := func(b badge) bool { return b == badgeOf(message.IsScheduled) || b == badgeOf(message.AwaitsThread) }
	return d.IsScheduled() || slices.ContainsFunc(slices.Concat(d.Folded, d.Earlier, d.Later), func(n neighbour) bool { return slices.ContainsFunc(n.Badges, waits) })
}

// IsScheduled reports whether the message can be given another time.
func (d messageData) IsScheduled() bool {
	return slices.Contains([]message.State{message.IsScheduled, message.AwaitsLimit, message.AwaitsThread}, d.Letter.State)
}

// Unsent reports whether trashing the message would cancel it or, in the trash, restoring it would send it.
func (d messageData) Unsent() bool {
	return d.Letter.DeliveryStatus == message.Accepted || d.Letter.DeliveryStatus == message.Sending
}

func (s *server) message(v *visit, owner access.Owner) (screen, error) {
	// This is read first, so that the page shows every answer that it stands for.
	completion, completionErr := s.Claims.CompletionOf(v.ctx(), owner, v.ref().ID)
	m, err := s.peek(v, owner)
	if err = cmp.Or(completionErr, err); err != nil {
		return screen{}, err
	}
	data := messageData{Letter: letter{m, messagePath(m.AgentEmail, m.ID), v.keep()}, Inbox: inboxPath(m.AgentEmail), SetAside: isSetAside(m.MessageSummary)}
	data.Completion = completion
	a, agentErr := s.Agents.Get(v.ctx(), owner.Caller, m.AgentEmail)
	// A message in the trash is shown even without its agent.
	if agentErr != nil && (m.DeletedAt == nil || !fault.NotFound.Is(agentErr)) {
		return screen{}, agentErr
	}
	data.ReplyTo, data.ReplyAllAdds = send.ReplyRecipients(a, m)
	data.Back = s.back(v, data.Inbox+"?folder=trash")
	if m.DeletedAt == nil {
		err = s.place(v, owner, a, &data)
	}
	if roleOf(v.session) == reviewerRole {
		data.Back = "/mine"
	}
	// Only a person's own visit counts, and not a live update. Mail stays readable if the mark cannot be written.
	isOpenedByPerson := v.r.Method == http.MethodGet && !v.isFromScript()
	if isOpenedByPerson && !m.Seen && len(data.Destinations) > 0 {
		if err := s.file(v, owner, message.UpdateMessageRequest{Seen: new(true)}); err != nil {
			_ = s.classify(v, err) // which logs it
		}
	}
	return screen{"message", cmp.Or(m.Subject, "(no subject)"), data}, err
}

// place fills in the folders and the thread of a message that is not in the trash.
func (s *server) place(v *visit, owner access.Owner, a agent.Agent, data *messageData) error {
	m := data.Letter.Opened
	folders, err := s.Folders.Names(v.ctx(), a)
	if err != nil {
		return err
	}
	canFile := owner.Permission() == access.Full && owner.MayChange() == nil && !a.OnlyReads()
	othersHome := map[string]folder.ID{"inbound": folder.Sent, "outbound": folder.Inbox}[m.Direction]
	for _, f := range folders {
		if f.Name == m.Folder {
			data.Back = s.back(v, data.Inbox+"?folder="+string(f.ID))
		} else if canFile && f.ID != othersHome {
			data.Destinations = append(data.Destinations, f)
		}
	}
	var handlingErr, membersErr error
	data.Handling, handlingErr = s.Threads.HandlingOf(v.ctx(), m.MessageSummary)
	data.Members, membersErr = s.allMembers(v, owner)
	data.surroundings, err = s.threadAround(v, owner, m)
	return cmp.Or(handlingErr, membersErr, err)
}
