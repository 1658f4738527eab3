// Code generated from the OpenAPI document by `go generate ./sdk/...`. DO NOT EDIT.

package call

import (
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/accounts/member"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/accounts/session"
	"github.com/postmeter/postmeter/internal/core/billing/credit"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/core/upkeep/attention"
	"github.com/postmeter/postmeter/internal/core/upkeep/audit"
	"github.com/postmeter/postmeter/internal/core/upkeep/erasure"
	"github.com/postmeter/postmeter/internal/core/upkeep/figures"
	"github.com/postmeter/postmeter/internal/core/upkeep/restore"
	"github.com/postmeter/postmeter/internal/core/upkeep/trash"
	"github.com/postmeter/postmeter/internal/edge/api"
)

type MessageFilter struct {
	Q               string   `query:"q"`
	Filter          string   `query:"filter"`
	From            string   `query:"from"`
	To              string   `query:"to"`
	ThreadID        string   `query:"thread_id"`
	Automated       string   `query:"automated"`
	SubjectContains string   `query:"subject_contains"`
	ConversationID  string   `query:"conversation_id"`
	Labels          []string `query:"labels"`
	DeliveredTo     string   `query:"delivered_to"`
	Since           string   `query:"since"`
	Until           string   `query:"until"`
	HasAttachment   *bool    `query:"has_attachment"`
	HasCode         *bool    `query:"has_code"`
}

type ListFilter struct {
	Direction       string `query:"direction"`
	ReadStatus      string `query:"read_status"`
	Sort            string `query:"sort"`
	Folder          string `query:"folder"`
	Handler         string `query:"handler"`
	Deleted         *bool  `query:"deleted"`
	Seen            *bool  `query:"seen"`
	Starred         *bool  `query:"starred"`
	WithAttachments *bool  `query:"with_attachments"`
}

type Sending struct {
	Wait string `query:"wait"`
}

type EventFilter struct {
	Type           string `query:"type"`
	AgentEmail     string `query:"agent_email"`
	ConversationID string `query:"conversation_id"`
	MessageID      string `query:"message_id"`
	Since          string `query:"since"`
	Until          string `query:"until"`
}

type ChangeFilter struct {
	Action  string `query:"action"`
	Subject string `query:"subject"`
	Since   string `query:"since"`
	Until   string `query:"until"`
}

type DeliveryFilter struct {
	Status string `query:"status"`
}

type StatementFilter struct {
	From    string `query:"from"`
	To      string `query:"to"`
	Final   *bool  `query:"final"`
	Format  string `query:"format"`
	ByAgent *bool  `query:"by_agent"`
}

func AnswerInvitation(email string, id string, params Sending, body send.RSVPRequest) Call[send.SendResult] {
	return to[send.SendResult]("POST", "v1", "agents", email, "messages", id, "rsvp").where(params).with(body).Once("")
}

func ApproveReview(id string, body send.Edits) Call[send.SendResult] {
	return to[send.SendResult]("POST", "v1", "reviews", id, "approve").with(body).Once("")
}

func Audit() Call[audit.Audit] {
	return to[audit.Audit]("GET", "admin", "v1", "audit")
}

func BlockAgentSender(email string, body blocklist.BlockSenderRequest) Call[blocklist.BlockedSender] {
	return to[blocklist.BlockedSender]("POST", "v1", "agents", email, "blocked-senders").with(body)
}

func BlockSender(body blocklist.BlockSenderRequest) Call[blocklist.BlockedSender] {
	return to[blocklist.BlockedSender]("POST", "v1", "account", "blocked-senders").with(body)
}

func CancelAccountSending(id string) Call[trash.CancelledMail] {
	return to[trash.CancelledMail]("POST", "admin", "v1", "accounts", id, "cancel-sending")
}

func CancelSending() Call[restore.Withheld] {
	return to[restore.Withheld]("POST", "admin", "v1", "cancel-sending")
}

type ClaimMessageParams struct {
	MessageFilter
	Wait int   `query:"wait"`
	Raw  *bool `query:"raw"`
}

func ClaimMessage(email string, params ClaimMessageParams, body claim.ClaimRequest) Call[*claim.Claim] {
	return to[*claim.Claim]("POST", "v1", "agents", email, "claims").where(params).with(body).Once("")
}

