package test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/dbtest"
	"github.com/postmeter/postmeter/test/rig"
)

const resumeSending = "/admin/v1/resume-sending"

func stopAll(g *Gateway) {
	for _, server := range g.Servers {
		server.Stop()
	}
}

// storageFlags are the two arguments that name a gateway's database.
func storageFlags(g *Gateway) []string {
	flags := g.Servers[0].Flags
	at := max(slices.Index(flags, "--data"), slices.Index(flags, "--database-url"))
	return flags[at : at+2]
}

// backUp takes a backup as the manual says. putBack stops the servers and restores it.
func backUp(t *testing.T, g *Gateway) (putBack func()) {
	if !g.Postgres {
		file := filepath.Join(t.TempDir(), "backup.db")
		operate(t, 0, nil, "backup", "--data", g.DataDir, file)
		return func() {
			stopAll(g)
			g.DB.SetMaxIdleConns(0)
			rig.Check(t, os.RemoveAll(g.DataDir))
			rig.Check(t, os.Mkdir(g.DataDir, 0o700))
			rig.Check(t, os.Rename(file, filepath.Join(g.DataDir, "postmeter.db")))
		}
	}
	cluster, url := dbtest.SharedPostgres(t), g.DatabaseURL
	archive, err := exec.Command(cluster.Program("pg_dump"), "--format=custom", url).Output()
	rig.Check(t, err)
	return func() {
		stopAll(g)
		command := exec.Command(cluster.Program("pg_restore"), "--clean", "--single-transaction", "--dbname", url)
		command.Stdin = bytes.NewReader(archive)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("pg_restore: %v\n%s", err, output)
		}
	}
}

// unfinished is one of everything that a server does by itself.
type unfinished struct {
	agent, hasty                    rig.Agent
	queued, overdue, later, ofHasty string
	followUpAt                      time.Time
}

// leaveUnfinished has the relay and Stripe refuse. It leaves three sends of one unit that are due within
// eight days, one that is not, a notice, a follow-up, and three settled units, of which one or more are in a report.
func leaveUnfinished(g *Gateway) (u unfinished) {
	onlyWhenFlushed(g)
	g.Relay.OnRcpt(func(string) string { return "451 4.3.0 later" })
	g.Stripe.Fail(func(string) rig.StripeFault { return rig.StripeRefuses })
	u.agent = setCustomer(g.NewAgent(nil), "cus_one")
	settle(u.agent, 1)
	awaitReports(u.agent, "failing")
	rig.Eventually(g.T, "no call is under way", func() bool { return g.Count(`SELECT COUNT(lease) FROM stripe_reports`) == 0 })
	u.queued = u.agent.Queue(rig.Note("queued@outside.test"))
	u.agent.Await(u.queued, "delivery_detail", "later")
	u.overdue = u.agent.Queue(inAnHour(g, "overdue@outside.test"))
	u.later = u.agent.Queue(rig.Plus(rig.Note("later@outside.test"), J{"send_at": g.Now().Add(20 * day)}))
	u.hasty = u.agent.Account.NewAgent()
	u.hasty.HoldEverything(J{"on_expiry": "approve", "suppress_notifications": false})
	u.ofHasty = u.hasty.Queue(rig.Note("held@outside.test"))
	u.followUpAt = g.Now().Add(time.Hour)
	u.setFollowUp().Want(201)
	settle(u.agent, 2)
	return u
}

func (u unfinished) setFollowUp() Response {
	return u.agent.Put(u.agent.Path+"/contacts/lead@outside.test", J{"next_action_at": u.followUpAt})
}

// wantFollowUps counts the lead's events once a later follow-up, for somebody else, has come due.
func (u unfinished) wantFollowUps(want int) {
	t, other := u.agent.G.T, strings.ToLower(rand.Text())+"@outside.test"
	t.Helper()
	u.agent.Put(u.agent.Path+"/contacts/"+other, J{"next_action_at": u.agent.G.Now()}).Want(201)
	var due string
	rig.Eventually(t, "the other follow-up comes due", func() bool {
		due = fmt.Sprint(u.agent.Get("/v1/events?type=contact.due").Want(200).At("items.*.data.address"))
		return strings.Contains(due, other)
	})
	wantEqual(t, "the lead's follow-ups", strings.Count(due, "lead@"), want)
}

