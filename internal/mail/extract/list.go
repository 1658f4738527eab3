package extract

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// maxListLevels is what OpenDocument allows. Word has nine.
const maxListLevels = 10

// listLevel says how the items at one level of a list are numbered.
type listLevel struct {
	format  string // in Word's words (ECMA-376 part 1, section 17.18.59); empty for a level that is not defined
	pattern string // %1 stands for the number of the first level, and so on
	start   int
	// restartAfter is how many of the outer levels begin this one again.
	restartAfter int
	// legal makes all of the pattern's numbers decimal.
	legal bool
}

type listLevels [maxListLevels]listLevel

// listCounter holds where a list stands. Documents store no numbers, so they have to be counted.
type listCounter struct {
	last  [maxListLevels]int
	begun [maxListLevels]bool
}

// restart sets the number of a level's next item.
func (c *listCounter) restart(level, number int) { c.last[level], c.begun[level] = number-1, true }

// next counts an item, and returns what stands before its text.
func (c *listCounter) next(levels *listLevels, level int) string {
	for i, l := range levels {
		switch {
		case i <= level && !c.begun[i]:
			c.last[i], c.begun[i] = l.start, true
		case i == level:
			c.last[i]++
		case i > level && level < l.restartAfter:
			c.begun[i] = false
		}
	}
	own := levels[level]
	if own.format == "" || own.format == "bullet" {
		return "- "
	}
	label := own.pattern
	for i := level; i >= 0; i-- { // %10 before %1
		format := levels[i].format
		if own.legal {
			format = "decimal"
		}
		label = strings.ReplaceAll(label, "%"+strconv.Itoa(i+1), formatNumber(c.last[i], format))
	}
	if label = lex.Squeeze(label); label == "" {
		return ""
	}
	return label + " "
}

// formatNumber writes a number in digits if it does not know the format.
func formatNumber(n int, format string) string {
	const maxSpelled = 3999
	switch {
	case format == "none" || format == "bullet":
		return ""
	case format == "decimalZero":
		return fmt.Sprintf("%02d", n)
	case n < 1 || n > maxSpelled:
	case format == "lowerLetter":
		return strings.ToLower(letters(n))
	case format == "upperLetter":
		return letters(n)
	case format == "lowerRoman":
		return strings.ToLower(roman(n))
	case format == "upperRoman":
		return roman(n)
	}
	return strconv.Itoa(n)
}

// letters counts A to Z, and then AA, BB and so on.
func letters(n int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	rounds, at := (n-1)/len(alphabet), (n-1)%len(alphabet)
	return strings.Repeat(alphabet[at:at+1], rounds+1)
}

func roman(n int) (numeral string) {
	signs := strings.Fields("M CM D CD C XC L XL X IX V IV I")
	for i, worth := range []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		numeral += strings.Repeat(signs[i], n/worth)
		n %= worth
	}
	return numeral
}
