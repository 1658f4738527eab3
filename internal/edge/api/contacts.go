package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
)

// ContactPath names a contact.
type ContactPath struct {
	Address string `path:"address" doc:"The contact's address."`
}

// DeletedContact answers the deletion of a contact, or of an outreach record.
type DeletedContact struct {
	Deleted bool   `json:"deleted"`
	Address string `json:"address"`
}

// Conditional is the input of a write that can be made to depend on what was read.
type Conditional struct {
	IfMatch contact.IfMatch `header:"If-Match" doc:"An etag that was read. If there has been a change since, nothing is written."`
}

// check refuses an empty header, which is more likely a variable that was never set than a wish to overwrite.
// It joins several, of which Huma reads only the first.
func (c *Conditional) check(ctx context.Context) error {
	given := stateOf(ctx).request.Header.Values("If-Match")
	if c.IfMatch = contact.IfMatch(strings.TrimSpace(strings.Join(given, ","))); len(given) > 0 && c.IfMatch == "" {
		return fault.Invalid("header.If-Match", "it is empty; give an ETag, or leave it out")
	}
	return nil
}

// setTag sends the ETag of what was read or written and, if it has a path, its Location. After a refusal there is no tag.
func setTag(ctx context.Context, err error, etag string, path ...string) {
	if err != nil {
		return
	}
	header := stateOf(ctx).header
	header.Set("ETag", etag)
	if len(path) > 0 {
		for i := range path {
			path[i] = url.PathEscape(path[i])
		}
		header.Set("Location", "/v1/"+strings.Join(path, "/"))
	}
}

// describeHeaders adds headers to an operation's successful answers in the OpenAPI document.
func describeHeaders(op *huma.Operation, names ...string) {
	for status, response := range op.Responses {
		if strings.HasPrefix(status, "2") {
			response.Headers = map[string]*huma.Param{}
			for _, name := range names {
				response.Headers[name] = &huma.Param{Schema: &huma.Schema{Type: huma.TypeString}}
			}
		}
	}
}

type nextActionSchema struct{}

func (nextActionSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Format: "date-time", Nullable: true}
}

func (s *server) routeContacts() {
	const all, one = "/v1/contacts", "/v1/contacts/{address}"
	type list struct {
		contact.Filter
		page.Request
	}
	handle(s, owners, operation{id: "listContacts", route: "GET " + all, summary: "List contacts"},
		func(ctx context.Context, owner access.Owner, in *list) (page.Page[contact.Contact], error) {
			return s.Contacts.List(ctx, owner, in.Filter, in.Request)
		})

	handle(s, owners, operation{id: "createContact", route: "POST " + all, summary: "Create a contact", status: http.StatusCreated},
		func(ctx context.Context, owner access.Owner, in *idempotentBody[contact.CreateContactRequest]) (contact.Contact, error) {
			c, err := s.Contacts.Create(ctx, owner, in.Body, in.idempotencyKey(ctx))
			setTag(ctx, err, c.ETag, "contacts", c.Address)
			return c, err
		})

	handle(s, owners, operation{id: "getContact", route: "GET " + one, summary: "Get a contact"},
		func(ctx context.Context, owner access.Owner, in *ContactPath) (contact.Contact, error) {
			c, err := s.Contacts.Get(ctx, owner, in.Address)
			setTag(ctx, err, c.ETag)
			return c, err
		})

	type update struct {
		ContactPath
		Conditional
		Body contact.UpdateContactRequest
	}
	handle(s, owners, operation{id: "updateContact", route: "PATCH " + one, summary: "Change a contact's name or metadata"},
		func(ctx context.Context, owner access.Owner, in *update) (c contact.Contact, err error) {
			if err = in.check(ctx); err == nil {
				c, err = s.Contacts.Update(ctx, owner, in.Address, in.Body, in.IfMatch)
			}
			setTag(ctx, err, c.ETag)
			return c, err
		})

	type remove struct {
		ContactPath
		Conditional
		Confirmed
	}
	handle(s, owners, operation{id: "deleteContact", route: "DELETE " + one, summary: "Delete a contact with its outreach records"},
		func(ctx context.Context, owner access.Owner, in *remove) (DeletedContact, error) {
			if err := in.check(ctx); err != nil {
				return DeletedContact{}, err
			}
			removed, err := s.Contacts.Delete(ctx, owner, in.Address, in.IfMatch)
			return DeletedContact{true, removed}, err
		})

	const valuesInRow = contact.MaxMetadataKeys + 10
	handle(s, owners, operation{
		id: "importContacts", route: "POST " + all + "/import", summary: "Add or update up to 1,000 contacts",
		bodyBytes: contact.MaxImportBytes, bodyValues: contact.MaxImportRows * valuesInRow,
	}, creating(s.Contacts.Import))

	type undo struct {
		BatchID string `path:"batch_id"`
		Confirmed
	}
	handle(s, owners, operation{id: "deleteContactImport", route: "DELETE " + all + "/imports/{batch_id}", summary: "Undo an import"},
		func(ctx context.Context, owner access.Owner, in *undo) (contact.UndoneImport, error) {
			return s.Contacts.Undo(ctx, owner, in.BatchID)
		})

	paths := s.api.OpenAPI().Paths
	describeHeaders(paths[all].Post, "ETag", "Location")
	describeHeaders(paths[one].Get, "ETag")
	describeHeaders(paths[one].Patch, "ETag")
	s.routeOutreach()
}

