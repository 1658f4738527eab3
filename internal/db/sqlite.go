package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
)

const (
	sqliteFile    = "postmeter.db"
	sqliteReaders = 4
	sqlitePragmas = "_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)"
	// secure_delete overwrites what is deleted, which would otherwise linger in free pages.
	writerPragmas = "&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(1)&_pragma=secure_delete(1)" +
		"&_pragma=journal_size_limit(20971520)&_pragma=cache_size(-16384)&_pragma=wal_autocheckpoint(4096)&_pragma=temp_store(MEMORY)"
	readerPragmas = "&_pragma=query_only(1)"
)

// sqliteEngine has one writing connection, so row and name locks need no counterpart. It never runs
// ANALYZE: without statistics a statement has one plan, whatever the tables once held.
type sqliteEngine struct {
	folderLock *flock.Flock
	readers    *sql.DB
	reads      *statementCache
	writers    *sql.DB
	writer     *sql.Conn
	writes     *statementCache
	writerTurn chan struct{}
	// checkpointer works beside the writer, and is woken by committed.
	checkpointer *sql.Conn
	committed    chan struct{}
	// freePages is how many the file had when shrink last looked.
	freePages int64
}

// sqliteURL names a file, with the settings that every connection has.
func sqliteURL(path string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: sqlitePragmas}).String()
}

func openSQLite(ctx context.Context, dir string, tally *tally, room *reserve) (*sqliteEngine, error) {
	_, _ = sqlite.Fdatasync(true) // as SQLite's own builds do; where there is none, it syncs as before
	path, lock, err := claimFolder(dir)
	if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", dir, err)
	}
	_ = room.tend() // On a full disk even opening needs the reserve. A chore tries again whatever fails.
	e := &sqliteEngine{folderLock: lock, writerTurn: make(chan struct{}, 1), committed: make(chan struct{}, 1)}
	if err = markIfBackup(ctx, path); err == nil {
		err = startFile(ctx, path)
	}
	if err == nil {
		e.writers, err = sql.Open("sqlite", sqliteURL(path)+writerPragmas)
	}
	if err == nil {
		e.readers, err = sql.Open("sqlite", sqliteURL(path)+readerPragmas)
	}
	if err == nil {
		e.writer, err = e.writers.Conn(ctx)
	}
	if err == nil {
		e.checkpointer, err = e.writers.Conn(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), lock.Close())
	}
	e.writers.SetMaxIdleConns(0)
	e.readers.SetMaxOpenConns(sqliteReaders)
	e.readers.SetMaxIdleConns(sqliteReaders)
	e.reads = &statementCache{prepare: e.readers.PrepareContext, tally: tally}
	e.writes = &statementCache{prepare: e.writer.PrepareContext, tally: tally}
	return e, nil
}

// claimFolder creates the folder and the database file, private to the user, and locks out other servers.
func claimFolder(dir string) (string, *flock.Flock, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(dir, "server.lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return "", nil, err
	case !locked:
		return "", nil, errors.New("another server is already using it; stop that one, " +
			"choose another --data, or share a PostgreSQL with --database-url")
	}
	path := filepath.Join(dir, sqliteFile)
	// SQLite gives its journal files the mode of this one.
	file, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_RDWR, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return path, lock, nil
}

func (*sqliteEngine) connections() int { return sqliteReaders }

func (e *sqliteEngine) close() error {
	e.writerTurn <- struct{}{}
	return errors.Join(e.reads.close(), e.readers.Close(),
		e.checkpointer.Close(), e.writes.close(), e.writer.Close(), e.writers.Close(), e.folderLock.Close())
}

func (e *sqliteEngine) query(ctx context.Context, s statement) error {
	ctx, cancel := withCallTimeout(ctx)
	defer cancel()
	if s.interruptible = true; ctx.Value(scanningKey{}) != nil {
		s.sql = `WITH found AS MATERIALIZED (` + s.sql + `) SELECT * FROM found`
	}
	err := e.reads.run(ctx, s)
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &Unavailable{TimedOut, ctx.Err()}
	}
	return ctx.Err()
}

func (e *sqliteEngine) begin(ctx context.Context) (transaction, error) {
	waiting, cancel := withCallTimeout(ctx)
	defer cancel()
	select {
	case e.writerTurn <- struct{}{}:
	case <-waiting.Done():
		return nil, &Unavailable{TimedOut, waiting.Err()}
	}
	if err := e.writes.run(ctx, statement{sql: "BEGIN IMMEDIATE"}); err != nil {
		<-e.writerTurn
		return nil, err
	}
	return &sqliteTx{engine: e}, nil
}

type sqliteTx struct {
	engine             *sqliteEngine
	changed, committed bool
}

func (*sqliteTx) exclusive() bool { return true }

func (tx *sqliteTx) run(ctx context.Context, batch []statement) error {
	for _, s := range batch {
		tx.changed = tx.changed || !strings.HasPrefix(s.sql, "SELECT") && s.sql != "COMMIT"
		if err := tx.engine.writes.run(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (tx *sqliteTx) commit(ctx context.Context, batch []statement) error {
	err := tx.run(ctx, append(batch, statement{sql: "COMMIT"}))
	if tx.committed = err == nil; tx.committed && tx.changed {
		tx.engine.writes.tally.commits.Add(1)
		nudge(tx.engine.committed)
	}
	return err
}

func (tx *sqliteTx) end(ctx context.Context) {
	if !tx.committed {
		// This fails only if SQLite has rolled back by itself, as it does on a full disk.
		_ = tx.engine.writes.run(ctx, statement{sql: "ROLLBACK"})
	}
	<-tx.engine.writerTurn
}
