package api

import (
	"context"
	"net/http"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
)

type deleteMessage struct {
	message.Ref
	Permanent bool   `query:"permanent" doc:"Delete a message that is in the trash for good. Needs an account key and confirm=DELETE."`
	Confirm   string `query:"confirm"`
}

// DeleteMessageResult answers the deletion of a message.
type DeleteMessageResult struct {
	DeletedByID
	Notice string `json:"notice,omitempty" doc:"Set if the agent's mailbox keeps the message where it is."`
}

// MessageFilter is the query of a list of messages or threads.
type MessageFilter struct {
	message.Filter
	HasAttachment optionalBool `query:"has_attachment"`
	HasCode       optionalBool `query:"has_code" doc:"Whether incoming mail holds a likely one-time code."`
	Seen          optionalBool `query:"seen" doc:"Whether a person has read it."`
	Starred       optionalBool `query:"starred"`
}

func (f MessageFilter) filter() message.Filter {
	f.Filter.HasAttachment, f.Filter.HasCode = f.HasAttachment.pointer(), f.HasCode.pointer()
	f.Filter.Seen, f.Filter.Starred = f.Seen.pointer(), f.Starred.pointer()
	return f.Filter
}

// UpdateMessagesResult is how each message is filed after a change.
type UpdateMessagesResult struct {
	Items []message.UpdateMessageResult `json:"items"`
}

