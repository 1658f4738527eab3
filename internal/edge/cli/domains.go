package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type domainsCommand struct {
	keyFlags
	List   listDomains  `cmd:"" default:"1" help:"List domains."`
	Add    addDomain    `cmd:"" help:"Claim a domain and show the DNS records to publish."`
	Get    getDomain    `cmd:"" help:"Show a domain and its DNS records."`
	Verify verifyDomain `cmd:"" help:"Look for a domain's DNS records."`
	Delete deleteDomain `cmd:"" help:"Delete a domain that has no agents."`
}

type namedDomain struct {
	Domain string `arg:"" help:"The domain's name."`
}

func drawDomain(p *sheet, d api.Domain) {
	p.field("Domain", d.Domain.Domain)
	p.field("Verified", yesNo(d.Verified))
	p.field("Receives", when(!d.Receive, "no"))
	if d.LapsesAt != nil {
		p.field("Lapses", formatTime(d.LapsesAt)+", unless its ownership record is published again")
	}
	p.field("Signing", d.SendingStatus+" "+d.SendingError)
	p.line("")
	p.row("PURPOSE", "STATUS", "TYPE", "NAME", "VALUE")
	for _, record := range d.DNSRecords {
		if record.Priority != nil {
			record.Value = fmt.Sprint(*record.Priority, " ", record.Value)
		}
		p.row(record.Purpose, record.Status, record.Type, record.Name, record.Value)
	}
}

type listDomains struct{}

func (listDomains) Run(ctx context.Context, s *session) error {
	heading := []string{"DOMAIN", "VERIFIED", "SIGNING", "AGENTS"}
	return showList(ctx, s, call.ListDomains(), heading, func(d api.Domain) []string {
		return []string{d.Domain.Domain, yesNo(d.Verified), d.SendingStatus, number(d.AgentCount)}
	})
}

type addDomain struct {
	namedDomain
	Receive *bool `negatable:"" help:"Whether its mail comes here, as it does at first. If not, it needs no MX record and its agents only send."`
}

func (c *addDomain) Run(ctx context.Context, s *session) error {
	body := domain.RegisterDomainRequest{Domain: strings.TrimSpace(c.Domain), UpdateDomainRequest: domain.UpdateDomainRequest{Receive: c.Receive}}
	return show(ctx, s, call.RegisterDomain(body), drawDomain)
}

type getDomain struct{ namedDomain }

func (c *getDomain) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetDomain(c.Domain), drawDomain)
}

type verifyDomain struct{ namedDomain }

func (c *verifyDomain) Run(ctx context.Context, s *session) error {
	found, err := showAndGet(ctx, s, call.VerifyDomain(c.Domain), func(p *sheet, v domain.Verification) {
		p.field("Verified", yesNo(v.Verified))
		p.field("Ownership", v.Ownership)
		p.field("MX", v.MX)
		p.field("SPF", v.SPF)
		p.field("DKIM", v.DKIM)
		p.field("DMARC", v.DMARC)
		p.field("Detail", v.Detail)
	})
	if err == nil && !found.Verified {
		return checkFailed("%s is not verified yet; 'postmeter domains get %[1]s' shows the records to publish", found.Domain)
	}
	return err
}

type deleteDomain struct{ namedDomain }

func (c *deleteDomain) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.DeleteDomain(c.Domain), "Deleted %s.", c.Domain)
}
