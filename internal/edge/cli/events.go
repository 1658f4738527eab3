package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type eventsCommand struct {
	keyFlags
	List listEvents `cmd:"" default:"withargs" help:"List the events of the last 30 days, newest first."`
	eventCommands
}

type adminEventsCommand struct {
	List listAllEvents `cmd:"" default:"withargs" help:"List every account's events of the last 30 days, newest first."`
	eventCommands
}

// eventCommands serve an account and, under admin, the operator.
type eventCommands struct {
	Show      showEvent      `cmd:"" help:"Show an event and how its deliveries stand."`
	Redeliver redeliverEvent `cmd:"" help:"Post an event again to the webhooks that it matched."`
}

type namedEvent struct {
	ID string `arg:"" help:"The event's id."`
}

type listEvents struct {
	Type         string   `placeholder:"TYPE" help:"Only this type, such as email.bounced."`
	Agent        string   `short:"a" placeholder:"ADDRESS" help:"Only this agent's."`
	Conversation string   `placeholder:"ID" help:"Only this conversation's."`
	Message      string   `placeholder:"ID" help:"Only this message's."`
	Since        timeFlag `placeholder:"TIME" help:"A time, a day, or how long ago, such as 10m."`
	Until        timeFlag `placeholder:"TIME" help:"Likewise, for the end of the period."`
	Limit        uint16   `short:"n" default:"20" placeholder:"N" help:"How many at most, by default 20; 0 lists them all."`
}

func (c listEvents) address(ctx context.Context, s *session) (string, error) {
	return s.agentAddress(ctx, c.Agent)
}

func (c *listEvents) filter(s *session) call.EventFilter {
	return call.EventFilter{
		Type: c.Type, AgentEmail: s.agent, ConversationID: strings.TrimSpace(c.Conversation), MessageID: strings.TrimSpace(c.Message),
		Since: c.Since.formatAsPast(), Until: c.Until.formatAsPast(),
	}
}

func (c *listEvents) Run(ctx context.Context, s *session) error {
	heading := []string{"ID", "DATE", "TYPE", "AGENT", "MESSAGE"}
	return showFirst(ctx, s, int(c.Limit), call.ListEvents(c.filter(s)), heading, func(e event.Event) []string {
		return []string{e.ID, formatTime(&e.CreatedAt), string(e.Type), e.AgentEmail, e.MessageID}
	})
}

type listAllEvents struct {
	Account string `placeholder:"ID" help:"Only this account's."`
	listEvents
}

func (c *listAllEvents) Run(ctx context.Context, s *session) error {
	list := call.ListOperatorEvents(call.ListOperatorEventsParams{EventFilter: c.filter(s), AccountID: c.Account})
	heading := []string{"ID", "DATE", "TYPE", "ACCOUNT", "EXTERNAL ID", "AGENT"}
	return showFirst(ctx, s, int(c.Limit), list, heading, func(e event.Event) []string {
		return []string{e.ID, formatTime(&e.CreatedAt), string(e.Type), e.AccountID, plain.OrZero(e.ExternalID), e.AgentEmail}
	})
}

type showEvent struct{ namedEvent }

func (c *showEvent) Run(ctx context.Context, s *session) error {
	return show(ctx, s, either(s, call.GetEvent, call.GetOperatorEvent)(c.ID), func(p *sheet, e event.Event) {
		p.field("Event", e.ID)
		p.field("Type", string(e.Type))
		p.field("Date", formatTime(&e.CreatedAt))
		p.field("Account", e.AccountID)
		p.field("External id", plain.OrZero(e.ExternalID))
		p.field("Agent", e.AgentEmail)
		p.field("Message", e.MessageID)
		p.field("Conversation", e.ConversationID)
		if n := e.DeliveryStatus; n != nil {
			p.field("Webhooks", fmt.Sprintf("%d matched", n.MatchedWebhooks))
			p.field("Deliveries", when(n.MatchedWebhooks > 0, fmt.Sprintf("%d delivered, %d pending, %d failed", n.Delivered, n.Pending, n.Failed)))
		}
		var data bytes.Buffer
		_ = json.Indent(&data, e.Data, "", "  ") // it was just decoded, so it is valid
		p.line("\n%s", &data)
	})
}

type redeliverEvent struct {
	namedEvent
	Webhook string `placeholder:"ID" help:"Only to this webhook."`
}

func (c *redeliverEvent) Run(ctx context.Context, s *session) error {
	request := either(s, call.RedeliverEvent, call.RedeliverOperatorEvent)(c.ID, webhook.RedeliverRequest{WebhookID: strings.TrimSpace(c.Webhook)})
	result, err := showAndGet(ctx, s, request, func(p *sheet, result webhook.Redelivery) {
		p.row("WEBHOOK", "STATUS", "DELIVERY", "REASON")
		for _, target := range redeliveryTargets(result) {
			p.row(target.WebhookID, target.Status, target.DeliveryID, target.Reason)
		}
	})
	queued := func(target webhook.RedeliveryTarget) bool { return target.DeliveryID != "" }
	if err == nil && !slices.ContainsFunc(redeliveryTargets(result), queued) {
		return &exitError{exitFailure, "not_redelivered", "nothing was queued: an event goes only to webhooks that it matched when it happened, and that are enabled"}
	}
	return err
}

// redeliveryTargets gives the answer for one webhook the shape of the answer for all.
func redeliveryTargets(result webhook.Redelivery) []webhook.RedeliveryTarget {
	if result.WebhookID == "" {
		return result.Deliveries
	}
	return []webhook.RedeliveryTarget{{WebhookID: result.WebhookID, Status: result.Status, DeliveryID: result.DeliveryID}}
}
