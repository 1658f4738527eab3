package db_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // for a session that is not the program's

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/db/migrations"
	"github.com/postmeter/postmeter/test/dbtest"
	"github.com/postmeter/postmeter/test/process"
)

// extended returns the settings with one more migration.
func extended(cfg db.Config, steps ...db.Step) db.Config {
	cfg.Schema = append(slices.Clone(cfg.Schema), steps)
	return cfg
}

func logged(cfg db.Config) (db.Config, *process.Output) {
	log := &process.Output{}
	cfg.Log = slog.New(slog.NewTextHandler(log, nil))
	return cfg, log
}

// upgrade opens a database and closes it again.
func upgrade(t *testing.T, cfg db.Config) error {
	d, err := db.Open(t.Context(), cfg)
	if err != nil {
		return err
	}
	return d.Close()
}

// outsider connects as another program would. On SQLite it does not enforce foreign keys.
func outsider(t *testing.T, cfg db.Config) *sql.DB {
	driver, name := "pgx", cfg.URL
	if cfg.URL == "" {
		driver, name = "sqlite", filepath.Join(cfg.Dir, "postmeter.db")
	}
	handle, err := sql.Open(driver, name)
	dbtest.Check(t, err)
	t.Cleanup(func() { dbtest.Check(t, handle.Close()) })
	return handle
}

// migrate gives an empty database its schema. SQLite's current one is copied, since the race detector makes its migrations slow.
func migrate(t *testing.T, cfg db.Config) {
	t.Helper()
	if cfg.URL == "" && len(cfg.Schema) == len(migrations.All()) {
		dbtest.MigratedSQLite(t, cfg.Dir)
		return
	}
	dbtest.Check(t, upgrade(t, cfg))
}

// install migrates a database, and then has an outsider run a script on it.
func install(t *testing.T, cfg db.Config, script string) {
	t.Helper()
	migrate(t, cfg)
	_, err := outsider(t, cfg).Exec(script)
	dbtest.Check(t, err)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, want one with %q", err, part)
	}
}

const anAgentWithAKey = `
	INSERT INTO accounts (id, email, plan_code, limits, created_at) VALUES ('acct', 'o@example.com', 'default', '{}', 0);
	INSERT INTO agents (id, account_id, email, name, registered_domain, protection, created_at) VALUES ('agent', 'acct', 'a@example.com', '', '', '{}', 0);
	INSERT INTO api_keys (id, hash, prefix, scope, account_id, agent_id, name, created_at) VALUES ('key', 'h', '', 'agent', 'acct', 'agent', '', 0);`

func TestRebuildingATableKeepsTheRowsThatReferToIt(t *testing.T) {
	t.Parallel()
	cfg := dbtest.OnSQLite(t)
	install(t, cfg, anAgentWithAKey)
	d := dbtest.Open(t, extended(cfg, db.Script{SQL: `
		CREATE TABLE new_agents (id TEXT PRIMARY KEY, email TEXT NOT NULL);
		INSERT INTO new_agents SELECT id, email FROM agents;
		DROP TABLE agents;
		ALTER TABLE new_agents RENAME TO agents`}))
	dbtest.Want(t, "keys", dbtest.Strings(t, d, `SELECT id FROM api_keys`), []string{"key"})

	dbtest.Exec(t, d, `DELETE FROM agents`)
	dbtest.Want(t, "keys once their agent is deleted", dbtest.Strings(t, d, `SELECT id FROM api_keys`), []string{})
}

func TestAScriptThatBreaksAForeignKeyIsUndone(t *testing.T) {
	dbtest.EachEmpty(t, func(t *testing.T, cfg db.Config) {
		install(t, cfg, anAgentWithAKey)
		wantError(t, upgrade(t, extended(cfg, db.Script{SQL: `UPDATE agents SET name = 'changed'; DELETE FROM plans`})), "accounts")
		d := dbtest.Open(t, cfg) // the version has not moved either
		dbtest.Want(t, "names", dbtest.Strings(t, d, `SELECT name FROM agents`), []string{""})
	})
}

// SQLite's own shell enforces no foreign keys, so an operator can leave such a row behind.
func TestAnOrphanedRowDoesNotStopAStartThatMigratesNothing(t *testing.T) {
	t.Parallel()
	cfg := dbtest.OnSQLite(t)
	install(t, cfg, anAgentWithAKey+`DELETE FROM agents`)
	dbtest.Check(t, upgrade(t, cfg))
}

var errKilled = errors.New("killed")

// increment adds one to every thing, two at a time. It fails after writing the batch that follows failAfter.
func increment(failAfter string) db.Backfill {
	return db.Backfill{Task: "increment", Rows: `SELECT COUNT(*) FROM things`, Batch: func(ctx context.Context, tx *db.Tx, after string) ([]string, error) {
		ids, err := db.All(ctx, tx, db.Column[string], `SELECT id FROM things WHERE id > $1 ORDER BY id LIMIT 2`, after)
		tx.Exec(`UPDATE things SET n = n + 1 WHERE id = ANY($1)`, ids)
		if err = errors.Join(err, tx.Flush(ctx)); err == nil && after == failAfter {
			err = errKilled
		}
		return ids, err
	}}
}

