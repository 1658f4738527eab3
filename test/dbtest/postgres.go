package dbtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/postmeter/postmeter/test/process"
)

// ErrNoPostgres says that PostgreSQL's server programs are not installed.
var ErrNoPostgres = errors.New("PostgreSQL is not installed")

// Postgres is a throwaway cluster on loopback.
type Postgres struct {
	Addr string

	bin, dir string
	settings []string
	// tablespace is the clause that puts a new database elsewhere than in dir.
	tablespace string
	owner      *syscall.Credential // PostgreSQL refuses to run as root
	cmd        *exec.Cmd
	exited     chan struct{}
	log        process.Output
	databases  atomic.Int64
}

var shared struct {
	once    sync.Once
	cluster *Postgres
	err     error
}

// SharedPostgres returns the cluster that a package's tests share. Main stops it.
func SharedPostgres(t testing.TB) *Postgres {
	shared.once.Do(func() {
		shared.cluster, shared.err = StartPostgres("fsync=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0", "autovacuum=off", "max_connections=400")
	})
	checkPostgres(t, shared.err)
	return shared.cluster
}

// Main is the TestMain of a package that uses the shared cluster.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run runs the tests, stops the shared cluster, and returns the exit code.
func Run(m *testing.M) int {
	code := m.Run()
	if shared.cluster != nil {
		shared.cluster.Remove()
	}
	return code
}

// OwnPostgres starts a cluster that the test may crash.
func OwnPostgres(t testing.TB) *Postgres {
	cluster, err := StartPostgres()
	checkPostgres(t, err)
	t.Cleanup(cluster.Remove)
	return cluster
}

func checkPostgres(t testing.TB, err error) {
	if errors.Is(err, ErrNoPostgres) {
		process.Missing(t, "PostgreSQL")
	}
	Check(t, err)
}

func findPostgres() (string, error) {
	candidates, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // where Debian keeps it
	if onPath, err := exec.LookPath("initdb"); err == nil {
		candidates = append(candidates, onPath)
	}
	if len(candidates) == 0 {
		return "", ErrNoPostgres
	}
	initdb, err := filepath.EvalSymlinks(candidates[len(candidates)-1])
	return filepath.Dir(initdb), err
}

// StartPostgres creates and starts a cluster with settings such as "fsync=off".
func StartPostgres(settings ...string) (p *Postgres, err error) {
	p = &Postgres{settings: settings}
	if p.bin, err = findPostgres(); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp("", "postmeter-postgres-"); err != nil {
		return nil, err
	}
	if err := p.giveToNobody(); err != nil {
		return nil, err
	}
	if out, err := p.command("initdb", "-D", p.dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	if p.Addr, err = process.QuietPort(); err != nil {
		return nil, err
	}
	return p, p.Start()
}

func (p *Postgres) giveToNobody() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(p.dir, uid, gid)
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	process.DieWithParent(cmd.SysProcAttr, syscall.SIGQUIT)
	return cmd
}

// Program returns the path of one of PostgreSQL's programs.
func (p *Postgres) Program(name string) string { return filepath.Join(p.bin, name) }

// Start starts the cluster and waits until it takes connections.
func (p *Postgres) Start() error {
	_, port, _ := net.SplitHostPort(p.Addr)
	args := []string{"-D", p.dir, "-h", "127.0.0.1", "-p", port, "-k", ""}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	cmd, exited := p.command("postgres", args...), make(chan struct{})
	cmd.Stderr = &p.log
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	for deadline := time.Now().Add(90 * time.Second); p.Exec("SELECT 1") != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("PostgreSQL did not start:\n%s", p.log.String())
		}
	}
	return nil
}

// Crash stops the cluster without a checkpoint, so that the next start must recover.
func (p *Postgres) Crash() {
	_ = p.cmd.Process.Signal(syscall.SIGQUIT)
	<-p.exited
}

// Remove stops the cluster and deletes its files.
func (p *Postgres) Remove() {
	p.Crash()
	_ = os.RemoveAll(p.dir)
}

// Log returns what the cluster has logged.
func (p *Postgres) Log() string { return p.log.String() }

// URL returns the address of one of the cluster's databases.
func (p *Postgres) URL(database string) string {
	return "postgres://postgres@" + p.Addr + "/" + database + "?sslmode=disable"
}

// Exec runs a statement in the maintenance database.
func (p *Postgres) Exec(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, p.URL("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// KeepTablesIn makes a folder, in which the tables of new databases then lie. The write-ahead log stays where it is.
func (p *Postgres) KeepTablesIn(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if err == nil && p.owner != nil {
		err = os.Chown(dir, int(p.owner.Uid), int(p.owner.Gid))
	}
	p.tablespace = " TABLESPACE elsewhere"
	return cmp.Or(err, p.Exec("CREATE TABLESPACE elsewhere LOCATION '"+dir+"'"))
}

// NewDatabase creates an empty database and returns its URL.
func (p *Postgres) NewDatabase(t testing.TB) string { return p.newDatabase(t, p.tablespace) }

func (p *Postgres) newDatabase(t testing.TB, options string) string {
	name := fmt.Sprintf("test_%d", p.databases.Add(1))
	Check(t, p.Exec("CREATE DATABASE "+name+options))
	if p == shared.cluster {
		// Files that go before the system has written them out never cost the disk anything.
		t.Cleanup(func() { Check(t, p.Exec("DROP DATABASE "+name+" WITH (FORCE)")) })
	}
	return p.URL(name)
}

// EmptyPostgres returns the URL of an empty database in the shared cluster.
func EmptyPostgres(t testing.TB) string { return SharedPostgres(t).NewDatabase(t) }
