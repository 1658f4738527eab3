// Package webhook delivers events to the HTTP endpoints of their account, and to those of the operator.
//
// Delivery is at least once and in no promised order; the event's id tells a repeat. Each call has
// a lease of its own and is recorded as it ends, so a slow one delays no other.
package webhook

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/guard"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

const (
	maxFilterEntries        = 50
	maxConversationIDLength = 200
	rotationOverlap         = 24 * time.Hour
	cooldown                = 5 * time.Minute
)

// Service holds the operations on webhooks.
type Service struct {
	DB     *db.DB
	Ledger *ledger.Ledger
	Vault  *vault.Vault
	Log    *slog.Logger
	Guard  guard.Guard
}

// Webhook is an endpoint and the events that it wants.
type Webhook struct {
	ID                 string        `json:"id"`
	URL                string        `json:"url"`
	Description        string        `json:"description"`
	Events             []event.Type  `json:"events"`
	Filters            event.Filters `json:"filters"`
	Enabled            bool          `json:"enabled"`
	CreatedAt          time.Time     `json:"created_at"`
	LastDeliveredAt    *time.Time    `json:"last_delivered_at,omitempty"`
	AutoDisabledAt     *time.Time    `json:"auto_disabled_at,omitempty"`
	AutoDisabledReason string        `json:"auto_disabled_reason,omitempty" doc:"How its last call ended, such as HTTP 404."`
}

const (
	columns        = `id, url, description, events, filters, enabled, created_at, last_delivered_at, auto_disabled_at, auto_disabled_reason`
	selectWebhooks = `SELECT ` + columns + ` FROM webhooks WHERE account_id = $1`
)

func scan(row db.Row) (w Webhook, err error) {
	err = row.Scan(&w.ID, &w.URL, &w.Description, db.JSON(&w.Events), db.JSON(&w.Filters), &w.Enabled, &w.CreatedAt, &w.LastDeliveredAt,
		&w.AutoDisabledAt, &w.AutoDisabledReason)
	return w, err
}

func find(ctx context.Context, q db.Querier, owner access.Owner, webhookID string) (Webhook, error) {
	w, err := db.One(ctx, q, scan, selectWebhooks+` AND id = $2`, owner.AccountID, webhookID)
	return w, fault.OrNotFound(err, "webhook")
}

// CreateWebhookRequest describes a new webhook.
type CreateWebhookRequest struct {
	URL         string        `json:"url" maxLength:"2048"`
	Events      []event.Type  `json:"events"`
	Filters     event.Filters `json:"filters,omitzero"`
	Description string        `json:"description,omitempty" maxLength:"2000"`
}

// CreatedWebhook is a new webhook with its secret.
type CreatedWebhook struct {
	Webhook
	SigningSecret string `json:"signing_secret" doc:"Shown this once."`
}

// newSecret is hex, which is also base64, as Standard Webhooks verifiers read it.
func newSecret() string { return "whsec_" + id.Secret(32) }

// opened returns a copy of an endpoint that was read from the database, with its secrets decrypted.
// Each call does this for itself, so that one damaged secret holds up no other webhook.
func (s *Service) opened(stored *endpoint) (_ *endpoint, err error) {
	e := *stored
	e.secrets = make([]string, len(stored.secrets))
	for i, sealed := range stored.secrets {
		if e.secrets[i], err = s.Vault.Open(sealed); err != nil {
			return stored, err
		}
	}
	return &e, nil
}

// Create makes a webhook, which takes a slot.
func (s *Service) Create(ctx context.Context, owner access.Owner, request CreateWebhookRequest, key idempotency.Key) (created CreatedWebhook, err error) {
	url, badURL := s.checkURL(ctx, request.URL)
	err = key.DoSealed(ctx, s.Ledger, owner, &created, func(ctx context.Context, tx *ledger.Tx) error {
		if badURL != nil {
			return badURL
		}
		w := Webhook{ID: id.New("wh"), URL: url, Enabled: true, CreatedAt: tx.Now}
		wanted := UpdateWebhookRequest{Events: append([]event.Type{}, request.Events...), Filters: &request.Filters, Description: &request.Description}
		if err := wanted.apply(ctx, tx, owner, &w); err != nil {
			return err
		}
		created = CreatedWebhook{w, newSecret()}
		sealed, err := s.Vault.Seal(ctx, tx.Tx, created.SigningSecret)
		if err != nil {
			return err
		}
		if err := takeSlot(ctx, tx, owner); err != nil {
			return err
		}
		tx.Exec(`INSERT INTO webhooks (id, account_id, url, description, events, filters, enabled, secret, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, TRUE, $7, $8)`,
			w.ID, owner.AccountID, w.URL, w.Description, db.JSON(w.Events), db.JSON(w.Filters), sealed, w.CreatedAt)
		recordChange(tx, owner, Webhook{}, w)
		return nil
	})
	return created, err
}

