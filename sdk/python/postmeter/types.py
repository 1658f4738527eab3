# Generated from the OpenAPI document by `go generate ./sdk/...`. Do not edit.
"""The shapes of requests, answers and events. Times are RFC 3339 strings."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict


class APIKey(TypedDict):
    agent_email: NotRequired[str]
    created_at: str
    expires_at: NotRequired[str]
    id: str
    key_prefix: str
    last_used_at: NotRequired[str]
    member: NotRequired[str]
    """The member who made it, and with whom it ends."""
    name: str
    permission: Literal["full", "read", "review"]
    scope: str


class AccessRequest(TypedDict):
    account_id: str
    created_at: str
    decided_at: NotRequired[str]
    expected_daily_volume: int
    id: str
    owner_email: str
    recipients: str
    state: Literal["pending", "approved", "declined"]
    use_case: str


class AccountMessage(TypedDict):
    agent_email: str
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    attachments: NotRequired[list[AttachmentMeta]]
    """In a list, only with with_attachments=true."""
    automated: str | None
    """auto_reply, bounce, list or notification, if a program wrote it"""
    cc: list[str]
    conversation_id: str
    created_at: str
    date: str | None
    """That of its Date header, which its sender chose."""
    deferred_until: NotRequired[str]
    """Set while a cap delays a scheduled send."""
    deleted_at: NotRequired[str]
    delivered_to: str
    delivery_detail: NotRequired[str]
    delivery_status: NotRequired[str]
    """That of the recipient who fared worst."""
    direction: Literal["inbound", "outbound"]
    envelope_from: str | None
    flag_reason: NotRequired[str]
    flagged: NotRequired[bool]
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    from_name: str
    """The name beside header_from. A sender can choose any."""
    header_from: str | None
    id: str
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    preview: str
    """The beginning of the new text, as one line."""
    read_status: str
    """unread or read; empty on outbound mail"""
    reply_to: list[str]
    review_status: NotRequired[str]
    scheduled_at: NotRequired[str]
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    sent_as: NotRequired[str]
    sent_by: NotRequired[str]
    """On a send that a person made, their address, or person if they are no member."""
    size_bytes: int
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    starred: bool
    state: NotRequired[str]
    """Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."""
    subject: str
    thread_id: str
    """The mail that its headers tie it to. It never changes."""
    to: list[str]
    verified_domain: str | None
    """The sender's domain, if it is proven."""


class AccountMetrics(TypedDict):
    agents: list[AgentTotals]
    """With group_by: up to 200 addresses, busiest first, deleted agents included."""
    agents_truncated: bool
    buckets: list[MetricsBucket]
    """With bucket: every day, oldest first."""
    counters: list[MetricsCounter]
    """One for each code of a lifecycle that occurred."""
    end: str
    messages_in_window: int
    """Accepted and received."""
    messages_with_lifecycle: int
    """The same, since every message has one."""
    rates: MetricsRates
    reconstructed_observations: int
    """The steps that an upgrade counted from stored mail."""
    start: str
    summary: MetricsSummary
    webhooks: WebhookMetrics


class Actor(TypedDict):
    client_address: NotRequired[str]
    """The IP address that the request came from."""
    key_id: NotRequired[str]
    """An account is not told which of the operator's keys it was."""
    key_name: NotRequired[str]
    kind: Literal["operator", "key", "member", "app", "sign_in_link", "notice_link", "stranger", "server"]
    member: NotRequired[str]
    """The member who acted, or who made the key or connected the app."""


class AddedData(TypedDict):
    address: str
    agent_email: NotRequired[str]
    """Set on an agent's list."""
    created_at: str
    message_id: NotRequired[str]
    reason: NotRequired[str]
    source: str
    source_message_id: NotRequired[str]


class Agent(TypedDict):
    connected: NotRequired[bool]
    """True if the address is that of a mailbox elsewhere, through which alone its mail comes and goes."""
    created_at: str
    deleted_at: NotRequired[str]
    domain: str
    domain_verified: bool
    email: str
    expires_at: NotRequired[str]
    """When the agent is deleted for good, with its mail and keys."""
    name: str
    registered_domain: str
    retention_days: NotRequired[int]
    """Its older mail is deleted for good. The account's retention binds instead if that is shorter."""
    send_only: NotRequired[bool]
    """True if its domain's mail goes elsewhere, so that it receives none."""


class AgentMetrics(TypedDict):
    agent_email: str
    counters: list[MetricsCounter]
    """One for each code of a lifecycle that occurred."""
    end: str
    messages_in_window: int
    """Accepted and received."""
    messages_with_lifecycle: int
    """The same, since every message has one."""
    rates: MetricsRates
    reconstructed_observations: int
    """The steps that an upgrade counted from stored mail."""
    start: str
    summary: MetricsSummary


class AgentTotals(TypedDict):
    agent_email: str
    counters: list[MetricsCounter]
    """One for each code of a lifecycle that occurred."""
    messages_in_window: int
    """Accepted and received."""
    messages_with_lifecycle: int
    """The same, since every message has one."""
    rates: MetricsRates
    reconstructed_observations: int
    """The steps that an upgrade counted from stored mail."""
    summary: MetricsSummary


class AgentUsage(TypedDict):
    agent_email: str
    reserved: int
    settled: int


class AlreadySentDetails(TypedDict):
    message_id: str


class AnswerInvitationParams(TypedDict):
    claim_id: NotRequired[str]
    """Completes this claim on the message. If it is lost, nothing is sent."""
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    response: Literal["accepted", "declined", "tentative"]
    wait: NotRequired[Literal["sent"]]
    """Answer once the message is sent or has failed, or after 15 seconds."""


class ApproveReviewParams(TypedDict):
    attachments: NotRequired[list[Attachment]]
    bcc: NotRequired[list[str]]
    cc: NotRequired[list[str]]
    html: NotRequired[str]
    """Given without text, it also replaces the text."""
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    subject: NotRequired[str]
    text: NotRequired[str]
    """Given without html, it also removes the HTML."""
    to: NotRequired[list[str]]


class Attachment(TypedDict):
    content_id: NotRequired[str]
    """Shows it inline, where the html has cid: and this id."""
    content_type: str
    data: str
    """Base64."""
    filename: str


class AttachmentLink(TypedDict):
    content_id: NotRequired[str]
    content_type: NotRequired[str]
    data: NotRequired[str]
    """Base64; with inline=true."""
    download_url: str
    """Needs no key."""
    expires_at: str
    filename: NotRequired[str]
    index: int
    size_bytes: int
    """Decoded."""


class AttachmentMeta(TypedDict):
    content_id: NotRequired[str]
    content_type: NotRequired[str]
    filename: NotRequired[str]
    index: int
    size_bytes: int
    """Decoded."""


class AttachmentText(TypedDict):
    charset: NotRequired[str]
    """The one in which a text file was read."""
    charset_assumed: NotRequired[bool]
    """Set if the text is not UTF-8 and nothing said what it is. If it looks garbled, ask again with charset."""
    hidden_text: NotRequired[str]
    """What the file holds but a person would not see; with hidden_text=true."""
    text: str
    truncated: bool
    """Set if the file holds more than the 1 MiB that is given."""


class Authentication(TypedDict):
    dkim: list[DKIMResult]
    dmarc: DMARCResult
    spf: SPFResult


class BlockAgentSenderParams(TypedDict):
    address: str
    """An address, with any +tag; or a domain, with those below it."""


class BlockSenderParams(TypedDict):
    address: str
    """An address, with any +tag; or a domain, with those below it."""


class BlockedSender(TypedDict):
    address: str
    """An address or a domain."""
    agent_email: NotRequired[str]
    """Set on an agent's list."""
    created_at: str


class Budget(TypedDict):
    max_messages_day: NotRequired[int | None]
    max_messages_month: NotRequired[int | None]


class BudgetResets(TypedDict):
    messages_day: str
    messages_month: str


class BudgetUsage(TypedDict):
    messages_day: int
    messages_month: int


class BudgetView(TypedDict):
    agent_email: str
    max_messages_day: NotRequired[int | None]
    max_messages_month: NotRequired[int | None]
    resets_at: BudgetResets
    usage: BudgetUsage
    """Settled and reserved units."""


class Capabilities(TypedDict):
    inbound: str
    """pending, verified, or none if the domain only sends."""
    outbound: str


class Caps(TypedDict):
    max_agents: int
    max_contacts: int | None
    max_domains: int
    max_messages_day: int | None
    max_messages_month: int
    max_reads_minute: NotRequired[int]
    """Left out if reads are not limited."""
    max_sends_minute: int | None
    max_storage_bytes: int
    retention_days: NotRequired[int]
    """Older mail is deleted for good. Left out if mail is kept for ever."""


class CapturedCopy(TypedDict):
    agent_email: NotRequired[str]
    created_at: str
    envelope_from: str
    id: str
    message_id: NotRequired[str]
    """Absent on the server's own mail, such as a notice or a sign-in link."""
    recipient: str
    subject: str


class CapturedMail(TypedDict):
    agent_email: NotRequired[str]
    created_at: str
    envelope_from: str
    html: NotRequired[str]
    id: str
    message_id: NotRequired[str]
    """Absent on the server's own mail, such as a notice or a sign-in link."""
    raw_message: str
    """The bytes as they would have left, with any DKIM signature."""
    recipient: str
    subject: str
    text: str
    """The whole body."""


class Category(TypedDict):
    name: str
    score: float


class Change(TypedDict):
    account_id: NotRequired[str]
    """Absent for plans, and for the operator's own keys and webhooks."""
    action: str
    """Such as plan.updated or review.approved."""
    actor: Actor
    after: Any
    """An object, or null if the thing no longer exists."""
    before: Any
    """An object, or null if the thing did not exist."""
    created_at: str
    id: str
    subject: str
    """The id, address or name of what was changed."""


class Claim(TypedDict):
    attempt: int
    """From 1 to 5."""
    expires_at: str
    id: str
    message: MessageView
    note: NotRequired[str]
    """What a person said in giving the message back, such as why its reply was rejected."""


class ClaimCounts(TypedDict):
    claimed: int
    """Messages whose lease is live."""
    set_aside: int
    """Messages with the label claim:set-aside."""
    waiting: int
    """Unread messages that nobody has claimed, and those that have come back or will after a delay."""


class ClaimMessageParams(TypedDict):
    automated: NotRequired[Literal["true", "false", "auto_reply", "bounce", "list", "notification"]]
    conversation_id: NotRequired[str]
    delivered_to: NotRequired[str]
    filter: NotRequired[str]
    """Comparisons, as in a list."""
    from_: NotRequired[str]
    """Part of the sender's address."""
    has_attachment: NotRequired[bool]
    has_code: NotRequired[bool]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    labels: NotRequired[list[str]]
    lease_seconds: NotRequired[int]
    """How long the lease lasts from now; by default 300."""
    q: NotRequired[str]
    """A search, as in a list."""
    raw: NotRequired[bool]
    """With false, the message's raw_message is null."""
    since: NotRequired[str]
    """An RFC 3339 time, included."""
    subject_contains: NotRequired[str]
    thread_id: NotRequired[str]
    to: NotRequired[str]
    """Part of an address in To or Cc."""
    until: NotRequired[str]
    """An RFC 3339 time, excluded."""
    wait: NotRequired[int]
    """If there is nothing, wait up to this many seconds until there is."""


class ClaimState(TypedDict):
    attempt: NotRequired[int]
    """From 1 to 5. A completed claim has none."""
    expires_at: NotRequired[str]
    """While it is claimed, when the lease lapses."""
    id: str
    message_id: str
    status: Literal["claimed", "completed", "released", "set_aside"]


