// Package db runs one portable SQL on SQLite and PostgreSQL.
//
// Statements are written as for PostgreSQL, with $1 parameters. These forms are translated for
// SQLite: "= ANY($n)" over a []string, "= ANY(ARRAY(query))", "FOR [NO KEY] UPDATE", "SKIP LOCKED",
// "column::json -> 'field'", and what Listed, JoinByIndex and the functions of json.go return.
// Unlike IN, which might become a join, ANY(ARRAY(query)) has PostgreSQL run the query first and then use an index.
// Times are stored as Unix microseconds and are passed and scanned as time.Time.
//
// A write that returns nil is durable. One that returns an error left nothing behind, unless the
// error is an *Unavailable with the cause OutcomeUnknown.
//
// The package runs migrations itself, because they must resume after a kill, even in the middle of a backfill.
package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"reflect"
	"sync"
	"sync/atomic"
	"time"
)

// callTimeout bounds the wait for a connection, and each exchange with the database.
const callTimeout = 15 * time.Second

// ErrNoRows is returned by One when nothing matched.
var ErrNoRows = errors.New("no rows")

// Config chooses the database: PostgreSQL if URL is set, else SQLite in Dir.
type Config struct {
	Dir      string
	URL      string
	Resolver *net.Resolver
	Log      *slog.Logger
	// Schema is every migration, oldest first.
	Schema []Migration
}

// Querier is a DB or a Tx.
type Querier interface {
	Query(ctx context.Context, each func(Row) error, sql string, args ...any) error
}

type statement struct {
	sql  string
	args []any
	each func(Row) error // nil when no rows are wanted
	// rows, if set, has the arguments of several runs, in place of args.
	rows  [][]any
	write *RowWrite
	// interruptible has SQLite stop when the context ends. A transaction would not survive that.
	interruptible bool
}

type engine interface {
	query(ctx context.Context, s statement) error
	begin(ctx context.Context) (transaction, error)
	openSchemaSession(ctx context.Context, log *slog.Logger) (schemaSession, error)
	// connections is how many reads can run at once.
	connections() int
	close() error
}

type transaction interface {
	// exclusive reports whether no other transaction can run beside this one.
	exclusive() bool
	run(ctx context.Context, batch []statement) error
	commit(ctx context.Context, batch []statement) error
	// end rolls back whatever is uncommitted and gives up the connection.
	end(ctx context.Context)
}

// DB is an open, migrated database.
type DB struct {
	*Signals
	engine     engine
	onPostgres bool
	lookups    sync.Map // from each *Lookup to its readers
	tally      tally
	probe      writeProbe
	reserve    *reserve // nil unless it writes to SQLite
	// stopChores is nil if it was opened for inspection.
	stopChores func()
	chores     sync.WaitGroup
}

// Open connects and brings the schema up to date.
func Open(ctx context.Context, cfg Config) (*DB, error) {
	d := &DB{Signals: newSignals(), onPostgres: cfg.URL != ""}
	var err error
	if d.onPostgres {
		d.engine, err = openPostgres(ctx, cfg, &d.tally, requirePrimary)
	} else {
		d.reserve = &reserve{dir: cfg.Dir, log: cfg.Log}
		d.engine, err = openSQLite(ctx, cfg.Dir, &d.tally, d.reserve)
	}
	if err != nil {
		return nil, err
	}
	if name := networkFileSystem(cfg.Dir); name != "" && !d.onPostgres {
		cfg.Log.Warn("the data folder is on a network file system, where SQLite's locks and syncs can fail and corrupt it; "+
			"move it to a local disk, or use --database-url", "file_system", name)
	}
	if err := d.migrate(ctx, cfg.Schema, cfg.Log); err != nil {
		return nil, errors.Join(fmt.Errorf("migrate the database: %w", err), d.Close())
	}
	if !d.onPostgres {
		d.allowShrinking(ctx, cfg.Log)
	}
	d.tally.log = cfg.Log
	ctx, d.stopChores = context.WithCancel(context.WithoutCancel(ctx))
	switch e := d.engine.(type) {
	case *postgresEngine:
		e.relaySignals(ctx, d)
		d.repeat(ctx, time.Minute, e.pruneReceipts)
	case *sqliteEngine:
		d.repeat(ctx, 10*time.Millisecond, e.checkpoint)
		d.repeat(ctx, time.Second, func(ctx context.Context) error { return d.shrink(ctx, e) })
		d.repeat(ctx, time.Second, func(context.Context) error { return d.reserve.tend() })
	}
	return d, nil
}

// repeat runs a chore in the background, with a pause after each run. One that fails is only retried,
// because no result depends on a chore.
func (d *DB) repeat(ctx context.Context, pause time.Duration, chore func(context.Context) error) {
	d.chores.Go(func() {
		for ; ctx.Err() == nil; Pause(ctx, pause) {
			if err := chore(ctx); err != nil && ctx.Err() == nil {
				d.tally.log.Debug("a database chore failed and will be retried", "error", err)
			}
		}
	})
}

