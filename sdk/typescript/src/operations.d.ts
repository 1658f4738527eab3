// Generated from the OpenAPI document by `go generate ./sdk/...`. Do not edit.

import type { CallOptions, ClientOptions } from "./index.js";

/** A method for each operation of /v1. */
export class Client {
  constructor(options?: ClientOptions);
  /** Get the account's plan, caps and usage. */
  getAccount(options?: CallOptions): Promise<Overview>;
  /** Change the owner's address. */
  updateOwnAccount(params?: UpdateOwnAccountParams, options?: CallOptions): Promise<Overview>;
  /** Put the account in the trash, or delete it for good. */
  deleteAccount(params: DeleteAccountParams, options?: CallOptions): Promise<DeleteAccountResult>;
  /** List API keys. */
  listApiKeys(params?: ListApiKeysParams, options?: CallOptions): Promise<PageAPIKey>;
  /** Create an API key. */
  createApiKey(params?: CreateApiKeyParams, options?: CallOptions): Promise<IssuedKey>;
  /** Revoke an API key. */
  deleteApiKey(id: string, params: DeleteApiKeyParams, options?: CallOptions): Promise<DeletedByID>;
  /** List what needs attention, problems first. */
  listConcerns(options?: CallOptions): Promise<Concerns>;
  /** List the senders whose mail is junk for every agent. */
  listBlockedSenders(params?: ListBlockedSendersParams, options?: CallOptions): Promise<PageBlockedSender>;
  /** Have a sender's mail go to junk, for every agent. */
  blockSender(params: BlockSenderParams, options?: CallOptions): Promise<BlockedSender>;
  /** Take a sender off the account's list. */
  unblockSender(address: string, options?: CallOptions): Promise<UnblockedSender>;
  /** List who changed what in the account. */
  listOwnChanges(params?: ListOwnChangesParams, options?: CallOptions): Promise<PageChange>;
  /** List the account's credits, with their balance. */
  listCredits(params?: ListCreditsParams, options?: CallOptions): Promise<Credits>;
  /** Erase a person's address, and all mail that holds it, for good. */
  eraseAddress(params: EraseAddressParams, options?: CallOptions): Promise<Erasure>;
  /** Download everything that the account holds. */
  exportAccount(options?: CallOptions): Promise<Export>;
  /** Get the latest request to write to the outside. */
  getSendingAccessRequest(options?: CallOptions): Promise<AccessRequest>;
  /** Ask the operator to let the account write to the outside. */
  requestSendingAccess(params: RequestSendingAccessParams, options?: CallOptions): Promise<AccessRequest>;
  /** List the account's statements, newest first. */
  listStatements(params?: ListStatementsParams, options?: CallOptions): Promise<PageStatement>;
  /** List the addresses that no agent may write to. */
  listSuppressions(params?: ListSuppressionsParams, options?: CallOptions): Promise<PageSuppression>;
  /** Keep every agent from writing to an address. */
  createSuppression(params: CreateSuppressionParams, options?: CallOptions): Promise<Suppression>;
  /** Take an address off the account's list. */
  deleteSuppression(address: string, params: DeleteSuppressionParams, options?: CallOptions): Promise<DeletedSuppression>;
  /** Get settled and reserved units by day and by agent, by default for this month. */
  getUsage(params?: GetUsageParams, options?: CallOptions): Promise<UsageReport>;
  /** List agents. */
  listAgents(params?: ListAgentsParams, options?: CallOptions): Promise<PageAgent>;
  /** Create an agent. */
  createAgent(params?: CreateAgentParams, options?: CallOptions): Promise<Agent>;
  /** Get an agent. */
  getAgent(email: string, options?: CallOptions): Promise<Agent>;
  /** Change an agent's name or retention. */
  updateAgent(email: string, params?: UpdateAgentParams, options?: CallOptions): Promise<Agent>;
  /** Put an agent in the trash, or delete it for good. */
  deleteAgent(email: string, params: DeleteAgentParams, options?: CallOptions): Promise<DeleteAgentResult>;
  /** List the senders whose mail is junk for one agent. */
  listAgentBlockedSenders(email: string, params?: ListAgentBlockedSendersParams, options?: CallOptions): Promise<PageBlockedSender>;
  /** Have a sender's mail go to junk, for one agent. */
  blockAgentSender(email: string, params: BlockAgentSenderParams, options?: CallOptions): Promise<BlockedSender>;
  /** Take a sender off an agent's list. */
  unblockAgentSender(email: string, address: string, options?: CallOptions): Promise<UnblockedSender>;
  /** Get an agent's budget, usage and reset times. */
  getBudget(email: string, options?: CallOptions): Promise<BudgetView>;
  /** Replace an agent's budget. */
  putBudget(email: string, params?: PutBudgetParams, options?: CallOptions): Promise<BudgetView>;
  /** Change part of an agent's budget. */
  updateBudget(email: string, params?: UpdateBudgetParams, options?: CallOptions): Promise<BudgetView>;
  /** Count the messages that are waiting, claimed and set aside. */
  countClaims(email: string, options?: CallOptions): Promise<ClaimCounts>;
  /** Lease the oldest unread message to one worker. */
  claimMessage(email: string, params?: ClaimMessageParams, options?: CallOptions): Promise<Claim | null>;
  /** Finish with a claimed message, and mark it read. */
  completeClaim(email: string, id: string, options?: CallOptions): Promise<ClaimState>;
  /** Renew a claim's lease. */
  extendClaim(email: string, id: string, params?: ExtendClaimParams, options?: CallOptions): Promise<ClaimState>;
  /** Give a claimed message back, for now or after a delay. */
  releaseClaim(email: string, id: string, params?: ReleaseClaimParams, options?: CallOptions): Promise<ClaimState>;
  /** List where an agent stands with its contacts. */
  listOutreachContacts(email: string, params?: ListOutreachContactsParams, options?: CallOptions): Promise<PageOutreach>;
  /** Get where an agent stands with a contact. */
  getOutreachContact(email: string, address: string, options?: CallOptions): Promise<Outreach>;
  /** Enrol a contact, or change its stage or next action. */
  setOutreachContact(email: string, address: string, params?: SetOutreachContactParams, options?: CallOptions): Promise<Outreach>;
  /** End an agent's outreach to a contact. */
  deleteOutreachContact(email: string, address: string, params: DeleteOutreachContactParams, options?: CallOptions): Promise<DeletedContact>;
  /** List conversations, the latest first. */
  listConversations(email: string, params?: ListConversationsParams, options?: CallOptions): Promise<PageConversation>;
  /** Get a conversation with its messages. */
  getConversation(email: string, id: string, params?: GetConversationParams, options?: CallOptions): Promise<ConversationDetail>;
  /** List drafts, newest first. */
  listDrafts(email: string, params?: ListDraftsParams, options?: CallOptions): Promise<PageDraftSummary>;
  /** Write a draft, which may be incomplete. */
  createDraft(email: string, params?: CreateDraftParams, options?: CallOptions): Promise<Draft>;
  /** Get a draft. */
  getDraft(email: string, id: string, options?: CallOptions): Promise<Draft>;
  /** Replace the given fields of a draft; null removes one. */
  updateDraft(email: string, id: string, params?: UpdateDraftParams, options?: CallOptions): Promise<Draft>;
  /** Delete a draft for good. */
  deleteDraft(email: string, id: string, params?: DeleteDraftParams, options?: CallOptions): Promise<DeletedByID>;
  /** Send a draft, once. */
  sendDraft(email: string, id: string, params?: SendDraftParams, options?: CallOptions): Promise<SendResult>;
  /** List an agent's folders, with their counts. */
  listFolders(email: string, options?: CallOptions): Promise<PageFolder>;
  /** Make a folder. */
  createFolder(email: string, params: CreateFolderParams, options?: CallOptions): Promise<Folder>;
  /** Rename a folder, and those below it. */
  updateFolder(email: string, id: string, params: UpdateFolderParams, options?: CallOptions): Promise<Folder>;
  /** Delete an empty folder. */
  deleteFolder(email: string, id: string, options?: CallOptions): Promise<DeletedByID>;
  /** List an agent's messages, by default the unread ones. */
  listMessages(email: string, params?: ListMessagesParams, options?: CallOptions): Promise<PageMessageSummary>;
  /** Send or schedule a message. */
  sendMessage(email: string, params: SendMessageParams, options?: CallOptions): Promise<SendResult>;
  /** Make one change to up to 500 messages: to all, or to none. */
  updateMessages(email: string, params: UpdateMessagesParams, options?: CallOptions): Promise<UpdateMessagesResult>;
  /** Get a message and mark it read. */
  getMessage(email: string, id: string, params?: GetMessageParams, options?: CallOptions): Promise<MessageView>;
  /** Move a message, or change its labels, flags or read state. */
  updateMessage(email: string, id: string, params?: UpdateMessageParams, options?: CallOptions): Promise<UpdateMessageResult>;
  /** Put a message in the trash, which cancels a send, or delete it for good. */
  deleteMessage(email: string, id: string, params?: DeleteMessageParams, options?: CallOptions): Promise<DeleteMessageResult>;
  /** Get a 15-minute link to an attachment. */
  getAttachment(email: string, id: string, index: number, params?: GetAttachmentParams, options?: CallOptions): Promise<AttachmentLink>;
  /** Get the text of an attachment. */
  getAttachmentText(email: string, id: string, index: number, params?: GetAttachmentTextParams, options?: CallOptions): Promise<AttachmentText>;
  /** Forward a message with its attachments. */
  forwardMessage(email: string, id: string, params: ForwardMessageParams, options?: CallOptions): Promise<SendResult>;
  /** List what has happened to a message. */
  getMessageLifecycle(email: string, id: string, params?: GetMessageLifecycleParams, options?: CallOptions): Promise<PageTransition>;
  /** Reply to a message. */
  replyToMessage(email: string, id: string, params?: ReplyToMessageParams, options?: CallOptions): Promise<SendResult>;
  /** Take a message out of the trash. */
  restoreMessage(email: string, id: string, options?: CallOptions): Promise<MessageView>;
  /** Answer a calendar invitation. */
  answerInvitation(email: string, id: string, params: AnswerInvitationParams, options?: CallOptions): Promise<SendResult>;
  /** Count what became of an agent's mail. */
  getAgentMetrics(email: string, params?: GetAgentMetricsParams, options?: CallOptions): Promise<AgentMetrics>;
  /** Get an agent's gates. */
  getAgentProtection(email: string, options?: CallOptions): Promise<Protection>;
  /** Replace an agent's gates. */
  putAgentProtection(email: string, params: PutAgentProtectionParams, options?: CallOptions): Promise<Protection>;
  /** Change some of an agent's gates, and leave the rest. */
  updateAgentProtection(email: string, params?: UpdateAgentProtectionParams, options?: CallOptions): Promise<Protection>;
  /** Take an agent out of the trash. */
  restoreAgent(email: string, options?: CallOptions): Promise<Agent>;
  /** List the addresses that one agent may not write to. */
  listAgentSuppressions(email: string, params?: ListAgentSuppressionsParams, options?: CallOptions): Promise<PageSuppression>;
  /** Keep one agent from writing to an address. */
  createAgentSuppression(email: string, params: CreateAgentSuppressionParams, options?: CallOptions): Promise<Suppression>;
  /** Take an address off an agent's list. */
  deleteAgentSuppression(email: string, address: string, params: DeleteAgentSuppressionParams, options?: CallOptions): Promise<DeletedSuppression>;
  /** Send the agent a test message. */
  testAgent(email: string, params?: TestAgentParams, options?: CallOptions): Promise<SendResult>;
  /** List the threads that have a matching message, the latest first. */
  listThreads(email: string, params?: ListThreadsParams, options?: CallOptions): Promise<PageThread>;
  /** Get a thread, with the new text of each message. */
  getThread(email: string, id: string, params?: GetThreadParams, options?: CallOptions): Promise<Thread>;
  /** Hand a thread over or back, or move, flag or label all of it. */
  updateThread(email: string, id: string, params?: UpdateThreadParams, options?: CallOptions): Promise<UpdateThreadResult>;
  /** List the copies that --relay capture:// kept from leaving. */
  listCaptured(params?: ListCapturedParams, options?: CallOptions): Promise<PageCapturedCopy>;
  /** Get a captured copy, as it would have left. */
  getCaptured(id: string, options?: CallOptions): Promise<CapturedMail>;
  /** List contacts. */
  listContacts(params?: ListContactsParams, options?: CallOptions): Promise<PageContact>;
  /** Create a contact. */
  createContact(params: CreateContactParams, options?: CallOptions): Promise<Contact>;
  /** Add or update up to 1,000 contacts. */
  importContacts(params: ImportContactsParams, options?: CallOptions): Promise<ImportResult>;
  /** Undo an import. */
  deleteContactImport(batch_id: string, params: DeleteContactImportParams, options?: CallOptions): Promise<UndoneImport>;
  /** Get a contact. */
  getContact(address: string, options?: CallOptions): Promise<Contact>;
  /** Change a contact's name or metadata. */
  updateContact(address: string, params?: UpdateContactParams, options?: CallOptions): Promise<Contact>;
  /** Delete a contact with its outreach records. */
  deleteContact(address: string, params: DeleteContactParams, options?: CallOptions): Promise<DeletedContact>;
  /** List domains. */
  listDomains(params?: ListDomainsParams, options?: CallOptions): Promise<PageDomain>;
  /** Claim a domain and get the DNS records to publish. */
  registerDomain(params: RegisterDomainParams, options?: CallOptions): Promise<Domain>;
  /** Get a domain. */
  getDomain(domain: string, options?: CallOptions): Promise<Domain>;
  /** Say whether a domain's mail comes here. */
  updateDomain(domain: string, params?: UpdateDomainParams, options?: CallOptions): Promise<Domain>;
  /** Delete a domain that has no agents. */
  deleteDomain(domain: string, params: DeleteDomainParams, options?: CallOptions): Promise<DeletedDomain>;
  /** Look for a domain's DNS records. */
  verifyDomain(domain: string, options?: CallOptions): Promise<Verification>;
  /** List the events of the last 30 days. */
  listEvents(params?: ListEventsParams, options?: CallOptions): Promise<PageEvent>;
  /** Get an event and how its deliveries stand. */
  getEvent(id: string, options?: CallOptions): Promise<Event>;
  /** Send an event to its webhooks again. */
  redeliverEvent(id: string, params?: RedeliverEventParams, options?: CallOptions): Promise<Redelivery>;
  /** List the threads of all agents that are a person's. */
  listHandovers(params?: ListHandoversParams, options?: CallOptions): Promise<PageHandover>;
  /** Describe this deployment. */
  getInfo(options?: CallOptions): Promise<Info>;
  /** List connected mailboxes. */
  listMailboxes(params?: ListMailboxesParams, options?: CallOptions): Promise<PageMailbox>;
  /** Connect a mailbox by IMAP and SMTP, as an agent with its address. */
  connectMailbox(params: ConnectMailboxParams, options?: CallOptions): Promise<Mailbox>;
  /** Get a mailbox with its status and progress. */
  getMailbox(email: string, options?: CallOptions): Promise<Mailbox>;
  /** Change a mailbox's login, servers or pace, what is read of it, or whether it may be changed. */
  updateMailbox(email: string, params?: UpdateMailboxParams, options?: CallOptions): Promise<Mailbox>;
  /** Forget a mailbox's login; its agent and mail stay. */
  disconnectMailbox(email: string, options?: CallOptions): Promise<DisconnectMailboxResult>;
  /** List the account's people. */
  listMembers(params?: ListMembersParams, options?: CallOptions): Promise<PageMember>;
  /** Add a person, and mail them an invitation. */
  createMember(params: CreateMemberParams, options?: CallOptions): Promise<Member>;
  /** Change a member's role. */
  updateMember(email: string, params: UpdateMemberParams, options?: CallOptions): Promise<Member>;
  /** Remove a member, with their sign-ins, keys and grants. */
  deleteMember(email: string, options?: CallOptions): Promise<DeletedMember>;
  /** List or search the messages of all the account's agents. */
  listAccountMessages(params?: ListAccountMessagesParams, options?: CallOptions): Promise<PageAccountMessage>;
  /** Count what became of the account's mail and webhook deliveries. */
  getAccountMetrics(params?: GetAccountMetricsParams, options?: CallOptions): Promise<AccountMetrics>;
  /** List messages that wait for review. */
  listReviews(params?: ListReviewsParams, options?: CallOptions): Promise<PageReview>;
  /** Get a held message, and the thread before it. */
  getReview(id: string, options?: CallOptions): Promise<ReviewDetail>;
  /** Approve a held message, with any edits. */
  approveReview(id: string, params?: ApproveReviewParams, options?: CallOptions): Promise<SendResult>;
  /** Reject a held message. */
  rejectReview(id: string, params?: RejectReviewParams, options?: CallOptions): Promise<RejectResult>;
  /** List scheduled sends, soonest first. */
  listScheduledMessages(params?: ListScheduledMessagesParams, options?: CallOptions): Promise<PageScheduledMessage>;
  /** Move a scheduled send, or send it now. */
  rescheduleMessage(id: string, params: RescheduleMessageParams, options?: CallOptions): Promise<ScheduledMessage>;
  /** List the built-in templates. */
  listStarterTemplates(params?: ListStarterTemplatesParams, options?: CallOptions): Promise<PageStarter>;
  /** Get a built-in template. */
  getStarterTemplate(alias: string, options?: CallOptions): Promise<StarterDetail>;
  /** List templates. */
  listTemplates(params?: ListTemplatesParams, options?: CallOptions): Promise<PageTemplateSummary>;
  /** Create a template, or copy a starter. */
  createTemplate(params?: CreateTemplateParams, options?: CallOptions): Promise<Template>;
  /** Try a template without storing it. */
  validateTemplate(params?: ValidateTemplateParams, options?: CallOptions): Promise<Validation>;
  /** Get a template. */
  getTemplate(id: string, options?: CallOptions): Promise<Template>;
  /** Change a template. */
  updateTemplate(id: string, params?: UpdateTemplateParams, options?: CallOptions): Promise<Template>;
  /** Delete a template. */
  deleteTemplate(id: string, params: DeleteTemplateParams, options?: CallOptions): Promise<DeletedByID>;
  /** List webhooks. */
  listWebhooks(params?: ListWebhooksParams, options?: CallOptions): Promise<PageWebhook>;
  /** Create a webhook. */
  createWebhook(params: CreateWebhookParams, options?: CallOptions): Promise<CreatedWebhook>;
  /** Get a webhook. */
  getWebhook(id: string, options?: CallOptions): Promise<Webhook>;
  /** Change, disable or enable a webhook. */
  updateWebhook(id: string, params?: UpdateWebhookParams, options?: CallOptions): Promise<Webhook>;
  /** Delete a webhook. */
  deleteWebhook(id: string, params: DeleteWebhookParams, options?: CallOptions): Promise<DeletedByID>;
  /** List a webhook's deliveries. */
  listWebhookDeliveries(id: string, params?: ListWebhookDeliveriesParams, options?: CallOptions): Promise<PageDelivery>;
  /** Replace a webhook's secret; the old one signs too for 24 hours. */
  rotateWebhookSecret(id: string, params?: RotateWebhookSecretParams, options?: CallOptions): Promise<RotatedSecret>;
  /** Send a webhook a made-up event. */
  testWebhook(id: string, params?: TestWebhookParams, options?: CallOptions): Promise<TestWebhookResult>;
}

