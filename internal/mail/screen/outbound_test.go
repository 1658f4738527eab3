package screen

import (
	"strings"
	"testing"

	"github.com/postmeter/postmeter/internal/mail/parse"
)

var (
	randomHex   = strings.Repeat("9f3a"+"c71e"+"5b08"+"d246", 4)
	randomChars = strings.Repeat("q7Lm"+"Z2xR"+"v9Tb", 3)
	keyLabel    = "-----BEGIN RSA PRIV" + "ATE KEY-----"
)

func TestSecretsAreHeld(t *testing.T) {
	token := "gh" + "p_" + randomChars
	for name, c := range map[string]struct {
		mail     *parse.Mail
		category string
	}{
		"private key":    {plain(keyLabel + "\n" + randomChars + randomChars), "private_key"},
		"key in JSON":    {plain(keyLabel + `\n` + randomChars + randomChars + `\n`), "private_key"},
		"account key":    {plain("pm_" + "acct_" + randomHex), "postmeter_key"},
		"agent key":      {plain("KEY=pm_" + "agt_" + randomHex), "postmeter_key"},
		"admin key":      {plain("pm_" + "admin_" + randomHex), "postmeter_key"},
		"webhook secret": {plain("wh" + "sec_" + randomChars), "api_token"},
		"AWS":            {plain("AK" + "IA" + strings.ToUpper(randomChars[:16])), "api_token"},
		"connection URL": {plain("postgres://app:" + randomChars + "@db.internal/app"), "url_credentials"},
		"subject":        {&parse.Mail{Subject: token}, "api_token"},
		"attribute":      {page(`<p data-key="` + token + `">Hi</p>`), "api_token"},
		"attachment":     {twoParts("mixed", "application/octet-stream", token), "api_token"},
		"UTF-16":         {twoParts("mixed", "application/octet-stream", "\xff\xfe"+eachByte("%c\x00", token)), "api_token"},
		"base64":         {plain(inBase64(token)), "api_token"},
	} {
		got := Outbound(c.mail)
		if !Medium.Holds(got.Score) || !hasCategory(got, c.category) || !strings.HasPrefix(got.Summary, "Found what looks like") {
			t.Errorf("%s: got %+v, want %s", name, got, c.category)
		}
		if strings.Contains(got.Summary, randomChars[:8]) || strings.Contains(got.Summary, randomHex[:8]) {
			t.Errorf("%s: the summary quotes the secret", name)
		}
	}
}

func TestPlaceholdersPass(t *testing.T) {
	for _, text := range []string{
		"AK" + "IAIOSFODNN7EXAMPLE", "gh" + "p_" + strings.Repeat("x", 36), "pm_" + "agt_" + strings.Repeat("0", 64), "pm_agt_…",
		keyLabel + "\n...\n-----END", "-----BEGIN PUBLIC KEY-----\n" + randomChars + randomChars, "commit " + randomHex,
		"postgres://user:password@localhost/db", "redis://:${REDIS_PASSWORD}@cache", "https://example.com:8443/@someone",
		"task-" + randomChars, "?X-Amz-Credential=AK" + "IA" + strings.ToUpper(randomChars[:16]),
	} {
		if got := Outbound(plain(text)); got.Score != 0 {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}
