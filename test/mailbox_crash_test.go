package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/test/rig"
)

const lettersPerKill = 200

var mailboxKills = flag.Int("mailbox.kills", 5, "how often the import test kills a server, with 200 messages for each kill, on each database")

// The letters have no Message-ID, so nothing but the mailbox's entries keep them from being stored twice.
func TestMailIsImportedOnceThroughKillsAndAChangeOfServer(t *testing.T) {
	each(t, inProcesses(withMailboxes), func(t *testing.T, g *Gateway) {
		host := g.NewMailHost()
		connectMailbox(g.NewAccount(nil), host.Login())
		for _, server := range g.Servers {
			server.Stop()
		}
		put := 0
		putUpTo := func(total int) {
			for ; put < total; put++ {
				host.Owner.Put(rig.Letter(fmt.Sprint("Letter ", put), 2000))
			}
		}
		imported := func() int { return g.Count(`SELECT COUNT(*) FROM messages`) }
		// Eventually looks too seldom to catch an import in the middle.
		awaitMore := func(than int) {
			for deadline := time.Now().Add(90 * time.Second); imported() <= than; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("the import stands still at %d of %d", imported(), put)
				}
			}
		}

		putUpTo(*mailboxKills * lettersPerKill)
		for round, landed := 0, 0; landed < *mailboxKills; round++ {
			before, server := imported(), g.Servers[round%len(g.Servers)]
			putUpTo(before + lettersPerKill)
			server.Launch()
			awaitMore(before + rand.IntN(lettersPerKill/2))
			time.Sleep(rand.N(5 * time.Millisecond))
			server.Kill()
			if imported() < put {
				landed++
			}
			g.Advance(lease.Term)
		}

		// A server that stops in good order hands the mailbox to one that is running, if there is one.
		before, first := imported(), g.Servers[0]
		putUpTo(before + lettersPerKill)
		first.Start()
		awaitMore(before)
		for _, other := range g.Servers[1:] {
			other.Start()
		}
		wantEqual(t, "exit code", first.Stop(), 0)
		if !g.Postgres {
			first.Start()
		}
		putUpTo(put + 1)
		rig.Eventually(t, "the last letter is imported", func() bool { return g.Count(`SELECT COUNT(*) FROM mailbox_entries WHERE turn = 0`) == put })
		wantEqual(t, "different letters", g.Count(`SELECT COUNT(DISTINCT subject) FROM messages`), put)
		wantEqual(t, "messages", imported(), put)
		wantEqual(t, "events", g.Count(`SELECT COUNT(*) FROM events WHERE type = 'email.received'`), put)
		t.Logf("%d letters were imported once each through %d kills", put, *mailboxKills)
	})
}
