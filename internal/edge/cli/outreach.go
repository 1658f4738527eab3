package cli

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type outreachCommand struct {
	agentFlags
	List   listOutreach   `cmd:"" default:"withargs" help:"List where the agent stands with its contacts."`
	Set    setOutreach    `cmd:"" help:"Enrol a contact, or change its stage or next action."`
	Remove removeOutreach `cmd:"" help:"End the outreach to a contact, which stays a contact."`
}

var outreachHeading = []string{"ADDRESS", "STAGE", "NEXT ACTION", "SENT", "RECEIVED", "REPLIED", "SUPPRESSED"}

func outreachRow(o contact.Outreach) []string {
	return []string{
		o.Address, truncateCell(o.Stage), formatTime(o.NextActionAt), number(o.OutboundCount), number(o.InboundCount), yesNo(o.Replied), yesNo(o.Suppressed),
	}
}

type listOutreach struct {
	Stage      string `help:"Only those at this stage."`
	Due        bool   `help:"Only those whose next action has come, and who can be written to."`
	Replied    bool   `xor:"replied" help:"Only those who have replied."`
	Unanswered bool   `xor:"replied" help:"Only those who have not."`
	Limit      int    `short:"n" default:"100" placeholder:"N" help:"How many at most; 0 for all."`
}

func (c *listOutreach) Run(ctx context.Context, s *session) error {
	filter := call.ListOutreachContactsParams{Stage: c.Stage}
	if c.Replied || c.Unanswered {
		filter.Replied = &c.Replied
	}
	if c.Due {
		filter.NextActionBefore, filter.Suppressed = time.Now().UTC().Format(time.RFC3339Nano), new(false)
	}
	return showFirst(ctx, s, c.Limit, call.ListOutreachContacts(s.agent, filter), outreachHeading, outreachRow)
}

type setOutreach struct {
	namedContact
	Stage  *string  `help:"Any text."`
	Next   timeFlag `xor:"next" placeholder:"WHEN" help:"When contact.due is to fire: a time, or a duration from now."`
	NoNext bool     `xor:"next" help:"Clear the next action."`
}

func (c *setOutreach) Run(ctx context.Context, s *session) error {
	next := c.Next.asFuture()
	body := contact.SetOutreachRequest{Stage: c.Stage, NextActionAt: contact.NextAction{Set: next != nil || c.NoNext, At: next}}
	return show(ctx, s, call.SetOutreachContact(s.agent, c.Address, body), func(p *sheet, o contact.Outreach) {
		p.row(outreachHeading...)
		p.row(outreachRow(o)...)
	})
}

type removeOutreach struct{ namedContact }

func (c *removeOutreach) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.DeleteOutreachContact(s.agent, c.Address, call.DeleteOutreachContactParams{}), "Ended the outreach to %s.", c.Address)
}
