// Package send accepts sends: new messages, replies, forwards and released holds.
//
// A send is checked and composed outside any transaction. One transaction then judges it against
// the gates and caps and stores it, as held, scheduled or queued. A queued send has its units
// reserved and a delivery for each recipient; package delivery takes it from there.
package send

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/outbound/unsubscribe"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
)

// Service holds the operations that send mail.
type Service struct {
	DB           *db.DB
	Ledger       *ledger.Ledger
	Agents       *agent.Service
	Cores        *fair.Cores
	Screener     protection.Screener
	Contents     *content.Store
	Texts        *content.Texts
	Unsubscribe  *unsubscribe.Service
	SharedDomain string
	// Connected returns those of these agents that have a mailbox.
	Connected func(ctx context.Context, agentIDs ...string) ([]string, error)
	// HasRelay is false if mail cannot leave this server.
	HasRelay bool
	// Captures is true if what would leave is to be captured instead.
	Captures bool
	// Draining is closed when the server begins to shut down.
	Draining <-chan struct{}
}

// Options say how a send is to be answered.
type Options struct {
	Once idempotency.Key
	// Wait holds the answer until the message is sent or has failed, for a while.
	Wait bool
	// BeforeWait, if set, is called once the send is accepted and that wait begins.
	BeforeWait func()
	// ByPerson says that a person sends it from a page.
	ByPerson bool
	// Seen is how a reply's original stood on that page, if that is known.
	Seen claim.Completion
	// source is set if the send is made from a stored draft.
	source Source
}

// Send accepts a new message.
func (s *Service) Send(ctx context.Context, caller access.Caller, email string, request SendRequest, options Options) (SendResult, error) {
	// Checking the request first lets the sender and the recipients be looked up together.
	d, invalid := request.outgoing(ctx, s.DB, caller.AccountID)
	if invalid == nil {
		invalid = d.check()
	}
	addresses := []string{email}
	if invalid == nil {
		addresses = append(addresses, d.distinctRecipients()...)
	}
	directory, err := s.Agents.Look(ctx, addresses...)
	if err != nil {
		return SendResult{}, err
	}
	sender, err := directory.Resolve(caller, email)
	if err != nil {
		return SendResult{}, err
	}
	d.directory = &directory
	d.handling.by(caller, options)
	return s.submit(ctx, caller, sender, message.TypeSend, func() (outgoing, error) { return d, invalid }, options)
}

// Test sends the agent a message from the server. It costs a unit and passes the gates like any other.
// A connected agent writes to itself instead, which tries its mailbox in both directions. So does one that only sends.
func (s *Service) Test(ctx context.Context, caller access.Caller, email string, options Options) (SendResult, error) {
	sender, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return SendResult{}, err
	}
	from := message.ServerMailbox(s.SharedDomain)
	if !sender.ReceivesHere() {
		from.Address = sender.Email
	}
	return s.submit(ctx, caller, sender, message.TypeTest, func() (outgoing, error) {
		return outgoing{Message: compose.Message{
			From:    from,
			To:      []address.Mailbox{{Name: sender.Name, Address: sender.Email}},
			Subject: "Test message from Postmeter",
			Text:    "This is the test message that you asked for. " + sender.Email + " can receive mail.\n",
		}}, nil
	}, options)
}

// submit is the one way in for every kind of send.
func (s *Service) submit(ctx context.Context, caller access.Caller, sender agent.Agent, kind message.Type, write func() (outgoing, error), options Options) (SendResult, error) {
	var result SendResult
	var p *Prepared
	d, err := write()
	if err == nil {
		p, err = s.prepareNew(ctx, sender, kind, d)
	}
	switch {
	case err == nil:
		p.template.Send.Awaited = options.Wait
		p.source = options.source
		p.sentBy = caller.Holder()
		result, err = s.commit(ctx, sender, p, options.Once)
	case fault.IsRefusal(err):
		err = options.Once.ReplayOr(ctx, s.DB, sender.AccountID, &result, err)
	}
	if err != nil || !options.Wait {
		return result, err
	}
	if options.BeforeWait != nil {
		options.BeforeWait()
	}
	return s.await(ctx, sender.AccountID, result), nil
}

func (s *Service) commit(ctx context.Context, sender agent.Agent, p *Prepared, once idempotency.Key) (SendResult, error) {
	packed, err := s.Contents.Pack(ctx, p.content)
	if err != nil {
		var first SendResult
		err = once.ReplayOr(ctx, s.DB, sender.AccountID, &first, err)
		return first, err
	}
	defer packed.Close(ctx)
	a := &acceptance{prepared: p, content: packed, once: once, publicURL: s.Unsubscribe.PublicURL}
	err = s.Ledger.Grouped(ctx, ledger.Op{
		Scopes: []ledger.Scope{{AccountID: sender.AccountID, Agent: sender.Email, Rate: p.rate}},
		Bytes:  packed.Bytes(), Load: a.load, Apply: a.apply,
	})
	return a.result, cmp.Or(err, a.blocked)
}

