package auth

import (
	"context"
	"errors"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/address"
)

var (
	errNoPolicy        = errors.New("the domain publishes no DMARC record")
	errSeveralPolicies = errors.New("the domain publishes several DMARC records")
	errInvalidPolicy   = errors.New("the DMARC record has no valid policy")
)

// dmarcPolicy is what a record asks for the From domain. Alignment is relaxed unless it says otherwise.
type dmarcPolicy struct {
	requested             Policy
	strictSPF, strictDKIM bool
}

// dmarcNames returns where to look for a policy, in order (RFC 7489 section 6.6.3).
func dmarcNames(fromDomain string) []string {
	if fromDomain == "" {
		return nil
	}
	if organization := organizationalDomain(fromDomain); organization != fromDomain {
		return []string{"_dmarc." + fromDomain, "_dmarc." + organization}
	}
	return []string{"_dmarc." + fromDomain}
}

// organizationalDomain follows RFC 7489 section 3.2. A public suffix stands only for itself.
func organizationalDomain(domain string) string {
	if registrable, err := address.Registrable(domain); err == nil {
		return registrable
	}
	return domain
}

func (c *Checker) findPolicy(ctx context.Context, names []string) (dmarcPolicy, error) {
	for i, name := range names {
		found := c.dns.lookup(ctx, typeTXT, name)
		if found.failed {
			return dmarcPolicy{}, errLookupFailed // the record we missed may be stricter than the next
		}
		record := ""
		for _, text := range found.texts {
			if !isDMARCRecord(text) {
				continue
			}
			if record != "" {
				return dmarcPolicy{}, errSeveralPolicies
			}
			record = text
		}
		if record != "" {
			return parsePolicy(record, i > 0)
		}
	}
	return dmarcPolicy{}, errNoPolicy
}

func isDMARCRecord(text string) bool {
	first, _, _ := strings.Cut(text, ";")
	name, version, _ := strings.Cut(first, "=")
	return strings.EqualFold(strings.TrimSpace(name), "v") && strings.TrimSpace(version) == "DMARC1"
}

// parsePolicy ignores faults in the tags it has no use for (RFC 7489 section 6.3).
func parsePolicy(record string, forSubdomain bool) (dmarcPolicy, error) {
	var (
		policy       dmarcPolicy
		own, below   Policy
		wantsReports bool
	)
	for name, value := range tags(record) {
		switch strings.ToLower(name) {
		case "p":
			own = Policy(strings.ToLower(value))
		case "sp":
			below = Policy(strings.ToLower(value))
		case "aspf":
			policy.strictSPF = strings.EqualFold(value, "s")
		case "adkim":
			policy.strictDKIM = strings.EqualFold(value, "s")
		case "rua":
			wantsReports = strings.Contains(value, ":")
		}
	}
	switch {
	case !own.isValid() || (below != "" && !below.isValid()):
		if !wantsReports {
			return dmarcPolicy{}, errInvalidPolicy
		}
		policy.requested = PolicyNone // RFC 7489 section 6.6.3, step 6
	case forSubdomain && below != "":
		policy.requested = below
	default:
		policy.requested = own
	}
	return policy, nil
}

func (p Policy) isValid() bool {
	return p == PolicyNone || p == PolicyQuarantine || p == PolicyReject
}

// applyDMARC sets the DMARC verdict and the alignment of the others, given what findPolicy returned.
func (a *Authentication) applyDMARC(fromDomain string, policy dmarcPolicy, err error) {
	a.DMARC = DMARCResult{Domain: nilIfEmpty(fromDomain), AlignedBy: []Mechanism{}}
	switch {
	case fromDomain == "":
		a.DMARC.Status, a.DMARC.Detail = DMARCPermError, "From does not hold exactly one address with a valid domain"
	case errors.Is(err, errNoPolicy):
		a.align(fromDomain, policy)
		a.DMARC.Status, a.DMARC.Detail = DMARCNone, detailOf(err)
	case errors.Is(err, errLookupFailed):
		a.DMARC.Status, a.DMARC.Detail = DMARCTempError, detailOf(err)
	case err != nil:
		a.DMARC.Status, a.DMARC.Detail = DMARCPermError, detailOf(err)
	default:
		a.DMARC.Policy = new(policy.requested)
		passed, undecided := a.align(fromDomain, policy)
		switch {
		case len(passed) > 0:
			a.DMARC.Status, a.DMARC.AlignedBy = DMARCPass, passed
		case undecided: // RFC 7489 section 6.6.2
			a.DMARC.Status, a.DMARC.Detail = DMARCTempError, "a check that could have passed did not finish"
		default:
			a.DMARC.Status, a.DMARC.Detail = DMARCFail, "neither SPF nor DKIM passed for the From domain"
		}
	}
}

// align marks the results that passed and returns the aligned ones. Only an aligned temperror
// leaves the verdict undecided: otherwise a forger could avoid failing by breaking their own DNS.
func (a *Authentication) align(fromDomain string, policy dmarcPolicy) (passed []Mechanism, undecided bool) {
	spfAligned := isAligned(a.SPF.Domain, fromDomain, policy.strictSPF)
	undecided = spfAligned && a.SPF.Status == SPFTempError
	if a.SPF.Status == SPFPass {
		a.SPF.Aligned = new(spfAligned)
		if spfAligned {
			passed = append(passed, MechanismSPF)
		}
	}
	dkimPassed := false
	for i := range a.DKIM {
		result := &a.DKIM[i]
		aligned := isAligned(result.Domain, fromDomain, policy.strictDKIM)
		undecided = undecided || (aligned && result.Status == DKIMTempError)
		if result.Status == DKIMPass {
			result.Aligned = new(aligned)
			dkimPassed = dkimPassed || aligned
		}
	}
	if dkimPassed {
		passed = append(passed, MechanismDKIM)
	}
	return passed, undecided
}

// isAligned follows RFC 7489 section 3.1.
func isAligned(domain *string, fromDomain string, strict bool) bool {
	if domain == nil {
		return false
	}
	return *domain == fromDomain || (!strict && organizationalDomain(*domain) == organizationalDomain(fromDomain))
}
