package plain

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/postmeter/postmeter/internal/core/ledger"
)

// Count writes a number with commas.
func Count(n int64) string { return humanize.Comma(n) }

// Plural writes a number of things.
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Bytes writes a size to a tenth of its unit.
func Bytes(n int64) string {
	size, unit := float64(n), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + unit
}

// ExactBytes writes a size for a field, so that saving the form does not round it.
func ExactBytes(n int64) string {
	for _, text := range []string{Bytes(n), humanize.Bytes(uint64(n))} { //nolint:gosec // a size is not negative
		if again, err := ParseBytes(text); err == nil && again == n {
			return text
		}
	}
	return Count(n) + " B"
}

// grouped is a whole number with commas or spaces between its thousands, or with neither. "1,5" and
// "1.000" are refused, since people disagree on what they mean.
const grouped = `\d+|[1-9]\d{0,2}(?:[,\pZ]\d{3})+`

var (
	countPattern = regexp.MustCompile(`^(?:` + grouped + `)$`)
	bytesPattern = regexp.MustCompile(`(?i)^(` + grouped + `)(\.\d{1,2})?\pZ*([kmgtp]i?b?|b|bytes?)?$`)
	notDigit     = regexp.MustCompile(`\D`)
	errTooLarge  = errors.New("that number is too large")
)

// ParseCount reads a number as Count writes it, or without the commas.
func ParseCount(typed string) (int64, error) {
	if typed = strings.TrimSpace(typed); !countPattern.MatchString(typed) {
		return 0, errors.New("write a whole number, such as 1,000")
	}
	n, err := strconv.ParseInt(notDigit.ReplaceAllString(typed, ""), 10, 64)
	if err != nil || n > ledger.Unlimited {
		return 0, errTooLarge
	}
	return n, nil
}

// ParseBytes reads a size as Bytes writes it, or in decimal units, or in bytes.
func ParseBytes(typed string) (int64, error) {
	parts := bytesPattern.FindStringSubmatch(strings.TrimSpace(typed))
	if parts == nil {
		return 0, errors.New("write a size, such as 2 GiB or 500 MB")
	}
	unit := parts[3]
	if unit == "" || strings.HasPrefix(strings.ToLower(unit), "b") {
		return ParseCount(parts[1] + parts[2])
	}
	n, err := humanize.ParseBytes(notDigit.ReplaceAllString(parts[1], "") + parts[2] + unit)
	if err != nil || n > ledger.Unlimited {
		return 0, errTooLarge
	}
	return int64(n), nil
}

// Rate writes a fraction as a percentage, or a dash for none. One above zero is never written as zero.
func Rate(fraction *float64) string {
	switch {
	case fraction == nil:
		return "–"
	case *fraction > 0 && *fraction < 0.0001:
		return "<0.01%"
	}
	return strconv.FormatFloat(math.Round(*fraction*1e4)/100, 'f', -1, 64) + "%"
}
