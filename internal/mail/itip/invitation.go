// Package itip reads a calendar invitation that came by mail, and writes the answer (RFC 5546, RFC 6047).
//
// What an answer repeats is copied line for line, because the organizer's calendar matches on it. The
// library only reads single lines: its writer escapes parameters in a way that RFC 5545 does not have.
package itip

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	ics "github.com/arran4/golang-ical"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

const (
	maxCalendarBytes = 1 << 20
	// maxLineBytes bounds the library's work on a line. Only text that an answer leaves out is ever longer.
	maxLineBytes = 2048
)

// Why a message cannot be answered.
var (
	ErrNoInvitation = errors.New("that message holds no calendar invitation")
	ErrTooLarge     = errors.New("that message's calendar is larger than 1 MiB")
	ErrCancelled    = errors.New("that message cancels its event, so there is nothing to answer")
	ErrNoOrganizer  = errors.New("the invitation names no organizer with an email address, so there is nobody to answer")
)

// Invitation is a request to attend one event, or some occurrences of one.
type Invitation struct {
	Organizer address.Mailbox
	Summary   string
	// events has the series and each occurrence that differs from it.
	events []component
	zones  []component
}

// line is one unfolded content line.
type line string

// component is an event or a time zone, with the lines between its BEGIN and END.
type component []line

func (l line) name() string {
	return strings.ToUpper(string(l[:max(0, strings.IndexAny(string(l), ";:"))]))
}

// read returns the zero property if the line is malformed.
func (l line) read() ics.BaseProperty {
	property, _ := ics.ParseProperty(ics.ContentLine(l))
	return *cmp.Or(property, &ics.BaseProperty{})
}

func (l line) value() string { return strings.TrimSpace(l.read().Value) }

func (l line) parameter(name string) string {
	for key, values := range l.read().ICalParameters {
		if strings.EqualFold(key, name) {
			return strings.Join(values, ",")
		}
	}
	return ""
}

// address returns that of an organizer or an attendee, or "" if there is none that can be written to.
func (l line) address() string {
	written := l.parameter("EMAIL") // RFC 7986 section 6.2
	if scheme, rest, _ := strings.Cut(l.value(), ":"); strings.EqualFold(scheme, "mailto") {
		written = rest
	}
	mailbox, _ := address.Parse(written)
	return mailbox.Address
}

func (c component) first(name string) line {
	if i := slices.IndexFunc(c, func(l line) bool { return l.name() == name }); i >= 0 {
		return c[i]
	}
	return ""
}

// Read returns the invitation in the first of a message's calendars that has one, or says why there is none.
func Read(mail *parse.Mail) (Invitation, error) {
	for _, a := range mail.Attachments {
		if a.ContentType != "text/calendar" && a.ContentType != "application/ics" && !strings.HasSuffix(strings.ToLower(a.Filename), ".ics") {
			continue
		}
		if a.Size() > maxCalendarBytes {
			return Invitation{}, ErrTooLarge
		}
		if invitation, err := readCalendar(a); !errors.Is(err, ErrNoInvitation) {
			return invitation, err
		}
	}
	return Invitation{}, ErrNoInvitation
}

func readCalendar(a parse.Attachment) (Invitation, error) {
	unfolded := lex.UnfoldCalendar(string(a.Data()))
	calendar, events, zones := split(parse.DecodeText([]byte(unfolded), a.Charset, false))
	method := strings.ToUpper(cmp.Or(calendar.first("METHOD").value(), a.Method))
	if method == "CANCEL" {
		return Invitation{}, ErrCancelled
	}
	if method != "REQUEST" || len(events) == 0 || events[0].first("UID").value() == "" {
		return Invitation{}, ErrNoInvitation
	}
	uid := events[0].first("UID").value()
	events = slices.DeleteFunc(events, func(e component) bool {
		return e.first("UID").value() != uid || strings.EqualFold(e.first("STATUS").value(), "CANCELLED")
	})
	if len(events) == 0 {
		return Invitation{}, ErrCancelled
	}
	organizer := events[0].first("ORGANIZER")
	if organizer.address() == "" {
		return Invitation{}, ErrNoOrganizer
	}
	return Invitation{
		Organizer: address.Mailbox{Name: lex.Squeeze(organizer.parameter("CN")), Address: organizer.address()},
		Summary:   lex.Squeeze(events[0].first("SUMMARY").value()),
		events:    events, zones: zones,
	}, nil
}

// split returns a calendar's own lines, its events without their alarms, and its time zones whole.
func split(text string) (calendar component, events, zones []component) {
	var open []string
	for written := range strings.Lines(text) {
		l := line(strings.TrimSpace(written))
		if len(l) > maxLineBytes || l.name() == "" {
			continue
		}
		if l.name() == "END" && len(open) > 0 {
			open = open[:len(open)-1]
			if len(open) < 2 || open[1] != "VTIMEZONE" {
				continue
			}
		}
		begins := l.name() == "BEGIN"
		if begins {
			open = append(open, strings.ToUpper(l.value()))
		}
		switch depth := len(open); {
		case depth < 2:
			calendar = append(calendar, l)
		case depth == 2 && begins && open[1] == "VEVENT":
			events = append(events, nil)
		case depth == 2 && begins && open[1] == "VTIMEZONE":
			zones = append(zones, nil)
		case depth == 2 && open[1] == "VEVENT":
			events[len(events)-1] = append(events[len(events)-1], l)
		case open[1] == "VTIMEZONE":
			zones[len(zones)-1] = append(zones[len(zones)-1], l)
		}
	}
	return calendar, events, zones
}

// Attendee returns the address under which somebody with these addresses was invited. Somebody who was
// invited through a list or a forward answers under their first.
func (i Invitation) Attendee(own []string) string {
	for _, l := range slices.Concat(i.events...) {
		if l.name() != "ATTENDEE" {
			continue
		}
		key := address.Key(l.address())
		if slices.Contains(own, key) || slices.Contains(own, address.Untagged(key)) {
			return l.address()
		}
	}
	return own[0]
}