// acceptance is the ledger op that accepts a new send. It may run more than once.
type acceptance struct {
	prepared  *Prepared
	content   *content.Packed
	once      idempotency.Key
	publicURL string

	// load fills these.
	sender     *agent.Current
	key        idempotency.Loaded
	suppressed suppression.Matches
	signingKey *domain.SigningKey // only for a send with an unsubscribe link

	// apply fills these.
	result SendResult
	// blocked is the refusal by a gate. It is not the op's error, because its event must be committed.
	blocked error
}

func (a *acceptance) load(tx *db.Tx) {
	a.sender = agent.Load(tx, a.prepared.template.AgentID)
	a.key = a.once.Load(tx, a.prepared.template.AccountID)
	a.suppressed = a.prepared.load(tx)
	a.prepared.ties.Load(tx)
	folder.Load(tx, a.prepared.template.AgentID, folder.Sent)
	if a.prepared.source != nil {
		a.prepared.source.Load(tx)
	}
	if a.prepared.template.Send.Unsubscribe {
		a.signingKey = domain.LoadSigningKey(tx, a.prepared.template.AgentID)
	}
}

func (a *acceptance) apply(ctx context.Context, tx *ledger.Tx) error {
	a.result = SendResult{}
	a.blocked = nil
	if err := a.sender.RequireLive(); err != nil {
		return err
	}
	err := a.key.Do(tx.Now, &a.result, func() error {
		return a.prepared.handling.around(ctx, tx, a.sender.Agent, func(by message.Authorship) (string, error) { return a.store(tx, by) })
	})
	if fault.BlockedByPolicy.Is(err) {
		a.blocked = err
		return nil
	}
	return err
}

func (a *acceptance) store(tx *ledger.Tx, by message.Authorship) (threadID string, err error) {
	if err := a.suppressed.Check(); err != nil {
		return "", err
	}
	p := a.prepared
	m := p.newMessage()
	m.Addressing.Authorship = by
	if err := admitFromSource(tx, a.sender, m, p); err != nil {
		return "", err
	}
	saveAdmitted(tx, m)
	m.ThreadID = p.ties.Join(tx.Tx)
	message.Insert(tx, m, p.keys)
	m.CountNew(tx, nil)
	if err := a.content.Insert(tx.Tx, tx.Now); err != nil {
		return "", err
	}
	if m.IsHeld() {
		m.ReportHold(tx, message.Facts{}, a.sender.Protection.Holds)
	}
	p.thread.Join(tx)
	p.deliverOwnCopy(tx, m)
	a.result = ResultOf(m)
	if m.Send.Unsubscribe {
		a.result.Warnings = oneClickWarnings(a.publicURL, m, a.signingKey)
	}
	return m.ThreadID, nil
}

// admit has a new message held, scheduled or queued, and charged accordingly. bytes is what it adds to the account's storage.
func admit(tx *ledger.Tx, sender *agent.Current, m *message.Message, p *Prepared, bytes int64) error {
	if p.sendAt != nil && p.sendAt.After(tx.Now) {
		m.Send.ScheduledAt = p.sendAt
	}
	if err := checkSchedule(m, tx.Now); err != nil {
		return err
	}
	rates := []ledger.Rate{ledger.StoredForLater}
	if p.rate != "" {
		rates = append(rates, p.rate)
	}
	rules := sender.Protection
	verdict := rules.Outbound.Gate.JudgeRecipients(m.Send.Addresses(), p.home).With(sender.OutboundScan().Judge(p.screened))
	if p.requireReview {
		verdict = verdict.WithSendersRequest()
	}
	m.ApplyVerdict(tx.Now, verdict, rules.Holds)
	switch verdict.Action {
	case protection.Block:
		return block(tx, sender, m)
	case protection.Review:
		m.Review.SentBy = p.sentBy
		outbox.Wait(m, message.Held)
		return storeForLater(tx, sender, m, bytes, rates...)
	default:
		return scheduleOrQueue(tx, sender, m, bytes, rates...)
	}
}

// block stores only an event. That counts against the agent's rate, so that events cannot pile up without bound.
func block(tx *ledger.Tx, sender *agent.Current, m *message.Message) error {
	if err := storeForLater(tx, sender, m, 0, ledger.StoredForLater); err != nil {
		return err
	}
	m.ID = strings.Replace(m.ID, "msg_", "msgblk_", 1)
	m.ReportHold(tx, message.Facts{}, sender.Protection.Holds)
	return fault.BlockedByPolicy.New("%s", m.Review.Hold.Summary)
}

func checkSchedule(m *message.Message, now time.Time) error {
	switch {
	case m.Send.ScheduledAt == nil || !m.Send.ScheduledAt.After(now):
		return nil
	case m.Send.ScheduledAt.Sub(now) > maxScheduleAhead:
		return fault.Invalid("body.send_at", "a send can be scheduled at most 90 days ahead")
	case m.Send.Loopback:
		return fault.Invalid("body.send_at", "a message from an agent to itself alone cannot be scheduled")
	}
	return nil
}

func (p *Prepared) deliverOwnCopy(tx *ledger.Tx, m *message.Message) {
	if m.Send.Loopback && m.Send.Stage == message.Done {
		p.ownCopy.Store(tx, m.ContentID)
	}
}
