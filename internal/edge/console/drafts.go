package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/mail/address"
)

func (s *server) routeDrafts() {
	const path = "/inbox/{email}/drafts/{id}"
	get(s, path, s.draft)
	postDraft(s, path, s.draft, s.editDraft)
	signedIn(s, "GET "+path+"/attachments/{index}", s.draftFile)
	post(s, path+"/delete", s.draft, func(v *visit, owner access.Owner) (outcome, error) {
		return goTo(s.back(v, draftsPath(v)), "The draft is deleted."), s.Drafts.Delete(v.ctx(), owner.Caller, v.draftRef())
	})
}

func draftsPath(v *visit) string { return inboxPath(v.path("email")) + "?folder=drafts" }

func draftPath(email, draftID string) string { return inboxPath(email) + "/drafts/" + draftID }

func (v *visit) draftRef() draft.Ref { return draft.Ref{Email: v.path("email"), ID: v.path("id")} }

type draftData struct {
	draft.Draft
	Path, Back string
	// Answers is whom a reply goes to if it names nobody.
	Answers []address.Mailbox
}

// Version changes whenever the draft does.
func (d draftData) Version() string { return digits(new(d.UpdatedAt.UnixMicro())) }

func (s *server) draft(v *visit, owner access.Owner) (screen, error) {
	d, err := s.Drafts.Open(v.ctx(), owner.Caller, v.draftRef())
	data := draftData{Draft: d, Path: draftPath(d.AgentEmail, d.ID), Back: s.back(v, draftsPath(v))}
	if err == nil && d.ReplyToMessageID != "" {
		// The draft is shown even if its original has gone.
		sender, senderErr := s.Agents.Get(v.ctx(), owner.Caller, d.AgentEmail)
		if original, err := s.Messages.Peek(v.ctx(), owner, message.Ref{Email: d.AgentEmail, ID: d.ReplyToMessageID}); cmp.Or(senderErr, err) == nil {
			data.Answers, _ = send.ReplyRecipients(sender, original)
		}
	}
	return screen{"draft", cmp.Or(d.Subject, "Draft"), data}, err
}

func (s *server) draftFile(v *visit, owner access.Owner) error {
	d, err := s.Drafts.Open(v.ctx(), owner.Caller, v.draftRef())
	if err != nil {
		return err
	}
	index, err := strconv.Atoi(v.path("index"))
	if err != nil || index < 0 || index >= len(d.Attachments) {
		return fault.AttachmentNotFound.New("the draft has no such attachment")
	}
	file, err := d.Attachments[index].Decode()
	if err != nil {
		return err
	}
	return v.serveFile(fileName(file.Filename, file.ContentType), bytes.NewReader(file.Data))
}

// keptFiles returns a draft's attachments without those that the form removes, and then those that it adds.
func (f form) keptFiles(stored []send.Attachment) (files []send.Attachment) {
	for i, file := range stored {
		if !f.drops(i) {
			files = append(files, file)
		}
	}
	return append(files, f.files...)
}

// editDraft saves what was changed, and then sends the draft if that button was pressed.
func (s *server) editDraft(v *visit, owner access.Owner) (outcome, error) {
	d, err := s.Drafts.Open(v.ctx(), owner.Caller, v.draftRef())
	if err != nil {
		return outcome{}, err
	}
	outdated := v.form.outdated || v.form.text("version") != (draftData{Draft: d}).Version()
	changesFiles := len(v.form.files) > 0 || v.form.ticked("drop_attachment")
	if outdated && (v.form.ticked("send") || v.form.ticked("drop_attachment")) {
		return outcome{}, fault.Conflict.New("the draft was changed after you opened it, so nothing was done; " +
			"it is shown here with those changes and yours, to read before you send it")
	}
	typed := send.DraftFields{To: v.form.mailboxes("to"), Subject: v.form.text("subject"), Text: v.form.prose("text")}
	if typed.Common, err = v.common(); err != nil {
		return outcome{}, err
	}
	if changesFiles {
		typed.Attachments = v.form.keptFiles(d.Attachments)
	}
	changes, err := draft.ChangesTo(typed)
	if err = cmp.Or(err, checkBounds(typed)); err != nil {
		return outcome{}, err
	}
	remove := json.RawMessage("null")
	for _, name := range []string{"to", "cc", "bcc", "reply_to", "subject", "text", "cancel_on_reply"} {
		if !v.form.changed(name) {
			delete(changes, name)
		} else if changes[name] == nil {
			changes[name] = remove
		}
	}
	if changesFiles && typed.Attachments == nil {
		changes["attachments"] = remove
	}
	if v.form.ticked("unschedule") && typed.SendAt == nil {
		changes["send_at"] = remove
	}
	if v.form.changed("text") && strings.TrimSpace(typed.Text) != strings.TrimSpace(lineFeeds.Replace(d.Text)) {
		changes["html"] = remove // It would still say the old thing.
	}
	if _, err := s.Drafts.Update(v.ctx(), owner.Caller, v.draftRef(), changes); err != nil || !v.form.ticked("send") {
		return goTo(draftPath(d.AgentEmail, d.ID)+v.keep(), "Saved."), err
	}
	result, err := s.Drafts.Send(v.ctx(), owner.Caller, v.draftRef(), draft.SendDraftRequest{}, send.Options{ByPerson: true})
	return v.sent(result), err
}
