package inbound

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// Arrival is what has been read of a message, outside any transaction.
type Arrival struct {
	// disowned is set if the domain in From has it junked.
	disowned bool
	// mail refers to the message's bytes. It is nil after Screen.
	mail *parse.Mail

	template       message.Message
	keys           message.SearchKeys
	references     []string
	messageID      string
	envelopeFrom   string
	verifiedDomain string
	screened       protection.Report
	attachments    []content.Attachment
	facts          message.Facts
	// spam is set if the provider or rspamd took it for that.
	spam message.JunkReason
	// imported is set on the mail of a connected mailbox.
	imported *Imported
}

func read(mail *parse.Mail, sizeBytes int) *Arrival {
	a := &Arrival{
		mail: mail,
		template: message.Message{
			Box: message.Unread, SizeBytes: int64(sizeBytes), Subject: mail.Subject, Preview: mail.Preview(),
			Addressing: message.Addressing{
				To: address.Bare(mail.To), Cc: address.Bare(mail.Cc), ReplyTo: address.Bare(mail.ReplyTo), Automated: mail.Automated,
			},
		},
		attachments: content.Index(mail.Attachments),
		messageID:   mail.MessageID,
		// Our own mail names itself in References, which does not make it an answer.
		references: slices.DeleteFunc(slices.Concat(mail.References, mail.InReplyTo), func(id string) bool { return id == mail.MessageID }),
	}
	a.facts = message.NewFacts(a.attachments, nil)
	if !mail.Date.IsZero() {
		a.template.Date = new(mail.Date)
	}
	if len(mail.From) > 0 {
		a.template.HeaderFrom = mail.From[0].Address
		a.template.Addressing.FromName = fmt.Sprintf("%.80s", mail.From[0].Name)
	}
	text := words.Text{Subject: mail.Subject, Body: mail.Text, From: mail.From, To: mail.To, Cc: mail.Cc, ReplyTo: mail.ReplyTo}
	a.keys = message.SearchKeysOf(text, a.attachments)
	a.keys.HasCode = len(mail.Codes()) > 0
	if mail.MessageID != "" {
		a.keys.MessageKey = message.KeyOf([]byte(mail.MessageID))
	}
	return a
}

// FromAgent reads mail that was sent on this server, whose sender we vouch for ourselves.
func FromAgent(sent content.Content) *Arrival {
	a := read(parse.Read(sent.Raw), len(sent.Raw))
	// With a digest, an agent gets one copy however many of its addresses the send names.
	a.keys.Digest = message.KeyOf([]byte(sent.ID))
	a.envelopeFrom, a.verifiedDomain = a.template.HeaderFrom, address.DomainOf(address.Key(a.template.HeaderFrom))
	return a
}

// Screen looks at the content and its attachments once, if any recipient wants that, and then lets go of its bytes.
func (a *Arrival) Screen(ctx context.Context, screener protection.Screener, texts *content.Texts, recipients ...agent.Agent) error {
	mail := a.mail
	a.mail = nil
	if !slices.ContainsFunc(recipients, func(a agent.Agent) bool { return a.ScansInbound }) {
		return nil
	}
	accountID := recipients[0].AccountID
	texts.FillInTime(ctx, accountID, mail)
	a.screened = screener.Inbound(ctx, accountID, mail, int(a.template.SizeBytes))
	// Screening that a stopping server cut short would have the message held for no reason.
	return ctx.Err()
}

// Copy is an arrival on its way into one inbox.
type Copy struct {
	*Arrival
	to     Recipient
	ties   thread.Ties
	thread conversation.Thread
	// answers is the thread that it refers to, which a sender in the same account can overrule.
	answers conversation.Thread
	// senderNames are what would block it.
	senderNames []string

	agent           *agent.Current
	storedAs        *string
	blocked         blocklist.Matches
	cancelFollowUps func(*ledger.Tx, *message.Message)
}

// For prepares the copy for one recipient. It joins conversationID, or else the thread that it refers to.
func (a *Arrival) For(ctx context.Context, q db.Querier, to Recipient, conversationID string) (c *Copy, err error) {
	c = &Copy{Arrival: a, to: to, ties: thread.TiesOf(to.Agent.ID, a.messageID, a.references)}
	c.senderNames = blocklist.NamesOf(a.template.HeaderFrom, a.envelopeFrom)
	c.answers, err = conversation.Find(ctx, q, to.Agent.ID, a.references)
	if c.thread = c.answers; conversationID != "" && conversationID != c.answers.ID {
		c.thread = conversation.Thread{ID: conversationID}
	}
	return c, err
}

// AccountID returns the recipient's account, which the transaction must lock.
func (c *Copy) AccountID() string { return c.to.Agent.AccountID }

var alreadyStored = &db.Loader[string]{
	SQL:  `SELECT id FROM messages WHERE agent_id = $1 AND message_key <> '' AND message_key = $2 AND digest = $3`,
	Scan: func(row db.Row, id *string) error { return row.Scan(id) },
}

