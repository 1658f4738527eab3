package message

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/query"
	"github.com/postmeter/postmeter/internal/core/store/search"
	"github.com/postmeter/postmeter/internal/db"
)

// The values of in: that are no folder's name. anywhere is all, and junk too.
const (
	inTrash    = "trash"
	inAnywhere = "anywhere"
)

// criteria is a Filter with its defaults, whose q and filter have been read.
type criteria struct {
	Filter
	tree *query.Query
	// span holds the created_at of every match.
	span search.Span
}

func (f Filter) read() (c criteria, err error) {
	if c.tree, err = query.Parse(f.Query, f.Expression); err != nil {
		return c, err
	}
	if f.Sort == byRelevance && strings.TrimSpace(f.Query) == "" {
		return c, fault.InvalidFilter.New("sort=relevance needs q")
	}
	since, until, err := f.Bounds()
	if err != nil {
		return c, err
	}
	for _, n := range c.tree.Required {
		if n.Kind == query.Created {
			since, until = max(since, n.Since), min(until, n.Until)
		}
		f.Deleted = f.Deleted || n.Kind == query.Folder && strings.EqualFold(n.Value, inTrash)
	}
	isInboundOnly := f.withDefaults().Direction == "inbound" && f.Direction == ""
	for leaf, isWanted := range c.tree.Leaves() {
		if err := normalise(leaf); err != nil {
			return c, err
		}
		if !isWanted || !isPlace(leaf) {
			continue
		}
		if leaf.Value == inTrash && !f.Deleted {
			return c, leaf.Refuse("the trash is searched apart from other mail, so in:trash cannot be one of several choices")
		}
		f.Direction = cmp.Or(f.Direction, "all") // as with the parameter folder
	}
	c.Filter, c.span = f.withDefaults(), search.Span{Oldest: since, Newest: until - 1}
	// Sent mail and junk are found only by the branches that ask for them.
	if isInboundOnly {
		c.tree.Confine(&query.Node{Kind: query.Not, Children: []*query.Node{{Kind: query.State, Value: query.Sent}}}, isPlace)
	}
	if strings.EqualFold(c.Folder, folder.All) {
		c.tree.Confine(&query.Node{Kind: query.Folder, Value: folder.All}, mayHoldJunk)
	}
	return c, nil
}

func isPlace(n *query.Node) bool {
	return n.Kind == query.Folder || n.Kind == query.State && n.Value == query.Sent
}

// mayHoldJunk is true of any folder's name, since a connected mailbox has its own for junk.
func mayHoldJunk(n *query.Node) bool {
	return isOneFolder(n) || n.Kind == query.Folder && n.Value == inAnywhere
}

func normalise(leaf *query.Node) error {
	switch lower := strings.ToLower(leaf.Value); {
	case leaf.Kind == query.Label:
		labels, invalid := NormaliseLabels([]string{leaf.Value})
		if invalid != nil {
			return leaf.Refuse("a label has 1 to 64 letters, digits and : _ -")
		}
		leaf.Value = labels[0]
	case leaf.Kind == query.Folder && (lower == inTrash || lower == inAnywhere || lower == folder.All):
		leaf.Value = lower
	}
	return nil
}

func (c criteria) hasWords() bool { return len(c.tree.Phrases) > 0 }

// folderIDs has the ids of one agent's folders, by the names that a request gives them.
type folderIDs map[string]folder.ID

// of returns an id that no message has if the agent has no such folder.
func (ids folderIDs) of(name string) folder.ID { return cmp.Or(ids[name], "none") }