func CompleteClaim(email string, id string) Call[claim.ClaimState] {
	return to[claim.ClaimState]("POST", "v1", "agents", email, "claims", id, "complete")
}

func ConnectMailbox(body mailbox.ConnectMailboxRequest) Call[mailbox.Mailbox] {
	return to[mailbox.Mailbox]("POST", "v1", "mailboxes").with(body)
}

func CountClaims(email string) Call[claim.ClaimCounts] {
	return to[claim.ClaimCounts]("GET", "v1", "agents", email, "claims")
}

func CreateAccount(body account.CreateAccountRequest) Call[account.CreatedAccount] {
	return to[account.CreatedAccount]("POST", "admin", "v1", "accounts").with(body)
}

func CreateAgent(body agent.CreateAgentRequest) Call[agent.Agent] {
	return to[agent.Agent]("POST", "v1", "agents").with(body).Once("")
}

func CreateAPIKey(body account.CreateAPIKeyRequest) Call[access.IssuedKey] {
	return to[access.IssuedKey]("POST", "v1", "account", "api-keys").with(body).Once("")
}

func CreateContact(body contact.CreateContactRequest) Call[contact.Contact] {
	return to[contact.Contact]("POST", "v1", "contacts").with(body).Once("")
}

func CreateDraft(email string, body send.DraftFields) Call[draft.Draft] {
	return to[draft.Draft]("POST", "v1", "agents", email, "drafts").with(body).Once("")
}

func CreateFolder(email string, body folder.FolderRequest) Call[folder.Folder] {
	return to[folder.Folder]("POST", "v1", "agents", email, "folders").with(body)
}

func CreateMember(body member.CreateMemberRequest) Call[member.Member] {
	return to[member.Member]("POST", "v1", "members").with(body)
}

func CreateOperatorKey(body account.CreateOperatorKeyRequest) Call[access.IssuedKey] {
	return to[access.IssuedKey]("POST", "admin", "v1", "api-keys").with(body).Once("")
}

func CreateOperatorWebhook(body webhook.CreateWebhookRequest) Call[webhook.CreatedWebhook] {
	return to[webhook.CreatedWebhook]("POST", "admin", "v1", "webhooks").with(body).Once("")
}

func CreateSignInLink(id string) Call[session.SignInLink] {
	return to[session.SignInLink]("POST", "admin", "v1", "accounts", id, "sign-in-links")
}

func CreateWebhook(body webhook.CreateWebhookRequest) Call[webhook.CreatedWebhook] {
	return to[webhook.CreatedWebhook]("POST", "v1", "webhooks").with(body).Once("")
}

type DeleteAccountByIDParams struct {
	Permanent *bool `query:"permanent"`
}

func DeleteAccountByID(id string, params DeleteAccountByIDParams) Call[api.DeleteAccountResult] {
	return to[api.DeleteAccountResult]("DELETE", "admin", "v1", "accounts", id).where(params).confirmed()
}

type DeleteAgentParams struct {
	Permanent *bool `query:"permanent"`
}

func DeleteAgent(email string, params DeleteAgentParams) Call[trash.DeleteAgentResult] {
	return to[trash.DeleteAgentResult]("DELETE", "v1", "agents", email).where(params).confirmed()
}

func DeleteAPIKey(id string) Call[api.DeletedByID] {
	return to[api.DeletedByID]("DELETE", "v1", "account", "api-keys", id).confirmed()
}

type DeleteContactParams struct {
	IfMatch string `header:"If-Match"`
}

func DeleteContact(address string, params DeleteContactParams) Call[api.DeletedContact] {
	return to[api.DeletedContact]("DELETE", "v1", "contacts", address).where(params).confirmed()
}

func DeleteContactImport(batchID string) Call[contact.UndoneImport] {
	return to[contact.UndoneImport]("DELETE", "v1", "contacts", "imports", batchID).confirmed()
}

func DeleteDomain(domain string) Call[api.DeletedDomain] {
	return to[api.DeletedDomain]("DELETE", "v1", "domains", domain).confirmed().Once("")
}

