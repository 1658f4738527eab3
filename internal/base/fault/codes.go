package fault

// Code is a stable name for a kind of error, with its class as an HTTP status.
type Code struct {
	Name   string
	Status int
}

func (c Code) String() string { return c.Name }

// The codes of the /v1 API.
var (
	InvalidRequest        = Code{"invalid_request", 400}
	InvalidCursor         = Code{"invalid_cursor", 400}
	InvalidFilter         = Code{"invalid_filter", 400}
	InvalidDomain         = Code{"invalid_domain", 400}
	InvalidSlug           = Code{"invalid_slug", 400}
	InvalidRecipient      = Code{"invalid_recipient", 400}
	InvalidAttachment     = Code{"invalid_attachment", 400}
	InvalidExpiresAt      = Code{"invalid_expires_at", 400}
	InvalidScope          = Code{"invalid_scope", 400}
	InvalidEventType      = Code{"invalid_event_type", 400}
	InvalidWebhookURL     = Code{"invalid_webhook_url", 400}
	WebhookLimitReached   = Code{"webhook_limit_reached", 400}
	InvalidTemplate       = Code{"invalid_template", 400}
	TemplateRenderFailed  = Code{"template_render_failed", 400}
	TemplateRenderedEmpty = Code{"template_rendered_empty", 400}
	TemplateLimitReached  = Code{"template_limit_reached", 400}
	ContactLimitReached   = Code{"contact_limit_reached", 400}
	ReservedDomain        = Code{"reserved_domain", 400}
	TooManyRecipients     = Code{"too_many_recipients", 400}
	DomainNotRegistered   = Code{"domain_not_registered", 400}
	DomainHasAgents       = Code{"domain_has_agents", 400}
	DomainNotVerified     = Code{"domain_not_verified", 400}
	InboundMXMissing      = Code{"inbound_mx_missing", 400}

	Unauthorized  = Code{"unauthorized", 401}
	LimitExceeded = Code{"limit_exceeded", 402}

	Forbidden                 = Code{"forbidden", 403}
	AccountSuspended          = Code{"account_suspended", 403}
	BlockedByPolicy           = Code{"blocked_by_policy", 403}
	ExternalSendingNotEnabled = Code{"external_sending_not_enabled", 403}

	NotFound                = Code{"not_found", 404}
	AttachmentNotFound      = Code{"attachment_not_found", 404}
	TemplateNotFound        = Code{"template_not_found", 404}
	StarterTemplateNotFound = Code{"starter_template_not_found", 404}
	ContactNotFound         = Code{"contact_not_found", 404}
	ImportBatchNotFound     = Code{"import_batch_not_found", 404}
	EngagementNotFound      = Code{"engagement_not_found", 404}
	Gone                    = Code{"gone", 410}
	MethodNotAllowed        = Code{"method_not_allowed", 405}
	RequestTimeout          = Code{"error", 408}

	Conflict               = Code{"conflict", 409}
	ThreadHandedOver       = Code{"thread_handed_over", 409}
	ClaimLost              = Code{"claim_lost", 409}
	AgentTaken             = Code{"agent_taken", 409}
	AliasTaken             = Code{"alias_taken", 409}
	DomainTaken            = Code{"domain_taken", 409}
	AddressInTrash         = Code{"address_in_trash", 409}
	MessageHeld            = Code{"message_held", 409}
	MessageNotPending      = Code{"message_not_pending", 409}
	MessageNotYetDelivered = Code{"message_not_yet_delivered", 409}
	MessageNotScheduled    = Code{"message_not_scheduled", 409}
	DraftAlreadySent       = Code{"draft_already_sent", 409}
	ReplyToAutomated       = Code{"reply_to_automated", 409}
	NoInvitation           = Code{"no_invitation", 409}
	EventCancelled         = Code{"event_cancelled", 409}
	NotInTrash             = Code{"not_in_trash", 409}
	SendInProgress         = Code{"send_in_progress", 409}
	WebhookDisabled        = Code{"webhook_disabled", 409}
	WebhookCooldown        = Code{"webhook_cooldown", 409}
	MailboxExists          = Code{"mailbox_exists", 409}
	MailboxReadOnly        = Code{"mailbox_read_only", 409}
	MailboxDisconnected    = Code{"mailbox_disconnected", 409}
	SecretKeyRequired      = Code{"secret_key_required", 409}
	PurgeInProgress        = Code{"purge_in_progress", 409}

	PreconditionFailed   = Code{"precondition_failed", 412}
	PayloadTooLarge      = Code{"payload_too_large", 413}
	AttachmentTooLarge   = Code{"attachment_too_large", 413}
	UnsupportedMediaType = Code{"unsupported_media_type", 415}

	SchemaViolation      = Code{"invalid_request", 422}
	AttachmentUnreadable = Code{"attachment_unreadable", 422}
	RecipientSuppressed  = Code{"recipient_suppressed", 422}
	MailboxLoginFailed   = Code{"mailbox_login_failed", 422}
	MailboxUnreachable   = Code{"mailbox_unreachable", 422}
	IdempotencyKeyReuse  = Code{"idempotency_key_reuse", 422}

	RateLimited = Code{"rate_limited", 429}
	// Abandoned borrows nginx's status for a client that closed the connection. Nobody receives it.
	Abandoned = Code{"error", 499}

	Internal             = Code{"internal_error", 500}
	NotImplemented       = Code{"not_implemented", 501}
	LimitsUnavailable    = Code{"limits_unavailable", 503}
	InboundMXCheckFailed = Code{"inbound_mx_check_failed", 503}
)
