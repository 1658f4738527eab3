// Package export writes out everything that an account holds, one record at a time. It reads no
// single snapshot, so mail that arrives meanwhile may or may not be in it.
package export

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/accounts/grant"
	"github.com/postmeter/postmeter/internal/core/accounts/member"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/outbound/template"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// Service writes exports.
type Service struct {
	DB        *db.DB
	Contents  *content.Store
	Scans     *fair.Queue
	Accounts  *account.Service
	Contacts  *contact.Service
	Domains   *domain.Service
	Drafts    *draft.Service
	Grants    *grant.Service
	Members   *member.Service
	Templates *template.Service
	Webhooks  *webhook.Service
}

// Head is whose export it is, and when it began.
type Head struct {
	AccountID, Email string
	CreatedAt, Now   time.Time
}

// Head logs an export and returns its start, before anything has been written. A full disk stops no export.
func (s *Service) Head(ctx context.Context, owner access.Owner) (Head, error) {
	entry := change.Entry{By: owner.Actor(), Action: change.AccountExported, AccountID: owner.AccountID, Subject: owner.AccountID}
	if err := change.RecordAlone(ctx, s.DB, entry); err != nil && s.DB.RequireRoom() == nil {
		return Head{}, err
	}
	return db.One(ctx, s.DB, db.Fields[Head], `SELECT id, email, created_at, (SELECT now FROM clock) FROM accounts WHERE id = $1`, owner.AccountID)
}

// document writes JSON lists item by item, and does nothing more after an error.
type document struct {
	ctx       context.Context
	owner     access.Owner
	w         io.Writer
	show      func(record any) any
	separator string
	err       error
}

func (d *document) print(text string) {
	if d.err == nil {
		_, d.err = io.WriteString(d.w, text)
	}
}

func (d *document) list(name string, items func()) {
	d.print(",\n\"" + name + "\":[")
	d.separator = ""
	items()
	d.print("]")
}

func (d *document) item(value any) {
	encoded, isEncoded := value.(json.RawMessage)
	if !isEncoded && d.err == nil {
		encoded, d.err = json.Marshal(d.show(value))
	}
	d.print(d.separator)
	if d.err == nil {
		_, d.err = d.w.Write(encoded)
	}
	d.separator = ",\n"
}

// walk visits every item of a paged list.
func walk[T any](d *document, list func(context.Context, access.Owner, page.Request) (page.Page[T], error), visit func(T)) {
	next := func(request page.Request) (page.Page[T], error) { return list(d.ctx, d.owner, request) }
	err := page.Each(next, func(item T) error {
		visit(item)
		return d.err
	})
	d.err = cmp.Or(d.err, err)
}

// items writes every item of a paged list.
func items[T any](d *document, list func(context.Context, access.Owner, page.Request) (page.Page[T], error)) {
	walk(d, list, func(item T) { d.item(item) })
}

// Write streams one JSON object: the fields of head, and then the lists, with each record as show returns it.
// After an error, what has been written is not valid JSON.
func (s *Service) Write(ctx context.Context, owner access.Owner, head any, show func(record any) any, w io.Writer) error {
	opening, err := json.Marshal(head)
	d := &document{ctx: ctx, owner: owner, w: w, show: show, err: err}
	d.print(string(bytes.TrimSuffix(opening, []byte("}"))))
	d.list("domains", func() { items(d, s.Domains.List) })
	d.list("agents", func() {
		walk(d, s.agents, func(a *agent.Current) { d.item(ExportedAgent{a.Agent, a.AccountID, a.Protection, a.Budget}) })
	})
	d.list("api_keys", func() { items(d, s.Accounts.ListKeys) })
	d.list("members", func() { items(d, s.Members.List) })
	d.list("oauth_grants", func() { items(d, s.Grants.List) })
	d.list("suppressions", func() {
		s.suppressions(d, "")
		walk(d, s.agents, func(a *agent.Current) { s.suppressions(d, a.Email) })
	})
	d.list("blocked_senders", func() {
		s.blockedSenders(d, "")
		walk(d, s.agents, func(a *agent.Current) { s.blockedSenders(d, a.Email) })
	})
	d.list("contacts", func() { s.contacts(d) })
	d.list("outreach", func() { walk(d, s.agents, func(a *agent.Current) { s.outreach(d, a.Agent) }) })
	d.list("templates", func() {
		walk(d, s.Templates.List, func(t template.TemplateSummary) { d.itemUnlessGone(s.Templates.Get(ctx, owner, t.ID)) })
	})
	d.list("webhooks", func() { items(d, s.Webhooks.List) })
	d.list("messages", func() { s.eachMessage(d, func(m *message.Message) { d.itemUnlessGone(s.encode(d.ctx, m, show)) }) })
	d.list("drafts", func() { walk(d, s.agents, func(a *agent.Current) { s.drafts(d, a.Agent) }) })
	d.list("protection_events", func() {
		s.eachMessage(d, func(m *message.Message) {
			for i, f := range m.Review.Findings {
				d.item(ProtectionEvent{fmt.Sprintf("%s_%d", m.ID, i), m.ID, m.AgentEmail, m.Summary().Direction, f.Source, f.Action, f.Detector, f.Summary, m.CreatedAt})
			}
		})
	})
	d.print("}\n")
	return d.err
}

