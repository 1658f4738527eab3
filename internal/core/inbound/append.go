package inbound

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Appended is how a mail program wants a message kept.
type Appended struct {
	// Folder may be the trash.
	Folder folder.ID
	message.AllFlags
	// At is when it first arrived, or zero for now.
	At time.Time
}

// ReadAppended parses a message that a mail program brings. It refuses one that holds a review notice.
func (s *Service) ReadAppended(raw []byte) (*parse.Mail, error) {
	mail := parse.Read(raw)
	if s.holdsNotice(raw, mail) {
		return nil, fault.Forbidden.New("%v, which no agent may have", ErrNotice)
	}
	return mail, nil
}

// Append stores a message that ReadAppended has read, and returns its UID. It takes storage, but it has not
// arrived: it passes no gate and is offered to no worker. The caller holds a place at the cores.
//
// A program's copy in Sent of what it has submitted is not stored again. The send gets a new UID
// instead, or none while it is held.
func (s *Service) Append(ctx context.Context, to agent.Agent, raw []byte, mail *parse.Mail, how Appended) (uid int64, err error) {
	if how.Folder == folder.Sent {
		if uid, found, err := s.showAgain(ctx, to, mail); found || err != nil {
			return uid, err
		}
	}
	arrival := read(mail, len(raw))
	if !mail.Relayed && slices.ContainsFunc(mail.From, to.IsOwn) && !how.Marks.Has(message.Draft) { // A draft was never sent.
		arrival.template.Box = message.Outbound
	}
	c, err := arrival.For(ctx, s.DB, Recipient{to, to.Email}, "")
	if err != nil {
		return 0, err
	}
	packed, err := s.pack(ctx, Transaction{Via: content.Via{Way: content.ByIMAP}}, arrival, raw)
	if err != nil {
		return 0, err
	}
	defer packed.Close(ctx)
	messageID := id.New("msg")
	packed.ID = cmp.Or(packed.ID, messageID)
	switch originals, err := message.ReceivedWith(ctx, s.DB, to.ID, []string{c.keys.MessageKey}); {
	case err != nil:
		return 0, err
	case len(originals) > 0: // An answer is to find the original.
		c.keys.MessageKey = ""
	case c.keys.MessageKey != "": // It is no repeat of any other message, and no send.
		c.keys.Digest = message.KeyOf([]byte(messageID))
	}
	err = s.fileInto(ctx, to, how.Folder, c.ties.Load, func(_ context.Context, tx *ledger.Tx) error {
		if err := takeToFile(tx, to, int64(len(raw)), how.Folder); err != nil {
			return err
		}
		m := new(c.template)
		m.ID, m.ContentID, m.AccountID, m.AgentID, m.AgentEmail = messageID, packed.ID, to.AccountID, to.ID, to.Email
		m.ThreadID, m.CreatedAt = c.ties.Join(tx.Tx), tx.Now
		m.ConversationID = cmp.Or(c.thread.ID, conversationOfThread(m))
		if !how.At.IsZero() && how.At.Before(tx.Now) {
			m.CreatedAt = how.At
		}
		m.Flags, m.Marks = how.Flags, how.Marks
		insertFiled(tx, m, c.keys, how.Folder)
		c.thread.Join(tx)
		uid = m.UID
		return packed.Insert(tx.Tx, tx.Now)
	})
	return uid, err
}

// showAgain looks for the send of which mail is the copy. One that a person has since filed elsewhere does not count.
func (s *Service) showAgain(ctx context.Context, to agent.Agent, mail *parse.Mail) (uid int64, found bool, err error) {
	sends, err := s.sendsNamed(ctx, to, mail.MessageID, true)
	if err != nil {
		return 0, false, err
	}
	sendID, err := s.sameAs(ctx, mail, sends)
	if err != nil || sendID == "" {
		return 0, false, err
	}
	err = s.Ledger.ForAccount(ctx, to.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		m := message.Lock(tx.Tx, to.AccountID, sendID)
		err := tx.Flush(ctx)
		if found = m.ShownIn() == folder.Sent; found && err == nil {
			m.Marks = m.Marks.Without(message.Deleted) // That was meant for its old UID.
			err = message.Renumber(ctx, tx, m)
		}
		uid = m.UID
		return err
	})
	return uid, found, err
}

