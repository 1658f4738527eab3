package db

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
)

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
