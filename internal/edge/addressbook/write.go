package addressbook

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/base/cell"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
)

// maxMetadataColumns keeps an export narrow even if each contact has keys of its own.
const maxMetadataColumns = 100

// Write writes contacts so that Read gives them back exactly, and a spreadsheet keeps their text as text. Metadata
// that is plain text has a column for each key. The rest, such as numbers, is in the last column as JSON.
func Write(w io.Writer, contacts []contact.Contact) error {
	keys := metadataColumns(contacts)
	// Without the mark, Excel reads UTF-8 as the local code page.
	if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	write := func(cells []string) {
		for i := range cells {
			cells[i] = cell.Guard(cells[i])
		}
		_ = out.Write(cells) // Error reports it.
	}
	write(slices.Concat([]string{"address", "display_name"}, keys, []string{"metadata_json"}))
	for _, c := range contacts {
		cells, rest := []string{c.Address, c.DisplayName}, maps.Clone(c.Metadata)
		for _, key := range keys {
			text := plainValue(c.Metadata, key)
			if c.DisplayName == "" && isNamePart(key) {
				text = "" // Read would make a name of it.
			}
			if cells = append(cells, text); text != "" {
				delete(rest, key)
			}
		}
		write(append(cells, asJSON(rest)))
	}
	out.Flush()
	return out.Error()
}

func metadataColumns(contacts []contact.Contact) []string {
	found := map[string]bool{}
	for _, c := range contacts {
		for key := range c.Metadata {
			found[key] = found[key] || plainValue(c.Metadata, key) != ""
		}
	}
	// A key that Read knows as a heading would change its meaning, but for the parts of a name.
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(key string) bool {
		return !found[key] || !isPlain(key) || isAddress(key) || roleOf(key) != other && !isNamePart(key)
	})
	return keys[:min(len(keys), maxMetadataColumns)]
}

func isNamePart(key string) bool {
	return slices.Contains([]role{firstName, middleName, lastName}, roleOf(key))
}

// plainValue returns a value that a cell of its own can hold exactly, or "".
func plainValue(m contact.Metadata, key string) string {
	if text, isString := m.Text(key); isString && isPlain(text) {
		return text
	}
	return ""
}

func isPlain(text string) bool {
	return text == strings.TrimSpace(text) && !strings.ContainsFunc(text, isUnsafe)
}

// isUnsafe finds what a terminal would act on.
func isUnsafe(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }

func asJSON(m contact.Metadata) string {
	if len(m) == 0 {
		return ""
	}
	var text strings.Builder
	for _, r := range m.String() {
		if isUnsafe(r) {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}
