// Package lex holds the small steps of reading text that several of mail's packages take.
package lex

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// IsLetter reports whether c is an ASCII letter.
func IsLetter[C byte | rune](c C) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// IsAlphanumeric reports whether c is an ASCII letter or digit.
func IsAlphanumeric(c byte) bool { return IsLetter(c) || IsDigit(c) }

// IsASCII reports whether all of a text is.
func IsASCII[T string | []byte](text T) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// HexByte reads the two hexadecimal digits that a text begins with.
func HexByte[T string | []byte](text T) (byte, bool) {
	isHex := func(c byte) bool { return IsDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
	if len(text) < 2 || !isHex(text[0]) || !isHex(text[1]) {
		return 0, false
	}
	// In ASCII, bit 6 is set for letters, and the low four bits of a to f are 1 to 6.
	digit := func(c byte) byte { return c&0xf + 9*(c>>6) }
	return digit(text[0])<<4 | digit(text[1]), true
}

// ContainsAny reports whether a text has any of some parts.
func ContainsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// Cut returns the whole characters that fit in so many bytes.
func Cut(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	for maxBytes > 0 && !utf8.RuneStart(text[maxBytes]) {
		maxBytes--
	}
	return text[:maxBytes]
}

// Squeeze returns a text's words on one line, with one space between any two.
func Squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// UnixLineEnds turns every kind of line end into LF. Two passes of ReplaceAll are several times faster than one strings.Replacer.
func UnixLineEnds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// UnfoldCalendar joins a calendar's folded lines. A fold may lie within a character (RFC 5545 section 3.1), so this
// comes before the charset is decoded.
func UnfoldCalendar(text string) string {
	return strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "").Replace(text)
}

// HeaderFields yields each field up to the first empty line, with the lines that continue it (RFC 5322 section 2.2.3).
// A bare LF ends a line too.
func HeaderFields(raw []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start, end := 0, 0
		for line := range bytes.Lines(raw) {
			if string(line) == "\r\n" || string(line) == "\n" {
				return
			}
			if end += len(line); end < len(raw) && (raw[end] == ' ' || raw[end] == '\t') {
				continue
			}
			if !yield(raw[start:end]) {
				return
			}
			start = end
		}
	}
}
