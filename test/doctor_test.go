package test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

// operate runs an operator's command, which must end with this exit code, and returns all that it wrote.
func operate(t *testing.T, code int, env []string, args ...string) string {
	t.Helper()
	cmd := rig.Command(args...)
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Env, env...)
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%s exited with %d, want %d:\n%s", args[0], got, code, output)
	}
	return string(output)
}

func TestDoctorSaysWhatToFix(t *testing.T) {
	each(t, rig.Options{Servers: 1, Relay: rig.RelayOptions{TLS: "starttls", Auth: "PLAIN", Query: "?tls=required"}}, func(t *testing.T, g *Gateway) {
		server := g.Servers[0]
		args := slices.Concat([]string{"doctor"}, server.Flags)
		wantContains(t, operate(t, 0, server.Env, args...), "ok    database", "ok    audit", "ok    relay")
		wantContains(t, operate(t, 1, trustingNobody(t), args...), "FAIL  relay", "SSL_CERT_FILE")

		account := g.NewAccount(nil)
		account.OwnDomain("customer.test")
		g.Relay.RejectLogins(true)
		g.Exec(`UPDATE meters SET settled = settled + 1 WHERE resource = 'domains'`)
		report := operate(t, 1, server.Env, args...)
		wantContains(t, report, "correct the user and password", "customer.test MX 10 "+rig.Hostname, "._domainkey.customer.test TXT",
			"FAIL  hostname", "FAIL  audit", "/admin/v1/audit/repair", "4 check(s) failed")
		wantLacks(t, report, "s3cr")
		wantEqual(t, "domains looked at", g.Count(`SELECT COUNT(last_checked_at) FROM domains`), 0)

		g.Relay.RejectLogins(false)
		g.Admin.Post("/admin/v1/audit/repair", nil).Want(200)
		g.DNS.MX("customer.test", rig.Hostname)
		g.DNS.A(rig.Hostname, "127.0.0.1")
		wantContains(t, operate(t, 0, server.Env, args...), "ok    domain customer.test")
	})
}

func TestDoctorChecksTheSharedDomain(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{NoRelay: true, Flags: []string{"--shared-domain", "agents.test"}})
	args := slices.Concat([]string{"doctor"}, g.Servers[0].Flags)
	g.DNS.A(rig.Hostname, "127.0.0.1")
	g.DNS.MX("agents.test", rig.Hostname)
	key := g.Admin.Get("/admin/v1/shared-domain").Want(200).Is("dns_records.1.purpose", "dkim").Str("dns_records.1.name")
	wantContains(t, operate(t, 0, nil, args...), "ok    domain agents.test", "no DKIM key", "no SPF record")
	g.DNS.TXT(key, "v=DKIM1; p=c3RhbGU=")
	wantContains(t, operate(t, 1, nil, args...), "another DKIM key", key)
	g.DNS.Fail("agents.test", true)
	wantContains(t, operate(t, 1, nil, args...), "DNS does not answer")
}

func TestDoctorReadsTheEnvironmentAndCreatesNothing(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "absent")
	wantContains(t, operate(t, 1, []string{"POSTMETER_DATA=" + data}, "doctor", "--dns", "127.0.0.1"), "FAIL  database", data, "postmeter serve")
	_, err := os.Stat(data)
	wantEqual(t, "the folder is absent", os.IsNotExist(err), true)
	wantContains(t, operate(t, 1, nil, "doctor", "--dns", "127.0.0.1", "--database-url", rig.EmptyPostgres(t)), "no server has started")
}

func TestVersion(t *testing.T) {
	t.Parallel()
	wantPrefix(t, operate(t, 0, nil, "version"), "postmeter 0.")
}

func TestALostAdminKeyIsReplacedAtTheStart(t *testing.T) {
	each(t, rig.Options{Servers: 1}, func(t *testing.T, g *Gateway) {
		const replacement = "pm_admin_the_replacement"
		server := g.Servers[0]
		server.Stop()
		at := slices.Index(server.Flags, "--admin-key")
		server.Flags[at+1] = replacement
		server.Start()
		server.Stop()
		server.Flags = slices.Delete(server.Flags, at, at+2)
		server.Start()
		g.Admin.Get("/admin/v1/accounts").Refused(401, "unauthorized")
		g.Admin = g.As(replacement)
		g.Admin.Get("/admin/v1/accounts").Items(1)
	})
}
