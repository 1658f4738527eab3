package app

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/core/upkeep/attention"
	"github.com/postmeter/postmeter/internal/core/upkeep/audit"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/diagnosis"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

const (
	doctorLookupTimeout = 8 * time.Second
	certificateNotice   = 14 * 24 * time.Hour
	// askTheDatabase is the fix for a query that failed.
	askTheDatabase = "look in the database's own log, and try again"
)

type doctor struct {
	cfg      Config
	out      io.Writer
	failures int
	// sendingDomains are the public domains that agents here send from.
	sendingDomains []string
}

type doctorCommand struct{ Config }

// Run checks what a server with this configuration depends on, and changes nothing. It returns
// an error if any check fails.
func (c *doctorCommand) Run(ctx context.Context, std *kong.Context) error {
	d := &doctor{cfg: c.Config, out: std.Stdout}
	database := d.checkDatabase(ctx)
	if database != nil {
		defer func() { _ = database.Close() }()
		d.checkAudit(ctx, database)
		d.checkRestored(ctx, database)
		d.checkMode(ctx, database)
		d.checkContents(ctx, database)
		d.checkOwner(ctx, database)
		if secrets := d.checkSecrets(ctx, database); secrets != nil {
			d.checkDomains(ctx, database, secrets)
			d.checkACME(ctx, database, secrets)
		}
		d.checkAttention(ctx, database)
		d.checkStripeKey(ctx, database)
	}
	d.checkStripeMeter(ctx)
	d.checkIngest()
	d.checkRspamd(ctx)
	d.checkLogins("submission", d.cfg.Submission, d.cfg.SubmissionTLS)
	d.checkLogins("imap", d.cfg.IMAP, d.cfg.IMAPTLS)
	d.checkRelay(ctx, database)
	d.checkCertificate()
	if d.failures > 0 {
		return fmt.Errorf("%d check(s) failed", d.failures)
	}
	return nil
}

func (d *doctor) say(verdict, subject, text string) {
	_, _ = fmt.Fprintf(d.out, "%-4s  %s: %s\n", verdict, subject, strings.ReplaceAll(text, "\n", "\n      "))
}

func (d *doctor) fail(subject string, problem any, fix string) {
	d.failures++
	d.say("FAIL", subject, fmt.Sprintf("%v\nFix: %s", problem, fix))
}

func (d *doctor) checkDatabase(ctx context.Context) *db.DB {
	database, err := db.Inspect(ctx, d.cfg.quietDatabase())
	_, otherVersion := errors.AsType[*db.SchemaMismatch](err)
	switch {
	case err == nil:
		d.say("ok", "database", "it answers and its schema is current")
	case errors.Is(err, db.ErrNotInstalled):
		d.fail("database", err, "give the --data or --database-url that the server has, or run 'postmeter serve' for the first time")
	case otherVersion:
		d.fail("database", err, "use the same version of Postmeter for the server and for this check")
	case d.cfg.DatabaseURL != "":
		d.fail("database", err, "check that PostgreSQL is running, and the host, database, user and password in --database-url")
	default:
		d.fail("database", err, "run this as the server's user; if the file is damaged, restore a backup")
	}
	return database
}

func (d *doctor) checkAudit(ctx context.Context, database *db.DB) {
	switch drift, err := audit.Drifts(ctx, database); {
	case err != nil:
		d.fail("audit", err, "look in the database's own log; if it is damaged, restore a backup")
	case len(drift) > 0:
		d.fail("audit", fmt.Sprintf("%d meter(s) disagree with the records, such as %s of %s", len(drift), drift[0].Resource, drift[0].AccountID), repairAdvice)
	default:
		d.say("ok", "audit", "every meter matches its records")
	}
}

func (d *doctor) checkDomains(ctx context.Context, database *db.DB, secrets *vault.Vault) {
	domains := &domain.Service{DB: database, Vault: secrets, Resolver: d.cfg.dns, SharedDomain: d.cfg.SharedDomain, MXHosts: d.cfg.mxHosts(), SPF: d.cfg.spfRecord()}
	diagnoses, err := domains.Diagnose(ctx)
	switch {
	case err != nil:
		d.fail("domains", err, askTheDatabase)
		return
	case len(diagnoses) == 0:
		d.say("warn", "domains", "none is public, so no outside mail arrives; set --shared-domain or verify a domain")
		return
	}
	d.checkMXHosts(ctx)
	for _, found := range diagnoses {
		d.sendingDomains = append(d.sendingDomains, found.Domain)
		subject := "domain " + found.Domain
		if len(found.Faults) == 0 {
			d.say("ok", subject, "its MX record names "+strings.Join(found.MXHosts, ", "))
		}
		for _, fault := range found.Faults {
			problem, fix, _ := strings.Cut(fault, "; ")
			d.fail(subject, problem, fix)
		}
		for _, advice := range found.Advice {
			d.say("warn", subject, advice)
		}
	}
}

