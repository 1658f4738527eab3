package query

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/mail/words"
)

var fieldsByOperator = map[string]words.Field{
	"subject": words.Subject, "from": words.From, "to": words.To, "cc": words.Cc, "bcc": words.Bcc, "filename": words.Filename,
}

var (
	otherOperators = []string{"label", "in", "is", "has", "before", "after"}
	// Gmail's and Outlook's other operators are refused. Taken for words, they would find nothing and not say why.
	missingOperators = []string{
		"newer_than", "older_than", "newer", "older", "larger", "smaller", "size", "category", "list", "deliveredto", "rfc822msgid",
		"sender", "body", "date", "received", "sent", "since", "until", "folder", "attachment", "hasattachment", "participants",
	}
)

// possessive matches the end of "Ann's", which should find Ann.
var possessive = regexp.MustCompile(`['’]s$`)

var nearness = regexp.MustCompile(`^AROUND[ (]\d`)

// term reads one term of a q: words, a phrase, or an operator with its value.
func (p *parser) term() *Node {
	start := p.at
	name := p.span(func(r rune) bool {
		return r == '_' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	})
	operator, valueAt := strings.ToLower(name), start+len(name)+1
	field, isField := fieldsByOperator[operator]
	isKnown := isField || slices.Contains(otherOperators, operator)
	switch {
	case p.peek() == '{' && !p.isSubject:
		return p.fail(start, "braces mean nothing; write a OR b for either, or use quotes for words")
	case name == "AROUND" && nearness.MatchString(string(p.text[start:])) && !p.isSubject:
		return p.fail(start, "there is no AROUND; use quotes for words that stand together")
	case p.runeAt(valueAt-1) != ':':
		return p.words()
	case isKnown && valueAt == len(p.text):
		return p.fail(start, "%s: needs a value", operator)
	case isField && unicode.IsSpace(p.runeAt(valueAt)) && len(strings.Fields(string(p.text[valueAt:]))) == 1:
		return p.fail(valueAt, "leave out the space after %s:, or use quotes for words", operator)
	case unicode.IsSpace(p.runeAt(valueAt)): // as in the subject "Check in: Monday"
		return p.words()
	case slices.Contains(missingOperators, operator):
		return p.fail(start, "there is no operator %s:; use from:, to:, cc:, bcc:, subject:, filename:, %s:, or quotes for words",
			operator, strings.Join(otherOperators, ":, "))
	case !isKnown:
		return p.words()
	case p.fields != words.Anywhere:
		return p.fail(start, "%s: cannot stand within another operator's parentheses", operator)
	}
	p.at = valueAt
	if isField {
		return p.inField(start, operator, field)
	}
	value, _ := p.value()
	return p.condition(start, operator, value)
}

func (p *parser) inField(start int, operator string, field words.Field) (n *Node) {
	p.fields = field.Only()
	switch {
	case p.isMinus():
		p.fail(p.at, "put the minus before %s:", operator)
	case p.peek() == '(':
		n = p.group()
	default:
		n = p.words()
	}
	if p.fields = words.Anywhere; n == nil {
		return p.fail(start, "%s: needs a word after it", operator)
	}
	return n
}

// value reads quoted text, or all up to a space, a | or a ) that it did not open. A URL may hold bars and parentheses.
func (p *parser) value() (text string, isQuoted bool) {
	if p.isQuote(p.peek()) {
		return p.quoted(), true
	}
	open, untilBar := 0, p.span(func(r rune) bool { return !unicode.IsSpace(r) && r != '|' })
	isURL := strings.Contains(untilBar, "://")
	return p.take(func(r rune) bool {
		switch r {
		case '(':
			open++
		case ')':
			open--
		}
		return open >= 0 && !unicode.IsSpace(r) && (isURL || !p.isBar(r))
	}), false
}

