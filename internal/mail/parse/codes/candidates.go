package codes

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// shape orders candidates from the least like a code to the most.
type shape int

const (
	noShape    shape = iota
	wordLike         // letters that could be a word
	letters          // WDJB-MJHT, and hxtq52, which has the shape of sha256
	needsLabel       // 2026, and other strings that are usually something else
	mixed            // X7K9QP
	shortDigits
	longDigits
	sixDigits
)

type candidate struct {
	code       string
	start, end int
	shape      shape
	evidence   int
}

var (
	groupedDigits = regexp.MustCompile(`^(?:\d{3}[ -]\d{3}|\d{4}[ -]\d{4}|\d\d \d\d \d\d|\d(?: \d){3,7})$`)
	yearRange     = regexp.MustCompile(`^(?:19|20)\d\d[ -](?:19|20)\d\d$`)
	brandedDigits = regexp.MustCompile(`^[A-Z]{1,2}-(\d{5,8})$`) // the letters are not typed in
	groupedMixed  = regexp.MustCompile(`^[A-Za-z0-9]{3,8}(?:-[A-Za-z0-9]{3,8}){1,4}$`)
	wordAndNumber = regexp.MustCompile(`^\d+(?:[a-z]{1,7}|-[A-Za-z]+)$|^[A-Z]?[a-z]{3,}-?\d+$`)
	measure       = regexp.MustCompile(`^(?i:\d{1,4}-?(?:digits?|char\w*|letters?|stellig\w*|mins?|minutes?|hours?|hrs?|days?|secs?|bits?)|` +
		`\d+(?:[kmgt]b|[ap]m|px|ms|st|nd|rd|th))$`)
)

// candidates returns the words, and runs of numbers, that have the shape of a code.
func candidates(text string) []candidate {
	var list []candidate
	for start := 0; start < len(text) && len(list) < MaxCandidates; {
		if !lex.IsAlphanumeric(text[start]) {
			start++
			continue
		}
		end := wordEnd(text, start)
		if prefix, _, found := strings.Cut(text[start:end], "-"); found && end-start <= longestGrouped && wordLabel("", strings.ToLower(prefix)).found {
			start += len(prefix) // as in "OTP-482913"
			continue
		}
		if !hasDigit(text[start:end]) && !isPresented(text, start, end) {
			start = end
			continue
		}
		// Join groups of digits that single spaces separate, as in "123 456".
		for lex.IsDigit(text[start]) && lex.IsDigit(text[end-1]) && end+1 < len(text) && text[end] == ' ' {
			next := wordEnd(text, end+1)
			if !isDigits(strings.ReplaceAll(text[end+1:next], "-", "")) || isWholeCode(text[start:end]) || startsWithMinutes(text[next:]) {
				break
			}
			end = next
		}
		if code, s := classify(text[start:end]); s != noShape && !touchesLetter(text, start, end) {
			list = append(list, candidate{code: code, start: start, end: end, shape: s})
		}
		start = end
	}
	return list
}

// isPresented reports whether a word without digits stands where a code would: after "is" or a colon,
// before "is your", or on a line of its own. Other words are too many to examine.
func isPresented(text string, start, end int) bool {
	if end-start < shortest {
		return false
	}
	for start > 0 && (text[start-1] == ' ' || text[start-1] == '"' || text[start-1] == '\'' || text[start-1] == '[') {
		start--
	}
	before, after := text[:start], text[end:]
	if strings.HasSuffix(before, "\n") && (after == "" || strings.HasPrefix(strings.TrimLeft(after, " ]"), "\n")) {
		return true
	}
	return endsInIs(strings.TrimSuffix(before, "\n")) || strings.HasPrefix(after, " is your ")
}

func startsWithMinutes(text string) bool {
	return strings.HasPrefix(text, "分") || strings.HasPrefix(text, "분") || strings.HasPrefix(text, " min")
}

// isWholeCode reports whether a number is too long to be one group of a longer one.
func isWholeCode(word string) bool { return len(word) >= 6 && len(word) <= 8 && isDigits(word) }

// wordEnd returns the offset at which a run of letters, digits and inner hyphens ends.
func wordEnd(text string, end int) int {
	for end < len(text) && (lex.IsAlphanumeric(text[end]) || text[end] == '-' && end+1 < len(text) && lex.IsAlphanumeric(text[end+1])) {
		end++
	}
	return end
}

// touchesLetter reports whether the candidate is part of a word with accented Latin letters. Other
// scripts do not count, because Chinese, Japanese and Korean put no space round a number.
func touchesLetter(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	return unicode.Is(unicode.Latin, before) || unicode.Is(unicode.Latin, after)
}

// The lengths of a code.
const shortest, longest, longestGrouped = 4, 12, 35

func classify(word string) (code string, s shape) {
	if len(word) < shortest || len(word) > longestGrouped {
		return "", noShape
	}
	if isDigits(word) {
		return word, digitShape(word)
	}
	if branded := brandedDigits.FindStringSubmatch(word); branded != nil {
		return branded[1], digitShape(branded[1])
	}
	joined := strings.ReplaceAll(strings.ReplaceAll(word, " ", ""), "-", "")
	switch {
	case isDigits(joined) && groupedDigits.MatchString(word) && !yearRange.MatchString(word):
		return joined, digitShape(joined)
	case isDigits(joined), joined == word && len(word) > longest, joined != word && !groupedMixed.MatchString(word):
		return "", noShape
	case !hasDigit(word):
		return word, letterShape(word)
	case measure.MatchString(word):
		return "", noShape
	case wordAndNumber.MatchString(word):
		return word, letters
	case len(word) == shortest:
		return word, needsLabel
	}
	return word, mixed
}

// letterShape tells random letters from words. Without a dictionary it can only recognise spellings
// that words seldom have, and the words that are commonly said of a code.
func letterShape(word string) shape {
	lower := strings.ToLower(word)
	first, _, _ := strings.Cut(lower, "-")
	isTitle := word != lower && word[1:] == lower[1:]
	switch {
	case slices.Contains(saidOfCodes, first):
		return noShape
	case strings.Count(word, "-") >= 2, unlikeAWord.MatchString(lower),
		word != strings.ToUpper(word) && innerCapitals.MatchString(word):
		return letters
	case isTitle, wordEnding.MatchString(lower):
		return noShape
	}
	return wordLike
}

func digitShape(digits string) shape {
	switch n := len(digits); {
	case n > 10:
		return noShape
	case n > 8, n == 4 && (digits[:2] == "19" || digits[:2] == "20"):
		return needsLabel
	case n == 6:
		return sixDigits
	case n > 6:
		return longDigits
	}
	return shortDigits
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }
