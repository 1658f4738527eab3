package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type webhooksCommand struct {
	keyFlags
	webhookCommands
}

// webhookCommands serve an account and, under admin, the operator.
type webhookCommands struct {
	List       listWebhooks   `cmd:"" default:"1" help:"List webhooks."`
	Create     createWebhook  `cmd:"" help:"Create a webhook and show its signing secret, this once."`
	Show       showWebhook    `cmd:"" help:"Show a webhook."`
	Update     updateWebhook  `cmd:"" help:"Change what is given, and leave the rest."`
	Delete     deleteWebhook  `cmd:"" help:"Delete a webhook."`
	Test       testWebhook    `cmd:"" help:"Post a made-up event to a webhook."`
	Deliveries listDeliveries `cmd:"" help:"List a webhook's deliveries, newest first."`
	Rotate     rotateWebhook  `cmd:"" help:"Replace a webhook's secret. The old one signs too for 24 hours."`
}

type namedWebhook struct {
	ID string `arg:"" help:"The webhook's id."`
}

// subscriptionFlags say which events a webhook gets.
type subscriptionFlags struct {
	Event        []string `sep:"none" placeholder:"TYPE" help:"The types of event; repeat it, or put commas between them. A new webhook gets email.received by default."`
	Agent        []string `short:"a" sep:"none" placeholder:"ADDRESS" help:"Only events of these agents."`
	Label        []string `sep:"none" placeholder:"LABEL" help:"Only events of messages with one of these labels."`
	Conversation []string `sep:"none" placeholder:"ID" help:"Only events of this conversation; repeat it for several."`
}

// commaSeparated keeps blank entries for the server to refuse. If they were dropped, an unset shell
// variable would lift a filter.
func commaSeparated(flags []string) (entries []string) {
	for _, flag := range flags {
		for entry := range strings.SplitSeq(flag, ",") {
			entries = append(entries, strings.TrimSpace(entry))
		}
	}
	return entries
}

func (f subscriptionFlags) types() (types []event.Type) {
	for _, name := range commaSeparated(f.Event) {
		types = append(types, event.Type(strings.ToLower(name)))
	}
	return types
}

