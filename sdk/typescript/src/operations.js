// Generated from the OpenAPI document by `go generate ./sdk/...`. Do not edit.

import { Transport } from "./transport.js";

export class Client extends Transport {
  getAccount(options) {
    return this.call({ method: "GET", path: "/v1/account", repeatable: true }, [], {}, options);
  }
  updateOwnAccount(params, options) {
    return this.call({ method: "PATCH", path: "/v1/account", body: true }, [], params, options);
  }
  deleteAccount(params, options) {
    return this.call({ method: "DELETE", path: "/v1/account", query: ["confirm", "permanent"] }, [], params, options);
  }
  listApiKeys(params, options) {
    return this.call({ method: "GET", path: "/v1/account/api-keys", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  createApiKey(params, options) {
    return this.call({ method: "POST", path: "/v1/account/api-keys", body: true, keyed: true, repeatable: true }, [], params, options);
  }
  deleteApiKey(id, params, options) {
    return this.call({ method: "DELETE", path: "/v1/account/api-keys/{}", query: ["confirm"] }, [id], params, options);
  }
  listConcerns(options) {
    return this.call({ method: "GET", path: "/v1/account/attention", repeatable: true }, [], {}, options);
  }
  listBlockedSenders(params, options) {
    return this.call({ method: "GET", path: "/v1/account/blocked-senders", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  blockSender(params, options) {
    return this.call({ method: "POST", path: "/v1/account/blocked-senders", body: true }, [], params, options);
  }
  unblockSender(address, options) {
    return this.call({ method: "DELETE", path: "/v1/account/blocked-senders/{}" }, [address], {}, options);
  }
  listOwnChanges(params, options) {
    return this.call({ method: "GET", path: "/v1/account/changes", query: ["action", "subject", "since", "until", "cursor", "limit"], repeatable: true }, [], params, options);
  }
  listCredits(params, options) {
    return this.call({ method: "GET", path: "/v1/account/credits", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  eraseAddress(params, options) {
    return this.call({ method: "POST", path: "/v1/account/erasures", body: true }, [], params, options);
  }
  exportAccount(options) {
    return this.call({ method: "GET", path: "/v1/account/export", repeatable: true }, [], {}, options);
  }
  getSendingAccessRequest(options) {
    return this.call({ method: "GET", path: "/v1/account/sending-access/request", repeatable: true }, [], {}, options);
  }
  requestSendingAccess(params, options) {
    return this.call({ method: "POST", path: "/v1/account/sending-access/request", body: true }, [], params, options);
  }
  listStatements(params, options) {
    return this.call({ method: "GET", path: "/v1/account/statements", query: ["from", "to", "final", "cursor", "limit", "format", "by_agent"], repeatable: true }, [], params, options);
  }
  listSuppressions(params, options) {
    return this.call({ method: "GET", path: "/v1/account/suppressions", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  createSuppression(params, options) {
    return this.call({ method: "POST", path: "/v1/account/suppressions", body: true }, [], params, options);
  }
  deleteSuppression(address, params, options) {
    return this.call({ method: "DELETE", path: "/v1/account/suppressions/{}", query: ["confirm"] }, [address], params, options);
  }
  getUsage(params, options) {
    return this.call({ method: "GET", path: "/v1/account/usage", query: ["from", "to"], repeatable: true }, [], params, options);
  }
  listAgents(params, options) {
    return this.call({ method: "GET", path: "/v1/agents", query: ["cursor", "limit", "deleted"], repeatable: true }, [], params, options);
  }
  createAgent(params, options) {
    return this.call({ method: "POST", path: "/v1/agents", body: true, keyed: true, repeatable: true }, [], params, options);
  }
  getAgent(email, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}", repeatable: true }, [email], {}, options);
  }
  updateAgent(email, params, options) {
    return this.call({ method: "PATCH", path: "/v1/agents/{}", body: true }, [email], params, options);
  }
  deleteAgent(email, params, options) {
    return this.call({ method: "DELETE", path: "/v1/agents/{}", query: ["confirm", "permanent"] }, [email], params, options);
  }
  listAgentBlockedSenders(email, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/blocked-senders", query: ["cursor", "limit"], repeatable: true }, [email], params, options);
  }
  blockAgentSender(email, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/blocked-senders", body: true }, [email], params, options);
  }
  unblockAgentSender(email, address, options) {
    return this.call({ method: "DELETE", path: "/v1/agents/{}/blocked-senders/{}" }, [email, address], {}, options);
  }
  getBudget(email, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/budget", repeatable: true }, [email], {}, options);
  }
  putBudget(email, params, options) {
    return this.call({ method: "PUT", path: "/v1/agents/{}/budget", body: true, repeatable: true }, [email], params, options);
  }
  updateBudget(email, params, options) {
    return this.call({ method: "PATCH", path: "/v1/agents/{}/budget", body: true }, [email], params, options);
  }
  countClaims(email, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/claims", repeatable: true }, [email], {}, options);
  }
  claimMessage(email, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/claims", query: ["raw"], body: true, keyed: true, repeatable: true }, [email], params, options);
  }
  completeClaim(email, id, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/claims/{}/complete", repeatable: true }, [email, id], {}, options);
  }
  extendClaim(email, id, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/claims/{}/extend", body: true, repeatable: true }, [email, id], params, options);
  }
  releaseClaim(email, id, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/claims/{}/release", body: true }, [email, id], params, options);
  }
  listOutreachContacts(email, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/contacts", query: ["stage", "next_action_before", "last_outbound_before", "replied", "suppressed", "cursor", "limit"], repeatable: true }, [email], params, options);
  }
  getOutreachContact(email, address, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/contacts/{}", repeatable: true }, [email, address], {}, options);
  }
  setOutreachContact(email, address, params, options) {
    return this.call({ method: "PUT", path: "/v1/agents/{}/contacts/{}", body: true, conditional: true, repeatable: true }, [email, address], params, options);
  }
  deleteOutreachContact(email, address, params, options) {
    return this.call({ method: "DELETE", path: "/v1/agents/{}/contacts/{}", query: ["confirm"], conditional: true }, [email, address], params, options);
  }
  listConversations(email, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/conversations", query: ["since", "until", "cursor", "limit"], repeatable: true }, [email], params, options);
  }
  getConversation(email, id, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/conversations/{}", query: ["with_attachments"], repeatable: true }, [email, id], params, options);
  }
  listDrafts(email, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/drafts", query: ["q", "cursor", "limit"], repeatable: true }, [email], params, options);
  }
  createDraft(email, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/drafts", body: true, keyed: true, repeatable: true }, [email], params, options);
  }
  getDraft(email, id, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/drafts/{}", repeatable: true }, [email, id], {}, options);
  }
  updateDraft(email, id, params, options) {
    return this.call({ method: "PATCH", path: "/v1/agents/{}/drafts/{}", body: true }, [email, id], params, options);
  }
  deleteDraft(email, id, params, options) {
    return this.call({ method: "DELETE", path: "/v1/agents/{}/drafts/{}", query: ["confirm"] }, [email, id], params, options);
  }
  sendDraft(email, id, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/drafts/{}/send", query: ["wait"], body: true, keyed: true, repeatable: true }, [email, id], params, options);
  }
  listFolders(email, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/folders", repeatable: true }, [email], {}, options);
  }
  createFolder(email, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/folders", body: true }, [email], params, options);
  }
  updateFolder(email, id, params, options) {
    return this.call({ method: "PATCH", path: "/v1/agents/{}/folders/{}", body: true }, [email, id], params, options);
  }
  deleteFolder(email, id, options) {
    return this.call({ method: "DELETE", path: "/v1/agents/{}/folders/{}" }, [email, id], {}, options);
  }
  listMessages(email, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/messages", query: ["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments", "wait"], repeatable: true }, [email], params, options);
  }
  sendMessage(email, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/messages", query: ["wait"], body: true, keyed: true, repeatable: true }, [email], params, options);
  }
  updateMessages(email, params, options) {
    return this.call({ method: "PATCH", path: "/v1/agents/{}/messages", body: true }, [email], params, options);
  }
  getMessage(email, id, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/messages/{}", query: ["mark_read", "raw", "hidden_text"], repeatable: true }, [email, id], params, options);
  }
  updateMessage(email, id, params, options) {
    return this.call({ method: "PATCH", path: "/v1/agents/{}/messages/{}", body: true }, [email, id], params, options);
  }
  deleteMessage(email, id, params, options) {
    return this.call({ method: "DELETE", path: "/v1/agents/{}/messages/{}", query: ["permanent", "confirm"] }, [email, id], params, options);
  }
  getAttachment(email, id, index, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/messages/{}/attachments/{}", query: ["inline"], repeatable: true }, [email, id, index], params, options);
  }
  getAttachmentText(email, id, index, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/messages/{}/attachments/{}/text", query: ["charset", "hidden_text"], repeatable: true }, [email, id, index], params, options);
  }
  forwardMessage(email, id, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/messages/{}/forward", query: ["wait"], body: true, keyed: true, repeatable: true }, [email, id], params, options);
  }
  getMessageLifecycle(email, id, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/messages/{}/lifecycle", query: ["cursor", "limit"], repeatable: true }, [email, id], params, options);
  }
  replyToMessage(email, id, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/messages/{}/reply", query: ["wait"], body: true, keyed: true, repeatable: true }, [email, id], params, options);
  }
  restoreMessage(email, id, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/messages/{}/restore" }, [email, id], {}, options);
  }
  answerInvitation(email, id, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/messages/{}/rsvp", query: ["wait"], body: true, keyed: true, repeatable: true }, [email, id], params, options);
  }
  getAgentMetrics(email, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/metrics", query: ["start", "end"], repeatable: true }, [email], params, options);
  }
  getAgentProtection(email, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/protection", repeatable: true }, [email], {}, options);
  }
  putAgentProtection(email, params, options) {
    return this.call({ method: "PUT", path: "/v1/agents/{}/protection", body: true, repeatable: true }, [email], params, options);
  }
  updateAgentProtection(email, params, options) {
    return this.call({ method: "PATCH", path: "/v1/agents/{}/protection", body: true }, [email], params, options);
  }
  restoreAgent(email, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/restore" }, [email], {}, options);
  }
  listAgentSuppressions(email, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/suppressions", query: ["cursor", "limit"], repeatable: true }, [email], params, options);
  }
  createAgentSuppression(email, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/suppressions", body: true }, [email], params, options);
  }
  deleteAgentSuppression(email, address, params, options) {
    return this.call({ method: "DELETE", path: "/v1/agents/{}/suppressions/{}", query: ["confirm"] }, [email, address], params, options);
  }
  testAgent(email, params, options) {
    return this.call({ method: "POST", path: "/v1/agents/{}/test", query: ["wait"], keyed: true, repeatable: true }, [email], params, options);
  }
  listThreads(email, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/threads", query: ["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments"], repeatable: true }, [email], params, options);
  }
  getThread(email, id, params, options) {
    return this.call({ method: "GET", path: "/v1/agents/{}/threads/{}", query: ["cursor", "limit"], repeatable: true }, [email, id], params, options);
  }
  updateThread(email, id, params, options) {
    return this.call({ method: "PATCH", path: "/v1/agents/{}/threads/{}", body: true }, [email, id], params, options);
  }
  listCaptured(params, options) {
    return this.call({ method: "GET", path: "/v1/captured", query: ["to", "agent_email", "message_id", "since", "until", "cursor", "limit"], repeatable: true }, [], params, options);
  }
  getCaptured(id, options) {
    return this.call({ method: "GET", path: "/v1/captured/{}", repeatable: true }, [id], {}, options);
  }
  listContacts(params, options) {
    return this.call({ method: "GET", path: "/v1/contacts", query: ["source", "import_batch_id", "created_after", "created_before", "q", "cursor", "limit"], repeatable: true }, [], params, options);
  }
  createContact(params, options) {
    return this.call({ method: "POST", path: "/v1/contacts", body: true, keyed: true, repeatable: true }, [], params, options);
  }
  importContacts(params, options) {
    return this.call({ method: "POST", path: "/v1/contacts/import", body: true, keyed: true, repeatable: true }, [], params, options);
  }
  deleteContactImport(batch_id, params, options) {
    return this.call({ method: "DELETE", path: "/v1/contacts/imports/{}", query: ["confirm"] }, [batch_id], params, options);
  }
  getContact(address, options) {
    return this.call({ method: "GET", path: "/v1/contacts/{}", repeatable: true }, [address], {}, options);
  }
  updateContact(address, params, options) {
    return this.call({ method: "PATCH", path: "/v1/contacts/{}", body: true, conditional: true }, [address], params, options);
  }
  deleteContact(address, params, options) {
    return this.call({ method: "DELETE", path: "/v1/contacts/{}", query: ["confirm"], conditional: true }, [address], params, options);
  }
  listDomains(params, options) {
    return this.call({ method: "GET", path: "/v1/domains", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  registerDomain(params, options) {
    return this.call({ method: "POST", path: "/v1/domains", body: true }, [], params, options);
  }
  getDomain(domain, options) {
    return this.call({ method: "GET", path: "/v1/domains/{}", repeatable: true }, [domain], {}, options);
  }
  updateDomain(domain, params, options) {
    return this.call({ method: "PATCH", path: "/v1/domains/{}", body: true }, [domain], params, options);
  }
  deleteDomain(domain, params, options) {
    return this.call({ method: "DELETE", path: "/v1/domains/{}", query: ["confirm"], keyed: true, repeatable: true }, [domain], params, options);
  }
  verifyDomain(domain, options) {
    return this.call({ method: "POST", path: "/v1/domains/{}/verify", repeatable: true }, [domain], {}, options);
  }
  listEvents(params, options) {
    return this.call({ method: "GET", path: "/v1/events", query: ["type", "agent_email", "conversation_id", "message_id", "since", "until", "cursor", "limit"], repeatable: true }, [], params, options);
  }
  getEvent(id, options) {
    return this.call({ method: "GET", path: "/v1/events/{}", repeatable: true }, [id], {}, options);
  }
  redeliverEvent(id, params, options) {
    return this.call({ method: "POST", path: "/v1/events/{}/redeliver", body: true }, [id], params, options);
  }
  listHandovers(params, options) {
    return this.call({ method: "GET", path: "/v1/handovers", query: ["assignee", "cursor", "limit"], repeatable: true }, [], params, options);
  }
  getInfo(options) {
    return this.call({ method: "GET", path: "/v1/info", repeatable: true }, [], {}, options);
  }
  listMailboxes(params, options) {
    return this.call({ method: "GET", path: "/v1/mailboxes", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  connectMailbox(params, options) {
    return this.call({ method: "POST", path: "/v1/mailboxes", body: true }, [], params, options);
  }
  getMailbox(email, options) {
    return this.call({ method: "GET", path: "/v1/mailboxes/{}", repeatable: true }, [email], {}, options);
  }
  updateMailbox(email, params, options) {
    return this.call({ method: "PATCH", path: "/v1/mailboxes/{}", body: true }, [email], params, options);
  }
  disconnectMailbox(email, options) {
    return this.call({ method: "DELETE", path: "/v1/mailboxes/{}" }, [email], {}, options);
  }
  listMembers(params, options) {
    return this.call({ method: "GET", path: "/v1/members", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  createMember(params, options) {
    return this.call({ method: "POST", path: "/v1/members", body: true }, [], params, options);
  }
  updateMember(email, params, options) {
    return this.call({ method: "PATCH", path: "/v1/members/{}", body: true }, [email], params, options);
  }
  deleteMember(email, options) {
    return this.call({ method: "DELETE", path: "/v1/members/{}" }, [email], {}, options);
  }
  listAccountMessages(params, options) {
    return this.call({ method: "GET", path: "/v1/messages", query: ["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments"], repeatable: true }, [], params, options);
  }
  getAccountMetrics(params, options) {
    return this.call({ method: "GET", path: "/v1/metrics", query: ["start", "end", "bucket", "group_by"], repeatable: true }, [], params, options);
  }
  listReviews(params, options) {
    return this.call({ method: "GET", path: "/v1/reviews", query: ["agent_email", "direction", "cursor", "limit"], repeatable: true }, [], params, options);
  }
  getReview(id, options) {
    return this.call({ method: "GET", path: "/v1/reviews/{}", repeatable: true }, [id], {}, options);
  }
  approveReview(id, params, options) {
    return this.call({ method: "POST", path: "/v1/reviews/{}/approve", body: true, keyed: true, repeatable: true }, [id], params, options);
  }
  rejectReview(id, params, options) {
    return this.call({ method: "POST", path: "/v1/reviews/{}/reject", body: true }, [id], params, options);
  }
  listScheduledMessages(params, options) {
    return this.call({ method: "GET", path: "/v1/scheduled-messages", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  rescheduleMessage(id, params, options) {
    return this.call({ method: "PATCH", path: "/v1/scheduled-messages/{}", body: true }, [id], params, options);
  }
  listStarterTemplates(params, options) {
    return this.call({ method: "GET", path: "/v1/starter-templates", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  getStarterTemplate(alias, options) {
    return this.call({ method: "GET", path: "/v1/starter-templates/{}", repeatable: true }, [alias], {}, options);
  }
  listTemplates(params, options) {
    return this.call({ method: "GET", path: "/v1/templates", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  createTemplate(params, options) {
    return this.call({ method: "POST", path: "/v1/templates", body: true }, [], params, options);
  }
  validateTemplate(params, options) {
    return this.call({ method: "POST", path: "/v1/templates/validate", body: true, repeatable: true }, [], params, options);
  }
  getTemplate(id, options) {
    return this.call({ method: "GET", path: "/v1/templates/{}", repeatable: true }, [id], {}, options);
  }
  updateTemplate(id, params, options) {
    return this.call({ method: "PATCH", path: "/v1/templates/{}", body: true }, [id], params, options);
  }
  deleteTemplate(id, params, options) {
    return this.call({ method: "DELETE", path: "/v1/templates/{}", query: ["confirm"] }, [id], params, options);
  }
  listWebhooks(params, options) {
    return this.call({ method: "GET", path: "/v1/webhooks", query: ["cursor", "limit"], repeatable: true }, [], params, options);
  }
  createWebhook(params, options) {
    return this.call({ method: "POST", path: "/v1/webhooks", body: true, keyed: true, repeatable: true }, [], params, options);
  }
  getWebhook(id, options) {
    return this.call({ method: "GET", path: "/v1/webhooks/{}", repeatable: true }, [id], {}, options);
  }
  updateWebhook(id, params, options) {
    return this.call({ method: "PATCH", path: "/v1/webhooks/{}", body: true }, [id], params, options);
  }
  deleteWebhook(id, params, options) {
    return this.call({ method: "DELETE", path: "/v1/webhooks/{}", query: ["confirm"] }, [id], params, options);
  }
  listWebhookDeliveries(id, params, options) {
    return this.call({ method: "GET", path: "/v1/webhooks/{}/deliveries", query: ["status", "cursor", "limit"], repeatable: true }, [id], params, options);
  }
  rotateWebhookSecret(id, params, options) {
    return this.call({ method: "POST", path: "/v1/webhooks/{}/rotate-secret", keyed: true, repeatable: true }, [id], params, options);
  }
  testWebhook(id, params, options) {
    return this.call({ method: "POST", path: "/v1/webhooks/{}/test", body: true }, [id], params, options);
  }
}
