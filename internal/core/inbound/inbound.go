// Package inbound puts mail into inboxes, whichever way it came.
package inbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/seal"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/inbound/spam"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/auth"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Limits on one SMTP transaction.
const (
	MaxMessageBytes = 25 << 20
	MaxRecipients   = 50
	maxAddressBytes = 320
)

// ErrSeparately defers a recipient to a transaction of its own, so that DATA has one verdict.
var ErrSeparately = errors.New("the recipient needs a transaction of its own")

// Service receives mail from outside.
type Service struct {
	DB        *db.DB
	Ledger    *ledger.Ledger
	Agents    *agent.Service
	Cores     *fair.Cores
	Checker   *auth.Checker
	Screener  protection.Screener
	Sealer    *seal.Sealer
	Contents  *content.Store
	Texts     *content.Texts
	Reports   Reports
	FollowUps FollowUps
	Spam      *spam.Service
}

// Recipient is an agent and the address by which it was reached.
type Recipient struct {
	Agent   agent.Agent
	Address string
}

// Transaction is one message's way in and its envelope so far.
type Transaction struct {
	Via content.Via
	// From is the envelope sender, and empty for the null sender or if it is unknown.
	From string
	// NullSender says that the envelope sender is known to be empty.
	NullSender bool
	// SPF is the verdict of the provider that received the message, if it gave one.
	SPF auth.SPFStatus
	// Witness is set if that provider writes its verdicts into the message.
	Witness *auth.Witness
	// Spam says that the provider took it for spam.
	Spam       bool
	recipients []Recipient
	// toReturnPath is set if the one recipient is the return path of mail that we sent.
	toReturnPath bool
}

// ErrOnlyReports refuses other mail for the return path of an agent that is in the trash.
var ErrOnlyReports = fault.NotFound.New("no such agent")

// AccountID returns the account of its recipients, of whom there must be at least one.
func (t Transaction) AccountID() string { return t.recipients[0].Agent.AccountID }

// AddRecipient accepts an address that reaches a live agent. Nothing else is ever accepted.
func (s *Service) AddRecipient(ctx context.Context, transaction *Transaction, to string) error {
	to = parse.Clean(to)
	if strings.EqualFold(to, "postmaster") { // This one address needs no domain (RFC 5321 section 4.5.1).
		to = "postmaster@" + s.Agents.SharedDomain
	}
	sendID := s.Reports.SendOf(to)
	a, err := s.lookUp(ctx, to, sendID)
	switch {
	case err != nil:
		return fmt.Errorf("look up the recipient: %w", err)
	case a.ID == "" || len(to) > maxAddressBytes:
		return fault.NotFound.New("no such agent")
	case len(transaction.recipients) > 0 && (sendID != "" || transaction.toReturnPath || transaction.AccountID() != a.AccountID):
		return ErrSeparately
	case !slices.ContainsFunc(transaction.recipients, func(r Recipient) bool { return r.Agent.ID == a.ID }):
		transaction.recipients, transaction.toReturnPath = append(transaction.recipients, Recipient{a, to}), sendID != ""
	}
	return nil
}

// lookUp returns the agent that an address reaches. The return path of a send reaches its sender, even in the
// trash, or trashing an agent would hide its bounces.
func (s *Service) lookUp(ctx context.Context, to, sendID string) (agent.Agent, error) {
	if sendID == "" {
		return s.Agents.ReceivingFromOutside(ctx, to)
	}
	sender, err := s.Ledger.SenderOf(ctx, sendID)
	if err != nil {
		return agent.Agent{}, err
	}
	a, err := agent.ResolveAny(ctx, s.DB, access.Caller{AccountID: sender.AccountID}, sender.Agent)
	if !fault.NotFound.Is(err) && !a.Connected {
		return a, err
	}
	if awaited, err := s.Reports.AwaitsReport(ctx, sendID); !awaited {
		return agent.Agent{}, err
	}
	// Its agent has been purged. This one stands in for it, and like any in the trash it takes only reports.
	return agent.Agent{ID: sendID, AccountID: sender.AccountID, DeletedAt: new(time.Time)}, nil
}

// Receive stores a copy for every recipient, or for none. A report on mail that we sent is recorded
// on that mail instead.
func (s *Service) Receive(ctx context.Context, transaction Transaction, raw []byte) error {
	transaction.Via.Helo = parse.Clean(transaction.Via.Helo[:min(len(transaction.Via.Helo), maxAddressBytes)])
	arrival, err := s.examine(ctx, transaction, raw)
	if arrival == nil {
		return err
	}
	if err := s.vet(ctx, transaction, arrival, raw); err != nil {
		return err
	}
	return s.store(ctx, transaction, arrival, raw)
}

// vet checks a message's sender, and scores and screens it. That can wait for DNS, rspamd, a worker or a model, so it holds no place at the cores.
func (s *Service) vet(ctx context.Context, transaction Transaction, arrival *Arrival, raw []byte) error {
	s.authenticate(ctx, transaction, arrival, raw)
	s.score(ctx, transaction, arrival, raw)
	agents := each.Map(transaction.recipients, func(r Recipient) agent.Agent { return r.Agent })
	return arrival.Screen(ctx, s.Screener, s.Texts, agents...)
}

