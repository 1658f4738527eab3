package message

import (
	"context"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/db"
)

// MaxUpdated is how many messages one transaction changes.
const MaxUpdated = 500

// UpdateMessageRequest files a message. What it leaves out stays as it is.
type UpdateMessageRequest struct {
	AddLabels    []string `json:"add_labels,omitempty"`
	RemoveLabels []string `json:"remove_labels,omitempty"`
	ReadStatus   Box      `json:"read_status,omitempty" enum:"unread,read" doc:"Whether the agent has dealt with it."`
	Folder       *string  `json:"folder,omitempty" maxLength:"200" doc:"Moves it to inbox, sent, archive, junk or a folder that was made."`
	Seen         *bool    `json:"seen,omitempty" doc:"Whether a person has read it."`
	Starred      *bool    `json:"starred,omitempty"`
}

// UpdateMessagesRequest files several messages alike: all of them, or none.
type UpdateMessagesRequest struct {
	IDs []string `json:"ids" minItems:"1" maxItems:"500"`
	UpdateMessageRequest
}

// UpdateMessageResult is how a message is filed after a change.
type UpdateMessageResult struct {
	MessageID  string   `json:"message_id"`
	Labels     []string `json:"labels"`
	ReadStatus string   `json:"read_status"`
	Filing
}

// update is a request that has been checked.
type update struct {
	UpdateMessageRequest
	// lenient has it pass over what cannot apply to a message, and over messages that are gone.
	lenient bool
	target  folder.Folder
	// connected is set if the agent has a mailbox that must follow.
	connected bool
	// readOnly is the refusal of a connected agent that may not organize.
	readOnly  error
	onArrival OnArrival
	// choose is set by UpdateChosen.
	choose Chooser
}

// Update files some of an agent's messages in one transaction, or refuses them all.
func (s *Service) Update(ctx context.Context, caller access.Caller, email string, ids []string, request UpdateMessageRequest) ([]UpdateMessageResult, error) {
	return s.update(ctx, caller, email, ids, update{UpdateMessageRequest: request})
}

// UpdateWhereApt is Update for a mix of incoming and sent mail. Each gets the part of the request that suits it.
func (s *Service) UpdateWhereApt(ctx context.Context, caller access.Caller, email string, ids []string, request UpdateMessageRequest) ([]UpdateMessageResult, error) {
	return s.update(ctx, caller, email, ids, update{UpdateMessageRequest: request, lenient: true})
}

func (s *Service) update(ctx context.Context, caller access.Caller, email string, ids []string, u update) (results []UpdateMessageResult, err error) {
	if u.AddLabels, err = changedLabels("body.add_labels", u.AddLabels); err != nil {
		return nil, err
	}
	if u.RemoveLabels, err = changedLabels("body.remove_labels", u.RemoveLabels); err != nil {
		return nil, err
	}
	u.onArrival = s.OnArrival
	err = s.Ledger.ForAccount(ctx, caller.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		messages, err := u.lock(ctx, tx.Tx, caller, email, ids)
		if err == nil && u.choose != nil {
			messages, err = u.choose(ctx, tx, messages)
		}
		if err == nil && u.Folder != nil && u.target.ID != folder.Inbox {
			err = RequireNotAwaited(ctx, tx.Tx, caller, messages...)
		}
		if err != nil {
			return err
		}
		results = make([]UpdateMessageResult, len(messages))
		var leaving []*Message
		for i, m := range messages {
			was := m.Placement()
			if err := u.apply(ctx, tx, m); err != nil {
				return err
			}
			if u.connected {
				noteUnsynced(tx.Tx, m, was)
			}
			if was.Folder == folder.Inbox && m.Folder != folder.Inbox {
				leaving = append(leaving, m)
			}
			summary := m.Summary()
			results[i] = UpdateMessageResult{m.ID, summary.Labels, summary.ReadStatus, summary.Filing}
		}
		s.DropClaims(tx, leaving...)
		return nil
	})
	return results, err
}