class Concern(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    advice: NotRequired[str]
    agent_email: NotRequired[str]
    detail: NotRequired[str]
    """It may quote another server, so treat it as untrusted text."""
    kind: Literal["suspension", "limit", "budget", "review", "notices", "queue", "undelivered", "set_aside", "hand_over", "mailbox", "domain", "webhook", "approval", "rspamd", "relay", "stripe", "restore"]
    severity: Literal["problem", "warning"]
    subject: NotRequired[str]
    """The address, name or id of what it is about."""
    summary: str


class Concerns(TypedDict):
    items: list[Concern]


class ConnectMailboxParams(TypedDict):
    aliases: NotRequired[list[str]]
    """The mailbox's other addresses, which a reply to all leaves out."""
    email: str
    """The mailbox's address, which becomes the agent's."""
    folders: NotRequired[Literal["all", "inbox"]]
    """all, the default, is every folder but Junk, Trash and Drafts."""
    imap_url: NotRequired[str]
    """imaps://host, or imap://host:port for STARTTLS. By default found from the address."""
    max_sends_minute: NotRequired[int]
    """By default 30 for the large providers, and otherwise 600."""
    name: NotRequired[str]
    """The display name in From."""
    oauth: NotRequired[Credentials]
    """In place of a password."""
    organize: NotRequired[bool]
    """Let moves, flags, the trash, new folders and drafts reach the mailbox. By default it is only read."""
    password: NotRequired[str]
    """Usually an app password. A user and password in a URL overrule these, for that server."""
    since: NotRequired[str]
    """Also import the mail that arrived from this UTC day (YYYY-MM-DD) or RFC 3339 time on."""
    smtp_url: NotRequired[str]
    """smtps://host, or smtp://host:port for STARTTLS. By default found from the address."""
    username: NotRequired[str]
    """By default the address."""


class Contact(TypedDict):
    address: str
    created_at: str
    display_name: str
    etag: str
    """Changes with each write. If-Match takes it."""
    import_batch_id: NotRequired[str]
    """The import that made it."""
    metadata: dict[str, Any]
    source: Literal["manual", "import"]
    updated_at: str


class ContactDueEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: DueData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["contact.due"]


class ContactDuePayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: DueData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["contact.due"]


class Content(TypedDict):
    html: NotRequired[str]
    subject: str
    text: str


class Conversation(TypedDict):
    first_message_at: str
    has_unread: bool
    id: str
    inbound_count: int
    last_message_at: str
    latest_from: str
    latest_subject: str
    message_count: int
    outbound_count: int


class ConversationDetail(TypedDict):
    first_message_at: str
    has_unread: bool
    id: str
    inbound_count: int
    labels: list[str]
    last_message_at: str
    latest_from: str
    latest_subject: str
    message_count: int
    messages: list[MessageSummary]
    """Oldest first; at most the newest 1000."""
    outbound_count: int
    participants: list[str]


class CreateAgentParams(TypedDict):
    email: NotRequired[str]
    """An address on the shared domain, or on or below a verified one. By default an unguessable one on the shared domain."""
    expires_in: NotRequired[int]
    """Seconds until the agent is deleted for good, with its mail and keys; at most 365 days. By default it stays."""
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    name: NotRequired[str]
    """The display name in From."""


class CreateAgentSuppressionParams(TypedDict):
    address: str
    reason: NotRequired[str]


class CreateApiKeyParams(TypedDict):
    agent_email: NotRequired[str]
    """The one agent that a key of scope agent reaches."""
    expires_at: NotRequired[str]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    name: NotRequired[str]
    permission: NotRequired[Literal["full", "read", "review"]]
    """By default, full. A key with read changes nothing. An account key with review reaches only held mail, and decides on it."""
    scope: NotRequired[Literal["account", "agent"]]
    """By default, account."""


class CreateContactParams(TypedDict):
    address: str
    """Bare, or as Name <address>."""
    display_name: NotRequired[str]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    metadata: NotRequired[dict[str, Any]]
    """Up to 50 strings, numbers, booleans or nulls. It is replaced whole."""


class CreateDraftParams(TypedDict):
    allow_automated: NotRequired[bool]
    """Reply even to an automatic reply or a bounce."""
    attachments: NotRequired[list[Attachment]]
    bcc: NotRequired[list[str]]
    cancel_on_reply: NotRequired[bool]
    """Cancel this scheduled send if a person replies in its conversation first."""
    cc: NotRequired[list[str]]
    conversation_id: NotRequired[str]
    headers: NotRequired[dict[str, str]]
    """Custom header fields."""
    html: NotRequired[str]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    keep_waiting: NotRequired[bool]
    """Only acknowledge: the message still waits for an answer."""
    quote_history: NotRequired[bool]
    """Quote the original below the reply."""
    reply_all: NotRequired[bool]
    reply_to: NotRequired[str | list[str]]
    reply_to_message_id: NotRequired[str]
    """Makes it a reply, which needs no to or subject."""
    require_review: NotRequired[bool]
    """Hold it until a person approves it."""
    send_at: NotRequired[str]
    """The earliest time to send, up to 90 days ahead. A past time means now."""
    subject: NotRequired[str]
    template_alias: NotRequired[str]
    template_data: NotRequired[dict[str, Any]]
    template_id: NotRequired[str]
    text: NotRequired[str]
    to: NotRequired[list[str]]
    unsubscribe: NotRequired[UnsubscribeOptions]


class CreateFolderParams(TypedDict):
    name: str
    """Its path, such as Clients/Acme."""


class CreateMemberParams(TypedDict):
    email: str
    """It is mailed an invitation."""
    role: Literal["admin", "reviewer", "reader"]
    """An admin may do everything, a reviewer decide on held mail and answer their own threads, and a reader change nothing."""


class CreateSuppressionParams(TypedDict):
    address: str
    reason: NotRequired[str]


class CreateTemplateParams(TypedDict):
    alias: NotRequired[str]
    from_starter: NotRequired[str]
    html: NotRequired[str]
    name: NotRequired[str]
    subject: NotRequired[str]
    text: NotRequired[str]


class CreateWebhookParams(TypedDict):
    description: NotRequired[str]
    events: list[Literal["email.received", "email.sent", "email.failed", "email.deferred", "email.delivered", "email.bounced", "email.complained", "email.flagged", "email.blocked", "email.junked", "email.review_requested", "email.review_approved", "email.review_rejected", "domain.sending_verified", "domain.sending_failed", "domain.suppression_added", "agent.suppression_added", "quota.threshold_reached", "mailbox.status_changed", "mailbox.message_skipped", "mailbox.change_refused", "email.set_aside", "credits.running_out", "statement.final", "account.suspended", "account.resumed", "account.deleted", "account.restored", "domain.proof_missing", "domain.lapsed", "email.awaits_person", "thread.handed_over", "thread.handed_back", "contact.due"]]
    filters: NotRequired[Filters]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    url: str


class CreatedWebhook(TypedDict):
    auto_disabled_at: NotRequired[str]
    auto_disabled_reason: NotRequired[str]
    """How its last call ended, such as HTTP 404."""
    created_at: str
    description: str
    enabled: bool
    events: list[Literal["email.received", "email.sent", "email.failed", "email.deferred", "email.delivered", "email.bounced", "email.complained", "email.flagged", "email.blocked", "email.junked", "email.review_requested", "email.review_approved", "email.review_rejected", "domain.sending_verified", "domain.sending_failed", "domain.suppression_added", "agent.suppression_added", "quota.threshold_reached", "mailbox.status_changed", "mailbox.message_skipped", "mailbox.change_refused", "email.set_aside", "credits.running_out", "statement.final", "account.suspended", "account.resumed", "account.deleted", "account.restored", "domain.proof_missing", "domain.lapsed", "email.awaits_person", "thread.handed_over", "thread.handed_back", "contact.due"]]
    filters: Filters
    id: str
    last_delivered_at: NotRequired[str]
    signing_secret: str
    """Shown this once."""
    url: str


class Credentials(TypedDict):
    client_id: str
    client_secret: NotRequired[str]
    refresh_token: str
    token_url: NotRequired[str]
    """By default that of Gmail or Microsoft, for their mailboxes."""


class Credit(TypedDict):
    created_at: str
    expires_at: str | None
    id: str
    reference: str
    remaining: int
    """What can still be used; 0 once it has expired."""
    reserved: int
    settled: int
    units: int


class Credits(TypedDict):
    balance: int
    items: list[Credit]
    next_cursor: str | None
    """Null on the last page."""


class CreditsData(TypedDict):
    balance: int
    threshold: int
    """80 or 100: how much of the grants in use is taken, in per cent."""


class CreditsEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: CreditsData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["credits.running_out"]


class CreditsPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: CreditsData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["credits.running_out"]


class DKIMResult(TypedDict):
    aligned: bool | None
    detail: NotRequired[str]
    domain: str | None
    selector: str | None
    status: Literal["pass", "fail", "none", "neutral", "policy", "temperror", "permerror"]


class DMARCResult(TypedDict):
    aligned_by: list[Literal["spf", "dkim"]]
    detail: NotRequired[str]
    domain: str | None
    policy: str | None
    status: Literal["pass", "fail", "none", "temperror", "permerror"]


class DNSRecord(TypedDict):
    name: str
    priority: int | None
    purpose: str
    status: str
    """pending until first looked for, then verified, missing or failed"""
    type: str
    value: str


class DailyLimit(TypedDict):
    clean_active_days: int
    limit: int
    """Outside recipients allowed in this UTC day."""
    resets_at: str
    shared_limit: int
    """How many of them agents on the shared domain may have."""
    shared_used: int
    used: int
    """Settled and reserved."""


class DayUsage(TypedDict):
    day: str
    reserved: int
    settled: int


class DeleteAccountParams(TypedDict):
    confirm: Literal["DELETE"]
    permanent: NotRequired[bool]
    """Delete the account and everything in it for good, instead of for 30 days."""


class DeleteAccountResult(TypedDict):
    agent_suppressions_deleted: int
    agent_unsubscribe_tokens_deleted: int
    """Always 0: the links are signed, not stored."""
    agents_deleted: int
    api_keys_deleted: int
    deleted: bool
    domains_deleted: int
    messages_deleted: int
    mode: Literal["trash", "permanent"]
    purge_after: NotRequired[str]
    """Until when the operator can restore an account that is in the trash."""
    sessions_deleted: int
    """Always 0: sign-ins end with their keys and are not counted."""
    usage_events_deleted: int
    """Always 0: charges stay, for the operator's billing."""
    usage_summaries_deleted: int
    """Always 0."""
    user_deleted: bool
    """False while it is in the trash."""


class DeleteAgentParams(TypedDict):
    confirm: Literal["DELETE"]
    permanent: NotRequired[bool]
    """Delete the agent and its mail for good, instead of for 30 days."""


class DeleteAgentResult(TypedDict):
    deleted: bool
    email: str
    messages_deleted: int
    """0 unless the deletion is permanent."""


class DeleteAgentSuppressionParams(TypedDict):
    confirm: Literal["DELETE"]


class DeleteApiKeyParams(TypedDict):
    confirm: Literal["DELETE"]


class DeleteContactImportParams(TypedDict):
    confirm: Literal["DELETE"]


class DeleteContactParams(TypedDict):
    confirm: Literal["DELETE"]
    if_match: NotRequired[str]
    """An etag that was read. If there has been a change since, nothing is written."""


class DeleteDomainParams(TypedDict):
    confirm: Literal["DELETE"]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""


class DeleteDraftParams(TypedDict):
    confirm: NotRequired[Literal["DELETE"]]
    """Accepted as on other deletions, and not required."""


class DeleteMessageParams(TypedDict):
    confirm: NotRequired[str]
    permanent: NotRequired[bool]
    """Delete a message that is in the trash for good. Needs an account key and confirm=DELETE."""


class DeleteMessageResult(TypedDict):
    deleted: bool
    id: str
    notice: NotRequired[str]
    """Set if the agent's mailbox keeps the message where it is."""


class DeleteOutreachContactParams(TypedDict):
    confirm: Literal["DELETE"]
    if_match: NotRequired[str]
    """An etag that was read. If there has been a change since, nothing is written."""


class DeleteSuppressionParams(TypedDict):
    confirm: Literal["DELETE"]


class DeleteTemplateParams(TypedDict):
    confirm: Literal["DELETE"]


class DeleteWebhookParams(TypedDict):
    confirm: Literal["DELETE"]


class DeletedByID(TypedDict):
    deleted: bool
    id: str


class DeletedContact(TypedDict):
    address: str
    deleted: bool


class DeletedDomain(TypedDict):
    deleted: bool
    domain: str
    sending_teardown: str
    """Always confirmed: its keys go with it, so its DNS records can be removed at once."""


class DeletedMember(TypedDict):
    deleted: bool
    email: str


class DeletedSuppression(TypedDict):
    address: str
    deleted: bool


class Deletion(TypedDict):
    mode: Literal["trash", "permanent"]
    purge_after: NotRequired[str]
    """Until when the operator can restore an account that is in the trash."""


class DeletionEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: Deletion
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["account.deleted", "account.restored"]


class DeletionPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: Deletion
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["account.deleted", "account.restored"]


class Delivery(TypedDict):
    attempts: int
    created_at: str
    event_id: NotRequired[str]
    """Absent on a test call."""
    id: str
    last_attempt_at: NotRequired[str]
    last_error: NotRequired[str]
    last_status_code: NotRequired[int]
    next_retry_at: str
    """Once it has ended, the time of its last attempt."""
    status: str
    """pending, delivered or failed"""
    type: Literal["email.received", "email.sent", "email.failed", "email.deferred", "email.delivered", "email.bounced", "email.complained", "email.flagged", "email.blocked", "email.junked", "email.review_requested", "email.review_approved", "email.review_rejected", "domain.sending_verified", "domain.sending_failed", "domain.suppression_added", "agent.suppression_added", "quota.threshold_reached", "mailbox.status_changed", "mailbox.message_skipped", "mailbox.change_refused", "email.set_aside", "credits.running_out", "statement.final", "account.suspended", "account.resumed", "account.deleted", "account.restored", "domain.proof_missing", "domain.lapsed", "email.awaits_person", "thread.handed_over", "thread.handed_back", "contact.due"]


class DeliveryCounts(TypedDict):
    delivered: int
    failed: int
    matched_webhooks: int
    pending: int


class Direction(TypedDict):
    gate: Gate
    scan: Scan


class DirectionChanges(TypedDict):
    gate: NotRequired[GateChanges]
    scan: NotRequired[ScanChanges]


class DisconnectMailboxResult(TypedDict):
    deleted: bool
    email: str


class Domain(TypedDict):
    agent_count: int
    capabilities: Capabilities
    created_at: str
    dns_records: list[DNSRecord]
    domain: str
    lapsed_at: NotRequired[str]
    """Set if it was verified and no longer is. Its agents cannot send."""
    lapses_at: NotRequired[str]
    """Set while its ownership record is missing: from then on it is no longer verified."""
    last_checked_at: NotRequired[str]
    other_mx: NotRequired[list[str]]
    """Where its MX records pointed at the last check, if not here."""
    receive: bool
    """False if its mail goes elsewhere, and its agents only send."""
    sending_error: NotRequired[str]
    sending_last_checked_at: NotRequired[str]
    sending_ramp: SendingRamp
    sending_status: str
    """none until the domain is verified; then pending, verified (mail is signed) or failed"""
    verification_token: str
    verified: bool
    verified_at: NotRequired[str]


class Draft(TypedDict):
    agent_email: str
    allow_automated: NotRequired[bool]
    """Reply even to an automatic reply or a bounce."""
    attachments: NotRequired[list[Attachment]]
    bcc: NotRequired[list[str]]
    cancel_on_reply: NotRequired[bool]
    """Cancel this scheduled send if a person replies in its conversation first."""
    cc: NotRequired[list[str]]
    conversation_id: NotRequired[str]
    created_at: str
    headers: NotRequired[dict[str, str]]
    """Custom header fields."""
    html: NotRequired[str]
    id: str
    keep_waiting: NotRequired[bool]
    """Only acknowledge: the message still waits for an answer."""
    notice: NotRequired[str]
    """Set if its agent's mailbox does not get it."""
    quote_history: NotRequired[bool]
    """Quote the original below the reply."""
    reply_all: NotRequired[bool]
    reply_to: NotRequired[str | list[str]]
    reply_to_message_id: NotRequired[str]
    """Makes it a reply, which needs no to or subject."""
    require_review: NotRequired[bool]
    """Hold it until a person approves it."""
    send_at: NotRequired[str]
    """The earliest time to send, up to 90 days ahead. A past time means now."""
    size_bytes: int
    """The storage that it takes."""
    subject: NotRequired[str]
    template_alias: NotRequired[str]
    template_data: NotRequired[dict[str, Any]]
    template_id: NotRequired[str]
    text: NotRequired[str]
    to: NotRequired[list[str]]
    unsubscribe: NotRequired[UnsubscribeOptions]
    updated_at: str


class DraftSummary(TypedDict):
    agent_email: str
    created_at: str
    id: str
    notice: NotRequired[str]
    """Set if its agent's mailbox does not get it."""
    reply_to_message_id: NotRequired[str]
    size_bytes: int
    """The storage that it takes."""
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    subject: NotRequired[str]
    to: NotRequired[list[str]]
    updated_at: str


class DueData(TypedDict):
    address: str
    agent_email: str
    contact: Person
    last_conversation_id: NotRequired[str]
    last_outbound_at: NotRequired[str]
    next_action_at: str
    outbound_count: int
    replied: bool
    stage: str


class EmailEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: InboundEmailData | OutboundEmailData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["email.blocked", "email.review_requested", "email.review_approved", "email.review_rejected"]


class EmailPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: InboundEmailData | OutboundEmailData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["email.blocked", "email.review_requested", "email.review_approved", "email.review_rejected"]


class EndpointMetrics(TypedDict):
    auto_disable_reason: str
    auto_disabled_at: str | None
    delivered: int
    deliveries: int
    enabled: bool
    endpoint_rejected: int
    """Failed for good, the last answer being no 2xx."""
    last_status_code: int | None
    """The latest answer to one of the window's newest 50 deliveries. Null if there was none."""
    no_response: int
    """Failed for good, without a last answer."""
    pending: int
    success_rate: float | None
    """Of those that have ended. Null if none has."""
    url_host: str
    webhook_id: str


class EraseAddressParams(TypedDict):
    address: str


class Erasure(TypedDict):
    blocked_senders_deleted: int
    contacts_deleted: int
    """With their outreach records."""
    drafts_deleted: int
    events_redacted: int
    messages_deleted: int
    other_records_redacted: int
    """In the log of changes, allowlists, templates, names and the like."""
    replacement: str
    """What now stands where the address did."""
    suppressions_kept: int
    """They alone still hold the address."""


class Export(TypedDict):
    agents: list[ExportedAgent]
    api_keys: list[APIKey]
    blocked_senders: list[BlockedSender]
    contacts: list[Contact]
    domains: list[ExportedDomain]
    drafts: list[Draft]
    generated_at: str
    members: list[Member]
    messages: list[ExportedMessage]
    oauth_grants: list[Grant]
    outreach: list[Outreach]
    protection_events: list[ProtectionEvent]
    schema_version: str
    suppressions: list[Suppression]
    templates: list[Template]
    user: ExportedUser
    webhooks: list[Webhook]


class ExportedAgent(TypedDict):
    budget: Budget
    connected: NotRequired[bool]
    """True if the address is that of a mailbox elsewhere, through which alone its mail comes and goes."""
    created_at: str
    deleted_at: NotRequired[str]
    domain: str
    domain_verified: bool
    email: str
    expires_at: NotRequired[str]
    """When the agent is deleted for good, with its mail and keys."""
    name: str
    protection: Protection
    registered_domain: str
    retention_days: NotRequired[int]
    """Its older mail is deleted for good. The account's retention binds instead if that is shorter."""
    send_only: NotRequired[bool]
    """True if its domain's mail goes elsewhere, so that it receives none."""
    user_id: str


class ExportedDomain(TypedDict):
    agent_count: int
    capabilities: Capabilities
    created_at: str
    dns_records: list[DNSRecord]
    domain: str
    lapsed_at: NotRequired[str]
    """Set if it was verified and no longer is. Its agents cannot send."""
    lapses_at: NotRequired[str]
    """Set while its ownership record is missing: from then on it is no longer verified."""
    last_checked_at: NotRequired[str]
    other_mx: NotRequired[list[str]]
    """Where its MX records pointed at the last check, if not here."""
    primary: bool
    """Always false."""
    receive: bool
    """False if its mail goes elsewhere, and its agents only send."""
    sending_error: NotRequired[str]
    sending_last_checked_at: NotRequired[str]
    sending_ramp: SendingRamp
    sending_status: str
    """none until the domain is verified; then pending, verified (mail is signed) or failed"""
    verification_token: str
    verified: bool
    verified_at: NotRequired[str]


class ExportedMessage(TypedDict):
    agent_email: str
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    attachments: NotRequired[list[AttachmentMeta]]
    """In a list, only with with_attachments=true."""
    authentication: Authentication | None
    automated: str | None
    """auto_reply, bounce, list or notification, if a program wrote it"""
    bcc: NotRequired[list[str]]
    cc: list[str]
    conversation_id: str
    created_at: str
    date: str | None
    """That of its Date header, which its sender chose."""
    deferred_until: NotRequired[str]
    """Set while a cap delays a scheduled send."""
    deleted_at: NotRequired[str]
    delivered_to: str
    delivery_detail: NotRequired[str]
    delivery_status: NotRequired[str]
    """That of the recipient who fared worst."""
    direction: Literal["inbound", "outbound"]
    envelope_from: str | None
    expires_at: str | None
    """Always null: mail is kept until it is deleted."""
    flag_reason: NotRequired[str]
    flagged: NotRequired[bool]
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    from_name: str
    """The name beside header_from. A sender can choose any."""
    header_from: str | None
    id: str
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    preview: str
    """The beginning of the new text, as one line."""
    raw_message: str
    """Empty if its stored content is missing or damaged."""
    read_status: str
    """unread or read; empty on outbound mail"""
    reply_to: list[str]
    review_status: NotRequired[str]
    scheduled_at: NotRequired[str]
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    sent_as: NotRequired[str]
    sent_by: NotRequired[str]
    """On a send that a person made, their address, or person if they are no member."""
    size_bytes: int
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    starred: bool
    state: NotRequired[str]
    """Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."""
    subject: str
    thread_id: str
    """The mail that its headers tie it to. It never changes."""
    to: list[str]
    verified_domain: str | None
    """The sender's domain, if it is proven."""


class ExportedUser(TypedDict):
    created_at: str
    email: str
    id: str
    name: str
    """Always empty."""


class ExtendClaimParams(TypedDict):
    lease_seconds: NotRequired[int]
    """How long the lease lasts from now; by default 300."""


class FieldError(TypedDict):
    location: str
    message: str


class Filters(TypedDict):
    agent_emails: NotRequired[list[str]]
    conversation_ids: NotRequired[list[str]]
    labels: NotRequired[list[str]]


class FinalData(TypedDict):
    allowance_units: int
    credit_units: int
    peak_storage_bytes: int
    period_end: str
    period_start: str
    received: int
    """Incoming messages."""
    units: int
    """Settled: allowance_units and credit_units together."""


class Finding(TypedDict):
    action: NotRequired[str]
    categories: NotRequired[list[Category]]
    detector: NotRequired[str]
    score: NotRequired[float]
    source: str
    """gate, scan, or sender for require_review"""
    summary: NotRequired[str]


class Folder(TypedDict):
    id: str
    messages: int
    name: str
    """Its path, such as Clients/Acme."""
    role: str | None
    """inbox, sent, archive or junk; null on a folder that was made."""
    unread: int
    """Those whose read_status is unread."""


class ForwardMessageParams(TypedDict):
    attachments: NotRequired[list[Attachment]]
    bcc: NotRequired[list[str]]
    cancel_on_reply: NotRequired[bool]
    """Cancel this scheduled send if a person replies in its conversation first."""
    cc: NotRequired[list[str]]
    claim_id: NotRequired[str]
    """Completes this claim on the message. If it is lost, nothing is sent."""
    conversation_id: NotRequired[str]
    headers: NotRequired[dict[str, str]]
    """Custom header fields."""
    html: NotRequired[str]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    reply_to: NotRequired[str | list[str]]
    require_review: NotRequired[bool]
    """Hold it until a person approves it."""
    send_at: NotRequired[str]
    """The earliest time to send, up to 90 days ahead. A past time means now."""
    text: NotRequired[str]
    to: list[str]
    unsubscribe: NotRequired[UnsubscribeOptions]
    wait: NotRequired[Literal["sent"]]
    """Answer once the message is sent or has failed, or after 15 seconds."""


class Gate(TypedDict):
    action: NotRequired[Literal["flag", "review", "block"]]
    allowlist: NotRequired[list[str]]
    policy: NotRequired[Literal["open", "allowlist", "domain"]]


class GateChanges(TypedDict):
    action: NotRequired[Literal["flag", "review", "block"]]
    allowlist: NotRequired[list[str]]
    """The whole list. *@example.com stands for every address there."""
    policy: NotRequired[Literal["open", "allowlist", "domain"]]


class GetAccountMetricsParams(TypedDict):
    bucket: NotRequired[Literal["day"]]
    """Also give each UTC day."""
    end: NotRequired[str]
    """An RFC 3339 time or a UTC day, excluded. By default now."""
    group_by: NotRequired[Literal["agent"]]
    """Also give each agent."""
    start: NotRequired[str]
    """An RFC 3339 time or a UTC day, included. By default 30 days before end, and at most 92."""


class GetAgentMetricsParams(TypedDict):
    end: NotRequired[str]
    """An RFC 3339 time or a UTC day, excluded. By default now."""
    start: NotRequired[str]
    """An RFC 3339 time or a UTC day, included. By default 30 days before end, and at most 92."""


class GetAttachmentParams(TypedDict):
    inline: NotRequired[bool]
    """Also return the bytes, up to 256 KiB."""


class GetAttachmentTextParams(TypedDict):
    charset: NotRequired[str]
    """Read a text file in this charset, such as cp932."""
    hidden_text: NotRequired[bool]
    """Also return what a person would not see."""


class GetConversationParams(TypedDict):
    with_attachments: NotRequired[bool]
    """Also list each message's attachments."""


class GetMessageLifecycleParams(TypedDict):
    cursor: NotRequired[str]
    limit: NotRequired[int]


class GetMessageParams(TypedDict):
    hidden_text: NotRequired[bool]
    """Also return parsed.hidden_text."""
    mark_read: NotRequired[bool]
    """With false, an unread message stays unread."""
    raw: NotRequired[bool]
    """With false, raw_message is null, which is most of a large answer."""


class GetThreadParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class GetUsageParams(TypedDict):
    from_: NotRequired[str]
    """The first UTC day, as YYYY-MM-DD."""
    to: NotRequired[str]
    """The last UTC day, as YYYY-MM-DD."""


class Grant(TypedDict):
    agent_email: NotRequired[str]
    client_id: str
    client_name: str
    """As the client gave it; nothing proves it."""
    created_at: str
    id: str
    last_used_at: NotRequired[str]
    redirect_host: str
    scope: str


class HandOver(TypedDict):
    assignee: NotRequired[str]
    """A member's address, or empty for nobody in particular."""
    note: NotRequired[str]
    """For whoever gets the thread. It is not sent."""


Handover = TypedDict("Handover", {
    "agent_email": "str",
    "assignee": "NotRequired[str]",
    "created_at": "str",
    "from": "str",
    "note": "NotRequired[str]",
    "subject": "str",
    "thread_id": "str",
    "waiting_since": "str | None",
})


class HandoverData(TypedDict):
    agent_email: str
    assignee: NotRequired[str]
    """The member who has it."""
    handler: Literal["agent", "person"]
    """While it is a person, no worker gets the thread's mail."""
    note: NotRequired[str]
    """What was said in handing it over."""
    thread_id: str


class HandoverEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: HandoverData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["thread.handed_over", "thread.handed_back"]


class HandoverPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: HandoverData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["thread.handed_over", "thread.handed_back"]


class HoldReason(TypedDict):
    code: str
    summary: str
    type: str


class Holds(TypedDict):
    on_expiry: NotRequired[Literal["approve", "reject"]]
    suppress_notifications: NotRequired[bool]
    ttl_seconds: NotRequired[int]
    """At most 604800, a week."""


class HoldsChanges(TypedDict):
    on_expiry: NotRequired[Literal["approve", "reject"]]
    suppress_notifications: NotRequired[bool]
    ttl_seconds: NotRequired[int]
    """At most 604800, a week."""


class ImportContactsParams(TypedDict):
    agent_email: NotRequired[str]
    """Enrol the contacts with this agent."""
    contacts: list[ImportRow]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    on_conflict: NotRequired[Literal["merge", "skip"]]
    """What to do with a contact that is there already; merge by default."""
    stage: NotRequired[str]
    """For those who are newly enrolled."""


class ImportResult(TypedDict):
    batch_id: str
    created: int
    failed: int
    results: list[ImportRowResult]
    """In the order of the request."""
    skipped: int
    updated: int


class ImportRow(TypedDict):
    address: str
    display_name: NotRequired[str]
    """A merge keeps the old name if this is left out, and erases it if this is empty."""
    metadata: NotRequired[dict[str, Any]]
    """A merge sets these keys and keeps the others."""


class ImportRowResult(TypedDict):
    address: NotRequired[str]
    code: NotRequired[str]
    """duplicate_in_batch, already_exists, invalid_recipient, invalid_request or contact_limit_reached."""
    enrolled: NotRequired[bool]
    index: int
    message: NotRequired[str]
    status: Literal["created", "updated", "skipped", "failed"]
    suppressed: NotRequired[bool]
    """It is stored, but cannot be written to."""


InboundEmailData = TypedDict("InboundEmailData", {
    "agent_email": "str",
    "approval_expires_at": "NotRequired[str]",
    "attachments": "NotRequired[list[AttachmentMeta]]",
    "authentication": "Authentication | None",
    "automated": "str | None",
    "bounce_type": "NotRequired[str]",
    "cc": "list[str]",
    "conversation_id": "str",
    "deferred_until": "NotRequired[str]",
    "delivered_to": "NotRequired[str]",
    "direction": "str",
    "envelope_from": "str | None",
    "from": "str",
    "header_from": "str | None",
    "junk_reason": "NotRequired[str]",
    "message_id": "str",
    "message_type": "str",
    "note": "NotRequired[str]",
    "policy": "NotRequired[str]",
    "reason": "NotRequired[str]",
    "reason_code": "NotRequired[str]",
    "reason_source": "NotRequired[str]",
    "received_at": "str",
    "reply_to": "list[str]",
    "smtp_detail": "NotRequired[str]",
    "subject": "str",
    "thread_id": "NotRequired[str]",
    "to": "list[str]",
    "verified_domain": "str | None",
})


class InboundEmailEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: InboundEmailData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["email.received", "email.flagged", "email.junked", "email.set_aside", "email.awaits_person"]


class InboundEmailPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: InboundEmailData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["email.received", "email.flagged", "email.junked", "email.set_aside", "email.awaits_person"]


class Info(TypedDict):
    public_url: NotRequired[str]
    shared_domain: str
    slug_registration_enabled: bool
    """Whether agents can be made on the shared domain."""
    version: str


class IssuedKey(TypedDict):
    agent_email: NotRequired[str]
    created_at: str
    expires_at: NotRequired[str]
    id: str
    key: str
    """Shown this once; only its hash is stored."""
    key_prefix: str
    last_used_at: NotRequired[str]
    member: NotRequired[str]
    """The member who made it, and with whom it ends."""
    name: str
    permission: Literal["full", "read", "review"]
    scope: str


class LapseData(TypedDict):
    domain: str
    lapses_at: str
    """It lapses at the first check from this time on that still finds no ownership record."""


class LapseEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: LapseData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["domain.proof_missing", "domain.lapsed"]


class LapsePayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: LapseData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["domain.proof_missing", "domain.lapsed"]


class LimitExceededDetails(TypedDict):
    agent_email: NotRequired[str]
    """Set when the cap is this agent's budget."""
    credits: NotRequired[int]
    """Set when the cap is the account's month: its balance of credits, which was not enough."""
    current: int
    """Usage without the refused request."""
    daily_limit: NotRequired[DailyLimit]
    """Set when the cap is the account's day, and its plan has a sending ramp."""
    limit: int
    plan_code: str
    resets_at: NotRequired[str]
    resource: str
    upgrade_url: str


class Link(TypedDict):
    likely: NotRequired[bool]
    """True for at most one link: the one that seems to sign in or confirm. It does not mean that the link is safe."""
    text: str
    url: str


class ListAccountMessagesParams(TypedDict):
    automated: NotRequired[Literal["true", "false", "auto_reply", "bounce", "list", "notification"]]
    """Whether a program wrote it, or which kind it is."""
    conversation_id: NotRequired[str]
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    deleted: NotRequired[bool]
    """List the trash instead."""
    delivered_to: NotRequired[str]
    """The whole address that it came to, with any +tag."""
    direction: NotRequired[Literal["inbound", "outbound", "all"]]
    """By default inbound; all in a folder, a thread or the trash."""
    filter: NotRequired[str]
    """Comparisons of label, from, subject and created, such as label:a AND created>=2030-01-31."""
    folder: NotRequired[str]
    """A name, or all, which leaves out only junk. By default inbox and sent; all in a search."""
    from_: NotRequired[str]
    """Part of the sender's address."""
    handler: NotRequired[Literal["agent", "person", "all"]]
    """Who answers its thread. By default agent for unread mail and in a wait, and otherwise all."""
    has_attachment: NotRequired[bool]
    has_code: NotRequired[bool]
    """Whether incoming mail holds a likely one-time code."""
    labels: NotRequired[list[str]]
    """Labels that a message must all have."""
    limit: NotRequired[int]
    q: NotRequired[str]
    """As in Gmail: words in any form, \"a phrase\", word*, -word, OR, parentheses, from: to: cc: subject: filename: label: in:FOLDER has:attachment is:unread (by you) is:seen (by a person) is:starred before: after:2030-01-31. Looks in names, subject, body and attachments."""
    read_status: NotRequired[Literal["unread", "read", "all"]]
    """By default unread for inbound mail; all in a search, a folder, a thread or the trash."""
    seen: NotRequired[bool]
    """Whether a person has read it."""
    since: NotRequired[str]
    """An RFC 3339 time, included."""
    sort: NotRequired[Literal["asc", "desc", "relevance"]]
    """By default desc: newest first. relevance needs q."""
    starred: NotRequired[bool]
    subject_contains: NotRequired[str]
    thread_id: NotRequired[str]
    to: NotRequired[str]
    """Part of an address in To, Cc or Bcc."""
    until: NotRequired[str]
    """An RFC 3339 time, excluded."""
    with_attachments: NotRequired[bool]
    """Also list each message's attachments."""


class ListAgentBlockedSendersParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListAgentSuppressionsParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListAgentsParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    deleted: NotRequired[bool]
    """List the trash instead."""
    limit: NotRequired[int]


class ListApiKeysParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListBlockedSendersParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListCapturedParams(TypedDict):
    agent_email: NotRequired[str]
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]
    message_id: NotRequired[str]
    since: NotRequired[str]
    """An RFC 3339 time, included."""
    to: NotRequired[str]
    """The recipient's whole address."""
    until: NotRequired[str]
    """An RFC 3339 time, excluded."""