func mend(g *Gateway) {
	g.Relay.OnRcpt(func(string) string { return "" })
	g.Stripe.Fail(nil)
}

func (u unfinished) awaitSent() {
	u.agent.Await(u.queued, "delivery_status", "sent")
	u.agent.Await(u.overdue, "delivery_status", "sent")
	u.hasty.Await(u.ofHasty, "delivery_status", "sent")
}

func wantCopies(t *testing.T, g *Gateway, each int) {
	t.Helper()
	copies := map[string]int{}
	for _, m := range g.Relay.Mail() {
		copies[m.To[0]]++
	}
	for _, to := range []string{"queued@outside.test", "overdue@outside.test", "held@outside.test"} {
		wantEqual(t, "copies for "+to, copies[to], each)
	}
}

// flushStripe waits for every report that would be sent, and returns the units of those that are unknown.
func flushStripe(g *Gateway) (unknown int) {
	rig.Eventually(g.T, "no report waits", func() bool {
		summary := g.Admin.Post("/admin/v1/stripe/flush", nil).Want(200)
		unknown = summary.Int("unreported.2.units")
		return summary.Int("unreported.0.reports")+summary.Int("unreported.1.reports") == 0
	})
	return unknown
}

// restoreAfterAllHasLeft backs unfinished work up, lets it finish, restores the backup eight days
// after it was made, and checks that only new mail leaves.
func restoreAfterAllHasLeft(t *testing.T, g *Gateway) unfinished {
	u := leaveUnfinished(g)
	putBack := backUp(t, g)
	mend(g)
	g.Advance(2 * time.Hour)
	approve(u.hasty, u.ofHasty, nil).Want(202)
	u.awaitSent()
	flushStripe(g)
	wantEqual(t, "units before the restore", g.Stripe.Units("cus_one"), 6)

	putBack()
	before := len(g.Relay.Mail())
	g.Advance(8 * day)
	doctor := slices.Concat([]string{"doctor"}, g.Servers[0].Flags)
	report, _ := rig.Command(doctor...).CombinedOutput()
	wantContains(t, string(report), "the next start withholds")
	g.StartAll()
	wantContains(t, g.Log(), "restored from a backup", "resume-sending")
	wantContains(t, operate(t, 1, g.Servers[0].Env, doctor...), "FAIL  restore", "3 message(s), 1 notice(s) to owners, 1 follow-up(s) with contacts, 3 unit(s) for Stripe")
	wantContains(t, fmt.Sprint(g.Admin.Get("/admin/v1/attention").At("items.*.kind")), "restore")

	fresh := u.agent.Queue(inAnHour(g, "new@outside.test"))
	stopAll(g)
	g.Advance(2 * time.Hour)
	g.StartAll()
	u.agent.Await(fresh, "delivery_status", "sent")
	wantEqual(t, "unknown units", flushStripe(g), 3)
	wantEqual(t, "units with the new mail", g.Stripe.Units("cus_one"), 7)
	wantEqual(t, "copies since the restore", len(g.Relay.Mail())-before, 1)
	for _, id := range []string{u.queued, u.overdue} {
		u.agent.Message(id).Is("state", "waiting for the operator").Has("delivery_detail", "restored").Has("recipients.0.detail", "restored")
	}
	u.agent.Message(u.later).Is("state", "scheduled")
	u.hasty.Message(u.ofHasty).Is("state", "in review")
	u.setFollowUp().Want(200)
	u.wantFollowUps(0)
	wantContains(t, string(u.agent.Account.Get("/v1/account/attention").Body), "1 follow-up(s) with contacts wait for the operator")
	return u
}