/** The details of each error code that has any. */
export interface ErrorDetails {
  invalid_request: ValidationErrorDetails;
  limit_exceeded: LimitExceededDetails;
  webhook_limit_reached: LimitExceededDetails;
  template_limit_reached: LimitExceededDetails;
  contact_limit_reached: LimitExceededDetails;
  external_sending_not_enabled: SendingAccessDetails;
  rate_limited: RetryAfterDetails;
  limits_unavailable: RetryAfterDetails;
  payload_too_large: PayloadTooLargeDetails;
  attachment_too_large: PayloadTooLargeDetails;
  too_many_recipients: TooManyRecipientsDetails;
  draft_already_sent: AlreadySentDetails;
  attachment_unreadable: UnreadableDetails;
}

export interface APIKey {
  agent_email?: string;
  created_at: string;
  expires_at?: string;
  id: string;
  key_prefix: string;
  last_used_at?: string;
  /** The member who made it, and with whom it ends. */
  member?: string;
  name: string;
  permission: "full" | "read" | "review";
  scope: string;
}

export interface AccessRequest {
  account_id: string;
  created_at: string;
  decided_at?: string;
  expected_daily_volume: number;
  id: string;
  owner_email: string;
  recipients: string;
  state: "pending" | "approved" | "declined";
  use_case: string;
}

export interface AccountMessage {
  agent_email: string;
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  /** In a list, only with with_attachments=true. */
  attachments?: Array<AttachmentMeta>;
  /** auto_reply, bounce, list or notification, if a program wrote it */
  automated: string | null;
  cc: Array<string>;
  conversation_id: string;
  created_at: string;
  /** That of its Date header, which its sender chose. */
  date: string | null;
  /** Set while a cap delays a scheduled send. */
  deferred_until?: string;
  deleted_at?: string;
  delivered_to: string;
  delivery_detail?: string;
  /** That of the recipient who fared worst. */
  delivery_status?: string;
  direction: "inbound" | "outbound";
  envelope_from: string | null;
  flag_reason?: string;
  flagged?: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** The name beside header_from. A sender can choose any. */
  from_name: string;
  header_from: string | null;
  id: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  /** The beginning of the new text, as one line. */
  preview: string;
  /** unread or read; empty on outbound mail */
  read_status: string;
  reply_to: Array<string>;
  review_status?: string;
  scheduled_at?: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  sent_as?: string;
  /** On a send that a person made, their address, or person if they are no member. */
  sent_by?: string;
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  starred: boolean;
  /** Where it stands, in words for a person, which may change. Absent on incoming mail that was never held. */
  state?: string;
  subject: string;
  /** The mail that its headers tie it to. It never changes. */
  thread_id: string;
  to: Array<string>;
  /** The sender's domain, if it is proven. */
  verified_domain: string | null;
}

export interface AccountMetrics {
  /** With group_by: up to 200 addresses, busiest first, deleted agents included. */
  agents: Array<AgentTotals>;
  agents_truncated: boolean;
  /** With bucket: every day, oldest first. */
  buckets: Array<MetricsBucket>;
  /** One for each code of a lifecycle that occurred. */
  counters: Array<MetricsCounter>;
  end: string;
  /** Accepted and received. */
  messages_in_window: number;
  /** The same, since every message has one. */
  messages_with_lifecycle: number;
  rates: MetricsRates;
  /** The steps that an upgrade counted from stored mail. */
  reconstructed_observations: number;
  start: string;
  summary: MetricsSummary;
  webhooks: WebhookMetrics;
}

export interface Actor {
  /** The IP address that the request came from. */
  client_address?: string;
  /** An account is not told which of the operator's keys it was. */
  key_id?: string;
  key_name?: string;
  kind: "operator" | "key" | "member" | "app" | "sign_in_link" | "notice_link" | "stranger" | "server";
  /** The member who acted, or who made the key or connected the app. */
  member?: string;
}

export interface AddedData {
  address: string;
  /** Set on an agent's list. */
  agent_email?: string;
  created_at: string;
  message_id?: string;
  reason?: string;
  source: string;
  source_message_id?: string;
}

export interface Agent {
  /** True if the address is that of a mailbox elsewhere, through which alone its mail comes and goes. */
  connected?: boolean;
  created_at: string;
  deleted_at?: string;
  domain: string;
  domain_verified: boolean;
  email: string;
  /** When the agent is deleted for good, with its mail and keys. */
  expires_at?: string;
  name: string;
  registered_domain: string;
  /** Its older mail is deleted for good. The account's retention binds instead if that is shorter. */
  retention_days?: number;
  /** True if its domain's mail goes elsewhere, so that it receives none. */
  send_only?: boolean;
}

export interface AgentMetrics {
  agent_email: string;
  /** One for each code of a lifecycle that occurred. */
  counters: Array<MetricsCounter>;
  end: string;
  /** Accepted and received. */
  messages_in_window: number;
  /** The same, since every message has one. */
  messages_with_lifecycle: number;
  rates: MetricsRates;
  /** The steps that an upgrade counted from stored mail. */
  reconstructed_observations: number;
  start: string;
  summary: MetricsSummary;
}

export interface AgentTotals {
  agent_email: string;
  /** One for each code of a lifecycle that occurred. */
  counters: Array<MetricsCounter>;
  /** Accepted and received. */
  messages_in_window: number;
  /** The same, since every message has one. */
  messages_with_lifecycle: number;
  rates: MetricsRates;
  /** The steps that an upgrade counted from stored mail. */
  reconstructed_observations: number;
  summary: MetricsSummary;
}

export interface AgentUsage {
  agent_email: string;
  reserved: number;
  settled: number;
}

export interface AlreadySentDetails {
  message_id: string;
}

export interface AnswerInvitationParams {
  /** Completes this claim on the message. If it is lost, nothing is sent. */
  claim_id?: string;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  response: "accepted" | "declined" | "tentative";
  /** Answer once the message is sent or has failed, or after 15 seconds. */
  wait?: "sent";
}

export interface ApproveReviewParams {
  attachments?: Array<Attachment>;
  bcc?: Array<string>;
  cc?: Array<string>;
  /** Given without text, it also replaces the text. */
  html?: string;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  subject?: string;
  /** Given without html, it also removes the HTML. */
  text?: string;
  to?: Array<string>;
}

export interface Attachment {
  /** Shows it inline, where the html has cid: and this id. */
  content_id?: string;
  content_type: string;
  /** Base64. */
  data: string;
  filename: string;
}

export interface AttachmentLink {
  content_id?: string;
  content_type?: string;
  /** Base64; with inline=true. */
  data?: string;
  /** Needs no key. */
  download_url: string;
  expires_at: string;
  filename?: string;
  index: number;
  /** Decoded. */
  size_bytes: number;
}

export interface AttachmentMeta {
  content_id?: string;
  content_type?: string;
  filename?: string;
  index: number;
  /** Decoded. */
  size_bytes: number;
}

export interface AttachmentText {
  /** The one in which a text file was read. */
  charset?: string;
  /** Set if the text is not UTF-8 and nothing said what it is. If it looks garbled, ask again with charset. */
  charset_assumed?: boolean;
  /** What the file holds but a person would not see; with hidden_text=true. */
  hidden_text?: string;
  text: string;
  /** Set if the file holds more than the 1 MiB that is given. */
  truncated: boolean;
}

export interface Authentication {
  dkim: Array<DKIMResult>;
  dmarc: DMARCResult;
  spf: SPFResult;
}

export interface BlockAgentSenderParams {
  /** An address, with any +tag; or a domain, with those below it. */
  address: string;
}

export interface BlockSenderParams {
  /** An address, with any +tag; or a domain, with those below it. */
  address: string;
}

export interface BlockedSender {
  /** An address or a domain. */
  address: string;
  /** Set on an agent's list. */
  agent_email?: string;
  created_at: string;
}

export interface Budget {
  max_messages_day?: number | null;
  max_messages_month?: number | null;
}

export interface BudgetResets {
  messages_day: string;
  messages_month: string;
}

export interface BudgetUsage {
  messages_day: number;
  messages_month: number;
}

export interface BudgetView {
  agent_email: string;
  max_messages_day?: number | null;
  max_messages_month?: number | null;
  resets_at: BudgetResets;
  /** Settled and reserved units. */
  usage: BudgetUsage;
}

export interface Capabilities {
  /** pending, verified, or none if the domain only sends. */
  inbound: string;
  outbound: string;
}

export interface Caps {
  max_agents: number;
  max_contacts: number | null;
  max_domains: number;
  max_messages_day: number | null;
  max_messages_month: number;
  /** Left out if reads are not limited. */
  max_reads_minute?: number;
  max_sends_minute: number | null;
  max_storage_bytes: number;
  /** Older mail is deleted for good. Left out if mail is kept for ever. */
  retention_days?: number;
}

export interface CapturedCopy {
  agent_email?: string;
  created_at: string;
  envelope_from: string;
  id: string;
  /** Absent on the server's own mail, such as a notice or a sign-in link. */
  message_id?: string;
  recipient: string;
  subject: string;
}

export interface CapturedMail {
  agent_email?: string;
  created_at: string;
  envelope_from: string;
  html?: string;
  id: string;
  /** Absent on the server's own mail, such as a notice or a sign-in link. */
  message_id?: string;
  /** The bytes as they would have left, with any DKIM signature. */
  raw_message: string;
  recipient: string;
  subject: string;
  /** The whole body. */
  text: string;
}

export interface Category {
  name: string;
  score: number;
}

