// Package rig runs real Postmeter servers for tests, with everything round them on loopback: a
// relay, a DNS server, PostgreSQL, and a clock that can be shifted.
package rig

import (
	"database/sql"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the test's own way into the database
	_ "modernc.org/sqlite"             // likewise

	"github.com/postmeter/postmeter/internal/app"
	"github.com/postmeter/postmeter/internal/mail/extract"
	"github.com/postmeter/postmeter/test/dbtest"
	"github.com/postmeter/postmeter/test/process"
)

const (
	asProgram = "RIG_RUN_AS_POSTMETER"
	// AdminKey is the operator's key of every gateway.
	AdminKey = "pm_admin_0000000000000000000000000000000000000000000000000000000000000000"
	// Shared is the shared domain.
	Shared = "agents.localhost"
	// Hostname is the name that MX records must give.
	Hostname = "mx.postmeter.test"
)

// Main is the TestMain of a package that uses the rig. The test binary doubles as the program, so
// that its processes share the tests' build, race detector included.
func Main(m *testing.M) {
	if os.Getenv(asProgram) != "" || extract.IsWorker() {
		os.Exit(app.Main(os.Args[1:], os.Stdout, os.Stderr))
	}
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "POSTMETER_") {
			_ = os.Unsetenv(name) // The developer's own settings must not reach the servers.
		}
	}
	debug.SetGCPercent(300)
	// Tests mostly wait for their servers, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "10")
	flag.Parse()
	chooseShortTests()
	if err := trustOneCertificate(); err != nil {
		log.Fatal(err)
	}
	code := dbtest.Run(m)
	_ = os.RemoveAll(trustedDir)
	os.Exit(code)
}

// Missing skips a test that needs a program which is not installed. Under CI that is a failure.
func Missing(t testing.TB, what string) {
	t.Helper()
	process.Missing(t, what)
}

// Options vary a gateway.
type Options struct {
	NoRelay bool
	Relay   RelayOptions
	Flags   []string
	Servers int // on PostgreSQL; 2 if zero
	// Processes makes each server a process of its own, which a test can kill or freeze.
	Processes bool
	// Pool is each server's number of connections to PostgreSQL. Unless servers are processes, the default is small.
	Pool int
	// Cluster replaces the PostgreSQL that tests share.
	Cluster *Postgres
	// Hosts replaces the cluster's address in the database's URL.
	Hosts string
	// Proxied puts a Proxy between the servers and PostgreSQL.
	Proxied bool
	// Unstarted leaves starting the servers to the test, on a database that has no schema yet.
	Unstarted bool
	// NoSecretKey leaves out the --secret-key that PostgreSQL's servers get if Flags allow the rig's mailboxes.
	NoSecretKey bool
	// Stripe has the servers report to a stand-in for Stripe.
	Stripe bool
}

// Gateway is one installation: a database, its servers and their surroundings.
type Gateway struct {
	T        *testing.T
	Postgres bool
	Servers  []*Server
	Relay    *Relay
	DNS      *DNS
	Proxy    *Proxy
	Stripe   *Stripe
	DB       *sql.DB
	// DataDir is set on SQLite, and DatabaseURL on PostgreSQL.
	DataDir, DatabaseURL string
	Admin                Client

	turn   atomic.Int64
	serial atomic.Int64
}

// Each runs a test on SQLite, and across several servers on PostgreSQL.
func Each(t *testing.T, options Options, test func(*testing.T, *Gateway)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, OnSQLite(t, options))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, OnPostgres(t, options))
	})
}

// OnSQLite starts a gateway of one server.
func OnSQLite(t *testing.T, options Options) *Gateway {
	g := &Gateway{T: t, DataDir: filepath.Join(t.TempDir(), "data")}
	if !options.Unstarted {
		dbtest.MigratedSQLite(t, g.DataDir)
	}
	g.openDB("sqlite", "file:"+filepath.Join(g.DataDir, "postmeter.db")+"?_pragma=busy_timeout(30000)")
	return g.start(options, 1, "--data", g.DataDir)
}

// OnPostgres starts a gateway of several servers on a database of its own.
func OnPostgres(t *testing.T, options Options) *Gateway {
	cluster := options.Cluster
	if cluster == nil {
		cluster = dbtest.SharedPostgres(t)
	}
	g := &Gateway{T: t, Postgres: true}
	var url string
	if options.Unstarted || options.Cluster != nil {
		url = cluster.NewDatabase(t)
	} else {
		url = dbtest.MigratedPostgres(t)
	}
	if options.Hosts != "" {
		url = strings.Replace(url, cluster.Addr, options.Hosts, 1)
	}
	g.DatabaseURL = url
	g.openDB("pgx", url+"&target_session_attrs=primary")
	if options.Proxied {
		g.Proxy = newProxy(t, cluster.Addr)
		url = strings.Replace(url, cluster.Addr, g.Proxy.Addr, 1)
	}
	if options.Pool == 0 && !options.Processes {
		options.Pool = 3 // Each connection plans each statement anew, which is most of what a short test costs.
	}
	if options.Pool > 0 {
		url += fmt.Sprintf("&pool_max_conns=%d", options.Pool)
	}
	if options.Servers == 0 {
		options.Servers = 2
	}
	return g.start(options, options.Servers, "--database-url", url)
}