func (d *document) itemUnlessGone(value any, err error) {
	if !fault.NotFound.Is(err) {
		d.err = cmp.Or(d.err, err)
		d.item(value)
	}
}

func (s *Service) agents(ctx context.Context, owner access.Owner, request page.Request) (page.Page[*agent.Current], error) {
	return agent.ListAll(ctx, s.DB, owner, request)
}

func (s *Service) suppressions(d *document, list string) {
	items(d, func(ctx context.Context, owner access.Owner, request page.Request) (page.Page[suppression.Suppression], error) {
		return suppression.Entries(ctx, s.DB, owner, list, "", request)
	})
}

func (s *Service) blockedSenders(d *document, list string) {
	items(d, func(ctx context.Context, owner access.Owner, request page.Request) (page.Page[blocklist.BlockedSender], error) {
		return blocklist.Entries(ctx, s.DB, owner, list, request)
	})
}

func (s *Service) contacts(d *document) {
	items(d, func(ctx context.Context, owner access.Owner, request page.Request) (page.Page[contact.Contact], error) {
		return s.Contacts.List(ctx, owner, contact.Filter{}, request)
	})
}

func (s *Service) outreach(d *document, a agent.Agent) {
	items(d, func(ctx context.Context, _ access.Owner, request page.Request) (page.Page[contact.Outreach], error) {
		return s.Contacts.OutreachOf(ctx, a, contact.OutreachFilter{}, request)
	})
}

func (s *Service) drafts(d *document, a agent.Agent) {
	walk(d, func(ctx context.Context, _ access.Owner, request page.Request) (page.Page[draft.DraftSummary], error) {
		return s.Drafts.ListOf(ctx, a, request)
	}, func(listed draft.DraftSummary) { d.itemUnlessGone(s.Drafts.GetOf(d.ctx, a, listed.ID)) })
}

func (s *Service) eachMessage(d *document, visit func(*message.Message)) {
	walk(d, s.agents, func(a *agent.Current) {
		for _, shelf := range folder.Shelves {
			walk(d, func(ctx context.Context, _ access.Owner, request page.Request) (page.Page[*message.Message], error) {
				window, err := page.Open(request)
				if err != nil {
					return page.Page[*message.Message]{}, err
				}
				args := db.Args{a.ID}
				query := message.MergeBoxes(message.Columns, &args, window, message.AllBoxes, []string{shelf}, "")
				messages, err := db.All(ctx, s.Scans.Scanner(s.DB, a.AccountID), message.Scan, query, args...)
				return page.Cut(window, messages, message.ByAge), err
			}, visit)
		}
	})
}

// encode counts as large work however small the message is, since an export would keep a core busy.
func (s *Service) encode(ctx context.Context, m *message.Message, show func(any) any) (json.RawMessage, error) {
	c, err := s.Contents.Read(ctx, m.ID)
	if errors.Is(err, content.ErrDamaged) { // the rest of the account is still worth having
		c.Raw, err = []byte{}, nil
	}
	facts, factsErr := message.FactsOf(ctx, s.DB, m.ID)
	if err := cmp.Or(err, factsErr); err != nil {
		return nil, err
	}
	// The place is taken only now, because reading may wait for memory that a request in its queue holds.
	leave, err := s.Contents.Cores.Heavy(ctx, m.AccountID, fair.LargeBytes)
	if err != nil {
		return nil, err
	}
	defer leave()
	summary := m.Summary()
	summary.Attachments = facts.Attachments
	return json.Marshal(show(ExportedMessage{
		AgentEmail: m.AgentEmail, MessageSummary: summary, Authentication: facts.Authentication, Bcc: m.Addressing.Bcc, RawMessage: c.Raw,
	}))
}