export interface Change {
  /** Absent for plans, and for the operator's own keys and webhooks. */
  account_id?: string;
  /** Such as plan.updated or review.approved. */
  action: string;
  actor: Actor;
  /** An object, or null if the thing no longer exists. */
  after: unknown;
  /** An object, or null if the thing did not exist. */
  before: unknown;
  created_at: string;
  id: string;
  /** The id, address or name of what was changed. */
  subject: string;
}

export interface Claim {
  /** From 1 to 5. */
  attempt: number;
  expires_at: string;
  id: string;
  message: MessageView;
  /** What a person said in giving the message back, such as why its reply was rejected. */
  note?: string;
}

export interface ClaimCounts {
  /** Messages whose lease is live. */
  claimed: number;
  /** Messages with the label claim:set-aside. */
  set_aside: number;
  /** Unread messages that nobody has claimed, and those that have come back or will after a delay. */
  waiting: number;
}

export interface ClaimMessageParams {
  automated?: "true" | "false" | "auto_reply" | "bounce" | "list" | "notification";
  conversation_id?: string;
  delivered_to?: string;
  /** Comparisons, as in a list. */
  filter?: string;
  /** Part of the sender's address. */
  from?: string;
  has_attachment?: boolean;
  has_code?: boolean;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  labels?: Array<string>;
  /** How long the lease lasts from now; by default 300. */
  lease_seconds?: number;
  /** A search, as in a list. */
  q?: string;
  /** With false, the message's raw_message is null. */
  raw?: boolean;
  /** An RFC 3339 time, included. */
  since?: string;
  subject_contains?: string;
  thread_id?: string;
  /** Part of an address in To or Cc. */
  to?: string;
  /** An RFC 3339 time, excluded. */
  until?: string;
  /** If there is nothing, wait up to this many seconds until there is. */
  wait?: number;
}

export interface ClaimState {
  /** From 1 to 5. A completed claim has none. */
  attempt?: number;
  /** While it is claimed, when the lease lapses. */
  expires_at?: string;
  id: string;
  message_id: string;
  status: "claimed" | "completed" | "released" | "set_aside";
}

export interface Concern {
  /** Only for the operator. */
  account_id?: string;
  advice?: string;
  agent_email?: string;
  /** It may quote another server, so treat it as untrusted text. */
  detail?: string;
  kind: "suspension" | "limit" | "budget" | "review" | "notices" | "queue" | "undelivered" | "set_aside" | "hand_over" | "mailbox" | "domain" | "webhook" | "approval" | "rspamd" | "relay" | "stripe" | "restore";
  severity: "problem" | "warning";
  /** The address, name or id of what it is about. */
  subject?: string;
  summary: string;
}

export interface Concerns {
  items: Array<Concern>;
}

export interface ConnectMailboxParams {
  /** The mailbox's other addresses, which a reply to all leaves out. */
  aliases?: Array<string>;
  /** The mailbox's address, which becomes the agent's. */
  email: string;
  /** all, the default, is every folder but Junk, Trash and Drafts. */
  folders?: "all" | "inbox";
  /** imaps://host, or imap://host:port for STARTTLS. By default found from the address. */
  imap_url?: string;
  /** By default 30 for the large providers, and otherwise 600. */
  max_sends_minute?: number;
  /** The display name in From. */
  name?: string;
  /** In place of a password. */
  oauth?: Credentials;
  /** Let moves, flags, the trash, new folders and drafts reach the mailbox. By default it is only read. */
  organize?: boolean;
  /** Usually an app password. A user and password in a URL overrule these, for that server. */
  password?: string;
  /** Also import the mail that arrived from this UTC day (YYYY-MM-DD) or RFC 3339 time on. */
  since?: string;
  /** smtps://host, or smtp://host:port for STARTTLS. By default found from the address. */
  smtp_url?: string;
  /** By default the address. */
  username?: string;
}

export interface Contact {
  address: string;
  created_at: string;
  display_name: string;
  /** Changes with each write. If-Match takes it. */
  etag: string;
  /** The import that made it. */
  import_batch_id?: string;
  metadata: Record<string, unknown>;
  source: "manual" | "import";
  updated_at: string;
}

export interface ContactDueEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: DueData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "contact.due";
}

export interface ContactDuePayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: DueData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "contact.due";
}

export interface Content {
  html?: string;
  subject: string;
  text: string;
}

export interface Conversation {
  first_message_at: string;
  has_unread: boolean;
  id: string;
  inbound_count: number;
  last_message_at: string;
  latest_from: string;
  latest_subject: string;
  message_count: number;
  outbound_count: number;
}

export interface ConversationDetail {
  first_message_at: string;
  has_unread: boolean;
  id: string;
  inbound_count: number;
  labels: Array<string>;
  last_message_at: string;
  latest_from: string;
  latest_subject: string;
  message_count: number;
  /** Oldest first; at most the newest 1000. */
  messages: Array<MessageSummary>;
  outbound_count: number;
  participants: Array<string>;
}

export interface CreateAgentParams {
  /** An address on the shared domain, or on or below a verified one. By default an unguessable one on the shared domain. */
  email?: string;
  /** Seconds until the agent is deleted for good, with its mail and keys; at most 365 days. By default it stays. */
  expires_in?: number;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  /** The display name in From. */
  name?: string;
}

export interface CreateAgentSuppressionParams {
  address: string;
  reason?: string;
}

export interface CreateApiKeyParams {
  /** The one agent that a key of scope agent reaches. */
  agent_email?: string;
  expires_at?: string;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  name?: string;
  /** By default, full. A key with read changes nothing. An account key with review reaches only held mail, and decides on it. */
  permission?: "full" | "read" | "review";
  /** By default, account. */
  scope?: "account" | "agent";
}

export interface CreateContactParams {
  /** Bare, or as Name <address>. */
  address: string;
  display_name?: string;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  /** Up to 50 strings, numbers, booleans or nulls. It is replaced whole. */
  metadata?: Record<string, unknown>;
}

export interface CreateDraftParams {
  /** Reply even to an automatic reply or a bounce. */
  allow_automated?: boolean;
  attachments?: Array<Attachment>;
  bcc?: Array<string>;
  /** Cancel this scheduled send if a person replies in its conversation first. */
  cancel_on_reply?: boolean;
  cc?: Array<string>;
  conversation_id?: string;
  /** Custom header fields. */
  headers?: Record<string, string>;
  html?: string;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  /** Only acknowledge: the message still waits for an answer. */
  keep_waiting?: boolean;
  /** Quote the original below the reply. */
  quote_history?: boolean;
  reply_all?: boolean;
  reply_to?: string | Array<string>;
  /** Makes it a reply, which needs no to or subject. */
  reply_to_message_id?: string;
  /** Hold it until a person approves it. */
  require_review?: boolean;
  /** The earliest time to send, up to 90 days ahead. A past time means now. */
  send_at?: string;
  subject?: string;
  template_alias?: string;
  template_data?: Record<string, unknown>;
  template_id?: string;
  text?: string;
  to?: Array<string>;
  unsubscribe?: UnsubscribeOptions;
}

export interface CreateFolderParams {
  /** Its path, such as Clients/Acme. */
  name: string;
}

export interface CreateMemberParams {
  /** It is mailed an invitation. */
  email: string;
  /** An admin may do everything, a reviewer decide on held mail and answer their own threads, and a reader change nothing. */
  role: "admin" | "reviewer" | "reader";
}

export interface CreateSuppressionParams {
  address: string;
  reason?: string;
}

export interface CreateTemplateParams {
  alias?: string;
  from_starter?: string;
  html?: string;
  name?: string;
  subject?: string;
  text?: string;
}

export interface CreateWebhookParams {
  description?: string;
  events: Array<"email.received" | "email.sent" | "email.failed" | "email.deferred" | "email.delivered" | "email.bounced" | "email.complained" | "email.flagged" | "email.blocked" | "email.junked" | "email.review_requested" | "email.review_approved" | "email.review_rejected" | "domain.sending_verified" | "domain.sending_failed" | "domain.suppression_added" | "agent.suppression_added" | "quota.threshold_reached" | "mailbox.status_changed" | "mailbox.message_skipped" | "mailbox.change_refused" | "email.set_aside" | "credits.running_out" | "statement.final" | "account.suspended" | "account.resumed" | "account.deleted" | "account.restored" | "domain.proof_missing" | "domain.lapsed" | "email.awaits_person" | "thread.handed_over" | "thread.handed_back" | "contact.due">;
  filters?: Filters;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  url: string;
}

export interface CreatedWebhook {
  auto_disabled_at?: string;
  /** How its last call ended, such as HTTP 404. */
  auto_disabled_reason?: string;
  created_at: string;
  description: string;
  enabled: boolean;
  events: Array<"email.received" | "email.sent" | "email.failed" | "email.deferred" | "email.delivered" | "email.bounced" | "email.complained" | "email.flagged" | "email.blocked" | "email.junked" | "email.review_requested" | "email.review_approved" | "email.review_rejected" | "domain.sending_verified" | "domain.sending_failed" | "domain.suppression_added" | "agent.suppression_added" | "quota.threshold_reached" | "mailbox.status_changed" | "mailbox.message_skipped" | "mailbox.change_refused" | "email.set_aside" | "credits.running_out" | "statement.final" | "account.suspended" | "account.resumed" | "account.deleted" | "account.restored" | "domain.proof_missing" | "domain.lapsed" | "email.awaits_person" | "thread.handed_over" | "thread.handed_back" | "contact.due">;
  filters: Filters;
  id: string;
  last_delivered_at?: string;
  /** Shown this once. */
  signing_secret: string;
  url: string;
}

export interface Credentials {
  client_id: string;
  client_secret?: string;
  refresh_token: string;
  /** By default that of Gmail or Microsoft, for their mailboxes. */
  token_url?: string;
}

export interface Credit {
  created_at: string;
  expires_at: string | null;
  id: string;
  reference: string;
  /** What can still be used; 0 once it has expired. */
  remaining: number;
  reserved: number;
  settled: number;
  units: number;
}

export interface Credits {
  balance: number;
  items: Array<Credit>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface CreditsData {
  balance: number;
  /** 80 or 100: how much of the grants in use is taken, in per cent. */
  threshold: number;
}

export interface CreditsEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: CreditsData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "credits.running_out";
}

export interface CreditsPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: CreditsData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "credits.running_out";
}

export interface DKIMResult {
  aligned: boolean | null;
  detail?: string;
  domain: string | null;
  selector: string | null;
  status: "pass" | "fail" | "none" | "neutral" | "policy" | "temperror" | "permerror";
}

export interface DMARCResult {
  aligned_by: Array<"spf" | "dkim">;
  detail?: string;
  domain: string | null;
  policy: string | null;
  status: "pass" | "fail" | "none" | "temperror" | "permerror";
}

export interface DNSRecord {
  name: string;
  priority: number | null;
  purpose: string;
  /** pending until first looked for, then verified, missing or failed */
  status: string;
  type: string;
  value: string;
}

export interface DailyLimit {
  clean_active_days: number;
  /** Outside recipients allowed in this UTC day. */
  limit: number;
  resets_at: string;
  /** How many of them agents on the shared domain may have. */
  shared_limit: number;
  shared_used: number;
  /** Settled and reserved. */
  used: number;
}

export interface DayUsage {
  day: string;
  reserved: number;
  settled: number;
}

export interface DeleteAccountParams {
  confirm: "DELETE";
  /** Delete the account and everything in it for good, instead of for 30 days. */
  permanent?: boolean;
}

export interface DeleteAccountResult {
  agent_suppressions_deleted: number;
  /** Always 0: the links are signed, not stored. */
  agent_unsubscribe_tokens_deleted: number;
  agents_deleted: number;
  api_keys_deleted: number;
  deleted: boolean;
  domains_deleted: number;
  messages_deleted: number;
  mode: "trash" | "permanent";
  /** Until when the operator can restore an account that is in the trash. */
  purge_after?: string;
  /** Always 0: sign-ins end with their keys and are not counted. */
  sessions_deleted: number;
  /** Always 0: charges stay, for the operator's billing. */
  usage_events_deleted: number;
  /** Always 0. */
  usage_summaries_deleted: number;
  /** False while it is in the trash. */
  user_deleted: boolean;
}

export interface DeleteAgentParams {
  confirm: "DELETE";
  /** Delete the agent and its mail for good, instead of for 30 days. */
  permanent?: boolean;
}

export interface DeleteAgentResult {
  deleted: boolean;
  email: string;
  /** 0 unless the deletion is permanent. */
  messages_deleted: number;
}

export interface DeleteAgentSuppressionParams {
  confirm: "DELETE";
}

export interface DeleteApiKeyParams {
  confirm: "DELETE";
}

export interface DeleteContactImportParams {
  confirm: "DELETE";
}

export interface DeleteContactParams {
  confirm: "DELETE";
  /** An etag that was read. If there has been a change since, nothing is written. */
  if_match?: string;
}

export interface DeleteDomainParams {
  confirm: "DELETE";
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
}

export interface DeleteDraftParams {
  /** Accepted as on other deletions, and not required. */
  confirm?: "DELETE";
}

export interface DeleteMessageParams {
  confirm?: string;
  /** Delete a message that is in the trash for good. Needs an account key and confirm=DELETE. */
  permanent?: boolean;
}

export interface DeleteMessageResult {
  deleted: boolean;
  id: string;
  /** Set if the agent's mailbox keeps the message where it is. */
  notice?: string;
}

export interface DeleteOutreachContactParams {
  confirm: "DELETE";
  /** An etag that was read. If there has been a change since, nothing is written. */
  if_match?: string;
}

export interface DeleteSuppressionParams {
  confirm: "DELETE";
}

export interface DeleteTemplateParams {
  confirm: "DELETE";
}

export interface DeleteWebhookParams {
  confirm: "DELETE";
}

export interface DeletedByID {
  deleted: boolean;
  id: string;
}

export interface DeletedContact {
  address: string;
  deleted: boolean;
}

export interface DeletedDomain {
  deleted: boolean;
  domain: string;
  /** Always confirmed: its keys go with it, so its DNS records can be removed at once. */
  sending_teardown: string;
}

export interface DeletedMember {
  deleted: boolean;
  email: string;
}

export interface DeletedSuppression {
  address: string;
  deleted: boolean;
}

export interface Deletion {
  mode: "trash" | "permanent";
  /** Until when the operator can restore an account that is in the trash. */
  purge_after?: string;
}

export interface DeletionEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: Deletion;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "account.deleted" | "account.restored";
}

export interface DeletionPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: Deletion;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "account.deleted" | "account.restored";
}

