package message

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

// ListedColumns are those that Summary needs.
var ListedColumns = listedOwnColumns + listedSend

const listedOwnColumns = `id, box, created_at, deleted_at, size_bytes, conversation_id, subject, header_from, ` + documents + `, ` + filing + `, `

// ScanListed reads ListedColumns.
func ScanListed(row db.Row) (*Message, error) {
	m := &Message{}
	return m, row.Scan(&m.ID, (*string)(&m.Box), &m.CreatedAt, &m.DeletedAt, &m.SizeBytes, &m.ConversationID, &m.Subject, &m.HeaderFrom,
		db.JSON(&m.Labels), db.JSON(&m.Addressing), db.JSON(&m.Review),
		&m.ThreadID, (*string)(&m.Folder), &m.FolderName, &m.Seen, &m.Starred, &m.Answered, &m.Date, &m.Preview, (*string)(&m.JunkReason), db.Gathered(&m.Send))
}

// List returns a page of an agent's messages.
func (s *Service) List(ctx context.Context, caller access.Caller, email string, filter Filter, request page.Request) (page.Page[MessageSummary], error) {
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return page.Page[MessageSummary]{}, err
	}
	found, err := s.list(ctx, listing{accountID: a.AccountID, of: a.ID, agentIDs: []string{a.ID}}, filter, request)
	return page.Map(found, (*Message).Summary), err
}

// AccountMessage is a message in a list of all of an account's.
type AccountMessage struct {
	MessageSummary
	AgentEmail string `json:"agent_email"`
}

// ListOfAccount is List for all of an account's agents that are not in the trash.
func (s *Service) ListOfAccount(ctx context.Context, owner access.Owner, filter Filter, request page.Request) (page.Page[AccountMessage], error) {
	emails, err := db.Pairs[string](ctx, s.DB, `SELECT id, email FROM agents WHERE account_id = $1 AND `+db.UnindexedInt("deleted_at")+` IS NULL`, owner.AccountID)
	if err != nil {
		return page.Page[AccountMessage]{}, err
	}
	found, err := s.list(ctx, listing{accountID: owner.AccountID, of: owner.AccountID, agentIDs: slices.Sorted(maps.Keys(emails))}, filter, request)
	return page.Map(found, func(m *Message) AccountMessage { return AccountMessage{m.Summary(), emails[m.AgentID]} }), err
}

// LatestOfThreads returns a page with the newest message of each thread that matches, or with the most relevant.
func (s *Service) LatestOfThreads(ctx context.Context, a agent.Agent, filter Filter, request page.Request) (page.Page[*Message], error) {
	filter.Direction, filter.ReadStatus = cmp.Or(filter.Direction, "all"), cmp.Or(filter.ReadStatus, "all")
	return s.list(ctx, listing{accountID: a.AccountID, of: a.ID, agentIDs: []string{a.ID}, byThread: true}, filter, request)
}

// listing says whose mail a list has.
type listing struct {
	accountID string
	// of is the id of the one agent, or else of the account.
	of       string
	agentIDs []string
	byThread bool
}

func (s *Service) list(ctx context.Context, l listing, filter Filter, request page.Request) (found page.Page[*Message], err error) {
	c, err := filter.read()
	if err != nil {
		return found, err
	}
	if c.Deleted && l.byThread {
		return found, fault.InvalidFilter.New("threads leave out the trash; list its messages instead")
	}
	window, err := page.Open(request, "messages", l.of, c.Filter, l.byThread)
	if err != nil {
		return found, err
	}
	window.Ascending = c.Sort == "asc"
	f, scopes, err := s.finderOf(ctx, l, c)
	if err != nil {
		return found, err
	}
	if c.hasWords() || l.of == l.accountID {
		found, err = f.ranked(ctx, scopes, window, l.byThread)
	} else {
		found, err = f.inOrder(ctx, scopes[l.of], window, l.byThread)
	}
	if err == nil && c.Query != "" {
		s.addSnippets(ctx, l.accountID, c.tree, found.Items)
	}
	return found, err
}

