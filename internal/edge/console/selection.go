package console

import (
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

func (s *server) routeSelection() {
	post(s, "/inbox/{email}/selection", s.inbox, s.fileSelected)
	post(s, "/inbox/{email}/folders", s.inbox, func(v *visit, owner access.Owner) (outcome, error) {
		request := folder.FolderRequest{Name: v.form.text("name")}
		if err := checkBounds(request); err != nil {
			return outcome{}, err
		}
		made, err := s.Folders.Create(v.ctx(), owner.Caller, v.path("email"), request)
		return goTo(inboxPath(v.path("email"))+"?folder="+string(made.ID), "The folder is made."), err
	})
	post(s, "/inbox/{email}/folders/{id}/delete", s.inbox, func(v *visit, owner access.Owner) (outcome, error) {
		return goTo(inboxPath(v.path("email")), "The folder is deleted."), s.Folders.Delete(v.ctx(), owner.Caller, v.path("email"), v.path("id"))
	})
}

// fileSelected does the same to each selected message or thread, and goes on past any that is refused.
func (s *server) fileSelected(v *visit, owner access.Owner) (outcome, error) {
	ids := v.form.selected()
	if len(ids) == 0 || len(ids) > pageSize {
		return outcome{}, fault.InvalidRequest.New("select from 1 to %d first", pageSize)
	}
	var done int64
	var refusal error
	for _, id := range ids {
		if err := s.fileOne(v, owner, message.Ref{Email: v.path("email"), ID: id}); err != nil {
			refusal = err
		} else {
			done++
		}
	}
	result := goTo(inboxPath(v.path("email"))+v.keep(), "Done for "+plain.Count(done)+".")
	if refusal == nil || done == 0 {
		return result, refusal
	}
	result.Notice = notice{result.Notice.Text + " The rest stayed as they were. " + plain.Explain(s.classify(v, refusal)).Text, "warn"}
	return result, nil
}

func (s *server) fileOne(v *visit, owner access.Owner, ref message.Ref) (err error) {
	var request message.UpdateMessageRequest
	switch action := v.form.text("do"); action {
	case "trash":
		return s.Trash.TrashMessage(v.ctx(), owner.Caller, ref)
	case "restore":
		_, err = s.Trash.RestoreMessage(v.ctx(), owner.Caller, ref)
		return err
	case "seen", "unseen":
		request.Seen = new(action == "seen")
	case "star":
		request.Starred = new(true)
	default:
		request.Folder = new(v.form.text("folder"))
	}
	if strings.HasPrefix(ref.ID, "thr_") {
		_, err = s.Threads.Update(v.ctx(), owner.Caller, ref, request)
	} else {
		_, err = s.Messages.Update(v.ctx(), owner.Caller, ref.Email, []string{ref.ID}, request)
	}
	return err
}
