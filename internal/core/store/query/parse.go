package query

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/mail/words"
)

// The limits of one q or filter.
const (
	MaxLength = 500
	maxDepth  = 64
	// maxPhrases is as many as the bits of a set of them.
	maxPhrases = 64
)

// parser reads the grammar that the languages share. A rule returns nil for text without a word.
// After the first error it is at the end, so every rule returns.
type parser struct {
	*Query
	language  language
	text      []rune
	at, depth int
	// fields is where words are looked for, which an operator before parentheses narrows.
	fields words.Fields
	// isSubject is true for a pasted subject, in which NOT is a word, | is punctuation and a ) may close nothing.
	isSubject bool
	err       error
}

// subjectStart matches "Re: " and its like.
var subjectStart = regexp.MustCompile(`^\s*\pL+:\s`)

func (q *Query) read(l language, text string) error {
	p := &parser{Query: q, language: l, text: []rune(text), fields: words.Anywhere}
	switch {
	case strings.TrimSpace(text) == "":
		return nil
	case len(p.text) > MaxLength:
		return l.refuse(MaxLength+1, "it may have %d characters", MaxLength)
	}
	p.isSubject = l == search && subjectStart.MatchString(text)
	root := p.conjunction()
	for p.isSubject && p.at < len(p.text) {
		p.at++
		root = p.join(And, 0, []*Node{root, p.conjunction()})
	}
	switch {
	case p.at < len(p.text):
		p.fail(p.at, "this ) closes nothing")
	case root == nil:
		p.fail(0, "there is no word to search for")
	default:
		q.require(root)
	}
	return p.err
}

func (p *parser) fail(at int, format string, args ...any) *Node {
	if p.err == nil {
		p.err = p.language.refuse(at+1, format, args...)
	}
	p.at = len(p.text)
	return nil
}

// peek returns the next character, or a space at the end.
func (p *parser) peek() rune { return p.runeAt(p.at) }

func (p *parser) runeAt(at int) rune {
	if at >= len(p.text) {
		return ' '
	}
	return p.text[at]
}

// span returns the characters from here on that meet a test.
func (p *parser) span(belongs func(rune) bool) string {
	end := p.at
	for end < len(p.text) && belongs(p.text[end]) {
		end++
	}
	return string(p.text[p.at:end])
}

func (p *parser) take(belongs func(rune) bool) string {
	taken := p.span(belongs)
	p.at += len([]rune(taken))
	return taken
}

func isBare(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(`()"`, r) }

// isBar reports whether r is a | that means OR, as in Gmail.
func (p *parser) isBar(r rune) bool { return r == '|' && p.language == search && !p.isSubject }

// keyword skips white space, and returns the AND, OR or NOT that comes next, if any does.
func (p *parser) keyword() string {
	if p.take(unicode.IsSpace); p.isBar(p.peek()) {
		return "OR"
	}
	next := p.span(isBare)
	if next == "AND" || next == "OR" || next == "NOT" && !p.isSubject && !p.isShouted() {
		return next
	}
	return ""
}

// isShouted reports whether a NOT stands between two words in capitals, as in a subject with DO NOT REPLY.
func (p *parser) isShouted() bool {
	before, after := strings.Fields(string(p.text[:p.at])), strings.Fields(string(p.text[p.at+len("NOT"):]))
	isCapitals := func(word string) bool {
		word = strings.TrimFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
		return word != strings.ToLower(word) && word == strings.ToUpper(word) && !slices.Contains([]string{"AND", "OR", "NOT"}, word)
	}
	return p.language == search && len(before) > 0 && len(after) > 0 && isCapitals(before[len(before)-1]) && isCapitals(after[0])
}

func (p *parser) node(kind Kind, at int, children ...*Node) *Node {
	return &Node{Kind: kind, Children: children, language: p.language, column: at + 1}
}

func isNil(n *Node) bool { return n == nil }

func (p *parser) join(kind Kind, at int, children []*Node) *Node {
	switch children = slices.DeleteFunc(children, isNil); len(children) {
	case 0:
		return nil
	case 1:
		return children[0]
	}
	return p.node(kind, at, children...)
}

// series reads operands with a keyword between them.
func (p *parser) series(kind Kind, keyword string, operand func() *Node) *Node {
	start := p.at
	operands := []*Node{operand()}
	for p.keyword() == keyword {
		at := p.at
		if p.take(p.isBar) != "" { // It may lack a side, since pasted text has bars too.
			operands = slices.DeleteFunc(append(operands, operand()), isNil)
			continue
		}
		p.at += len(keyword)
		if operands = append(operands, operand()); len(operands) < 2 || slices.Contains(operands, nil) {
			return p.fail(at, "%s needs something to search for on each side", keyword)
		}
	}
	return p.join(kind, start, operands)
}

func (p *parser) conjunction() *Node { return p.series(And, "AND", p.sequence) }

func (p *parser) sequence() *Node {
	start := p.at
	var operands []*Node
	for p.keyword() != "AND" && p.at < len(p.text) && p.peek() != ')' {
		operands = append(operands, p.series(Or, "OR", p.unary))
	}
	return p.join(And, start, operands)
}

func (p *parser) unary() *Node {
	keyword, start := p.keyword(), p.at
	switch {
	case keyword == "NOT":
		p.at += len(keyword)
		if operand := p.nested(start, p.unary); operand != nil {
			return p.node(Not, start, operand)
		}
		return p.fail(start, "NOT needs something to search for after it")
	case keyword != "" || p.at == len(p.text) || p.peek() == ')':
		return nil
	case p.isMinus():
		p.at++
		if operand := p.nested(start, p.unary); operand != nil {
			return p.node(Not, start, operand)
		}
		if p.language == filter {
			return p.fail(start, "a minus needs a comparison after it")
		}
		return nil
	case p.peek() == '(':
		return p.group()
	case p.language == filter:
		return p.comparison()
	}
	return p.term()
}

// isMinus tells negation from a dash in pasted text, as in "Invoice - March" or "--force".
func (p *parser) isMinus() bool {
	next := p.runeAt(p.at + 1)
	return p.peek() == '-' && (p.language == filter || next != '-' && !unicode.IsSpace(next))
}

func (p *parser) nested(start int, rule func() *Node) *Node {
	if p.depth == maxDepth {
		return p.fail(start, "parentheses and negations may be %d deep", maxDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	return rule()
}

func (p *parser) group() *Node {
	start := p.at
	p.at++
	inner := p.nested(start, p.conjunction)
	switch {
	case p.peek() != ')':
		return p.fail(start, "this ( is not closed")
	case inner == nil && p.language == filter:
		return p.fail(start, "these parentheses are empty")
	}
	p.at++
	return inner
}

// isQuote takes curly quotes too in a q, since phones and word processors type those.
func (p *parser) isQuote(r rune) bool {
	return r == '"' || p.language == search && strings.ContainsRune("“”„", r)
}

// quoted reads text between double quotes.
func (p *parser) quoted() string {
	start := p.at
	var text []rune
	for p.at++; p.at < len(p.text); p.at++ {
		switch next := p.runeAt(p.at + 1); {
		case p.isQuote(p.peek()):
			p.at++
			return string(text)
		case p.peek() != '\\':
		case next == '"' || next == '\\':
			p.at++
		case p.language == filter:
			p.fail(p.at, `the only escapes are \" and \\`)
		}
		text = append(text, p.peek())
	}
	p.fail(start, "this quote is not closed")
	return ""
}
