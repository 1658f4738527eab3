package console

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
)

// A form that edits something posts all of its fields, and somebody else may have changed the thing
// since the page was opened. So the form ends with the template "fingerprints", which carries one
// for each field's stored value. Those tell what the person changed from what others did.
const fingerprintsField = "fingerprints"

// storedFields collects the stored value of each field while a page is rendered.
type storedFields struct {
	byForm map[string]url.Values
	// current is that of the form which is being rendered.
	current url.Values
}

func (s *storedFields) beginForm() { s.current = url.Values{} }

func (s *storedFields) tick(name, value string, ticked bool) {
	values := s.current[name]
	if ticked {
		values = append(values, value)
	}
	s.current[name] = values // A box that is clear is a field too.
}

// Fingerprints ends the form with this name, and returns the fingerprints of its fields.
func (f *pageData) Fingerprints(formName string) string {
	f.stored.byForm[formName] = f.stored.current
	shown := url.Values{}
	for name, values := range f.stored.current {
		shown.Set(name, fingerprint(values))
	}
	f.stored.beginForm()
	if f.Refused(formName) && f.visit.form.values.Has(fingerprintsField) {
		return f.visit.form.text(fingerprintsField) // The fields are still those of the earlier page.
	}
	return shown.Encode()
}

func fingerprint(values []string) string {
	sum := sha256.Sum256([]byte(lineFeeds.Replace(strings.Join(values, "\x00"))))
	return hex.EncodeToString(sum[:8])
}

// catchUp merges the posted form with what its page would show now.
func (f formRoute[P]) catchUp(v *visit, who P) error {
	if !v.form.values.Has(fingerprintsField) {
		return nil
	}
	shown, err := f.view(v, who)
	if err != nil {
		return err
	}
	page := f.newPage(v, shown)
	if err := f.templates().ExecuteTemplate(io.Discard, page.template, page); err != nil {
		return err
	}
	return v.form.merge(page.stored.byForm[v.form.text("form")])
}

// merge gives each field that the person left alone its stored value. It refuses a field that somebody
// else has changed too, but only once, so that posting the form again replaces the other's value.
func (f *form) merge(stored url.Values) (conflict error) {
	shown, err := url.ParseQuery(f.text(fingerprintsField))
	if err != nil {
		return fault.InvalidRequest.New("the form could not be read")
	}
	f.untouched = map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		before, posted, now := shown.Get(name), fingerprint(f.values[name]), fingerprint(stored[name])
		f.outdated = f.outdated || before != now
		switch {
		case posted == before, posted == now:
			f.untouched[name] = true
			f.values[name] = stored[name]
			if len(stored[name]) == 0 {
				f.values.Del(name)
			}
		case before == now:
		case conflict == nil:
			conflict = errChangedMeanwhile(name, stored[name])
		default:
			continue // The next post reports this one.
		}
		shown.Set(name, now)
	}
	f.values.Set(fingerprintsField, shown.Encode())
	return conflict
}

func errChangedMeanwhile(name string, stored []string) error {
	const maxQuoted = 300
	change := "emptied this"
	if text := strings.Join(stored, ", "); text != "" {
		change = fmt.Sprintf("changed this to “%s”", shorten(text, maxQuoted))
	}
	return fault.Conflict.At(name, "somebody %s after you opened the page, so nothing was saved; save again to replace that", change)
}

// changed reports whether the person changed a field. Only such fields are to be written.
func (f form) changed(name string) bool { return !f.untouched[name] }

// ifChanged returns a field's value for a request in which nil leaves it as it is.
func (f form) ifChanged(name, value string) *string {
	if !f.changed(name) {
		return nil
	}
	return &value
}

// changedText is ifChanged for a field of one line.
func (f form) changedText(name string) *string { return f.ifChanged(name, f.text(name)) }
