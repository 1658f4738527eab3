package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/client"
)

var ifMatch = rename("If-Match", "if_match")

func contactTools() []entry {
	return append([]entry{
		define("list_contacts", "listContacts", reads, "List the account's contacts, newest first.", runs(callForContacts)),
		define("get_contact", "getContact", reads, "Get a contact."),
		define("create_contact", "createContact", adds, "Add a contact."),
		define("update_contact", "updateContact", replaces, "Change a contact's name or metadata.", ifMatch),
		define("delete_contact", "deleteContact", destroys, "Delete a contact, and every agent's outreach record for it. A suppression stays."),
		define("import_contacts", "importContacts", replaces, "Add or update many contacts, and perhaps enrol them with an agent. A bad row fails alone, so read results."),
		define("delete_contact_import", "deleteContactImport", destroys, "Undo an import. What has since been edited, written to or otherwise enrolled stays."),
	}, outreachTools()...)
}

func outreachTools() []entry {
	return []entry{
		define("list_outreach_contacts", "listOutreachContacts", reads, "List the contacts that the agent is reaching out to. For follow-ups, give replied and suppressed false, and next_action_before now.",
			briefly("last_outbound_before"), runs(callForContacts)),
		define("get_outreach_contact", "getOutreachContact", reads, "Get a contact's stage, next action and counts of mail.", briefly()),
		define("set_outreach_contact", "setOutreachContact", replaces, "Enrol a contact, or change the given fields. A null next_action_at clears it. This sends nothing.",
			ifMatch, briefly("if_match"), change("next_action_at", func(a *argument) { a.takesNull = true })),
		define("delete_outreach_contact", "deleteOutreachContact", destroys, "End the outreach to a contact.", briefly()),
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

// listOutreachIfUsed leaves the outreach tools out of the list of an agent key whose agent has no record, since
// the list is in a model's context at every turn. They can be called all the same.
func listOutreachIfUsed(next sdk.MethodHandler) sdk.MethodHandler {
	tools := outreachTools()
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if list, isList := result.(*sdk.ListToolsResult); isList && err == nil && lacksOutreach(ctx) {
			list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(t *sdk.Tool) bool {
				return slices.ContainsFunc(tools, func(e entry) bool { return e.name == t.Name })
			})
		}
		return result, err
	}
}

// lacksOutreach is false if that cannot be learnt, because a longer list does less harm than a missing tool.
func lacksOutreach(ctx context.Context) bool {
	who := ctx.Value(callerKey{}).(*caller)
	if who.agent == "" {
		return false
	}
	request := client.To(http.MethodGet, "v1", "agents", who.agent, "contacts").Where("limit", "1")
	first, err := client.Fetch[page.Page[json.RawMessage]](api.Uncounted(ctx), who.api, request)
	return err == nil && len(first.Items) == 0
}
