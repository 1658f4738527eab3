package test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

const (
	firstKey  = "the first secret key, long enough"
	secondKey = "the second secret key, long enough"
)

func keyed(secretKey, oldSecretKey string) []string {
	return []string{"POSTMETER_SECRET_KEY=" + secretKey, "POSTMETER_OLD_SECRET_KEY=" + oldSecretKey}
}

// giveKeys stops the servers and changes the keys that they next start with.
func giveKeys(g *Gateway, secretKey, oldSecretKey string) {
	for _, s := range g.Servers {
		if s.Running() {
			s.Stop()
		}
		s.Env = slices.Concat(s.Env, keyed(secretKey, oldSecretKey))
	}
}

// doctorOf runs doctor with the first server's settings, and any others on top.
func doctorOf(g *Gateway, code int, env ...string) string {
	g.T.Helper()
	return operate(g.T, code, slices.Concat(g.Servers[0].Env, env), slices.Concat([]string{"doctor"}, g.Servers[0].Flags)...)
}

func storedSecrets(g *Gateway) (values []string) {
	for _, query := range []string{
		`SELECT secret FROM installation`, `SELECT private_key FROM dkim_keys ORDER BY id`, `SELECT secret FROM webhooks ORDER BY id`,
		`SELECT previous_secret FROM webhooks WHERE previous_secret IS NOT NULL ORDER BY id`,
		`SELECT account_key FROM certificates`, `SELECT private_key FROM certificates WHERE private_key IS NOT NULL`,
	} {
		rows, err := g.DB.Query(query)
		rig.Check(g.T, err)
		for rows.Next() {
			var value []byte
			rig.Check(g.T, rows.Scan(&value))
			values = append(values, string(value))
		}
		rig.Check(g.T, rows.Err())
	}
	return values
}

func wantSealed(g *Gateway, count int) []string {
	g.T.Helper()
	values := storedSecrets(g)
	wantEqual(g.T, "stored secrets", len(values), count)
	for _, value := range values {
		wantPrefix(g.T, value, "vault1:")
	}
	return values
}

// foundOnDisk counts the values that are in SQLite's files, or in those of PostgreSQL's tables of secrets.
func foundOnDisk(g *Gateway, values []string) (found int) {
	var disk []byte
	if g.Postgres {
		g.Exec(`CHECKPOINT`)
		rig.Check(g.T, g.DB.QueryRow(`SELECT string_agg(pg_read_binary_file(pg_relation_filepath(name::regclass)), '')
			FROM unnest(ARRAY['installation', 'dkim_keys', 'webhooks']) name`).Scan(&disk))
	} else {
		// Another process reads them, since closing a file here would drop this one's SQLite locks on it.
		files, err := filepath.Glob(filepath.Join(g.DataDir, "postmeter.db*"))
		rig.Check(g.T, err)
		disk, err = exec.Command("cat", files...).Output()
		rig.Check(g.T, err)
	}
	for _, value := range values {
		if bytes.Contains(disk, []byte(value[len(value)-40:])) {
			found++
		}
	}
	return found
}