func DeleteDraft(email string, id string) Call[api.DeletedByID] {
	return to[api.DeletedByID]("DELETE", "v1", "agents", email, "drafts", id).confirmed()
}

func DeleteFolder(email string, id string) Call[api.DeletedByID] {
	return to[api.DeletedByID]("DELETE", "v1", "agents", email, "folders", id)
}

func DeleteMember(email string) Call[api.DeletedMember] {
	return to[api.DeletedMember]("DELETE", "v1", "members", email)
}

type DeleteMessageParams struct {
	Permanent *bool `query:"permanent"`
}

func DeleteMessage(email string, id string, params DeleteMessageParams) Call[api.DeleteMessageResult] {
	return to[api.DeleteMessageResult]("DELETE", "v1", "agents", email, "messages", id).where(params).confirmed()
}

func DeleteOperatorWebhook(id string) Call[api.DeletedByID] {
	return to[api.DeletedByID]("DELETE", "admin", "v1", "webhooks", id).confirmed()
}

type DeleteOutreachContactParams struct {
	IfMatch string `header:"If-Match"`
}

func DeleteOutreachContact(email string, address string, params DeleteOutreachContactParams) Call[api.DeletedContact] {
	return to[api.DeletedContact]("DELETE", "v1", "agents", email, "contacts", address).where(params).confirmed()
}

func DeleteWebhook(id string) Call[api.DeletedByID] {
	return to[api.DeletedByID]("DELETE", "v1", "webhooks", id).confirmed()
}

func DisconnectMailbox(email string) Call[api.DisconnectMailboxResult] {
	return to[api.DisconnectMailboxResult]("DELETE", "v1", "mailboxes", email)
}

func DismissStripeReport(id string) Call[stripe.StripeReport] {
	return to[stripe.StripeReport]("POST", "admin", "v1", "stripe", "reports", id, "dismiss")
}

func EraseAddress(body erasure.ErasureRequest) Call[erasure.Erasure] {
	return to[erasure.Erasure]("POST", "v1", "account", "erasures").with(body)
}

func ExtendClaim(email string, id string, body claim.ExtendClaimRequest) Call[claim.ClaimState] {
	return to[claim.ClaimState]("POST", "v1", "agents", email, "claims", id, "extend").with(body)
}

func FlushStripeReports() Call[stripe.StripeSummary] {
	return to[stripe.StripeSummary]("POST", "admin", "v1", "stripe", "flush")
}

func ForwardMessage(email string, id string, params Sending, body send.ForwardRequest) Call[send.SendResult] {
	return to[send.SendResult]("POST", "v1", "agents", email, "messages", id, "forward").where(params).with(body).Once("")
}

func GetAccount() Call[account.Overview] {
	return to[account.Overview]("GET", "v1", "account")
}

func GetAccountByID(id string) Call[account.Account] {
	return to[account.Account]("GET", "admin", "v1", "accounts", id)
}

type GetAccountMetricsParams struct {
	Start   string `query:"start"`
	End     string `query:"end"`
	Bucket  string `query:"bucket"`
	GroupBy string `query:"group_by"`
}

func GetAccountMetrics(params GetAccountMetricsParams) Call[figures.AccountMetrics] {
	return to[figures.AccountMetrics]("GET", "v1", "metrics").where(params)
}

func GetAgent(email string) Call[agent.Agent] {
	return to[agent.Agent]("GET", "v1", "agents", email)
}

type GetAgentMetricsParams struct {
	Start string `query:"start"`
	End   string `query:"end"`
}

func GetAgentMetrics(email string, params GetAgentMetricsParams) Call[figures.AgentMetrics] {
	return to[figures.AgentMetrics]("GET", "v1", "agents", email, "metrics").where(params)
}

func GetAgentProtection(email string) Call[protection.Protection] {
	return to[protection.Protection]("GET", "v1", "agents", email, "protection")
}

func GetAttachment(email string, id string, index string) Call[message.AttachmentLink] {
	return to[message.AttachmentLink]("GET", "v1", "agents", email, "messages", id, "attachments", index)
}

type GetAttachmentTextParams struct {
	Charset    string `query:"charset"`
	HiddenText *bool  `query:"hidden_text"`
}

