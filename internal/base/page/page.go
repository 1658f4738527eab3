// Package page implements keyset pagination. A cursor holds the sort key of the last row returned, so
// a late page costs no more than the first.
package page

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
)

// MaxLimit is the largest page, and the default.
const MaxLimit = 100

const checksumBytes = 9

// Request asks for one page.
type Request struct {
	Cursor string `query:"cursor" doc:"next_cursor of the page before."`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"100"`
}

// Page is part of a list.
type Page[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

// Position is a row's place in a list that is ordered by a time and then a unique key, or first by a score.
type Position struct {
	Score int `json:",omitzero"`
	At    time.Time
	Key   string
}

// Window is a validated request for one page of one list.
type Window struct {
	Ascending bool
	After     *Position
	limit     int
	list      []byte
}

// Open validates the request's cursor. The list arguments identify the list, by its name, owner and
// filters, so that a cursor from another list is refused.
func Open(request Request, list ...any) (*Window, error) {
	identity, err := json.Marshal(list)
	if err != nil {
		return nil, err
	}
	w := &Window{limit: request.Limit, list: identity}
	if w.limit < 1 || w.limit > MaxLimit {
		w.limit = MaxLimit
	}
	if request.Cursor == "" {
		return w, nil
	}
	cursor, err := base64.RawURLEncoding.DecodeString(request.Cursor)
	if err != nil || len(cursor) < checksumBytes ||
		!bytes.Equal(cursor[:checksumBytes], w.checksum(cursor[checksumBytes:])) ||
		json.Unmarshal(cursor[checksumBytes:], &w.After) != nil || w.After == nil || strings.Contains(w.After.Key, "\x00") {
		return nil, fault.InvalidCursor.New("the cursor does not belong to this list and these filters; start again without it")
	}
	return w, nil
}

// First returns a window that selects so many rows, for a read that makes no page.
func First(rows int) *Window { return &Window{limit: rows - 1} }

// checksum ties a cursor to its list. It catches mistakes and needs no secret, because a forged
// cursor can only move within a list that the caller may already read.
func (w *Window) checksum(position []byte) []byte {
	sum := sha256.Sum256(bytes.Join([][]byte{w.list, position}, nil))
	return sum[:checksumBytes:checksumBytes]
}

// Rows returns how many rows to fetch: one more than the page, to learn whether another follows.
func (w *Window) Rows() int { return w.limit + 1 }

// Shorten ends the page after so many rows at most.
func (w *Window) Shorten(rows int) { w.limit = min(w.limit, rows) }

// SQL returns the cursor's condition and the ORDER BY and LIMIT clauses, to append to a query's WHERE
// conditions.
func (w *Window) SQL(args *db.Args, timeColumn, keyColumn string) string {
	if w.After == nil {
		return w.Order(args, timeColumn, keyColumn)
	}
	comparison := "<"
	if w.Ascending {
		comparison = ">"
	}
	return fmt.Sprintf(" AND (%s, %s) %s (%s, %s)", timeColumn, keyColumn, comparison,
		args.Add(w.After.At), args.Add(w.After.Key)) + w.Order(args, timeColumn, keyColumn)
}

// Order returns the ORDER BY and LIMIT clauses alone.
func (w *Window) Order(args *db.Args, timeColumn, keyColumn string) string {
	direction := "DESC"
	if w.Ascending {
		direction = "ASC"
	}
	return fmt.Sprintf(" ORDER BY %s %s, %s %[2]s LIMIT %[4]s", timeColumn, direction, keyColumn, args.Add(w.Rows()))
}

// Cut makes a page of the fetched rows.
func Cut[T any](w *Window, rows []T, position func(T) Position) Page[T] {
	if len(rows) <= w.limit {
		return Page[T]{Items: rows}
	}
	last, _ := json.Marshal(position(rows[w.limit-1])) // a stored time and a string always encode
	cursor := base64.RawURLEncoding.EncodeToString(append(w.checksum(last), last...))
	return Page[T]{Items: rows[:w.limit], NextCursor: &cursor}
}

// Map converts a page's items.
func Map[T, V any](p Page[T], convert func(T) V) Page[V] {
	return Page[V]{Items: each.Map(p.Items, convert), NextCursor: p.NextCursor}
}

// Newest returns one page of what a query selects, newest first. The query ends with its conditions,
// and the list is ordered by a time column and then a unique one.
func Newest[T any](ctx context.Context, q db.Querier, request Request, scan func(db.Row) (T, error), timeColumn, keyColumn, query string, args ...any) (Page[T], error) {
	w, err := Open(request, query, args)
	if err != nil {
		return Page[T]{}, err
	}
	query = "SELECT " + timeColumn + ", " + keyColumn + "," + strings.TrimPrefix(query, "SELECT") + w.SQL((*db.Args)(&args), timeColumn, keyColumn)
	var positions []Position
	rows, err := db.All(ctx, q, func(row db.Row) (T, error) {
		var at Position
		item, err := scan(row.After(&at.At, &at.Key))
		positions = append(positions, at)
		return item, err
	}, query, args...)
	return Cut(w, rows, func(T) Position { return positions[w.limit-1] }), err
}

// Each visits every item of a list, a page at a time, until there is an error.
func Each[T any](list func(Request) (Page[T], error), visit func(T) error) error {
	for cursor := new(""); cursor != nil; {
		listed, err := list(Request{Cursor: *cursor})
		for i := 0; i < len(listed.Items) && err == nil; i++ {
			err = visit(listed.Items[i])
		}
		if err != nil {
			return err
		}
		cursor = listed.NextCursor
	}
	return nil
}

// All returns every item of a list.
func All[T any](list func(Request) (Page[T], error)) (all []T, err error) {
	err = Each(list, func(item T) error {
		all = append(all, item)
		return nil
	})
	return all, err
}

// Period filters a list by a time range.
type Period struct {
	Since string `query:"since" doc:"An RFC 3339 time, included."`
	Until string `query:"until" doc:"An RFC 3339 time, excluded."`
}

// ParseTime reads the value of a filter that takes a time.
func ParseTime(name, text string) (time.Time, error) {
	// An offset's + that was not escaped in the URL arrives as a space.
	at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(text), " ", "+")))
	if err != nil {
		return at, fault.InvalidFilter.New("%s must be a time with an offset, like 2030-01-31T09:00:00Z", name)
	}
	return at, nil
}

// Bounds returns the range in Unix microseconds. An end that is open is the least or the greatest number.
func (p Period) Bounds() (since, until int64, err error) {
	read := func(name, text string, open int64) int64 {
		if text == "" {
			return open
		}
		at, invalid := ParseTime(name, text)
		err = cmp.Or(err, invalid)
		return at.UnixMicro()
	}
	since, until = read("since", p.Since, math.MinInt64), read("until", p.Until, math.MaxInt64)
	if err == nil && since >= until {
		err = fault.InvalidFilter.New("since must be before until")
	}
	return since, until, err
}

// SQL returns the range as conditions on a time column. Each begins with AND.
func (p Period) SQL(args *db.Args, column string) (sql string, err error) {
	since, until, err := p.Bounds()
	if p.Since != "" {
		sql += " AND " + column + " >= " + args.Add(since)
	}
	if p.Until != "" {
		sql += " AND " + column + " < " + args.Add(until)
	}
	return sql, err
}
