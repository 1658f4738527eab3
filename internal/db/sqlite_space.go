package db

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"time"
)

const (
	// checkpointPages is how many pages may wait in the write-ahead log before they are copied into the file.
	checkpointPages = 512
	// A file shrinks once shrinkFromPages of it are free, which is 4 MiB, and at least a tenth. It does
	// so by shrinkPages at a time, so that other writes come in between.
	shrinkFromPages = 1024
	shrinkPages     = "64"
	// truncateLog waits only briefly for readers, since no write goes on meanwhile.
	truncateLog = `PRAGMA busy_timeout = 20; PRAGMA wal_checkpoint(TRUNCATE)`
)

// startFile gives an empty file the maps that SQLite needs to shrink it, which it can add only at first.
func startFile(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() > 0 {
		return err
	}
	return execOnFile(ctx, path, `PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`)
}

// allowShrinking rebuilds a file of format 1 with those maps. That takes
// room for a copy, so a failure is only logged, and the next start tries again.
func (d *DB) allowShrinking(ctx context.Context, log *slog.Logger) {
	mode, err := One(ctx, d, Column[int], `PRAGMA auto_vacuum`)
	if err == nil && mode == 0 {
		log.Info("rebuilding the database's file, so that it can shrink")
		err = d.Scrub(ctx, log, nil)
	}
	if err != nil {
		log.Warn("the database's file could not be rebuilt, so it will not shrink; the next start tries again", "error", err)
	}
}

// checkpoint waits for a commit, and then copies the write-ahead log into the file if enough has gathered.
// Left to SQLite, some commit would do that while every other write waited.
func (e *sqliteEngine) checkpoint(ctx context.Context) error {
	select {
	case <-e.committed:
	case <-ctx.Done():
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	var busy, logged, copied int
	err := e.checkpointer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(NOOP)`).Scan(&busy, &logged, &copied)
	if err == nil && logged-copied >= checkpointPages {
		_, err = e.checkpointer.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)
	}
	return classifySQLite(err)
}

// shrink gives the file's free pages back to the file system.
func (d *DB) shrink(ctx context.Context, e *sqliteEngine) error {
	var free, all, pageBytes, mode int64
	count := func() error {
		err := Into(ctx, d, []any{&free, &all, &pageBytes, &mode},
			`SELECT freelist_count, page_count, page_size, auto_vacuum FROM pragma_freelist_count, pragma_page_count, pragma_page_size, pragma_auto_vacuum`)
		if mode == 0 {
			d.reserve.reusable.Store(free * pageBytes)
		}
		return err
	}
	if err := count(); err != nil || mode == 0 {
		return err
	}
	purging := free > e.freePages // it then waits, so that the writer is not kept busy by both
	if e.freePages = free; d.RequireRoom() == nil && (purging || free < max(shrinkFromPages, all/10)) {
		return nil
	}
	for free > 0 {
		err := d.Write(ctx, func(tx *Tx) error {
			// It frees one page for each row that is read.
			return tx.Query(ctx, func(Row) error { return nil }, `PRAGMA incremental_vacuum(`+shrinkPages+`)`)
		})
		if err = errors.Join(err, count()); err != nil {
			return err
		}
	}
	// Only a checkpoint cuts the file. This kind also empties the log, unless a reader needs that for long.
	_, err := e.checkpointer.ExecContext(context.WithoutCancel(ctx), truncateLog)
	return classifySQLite(err)
}

// EmptyLog leaves SQLite's write-ahead log without the pages that later commits have replaced. It tries
// for a few seconds, since a reader can need them. PostgreSQL's log is out of reach.
func (d *DB) EmptyLog(ctx context.Context) error {
	e, isSQLite := d.engine.(*sqliteEngine)
	if !isSQLite {
		return nil
	}
	for range 50 {
		var busy, logged, copied int
		err := e.checkpointer.QueryRowContext(ctx, truncateLog).Scan(&busy, &logged, &copied)
		if err != nil || busy == 0 {
			return classifySQLite(err)
		}
		Pause(ctx, 100*time.Millisecond)
	}
	return errors.New("the database is being read, so its write-ahead log could not be emptied")
}

// execOnFile runs statements on a SQLite file that no engine has open.
func execOnFile(ctx context.Context, path, statements string) error {
	handle, err := sql.Open("sqlite", sqliteURL(path))
	if err != nil {
		return err
	}
	_, err = handle.ExecContext(ctx, statements)
	return errors.Join(err, handle.Close())
}
