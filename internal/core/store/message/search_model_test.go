package message_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// letter is what the model knows of a message. It has no index, and judges each message by its whole text.
type letter struct {
	message.MessageSummary
	agent string
	text  words.Text
	// passages has each field's texts as folded words, with a space at both ends and between any two.
	passages map[string][]string
	stems    map[string]map[string]bool
}

func runsOf(text string) (runs []string) {
	for run := range words.Runs(text) {
		runs = append(runs, run)
	}
	return runs
}

func isUnspaced(run string) (unspaced bool) {
	for _, last := range words.Runs(run) {
		unspaced = last
	}
	return unspaced
}

// read fills in the passages. The field "" has all of them.
func (l *letter) read() {
	l.passages, l.stems = map[string][]string{}, map[string]map[string]bool{"": {}, "subject": {}}
	add := func(field string, texts ...string) {
		for _, text := range texts {
			runs := runsOf(text)
			for _, name := range []string{"", field} {
				l.passages[name] = append(l.passages[name], " "+strings.Join(runs, " ")+" ")
				for i := 0; l.stems[name] != nil && i < len(runs); i++ {
					l.stems[name][words.Stem(runs[i])] = true
				}
			}
		}
	}
	add("subject", l.text.Subject)
	add("body", l.text.Body)
	add("filename", l.text.Filenames...)
	add("files", l.text.Files...)
	for i, mailboxes := range [][]address.Mailbox{l.text.From, l.text.To, l.text.Cc, l.text.ReplyTo} {
		for _, mailbox := range mailboxes {
			add([]string{"from", "to", "cc", "reply"}[i], mailbox.Name, mailbox.Address)
		}
	}
}

// says reports whether some words follow each other in a field. A script without spaces matches within a run.
func (l *letter) says(field string, runs []string, isPrefix bool) bool {
	wanted := strings.Join(runs, " ")
	if !isUnspaced(runs[0]) {
		wanted = " " + wanted
	}
	if !isPrefix && !isUnspaced(runs[len(runs)-1]) {
		wanted += " "
	}
	return slices.ContainsFunc(l.passages[field], func(passage string) bool { return strings.Contains(passage, wanted) })
}

// condition is part of a query, and what it means.
type condition struct {
	text  string
	holds func(*letter) bool
}

