package domain

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

const lookupTimeout = 8 * time.Second

// dnsCheck says which of a claim's records a lookup found.
type dnsCheck struct {
	Ownership bool `json:"ownership"`
	MX        bool `json:"mx"`
	SPF       bool `json:"spf"`
	DMARC     bool `json:"dmarc"`
	// MXHosts are those of ours that were named. Checks by earlier versions have none.
	MXHosts []string `json:"mx_hosts,omitempty"`
	// OtherMX are the hosts that the MX records name, if none of them is ours.
	OtherMX   []string `json:"other_mx,omitempty"`
	dnsFailed bool
}

// Verification is the result of checking a domain's DNS records.
type Verification struct {
	Domain     string     `json:"domain"`
	Verified   bool       `json:"verified"`
	VerifiedAt *time.Time `json:"verified_at,omitempty"`
	Ownership  string     `json:"ownership" doc:"found or missing"`
	MX         string     `json:"mx" doc:"found or missing"`
	SPF        string     `json:"spf" doc:"found or missing; advisory"`
	DKIM       string     `json:"dkim" doc:"found, missing or mismatch; mail is signed while it is found"`
	DMARC      string     `json:"dmarc" doc:"found or missing; advisory"`
	// Receive is false if the MX record is not needed.
	Receive bool   `json:"-"`
	Detail  string `json:"detail,omitempty" doc:"Set when DNS did not answer."`
}

// Verify looks for a domain's records.
func (s *Service) Verify(ctx context.Context, owner access.Owner, name string) (Verification, error) {
	c, err := find(ctx, s.DB, owner.AccountID, name)
	if err != nil {
		return Verification{}, err
	}
	c, seen, err := s.check(ctx, owner.Actor(), c)
	result := Verification{
		Domain: c.name, Verified: c.verifiedAt != nil, VerifiedAt: c.verifiedAt, Ownership: foundOrMissing(seen.Ownership),
		MX: foundOrMissing(seen.MX), SPF: foundOrMissing(seen.SPF), DKIM: cmp.Or(c.key.seen, missing),
		DMARC: foundOrMissing(seen.DMARC), Receive: c.receive,
	}
	if seen.dnsFailed {
		result.Detail = "a DNS lookup failed, so a record shown as missing may exist; try again"
	}
	return result, err
}

// check looks up all of a claim's records and stores the results. It verifies the claim if the
// ownership record is there and, unless it only sends, the MX record.
func (s *Service) check(ctx context.Context, by access.Actor, c claim) (claim, dnsCheck, error) {
	c, err := s.ensureKey(ctx, c)
	if err != nil {
		return c, dnsCheck{}, err
	}
	seen := s.lookupRecords(ctx, c)
	keySeen, keyErr := s.lookupDKIMKey(ctx, c)
	c, err = s.update(ctx, c, func(ctx context.Context, tx *ledger.Tx, c *claim) (err error) {
		if !seen.dnsFailed {
			c.lastCheck = seen
			c.lastCheckedAt = &tx.Now
			noteProof(tx, c, seen.Ownership)
		}
		if seen.Ownership && (seen.MX || !c.receive) {
			err = markVerified(ctx, tx, by, c)
		}
		if keyErr == nil {
			recordKeyCheck(tx, c, keySeen)
		}
		return err
	})
	seen.dnsFailed = seen.dnsFailed || keyErr != nil
	return c, seen, err
}

func foundOrMissing(seen bool) string {
	if seen {
		return found
	}
	return missing
}

// markVerified verifies a claim. It fails if another account has verified a conflicting name.
func markVerified(ctx context.Context, tx *ledger.Tx, by access.Actor, c *claim) error {
	if c.verifiedAt != nil {
		return nil
	}
	before := c.standing()
	c.verifiedAt = &tx.Now
	if err := cmp.Or(tx.Book.RequireLive(c.accountID), refuseIfTaken(ctx, tx.Tx, *c)); err != nil {
		return err
	}
	c.record(tx, by, change.DomainVerified, before, c.standing())
	return takeAddresses(ctx, tx, c)
}

// Vouch lets the operator verify a claim without DNS, after which it does not lapse. accountID may be empty if only
// one account claims the name.
func (s *Service) Vouch(ctx context.Context, op access.Operator, input, accountID string) (Domain, error) {
	name, _ := address.Domain(input) // an invalid name matches nothing
	claims, err := db.All(ctx, s.DB, scanClaim, selectClaims+` WHERE name = $1 AND $2 IN ('', d.account_id) LIMIT 2`, name, accountID)
	switch {
	case err != nil:
		return Domain{}, err
	case len(claims) == 0:
		return Domain{}, fault.NotFound.New("no such claim; the account claims the domain first, with POST /v1/domains")
	case len(claims) > 1:
		return Domain{}, fault.Invalid("body.account_id", "several accounts claim %s, among them %s and %s; say which one owns it",
			name, claims[0].accountID, claims[1].accountID)
	}
	c, err := s.update(ctx, claims[0], func(ctx context.Context, tx *ledger.Tx, c *claim) error {
		c.vouched, c.proofMissingSince, c.warnedAt = true, nil, nil
		return markVerified(ctx, tx, op.Actor(), c)
	})
	return s.viewWithKey(ctx, c, err)
}