var fiveThings = db.Script{SQL: createThings + `; INSERT INTO things (id, n) VALUES ('a', 0), ('b', 0), ('c', 0), ('d', 0), ('e', 0)`}

func TestABackfillResumesWhereItStopped(t *testing.T) {
	dbtest.EachEmpty(t, func(t *testing.T, cfg db.Config) {
		inspect := func(cfg db.Config) error {
			d, err := db.Inspect(t.Context(), cfg)
			if err != nil {
				return err
			}
			return d.Close()
		}
		dbtest.Want(t, "an empty database is not installed", errors.Is(inspect(cfg), db.ErrNotInstalled), true)
		install(t, cfg, `INSERT INTO installation (first_account_id, secret, created_at) VALUES ('acct', '', 0)`)
		newer, log := logged(extended(cfg, fiveThings, increment("never")))
		wantError(t, inspect(newer), "start 'postmeter serve' once to upgrade it")

		for _, failAfter := range []string{"", "b", "d"} {
			wantError(t, upgrade(t, extended(cfg, fiveThings, increment(failAfter))), "increment: killed")
			wantError(t, inspect(newer), "has not finished")
		}
		wantError(t, upgrade(t, cfg), "run a newer Postmeter")

		d := dbtest.Open(t, newer)
		dbtest.Want(t, "rows that were done once", dbtest.Count(t, d, `SELECT COUNT(*) FROM things WHERE n = 1`), 5)
		if !strings.Contains(log.String(), "task=increment rows_done=5 rows=5") {
			t.Fatalf("the log lacks the progress:\n%s", log)
		}
		dbtest.Check(t, inspect(newer))
	})
}

func TestAnInterruptedIndexIsBuiltAgain(t *testing.T) {
	dbtest.EachEmpty(t, func(t *testing.T, cfg db.Config) {
		migrate(t, cfg)
		build := db.BuildIndex("things_by_n", `things (n)`)
		interrupted := build
		interrupted.Statements = append(slices.Clone(build.Statements), `SELECT * FROM nowhere`)
		isWhole := `SELECT COUNT(*) FROM sqlite_schema WHERE name = 'things_by_n'`
		if cfg.URL != "" {
			// A concurrent build that fails leaves an invalid index, as one that is killed does.
			interrupted.Statements = []string{`CREATE UNIQUE INDEX CONCURRENTLY things_by_n ON things (n)`}
			isWhole = `SELECT COUNT(*) FROM pg_index WHERE indexrelid = 'things_by_n'::regclass AND indisvalid`
		}
		wantError(t, upgrade(t, extended(cfg, fiveThings, interrupted)), "build the index things_by_n")
		d := dbtest.Open(t, extended(cfg, fiveThings, build))
		dbtest.Want(t, "whole indexes", dbtest.Count(t, d, isWhole), 1)
	})
}

func TestAnUpgradeWaitsForALockAndSaysSo(t *testing.T) {
	dbtest.EachEmpty(t, func(t *testing.T, cfg db.Config) {
		migrate(t, cfg)
		holder, err := outsider(t, cfg).Begin()
		dbtest.Check(t, err)
		defer func() { _ = holder.Rollback() }()
		_, err = holder.Exec(`UPDATE plans SET upgrade_url = 'x'`)
		dbtest.Check(t, err)

		newer, log := logged(extended(cfg, db.Script{SQL: `ALTER TABLE plans ADD COLUMN note TEXT`}))
		done := make(chan error, 1)
		go func() { done <- upgrade(t, newer) }()
		dbtest.Eventually(t, "the upgrade says that it waits", func() bool { return strings.Contains(log.String(), "waiting for a lock") || len(done) > 0 })
		dbtest.Check(t, holder.Commit())
		dbtest.Check(t, <-done)
		dbtest.Want(t, "plans with the new column", dbtest.Count(t, dbtest.Open(t, newer), `SELECT COUNT(*) FROM plans WHERE note IS NULL`), 1)
	})
}

func TestServersThatStartTogetherUpgradeOnce(t *testing.T) {
	t.Parallel()
	cfg := dbtest.OnPostgres(t)
	dbtest.Check(t, upgrade(t, cfg))
	// The pause has the others waiting for their turn by the time the index is built.
	pause := db.Script{SQL: `SELECT pg_sleep(0.2)`}
	cfg, log := logged(extended(cfg, fiveThings, pause, db.BuildIndex("things_by_n", `things (n)`), increment("never")))
	dbtest.Check(t, errors.Join(dbtest.Together(3, func(int) error { return upgrade(t, cfg) })...))
	dbtest.Want(t, "builds of the index", strings.Count(log.String(), "build the index"), 1)
	dbtest.Want(t, "rows that were done once", dbtest.Count(t, dbtest.Open(t, cfg), `SELECT COUNT(*) FROM things WHERE n = 1`), 5)
}