// asker makes up queries from the words that some letters have.
type asker struct {
	*rand.Rand
	letters []*letter
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

// excerpt returns up to so many consecutive words of a field of some letter.
func (a *asker) excerpt(field string, most int) []string {
	for range 100 {
		if passages := pick(a.Rand, a.letters...).passages[field]; len(passages) > 0 {
			// The longest is the body, which has most of the words.
			passage := pick(a.Rand, pick(a.Rand, passages...), slices.MaxFunc(passages, func(x, y string) int { return len(x) - len(y) }))
			if runs := strings.Fields(passage); len(runs) > 0 {
				start := a.IntN(len(runs))
				if runs = runs[start:min(len(runs), start+most)]; len(strings.Join(runs, " ")) <= words.MaxWordBytes && runs[0] != "me" {
					return runs
				}
			}
		}
	}
	return []string{"absent"}
}

func (a *asker) words() condition {
	field := pick(a.Rand, "", "", "", "", "subject", "from", "to", "cc", "filename")
	operator, runs := strings.TrimPrefix(field+":", ":"), a.excerpt(field, 1)
	switch a.IntN(6) {
	case 0, 1:
		if runs = a.excerpt(field, 1+a.IntN(4)); a.IntN(4) == 0 {
			slices.Reverse(runs)
		}
		return condition{operator + `"` + strings.Join(runs, " ") + `"`, func(l *letter) bool { return l.says(field, runs, false) }}
	case 2:
		runs[0] = string([]rune(runs[0])[:1+a.IntN(utf8.RuneCountInString(runs[0]))])
		return condition{operator + runs[0] + "*", func(l *letter) bool { return l.says(field, runs, true) }}
	}
	return condition{operator + runs[0], func(l *letter) bool {
		if l.stems[field] == nil || isUnspaced(runs[0]) {
			return l.says(field, runs, false)
		}
		return l.stems[field][words.Stem(runs[0])]
	}}
}

func hasLabel(label string) condition {
	return condition{"label:" + label, func(l *letter) bool { return slices.Contains(l.Labels, label) }}
}

func (a *asker) term() condition {
	at, name := pick(a.Rand, a.letters...).CreatedAt, pick(a.Rand, "inbox", "archive", "junk")
	day := at.Truncate(24 * time.Hour)
	switch a.IntN(24) {
	case 0:
		return hasLabel(pick(a.Rand, "red", "blue"))
	case 1:
		return condition{"in:" + name, func(l *letter) bool { return l.Folder == name }}
	case 2:
		return condition{"is:unread", func(l *letter) bool { return l.ReadStatus == "unread" }}
	case 3:
		return condition{"is:starred", func(l *letter) bool { return l.Starred }}
	case 4:
		return condition{"has:attachment", func(l *letter) bool { return len(l.text.Filenames) > 0 }}
	case 5:
		return condition{"before:" + day.Format("2006/01/02"), func(l *letter) bool { return l.CreatedAt.Before(day) }}
	case 6:
		return condition{"after:" + at.Format(time.RFC3339Nano), func(l *letter) bool { return !l.CreatedAt.Before(at) }}
	}
	return a.words()
}

// comparison makes up a term of a filter.
func (a *asker) comparison() condition {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	other := pick(a.Rand, a.letters...)
	sender := func(l *letter) string { return words.Lower(*l.HeaderFrom) }
	day, subject := other.CreatedAt.Truncate(24*time.Hour), words.Lower(other.Subject)
	switch kind := a.IntN(6); {
	case kind == 0 && len(sender(other)) > 8:
		part := sender(other)[1:8]
		return condition{`from:"` + quote(part) + `"`, func(l *letter) bool { return strings.Contains(sender(l), part) }}
	case kind == 1 && subject != "" && len(subject) < 60:
		return condition{`subject != "` + quote(other.Subject) + `"`, func(l *letter) bool { return l.Subject != "" && words.Lower(l.Subject) != subject }}
	case kind == 2:
		return condition{"subject:RE*a", func(l *letter) bool {
			_, rest, _ := strings.Cut(words.Lower(l.Subject), "re")
			return strings.Contains(rest, "a")
		}}
	case kind == 3:
		return condition{"created<=" + day.Format(time.DateOnly), func(l *letter) bool { return l.CreatedAt.Before(day.AddDate(0, 0, 1)) }}
	case kind == 4 && sender(other) != "":
		return condition{`from="` + quote(sender(other)) + `"`, func(l *letter) bool { return sender(l) == sender(other) }}
	}
	return hasLabel("red")
}

// tree combines terms. It writes parentheses only where the precedence needs them, or at random.
// admits says whether in:junk helps a letter to match.
func (a *asker) tree(depth int, isWanted bool, term func() condition) (c condition, tightness int, admits func(*letter) bool) {
	var inner []func(*letter) bool
	admits = func(l *letter) bool {
		byOperand := slices.ContainsFunc(inner, func(admits func(*letter) bool) bool { return admits(l) })
		return c.holds(l) == isWanted && (byOperand || isWanted && c.text == "in:junk")
	}
	operand := func(isWanted bool, needed int) condition {
		c, tightness, admits := a.tree(depth-1, isWanted, term)
		inner = append(inner, admits)
		if tightness < needed || a.IntN(8) == 0 {
			c.text = "(" + c.text + ")"
		}
		return c
	}
	switch kind := a.IntN(7); {
	case depth == 0 || kind < 2:
		return term(), 4, admits
	case kind == 2:
		x := operand(!isWanted, 4)
		return condition{pick(a.Rand, "-", "NOT ") + x.text, func(l *letter) bool { return !x.holds(l) }}, 3, admits
	case kind < 5:
		x, y := operand(isWanted, 2), operand(isWanted, 2)
		return condition{fmt.Sprint(x.text, " OR ", y.text), func(l *letter) bool { return x.holds(l) || y.holds(l) }}, 2, admits
	default:
		tightness = a.IntN(2)
		x, y := operand(isWanted, tightness), operand(isWanted, tightness)
		return condition{x.text + []string{" AND ", " "}[tightness] + y.text, func(l *letter) bool { return x.holds(l) && y.holds(l) }}, tightness, admits
	}
}

var (
	vocabulary = strings.Fields(`the of invoice lease renew renewal renewed renews invoices happy happiness car cars card care caring
		Café cafe Straße 東京都 京都 会議の予定 서울 4711 4,250.00 running run runs ran skies sky agreed agree Okafor ada re-sent don't`)
	people = []string{
		`Ada Okafor <ada@example.test>`, `"Okafor, Chidi" <c.okafor@lease.test>`, `=?utf-8?q?Zo=C3=AB_Renew?= <zoe+cars@example.test>`,
		`bare@ada.example.test`, `Invoices <billing_dept@shop.test>`,
	}
)

// invent returns a message whose words are as unevenly common as a language's. Some are replies, and some have a file.
func invent(random *rand.Rand, number int) []byte {
	zipf := rand.NewZipf(random, 1.3, 1, 3000)
	prose := func(count int) string {
		var text strings.Builder
		for range count {
			if rank := zipf.Uint64(); rank < uint64(len(vocabulary)) {
				text.WriteString(vocabulary[rank])
			} else {
				fmt.Fprint(&text, "w", rank)
			}
			text.WriteString(pick(random, " ", " ", " ", ", ", ". "))
		}
		return text.String()
	}
	header := fmt.Sprintf("From: %s\r\nTo: %s\r\nSubject: %s\r\nMessage-ID: <%d@example.test>\r\n",
		pick(random, pick(random, people...), fmt.Sprintf("writer%d@sender.test", number)), pick(random, people...), prose(random.IntN(5)), number)
	if random.IntN(3) == 0 {
		header += fmt.Sprintf("Cc: %s, %s\r\nIn-Reply-To: <%d@example.test>\r\n", pick(random, people...), pick(random, people...), random.IntN(number+1))
	}
	body := "Content-Type: text/plain; charset=utf-8\r\n\r\n" + prose(random.IntN(60)) + "\r\n" + prose(random.IntN(60)) + "\r\n"
	if random.IntN(25) == 0 {
		body = "Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n" + body + "--b\r\nContent-Type: text/plain; charset=utf-8\r\n" +
			"Content-Disposition: attachment; filename=" + pick(random, "lease", "cars-2030") + ".txt\r\n\r\n" + prose(40) + "\r\n--b--\r\n"
	}
	return []byte(header + body)
}
