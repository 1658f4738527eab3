package app

import (
	"context"
	"math"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/core"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/accounts/grant"
	"github.com/postmeter/postmeter/internal/core/accounts/letter"
	"github.com/postmeter/postmeter/internal/core/accounts/member"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/accounts/session"
	"github.com/postmeter/postmeter/internal/core/billing/credit"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/inbound/provider"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/ledger/tally"
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/core/notify/feed"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/core/outbound/bounce"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/outbound/template"
	"github.com/postmeter/postmeter/internal/core/outbound/unsubscribe"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/hold"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/search"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/core/upkeep/attention"
	"github.com/postmeter/postmeter/internal/core/upkeep/audit"
	"github.com/postmeter/postmeter/internal/core/upkeep/erasure"
	"github.com/postmeter/postmeter/internal/core/upkeep/export"
	"github.com/postmeter/postmeter/internal/core/upkeep/figures"
	"github.com/postmeter/postmeter/internal/core/upkeep/mailview"
	"github.com/postmeter/postmeter/internal/core/upkeep/restore"
	"github.com/postmeter/postmeter/internal/core/upkeep/trash"
	"github.com/postmeter/postmeter/internal/mail/auth"
	"github.com/postmeter/postmeter/internal/mail/extract"
	"github.com/postmeter/postmeter/internal/mail/screen"
)

const cleanUpInterval = time.Minute