// examine reads a message. It returns no arrival if the message is refused, or was a report and has been recorded.
func (s *Service) examine(ctx context.Context, transaction Transaction, raw []byte) (*Arrival, error) {
	leave, err := s.Cores.Write(ctx, transaction.AccountID(), len(raw))
	if err != nil {
		return nil, err
	}
	defer leave()
	mail := parse.Read(raw)
	if s.holdsNotice(raw, mail) {
		return nil, ErrNotice
	}
	if transaction.NullSender || transaction.From != "" {
		mail.SetNullSender(transaction.NullSender)
	}
	if recorded, err := s.recordReport(ctx, transaction, mail); recorded || err != nil {
		return nil, err
	}
	if transaction.recipients[0].Agent.DeletedAt != nil {
		return nil, ErrOnlyReports
	}
	arrival := read(mail, len(raw))
	arrival.envelopeFrom = parse.Clean(transaction.From[:min(len(transaction.From), maxAddressBytes)])
	// A program may send the same bytes twice on purpose, unless they have a Message-ID. A provider
	// adds headers to each message, so the same bytes from it are always a retry.
	if mail.MessageID != "" || transaction.Via.Way != content.BySMTP {
		arrival.keys.Digest = message.KeyOf(raw)
		arrival.keys.MessageKey = cmp.Or(arrival.keys.MessageKey, arrival.keys.Digest)
	}
	return arrival, nil
}

func (s *Service) store(ctx context.Context, transaction Transaction, arrival *Arrival, raw []byte) error {
	leave, err := s.Cores.Write(ctx, transaction.AccountID(), len(raw))
	if err != nil {
		return err
	}
	defer leave()
	copies := make([]*Copy, len(transaction.recipients))
	for i, r := range transaction.recipients {
		if copies[i], err = arrival.For(ctx, s.DB, r, ""); err != nil {
			return err
		}
	}
	load := func(tx *db.Tx) {
		for _, c := range copies {
			c.Load(tx, s.FollowUps)
		}
	}
	stored, err := s.pack(ctx, transaction, arrival, raw)
	if err != nil {
		return err
	}
	defer stored.Close(ctx)
	stagedID := stored.ID
	return s.Ledger.Grouped(ctx, ledger.Op{
		Scopes: []ledger.Scope{{AccountID: transaction.AccountID()}}, Bytes: stored.Bytes(), Load: load,
		Apply: func(_ context.Context, tx *ledger.Tx) error {
			stored.ID = stagedID // an earlier try may have named it after a message that was never stored
			return storeCopies(tx, copies, stored)
		},
	})
}

func (s *Service) pack(ctx context.Context, transaction Transaction, arrival *Arrival, raw []byte) (*content.Packed, error) {
	return s.Contents.Pack(ctx, content.Content{Raw: raw, Authentication: arrival.facts.Authentication, Via: &transaction.Via, Attachments: arrival.attachments})
}

// storeCopies stores the content once, and the copies of one account that are not there yet.
func storeCopies(tx *ledger.Tx, copies []*Copy, stored *content.Packed) error {
	if slices.ContainsFunc(copies, func(c *Copy) bool { return !c.Deliverable() }) {
		return fault.Conflict.New("a recipient was deleted during the transaction")
	}
	fresh := slices.DeleteFunc(slices.Clone(copies), (*Copy).Stored)
	if len(fresh) == 0 {
		return nil
	}
	if err := takeStorage(tx, fresh, int64(len(stored.Raw)*len(fresh))); err != nil {
		return err
	}
	stored.ID = fresh[0].Store(tx, stored.ID).ContentID
	if err := stored.Insert(tx.Tx, tx.Now); err != nil {
		return err
	}
	if via := stored.Via; via.Way != content.BySMTP || !net.ParseIP(via.ClientIP).IsLoopback() {
		tx.Book.NoteOutsideMail(fresh[0].AccountID())
	}
	for _, c := range fresh[1:] {
		c.Store(tx, stored.ID)
	}
	return nil
}

func (s *Service) authenticate(ctx context.Context, transaction Transaction, arrival *Arrival, raw []byte) {
	input := auth.Input{
		Raw: raw, ClientIP: net.ParseIP(transaction.Via.ClientIP), Helo: transaction.Via.Helo, EnvelopeFrom: transaction.From,
		SPF: transaction.SPF, Witness: transaction.Witness,
	}
	if mail := arrival.mail; len(mail.From) == 1 && !mail.AmbiguousFrom {
		input.FromDomain = address.DomainOf(mail.From[0].Address)
	}
	authentication := s.Checker.Check(ctx, input)
	arrival.facts.Authentication, arrival.verifiedDomain = &authentication, authentication.VerifiedDomain()
	arrival.disowned = authentication.DMARC.Disowns()
	// An ambiguous From gets no verdict. That must not spare a forger, so the address that we show is judged apart.
	if from := arrival.mail.From; len(from) > 0 && authentication.DMARC.Domain == nil {
		input.FromDomain, input.AnyFrom = address.DomainOf(from[0].Address), true
		arrival.disowned = s.Checker.Check(ctx, input).DMARC.Disowns()
	}
}
