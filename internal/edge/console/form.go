package console

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

// form is what was posted.
type form struct {
	values url.Values
	files  []send.Attachment
	// untouched has the fields of a form that edits something which the person has not changed.
	untouched map[string]bool
	// outdated is true if somebody else has changed one of its fields since its page was opened.
	outdated bool
}

// prose returns a multi-line field untrimmed, with the browser's CRLF line ends changed to LF.
func (f form) prose(name string) string {
	return lineFeeds.Replace(f.values.Get(name))
}

func (f form) text(name string) string { return strings.TrimSpace(f.values.Get(name)) }

func (f form) ticked(name string) bool { return f.values.Has(name) }

// lines returns the lines of a field that are not blank.
func (f form) lines(name string) (lines []string) {
	for line := range strings.Lines(f.prose(name)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// list returns the items of a field that takes several.
func (f form) list(name string) []string { return plain.Split[string](f.prose(name)) }

func (f form) mailboxes(name string) []send.Mailbox { return plain.Split[send.Mailbox](f.prose(name)) }

// selected returns the ids of the rows that are ticked, each once and in order.
func (f form) selected() []string {
	return slices.Compact(slices.Sorted(slices.Values(f.values["selected"])))
}

// drops reports whether the attachment at an index is ticked for removal.
func (f form) drops(index int) bool {
	return slices.Contains(f.values["drop_attachment"], strconv.Itoa(index))
}

// number returns a whole number, or nil if the field is empty.
func (f form) number(name string) (*int64, error) {
	if f.text(name) == "" {
		return nil, nil
	}
	n, err := plain.ParseCount(f.text(name))
	if err != nil {
		return nil, fault.Invalid(name, "%v", err)
	}
	return &n, nil
}

// expiry reads the field days as a time that many days from now, or nil if it is empty.
func (v *visit) expiry() (*time.Time, error) {
	const maxDays = 3650
	days, err := v.form.number("days")
	if days == nil {
		return nil, err
	}
	if *days > maxDays {
		return nil, fault.Invalid("days", "choose at most %s, or never", plain.Plural(maxDays, "day"))
	}
	return new(v.session.Now.AddDate(0, 0, int(*days))), nil
}

// dateTime reads a datetime-local field, which has no time zone. The page's script posts the
// browser's offset as zone_offset; without the script the time is taken as UTC.
func (f form) dateTime(name string) (*time.Time, error) {
	if f.text(name) == "" {
		return nil, nil
	}
	minutesBehindUTC, _ := strconv.ParseInt(f.text("zone_offset"), 10, 16)
	at, err := time.Parse("2006-01-02T15:04", f.text(name))
	if err != nil {
		return nil, fault.Invalid(name, "expected a date and a time, such as 2031-03-10T09:30")
	}
	return new(at.Add(time.Duration(minutesBehindUTC) * time.Minute)), nil
}

// lineFeeds gives text the line ends that a text area has.
var lineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
