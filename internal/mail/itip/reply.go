package itip

import (
	"bytes"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/lex"
)

// ReplyType is the media type of an answer (RFC 6047 section 2.4).
const ReplyType = "text/calendar; charset=utf-8; method=REPLY"

// Response is what an attendee says.
type Response string

// repeated are the properties by which an answer names its event. RFC 5546 section 3.2.3 needs only the
// first four, but mail programs show the rest.
var repeated = []string{"UID", "SEQUENCE", "RECURRENCE-ID", "ORGANIZER", "DTSTART", "DTEND", "DURATION", "SUMMARY"}

// Reply returns the calendar with which an attendee answers.
func (i Invitation) Reply(attendee address.Mailbox, response Response, now time.Time) []byte {
	answer := "ATTENDEE;PARTSTAT=" + strings.ToUpper(string(response))
	if name := lex.Squeeze(strings.ReplaceAll(attendee.Name, `"`, "")); name != "" {
		answer += `;CN="` + name + `"`
	}
	answer += ":mailto:" + attendee.Address

	var events, w writer
	usedZones := map[string]bool{}
	for _, event := range i.events {
		events.write("BEGIN:VEVENT", line("DTSTAMP:"+now.UTC().Format("20060102T150405Z")), line(answer))
		for _, name := range repeated {
			if l := event.first(name); l != "" {
				events.write(l)
				usedZones[l.parameter("TZID")] = true
			}
		}
		events.write("END:VEVENT")
	}
	w.write("BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Postmeter//Postmeter//EN", "METHOD:REPLY")
	for _, zone := range i.zones {
		if id := zone.first("TZID").value(); id != "" && usedZones[id] {
			w.write("BEGIN:VTIMEZONE")
			w.write(zone...)
			w.write("END:VTIMEZONE")
		}
	}
	w.Write(events.Bytes())
	w.write("END:VCALENDAR")
	return w.Bytes()
}

type writer struct{ bytes.Buffer }

// write folds each line at 75 bytes, between characters (RFC 5545 section 3.1).
func (w *writer) write(lines ...line) {
	for _, l := range lines {
		column := 0
		for _, r := range l {
			if column += utf8.RuneLen(r); column > 75 {
				w.WriteString("\r\n ")
				column = 1 + utf8.RuneLen(r)
			}
			w.WriteRune(r)
		}
		w.WriteString("\r\n")
	}
}