func GetAttachmentText(email string, id string, index string, params GetAttachmentTextParams) Call[content.AttachmentText] {
	return to[content.AttachmentText]("GET", "v1", "agents", email, "messages", id, "attachments", index, "text").where(params)
}

func GetBudget(email string) Call[agent.BudgetView] {
	return to[agent.BudgetView]("GET", "v1", "agents", email, "budget")
}

func GetCaptured(id string) Call[capture.CapturedMail] {
	return to[capture.CapturedMail]("GET", "v1", "captured", id)
}

func GetContact(address string) Call[contact.Contact] {
	return to[contact.Contact]("GET", "v1", "contacts", address)
}

func GetDomain(domain string) Call[api.Domain] {
	return to[api.Domain]("GET", "v1", "domains", domain)
}

func GetDraft(email string, id string) Call[draft.Draft] {
	return to[draft.Draft]("GET", "v1", "agents", email, "drafts", id)
}

func GetEvent(id string) Call[event.Event] {
	return to[event.Event]("GET", "v1", "events", id)
}

func GetInfo() Call[api.Info] {
	return to[api.Info]("GET", "v1", "info")
}

func GetMailbox(email string) Call[mailbox.Mailbox] {
	return to[mailbox.Mailbox]("GET", "v1", "mailboxes", email)
}

type GetMessageParams struct {
	MarkRead   *bool `query:"mark_read"`
	Raw        *bool `query:"raw"`
	HiddenText *bool `query:"hidden_text"`
}

func GetMessage(email string, id string, params GetMessageParams) Call[message.MessageView] {
	return to[message.MessageView]("GET", "v1", "agents", email, "messages", id).where(params)
}

func GetOperatorEvent(id string) Call[event.Event] {
	return to[event.Event]("GET", "admin", "v1", "events", id)
}

func GetOperatorWebhook(id string) Call[webhook.Webhook] {
	return to[webhook.Webhook]("GET", "admin", "v1", "webhooks", id)
}

func GetReview(id string) Call[review.ReviewDetail] {
	return to[review.ReviewDetail]("GET", "v1", "reviews", id)
}

func GetSendingAccessRequest() Call[account.AccessRequest] {
	return to[account.AccessRequest]("GET", "v1", "account", "sending-access", "request")
}

func GetStripeSummary() Call[stripe.StripeSummary] {
	return to[stripe.StripeSummary]("GET", "admin", "v1", "stripe")
}

func GetThread(email string, id string) Call[thread.Thread] {
	return to[thread.Thread]("GET", "v1", "agents", email, "threads", id)
}

func GetWebhook(id string) Call[webhook.Webhook] {
	return to[webhook.Webhook]("GET", "v1", "webhooks", id)
}

func GrantCredits(id string, body credit.GrantCreditRequest) Call[credit.Credit] {
	return to[credit.Credit]("POST", "admin", "v1", "accounts", id, "credits").with(body)
}

func ImportContacts(body contact.ImportContactsRequest) Call[contact.ImportResult] {
	return to[contact.ImportResult]("POST", "v1", "contacts", "import").with(body).Once("")
}

func ListAccountCredits(id string) Call[page.Page[credit.Credit]] {
	return to[page.Page[credit.Credit]]("GET", "admin", "v1", "accounts", id, "credits")
}

func ListAccountKeys(id string) Call[page.Page[access.APIKey]] {
	return to[page.Page[access.APIKey]]("GET", "admin", "v1", "accounts", id, "api-keys")
}

func ListAccountStatements(id string, params StatementFilter) Call[page.Page[statement.Statement]] {
	return to[page.Page[statement.Statement]]("GET", "admin", "v1", "accounts", id, "statements").where(params)
}

type ListAccountsParams struct {
	Status string `query:"status"`
	Q      string `query:"q"`
}

func ListAccounts(params ListAccountsParams) Call[page.Page[account.Account]] {
	return to[page.Page[account.Account]]("GET", "admin", "v1", "accounts").where(params)
}

func ListAgentBlockedSenders(email string) Call[page.Page[blocklist.BlockedSender]] {
	return to[page.Page[blocklist.BlockedSender]]("GET", "v1", "agents", email, "blocked-senders")
}