func TestResumingAfterARestoreSendsTheMailAndBillsNothingTwice(t *testing.T) {
	each(t, rig.Options{Stripe: true}, func(t *testing.T, g *Gateway) {
		u := restoreAfterAllHasLeft(t, g)
		sh := shellOf(g.Admin)
		wantContains(t, sh.ok("admin", "resume-sending"), "Resumed: 3 message(s)", "--status unknown")
		u.awaitSent()
		wantCopies(t, g, 2)
		u.wantFollowUps(1)
		settle(u.agent, 1)
		wantEqual(t, "unknown units", flushStripe(g), 6)
		wantEqual(t, "units at Stripe", g.Stripe.Units("cus_one"), 8)
		settle(u.agent, 1)
		wantEqual(t, "unknown units after more mail", flushStripe(g), 6)
		wantEqual(t, "billed units", u.agent.Account.Billed(), 9)
		wantContains(t, sh.ok("admin", "resume-sending"), "Nothing is withheld")
		wantLacks(t, fmt.Sprint(g.Admin.Get("/admin/v1/attention").At("items.*.kind")), "restore")
	})
}

func TestCancellingAfterARestoreRepeatsNothing(t *testing.T) {
	each(t, rig.Options{Stripe: true}, func(t *testing.T, g *Gateway) {
		u := restoreAfterAllHasLeft(t, g)
		fresh := u.hasty.Queue(rig.Note())
		wantContains(t, shellOf(g.Admin).ok("admin", "cancel-sending"), "Cancelled: 3 message(s)")
		u.agent.Message(u.queued).Is("state", "cancelled").Has("delivery_detail", "restored")
		u.agent.Message(u.overdue).Is("state", "cancelled")
		u.hasty.Message(u.ofHasty).Is("state", "rejected")
		u.hasty.Message(fresh).Is("state", "in review")
		g.Admin.Post(resumeSending, nil).Want(200).Is("messages", 0).Is("notices", 0).Is("follow_ups", 0).Is("stripe_units", 0)
		u.setFollowUp().Want(200)
		u.wantFollowUps(0)
		wantEqual(t, "unknown units", flushStripe(g), 0)
		wantEqual(t, "units at Stripe", g.Stripe.Units("cus_one"), 7)
		g.Advance(20 * day)
		u.agent.Await(u.later, "delivery_status", "sent")
		wantCopies(t, g, 1)
	})
}

// Nothing ran after this backup, as when a dump moves an installation. It is declared by hand, as a snapshot would be.
func TestADeclaredRestoreCanBeResumedAndBilledWhole(t *testing.T) {
	each(t, rig.Options{Stripe: true}, func(t *testing.T, g *Gateway) {
		u := leaveUnfinished(g)
		stopAll(g)
		mend(g)
		wantContains(t, operate(t, 1, nil, "mark-restored", "--data", t.TempDir()), "does not exist")
		operate(t, 0, nil, slices.Concat([]string{"mark-restored", "--dns", g.DNS.Addr}, storageFlags(g))...)
		g.Advance(2 * time.Hour)
		g.StartAll()
		g.Admin.Post(resumeSending, J{"bill": true}).Want(200).Is("messages", 3).Is("notices", 1).Is("stripe_units", 3)
		g.Idle() // A jump of the clock would end the lease of a copy that is on its way.
		g.Advance(2 * time.Minute)
		rig.Eventually(t, "the owner is told of the hold", func() bool {
			return slices.ContainsFunc(g.Relay.Mail(), func(m rig.Mail) bool { return m.Header("Subject") == "A message waits for your review" })
		})
		wantEqual(t, "unknown units", flushStripe(g), 0)
		u.hasty.Message(u.ofHasty).Is("state", "in review")
		g.Advance(8 * day)
		u.awaitSent()
		wantCopies(t, g, 1)
		wantEqual(t, "unknown units in the end", flushStripe(g), 0)
		wantEqual(t, "units at Stripe", g.Stripe.Units("cus_one"), 6)
	})
}

