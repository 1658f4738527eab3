package dbtest

import (
	"os"
	"testing"

	"github.com/postmeter/postmeter/test/process"
)

// SynchronousStandby starts a copy of the cluster, which from then on must have each commit before it is acknowledged.
func (p *Postgres) SynchronousStandby(t testing.TB) *Postgres {
	standby := &Postgres{bin: p.bin}
	var err error
	standby.dir, err = os.MkdirTemp("", "postmeter-postgres-")
	Check(t, err)
	Check(t, standby.giveToNobody())
	out, err := standby.command("pg_basebackup", "-d", p.URL("postgres"), "-D", standby.dir, "--write-recovery-conf", "--checkpoint=fast", "--no-sync").CombinedOutput()
	if err != nil {
		t.Fatalf("pg_basebackup: %v\n%s", err, out)
	}
	standby.Addr, err = process.QuietPort()
	Check(t, err)
	Check(t, standby.Start())
	t.Cleanup(standby.Remove)
	Check(t, p.Exec(`ALTER SYSTEM SET synchronous_standby_names = '*'`))
	Check(t, p.Exec(`SELECT pg_reload_conf()`))
	Eventually(t, "the standby is synchronous", func() bool {
		return p.Exec(`SELECT 1 / COUNT(*) FROM pg_stat_replication WHERE sync_state = 'sync'`) == nil
	})
	// A database that is created from now on is on the standby too before anybody connects to it.
	Check(t, p.Exec(`ALTER DATABASE postgres SET synchronous_commit = remote_apply`))
	return standby
}