export interface Delivery {
  attempts: number;
  created_at: string;
  /** Absent on a test call. */
  event_id?: string;
  id: string;
  last_attempt_at?: string;
  last_error?: string;
  last_status_code?: number;
  /** Once it has ended, the time of its last attempt. */
  next_retry_at: string;
  /** pending, delivered or failed */
  status: string;
  type: "email.received" | "email.sent" | "email.failed" | "email.deferred" | "email.delivered" | "email.bounced" | "email.complained" | "email.flagged" | "email.blocked" | "email.junked" | "email.review_requested" | "email.review_approved" | "email.review_rejected" | "domain.sending_verified" | "domain.sending_failed" | "domain.suppression_added" | "agent.suppression_added" | "quota.threshold_reached" | "mailbox.status_changed" | "mailbox.message_skipped" | "mailbox.change_refused" | "email.set_aside" | "credits.running_out" | "statement.final" | "account.suspended" | "account.resumed" | "account.deleted" | "account.restored" | "domain.proof_missing" | "domain.lapsed" | "email.awaits_person" | "thread.handed_over" | "thread.handed_back" | "contact.due";
}

export interface DeliveryCounts {
  delivered: number;
  failed: number;
  matched_webhooks: number;
  pending: number;
}

export interface Direction {
  gate: Gate;
  scan: Scan;
}

export interface DirectionChanges {
  gate?: GateChanges;
  scan?: ScanChanges;
}

export interface DisconnectMailboxResult {
  deleted: boolean;
  email: string;
}

export interface Domain {
  agent_count: number;
  capabilities: Capabilities;
  created_at: string;
  dns_records: Array<DNSRecord>;
  domain: string;
  /** Set if it was verified and no longer is. Its agents cannot send. */
  lapsed_at?: string;
  /** Set while its ownership record is missing: from then on it is no longer verified. */
  lapses_at?: string;
  last_checked_at?: string;
  /** Where its MX records pointed at the last check, if not here. */
  other_mx?: Array<string>;
  /** False if its mail goes elsewhere, and its agents only send. */
  receive: boolean;
  sending_error?: string;
  sending_last_checked_at?: string;
  sending_ramp: SendingRamp;
  /** none until the domain is verified; then pending, verified (mail is signed) or failed */
  sending_status: string;
  verification_token: string;
  verified: boolean;
  verified_at?: string;
}

export interface Draft {
  agent_email: string;
  /** Reply even to an automatic reply or a bounce. */
  allow_automated?: boolean;
  attachments?: Array<Attachment>;
  bcc?: Array<string>;
  /** Cancel this scheduled send if a person replies in its conversation first. */
  cancel_on_reply?: boolean;
  cc?: Array<string>;
  conversation_id?: string;
  created_at: string;
  /** Custom header fields. */
  headers?: Record<string, string>;
  html?: string;
  id: string;
  /** Only acknowledge: the message still waits for an answer. */
  keep_waiting?: boolean;
  /** Set if its agent's mailbox does not get it. */
  notice?: string;
  /** Quote the original below the reply. */
  quote_history?: boolean;
  reply_all?: boolean;
  reply_to?: string | Array<string>;
  /** Makes it a reply, which needs no to or subject. */
  reply_to_message_id?: string;
  /** Hold it until a person approves it. */
  require_review?: boolean;
  /** The earliest time to send, up to 90 days ahead. A past time means now. */
  send_at?: string;
  /** The storage that it takes. */
  size_bytes: number;
  subject?: string;
  template_alias?: string;
  template_data?: Record<string, unknown>;
  template_id?: string;
  text?: string;
  to?: Array<string>;
  unsubscribe?: UnsubscribeOptions;
  updated_at: string;
}

export interface DraftSummary {
  agent_email: string;
  created_at: string;
  id: string;
  /** Set if its agent's mailbox does not get it. */
  notice?: string;
  reply_to_message_id?: string;
  /** The storage that it takes. */
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  subject?: string;
  to?: Array<string>;
  updated_at: string;
}

export interface DueData {
  address: string;
  agent_email: string;
  contact: Person;
  last_conversation_id?: string;
  last_outbound_at?: string;
  next_action_at: string;
  outbound_count: number;
  replied: boolean;
  stage: string;
}

export interface EmailEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: InboundEmailData | OutboundEmailData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "email.blocked" | "email.review_requested" | "email.review_approved" | "email.review_rejected";
}

export interface EmailPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: InboundEmailData | OutboundEmailData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "email.blocked" | "email.review_requested" | "email.review_approved" | "email.review_rejected";
}

export interface EndpointMetrics {
  auto_disable_reason: string;
  auto_disabled_at: string | null;
  delivered: number;
  deliveries: number;
  enabled: boolean;
  /** Failed for good, the last answer being no 2xx. */
  endpoint_rejected: number;
  /** The latest answer to one of the window's newest 50 deliveries. Null if there was none. */
  last_status_code: number | null;
  /** Failed for good, without a last answer. */
  no_response: number;
  pending: number;
  /** Of those that have ended. Null if none has. */
  success_rate: number | null;
  url_host: string;
  webhook_id: string;
}

export interface EraseAddressParams {
  address: string;
}

export interface Erasure {
  blocked_senders_deleted: number;
  /** With their outreach records. */
  contacts_deleted: number;
  drafts_deleted: number;
  events_redacted: number;
  messages_deleted: number;
  /** In the log of changes, allowlists, templates, names and the like. */
  other_records_redacted: number;
  /** What now stands where the address did. */
  replacement: string;
  /** They alone still hold the address. */
  suppressions_kept: number;
}

export type Event = InboundEmailEvent | OutboundEmailEvent | EmailEvent | HandoverEvent | SendingEvent | LapseEvent | DeletionEvent | SuppressionEvent | ContactDueEvent | ThresholdEvent | CreditsEvent | StatementEvent | SuspensionEvent | MailboxStatusEvent | MailboxSkippedEvent | MailboxRefusedEvent;

export type EventPayload = InboundEmailPayload | OutboundEmailPayload | EmailPayload | HandoverPayload | SendingPayload | LapsePayload | DeletionPayload | SuppressionPayload | ContactDuePayload | ThresholdPayload | CreditsPayload | StatementPayload | SuspensionPayload | MailboxStatusPayload | MailboxSkippedPayload | MailboxRefusedPayload;

export interface Export {
  agents: Array<ExportedAgent>;
  api_keys: Array<APIKey>;
  blocked_senders: Array<BlockedSender>;
  contacts: Array<Contact>;
  domains: Array<ExportedDomain>;
  drafts: Array<Draft>;
  generated_at: string;
  members: Array<Member>;
  messages: Array<ExportedMessage>;
  oauth_grants: Array<Grant>;
  outreach: Array<Outreach>;
  protection_events: Array<ProtectionEvent>;
  schema_version: string;
  suppressions: Array<Suppression>;
  templates: Array<Template>;
  user: ExportedUser;
  webhooks: Array<Webhook>;
}

export interface ExportedAgent {
  budget: Budget;
  /** True if the address is that of a mailbox elsewhere, through which alone its mail comes and goes. */
  connected?: boolean;
  created_at: string;
  deleted_at?: string;
  domain: string;
  domain_verified: boolean;
  email: string;
  /** When the agent is deleted for good, with its mail and keys. */
  expires_at?: string;
  name: string;
  protection: Protection;
  registered_domain: string;
  /** Its older mail is deleted for good. The account's retention binds instead if that is shorter. */
  retention_days?: number;
  /** True if its domain's mail goes elsewhere, so that it receives none. */
  send_only?: boolean;
  user_id: string;
}

export interface ExportedDomain {
  agent_count: number;
  capabilities: Capabilities;
  created_at: string;
  dns_records: Array<DNSRecord>;
  domain: string;
  /** Set if it was verified and no longer is. Its agents cannot send. */
  lapsed_at?: string;
  /** Set while its ownership record is missing: from then on it is no longer verified. */
  lapses_at?: string;
  last_checked_at?: string;
  /** Where its MX records pointed at the last check, if not here. */
  other_mx?: Array<string>;
  /** Always false. */
  primary: boolean;
  /** False if its mail goes elsewhere, and its agents only send. */
  receive: boolean;
  sending_error?: string;
  sending_last_checked_at?: string;
  sending_ramp: SendingRamp;
  /** none until the domain is verified; then pending, verified (mail is signed) or failed */
  sending_status: string;
  verification_token: string;
  verified: boolean;
  verified_at?: string;
}

export interface ExportedMessage {
  agent_email: string;
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  /** In a list, only with with_attachments=true. */
  attachments?: Array<AttachmentMeta>;
  authentication: Authentication | null;
  /** auto_reply, bounce, list or notification, if a program wrote it */
  automated: string | null;
  bcc?: Array<string>;
  cc: Array<string>;
  conversation_id: string;
  created_at: string;
  /** That of its Date header, which its sender chose. */
  date: string | null;
  /** Set while a cap delays a scheduled send. */
  deferred_until?: string;
  deleted_at?: string;
  delivered_to: string;
  delivery_detail?: string;
  /** That of the recipient who fared worst. */
  delivery_status?: string;
  direction: "inbound" | "outbound";
  envelope_from: string | null;
  /** Always null: mail is kept until it is deleted. */
  expires_at: string | null;
  flag_reason?: string;
  flagged?: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** The name beside header_from. A sender can choose any. */
  from_name: string;
  header_from: string | null;
  id: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  /** The beginning of the new text, as one line. */
  preview: string;
  /** Empty if its stored content is missing or damaged. */
  raw_message: string;
  /** unread or read; empty on outbound mail */
  read_status: string;
  reply_to: Array<string>;
  review_status?: string;
  scheduled_at?: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  sent_as?: string;
  /** On a send that a person made, their address, or person if they are no member. */
  sent_by?: string;
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  starred: boolean;
  /** Where it stands, in words for a person, which may change. Absent on incoming mail that was never held. */
  state?: string;
  subject: string;
  /** The mail that its headers tie it to. It never changes. */
  thread_id: string;
  to: Array<string>;
  /** The sender's domain, if it is proven. */
  verified_domain: string | null;
}

export interface ExportedUser {
  created_at: string;
  email: string;
  id: string;
  /** Always empty. */
  name: string;
}

export interface ExtendClaimParams {
  /** How long the lease lasts from now; by default 300. */
  lease_seconds?: number;
}

export interface FieldError {
  location: string;
  message: string;
}

export interface Filters {
  agent_emails?: Array<string>;
  conversation_ids?: Array<string>;
  labels?: Array<string>;
}

export interface FinalData {
  allowance_units: number;
  credit_units: number;
  peak_storage_bytes: number;
  period_end: string;
  period_start: string;
  /** Incoming messages. */
  received: number;
  /** Settled: allowance_units and credit_units together. */
  units: number;
}

export interface Finding {
  action?: string;
  categories?: Array<Category>;
  detector?: string;
  score?: number;
  /** gate, scan, or sender for require_review */
  source: string;
  summary?: string;
}

export interface Folder {
  id: string;
  messages: number;
  /** Its path, such as Clients/Acme. */
  name: string;
  /** inbox, sent, archive or junk; null on a folder that was made. */
  role: string | null;
  /** Those whose read_status is unread. */
  unread: number;
}

export interface ForwardMessageParams {
  attachments?: Array<Attachment>;
  bcc?: Array<string>;
  /** Cancel this scheduled send if a person replies in its conversation first. */
  cancel_on_reply?: boolean;
  cc?: Array<string>;
  /** Completes this claim on the message. If it is lost, nothing is sent. */
  claim_id?: string;
  conversation_id?: string;
  /** Custom header fields. */
  headers?: Record<string, string>;
  html?: string;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  reply_to?: string | Array<string>;
  /** Hold it until a person approves it. */
  require_review?: boolean;
  /** The earliest time to send, up to 90 days ahead. A past time means now. */
  send_at?: string;
  text?: string;
  to: Array<string>;
  unsubscribe?: UnsubscribeOptions;
  /** Answer once the message is sent or has failed, or after 15 seconds. */
  wait?: "sent";
}

export interface Gate {
  action?: "flag" | "review" | "block";
  allowlist?: Array<string>;
  policy?: "open" | "allowlist" | "domain";
}

export interface GateChanges {
  action?: "flag" | "review" | "block";
  /** The whole list. *@example.com stands for every address there. */
  allowlist?: Array<string>;
  policy?: "open" | "allowlist" | "domain";
}

export interface GetAccountMetricsParams {
  /** Also give each UTC day. */
  bucket?: "day";
  /** An RFC 3339 time or a UTC day, excluded. By default now. */
  end?: string;
  /** Also give each agent. */
  group_by?: "agent";
  /** An RFC 3339 time or a UTC day, included. By default 30 days before end, and at most 92. */
  start?: string;
}

export interface GetAgentMetricsParams {
  /** An RFC 3339 time or a UTC day, excluded. By default now. */
  end?: string;
  /** An RFC 3339 time or a UTC day, included. By default 30 days before end, and at most 92. */
  start?: string;
}

export interface GetAttachmentParams {
  /** Also return the bytes, up to 256 KiB. */
  inline?: boolean;
}

export interface GetAttachmentTextParams {
  /** Read a text file in this charset, such as cp932. */
  charset?: string;
  /** Also return what a person would not see. */
  hidden_text?: boolean;
}

export interface GetConversationParams {
  /** Also list each message's attachments. */
  with_attachments?: boolean;
}

export interface GetMessageLifecycleParams {
  cursor?: string;
  limit?: number;
}

export interface GetMessageParams {
  /** Also return parsed.hidden_text. */
  hidden_text?: boolean;
  /** With false, an unread message stays unread. */
  mark_read?: boolean;
  /** With false, raw_message is null, which is most of a large answer. */
  raw?: boolean;
}

export interface GetThreadParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface GetUsageParams {
  /** The first UTC day, as YYYY-MM-DD. */
  from?: string;
  /** The last UTC day, as YYYY-MM-DD. */
  to?: string;
}

export interface Grant {
  agent_email?: string;
  client_id: string;
  /** As the client gave it; nothing proves it. */
  client_name: string;
  created_at: string;
  id: string;
  last_used_at?: string;
  redirect_host: string;
  scope: string;
}

export interface HandOver {
  /** A member's address, or empty for nobody in particular. */
  assignee?: string;
  /** For whoever gets the thread. It is not sent. */
  note?: string;
}

