package query

import (
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/mail/words"
)

var (
	refusal = regexp.MustCompile(`^(?:q|filter), column (\d+): `)
	// plain is text without the grammar's characters and keywords.
	plain = regexp.MustCompile(`^[^-()"“”„:*]*$`)
)

func wantColumn(t *testing.T, text string, err error) {
	parts := refusal.FindStringSubmatch(fault.From(err).Message)
	if parts == nil || !fault.InvalidFilter.Is(err) {
		t.Fatalf("%q is refused without a column: %v", text, err)
	}
	checkText(t, fault.From(err).Message)
	if column, _ := strconv.Atoi(parts[1]); column < 1 || column > utf8.RuneCountInString(text)+1 {
		t.Fatalf("%q has no column %d", text, column)
	}
}

func checkText(t *testing.T, text string) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		t.Fatalf("a database would refuse %q", text)
	}
}

func FuzzParse(f *testing.F) {
	for _, known := range []map[string]string{searches, filters} {
		for text := range known {
			f.Add(text, uint64(0x55))
		}
	}
	f.Add("a OR (in:junk b) OR -(c -in:junk OR d)", uint64(3))
	f.Fuzz(func(t *testing.T, text string, has uint64) {
		checkLanguage(t, text, has, func(text string) (*Query, error) { return Parse(text, "") })
		checkLanguage(t, text, has, func(text string) (*Query, error) { return Parse("", text) })
		hasKeyword := strings.Contains(text, "NOT") || strings.Contains(text, "AND") || strings.Contains(text, "OR")
		if plain.MatchString(text) && !hasKeyword {
			checkFindsItself(t, text, text)
		}
		escaped := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
		if !strings.ContainsAny(text, "“”„") {
			checkFindsItself(t, escaped, text)
		}
		if parsed, err := Parse("", "subject="+escaped); err == nil && parsed.Required[1].Parts[0] != words.Lower(string([]rune(text))) {
			t.Fatalf("%s is read as %q", escaped, parsed.Required[1].Parts)
		}
	})
}

// checkLanguage checks a text's tree or its refusal. has chooses the conditions that some message meets.
func checkLanguage(t *testing.T, text string, has uint64, parse func(string) (*Query, error)) {
	parsed, err := parse(text)
	if err != nil {
		wantColumn(t, text, err)
		return
	}
	if (len(parsed.Required) == 0) != (strings.TrimSpace(text) == "") {
		t.Fatalf("%q has %d conditions", text, len(parsed.Required))
	}
	for _, n := range parsed.Required {
		checkNode(t, parsed, n)
	}
	facts := Facts{Has: has, Meets: func(n *Node) bool { return has>>((len(n.Value)+len(n.Parts))%64)&1 == 1 }}
	matches := parsed.MayMatch(facts)
	if matches && !parsed.MayMatch(Facts{Has: has & 0x0f, MayHave: has | 0xf0}) {
		t.Fatalf("%q rules out a match of which less is known", text)
	}
	if len(parsed.Required) > 0 && !subjectStart.MatchString(text) {
		if negated, err := parse("-( " + text + " )"); err == nil && negated.MayMatch(facts) == matches {
			t.Fatalf("%q and its negation agree", text)
		}
	}
	// A message that is not usual matches only if a folder helps it to.
	isFolder := func(n *Node) bool { return n.Kind == Folder }
	var helps func(n *Node, outcome bool) bool
	helps = func(n *Node, outcome bool) bool {
		byChild := slices.ContainsFunc(n.Children, func(child *Node) bool { return helps(child, outcome != (n.Kind == Not)) })
		return n.mayBe(outcome, facts) && (byChild || outcome && isFolder(n))
	}
	want := matches
	for leaf, isWanted := range parsed.Leaves() {
		if isWanted && isFolder(leaf) {
			want = helps(&Node{Children: parsed.Required}, true)
		}
	}
	if parsed.Confine(&Node{Kind: Words}, isFolder); parsed.MayMatch(facts) != want {
		t.Fatalf("once %q is confined, matching is not %t", text, want)
	}
}

func checkNode(t *testing.T, q *Query, n *Node) {
	isSound := len(n.Children) == 0
	switch n.Kind {
	case And, Or:
		isSound = len(n.Children) > 1
	case Not:
		isSound = len(n.Children) == 1
	case Words:
		number := bits.TrailingZeros64(n.Phrase)
		isSound = bits.OnesCount64(n.Phrase) == 1 && number < len(q.Phrases) && len(q.Phrases[number].Words) > 0
	case Created:
		isSound = n.Since < n.Until && (n.Since > math.MinInt64 || n.Until < math.MaxInt64)
	case State:
		isSound = slices.Contains(states, n.Value) || n.Value == HasSender || n.Value == HasSubject
	default:
	}
	if !isSound {
		t.Fatalf("%+v is malformed", n)
	}
	checkText(t, n.Value+strings.Join(n.Parts, " "))
	for _, child := range n.Children {
		checkNode(t, q, child)
	}
}

// checkFindsItself repairs the body first, since that of mail is always UTF-8.
func checkFindsItself(t *testing.T, q, body string) {
	parsed, err := Parse(q, "")
	if err != nil {
		return
	}
	for _, phrase := range parsed.Phrases {
		if (words.Text{Body: string([]rune(body))}).Document().Find(phrase).Count == 0 {
			t.Fatalf("%q does not find %q by %+v", q, body, phrase)
		}
	}
}
