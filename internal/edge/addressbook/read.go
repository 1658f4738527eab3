// Package addressbook reads and writes contacts as CSV, for the command line and the console.
//
// It drops nothing in silence. A column that is neither the address nor the name becomes metadata, a row that cannot be
// used is reported with its line, an assumption is noted, and a file that can be read in two ways is refused.
package addressbook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
)

// Options settle what a file leaves open.
type Options struct {
	// AddressColumn is a heading, or a number from 1.
	AddressColumn string
	// Charset is needed only for a file that is neither Unicode nor Windows-1252.
	Charset string
}

// Book is what a file holds.
type Book struct {
	Rows []Row `json:"rows"`
	// Notes say what was assumed or passed over.
	Notes []string `json:"notes"`
}

// Row is a contact in a file.
type Row struct {
	Line int `json:"line"`
	contact.ImportRow
	// Problem is set if the row cannot be imported.
	Problem string `json:"problem,omitempty"`
}

func (b *Book) note(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

// Read reads a file. Its errors are for the person who chose it.
func Read(data []byte, options Options) (Book, error) {
	b := Book{Notes: []string{}}
	text, assumed, err := decode(data, strings.TrimSpace(options.Charset))
	if err != nil {
		return b, err
	}
	if assumed {
		b.note("The file is not Unicode, and was read as Windows-1252. If names look wrong, give its charset.")
	}
	records, err := readTable(text)
	if err != nil {
		return b, err
	}
	var header record
	if at := findHeader(records); at >= 0 {
		if header = records[at]; at > 0 || !header.isHeader() {
			b.note("Line %d was taken as the header, and the contacts as beginning below it.", header.line)
		}
		records = records[at+1:]
	}
	if len(records) == 0 {
		return b, errors.New("the file has no contacts")
	}
	if slices.ContainsFunc(header.cells, func(heading string) bool { return len(heading) > contact.MaxKeyBytes }) {
		b.note("Long headings were cut to %d bytes, the most that a key of metadata has.", contact.MaxKeyBytes)
	}
	l := newLayout(header, records)
	if l.address, err = l.findAddress(strings.TrimSpace(options.AddressColumn), records); err != nil {
		return b, err
	}
	switch {
	case l.hasHeader || len(l.keys) == 1:
	case len(l.keys) == 2:
		l.roles[1-l.address] = fullName
		b.note("The file has no header, so column %d was taken as the names.", 2-l.address)
	default:
		b.note("The file has no header, so the columns beside the addresses became metadata. A heading such as Name makes one the names.")
	}
	for _, r := range records {
		row := l.read(r)
		if l.hasHeader && len(r.cells) > header.width {
			row.Problem = fmt.Sprintf("it has %d cells, and the header %d; put quotation marks round a cell that holds the separator", len(r.cells), header.width)
		}
		b.Rows = append(b.Rows, row)
	}
	return b, nil
}

func (l layout) read(r record) Row {
	row := Row{Line: r.line}
	metadata := contact.Metadata{}
	var more string
	l.address = l.addressColumn(r)
	if row.Address, more = addressIn(r.at(l.address)); more != "" {
		metadata.Set(l.keys[l.address], more)
	}
	name, nameColumn := l.name(r)
	if name != "" {
		row.DisplayName = &name
	}
	for column, text := range r.cells {
		switch {
		case text == "", column == l.address, column == nameColumn:
		case l.roles[column] == metadataJSON:
			var exact contact.Metadata
			if json.Unmarshal([]byte(text), &exact) != nil || slices.ContainsFunc(slices.Collect(maps.Keys(exact)), hasNUL(exact)) {
				row.Problem = l.keys[column] + " must be a JSON object, without NUL"
			}
			maps.Copy(metadata, exact)
		default:
			metadata.Set(l.keys[column], text)
		}
	}
	if len(metadata) > 0 {
		row.Metadata = metadata
	}
	switch err := row.Check(); {
	case row.Address == "":
		row.Problem = "it has no address in " + l.keys[l.address]
	case len(metadata) > contact.MaxMetadataKeys:
		row.Problem = fmt.Sprintf("it has %d other cells, and a contact's metadata holds %d; delete some columns", len(metadata), contact.MaxMetadataKeys)
	case err != nil:
		row.Problem = cmp.Or(row.Problem, strings.TrimPrefix(fault.From(err).Message, "body."))
	}
	return row
}

// hasNUL finds what JSON can spell and a database cannot store.
func hasNUL(m contact.Metadata) func(key string) bool {
	return func(key string) bool {
		text, _ := m.Text(key)
		return strings.Contains(key+text, "\x00")
	}
}