// fileInto runs a transaction that adds messages to a live agent's folder, or to its trash.
func (s *Service) fileInto(ctx context.Context, to agent.Agent, into folder.ID, load func(*db.Tx), apply func(context.Context, *ledger.Tx) error) error {
	if to.Connected {
		return fault.Conflict.New("the mailbox of %s would not get this message; add it to the mailbox itself, and it follows here", to.Email)
	}
	if err := s.DB.RequireRoom(); err != nil {
		return err
	}
	var current *agent.Current
	return s.Ledger.Alone(ctx, ledger.Op{
		Scopes: []ledger.Scope{{AccountID: to.AccountID}},
		Load: func(tx *db.Tx) {
			current = agent.Load(tx, to.ID)
			folder.Load(tx, to.ID, into)
			load(tx)
		},
		Apply: func(ctx context.Context, tx *ledger.Tx) error {
			err := current.RequireLive()
			if err == nil && into != folder.Trash {
				_, err = folder.Find(ctx, tx.Tx, to.ID, string(into))
			}
			if err != nil {
				return err
			}
			return apply(ctx, tx)
		},
	})
}

// takeToFile takes storage. Junk makes no room for more junk, nor for a copy of itself, whose original could then go.
func takeToFile(tx *ledger.Tx, to agent.Agent, bytes int64, folders ...folder.ID) error {
	if slices.Contains(folders, folder.Junk) {
		return tx.Book.TakeForJunk(to.AccountID, bytes)
	}
	return tx.Book.Take(to.AccountID, ledger.StorageBytes, bytes)
}

// insertFiled stores a message that is no news. The inbox and Sent decide its direction.
func insertFiled(tx *ledger.Tx, m *message.Message, keys message.SearchKeys, into folder.ID) {
	if into == folder.Sent || into != folder.Inbox && m.Box == message.Outbound {
		m.Box, keys.HasCode = message.Outbound, false
	} else {
		m.Box = message.Read
	}
	m.Folder, m.DeletedAt = into, nil
	if into == folder.Trash {
		m.Folder, m.DeletedAt, m.Marks = m.Home(), &tx.Now, m.Marks.Without(message.Deleted)
	}
	m.Addressing.Unannounced, m.Addressing.Diverted, m.Addressing.EventID, m.JunkReason = true, false, "", ""
	message.Insert(tx, m, keys)
	if into == folder.Junk && m.Box != message.Outbound {
		message.RecordMoved(tx, m, message.Facts{})
	}
}

// Original is a stored message that has been read in order to be duplicated.
type Original struct {
	id   string
	uid  int64
	keys message.SearchKeys
}

// ReadOriginal does the slow part of duplicating a message.
func ReadOriginal(messageID string, uid int64, raw []byte) Original {
	keys := read(parse.Read(raw), len(raw)).keys
	keys.MessageKey = "" // An answer is to find the original.
	return Original{messageID, uid, keys}
}

// Duplicate stores a second message for each original that a folder still has, or for none. They share their
// content but take storage of their own, and are no news. It returns them by the UIDs of their originals.
func (s *Service) Duplicate(ctx context.Context, to agent.Agent, originals []Original, from, into folder.ID) (copies map[int64]*message.Message, err error) {
	locked := make([]*message.Message, len(originals))
	load := func(tx *db.Tx) {
		for i, o := range originals {
			locked[i] = message.Lock(tx, to.AccountID, o.id)
		}
	}
	err = s.fileInto(ctx, to, into, load, func(_ context.Context, tx *ledger.Tx) error {
		copies = map[int64]*message.Message{}
		var present []int
		var sizeBytes int64
		for i, m := range locked {
			if m.AgentID == to.ID && m.ShownIn() == from && m.UID == originals[i].uid {
				if m.Send.Stage != message.Done { // The program would go on to expunge it, which cancels it.
					return fault.Conflict.New("a send that has not left can be moved, but not copied")
				}
				present, sizeBytes = append(present, i), sizeBytes+m.SizeBytes
			}
		}
		if err := takeToFile(tx, to, sizeBytes, from, into); err != nil {
			return err
		}
		for _, i := range present {
			m := new(*locked[i])
			m.ID, m.Labels, m.Send = id.New("msg"), nil, message.Send{}
			m.Review = message.Review{FlagReason: m.Review.FlagReason, Findings: m.Review.Findings}
			insertFiled(tx, m, originals[i].keys, into)
			copies[originals[i].uid] = m
		}
		return nil
	})
	return copies, err
}
