package message

import (
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/core/access"
	"github.com/postmeter/postmeter/internal/core/agent"
	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/core/page"
	"github.com/postmeter/postmeter/internal/db"
)

// Filter chooses among an agent's messages.
type Filter struct {
	Direction  string `query:"direction" enum:"inbound,outbound,all" doc:"By default inbound; in the trash, all."`
	ReadStatus string `query:"read_status" enum:"unread,read,all" doc:"By default unread for inbound mail, otherwise all."`
	Sort       string `query:"sort" enum:"asc,desc" doc:"By default desc: newest first."`
	Deleted    bool   `query:"deleted" doc:"List the trash instead."`
}

func (f Filter) withDefaults() Filter {
	switch {
	case f.Direction != "":
	case f.Deleted:
		f.Direction = "all"
	default:
		f.Direction = "inbound"
	}
	switch {
	case f.ReadStatus != "":
	case f.Direction == "inbound" && !f.Deleted:
		f.ReadStatus = "unread"
	default:
		f.ReadStatus = "all"
	}
	if f.Sort == "" {
		f.Sort = "desc"
	}
	return f
}

func (f Filter) boxes() ([]Box, error) {
	switch {
	case f.Direction == "outbound" && f.ReadStatus != "all":
		return nil, fault.InvalidFilter.New("outbound mail is neither read nor unread; leave out read_status")
	case f.Direction == "outbound":
		return []Box{Outbound}, nil
	case f.ReadStatus != "all":
		return []Box{Box(f.ReadStatus)}, nil
	case f.Direction == "inbound":
		return []Box{Unread, Read}, nil
	}
	return []Box{Unread, Read, Outbound}, nil
}

// List returns a page of an agent's messages.
func (s *Service) List(ctx context.Context, caller access.Caller, email string, filter Filter, request page.Request) (page.Page[MessageSummary], error) {
	var none page.Page[MessageSummary]
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return none, err
	}
	filter = filter.withDefaults()
	boxes, err := filter.boxes()
	if err != nil {
		return none, err
	}
	window, err := page.Open(request, "messages", a.ID, filter)
	if err != nil {
		return none, err
	}
	window.Ascending = filter.Sort == "asc"

	args := db.Args{a.ID}
	conditions := " AND deleted_at IS NULL"
	if filter.Deleted {
		conditions = " AND deleted_at IS NOT NULL"
	}
	conditions += window.SQL(&args, "created_at", "id")
	// Each box is read in order from the index, so a page costs the same in any size of inbox.
	perBox := make([]string, len(boxes))
	for i, box := range boxes {
		perBox[i] = `SELECT ` + Columns + ` FROM messages WHERE agent_id = $1 AND box = ` + args.Add(box) + conditions
	}
	query := perBox[0]
	if len(perBox) > 1 {
		query = `SELECT * FROM (` + strings.Join(perBox, `) AS box UNION ALL SELECT * FROM (`) + `) AS box` +
			window.Order(&args, "created_at", "id")
	}
	messages, err := db.All(ctx, s.DB, Scan, query, args...)
	return page.Map(page.Cut(window, messages, ByAge), (*Message).Summary), err
}

// ByAge is a message's position in a list that is ordered by arrival.
func ByAge(m *Message) page.Position { return page.Position{At: m.CreatedAt, Key: m.ID} }