type ListAgentsParams struct {
	Deleted *bool `query:"deleted"`
}

func ListAgents(params ListAgentsParams) Call[page.Page[agent.Agent]] {
	return to[page.Page[agent.Agent]]("GET", "v1", "agents").where(params)
}

func ListAllStatements(params StatementFilter) Call[page.Page[statement.Statement]] {
	return to[page.Page[statement.Statement]]("GET", "admin", "v1", "statements").where(params)
}

func ListAPIKeys() Call[page.Page[access.APIKey]] {
	return to[page.Page[access.APIKey]]("GET", "v1", "account", "api-keys")
}

type ListBilledUsageParams struct {
	AccountID string `query:"account_id"`
	From      string `query:"from"`
	To        string `query:"to"`
}

func ListBilledUsage(params ListBilledUsageParams) Call[page.Page[ledger.BilledDay]] {
	return to[page.Page[ledger.BilledDay]]("GET", "admin", "v1", "usage").where(params)
}

func ListBlockedSenders() Call[page.Page[blocklist.BlockedSender]] {
	return to[page.Page[blocklist.BlockedSender]]("GET", "v1", "account", "blocked-senders")
}

type ListCapturedParams struct {
	To         string `query:"to"`
	AgentEmail string `query:"agent_email"`
	MessageID  string `query:"message_id"`
	Since      string `query:"since"`
	Until      string `query:"until"`
}

func ListCaptured(params ListCapturedParams) Call[page.Page[capture.CapturedCopy]] {
	return to[page.Page[capture.CapturedCopy]]("GET", "v1", "captured").where(params)
}

type ListChangesParams struct {
	ChangeFilter
	AccountID string `query:"account_id"`
}

func ListChanges(params ListChangesParams) Call[page.Page[change.Change]] {
	return to[page.Page[change.Change]]("GET", "admin", "v1", "changes").where(params)
}

func ListConcerns() Call[attention.Concerns] {
	return to[attention.Concerns]("GET", "v1", "account", "attention")
}

type ListContactsParams struct {
	Source        string `query:"source"`
	ImportBatchID string `query:"import_batch_id"`
	CreatedAfter  string `query:"created_after"`
	CreatedBefore string `query:"created_before"`
	Q             string `query:"q"`
}

func ListContacts(params ListContactsParams) Call[page.Page[contact.Contact]] {
	return to[page.Page[contact.Contact]]("GET", "v1", "contacts").where(params)
}

func ListCredits() Call[page.Page[credit.Credit]] {
	return to[page.Page[credit.Credit]]("GET", "v1", "account", "credits")
}

func ListDomains() Call[page.Page[api.Domain]] {
	return to[page.Page[api.Domain]]("GET", "v1", "domains")
}

type ListDraftsParams struct {
	Q string `query:"q"`
}

func ListDrafts(email string, params ListDraftsParams) Call[page.Page[draft.DraftSummary]] {
	return to[page.Page[draft.DraftSummary]]("GET", "v1", "agents", email, "drafts").where(params)
}

func ListEvents(params EventFilter) Call[page.Page[event.Event]] {
	return to[page.Page[event.Event]]("GET", "v1", "events").where(params)
}

func ListFolders(email string) Call[page.Page[folder.Folder]] {
	return to[page.Page[folder.Folder]]("GET", "v1", "agents", email, "folders")
}

type ListHandoversParams struct {
	Assignee string `query:"assignee"`
}

func ListHandovers(params ListHandoversParams) Call[page.Page[handover.Handover]] {
	return to[page.Page[handover.Handover]]("GET", "v1", "handovers").where(params)
}

func ListMailboxes() Call[page.Page[mailbox.Mailbox]] {
	return to[page.Page[mailbox.Mailbox]]("GET", "v1", "mailboxes")
}

func ListMembers() Call[page.Page[member.Member]] {
	return to[page.Page[member.Member]]("GET", "v1", "members")
}

type ListMessagesParams struct {
	MessageFilter
	ListFilter
	Wait int `query:"wait"`
}

