package message

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/store/query"
	"github.com/postmeter/postmeter/internal/core/store/search"
	"github.com/postmeter/postmeter/internal/db"
)

// maxCandidates is how many messages an index may offer for a sender or a label. If it has more, they are
// common enough that reading the inbox in order usually fills a page sooner than sorting them would.
const maxCandidates = 2000

// Matches says how to find some of an agent's messages, in any box or the trash.
type Matches struct {
	// Conditions each begin with AND. The first of their Args is the agent's id.
	Conditions string
	Args       db.Args
	// ByIndex is set if one of them has an index of its own, which finds fewer rows than that of a box.
	ByIndex        bool
	inConversation bool
}

// Choice returns the statement that selects RankedColumns of a page of matches, and adds to their Args what it needs.
type Choice func(*Matches, *page.Window) string

// RankedColumns are those that give a message its place in a list.
const RankedColumns = `id, created_at, thread_id`

// clone returns matches to which more can be added.
func (m Matches) clone() *Matches {
	m.Args = slices.Clone(m.Args)
	return &m
}

// among narrows the matches to some messages.
func (m Matches) among(ids []string) *Matches {
	narrowed := m.clone()
	narrowed.Conditions += ` AND id = ANY(` + narrowed.Args.Add(ids) + `)`
	narrowed.ByIndex, narrowed.inConversation = true, false
	return narrowed
}

// target is the criteria as they apply to one agent.
type target struct {
	// Matches has every condition that asks for no words.
	Matches
	agentID string
	folders folderIDs
	choice  Choice
	// isScanned is set if a condition is tested row by row.
	isScanned bool
}

func (c criteria) targetOf(agentID string, folders folderIDs) (*target, error) {
	t := &target{agentID: agentID, folders: folders}
	t.Matches = Matches{Args: db.Args{agentID}, ByIndex: c.ConversationID != "" || c.ThreadID != "", inConversation: c.ConversationID != ""}
	indexed, scanned, err := c.conditions(&t.Args)
	t.Conditions, t.isScanned = indexed+scanned, scanned != ""
	for _, n := range c.tree.Required {
		if forWords, _ := n.Asks(); !forWords {
			t.Conditions += ` AND ` + translator{args: &t.Args, folders: folders}.sql(n)
			t.isScanned = t.isScanned || n.Kind != query.Created && n.Kind != query.Folder
		}
	}
	return t, err
}

// reading returns the context for a statement that has the criteria's conditions.
func (c criteria) reading(ctx context.Context) context.Context {
	for leaf := range c.tree.Leaves() {
		if leaf.Kind != query.Words {
			return db.Once(db.Scanning(ctx)) // A tree can have any shape.
		}
	}
	return db.Scanning(ctx)
}

// narrowed returns a target's matches, with an index of their own if a rare label or sender gives one.
func (c criteria) narrowed(ctx context.Context, q db.Querier, t *target) (*Matches, error) {
	if t.ByIndex || !t.isScanned {
		return t.clone(), nil
	}
	labels, _ := c.labels() // conditions has checked them
	senders := []string{c.sender()}
	for _, n := range c.tree.Required {
		switch n.Kind {
		case query.Label:
			labels = append(labels, n.Value)
		case query.Sender:
			senders = append(senders, n.Parts...)
		default:
		}
	}
	for _, label := range labels {
		count, err := db.One(ctx, q, db.Column[int],
			`SELECT COUNT(*) FROM (SELECT 1 FROM message_labels WHERE agent_id = $1 AND label = $2 LIMIT $3) AS found`, t.agentID, label, maxCandidates+1)
		if err != nil {
			return nil, err
		}
		if count <= maxCandidates {
			m := t.clone()
			m.Conditions += ` AND id = ANY(ARRAY(SELECT message_id FROM message_labels WHERE agent_id = $1 AND label = ` + m.Args.Add(label) + `))`
			m.ByIndex = true
			return m, nil
		}
	}
	longest := slices.MaxFunc(senders, func(a, b string) int { return len(a) - len(b) })
	ids, isRare, err := search.Sender(ctx, q, t.agentID, longest, maxCandidates)
	if !isRare {
		return t.clone(), err
	}
	return t.among(ids), err
}
