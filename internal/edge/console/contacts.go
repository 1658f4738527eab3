package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
)

func (s *server) routeContacts() {
	get(s, "/contacts", s.contacts)
	post(s, "/contacts", s.contacts, func(v *visit, owner access.Owner) (outcome, error) {
		request := contact.CreateContactRequest{Address: v.form.text("address")}
		if name := v.form.text("display_name"); name != "" {
			request.DisplayName = &name
		}
		created, err := s.Contacts.Create(v.ctx(), owner, request, idempotency.Key{})
		return goTo(contactPath(created.Address), "The contact is added."), aboutAddress(err)
	})
	get(s, "/contacts/{address}", s.contact)
	post(s, "/contacts/{address}", s.contact, s.saveContact)
	post(s, "/contacts/{address}/delete", s.contact, func(v *visit, owner access.Owner) (outcome, error) {
		_, err := s.Contacts.Delete(v.ctx(), owner, v.path("address"), "")
		return goTo("/contacts", "The contact is deleted."), err
	})
	s.routeContactFiles()
	s.routeOutreach()
}

func contactPath(address string) string { return "/contacts/" + url.PathEscape(address) }

// aboutAddress puts a conflict beside the field that caused it.
func aboutAddress(err error) error {
	if fault.Conflict.Is(err) {
		return fault.Invalid("address", "%s", fault.From(err).Message)
	}
	return err
}

type contactsData struct {
	page.Page[contact.Contact]
	Agents page.Page[agent.Agent]
}

func (s *server) contacts(v *visit, owner access.Owner) (screen, error) {
	agents, agentsErr := s.agentChoices(v, owner)
	listed, err := s.Contacts.List(v.ctx(), owner, contact.Filter{Part: v.query("q")}, v.paging())
	return screen{"contacts", "Contacts", contactsData{listed, agents}}, cmp.Or(agentsErr, err)
}

type contactData struct {
	contact.Contact
	Details []detail
}

// detail is a key of metadata, with the form's field for it.
type detail struct{ Key, Field, Text string }

func detailsOf(m contact.Metadata) (details []detail) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		text, _ := m.Text(key)
		details = append(details, detail{key, "detail-" + fingerprint([]string{key}), lineFeeds.Replace(text)})
	}
	return details
}

func (s *server) contact(v *visit, owner access.Owner) (screen, error) {
	c, err := s.Contacts.Get(v.ctx(), owner, v.path("address"))
	return screen{"contact", cmp.Or(c.DisplayName, c.Address), contactData{c, detailsOf(c.Metadata)}}, err
}

// saveContact rewrites only the details that the person changed, so that the others keep their types.
func (s *server) saveContact(v *visit, owner access.Owner) (outcome, error) {
	c, err := s.Contacts.Get(v.ctx(), owner, v.path("address"))
	if err != nil {
		return outcome{}, err
	}
	for _, d := range detailsOf(c.Metadata) {
		switch _, wasString := c.Metadata.Text(d.Key); {
		case !v.form.values.Has(d.Field), v.form.prose(d.Field) == d.Text:
		case v.form.text(d.Field) == "":
			delete(c.Metadata, d.Key)
		case !wasString && isScalar(v.form.text(d.Field)):
			c.Metadata[d.Key] = []byte(v.form.text(d.Field))
		default:
			c.Metadata.Set(d.Key, v.form.prose(d.Field))
		}
	}
	switch key, value := v.form.text("new_key"), v.form.text("new_value"); {
	case key == "" && value != "":
		return outcome{}, fault.Invalid("new_key", "give the new detail a name")
	case c.Metadata[key] != nil:
		return outcome{}, fault.Invalid("new_key", "the contact has that detail already; change it above")
	case key != "":
		c.Metadata.Set(key, value)
	}
	request := contact.UpdateContactRequest{DisplayName: v.form.changedText("display_name"), Metadata: c.Metadata}
	_, err = s.Contacts.Update(v.ctx(), owner, c.Address, request, contact.IfMatch(c.ETag))
	return goTo(contactPath(c.Address), "Saved."), err
}

func isScalar(text string) bool { return json.Valid([]byte(text)) && !strings.ContainsAny(text, `"[{`) }

func (s *server) routeOutreach() {
	const path = "/agents/{email}/outreach"
	here := func(v *visit) string { return "/agents/" + url.PathEscape(v.path("email")) + "/outreach" + v.keep() }
	get(s, path, s.outreach)
	post(s, path, s.outreach, func(v *visit, owner access.Owner) (outcome, error) {
		at, err := v.form.dateTime("next_action_at")
		request := contact.SetOutreachRequest{NextActionAt: contact.NextAction{Set: at != nil, At: at}}
		if stage := v.form.text("stage"); stage != "" {
			request.Stage = &stage
		}
		if err = cmp.Or(err, checkBounds(request)); err == nil {
			_, _, err = s.Contacts.SetOutreach(v.ctx(), owner.Caller, v.path("email"), v.form.text("address"), request, "")
		}
		return goTo(here(v), "Saved."), err
	})
	post(s, path+"/clear", s.outreach, func(v *visit, owner access.Owner) (outcome, error) {
		request := contact.SetOutreachRequest{NextActionAt: contact.NextAction{Set: true}}
		_, _, err := s.Contacts.SetOutreach(v.ctx(), owner.Caller, v.path("email"), v.form.text("enrolled"), request, "*")
		return goTo(here(v), "The next action is cleared."), err
	})
	post(s, path+"/remove", s.outreach, func(v *visit, owner access.Owner) (outcome, error) {
		_, err := s.Contacts.DeleteOutreach(v.ctx(), owner.Caller, v.path("email"), v.form.text("enrolled"), "")
		return goTo(here(v), "Removed from this agent's outreach. The contact stays."), err
	})
}

type outreachData struct {
	page.Page[contact.Outreach]
	Email string
}

func (s *server) outreach(v *visit, owner access.Owner) (screen, error) {
	filter := contact.OutreachFilter{Stage: v.query("stage")}
	switch v.query("show") {
	case "due":
		filter.NextActionBefore = v.session.Now.Format(time.RFC3339Nano)
	case "replied", "unanswered":
		filter.Replied = new(v.query("show") == "replied")
	}
	listed, err := s.Contacts.ListOutreach(v.ctx(), owner.Caller, v.path("email"), filter, v.paging())
	return screen{"outreach", "Outreach", outreachData{listed, v.path("email")}}, err
}