func ListMessages(email string, params ListMessagesParams) Call[page.Page[message.MessageSummary]] {
	return to[page.Page[message.MessageSummary]]("GET", "v1", "agents", email, "messages").where(params)
}

func ListOperatorConcerns() Call[attention.Concerns] {
	return to[attention.Concerns]("GET", "admin", "v1", "attention")
}

type ListOperatorEventsParams struct {
	EventFilter
	AccountID string `query:"account_id"`
}

func ListOperatorEvents(params ListOperatorEventsParams) Call[page.Page[event.Event]] {
	return to[page.Page[event.Event]]("GET", "admin", "v1", "events").where(params)
}

func ListOperatorKeys() Call[page.Page[access.APIKey]] {
	return to[page.Page[access.APIKey]]("GET", "admin", "v1", "api-keys")
}

func ListOperatorWebhookDeliveries(id string, params DeliveryFilter) Call[page.Page[webhook.Delivery]] {
	return to[page.Page[webhook.Delivery]]("GET", "admin", "v1", "webhooks", id, "deliveries").where(params)
}

func ListOperatorWebhooks() Call[page.Page[webhook.Webhook]] {
	return to[page.Page[webhook.Webhook]]("GET", "admin", "v1", "webhooks")
}

type ListOutreachContactsParams struct {
	Stage              string `query:"stage"`
	NextActionBefore   string `query:"next_action_before"`
	LastOutboundBefore string `query:"last_outbound_before"`
	Replied            *bool  `query:"replied"`
	Suppressed         *bool  `query:"suppressed"`
}

func ListOutreachContacts(email string, params ListOutreachContactsParams) Call[page.Page[contact.Outreach]] {
	return to[page.Page[contact.Outreach]]("GET", "v1", "agents", email, "contacts").where(params)
}

func ListOwnChanges(params ChangeFilter) Call[page.Page[change.Change]] {
	return to[page.Page[change.Change]]("GET", "v1", "account", "changes").where(params)
}

func ListPlans() Call[page.Page[account.Plan]] {
	return to[page.Page[account.Plan]]("GET", "admin", "v1", "plans")
}

func ListReviews() Call[page.Page[review.Review]] {
	return to[page.Page[review.Review]]("GET", "v1", "reviews")
}

func ListScheduledMessages() Call[page.Page[send.ScheduledMessage]] {
	return to[page.Page[send.ScheduledMessage]]("GET", "v1", "scheduled-messages")
}

func ListSendingAccessRequests() Call[page.Page[account.AccessRequest]] {
	return to[page.Page[account.AccessRequest]]("GET", "admin", "v1", "sending-access-requests")
}

func ListStatements(params StatementFilter) Call[page.Page[statement.Statement]] {
	return to[page.Page[statement.Statement]]("GET", "v1", "account", "statements").where(params)
}

type ListStripeReportsParams struct {
	Status    string `query:"status"`
	AccountID string `query:"account_id"`
}

func ListStripeReports(params ListStripeReportsParams) Call[page.Page[stripe.StripeReport]] {
	return to[page.Page[stripe.StripeReport]]("GET", "admin", "v1", "stripe", "reports").where(params)
}

type ListThreadsParams struct {
	MessageFilter
	ListFilter
}

func ListThreads(email string, params ListThreadsParams) Call[page.Page[thread.Thread]] {
	return to[page.Page[thread.Thread]]("GET", "v1", "agents", email, "threads").where(params)
}

func ListWebhookDeliveries(id string, params DeliveryFilter) Call[page.Page[webhook.Delivery]] {
	return to[page.Page[webhook.Delivery]]("GET", "v1", "webhooks", id, "deliveries").where(params)
}

func ListWebhooks() Call[page.Page[webhook.Webhook]] {
	return to[page.Page[webhook.Webhook]]("GET", "v1", "webhooks")
}

func RedeliverEvent(id string, body webhook.RedeliverRequest) Call[webhook.Redelivery] {
	return to[webhook.Redelivery]("POST", "v1", "events", id, "redeliver").with(body)
}

func RedeliverOperatorEvent(id string, body webhook.RedeliverRequest) Call[webhook.Redelivery] {
	return to[webhook.Redelivery]("POST", "admin", "v1", "events", id, "redeliver").with(body)
}

