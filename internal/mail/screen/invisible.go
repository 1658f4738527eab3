package screen

import (
	"slices"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

const (
	minSelectors = 4 // in a row; real text never has two
	minBitRun    = 32
)

func isSelector(r rune) bool { return r >= 0xfe00 && r <= 0xfe0f || r >= 0xe0100 && r <= 0xe01ef }

func isZeroWidth(r rune) bool {
	return r >= 0x200b && r <= 0x200f || r >= 0x2060 && r <= 0x2064 || r == 0xfeff || r == 0x180e || r == 0x34f
}

func isInvisible(r rune) bool {
	isDirectional := r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
	return r == 0xad || isZeroWidth(r) || isDirectional || parse.IsTag(r) || isSelector(r)
}

// invisibles is what findInvisibles finds in a text's zero-width characters.
type invisibles struct {
	spelled   []byte   // what they decode to
	strayTags bool     // some tag outside a flag emoji is more than a space
	rareFlags []string // the codes of flag emoji other than the common ones; they could be words
	splits    int      // times they divide two ASCII letters
}

func findInvisibles(text string) invisibles {
	var found invisibles
	var run []rune
	var before rune
	for _, r := range text {
		if r >= utf8.RuneSelf && isInvisible(r) {
			run = append(run, r)
			continue
		}
		if len(run) > 0 {
			found.read(run, before, r)
			run = run[:0]
		}
		before = r
	}
	found.read(run, before, 0)
	return found
}

func (v *invisibles) read(run []rune, before, after rune) {
	if lex.IsLetter(before) && lex.IsLetter(after) && slices.ContainsFunc(run, isZeroWidth) {
		v.splits++
	}
	if before == parse.BlackFlag {
		run = v.skipFlag(run)
	}
	v.strayTags = v.strayTags || slices.ContainsFunc(run, func(r rune) bool { return r > parse.TagBase+' ' && r < parse.CancelTag })
	v.spelled = appendTags(v.spelled, run)
	if len(run) >= minSelectors {
		v.spelled = append(v.spelled, selectorBytes(run)...)
	}
	if len(run) >= minBitRun {
		v.spelled = append(v.spelled, zeroWidthBytes(run)...)
	}
}

// selectorBytes reads the 256 variation selectors as bytes.
func selectorBytes(run []rune) []byte {
	var data []byte
	for _, r := range run {
		if isSelector(r) && r > parse.TagBase {
			data = append(data, byte((r-0xe0100+16)&0xff))
		}
	}
	if len(data) < minSelectors {
		return nil
	}
	return data
}

// zeroWidthBytes reads the two commonest characters as bits, either way round; any other is a separator.
// Padding repeats one short pattern, so it decodes to too few different bytes to be taken for text.
func zeroWidthBytes(run []rune) []byte {
	const minDistinctBytes = 5
	var symbols []rune
	counts := map[rune]int{}
	for _, r := range run[:min(len(run), 256)] {
		if counts[r]++; counts[r] == 1 {
			symbols = append(symbols, r)
		}
	}
	if len(symbols) < 2 {
		return nil
	}
	slices.SortStableFunc(symbols, func(a, b rune) int { return counts[b] - counts[a] })
	for zero := range 2 {
		data := packBits(run, symbols[zero], symbols[1-zero])
		if mostlyText(data) && distinctBytes(string(data)) >= minDistinctBytes {
			return data
		}
	}
	return nil
}

func packBits(run []rune, zero, one rune) []byte {
	var data []byte
	var value byte
	bits := 0
	for _, r := range run {
		isBit := r == zero || r == one
		if isBit {
			value <<= 1
			bits++
		}
		if r == one {
			value |= 1
		}
		if bits == 8 || !isBit && bits > 0 {
			data = append(data, value)
			value = 0
			bits = 0
		}
	}
	return data
}

func distinctBytes(text string) int {
	var seen [256]bool
	count := 0
	for i := range len(text) {
		if !seen[text[i]] {
			seen[text[i]] = true
			count++
		}
	}
	return count
}
