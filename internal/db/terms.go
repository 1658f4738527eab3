package db

import (
	"context"
	"strings"
)

// The full-text index is FTS5 on SQLite and a GIN index on PostgreSQL. Both are handed finished
// terms, of lower-case ASCII letters and digits, and apply no language rules of their own.

const mergeAfterMessages = 1000

type termIndex interface {
	// addTerms indexes stored raw messages; terms holds a space-separated list for each.
	addTerms(messageIDs, terms []string) []statement
	dropTerms(messageID string) statement
	// matchTerms returns a condition on the column id.
	matchTerms(args *Args, terms []string) string
}

// AddTerms makes a message findable. The index is written once, at the commit, which is much cheaper
// than between other statements.
func (tx *Tx) AddTerms(messageID string, terms []string) {
	tx.writes++
	tx.termIDs, tx.terms = append(tx.termIDs, messageID), append(tx.terms, strings.Join(terms, " "))
}

// DropTerms takes a message out of the index. Its raw message must still be there.
func (tx *Tx) DropTerms(messageID string) {
	tx.writes++
	tx.queued = append(tx.queued, tx.index.dropTerms(messageID))
}

// MatchTerms returns the condition that a message has all the terms.
func (d *DB) MatchTerms(args *Args, terms []string) string { return d.engine.matchTerms(args, terms) }

func (*sqliteEngine) addTerms(messageIDs, terms []string) []statement {
	statements := make([]statement, len(messageIDs))
	for i := range messageIDs {
		statements[i] = statement{
			sql:  `INSERT INTO message_terms (rowid, terms) VALUES ((SELECT seq FROM raw_messages WHERE message_id = $1), $2)`,
			args: []any{messageIDs[i], terms[i]},
		}
	}
	return statements
}

func (*sqliteEngine) dropTerms(messageID string) statement {
	return statement{sql: `DELETE FROM message_terms WHERE rowid = (SELECT seq FROM raw_messages WHERE message_id = $1)`, args: []any{messageID}}
}

func (*sqliteEngine) matchTerms(args *Args, terms []string) string {
	return `id IN (SELECT message_id FROM message_terms CROSS JOIN raw_messages ON seq = message_terms.rowid
		WHERE message_terms MATCH ` + args.Add(strings.Join(terms, " ")) + `)`
}

// mergeTerms moves new terms from GIN's pending list, which every search reads whole, into its tree.
// Left to PostgreSQL, some insert would do that while it held an account's lock.
func (e *postgresEngine) mergeTerms(ctx context.Context) error {
	if e.unmerged.Load() < mergeAfterMessages {
		return nil
	}
	e.unmerged.Store(0)
	ctx, cancel := withCallTimeout(ctx)
	defer cancel()
	_, err := e.pool.Exec(ctx, `SELECT gin_clean_pending_list('message_terms_by_term')`)
	return err
}

func (e *postgresEngine) addTerms(messageIDs, terms []string) []statement {
	e.unmerged.Add(int64(len(messageIDs)))
	return []statement{{
		sql: `INSERT INTO message_terms (message_id, terms)
			SELECT id, array_to_tsvector(string_to_array(list, ' ')) FROM unnest($1::text[], $2::text[]) AS added (id, list)`,
		args: []any{messageIDs, terms},
	}}
}

func (*postgresEngine) dropTerms(messageID string) statement {
	return statement{sql: `DELETE FROM message_terms WHERE message_id = $1`, args: []any{messageID}}
}

func (*postgresEngine) matchTerms(args *Args, terms []string) string {
	return `id = ANY(ARRAY(SELECT message_id FROM message_terms WHERE terms @@ ` + args.Add(strings.Join(terms, " & ")) + `::text::tsquery))`
}