// findFolders looks up the folders that the criteria name, for each agent. It refuses a name that none of them has.
func (c criteria) findFolders(ctx context.Context, q db.Querier, agentIDs []string) (map[string]folderIDs, error) {
	byAgent := map[string]folderIDs{}
	isFound := map[string]bool{}
	find := func(name string) (missing error) {
		if isFound[name] {
			return nil
		}
		for _, agentID := range agentIDs {
			named, err := folder.Find(ctx, q, agentID, name)
			if fault.NotFound.Is(err) {
				missing = err
				continue
			} else if err != nil {
				return err
			}
			if byAgent[agentID] == nil {
				byAgent[agentID] = folderIDs{}
			}
			byAgent[agentID][name], isFound[name] = named.ID, true
		}
		if isFound[name] {
			return nil
		}
		return missing
	}
	for leaf := range c.tree.Leaves() {
		if !isOneFolder(leaf) {
			continue
		}
		err := find(leaf.Value)
		if fault.NotFound.Is(err) && strings.EqualFold(leaf.Value, "spam") {
			leaf.Value = string(folder.Junk)
			err = find(leaf.Value)
		}
		switch {
		case fault.NotFound.Is(err) && strings.EqualFold(leaf.Value, "drafts"):
			return nil, leaf.Refuse("drafts are not messages; give q to the list of drafts")
		case fault.NotFound.Is(err):
			return nil, leaf.Refuse("%s", fault.From(err).Message)
		case err != nil:
			return nil, err
		}
	}
	if c.Folder == "" || strings.EqualFold(c.Folder, folder.All) {
		return byAgent, nil
	}
	return byAgent, find(c.Folder)
}

func isOneFolder(n *query.Node) bool {
	return n.Kind == query.Folder && n.Value != inTrash && n.Value != inAnywhere && n.Value != folder.All
}

var stateConditions = map[string]string{
	query.Unread:        db.Unindexed("box") + ` = 'unread'`,
	query.Read:          db.Unindexed("box") + ` = 'read'`,
	query.Sent:          db.Unindexed("box") + ` = 'outbound'`,
	query.Starred:       `starred`,
	query.Seen:          `seen`,
	query.Answered:      `answered`,
	query.HasAttachment: content.HasAttachments,
	query.HasCode:       `has_code`,
	query.HasSender:     `lower_from <> ''`,
	query.HasSubject:    `lower_subject <> ''`,
}

// translator turns nodes into conditions on a row of messages. None of those is ever NULL.
type translator struct {
	args    *db.Args
	folders folderIDs
	// hits say which messages have which words. A condition on words holds only for those messages.
	hits []search.Hit
}

func (t translator) sql(n *query.Node) string {
	switch n.Kind {
	case query.And:
		return t.join(n.Children, ` AND `)
	case query.Or:
		return t.join(n.Children, ` OR `)
	case query.Not:
		return `(NOT ` + t.sql(n.Children[0]) + `)`
	case query.Words:
		ids := []string{}
		for _, hit := range t.hits {
			if hit.Has&n.Phrase != 0 {
				ids = append(ids, hit.MessageID)
			}
		}
		return db.Unindexed("id") + ` = ANY(` + t.args.Add(ids) + `)`
	case query.Label:
		return hasLabel(t.args.Add(n.Value))
	case query.Folder:
		return t.inFolder(n.Value)
	case query.Created:
		return t.created(n)
	case query.Sender:
		return t.args.Like("lower_from", n.Parts...)
	case query.Subject:
		return t.args.Like("lower_subject", n.Parts...)
	default:
		return stateConditions[n.Value]
	}
}

func (t translator) join(nodes []*query.Node, keyword string) string {
	return `(` + strings.Join(each.Map(nodes, t.sql), keyword) + `)`
}

func (t translator) inFolder(name string) string {
	switch name {
	case inTrash:
		return db.UnindexedInt("deleted_at") + ` IS NOT NULL`
	case inAnywhere:
		return `TRUE`
	case folder.All:
		return db.Unindexed("folder") + ` <> 'junk'`
	}
	return db.Unindexed("folder") + ` = ` + t.args.Add(t.folders.of(name))
}

func (t translator) created(n *query.Node) string {
	var bounds []string
	if n.Since > math.MinInt64 {
		bounds = append(bounds, `created_at >= `+t.args.Add(n.Since))
	}
	if n.Until < math.MaxInt64 {
		bounds = append(bounds, `created_at < `+t.args.Add(n.Until))
	}
	return `(` + strings.Join(bounds, ` AND `) + `)`
}