export interface Handover {
  agent_email: string;
  assignee?: string;
  created_at: string;
  /** The sender of its latest incoming message. */
  from: string;
  note?: string;
  subject: string;
  thread_id: string;
  /** Null once a person has answered, until more mail comes. */
  waiting_since: string | null;
}

export interface HandoverData {
  agent_email: string;
  /** The member who has it. */
  assignee?: string;
  /** While it is a person, no worker gets the thread's mail. */
  handler: "agent" | "person";
  /** What was said in handing it over. */
  note?: string;
  thread_id: string;
}

export interface HandoverEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: HandoverData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "thread.handed_over" | "thread.handed_back";
}

export interface HandoverPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: HandoverData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "thread.handed_over" | "thread.handed_back";
}

export interface HoldReason {
  code: string;
  summary: string;
  type: string;
}

export interface Holds {
  on_expiry?: "approve" | "reject";
  suppress_notifications?: boolean;
  /** At most 604800, a week. */
  ttl_seconds?: number;
}

export interface HoldsChanges {
  on_expiry?: "approve" | "reject";
  suppress_notifications?: boolean;
  /** At most 604800, a week. */
  ttl_seconds?: number;
}

export interface ImportContactsParams {
  /** Enrol the contacts with this agent. */
  agent_email?: string;
  contacts: Array<ImportRow>;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  /** What to do with a contact that is there already; merge by default. */
  on_conflict?: "merge" | "skip";
  /** For those who are newly enrolled. */
  stage?: string;
}

export interface ImportResult {
  batch_id: string;
  created: number;
  failed: number;
  /** In the order of the request. */
  results: Array<ImportRowResult>;
  skipped: number;
  updated: number;
}

export interface ImportRow {
  address: string;
  /** A merge keeps the old name if this is left out, and erases it if this is empty. */
  display_name?: string;
  /** A merge sets these keys and keeps the others. */
  metadata?: Record<string, unknown>;
}

export interface ImportRowResult {
  address?: string;
  /** duplicate_in_batch, already_exists, invalid_recipient, invalid_request or contact_limit_reached. */
  code?: string;
  enrolled?: boolean;
  index: number;
  message?: string;
  status: "created" | "updated" | "skipped" | "failed";
  /** It is stored, but cannot be written to. */
  suppressed?: boolean;
}

export interface InboundEmailData {
  agent_email: string;
  approval_expires_at?: string;
  attachments?: Array<AttachmentMeta>;
  authentication: Authentication | null;
  automated: string | null;
  bounce_type?: string;
  cc: Array<string>;
  conversation_id: string;
  deferred_until?: string;
  delivered_to?: string;
  direction: string;
  envelope_from: string | null;
  from: string;
  header_from: string | null;
  junk_reason?: string;
  message_id: string;
  message_type: string;
  note?: string;
  policy?: string;
  reason?: string;
  reason_code?: string;
  reason_source?: string;
  received_at: string;
  reply_to: Array<string>;
  smtp_detail?: string;
  subject: string;
  thread_id?: string;
  to: Array<string>;
  verified_domain: string | null;
}

export interface InboundEmailEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: InboundEmailData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "email.received" | "email.flagged" | "email.junked" | "email.set_aside" | "email.awaits_person";
}

export interface InboundEmailPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: InboundEmailData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "email.received" | "email.flagged" | "email.junked" | "email.set_aside" | "email.awaits_person";
}

export interface Info {
  public_url?: string;
  shared_domain: string;
  /** Whether agents can be made on the shared domain. */
  slug_registration_enabled: boolean;
  version: string;
}

export interface IssuedKey {
  agent_email?: string;
  created_at: string;
  expires_at?: string;
  id: string;
  /** Shown this once; only its hash is stored. */
  key: string;
  key_prefix: string;
  last_used_at?: string;
  /** The member who made it, and with whom it ends. */
  member?: string;
  name: string;
  permission: "full" | "read" | "review";
  scope: string;
}

export interface LapseData {
  domain: string;
  /** It lapses at the first check from this time on that still finds no ownership record. */
  lapses_at: string;
}

export interface LapseEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: LapseData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "domain.proof_missing" | "domain.lapsed";
}

export interface LapsePayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: LapseData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "domain.proof_missing" | "domain.lapsed";
}

export interface LimitExceededDetails {
  /** Set when the cap is this agent's budget. */
  agent_email?: string;
  /** Set when the cap is the account's month: its balance of credits, which was not enough. */
  credits?: number;
  /** Usage without the refused request. */
  current: number;
  /** Set when the cap is the account's day, and its plan has a sending ramp. */
  daily_limit?: DailyLimit;
  limit: number;
  plan_code: string;
  resets_at?: string;
  resource: string;
  upgrade_url: string;
}

export interface Link {
  /** True for at most one link: the one that seems to sign in or confirm. It does not mean that the link is safe. */
  likely?: boolean;
  text: string;
  url: string;
}

export interface ListAccountMessagesParams {
  /** Whether a program wrote it, or which kind it is. */
  automated?: "true" | "false" | "auto_reply" | "bounce" | "list" | "notification";
  conversation_id?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  /** List the trash instead. */
  deleted?: boolean;
  /** The whole address that it came to, with any +tag. */
  delivered_to?: string;
  /** By default inbound; all in a folder, a thread or the trash. */
  direction?: "inbound" | "outbound" | "all";
  /** Comparisons of label, from, subject and created, such as label:a AND created>=2030-01-31. */
  filter?: string;
  /** A name, or all, which leaves out only junk. By default inbox and sent; all in a search. */
  folder?: string;
  /** Part of the sender's address. */
  from?: string;
  /** Who answers its thread. By default agent for unread mail and in a wait, and otherwise all. */
  handler?: "agent" | "person" | "all";
  has_attachment?: boolean;
  /** Whether incoming mail holds a likely one-time code. */
  has_code?: boolean;
  /** Labels that a message must all have. */
  labels?: Array<string>;
  limit?: number;
  /** As in Gmail: words in any form, "a phrase", word*, -word, OR, parentheses, from: to: cc: subject: filename: label: in:FOLDER has:attachment is:unread (by you) is:seen (by a person) is:starred before: after:2030-01-31. Looks in names, subject, body and attachments. */
  q?: string;
  /** By default unread for inbound mail; all in a search, a folder, a thread or the trash. */
  read_status?: "unread" | "read" | "all";
  /** Whether a person has read it. */
  seen?: boolean;
  /** An RFC 3339 time, included. */
  since?: string;
  /** By default desc: newest first. relevance needs q. */
  sort?: "asc" | "desc" | "relevance";
  starred?: boolean;
  subject_contains?: string;
  thread_id?: string;
  /** Part of an address in To, Cc or Bcc. */
  to?: string;
  /** An RFC 3339 time, excluded. */
  until?: string;
  /** Also list each message's attachments. */
  with_attachments?: boolean;
}

export interface ListAgentBlockedSendersParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListAgentSuppressionsParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListAgentsParams {
  /** next_cursor of the page before. */
  cursor?: string;
  /** List the trash instead. */
  deleted?: boolean;
  limit?: number;
}

export interface ListApiKeysParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListBlockedSendersParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListCapturedParams {
  agent_email?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
  message_id?: string;
  /** An RFC 3339 time, included. */
  since?: string;
  /** The recipient's whole address. */
  to?: string;
  /** An RFC 3339 time, excluded. */
  until?: string;
}

export interface ListContactsParams {
  /** An RFC 3339 time, excluded. */
  created_after?: string;
  /** An RFC 3339 time, excluded. */
  created_before?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  import_batch_id?: string;
  limit?: number;
  /** Any part of the address or the name. */
  q?: string;
  /** manual or import. */
  source?: string;
}

export interface ListConversationsParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
  /** An RFC 3339 time, included. */
  since?: string;
  /** An RFC 3339 time, excluded. */
  until?: string;
}

export interface ListCreditsParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListDomainsParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListDraftsParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
  /** A search, as in a list of messages. */
  q?: string;
}

export interface ListEventsParams {
  agent_email?: string;
  conversation_id?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
  message_id?: string;
  /** An RFC 3339 time, included. */
  since?: string;
  type?: string;
  /** An RFC 3339 time, excluded. */
  until?: string;
}

export interface ListHandoversParams {
  /** A member's address, or none. */
  assignee?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListMailboxesParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListMembersParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListMessagesParams {
  /** Whether a program wrote it, or which kind it is. */
  automated?: "true" | "false" | "auto_reply" | "bounce" | "list" | "notification";
  conversation_id?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  /** List the trash instead. */
  deleted?: boolean;
  /** The whole address that it came to, with any +tag. */
  delivered_to?: string;
  /** By default inbound; all in a folder, a thread or the trash. */
  direction?: "inbound" | "outbound" | "all";
  /** Comparisons of label, from, subject and created, such as label:a AND created>=2030-01-31. */
  filter?: string;
  /** A name, or all, which leaves out only junk. By default inbox and sent; all in a search. */
  folder?: string;
  /** Part of the sender's address. */
  from?: string;
  /** Who answers its thread. By default agent for unread mail and in a wait, and otherwise all. */
  handler?: "agent" | "person" | "all";
  has_attachment?: boolean;
  /** Whether incoming mail holds a likely one-time code. */
  has_code?: boolean;
  /** Labels that a message must all have. */
  labels?: Array<string>;
  limit?: number;
  /** As in Gmail: words in any form, "a phrase", word*, -word, OR, parentheses, from: to: cc: subject: filename: label: in:FOLDER has:attachment is:unread (by you) is:seen (by a person) is:starred before: after:2030-01-31. Looks in names, subject, body and attachments. */
  q?: string;
  /** By default unread for inbound mail; all in a search, a folder, a thread or the trash. */
  read_status?: "unread" | "read" | "all";
  /** Whether a person has read it. */
  seen?: boolean;
  /** An RFC 3339 time, included. */
  since?: string;
  /** By default desc: newest first. relevance needs q. */
  sort?: "asc" | "desc" | "relevance";
  starred?: boolean;
  subject_contains?: string;
  thread_id?: string;
  /** Part of an address in To, Cc or Bcc. */
  to?: string;
  /** An RFC 3339 time, excluded. */
  until?: string;
  /** If nothing matches, wait up to this many seconds until something does. */
  wait?: number;
  /** Also list each message's attachments. */
  with_attachments?: boolean;
}

export interface ListOutreachContactsParams {
  /** next_cursor of the page before. */
  cursor?: string;
  /** An RFC 3339 time, included. It also matches those never written to. */
  last_outbound_before?: string;
  limit?: number;
  /** An RFC 3339 time, included, or now. */
  next_action_before?: string;
  replied?: boolean;
  stage?: string;
  suppressed?: boolean;
}

export interface ListOwnChangesParams {
  /** An action, or the part of some before the dot, such as review. */
  action?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
  /** An RFC 3339 time, included. */
  since?: string;
  subject?: string;
  /** An RFC 3339 time, excluded. */
  until?: string;
}

export interface ListReviewsParams {
  agent_email?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  direction?: "inbound" | "outbound";
  limit?: number;
}

export interface ListScheduledMessagesParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListStarterTemplatesParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListStatementsParams {
  /** In CSV, a row for each agent rather than for each statement. */
  by_agent?: boolean;
  /** next_cursor of the page before. */
  cursor?: string;
  /** Leave out those that are still open. */
  final?: boolean;
  /** CSV holds every page. */
  format?: "json" | "csv";
  /** The first UTC day, as YYYY-MM-DD, on which a period's last day may fall. */
  from?: string;
  limit?: number;
  /** The last such day. */
  to?: string;
}

export interface ListSuppressionsParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListTemplatesParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface ListThreadsParams {
  /** Whether a program wrote it, or which kind it is. */
  automated?: "true" | "false" | "auto_reply" | "bounce" | "list" | "notification";
  conversation_id?: string;
  /** next_cursor of the page before. */
  cursor?: string;
  /** List the trash instead. */
  deleted?: boolean;
  /** The whole address that it came to, with any +tag. */
  delivered_to?: string;
  /** By default inbound; all in a folder, a thread or the trash. */
  direction?: "inbound" | "outbound" | "all";
  /** Comparisons of label, from, subject and created, such as label:a AND created>=2030-01-31. */
  filter?: string;
  /** A name, or all, which leaves out only junk. By default inbox and sent; all in a search. */
  folder?: string;
  /** Part of the sender's address. */
  from?: string;
  /** Who answers its thread. By default agent for unread mail and in a wait, and otherwise all. */
  handler?: "agent" | "person" | "all";
  has_attachment?: boolean;
  /** Whether incoming mail holds a likely one-time code. */
  has_code?: boolean;
  /** Labels that a message must all have. */
  labels?: Array<string>;
  limit?: number;
  /** As in Gmail: words in any form, "a phrase", word*, -word, OR, parentheses, from: to: cc: subject: filename: label: in:FOLDER has:attachment is:unread (by you) is:seen (by a person) is:starred before: after:2030-01-31. Looks in names, subject, body and attachments. */
  q?: string;
  /** By default unread for inbound mail; all in a search, a folder, a thread or the trash. */
  read_status?: "unread" | "read" | "all";
  /** Whether a person has read it. */
  seen?: boolean;
  /** An RFC 3339 time, included. */
  since?: string;
  /** By default desc: newest first. relevance needs q. */
  sort?: "asc" | "desc" | "relevance";
  starred?: boolean;
  subject_contains?: string;
  thread_id?: string;
  /** Part of an address in To, Cc or Bcc. */
  to?: string;
  /** An RFC 3339 time, excluded. */
  until?: string;
  /** Also list each message's attachments. */
  with_attachments?: boolean;
}

export interface ListWebhookDeliveriesParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
  status?: "pending" | "delivered" | "failed";
}

export interface ListWebhooksParams {
  /** next_cursor of the page before. */
  cursor?: string;
  limit?: number;
}

export interface Mailbox {
  aliases: Array<string>;
  /** password or oauth */
  auth: string;
  created_at: string;
  email: string;
  folders: "all" | "inbox";
  /** Null if only the mail that came after connecting was asked for. */
  history_since: string | null;
  imap_url: string;
  /** Why it is not active. */
  last_error: string | null;
  /** When it was last seen to hold nothing new, to the minute. */
  last_synced_at: string | null;
  /** The pace at which copies go to its SMTP server. */
  max_sends_minute: number;
  /** Whether changes made here reach the mailbox. */
  organize: boolean;
  progress: Progress;
  smtp_url: string;
  /** active, paused, unreachable or login_failed */
  status: string;
  /** How many messages have failed to import for over a minute. They are still being tried. */
  stuck_messages: number;
  username: string;
}