class ListContactsParams(TypedDict):
    created_after: NotRequired[str]
    """An RFC 3339 time, excluded."""
    created_before: NotRequired[str]
    """An RFC 3339 time, excluded."""
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    import_batch_id: NotRequired[str]
    limit: NotRequired[int]
    q: NotRequired[str]
    """Any part of the address or the name."""
    source: NotRequired[str]
    """manual or import."""


class ListConversationsParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]
    since: NotRequired[str]
    """An RFC 3339 time, included."""
    until: NotRequired[str]
    """An RFC 3339 time, excluded."""


class ListCreditsParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListDomainsParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListDraftsParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]
    q: NotRequired[str]
    """A search, as in a list of messages."""


class ListEventsParams(TypedDict):
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]
    message_id: NotRequired[str]
    since: NotRequired[str]
    """An RFC 3339 time, included."""
    type: NotRequired[str]
    until: NotRequired[str]
    """An RFC 3339 time, excluded."""


class ListHandoversParams(TypedDict):
    assignee: NotRequired[str]
    """A member's address, or none."""
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListMailboxesParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListMembersParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListMessagesParams(TypedDict):
    automated: NotRequired[Literal["true", "false", "auto_reply", "bounce", "list", "notification"]]
    """Whether a program wrote it, or which kind it is."""
    conversation_id: NotRequired[str]
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    deleted: NotRequired[bool]
    """List the trash instead."""
    delivered_to: NotRequired[str]
    """The whole address that it came to, with any +tag."""
    direction: NotRequired[Literal["inbound", "outbound", "all"]]
    """By default inbound; all in a folder, a thread or the trash."""
    filter: NotRequired[str]
    """Comparisons of label, from, subject and created, such as label:a AND created>=2030-01-31."""
    folder: NotRequired[str]
    """A name, or all, which leaves out only junk. By default inbox and sent; all in a search."""
    from_: NotRequired[str]
    """Part of the sender's address."""
    handler: NotRequired[Literal["agent", "person", "all"]]
    """Who answers its thread. By default agent for unread mail and in a wait, and otherwise all."""
    has_attachment: NotRequired[bool]
    has_code: NotRequired[bool]
    """Whether incoming mail holds a likely one-time code."""
    labels: NotRequired[list[str]]
    """Labels that a message must all have."""
    limit: NotRequired[int]
    q: NotRequired[str]
    """As in Gmail: words in any form, \"a phrase\", word*, -word, OR, parentheses, from: to: cc: subject: filename: label: in:FOLDER has:attachment is:unread (by you) is:seen (by a person) is:starred before: after:2030-01-31. Looks in names, subject, body and attachments."""
    read_status: NotRequired[Literal["unread", "read", "all"]]
    """By default unread for inbound mail; all in a search, a folder, a thread or the trash."""
    seen: NotRequired[bool]
    """Whether a person has read it."""
    since: NotRequired[str]
    """An RFC 3339 time, included."""
    sort: NotRequired[Literal["asc", "desc", "relevance"]]
    """By default desc: newest first. relevance needs q."""
    starred: NotRequired[bool]
    subject_contains: NotRequired[str]
    thread_id: NotRequired[str]
    to: NotRequired[str]
    """Part of an address in To, Cc or Bcc."""
    until: NotRequired[str]
    """An RFC 3339 time, excluded."""
    wait: NotRequired[int]
    """If nothing matches, wait up to this many seconds until something does."""
    with_attachments: NotRequired[bool]
    """Also list each message's attachments."""


class ListOutreachContactsParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    last_outbound_before: NotRequired[str]
    """An RFC 3339 time, included. It also matches those never written to."""
    limit: NotRequired[int]
    next_action_before: NotRequired[str]
    """An RFC 3339 time, included, or now."""
    replied: NotRequired[bool]
    stage: NotRequired[str]
    suppressed: NotRequired[bool]


class ListOwnChangesParams(TypedDict):
    action: NotRequired[str]
    """An action, or the part of some before the dot, such as review."""
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]
    since: NotRequired[str]
    """An RFC 3339 time, included."""
    subject: NotRequired[str]
    until: NotRequired[str]
    """An RFC 3339 time, excluded."""


class ListReviewsParams(TypedDict):
    agent_email: NotRequired[str]
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    direction: NotRequired[Literal["inbound", "outbound"]]
    limit: NotRequired[int]


class ListScheduledMessagesParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListStarterTemplatesParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListStatementsParams(TypedDict):
    by_agent: NotRequired[bool]
    """In CSV, a row for each agent rather than for each statement."""
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    final: NotRequired[bool]
    """Leave out those that are still open."""
    format: NotRequired[Literal["json", "csv"]]
    """CSV holds every page."""
    from_: NotRequired[str]
    """The first UTC day, as YYYY-MM-DD, on which a period's last day may fall."""
    limit: NotRequired[int]
    to: NotRequired[str]
    """The last such day."""


class ListSuppressionsParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListTemplatesParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class ListThreadsParams(TypedDict):
    automated: NotRequired[Literal["true", "false", "auto_reply", "bounce", "list", "notification"]]
    """Whether a program wrote it, or which kind it is."""
    conversation_id: NotRequired[str]
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    deleted: NotRequired[bool]
    """List the trash instead."""
    delivered_to: NotRequired[str]
    """The whole address that it came to, with any +tag."""
    direction: NotRequired[Literal["inbound", "outbound", "all"]]
    """By default inbound; all in a folder, a thread or the trash."""
    filter: NotRequired[str]
    """Comparisons of label, from, subject and created, such as label:a AND created>=2030-01-31."""
    folder: NotRequired[str]
    """A name, or all, which leaves out only junk. By default inbox and sent; all in a search."""
    from_: NotRequired[str]
    """Part of the sender's address."""
    handler: NotRequired[Literal["agent", "person", "all"]]
    """Who answers its thread. By default agent for unread mail and in a wait, and otherwise all."""
    has_attachment: NotRequired[bool]
    has_code: NotRequired[bool]
    """Whether incoming mail holds a likely one-time code."""
    labels: NotRequired[list[str]]
    """Labels that a message must all have."""
    limit: NotRequired[int]
    q: NotRequired[str]
    """As in Gmail: words in any form, \"a phrase\", word*, -word, OR, parentheses, from: to: cc: subject: filename: label: in:FOLDER has:attachment is:unread (by you) is:seen (by a person) is:starred before: after:2030-01-31. Looks in names, subject, body and attachments."""
    read_status: NotRequired[Literal["unread", "read", "all"]]
    """By default unread for inbound mail; all in a search, a folder, a thread or the trash."""
    seen: NotRequired[bool]
    """Whether a person has read it."""
    since: NotRequired[str]
    """An RFC 3339 time, included."""
    sort: NotRequired[Literal["asc", "desc", "relevance"]]
    """By default desc: newest first. relevance needs q."""
    starred: NotRequired[bool]
    subject_contains: NotRequired[str]
    thread_id: NotRequired[str]
    to: NotRequired[str]
    """Part of an address in To, Cc or Bcc."""
    until: NotRequired[str]
    """An RFC 3339 time, excluded."""
    with_attachments: NotRequired[bool]
    """Also list each message's attachments."""


class ListWebhookDeliveriesParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]
    status: NotRequired[Literal["pending", "delivered", "failed"]]


class ListWebhooksParams(TypedDict):
    cursor: NotRequired[str]
    """next_cursor of the page before."""
    limit: NotRequired[int]


class Mailbox(TypedDict):
    aliases: list[str]
    auth: str
    """password or oauth"""
    created_at: str
    email: str
    folders: Literal["all", "inbox"]
    history_since: str | None
    """Null if only the mail that came after connecting was asked for."""
    imap_url: str
    last_error: str | None
    """Why it is not active."""
    last_synced_at: str | None
    """When it was last seen to hold nothing new, to the minute."""
    max_sends_minute: int
    """The pace at which copies go to its SMTP server."""
    organize: bool
    """Whether changes made here reach the mailbox."""
    progress: Progress
    smtp_url: str
    status: str
    """active, paused, unreachable or login_failed"""
    stuck_messages: int
    """How many messages have failed to import for over a minute. They are still being tried."""
    username: str


class MailboxRefusedEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: Refusal
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["mailbox.change_refused"]


class MailboxRefusedPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: Refusal
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["mailbox.change_refused"]


class MailboxSkippedEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: SkippedData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["mailbox.message_skipped"]


class MailboxSkippedPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: SkippedData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["mailbox.message_skipped"]


class MailboxStatusEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: StatusData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["mailbox.status_changed"]


class MailboxStatusPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: StatusData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["mailbox.status_changed"]


class Member(TypedDict):
    created_at: str
    email: str
    joined_at: str | None
    """When they first signed in. Until then they are mailed only fixed words."""
    role: Literal["admin", "reviewer", "reader"]


class MessageSummary(TypedDict):
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    attachments: NotRequired[list[AttachmentMeta]]
    """In a list, only with with_attachments=true."""
    automated: str | None
    """auto_reply, bounce, list or notification, if a program wrote it"""
    cc: list[str]
    conversation_id: str
    created_at: str
    date: str | None
    """That of its Date header, which its sender chose."""
    deferred_until: NotRequired[str]
    """Set while a cap delays a scheduled send."""
    deleted_at: NotRequired[str]
    delivered_to: str
    delivery_detail: NotRequired[str]
    delivery_status: NotRequired[str]
    """That of the recipient who fared worst."""
    direction: Literal["inbound", "outbound"]
    envelope_from: str | None
    flag_reason: NotRequired[str]
    flagged: NotRequired[bool]
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    from_name: str
    """The name beside header_from. A sender can choose any."""
    header_from: str | None
    id: str
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    preview: str
    """The beginning of the new text, as one line."""
    read_status: str
    """unread or read; empty on outbound mail"""
    reply_to: list[str]
    review_status: NotRequired[str]
    scheduled_at: NotRequired[str]
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    sent_as: NotRequired[str]
    sent_by: NotRequired[str]
    """On a send that a person made, their address, or person if they are no member."""
    size_bytes: int
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    starred: bool
    state: NotRequired[str]
    """Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."""
    subject: str
    thread_id: str
    """The mail that its headers tie it to. It never changes."""
    to: list[str]
    verified_domain: str | None
    """The sender's domain, if it is proven."""


class MessageView(TypedDict):
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    approval_expires_at: NotRequired[str]
    attachments: list[AttachmentMeta]
    authentication: Authentication | None
    automated: str | None
    """auto_reply, bounce, list or notification, if a program wrote it"""
    bcc: NotRequired[list[str]]
    body: NotRequired[UnapprovedBody]
    """Set on a send that is held or was rejected."""
    cc: list[str]
    conversation_id: str
    created_at: str
    date: str | None
    """That of its Date header, which its sender chose."""
    deferred_until: NotRequired[str]
    """Set while a cap delays a scheduled send."""
    deleted_at: NotRequired[str]
    delivered_to: str
    delivery_detail: NotRequired[str]
    delivery_status: NotRequired[str]
    """That of the recipient who fared worst."""
    direction: Literal["inbound", "outbound"]
    envelope_from: str | None
    flag_reason: NotRequired[str]
    flagged: NotRequired[bool]
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    from_name: str
    """The name beside header_from. A sender can choose any."""
    header_from: str | None
    headers: NotRequired[dict[str, str]]
    """On outbound mail, the custom header fields that it was given."""
    hold_reason: NotRequired[HoldReason]
    id: str
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    note: NotRequired[str]
    """What a person said in giving it back to the agent, such as why its reply was rejected."""
    parsed: NotRequired[Parsed]
    preview: str
    """The beginning of the new text, as one line."""
    protection: NotRequired[list[Finding]]
    """What the gates and scans noticed."""
    raw_message: str | None
    """Null on a send that is held or was rejected, and with raw=false."""
    read_status: str
    """unread or read; empty on outbound mail"""
    received_via: NotRequired[Via]
    """On inbound mail, how it arrived."""
    recipients: NotRequired[list[RecipientStatus]]
    """On outbound mail, how each recipient stands."""
    rejection_reason: NotRequired[str]
    reply_to: list[str]
    review_status: NotRequired[str]
    scheduled_at: NotRequired[str]
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    sent_as: NotRequired[str]
    sent_by: NotRequired[str]
    """On a send that a person made, their address, or person if they are no member."""
    size_bytes: int
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    starred: bool
    state: NotRequired[str]
    """Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."""
    subject: str
    thread_id: str
    """The mail that its headers tie it to. It never changes."""
    to: list[str]
    verified_domain: str | None
    """The sender's domain, if it is proven."""


class MetricsBucket(TypedDict):
    day: str
    """YYYY-MM-DD"""
    rates: MetricsRates
    summary: MetricsSummary


class MetricsCounter(TypedDict):
    messages: int
    observations: int
    """One for each recipient and attempt."""
    outcome: str
    reason_code: str
    retryable: bool
    stage: str


class MetricsRates(TypedDict):
    bounce_rate: float | None
    """All three kinds, of submitted less loopback."""
    complaint_rate: float | None
    """Of delivered."""
    delivered_rate: float | None
    """Of accepted less loopback."""
    suppression_block_rate: float | None
    """Of accepted less loopback."""


class MetricsSummary(TypedDict):
    accepted: int
    """Sends, held and scheduled ones included."""
    bounced_hard: int
    bounced_soft: int
    bounced_undetermined: int
    complained: int
    delivered: int
    """Sends of which a provider or a report says that they arrived."""
    dmarc_error: int
    dmarc_fail: int
    dmarc_none: int
    dmarc_pass: int
    loopback: int
    """Submitted sends whose recipients are all agents on this server."""
    received: int
    """Incoming messages, junk and held or blocked mail included."""
    review_approved: int
    review_expired_approved: int
    review_expired_rejected: int
    review_held: int
    review_rejected: int
    send_failed: int
    """Sends that were refused, given up or cancelled for a recipient."""
    submitted: int
    """Sends that have left for a recipient."""
    suppressed: int
    """Sends with a recipient who was suppressed while they waited."""


OutboundEmailData = TypedDict("OutboundEmailData", {
    "agent_email": "str",
    "approval_expires_at": "NotRequired[str]",
    "bcc": "list[str]",
    "bounce_type": "NotRequired[str]",
    "cc": "list[str]",
    "conversation_id": "str",
    "deferred_until": "NotRequired[str]",
    "delivered_to": "NotRequired[str]",
    "direction": "str",
    "edited": "bool",
    "from": "str",
    "message_id": "str",
    "message_type": "str",
    "method": "str",
    "note": "NotRequired[str]",
    "policy": "NotRequired[str]",
    "reason": "NotRequired[str]",
    "reason_code": "NotRequired[str]",
    "reason_source": "NotRequired[str]",
    "recipients": "NotRequired[list[RecipientStatus]]",
    "scheduled_at": "NotRequired[str]",
    "smtp_detail": "NotRequired[str]",
    "subject": "str",
    "thread_id": "NotRequired[str]",
    "to": "list[str]",
})


class OutboundEmailEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: OutboundEmailData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["email.sent", "email.failed", "email.deferred", "email.delivered", "email.bounced", "email.complained"]


class OutboundEmailPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: OutboundEmailData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["email.sent", "email.failed", "email.deferred", "email.delivered", "email.bounced", "email.complained"]


class Outreach(TypedDict):
    address: str
    agent_email: str
    contact: Person
    created_at: str
    etag: str
    """Changes with each write, and with each message that is counted. If-Match takes it."""
    first_outbound_at: str | None
    inbound_count: int
    """The contact's messages that passed DMARC, without automatic replies and junk."""
    last_conversation_id: NotRequired[str]
    last_inbound_at: str | None
    last_outbound_at: str | None
    metadata: dict[str, Any]
    next_action_at: str | None
    outbound_count: int
    """Messages that have left for the contact, in To, Cc or Bcc."""
    replied: bool
    """Whether last_inbound_at is later than first_outbound_at."""
    stage: str
    suppressed: bool
    """On the account's list or the agent's."""
    suppression_reason: NotRequired[str]
    suppression_source: NotRequired[str]
    updated_at: str


class Overview(TypedDict):
    agent_email: NotRequired[str]
    captures_mail: NotRequired[bool]
    """Set on a test server, where mail to the outside is captured and never delivered."""
    credits: int
    """Prepaid units left, for when the month's allowance is spent."""
    daily_limit: NotRequired[DailyLimit]
    """Set if the plan has a sending ramp."""
    limits: Caps
    month_resets_at: str
    """The end of the present billing period."""
    not_covered: NotRequired[str]
    """Which mail of a connected mailbox is not here, in words for a model."""
    notice_problem: NotRequired[str]
    """Why no notice of held mail can reach the owner's address, if none can. Agent keys are not told."""
    outbound_scan: NotRequired[Literal["low", "medium", "high"]]
    """Set if the plan has outgoing mail screened at least this strictly."""
    permission: Literal["full", "read", "review"]
    """What the key may do."""
    plan_code: str
    read_only: NotRequired[bool]
    """True while it is suspended."""
    scope: str
    sending_access: NotRequired[SendingAccess]
    """Set if the plan needs the operator's approval for mail to the outside."""
    status: Literal["active", "suspended"]
    suspension: NotRequired[Suspension]
    """Since when and why, while it is suspended."""
    upgrade_url: str
    usage: Usage
    user: User


