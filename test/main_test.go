// Package test drives real servers over HTTP and SMTP, on SQLite and on PostgreSQL.
package test

import (
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type (
	J        = rig.J
	Response = rig.Response
	Gateway  = rig.Gateway
)

var usual = rig.Options{}

func inProcesses(options rig.Options) rig.Options {
	options.Processes = true
	return options
}

// trustingNobody is the environment of a program that does not know the rig's certificate.
func trustingNobody(t *testing.T) []string {
	unused, _ := rig.WriteCertificate(t, t.TempDir(), "unused")
	return []string{"SSL_CERT_FILE=" + unused}
}

const day = 24 * time.Hour

// midMonth is far from the end of any period, so that no test depends on when it is run.
var midMonth = time.Date(2031, 3, 10, 9, 0, 0, 0, time.UTC)

// each runs a test on both databases, with the clock at midMonth.
func each(t *testing.T, options rig.Options, test func(*testing.T, *Gateway)) {
	rig.Each(t, options, func(t *testing.T, g *Gateway) {
		g.SetClock(midMonth)
		test(t, g)
	})
}

func wantPrefix(t *testing.T, got, prefix string) {
	t.Helper()
	if !strings.HasPrefix(got, prefix) {
		t.Fatalf("got %q, want %q…", got, prefix)
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from %.3000q", part, text)
		}
	}
}

func wantLacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q must not be in %.3000q", part, text)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func awaitLog(t *testing.T, g *Gateway, part string) {
	t.Helper()
	rig.Eventually(t, "the log has "+part, func() bool { return strings.Contains(g.Log(), part) })
}

// inAnHour is the body of a send that is scheduled an hour ahead.
func inAnHour(g *Gateway, to ...string) J {
	return rig.Plus(rig.Note(to...), J{"send_at": g.Now().Add(time.Hour)})
}
