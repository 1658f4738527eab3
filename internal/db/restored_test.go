package db_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/test/dbtest"
)

// wantRestored opens a database as a server does, and checks whether that notices a restore. Only one start may.
func wantRestored(t *testing.T, what string, cfg db.Config, want bool) {
	t.Helper()
	for _, want := range []bool{want, false} {
		d, err := db.Open(t.Context(), cfg)
		dbtest.Check(t, err)
		noticed := false
		dbtest.Check(t, d.Recover(t.Context(), func(*db.Tx) error {
			noticed = true
			return nil
		}))
		dbtest.Check(t, d.Close())
		dbtest.Want(t, what+" is taken for a restore", noticed, want)
	}
}

const anInstallation = `INSERT INTO installation (first_account_id, secret, created_at) VALUES ('acct', '', 0)`

func TestASQLiteBackupIsToldFromAMovedFolder(t *testing.T) {
	t.Parallel()
	live := dbtest.OnSQLite(t)
	dbtest.Check(t, upgrade(t, live))
	_, err := outsider(t, live).Exec(anInstallation)
	dbtest.Check(t, err)
	wantRestored(t, "a new database", live, false)

	moved := dbtest.OnSQLite(t)
	dbtest.Check(t, os.CopyFS(moved.Dir, os.DirFS(live.Dir)))
	wantRestored(t, "a moved folder", moved, false)

	backup := dbtest.OnSQLite(t)
	dbtest.Check(t, db.Backup(t.Context(), live.Dir, filepath.Join(backup.Dir, "postmeter.db")))
	wantRestored(t, "a backup", backup, true)

	// Earlier releases wrote their backups with this statement alone.
	earlier := dbtest.OnSQLite(t)
	_, err = outsider(t, live).ExecContext(t.Context(), `VACUUM INTO $1`, filepath.Join(earlier.Dir, "postmeter.db"))
	dbtest.Check(t, err)
	dbtest.Check(t, upgrade(t, earlier)) // a start that gets no further
	wantRestored(t, "an earlier release's backup", earlier, true)
}

// restoreDump restores a dump of one database into a new one.
func restoreDump(t *testing.T, from db.Config, cluster *dbtest.Postgres) db.Config {
	to := from
	to.URL = cluster.NewDatabase(t)
	script, err := exec.CommandContext(t.Context(), cluster.Program("pg_dump"), from.URL).Output()
	dbtest.Check(t, err)
	psql := exec.CommandContext(t.Context(), cluster.Program("psql"), "-X", "-v", "ON_ERROR_STOP=1", to.URL)
	psql.Stdin = bytes.NewReader(script)
	if output, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("psql: %v\n%s", err, output)
	}
	return to
}

func TestADumpIsToldFromAFailoverAndAVacuum(t *testing.T) {
	t.Parallel()
	live, other := dbtest.OnPostgres(t), dbtest.OwnPostgres(t)
	wantRestored(t, "a new database", live, false)
	d := dbtest.Open(t, live)
	dbtest.Check(t, d.Scrub(t.Context(), live.Log, nil))
	wantRestored(t, "VACUUM FULL", live, false)
	wantRestored(t, "a dump in the same cluster", restoreDump(t, live, dbtest.SharedPostgres(t)), true)

	elsewhere := restoreDump(t, live, other)
	wantRestored(t, "a dump in another cluster", elsewhere, true)
	standby := other.SynchronousStandby(t)
	other.Crash()
	dbtest.Check(t, standby.Exec(`SELECT pg_promote()`))
	elsewhere.URL = strings.Replace(elsewhere.URL, other.Addr, standby.Addr, 1)
	dbtest.Check(t, upgrade(t, elsewhere))
	wantRestored(t, "a promoted standby", elsewhere, false)
}

func TestADumpOfAnEarlierFormatIsNoticedUnlessItHasBeenInUse(t *testing.T) {
	t.Parallel()
	current := dbtest.OnPostgres(t)
	earlier := current
	earlier.Schema = current.Schema[:2]
	dbtest.Check(t, upgrade(t, earlier))
	fresh, used := restoreDump(t, earlier, dbtest.SharedPostgres(t)), restoreDump(t, earlier, dbtest.SharedPostgres(t))
	install(t, used, `INSERT INTO events (account_id, number, id, type, agent_email, conversation_id, message_id, webhooks, created_at, data)
		VALUES ('acct', 1, 'evt', 'email.sent', '', '', '', '[]', 0, '{}')`)
	fresh.Schema, used.Schema = current.Schema, current.Schema
	wantRestored(t, "an upgrade", current, false)
	wantRestored(t, "an upgrade of a dump", fresh, true)
	wantRestored(t, "an upgrade long after a restore", used, false)
}
