// Package core gathers the operations that every edge calls. Its subpackages hold the rules, one subject each.
package core

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/metrics"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/accounts/grant"
	"github.com/postmeter/postmeter/internal/core/accounts/member"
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
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/core/notify/feed"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/core/outbound/bounce"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/outbound/template"
	"github.com/postmeter/postmeter/internal/core/outbound/unsubscribe"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/core/upkeep/attention"
	"github.com/postmeter/postmeter/internal/core/upkeep/audit"
	"github.com/postmeter/postmeter/internal/core/upkeep/erasure"
	"github.com/postmeter/postmeter/internal/core/upkeep/export"
	"github.com/postmeter/postmeter/internal/core/upkeep/figures"
	"github.com/postmeter/postmeter/internal/core/upkeep/mailview"
	"github.com/postmeter/postmeter/internal/core/upkeep/restore"
	"github.com/postmeter/postmeter/internal/core/upkeep/trash"
)

// Services are the subjects of one running server.
type Services struct {
	Keys          *access.Authenticator
	Accounts      *account.Service
	Confirmer     *account.Confirmer
	Agents        *agent.Service
	Audits        *audit.Service
	Blocklists    *blocklist.Service
	Bounces       *bounce.Service
	Captured      *capture.Service
	Claims        *claim.Service
	Contacts      *contact.Service
	Conversations *conversation.Service
	Credits       *credit.Service
	Deliveries    *delivery.Service
	Domains       *domain.Service
	Drafts        *draft.Service
	Erasures      *erasure.Service
	Events        *event.Service
	Exports       *export.Service
	Feeds         *feed.Service
	Figures       *figures.Service
	Folders       *folder.Service
	Threads       *thread.Service
	Grants        *grant.Service
	Handovers     *handover.Service
	Members       *member.Service
	Inbound       *inbound.Service
	Ledger        *ledger.Ledger
	Mailboxes     *mailbox.Service
	MailViews     *mailview.Service
	Messages      *message.Service
	Providers     *provider.Service
	Sends         *send.Service
	Restores      *restore.Service
	Reviews       *review.Service
	Sessions      *session.Service
	Statements    *statement.Service
	Changes       *change.Service
	Attention     *attention.Service
	Stripe        *stripe.Service
	Suppressions  *suppression.Service
	Trash         *trash.Service
	Templates     *template.Service
	Unsubscribe   *unsubscribe.Service
	Webhooks      *webhook.Service
	// Cores are where requests wait for their account's share of the server.
	Cores *fair.Cores
	// Metrics is nil unless they are served.
	Metrics *metrics.Set
	// Draining is closed when the server begins to shut down.
	Draining <-chan struct{}
	// Ready reports whether the database takes writes.
	Ready func(context.Context) error
}
