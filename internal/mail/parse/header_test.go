package parse

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestSubject(t *testing.T) {
	for header, want := range map[string]string{
		"Subject: one\n\ttwo\n three":                                                                                   "one two three",
		"subject : =?iso-8859-1?q?a_=80?= =?UTF-8*en?B?w6k?= b":                                                         "a €é b",
		"Subject: =?utf-8?q?=C3?=\n =?utf-8?q?=A9?=x":                                                                   "éx",
		"Subject: =?utf-8?q?is it?_yes?=":                                                                               "is it? yes",
		"Subject: =?utf-8?q?a=0D=0ABcc:_b=00?=":                                                                         "a  Bcc: b",
		"Subject: =?unknown?q?caf=E9?= =?broken":                                                                        "café =?broken",
		"Subject: =?iso-2022-jp?b?GyRCRnwbKEI=?= =?iso-2022-jp?b?GyRCS1wbKEI=?=":                                        "日本",
		"Subject: caf\xe9":                                                                                              "café",
		"Subject: \xc4\xe0\nContent-Type: text/plain; charset=cp1251":                                                   "Да",
		"Subject: Да\nContent-Type: text/plain; charset=koi8-r":                                                         "Да",
		"Subject: caf\xe9\nContent-Type: text/plain; charset=utf-16":                                                    "café",
		"From desk@example.com Mon Mar 9\nX-A: b\nstray\nSubject: found":                                                "found",
		"Subject: " + strings.Repeat("é", MaxSubjectBytes):                                                              strings.Repeat("é", MaxSubjectBytes/2),
		"Subject: \xc4\xe0\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/plain; charset=cp1251": "Да",
	} {
		expect(t, header, read(header+"\n\nbody").Subject, want)
	}
}

func TestMailboxes(t *testing.T) {
	for list, want := range map[string]string{
		`"Desk, North" <N@Example.com>, b@example.com (Stores)`: `[{Desk, North N@Example.com} {Stores b@example.com}]`,
		`Desk, North <a@example.com>; b@example.com,,`:          `[{Desk, North a@example.com} { b@example.com}]`,
		`a@example.com b@example.com`:                           `[{ a@example.com} { b@example.com}]`,
		`Team: a@example.com, b@example.com;, Empty:;`:          `[{ a@example.com} { b@example.com}]`,
		`a@example.com <b@example.com>`:                         `[{a@example.com b@example.com}]`,
		`"a@example.com" <b@example.com>`:                       `[{a@example.com b@example.com}]`,
		`"Desk <a@example.com>, Stores <b@example.com`:          `[{Desk a@example.com} {Stores b@example.com}]`,
		`=?utf-8?q?B=C3=BCro,_Nord?= <a@example.com>`:           `[{Büro, Nord a@example.com}]`,
		`"=?utf-8?q?B=C3=BCro?=" <"a b"@example.com>`:           `[{Büro "a b"@example.com}]`,
		`<@relay.test,@other.test:a@example.com>`:               `[{ a@example.com}]`,
		`=?utf-8?q?a@example.com?=, nobody, <>`:                 `[]`,
	} {
		expect(t, list, fmt.Sprint(read("To: "+list+"\n\n").To), want)
	}
	expect(t, "capped", len(read("To: "+strings.Repeat("a@example.com,", 999)).To), MaxMailboxes)
}

func TestAmbiguousFrom(t *testing.T) {
	for header, want := range map[string]bool{
		"From: Desk <a@example.com>":                   false,
		"From: =?koi8-r?b?5ME=?= <a@example.com>":      false,
		"From: B\xfcro <a@example.com>":                false,
		"Subject: no author":                           true,
		"From: a@example.com\nfrom : b@example.org":    true,
		"From: a@example.com\n--\nFrom: b@example.org": true,
		"From: a@example.com, b@example.org":           true,
		"From: a@example.com <b@example.org>":          true,
		"From: <a@example.com> <b@example.org>":        true,
		"From: a@exam\x00ple.com":                      true,
	} {
		expect(t, header, read(header+"\n\nbody").AmbiguousFrom, want)
	}
}

