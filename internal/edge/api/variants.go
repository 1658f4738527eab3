package api

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
)

// variant gives the schema of an event's data for some types, or of an error's details for some codes.
type variant struct {
	name   string
	schema *huma.Schema
	tags   []any
}

func variantOf[Tag any](name string, schema *huma.Schema, tags ...Tag) variant {
	return variant{name, schema, each.Map(tags, func(tag Tag) any { return fmt.Sprint(tag) })}
}

func eventVariants(schemas huma.Registry) []variant {
	of := variantOf[event.Type]
	inbound := register(schemas, "InboundEmailData", emailDataWithout[message.OutboundData](schemas))
	outbound := register(schemas, "OutboundEmailData", emailDataWithout[message.InboundData](schemas))
	return []variant{
		of("InboundEmail", inbound, event.Received, event.Flagged, event.Junked, event.SetAside, event.AwaitsPerson),
		of("OutboundEmail", outbound, event.Sent, event.Failed, event.Deferred, event.Delivered, event.Bounced, event.Complained),
		of("Email", &huma.Schema{AnyOf: []*huma.Schema{inbound, outbound}}, event.Blocked, event.ReviewRequested, event.ReviewApproved, event.ReviewRejected),
		of("Handover", refTo[handover.HandoverData](schemas), event.ThreadHandedOver, event.ThreadHandedBack),
		of("Sending", refTo[domain.SendingData](schemas), event.SendingVerified, event.SendingFailed),
		of("Lapse", refTo[domain.LapseData](schemas), event.DomainProofMissing, event.DomainLapsed),
		of("Deletion", refTo[account.Deletion](schemas), event.AccountDeleted, event.AccountRestored),
		of("Suppression", refTo[suppression.AddedData](schemas), event.SuppressionAdded, event.AgentSuppressionAdded),
		of("ContactDue", refTo[contact.DueData](schemas), event.ContactDue),
		of("Threshold", refTo[ledger.ThresholdData](schemas), event.ThresholdReached),
		of("Credits", refTo[ledger.CreditsData](schemas), event.CreditsRunningOut),
		of("Statement", refTo[statement.FinalData](schemas), event.StatementFinal),
		of("Suspension", refTo[ledger.Suspension](schemas), event.AccountSuspended, event.AccountResumed),
		of("MailboxStatus", refTo[mailbox.StatusData](schemas), event.MailboxStatusChanged),
		of("MailboxSkipped", refTo[mailbox.SkippedData](schemas), event.MailboxMessageSkipped),
		of("MailboxRefused", refTo[mailbox.Refusal](schemas), event.MailboxChangeRefused),
	}
}

func errorVariants(schemas huma.Registry) []variant {
	of := variantOf[fault.Code]
	return []variant{
		of("Validation", refTo[fault.ValidationErrorDetails](schemas), fault.InvalidRequest),
		of("LimitExceeded", refTo[ledger.LimitExceededDetails](schemas), fault.LimitExceeded, fault.WebhookLimitReached, fault.TemplateLimitReached, fault.ContactLimitReached),
		of("SendingAccess", refTo[ledger.SendingAccessDetails](schemas), fault.ExternalSendingNotEnabled),
		of("RetryAfter", refTo[fault.RetryAfterDetails](schemas), fault.RateLimited, fault.LimitsUnavailable),
		of("TooLarge", refTo[fault.PayloadTooLargeDetails](schemas), fault.PayloadTooLarge, fault.AttachmentTooLarge),
		of("TooManyRecipients", refTo[send.TooManyRecipientsDetails](schemas), fault.TooManyRecipients),
		of("DraftAlreadySent", refTo[draft.AlreadySentDetails](schemas), fault.DraftAlreadySent),
		of("Unreadable", refTo[content.UnreadableDetails](schemas), fault.AttachmentUnreadable),
	}
}

// describeVariants types each event's data by its type, and each error's details by its code. Every
// schema keeps its own properties, so a reader that ignores oneOf sees what it always has.
func describeVariants(schemas huma.Registry) {
	payload := huma.SchemaFromType(schemas, reflect.TypeFor[event.Payload]())
	payload.Description = "An event as a webhook or a WebSocket carries it."
	register(schemas, "EventPayload", payload)
	for _, v := range eventVariants(schemas) {
		v.addTo(schemas, schemas.Map()["Event"], "Event", "type", "data")
		v.addTo(schemas, payload, "Payload", "type", "data")
	}

	body := schemas.Map()["ErrorBody"]
	typed := &huma.Schema{}
	for _, v := range errorVariants(schemas) {
		v.addTo(schemas, body, "ErrorBody", "code", "details")
		typed.Enum = append(typed.Enum, v.tags...)
	}
	// The list of codes stays open, so that a client need not know them all.
	other := narrowed(body)
	other.Properties["code"] = &huma.Schema{Type: huma.TypeString, Not: typed}
	body.OneOf = append(body.OneOf, register(schemas, "OtherErrorBody", other))
}

// addTo makes the variant one of an object's choices, in which the property tag decides the schema of field.
func (v variant) addTo(schemas huma.Registry, object *huma.Schema, suffix, tag, field string) {
	choice := narrowed(object)
	choice.Properties[tag] = &huma.Schema{Type: huma.TypeString, Enum: v.tags}
	choice.Properties[field] = v.schema
	ref := register(schemas, v.name+suffix, choice)
	ref.Description = strings.Join(each.Map(v.tags, func(value any) string { return value.(string) }), ", ")
	object.OneOf = append(object.OneOf, ref)
}

// narrowed returns a copy of an object whose properties can be replaced.
func narrowed(object *huma.Schema) *huma.Schema {
	return &huma.Schema{Type: huma.TypeObject, Properties: maps.Clone(object.Properties), Required: object.Required}
}

// emailDataWithout describes message.EventData for one direction, in which the other's part is nil.
func emailDataWithout[Part any](schemas huma.Registry) *huma.Schema {
	data := huma.SchemaFromType(schemas, reflect.TypeFor[message.EventData]())
	for name := range huma.SchemaFromType(schemas, reflect.TypeFor[Part]()).Properties {
		delete(data.Properties, name)
	}
	data.Required = slices.DeleteFunc(data.Required, func(name string) bool { return data.Properties[name] == nil })
	return data
}

func refTo[T any](schemas huma.Registry) *huma.Schema {
	return schemas.Schema(reflect.TypeFor[T](), true, "")
}

// register names a schema that no Go type has, and returns a reference to it.
func register(schemas huma.Registry, name string, schema *huma.Schema) *huma.Schema {
	if schemas.Map()[name] != nil {
		panic("two schemas are named " + name)
	}
	schemas.Map()[name] = schema
	return &huma.Schema{Ref: "#/components/schemas/" + name}
}
