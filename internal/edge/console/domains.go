package console

import (
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
)

func (s *server) routeDomains() {
	get(s, "/domains", s.domains)
	post(s, "/domains", s.domains, func(v *visit, owner access.Owner) (outcome, error) {
		request := domain.RegisterDomainRequest{Domain: v.form.text("domain")}
		if v.form.ticked("send_only") {
			request.Receive = new(false)
		}
		claimed, err := s.Domains.Claim(v.ctx(), owner, request)
		return goTo("/domains/"+claimed.Domain, ""), err
	})
	get(s, "/domains/{domain}", s.domain)
	post(s, "/domains/{domain}/check", s.domain, s.checkDomain)
	post(s, "/domains/{domain}/receive", s.domain, func(v *visit, owner access.Owner) (outcome, error) {
		d, err := s.Domains.Update(v.ctx(), owner, v.path("domain"), domain.UpdateDomainRequest{Receive: new(v.form.ticked("receive"))})
		return goTo("/domains/"+d.Domain, "Saved."), err
	})
	post(s, "/domains/{domain}/delete", s.domain, func(v *visit, owner access.Owner) (outcome, error) {
		_, err := s.Domains.Delete(v.ctx(), owner, v.path("domain"), idempotency.Key{})
		return goTo("/domains", "The domain is removed."), err
	})
}

func (s *server) domains(v *visit, owner access.Owner) (screen, error) {
	domains, err := s.Domains.List(v.ctx(), owner, v.paging())
	return screen{"domains", "Domains", domains}, err
}

func (s *server) domain(v *visit, owner access.Owner) (screen, error) {
	d, err := s.Domains.Get(v.ctx(), owner, v.path("domain"))
	return screen{"domain", d.Domain, d}, err
}

func (s *server) checkDomain(v *visit, owner access.Owner) (outcome, error) {
	seen, err := s.Domains.Verify(v.ctx(), owner, v.path("domain"))
	result := outcome{To: "/domains/" + seen.Domain}
	if !seen.Receive {
		seen.MX = "found" // It needs none.
	}
	var wanting []string
	for _, record := range [][2]string{{"ownership", seen.Ownership}, {"MX", seen.MX}, {"DKIM", seen.DKIM}, {"SPF", seen.SPF}, {"DMARC", seen.DMARC}} {
		if record[1] != "found" {
			wanting = append(wanting, record[0])
		}
	}
	switch missing := "Not found, or not as shown below: " + strings.Join(wanting, ", ") + ". A new record can take some minutes to appear."; {
	case seen.Detail != "":
		result.Notice = notice{"DNS did not answer, so nothing could be checked. Try again in a moment.", "bad"}
	case seen.Ownership != "found" || seen.MX != "found":
		result.Notice = notice{missing, "bad"}
	case len(wanting) > 0:
		result.Notice = notice{"The domain is verified. " + missing, "warn"}
	default:
		result.Notice = notice{"Every record is in place.", "good"}
	}
	return result, err
}