func TestIDs(t *testing.T) {
	m := read("Message-ID: bare@example.com\nIn-Reply-To: your note <a@\n example.com> (sent)\nReferences: a@example.com b@example.com\n\n")
	expect(t, "id", m.MessageID, "bare@example.com")
	expect(t, "in reply to", m.InReplyTo, []string{"a@example.com"})
	expect(t, "references", m.References, []string{"a@example.com", "b@example.com"})

	for header, want := range map[string][]string{
		`In-Reply-To: Message from Ann <ann@example.com> of "Monday" <1@example.com>`:  {"1@example.com"},
		`In-Reply-To: ann@example.com's message of "Monday"`:                           nil,
		"In-Reply-To: Ann <ann@example.com> (Monday)\nReferences: <1@example.com>":     {"1@example.com"},
		"In-Reply-To: <1@example.com> <2@example.com>; from ann@example.com on Monday": {"1@example.com", "2@example.com"},
	} {
		expect(t, header, read(header+"\n\n").InReplyTo, want)
	}

	var long strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&long, " <%d@t>\n", i)
	}
	ids := read("References:" + long.String()).References
	expect(t, "count", len(ids), MaxReferences)
	expect(t, "kept", []string{ids[0], ids[1], ids[MaxReferences-1]}, []string{"0@t", "901@t", "999@t"})
}

func TestDate(t *testing.T) {
	noon := time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Time{
		"Mon,  9 Mar 2026 13:00:00 +0100 (CET)": noon, "9 Mar 26 07:00 EST": noon, "Mon, 09 Mar 2026 12:00:00": noon,
		"2026-03-09T12:00:00Z": noon, "yesterday": {}, "31 Dec 9999 23:59:59 -1200": {},
	} {
		expect(t, value, read("Date: "+value+"\n\n").Date, want)
	}
}

func TestAutomated(t *testing.T) {
	const answer = "\nIn-Reply-To: <a@example.com>"
	for header, want := range map[string]Automation{
		"Auto-Submitted: Auto-Replied (vacation)":                          AutoReply,
		"X-Autoreply: yes":                                                 AutoReply,
		"X-Autorespond: Order\nPrecedence: bulk":                           AutoReply,
		"Precedence: auto_reply":                                           AutoReply,
		"X-Auto-Response-Suppress: All" + answer:                           AutoReply,
		"Auto-Submitted: auto-generated\nSubject: Automatic reply: Hi":     AutoReply,
		"From: MAILER-DAEMON":                                              Bounce,
		"From: Mailer-Daemon@example.com\nAuto-Submitted: auto-replied":    Bounce,
		"From: postmaster@example.com\nReturn-Path: <>":                    Bounce,
		"List-Id: <l.example.com>\nX-Auto-Response-Suppress: All" + answer: List,
		"List-Unsubscribe: <https://example.com>":                          List,
		"Precedence: Bulk":                                                 List,
		"Auto-Submitted: auto-generated" + answer:                          AutoReply,
		"Auto-Submitted: auto-generated\nReferences: <a@example.com>":      AutoReply,
		"Precedence: bulk" + answer:                                        AutoReply,
		"Precedence: bulk\nList-Id: <l.example.com>" + answer:              List,
		"Return-Path: <>" + answer:                                         AutoReply,
		"Return-Path: <>\nSubject: Undeliverable: Hi" + answer:             Bounce,
		"Return-Path: <>\nSubject: Out of office":                          AutoReply,
		"Return-Path: <>":                                                  Bounce,
		"From: postmaster@example.com":                                     "",
		"Auto-Submitted: auto-generated\nX-Auto-Response-Suppress: All":    Notification,
		"Auto-Submitted: no" + answer:                                      "",
		"Subject: Out of office: next week":                                "",
		"Subject: Re: Automatic reply: Hi" + answer:                        "",
	} {
		expect(t, header, read(header+"\n\nbody").Automated, want)
	}
}

func TestEveryWayOfReadingAHeaderIsClean(t *testing.T) {
	raw := []byte("\uFEFFMessage-ID: <1@example.com>\r\nX-Original-To: <a\x00\xff@example.com>\r\n\r\n")
	expect(t, "id after a byte order mark", MessageID(raw), "1@example.com")
	expect(t, "original recipient", Read(raw).OriginalTo, "a\uFFFD@example.com")
	expect(t, "encoded NUL", Outline(raw).Readable([]byte("=?utf-8?q?a=00b?=")), "ab")
}
