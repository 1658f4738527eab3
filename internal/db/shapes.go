package db

import (
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// Exists reports whether there is any row in from, which is a FROM clause with its WHERE.
func Exists(ctx context.Context, q Querier, from string, args ...any) (bool, error) {
	return One(ctx, q, Column[bool], `SELECT `+ExistsByIndex(from), args...)
}

// Pairs returns the second column of a query by its first.
func Pairs[V any](ctx context.Context, q Querier, sql string, args ...any) (map[string]V, error) {
	pairs := map[string]V{}
	return pairs, q.Query(ctx, func(row Row) error {
		var key string
		var value V
		err := row.Scan(&key, &value)
		pairs[key] = value
		return err
	}, sql, args...)
}

// Groups is Pairs for a query that may have several rows for a key.
func Groups(ctx context.Context, q Querier, sql string, args ...any) (map[string][]string, error) {
	groups := map[string][]string{}
	return groups, q.Query(ctx, func(row Row) error {
		var key, value string
		err := row.Scan(&key, &value)
		groups[key] = append(groups[key], value)
		return err
	}, sql, args...)
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// Like returns the condition that a column's whole text is some parts, with anything between them.
func (a *Args) Like(column string, parts ...string) string {
	escaped := make([]string, len(parts))
	for i, part := range parts {
		escaped[i] = likeEscapes.Replace(part)
	}
	return column + " LIKE " + a.Add(strings.Join(escaped, "%")) + ` ESCAPE '\'`
}

// ContainsInAnyCase returns the condition that a column has some text in it. A database may know the cases
// only of ASCII letters, so text with others is looked for both as it is given and in lower case.
func (a *Args) ContainsInAnyCase(column, text string) string {
	lowered := a.Like("lower("+column+")", "", strings.ToLower(text), "")
	if lex.IsASCII(text) {
		return lowered
	}
	return "(" + lowered + " OR " + a.Like(column, "", text, "") + ")"
}