// UpdateWebhookRequest changes a webhook. What it gives is replaced whole.
type UpdateWebhookRequest struct {
	URL         *string        `json:"url,omitempty" maxLength:"2048"`
	Events      []event.Type   `json:"events,omitempty"`
	Filters     *event.Filters `json:"filters,omitempty"`
	Description *string        `json:"description,omitempty" maxLength:"2000"`
	Enabled     *bool          `json:"enabled,omitempty"`
}

func (r UpdateWebhookRequest) onlyDisables() bool {
	disables := r.Enabled != nil && !*r.Enabled
	r.Enabled = nil
	return disables && reflect.ValueOf(r).IsZero()
}

func (r UpdateWebhookRequest) apply(ctx context.Context, tx *ledger.Tx, owner access.Owner, w *Webhook) (err error) {
	if r.Description != nil {
		w.Description = strings.TrimSpace(*r.Description)
	}
	if r.Events != nil {
		if w.Events, err = checkTypes(r.Events); err != nil {
			return err
		}
	}
	if r.Enabled != nil {
		if w.Enabled = *r.Enabled; w.Enabled && w.AutoDisabledAt != nil {
			if tx.Now.Sub(*w.AutoDisabledAt) < cooldown {
				return fault.WebhookCooldown.New("the webhook was disabled for failing less than 5 minutes ago; mend the endpoint and try again")
			}
			w.AutoDisabledAt, w.AutoDisabledReason = nil, ""
		}
	}
	if r.Filters != nil {
		w.Filters, err = checkFilters(ctx, tx.Tx, owner, w.Filters.AgentEmails, *r.Filters)
	}
	return err
}

func checkTypes(typed []event.Type) (types []event.Type, err error) {
	for _, kind := range typed {
		if !slices.Contains(event.Types(), kind) {
			return nil, fault.InvalidEventType.New("there is no event type %.60q", kind)
		}
		if !slices.Contains(types, kind) {
			types = append(types, kind)
		}
	}
	if len(types) == 0 {
		return nil, fault.Invalid("body.events", "a webhook needs at least one event type")
	}
	return types, nil
}

func checkFilters(ctx context.Context, q db.Querier, owner access.Owner, earlier []string, typed event.Filters) (filters event.Filters, err error) {
	if max(len(typed.AgentEmails), len(typed.ConversationIDs), len(typed.Labels)) > maxFilterEntries {
		return filters, fault.Invalid("body.filters", "each list may have %d entries", maxFilterEntries)
	}
	var invalid *string
	if filters.Labels, invalid = message.NormaliseLabels(typed.Labels); invalid != nil {
		return filters, fault.Invalid("body.filters.labels", "%.80q is not a label", *invalid)
	}
	for _, conversationID := range typed.ConversationIDs {
		if conversationID = strings.TrimSpace(conversationID); conversationID == "" || utf8.RuneCountInString(conversationID) > maxConversationIDLength {
			return filters, fault.Invalid("body.filters.conversation_ids", "a conversation's id has 1 to %d characters", maxConversationIDLength)
		}
		filters.ConversationIDs = append(filters.ConversationIDs, conversationID)
	}
	for _, email := range typed.AgentEmails {
		if key := address.Key(email); slices.Contains(earlier, key) { // Its agent may have gone since.
			filters.AgentEmails = append(filters.AgentEmails, key)
			continue
		}
		known, err := agentInFilter(ctx, q, owner, email)
		if err != nil {
			return filters, err
		}
		filters.AgentEmails = append(filters.AgentEmails, known)
	}
	return filters, nil
}

func (s *Service) withLocked(ctx context.Context, owner access.Owner, webhookID string, apply func(context.Context, *ledger.Tx, *Webhook) error) (w Webhook, err error) {
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		if w, err = find(ctx, tx.Tx, owner, webhookID); err != nil {
			return err
		}
		return apply(ctx, tx, &w)
	})
	return w, err
}

// Update changes a webhook. While it is disabled it gets no new events, and its retries wait.
// One that is enabled again starts with a clean record.
func (s *Service) Update(ctx context.Context, owner access.Owner, webhookID string, request UpdateWebhookRequest) (Webhook, error) {
	// The edges let a suspended account come this far, because it may disable a webhook.
	if err := owner.MayChange(); err != nil && !request.onlyDisables() {
		return Webhook{}, err
	}
	var url string
	var badURL error
	if request.URL != nil {
		url, badURL = s.checkURL(ctx, *request.URL)
	}
	return s.withLocked(ctx, owner, webhookID, func(ctx context.Context, tx *ledger.Tx, w *Webhook) error {
		before := *w
		if err := cmp.Or(badURL, request.apply(ctx, tx, owner, w)); err != nil {
			return err
		}
		if w.Enabled && !before.Enabled {
			excuseFailures(tx, w.ID)
		}
		w.URL = cmp.Or(url, w.URL)
		tx.Exec(`UPDATE webhooks SET url = $2, description = $3, events = $4, filters = $5, enabled = $6,
			auto_disabled_at = $7, auto_disabled_reason = $8 WHERE id = $1`,
			w.ID, w.URL, w.Description, db.JSON(w.Events), db.JSON(w.Filters), w.Enabled, w.AutoDisabledAt, w.AutoDisabledReason)
		recordChange(tx, owner, before, *w)
		return nil
	})
}

