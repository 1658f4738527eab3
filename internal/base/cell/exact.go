package cell

import (
	"regexp"
	"strings"
)

var (
	// computed matches what a spreadsheet takes for a formula, a number, a date or a truth value.
	computed = regexp.MustCompile(`^'*(?:[=+@-]|[(.$]?[0-9][0-9eE.,:/%$() +-]*$|(?i:true|false)$)`)
	// shortInteger matches the numbers that it shows as they were written.
	shortInteger = regexp.MustCompile(`^[1-9][0-9]{0,10}$`)
	// Where the list separator is a semicolon, a spreadsheet splits a row at each, and at each line feed, in spite of the quotes.
	innerFormula = regexp.MustCompile(`([;\n])('*[" ]*[=+@-])`)
	innerGuarded = regexp.MustCompile(`([;\n])'('*[" ]*[=+@-])`)
)

// Guard puts an apostrophe before text that a spreadsheet would change or run. Unlike Table it loses
// nothing, so the text must have no control character but line feeds, and no space at either end.
func Guard(text string) string {
	text = innerFormula.ReplaceAllString(text, "$1'$2")
	if computed.MatchString(text) && !shortInteger.MatchString(text) {
		return "'" + text
	}
	return text
}

// Unguard undoes Guard.
func Unguard(text string) string {
	if !strings.Contains(text, "'") {
		return text
	}
	text = innerGuarded.ReplaceAllString(text, "$1$2")
	if computed.MatchString(text) {
		return strings.TrimPrefix(text, "'")
	}
	return text
}