func (s *server) routeMessages() {
	type listMessages struct {
		AgentPath
		MessageFilter
		page.Request
		AttachmentsOption
		Wait int `query:"wait" minimum:"0" maximum:"120" doc:"If nothing matches, wait up to this many seconds until something does."`
	}
	handle(s, anyKey, operation{id: "listMessages", route: "GET /v1/agents/{email}/messages", summary: "List an agent's messages, by default the unread ones"},
		func(ctx context.Context, caller access.Caller, in *listMessages) (_ Page[message.MessageSummary], err error) {
			var found page.Page[message.MessageSummary]
			if in.Wait == 0 {
				found, err = s.Messages.List(ctx, caller, in.Email, in.filter(), in.Request)
			} else if err = s.markLongLived(stateOf(ctx)); err == nil {
				found, err = s.Messages.Wait(ctx, caller, in.Email, in.filter(), in.Request, time.Duration(in.Wait)*time.Second)
			}
			return covering(ctx, s, caller, in.Email, in.MessageFilter, found, s.attach(ctx, in.AttachmentsOption, found.Items, err))
		})

	type listAccountMessages struct {
		MessageFilter
		page.Request
		AttachmentsOption
	}
	handle(s, owners, operation{id: "listAccountMessages", route: "GET /v1/messages", summary: "List or search the messages of all the account's agents"},
		func(ctx context.Context, owner access.Owner, in *listAccountMessages) (Page[message.AccountMessage], error) {
			found, err := s.Messages.ListOfAccount(ctx, owner, in.filter(), in.Request)
			if err == nil && in.WithAttachments {
				summaries := make([]*message.MessageSummary, len(found.Items))
				for i := range found.Items {
					summaries[i] = &found.Items[i].MessageSummary
				}
				err = s.Messages.ListAttachments(ctx, summaries...)
			}
			return covering(ctx, s, owner.Caller, "", in.MessageFilter, found, err)
		})

	type getMessage struct {
		message.Ref
		message.ReadOptions
	}
	handle(s, anyKey, operation{id: "getMessage", route: "GET /v1/agents/{email}/messages/{id}", summary: "Get a message and mark it read"},
		func(ctx context.Context, caller access.Caller, in *getMessage) (message.MessageView, error) {
			return s.Messages.Get(ctx, caller, in.Ref, in.ReadOptions)
		})

	type lifecycle struct {
		message.Ref
		Cursor string `query:"cursor"`
		Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"100"`
	}
	handle(s, anyKey, operation{id: "getMessageLifecycle", route: "GET /v1/agents/{email}/messages/{id}/lifecycle", summary: "List what has happened to a message"},
		func(ctx context.Context, caller access.Caller, in *lifecycle) (page.Page[Transition], error) {
			steps, err := s.Messages.Lifecycle(ctx, caller, in.Ref, page.Request{Cursor: in.Cursor, Limit: in.Limit})
			return page.Map(steps, func(t message.Transition) Transition { return Transition{Transition: t} }), err
		})

	handle(s, anyKey, operation{id: "updateMessage", route: "PATCH /v1/agents/{email}/messages/{id}", summary: "Move a message, or change its labels, flags or read state"},
		func(ctx context.Context, caller access.Caller, in *refBody[message.UpdateMessageRequest]) (message.UpdateMessageResult, error) {
			results, err := s.Messages.Update(ctx, caller, in.Email, []string{in.ID}, in.Body)
			if err != nil {
				return message.UpdateMessageResult{}, err
			}
			return results[0], nil
		})

	handle(s, anyKey, operation{id: "updateMessages", route: "PATCH /v1/agents/{email}/messages", summary: "Make one change to up to 500 messages: to all, or to none"},
		func(ctx context.Context, caller access.Caller, in *agentBody[message.UpdateMessagesRequest]) (UpdateMessagesResult, error) {
			results, err := s.Messages.Update(ctx, caller, in.Email, in.Body.IDs, in.Body.UpdateMessageRequest)
			return UpdateMessagesResult{results}, err
		})

	handle(s, anyKey, operation{
		id: "deleteMessage", route: "DELETE /v1/agents/{email}/messages/{id}", summary: "Put a message in the trash, which cancels a send, or delete it for good",
	}, func(ctx context.Context, caller access.Caller, in *deleteMessage) (DeleteMessageResult, error) {
		a, err := s.Agents.Get(ctx, caller, in.Email)
		if err != nil {
			return DeleteMessageResult{}, err
		}
		return DeleteMessageResult{DeletedByID{true, in.ID}, a.OnlyHere("deletion")}, s.deleteMessage(ctx, caller, in)
	})

	handle(s, anyKey, operation{id: "restoreMessage", route: "POST /v1/agents/{email}/messages/{id}/restore", summary: "Take a message out of the trash"},
		whole(s.Trash.RestoreMessage))

	handle(s, anyKey, operation{id: "listFolders", route: "GET /v1/agents/{email}/folders", summary: "List an agent's folders, with their counts", chooses: true},
		func(ctx context.Context, caller access.Caller, in *AgentPath) (page.Page[folder.Folder], error) {
			folders, err := s.Folders.List(ctx, caller, in.Email)
			return page.Page[folder.Folder]{Items: folders}, err
		})

	handle(s, anyKey, operation{id: "createFolder", route: "POST /v1/agents/{email}/folders", summary: "Make a folder", status: http.StatusCreated},
		byAgentWithBody(s.Folders.Create))

	handle(s, anyKey, operation{id: "updateFolder", route: "PATCH /v1/agents/{email}/folders/{id}", summary: "Rename a folder, and those below it"},
		func(ctx context.Context, caller access.Caller, in *refBody[folder.FolderRequest]) (folder.Folder, error) {
			return s.Folders.Rename(ctx, caller, in.Email, in.ID, in.Body)
		})

	handle(s, anyKey, operation{id: "deleteFolder", route: "DELETE /v1/agents/{email}/folders/{id}", summary: "Delete an empty folder"},
		func(ctx context.Context, caller access.Caller, in *message.Ref) (DeletedByID, error) {
			return DeletedByID{true, in.ID}, s.Folders.Delete(ctx, caller, in.Email, in.ID)
		})
}

func (s *server) deleteMessage(ctx context.Context, caller access.Caller, in *deleteMessage) error {
	if !in.Permanent {
		return s.Trash.TrashMessage(ctx, caller, in.Ref)
	}
	owner, err := caller.Owner()
	if err != nil {
		return err
	}
	if in.Confirm != "DELETE" {
		return fault.SchemaViolation.At("query.confirm", "permanent=true needs confirm=DELETE")
	}
	return s.Trash.PurgeMessage(ctx, owner, in.Ref)
}