// update reads a claim again under its lock, applies a change and stores the result. DNS is queried
// outside the lock, so the claim may have changed since the caller read it.
func (s *Service) update(ctx context.Context, earlier claim, apply func(context.Context, *ledger.Tx, *claim) error) (c claim, err error) {
	err = s.underLock(ctx, earlier, func(ctx context.Context, tx *ledger.Tx) error {
		if c, err = s.reread(ctx, tx.Tx, earlier); err != nil {
			return err
		}
		if c.token != earlier.token {
			return fault.Conflict.New("the domain was deleted and claimed again meanwhile; verify it once more")
		}
		if err := apply(ctx, tx, &c); err != nil {
			return err
		}
		c.save(tx)
		return nil
	})
	return c, err
}

func (s *Service) lookupRecords(ctx context.Context, c claim) dnsCheck {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var seen dnsCheck
	records, txtErr := s.Resolver.LookupTXT(ctx, c.name+".")
	for _, record := range records {
		// Some DNS consoles keep the quotes that people paste.
		record = strings.ToLower(strings.Trim(record, ` "`))
		seen.Ownership = seen.Ownership || record == ownershipRecord(c.token)
		seen.SPF = seen.SPF || IsSPF(record)
	}
	var mxErr error
	seen.MXHosts, seen.OtherMX, mxErr = s.namedMXHosts(ctx, c.name)
	seen.MX = len(seen.MXHosts) > 0
	seen.dnsFailed = ignoreNoSuchRecord(txtErr) != nil || mxErr != nil
	seen.DMARC = s.hasDMARC(ctx, c)
	return seen
}

// hasDMARC looks for a policy at the name, and then at the registrable domain, whose policy it inherits (RFC 7489 section 6.6.3).
func (s *Service) hasDMARC(ctx context.Context, c claim) bool {
	registrable, _ := address.Registrable(c.name) // the shared domain may have none
	return slices.ContainsFunc(slices.Compact([]string{c.name, cmp.Or(registrable, c.name)}), func(name string) bool {
		records, _ := s.Resolver.LookupTXT(ctx, dmarcName(name)+".") // the record is only advice
		return slices.ContainsFunc(records, func(record string) bool {
			return strings.HasPrefix(strings.ToLower(strings.Trim(record, ` "`)), "v=dmarc1")
		})
	})
}

// RequireMX refuses a name whose mail would not arrive here.
func (s *Service) RequireMX(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	switch named, _, err := s.namedMXHosts(ctx, name); {
	case len(named) > 0:
		return nil
	case err != nil:
		return fault.InboundMXCheckFailed.New("DNS did not answer for %s; try again", name).Because(err)
	}
	return fault.InboundMXMissing.New("%s needs an MX record, of its own or a wildcard, that names %s", name, strings.Join(s.MXHosts, " or "))
}

// namedMXHosts returns those of our MX hosts that a name's records give or, if there are none, the first few that they give instead.
func (s *Service) namedMXHosts(ctx context.Context, name string) (ours, others []string, err error) {
	const maxOthers = 3
	records, err := s.Resolver.LookupMX(ctx, name+".")
	ours = slices.DeleteFunc(slices.Clone(s.MXHosts), func(host string) bool {
		return !slices.ContainsFunc(records, func(mx *net.MX) bool { return strings.EqualFold(mx.Host, host+".") })
	})
	for i := 0; len(ours) == 0 && i < min(len(records), maxOthers); i++ {
		others = append(others, strings.TrimSuffix(records[i].Host, "."))
	}
	return ours, others, ignoreNoSuchRecord(err)
}

func ignoreNoSuchRecord(err error) error {
	if failure, ok := errors.AsType[*net.DNSError](err); ok && failure.IsNotFound {
		return nil
	}
	return err
}

// sharedClaim returns the shared domain as a verified claim with no account, so that the code for
// claims also serves it.
func (s *Service) sharedClaim(ctx context.Context, q db.Querier) (claim, error) {
	c := claim{name: s.SharedDomain, registrable: s.SharedDomain, receive: true}
	err := q.Query(ctx, func(row db.Row) error {
		return row.Scan(append([]any{&c.createdAt, &c.agents}, c.key.fields()...)...)
	}, `SELECT i.created_at, (SELECT COUNT(*) FROM agents WHERE registered_domain = $1 AND deleted_at IS NULL), `+keyColumns+`
		FROM installation i LEFT JOIN dkim_keys k ON k.account_id = '' AND k.domain = $1`, c.name)
	c.verifiedAt = new(c.createdAt)
	return c, err
}

// Shared checks the shared domain's DNS records, and returns it with the records to publish.
func (s *Service) Shared(ctx context.Context, op access.Operator) (Domain, error) {
	c, err := s.sharedClaim(ctx, s.DB)
	if err != nil {
		return Domain{}, err
	}
	c, _, err = s.check(ctx, op.Actor(), c)
	return s.view(c), err
}
