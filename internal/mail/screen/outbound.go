package screen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Outbound looks for leaked secrets. The summary names the kind of secret and never quotes it.
func Outbound(mail *parse.Mail) Finding {
	var r report
	passages, complete := passagesOf(mail)
	for _, p := range passages {
		found := func(s secret) {
			r.addCategory(s.category, s.score)
			if s.score > r.score {
				r.raiseScore(s.score, fmt.Sprintf("Found what looks like %s in %s.", s.name, p.place))
			}
		}
		findSecrets(p.text, found)
		p.place = "encoded text in " + p.place
		findSecrets(decodeBlocks(p.text), found)
		findSecrets(string(findInvisibles(p.text).spelled), found)
	}
	if !complete {
		r.unexamined()
	}
	return r.finding("secrets")
}

// secret is a kind of secret, and how sure a match is.
type secret struct {
	category, name string
	score          float64
}

var privateKey = secret{"private_key", "a private key", 0.99}

func findSecrets(text string, found func(secret)) {
	if hasPrivateKey(text) {
		found(privateKey)
	}
	if hasURLPassword(text) {
		found(secret{"url_credentials", "a password in a connection URL", 0.75})
	}
	findTokens(text, found)
}

// hasPrivateKey requires key material after the PEM label (RFC 7468), because prose often mentions
// the label alone.
func hasPrivateKey(text string) bool {
	const reachBytes, minLineChars, minVariety = 400, 40, 12
	for _, label := range []string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PRIVATE KEY ----", "Private-Lines:"} {
		for _, rest, found := strings.Cut(text, label); found; _, rest, found = strings.Cut(rest, label) {
			body, _, _ := strings.Cut(rest[:min(len(rest), reachBytes)], "----")
			for line := range strings.FieldsFuncSeq(body, func(r rune) bool { return !strings.ContainsRune(base64Chars, r) }) {
				if len(line) >= minLineChars && distinctBytes(line) >= minVariety {
					return true
				}
			}
		}
	}
	return false
}

func hasURLPassword(text string) bool {
	const maxAuthorityBytes = 512
	for _, rest, found := strings.Cut(text, "://"); found; _, rest, found = strings.Cut(rest, "://") {
		end := 0
		for end < min(len(rest), maxAuthorityBytes) && rest[end] > ' ' && strings.IndexByte(`/?"'`, rest[end]) < 0 {
			end++
		}
		at := strings.LastIndexByte(rest[:end], '@')
		if at < 0 {
			continue
		}
		if user, password, _ := strings.Cut(rest[:at], ":"); password != user && isRealPassword(password) {
			return true
		}
	}
	return false
}

func isRealPassword(password string) bool {
	const minChars, minVariety = 6, 4
	if len(password) < minChars || distinctBytes(password) < minVariety || isPlaceholder(password) {
		return false
	}
	if strings.ContainsAny(password, "<>{}[]") || password[0] == '$' || strings.HasPrefix(password, "%(") {
		return false
	}
	plain := strings.Trim(strings.ToLower(password), "0123456789")
	stock := []string{"password", "passwd", "pass", "pwd", "secret", "token", "key"}
	return !slices.ContainsFunc(stock, func(word string) bool { return strings.HasSuffix(plain, word) })
}

func isPlaceholder(value string) bool {
	value = strings.ToLower(value)
	signs := []string{
		"example", "xxxxx", "your_", "your-", "yourkey", "placeholder", "redacted", "changeme", "dummy", "sample",
		"0000000", "1234567", "abcdefg", "***", "...",
	}
	return lex.ContainsAny(value, signs)
}
