package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/memory"
	"github.com/postmeter/postmeter/internal/core/accounts/grant"
	"github.com/postmeter/postmeter/internal/core/accounts/member"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/outbound/template"
	"github.com/postmeter/postmeter/internal/core/upkeep/export"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

func (s *server) routeExport() {
	const path = "/v1/account/export"
	handle(s, owners, operation{id: "exportAccount", route: "GET " + path, summary: "Download everything that the account holds", chooses: true},
		func(ctx context.Context, owner access.Owner, _ *struct{}) (func(huma.Context), error) {
			head, err := s.Exports.Head(ctx, owner)
			return func(stream huma.Context) {
				_, w := humago.Unwrap(stream)
				s.streamExport(ctx, w, owner, head)
			}, err
		})
	document := s.api.OpenAPI()
	document.Paths[path].Get.Responses["200"].Content = map[string]*huma.MediaType{
		"application/json": {Schema: refTo[Export](document.Components.Schemas)},
	}
}

func (s *server) streamExport(ctx context.Context, w http.ResponseWriter, owner access.Owner, head export.Head) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Disposition", `attachment; filename="postmeter-export-`+head.AccountID+`.json"`)
	// An export holds one message at a time, so each reservation first releases the previous one.
	held := s.Answers.Hold(func() string { return owner.AccountID })
	defer held.Release()
	ctx = memory.WithBudget(ctx, func(bytes int64) error {
		held.Release()
		// The response has begun, so it is too late for a 503. Wait for memory instead.
		err := held.TakeUpToShare(bytes)
		for deadline := time.Now().Add(intake.BodyTimeout); err != nil && ctx.Err() == nil && time.Now().Before(deadline); err = held.TakeUpToShare(bytes) {
			time.Sleep(50 * time.Millisecond)
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(intake.BodyTimeout))
		return err
	})
	opening := ExportHead{SchemaVersion: "4", GeneratedAt: head.Now, User: ExportedUser{ID: head.AccountID, Email: head.Email, CreatedAt: head.CreatedAt}}
	if err := s.Exports.Write(ctx, owner, opening, exported, w); err != nil {
		fault.From(err).Log(s.Log, "an export was cut short", "request_id", stateOf(ctx).id)
		panic(http.ErrAbortHandler) // Break the connection, so that a partial export does not look complete.
	}
}

// Export is the shape of the exported document. It holds no secret.
type Export struct {
	ExportHead
	Domains          []ExportedDomain          `json:"domains"`
	Agents           []export.ExportedAgent    `json:"agents"`
	APIKeys          []access.APIKey           `json:"api_keys"`
	Members          []member.Member           `json:"members"`
	OAuthGrants      []grant.Grant             `json:"oauth_grants"`
	Suppressions     []suppression.Suppression `json:"suppressions"`
	BlockedSenders   []blocklist.BlockedSender `json:"blocked_senders"`
	Contacts         []contact.Contact         `json:"contacts"`
	Outreach         []contact.Outreach        `json:"outreach"`
	Templates        []template.Template       `json:"templates"`
	Webhooks         []webhook.Webhook         `json:"webhooks"`
	Messages         []ExportedMessage         `json:"messages"`
	Drafts           []draft.Draft             `json:"drafts"`
	ProtectionEvents []export.ProtectionEvent  `json:"protection_events"`
}

// ExportHead is what comes before the lists.
type ExportHead struct {
	SchemaVersion string       `json:"schema_version"`
	GeneratedAt   time.Time    `json:"generated_at"`
	User          ExportedUser `json:"user"`
}
