package thread

import (
	"cmp"
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// Handling says who answers a thread. Package handover changes that.
type Handling struct {
	Handler  message.Handler `json:"handler" enum:"agent,person" doc:"While it is a person, no worker gets the thread's mail."`
	Assignee string          `json:"assignee,omitempty" doc:"The member who has it."`
	Note     string          `json:"note,omitempty" doc:"What was said in handing it over."`
}

// handlings returns the Handling of each of some threads.
func handlings(ctx context.Context, q db.Querier, ids ...string) (map[string]Handling, error) {
	found := map[string]Handling{}
	for _, id := range ids {
		found[id] = Handling{Handler: message.ByAgent}
	}
	return found, q.Query(ctx, func(row db.Row) error {
		id, h := "", Handling{Handler: message.ByPerson}
		err := row.Scan(&id, &h.Assignee, &h.Note)
		found[id] = h
		return err
	}, `SELECT thread_id, COALESCE((SELECT email FROM members WHERE members.id = assignee_id), ''), note FROM handovers WHERE thread_id = ANY($1)`, ids)
}

// HandlingOf returns who answers a thread.
func HandlingOf(ctx context.Context, q db.Querier, threadID string) (Handling, error) {
	found, err := handlings(ctx, q, threadID)
	return found[threadID], err
}

// HandlingOf returns who answers the thread of a message that the caller has been given.
func (s *Service) HandlingOf(ctx context.Context, m message.MessageSummary) (Handling, error) {
	return HandlingOf(ctx, s.DB, m.ThreadID)
}

// Require refuses an id that is not that of one of the agent's threads.
func Require(ctx context.Context, q db.Querier, a agent.Agent, threadID string) error {
	exists, err := db.Exists(ctx, q, `messages WHERE `+ofThread, threadID, a.ID)
	if !exists {
		return cmp.Or(err, errNoThread)
	}
	return nil
}

// Anchor gives the id that a thread is named after its row in thread_keys, so that Ties find whose the thread is.
func Anchor(tx *db.Tx, threadID string) {
	key := strings.TrimPrefix(threadID, prefix)
	tx.WriteRow(insertLead, key, key, threadID)
}

// IsPersons reports whether the thread that Join gave was a person's when the ties were loaded.
func (t Ties) IsPersons(tx *db.Tx, threadID string) bool {
	for _, key := range t.keys() {
		if l := leads.Load(tx, key); l.threadID == threadID && l.isPersons {
			return true
		}
	}
	return false
}

// Find returns the thread that the nearest cited id with a row leads to, or "". Every thread that has been a person's has such a row.
func (t Ties) Find(ctx context.Context, q db.Querier) (string, error) {
	threadIDs, err := db.Pairs[string](ctx, q, `SELECT key, thread_id FROM thread_keys WHERE key = ANY($1)`, t.cited)
	return cmp.Or(each.Map(t.cited, func(key string) string { return threadIDs[key] })...), err
}