func (g *Gateway) openDB(driver, name string) {
	var err error
	g.DB, err = sql.Open(driver, name)
	Check(g.T, err)
	g.T.Cleanup(func() { _ = g.DB.Close() })
}

func (g *Gateway) start(options Options, servers int, storage ...string) *Gateway {
	g.Admin, g.DNS = g.As(AdminKey), newDNS(g.T)
	flags := append(storage, "--dns", g.DNS.Addr, "--admin-key", AdminKey, "--hostname", Hostname) //nolint:gocritic // storage is ours
	if !options.NoRelay {
		g.Relay = newRelay(g.T, options.Relay)
		flags = append(flags, "--relay", g.Relay.URL)
	}
	if g.Postgres && !options.NoSecretKey && slices.Contains(options.Flags, "--allow-private-mailboxes") {
		flags = append(flags, "--secret-key", "the key that mailboxes need on PostgreSQL")
	}
	if options.Stripe {
		g.Stripe = NewStripe(g)
		flags = append(flags, g.Stripe.Flags()...)
	}
	for range servers {
		s := NewServer(g.T, nil, append(flags, options.Flags...)...)
		s.isProcess = options.Processes
		g.Servers = append(g.Servers, s)
	}
	if !options.Unstarted {
		g.StartAll()
		g.T.Cleanup(g.checkBooks)
	}
	return g
}

// StartAll starts every server at the same moment.
func (g *Gateway) StartAll() {
	for _, s := range g.Servers {
		s.Launch()
	}
	for _, s := range g.Servers {
		s.AwaitReady()
	}
}

// checkBooks ends every test: whatever it did, the audit balances.
func (g *Gateway) checkBooks() {
	if !g.T.Failed() {
		g.Admin.Get("/admin/v1/audit").Want(200).Is("drift", []any{}).Is("ok", true)
	}
}

// next spreads calls over the servers that are running.
func (g *Gateway) next() *Server {
	for range g.Servers {
		if s := g.Servers[int(g.turn.Add(1))%len(g.Servers)]; s.Running() {
			return s
		}
	}
	return g.Servers[0]
}

// Unique returns a name that the gateway has not seen.
func (g *Gateway) Unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, g.serial.Add(1)) }

// Log returns what all servers have logged.
func (g *Gateway) Log() string {
	var all strings.Builder
	for _, s := range g.Servers {
		all.WriteString(s.Log())
	}
	return all.String()
}

// Exec changes the database behind the servers' backs.
func (g *Gateway) Exec(query string, args ...any) {
	g.T.Helper()
	_, err := g.DB.Exec(query, args...)
	Check(g.T, err)
}

// Count runs a query that returns one number.
func (g *Gateway) Count(query string, args ...any) (n int) {
	g.T.Helper()
	Check(g.T, g.DB.QueryRow(query, args...).Scan(&n))
	return n
}

// Now returns the time on the gateway's clock.
func (g *Gateway) Now() time.Time {
	return time.UnixMicro(int64(g.Count(`SELECT now FROM clock`))).UTC()
}

// Advance moves the clock of every server.
func (g *Gateway) Advance(by time.Duration) {
	g.Exec(`UPDATE clock_shift SET micros = micros + $1`, by.Microseconds())
}

// SetClock moves the clock to a time, from which it runs on.
func (g *Gateway) SetClock(to time.Time) { g.Advance(to.Sub(g.Now())) }

// Freeze stops the clock at a time.
func (g *Gateway) Freeze(at time.Time) {
	g.Exec(fmt.Sprintf(`BEGIN; DROP VIEW clock; CREATE VIEW clock AS SELECT micros AS now FROM clock_shift;
		UPDATE clock_shift SET micros = %d; COMMIT`, at.UnixMicro()))
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition. The deadline only ends a test that has already failed.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); {
		waited := time.Since(began)
		if waited > 90*time.Second {
			t.Fatalf("gave up waiting until %s", what)
		}
		// Asking costs as much as most of the work that is awaited, so a longer wait asks less often.
		time.Sleep(min(10*time.Millisecond+waited/4, 200*time.Millisecond))
	}
}

// Together releases n calls at the same moment and returns their results.
func Together[T any](n int, call func(i int) T) []T { return dbtest.Together(n, call) }
