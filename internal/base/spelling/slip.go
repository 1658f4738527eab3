package spelling

import (
	"strings"
	"unicode"
)

// Slip returns the known name of which a new one is probably a mistyping: one edit away, or two if it is long.
// Names that are very short, or differ only in their digits, such as tier1 and tier2, are meant to differ.
func Slip(typed string, known []string) (meant string, found bool) {
	const minBytes, longBytes = 3, 8
	if len(typed) > maxBytes {
		return "", false
	}
	for _, name := range known {
		length, distance := max(len(typed), len(name)), edits(typed, name)
		isNear := distance == 1 && length >= minBytes || distance == 2 && length >= longBytes
		if isNear && withoutDigits(typed) != withoutDigits(name) {
			return name, true
		}
	}
	return "", false
}

func withoutDigits(name string) string {
	return strings.Join(strings.FieldsFunc(name, unicode.IsDigit), "")
}