// lock reads the messages, each once and in the order given, with every folder that they can touch.
func (u *update) lock(ctx context.Context, tx *db.Tx, caller access.Caller, email string, ids []string) (messages []*Message, err error) {
	locked := each.Map(ids, func(id string) *Message { return Lock(tx, caller.AccountID, id) })
	a, err := agent.Resolve(ctx, tx, caller, email)
	u.connected, u.readOnly = a.Connected, folder.RequireOrganize(a)
	if err == nil && !u.takesOnlyOutOfJunk(locked) && (u.Folder != nil || u.Seen != nil || u.Starred != nil) {
		err = u.readOnly
	}
	if err == nil && u.Folder != nil {
		u.target, err = folder.Find(ctx, tx, a.ID, *u.Folder)
		folder.Load(tx, a.ID, u.target.ID)
	}
	if err != nil {
		return nil, err
	}
	for i, m := range locked {
		switch isOwn := m.AgentID == a.ID && m.Box != Hidden; {
		case !isOwn && !u.lenient && u.choose == nil:
			return nil, fault.NotFound.New("no such message: %.100s", ids[i])
		case isOwn && !slices.Contains(messages, m):
			messages = append(messages, m)
			folder.Load(tx, a.ID, m.ShownIn())
			folder.Load(tx, a.ID, m.Home())
		}
	}
	return messages, tx.Flush(ctx)
}

// takesOnlyOutOfJunk reports whether it only undoes what a connected mailbox was never told of.
func (u *update) takesOnlyOutOfJunk(messages []*Message) bool {
	toInbox := u.Folder != nil && strings.EqualFold(strings.TrimSpace(*u.Folder), string(folder.Inbox))
	return toInbox && u.Seen == nil && u.Starred == nil && !slices.ContainsFunc(messages, func(m *Message) bool { return !m.isJunkOnlyHere() })
}

func (u *update) apply(ctx context.Context, tx *ledger.Tx, m *Message) error {
	// The move comes first, since mail that arrives by it is unread unless the request says otherwise.
	if err := u.move(ctx, tx, m); err != nil {
		return err
	}
	labels := slices.DeleteFunc(slices.Concat(m.Labels, u.AddLabels), func(label string) bool { return slices.Contains(u.RemoveLabels, label) })
	labels = orEmpty(slices.Compact(slices.Sorted(slices.Values(labels))))
	box := m.Box
	switch {
	case len(labels) > max(maxLabelsPerMessage, len(m.Labels)):
		return fault.Invalid("body.add_labels", "a message can have %d labels", maxLabelsPerMessage)
	case m.Box == Outbound && u.ReadStatus != "" && !u.lenient:
		return fault.Invalid("body.read_status", "outbound mail, such as %s, is neither read nor unread", m.ID)
	case m.Box == Outbound:
	case u.ReadStatus != "":
		box = u.ReadStatus
	case slices.Contains(m.Labels, SetAsideLabel) && !slices.Contains(labels, SetAsideLabel):
		box = Unread // whoever put it back has most likely read it first
	}
	if box != m.Box || !slices.Equal(labels, m.Labels) {
		m.Box = box
		saveLabels(tx.Tx, m, labels)
	}
	flags := m.Flags
	if u.Seen != nil {
		flags.Seen = *u.Seen
	}
	if u.Starred != nil {
		flags.Starred = *u.Starred
	}
	setFlags(tx.Tx, m, flags)
	return nil
}

func (u *update) move(ctx context.Context, tx *ledger.Tx, m *Message) error {
	to := u.target
	isOthersHome := to.ID.Shelf() == folder.AtHome && to.ID != m.Home()
	switch {
	case u.Folder == nil, m.DeletedAt != nil && u.lenient:
		return nil
	case m.DeletedAt != nil:
		return fault.Conflict.New("%s is in the trash; restore it before you move it", m.ID)
	case isOthersHome && !u.lenient:
		return fault.Invalid("body.folder", "inbox holds incoming mail and sent holds outgoing mail, so %s belongs in %s", m.ID, m.Home())
	case isOthersHome:
		to = folder.Folder{ID: m.Home(), Name: string(m.Home())}
	}
	if to.ID == m.Folder {
		return nil
	}
	if u.connected && m.isJunkOnlyHere() {
		rejoinMailbox(tx.Tx, m, u.readOnly != nil)
	}
	leave(tx, m)
	m.Folder, m.FolderName = to.ID, to.Name
	enter(tx.Tx, m)
	savePlace(tx.Tx, m)
	return afterMove(ctx, tx, m, u.onArrival)
}
