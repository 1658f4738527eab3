package addressbook

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/base/cell"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
)

// maxMetadataColumns keeps an export narrow even if each contact has keys of its own.
const maxMetadataColumns = 100

// Write writes contacts so that Read gives them back exactly, and a spreadsheet keeps their text as text. Metadata
// that is plain text has a column for each key. The rest, such as numbers, is in the last column as JSON.
// It goes through the list twice, and holds one page at a time.
func Write(w io.Writer, list func(page.Request) (page.Page[contact.Contact], error)) error {
	keys, err := metadataColumns(list)
	if err != nil {
		return err
	}
	// Without the mark, Excel reads UTF-8 as the local code page.
	if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	write := func(cells []string) error {
		for i := range cells {
			cells[i] = cell.Guard(cells[i])
		}
		return out.Write(cells)
	}
	_ = write(slices.Concat([]string{"address", "display_name"}, keys, []string{"metadata_json"})) // Error reports it.
	err = page.Each(list, func(c contact.Contact) error {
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
		return write(append(cells, asJSON(rest)))
	})
	out.Flush()
	return cmp.Or(err, out.Error())
}

func metadataColumns(list func(page.Request) (page.Page[contact.Contact], error)) ([]string, error) {
	found := map[string]bool{}
	err := page.Each(list, func(c contact.Contact) error {
		for _, key := range slices.Sorted(maps.Keys(c.Metadata)) {
			if !found[key] && len(found) < maxMetadataColumns && canBeHeading(key) && plainValue(c.Metadata, key) != "" {
				found[key] = true
			}
		}
		return nil
	})
	return slices.Sorted(maps.Keys(found)), err
}

// canBeHeading is false for a key that Read would give a meaning, but for the parts of a name.
func canBeHeading(key string) bool {
	return isPlain(key) && !isAddress(key) && (roleOf(key) == other || isNamePart(key))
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
