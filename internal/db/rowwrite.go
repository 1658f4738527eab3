package db

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// PostgreSQL spends more on starting a statement than on a row, so the requests of a group commit
// share their statements as well as their transaction.

// RowWrite is a statement that writes one row: either INSERT ... VALUES (...) with an optional
// ON CONFLICT, or UPDATE ... WHERE column = $1. It reads no other row, and only a time may be null.
type RowWrite struct {
	sql, table string
	// bulk is the same for PostgreSQL with an array for each parameter, made when it is first needed.
	bulk     string
	makeBulk sync.Once
}

var (
	insertShape = regexp.MustCompile(`(?s)^(INSERT INTO (\w+) .*?)VALUES \((.*?)\)(\s+ON CONFLICT .*)?$`)
	updateShape = regexp.MustCompile(`(?s)^(UPDATE (\w+) .*?)\s+WHERE (\w+) = \$1$`)
	parameter   = regexp.MustCompile(`\$(\d+)`)
)

// MustRowWrite panics if sql has neither shape.
func MustRowWrite(sql string) *RowWrite {
	for _, shape := range []*regexp.Regexp{insertShape, updateShape} {
		if parts := shape.FindStringSubmatch(sql); parts != nil {
			return &RowWrite{sql: sql, table: parts[2]}
		}
	}
	panic("not the write of one row: " + sql)
}

type rowName struct{ table, key string }

// WriteRow queues a write of the row that key stands for. It may be sent together with an earlier
// use of w, so it can overtake WriteRow's other rows, but never the same row, a read or an Exec.
func (tx *Tx) WriteRow(w *RowWrite, key string, args ...any) {
	tx.writes++
	row := rowName{w.table, key}
	if _, again := tx.rowsWritten[row]; again || tx.openWrites == nil {
		tx.endSharing()
		tx.openWrites, tx.rowsWritten = map[*RowWrite]int{}, map[rowName]struct{}{}
	}
	tx.rowsWritten[row] = struct{}{}
	place, open := tx.openWrites[w]
	if !open {
		place, tx.openWrites[w] = len(tx.queued), len(tx.queued)
		tx.queued = append(tx.queued, statement{sql: w.sql, write: w})
	}
	tx.queued[place].rows = append(tx.queued[place].rows, storable(args))
}

// asArrays returns the one statement that writes all of the rows on PostgreSQL.
func (w *RowWrite) asArrays(rows [][]any) (sql string, args []any) {
	if len(rows) == 1 {
		return w.sql, rows[0]
	}
	args, types := make([]any, len(rows[0])), make([]string, len(rows[0]))
	for i, first := range rows[0] {
		switch first.(type) {
		case string:
			args[i], types[i] = columnOf[string](rows, i), "text"
		case []byte:
			args[i], types[i] = columnOf[[]byte](rows, i), "bytea"
		case bool:
			args[i], types[i] = columnOf[bool](rows, i), "boolean"
		default:
			args[i], types[i] = columnOf[any](rows, i), "bigint"
		}
	}
	w.makeBulk.Do(func() { w.bulk = bulkSQL(w.sql, types) })
	return w.bulk, args
}

func columnOf[T any](rows [][]any, i int) []T {
	column := make([]T, len(rows))
	for r, row := range rows {
		if row[i] != nil {
			column[r] = row[i].(T)
		}
	}
	return column
}

func bulkSQL(sql string, types []string) string {
	arrays, names := make([]string, len(types)), make([]string, len(types))
	for i, kind := range types {
		arrays[i], names[i] = fmt.Sprintf("$%d::%s[]", i+1, kind), fmt.Sprintf("p%d", i+1)
	}
	if parts := insertShape.FindStringSubmatch(sql); parts != nil {
		return fmt.Sprintf("%sSELECT %s FROM unnest(%s) AS given (%s)%s",
			parts[1], parameter.ReplaceAllString(parts[3], "p$1"), strings.Join(arrays, ", "), strings.Join(names, ", "), parts[4])
	}
	// A join with the arrays could be planned, while the table is small, as a reading of all of it.
	parts := updateShape.FindStringSubmatch(sql)
	return parameter.ReplaceAllStringFunc(parts[1], func(placeholder string) string {
		n, _ := strconv.Atoi(placeholder[1:]) // the pattern matched digits
		return fmt.Sprintf("(%s)[array_position(%s, %s)]", arrays[n-1], arrays[0], parts[3])
	}) + fmt.Sprintf(" WHERE %s = ANY(%s)", parts[3], arrays[0])
}