func (s *server) wire(draining <-chan struct{}) *core.Services {
	cfg, database, log := s.cfg, s.db, s.log
	screener := protection.Screener{Cores: s.shares, Log: log}
	if cfg.ScreenURL != "" {
		transport := &http.Transport{DialContext: (&net.Dialer{Resolver: cfg.dns}).DialContext, IdleConnTimeout: time.Minute}
		screener.Judge = &screen.Judge{
			URL: cfg.ScreenURL, Model: cfg.ScreenModel, Key: cfg.ScreenKey, Timeout: cfg.ScreenTimeout, Client: &http.Client{Transport: transport},
		}
	}
	texts := &content.Texts{Extractor: s.extractor, Workers: fair.NewQueue(extract.MaxWorkers, extract.MaxWorkers/2), Log: log}
	// Scans get half of the connections, so that looking up a key never waits for one.
	scans := fair.NewQueue(database.Connections()/2, min(database.Connections()/2, s.cores)/2)
	books := ledger.NewLedger(database)
	books.Webhooks, books.SharedDomain = webhook.Enqueue, cfg.SharedDomain
	c := &core.Services{Draining: draining, Cores: s.shares, Ledger: books, Keys: &access.Authenticator{DB: database, Log: log}}
	c.Domains = &domain.Service{DB: database, Ledger: books, Cores: s.shares, Vault: s.vault, Resolver: cfg.dns, SharedDomain: cfg.SharedDomain, MXHosts: cfg.mxHosts(), SPF: cfg.spfRecord(), PublicURL: cfg.PublicURL}
	c.Agents = &agent.Service{DB: database, Ledger: books, Domains: c.Domains, SharedDomain: cfg.SharedDomain, ReservedNames: cfg.ReservedNames, OperatorAccount: cfg.OperatorAccount}
	c.Accounts = &account.Service{DB: database, Ledger: books, Agents: c.Agents, Vault: s.vault, HasRelay: cfg.Relay != "", Later: account.Later{
		BeginStatements: statement.Begin, RecordPlan: statement.RecordPlan, MoveBillingDay: statement.MoveBillingDay,
		CollectUnits: stripe.Collect, RestartMail: review.RestartMail, TellOfHolds: review.TellAgain,
	}}
	c.Messages = &message.Service{
		DB: database, Ledger: books, DropClaims: claim.Drop, AddAlias: thread.AddAlias, Scans: scans, Contents: s.contents, Log: log, Sealer: &s.sealer, PublicURL: cfg.PublicURL, Keys: c.Keys,
		Texts: texts, Draining: draining,
	}
	c.Folders, c.Threads = &folder.Service{DB: database, Ledger: books, Scans: scans}, &thread.Service{DB: database, Messages: c.Messages}
	c.Claims = &claim.Service{DB: database, Ledger: books, Messages: c.Messages, Lines: fair.NewQueue(math.MaxInt, 1), Searches: fair.NewQueue(max(2, database.Connections()/4), 1)}
	c.Sessions = &session.Service{DB: database, Keys: c.Keys, Sealer: &s.sealer, PublicURL: cfg.PublicURL, Failures: rate.NewLimiter(rate.Every(time.Minute), 60)}
	c.Attention = &attention.Service{DB: database, Accounts: c.Accounts, Domains: c.Domains}
	c.Changes = &change.Service{DB: database}
	c.Grants = &grant.Service{DB: database, Ledger: books, Issuer: cfg.PublicURL, Guard: guard.Guard{
		Resolver: cfg.dns, AllowPrivate: cfg.AllowPrivateClients, Flag: "--allow-private-clients",
	}}
	c.Conversations = &conversation.Service{DB: database, Scans: scans}
	c.Suppressions = &suppression.Service{DB: database, Ledger: books}
	c.Bounces = &bounce.Service{DB: database, Ledger: books, Sealer: &s.sealer, PlainReturnPath: cfg.ReturnPath == "agent"}
	c.Inbound = &inbound.Service{
		DB: database, Contents: s.contents, Cores: s.shares, Ledger: books, Agents: c.Agents, Checker: auth.NewChecker(cfg.dns), Sealer: &s.sealer, Screener: screener, Texts: texts,
		Reports: c.Bounces, FollowUps: outbox.LoadFollowUps,
	}
	c.Mailboxes = &mailbox.Service{DB: database, Contents: s.contents, Ledger: books, Vault: s.vault, Log: log, Agents: c.Agents, Inbound: c.Inbound, Hostname: cfg.Hostname, Guard: guard.Guard{
		Resolver: cfg.dns, AllowPrivate: cfg.AllowPrivateMailboxes, Flag: "--allow-private-mailboxes",
	}}
	c.Inbound.Spam, c.Blocklists = s.spamFilter(), &blocklist.Service{DB: database, Ledger: books}
	c.Attention.Spam, c.Messages.OnArrival = c.Inbound.Spam, c.Inbound.Arrive
	c.Providers = &provider.Service{DB: database, Inbound: c.Inbound}
	c.Unsubscribe = &unsubscribe.Service{Ledger: books, Sealer: &s.sealer, PublicURL: cfg.PublicURL}
	c.Sends = &send.Service{
		DB: database, Contents: s.contents, Cores: s.shares, Ledger: books, Agents: c.Agents, Screener: screener, Texts: texts, Unsubscribe: c.Unsubscribe,
		SharedDomain: cfg.SharedDomain, Connected: c.Mailboxes.Connected, HasRelay: cfg.Relay != "", Draining: draining,
	}
	c.Deliveries = &delivery.Service{
		DB: database, Contents: s.contents, Ledger: books, Log: log, Agents: c.Agents, Mailboxes: c.Mailboxes, Domains: c.Domains, Sealer: &s.sealer, Screener: screener, Texts: texts,
		SharedDomain: cfg.SharedDomain, PlainReturnPath: cfg.ReturnPath == "agent",
		Relay: cfg.relayPool(database), MX: cfg.mx(), Rate: cfg.rate, Tracking: cfg.tracking(),
	}
	c.Captured = &capture.Service{DB: database, Contents: s.contents, Scans: scans}
	captures := cfg.captures()
	c.Accounts.Captures, c.Sends.Captures, c.Deliveries.Captures, c.Mailboxes.Captures = captures, captures, captures, captures
	c.Drafts = &draft.Service{DB: database, Ledger: books, Sends: c.Sends, Scans: scans}
	c.Credits, c.Statements = &credit.Service{DB: database, Ledger: books}, &statement.Service{DB: database, Ledger: books}
	c.Figures = &figures.Service{DB: database, Scans: scans}
	c.Audits = &audit.Service{DB: database, Ledger: books}
	c.Reviews = &review.Service{DB: database, Contents: s.contents, Ledger: books, Sends: c.Sends, Deliveries: c.Deliveries, Sealer: &s.sealer, Log: log, PublicURL: cfg.PublicURL}
	c.Contacts = &contact.Service{DB: database, Ledger: books, Scans: scans}
	c.Restores = &restore.Service{DB: database, Ledger: books, Deliveries: c.Deliveries, Contacts: c.Contacts}
	c.Confirmer = &account.Confirmer{Service: c.Accounts, Write: c.Reviews.WriteToOwner, Log: log, Sealer: &s.sealer, PublicURL: cfg.PublicURL}
	c.Members = &member.Service{DB: database, Ledger: books, Sessions: c.Sessions, Mail: c.Confirmer, Unassign: handover.Unassign}
	c.Handovers = &handover.Service{DB: database, Ledger: books, Threads: c.Threads, ResumeFollowUps: outbox.ResumeFollowUps}
	c.Reviews.Threads, c.Reviews.Members = c.Threads, c.Members
	c.Trash = &trash.Service{DB: database, Contents: s.contents, Ledger: books}
	books.Junk = c.Trash
	c.Mailboxes.Sends, c.Mailboxes.Drafts = c.Trash, c.Drafts
	c.MailViews = &mailview.Service{
		DB: database, Ledger: books, Keys: c.Keys, Scans: scans, Contents: s.contents, Messages: c.Messages, Inbound: c.Inbound, Drafts: c.Drafts,
	}
	c.Stripe = &stripe.Service{DB: database, Ledger: books, Log: log, Client: cfg.stripeClient(), Interval: cfg.StripeInterval}
	c.Templates = &template.Service{DB: database, Ledger: books}
	c.Events, c.Feeds = &event.Service{DB: database, Scans: scans}, &feed.Service{DB: database, Keys: c.Keys}
	c.Webhooks = &webhook.Service{DB: database, Ledger: books, Vault: s.vault, Log: log, Guard: guard.Guard{
		Resolver: cfg.dns, AllowPrivate: cfg.AllowPrivateWebhooks, Flag: "--allow-private-webhooks",
	}}
	c.Exports = &export.Service{
		DB: database, Contents: s.contents, Scans: scans, Accounts: c.Accounts, Domains: c.Domains, Drafts: c.Drafts, Grants: c.Grants, Members: c.Members, Templates: c.Templates, Webhooks: c.Webhooks,
		Contacts: c.Contacts,
	}
	c.Erasures = &erasure.Service{DB: database, Drafts: c.Drafts, Ledger: books, Contents: s.contents, Texts: texts, Log: log, Turns: fair.NewQueue(2, 1)}
	c.Ready = func(ctx context.Context) error {
		if err := database.CheckWrites(ctx); err != nil {
			return err
		}
		return s.contents.CheckWrites(ctx)
	}
	return c
}