func TestSecretsAreEncryptedRotatedAndDecrypted(t *testing.T) {
	each(t, withWebhooks, func(t *testing.T, g *Gateway) {
		owner, endpoint := g.NewAccount(nil), newReceiver(t)
		publishKey(g, owner.Post("/v1/domains", J{"domain": "customer.test"}).Want(201).At("dns_records"))
		g.Admin.Post("/admin/v1/domains/customer.test/verify", J{}).Want(200)
		owner.Post("/v1/domains/customer.test/verify", nil).Want(200)
		g.DNS.MX("customer.test", rig.Hostname)
		g.DNS.A(rig.Hostname, "127.0.0.1")
		agent := owner.NewAgentAt("bot@customer.test")
		hook := endpoint.subscribe(owner, nil, "email.sent")
		rotate := func() string {
			return owner.Post("/v1/webhooks/"+hook.Str("id")+"/rotate-secret", nil).Want(200).Str("signing_secret")
		}
		previous, current := hook.Str("signing_secret"), rotate()
		deleted := endpoint.subscribe(owner, nil, "email.bounced")
		owner.Delete("/v1/webhooks/" + deleted.Str("id") + "?confirm=DELETE").Want(200)

		sends := 0
		everySecretWorks := func() {
			t.Helper()
			sends++
			agent.Queue(rig.Note())
			copies := g.Relay.Await(sends)
			wantContains(t, copies[sends-1].Header("DKIM-Signature"), "d=customer.test")
			wantEqual(t, "the reply to mail for the first return path", g.Deliver("", rig.Letter(g.Unique("Away"), 0), copies[0].From), "250")
			call := endpoint.await(sends)[sends-1]
			wantEqual(t, "signed with both secrets", signedWith(t, call, previous) && signedWith(t, call, current), true)
		}
		everySecretWorks()
		wantContains(t, doctorOf(g, 0), "warn  secrets", "in the clear")
		plain := append(storedSecrets(g), deleted.Str("signing_secret"))
		wantEqual(t, "secrets on the disk at first", foundOnDisk(g, plain) >= 4, true)

		giveKeys(g, " "+firstKey+"\r\n", "")
		wantContains(t, doctorOf(g, 0), "warn  secrets", "has not finished")
		g.StartAll()
		wantSealed(g, 4)
		if !g.Postgres { // There another test's open transaction can keep old rows alive.
			wantEqual(t, "secrets left on the disk", foundOnDisk(g, plain), 0)
		}
		everySecretWorks()
		previous, current = current, rotate()
		owner.Post("/v1/domains", J{"domain": "second.test"}).Want(201)
		endpoint.subscribe(owner, nil, "email.bounced")
		underFirst := wantSealed(g, 6)
		wantContains(t, doctorOf(g, 0), "ok    secrets", "ok    domain customer.test")

		giveKeys(g, secondKey, firstKey)
		flags := g.Servers[0].Flags
		wantContains(t, refusesToStart(t, nil, flags...), "--secret-key is not set")
		wantContains(t, refusesToStart(t, keyed(secondKey, ""), flags...), "--secret-key is not the key")
		wantContains(t, refusesToStart(t, keyed("", secondKey), flags...), "--old-secret-key is not the key")
		wantContains(t, doctorOf(g, 1, keyed(secondKey, "")...), "FAIL  secrets", "Fix: give that key")
		wantEqual(t, "refused starts changed nothing", slices.Equal(storedSecrets(g), underFirst), true)
		g.StartAll()
		wantContains(t, doctorOf(g, 0), "--old-secret-key can be removed")
		giveKeys(g, secondKey, "")
		wantContains(t, refusesToStart(t, keyed(firstKey, ""), flags...), "--secret-key is not the key")
		g.StartAll()
		everySecretWorks()

		giveKeys(g, "", secondKey)
		g.StartAll()
		giveKeys(g, "", "")
		g.StartAll()
		wantEqual(t, "the link secret", storedSecrets(g)[0], plain[0])
		everySecretWorks()
		wantLacks(t, g.Log(), firstKey, secondKey, current)
	})
}

func TestEncryptingLeavesNothingInPostgreSQLsTables(t *testing.T) {
	t.Parallel()
	g := rig.OnPostgres(t, rig.Options{Cluster: rig.OwnPostgres(t), Servers: 1, Flags: withWebhooks.Flags})
	owner := g.NewAccount(nil)
	owner.OwnDomain("customer.test")
	newReceiver(t).subscribe(owner, nil, "email.sent")
	plain := storedSecrets(g)
	wantEqual(t, "secrets on the disk at first", foundOnDisk(g, plain), 3)
	giveKeys(g, firstKey, "")
	g.StartAll()
	wantEqual(t, "secrets left on the disk", foundOnDisk(g, plain), 0)
}

