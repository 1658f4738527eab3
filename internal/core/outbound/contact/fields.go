package contact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/mail/address"
)

const (
	maxNameChars = 320
	// MaxMetadataKeys is how many members metadata may have.
	MaxMetadataKeys = 50
	// MaxKeyBytes is the length of the longest.
	MaxKeyBytes      = 128
	maxStringBytes   = 4096
	maxMetadataBytes = 16_384
)

// Metadata is a flat object. Each value is a string, a number, a boolean or null, kept as JSON so that a number keeps its digits.
type Metadata map[string]json.RawMessage

// Set gives a key a string.
func (m Metadata) Set(key, text string) { m[key] = encode(text) }

// Text returns a value as a person would write it, and whether it is a string.
func (m Metadata) Text(key string) (text string, isString bool) {
	if value := m[key]; !bytes.HasPrefix(value, []byte(`"`)) || json.Unmarshal(value, &text) != nil {
		return string(value), false
	}
	return text, true
}

// String returns it as JSON, in the form whose size is limited.
func (m Metadata) String() string { return string(encode(m)) }

// encode writes a string or metadata as JSON, and leaves <, > and & as they are.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)                        // neither can fail
	return bytes.Clone(bytes.TrimSpace(out.Bytes())) // A buffer is several times the size of most values.
}

// clean returns a copy in which each string has its shortest spelling, or the limit that it breaks. Nil stays nil.
func (m Metadata) clean() (Metadata, error) {
	const location = "body.metadata"
	if len(m) > MaxMetadataKeys {
		return nil, fault.Invalid(location, "it has %d keys, and may have %d", len(m), MaxMetadataKeys)
	}
	cleaned := maps.Clone(m)
	for _, key := range slices.Sorted(maps.Keys(m)) {
		switch text, isString := m.Text(key); {
		case key == "" || len(key) > MaxKeyBytes:
			return nil, fault.Invalid(location, "a key has 1 to %d bytes, and %.40q has %d", MaxKeyBytes, key, len(key))
		case !isString && strings.IndexAny(text, "[{") == 0:
			return nil, fault.Invalid(location, "%q must be a string, a number, a boolean or null", key)
		case len(text) > maxStringBytes:
			return nil, fault.Invalid(location, "%q has %d bytes, and may have %d", key, len(text), maxStringBytes)
		case isString:
			cleaned.Set(key, text)
		}
	}
	if size := len(encode(cleaned)); size > maxMetadataBytes {
		return nil, fault.Invalid(location, "it has %d bytes as JSON, and may have %d", size, maxMetadataBytes)
	}
	return cleaned, nil
}

func cleanName(typed *string) (*string, error) {
	if typed == nil {
		return nil, nil
	}
	name := strings.TrimSpace(*typed)
	switch {
	case strings.ContainsFunc(name, unicode.IsControl):
		return nil, fault.Invalid("body.display_name", "a name cannot hold a line break or another control character")
	case utf8.RuneCountInString(name) > maxNameChars:
		return nil, fault.Invalid("body.display_name", "a name has at most %d characters", maxNameChars)
	}
	return &name, nil
}

// parseAddress returns a mailbox whose address is in the form in which contacts and suppressions are kept.
func parseAddress(location, typed string) (address.Mailbox, error) {
	mailbox, err := address.Parse(strings.TrimSpace(typed))
	if err != nil {
		return mailbox, fault.InvalidRecipient.At(location, "%v", err)
	}
	mailbox.Address = address.Key(mailbox.Address)
	return mailbox, nil
}

// Key returns the normal form of an address as it was typed, or "" if it is none.
func Key(typed string) string {
	mailbox, _ := parseAddress("address", typed)
	return mailbox.Address
}

// clean returns the row as it is to be stored. The name before an address in angle brackets stands in for a missing one.
func (r ImportRow) clean() (ImportRow, error) {
	mailbox, addressErr := parseAddress("body.address", r.Address)
	if r.DisplayName == nil && mailbox.Name != "" {
		r.DisplayName = &mailbox.Name
	}
	name, nameErr := cleanName(r.DisplayName)
	metadata, metadataErr := r.Metadata.clean()
	return ImportRow{mailbox.Address, name, metadata}, cmp.Or(addressErr, nameErr, metadataErr)
}

// Check returns what is wrong with the row itself.
func (r ImportRow) Check() error {
	_, err := r.clean()
	return err
}

func (r ImportRow) person() Person {
	return Person{r.Address, *cmp.Or(r.DisplayName, new("")), r.Metadata}
}

// NextAction is a time as somebody set it: left out, null (none), or a time.
type NextAction struct {
	Set bool
	At  *time.Time
}

// IsZero lets one that was left out stay out of JSON.
func (n NextAction) IsZero() bool { return !n.Set }

// MarshalJSON implements json.Marshaler.
func (n NextAction) MarshalJSON() ([]byte, error) { return json.Marshal(n.At) }

// UnmarshalJSON implements json.Unmarshaler.
func (n *NextAction) UnmarshalJSON(data []byte) error {
	*n = NextAction{Set: true}
	return json.Unmarshal(data, &n.At)
}

func (n NextAction) check() error {
	if n.At != nil && (n.At.UTC().Year() < 1 || n.At.UTC().Year() > 9999) {
		return fault.Invalid("body.next_action_at", "in UTC its year must be from 1 to 9999")
	}
	return nil
}
