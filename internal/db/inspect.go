package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrNotInstalled says that no server has ever started on a database.
var ErrNotInstalled = errors.New("no server has started on it yet")

// SchemaMismatch is a database whose schema is not this program's.
type SchemaMismatch struct{ Stored, Known int }

func (e *SchemaMismatch) Error() string {
	if e.Stored == e.Known {
		return fmt.Sprintf("its upgrade to version %d has not finished; 'postmeter serve' resumes it", e.Known)
	}
	fix := "start 'postmeter serve' once to upgrade it"
	if e.Stored > e.Known {
		fix = "run a newer Postmeter"
	}
	return fmt.Sprintf("its schema is version %d and this program's is %d; %s", e.Stored, e.Known, fix)
}

// Inspect opens an installation for reading, beside any server. It creates and migrates nothing.
func Inspect(ctx context.Context, cfg Config) (*DB, error) {
	d := &DB{Signals: newSignals(), onPostgres: cfg.URL != ""}
	var err error
	hasSchema := `SELECT COUNT(*) > 0 FROM sqlite_schema WHERE name = 'installation'`
	if d.onPostgres {
		d.engine, err = openPostgres(ctx, cfg, &d.tally, nil)
		hasSchema = `SELECT to_regclass('installation') IS NOT NULL`
	} else {
		d.engine, err = inspectSQLite(cfg.Dir)
	}
	if err != nil {
		return nil, err
	}
	if err := d.checkInstalled(ctx, hasSchema, len(cfg.Schema)); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *DB) checkInstalled(ctx context.Context, hasSchema string, known int) error {
	for _, question := range []string{hasSchema, `SELECT COUNT(*) > 0 FROM installation`} {
		switch yes, err := One(ctx, d, Column[bool], question); {
		case err != nil:
			return err
		case !yes:
			return ErrNotInstalled
		}
	}
	stored, err := storedVersion(ctx, d)
	if err != nil {
		return err
	}
	if stored == known {
		if at, err := storedPosition(ctx, d); err != nil || at.complete {
			return err
		}
	}
	return &SchemaMismatch{Stored: stored, Known: known}
}

// sqliteReader is an engine without the writer, and so without the folder's lock.
type sqliteReader struct{ *sqliteEngine }

func inspectSQLite(dir string) (sqliteReader, error) {
	handle, err := readSQLite(filepath.Join(dir, sqliteFile))
	if err != nil {
		return sqliteReader{}, err
	}
	return sqliteReader{&sqliteEngine{readers: handle, reads: &statementCache{prepare: handle.PrepareContext, tally: &tally{}}}}, nil
}

func (sqliteReader) begin(context.Context) (transaction, error) {
	return nil, &Unavailable{ReadOnly, errors.New("it was opened for reading")}
}

func (r sqliteReader) close() error { return errors.Join(r.reads.close(), r.readers.Close()) }

// readSQLite opens a file that must exist, read-only.
func readSQLite(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist: %w", path, ErrNotInstalled)
	} else if err != nil {
		return nil, err
	}
	return sql.Open("sqlite", sqliteURL(path)+"&mode=ro")
}
