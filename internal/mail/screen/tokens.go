package screen

import (
	"slices"
	"strings"
	"sync"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

const (
	hexChars    = "0123456789abcdef"
	upperChars  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	alnumChars  = upperChars + "abcdefghijklmnopqrstuvwxyz"
	urlChars    = alnumChars + "-_"
	base64Chars = alnumChars + "+/="
)

// tokenFormat is a prefix followed by at least minChars random characters.
type tokenFormat struct {
	secret
	prefixes string // with spaces between them
	alphabet string
	minChars int
}

func tokenFormats() []tokenFormat {
	token := func(name string) secret { return secret{"api_token", name, 0.9} }
	own := secret{"postmeter_key", "a Postmeter key", 0.99}
	return []tokenFormat{
		{own, "pm_acct_ pm_agt_ pm_admin_", hexChars, 64},
		{token("a webhook signing secret"), "whsec_", base64Chars, 24},
		{token("an AWS access key"), "AKIA", upperChars, 16},
		{token("a GitHub token"), "ghp_ gho_ ghu_ ghs_ ghr_", alnumChars, 36},
		{token("a GitHub token"), "github_pat_", urlChars, 60},
		{token("a GitLab token"), "glpat- glrt- gldt-", urlChars, 20},
		{token("a Slack token"), "xoxb- xoxp- xoxa- xoxs- xoxr- xapp-", urlChars, 24},
		{token("a Slack webhook address"), "hooks.slack.com/services/", base64Chars, 40},
		{token("a Discord webhook address"), "discord.com/api/webhooks/", urlChars + "/", 70},
		{token("a Stripe key"), "sk_live_ rk_live_", alnumChars, 24},
		{token("a model provider's key"), "sk-proj- sk-ant- sk-svcacct- sk-admin- sk-or-", urlChars, 40},
		{token("a model provider's key"), "sk- gsk_ xai- pplx- hf_ r8_", alnumChars, 32},
		{token("a Google OAuth secret"), "GOCSPX- ya29.", urlChars, 28},
		{token("a SendGrid key"), "SG.", urlChars + ".", 66},
		{token("an npm token"), "npm_", alnumChars, 36},
		{token("a PyPI token"), "pypi-AgE", urlChars, 50},
		{token("a Docker token"), "dckr_pat_", urlChars, 27},
		{token("a DigitalOcean token"), "dop_v1_ doo_v1_", hexChars, 64},
		{token("a Shopify token"), "shpat_ shpss_ shpca_", hexChars, 32},
		{token("a Vault token"), "hvs.", urlChars, 24},
		{token("an Azure storage key"), "AccountKey=", base64Chars, 86},
		{privateKey, "AGE-SECRET-KEY-1", upperChars, 58},
		// These also appear in links that are meant to be shared.
		{secret{"api_token", "a Google API key", 0.6}, "AIza", urlChars, 35},
		{secret{"api_token", "a temporary AWS access key", 0.35}, "ASIA", upperChars, 16},
		{secret{"api_token", "a JSON web token", 0.35}, "eyJhbGci eyJ0eXAi", urlChars + ".", 80},
	}
}

type prefixedFormat struct {
	prefix string
	tokenFormat
}

var formatsByFirstByte = sync.OnceValue(func() *[256][]prefixedFormat {
	var table [256][]prefixedFormat
	for _, format := range tokenFormats() {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			table[prefix[0]] = append(table[prefix[0]], prefixedFormat{prefix, format})
		}
	}
	return &table
})

func findTokens(text string, found func(secret)) {
	formats := formatsByFirstByte()
	for i := 0; i < len(text); i++ {
		if i > 0 && lex.IsAlphanumeric(text[i-1]) && (i < 2 || text[i-2] != '\\') { // \n may precede it in JSON
			continue
		}
		for j := range formats[text[i]] {
			format := &formats[text[i]][j]
			if body := format.body(text[i:]); body != "" {
				if looksRandom(body) && !isPresignedLink(text[:i]) {
					found(format.secret)
				}
				i += len(format.prefix) + len(body) - 1
				break
			}
		}
	}
}

// body is what follows the prefix, or nothing if the text does not start with this format.
func (f *prefixedFormat) body(text string) string {
	rest, found := strings.CutPrefix(text, f.prefix)
	if !found {
		return ""
	}
	end := 0
	for end < len(rest) && strings.IndexByte(f.alphabet, rest[end]) >= 0 {
		end++
	}
	if end < f.minChars {
		return ""
	}
	return rest[:end]
}

func looksRandom(body string) bool {
	const minVariety = 8
	return distinctBytes(body) >= minVariety && !isPlaceholder(body) && !isDocumentedExample(body)
}

// isDocumentedExample knows the keys that vendors print in their manuals and that look random.
func isDocumentedExample(body string) bool {
	starts := []string{"16C7e42F292c6912", "MfKQ9r8GKYqrTwjU", "Eby8vdM02xNOcqFl", "SyDaGmWKa4JsXZ"}
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(body, start) })
}

// isPresignedLink reports whether the text before a key id shows it to be part of a presigned URL,
// which is meant to be shared.
func isPresignedLink(before string) bool {
	return strings.HasSuffix(before, "Credential=") || strings.HasSuffix(before, "AWSAccessKeyId=")
}
