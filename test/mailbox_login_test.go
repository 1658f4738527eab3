package test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/test/rig"
)

var withoutSecretKey = rig.Options{NoSecretKey: true, Flags: withMailboxes.Flags}

// clearLogin is a stand-in's login as format 2 stored it without --secret-key.
const clearLogin = `{"imap":{"user":"gateway","password":"s3cr/t"},"smtp":{"user":"gateway","password":"s3cr/t"}}`

func sealedLogins(g *Gateway) int {
	return g.Count(`SELECT COUNT(*) FROM mailboxes WHERE login LIKE 'vault1:%'`)
}

func TestAMailboxsLoginIsAlwaysEncryptedAndOutlivesChangesOfKey(t *testing.T) {
	each(t, withoutSecretKey, func(t *testing.T, g *Gateway) {
		if g.Postgres {
			g.NewAccount(nil).Post("/v1/mailboxes", rig.NewStandIn(t, nil).Login(ceo)).Refused(409, "secret_key_required").Has("error.message", "--secret-key")
			giveKeys(g, firstKey, "")
			g.StartAll()
		}
		agent, standIn := connectStandIn(g, nil, nil)
		var subjects []string
		worksWith := func(secretKey, oldSecretKey string) {
			t.Helper()
			giveKeys(g, secretKey, oldSecretKey)
			g.StartAll()
			subjects = append(subjects, g.Unique("Letter"))
			standIn.Put(rig.Letter(subjects[len(subjects)-1], 0))
			awaitSubjects(agent, subjects...)
			wantEqual(t, "sealed logins", sealedLogins(g), 1)
		}
		wantEqual(t, "sealed logins", sealedLogins(g), 1)
		worksWith(firstKey, "")
		if !g.Postgres {
			rig.Check(t, os.Remove(filepath.Join(g.DataDir, "mailbox.key")))
		}
		worksWith(secondKey, firstKey)
		if g.Postgres {
			wantContains(t, refusesToStart(t, keyed("", secondKey), g.Servers[0].Flags...), "disconnect every mailbox first")
		} else {
			worksWith("", secondKey)
			wantEqual(t, "logins on the disk", foundOnDisk(g, []string{clearLogin}), 0)
		}

		agent.Delete(mailboxPath(agent)).Want(200)
		wantEqual(t, "stored logins", g.Count(`SELECT COUNT(*) FROM mailboxes WHERE login <> ''`), 0)
		giveKeys(g, "", secondKey)
		g.StartAll()
		agent.Get("/v1/mailboxes").Items(0)
	})
}

func TestLoginsThatWereStoredInTheClearAreEncrypted(t *testing.T) {
	each(t, withoutSecretKey, func(t *testing.T, g *Gateway) {
		giveKeys(g, firstKey, "")
		g.StartAll()
		agent, standIn := connectStandIn(g, nil, nil)
		giveKeys(g, "", firstKey)
		g.Exec(`UPDATE mailboxes SET login = $1`, clearLogin)
		standIn.Put(rig.Letter("During the upgrade", 0))
		g.StartAll()
		awaitSubjects(agent, "During the upgrade")
		if g.Postgres {
			wantContains(t, g.Log(), "mailbox logins in the clear")
			wantContains(t, doctorOf(g, 1), "FAIL  secrets", "--secret-key")
			agent.Patch(mailboxPath(agent), J{"password": "s3cr/t"}).Refused(409, "secret_key_required")
			giveKeys(g, firstKey, "")
		} else { // now with no change of key under way
			giveKeys(g, "", "")
			g.Exec(`UPDATE mailboxes SET login = $1`, clearLogin)
			wantEqual(t, "logins on the disk at first", foundOnDisk(g, []string{clearLogin}), 1)
		}
		g.StartAll()
		wantEqual(t, "sealed logins", sealedLogins(g), 1)
		if !g.Postgres {
			wantEqual(t, "logins left on the disk", foundOnDisk(g, []string{clearLogin}), 0)
		}
		standIn.Put(rig.Letter("Afterwards", 0))
		awaitSubjects(agent, "During the upgrade", "Afterwards")
	})
}