// OutreachPath names an agent's record for a contact.
type OutreachPath struct {
	AgentPath
	ContactPath
}

func (s *server) routeOutreach() {
	const all, one = "/v1/agents/{email}/contacts", "/v1/agents/{email}/contacts/{address}"
	type list struct {
		AgentPath
		contact.OutreachFilter
		HasReplied   optionalBool `query:"replied"`
		IsSuppressed optionalBool `query:"suppressed"`
		page.Request
	}
	handle(s, anyKey, operation{id: "listOutreachContacts", route: "GET " + all, summary: "List where an agent stands with its contacts"},
		func(ctx context.Context, caller access.Caller, in *list) (page.Page[contact.Outreach], error) {
			in.Replied, in.Suppressed = in.HasReplied.pointer(), in.IsSuppressed.pointer()
			return s.Contacts.ListOutreach(ctx, caller, in.Email, in.OutreachFilter, in.Request)
		})

	handle(s, anyKey, operation{id: "getOutreachContact", route: "GET " + one, summary: "Get where an agent stands with a contact"},
		func(ctx context.Context, caller access.Caller, in *OutreachPath) (contact.Outreach, error) {
			o, err := s.Contacts.GetOutreach(ctx, caller, in.Email, in.Address)
			setTag(ctx, err, o.ETag)
			return o, err
		})

	type set struct {
		OutreachPath
		Conditional
		Body contact.SetOutreachRequest
	}
	handle(s, anyKey, operation{
		id: "setOutreachContact", route: "PUT " + one, summary: "Enrol a contact, or change its stage or next action",
		status: http.StatusCreated, orExisting: "It was enrolled already",
	},
		func(ctx context.Context, caller access.Caller, in *set) (contact.Outreach, error) {
			if err := in.check(ctx); err != nil {
				return contact.Outreach{}, err
			}
			o, isNew, err := s.Contacts.SetOutreach(ctx, caller, in.Email, in.Address, in.Body, in.IfMatch)
			stateOf(ctx).existed = !isNew
			setTag(ctx, err, o.ETag, "agents", o.AgentEmail, "contacts", o.Address)
			return o, err
		})

	type remove struct {
		OutreachPath
		Conditional
		Confirmed
	}
	handle(s, anyKey, operation{id: "deleteOutreachContact", route: "DELETE " + one, summary: "End an agent's outreach to a contact"},
		func(ctx context.Context, caller access.Caller, in *remove) (DeletedContact, error) {
			if err := in.check(ctx); err != nil {
				return DeletedContact{}, err
			}
			removed, err := s.Contacts.DeleteOutreach(ctx, caller, in.Email, in.Address, in.IfMatch)
			return DeletedContact{true, removed}, err
		})

	record := s.api.OpenAPI().Paths[one]
	describeHeaders(record.Get, "ETag")
	describeHeaders(record.Put, "ETag", "Location")
}
