package console

import (
	"github.com/postmeter/postmeter/internal/core/access"
)

func (s *server) routeDomains() {
	get(s, "/domains", s.domains)
	post(s, "/domains", s.domains, func(v *visit, owner access.Owner) (outcome, error) {
		claimed, err := s.Domains.Claim(v.ctx(), owner, v.form.text("domain"))
		return goTo("/domains/"+claimed.Domain, ""), err
	})
	get(s, "/domains/{domain}", s.domain)
	post(s, "/domains/{domain}/check", s.domain, s.checkDomain)
	post(s, "/domains/{domain}/delete", s.domain, func(v *visit, owner access.Owner) (outcome, error) {
		_, err := s.Domains.Delete(v.ctx(), owner, v.path("domain"))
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
	notice := "Checked: ownership record " + seen.Ownership + ", MX " + seen.MX + ", DKIM " + seen.DKIM + ", SPF " + seen.SPF + "."
	if seen.Detail != "" {
		notice += " " + sentence(seen.Detail)
	}
	return goTo("/domains/"+seen.Domain, notice), err
}
