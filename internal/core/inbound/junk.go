package inbound

import (
	"cmp"
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/rspamd"
)

// mayBeJunk is false for what would wake no agent anyway: a mailbox's history, its other folders, and what its owner has answered.
func (a *Arrival) mayBeJunk() bool {
	from := a.imported
	return from == nil || from.HistoryAt.IsZero() && from.Role == imap.Inbox && !from.Answered
}

// score asks whether the provider or rspamd takes a message from outside for spam.
func (s *Service) score(ctx context.Context, t Transaction, arrival *Arrival, raw []byte) {
	envelope := rspamd.Envelope{User: t.AccountID(), From: t.From, To: t.recipients[0].Address, ClientIP: t.Via.ClientIP, Helo: t.Via.Helo}
	if t.NullSender {
		envelope.From = "<>"
	}
	switch {
	case t.Spam:
		arrival.spam = message.ByProvider
	case arrival.mayBeJunk() && s.Spam.IsSpam(ctx, envelope, raw):
		arrival.spam = message.ByRspamd
	}
}

// junkReason returns why a copy that has been loaded is junk, or "".
func (c *Copy) junkReason() message.JunkReason {
	switch {
	case !c.mayBeJunk():
		return ""
	// Lists and forwarders break DMARC, and only those who have had the agent's mail know its ids.
	case c.disowned && !c.answers.CitesOwn:
		return message.FailedDMARC
	case c.blocked.Any():
		return message.BlockedSender
	}
	return c.spam
}

// takeStorage has junk make room for copies, unless they are junk themselves. A mailbox's junk gets room too, since all its mail waits behind it.
func takeStorage(tx *ledger.Tx, copies []*Copy, bytes int64) error {
	if slices.ContainsFunc(copies, func(c *Copy) bool { return c.junkReason() == "" || c.imported != nil }) {
		return tx.Book.Take(copies[0].AccountID(), ledger.StorageBytes, bytes)
	}
	return tx.Book.TakeForJunk(copies[0].AccountID(), bytes)
}

// Arrive is the message.OnArrival that treats mail from junk as new.
func (s *Service) Arrive(ctx context.Context, tx *ledger.Tx, m *message.Message) error {
	cancelFollowUps := s.FollowUps.load(tx.Tx, m.AgentID, m, m.ConversationID)
	handling, handlingErr := thread.HandlingOf(ctx, tx.Tx, m.ThreadID)
	facts, factsErr := message.FactsOf(ctx, tx.Tx, m.ID)
	if err := cmp.Or(handlingErr, factsErr); err != nil {
		return err
	}
	if !m.Answered {
		announce(tx, m, facts, handling.Handler == message.ByPerson)
	}
	cancelFollowUps(tx, m)
	return nil
}
