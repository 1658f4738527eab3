package query

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// spell writes nodes as (and a b), with ~ for a stem, and @ before the number of a phrase's only field.
func (q *Query) spell(nodes []*Node) string {
	day := func(micros int64) string {
		if micros == math.MinInt64 || micros == math.MaxInt64 {
			return ""
		}
		return time.UnixMicro(micros).UTC().Format("01-02")
	}
	spelt := make([]string, len(nodes))
	for i, n := range nodes {
		switch n.Kind {
		case And, Or, Not:
			spelt[i] = fmt.Sprintf("(%s %s)", []string{"and", "or", "not"}[n.Kind], q.spell(n.Children))
		case Words:
			phrase := q.Phrases[bits.TrailingZeros64(n.Phrase)]
			for _, word := range phrase.Words {
				spelt[i] += "_" + word.Text + []string{"", "~", "*"}[word.Form]
			}
			if spelt[i] = spelt[i][1:]; phrase.Fields != words.Anywhere {
				spelt[i] += fmt.Sprint("@", bits.TrailingZeros16(uint16(phrase.Fields)))
			}
		case Created:
			spelt[i] = day(n.Since) + ".." + day(n.Until)
		default:
			spelt[i] = n.Value + strings.Join(n.Parts, "%")
		}
	}
	return strings.Join(spelt, " ")
}

func outcome(q, filter string) string {
	parsed, err := Parse(q, filter)
	if err != nil {
		return fault.From(err).Message
	}
	return parsed.spell(parsed.Required)
}

var searches = map[string]string{
	`Renewals "the Leases" ren*`:              "renew~ the_leases ren*",
	`a b OR c AND -d`:                         "a~ (or b~ c~) (not d~)",
	`-(a OR b) NOT"c d"`:                      "(not (or a~ b~)) (not c_d)",
	`FROM:ada@exam* to:"Ada O" subject:(a b)`: "ada_exam*@2 ada_o@3 a~@1 b~@1",
	`label:A is:Unread in:"My mail"`:          "A is:unread My mail",
	`after:2030/1/5 before:2030-02-01`:        "01-05.. ..02-01",
	`Check in: 10:30 - --force 27" or :-!`:    "check~ in~ 10~ 30~ forc~ 27~ or~",
	`(http://a.test/b_(c)) DO NOT GO`:         "http~ a~ test~ b~ c~ do~ not~ go~",
	`東京都 都 "会議 明日"`:                           "東京_京都 都* 会議_議_明日",

	`a | b c||d (e|f)`:           "(or a~ b~) (or c~ d~) (or e~ f~)",
	`from:a|from:b OR label:c|d`: "(or a@2 b@2 c d~)",
	`| a | ! | b |`:              "(or a~ b~)",
	`"a | b" http://c/d|e`:       "a_b http~ c~ d~ e~",
	`Ꮟ ꮟ "Ꮟ"`:                    "ꮟ~ ꮟ~ ꮟ",
	`Re: a | b|c`:                "re~ a~ b~ c~",
	`| OR a`:                     "q, column 3: OR needs",

	`Re: Payment NOT received :) 1) now`: "re~ payment~ not~ receiv~ 1~ now~",

	`{from:a from:b}`:       "q, column 1: braces mean nothing",
	`from: okafor`:          "q, column 6: leave out the space",
	`from:ann,bob`:          "q, column 6: a comma does not",
	`body:rent`:             "q, column 1: there is no operator body:",
	`a AROUND 3 b`:          "q, column 3: there is no AROUND",
	`Okafor's lease`:        "okafor~ leas~",
	`cc:me`:                 "q, column 4: me works only",
	`subject:-draft`:        "q, column 9: put the minus before subject:",
	`a (b`:                  "q, column 3: this ( is not closed",
	`é) b`:                  "q, column 2: this ) closes nothing",
	`a "b`:                  "q, column 3: this quote is not closed",
	`a OR`:                  "q, column 3: OR needs",
	`OR a`:                  "q, column 1: OR needs",
	`a OR ! b`:              "q, column 3: OR needs",
	`a AND AND b`:           "q, column 3: AND needs",
	`a NOT`:                 "q, column 3: NOT needs",
	`a from:`:               "q, column 3: from: needs a value",
	`from:""`:               "q, column 1: from: needs a word",
	`from:(to:a)`:           "q, column 7: to: cannot stand within",
	`label:(a OR b)`:        "q, column 1: label: needs one value",
	`is:important`:          "q, column 1: there is no is:important",
	`a newer_than:2d`:       "q, column 3: there is no operator newer_than:",
	`before:2030-02-30`:     `q, column 1: "2030-02-30" is neither`,
	`inv*ce`:                "q, column 4: * can stand only",
	"a in:b\x00":            "q, column 3: a value cannot hold",
	`-- *`:                  "q, column 1: there is no word",
	strings.Repeat("(", 65): "q, column 65: parentheses and negations may be 64 deep",

	strings.Repeat("é", 501):      "q, column 501: it may have 500",
	strings.Repeat("a", 49) + "*": "q, column 1: the word before a *",
}

var filters = map[string]string{
	`label:a label:b OR label:e2a:c AND NOT label:d`: "a (or b e2a:c) (not d)",
	`subject : "A \"b\" \\*c" from=A.b@c`:            `has:subject %a "b" \%c% has:sender a.b@c`,
	`subject!=a*`:                                    "has:subject (not a*)",
	`created<=2030-01-05 created>2030-01-01`:         "..01-06 01-02..",
	`created<2030-01-05 -created = 2030-01-01`:       "..01-05 (not 01-01..01-02)",

	`label:a | label:b`: "filter, column 9: this needs a field",
	`invoice`:           "filter, column 1: this needs a field",
	`label:a or b`:      "filter, column 9: this needs a field",
	`has:attachment`:    `filter, column 1: there is no field "has"`,
	`label=a`:           "filter, column 6: label takes :",
	`created>=soon`:     `filter, column 10: "soon" is neither`,
	`subject:`:          "filter, column 9: subject needs a value",
	`subject:"a\n"`:     "filter, column 11: the only escapes",
	`label:a ()`:        "filter, column 9: these parentheses are empty",
	`label:a -`:         "filter, column 9: a minus needs",
	"subject:a\x00b":    "filter, column 9: a value cannot hold",
	`subject:a=b`:       "filter, column 10: there is no field",
	`label:a NOT NOT `:  "filter, column 13: NOT needs",
}

func TestBothLanguagesAreReadOrRefusedAtAColumn(t *testing.T) {
	check := func(text, got, want string) {
		if isRefusal := strings.Contains(want, ", column "); got != want && (!isRefusal || !strings.HasPrefix(got, want)) {
			t.Errorf("%s is read as\n%s, not as\n%s", text, got, want)
		}
	}
	for text, want := range searches {
		check(text, outcome(text, ""), want)
	}
	for text, want := range filters {
		check(text, outcome("", text), want)
	}
	var many []string
	for i := range maxPhrases + 1 {
		many = append(many, strconv.Itoa(100+i))
	}
	check("65 words", outcome(strings.Join(many, " "), ""), "q, column 257: there may be 64")
}
