# Generated from the OpenAPI document by `go generate ./sdk/...`. Do not edit.

from typing import Unpack, cast

from . import types
from ._transport import AsyncTransport, Route, Transport


class Client(Transport):
    """A method for each operation of /v1. One client can serve many threads."""

    def get_account(self, /) -> types.Overview:
        """Get the account's plan, caps and usage."""
        route = Route("GET", "/v1/account", repeatable=True)
        return cast("types.Overview", self._call(route, [], {}))

    def update_own_account(self, /, **params: Unpack[types.UpdateOwnAccountParams]) -> types.Overview:
        """Change the owner's address."""
        route = Route("PATCH", "/v1/account", body=True)
        return cast("types.Overview", self._call(route, [], params))

    def delete_account(self, /, **params: Unpack[types.DeleteAccountParams]) -> types.DeleteAccountResult:
        """Put the account in the trash, or delete it for good."""
        route = Route("DELETE", "/v1/account", query=["confirm", "permanent"])
        return cast("types.DeleteAccountResult", self._call(route, [], params))

    def list_api_keys(self, /, **params: Unpack[types.ListApiKeysParams]) -> types.PageAPIKey:
        """List API keys."""
        route = Route("GET", "/v1/account/api-keys", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageAPIKey", self._call(route, [], params))

    def create_api_key(self, /, **params: Unpack[types.CreateApiKeyParams]) -> types.IssuedKey:
        """Create an API key."""
        route = Route("POST", "/v1/account/api-keys", body=True, keyed=True, repeatable=True)
        return cast("types.IssuedKey", self._call(route, [], params))

    def delete_api_key(self, id: str, /, **params: Unpack[types.DeleteApiKeyParams]) -> types.DeletedByID:
        """Revoke an API key."""
        route = Route("DELETE", "/v1/account/api-keys/{}", query=["confirm"])
        return cast("types.DeletedByID", self._call(route, [id], params))

    def list_concerns(self, /) -> types.Concerns:
        """List what needs attention, problems first."""
        route = Route("GET", "/v1/account/attention", repeatable=True)
        return cast("types.Concerns", self._call(route, [], {}))

    def list_blocked_senders(self, /, **params: Unpack[types.ListBlockedSendersParams]) -> types.PageBlockedSender:
        """List the senders whose mail is junk for every agent."""
        route = Route("GET", "/v1/account/blocked-senders", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageBlockedSender", self._call(route, [], params))

    def block_sender(self, /, **params: Unpack[types.BlockSenderParams]) -> types.BlockedSender:
        """Have a sender's mail go to junk, for every agent."""
        route = Route("POST", "/v1/account/blocked-senders", body=True)
        return cast("types.BlockedSender", self._call(route, [], params))

    def unblock_sender(self, address: str, /) -> types.UnblockedSender:
        """Take a sender off the account's list."""
        route = Route("DELETE", "/v1/account/blocked-senders/{}")
        return cast("types.UnblockedSender", self._call(route, [address], {}))

    def list_own_changes(self, /, **params: Unpack[types.ListOwnChangesParams]) -> types.PageChange:
        """List who changed what in the account."""
        route = Route("GET", "/v1/account/changes", query=["action", "subject", "since", "until", "cursor", "limit"], repeatable=True)
        return cast("types.PageChange", self._call(route, [], params))

    def list_credits(self, /, **params: Unpack[types.ListCreditsParams]) -> types.Credits:
        """List the account's credits, with their balance."""
        route = Route("GET", "/v1/account/credits", query=["cursor", "limit"], repeatable=True)
        return cast("types.Credits", self._call(route, [], params))

    def erase_address(self, /, **params: Unpack[types.EraseAddressParams]) -> types.Erasure:
        """Erase a person's address, and all mail that holds it, for good."""
        route = Route("POST", "/v1/account/erasures", body=True)
        return cast("types.Erasure", self._call(route, [], params))

    def export_account(self, /) -> types.Export:
        """Download everything that the account holds."""
        route = Route("GET", "/v1/account/export", repeatable=True)
        return cast("types.Export", self._call(route, [], {}))

    def get_sending_access_request(self, /) -> types.AccessRequest:
        """Get the latest request to write to the outside."""
        route = Route("GET", "/v1/account/sending-access/request", repeatable=True)
        return cast("types.AccessRequest", self._call(route, [], {}))

    def request_sending_access(self, /, **params: Unpack[types.RequestSendingAccessParams]) -> types.AccessRequest:
        """Ask the operator to let the account write to the outside."""
        route = Route("POST", "/v1/account/sending-access/request", body=True)
        return cast("types.AccessRequest", self._call(route, [], params))

    def list_statements(self, /, **params: Unpack[types.ListStatementsParams]) -> types.PageStatement:
        """List the account's statements, newest first."""
        route = Route("GET", "/v1/account/statements", query=["from", "to", "final", "cursor", "limit", "format", "by_agent"], repeatable=True)
        return cast("types.PageStatement", self._call(route, [], params))

    def list_suppressions(self, /, **params: Unpack[types.ListSuppressionsParams]) -> types.PageSuppression:
        """List the addresses that no agent may write to."""
        route = Route("GET", "/v1/account/suppressions", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageSuppression", self._call(route, [], params))

    def create_suppression(self, /, **params: Unpack[types.CreateSuppressionParams]) -> types.Suppression:
        """Keep every agent from writing to an address."""
        route = Route("POST", "/v1/account/suppressions", body=True)
        return cast("types.Suppression", self._call(route, [], params))

    def delete_suppression(self, address: str, /, **params: Unpack[types.DeleteSuppressionParams]) -> types.DeletedSuppression:
        """Take an address off the account's list."""
        route = Route("DELETE", "/v1/account/suppressions/{}", query=["confirm"])
        return cast("types.DeletedSuppression", self._call(route, [address], params))

    def get_usage(self, /, **params: Unpack[types.GetUsageParams]) -> types.UsageReport:
        """Get settled and reserved units by day and by agent, by default for this month."""
        route = Route("GET", "/v1/account/usage", query=["from", "to"], repeatable=True)
        return cast("types.UsageReport", self._call(route, [], params))

    def list_agents(self, /, **params: Unpack[types.ListAgentsParams]) -> types.PageAgent:
        """List agents."""
        route = Route("GET", "/v1/agents", query=["cursor", "limit", "deleted"], repeatable=True)
        return cast("types.PageAgent", self._call(route, [], params))

    def create_agent(self, /, **params: Unpack[types.CreateAgentParams]) -> types.Agent:
        """Create an agent."""
        route = Route("POST", "/v1/agents", body=True, keyed=True, repeatable=True)
        return cast("types.Agent", self._call(route, [], params))

    def get_agent(self, email: str, /) -> types.Agent:
        """Get an agent."""
        route = Route("GET", "/v1/agents/{}", repeatable=True)
        return cast("types.Agent", self._call(route, [email], {}))

    def update_agent(self, email: str, /, **params: Unpack[types.UpdateAgentParams]) -> types.Agent:
        """Change an agent's name or retention."""
        route = Route("PATCH", "/v1/agents/{}", body=True)
        return cast("types.Agent", self._call(route, [email], params))

    def delete_agent(self, email: str, /, **params: Unpack[types.DeleteAgentParams]) -> types.DeleteAgentResult:
        """Put an agent in the trash, or delete it for good."""
        route = Route("DELETE", "/v1/agents/{}", query=["confirm", "permanent"])
        return cast("types.DeleteAgentResult", self._call(route, [email], params))

    def list_agent_blocked_senders(self, email: str, /, **params: Unpack[types.ListAgentBlockedSendersParams]) -> types.PageBlockedSender:
        """List the senders whose mail is junk for one agent."""
        route = Route("GET", "/v1/agents/{}/blocked-senders", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageBlockedSender", self._call(route, [email], params))

    def block_agent_sender(self, email: str, /, **params: Unpack[types.BlockAgentSenderParams]) -> types.BlockedSender:
        """Have a sender's mail go to junk, for one agent."""
        route = Route("POST", "/v1/agents/{}/blocked-senders", body=True)
        return cast("types.BlockedSender", self._call(route, [email], params))

    def unblock_agent_sender(self, email: str, address: str, /) -> types.UnblockedSender:
        """Take a sender off an agent's list."""
        route = Route("DELETE", "/v1/agents/{}/blocked-senders/{}")
        return cast("types.UnblockedSender", self._call(route, [email, address], {}))

    def get_budget(self, email: str, /) -> types.BudgetView:
        """Get an agent's budget, usage and reset times."""
        route = Route("GET", "/v1/agents/{}/budget", repeatable=True)
        return cast("types.BudgetView", self._call(route, [email], {}))

    def put_budget(self, email: str, /, **params: Unpack[types.PutBudgetParams]) -> types.BudgetView:
        """Replace an agent's budget."""
        route = Route("PUT", "/v1/agents/{}/budget", body=True, repeatable=True)
        return cast("types.BudgetView", self._call(route, [email], params))

    def update_budget(self, email: str, /, **params: Unpack[types.UpdateBudgetParams]) -> types.BudgetView:
        """Change part of an agent's budget."""
        route = Route("PATCH", "/v1/agents/{}/budget", body=True)
        return cast("types.BudgetView", self._call(route, [email], params))

    def count_claims(self, email: str, /) -> types.ClaimCounts:
        """Count the messages that are waiting, claimed and set aside."""
        route = Route("GET", "/v1/agents/{}/claims", repeatable=True)
        return cast("types.ClaimCounts", self._call(route, [email], {}))

    def claim_message(self, email: str, /, **params: Unpack[types.ClaimMessageParams]) -> types.Claim | None:
        """Lease the oldest unread message to one worker."""
        route = Route("POST", "/v1/agents/{}/claims", query=["raw"], body=True, keyed=True, repeatable=True)
        return cast("types.Claim | None", self._call(route, [email], params))

    def complete_claim(self, email: str, id: str, /) -> types.ClaimState:
        """Finish with a claimed message, and mark it read."""
        route = Route("POST", "/v1/agents/{}/claims/{}/complete", repeatable=True)
        return cast("types.ClaimState", self._call(route, [email, id], {}))

    def extend_claim(self, email: str, id: str, /, **params: Unpack[types.ExtendClaimParams]) -> types.ClaimState:
        """Renew a claim's lease."""
        route = Route("POST", "/v1/agents/{}/claims/{}/extend", body=True, repeatable=True)
        return cast("types.ClaimState", self._call(route, [email, id], params))

    def release_claim(self, email: str, id: str, /, **params: Unpack[types.ReleaseClaimParams]) -> types.ClaimState:
        """Give a claimed message back, for now or after a delay."""
        route = Route("POST", "/v1/agents/{}/claims/{}/release", body=True)
        return cast("types.ClaimState", self._call(route, [email, id], params))

    def list_outreach_contacts(self, email: str, /, **params: Unpack[types.ListOutreachContactsParams]) -> types.PageOutreach:
        """List where an agent stands with its contacts."""
        route = Route("GET", "/v1/agents/{}/contacts", query=["stage", "next_action_before", "last_outbound_before", "replied", "suppressed", "cursor", "limit"], repeatable=True)
        return cast("types.PageOutreach", self._call(route, [email], params))

    def get_outreach_contact(self, email: str, address: str, /) -> types.Outreach:
        """Get where an agent stands with a contact."""
        route = Route("GET", "/v1/agents/{}/contacts/{}", repeatable=True)
        return cast("types.Outreach", self._call(route, [email, address], {}))

    def set_outreach_contact(self, email: str, address: str, /, **params: Unpack[types.SetOutreachContactParams]) -> types.Outreach:
        """Enrol a contact, or change its stage or next action."""
        route = Route("PUT", "/v1/agents/{}/contacts/{}", body=True, conditional=True, repeatable=True)
        return cast("types.Outreach", self._call(route, [email, address], params))

    def delete_outreach_contact(self, email: str, address: str, /, **params: Unpack[types.DeleteOutreachContactParams]) -> types.DeletedContact:
        """End an agent's outreach to a contact."""
        route = Route("DELETE", "/v1/agents/{}/contacts/{}", query=["confirm"], conditional=True)
        return cast("types.DeletedContact", self._call(route, [email, address], params))

    def list_conversations(self, email: str, /, **params: Unpack[types.ListConversationsParams]) -> types.PageConversation:
        """List conversations, the latest first."""
        route = Route("GET", "/v1/agents/{}/conversations", query=["since", "until", "cursor", "limit"], repeatable=True)
        return cast("types.PageConversation", self._call(route, [email], params))

    def get_conversation(self, email: str, id: str, /, **params: Unpack[types.GetConversationParams]) -> types.ConversationDetail:
        """Get a conversation with its messages."""
        route = Route("GET", "/v1/agents/{}/conversations/{}", query=["with_attachments"], repeatable=True)
        return cast("types.ConversationDetail", self._call(route, [email, id], params))

    def list_drafts(self, email: str, /, **params: Unpack[types.ListDraftsParams]) -> types.PageDraftSummary:
        """List drafts, newest first."""
        route = Route("GET", "/v1/agents/{}/drafts", query=["q", "cursor", "limit"], repeatable=True)
        return cast("types.PageDraftSummary", self._call(route, [email], params))

    def create_draft(self, email: str, /, **params: Unpack[types.CreateDraftParams]) -> types.Draft:
        """Write a draft, which may be incomplete."""
        route = Route("POST", "/v1/agents/{}/drafts", body=True, keyed=True, repeatable=True)
        return cast("types.Draft", self._call(route, [email], params))

    def get_draft(self, email: str, id: str, /) -> types.Draft:
        """Get a draft."""
        route = Route("GET", "/v1/agents/{}/drafts/{}", repeatable=True)
        return cast("types.Draft", self._call(route, [email, id], {}))

    def update_draft(self, email: str, id: str, /, **params: Unpack[types.UpdateDraftParams]) -> types.Draft:
        """Replace the given fields of a draft; null removes one."""
        route = Route("PATCH", "/v1/agents/{}/drafts/{}", body=True)
        return cast("types.Draft", self._call(route, [email, id], params))

    def delete_draft(self, email: str, id: str, /, **params: Unpack[types.DeleteDraftParams]) -> types.DeletedByID:
        """Delete a draft for good."""
        route = Route("DELETE", "/v1/agents/{}/drafts/{}", query=["confirm"])
        return cast("types.DeletedByID", self._call(route, [email, id], params))

    def send_draft(self, email: str, id: str, /, **params: Unpack[types.SendDraftParams]) -> types.SendResult:
        """Send a draft, once."""
        route = Route("POST", "/v1/agents/{}/drafts/{}/send", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", self._call(route, [email, id], params))

    def list_folders(self, email: str, /) -> types.PageFolder:
        """List an agent's folders, with their counts."""
        route = Route("GET", "/v1/agents/{}/folders", repeatable=True)
        return cast("types.PageFolder", self._call(route, [email], {}))

    def create_folder(self, email: str, /, **params: Unpack[types.CreateFolderParams]) -> types.Folder:
        """Make a folder."""
        route = Route("POST", "/v1/agents/{}/folders", body=True)
        return cast("types.Folder", self._call(route, [email], params))

    def update_folder(self, email: str, id: str, /, **params: Unpack[types.UpdateFolderParams]) -> types.Folder:
        """Rename a folder, and those below it."""
        route = Route("PATCH", "/v1/agents/{}/folders/{}", body=True)
        return cast("types.Folder", self._call(route, [email, id], params))

    def delete_folder(self, email: str, id: str, /) -> types.DeletedByID:
        """Delete an empty folder."""
        route = Route("DELETE", "/v1/agents/{}/folders/{}")
        return cast("types.DeletedByID", self._call(route, [email, id], {}))

    def list_messages(self, email: str, /, **params: Unpack[types.ListMessagesParams]) -> types.PageMessageSummary:
        """List an agent's messages, by default the unread ones."""
        route = Route("GET", "/v1/agents/{}/messages", query=["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments", "wait"], repeatable=True)
        return cast("types.PageMessageSummary", self._call(route, [email], params))

    def send_message(self, email: str, /, **params: Unpack[types.SendMessageParams]) -> types.SendResult:
        """Send or schedule a message."""
        route = Route("POST", "/v1/agents/{}/messages", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", self._call(route, [email], params))

    def update_messages(self, email: str, /, **params: Unpack[types.UpdateMessagesParams]) -> types.UpdateMessagesResult:
        """Make one change to up to 500 messages: to all, or to none."""
        route = Route("PATCH", "/v1/agents/{}/messages", body=True)
        return cast("types.UpdateMessagesResult", self._call(route, [email], params))

    def get_message(self, email: str, id: str, /, **params: Unpack[types.GetMessageParams]) -> types.MessageView:
        """Get a message and mark it read."""
        route = Route("GET", "/v1/agents/{}/messages/{}", query=["mark_read", "raw", "hidden_text"], repeatable=True)
        return cast("types.MessageView", self._call(route, [email, id], params))

    def update_message(self, email: str, id: str, /, **params: Unpack[types.UpdateMessageParams]) -> types.UpdateMessageResult:
        """Move a message, or change its labels, flags or read state."""
        route = Route("PATCH", "/v1/agents/{}/messages/{}", body=True)
        return cast("types.UpdateMessageResult", self._call(route, [email, id], params))

    def delete_message(self, email: str, id: str, /, **params: Unpack[types.DeleteMessageParams]) -> types.DeleteMessageResult:
        """Put a message in the trash, which cancels a send, or delete it for good."""
        route = Route("DELETE", "/v1/agents/{}/messages/{}", query=["permanent", "confirm"])
        return cast("types.DeleteMessageResult", self._call(route, [email, id], params))

    def get_attachment(self, email: str, id: str, index: int, /, **params: Unpack[types.GetAttachmentParams]) -> types.AttachmentLink:
        """Get a 15-minute link to an attachment."""
        route = Route("GET", "/v1/agents/{}/messages/{}/attachments/{}", query=["inline"], repeatable=True)
        return cast("types.AttachmentLink", self._call(route, [email, id, index], params))

    def get_attachment_text(self, email: str, id: str, index: int, /, **params: Unpack[types.GetAttachmentTextParams]) -> types.AttachmentText:
        """Get the text of an attachment."""
        route = Route("GET", "/v1/agents/{}/messages/{}/attachments/{}/text", query=["charset", "hidden_text"], repeatable=True)
        return cast("types.AttachmentText", self._call(route, [email, id, index], params))

    def forward_message(self, email: str, id: str, /, **params: Unpack[types.ForwardMessageParams]) -> types.SendResult:
        """Forward a message with its attachments."""
        route = Route("POST", "/v1/agents/{}/messages/{}/forward", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", self._call(route, [email, id], params))

    def get_message_lifecycle(self, email: str, id: str, /, **params: Unpack[types.GetMessageLifecycleParams]) -> types.PageTransition:
        """List what has happened to a message."""
        route = Route("GET", "/v1/agents/{}/messages/{}/lifecycle", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageTransition", self._call(route, [email, id], params))

    def reply_to_message(self, email: str, id: str, /, **params: Unpack[types.ReplyToMessageParams]) -> types.SendResult:
        """Reply to a message."""
        route = Route("POST", "/v1/agents/{}/messages/{}/reply", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", self._call(route, [email, id], params))

    def restore_message(self, email: str, id: str, /) -> types.MessageView:
        """Take a message out of the trash."""
        route = Route("POST", "/v1/agents/{}/messages/{}/restore")
        return cast("types.MessageView", self._call(route, [email, id], {}))

    def answer_invitation(self, email: str, id: str, /, **params: Unpack[types.AnswerInvitationParams]) -> types.SendResult:
        """Answer a calendar invitation."""
        route = Route("POST", "/v1/agents/{}/messages/{}/rsvp", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", self._call(route, [email, id], params))

    def get_agent_metrics(self, email: str, /, **params: Unpack[types.GetAgentMetricsParams]) -> types.AgentMetrics:
        """Count what became of an agent's mail."""
        route = Route("GET", "/v1/agents/{}/metrics", query=["start", "end"], repeatable=True)
        return cast("types.AgentMetrics", self._call(route, [email], params))

    def get_agent_protection(self, email: str, /) -> types.Protection:
        """Get an agent's gates."""
        route = Route("GET", "/v1/agents/{}/protection", repeatable=True)
        return cast("types.Protection", self._call(route, [email], {}))

    def put_agent_protection(self, email: str, /, **params: Unpack[types.PutAgentProtectionParams]) -> types.Protection:
        """Replace an agent's gates."""
        route = Route("PUT", "/v1/agents/{}/protection", body=True, repeatable=True)
        return cast("types.Protection", self._call(route, [email], params))

    def update_agent_protection(self, email: str, /, **params: Unpack[types.UpdateAgentProtectionParams]) -> types.Protection:
        """Change some of an agent's gates, and leave the rest."""
        route = Route("PATCH", "/v1/agents/{}/protection", body=True)
        return cast("types.Protection", self._call(route, [email], params))

    def restore_agent(self, email: str, /) -> types.Agent:
        """Take an agent out of the trash."""
        route = Route("POST", "/v1/agents/{}/restore")
        return cast("types.Agent", self._call(route, [email], {}))

    def list_agent_suppressions(self, email: str, /, **params: Unpack[types.ListAgentSuppressionsParams]) -> types.PageSuppression:
        """List the addresses that one agent may not write to."""
        route = Route("GET", "/v1/agents/{}/suppressions", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageSuppression", self._call(route, [email], params))

    def create_agent_suppression(self, email: str, /, **params: Unpack[types.CreateAgentSuppressionParams]) -> types.Suppression:
        """Keep one agent from writing to an address."""
        route = Route("POST", "/v1/agents/{}/suppressions", body=True)
        return cast("types.Suppression", self._call(route, [email], params))

    def delete_agent_suppression(self, email: str, address: str, /, **params: Unpack[types.DeleteAgentSuppressionParams]) -> types.DeletedSuppression:
        """Take an address off an agent's list."""
        route = Route("DELETE", "/v1/agents/{}/suppressions/{}", query=["confirm"])
        return cast("types.DeletedSuppression", self._call(route, [email, address], params))

    def test_agent(self, email: str, /, **params: Unpack[types.TestAgentParams]) -> types.SendResult:
        """Send the agent a test message."""
        route = Route("POST", "/v1/agents/{}/test", query=["wait"], keyed=True, repeatable=True)
        return cast("types.SendResult", self._call(route, [email], params))

    def list_threads(self, email: str, /, **params: Unpack[types.ListThreadsParams]) -> types.PageThread:
        """List the threads that have a matching message, the latest first."""
        route = Route("GET", "/v1/agents/{}/threads", query=["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments"], repeatable=True)
        return cast("types.PageThread", self._call(route, [email], params))

    def get_thread(self, email: str, id: str, /, **params: Unpack[types.GetThreadParams]) -> types.Thread:
        """Get a thread, with the new text of each message."""
        route = Route("GET", "/v1/agents/{}/threads/{}", query=["cursor", "limit"], repeatable=True)
        return cast("types.Thread", self._call(route, [email, id], params))

    def update_thread(self, email: str, id: str, /, **params: Unpack[types.UpdateThreadParams]) -> types.UpdateThreadResult:
        """Hand a thread over or back, or move, flag or label all of it."""
        route = Route("PATCH", "/v1/agents/{}/threads/{}", body=True)
        return cast("types.UpdateThreadResult", self._call(route, [email, id], params))

    def list_captured(self, /, **params: Unpack[types.ListCapturedParams]) -> types.PageCapturedCopy:
        """List the copies that --relay capture:// kept from leaving."""
        route = Route("GET", "/v1/captured", query=["to", "agent_email", "message_id", "since", "until", "cursor", "limit"], repeatable=True)
        return cast("types.PageCapturedCopy", self._call(route, [], params))

    def get_captured(self, id: str, /) -> types.CapturedMail:
        """Get a captured copy, as it would have left."""
        route = Route("GET", "/v1/captured/{}", repeatable=True)
        return cast("types.CapturedMail", self._call(route, [id], {}))

    def list_contacts(self, /, **params: Unpack[types.ListContactsParams]) -> types.PageContact:
        """List contacts."""
        route = Route("GET", "/v1/contacts", query=["source", "import_batch_id", "created_after", "created_before", "q", "cursor", "limit"], repeatable=True)
        return cast("types.PageContact", self._call(route, [], params))

    def create_contact(self, /, **params: Unpack[types.CreateContactParams]) -> types.Contact:
        """Create a contact."""
        route = Route("POST", "/v1/contacts", body=True, keyed=True, repeatable=True)
        return cast("types.Contact", self._call(route, [], params))

    def import_contacts(self, /, **params: Unpack[types.ImportContactsParams]) -> types.ImportResult:
        """Add or update up to 1,000 contacts."""
        route = Route("POST", "/v1/contacts/import", body=True, keyed=True, repeatable=True)
        return cast("types.ImportResult", self._call(route, [], params))

    def delete_contact_import(self, batch_id: str, /, **params: Unpack[types.DeleteContactImportParams]) -> types.UndoneImport:
        """Undo an import."""
        route = Route("DELETE", "/v1/contacts/imports/{}", query=["confirm"])
        return cast("types.UndoneImport", self._call(route, [batch_id], params))

    def get_contact(self, address: str, /) -> types.Contact:
        """Get a contact."""
        route = Route("GET", "/v1/contacts/{}", repeatable=True)
        return cast("types.Contact", self._call(route, [address], {}))

    def update_contact(self, address: str, /, **params: Unpack[types.UpdateContactParams]) -> types.Contact:
        """Change a contact's name or metadata."""
        route = Route("PATCH", "/v1/contacts/{}", body=True, conditional=True)
        return cast("types.Contact", self._call(route, [address], params))

    def delete_contact(self, address: str, /, **params: Unpack[types.DeleteContactParams]) -> types.DeletedContact:
        """Delete a contact with its outreach records."""
        route = Route("DELETE", "/v1/contacts/{}", query=["confirm"], conditional=True)
        return cast("types.DeletedContact", self._call(route, [address], params))

    def list_domains(self, /, **params: Unpack[types.ListDomainsParams]) -> types.PageDomain:
        """List domains."""
        route = Route("GET", "/v1/domains", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageDomain", self._call(route, [], params))

    def register_domain(self, /, **params: Unpack[types.RegisterDomainParams]) -> types.Domain:
        """Claim a domain and get the DNS records to publish."""
        route = Route("POST", "/v1/domains", body=True)
        return cast("types.Domain", self._call(route, [], params))

    def get_domain(self, domain: str, /) -> types.Domain:
        """Get a domain."""
        route = Route("GET", "/v1/domains/{}", repeatable=True)
        return cast("types.Domain", self._call(route, [domain], {}))

    def update_domain(self, domain: str, /, **params: Unpack[types.UpdateDomainParams]) -> types.Domain:
        """Say whether a domain's mail comes here."""
        route = Route("PATCH", "/v1/domains/{}", body=True)
        return cast("types.Domain", self._call(route, [domain], params))

    def delete_domain(self, domain: str, /, **params: Unpack[types.DeleteDomainParams]) -> types.DeletedDomain:
        """Delete a domain that has no agents."""
        route = Route("DELETE", "/v1/domains/{}", query=["confirm"], keyed=True, repeatable=True)
        return cast("types.DeletedDomain", self._call(route, [domain], params))

    def verify_domain(self, domain: str, /) -> types.Verification:
        """Look for a domain's DNS records."""
        route = Route("POST", "/v1/domains/{}/verify", repeatable=True)
        return cast("types.Verification", self._call(route, [domain], {}))

    def list_events(self, /, **params: Unpack[types.ListEventsParams]) -> types.PageEvent:
        """List the events of the last 30 days."""
        route = Route("GET", "/v1/events", query=["type", "agent_email", "conversation_id", "message_id", "since", "until", "cursor", "limit"], repeatable=True)
        return cast("types.PageEvent", self._call(route, [], params))

    def get_event(self, id: str, /) -> types.Event:
        """Get an event and how its deliveries stand."""
        route = Route("GET", "/v1/events/{}", repeatable=True)
        return cast("types.Event", self._call(route, [id], {}))

    def redeliver_event(self, id: str, /, **params: Unpack[types.RedeliverEventParams]) -> types.Redelivery:
        """Send an event to its webhooks again."""
        route = Route("POST", "/v1/events/{}/redeliver", body=True)
        return cast("types.Redelivery", self._call(route, [id], params))

    def list_handovers(self, /, **params: Unpack[types.ListHandoversParams]) -> types.PageHandover:
        """List the threads of all agents that are a person's."""
        route = Route("GET", "/v1/handovers", query=["assignee", "cursor", "limit"], repeatable=True)
        return cast("types.PageHandover", self._call(route, [], params))

    def get_info(self, /) -> types.Info:
        """Describe this deployment."""
        route = Route("GET", "/v1/info", repeatable=True)
        return cast("types.Info", self._call(route, [], {}))

    def list_mailboxes(self, /, **params: Unpack[types.ListMailboxesParams]) -> types.PageMailbox:
        """List connected mailboxes."""
        route = Route("GET", "/v1/mailboxes", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageMailbox", self._call(route, [], params))

    def connect_mailbox(self, /, **params: Unpack[types.ConnectMailboxParams]) -> types.Mailbox:
        """Connect a mailbox by IMAP and SMTP, as an agent with its address."""
        route = Route("POST", "/v1/mailboxes", body=True)
        return cast("types.Mailbox", self._call(route, [], params))

    def get_mailbox(self, email: str, /) -> types.Mailbox:
        """Get a mailbox with its status and progress."""
        route = Route("GET", "/v1/mailboxes/{}", repeatable=True)
        return cast("types.Mailbox", self._call(route, [email], {}))

    def update_mailbox(self, email: str, /, **params: Unpack[types.UpdateMailboxParams]) -> types.Mailbox:
        """Change a mailbox's login, servers or pace, what is read of it, or whether it may be changed."""
        route = Route("PATCH", "/v1/mailboxes/{}", body=True)
        return cast("types.Mailbox", self._call(route, [email], params))

    def disconnect_mailbox(self, email: str, /) -> types.DisconnectMailboxResult:
        """Forget a mailbox's login; its agent and mail stay."""
        route = Route("DELETE", "/v1/mailboxes/{}")
        return cast("types.DisconnectMailboxResult", self._call(route, [email], {}))

    def list_members(self, /, **params: Unpack[types.ListMembersParams]) -> types.PageMember:
        """List the account's people."""
        route = Route("GET", "/v1/members", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageMember", self._call(route, [], params))

    def create_member(self, /, **params: Unpack[types.CreateMemberParams]) -> types.Member:
        """Add a person, and mail them an invitation."""
        route = Route("POST", "/v1/members", body=True)
        return cast("types.Member", self._call(route, [], params))

    def update_member(self, email: str, /, **params: Unpack[types.UpdateMemberParams]) -> types.Member:
        """Change a member's role."""
        route = Route("PATCH", "/v1/members/{}", body=True)
        return cast("types.Member", self._call(route, [email], params))

    def delete_member(self, email: str, /) -> types.DeletedMember:
        """Remove a member, with their sign-ins, keys and grants."""
        route = Route("DELETE", "/v1/members/{}")
        return cast("types.DeletedMember", self._call(route, [email], {}))

    def list_account_messages(self, /, **params: Unpack[types.ListAccountMessagesParams]) -> types.PageAccountMessage:
        """List or search the messages of all the account's agents."""
        route = Route("GET", "/v1/messages", query=["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments"], repeatable=True)
        return cast("types.PageAccountMessage", self._call(route, [], params))

    def get_account_metrics(self, /, **params: Unpack[types.GetAccountMetricsParams]) -> types.AccountMetrics:
        """Count what became of the account's mail and webhook deliveries."""
        route = Route("GET", "/v1/metrics", query=["start", "end", "bucket", "group_by"], repeatable=True)
        return cast("types.AccountMetrics", self._call(route, [], params))

    def list_reviews(self, /, **params: Unpack[types.ListReviewsParams]) -> types.PageReview:
        """List messages that wait for review."""
        route = Route("GET", "/v1/reviews", query=["agent_email", "direction", "cursor", "limit"], repeatable=True)
        return cast("types.PageReview", self._call(route, [], params))

    def get_review(self, id: str, /) -> types.ReviewDetail:
        """Get a held message, and the thread before it."""
        route = Route("GET", "/v1/reviews/{}", repeatable=True)
        return cast("types.ReviewDetail", self._call(route, [id], {}))

    def approve_review(self, id: str, /, **params: Unpack[types.ApproveReviewParams]) -> types.SendResult:
        """Approve a held message, with any edits."""
        route = Route("POST", "/v1/reviews/{}/approve", body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", self._call(route, [id], params))

    def reject_review(self, id: str, /, **params: Unpack[types.RejectReviewParams]) -> types.RejectResult:
        """Reject a held message."""
        route = Route("POST", "/v1/reviews/{}/reject", body=True)
        return cast("types.RejectResult", self._call(route, [id], params))

    def list_scheduled_messages(self, /, **params: Unpack[types.ListScheduledMessagesParams]) -> types.PageScheduledMessage:
        """List scheduled sends, soonest first."""
        route = Route("GET", "/v1/scheduled-messages", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageScheduledMessage", self._call(route, [], params))

    def reschedule_message(self, id: str, /, **params: Unpack[types.RescheduleMessageParams]) -> types.ScheduledMessage:
        """Move a scheduled send, or send it now."""
        route = Route("PATCH", "/v1/scheduled-messages/{}", body=True)
        return cast("types.ScheduledMessage", self._call(route, [id], params))

    def list_starter_templates(self, /, **params: Unpack[types.ListStarterTemplatesParams]) -> types.PageStarter:
        """List the built-in templates."""
        route = Route("GET", "/v1/starter-templates", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageStarter", self._call(route, [], params))

    def get_starter_template(self, alias: str, /) -> types.StarterDetail:
        """Get a built-in template."""
        route = Route("GET", "/v1/starter-templates/{}", repeatable=True)
        return cast("types.StarterDetail", self._call(route, [alias], {}))

    def list_templates(self, /, **params: Unpack[types.ListTemplatesParams]) -> types.PageTemplateSummary:
        """List templates."""
        route = Route("GET", "/v1/templates", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageTemplateSummary", self._call(route, [], params))

    def create_template(self, /, **params: Unpack[types.CreateTemplateParams]) -> types.Template:
        """Create a template, or copy a starter."""
        route = Route("POST", "/v1/templates", body=True)
        return cast("types.Template", self._call(route, [], params))

    def validate_template(self, /, **params: Unpack[types.ValidateTemplateParams]) -> types.Validation:
        """Try a template without storing it."""
        route = Route("POST", "/v1/templates/validate", body=True, repeatable=True)
        return cast("types.Validation", self._call(route, [], params))

    def get_template(self, id: str, /) -> types.Template:
        """Get a template."""
        route = Route("GET", "/v1/templates/{}", repeatable=True)
        return cast("types.Template", self._call(route, [id], {}))

    def update_template(self, id: str, /, **params: Unpack[types.UpdateTemplateParams]) -> types.Template:
        """Change a template."""
        route = Route("PATCH", "/v1/templates/{}", body=True)
        return cast("types.Template", self._call(route, [id], params))

    def delete_template(self, id: str, /, **params: Unpack[types.DeleteTemplateParams]) -> types.DeletedByID:
        """Delete a template."""
        route = Route("DELETE", "/v1/templates/{}", query=["confirm"])
        return cast("types.DeletedByID", self._call(route, [id], params))

    def list_webhooks(self, /, **params: Unpack[types.ListWebhooksParams]) -> types.PageWebhook:
        """List webhooks."""
        route = Route("GET", "/v1/webhooks", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageWebhook", self._call(route, [], params))

    def create_webhook(self, /, **params: Unpack[types.CreateWebhookParams]) -> types.CreatedWebhook:
        """Create a webhook."""
        route = Route("POST", "/v1/webhooks", body=True, keyed=True, repeatable=True)
        return cast("types.CreatedWebhook", self._call(route, [], params))

    def get_webhook(self, id: str, /) -> types.Webhook:
        """Get a webhook."""
        route = Route("GET", "/v1/webhooks/{}", repeatable=True)
        return cast("types.Webhook", self._call(route, [id], {}))

    def update_webhook(self, id: str, /, **params: Unpack[types.UpdateWebhookParams]) -> types.Webhook:
        """Change, disable or enable a webhook."""
        route = Route("PATCH", "/v1/webhooks/{}", body=True)
        return cast("types.Webhook", self._call(route, [id], params))

    def delete_webhook(self, id: str, /, **params: Unpack[types.DeleteWebhookParams]) -> types.DeletedByID:
        """Delete a webhook."""
        route = Route("DELETE", "/v1/webhooks/{}", query=["confirm"])
        return cast("types.DeletedByID", self._call(route, [id], params))

    def list_webhook_deliveries(self, id: str, /, **params: Unpack[types.ListWebhookDeliveriesParams]) -> types.PageDelivery:
        """List a webhook's deliveries."""
        route = Route("GET", "/v1/webhooks/{}/deliveries", query=["status", "cursor", "limit"], repeatable=True)
        return cast("types.PageDelivery", self._call(route, [id], params))

    def rotate_webhook_secret(self, id: str, /, **params: Unpack[types.RotateWebhookSecretParams]) -> types.RotatedSecret:
        """Replace a webhook's secret; the old one signs too for 24 hours."""
        route = Route("POST", "/v1/webhooks/{}/rotate-secret", keyed=True, repeatable=True)
        return cast("types.RotatedSecret", self._call(route, [id], params))

    def test_webhook(self, id: str, /, **params: Unpack[types.TestWebhookParams]) -> types.TestWebhookResult:
        """Send a webhook a made-up event."""
        route = Route("POST", "/v1/webhooks/{}/test", body=True)
        return cast("types.TestWebhookResult", self._call(route, [id], params))


class AsyncClient(AsyncTransport):
    """A coroutine for each operation of /v1. One client can serve many tasks, and needs no closing."""

    async def get_account(self, /) -> types.Overview:
        """Get the account's plan, caps and usage."""
        route = Route("GET", "/v1/account", repeatable=True)
        return cast("types.Overview", await self._call(route, [], {}))

    async def update_own_account(self, /, **params: Unpack[types.UpdateOwnAccountParams]) -> types.Overview:
        """Change the owner's address."""
        route = Route("PATCH", "/v1/account", body=True)
        return cast("types.Overview", await self._call(route, [], params))

    async def delete_account(self, /, **params: Unpack[types.DeleteAccountParams]) -> types.DeleteAccountResult:
        """Put the account in the trash, or delete it for good."""
        route = Route("DELETE", "/v1/account", query=["confirm", "permanent"])
        return cast("types.DeleteAccountResult", await self._call(route, [], params))

    async def list_api_keys(self, /, **params: Unpack[types.ListApiKeysParams]) -> types.PageAPIKey:
        """List API keys."""
        route = Route("GET", "/v1/account/api-keys", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageAPIKey", await self._call(route, [], params))

    async def create_api_key(self, /, **params: Unpack[types.CreateApiKeyParams]) -> types.IssuedKey:
        """Create an API key."""
        route = Route("POST", "/v1/account/api-keys", body=True, keyed=True, repeatable=True)
        return cast("types.IssuedKey", await self._call(route, [], params))

    async def delete_api_key(self, id: str, /, **params: Unpack[types.DeleteApiKeyParams]) -> types.DeletedByID:
        """Revoke an API key."""
        route = Route("DELETE", "/v1/account/api-keys/{}", query=["confirm"])
        return cast("types.DeletedByID", await self._call(route, [id], params))

    async def list_concerns(self, /) -> types.Concerns:
        """List what needs attention, problems first."""
        route = Route("GET", "/v1/account/attention", repeatable=True)
        return cast("types.Concerns", await self._call(route, [], {}))

    async def list_blocked_senders(self, /, **params: Unpack[types.ListBlockedSendersParams]) -> types.PageBlockedSender:
        """List the senders whose mail is junk for every agent."""
        route = Route("GET", "/v1/account/blocked-senders", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageBlockedSender", await self._call(route, [], params))

    async def block_sender(self, /, **params: Unpack[types.BlockSenderParams]) -> types.BlockedSender:
        """Have a sender's mail go to junk, for every agent."""
        route = Route("POST", "/v1/account/blocked-senders", body=True)
        return cast("types.BlockedSender", await self._call(route, [], params))

    async def unblock_sender(self, address: str, /) -> types.UnblockedSender:
        """Take a sender off the account's list."""
        route = Route("DELETE", "/v1/account/blocked-senders/{}")
        return cast("types.UnblockedSender", await self._call(route, [address], {}))

    async def list_own_changes(self, /, **params: Unpack[types.ListOwnChangesParams]) -> types.PageChange:
        """List who changed what in the account."""
        route = Route("GET", "/v1/account/changes", query=["action", "subject", "since", "until", "cursor", "limit"], repeatable=True)
        return cast("types.PageChange", await self._call(route, [], params))

    async def list_credits(self, /, **params: Unpack[types.ListCreditsParams]) -> types.Credits:
        """List the account's credits, with their balance."""
        route = Route("GET", "/v1/account/credits", query=["cursor", "limit"], repeatable=True)
        return cast("types.Credits", await self._call(route, [], params))

    async def erase_address(self, /, **params: Unpack[types.EraseAddressParams]) -> types.Erasure:
        """Erase a person's address, and all mail that holds it, for good."""
        route = Route("POST", "/v1/account/erasures", body=True)
        return cast("types.Erasure", await self._call(route, [], params))

    async def export_account(self, /) -> types.Export:
        """Download everything that the account holds."""
        route = Route("GET", "/v1/account/export", repeatable=True)
        return cast("types.Export", await self._call(route, [], {}))

    async def get_sending_access_request(self, /) -> types.AccessRequest:
        """Get the latest request to write to the outside."""
        route = Route("GET", "/v1/account/sending-access/request", repeatable=True)
        return cast("types.AccessRequest", await self._call(route, [], {}))

    async def request_sending_access(self, /, **params: Unpack[types.RequestSendingAccessParams]) -> types.AccessRequest:
        """Ask the operator to let the account write to the outside."""
        route = Route("POST", "/v1/account/sending-access/request", body=True)
        return cast("types.AccessRequest", await self._call(route, [], params))

    async def list_statements(self, /, **params: Unpack[types.ListStatementsParams]) -> types.PageStatement:
        """List the account's statements, newest first."""
        route = Route("GET", "/v1/account/statements", query=["from", "to", "final", "cursor", "limit", "format", "by_agent"], repeatable=True)
        return cast("types.PageStatement", await self._call(route, [], params))

    async def list_suppressions(self, /, **params: Unpack[types.ListSuppressionsParams]) -> types.PageSuppression:
        """List the addresses that no agent may write to."""
        route = Route("GET", "/v1/account/suppressions", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageSuppression", await self._call(route, [], params))

    async def create_suppression(self, /, **params: Unpack[types.CreateSuppressionParams]) -> types.Suppression:
        """Keep every agent from writing to an address."""
        route = Route("POST", "/v1/account/suppressions", body=True)
        return cast("types.Suppression", await self._call(route, [], params))

    async def delete_suppression(self, address: str, /, **params: Unpack[types.DeleteSuppressionParams]) -> types.DeletedSuppression:
        """Take an address off the account's list."""
        route = Route("DELETE", "/v1/account/suppressions/{}", query=["confirm"])
        return cast("types.DeletedSuppression", await self._call(route, [address], params))

    async def get_usage(self, /, **params: Unpack[types.GetUsageParams]) -> types.UsageReport:
        """Get settled and reserved units by day and by agent, by default for this month."""
        route = Route("GET", "/v1/account/usage", query=["from", "to"], repeatable=True)
        return cast("types.UsageReport", await self._call(route, [], params))

    async def list_agents(self, /, **params: Unpack[types.ListAgentsParams]) -> types.PageAgent:
        """List agents."""
        route = Route("GET", "/v1/agents", query=["cursor", "limit", "deleted"], repeatable=True)
        return cast("types.PageAgent", await self._call(route, [], params))

    async def create_agent(self, /, **params: Unpack[types.CreateAgentParams]) -> types.Agent:
        """Create an agent."""
        route = Route("POST", "/v1/agents", body=True, keyed=True, repeatable=True)
        return cast("types.Agent", await self._call(route, [], params))

    async def get_agent(self, email: str, /) -> types.Agent:
        """Get an agent."""
        route = Route("GET", "/v1/agents/{}", repeatable=True)
        return cast("types.Agent", await self._call(route, [email], {}))

    async def update_agent(self, email: str, /, **params: Unpack[types.UpdateAgentParams]) -> types.Agent:
        """Change an agent's name or retention."""
        route = Route("PATCH", "/v1/agents/{}", body=True)
        return cast("types.Agent", await self._call(route, [email], params))

    async def delete_agent(self, email: str, /, **params: Unpack[types.DeleteAgentParams]) -> types.DeleteAgentResult:
        """Put an agent in the trash, or delete it for good."""
        route = Route("DELETE", "/v1/agents/{}", query=["confirm", "permanent"])
        return cast("types.DeleteAgentResult", await self._call(route, [email], params))

    async def list_agent_blocked_senders(self, email: str, /, **params: Unpack[types.ListAgentBlockedSendersParams]) -> types.PageBlockedSender:
        """List the senders whose mail is junk for one agent."""
        route = Route("GET", "/v1/agents/{}/blocked-senders", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageBlockedSender", await self._call(route, [email], params))

    async def block_agent_sender(self, email: str, /, **params: Unpack[types.BlockAgentSenderParams]) -> types.BlockedSender:
        """Have a sender's mail go to junk, for one agent."""
        route = Route("POST", "/v1/agents/{}/blocked-senders", body=True)
        return cast("types.BlockedSender", await self._call(route, [email], params))

    async def unblock_agent_sender(self, email: str, address: str, /) -> types.UnblockedSender:
        """Take a sender off an agent's list."""
        route = Route("DELETE", "/v1/agents/{}/blocked-senders/{}")
        return cast("types.UnblockedSender", await self._call(route, [email, address], {}))

    async def get_budget(self, email: str, /) -> types.BudgetView:
        """Get an agent's budget, usage and reset times."""
        route = Route("GET", "/v1/agents/{}/budget", repeatable=True)
        return cast("types.BudgetView", await self._call(route, [email], {}))

    async def put_budget(self, email: str, /, **params: Unpack[types.PutBudgetParams]) -> types.BudgetView:
        """Replace an agent's budget."""
        route = Route("PUT", "/v1/agents/{}/budget", body=True, repeatable=True)
        return cast("types.BudgetView", await self._call(route, [email], params))

    async def update_budget(self, email: str, /, **params: Unpack[types.UpdateBudgetParams]) -> types.BudgetView:
        """Change part of an agent's budget."""
        route = Route("PATCH", "/v1/agents/{}/budget", body=True)
        return cast("types.BudgetView", await self._call(route, [email], params))

    async def count_claims(self, email: str, /) -> types.ClaimCounts:
        """Count the messages that are waiting, claimed and set aside."""
        route = Route("GET", "/v1/agents/{}/claims", repeatable=True)
        return cast("types.ClaimCounts", await self._call(route, [email], {}))

    async def claim_message(self, email: str, /, **params: Unpack[types.ClaimMessageParams]) -> types.Claim | None:
        """Lease the oldest unread message to one worker."""
        route = Route("POST", "/v1/agents/{}/claims", query=["raw"], body=True, keyed=True, repeatable=True)
        return cast("types.Claim | None", await self._call(route, [email], params))

    async def complete_claim(self, email: str, id: str, /) -> types.ClaimState:
        """Finish with a claimed message, and mark it read."""
        route = Route("POST", "/v1/agents/{}/claims/{}/complete", repeatable=True)
        return cast("types.ClaimState", await self._call(route, [email, id], {}))

    async def extend_claim(self, email: str, id: str, /, **params: Unpack[types.ExtendClaimParams]) -> types.ClaimState:
        """Renew a claim's lease."""
        route = Route("POST", "/v1/agents/{}/claims/{}/extend", body=True, repeatable=True)
        return cast("types.ClaimState", await self._call(route, [email, id], params))

    async def release_claim(self, email: str, id: str, /, **params: Unpack[types.ReleaseClaimParams]) -> types.ClaimState:
        """Give a claimed message back, for now or after a delay."""
        route = Route("POST", "/v1/agents/{}/claims/{}/release", body=True)
        return cast("types.ClaimState", await self._call(route, [email, id], params))

    async def list_outreach_contacts(self, email: str, /, **params: Unpack[types.ListOutreachContactsParams]) -> types.PageOutreach:
        """List where an agent stands with its contacts."""
        route = Route("GET", "/v1/agents/{}/contacts", query=["stage", "next_action_before", "last_outbound_before", "replied", "suppressed", "cursor", "limit"], repeatable=True)
        return cast("types.PageOutreach", await self._call(route, [email], params))

    async def get_outreach_contact(self, email: str, address: str, /) -> types.Outreach:
        """Get where an agent stands with a contact."""
        route = Route("GET", "/v1/agents/{}/contacts/{}", repeatable=True)
        return cast("types.Outreach", await self._call(route, [email, address], {}))

    async def set_outreach_contact(self, email: str, address: str, /, **params: Unpack[types.SetOutreachContactParams]) -> types.Outreach:
        """Enrol a contact, or change its stage or next action."""
        route = Route("PUT", "/v1/agents/{}/contacts/{}", body=True, conditional=True, repeatable=True)
        return cast("types.Outreach", await self._call(route, [email, address], params))

    async def delete_outreach_contact(self, email: str, address: str, /, **params: Unpack[types.DeleteOutreachContactParams]) -> types.DeletedContact:
        """End an agent's outreach to a contact."""
        route = Route("DELETE", "/v1/agents/{}/contacts/{}", query=["confirm"], conditional=True)
        return cast("types.DeletedContact", await self._call(route, [email, address], params))

    async def list_conversations(self, email: str, /, **params: Unpack[types.ListConversationsParams]) -> types.PageConversation:
        """List conversations, the latest first."""
        route = Route("GET", "/v1/agents/{}/conversations", query=["since", "until", "cursor", "limit"], repeatable=True)
        return cast("types.PageConversation", await self._call(route, [email], params))

    async def get_conversation(self, email: str, id: str, /, **params: Unpack[types.GetConversationParams]) -> types.ConversationDetail:
        """Get a conversation with its messages."""
        route = Route("GET", "/v1/agents/{}/conversations/{}", query=["with_attachments"], repeatable=True)
        return cast("types.ConversationDetail", await self._call(route, [email, id], params))

    async def list_drafts(self, email: str, /, **params: Unpack[types.ListDraftsParams]) -> types.PageDraftSummary:
        """List drafts, newest first."""
        route = Route("GET", "/v1/agents/{}/drafts", query=["q", "cursor", "limit"], repeatable=True)
        return cast("types.PageDraftSummary", await self._call(route, [email], params))

    async def create_draft(self, email: str, /, **params: Unpack[types.CreateDraftParams]) -> types.Draft:
        """Write a draft, which may be incomplete."""
        route = Route("POST", "/v1/agents/{}/drafts", body=True, keyed=True, repeatable=True)
        return cast("types.Draft", await self._call(route, [email], params))

    async def get_draft(self, email: str, id: str, /) -> types.Draft:
        """Get a draft."""
        route = Route("GET", "/v1/agents/{}/drafts/{}", repeatable=True)
        return cast("types.Draft", await self._call(route, [email, id], {}))

    async def update_draft(self, email: str, id: str, /, **params: Unpack[types.UpdateDraftParams]) -> types.Draft:
        """Replace the given fields of a draft; null removes one."""
        route = Route("PATCH", "/v1/agents/{}/drafts/{}", body=True)
        return cast("types.Draft", await self._call(route, [email, id], params))

    async def delete_draft(self, email: str, id: str, /, **params: Unpack[types.DeleteDraftParams]) -> types.DeletedByID:
        """Delete a draft for good."""
        route = Route("DELETE", "/v1/agents/{}/drafts/{}", query=["confirm"])
        return cast("types.DeletedByID", await self._call(route, [email, id], params))

    async def send_draft(self, email: str, id: str, /, **params: Unpack[types.SendDraftParams]) -> types.SendResult:
        """Send a draft, once."""
        route = Route("POST", "/v1/agents/{}/drafts/{}/send", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", await self._call(route, [email, id], params))

    async def list_folders(self, email: str, /) -> types.PageFolder:
        """List an agent's folders, with their counts."""
        route = Route("GET", "/v1/agents/{}/folders", repeatable=True)
        return cast("types.PageFolder", await self._call(route, [email], {}))

    async def create_folder(self, email: str, /, **params: Unpack[types.CreateFolderParams]) -> types.Folder:
        """Make a folder."""
        route = Route("POST", "/v1/agents/{}/folders", body=True)
        return cast("types.Folder", await self._call(route, [email], params))

    async def update_folder(self, email: str, id: str, /, **params: Unpack[types.UpdateFolderParams]) -> types.Folder:
        """Rename a folder, and those below it."""
        route = Route("PATCH", "/v1/agents/{}/folders/{}", body=True)
        return cast("types.Folder", await self._call(route, [email, id], params))

    async def delete_folder(self, email: str, id: str, /) -> types.DeletedByID:
        """Delete an empty folder."""
        route = Route("DELETE", "/v1/agents/{}/folders/{}")
        return cast("types.DeletedByID", await self._call(route, [email, id], {}))

    async def list_messages(self, email: str, /, **params: Unpack[types.ListMessagesParams]) -> types.PageMessageSummary:
        """List an agent's messages, by default the unread ones."""
        route = Route("GET", "/v1/agents/{}/messages", query=["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments", "wait"], repeatable=True)
        return cast("types.PageMessageSummary", await self._call(route, [email], params))

    async def send_message(self, email: str, /, **params: Unpack[types.SendMessageParams]) -> types.SendResult:
        """Send or schedule a message."""
        route = Route("POST", "/v1/agents/{}/messages", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", await self._call(route, [email], params))

    async def update_messages(self, email: str, /, **params: Unpack[types.UpdateMessagesParams]) -> types.UpdateMessagesResult:
        """Make one change to up to 500 messages: to all, or to none."""
        route = Route("PATCH", "/v1/agents/{}/messages", body=True)
        return cast("types.UpdateMessagesResult", await self._call(route, [email], params))

    async def get_message(self, email: str, id: str, /, **params: Unpack[types.GetMessageParams]) -> types.MessageView:
        """Get a message and mark it read."""
        route = Route("GET", "/v1/agents/{}/messages/{}", query=["mark_read", "raw", "hidden_text"], repeatable=True)
        return cast("types.MessageView", await self._call(route, [email, id], params))

    async def update_message(self, email: str, id: str, /, **params: Unpack[types.UpdateMessageParams]) -> types.UpdateMessageResult:
        """Move a message, or change its labels, flags or read state."""
        route = Route("PATCH", "/v1/agents/{}/messages/{}", body=True)
        return cast("types.UpdateMessageResult", await self._call(route, [email, id], params))

    async def delete_message(self, email: str, id: str, /, **params: Unpack[types.DeleteMessageParams]) -> types.DeleteMessageResult:
        """Put a message in the trash, which cancels a send, or delete it for good."""
        route = Route("DELETE", "/v1/agents/{}/messages/{}", query=["permanent", "confirm"])
        return cast("types.DeleteMessageResult", await self._call(route, [email, id], params))

    async def get_attachment(self, email: str, id: str, index: int, /, **params: Unpack[types.GetAttachmentParams]) -> types.AttachmentLink:
        """Get a 15-minute link to an attachment."""
        route = Route("GET", "/v1/agents/{}/messages/{}/attachments/{}", query=["inline"], repeatable=True)
        return cast("types.AttachmentLink", await self._call(route, [email, id, index], params))

    async def get_attachment_text(self, email: str, id: str, index: int, /, **params: Unpack[types.GetAttachmentTextParams]) -> types.AttachmentText:
        """Get the text of an attachment."""
        route = Route("GET", "/v1/agents/{}/messages/{}/attachments/{}/text", query=["charset", "hidden_text"], repeatable=True)
        return cast("types.AttachmentText", await self._call(route, [email, id, index], params))

    async def forward_message(self, email: str, id: str, /, **params: Unpack[types.ForwardMessageParams]) -> types.SendResult:
        """Forward a message with its attachments."""
        route = Route("POST", "/v1/agents/{}/messages/{}/forward", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", await self._call(route, [email, id], params))

    async def get_message_lifecycle(self, email: str, id: str, /, **params: Unpack[types.GetMessageLifecycleParams]) -> types.PageTransition:
        """List what has happened to a message."""
        route = Route("GET", "/v1/agents/{}/messages/{}/lifecycle", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageTransition", await self._call(route, [email, id], params))

    async def reply_to_message(self, email: str, id: str, /, **params: Unpack[types.ReplyToMessageParams]) -> types.SendResult:
        """Reply to a message."""
        route = Route("POST", "/v1/agents/{}/messages/{}/reply", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", await self._call(route, [email, id], params))

    async def restore_message(self, email: str, id: str, /) -> types.MessageView:
        """Take a message out of the trash."""
        route = Route("POST", "/v1/agents/{}/messages/{}/restore")
        return cast("types.MessageView", await self._call(route, [email, id], {}))

    async def answer_invitation(self, email: str, id: str, /, **params: Unpack[types.AnswerInvitationParams]) -> types.SendResult:
        """Answer a calendar invitation."""
        route = Route("POST", "/v1/agents/{}/messages/{}/rsvp", query=["wait"], body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", await self._call(route, [email, id], params))

    async def get_agent_metrics(self, email: str, /, **params: Unpack[types.GetAgentMetricsParams]) -> types.AgentMetrics:
        """Count what became of an agent's mail."""
        route = Route("GET", "/v1/agents/{}/metrics", query=["start", "end"], repeatable=True)
        return cast("types.AgentMetrics", await self._call(route, [email], params))

    async def get_agent_protection(self, email: str, /) -> types.Protection:
        """Get an agent's gates."""
        route = Route("GET", "/v1/agents/{}/protection", repeatable=True)
        return cast("types.Protection", await self._call(route, [email], {}))

    async def put_agent_protection(self, email: str, /, **params: Unpack[types.PutAgentProtectionParams]) -> types.Protection:
        """Replace an agent's gates."""
        route = Route("PUT", "/v1/agents/{}/protection", body=True, repeatable=True)
        return cast("types.Protection", await self._call(route, [email], params))

    async def update_agent_protection(self, email: str, /, **params: Unpack[types.UpdateAgentProtectionParams]) -> types.Protection:
        """Change some of an agent's gates, and leave the rest."""
        route = Route("PATCH", "/v1/agents/{}/protection", body=True)
        return cast("types.Protection", await self._call(route, [email], params))

    async def restore_agent(self, email: str, /) -> types.Agent:
        """Take an agent out of the trash."""
        route = Route("POST", "/v1/agents/{}/restore")
        return cast("types.Agent", await self._call(route, [email], {}))

    async def list_agent_suppressions(self, email: str, /, **params: Unpack[types.ListAgentSuppressionsParams]) -> types.PageSuppression:
        """List the addresses that one agent may not write to."""
        route = Route("GET", "/v1/agents/{}/suppressions", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageSuppression", await self._call(route, [email], params))

    async def create_agent_suppression(self, email: str, /, **params: Unpack[types.CreateAgentSuppressionParams]) -> types.Suppression:
        """Keep one agent from writing to an address."""
        route = Route("POST", "/v1/agents/{}/suppressions", body=True)
        return cast("types.Suppression", await self._call(route, [email], params))

    async def delete_agent_suppression(self, email: str, address: str, /, **params: Unpack[types.DeleteAgentSuppressionParams]) -> types.DeletedSuppression:
        """Take an address off an agent's list."""
        route = Route("DELETE", "/v1/agents/{}/suppressions/{}", query=["confirm"])
        return cast("types.DeletedSuppression", await self._call(route, [email, address], params))

    async def test_agent(self, email: str, /, **params: Unpack[types.TestAgentParams]) -> types.SendResult:
        """Send the agent a test message."""
        route = Route("POST", "/v1/agents/{}/test", query=["wait"], keyed=True, repeatable=True)
        return cast("types.SendResult", await self._call(route, [email], params))

    async def list_threads(self, email: str, /, **params: Unpack[types.ListThreadsParams]) -> types.PageThread:
        """List the threads that have a matching message, the latest first."""
        route = Route("GET", "/v1/agents/{}/threads", query=["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments"], repeatable=True)
        return cast("types.PageThread", await self._call(route, [email], params))

    async def get_thread(self, email: str, id: str, /, **params: Unpack[types.GetThreadParams]) -> types.Thread:
        """Get a thread, with the new text of each message."""
        route = Route("GET", "/v1/agents/{}/threads/{}", query=["cursor", "limit"], repeatable=True)
        return cast("types.Thread", await self._call(route, [email, id], params))

    async def update_thread(self, email: str, id: str, /, **params: Unpack[types.UpdateThreadParams]) -> types.UpdateThreadResult:
        """Hand a thread over or back, or move, flag or label all of it."""
        route = Route("PATCH", "/v1/agents/{}/threads/{}", body=True)
        return cast("types.UpdateThreadResult", await self._call(route, [email, id], params))

    async def list_captured(self, /, **params: Unpack[types.ListCapturedParams]) -> types.PageCapturedCopy:
        """List the copies that --relay capture:// kept from leaving."""
        route = Route("GET", "/v1/captured", query=["to", "agent_email", "message_id", "since", "until", "cursor", "limit"], repeatable=True)
        return cast("types.PageCapturedCopy", await self._call(route, [], params))

    async def get_captured(self, id: str, /) -> types.CapturedMail:
        """Get a captured copy, as it would have left."""
        route = Route("GET", "/v1/captured/{}", repeatable=True)
        return cast("types.CapturedMail", await self._call(route, [id], {}))

    async def list_contacts(self, /, **params: Unpack[types.ListContactsParams]) -> types.PageContact:
        """List contacts."""
        route = Route("GET", "/v1/contacts", query=["source", "import_batch_id", "created_after", "created_before", "q", "cursor", "limit"], repeatable=True)
        return cast("types.PageContact", await self._call(route, [], params))

    async def create_contact(self, /, **params: Unpack[types.CreateContactParams]) -> types.Contact:
        """Create a contact."""
        route = Route("POST", "/v1/contacts", body=True, keyed=True, repeatable=True)
        return cast("types.Contact", await self._call(route, [], params))

    async def import_contacts(self, /, **params: Unpack[types.ImportContactsParams]) -> types.ImportResult:
        """Add or update up to 1,000 contacts."""
        route = Route("POST", "/v1/contacts/import", body=True, keyed=True, repeatable=True)
        return cast("types.ImportResult", await self._call(route, [], params))

    async def delete_contact_import(self, batch_id: str, /, **params: Unpack[types.DeleteContactImportParams]) -> types.UndoneImport:
        """Undo an import."""
        route = Route("DELETE", "/v1/contacts/imports/{}", query=["confirm"])
        return cast("types.UndoneImport", await self._call(route, [batch_id], params))

    async def get_contact(self, address: str, /) -> types.Contact:
        """Get a contact."""
        route = Route("GET", "/v1/contacts/{}", repeatable=True)
        return cast("types.Contact", await self._call(route, [address], {}))

    async def update_contact(self, address: str, /, **params: Unpack[types.UpdateContactParams]) -> types.Contact:
        """Change a contact's name or metadata."""
        route = Route("PATCH", "/v1/contacts/{}", body=True, conditional=True)
        return cast("types.Contact", await self._call(route, [address], params))

    async def delete_contact(self, address: str, /, **params: Unpack[types.DeleteContactParams]) -> types.DeletedContact:
        """Delete a contact with its outreach records."""
        route = Route("DELETE", "/v1/contacts/{}", query=["confirm"], conditional=True)
        return cast("types.DeletedContact", await self._call(route, [address], params))

    async def list_domains(self, /, **params: Unpack[types.ListDomainsParams]) -> types.PageDomain:
        """List domains."""
        route = Route("GET", "/v1/domains", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageDomain", await self._call(route, [], params))

    async def register_domain(self, /, **params: Unpack[types.RegisterDomainParams]) -> types.Domain:
        """Claim a domain and get the DNS records to publish."""
        route = Route("POST", "/v1/domains", body=True)
        return cast("types.Domain", await self._call(route, [], params))

    async def get_domain(self, domain: str, /) -> types.Domain:
        """Get a domain."""
        route = Route("GET", "/v1/domains/{}", repeatable=True)
        return cast("types.Domain", await self._call(route, [domain], {}))

    async def update_domain(self, domain: str, /, **params: Unpack[types.UpdateDomainParams]) -> types.Domain:
        """Say whether a domain's mail comes here."""
        route = Route("PATCH", "/v1/domains/{}", body=True)
        return cast("types.Domain", await self._call(route, [domain], params))

    async def delete_domain(self, domain: str, /, **params: Unpack[types.DeleteDomainParams]) -> types.DeletedDomain:
        """Delete a domain that has no agents."""
        route = Route("DELETE", "/v1/domains/{}", query=["confirm"], keyed=True, repeatable=True)
        return cast("types.DeletedDomain", await self._call(route, [domain], params))

    async def verify_domain(self, domain: str, /) -> types.Verification:
        """Look for a domain's DNS records."""
        route = Route("POST", "/v1/domains/{}/verify", repeatable=True)
        return cast("types.Verification", await self._call(route, [domain], {}))

    async def list_events(self, /, **params: Unpack[types.ListEventsParams]) -> types.PageEvent:
        """List the events of the last 30 days."""
        route = Route("GET", "/v1/events", query=["type", "agent_email", "conversation_id", "message_id", "since", "until", "cursor", "limit"], repeatable=True)
        return cast("types.PageEvent", await self._call(route, [], params))

    async def get_event(self, id: str, /) -> types.Event:
        """Get an event and how its deliveries stand."""
        route = Route("GET", "/v1/events/{}", repeatable=True)
        return cast("types.Event", await self._call(route, [id], {}))

    async def redeliver_event(self, id: str, /, **params: Unpack[types.RedeliverEventParams]) -> types.Redelivery:
        """Send an event to its webhooks again."""
        route = Route("POST", "/v1/events/{}/redeliver", body=True)
        return cast("types.Redelivery", await self._call(route, [id], params))

    async def list_handovers(self, /, **params: Unpack[types.ListHandoversParams]) -> types.PageHandover:
        """List the threads of all agents that are a person's."""
        route = Route("GET", "/v1/handovers", query=["assignee", "cursor", "limit"], repeatable=True)
        return cast("types.PageHandover", await self._call(route, [], params))

    async def get_info(self, /) -> types.Info:
        """Describe this deployment."""
        route = Route("GET", "/v1/info", repeatable=True)
        return cast("types.Info", await self._call(route, [], {}))

    async def list_mailboxes(self, /, **params: Unpack[types.ListMailboxesParams]) -> types.PageMailbox:
        """List connected mailboxes."""
        route = Route("GET", "/v1/mailboxes", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageMailbox", await self._call(route, [], params))

    async def connect_mailbox(self, /, **params: Unpack[types.ConnectMailboxParams]) -> types.Mailbox:
        """Connect a mailbox by IMAP and SMTP, as an agent with its address."""
        route = Route("POST", "/v1/mailboxes", body=True)
        return cast("types.Mailbox", await self._call(route, [], params))

    async def get_mailbox(self, email: str, /) -> types.Mailbox:
        """Get a mailbox with its status and progress."""
        route = Route("GET", "/v1/mailboxes/{}", repeatable=True)
        return cast("types.Mailbox", await self._call(route, [email], {}))

    async def update_mailbox(self, email: str, /, **params: Unpack[types.UpdateMailboxParams]) -> types.Mailbox:
        """Change a mailbox's login, servers or pace, what is read of it, or whether it may be changed."""
        route = Route("PATCH", "/v1/mailboxes/{}", body=True)
        return cast("types.Mailbox", await self._call(route, [email], params))

    async def disconnect_mailbox(self, email: str, /) -> types.DisconnectMailboxResult:
        """Forget a mailbox's login; its agent and mail stay."""
        route = Route("DELETE", "/v1/mailboxes/{}")
        return cast("types.DisconnectMailboxResult", await self._call(route, [email], {}))

    async def list_members(self, /, **params: Unpack[types.ListMembersParams]) -> types.PageMember:
        """List the account's people."""
        route = Route("GET", "/v1/members", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageMember", await self._call(route, [], params))

    async def create_member(self, /, **params: Unpack[types.CreateMemberParams]) -> types.Member:
        """Add a person, and mail them an invitation."""
        route = Route("POST", "/v1/members", body=True)
        return cast("types.Member", await self._call(route, [], params))

    async def update_member(self, email: str, /, **params: Unpack[types.UpdateMemberParams]) -> types.Member:
        """Change a member's role."""
        route = Route("PATCH", "/v1/members/{}", body=True)
        return cast("types.Member", await self._call(route, [email], params))

    async def delete_member(self, email: str, /) -> types.DeletedMember:
        """Remove a member, with their sign-ins, keys and grants."""
        route = Route("DELETE", "/v1/members/{}")
        return cast("types.DeletedMember", await self._call(route, [email], {}))

    async def list_account_messages(self, /, **params: Unpack[types.ListAccountMessagesParams]) -> types.PageAccountMessage:
        """List or search the messages of all the account's agents."""
        route = Route("GET", "/v1/messages", query=["direction", "read_status", "sort", "q", "filter", "from", "to", "folder", "thread_id", "handler", "automated", "subject_contains", "conversation_id", "labels", "delivered_to", "since", "until", "deleted", "has_attachment", "has_code", "seen", "starred", "cursor", "limit", "with_attachments"], repeatable=True)
        return cast("types.PageAccountMessage", await self._call(route, [], params))

    async def get_account_metrics(self, /, **params: Unpack[types.GetAccountMetricsParams]) -> types.AccountMetrics:
        """Count what became of the account's mail and webhook deliveries."""
        route = Route("GET", "/v1/metrics", query=["start", "end", "bucket", "group_by"], repeatable=True)
        return cast("types.AccountMetrics", await self._call(route, [], params))

    async def list_reviews(self, /, **params: Unpack[types.ListReviewsParams]) -> types.PageReview:
        """List messages that wait for review."""
        route = Route("GET", "/v1/reviews", query=["agent_email", "direction", "cursor", "limit"], repeatable=True)
        return cast("types.PageReview", await self._call(route, [], params))

    async def get_review(self, id: str, /) -> types.ReviewDetail:
        """Get a held message, and the thread before it."""
        route = Route("GET", "/v1/reviews/{}", repeatable=True)
        return cast("types.ReviewDetail", await self._call(route, [id], {}))

    async def approve_review(self, id: str, /, **params: Unpack[types.ApproveReviewParams]) -> types.SendResult:
        """Approve a held message, with any edits."""
        route = Route("POST", "/v1/reviews/{}/approve", body=True, keyed=True, repeatable=True)
        return cast("types.SendResult", await self._call(route, [id], params))

    async def reject_review(self, id: str, /, **params: Unpack[types.RejectReviewParams]) -> types.RejectResult:
        """Reject a held message."""
        route = Route("POST", "/v1/reviews/{}/reject", body=True)
        return cast("types.RejectResult", await self._call(route, [id], params))

    async def list_scheduled_messages(self, /, **params: Unpack[types.ListScheduledMessagesParams]) -> types.PageScheduledMessage:
        """List scheduled sends, soonest first."""
        route = Route("GET", "/v1/scheduled-messages", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageScheduledMessage", await self._call(route, [], params))

    async def reschedule_message(self, id: str, /, **params: Unpack[types.RescheduleMessageParams]) -> types.ScheduledMessage:
        """Move a scheduled send, or send it now."""
        route = Route("PATCH", "/v1/scheduled-messages/{}", body=True)
        return cast("types.ScheduledMessage", await self._call(route, [id], params))

    async def list_starter_templates(self, /, **params: Unpack[types.ListStarterTemplatesParams]) -> types.PageStarter:
        """List the built-in templates."""
        route = Route("GET", "/v1/starter-templates", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageStarter", await self._call(route, [], params))

    async def get_starter_template(self, alias: str, /) -> types.StarterDetail:
        """Get a built-in template."""
        route = Route("GET", "/v1/starter-templates/{}", repeatable=True)
        return cast("types.StarterDetail", await self._call(route, [alias], {}))

    async def list_templates(self, /, **params: Unpack[types.ListTemplatesParams]) -> types.PageTemplateSummary:
        """List templates."""
        route = Route("GET", "/v1/templates", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageTemplateSummary", await self._call(route, [], params))

    async def create_template(self, /, **params: Unpack[types.CreateTemplateParams]) -> types.Template:
        """Create a template, or copy a starter."""
        route = Route("POST", "/v1/templates", body=True)
        return cast("types.Template", await self._call(route, [], params))

    async def validate_template(self, /, **params: Unpack[types.ValidateTemplateParams]) -> types.Validation:
        """Try a template without storing it."""
        route = Route("POST", "/v1/templates/validate", body=True, repeatable=True)
        return cast("types.Validation", await self._call(route, [], params))

    async def get_template(self, id: str, /) -> types.Template:
        """Get a template."""
        route = Route("GET", "/v1/templates/{}", repeatable=True)
        return cast("types.Template", await self._call(route, [id], {}))

    async def update_template(self, id: str, /, **params: Unpack[types.UpdateTemplateParams]) -> types.Template:
        """Change a template."""
        route = Route("PATCH", "/v1/templates/{}", body=True)
        return cast("types.Template", await self._call(route, [id], params))

    async def delete_template(self, id: str, /, **params: Unpack[types.DeleteTemplateParams]) -> types.DeletedByID:
        """Delete a template."""
        route = Route("DELETE", "/v1/templates/{}", query=["confirm"])
        return cast("types.DeletedByID", await self._call(route, [id], params))

    async def list_webhooks(self, /, **params: Unpack[types.ListWebhooksParams]) -> types.PageWebhook:
        """List webhooks."""
        route = Route("GET", "/v1/webhooks", query=["cursor", "limit"], repeatable=True)
        return cast("types.PageWebhook", await self._call(route, [], params))

    async def create_webhook(self, /, **params: Unpack[types.CreateWebhookParams]) -> types.CreatedWebhook:
        """Create a webhook."""
        route = Route("POST", "/v1/webhooks", body=True, keyed=True, repeatable=True)
        return cast("types.CreatedWebhook", await self._call(route, [], params))

    async def get_webhook(self, id: str, /) -> types.Webhook:
        """Get a webhook."""
        route = Route("GET", "/v1/webhooks/{}", repeatable=True)
        return cast("types.Webhook", await self._call(route, [id], {}))

    async def update_webhook(self, id: str, /, **params: Unpack[types.UpdateWebhookParams]) -> types.Webhook:
        """Change, disable or enable a webhook."""
        route = Route("PATCH", "/v1/webhooks/{}", body=True)
        return cast("types.Webhook", await self._call(route, [id], params))

    async def delete_webhook(self, id: str, /, **params: Unpack[types.DeleteWebhookParams]) -> types.DeletedByID:
        """Delete a webhook."""
        route = Route("DELETE", "/v1/webhooks/{}", query=["confirm"])
        return cast("types.DeletedByID", await self._call(route, [id], params))

    async def list_webhook_deliveries(self, id: str, /, **params: Unpack[types.ListWebhookDeliveriesParams]) -> types.PageDelivery:
        """List a webhook's deliveries."""
        route = Route("GET", "/v1/webhooks/{}/deliveries", query=["status", "cursor", "limit"], repeatable=True)
        return cast("types.PageDelivery", await self._call(route, [id], params))

    async def rotate_webhook_secret(self, id: str, /, **params: Unpack[types.RotateWebhookSecretParams]) -> types.RotatedSecret:
        """Replace a webhook's secret; the old one signs too for 24 hours."""
        route = Route("POST", "/v1/webhooks/{}/rotate-secret", keyed=True, repeatable=True)
        return cast("types.RotatedSecret", await self._call(route, [id], params))

    async def test_webhook(self, id: str, /, **params: Unpack[types.TestWebhookParams]) -> types.TestWebhookResult:
        """Send a webhook a made-up event."""
        route = Route("POST", "/v1/webhooks/{}/test", body=True)
        return cast("types.TestWebhookResult", await self._call(route, [id], params))