// applyTo replaces those lists of filters that the flags give.
func (f subscriptionFlags) applyTo(ctx context.Context, s *session, filters *event.Filters) (err error) {
	if f.Label != nil {
		filters.Labels = commaSeparated(f.Label)
	}
	if f.Conversation != nil {
		filters.ConversationIDs = f.Conversation
	}
	if f.Agent != nil {
		filters.AgentEmails = commaSeparated(f.Agent)
		for i, name := range filters.AgentEmails {
			if filters.AgentEmails[i], err = s.agentAddress(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func drawWebhook(p *sheet, w webhook.Webhook) {
	p.field("Webhook", w.ID)
	p.field("URL", w.URL)
	p.field("Description", w.Description)
	p.field("Events", plain.Join(w.Events))
	p.field("Agents", strings.Join(w.Filters.AgentEmails, ", "))
	p.field("Labels", strings.Join(w.Filters.Labels, ", "))
	p.field("Conversations", strings.Join(w.Filters.ConversationIDs, ", "))
	p.field("Enabled", yesNo(w.Enabled))
	p.field("Disabled for failing", formatTime(w.AutoDisabledAt))
	p.field("Last delivered", formatTime(w.LastDeliveredAt))
}

type listWebhooks struct{}

func (listWebhooks) Run(ctx context.Context, s *session) error {
	heading := []string{"ID", "ENABLED", "LAST DELIVERED", "URL", "EVENTS"}
	return showList(ctx, s, either(s, call.ListWebhooks, call.ListOperatorWebhooks)(), heading, func(w webhook.Webhook) []string {
		return []string{w.ID, yesNo(w.Enabled), formatTime(w.LastDeliveredAt), truncateCell(w.URL), truncateCell(plain.Join(w.Events))}
	})
}

type createWebhook struct {
	Endpoint    string `arg:"" name:"url" help:"Where events are posted."`
	Description string `placeholder:"TEXT" help:"What it is for."`
	subscriptionFlags
}

func (c *createWebhook) Run(ctx context.Context, s *session) error {
	body := webhook.CreateWebhookRequest{URL: c.Endpoint, Events: c.types(), Description: c.Description}
	if body.Events == nil {
		body.Events = []event.Type{event.Received}
	}
	if err := c.applyTo(ctx, s, &body.Filters); err != nil {
		return err
	}
	return show(ctx, s, either(s, call.CreateWebhook, call.CreateOperatorWebhook)(body), func(p *sheet, w webhook.CreatedWebhook) {
		drawWebhook(p, w.Webhook)
		drawSecret(p, "Secret", w.SigningSecret)
	})
}

type showWebhook struct{ namedWebhook }

func (c *showWebhook) Run(ctx context.Context, s *session) error {
	return show(ctx, s, either(s, call.GetWebhook, call.GetOperatorWebhook)(c.ID), drawWebhook)
}

type updateWebhook struct {
	namedWebhook
	Endpoint    *string `placeholder:"URL" help:"Where events are posted. (--url is the gateway.)"`
	Description *string `placeholder:"TEXT" help:"What it is for."`
	subscriptionFlags
	ClearFilters bool `help:"Drop the filters by agent, label and conversation, except those given now."`
	Enable       bool `xor:"enabled" help:"Post events again."`
	Disable      bool `xor:"enabled" help:"Post no events until it is enabled."`
}

func (c *updateWebhook) Run(ctx context.Context, s *session) error {
	body := webhook.UpdateWebhookRequest{URL: c.Endpoint, Description: c.Description, Events: c.types()}
	if c.Enable || c.Disable {
		body.Enabled = &c.Enable
	}
	switch {
	case c.ClearFilters:
		body.Filters = &event.Filters{}
	case c.Agent != nil || c.Label != nil || c.Conversation != nil:
		// The API replaces the three lists together.
		current, err := either(s, call.GetWebhook, call.GetOperatorWebhook)(c.ID).Do(ctx, s.api)
		if err != nil {
			return err
		}
		body.Filters = &current.Filters
	case body.URL == nil && body.Description == nil && body.Events == nil && body.Enabled == nil:
		return misuse("say what to change, such as --endpoint, --event or --disable")
	}
	if err := c.applyTo(ctx, s, body.Filters); err != nil {
		return err
	}
	return show(ctx, s, either(s, call.UpdateWebhook, call.UpdateOperatorWebhook)(c.ID, body), drawWebhook)
}

type deleteWebhook struct{ namedWebhook }

func (c *deleteWebhook) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, either(s, call.DeleteWebhook, call.DeleteOperatorWebhook)(c.ID), "Deleted %s.", c.ID)
}

type testWebhook struct {
	namedWebhook
	Type keyword `placeholder:"TYPE" help:"The type of event, by default email.received."`
	Data string  `placeholder:"JSON" help:"The event's data, as a JSON object."`
}

func (c *testWebhook) Run(ctx context.Context, s *session) error {
	body := webhook.TestWebhookRequest{Type: event.Type(c.Type)}
	if c.Data != "" && json.Unmarshal([]byte(c.Data), &body.Data) != nil {
		return misuse(`--data takes a JSON object, such as {"subject":"Hello"}`)
	}
	return show(ctx, s, either(s, call.TestWebhook, call.TestOperatorWebhook)(c.ID, body), func(p *sheet, result webhook.TestWebhookResult) {
		p.line("Queued %s; 'postmeter %swebhooks deliveries %s' shows how it went.", result.DeliveryID, when(s.admin, "admin "), c.ID)
	})
}

type listDeliveries struct {
	namedWebhook
	Status *keyword `enum:"pending,delivered,failed" placeholder:"STATUS" help:"Only those that are pending, delivered or failed."`
	Limit  uint16   `short:"n" default:"20" placeholder:"N" help:"How many at most, by default 20; 0 lists them all."`
}

func (c *listDeliveries) Run(ctx context.Context, s *session) error {
	list := either(s, call.ListWebhookDeliveries, call.ListOperatorWebhookDeliveries)(c.ID, call.DeliveryFilter{Status: keywordOr(c.Status, "")})
	heading := []string{"ID", "DATE", "TYPE", "EVENT", "STATUS", "ATTEMPTS", "LAST ANSWER"}
	return showFirst(ctx, s, int(c.Limit), list, heading, func(d webhook.Delivery) []string {
		answer := cmp.Or(d.LastError, when(d.LastStatusCode != 0, "HTTP "+strconv.Itoa(d.LastStatusCode)))
		return []string{d.ID, formatTime(&d.CreatedAt), string(d.Type), d.EventID, d.Status, strconv.Itoa(d.Attempts), answer}
	})
}

type rotateWebhook struct{ namedWebhook }

func (c *rotateWebhook) Run(ctx context.Context, s *session) error {
	return show(ctx, s, either(s, call.RotateWebhookSecret, call.RotateOperatorWebhookSecret)(c.ID), func(p *sheet, rotated webhook.RotatedSecret) {
		p.field("Old secret signs until", formatTime(&rotated.PreviousSecretExpiresAt))
		drawSecret(p, "Secret", rotated.SigningSecret)
	})
}