func TestAReportThatStripeWouldKnowAgainGoesOnWhenSendingIsResumed(t *testing.T) {
	each(t, rig.Options{Stripe: true}, func(t *testing.T, g *Gateway) {
		onlyWhenFlushed(g)
		g.Stripe.Fail(func(string) rig.StripeFault { return rig.StripeRefuses })
		agent := setCustomer(g.NewAgent(nil), "cus_one")
		settle(agent, 1)
		awaitReports(agent, "failing")
		putBack := backUp(t, g)
		g.Stripe.Fail(nil)
		flushStripe(g)
		putBack()
		g.StartAll()
		wantEqual(t, "unknown units", flushStripe(g), 1)
		g.Admin.Post(resumeSending, nil).Want(200).Is("stripe_units", 1)
		wantEqual(t, "unknown units once resumed", flushStripe(g), 0)
		wantEqual(t, "units at Stripe", g.Stripe.Units("cus_one"), 1)
	})
}

func TestACopyOfABackupIsStillARestore(t *testing.T) {
	t.Parallel()
	small, large := rig.OnSQLite(t, usual), rig.OnPostgres(t, rig.Options{Unstarted: true})
	small.Relay.SetDown(true)
	small.NewAgent(nil).Queue(rig.Note())
	folder := t.TempDir()
	operate(t, 0, nil, "backup", "--data", small.DataDir, filepath.Join(folder, "postmeter.db"))
	operate(t, 0, nil, slices.Concat([]string{"copy", "--data", folder, "--dns", small.DNS.Addr}, storageFlags(large))...)
	large.StartAll()
	large.Admin.Post(resumeSending, nil).Want(200).Is("messages", 1)
	large.Relay.Await(1)
}

func TestTheFolderThatWasCopiedSendsNothingTwice(t *testing.T) {
	t.Parallel()
	small, large := rig.OnSQLite(t, usual), rig.OnPostgres(t, rig.Options{Unstarted: true})
	small.Relay.SetDown(true)
	small.NewAgent(nil).Queue(rig.Note())
	stopAll(small)
	operate(t, 0, nil, slices.Concat([]string{"copy", "--data", small.DataDir, "--dns", small.DNS.Addr}, storageFlags(large))...)
	large.StartAll()
	large.Relay.Await(1)
	small.StartAll()
	small.Admin.Post("/admin/v1/cancel-sending", nil).Want(200).Is("messages", 1)
}

func TestMailThatARestoredMailboxImportsAgainIsSetAside(t *testing.T) {
	each(t, rig.Options{Flags: slices.Concat(withMailboxes.Flags, []string{"--secret-key", strings.Repeat("ab", 32)})}, func(t *testing.T, g *Gateway) {
		standIn := rig.NewStandIn(t, nil)
		agent := connectMailbox(g.NewAccount(nil), standIn.Login("desk@host.test"))
		putBack := backUp(t, g)
		standIn.Put(rig.Letter("Answered after the backup", 0))
		agent.AwaitInbox(1)
		nextSecond := time.Now().Truncate(time.Second).Add(time.Second) // IMAP's dates have no fractions
		putBack()
		time.Sleep(time.Until(nextSecond))
		g.StartAll()
		standIn.Put(rig.Letter("New", 0))
		awaitSubjects(agent, "Answered after the backup", "New")
		agent.List("").Is("items.*.subject", []string{"New"})
		wantClaims(agent, 1, 0, 1)
	})
}

func TestWhatARestoreWithheldOutlastsTheTrashAndItsOwnAge(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		hasty, slow := g.NewAgent(nil), g.NewAgent(J{"max_messages_day": 1})
		hasty.HoldEverything(J{"on_expiry": "approve", "ttl_seconds": 7200})
		held := hasty.Queue(rig.Note())
		slow.Queue(inAnHour(g))
		slow.Queue(inAnHour(g))
		backUp(t, g)()
		g.Advance(4 * day)
		g.StartAll()
		hasty.Delete(hasty.Path + "?confirm=DELETE").Want(200)
		hasty.Post(hasty.Path+"/restore", nil).Want(200)
		g.Idle()
		hasty.Message(held).Is("review_status", "pending_review")
		slow.List("direction=outbound").Is("items.0.state", "waiting for the operator")
		wantContains(t, string(slow.Get("/v1/account/attention").Body), "2 send(s) wait for the operator")
		g.Admin.Post(resumeSending, nil).Want(200).Is("messages", 3)
		g.Idle()
		g.Advance(day)
		g.Relay.Await(3)
	})
}