class PageAPIKey(TypedDict):
    items: list[APIKey]
    next_cursor: str | None
    """Null on the last page."""


class PageAccountMessage(TypedDict):
    items: list[AccountMessage]
    next_cursor: str | None
    """Null on the last page."""
    not_covered: NotRequired[str]
    """Which mail of a connected mailbox is not here, in words for a model. Lists have it when they search."""


class PageAgent(TypedDict):
    items: list[Agent]
    next_cursor: str | None
    """Null on the last page."""


class PageBlockedSender(TypedDict):
    items: list[BlockedSender]
    next_cursor: str | None
    """Null on the last page."""


class PageCapturedCopy(TypedDict):
    items: list[CapturedCopy]
    next_cursor: str | None
    """Null on the last page."""


class PageChange(TypedDict):
    items: list[Change]
    next_cursor: str | None
    """Null on the last page."""


class PageContact(TypedDict):
    items: list[Contact]
    next_cursor: str | None
    """Null on the last page."""


class PageConversation(TypedDict):
    items: list[Conversation]
    next_cursor: str | None
    """Null on the last page."""


class PageDelivery(TypedDict):
    items: list[Delivery]
    next_cursor: str | None
    """Null on the last page."""


class PageDomain(TypedDict):
    items: list[Domain]
    next_cursor: str | None
    """Null on the last page."""


class PageDraftSummary(TypedDict):
    items: list[DraftSummary]
    next_cursor: str | None
    """Null on the last page."""


class PageEvent(TypedDict):
    items: list[Event]
    next_cursor: str | None
    """Null on the last page."""


class PageFolder(TypedDict):
    items: list[Folder]
    next_cursor: str | None
    """Null on the last page."""


class PageHandover(TypedDict):
    items: list[Handover]
    next_cursor: str | None
    """Null on the last page."""


class PageMailbox(TypedDict):
    items: list[Mailbox]
    next_cursor: str | None
    """Null on the last page."""


class PageMember(TypedDict):
    items: list[Member]
    next_cursor: str | None
    """Null on the last page."""


class PageMessageSummary(TypedDict):
    items: list[MessageSummary]
    next_cursor: str | None
    """Null on the last page."""
    not_covered: NotRequired[str]
    """Which mail of a connected mailbox is not here, in words for a model. Lists have it when they search."""


class PageOutreach(TypedDict):
    items: list[Outreach]
    next_cursor: str | None
    """Null on the last page."""


class PageReview(TypedDict):
    items: list[Review]
    next_cursor: str | None
    """Null on the last page."""


class PageScheduledMessage(TypedDict):
    items: list[ScheduledMessage]
    next_cursor: str | None
    """Null on the last page."""


class PageStarter(TypedDict):
    items: list[Starter]
    next_cursor: str | None
    """Null on the last page."""


class PageStatement(TypedDict):
    items: list[Statement]
    next_cursor: str | None
    """Null on the last page."""


class PageSuppression(TypedDict):
    items: list[Suppression]
    next_cursor: str | None
    """Null on the last page."""


class PageTemplateSummary(TypedDict):
    items: list[TemplateSummary]
    next_cursor: str | None
    """Null on the last page."""


class PageThread(TypedDict):
    items: list[Thread]
    next_cursor: str | None
    """Null on the last page."""
    not_covered: NotRequired[str]
    """Which mail of a connected mailbox is not here, in words for a model. Lists have it when they search."""


class PageTransition(TypedDict):
    items: list[Transition]
    next_cursor: str | None
    """Null on the last page."""


class PageWebhook(TypedDict):
    items: list[Webhook]
    next_cursor: str | None
    """Null on the last page."""


class Parsed(TypedDict):
    codes: list[str]
    """Likely one-time codes, best first."""
    full_text: str
    """The whole body."""
    hidden_text: NotRequired[str]
    """What the HTML holds but a person would not see; with hidden_text=true."""
    html: NotRequired[str]
    links: list[Link]
    text: str
    """The new text, without quoted history."""
    truncated: bool


class PartError(TypedDict):
    message: str
    part: str
    """subject, text or html"""


class PayloadTooLargeDetails(TypedDict):
    actual_bytes: int
    filename: NotRequired[str]
    max_bytes: int
    scope: str


class Person(TypedDict):
    address: str
    display_name: str
    metadata: dict[str, Any]


class Progress(TypedDict):
    complete: bool
    """True once all the mail that was asked for has been listed, and none of it waits."""
    imported: int
    """The mailbox's messages that are here. One that is in two folders counts twice."""
    pending_changes: int
    """Messages, folders and drafts whose changes have yet to reach the mailbox."""
    refused_changes: list[Refusal]
    """The last 10, newest first."""
    remaining: int
    """Those that have been listed and wait their turn."""
    unreadable_folders: list[str]
    """Each is a folder's path, and why."""


class Protection(TypedDict):
    holds: Holds
    inbound: Direction
    outbound: Direction


class ProtectionEvent(TypedDict):
    action: str
    agent_email: str
    created_at: str
    detector: NotRequired[str]
    direction: str
    id: str
    message_id: str
    reason: str
    source: str


class PutAgentProtectionParams(TypedDict):
    holds: Holds
    inbound: Direction
    outbound: Direction


class PutBudgetParams(TypedDict):
    max_messages_day: NotRequired[int | None]
    max_messages_month: NotRequired[int | None]


class RecipientStatus(TypedDict):
    address: str
    captured: NotRequired[bool]
    """Set if its copy is captured by --relay capture://, and never delivered."""
    detail: NotRequired[str]
    status: str


class RedeliverEventParams(TypedDict):
    webhook_id: NotRequired[str]
    """By default, every webhook that the event matched."""


class Redelivery(TypedDict):
    deliveries: NotRequired[list[RedeliveryTarget]]
    delivery_id: NotRequired[str]
    event_id: str
    status: str
    """pending for one webhook, scheduled for all"""
    webhook_id: NotRequired[str]


class RedeliveryTarget(TypedDict):
    delivery_id: NotRequired[str]
    reason: NotRequired[str]
    status: str
    """pending or skipped"""
    webhook_id: str


class Refusal(TypedDict):
    agent_email: str
    ids: list[str]
    """The messages, folder or draft. A message is as it was again, unless the reason says otherwise. A draft is only here."""
    reason: str
    refused_at: str


class RegisterDomainParams(TypedDict):
    domain: str
    receive: NotRequired[bool]
    """False if its mail goes elsewhere: it is then verified without an MX record, and its agents only send. At first true."""


class RejectResult(TypedDict):
    message_id: str
    rejection_reason: NotRequired[str]
    status: str


class RejectReviewParams(TypedDict):
    handler: NotRequired[Literal["agent", "person"]]
    """Who is to answer instead: the agent, which gets the message again with the reason, or a person, who gets its thread. By default nobody."""
    reason: NotRequired[str]


class ReleaseClaimParams(TypedDict):
    delay_seconds: NotRequired[int]
    """How long until it can be claimed again. Its conversation waits too."""


class ReplyToMessageParams(TypedDict):
    allow_automated: NotRequired[bool]
    """Reply even to an automatic reply or a bounce."""
    attachments: NotRequired[list[Attachment]]
    bcc: NotRequired[list[str]]
    cancel_on_reply: NotRequired[bool]
    """Cancel this scheduled send if a person replies in its conversation first."""
    cc: NotRequired[list[str]]
    claim_id: NotRequired[str]
    """Completes this claim on the message. If it is lost, nothing is sent."""
    conversation_id: NotRequired[str]
    hand_over: NotRequired[HandOver]
    """Also gives the thread to a person."""
    headers: NotRequired[dict[str, str]]
    """Custom header fields."""
    html: NotRequired[str]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    keep_waiting: NotRequired[bool]
    """Only acknowledge: the message still waits for an answer."""
    quote_history: NotRequired[bool]
    """Quote the original below the reply."""
    reply_all: NotRequired[bool]
    reply_to: NotRequired[str | list[str]]
    require_review: NotRequired[bool]
    """Hold it until a person approves it."""
    send_at: NotRequired[str]
    """The earliest time to send, up to 90 days ahead. A past time means now."""
    text: NotRequired[str]
    unsubscribe: NotRequired[UnsubscribeOptions]
    wait: NotRequired[Literal["sent"]]
    """Answer once the message is sent or has failed, or after 15 seconds."""


class RequestSendingAccessParams(TypedDict):
    expected_daily_volume: int
    recipients: str
    """Who will get it, and why they expect it."""
    use_case: str
    """What the account will send."""


class RescheduleMessageParams(TypedDict):
    send_at: str | None
    """Up to 90 days ahead. Null or a past time sends it now."""


class RetryAfterDetails(TypedDict):
    retry_after_seconds: int


class Review(TypedDict):
    agent_email: str
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    approval_expires_at: NotRequired[str]
    attachments: NotRequired[list[AttachmentMeta]]
    """In a list, only with with_attachments=true."""
    automated: str | None
    """auto_reply, bounce, list or notification, if a program wrote it"""
    bcc: NotRequired[list[str]]
    cc: list[str]
    conversation_id: str
    created_at: str
    date: str | None
    """That of its Date header, which its sender chose."""
    deferred_until: NotRequired[str]
    """Set while a cap delays a scheduled send."""
    deleted_at: NotRequired[str]
    delivered_to: str
    delivery_detail: NotRequired[str]
    delivery_status: NotRequired[str]
    """That of the recipient who fared worst."""
    direction: Literal["inbound", "outbound"]
    envelope_from: str | None
    flag_reason: NotRequired[str]
    flagged: NotRequired[bool]
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    from_name: str
    """The name beside header_from. A sender can choose any."""
    header_from: str | None
    hold_reason: NotRequired[HoldReason]
    id: str
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    preview: str
    """The beginning of the new text, as one line."""
    read_status: str
    """unread or read; empty on outbound mail"""
    reply_to: list[str]
    review_status: NotRequired[str]
    scheduled_at: NotRequired[str]
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    sent_as: NotRequired[str]
    sent_by: NotRequired[str]
    """On a send that a person made, their address, or person if they are no member."""
    size_bytes: int
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    starred: bool
    state: NotRequired[str]
    """Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."""
    subject: str
    thread_id: str
    """The mail that its headers tie it to. It never changes."""
    to: list[str]
    units: int
    """What approving it unedited costs."""
    verified_domain: str | None
    """The sender's domain, if it is proven."""


class ReviewDetail(TypedDict):
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    approval_expires_at: NotRequired[str]
    attachments: list[AttachmentMeta]
    authentication: Authentication | None
    automated: str | None
    """auto_reply, bounce, list or notification, if a program wrote it"""
    bcc: NotRequired[list[str]]
    body: NotRequired[UnapprovedBody]
    """Set on a send that is held or was rejected."""
    cc: list[str]
    conversation_id: str
    created_at: str
    date: str | None
    """That of its Date header, which its sender chose."""
    deferred_until: NotRequired[str]
    """Set while a cap delays a scheduled send."""
    deleted_at: NotRequired[str]
    delivered_to: str
    delivery_detail: NotRequired[str]
    delivery_status: NotRequired[str]
    """That of the recipient who fared worst."""
    direction: Literal["inbound", "outbound"]
    envelope_from: str | None
    flag_reason: NotRequired[str]
    flagged: NotRequired[bool]
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    from_name: str
    """The name beside header_from. A sender can choose any."""
    handler: Literal["agent", "person"]
    """Who has its thread now."""
    header_from: str | None
    headers: NotRequired[dict[str, str]]
    """On outbound mail, the custom header fields that it was given."""
    hold_reason: NotRequired[HoldReason]
    id: str
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    later: NotRequired[list[ThreadMessage]]
    """While it is held, the last 20 that came after it."""
    note: NotRequired[str]
    """What a person said in giving it back to the agent, such as why its reply was rejected."""
    parsed: NotRequired[Parsed]
    preview: str
    """The beginning of the new text, as one line."""
    protection: NotRequired[list[Finding]]
    """What the gates and scans noticed."""
    raw_message: str | None
    """Null on a send that is held or was rejected, and with raw=false."""
    read_status: str
    """unread or read; empty on outbound mail"""
    received_via: NotRequired[Via]
    """On inbound mail, how it arrived."""
    recipients: NotRequired[list[RecipientStatus]]
    """On outbound mail, how each recipient stands."""
    rejection_reason: NotRequired[str]
    reply_to: list[str]
    review_status: NotRequired[str]
    scheduled_at: NotRequired[str]
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    sent_as: NotRequired[str]
    sent_by: NotRequired[str]
    """On a send that a person made, their address, or person if they are no member."""
    size_bytes: int
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    starred: bool
    state: NotRequired[str]
    """Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."""
    subject: str
    thread: list[ThreadMessage]
    """The last 20 messages of its thread before it, oldest first."""
    thread_id: str
    """The mail that its headers tie it to. It never changes."""
    to: list[str]
    verified_domain: str | None
    """The sender's domain, if it is proven."""


class RotateWebhookSecretParams(TypedDict):
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""