func RegisterDomain(body domain.RegisterDomainRequest) Call[api.Domain] {
	return to[api.Domain]("POST", "v1", "domains").with(body)
}

func RejectReview(id string, body review.RejectRequest) Call[review.RejectResult] {
	return to[review.RejectResult]("POST", "v1", "reviews", id, "reject").with(body)
}

func ReleaseClaim(email string, id string, body claim.ReleaseClaimRequest) Call[claim.ClaimState] {
	return to[claim.ClaimState]("POST", "v1", "agents", email, "claims", id, "release").with(body)
}

func RepairAudit() Call[audit.Repair] {
	return to[audit.Repair]("POST", "admin", "v1", "audit", "repair")
}

func ReplaceAccountKey(id string, body api.ReplaceKeyRequest) Call[api.ReplacedKey] {
	return to[api.ReplacedKey]("POST", "admin", "v1", "accounts", id, "api-keys").with(body)
}

func ReplyToMessage(email string, id string, params Sending, body send.ReplyRequest) Call[send.SendResult] {
	return to[send.SendResult]("POST", "v1", "agents", email, "messages", id, "reply").where(params).with(body).Once("")
}

func RequestSendingAccess(body account.RequestAccessRequest) Call[account.AccessRequest] {
	return to[account.AccessRequest]("POST", "v1", "account", "sending-access", "request").with(body)
}

func RescheduleMessage(id string, body send.RescheduleRequest) Call[send.ScheduledMessage] {
	return to[send.ScheduledMessage]("PATCH", "v1", "scheduled-messages", id).with(body)
}

func ResendStripeReport(id string) Call[stripe.StripeReport] {
	return to[stripe.StripeReport]("POST", "admin", "v1", "stripe", "reports", id, "resend")
}

func RestoreAccount(id string) Call[account.Account] {
	return to[account.Account]("POST", "admin", "v1", "accounts", id, "restore")
}

func RestoreAgent(email string) Call[agent.Agent] {
	return to[agent.Agent]("POST", "v1", "agents", email, "restore")
}

func RestoreMessage(email string, id string) Call[message.MessageView] {
	return to[message.MessageView]("POST", "v1", "agents", email, "messages", id, "restore")
}

func ResumeSending(body restore.ResumeSendingRequest) Call[restore.Withheld] {
	return to[restore.Withheld]("POST", "admin", "v1", "resume-sending").with(body)
}

func RevokeAccountKey(id string, keyID string) Call[api.DeletedByID] {
	return to[api.DeletedByID]("DELETE", "admin", "v1", "accounts", id, "api-keys", keyID).confirmed()
}

func RevokeOperatorKey(id string) Call[api.DeletedByID] {
	return to[api.DeletedByID]("DELETE", "admin", "v1", "api-keys", id).confirmed()
}

func RotateOperatorWebhookSecret(id string) Call[webhook.RotatedSecret] {
	return to[webhook.RotatedSecret]("POST", "admin", "v1", "webhooks", id, "rotate-secret").Once("")
}

func RotateWebhookSecret(id string) Call[webhook.RotatedSecret] {
	return to[webhook.RotatedSecret]("POST", "v1", "webhooks", id, "rotate-secret").Once("")
}

func SendDraft(email string, id string, params Sending, body draft.SendDraftRequest) Call[send.SendResult] {
	return to[send.SendResult]("POST", "v1", "agents", email, "drafts", id, "send").where(params).with(body).Once("")
}

func SendMessage(email string, params Sending, body send.SendRequest) Call[send.SendResult] {
	return to[send.SendResult]("POST", "v1", "agents", email, "messages").where(params).with(body).Once("")
}

func SetOutreachContact(email string, address string, body contact.SetOutreachRequest) Call[contact.Outreach] {
	return to[contact.Outreach]("PUT", "v1", "agents", email, "contacts", address).with(body)
}

func TestOperatorWebhook(id string, body webhook.TestWebhookRequest) Call[webhook.TestWebhookResult] {
	return to[webhook.TestWebhookResult]("POST", "admin", "v1", "webhooks", id, "test").with(body)
}