// Load queues the reads that storing the copy needs.
func (c *Copy) Load(tx *db.Tx, followUps FollowUps) {
	agentID := c.to.Agent.ID
	c.agent = agent.Load(tx, agentID)
	folder.Load(tx, agentID, folder.Inbox)
	folder.Load(tx, agentID, folder.Junk)
	c.blocked = blocklist.Load(tx, c.to.Agent, c.senderNames)
	c.ties.Load(tx)
	c.cancelFollowUps = followUps.load(tx, agentID, &c.template, c.thread.ID, c.answers.ID)
	c.storedAs = new(string)
	if c.keys.Digest != "" {
		c.storedAs = alreadyStored.Load(tx, agentID, c.keys.MessageKey, c.keys.Digest)
	}
}

// Deliverable reports whether the recipient is still there.
func (c *Copy) Deliverable() bool { return c.agent.Live() }

// Stored reports whether the recipient has this message already.
func (c *Copy) Stored() bool { return *c.storedAs != "" }

// Store applies the recipient's gate and stores the copy, whose size the ledger has counted. It refers
// to the content with contentID or, if that is empty, to content that has the new message's own id.
func (c *Copy) Store(tx *ledger.Tx, contentID string) *message.Message {
	m := new(c.template)
	m.ID = id.New("msg")
	m.ContentID = cmp.Or(contentID, m.ID)
	m.AccountID, m.AgentID, m.AgentEmail = c.agent.AccountID, c.agent.ID, c.agent.Email
	m.ThreadID, m.CreatedAt = c.ties.Join(tx.Tx), tx.Now
	m.Addressing.From = c.envelopeFrom
	m.Addressing.DeliveredTo = address.Key(c.to.Address)
	m.Addressing.VerifiedDomain = c.verifiedDomain
	joined := c.thread
	if c.imported != nil {
		joined = c.place(tx, m)
	}
	m.ConversationID = joined.ID
	setAside := false
	if m.Box != message.Outbound {
		setAside = c.admit(tx, m)
	} else if c.ties.IsPersons(tx.Tx, m.ThreadID) {
		handover.NoteAnswered(tx, m.ThreadID)
	}
	message.Insert(tx, m, c.keys)
	m.CountNew(tx, c.facts.Authentication)
	if setAside {
		message.SetAside(tx.Tx, m)
	}
	if m.Addressing.Diverted {
		message.RecordDiverted(tx, m, c.junkReason(), c.facts)
	}
	*c.storedAs = m.ID
	joined.Join(tx)
	c.cancelFollowUps(tx, m)
	return m
}

// admit applies the recipient's gate to a new incoming message, and emits its events. It reports whether it is to be set aside.
func (c *Copy) admit(tx *ledger.Tx, m *message.Message) (setAside bool) {
	undecided := c.facts.Authentication != nil && c.facts.Authentication.DMARC.Undecided()
	rules := c.agent.Protection
	m.ApplyVerdict(tx.Now, rules.Inbound.Gate.JudgeSender(m.HeaderFrom, c.verifiedDomain, undecided).With(rules.Inbound.Scan.Judge(c.screened)), rules.Holds)
	switch {
	case m.Box == message.Hidden: // An agent can read its junk, so the gate comes first.
		m.Review.Junk = c.junkReason()
		m.ReportHold(tx, c.facts, rules.Holds)
	case c.junkReason() != "":
		m.Divert()
	case m.Addressing.Unannounced, m.Answered:
	case c.imported != nil && c.imported.MayBeAnswered:
		m.Box, setAside = message.Read, true
		m.Emit(tx, event.SetAside, message.EventDetail{Reason: "the server was restored from a backup, and this may have been answered before that", Inbound: c.facts})
	default:
		announce(tx, m, c.facts, c.ties.IsPersons(tx.Tx, m.ThreadID))
	}
	if m.Review.FlagReason != "" {
		m.Emit(tx, event.Flagged, message.EventDetail{Reason: m.Review.FlagReason, Policy: string(rules.Inbound.Gate.Policy), Inbound: c.facts})
	}
	tx.Book.CountReceived(c.agent.Scope())
	return setAside
}

// announce tells of new mail in an inbox: its workers or, in a person's thread, that person.
func announce(tx *ledger.Tx, m *message.Message, facts message.Facts, isPersons bool) {
	if !isPersons {
		m.Addressing.EventID = m.Emit(tx, event.Received, message.EventDetail{Inbound: facts})
		return
	}
	m.Emit(tx, event.AwaitsPerson, message.EventDetail{ThreadID: m.ThreadID, Inbound: facts})
	handover.NoteWaiting(tx, m.ThreadID)
}

// Release lets a locked inbound message out of review and into its inbox.
func Release(ctx context.Context, tx *ledger.Tx, m *message.Message, facts message.Facts, status message.ReviewStatus, followUps FollowUps) error {
	cancelFollowUps := followUps.load(tx.Tx, m.AgentID, m, m.ConversationID)
	handling, err := thread.HandlingOf(ctx, tx.Tx, m.ThreadID)
	if err != nil {
		return err
	}
	message.EndHold(tx, m, status)
	if m.Review.Junk != "" && status == message.ExpiredApproved {
		m.Divert()
	}
	return message.Reveal(ctx, tx, m, func() {
		m.Emit(tx, event.ReviewApproved, message.EventDetail{Inbound: facts})
		if m.Addressing.Diverted {
			message.RecordDiverted(tx, m, m.Review.Junk, facts)
		} else if !m.Addressing.Unannounced && !m.Answered {
			announce(tx, m, facts, handling.Handler == message.ByPerson)
		}
		cancelFollowUps(tx, m)
	})
}