class RotatedSecret(TypedDict):
    previous_secret_expires_at: str
    """Until then every delivery is signed with both."""
    signing_secret: str
    """Shown this once."""


class SPFResult(TypedDict):
    aligned: bool | None
    detail: NotRequired[str]
    domain: str | None
    status: Literal["pass", "fail", "none", "neutral", "softfail", "temperror", "permerror"]


class Scan(TypedDict):
    sensitivity: NotRequired[Literal["off", "low", "medium", "high"]]


class ScanChanges(TypedDict):
    sensitivity: NotRequired[Literal["off", "low", "medium", "high"]]


class ScheduledMessage(TypedDict):
    agent_email: str
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    attachments: NotRequired[list[AttachmentMeta]]
    """In a list, only with with_attachments=true."""
    automated: str | None
    """auto_reply, bounce, list or notification, if a program wrote it"""
    cc: list[str]
    conversation_id: str
    created_at: str
    date: str | None
    """That of its Date header, which its sender chose."""
    deferred_until: NotRequired[str]
    """Set while a cap delays a scheduled send."""
    deleted_at: NotRequired[str]
    delivered_to: str
    delivery_detail: NotRequired[str]
    delivery_status: NotRequired[str]
    """That of the recipient who fared worst."""
    direction: Literal["inbound", "outbound"]
    envelope_from: str | None
    flag_reason: NotRequired[str]
    flagged: NotRequired[bool]
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    from_name: str
    """The name beside header_from. A sender can choose any."""
    header_from: str | None
    id: str
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    preview: str
    """The beginning of the new text, as one line."""
    read_status: str
    """unread or read; empty on outbound mail"""
    reply_to: list[str]
    review_status: NotRequired[str]
    scheduled_at: NotRequired[str]
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    sent_as: NotRequired[str]
    sent_by: NotRequired[str]
    """On a send that a person made, their address, or person if they are no member."""
    size_bytes: int
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    starred: bool
    state: NotRequired[str]
    """Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."""
    subject: str
    thread_id: str
    """The mail that its headers tie it to. It never changes."""
    to: list[str]
    verified_domain: str | None
    """The sender's domain, if it is proven."""


class SendDraftParams(TypedDict):
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    require_review: NotRequired[bool]
    """Hold it until a person approves it."""
    send_at: NotRequired[str]
    """In place of the draft's own."""
    wait: NotRequired[Literal["sent"]]
    """Answer once the message is sent or has failed, or after 15 seconds."""


class SendMessageParams(TypedDict):
    attachments: NotRequired[list[Attachment]]
    bcc: NotRequired[list[str]]
    cancel_on_reply: NotRequired[bool]
    """Cancel this scheduled send if a person replies in its conversation first."""
    cc: NotRequired[list[str]]
    conversation_id: NotRequired[str]
    headers: NotRequired[dict[str, str]]
    """Custom header fields."""
    html: NotRequired[str]
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    reply_to: NotRequired[str | list[str]]
    require_review: NotRequired[bool]
    """Hold it until a person approves it."""
    send_at: NotRequired[str]
    """The earliest time to send, up to 90 days ahead. A past time means now."""
    subject: NotRequired[str]
    template_alias: NotRequired[str]
    template_data: NotRequired[dict[str, Any]]
    template_id: NotRequired[str]
    text: NotRequired[str]
    to: list[str]
    unsubscribe: NotRequired[UnsubscribeOptions]
    wait: NotRequired[Literal["sent"]]
    """Answer once the message is sent or has failed, or after 15 seconds."""


class SendResult(TypedDict):
    approval_expires_at: NotRequired[str]
    captured: NotRequired[bool]
    """Set if its copies for the outside are captured by --relay capture://, and never delivered."""
    edited: NotRequired[bool]
    message_id: str
    method: NotRequired[str]
    """smtp, or loopback for a self-send"""
    note: NotRequired[str]
    """Says in words that a scheduled, held or captured message has not been sent."""
    recipients: NotRequired[list[RecipientStatus]]
    """Once it has ended. It is sent if any recipient was."""
    scheduled_at: NotRequired[str]
    sent_as: NotRequired[str]
    status: str
    """accepted, scheduled or pending_review (202); sent, failed or review_approved (200)"""
    warnings: NotRequired[list[Warning]]
    """What the send asked for and will go without, as things stand when it is accepted."""


class SendingAccess(TypedDict):
    available_unlocks: list[str]
    """Always operator_approval."""
    enforcement_applies: bool
    """Always true: it is left out otherwise."""
    owner_recipient_verified: bool
    """Whether it may write to its owner's address meanwhile."""
    paid_external_sending_entitled: bool
    """Always false."""
    shared_external_approved: bool
    """Whether the operator has let it write to the outside."""


class SendingAccessDetails(TypedDict):
    allowed_recipients: list[str]
    """same_account_agents, and verified_owner_email."""


class SendingData(TypedDict):
    domain: str
    reason: NotRequired[str]
    sending_status: str


class SendingEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: SendingData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["domain.sending_verified", "domain.sending_failed"]


class SendingPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: SendingData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["domain.sending_verified", "domain.sending_failed"]


class SendingRamp(TypedDict):
    active_days: int
    daily_recipient_limit: int
    ramp_days: int
    recipients_used_today: int
    status: str
    """account_managed if the account has a daily_limit, and otherwise inactive."""


class SetOutreachContactParams(TypedDict):
    if_match: NotRequired[str]
    """An etag that was read. If there has been a change since, nothing is written."""
    metadata: NotRequired[dict[str, Any]]
    """The agent's own, apart from the contact's. It is replaced whole."""
    next_action_at: NotRequired[str | None]
    """When contact.due is to fire. Null clears it."""
    stage: NotRequired[str]
    """Any text."""


class SkippedData(TypedDict):
    agent_email: str
    arrived_at: str
    """If the server does not say, when it was first asked for."""
    folder: str
    """Its path in the mailbox."""
    reason: str
    retrying: bool
    """True if it is tried again for as long as it is in its folder."""
    size_bytes: int
    """0 if the server does not say."""
    uid: int


class Starter(TypedDict):
    alias: str
    description: str
    name: str
    subject: str
    variables: list[Variable]
    version: str


class StarterDetail(TypedDict):
    alias: str
    description: str
    html: str
    name: str
    subject: str
    text: str
    variables: list[Variable]
    version: str


class Statement(TypedDict):
    account_id: str
    allowance_units: int
    by_agent: list[StatementAgent]
    """By address, deleted agents included."""
    credit_units: int
    external_id: NotRequired[str]
    """For the operator: the account's, as it was when this became final."""
    final: bool
    """The period has ended and nothing in it is reserved, so this will never change."""
    peak_storage_bytes: int
    period_end: str
    """Excluded: it is the next period's start."""
    period_start: str
    plans: list[StatementPlan]
    """Those in force, in order."""
    received: int
    """Incoming messages."""
    reserved: int
    """Units of sends that have not ended yet."""
    units: int
    """Settled: allowance_units and credit_units together."""


class StatementAgent(TypedDict):
    agent_email: str
    allowance_units: int
    credit_units: int
    received: int
    """Incoming messages."""
    units: int
    """Settled: allowance_units and credit_units together."""


class StatementEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: FinalData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["statement.final"]


class StatementPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: FinalData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["statement.final"]


StatementPlan = TypedDict("StatementPlan", {
    "code": "str",
    "from": "str",
    "until": "str",
})


class StatusData(TypedDict):
    agent_email: str
    last_error: str | None
    previous_status: str
    status: str


class Suppression(TypedDict):
    address: str
    agent_email: NotRequired[str]
    """Set on an agent's list."""
    created_at: str
    reason: NotRequired[str]
    source: str
    source_message_id: NotRequired[str]


class SuppressionEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: AddedData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["domain.suppression_added", "agent.suppression_added"]


class SuppressionPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: AddedData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["domain.suppression_added", "agent.suppression_added"]


class Suspension(TypedDict):
    cause: Literal["operator", "bounce_rate", "complaint_rate"]
    reason: str
    """The operator's words, which may be empty, or the rate that was passed."""
    suspended_at: str


class SuspensionEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: Suspension
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["account.suspended", "account.resumed"]


class SuspensionPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: Suspension
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["account.suspended", "account.resumed"]


class Template(TypedDict):
    alias: NotRequired[str]
    created_at: str
    from_starter_alias: NotRequired[str]
    from_starter_version: NotRequired[str]
    html: NotRequired[str]
    id: str
    name: str
    subject: str
    text: str
    updated_at: str


class TemplateSummary(TypedDict):
    alias: NotRequired[str]
    created_at: str
    id: str
    name: str
    subject: str
    updated_at: str


class TestAgentParams(TypedDict):
    idempotency_key: NotRequired[str]
    """By default a new one, which this call's retries share."""
    wait: NotRequired[Literal["sent"]]
    """Answer once the message is sent or has failed, or after 15 seconds."""


class TestWebhookParams(TypedDict):
    data: NotRequired[dict[str, Any]]
    """By default {\"test\": true}."""
    type: NotRequired[Literal["email.received", "email.sent", "email.failed", "email.deferred", "email.delivered", "email.bounced", "email.complained", "email.flagged", "email.blocked", "email.junked", "email.review_requested", "email.review_approved", "email.review_rejected", "domain.sending_verified", "domain.sending_failed", "domain.suppression_added", "agent.suppression_added", "quota.threshold_reached", "mailbox.status_changed", "mailbox.message_skipped", "mailbox.change_refused", "email.set_aside", "credits.running_out", "statement.final", "account.suspended", "account.resumed", "account.deleted", "account.restored", "domain.proof_missing", "domain.lapsed", "email.awaits_person", "thread.handed_over", "thread.handed_back", "contact.due"]]
    """By default email.received."""


class TestWebhookResult(TypedDict):
    delivery_id: str


class Thread(TypedDict):
    assignee: NotRequired[str]
    """The member who has it."""
    handler: Literal["agent", "person"]
    """While it is a person, no worker gets the thread's mail."""
    id: str
    last_message_at: str
    message_count: int
    messages: list[ThreadMessage]
    """The newest, oldest first. A list has up to 10, without their text."""
    next_cursor: NotRequired[str]
    """Set if older messages are left out of one thread's answer; it gets them."""
    note: NotRequired[str]
    """What was said in handing it over."""
    participants: list[str]
    """Whom these messages are with: every address but the agent's, in order of appearance."""
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    subject: str
    """That of the oldest message here."""
    unread_count: int


class ThreadMessage(TypedDict):
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    attachments: NotRequired[list[AttachmentMeta]]
    """In a list, only with with_attachments=true."""
    automated: str | None
    """auto_reply, bounce, list or notification, if a program wrote it"""
    cc: list[str]
    conversation_id: str
    created_at: str
    date: str | None
    """That of its Date header, which its sender chose."""
    deferred_until: NotRequired[str]
    """Set while a cap delays a scheduled send."""
    deleted_at: NotRequired[str]
    delivered_to: str
    delivery_detail: NotRequired[str]
    delivery_status: NotRequired[str]
    """That of the recipient who fared worst."""
    direction: Literal["inbound", "outbound"]
    envelope_from: str | None
    flag_reason: NotRequired[str]
    flagged: NotRequired[bool]
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    from_name: str
    """The name beside header_from. A sender can choose any."""
    header_from: str | None
    id: str
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    preview: str
    """The beginning of the new text, as one line."""
    read_status: str
    """unread or read; empty on outbound mail"""
    reply_to: list[str]
    review_status: NotRequired[str]
    scheduled_at: NotRequired[str]
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    sent_as: NotRequired[str]
    sent_by: NotRequired[str]
    """On a send that a person made, their address, or person if they are no member."""
    size_bytes: int
    snippet: NotRequired[str]
    """In a list with q, the text around what matched."""
    starred: bool
    state: NotRequired[str]
    """Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."""
    subject: str
    text: NotRequired[str]
    """The new text, without quoted history."""
    text_truncated: NotRequired[bool]
    """The message itself has more."""
    thread_id: str
    """The mail that its headers tie it to. It never changes."""
    to: list[str]
    verified_domain: str | None
    """The sender's domain, if it is proven."""


class ThresholdData(TypedDict):
    agent_email: NotRequired[str]
    current: int
    limit: int
    period: str
    plan_code: str
    resets_at: str
    resource: str
    threshold: int
    """Per cent."""
    upgrade_url: NotRequired[str]