func TestUpgradingClearsTheLoginsOfDisconnectedMailboxes(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, rig.Options{Unstarted: true})
	restore(t, g, "2")
	g.Exec(fmt.Sprintf(`CREATE TABLE gone (login TEXT); INSERT INTO gone VALUES (hex(zeroblob(400000)) || '%s'); DROP TABLE gone`, clearLogin))
	wantEqual(t, "logins on the disk at first", foundOnDisk(g, []string{clearLogin}), 1)
	g.StartAll()
	wantEqual(t, "logins left on the disk", foundOnDisk(g, []string{clearLogin}), 0)
}

func TestLosingTheKeyFileCostsOnlyConnectingAgain(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, withMailboxes)
	agent, standIn := connectStandIn(g, nil, nil)
	keyFile, server := filepath.Join(g.DataDir, "mailbox.key"), g.Servers[0]
	info, err := os.Stat(keyFile)
	rig.Check(t, err)
	wantEqual(t, "the key file's mode", info.Mode().Perm(), 0o600)
	key, err := os.ReadFile(keyFile)
	rig.Check(t, err)
	backup := filepath.Join(t.TempDir(), "backup.db")
	wantContains(t, operate(t, 0, nil, "backup", "--data", g.DataDir, backup), "mailbox.key")
	saved, err := os.ReadFile(backup)
	rig.Check(t, err)
	wantLacks(t, string(saved), "s3cr/t", string(key[:40]))

	server.Stop()
	rig.Check(t, os.Remove(keyFile))
	standIn.Put(rig.Letter("While it was away", 0))
	server.Start()
	awaitMailboxStatus(agent, "login_failed").Has("last_error", "mailbox.key")
	rig.Check(t, os.WriteFile(keyFile, key, 0o600))
	g.Advance(lease.Term)
	awaitSubjects(agent, "While it was away")
	awaitMailboxStatus(agent, "active")

	// Not even a change of key, which rewrites every secret, stumbles over such a login.
	giveKeys(g, firstKey, "")
	rig.Check(t, os.WriteFile(keyFile, nil, 0o600))
	standIn.Put(rig.Letter("While it was lost", 0))
	server.Start()
	awaitMailboxStatus(agent, "login_failed")
	waiting := agent.Queue(rig.Note())
	agent.Patch(mailboxPath(agent), J{"password": "s3cr/t"}).Want(200).Is("status", "active")
	awaitSubjects(agent, "While it was away", "While it was lost")
	agent.Await(waiting, "delivery_status", "sent")
}

func TestMailboxesMoveToPostgreSQLUnderASecretKey(t *testing.T) {
	t.Parallel()
	small, large := rig.OnSQLite(t, withMailboxes), rig.OnPostgres(t, rig.Options{Unstarted: true, Servers: 1, NoSecretKey: true, Flags: withMailboxes.Flags})
	agent, standIn := connectStandIn(small, nil, nil)
	command := []string{"copy", "--data", small.DataDir, "--dns", large.DNS.Addr, "--database-url", large.DatabaseURL}
	giveKeys(small, firstKey, "")
	wantContains(t, operate(t, 1, nil, command...), "start the SQLite server once with that flag")
	small.StartAll()
	small.Servers[0].Stop()
	operate(t, 0, nil, command...)
	small.StartAll() // for the audit that ends the test
	giveKeys(large, firstKey, "")
	large.StartAll()
	standIn.Put(rig.Letter("After the move", 0))
	agent.Client = large.As(agent.Key)
	awaitSubjects(agent, "After the move")
}

func TestAPasswordGoesUnaskedOnlyToHostsOfItsOwnDomain(t *testing.T) {
	each(t, withMailboxes, func(t *testing.T, g *Gateway) {
		account := g.NewAccount(nil)
		for domain, host := range map[string]string{"near.test": "mail.near.test", "far.test": "mail.elsewhere.test"} {
			g.DNS.SRV("_imaps._tcp."+domain, host, 993)
			g.DNS.SRV("_submissions._tcp."+domain, host, 465)
		}
		connect := func(email string) Response {
			return account.Post("/v1/mailboxes", J{"email": email, "password": "secret"})
		}
		// Neither host has an address, so the attempt ends at the test's own DNS server.
		connect("user@near.test").Refused(422, "mailbox_unreachable").Has("error.message", "mail.near.test")
		connect("user@far.test").Refused(400, "invalid_request").Has("error.message", "imaps://mail.elsewhere.test:993")
		connect("user@unlisted.test").Refused(400, "invalid_request").Has("error.message", "give imap_url")
	})
}
