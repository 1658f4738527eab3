package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
)

const operatorWebhooksPath = "/operator/webhooks"

// routeWebhooks serves the same pages for an account's webhooks and for the operator's.
func (s *server) routeWebhooks() {
	s.routeWebhooksAt("/webhooks")
	s.routeWebhooksAt(operatorWebhooksPath)
}

func (s *server) routeWebhooksAt(root string) {
	get(s, root, s.webhooks)
	post(s, root, s.webhooks, s.createWebhook)
	get(s, root+"/{id}", s.webhook)
	post(s, root+"/{id}", s.webhook, s.updateWebhook)
	postRevocation(s, root+"/{id}/enabled", s.webhook, func(v *visit, owner access.Owner) (outcome, error) {
		_, err := s.Webhooks.Update(v.ctx(), owner, v.path("id"), webhook.UpdateWebhookRequest{Enabled: new(v.form.ticked("enable"))})
		return goTo(webhookPath(v), ""), err
	})
	post(s, root+"/{id}/test", s.webhook, func(v *visit, owner access.Owner) (outcome, error) {
		_, err := s.Webhooks.Test(v.ctx(), owner, v.path("id"), webhook.TestWebhookRequest{})
		return goTo(webhookPath(v), "A test call is on its way."), err
	})
	post(s, root+"/{id}/redeliver", s.webhook, func(v *visit, owner access.Owner) (outcome, error) {
		if test := v.form.text("test"); test != "" {
			return goTo(webhookPath(v), "The test call is on its way again."), s.Webhooks.RetryTest(v.ctx(), owner, v.path("id"), test)
		}
		_, err := s.Webhooks.Redeliver(v.ctx(), owner, v.form.text("event"), webhook.RedeliverRequest{WebhookID: v.path("id")})
		return goTo(webhookPath(v), "The event is on its way again."), err
	})
	postRevocation(s, root+"/{id}/rotate", s.webhook, func(v *visit, owner access.Owner) (outcome, error) {
		rotated, err := s.Webhooks.Rotate(v.ctx(), owner, v.path("id"), idempotency.Key{})
		return reveal(webhookPath(v), "The new signing secret", rotated.SigningSecret), err
	})
	postRevocation(s, root+"/{id}/delete", s.webhook, func(v *visit, owner access.Owner) (outcome, error) {
		return goTo(root, "The webhook is deleted."), s.Webhooks.Delete(v.ctx(), owner, v.path("id"))
	})
}

func (v *visit) isAtOperatorWebhooks() bool {
	return strings.HasPrefix(v.r.URL.Path, operatorWebhooksPath)
}

func webhooksPath(v *visit) string {
	if v.isAtOperatorWebhooks() {
		return operatorWebhooksPath
	}
	return "/webhooks"
}

func webhookPath(v *visit) string { return webhooksPath(v) + "/" + v.path("id") + v.keep() }

// WebhooksPath returns that of the list to which this page belongs.
func (f *pageData) WebhooksPath() string { return webhooksPath(f.visit) }

// webhookData serves both the list page and the detail page. On the list page, Webhook holds the
// defaults for a new one.
type webhookData struct {
	webhook.Webhook
	All        page.Page[webhook.Webhook]
	Deliveries page.Page[webhook.Delivery]
}

// EventChoices returns every type of event, with those that the webhook takes selected.
func (d webhookData) EventChoices() []option {
	return each.Map(event.Types(), func(kind event.Type) option {
		return option{Value: string(kind), Selected: slices.Contains(d.Events, kind)}
	})
}

func (s *server) webhooks(v *visit, owner access.Owner) (screen, error) {
	all, err := s.Webhooks.List(v.ctx(), owner, v.paging())
	return screen{"webhooks", "Webhooks", webhookData{Webhook: webhook.Webhook{Events: []event.Type{event.Received}}, All: all}}, err
}

func (s *server) webhook(v *visit, owner access.Owner) (screen, error) {
	hook, hookErr := s.Webhooks.Get(v.ctx(), owner, v.path("id"))
	deliveries, err := s.Webhooks.Deliveries(v.ctx(), owner, v.path("id"), "", v.paging())
	return screen{"webhook", "Webhook", webhookData{Webhook: hook, Deliveries: deliveries}}, cmp.Or(hookErr, err)
}

func (f form) webhook() webhook.CreateWebhookRequest {
	return webhook.CreateWebhookRequest{
		URL: f.text("url"), Description: f.text("description"),
		Events:  each.Map(f.values["events"], func(kind string) event.Type { return event.Type(kind) }),
		Filters: event.Filters{AgentEmails: f.list("agent_emails"), ConversationIDs: f.lines("conversation_ids"), Labels: f.list("labels")},
	}
}

func (s *server) createWebhook(v *visit, owner access.Owner) (outcome, error) {
	request := v.form.webhook()
	if err := checkBounds(request); err != nil {
		return outcome{}, err
	}
	created, err := s.Webhooks.Create(v.ctx(), owner, request, idempotency.Key{})
	return reveal(webhooksPath(v), "The signing secret", created.SigningSecret), err
}

func (s *server) updateWebhook(v *visit, owner access.Owner) (outcome, error) {
	typed := v.form.webhook()
	if err := checkBounds(typed); err != nil {
		return outcome{}, err
	}
	request := webhook.UpdateWebhookRequest{URL: v.form.changedText("url"), Description: v.form.changedText("description")}
	if v.form.changed("events") {
		request.Events = typed.Events
	}
	if slices.ContainsFunc([]string{"agent_emails", "conversation_ids", "labels"}, v.form.changed) {
		request.Filters = &typed.Filters
	}
	_, err := s.Webhooks.Update(v.ctx(), owner, v.path("id"), request)
	return goTo(webhookPath(v), "Saved."), err
}
