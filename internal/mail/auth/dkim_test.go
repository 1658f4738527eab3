package auth

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"math/big"
	"strings"
	"testing"

	"github.com/emersion/go-msgauth/dkim"
)

func TestDKIM(t *testing.T) {
	const keyLookup = "TXT s1._domainkey.example.com"
	key := newKey(t)
	good := signed(t, key, plainMessage, "example.com")
	signature := strings.TrimSuffix(good, plainMessage)
	edited := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	const unsubscribe = "List-Unsubscribe: <https://example.com/u>\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n"
	listMail := signed(t, key, unsubscribe+plainMessage, "example.com")
	ed25519Mail, ed25519Record := signedWithEd25519(t)

	for _, test := range []struct {
		name, raw, record string
		servfail, refused string
		want              string
	}{
		{name: "unsigned", raw: plainMessage},
		{name: "signature in the body", raw: plainMessage + good},
		{name: "pass", raw: good, want: "pass"},
		{name: "Ed25519, simple", raw: ed25519Mail, record: ed25519Record, want: "pass"},
		{name: "bare LF", raw: strings.ReplaceAll(good, "\r\n", "\n"), want: "pass"},
		{name: "no body", raw: strings.TrimSuffix(signed(t, key, "From: a@example.com\r\n\r\n", "example.com"), "\r\n\r\n"), want: "pass"},
		{name: "Message-ID replaced", raw: edited("<1@example.com>", "<2@relay.example>"), want: "pass"},
		{name: "trace added", raw: "Received: by relay.example\r\n" + good, want: "pass"},
		{name: "body changed", raw: good + "More\r\n", want: "fail"},
		{name: "Subject changed", raw: edited("Hello", "Urgent"), want: "fail"},
		{name: "From added", raw: "From: a@example.com\r\n" + good, want: "fail"},
		{name: "Reply-To added", raw: "Reply-To: a@example.org\r\n" + good, want: "fail"},
		{name: "list mail", raw: listMail, want: "pass"},
		{name: "List-Unsubscribe changed", raw: strings.Replace(listMail, "/u>", "/v>", 1), want: "fail"},
		{name: "List-Unsubscribe-Post changed", raw: strings.Replace(listMail, "One-Click", "x", 1), want: "fail"},
		{name: "another key", raw: good, record: newKey(t).Record(), want: "fail"},
		{name: "revoked", raw: good, record: "v=DKIM1; p=", want: "permerror"},
		{name: "short key", raw: good, record: recordOfBits(512), want: "permerror"},
		{name: "huge key", raw: good, record: recordOfBits(65536), want: "permerror"},
		{name: "no key", raw: edited("s=s1", "s=s2"), want: "permerror"},
		{name: "bad selector", raw: edited("s=s1", "s=\x00\xff"), want: "permerror"},
		{name: "bad tag", raw: edited("t=", "t=\x00\xff"+strings.Repeat("9", 500)), want: "permerror"},
		{name: "SERVFAIL", raw: good, servfail: keyLookup, want: "temperror"},
		{name: "REFUSED", raw: good, refused: keyLookup, want: "temperror"},
		{name: "SHA-1", raw: edited("rsa-sha256", "rsa-sha1"), servfail: keyLookup, want: "policy"},
		{name: "body length", raw: edited("v=1;", "v=1; l=5;"), want: "policy"},
		{name: "too many names", raw: edited("h=from", "h=from"+strings.Repeat(":x", maxSignedNames)), want: "policy"},
		{name: "too many fields", raw: strings.Repeat("X: y\r\n", maxHeaderFields) + good, want: "policy"},
		{name: "blank run", raw: good + strings.Repeat("\r\n", 2*maxBlankRunBytes), want: "policy"},
		{name: "each on its own", raw: "DKIM-Signature: junk\r\n" + signed(t, key, good, "example.org"), want: "permerror permerror pass"},
		{name: "too many", raw: strings.Repeat(signature, 50) + plainMessage, want: strings.Repeat("pass ", maxSignatures) + "policy"},
	} {
		t.Run(test.name, func(t *testing.T) {
			results := zone{
				records:  []string{txt("s1._domainkey.example.com", cmp.Or(test.record, key.Record()))},
				servfail: []string{test.servfail}, refused: []string{test.refused},
			}.check(t, input(test.raw)).DKIM
			var got []string
			for _, result := range results {
				got = append(got, string(result.Status))
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %+v, want %s", results, test.want)
			}
		})
	}
}

func recordOfBits(bits int) string {
	modulus := new(big.Int).SetBit(big.NewInt(1), bits-1, 1)
	return "p=" + base64.StdEncoding.EncodeToString(x509.MarshalPKCS1PublicKey(&rsa.PublicKey{N: modulus, E: 65537}))
}

func signedWithEd25519(t *testing.T) (raw, record string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	options := &dkim.SignOptions{Domain: "example.com", Selector: "s1", Signer: private}
	if err := dkim.Sign(&out, strings.NewReader(plainMessage), options); err != nil {
		t.Fatal(err)
	}
	return out.String(), "k=ed25519; p=" + base64.StdEncoding.EncodeToString(public)
}
