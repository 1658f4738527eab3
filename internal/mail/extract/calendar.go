package extract

import (
	"bytes"
	"cmp"
	"strings"

	ics "github.com/arran4/golang-ical"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// unfoldCalendar returns a calendar in UTF-8 with one property to a line.
func unfoldCalendar(file File) Text {
	cut := len(file.Data) > maxSourceBytes
	file.Data = file.Data[:min(len(file.Data), maxSourceBytes)]
	utf16 := bytes.IndexByte(file.Data, 0) >= 0
	if !utf16 {
		file.Data = []byte(lex.UnfoldCalendar(string(file.Data)))
	}
	text := decode(file, kindPlain)
	text.Text, text.Truncated = lex.UnfoldCalendar(text.Text), cut
	return text
}

// component is a calendar, or an event, a time zone or an alarm within one.
type component struct {
	name       string
	properties map[string][]property
	children   []*component
}

type property struct {
	value      string
	parameters map[string]string
}

// first returns the zero property if the component has none of the name.
func (c *component) first(name string) property {
	if all := c.properties[name]; len(all) > 0 {
		return all[0]
	}
	return property{}
}

// parseComponents skips the lines that it cannot read and needs no END, where the library's own
// parser would refuse the whole calendar.
func parseComponents(lines string) []*component {
	open := []*component{{properties: map[string][]property{}}}
	for line := range strings.Lines(lines) {
		parsed, err := ics.ParseProperty(ics.ContentLine(strings.TrimSpace(line)))
		if err != nil || parsed == nil {
			continue
		}
		current := open[len(open)-1]
		switch name := strings.ToUpper(parsed.IANAToken); name {
		case "BEGIN":
			child := &component{name: strings.ToUpper(parsed.Value), properties: map[string][]property{}}
			current.children = append(current.children, child)
			open = append(open, child)
		case "END":
			open = open[:max(1, len(open)-1)]
		default:
			p := property{value: parsed.Value, parameters: map[string]string{}}
			for key, values := range parsed.ICalParameters {
				p.parameters[strings.ToUpper(key)] = strings.Join(values, ",")
			}
			current.properties[name] = append(current.properties[name], p)
		}
	}
	return open[0].children
}

// readCalendar describes the events and tasks of a calendar whose lines are unfolded.
func readCalendar(lines string) (Text, error) {
	var out output
	for _, calendar := range parseComponents(lines) {
		zones := zonesOf(calendar)
		for _, entry := range calendar.children {
			if (entry.name == "VEVENT" || entry.name == "VTODO") && !out.full() {
				out.section(entryTitle(calendar.first("METHOD").value, entry))
				describeEntry(&out, entry, zones)
			}
		}
	}
	return out.finish()
}

// entryTitle says what the sender wants (RFC 5546 section 1.4).
func entryTitle(method string, entry *component) string {
	switch method = strings.ToUpper(method); {
	case method == "CANCEL" || strings.EqualFold(entry.first("STATUS").value, "CANCELLED"):
		return "Cancellation"
	case entry.name == "VTODO":
		return "Task"
	case method == "REQUEST":
		return "Invitation"
	case method == "REPLY":
		return "Reply to an invitation"
	case method == "COUNTER":
		return "Proposal to change an event"
	}
	return "Event"
}

func describeEntry(out *output, entry *component, zones *zones) {
	out.field("What", entry.first("SUMMARY").value)
	describeTimes(out, entry, zones)
	out.field("Where", entry.first("LOCATION").value)
	for _, name := range []string{"URL", "CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL"} {
		out.field("Link", entry.first(name).value)
	}
	out.field("Status", strings.ToLower(entry.first("STATUS").value))
	out.field("Organizer", participant(entry.first("ORGANIZER")))
	for _, attendee := range entry.properties["ATTENDEE"] {
		out.field("Attendee", participant(attendee))
	}
	out.field("Comment", entry.first("COMMENT").value)
	if uid := entry.first("UID").value; uid != "" {
		out.field("UID", uid)
		// Of two versions of an event, the one with the higher number holds (RFC 5545 section 3.8.7.4).
		out.field("Sequence", cmp.Or(entry.first("SEQUENCE").value, "0"))
	}
	out.write("\n" + entry.first("DESCRIPTION").value)
}

func participant(p property) string {
	email := p.value
	if scheme, rest, _ := strings.Cut(email, ":"); strings.EqualFold(scheme, "mailto") {
		email = rest
	}
	text := person(p.parameters["CN"], cmp.Or(p.parameters["EMAIL"], email))
	if strings.EqualFold(p.parameters["ROLE"], "OPT-PARTICIPANT") {
		text += ", optional"
	}
	switch answer := strings.ToLower(p.parameters["PARTSTAT"]); answer {
	case "":
	case "needs-action":
		text += ", has not answered"
	default:
		text += ", " + answer
	}
	return text
}
