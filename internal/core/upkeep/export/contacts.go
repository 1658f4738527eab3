package export

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
)

func (s *Service) contacts(d *document) {
	walk(d, func(ctx context.Context, owner access.Owner, request page.Request) (page.Page[contact.Contact], error) {
		return s.Contacts.List(ctx, owner, contact.Filter{}, request)
	}, func(c contact.Contact) { d.item(c) })
}

func (s *Service) outreach(d *document, a agent.Agent) {
	walk(d, func(ctx context.Context, _ access.Owner, request page.Request) (page.Page[contact.Outreach], error) {
		return s.Contacts.OutreachOf(ctx, a, contact.OutreachFilter{}, request)
	}, func(o contact.Outreach) { d.item(o) })
}