func (d *doctor) checkRelay(ctx context.Context, database *db.DB) {
	switch {
	case d.cfg.Relay == "":
		d.say("warn", "relay", "there is none, so agents write only to each other; set --relay")
	case d.cfg.captures():
		d.say("warn", "relay", capture.Warning)
	case d.cfg.isDirect():
		d.checkDirect(ctx)
	default:
		pool := d.cfg.relayPool(database)
		defer pool.Close()
		if err := pool.Check(ctx); err != nil {
			d.fail("relay", err, relayFix(err))
			return
		}
		d.say("ok", "relay", pool.String()+" takes the connection, with the TLS and login that --relay asks for")
	}
}

func relayFix(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, relay.ErrCredentials), relay.CauseOf(err).Blame() == diagnosis.OurSide:
		return delivery.TroubleOf(err).Advice()
	case untrusted:
		return "use the name on the relay's certificate in --relay; for a private authority, set SSL_CERT_FILE"
	case network != nil && network.Op == "dial":
		return "check the host and port in --relay, and that no firewall blocks the port"
	}
	return "check that the scheme suits the port: smtp:// for STARTTLS, usually 587, and smtps:// for TLS at once, usually 465"
}

func (d *doctor) checkCertificate() {
	if d.cfg.TLSCert == "" {
		return
	}
	pair, err := tls.LoadX509KeyPair(d.cfg.TLSCert, d.cfg.TLSKey)
	if err != nil {
		d.fail("certificate", err, "give --tls-cert and --tls-key a PEM chain and its key, readable by the server's user")
		return
	}
	ends := pair.Leaf.NotAfter.Format(time.DateOnly)
	switch left := time.Until(pair.Leaf.NotAfter); {
	case left < 0:
		d.fail("certificate", "it expired on "+ends, "renew it; the server reads the new files by itself")
	case left < certificateNotice:
		d.say("warn", "certificate", "it expires on "+ends+"; renew it")
	default:
		d.say("ok", "certificate", "it is valid until "+ends)
	}
}

// maxInspectedAccounts keeps the report readable on a server with many customers.
const maxInspectedAccounts = 20

// checkAttention shows what the running servers have met with, such as a relay's quota, which no
// check from here would find. An account's own concerns are only warnings to the operator.
func (d *doctor) checkAttention(ctx context.Context, database *db.DB) {
	accounts, op := d.accounts(database), access.Operator{}
	finder := &attention.Service{DB: database, Accounts: accounts, Domains: &domain.Service{DB: database, MXHosts: d.cfg.mxHosts()}}
	concerns, err := finder.OfOperator(ctx, op)
	for _, c := range concerns.Items {
		subject := strings.TrimSpace(cmp.Or(map[attention.Kind]string{attention.Relay: "sending"}[c.Kind], string(c.Kind)) + " " + c.Subject)
		if c.Severity == attention.Problem {
			d.fail(subject, describeConcern(c), c.Advice)
		} else {
			d.say("warn", subject, strings.TrimSpace(describeConcern(c)+"\n"+c.Advice))
		}
	}
	var newest page.Page[account.Account]
	if err == nil {
		newest, err = accounts.List(ctx, op, account.Filter{}, page.Request{Limit: maxInspectedAccounts})
	}
	found := len(concerns.Items)
	for i := 0; i < len(newest.Items) && err == nil; i++ {
		concerns, err = finder.OfAccount(ctx, op.InPlaceOf(newest.Items[i].ID))
		for _, c := range concerns.Items {
			// Mailboxes were reported above, and a message's subject is not for the operator.
			if c.Severity == attention.Problem && c.Kind != attention.Mailbox && c.Kind != attention.Undelivered {
				d.say("warn", "account "+newest.Items[i].ID, describeConcern(c))
				found++
			}
		}
	}
	switch {
	case err != nil:
		d.fail("attention", err, askTheDatabase)
	case found == 0:
		d.say("ok", "attention", fmt.Sprintf("nothing has stopped on the server, or in its newest %d account(s)", len(newest.Items)))
	}
}

// describeConcern quotes the detail, which may be a stranger's words, to keep it from steering the terminal.
func describeConcern(c attention.Concern) string {
	if c.Detail == "" {
		return c.Summary
	}
	return fmt.Sprintf("%s\n%q", c.Summary, c.Detail)
}
