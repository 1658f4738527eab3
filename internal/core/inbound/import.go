package inbound

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/auth"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Imported is what a mailbox knows of one of its messages.
type Imported struct {
	Witness *auth.Witness
	// Role is that of its folder there.
	Role imap.Role
	message.Placement
	// HistoryAt is when the mailbox received it, if it is history. It is zero on new mail.
	HistoryAt time.Time
	// MayBeAnswered says that a restored database has forgotten whether a worker had it. It is then set aside.
	MayBeAnswered bool
}

// Import is a message of a connected mailbox on its way into the store. Reading it takes no lock, so several can
// be read side by side. One transaction then stores them in order.
type Import struct {
	// IsDraft is true for mail that its owner is still writing, which is left out.
	IsDraft bool
	// Key is that of its Message-ID. Answers is that of the message which the mailbox's owner answers with it.
	Key, Answers string

	service *Service
	to      Recipient
	// arrival is nil if there is nothing to store. sendID then names the agent's send of which it is the copy, if it is one.
	arrival  *Arrival
	sendID   string
	packed   *content.Packed
	stagedID string
	copy     *Copy
	report   Report
	reported *message.Message
}

// ReadImport does the slow part of storing a message. The caller must close the result.
func (s *Service) ReadImport(ctx context.Context, to agent.Agent, raw []byte, from Imported) (*Import, error) {
	i := &Import{service: s, to: Recipient{to, to.Email}}
	if err := i.examine(ctx, raw, from); err != nil || i.arrival == nil {
		return i, err
	}
	transaction := Transaction{Via: content.Via{Way: content.ByMailbox}, Witness: from.Witness, recipients: []Recipient{i.to}}
	if i.arrival.template.Box != message.Outbound {
		if err := s.vet(ctx, transaction, i.arrival, raw); err != nil {
			return i, err
		}
	}
	i.arrival.mail = nil
	leave, err := s.Cores.Write(ctx, to.AccountID, len(raw))
	if err != nil {
		return i, err
	}
	defer leave()
	if i.packed, err = s.pack(ctx, transaction, i.arrival, raw); err == nil {
		i.stagedID = i.packed.ID
	}
	return i, err
}

func (i *Import) examine(ctx context.Context, raw []byte, from Imported) error {
	s, to := i.service, i.to.Agent
	leave, err := s.Cores.Write(ctx, to.AccountID, len(raw))
	if err != nil {
		return err
	}
	defer leave()
	mail := parse.Read(raw)
	if s.holdsNotice(raw, mail) {
		return nil // It is for the mailbox's owner. The agent could approve its own mail with it.
	}
	switch sendID, err := s.echoOf(ctx, to, mail, from.Role == imap.Sent); {
	case err != nil || sendID != "" && from.Role == imap.Inbox:
		return err
	case sendID != "":
		i.sendID = sendID
		return nil
	}
	// Anybody can write the owner's address in From, but no mail from outside lacks a Received field.
	isOwn := from.Role != imap.Inbox && !mail.Relayed && slices.ContainsFunc(mail.From, to.IsOwn)
	// Gmail's archive also shows drafts, and shows in Sent all that was sent.
	if i.IsDraft = isOwn && from.Role == imap.All; i.IsDraft {
		return nil
	}
	i.arrival = read(mail, len(raw))
	i.arrival.imported = &from
	if i.Key = i.arrival.keys.MessageKey; i.Key != "" {
		i.arrival.keys.Digest = message.KeyOf(raw)
	}
	if !isOwn && from.Role != imap.Sent {
		i.report, err = s.Reports.ReadReport(ctx, i.to, true, mail)
		return err
	}
	i.arrival.template.Box, i.arrival.keys.HasCode = message.Outbound, false
	if answered := mail.Answers(); len(answered) > 0 && mail.Automated == "" {
		i.Answers = message.KeyOf([]byte(answered[0]))
	}
	return nil
}

// FindConversation must come after the commits of the messages before it, other than those that share its own.
func (i *Import) FindConversation(ctx context.Context) (err error) {
	if i.arrival != nil {
		i.copy, err = i.arrival.For(ctx, i.service.DB, i.to, "")
	}
	return err
}

// Close deletes what was written for a message that was not stored.
func (i *Import) Close(ctx context.Context) {
	if i.packed != nil {
		i.packed.Close(ctx)
	}
}

// Load queues the reads that Store needs.
func (i *Import) Load(tx *db.Tx) {
	if i.copy == nil {
		return
	}
	i.copy.Load(tx, i.service.FollowUps)
	folder.Load(tx, i.to.Agent.ID, i.copy.template.FolderFor(i.copy.imported.Folder))
	if i.report.MessageID != "" {
		i.reported = message.Lock(tx, i.to.Agent.AccountID, i.report.MessageID)
	}
}

// Store returns the id of the message here, or "" if it is left out, and whether that is new.
// A message that does not fit is refused, and has then written nothing.
func (i *Import) Store(ctx context.Context, tx *ledger.Tx) (messageID string, isNew bool, err error) {
	if i.copy == nil {
		return i.sendID, false, nil
	}
	if i.reported != nil {
		if recorded, err := i.report.Record(ctx, tx, i.reported); recorded || err != nil {
			return "", false, err
		}
	}
	isNew = !i.copy.Stored()
	i.packed.ID = i.stagedID
	err = storeCopies(tx, []*Copy{i.copy}, i.packed)
	return *i.copy.storedAs, isNew, err
}

// place makes a new message what its mailbox says of it. It returns its conversation, which may have begun in this transaction.
func (c *Copy) place(tx *ledger.Tx, m *message.Message) conversation.Thread {
	from, joined := c.imported, c.thread
	m.Folder, m.Flags = m.FolderFor(from.Folder), from.Flags
	isHistory := !from.HistoryAt.IsZero()
	if isHistory && from.HistoryAt.Before(tx.Now) {
		m.CreatedAt = from.HistoryAt
	}
	m.Addressing.IsHistory, m.Addressing.Unannounced = isHistory, isHistory || from.Role != imap.Inbox
	if m.Box != message.Outbound {
		m.Box = m.ArrivalBox()
	}
	type byMessageID struct{ agentID, messageID string }
	for _, cited := range c.references {
		if parent := *db.Shared[*message.Message](tx.Tx, byMessageID{m.AgentID, cited}); parent != nil && c.answers.ID == "" {
			joined = conversation.Of(parent)
		}
	}
	*db.Shared[*message.Message](tx.Tx, byMessageID{m.AgentID, c.messageID}) = m
	// History comes newest first, so replies come before the mail that would give them a conversation.
	if isHistory || m.Box == message.Outbound {
		joined.ID = cmp.Or(joined.ID, conversationOfThread(m))
	}
	return joined
}

func conversationOfThread(m *message.Message) string {
	return "conv_" + strings.TrimPrefix(m.ThreadID, "thr_")
}
