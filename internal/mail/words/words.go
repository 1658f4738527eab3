// Package words cuts text into words, and finds words and phrases in it. Doing that here rather than in
// the database makes the same query find the same mail on every database.
//
// The search index stores what this package makes, so a change to folding, cutting or stemming needs a
// migration that has all mail indexed again.
package words

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// MaxWordBytes is how much of a word is kept. A hash stands for the rest of a longer one.
const MaxWordBytes = 48

// plainLetters are the letters whose stroke or ligature Unicode does not take apart.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ð", "d", "ı", "i", "æ", "ae", "œ", "oe")

// Lower returns text in the form in which substrings are compared without regard to case.
func Lower(text string) string {
	if lex.IsASCII(text) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(cases.Fold().String(text))
}

// fold also removes accents, invisible characters and differences of width.
func fold(text string) string {
	if lex.IsASCII(text) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		optionalMark := r >= 0x300 && r <= 0x36f || unicode.Is(unicode.Mn, r) && r >= 0x590 && r <= 0x6ff // accents; Hebrew and Arabic vowels
		if optionalMark || unicode.Is(unicode.Cf, r) {
			return -1
		}
		if unicode.Is(unicode.Cherokee, r) { // Package cases swaps this script's two cases instead of folding them.
			return unicode.ToUpper(r)
		}
		return r
	}, norm.NFKD.String(text))
	return plainLetters.Replace(Lower(bare))
}

// isUnspaced reports whether r belongs to a script whose words are not set apart by spaces.
func isUnspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

type runKind int

const (
	gap runKind = iota
	spaced
	unspaced
)

func kindOf(r rune) runKind {
	switch {
	case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
		return spaced
	case r < utf8.RuneSelf:
		return gap
	}
	return kindBeyondASCII(r) // This is a separate function so that kindOf can be inlined.
}

func kindBeyondASCII(r rune) runKind {
	switch {
	case !unicode.In(r, unicode.L, unicode.N, unicode.M):
		return gap
	case isUnspaced(r):
		return unspaced
	}
	return spaced
}

// Runs yields each run of letters and digits, folded, and whether its script is one without spaces.
func Runs(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		folded := fold(text)
		start, kind := 0, gap
		for at, r := range folded {
			next := kindOf(r)
			if next == kind {
				continue
			}
			if kind != gap && !yield(folded[start:at], kind == unspaced) {
				return
			}
			start, kind = at, next
		}
		if kind != gap {
			yield(folded[start:], kind == unspaced)
		}
	}
}

// Split yields a text's words. In a script without spaces, each character makes a word together with the
// next, and the last stands alone. So no dictionary is needed to find where the real words end.
func Split(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for run, isUnspaced := range Runs(text) {
			if !splitRun(run, isUnspaced, yield) {
				return
			}
		}
	}
}

func splitRun(run string, isUnspaced bool, yield func(string) bool) bool {
	if !isUnspaced {
		return yield(shortened(run))
	}
	for run != "" {
		_, first := utf8.DecodeRuneInString(run)
		_, second := utf8.DecodeRuneInString(run[first:])
		if !yield(run[:first+second]) {
			return false
		}
		run = run[first:]
	}
	return true
}

func shortened(word string) string {
	if len(word) <= MaxWordBytes {
		return word
	}
	sum := sha256.Sum256([]byte(word))
	return lex.Cut(word, MaxWordBytes) + "_" + hex.EncodeToString(sum[:6])
}
