package db

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// translations turn the portable SQL into SQLite's.
var translations = []struct {
	from *regexp.Regexp
	to   string
}{
	{regexp.MustCompile(`FOR (NO KEY )?UPDATE( SKIP LOCKED)?`), ``},
	{regexp.MustCompile(`= ANY\((\$\d+)\)`), `IN (SELECT value FROM json_each($1))`},
	{regexp.MustCompile(`= ANY\(ARRAY\(`), `IN (SELECT * FROM (`},
	// A bare parameter here has SQLite plan the statement again for every run.
	{regexp.MustCompile(`LIMIT \$\d+`), `$0 + 0`},
}

// statementCache translates and prepares each statement once.
type statementCache struct {
	prepare  func(context.Context, string) (*sql.Stmt, error)
	prepared sync.Map
	tally    *tally
}

type prepared struct {
	*sql.Stmt
	sql string
}

func (c *statementCache) get(ctx context.Context, text string) (*prepared, error) {
	if stmt, ok := c.prepared.Load(text); ok {
		return stmt.(*prepared), nil
	}
	translated := text
	for _, t := range translations {
		translated = t.from.ReplaceAllString(translated, t.to)
	}
	handle, err := c.prepare(ctx, translated)
	if err != nil {
		return nil, err
	}
	stmt := &prepared{handle, translated}
	if first, raced := c.prepared.LoadOrStore(text, stmt); raced {
		return first.(*prepared), stmt.Close()
	}
	return stmt, nil
}

func (c *statementCache) run(ctx context.Context, s statement) (err error) {
	defer func() { err = classifySQLite(err) }()
	// The driver discards a connection that it had to interrupt, and with it the open transaction.
	ctx = context.WithoutCancel(ctx)
	stmt, err := c.get(ctx, s.sql)
	if err != nil {
		return err
	}
	c.tally.ran(stmt.sql, max(len(s.rows), 1))
	for _, row := range s.rows {
		if _, err := stmt.ExecContext(ctx, row...); err != nil {
			return err
		}
	}
	if s.rows != nil {
		return nil
	}
	for i, arg := range s.args {
		if list, ok := arg.([]string); ok {
			s.args[i] = JSON(list).encode()
		}
	}
	if s.each == nil {
		_, err := stmt.ExecContext(ctx, s.args...)
		return err
	}
	rows, err := stmt.QueryContext(ctx, s.args...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		if err := s.each(Row{rows}); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (c *statementCache) close() error {
	var err error
	for _, stmt := range c.prepared.Range {
		err = errors.Join(err, stmt.(*prepared).Close())
	}
	return err
}

func classifySQLite(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return &Unavailable{Locked, err}
	case sqlite3.SQLITE_FULL:
		return &Unavailable{DiskFull, err}
	case sqlite3.SQLITE_READONLY:
		return &Unavailable{ReadOnly, err}
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return &Unavailable{DiskFailure, err}
	}
	return err
}
