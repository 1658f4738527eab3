package screen

import (
	"slices"
	"strings"
	"sync"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// rule is a phrase that counts as evidence. Its pattern is a list of steps with spaces between them:
//
//	a|b_c     the word a, or the words b c
//	rule/s    rule or rules
//	~3        up to three other words (one digit), or ~~ for a long stretch of the same sentence
//	^a  <a    a opens a clause; a follows an opening bracket
//	a$        a closes a clause
//	!a|b      the phrase is abandoned when one of these interrupts it
//
// A phrase directly after a negation does not count. A word also matches with one slip in it.
type rule struct {
	category string
	weight   float64
	pattern  string
}

const longGapWords = 30

// step is one compiled element of a rule's pattern. gap is how many other words may come before it.
type step struct {
	rule                int
	first, last, cancel bool
	gap                 int
	opening, closing    marks
}

// node is a state in the trie of all the terms.
type node struct {
	children map[int]*node // by word number
	steps    []int         // those that a term ending here satisfies, latest first
}

// ruleSet holds the compiled rules. Their terms share a trie, so a word costs one lookup however many
// rules there are.
type ruleSet struct {
	rules []rule
	// firstHidden is the index at which the rules for hidden text begin.
	firstHidden int
	steps       []step
	numbers     map[string]int // 0 is any unknown word
	starts      []*node        // by word number
	slips       *slipIndex
	negations   []bool // by word number
}

var compiledRules = sync.OnceValue(func() *ruleSet {
	anywhere := slices.Concat(englishRules(), markerRules(), translatedRules())
	compiled := compile(slices.Concat(anywhere, hiddenRules()))
	compiled.firstHidden = len(anywhere)
	return compiled
})

func compile(rules []rule) *ruleSet {
	b := &ruleSet{rules: rules, numbers: map[string]int{}}
	root := &node{}
	for i, r := range rules {
		b.addRule(root, i, r.pattern)
	}
	b.slips = newSlipIndex(b.numbers)
	negations := foldedWords("not never dont cannot cant wont doesnt didnt nicht")
	for _, negation := range negations {
		b.number(negation)
	}
	b.starts = make([]*node, len(b.numbers)+1)
	b.negations = make([]bool, len(b.numbers)+1)
	for number, child := range root.children {
		b.starts[number] = child
	}
	for _, negation := range negations {
		b.negations[b.numbers[negation]] = true
	}
	return b
}

func (b *ruleSet) addRule(root *node, rule int, pattern string) {
	next := step{rule: rule, first: true}
	last := 0
	for field := range strings.FieldsSeq(pattern) {
		switch field[0] {
		case '~':
			next.gap = longGapWords
			if lex.IsDigit(field[1]) {
				next.gap = int(field[1] - '0')
			}
			continue
		case '^':
			next.opening = opensClause
		case '<':
			next.opening = bracketed
		case '!':
			next.cancel = true
		}
		if strings.HasSuffix(field, "$") {
			next.closing = closesClause
		}
		for term := range strings.SplitSeq(strings.Trim(field, "^<!$"), "|") {
			stem, endings, _ := strings.Cut(term, "/")
			for ending := range strings.SplitSeq("/"+endings, "/") {
				b.addTerm(root, stem+ending, len(b.steps))
			}
		}
		if !next.cancel {
			last = len(b.steps)
		}
		b.steps = append(b.steps, next)
		next = step{rule: rule}
	}
	b.steps[last].last = true
}

func (b *ruleSet) addTerm(at *node, term string, step int) {
	words := []string{addressWord}
	if term != addressWord {
		words = foldedWords(term)
	}
	for _, w := range words {
		number := b.number(w)
		if at.children == nil {
			at.children = map[int]*node{}
		}
		if at.children[number] == nil {
			at.children[number] = &node{}
		}
		at = at.children[number]
	}
	if !slices.Contains(at.steps, step) {
		at.steps = slices.Insert(at.steps, 0, step)
	}
}

func (b *ruleSet) number(word string) int {
	if b.numbers[word] == 0 {
		b.numbers[word] = len(b.numbers) + 1
	}
	return b.numbers[word]
}

// hit is a match of a rule. start and end are byte offsets, and position is the index of its last
// word.
type hit struct{ rule, position, start, end int }

// openTerm is a term of which some words have been read.
type openTerm struct {
	node            *node
	position, start int
	marks           marks
	negated         bool
	slipped         bool // one of its words was misspelt
}

// progress records the latest match of a rule up to one of its steps. A position of 0 means that
// there has been none.
type progress struct{ position, start int }

// matcher follows all the rules through one text.
type matcher struct {
	ruleSet                 *ruleSet
	found                   func(hit)
	reached                 []progress // by step
	cancelled               []int      // positions, by rule
	open, spare             []openTerm
	readings                []int // the numbers that the current word may stand for, the exact one first
	position, sentenceStart int
	afterNegation           bool
}

func newMatcher(compiled *ruleSet, found func(hit)) *matcher {
	return &matcher{
		ruleSet: compiled, found: found, sentenceStart: 1,
		reached: make([]progress, len(compiled.steps)), cancelled: make([]int, len(compiled.rules)),
	}
}

func (m *matcher) read(w *word) {
	m.position++
	if w.marks&opensSentence != 0 {
		m.sentenceStart = m.position
		m.open = m.open[:0]
		m.afterNegation = false
	}
	number := m.ruleSet.numbers[string(w.folded)]
	m.readings = m.ruleSet.slips.appendMeant(append(m.readings[:0], number), w.folded)
	open := m.spare[:0]
	for i, reading := range m.readings {
		for _, term := range m.open {
			if term.node = term.node.children[reading]; term.node != nil {
				term.slipped = term.slipped || i > 0
				open = append(open, term)
			}
		}
		if start := m.ruleSet.starts[reading]; start != nil {
			open = append(open, openTerm{start, m.position, w.start, w.marks, m.afterNegation, i > 0})
		}
	}
	for i := range open {
		for _, index := range open[i].node.steps {
			m.advance(index, &open[i], w)
		}
	}
	m.open, m.spare = open, m.open
	m.afterNegation = m.ruleSet.negations[number] && w.marks&closesClause == 0
}

func (m *matcher) advance(index int, term *openTerm, w *word) {
	s := &m.ruleSet.steps[index]
	start := term.start
	switch {
	case s.cancel:
		if !term.slipped { // a guess must not excuse a phrase
			m.cancelled[s.rule] = m.position
		}
		return
	case term.marks&s.opening != s.opening, w.marks&s.closing != s.closing, s.first && term.negated:
		return
	case !s.first:
		before := m.reached[index-1]
		gap := term.position - before.position - 1
		if before.position < m.sentenceStart || gap < 0 || gap > s.gap || m.cancelled[s.rule] > before.position {
			return
		}
		start = before.start
	}
	m.reached[index] = progress{m.position, start}
	if s.last {
		m.found(hit{s.rule, m.position, start, w.end})
	}
}
