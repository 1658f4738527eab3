package auth

import (
	"cmp"
	"fmt"
	"testing"
)

func TestDMARC(t *testing.T) {
	key := newKey(t)
	reject := policyOf("example.com", "p=reject")
	const sub = "news.example.com"
	for _, test := range []struct {
		name        string
		records     []string
		from        string // example.com unless given
		spf, dkim   string // the domains for which they pass
		extraHeader string
		servfail    string
		want        string // status, policy and aligned_by
	}{
		{name: "SPF", records: reject, spf: "example.com", want: "pass reject [spf]"},
		{name: "DKIM", records: reject, dkim: "example.com", want: "pass reject [dkim]"},
		{name: "unaligned", records: reject, spf: "example.org", dkim: "notexample.com", want: "fail reject []"},
		{name: "relaxed", records: reject, spf: sub, dkim: sub, want: "pass reject [spf dkim]"},
		{name: "strict SPF", records: policyOf("example.com", "p=none; aspf=s"), spf: sub, dkim: sub, want: "pass none [dkim]"},
		{name: "strict DKIM", records: policyOf("example.com", "P=None; adkim=S"), spf: sub, dkim: sub, want: "pass none [spf]"},
		{name: "no record", records: []string{txt("_dmarc.example.com", "v=spf1 -all")}, spf: "example.com", want: "none  []"},
		{name: "fallback", records: reject, from: "a.b.example.com", spf: sub, want: "pass reject [spf]"},
		{name: "sp", records: policyOf("example.com", "p=reject; sp=quarantine"), from: sub, want: "fail quarantine []"},
		{name: "sp is for below", records: append(policyOf(sub, "p=quarantine; sp=none"), reject...), from: sub, want: "fail quarantine []"},
		{name: "public suffix", records: policyOf("a.co.uk", "p=reject"), from: "a.co.uk", spf: "b.co.uk", dkim: "co.uk", want: "fail reject []"},
		{name: "IDN", records: policyOf("xn--bcher-kva.example", "p=reject"), from: "BÜCHER.example", dkim: "xn--bcher-kva.example", want: "pass reject [dkim]"},
		{name: "faults elsewhere", records: policyOf("example.com", "p=reject; fo=9; pct=x; junk"), spf: sub, want: "pass reject [spf]"},
		{name: "no policy", records: policyOf("example.com", "p=maybe"), spf: sub, want: "permerror  []"},
		{name: "only reports", records: policyOf("example.com", "rua=mailto:a@example.com"), spf: sub, want: "pass none [spf]"},
		{name: "two records", records: append(policyOf("example.com", "p=none"), reject...), spf: sub, want: "permerror  []"},
		{name: "bad From", records: reject, from: "example..com", spf: sub, want: "permerror  []"},
		{name: "second From", records: reject, spf: sub, extraHeader: "from : a@example.com\r\n", want: "permerror  []"},
		{name: "claimed results", records: reject, extraHeader: "Authentication-Results: x; dmarc=pass\r\nReceived-SPF: pass\r\n", want: "fail reject []"},
		{name: "policy lookup fails", records: reject, spf: sub, servfail: "TXT _dmarc.example.com", want: "temperror  []"},
		{name: "no fallback past a failure", records: reject, from: sub, spf: sub, servfail: "TXT _dmarc." + sub, want: "temperror  []"},
		{name: "fallback fails", from: sub, spf: sub, servfail: "TXT _dmarc.example.com", want: "temperror  []"},
		{name: "unneeded fallback fails", records: policyOf(sub, "p=none"), from: sub, spf: sub, servfail: "TXT _dmarc.example.com", want: "pass none [spf]"},
		{name: "aligned SPF unknown", records: reject, spf: sub, servfail: "TXT " + sub, want: "temperror reject []"},
		{name: "aligned DKIM unknown", records: reject, dkim: sub, servfail: "TXT s1._domainkey." + sub, want: "temperror reject []"},
		{name: "unaligned SPF unknown", records: reject, spf: "example.org", servfail: "TXT example.org", want: "fail reject []"},
		{name: "unaligned DKIM unknown", records: reject, dkim: "example.org", servfail: "TXT s1._domainkey.example.org", want: "fail reject []"},
		{name: "one pass is enough", records: reject, spf: sub, dkim: sub, servfail: "TXT " + sub, want: "pass reject [dkim]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			records := zone{records: append([]string{}, test.records...), servfail: []string{test.servfail}}
			raw := test.extraHeader + plainMessage
			if test.spf != "" {
				records.records = append(records.records, txt(test.spf, "v=spf1 ip4:127.0.0.9 -all"))
			}
			if test.dkim != "" {
				records.records = append(records.records, txt("s1._domainkey."+test.dkim, key.Record()))
				raw = signed(t, key, raw, test.dkim)
			}
			in := input(raw)
			in.EnvelopeFrom, in.FromDomain = "a@"+cmp.Or(test.spf, "example.net"), cmp.Or(test.from, "example.com")
			got := records.check(t, in)
			if verdict := fmt.Sprintf("%s %s %v", got.DMARC.Status, orEmpty(got.DMARC.Policy), got.DMARC.AlignedBy); verdict != test.want {
				t.Errorf("got %q (%s), want %q", verdict, got.DMARC.Detail, test.want)
			}
			wantVerified := ""
			if got.DMARC.Status == DMARCPass {
				wantVerified = normalDomain(in.FromDomain)
			}
			if got.VerifiedDomain() != wantVerified {
				t.Errorf("verified %q, want %q", got.VerifiedDomain(), wantVerified)
			}
		})
	}
}

func policyOf(domain, tagList string) []string {
	return []string{txt("_dmarc."+domain, "v=DMARC1; "+tagList)}
}
