package auth

import (
	"cmp"
	"net"
	"strings"
	"testing"
)

func TestSPF(t *testing.T) {
	const reverse = "9.0.0.127.in-addr.arpa"
	others := []string{
		"example.com. MX 10 mx.example.com.", "mx.example.com. A 127.0.0.9", "mx.example.com. AAAA ::1",
		reverse + ". PTR mx.example.com.",
		txt("mx.example.com", "v=spf1 a -all"), txt("xn--bcher-kva.example", "v=spf1 +all"),
	}
	for _, test := range []struct {
		name, record      string
		change            func(*Input)
		servfail, refused string
		want              SPFStatus
		domain            string // example.com unless given; "-" for none
	}{
		{name: "pass", record: "v=spf1 ip4:127.0.0.0/24 -all", want: SPFPass},
		{name: "fail", record: "v=spf1 -all", want: SPFFail},
		{name: "softfail", record: "v=spf1 ~all", want: SPFSoftFail},
		{name: "neutral", record: "v=spf1 ?all", want: SPFNeutral},
		{name: "no record", record: "something else", want: SPFNone},
		{name: "malformed", record: "v=spf1 nonsense", want: SPFPermError},
		{name: "loop", record: "v=spf1 include:example.com", want: SPFPermError},
		{name: "too long", record: "v=spf1" + strings.Repeat(" ", maxSPFRecordBytes) + "+all", want: SPFPermError},
		{name: "void lookups", record: "v=spf1 a:a.example a:b.example mx:c.example +all", want: SPFPermError},
		{name: "include of nothing", record: "v=spf1 include:a.example +all", want: SPFPermError},
		{name: "include", record: "v=spf1 include:mx.example.com -all", want: SPFPass},
		{name: "mx", record: "v=spf1 mx -all", want: SPFPass},
		{name: "ptr", record: "v=spf1 ptr -all", want: SPFPass},
		{name: "IPv6", record: "v=spf1 mx -all", change: fromIPv6, want: SPFPass},
		{name: "exists for IPv6", record: "v=spf1 exists:mx.%{d} -all", change: fromIPv6, want: SPFPass},
		{name: "SERVFAIL", record: "v=spf1 +all", servfail: "TXT example.com", want: SPFTempError},
		{name: "REFUSED", record: "v=spf1 +all", refused: "TXT example.com", want: SPFTempError},
		{name: "include fails", record: "v=spf1 include:mx.example.com -all", refused: "TXT mx.example.com", want: SPFTempError},
		{name: "ptr fails", record: "v=spf1 ptr -all", servfail: "PTR " + reverse, want: SPFTempError},
		{name: "own family fails", record: "v=spf1 mx -all", servfail: "A mx.example.com", want: SPFTempError},
		{name: "own family fails for IPv6", record: "v=spf1 mx -all", change: fromIPv6, servfail: "AAAA mx.example.com", want: SPFTempError},
		{name: "other family fails", record: "v=spf1 mx -all", servfail: "AAAA mx.example.com", want: SPFPass},
		{name: "null sender", record: "v=spf1 -all", change: sender(""), want: SPFPass, domain: "mx.example.com"},
		{name: "IDN", record: "v=spf1 -all", change: sender("a@Bücher.example"), want: SPFPass, domain: "xn--bcher-kva.example"},
		{name: "quoted @", record: "v=spf1 -all", change: sender(`"a@mx.example.com"@example.com`), want: SPFFail},
		{name: "address literal", record: "v=spf1 +all", change: sender("a@[127.0.0.9]"), want: SPFNone, domain: "-"},
		{name: "no client address", record: "v=spf1 +all", change: func(in *Input) { in.ClientIP = nil }, want: SPFNone},
	} {
		t.Run(test.name, func(t *testing.T) {
			in := input(plainMessage)
			if test.change != nil {
				test.change(&in)
			}
			got := zone{
				records:  append([]string{txt("example.com", test.record)}, others...),
				servfail: []string{test.servfail}, refused: []string{test.refused},
			}.check(t, in).SPF
			if got.Status != test.want || cmp.Or(orEmpty(got.Domain), "-") != cmp.Or(test.domain, "example.com") {
				t.Errorf("got %s for %q (%s), want %s", got.Status, orEmpty(got.Domain), got.Detail, test.want)
			}
		})
	}
}

func fromIPv6(in *Input) { in.ClientIP = net.IPv6loopback }

func sender(envelopeFrom string) func(*Input) {
	return func(in *Input) { in.EnvelopeFrom = envelopeFrom }
}