func (s *server) startBackground(ctx context.Context, running *sync.WaitGroup) {
	running.Go(func() { s.core.Deliveries.Work(ctx) })
	running.Go(func() { s.core.Mailboxes.Work(ctx) })
	running.Go(func() { s.core.Webhooks.Work(ctx) })
	running.Go(func() { s.core.Stripe.Work(ctx) })
	if s.acme != nil {
		running.Go(func() { s.acme.Work(ctx) })
	}
	watch := func(task, topic string, step background.Step) {
		running.Go(func() { background.Watch(ctx, s.log, task, s.db, topic, step) })
	}
	watch("tell owners of holds", hold.NoticesTopic, s.core.Reviews.Notify)
	if s.cfg.Relay != "" { // Without one, confirmations wait for a start that has one.
		watch("mail confirmations to owners", account.ConfirmationsTopic, s.core.Confirmer.MailDue)
		watch("mail links to members", member.LinksTopic, s.core.Members.MailDue)
		watch("tell assignees of threads", handover.NoticesTopic, s.core.Reviews.TellAssignees)
	}
	watch("mail letters to owners", letter.Topic, s.core.Confirmer.MailLetter)
	watch("index mail for search", search.DueTopic, (&search.Indexer{DB: s.db}).Step)
	files := &message.FileReader{Service: s.core.Messages}
	for range extract.MaxWorkers {
		watch("read attachments for search", search.FilesTopic, files.Step)
	}
	polled := map[string]background.Step{
		"index older mail":     s.core.Messages.Reindex,
		"fire scheduled sends": s.core.Sends.FireDue,
		"set messages aside":   s.core.Claims.SetAsideSpent,
		"announce follow-ups":  s.core.Contacts.AnnounceDue,
		"expire holds":         s.core.Reviews.ExpireDue,
		"expire agents":        s.core.Trash.ExpireAgents,
		"purge expired agents": s.core.Trash.PurgeExpired,
		"purge old mail":       (&trash.Retention{DB: s.db, Ledger: s.core.Ledger}).Step,
		"look for DKIM keys":   background.Every(s.db, cleanUpInterval/2, s.core.Domains.RecheckKeys),
		"close statements":     background.Every(s.db, cleanUpInterval, s.core.Statements.Close),
		"roll up old charges":  background.Every(s.db, cleanUpInterval, s.core.Statements.RollUp),
		"empty the trash":      background.Every(s.db, cleanUpInterval, s.core.Trash.Sweep),
		"purge old junk":       background.Every(s.db, cleanUpInterval, s.core.Trash.SweepJunk),
		"purge accounts":       background.Every(s.db, cleanUpInterval, s.core.Trash.PurgeAccounts),
		"prune old records":    background.Every(s.db, cleanUpInterval, s.prune),
	}
	if filter := s.core.Inbound.Spam; filter != nil {
		polled["reach rspamd"] = filter.Ping
		watch("teach rspamd", message.LessonsTopic, filter.Teach)
	}
	if b := s.contents.Bucket; b != nil {
		polled["sweep the bucket"] = background.Every(s.db, cleanUpInterval, s.contents.Sweep)
		if !b.ReadOnly {
			polled["move mail to the bucket"] = background.Every(s.db, cleanUpInterval, (&content.Mover{Store: s.contents}).Step)
		}
	}
	for task, step := range polled {
		running.Go(func() { background.Loop(ctx, s.log, task, nil, step) })
	}
}

func (s *server) prune(ctx context.Context) (more bool, err error) {
	pruneKeys := func(ctx context.Context) (bool, error) { return idempotency.Prune(ctx, s.db) }
	pruneTallies := func(ctx context.Context) (bool, error) { return tally.Prune(ctx, s.db) }
	return background.Each(
		pruneTallies, s.core.Bounces.Prune,
		s.core.Ledger.Prune, pruneKeys, s.contents.PruneStaged, s.core.Agents.PruneKeptAddresses, s.core.Changes.Prune, s.core.Drafts.Prune, s.core.Folders.Prune, s.core.Events.Prune,
		s.core.Webhooks.Prune, s.core.Providers.Prune, s.core.Grants.Prune, s.core.Stripe.Prune, s.core.Confirmer.Prune, s.core.Mailboxes.Prune,
		s.core.Captured.Prune,
	)(ctx)
}
