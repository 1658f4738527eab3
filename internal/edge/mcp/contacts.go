package mcp

import (
	"context"
	"encoding/json"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/edge/client"
)

func contactTools() []entry {
	ifMatch, onceUsed := rename("If-Match", "if_match"), listedForAgents(withOutreach)
	return []entry{
		define("list_contacts", "listContacts", reads, "List the account's contacts, newest first.", runs(callForContacts)),
		define("get_contact", "getContact", reads, "Get a contact."),
		define("create_contact", "createContact", adds, "Add a contact."),
		define("update_contact", "updateContact", replaces, "Change a contact's name or metadata.", ifMatch),
		define("delete_contact", "deleteContact", destroys, "Delete a contact, and every agent's outreach record for it. A suppression stays.", ifMatch),
		define("import_contacts", "importContacts", replaces, "Add or update many contacts, and perhaps enrol them with an agent. A bad row fails alone, so read results."),
		define("delete_contact_import", "deleteContactImport", destroys, "Undo an import. What has since been edited, written to or otherwise enrolled stays."),
		define("list_outreach_contacts", "listOutreachContacts", reads, `List the contacts that the agent is reaching out to. For follow-ups, give replied and suppressed false, and next_action_before "now".`,
			onceUsed, briefly("last_outbound_before"), runs(callForContacts)),
		define("get_outreach_contact", "getOutreachContact", reads, "Get a contact's stage, next action and counts of mail.", onceUsed, briefly()),
		define("set_outreach_contact", "setOutreachContact", replaces, "Enrol a contact, or change the given fields. A null next_action_at clears it. This sends nothing.",
			onceUsed, ifMatch, briefly("if_match", "metadata"), change("next_action_at", func(a *argument) { a.takesNull = true })),
		define("delete_outreach_contact", "deleteOutreachContact", destroys, "End the outreach to a contact.", onceUsed, ifMatch, briefly("if_match")),
	}
}

// callForContacts gives a page's items the name contacts.
func callForContacts(ctx context.Context, c call) (json.RawMessage, error) {
	answer, err := fitted(callOnce)(ctx, c)
	if err != nil {
		return nil, err
	}
	listed, err := client.Decode[page.Page[json.RawMessage]](answer)
	if err != nil {
		return nil, err
	}
	return client.Encode(struct {
		Contacts   []json.RawMessage `json:"contacts"`
		NextCursor *string           `json:"next_cursor"`
	}{listed.Items, listed.NextCursor})
}