export interface MailboxRefusedEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: Refusal;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "mailbox.change_refused";
}

export interface MailboxRefusedPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: Refusal;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "mailbox.change_refused";
}

export interface MailboxSkippedEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: SkippedData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "mailbox.message_skipped";
}

export interface MailboxSkippedPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: SkippedData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "mailbox.message_skipped";
}

export interface MailboxStatusEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: StatusData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "mailbox.status_changed";
}

export interface MailboxStatusPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: StatusData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "mailbox.status_changed";
}

export interface Member {
  created_at: string;
  email: string;
  /** When they first signed in. Until then they are mailed only fixed words. */
  joined_at: string | null;
  role: "admin" | "reviewer" | "reader";
}

export interface MessageSummary {
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  /** In a list, only with with_attachments=true. */
  attachments?: Array<AttachmentMeta>;
  /** auto_reply, bounce, list or notification, if a program wrote it */
  automated: string | null;
  cc: Array<string>;
  conversation_id: string;
  created_at: string;
  /** That of its Date header, which its sender chose. */
  date: string | null;
  /** Set while a cap delays a scheduled send. */
  deferred_until?: string;
  deleted_at?: string;
  delivered_to: string;
  delivery_detail?: string;
  /** That of the recipient who fared worst. */
  delivery_status?: string;
  direction: "inbound" | "outbound";
  envelope_from: string | null;
  flag_reason?: string;
  flagged?: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** The name beside header_from. A sender can choose any. */
  from_name: string;
  header_from: string | null;
  id: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  /** The beginning of the new text, as one line. */
  preview: string;
  /** unread or read; empty on outbound mail */
  read_status: string;
  reply_to: Array<string>;
  review_status?: string;
  scheduled_at?: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  sent_as?: string;
  /** On a send that a person made, their address, or person if they are no member. */
  sent_by?: string;
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  starred: boolean;
  /** Where it stands, in words for a person, which may change. Absent on incoming mail that was never held. */
  state?: string;
  subject: string;
  /** The mail that its headers tie it to. It never changes. */
  thread_id: string;
  to: Array<string>;
  /** The sender's domain, if it is proven. */
  verified_domain: string | null;
}

export interface MessageView {
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  approval_expires_at?: string;
  attachments: Array<AttachmentMeta>;
  authentication: Authentication | null;
  /** auto_reply, bounce, list or notification, if a program wrote it */
  automated: string | null;
  bcc?: Array<string>;
  /** Set on a send that is held or was rejected. */
  body?: UnapprovedBody;
  cc: Array<string>;
  conversation_id: string;
  created_at: string;
  /** That of its Date header, which its sender chose. */
  date: string | null;
  /** Set while a cap delays a scheduled send. */
  deferred_until?: string;
  deleted_at?: string;
  delivered_to: string;
  delivery_detail?: string;
  /** That of the recipient who fared worst. */
  delivery_status?: string;
  direction: "inbound" | "outbound";
  envelope_from: string | null;
  flag_reason?: string;
  flagged?: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** The name beside header_from. A sender can choose any. */
  from_name: string;
  header_from: string | null;
  /** On outbound mail, the custom header fields that it was given. */
  headers?: Record<string, string>;
  hold_reason?: HoldReason;
  id: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  /** What a person said in giving it back to the agent, such as why its reply was rejected. */
  note?: string;
  parsed?: Parsed;
  /** The beginning of the new text, as one line. */
  preview: string;
  /** What the gates and scans noticed. */
  protection?: Array<Finding>;
  /** Null on a send that is held or was rejected, and with raw=false. */
  raw_message: string | null;
  /** unread or read; empty on outbound mail */
  read_status: string;
  /** On inbound mail, how it arrived. */
  received_via?: Via;
  /** On outbound mail, how each recipient stands. */
  recipients?: Array<RecipientStatus>;
  rejection_reason?: string;
  reply_to: Array<string>;
  review_status?: string;
  scheduled_at?: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  sent_as?: string;
  /** On a send that a person made, their address, or person if they are no member. */
  sent_by?: string;
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  starred: boolean;
  /** Where it stands, in words for a person, which may change. Absent on incoming mail that was never held. */
  state?: string;
  subject: string;
  /** The mail that its headers tie it to. It never changes. */
  thread_id: string;
  to: Array<string>;
  /** The sender's domain, if it is proven. */
  verified_domain: string | null;
}

export interface MetricsBucket {
  /** YYYY-MM-DD */
  day: string;
  rates: MetricsRates;
  summary: MetricsSummary;
}

export interface MetricsCounter {
  messages: number;
  /** One for each recipient and attempt. */
  observations: number;
  outcome: string;
  reason_code: string;
  retryable: boolean;
  stage: string;
}

export interface MetricsRates {
  /** All three kinds, of submitted less loopback. */
  bounce_rate: number | null;
  /** Of delivered. */
  complaint_rate: number | null;
  /** Of accepted less loopback. */
  delivered_rate: number | null;
  /** Of accepted less loopback. */
  suppression_block_rate: number | null;
}

export interface MetricsSummary {
  /** Sends, held and scheduled ones included. */
  accepted: number;
  bounced_hard: number;
  bounced_soft: number;
  bounced_undetermined: number;
  complained: number;
  /** Sends of which a provider or a report says that they arrived. */
  delivered: number;
  dmarc_error: number;
  dmarc_fail: number;
  dmarc_none: number;
  dmarc_pass: number;
  /** Submitted sends whose recipients are all agents on this server. */
  loopback: number;
  /** Incoming messages, junk and held or blocked mail included. */
  received: number;
  review_approved: number;
  review_expired_approved: number;
  review_expired_rejected: number;
  review_held: number;
  review_rejected: number;
  /** Sends that were refused, given up or cancelled for a recipient. */
  send_failed: number;
  /** Sends that have left for a recipient. */
  submitted: number;
  /** Sends with a recipient who was suppressed while they waited. */
  suppressed: number;
}

export interface OutboundEmailData {
  agent_email: string;
  approval_expires_at?: string;
  bcc: Array<string>;
  bounce_type?: string;
  cc: Array<string>;
  conversation_id: string;
  deferred_until?: string;
  delivered_to?: string;
  direction: string;
  edited: boolean;
  from: string;
  message_id: string;
  message_type: string;
  method: string;
  note?: string;
  policy?: string;
  reason?: string;
  reason_code?: string;
  reason_source?: string;
  recipients?: Array<RecipientStatus>;
  scheduled_at?: string;
  smtp_detail?: string;
  subject: string;
  thread_id?: string;
  to: Array<string>;
}

export interface OutboundEmailEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: OutboundEmailData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "email.sent" | "email.failed" | "email.deferred" | "email.delivered" | "email.bounced" | "email.complained";
}

export interface OutboundEmailPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: OutboundEmailData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "email.sent" | "email.failed" | "email.deferred" | "email.delivered" | "email.bounced" | "email.complained";
}

export interface Outreach {
  address: string;
  agent_email: string;
  contact: Person;
  created_at: string;
  /** Changes with each write, and with each message that is counted. If-Match takes it. */
  etag: string;
  first_outbound_at: string | null;
  /** The contact's messages that passed DMARC, without automatic replies and junk. */
  inbound_count: number;
  last_conversation_id?: string;
  last_inbound_at: string | null;
  last_outbound_at: string | null;
  metadata: Record<string, unknown>;
  next_action_at: string | null;
  /** Messages that have left for the contact, in To, Cc or Bcc. */
  outbound_count: number;
  /** Whether last_inbound_at is later than first_outbound_at. */
  replied: boolean;
  stage: string;
  /** On the account's list or the agent's. */
  suppressed: boolean;
  suppression_reason?: string;
  suppression_source?: string;
  updated_at: string;
}

export interface Overview {
  agent_email?: string;
  /** Set on a test server, where mail to the outside is captured and never delivered. */
  captures_mail?: boolean;
  /** Prepaid units left, for when the month's allowance is spent. */
  credits: number;
  /** Set if the plan has a sending ramp. */
  daily_limit?: DailyLimit;
  limits: Caps;
  /** The end of the present billing period. */
  month_resets_at: string;
  /** Which mail of a connected mailbox is not here, in words for a model. */
  not_covered?: string;
  /** Why no notice of held mail can reach the owner's address, if none can. Agent keys are not told. */
  notice_problem?: string;
  /** Set if the plan has outgoing mail screened at least this strictly. */
  outbound_scan?: "low" | "medium" | "high";
  /** What the key may do. */
  permission: "full" | "read" | "review";
  plan_code: string;
  /** True while it is suspended. */
  read_only?: boolean;
  scope: string;
  /** Set if the plan needs the operator's approval for mail to the outside. */
  sending_access?: SendingAccess;
  status: "active" | "suspended";
  /** Since when and why, while it is suspended. */
  suspension?: Suspension;
  upgrade_url: string;
  usage: Usage;
  user: User;
}

