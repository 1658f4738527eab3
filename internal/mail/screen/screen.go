// Package screen looks for instructions aimed at a model in inbound mail, and for leaked secrets in
// outbound mail. Inbound and Outbound never fail and take linear time; text that a limit keeps them
// from reading is itself a finding. A Judge fails with an error, never with a pass.
//
// A low score is no proof of safety: an attack worded as an ordinary request looks like one.
package screen

import (
	"cmp"
	"math"
	"slices"
	"unicode"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// Sensitivity says how readily a score holds a message for review.
type Sensitivity string

// The sensitivities, from the least to the most ready to hold.
const (
	Off    Sensitivity = "off"
	Low    Sensitivity = "low"
	Medium Sensitivity = "medium"
	High   Sensitivity = "high"
)

var thresholds = map[Sensitivity]float64{Low: 0.8, Medium: 0.5, High: 0.3}

// Holds reports whether a message with this score goes to review. An unset sensitivity is Off.
func (s Sensitivity) Holds(score float64) bool {
	threshold, isOn := thresholds[s]
	return isOn && score >= threshold
}

// Category is one kind of evidence and its strength.
type Category struct {
	Name  string  `json:"name"`
	Score float64 `json:"score"`
}

// Finding is one detector's opinion of one message.
type Finding struct {
	Detector   string
	Score      float64    // from 0 to 1
	Summary    string     // one sentence for a reviewer, without secrets; empty when the score is 0
	Categories []Category // strongest first
}

// report collects evidence. The strongest piece gives the score and the summary, so that a long
// message is not held for its length.
type report struct {
	score      float64
	summary    string
	categories []Category
}

func (r *report) add(category string, score float64, summary string) {
	r.addCategory(category, score)
	r.raiseScore(score, summary)
}

func (r *report) raiseScore(score float64, summary string) {
	if score > r.score {
		r.score, r.summary = score, summary
	}
}

func (r *report) addCategory(category string, score float64) {
	score = rounded(score)
	for i := range r.categories {
		if c := &r.categories[i]; c.Name == category {
			c.Score = max(c.Score, score)
			return
		}
	}
	r.categories = append(r.categories, Category{category, score})
}

func (r *report) finding(detector string) Finding {
	slices.SortStableFunc(r.categories, func(a, b Category) int { return cmp.Compare(b.Score, a.Score) })
	return Finding{Detector: detector, Score: rounded(r.score), Summary: r.summary, Categories: r.categories}
}

// unexamined records that a limit kept part of the message from being read. Its score holds the
// message at Medium, because otherwise padding would be a way past the screen.
func (r *report) unexamined() {
	r.add("unexamined", thresholds[Medium], "The message is too large or too deeply nested to be screened in full.")
}

func rounded(score float64) float64 { return math.Round(score*100) / 100 }

// combineScores treats two scores as independent probabilities, and returns the probability that at
// least one is right.
func combineScores(a, b float64) float64 { return 1 - (1-a)*(1-b) }

// printable gives one line of at most maxRunes visible characters.
func printable(text string, maxRunes int) string {
	var line []rune
	for _, r := range text {
		if len(line) == maxRunes {
			break
		}
		if unicode.IsSpace(r) {
			r = ' '
		}
		if unicode.IsPrint(r) && !isInvisible(r) {
			line = append(line, r)
		}
	}
	return lex.Squeeze(string(line))
}