// Pause sleeps for so long, or until ctx ends.
func Pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Close releases every connection.
func (d *DB) Close() error {
	if d.stopChores != nil {
		d.stopChores()
		d.chores.Wait()
	}
	return d.engine.close()
}

// Connections is how many reads can run at once.
func (d *DB) Connections() int { return d.engine.connections() }

// Query runs one read-only statement, from one snapshot, and calls each for every row. It stops when ctx
// ends, and after callTimeout.
func (d *DB) Query(ctx context.Context, each func(Row) error, sql string, args ...any) error {
	return d.engine.query(ctx, statement{sql: sql, args: storable(args), each: each})
}

// Exec runs one statement in a transaction of its own.
func (d *DB) Exec(ctx context.Context, sql string, args ...any) error {
	return d.Write(ctx, func(tx *Tx) error {
		tx.Exec(sql, args...)
		return nil
	})
}

type timeoutKey struct{}

// WithLongTimeout lets the statements under ctx run for minutes, for work that reads whole tables.
func WithLongTimeout(ctx context.Context) context.Context {
	return context.WithValue(ctx, timeoutKey{}, 10*time.Minute)
}

type scanningKey struct{}

// Scanning marks the reads under ctx as ones that may search long between two rows. SQLite can be stopped
// only before its first row, so it then finds them all before it gives any.
func Scanning(ctx context.Context) context.Context {
	return context.WithValue(ctx, scanningKey{}, true)
}

type onceKey struct{}

// Once marks the reads under ctx as ones whose SQL a caller has shaped. SQLite does not keep them prepared,
// since there is no end to them. The driver for PostgreSQL keeps only the latest statements anyway.
func Once(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

func withCallTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout, ok := ctx.Value(timeoutKey{}).(time.Duration)
	if !ok {
		timeout = callTimeout
	}
	return context.WithTimeout(ctx, timeout)
}

// All returns every row of a query. The slice is never nil.
func All[T any](ctx context.Context, q Querier, scan func(Row) (T, error), sql string, args ...any) ([]T, error) {
	items := []T{}
	err := q.Query(ctx, func(row Row) error {
		item, err := scan(row)
		items = append(items, item)
		return err
	}, sql, args...)
	return items, err
}

// One returns the first row of a query, or ErrNoRows.
func One[T any](ctx context.Context, q Querier, scan func(Row) (T, error), sql string, args ...any) (none T, err error) {
	items, err := All(ctx, q, scan, sql, args...)
	if err != nil || len(items) == 0 {
		return none, cmp.Or(err, ErrNoRows)
	}
	return items[0], nil
}

// Into scans the one row of a query into variables, or returns ErrNoRows.
func Into(ctx context.Context, q Querier, targets []any, sql string, args ...any) error {
	_, err := One(ctx, q, func(row Row) (struct{}, error) { return struct{}{}, row.Scan(targets...) }, sql, args...)
	return err
}

// Column scans a row of one column.
func Column[T any](row Row) (T, error) {
	var value T
	err := row.Scan(&value)
	return value, err
}

// Fields scans a row into a struct's exported fields, which must be in the order of the columns. Those of an
// embedded struct count as its own.
func Fields[T any](row Row) (value T, err error) {
	var targets []any
	whole := reflect.ValueOf(&value).Elem()
	for _, field := range reflect.VisibleFields(whole.Type()) {
		if !field.Anonymous && field.IsExported() {
			targets = append(targets, whole.FieldByIndex(field.Index).Addr().Interface())
		}
	}
	err = row.Scan(targets...)
	return value, err
}

// Now reads the database's clock, which every period, lease and expiry follows.
func Now(ctx context.Context, q Querier) (time.Time, error) {
	return One(ctx, q, Column[time.Time], `SELECT now FROM clock`)
}

// tally counts what is asked of the database. At debug level it logs each statement, without its
// values, the first time that it runs, so that its plan can be looked at.
type tally struct {
	statements, commits atomic.Int64
	log                 *slog.Logger // nil for none
	logged              sync.Map
}

func (t *tally) ran(sql string, times int) {
	t.statements.Add(int64(times))
	if t.log == nil || !t.log.Enabled(context.Background(), slog.LevelDebug) {
		return
	}
	if _, again := t.logged.LoadOrStore(sql, true); !again {
		t.log.Debug("new statement", "sql", sql)
	}
}

// Tally returns how many statements have been run and how many writing transactions committed.
func (d *DB) Tally() (statements, commits int64) {
	return d.tally.statements.Load(), d.tally.commits.Load()
}