export interface PageAPIKey {
  items: Array<APIKey>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageAccountMessage {
  items: Array<AccountMessage>;
  /** Null on the last page. */
  next_cursor: string | null;
  /** Which mail of a connected mailbox is not here, in words for a model. Lists have it when they search. */
  not_covered?: string;
}

export interface PageAgent {
  items: Array<Agent>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageBlockedSender {
  items: Array<BlockedSender>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageCapturedCopy {
  items: Array<CapturedCopy>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageChange {
  items: Array<Change>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageContact {
  items: Array<Contact>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageConversation {
  items: Array<Conversation>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageDelivery {
  items: Array<Delivery>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageDomain {
  items: Array<Domain>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageDraftSummary {
  items: Array<DraftSummary>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageEvent {
  items: Array<Event>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageFolder {
  items: Array<Folder>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageHandover {
  items: Array<Handover>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageMailbox {
  items: Array<Mailbox>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageMember {
  items: Array<Member>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageMessageSummary {
  items: Array<MessageSummary>;
  /** Null on the last page. */
  next_cursor: string | null;
  /** Which mail of a connected mailbox is not here, in words for a model. Lists have it when they search. */
  not_covered?: string;
}

export interface PageOutreach {
  items: Array<Outreach>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageReview {
  items: Array<Review>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageScheduledMessage {
  items: Array<ScheduledMessage>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageStarter {
  items: Array<Starter>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageStatement {
  items: Array<Statement>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageSuppression {
  items: Array<Suppression>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageTemplateSummary {
  items: Array<TemplateSummary>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageThread {
  items: Array<Thread>;
  /** Null on the last page. */
  next_cursor: string | null;
  /** Which mail of a connected mailbox is not here, in words for a model. Lists have it when they search. */
  not_covered?: string;
}

export interface PageTransition {
  items: Array<Transition>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface PageWebhook {
  items: Array<Webhook>;
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface Parsed {
  /** Likely one-time codes, best first. */
  codes: Array<string>;
  /** The whole body. */
  full_text: string;
  /** What the HTML holds but a person would not see; with hidden_text=true. */
  hidden_text?: string;
  html?: string;
  links: Array<Link>;
  /** The new text, without quoted history. */
  text: string;
  truncated: boolean;
}

export interface PartError {
  message: string;
  /** subject, text or html */
  part: string;
}

export interface PayloadTooLargeDetails {
  actual_bytes: number;
  filename?: string;
  max_bytes: number;
  scope: string;
}

export interface Person {
  address: string;
  display_name: string;
  metadata: Record<string, unknown>;
}

export interface Progress {
  /** True once all the mail that was asked for has been listed, and none of it waits. */
  complete: boolean;
  /** The mailbox's messages that are here. One that is in two folders counts twice. */
  imported: number;
  /** Messages, folders and drafts whose changes have yet to reach the mailbox. */
  pending_changes: number;
  /** The last 10, newest first. */
  refused_changes: Array<Refusal>;
  /** Those that have been listed and wait their turn. */
  remaining: number;
  /** Each is a folder's path, and why. */
  unreadable_folders: Array<string>;
}

export interface Protection {
  holds: Holds;
  inbound: Direction;
  outbound: Direction;
}

export interface ProtectionEvent {
  action: string;
  agent_email: string;
  created_at: string;
  detector?: string;
  direction: string;
  id: string;
  message_id: string;
  reason: string;
  source: string;
}

export interface PutAgentProtectionParams {
  holds: Holds;
  inbound: Direction;
  outbound: Direction;
}

export interface PutBudgetParams {
  max_messages_day?: number | null;
  max_messages_month?: number | null;
}

export interface RecipientStatus {
  address: string;
  /** Set if its copy is captured by --relay capture://, and never delivered. */
  captured?: boolean;
  detail?: string;
  status: string;
}

export interface RedeliverEventParams {
  /** By default, every webhook that the event matched. */
  webhook_id?: string;
}

export interface Redelivery {
  deliveries?: Array<RedeliveryTarget>;
  delivery_id?: string;
  event_id: string;
  /** pending for one webhook, scheduled for all */
  status: string;
  webhook_id?: string;
}

export interface RedeliveryTarget {
  delivery_id?: string;
  reason?: string;
  /** pending or skipped */
  status: string;
  webhook_id: string;
}

export interface Refusal {
  agent_email: string;
  /** The messages, folder or draft. A message is as it was again, unless the reason says otherwise. A draft is only here. */
  ids: Array<string>;
  reason: string;
  refused_at: string;
}

export interface RegisterDomainParams {
  domain: string;
  /** False if its mail goes elsewhere: it is then verified without an MX record, and its agents only send. At first true. */
  receive?: boolean;
}

export interface RejectResult {
  message_id: string;
  rejection_reason?: string;
  status: string;
}

export interface RejectReviewParams {
  /** Who is to answer instead: the agent, which gets the message again with the reason, or a person, who gets its thread. By default nobody. */
  handler?: "agent" | "person";
  reason?: string;
}

export interface ReleaseClaimParams {
  /** How long until it can be claimed again. Its conversation waits too. */
  delay_seconds?: number;
}

export interface ReplyToMessageParams {
  /** Reply even to an automatic reply or a bounce. */
  allow_automated?: boolean;
  attachments?: Array<Attachment>;
  bcc?: Array<string>;
  /** Cancel this scheduled send if a person replies in its conversation first. */
  cancel_on_reply?: boolean;
  cc?: Array<string>;
  /** Completes this claim on the message. If it is lost, nothing is sent. */
  claim_id?: string;
  conversation_id?: string;
  /** Also gives the thread to a person. */
  hand_over?: HandOver;
  /** Custom header fields. */
  headers?: Record<string, string>;
  html?: string;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  /** Only acknowledge: the message still waits for an answer. */
  keep_waiting?: boolean;
  /** Quote the original below the reply. */
  quote_history?: boolean;
  reply_all?: boolean;
  reply_to?: string | Array<string>;
  /** Hold it until a person approves it. */
  require_review?: boolean;
  /** The earliest time to send, up to 90 days ahead. A past time means now. */
  send_at?: string;
  text?: string;
  unsubscribe?: UnsubscribeOptions;
  /** Answer once the message is sent or has failed, or after 15 seconds. */
  wait?: "sent";
}

export interface RequestSendingAccessParams {
  expected_daily_volume: number;
  /** Who will get it, and why they expect it. */
  recipients: string;
  /** What the account will send. */
  use_case: string;
}

export interface RescheduleMessageParams {
  /** Up to 90 days ahead. Null or a past time sends it now. */
  send_at: string | null;
}

export interface RetryAfterDetails {
  retry_after_seconds: number;
}

export interface Review {
  agent_email: string;
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  approval_expires_at?: string;
  /** In a list, only with with_attachments=true. */
  attachments?: Array<AttachmentMeta>;
  /** auto_reply, bounce, list or notification, if a program wrote it */
  automated: string | null;
  bcc?: Array<string>;
  cc: Array<string>;
  conversation_id: string;
  created_at: string;
  /** That of its Date header, which its sender chose. */
  date: string | null;
  /** Set while a cap delays a scheduled send. */
  deferred_until?: string;
  deleted_at?: string;
  delivered_to: string;
  delivery_detail?: string;
  /** That of the recipient who fared worst. */
  delivery_status?: string;
  direction: "inbound" | "outbound";
  envelope_from: string | null;
  flag_reason?: string;
  flagged?: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** The name beside header_from. A sender can choose any. */
  from_name: string;
  header_from: string | null;
  hold_reason?: HoldReason;
  id: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  /** The beginning of the new text, as one line. */
  preview: string;
  /** unread or read; empty on outbound mail */
  read_status: string;
  reply_to: Array<string>;
  review_status?: string;
  scheduled_at?: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  sent_as?: string;
  /** On a send that a person made, their address, or person if they are no member. */
  sent_by?: string;
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  starred: boolean;
  /** Where it stands, in words for a person, which may change. Absent on incoming mail that was never held. */
  state?: string;
  subject: string;
  /** The mail that its headers tie it to. It never changes. */
  thread_id: string;
  to: Array<string>;
  /** What approving it unedited costs. */
  units: number;
  /** The sender's domain, if it is proven. */
  verified_domain: string | null;
}

export interface ReviewDetail {
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  approval_expires_at?: string;
  attachments: Array<AttachmentMeta>;
  authentication: Authentication | null;
  /** auto_reply, bounce, list or notification, if a program wrote it */
  automated: string | null;
  bcc?: Array<string>;
  /** Set on a send that is held or was rejected. */
  body?: UnapprovedBody;
  cc: Array<string>;
  conversation_id: string;
  created_at: string;
  /** That of its Date header, which its sender chose. */
  date: string | null;
  /** Set while a cap delays a scheduled send. */
  deferred_until?: string;
  deleted_at?: string;
  delivered_to: string;
  delivery_detail?: string;
  /** That of the recipient who fared worst. */
  delivery_status?: string;
  direction: "inbound" | "outbound";
  envelope_from: string | null;
  flag_reason?: string;
  flagged?: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** The name beside header_from. A sender can choose any. */
  from_name: string;
  /** Who has its thread now. */
  handler: "agent" | "person";
  header_from: string | null;
  /** On outbound mail, the custom header fields that it was given. */
  headers?: Record<string, string>;
  hold_reason?: HoldReason;
  id: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  /** While it is held, the last 20 that came after it. */
  later?: Array<ThreadMessage>;
  /** What a person said in giving it back to the agent, such as why its reply was rejected. */
  note?: string;
  parsed?: Parsed;
  /** The beginning of the new text, as one line. */
  preview: string;
  /** What the gates and scans noticed. */
  protection?: Array<Finding>;
  /** Null on a send that is held or was rejected, and with raw=false. */
  raw_message: string | null;
  /** unread or read; empty on outbound mail */
  read_status: string;
  /** On inbound mail, how it arrived. */
  received_via?: Via;
  /** On outbound mail, how each recipient stands. */
  recipients?: Array<RecipientStatus>;
  rejection_reason?: string;
  reply_to: Array<string>;
  review_status?: string;
  scheduled_at?: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  sent_as?: string;
  /** On a send that a person made, their address, or person if they are no member. */
  sent_by?: string;
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  starred: boolean;
  /** Where it stands, in words for a person, which may change. Absent on incoming mail that was never held. */
  state?: string;
  subject: string;
  /** The last 20 messages of its thread before it, oldest first. */
  thread: Array<ThreadMessage>;
  /** The mail that its headers tie it to. It never changes. */
  thread_id: string;
  to: Array<string>;
  /** The sender's domain, if it is proven. */
  verified_domain: string | null;
}

export interface RotateWebhookSecretParams {
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
}

export interface RotatedSecret {
  /** Until then every delivery is signed with both. */
  previous_secret_expires_at: string;
  /** Shown this once. */
  signing_secret: string;
}

export interface SPFResult {
  aligned: boolean | null;
  detail?: string;
  domain: string | null;
  status: "pass" | "fail" | "none" | "neutral" | "softfail" | "temperror" | "permerror";
}

export interface Scan {
  sensitivity?: "off" | "low" | "medium" | "high";
}

export interface ScanChanges {
  sensitivity?: "off" | "low" | "medium" | "high";
}

export interface ScheduledMessage {
  agent_email: string;
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  /** In a list, only with with_attachments=true. */
  attachments?: Array<AttachmentMeta>;
  /** auto_reply, bounce, list or notification, if a program wrote it */
  automated: string | null;
  cc: Array<string>;
  conversation_id: string;
  created_at: string;
  /** That of its Date header, which its sender chose. */
  date: string | null;
  /** Set while a cap delays a scheduled send. */
  deferred_until?: string;
  deleted_at?: string;
  delivered_to: string;
  delivery_detail?: string;
  /** That of the recipient who fared worst. */
  delivery_status?: string;
  direction: "inbound" | "outbound";
  envelope_from: string | null;
  flag_reason?: string;
  flagged?: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** The name beside header_from. A sender can choose any. */
  from_name: string;
  header_from: string | null;
  id: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  /** The beginning of the new text, as one line. */
  preview: string;
  /** unread or read; empty on outbound mail */
  read_status: string;
  reply_to: Array<string>;
  review_status?: string;
  scheduled_at?: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  sent_as?: string;
  /** On a send that a person made, their address, or person if they are no member. */
  sent_by?: string;
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  starred: boolean;
  /** Where it stands, in words for a person, which may change. Absent on incoming mail that was never held. */
  state?: string;
  subject: string;
  /** The mail that its headers tie it to. It never changes. */
  thread_id: string;
  to: Array<string>;
  /** The sender's domain, if it is proven. */
  verified_domain: string | null;
}

export interface SendDraftParams {
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  /** Hold it until a person approves it. */
  require_review?: boolean;
  /** In place of the draft's own. */
  send_at?: string;
  /** Answer once the message is sent or has failed, or after 15 seconds. */
  wait?: "sent";
}

export interface SendMessageParams {
  attachments?: Array<Attachment>;
  bcc?: Array<string>;
  /** Cancel this scheduled send if a person replies in its conversation first. */
  cancel_on_reply?: boolean;
  cc?: Array<string>;
  conversation_id?: string;
  /** Custom header fields. */
  headers?: Record<string, string>;
  html?: string;
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  reply_to?: string | Array<string>;
  /** Hold it until a person approves it. */
  require_review?: boolean;
  /** The earliest time to send, up to 90 days ahead. A past time means now. */
  send_at?: string;
  subject?: string;
  template_alias?: string;
  template_data?: Record<string, unknown>;
  template_id?: string;
  text?: string;
  to: Array<string>;
  unsubscribe?: UnsubscribeOptions;
  /** Answer once the message is sent or has failed, or after 15 seconds. */
  wait?: "sent";
}

export interface SendResult {
  approval_expires_at?: string;
  /** Set if its copies for the outside are captured by --relay capture://, and never delivered. */
  captured?: boolean;
  edited?: boolean;
  message_id: string;
  /** smtp, or loopback for a self-send */
  method?: string;
  /** Says in words that a scheduled, held or captured message has not been sent. */
  note?: string;
  /** Once it has ended. It is sent if any recipient was. */
  recipients?: Array<RecipientStatus>;
  scheduled_at?: string;
  sent_as?: string;
  /** accepted, scheduled or pending_review (202); sent, failed or review_approved (200) */
  status: string;
  /** What the send asked for and will go without, as things stand when it is accepted. */
  warnings?: Array<Warning>;
}

export interface SendingAccess {
  /** Always operator_approval. */
  available_unlocks: Array<string>;
  /** Always true: it is left out otherwise. */
  enforcement_applies: boolean;
  /** Whether it may write to its owner's address meanwhile. */
  owner_recipient_verified: boolean;
  /** Always false. */
  paid_external_sending_entitled: boolean;
  /** Whether the operator has let it write to the outside. */
  shared_external_approved: boolean;
}

export interface SendingAccessDetails {
  /** same_account_agents, and verified_owner_email. */
  allowed_recipients: Array<string>;
}

export interface SendingData {
  domain: string;
  reason?: string;
  sending_status: string;
}

export interface SendingEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: SendingData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "domain.sending_verified" | "domain.sending_failed";
}

export interface SendingPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: SendingData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "domain.sending_verified" | "domain.sending_failed";
}

export interface SendingRamp {
  active_days: number;
  daily_recipient_limit: number;
  ramp_days: number;
  recipients_used_today: number;
  /** account_managed if the account has a daily_limit, and otherwise inactive. */
  status: string;
}

export interface SetOutreachContactParams {
  /** An etag that was read. If there has been a change since, nothing is written. */
  if_match?: string;
  /** The agent's own, apart from the contact's. It is replaced whole. */
  metadata?: Record<string, unknown>;
  /** When contact.due is to fire. Null clears it. */
  next_action_at?: string | null;
  /** Any text. */
  stage?: string;
}

export interface SkippedData {
  agent_email: string;
  /** If the server does not say, when it was first asked for. */
  arrived_at: string;
  /** Its path in the mailbox. */
  folder: string;
  reason: string;
  /** True if it is tried again for as long as it is in its folder. */
  retrying: boolean;
  /** 0 if the server does not say. */
  size_bytes: number;
  uid: number;
}

export interface Starter {
  alias: string;
  description: string;
  name: string;
  subject: string;
  variables: Array<Variable>;
  version: string;
}

export interface StarterDetail {
  alias: string;
  description: string;
  html: string;
  name: string;
  subject: string;
  text: string;
  variables: Array<Variable>;
  version: string;
}

export interface Statement {
  account_id: string;
  allowance_units: number;
  /** By address, deleted agents included. */
  by_agent: Array<StatementAgent>;
  credit_units: number;
  /** For the operator: the account's, as it was when this became final. */
  external_id?: string;
  /** The period has ended and nothing in it is reserved, so this will never change. */
  final: boolean;
  peak_storage_bytes: number;
  /** Excluded: it is the next period's start. */
  period_end: string;
  period_start: string;
  /** Those in force, in order. */
  plans: Array<StatementPlan>;
  /** Incoming messages. */
  received: number;
  /** Units of sends that have not ended yet. */
  reserved: number;
  /** Settled: allowance_units and credit_units together. */
  units: number;
}

export interface StatementAgent {
  agent_email: string;
  allowance_units: number;
  credit_units: number;
  /** Incoming messages. */
  received: number;
  /** Settled: allowance_units and credit_units together. */
  units: number;
}

export interface StatementEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: FinalData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "statement.final";
}

export interface StatementPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: FinalData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "statement.final";
}

export interface StatementPlan {
  code: string;
  from: string;
  until: string;
}

export interface StatusData {
  agent_email: string;
  last_error: string | null;
  previous_status: string;
  status: string;
}

export interface Suppression {
  address: string;
  /** Set on an agent's list. */
  agent_email?: string;
  created_at: string;
  reason?: string;
  source: string;
  source_message_id?: string;
}

export interface SuppressionEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: AddedData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "domain.suppression_added" | "agent.suppression_added";
}

export interface SuppressionPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: AddedData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "domain.suppression_added" | "agent.suppression_added";
}

export interface Suspension {
  cause: "operator" | "bounce_rate" | "complaint_rate";
  /** The operator's words, which may be empty, or the rate that was passed. */
  reason: string;
  suspended_at: string;
}

export interface SuspensionEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: Suspension;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "account.suspended" | "account.resumed";
}

export interface SuspensionPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: Suspension;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "account.suspended" | "account.resumed";
}

export interface Template {
  alias?: string;
  created_at: string;
  from_starter_alias?: string;
  from_starter_version?: string;
  html?: string;
  id: string;
  name: string;
  subject: string;
  text: string;
  updated_at: string;
}

export interface TemplateSummary {
  alias?: string;
  created_at: string;
  id: string;
  name: string;
  subject: string;
  updated_at: string;
}

export interface TestAgentParams {
  /** By default a new one, which this call's retries share. */
  idempotency_key?: string;
  /** Answer once the message is sent or has failed, or after 15 seconds. */
  wait?: "sent";
}

export interface TestWebhookParams {
  /** By default {"test": true}. */
  data?: Record<string, unknown>;
  /** By default email.received. */
  type?: "email.received" | "email.sent" | "email.failed" | "email.deferred" | "email.delivered" | "email.bounced" | "email.complained" | "email.flagged" | "email.blocked" | "email.junked" | "email.review_requested" | "email.review_approved" | "email.review_rejected" | "domain.sending_verified" | "domain.sending_failed" | "domain.suppression_added" | "agent.suppression_added" | "quota.threshold_reached" | "mailbox.status_changed" | "mailbox.message_skipped" | "mailbox.change_refused" | "email.set_aside" | "credits.running_out" | "statement.final" | "account.suspended" | "account.resumed" | "account.deleted" | "account.restored" | "domain.proof_missing" | "domain.lapsed" | "email.awaits_person" | "thread.handed_over" | "thread.handed_back" | "contact.due";
}

export interface TestWebhookResult {
  delivery_id: string;
}

export interface Thread {
  /** The member who has it. */
  assignee?: string;
  /** While it is a person, no worker gets the thread's mail. */
  handler: "agent" | "person";
  id: string;
  last_message_at: string;
  message_count: number;
  /** The newest, oldest first. A list has up to 10, without their text. */
  messages: Array<ThreadMessage>;
  /** Set if older messages are left out of one thread's answer; it gets them. */
  next_cursor?: string;
  /** What was said in handing it over. */
  note?: string;
  /** Whom these messages are with: every address but the agent's, in order of appearance. */
  participants: Array<string>;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  /** That of the oldest message here. */
  subject: string;
  unread_count: number;
}

export interface ThreadMessage {
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  /** In a list, only with with_attachments=true. */
  attachments?: Array<AttachmentMeta>;
  /** auto_reply, bounce, list or notification, if a program wrote it */
  automated: string | null;
  cc: Array<string>;
  conversation_id: string;
  created_at: string;
  /** That of its Date header, which its sender chose. */
  date: string | null;
  /** Set while a cap delays a scheduled send. */
  deferred_until?: string;
  deleted_at?: string;
  delivered_to: string;
  delivery_detail?: string;
  /** That of the recipient who fared worst. */
  delivery_status?: string;
  direction: "inbound" | "outbound";
  envelope_from: string | null;
  flag_reason?: string;
  flagged?: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** The name beside header_from. A sender can choose any. */
  from_name: string;
  header_from: string | null;
  id: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  /** The beginning of the new text, as one line. */
  preview: string;
  /** unread or read; empty on outbound mail */
  read_status: string;
  reply_to: Array<string>;
  review_status?: string;
  scheduled_at?: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  sent_as?: string;
  /** On a send that a person made, their address, or person if they are no member. */
  sent_by?: string;
  size_bytes: number;
  /** In a list with q, the text around what matched. */
  snippet?: string;
  starred: boolean;
  /** Where it stands, in words for a person, which may change. Absent on incoming mail that was never held. */
  state?: string;
  subject: string;
  /** The new text, without quoted history. */
  text?: string;
  /** The message itself has more. */
  text_truncated?: boolean;
  /** The mail that its headers tie it to. It never changes. */
  thread_id: string;
  to: Array<string>;
  /** The sender's domain, if it is proven. */
  verified_domain: string | null;
}

export interface ThresholdData {
  agent_email?: string;
  current: number;
  limit: number;
  period: string;
  plan_code: string;
  resets_at: string;
  resource: string;
  /** Per cent. */
  threshold: number;
  upgrade_url?: string;
}

export interface ThresholdEvent {
  /** Only for the operator. */
  account_id?: string;
  agent_email?: string;
  conversation_id?: string;
  created_at: string;
  data: ThresholdData;
  /** Only when one event is fetched. */
  delivery_status?: DeliveryCounts;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  message_id?: string;
  schema_version: string;
  /** processed if it was queued for a webhook, else no_match */
  status: string;
  type: "quota.threshold_reached";
}

export interface ThresholdPayload {
  /** Only for the operator. */
  account_id?: string;
  created_at: string;
  data: ThresholdData;
  /** Only for the operator: the account's as it is now, or was at its deletion. It may be empty. */
  external_id?: string;
  /** The same on every channel and every retry. */
  id: string;
  schema_version: string;
  type: "quota.threshold_reached";
}

export interface TooManyRecipientsDetails {
  max_recipients: number;
  provided: number;
}

export interface Transition {
  correlation_ids: Record<string, string>;
  direction: "inbound" | "outbound";
  evidence: Record<string, string>;
  id: string;
  message_id: string;
  occurred_at: string;
  outcome: string;
  reason_code: string;
  recipient?: string;
  /** Always false: every time is the one that was recorded. */
  reconstructed: boolean;
  retryable: boolean;
  stage: string;
}

export interface UnapprovedBody {
  html?: string;
  text?: string;
}

export interface UnblockedSender {
  address: string;
  deleted: boolean;
}

export interface UndoneImport {
  batch_id: string;
  contacts_deleted: number;
  /** Those that it made, and that have since been edited, written to or otherwise enrolled. */
  contacts_retained: number;
  deleted: boolean;
  /** Outreach records. */
  engagements_deleted: number;
}

export interface UnreadableDetails {
  reason: string;
}

export interface UnsubscribeOptions {
  mode: "managed";
}

export interface UpdateAgentParams {
  /** The display name in From. */
  name?: string;
  /** Delete its mail for good once it is older than this, 1 to 36500; null stops that. It cannot lengthen the account's retention. */
  retention_days?: number | null;
}

export interface UpdateAgentProtectionParams {
  holds?: HoldsChanges;
  inbound?: DirectionChanges;
  outbound?: DirectionChanges;
}

export interface UpdateBudgetParams {
  max_messages_day?: number | null;
  max_messages_month?: number | null;
}

export interface UpdateContactParams {
  display_name?: string;
  /** An etag that was read. If there has been a change since, nothing is written. */
  if_match?: string;
  /** Up to 50 strings, numbers, booleans or nulls. It is replaced whole. */
  metadata?: Record<string, unknown>;
}

export interface UpdateDomainParams {
  /** False if its mail goes elsewhere: it is then verified without an MX record, and its agents only send. At first true. */
  receive?: boolean;
}

export interface UpdateDraftParams {
  /** Reply even to an automatic reply or a bounce. */
  allow_automated?: boolean;
  attachments?: Array<Attachment>;
  bcc?: Array<string>;
  /** Cancel this scheduled send if a person replies in its conversation first. */
  cancel_on_reply?: boolean;
  cc?: Array<string>;
  conversation_id?: string;
  /** Custom header fields. */
  headers?: Record<string, string>;
  html?: string;
  /** Only acknowledge: the message still waits for an answer. */
  keep_waiting?: boolean;
  /** Quote the original below the reply. */
  quote_history?: boolean;
  reply_all?: boolean;
  reply_to?: string | Array<string>;
  /** Makes it a reply, which needs no to or subject. */
  reply_to_message_id?: string;
  /** Hold it until a person approves it. */
  require_review?: boolean;
  /** The earliest time to send, up to 90 days ahead. A past time means now. */
  send_at?: string;
  subject?: string;
  template_alias?: string;
  template_data?: Record<string, unknown>;
  template_id?: string;
  text?: string;
  to?: Array<string>;
  unsubscribe?: UnsubscribeOptions;
}

export interface UpdateFolderParams {
  /** Its path, such as Clients/Acme. */
  name: string;
}

export interface UpdateMailboxParams {
  /** The mailbox's other addresses, which a reply to all leaves out. */
  aliases?: Array<string>;
  /** all, the default, is every folder but Junk, Trash and Drafts. */
  folders?: "all" | "inbox";
  /** imaps://host, or imap://host:port for STARTTLS. By default found from the address. */
  imap_url?: string;
  /** By default 30 for the large providers, and otherwise 600. */
  max_sends_minute?: number;
  /** In place of a password. */
  oauth?: Credentials;
  /** Let moves, flags, the trash, new folders and drafts reach the mailbox. By default it is only read. */
  organize?: boolean;
  /** Usually an app password. A user and password in a URL overrule these, for that server. */
  password?: string;
  /** Also import the mail that arrived from this UTC day (YYYY-MM-DD) or RFC 3339 time on. */
  since?: string;
  /** smtps://host, or smtp://host:port for STARTTLS. By default found from the address. */
  smtp_url?: string;
  /** By default the address. */
  username?: string;
}

export interface UpdateMemberParams {
  /** An admin may do everything, a reviewer decide on held mail and answer their own threads, and a reader change nothing. */
  role: "admin" | "reviewer" | "reader";
}

export interface UpdateMessageParams {
  add_labels?: Array<string>;
  /** Moves it to inbox, sent, archive, junk or a folder that was made. */
  folder?: string;
  /** Whether the agent has dealt with it. */
  read_status?: "unread" | "read";
  remove_labels?: Array<string>;
  /** Whether a person has read it. */
  seen?: boolean;
  starred?: boolean;
}

export interface UpdateMessageResult {
  /** A reply to it has been accepted, or its mailbox shows one. */
  answered: boolean;
  /** inbox, sent, archive, junk, or another folder's path. */
  folder: string;
  /** Set on incoming mail in junk. */
  junk_reason?: "dmarc" | "blocked_sender" | "provider" | "rspamd" | "moved";
  labels: Array<string>;
  message_id: string;
  read_status: string;
  /** A person has read it. read_status says whether the agent has. */
  seen: boolean;
  starred: boolean;
}

export interface UpdateMessagesParams {
  add_labels?: Array<string>;
  /** Moves it to inbox, sent, archive, junk or a folder that was made. */
  folder?: string;
  ids: Array<string>;
  /** Whether the agent has dealt with it. */
  read_status?: "unread" | "read";
  remove_labels?: Array<string>;
  /** Whether a person has read it. */
  seen?: boolean;
  starred?: boolean;
}

export interface UpdateMessagesResult {
  items: Array<UpdateMessageResult>;
}

export interface UpdateOwnAccountParams {
  /** The owner's address, which gets the notices of held mail once it has been confirmed by the link that is mailed to it. No two accounts share one. */
  email?: string;
}

export interface UpdateTemplateParams {
  alias?: string;
  html?: string;
  name?: string;
  subject?: string;
  text?: string;
}

export interface UpdateThreadParams {
  add_labels?: Array<string>;
  /** A member's address, or empty for nobody in particular. */
  assignee?: string;
  /** Moves it to inbox, sent, archive, junk or a folder that was made. */
  folder?: string;
  /** Who answers it. An assignee implies person. */
  handler?: "agent" | "person";
  /** For whoever gets the thread. It is not sent. */
  note?: string;
  /** Whether the agent has dealt with it. */
  read_status?: "unread" | "read";
  remove_labels?: Array<string>;
  /** Whether a person has read it. */
  seen?: boolean;
  starred?: boolean;
}

export interface UpdateThreadResult {
  id: string;
  messages: number;
}

export interface UpdateWebhookParams {
  description?: string;
  enabled?: boolean;
  events?: Array<"email.received" | "email.sent" | "email.failed" | "email.deferred" | "email.delivered" | "email.bounced" | "email.complained" | "email.flagged" | "email.blocked" | "email.junked" | "email.review_requested" | "email.review_approved" | "email.review_rejected" | "domain.sending_verified" | "domain.sending_failed" | "domain.suppression_added" | "agent.suppression_added" | "quota.threshold_reached" | "mailbox.status_changed" | "mailbox.message_skipped" | "mailbox.change_refused" | "email.set_aside" | "credits.running_out" | "statement.final" | "account.suspended" | "account.resumed" | "account.deleted" | "account.restored" | "domain.proof_missing" | "domain.lapsed" | "email.awaits_person" | "thread.handed_over" | "thread.handed_back" | "contact.due">;
  filters?: Filters;
  url?: string;
}

export interface Usage {
  agents: number;
  contacts: number;
  domains: number;
  messages_day: number;
  /** Of the allowance. Units that credits paid for are not in it. */
  messages_month: number;
  storage_bytes: number;
}

export interface UsageReport {
  /** By address, deleted agents included. */
  by_agent: Array<AgentUsage>;
  /** Oldest first. Days without sends are left out. */
  by_day: Array<DayUsage>;
  from: string;
  reserved: number;
  settled: number;
  to: string;
}

export interface User {
  email: string;
  /** False while the address awaits confirmation, and so gets no notices. */
  email_confirmed: boolean;
  id: string;
}

export interface ValidateTemplateParams {
  html?: string;
  subject?: string;
  test_data?: Record<string, unknown>;
  text?: string;
}

export interface Validation {
  errors: Array<PartError>;
  rendered?: Content;
  /** Data of the shape that the tags ask for. */
  suggested_data?: Record<string, unknown>;
  valid: boolean;
}

export interface ValidationErrorDetails {
  fields: Array<FieldError>;
}

export interface Variable {
  description: string;
  example: string;
  name: string;
  /** Whether it goes into the HTML unescaped. */
  raw: boolean;
  required: boolean;
}

export interface Verification {
  /** Set when DNS did not answer. */
  detail?: string;
  /** found, missing or mismatch; mail is signed while it is found */
  dkim: string;
  /** found or missing; advisory */
  dmarc: string;
  domain: string;
  /** found or missing */
  mx: string;
  /** found or missing */
  ownership: string;
  /** found or missing; advisory */
  spf: string;
  verified: boolean;
  verified_at?: string;
}

export interface Via {
  /** The address of the sending mail server, if it is known. */
  client_ip?: string;
  /** The name that it gave. */
  helo?: string;
  /** The TLS version of the connection over which the message came here. */
  tls?: string;
  /** smtp, mailbox, local, imap, or the ingest route: raw, ses, mailgun, sendgrid or postmark */
  way: string;
}

export interface Warning {
  /** one_click_needs_https or one_click_needs_dkim */
  code: string;
  message: string;
}

export interface Webhook {
  auto_disabled_at?: string;
  /** How its last call ended, such as HTTP 404. */
  auto_disabled_reason?: string;
  created_at: string;
  description: string;
  enabled: boolean;
  events: Array<"email.received" | "email.sent" | "email.failed" | "email.deferred" | "email.delivered" | "email.bounced" | "email.complained" | "email.flagged" | "email.blocked" | "email.junked" | "email.review_requested" | "email.review_approved" | "email.review_rejected" | "domain.sending_verified" | "domain.sending_failed" | "domain.suppression_added" | "agent.suppression_added" | "quota.threshold_reached" | "mailbox.status_changed" | "mailbox.message_skipped" | "mailbox.change_refused" | "email.set_aside" | "credits.running_out" | "statement.final" | "account.suspended" | "account.resumed" | "account.deleted" | "account.restored" | "domain.proof_missing" | "domain.lapsed" | "email.awaits_person" | "thread.handed_over" | "thread.handed_back" | "contact.due">;
  filters: Filters;
  id: string;
  last_delivered_at?: string;
  url: string;
}

export interface WebhookMetrics {
  delivered: number;
  deliveries: number;
  /** Failed for good, the last answer being no 2xx. */
  endpoint_rejected: number;
  /** Up to 50, busiest first. */
  endpoints: Array<EndpointMetrics>;
  endpoints_auto_disabled: number;
  endpoints_truncated: boolean;
  /** Failed for good, without a last answer. */
  no_response: number;
  pending: number;
  /** Of those that have ended. Null if none has. */
  success_rate: number | null;
  /** The window begins before the log of deliveries does. The counts outlive that log. */
  window_exceeds_retention: boolean;
}