func TestAnInterruptedChangeOfKeyLosesNothing(t *testing.T) {
	each(t, rig.Options{Servers: 1}, func(t *testing.T, g *Gateway) {
		const count = 6000
		server := g.Servers[0]
		server.Stop()
		g.Exec(fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 100000 UNION ALL SELECT i + 1 FROM n WHERE i < 100000 + %d - 1)
			INSERT INTO dkim_keys (id, account_id, domain, selector, record, private_key, status, seen, created_at, check_at)
			SELECT 'dkim_' || i, '', i || '.test', '', '', (SELECT secret FROM installation), 'pending', '', 0, 9000000000000000 FROM n`, count))
		plain := storedSecrets(g)
		killHalfway := func(secretKey, oldSecretKey string) {
			giveKeys(g, secretKey, oldSecretKey)
			before := storedSecrets(g)[1]
			server.Launch()
			for first := []byte(before); string(first) == before && t.Context().Err() == nil && !strings.Contains(server.Log(), "postmeter: "); {
				rig.Check(t, g.DB.QueryRow(`SELECT private_key FROM dkim_keys WHERE id = 'dkim_100000'`).Scan(&first))
			}
			server.Kill()
		}
		killHalfway(firstKey, "")
		wantContains(t, refusesToStart(t, nil, server.Flags...), "--secret-key is not set")
		killHalfway(secondKey, firstKey)
		// On a busy machine the kill can come after the last batch.
		if g.Count(`SELECT COUNT(*) FROM encryption WHERE stage = 'rewriting'`) == 1 {
			wantContains(t, refusesToStart(t, keyed(secondKey, ""), server.Flags...), "was interrupted", "--old-secret-key")
		} else {
			t.Log("the rotation had finished")
		}
		server.Start()
		wantSealed(g, count+1)
		giveKeys(g, "", secondKey)
		server.Start()
		wantEqual(t, "every secret is as it was", slices.Equal(storedSecrets(g), plain), true)
	})
}

func TestAServerWithAnOutdatedKeyWritesNoSecretAndStops(t *testing.T) {
	t.Parallel()
	g := rig.OnPostgres(t, withWebhooks)
	owner, outdated, other := g.NewAccount(nil), g.Servers[0], g.Servers[1]

	// This is the moment after another server has announced a key and before the news arrives. The
	// watcher cannot read the change while the transaction is open, and the request waits for it.
	tx, err := g.DB.Begin()
	rig.Check(t, err)
	_, err = tx.Exec(`UPDATE encryption SET key_id = 'another'`)
	rig.Check(t, err)
	answer := make(chan Response, 1)
	go func() {
		defer close(answer)
		answer <- owner.On(outdated).Post("/v1/webhooks", J{"url": "http://127.0.0.1:1/", "events": []string{"email.sent"}})
	}()
	rig.Eventually(t, "the request waits", func() bool {
		return g.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
	})
	other.Stop()
	rig.Check(t, tx.Commit())
	(<-answer).Refused(503, "limits_unavailable").Has("error.message", "out of date")
	wantEqual(t, "webhooks", g.Count(`SELECT COUNT(*) FROM webhooks`), 0)
	outdated.Stop()
	g.Exec(`UPDATE encryption SET key_id = ''`)

	outdated.Start()
	logged := len(outdated.Log())
	other.Env = slices.Concat(other.Env, keyed(firstKey, ""))
	other.Start()
	rig.Eventually(t, "the server stops", func() bool {
		return strings.Contains(outdated.Log()[logged:], "postmeter: another server has changed the database's --secret-key")
	})
	outdated.Stop()
	wantSealed(g, 1)
}

func TestAnEncryptedDatabaseIsBackedUpAndCopied(t *testing.T) {
	t.Parallel()
	options := rig.Options{Unstarted: true, Flags: slices.Concat(withWebhooks.Flags, []string{"--secret-key", firstKey})}
	original, restored, large := rig.OnSQLite(t, options), rig.OnSQLite(t, options), rig.OnPostgres(t, options)
	original.StartAll()
	kept := settleIn(original)
	rig.Check(t, os.Mkdir(restored.DataDir, 0o700))
	operate(t, 0, nil, "backup", "--data", original.DataDir, filepath.Join(restored.DataDir, "postmeter.db"))
	operate(t, 0, nil, "copy", "--data", restored.DataDir, "--dns", large.DNS.Addr, "--database-url", large.DatabaseURL)
	for _, g := range []*Gateway{restored, large} {
		g.StartAll()
		g.Admin.Post(resumeSending, nil).Want(200)
		kept.checkIn(t, g)
		wantSealed(g, 3)
	}
}

func TestAReleasedDatabaseIsEncryptedAsItIsUpgraded(t *testing.T) {
	options := rig.Options{Unstarted: true, Flags: slices.Concat(withWebhooks.Flags, []string{"--secret-key", firstKey})}
	rig.Each(t, options, func(t *testing.T, g *Gateway) {
		h := restore(t, g, "1")
		g.Relay.OnRcpt(func(string) string { return "451 4.3.0 later" })
		startStored(g)
		wantSealed(g, 3)
		h.check(t, g)
	})
}

func TestBadSecretKeysAreNamedAndNotShown(t *testing.T) {
	t.Parallel()
	output := refusesToStart(t, keyed("hunter2", "")) + refusesToStart(t, keyed(firstKey, firstKey+"\n"))
	wantContains(t, output, "--secret-key: expected at least 16", "--old-secret-key: it is the same")
	wantLacks(t, output, "hunter2", firstKey)
}
