package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type changeFilters struct {
	Action  string   `placeholder:"ACTION" help:"Only this action, such as plan.updated, or these, such as review."`
	Subject string   `placeholder:"ID" help:"Only changes to the thing with this id, address or name."`
	Since   timeFlag `placeholder:"TIME" help:"A time, a day, or how long ago, such as 24h."`
	Until   timeFlag `placeholder:"TIME" help:"Only before this."`
	Limit   uint16   `short:"n" default:"20" placeholder:"N" help:"How many at most, by default 20; 0 lists them all."`
}

func (f changeFilters) filter() call.ChangeFilter {
	return call.ChangeFilter{Action: f.Action, Subject: f.Subject, Since: f.Since.formatAsPast(), Until: f.Until.formatAsPast()}
}

func (f changeFilters) show(ctx context.Context, s *session, list call.Call[page.Page[change.Change]]) error {
	heading := []string{"DATE", "BY", "FROM", "ACTION", "SUBJECT", "CHANGED"}
	return showFirst(ctx, s, int(f.Limit), list, heading, func(c change.Change) []string {
		return []string{formatTime(&c.CreatedAt), truncateCell(c.Actor.String()), c.Actor.ClientAddress, string(c.Action), c.Subject, differencesText(c)}
	})
}

// differencesText is empty for something that was made or deleted, of which every field differs.
func differencesText(c change.Change) string {
	if string(c.Before) == "null" || string(c.After) == "null" {
		return ""
	}
	var parts []string
	for _, d := range c.Differences() {
		parts = append(parts, d.Field+": "+truncateCell(cmp.Or(d.Before, "unset"))+" -> "+truncateCell(cmp.Or(d.After, "unset")))
	}
	return strings.Join(parts, ", ")
}

type changesCommand struct {
	keyFlags
	changeFilters
}

func (c *changesCommand) Run(ctx context.Context, s *session) error {
	return c.show(ctx, s, call.ListOwnChanges(c.filter()))
}

type adminChangesCommand struct {
	Account string `placeholder:"ID" help:"Only this account's."`
	changeFilters
}

func (c *adminChangesCommand) Run(ctx context.Context, s *session) error {
	return c.show(ctx, s, call.ListChanges(call.ListChangesParams{ChangeFilter: c.filter(), AccountID: c.Account}))
}
