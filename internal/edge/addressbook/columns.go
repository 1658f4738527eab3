package addressbook

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/mail/lex"
)

// role is what a heading says of its column.
type role int

const (
	other role = iota
	email
	// emailOrStreet is a heading that means an email address only if the column holds one.
	emailOrStreet
	// furtherEmail is the address of a contact whose first is empty, or is Exchange's own /o=… name.
	furtherEmail
	fullName
	// nameOrSurname is the whole name unless it lacks the only other part, as in "Name, Vorname" or "Name, Surname".
	nameOrSurname
	firstName
	middleName
	lastName
	// metadataJSON is the column in which an export keeps what is not plain text.
	metadataJSON
)

// headings has those of each role in lower case, without spaces and punctuation.
var headings = map[role]string{
	email: `email emailaddress emailaddresses emails mail mailaddress email1 email1value primaryemail
		emailadresse mailadresse adresseemail adressemail adressedemessagerie courriel correo correoelectrónico emailadres epost`,
	emailOrStreet: `address`,
	furtherEmail:  `email2 email2value email2address email3 email3value email3address secondaryemail emaildisplayname`,
	fullName:      `displayname fullname contactname anzeigename nomcomplet nombrecompleto 氏名`,
	nameOrSurname: `name nom naam`,
	firstName:     `firstname givenname first forename vorname prénom nombre nome voornaam`,
	middleName:    `middlename additionalname`,
	lastName:      `lastname familyname last surname nachname nomdefamille apellido apellidos cognome achternaam`,
	metadataJSON:  `metadatajson`,
}

var roles = func() map[string]role {
	byHeading := map[string]role{}
	for r, names := range headings {
		for name := range strings.FieldsSeq(names) {
			byHeading[name] = r
		}
	}
	return byHeading
}()

func fold(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

func roleOf(heading string) role { return roles[fold(heading)] }

// labelled is how Outlook shows an address: "Ann Lee (ann@example.com)".
var labelled = regexp.MustCompile(`^[^@]*\(([^()\s]+@[^()\s]+)\)$`)

// addressIn returns a cell's address. Google Contacts joins several, and rest has the later ones.
func addressIn(text string) (first, rest string) {
	first, rest, _ = strings.Cut(text, " ::: ")
	if scheme, linked, _ := strings.Cut(first, ":"); strings.EqualFold(scheme, "mailto") {
		first = linked
	}
	return labelled.ReplaceAllString(first, "$1"), rest
}

func isAddress(text string) bool {
	first, _ := addressIn(text)
	return strings.Contains(first, "@") && contact.Key(first) != ""
}

func (r record) isHeader() bool {
	namesAddresses := func(heading string) bool { return roleOf(heading) == email || roleOf(heading) == emailOrStreet }
	return slices.ContainsFunc(r.cells, namesAddresses) && !r.hasAddress()
}

// findHeader returns the header's place among the records, or -1. Without a heading that is known to mean
// the address, it is the row above the first address, unless that looks like a title or a mistyped contact.
func findHeader(records []record) int {
	sample := records[:min(len(records), sampleRows)]
	known, first := slices.IndexFunc(sample, record.isHeader), slices.IndexFunc(sample, record.hasAddress)
	switch {
	// A title can name its author, but a row below several contacts is no header.
	case known >= 0 && count(sample[:known], record.hasAddress) <= 1:
		// A title can also be just "Emails".
		if known+1 < len(sample) && sample[known+1].isHeader() {
			known++
		}
		return known
	case first < 1:
		return -1
	}
	above := sample[first-1]
	if len(above.cells) < min(len(sample[first].cells), 2) || strings.Contains(strings.Join(above.cells, ""), "@") {
		return -1
	}
	return first - 1
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// layout says what each column holds.
type layout struct {
	hasHeader bool
	// keys has a different name for each column.
	keys    []string
	roles   []role
	address int
}

func newLayout(header record, rows []record) layout {
	l := layout{hasHeader: header.cells != nil}
	width := len(header.cells)
	for _, r := range rows {
		width = max(width, len(r.cells))
	}
	for column := range width {
		heading := cmp.Or(header.at(column), fmt.Sprintf("column %d", column+1))
		key := strings.TrimSpace(lex.Cut(heading, contact.MaxKeyBytes))
		for suffix := ""; slices.Contains(l.keys, key); {
			suffix += fmt.Sprintf(" (column %d)", column+1)
			key = lex.Cut(heading, max(0, contact.MaxKeyBytes-len(suffix))) + suffix
		}
		l.keys, l.roles = append(l.keys, key), append(l.roles, roleOf(header.at(column)))
	}
	return l
}

func (l layout) columnsWhere(holds func(column int) bool) (columns []int) {
	for column := range l.keys {
		if holds(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// findAddress chooses the column that was asked for, or the only one that can be meant.
func (l layout) findAddress(asked string, rows []record) (int, error) {
	holdsAddresses := func(column int) bool {
		return slices.ContainsFunc(rows, func(r record) bool { return isAddress(r.at(column)) })
	}
	choices := []func(int) bool{
		func(column int) bool { return l.roles[column] == email && holdsAddresses(column) },
		func(column int) bool { return l.roles[column] == emailOrStreet && holdsAddresses(column) },
		func(column int) bool { return l.roles[column] == email },
		holdsAddresses,
	}
	missing := errors.New("no column holds email addresses")
	if asked != "" {
		choices = []func(int) bool{
			func(column int) bool { return strconv.Itoa(column+1) == asked },
			func(column int) bool { return fold(l.keys[column]) == fold(asked) },
		}
		missing = fmt.Errorf("there is no column %.60q; the file has %.500s", asked, strings.Join(l.keys, ", "))
	}
	for _, choice := range choices {
		switch columns := l.columnsWhere(choice); {
		case len(columns) == 1:
			return columns[0], nil
		case len(columns) > 1:
			return 0, fmt.Errorf("both %q and %q could be the contacts' addresses; choose the address column by its heading or number",
				l.keys[columns[0]], l.keys[columns[1]])
		}
	}
	return 0, missing
}

// addressColumn returns the column that has a row's address.
func (l layout) addressColumn(r record) int {
	first := strings.ToLower(r.at(l.address))
	if l.roles[l.address] != email || first != "" && !strings.HasPrefix(first, "/o=") {
		return l.address
	}
	further := l.columnsWhere(func(column int) bool { return l.roles[column] == furtherEmail && isAddress(r.at(column)) })
	return append(further, l.address)[0]
}

// name returns a row's display name, and the column that holds just that, or -1.
func (l layout) name(r record) (name string, column int) {
	of := func(wanted role) string { return r.at(slices.Index(l.roles, wanted)) }
	column = slices.Index(l.roles, fullName)
	if r.at(column) == "" {
		column = slices.Index(l.roles, nameOrSurname)
	}
	whole, first, last := r.at(column), of(firstName), of(lastName)
	lacks := func(part string, absent role) bool {
		return l.roles[column] == nameOrSurname && !slices.Contains(l.roles, absent) && !strings.Contains(whole, part)
	}
	switch {
	case whole == "":
	case lacks(first, lastName):
		last = whole
	case lacks(last, firstName):
		first = whole
	default:
		return whole, column
	}
	return strings.Join(strings.Fields(first+" "+of(middleName)+" "+last), " "), -1
}
