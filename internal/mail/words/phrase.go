package words

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// Form says which words a Word stands for.
type Form byte

// The forms.
const (
	Exact Form = iota
	// AnyForm is every word that has the text for its stem.
	AnyForm
	// Prefix is every word that begins with the text.
	Prefix
)

// Word is one word of a query.
type Word struct {
	Text string
	Form Form
}

func (w Word) matches(word string) bool {
	switch w.Form {
	case Prefix:
		return strings.HasPrefix(word, w.Text)
	case AnyForm:
		return Stem(word) == w.Text
	default:
		return word == w.Text
	}
}

// Phrase is one or more words that must follow each other in one of some fields.
type Phrase struct {
	Words  []Word
	Fields Fields
}

// Exactly returns the words by which a text is found as it stands.
func Exactly(text string) []Word { return exactly(Split(text)) }

// ByRun is Exactly for each of a text's runs. It folds the text once, as a Document does.
func ByRun(text string) (runs [][]Word) {
	for run, isUnspaced := range Runs(text) {
		runs = append(runs, exactly(func(yield func(string) bool) { splitRun(run, isUnspaced, yield) }))
	}
	return runs
}

func exactly(words iter.Seq[string]) (found []Word) {
	for word := range words {
		found = append(found, Word{word, Exact})
	}
	if len(found) == 0 {
		return nil
	}
	// In a script without spaces, the text that is searched may go on after the last character.
	last := len(found) - 1
	if r, _ := utf8.DecodeRuneInString(found[last].Text); isUnspaced(r) {
		if last > 0 && utf8.RuneCountInString(found[last-1].Text) == 2 && strings.HasSuffix(found[last-1].Text, found[last].Text) {
			return found[:last]
		}
		found[last].Form = Prefix
	}
	return found
}

// in yields the offsets at which the phrase begins in a document's line.
func (p Phrase) in(line string) iter.Seq[int] {
	root := p.Words[0].Text
	if p.Words[0].Form == AnyForm {
		root = rootOf(root)
	}
	return func(yield func(int) bool) {
		for at := 1; at < len(line); at++ {
			skipped := strings.Index(line[at:], root)
			if skipped < 0 {
				return
			}
			if at += skipped; line[at-1] == ' ' && p.begins(line[at:]) && !yield(at) {
				return
			}
		}
	}
}

func (p Phrase) begins(rest string) bool {
	for _, wanted := range p.Words {
		var word string
		if word, rest, _ = strings.Cut(rest, " "); !wanted.matches(word) {
			return false
		}
	}
	return true
}

// Matches is how often a message has a phrase, and in which fields.
type Matches struct {
	Count  int
	Fields Fields
}

// Add counts one more.
func (m *Matches) Add(field Field) {
	m.Count++
	m.Fields |= field.Only()
}

// Score is what the matches add to a message's relevance. It depends on no other mail, so the order of
// a list stays the same from page to page. Each repeat adds less than the one before.
func (m Matches) Score() int {
	if m.Count == 0 {
		return 0
	}
	score := 600 + 600*m.Count/(m.Count+2)
	if m.Fields.Has(Subject) {
		score += 500
	}
	if m.Fields.Has(From) || m.Fields.Has(Filename) {
		score += 250
	}
	return score
}

// Find returns the document's matches of a phrase.
func (d Document) Find(p Phrase) (found Matches) {
	for field, line := range d.Lines() {
		if p.Fields.Has(field) {
			for range p.in(line) {
				found.Add(field)
			}
		}
	}
	return found
}