// Delete removes a webhook and frees its slot. Its deliveries are never tried again, and age out.
func (s *Service) Delete(ctx context.Context, owner access.Owner, webhookID string) error {
	_, err := s.withLocked(ctx, owner, webhookID, func(_ context.Context, tx *ledger.Tx, w *Webhook) error {
		tx.Exec(`DELETE FROM webhooks WHERE id = $1`, w.ID)
		freeSlot(tx, owner)
		recordChange(tx, owner, *w, Webhook{})
		return nil
	})
	return err
}

// RotatedSecret is a webhook's new secret.
type RotatedSecret struct {
	SigningSecret           string    `json:"signing_secret" doc:"Shown this once."`
	PreviousSecretExpiresAt time.Time `json:"previous_secret_expires_at" doc:"Until then every delivery is signed with both."`
}

// Rotate gives a webhook a new secret.
func (s *Service) Rotate(ctx context.Context, owner access.Owner, webhookID string, key idempotency.Key) (rotated RotatedSecret, err error) {
	err = key.DoSealed(ctx, s.Ledger, owner, &rotated, func(ctx context.Context, tx *ledger.Tx) error {
		if _, err := find(ctx, tx.Tx, owner, webhookID); err != nil {
			return err
		}
		rotated = RotatedSecret{newSecret(), tx.Now.Add(rotationOverlap)}
		sealed, err := s.Vault.Seal(ctx, tx.Tx, rotated.SigningSecret)
		if err != nil {
			return err
		}
		tx.Exec(`UPDATE webhooks SET previous_secret = secret, secret = $2, previous_secret_until = $3 WHERE id = $1`,
			webhookID, sealed, rotated.PreviousSecretExpiresAt)
		change.Record(tx.Tx, tx.Now, change.Entry{By: owner.Actor(), Action: change.WebhookRotated, AccountID: owner.AccountID, Subject: webhookID})
		return nil
	})
	return rotated, err
}

// Get returns one webhook.
func (s *Service) Get(ctx context.Context, owner access.Owner, webhookID string) (Webhook, error) {
	return find(ctx, s.DB, owner, webhookID)
}

// List returns the account's webhooks, newest first.
func (s *Service) List(ctx context.Context, owner access.Owner, request page.Request) (page.Page[Webhook], error) {
	return page.Newest(ctx, s.DB, request, scan, "created_at", "id", selectWebhooks, owner.AccountID)
}

// checkURL refuses early, and with a reason, what the dialer would refuse later.
func (s *Service) checkURL(ctx context.Context, typed string) (string, error) {
	u, ok := guard.ParseURL(typed)
	if !ok {
		return "", fault.InvalidWebhookURL.New("expected a URL like https://example.com/hooks/mail")
	}
	if err := s.Guard.CheckURL(ctx, u); err != nil {
		return "", fault.InvalidWebhookURL.New("%v", err)
	}
	return u.String(), nil
}

// settings are what the log of changes keeps of a webhook.
type settings struct {
	// Origin is the URL without its path and query, which often hold the receiver's secret.
	Origin      string        `json:"origin"`
	Description string        `json:"description"`
	Events      []event.Type  `json:"events"`
	Filters     event.Filters `json:"filters"`
	Enabled     bool          `json:"enabled"`
	URLChanged  bool          `json:"url_changed,omitempty"`
}

func (w Webhook) settings() settings {
	s := settings{Description: w.Description, Events: w.Events, Filters: w.Filters, Enabled: w.Enabled}
	if u, err := url.Parse(w.URL); err == nil {
		s.Origin = u.Scheme + "://" + u.Host
	}
	return s
}

// recordChange logs what differs between two states of a webhook. It is zero where it does not exist.
func recordChange(tx *ledger.Tx, owner access.Owner, before, after Webhook) {
	now := after.settings()
	now.URLChanged = before.ID != "" && after.URL != before.URL
	e := change.Entry{
		By: owner.Actor(), Action: change.WebhookUpdated, AccountID: owner.AccountID, Subject: cmp.Or(after.ID, before.ID),
		Before: before.settings(), After: now,
	}
	if before.ID == "" {
		e.Action, e.Before = change.WebhookCreated, nil
	} else if after.ID == "" {
		e.Action, e.After = change.WebhookDeleted, nil
	}
	change.RecordIfDifferent(tx.Tx, tx.Now, e)
}