class ThresholdEvent(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    agent_email: NotRequired[str]
    conversation_id: NotRequired[str]
    created_at: str
    data: ThresholdData
    delivery_status: NotRequired[DeliveryCounts]
    """Only when one event is fetched."""
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    message_id: NotRequired[str]
    schema_version: str
    status: str
    """processed if it was queued for a webhook, else no_match"""
    type: Literal["quota.threshold_reached"]


class ThresholdPayload(TypedDict):
    account_id: NotRequired[str]
    """Only for the operator."""
    created_at: str
    data: ThresholdData
    external_id: NotRequired[str]
    """Only for the operator: the account's as it is now, or was at its deletion. It may be empty."""
    id: str
    """The same on every channel and every retry."""
    schema_version: str
    type: Literal["quota.threshold_reached"]


class TooManyRecipientsDetails(TypedDict):
    max_recipients: int
    provided: int


class Transition(TypedDict):
    correlation_ids: dict[str, str]
    direction: Literal["inbound", "outbound"]
    evidence: dict[str, str]
    id: str
    message_id: str
    occurred_at: str
    outcome: str
    reason_code: str
    recipient: NotRequired[str]
    reconstructed: bool
    """Always false: every time is the one that was recorded."""
    retryable: bool
    stage: str


class UnapprovedBody(TypedDict):
    html: NotRequired[str]
    text: NotRequired[str]


class UnblockedSender(TypedDict):
    address: str
    deleted: bool


class UndoneImport(TypedDict):
    batch_id: str
    contacts_deleted: int
    contacts_retained: int
    """Those that it made, and that have since been edited, written to or otherwise enrolled."""
    deleted: bool
    engagements_deleted: int
    """Outreach records."""


class UnreadableDetails(TypedDict):
    reason: str


class UnsubscribeOptions(TypedDict):
    mode: Literal["managed"]


class UpdateAgentParams(TypedDict):
    name: NotRequired[str]
    """The display name in From."""
    retention_days: NotRequired[int | None]
    """Delete its mail for good once it is older than this, 1 to 36500; null stops that. It cannot lengthen the account's retention."""


class UpdateAgentProtectionParams(TypedDict):
    holds: NotRequired[HoldsChanges]
    inbound: NotRequired[DirectionChanges]
    outbound: NotRequired[DirectionChanges]


class UpdateBudgetParams(TypedDict):
    max_messages_day: NotRequired[int | None]
    max_messages_month: NotRequired[int | None]


class UpdateContactParams(TypedDict):
    display_name: NotRequired[str]
    if_match: NotRequired[str]
    """An etag that was read. If there has been a change since, nothing is written."""
    metadata: NotRequired[dict[str, Any]]
    """Up to 50 strings, numbers, booleans or nulls. It is replaced whole."""


class UpdateDomainParams(TypedDict):
    receive: NotRequired[bool]
    """False if its mail goes elsewhere: it is then verified without an MX record, and its agents only send. At first true."""


class UpdateDraftParams(TypedDict):
    allow_automated: NotRequired[bool]
    """Reply even to an automatic reply or a bounce."""
    attachments: NotRequired[list[Attachment]]
    bcc: NotRequired[list[str]]
    cancel_on_reply: NotRequired[bool]
    """Cancel this scheduled send if a person replies in its conversation first."""
    cc: NotRequired[list[str]]
    conversation_id: NotRequired[str]
    headers: NotRequired[dict[str, str]]
    """Custom header fields."""
    html: NotRequired[str]
    keep_waiting: NotRequired[bool]
    """Only acknowledge: the message still waits for an answer."""
    quote_history: NotRequired[bool]
    """Quote the original below the reply."""
    reply_all: NotRequired[bool]
    reply_to: NotRequired[str | list[str]]
    reply_to_message_id: NotRequired[str]
    """Makes it a reply, which needs no to or subject."""
    require_review: NotRequired[bool]
    """Hold it until a person approves it."""
    send_at: NotRequired[str]
    """The earliest time to send, up to 90 days ahead. A past time means now."""
    subject: NotRequired[str]
    template_alias: NotRequired[str]
    template_data: NotRequired[dict[str, Any]]
    template_id: NotRequired[str]
    text: NotRequired[str]
    to: NotRequired[list[str]]
    unsubscribe: NotRequired[UnsubscribeOptions]


class UpdateFolderParams(TypedDict):
    name: str
    """Its path, such as Clients/Acme."""


class UpdateMailboxParams(TypedDict):
    aliases: NotRequired[list[str]]
    """The mailbox's other addresses, which a reply to all leaves out."""
    folders: NotRequired[Literal["all", "inbox"]]
    """all, the default, is every folder but Junk, Trash and Drafts."""
    imap_url: NotRequired[str]
    """imaps://host, or imap://host:port for STARTTLS. By default found from the address."""
    max_sends_minute: NotRequired[int]
    """By default 30 for the large providers, and otherwise 600."""
    oauth: NotRequired[Credentials]
    """In place of a password."""
    organize: NotRequired[bool]
    """Let moves, flags, the trash, new folders and drafts reach the mailbox. By default it is only read."""
    password: NotRequired[str]
    """Usually an app password. A user and password in a URL overrule these, for that server."""
    since: NotRequired[str]
    """Also import the mail that arrived from this UTC day (YYYY-MM-DD) or RFC 3339 time on."""
    smtp_url: NotRequired[str]
    """smtps://host, or smtp://host:port for STARTTLS. By default found from the address."""
    username: NotRequired[str]
    """By default the address."""


class UpdateMemberParams(TypedDict):
    role: Literal["admin", "reviewer", "reader"]
    """An admin may do everything, a reviewer decide on held mail and answer their own threads, and a reader change nothing."""


class UpdateMessageParams(TypedDict):
    add_labels: NotRequired[list[str]]
    folder: NotRequired[str]
    """Moves it to inbox, sent, archive, junk or a folder that was made."""
    read_status: NotRequired[Literal["unread", "read"]]
    """Whether the agent has dealt with it."""
    remove_labels: NotRequired[list[str]]
    seen: NotRequired[bool]
    """Whether a person has read it."""
    starred: NotRequired[bool]


class UpdateMessageResult(TypedDict):
    answered: bool
    """A reply to it has been accepted, or its mailbox shows one."""
    folder: str
    """inbox, sent, archive, junk, or another folder's path."""
    junk_reason: NotRequired[Literal["dmarc", "blocked_sender", "provider", "rspamd", "moved"]]
    """Set on incoming mail in junk."""
    labels: list[str]
    message_id: str
    read_status: str
    seen: bool
    """A person has read it. read_status says whether the agent has."""
    starred: bool


class UpdateMessagesParams(TypedDict):
    add_labels: NotRequired[list[str]]
    folder: NotRequired[str]
    """Moves it to inbox, sent, archive, junk or a folder that was made."""
    ids: list[str]
    read_status: NotRequired[Literal["unread", "read"]]
    """Whether the agent has dealt with it."""
    remove_labels: NotRequired[list[str]]
    seen: NotRequired[bool]
    """Whether a person has read it."""
    starred: NotRequired[bool]


class UpdateMessagesResult(TypedDict):
    items: list[UpdateMessageResult]


class UpdateOwnAccountParams(TypedDict):
    email: NotRequired[str]
    """The owner's address, which gets the notices of held mail once it has been confirmed by the link that is mailed to it. No two accounts share one."""


class UpdateTemplateParams(TypedDict):
    alias: NotRequired[str]
    html: NotRequired[str]
    name: NotRequired[str]
    subject: NotRequired[str]
    text: NotRequired[str]


class UpdateThreadParams(TypedDict):
    add_labels: NotRequired[list[str]]
    assignee: NotRequired[str]
    """A member's address, or empty for nobody in particular."""
    folder: NotRequired[str]
    """Moves it to inbox, sent, archive, junk or a folder that was made."""
    handler: NotRequired[Literal["agent", "person"]]
    """Who answers it. An assignee implies person."""
    note: NotRequired[str]
    """For whoever gets the thread. It is not sent."""
    read_status: NotRequired[Literal["unread", "read"]]
    """Whether the agent has dealt with it."""
    remove_labels: NotRequired[list[str]]
    seen: NotRequired[bool]
    """Whether a person has read it."""
    starred: NotRequired[bool]


class UpdateThreadResult(TypedDict):
    id: str
    messages: int


class UpdateWebhookParams(TypedDict):
    description: NotRequired[str]
    enabled: NotRequired[bool]
    events: NotRequired[list[Literal["email.received", "email.sent", "email.failed", "email.deferred", "email.delivered", "email.bounced", "email.complained", "email.flagged", "email.blocked", "email.junked", "email.review_requested", "email.review_approved", "email.review_rejected", "domain.sending_verified", "domain.sending_failed", "domain.suppression_added", "agent.suppression_added", "quota.threshold_reached", "mailbox.status_changed", "mailbox.message_skipped", "mailbox.change_refused", "email.set_aside", "credits.running_out", "statement.final", "account.suspended", "account.resumed", "account.deleted", "account.restored", "domain.proof_missing", "domain.lapsed", "email.awaits_person", "thread.handed_over", "thread.handed_back", "contact.due"]]]
    filters: NotRequired[Filters]
    url: NotRequired[str]


class Usage(TypedDict):
    agents: int
    contacts: int
    domains: int
    messages_day: int
    messages_month: int
    """Of the allowance. Units that credits paid for are not in it."""
    storage_bytes: int


UsageReport = TypedDict("UsageReport", {
    "by_agent": "list[AgentUsage]",
    "by_day": "list[DayUsage]",
    "from": "str",
    "reserved": "int",
    "settled": "int",
    "to": "str",
})


class User(TypedDict):
    email: str
    email_confirmed: bool
    """False while the address awaits confirmation, and so gets no notices."""
    id: str


class ValidateTemplateParams(TypedDict):
    html: NotRequired[str]
    subject: NotRequired[str]
    test_data: NotRequired[dict[str, Any]]
    text: NotRequired[str]


class Validation(TypedDict):
    errors: list[PartError]
    rendered: NotRequired[Content]
    suggested_data: NotRequired[dict[str, Any]]
    """Data of the shape that the tags ask for."""
    valid: bool


class ValidationErrorDetails(TypedDict):
    fields: list[FieldError]


class Variable(TypedDict):
    description: str
    example: str
    name: str
    raw: bool
    """Whether it goes into the HTML unescaped."""
    required: bool


class Verification(TypedDict):
    detail: NotRequired[str]
    """Set when DNS did not answer."""
    dkim: str
    """found, missing or mismatch; mail is signed while it is found"""
    dmarc: str
    """found or missing; advisory"""
    domain: str
    mx: str
    """found or missing"""
    ownership: str
    """found or missing"""
    spf: str
    """found or missing; advisory"""
    verified: bool
    verified_at: NotRequired[str]


class Via(TypedDict):
    client_ip: NotRequired[str]
    """The address of the sending mail server, if it is known."""
    helo: NotRequired[str]
    """The name that it gave."""
    tls: NotRequired[str]
    """The TLS version of the connection over which the message came here."""
    way: str
    """smtp, mailbox, local, imap, or the ingest route: raw, ses, mailgun, sendgrid or postmark"""


class Warning(TypedDict):
    code: str
    """one_click_needs_https or one_click_needs_dkim"""
    message: str


class Webhook(TypedDict):
    auto_disabled_at: NotRequired[str]
    auto_disabled_reason: NotRequired[str]
    """How its last call ended, such as HTTP 404."""
    created_at: str
    description: str
    enabled: bool
    events: list[Literal["email.received", "email.sent", "email.failed", "email.deferred", "email.delivered", "email.bounced", "email.complained", "email.flagged", "email.blocked", "email.junked", "email.review_requested", "email.review_approved", "email.review_rejected", "domain.sending_verified", "domain.sending_failed", "domain.suppression_added", "agent.suppression_added", "quota.threshold_reached", "mailbox.status_changed", "mailbox.message_skipped", "mailbox.change_refused", "email.set_aside", "credits.running_out", "statement.final", "account.suspended", "account.resumed", "account.deleted", "account.restored", "domain.proof_missing", "domain.lapsed", "email.awaits_person", "thread.handed_over", "thread.handed_back", "contact.due"]]
    filters: Filters
    id: str
    last_delivered_at: NotRequired[str]
    url: str


class WebhookMetrics(TypedDict):
    delivered: int
    deliveries: int
    endpoint_rejected: int
    """Failed for good, the last answer being no 2xx."""
    endpoints: list[EndpointMetrics]
    """Up to 50, busiest first."""
    endpoints_auto_disabled: int
    endpoints_truncated: bool
    no_response: int
    """Failed for good, without a last answer."""
    pending: int
    success_rate: float | None
    """Of those that have ended. Null if none has."""
    window_exceeds_retention: bool
    """The window begins before the log of deliveries does. The counts outlive that log."""


Event: TypeAlias = InboundEmailEvent | OutboundEmailEvent | EmailEvent | HandoverEvent | SendingEvent | LapseEvent | DeletionEvent | SuppressionEvent | ContactDueEvent | ThresholdEvent | CreditsEvent | StatementEvent | SuspensionEvent | MailboxStatusEvent | MailboxSkippedEvent | MailboxRefusedEvent
EventPayload: TypeAlias = InboundEmailPayload | OutboundEmailPayload | EmailPayload | HandoverPayload | SendingPayload | LapsePayload | DeletionPayload | SuppressionPayload | ContactDuePayload | ThresholdPayload | CreditsPayload | StatementPayload | SuspensionPayload | MailboxStatusPayload | MailboxSkippedPayload | MailboxRefusedPayload