// words reads a phrase, or unquoted text. In a name or an address, that is a phrase too. Elsewhere each of its
// words may stand anywhere, and in any form.
func (p *parser) words() *Node {
	start := p.at
	text, isQuoted := p.value()
	switch {
	case isQuoted:
		return p.phrase(start, words.Exactly(text), p.take(func(r rune) bool { return r == '*' }) != "")
	case strings.EqualFold(text, "me") && p.fields == words.From.Only():
		return p.state(start, Sent)
	case strings.EqualFold(text, "me") && p.fields == words.To.Only():
		return p.node(Not, start, p.state(start, Sent))
	case strings.EqualFold(text, "me") && (p.fields == words.Cc.Only() || p.fields == words.Bcc.Only()):
		return p.fail(start, "me works only after from: and to:; give the address")
	}
	if !p.fields.Has(words.Subject) && strings.Contains(strings.Trim(text, ",;"), ",") {
		return p.fail(start, "a comma does not separate here; write (a OR b) for either, or use quotes for a name")
	}
	text = possessive.ReplaceAllString(text, "")
	for at := start + 1; at < p.at-1; at++ {
		if p.text[at] == '*' && unicode.IsLetter(p.text[at-1]) && unicode.IsLetter(p.text[at+1]) {
			return p.fail(at, "* can stand only at the end of a word")
		}
	}
	isPrefix := strings.HasSuffix(text, "*")
	if !p.fields.Has(words.Subject) {
		return p.phrase(start, words.Exactly(text), isPrefix)
	}
	runs := words.ByRun(text)
	var all []*Node
	for i, found := range runs {
		endsOpen := isPrefix && i == len(runs)-1
		if len(found) == 1 && found[0].Form == words.Exact && !endsOpen {
			found[0] = words.Word{Text: words.Stem(found[0].Text), Form: words.AnyForm}
		}
		all = append(all, p.phrase(start, found, endsOpen))
	}
	return p.join(And, start, all)
}

func (p *parser) phrase(start int, found []words.Word, isPrefix bool) *Node {
	if len(found) == 0 {
		return nil
	}
	if last := &found[len(found)-1]; isPrefix {
		if last.Form = words.Prefix; len(last.Text) > words.MaxWordBytes {
			return p.fail(start, "the word before a * may have %d bytes", words.MaxWordBytes)
		}
	}
	number := slices.IndexFunc(p.Phrases, func(known words.Phrase) bool { return known.Fields == p.fields && slices.Equal(known.Words, found) })
	if number < 0 {
		if number = len(p.Phrases); number == maxPhrases {
			return p.fail(start, "there may be %d different words and phrases", maxPhrases)
		}
		p.Phrases = append(p.Phrases, words.Phrase{Words: found, Fields: p.fields})
	}
	n := p.node(Words, start)
	n.Phrase = 1 << number
	return n
}

func (p *parser) named(kind Kind, start int, value string) *Node {
	n := p.node(kind, start)
	n.Value = value
	return n
}

func (p *parser) state(start int, state string) *Node { return p.named(State, start, state) }

// condition returns what an operator asks that is not about words.
func (p *parser) condition(start int, operator, value string) *Node {
	switch state := operator + ":" + strings.ToLower(value); {
	case strings.TrimSpace(value) == "" || value[0] == '(':
		return p.fail(start, "%s: needs one value", operator)
	case strings.ContainsRune(value, 0):
		return p.fail(start, "a value cannot hold a NUL")
	case operator == "label":
		return p.named(Label, start, value)
	case operator == "in":
		return p.named(Folder, start, value)
	case operator == "before":
		since, _ := p.period(start, value)
		return p.created(start, math.MinInt64, since)
	case operator == "after":
		since, _ := p.period(start, value)
		return p.created(start, since, math.MaxInt64)
	case !slices.Contains(states, state):
		return p.fail(start, "there is no %.40s; use %s", state, strings.Join(states, ", "))
	default:
		return p.state(start, state)
	}
}