func TestWebhook(id string, body webhook.TestWebhookRequest) Call[webhook.TestWebhookResult] {
	return to[webhook.TestWebhookResult]("POST", "v1", "webhooks", id, "test").with(body)
}

func UnblockAgentSender(email string, address string) Call[api.UnblockedSender] {
	return to[api.UnblockedSender]("DELETE", "v1", "agents", email, "blocked-senders", address)
}

func UnblockSender(address string) Call[api.UnblockedSender] {
	return to[api.UnblockedSender]("DELETE", "v1", "account", "blocked-senders", address)
}

func UpdateAccount(id string, body account.UpdateAccountRequest) Call[account.Account] {
	return to[account.Account]("PATCH", "admin", "v1", "accounts", id).with(body)
}

func UpdateAgent(email string, body agent.UpdateAgentRequest) Call[agent.Agent] {
	return to[agent.Agent]("PATCH", "v1", "agents", email).with(body)
}

func UpdateAgentProtection(email string, body protection.UpdateProtectionRequest) Call[protection.Protection] {
	return to[protection.Protection]("PATCH", "v1", "agents", email, "protection").with(body)
}

func UpdateBudget(email string, body agent.UpdateBudgetRequest) Call[agent.BudgetView] {
	return to[agent.BudgetView]("PATCH", "v1", "agents", email, "budget").with(body)
}

type UpdateContactParams struct {
	IfMatch string `header:"If-Match"`
}

func UpdateContact(address string, params UpdateContactParams, body contact.UpdateContactRequest) Call[contact.Contact] {
	return to[contact.Contact]("PATCH", "v1", "contacts", address).where(params).with(body)
}

func UpdateDraft(email string, id string, body draft.Changes) Call[draft.Draft] {
	return to[draft.Draft]("PATCH", "v1", "agents", email, "drafts", id).with(body)
}

func UpdateFolder(email string, id string, body folder.FolderRequest) Call[folder.Folder] {
	return to[folder.Folder]("PATCH", "v1", "agents", email, "folders", id).with(body)
}

func UpdateMailbox(email string, body mailbox.UpdateMailboxRequest) Call[mailbox.Mailbox] {
	return to[mailbox.Mailbox]("PATCH", "v1", "mailboxes", email).with(body)
}

func UpdateMember(email string, body member.UpdateMemberRequest) Call[member.Member] {
	return to[member.Member]("PATCH", "v1", "members", email).with(body)
}

func UpdateMessage(email string, id string, body message.UpdateMessageRequest) Call[message.UpdateMessageResult] {
	return to[message.UpdateMessageResult]("PATCH", "v1", "agents", email, "messages", id).with(body)
}

func UpdateMessages(email string, body message.UpdateMessagesRequest) Call[api.UpdateMessagesResult] {
	return to[api.UpdateMessagesResult]("PATCH", "v1", "agents", email, "messages").with(body)
}

func UpdateOperatorWebhook(id string, body webhook.UpdateWebhookRequest) Call[webhook.Webhook] {
	return to[webhook.Webhook]("PATCH", "admin", "v1", "webhooks", id).with(body)
}

func UpdateOwnAccount(body account.UpdateOwnAccountRequest) Call[account.Overview] {
	return to[account.Overview]("PATCH", "v1", "account").with(body)
}

func UpdatePlan(code string, body account.UpdatePlanRequest) Call[account.Plan] {
	return to[account.Plan]("PATCH", "admin", "v1", "plans", code).with(body)
}

func UpdateThread(email string, id string, body handover.UpdateThreadRequest) Call[thread.UpdateThreadResult] {
	return to[thread.UpdateThreadResult]("PATCH", "v1", "agents", email, "threads", id).with(body)
}

func UpdateWebhook(id string, body webhook.UpdateWebhookRequest) Call[webhook.Webhook] {
	return to[webhook.Webhook]("PATCH", "v1", "webhooks", id).with(body)
}

func VerifyDomain(domainName string) Call[domain.Verification] {
	return to[domain.Verification]("POST", "v1", "domains", domainName, "verify")
}

func VouchForDomain(domain string, body api.VouchRequest) Call[api.Domain] {
	return to[api.Domain]("POST", "admin", "v1", "domains", domain, "verify").with(body)
}