// finderOf also returns each agent's scope.
func (s *Service) finderOf(ctx context.Context, l listing, c criteria) (f finder, scopes map[string]scope, err error) {
	f, scopes = finder{Service: s, criteria: c, accountID: l.accountID, turns: s.Scans}, map[string]scope{}
	folders, err := c.findFolders(ctx, s.DB, l.agentIDs)
	if err != nil {
		return f, nil, err
	}
	for _, agentID := range l.agentIDs {
		t, err := c.targetOf(agentID, folders[agentID])
		if err != nil {
			return f, nil, err
		}
		where, err := c.scope(&t.Args, t.folders)
		if err != nil {
			return f, nil, err
		}
		t.choice = func(m *Matches, window *page.Window) string { return where.statement(RankedColumns, m, window) }
		f.targets, scopes[agentID] = append(f.targets, t), where
	}
	return f, scopes, nil
}

// inOrder reads a page of one agent's mail with one statement, for criteria that ask for no words.
func (f finder) inOrder(ctx context.Context, where scope, window *page.Window, byThread bool) (page.Page[*Message], error) {
	t, statement := f.targets[0], where.statement
	if byThread {
		statement = where.latestOfThreads
	}
	var messages []*Message
	read := func(ctx context.Context) error {
		m, err := f.narrowed(ctx, f.DB, t)
		if err == nil {
			sql := statement(where.listedColumns(), m, window)
			messages, err = db.All(ctx, f.DB, ScanListed, sql, m.Args...)
		}
		return err
	}
	var err error
	if t.isScanned || byThread || len(f.tree.Required) > 0 {
		err = f.turns.Scan(f.reading(ctx), f.accountID, read)
	} else {
		err = read(ctx)
	}
	return page.Cut(window, messages, ByAge), err
}

// ranked finds the page first, and then reads its messages. One that has stopped matching by then is left out.
func (f finder) ranked(ctx context.Context, scopes map[string]scope, window *page.Window, byThread bool) (page.Page[*Message], error) {
	find := f.find
	if byThread {
		find = f.threads
	}
	byScore := f.Sort == byRelevance && f.hasWords()
	best, err := find(ctx, ranking{size: window.Rows(), ascending: window.Ascending, byScore: byScore, after: window.After})
	ranks := page.Cut(window, best, rank.position)
	byID := map[string]*Message{}
	for _, t := range f.targets {
		own := slices.DeleteFunc(slices.Clone(ranks.Items), func(r rank) bool { return r.agentID != t.agentID })
		if err != nil || len(own) == 0 {
			continue
		}
		m, where := t.among(idsOf(own)), scopes[t.agentID]
		err = f.DB.Query(f.reading(ctx), func(row db.Row) error {
			found, err := ScanListed(row)
			found.AgentID, byID[found.ID] = t.agentID, found
			return err
		}, `SELECT `+where.listedColumns()+` FROM messages WHERE `+where.anywhere(*m), m.Args...)
	}
	found := page.Map(ranks, func(r rank) *Message { return byID[r.id] })
	found.Items = slices.DeleteFunc(found.Items, func(m *Message) bool { return m == nil })
	return found, err
}

// inBoxes is a condition that no index serves.
func inBoxes(boxes []Box) string {
	quoted := each.Map(boxes, func(box Box) string { return "'" + string(box) + "'" })
	return ` AND ` + db.Unindexed("box") + ` IN (` + strings.Join(quoted, ", ") + `)`
}

// MergeBoxes returns the query for a page of agent $1's messages in some boxes on some shelves. Each is read in
// order from its index, so a page costs the same in any size of inbox.
func MergeBoxes(columns string, args *db.Args, window *page.Window, boxes []Box, shelves []string, conditions string) string {
	conditions += window.SQL(args, "created_at", "id")
	var perBox []string
	for _, box := range boxes {
		for _, shelf := range shelves {
			perBox = append(perBox, `SELECT `+columns+` FROM messages WHERE agent_id = $1 AND box = `+args.Add(box)+` AND `+shelf+conditions)
		}
	}
	if len(perBox) == 1 {
		return perBox[0]
	}
	return `SELECT * FROM (` + strings.Join(perBox, `) AS box UNION ALL SELECT * FROM (`) + `) AS box` + window.Order(args, "created_at", "id")
}

// ByAge is a message's position in a list that is ordered by arrival.
func ByAge(m *Message) page.Position { return page.Position{At: m.CreatedAt, Key: m.ID} }
