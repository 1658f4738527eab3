package addressbook

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

func describe(b Book) string {
	var rows []string
	for _, r := range b.Rows {
		row := r.Address + "|" + plain.OrZero(r.DisplayName)
		if r.Metadata != nil {
			row += "|" + r.Metadata.String()
		}
		if r.Problem != "" {
			row = fmt.Sprintf("line %d: %.17s", r.Line, r.Problem)
		}
		rows = append(rows, row)
	}
	return strings.Join(rows, "\n")
}

func TestFilesAsTheyAreReallySaved(t *testing.T) {
	const rene = `rene@example.com|René Roy|{"City":"Köln, DE"}`
	long := strings.Repeat("é", 64)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Email\tName\tCity\r\nrene@example.com\tRené Roy\tKöln, DE\r\n")
	for name, c := range map[string]struct {
		file, want string
		notes      int
	}{
		"plain":                 {"email,name,City\nrene@example.com,René Roy,\"Köln, DE\"", rene, 0},
		"semicolons and a mark": {"\uFEFFE-MAIL;NAME;City\r\nrene@example.com;René Roy;Köln, DE\r\n", rene, 0},
		"a named separator":     {"sep=;\nName;City;Email Address\nRené Roy;Köln, DE;rene@example.com\n", rene, 0},
		"UTF-16 with tabs":      {wide, rene, 0},
		"Windows-1252":          {"Email;Name;City\nrene@example.com;Ren\xe9 Roy;K\xf6ln, DE\n", rene, 1},
		"a title and gaps":      {"Leads, March\nBy;me@example.com\n;;\nEmail;Name;City;\n\n rene@example.com ; René Roy ;Köln, DE;\n;;\n", rene, 1},
		"an unknown heading":    {"Kontakt;Name;City\nrene@example.com;René Roy;Köln, DE\n", rene, 1},
		"only addresses":        {"a@example.com\nBo <b@example.com>\n", "a@example.com|\nBo <b@example.com>|", 0},
		"no header":             {"Ann,a@example.com\nBo,b@example.com\n", "a@example.com|Ann\nb@example.com|Bo", 1},
		"no header, and wider":  {"a@example.com,Ann,Lee\n", `a@example.com||{"column 2":"Ann","column 3":"Lee"}`, 1},
		"a mistyped first row":  {"a@example,Ann\nb@example.com,Bo\n", "line 1: address: a domain\nb@example.com|Bo", 1},
		"Google Contacts": {
			"First Name,Middle Name,Last Name,E-mail 1 - Label,E-mail 1 - Value,E-mail 2 - Value\nAnn,,Lee,,a@example.com ::: c@example.com,d@example.com\nNo,,Mail,,,\n",
			`a@example.com|Ann Lee|{"E-mail 1 - Value":"c@example.com","E-mail 2 - Value":"d@example.com","First Name":"Ann","Last Name":"Lee"}` + "\nline 3: it has no address", 0,
		},
		"Outlook": {
			`"First Name","Last Name","E-mail Address","E-mail Type","E-mail 2 Address"` + "\r\n" + `"Ann","Lee","a@example.com","SMTP",""`,
			`a@example.com|Ann Lee|{"E-mail Type":"SMTP","First Name":"Ann","Last Name":"Lee"}`, 0,
		},
		"Outlook with Exchange": {
			"E-mail Address,E-mail Display Name,E-mail 2 Address\n/o=A/cn=a,Ann (a@example.com),\n/O=A/CN=B,Bo (/O=A/CN=B),b@example.com\n/o=A/cn=c,Cy,",
			`a@example.com||{"E-mail Address":"/o=A/cn=a"}` + "\n" + `b@example.com||{"E-mail Address":"/O=A/CN=B","E-mail Display Name":"Bo (/O=A/CN=B)"}` +
				"\nline 4: address: expected", 0,
		},
		"a long note":             {"email,Notes\na@example.com," + strings.Repeat("x", 4097), `line 2: metadata: "Notes"`, 0},
		"a surname under Name":    {"Name;Vorname;E-Mail\nLee;Ann;a@example.com", `a@example.com|Ann Lee|{"Name":"Lee","Vorname":"Ann"}`, 0},
		"a first name under Name": {"Name,Surname,Email\nAnn,Lee,a@example.com\nBo Roy,Roy,b@example.com", `a@example.com|Ann Lee|{"Name":"Ann","Surname":"Lee"}` + "\n" + `b@example.com|Bo Roy|{"Surname":"Roy"}`, 0},
		"only a second address":   {"E-mail 1 - Value,E-mail 2 - Value\na@example.com,\n,b@example.com", "a@example.com|\nb@example.com|", 0},
		"a street":                {"Address,Email\n1 High St,mailto:a@example.com", `a@example.com||{"Address":"1 High St"}`, 0},
		"a heading twice":         {"email,Tel,Tel\na@example.com,1,2", `a@example.com||{"Tel":"1","Tel (column 3)":"2"}`, 0},
		"a stray quote":           {"email,name\na@example.com,Ann \"Al\" Lee\n", `a@example.com|Ann "Al" Lee`, 0},
		"two long questions": {
			"email," + long + "a," + long + "b\na@example.com,1,2", `a@example.com||{"` + long[:116] + ` (column 3)":"2","` + long + `":"1"}`, 1,
		},
		"an unquoted comma": {"email,name\na@example.com,Lee, Ann\n", "line 2: it has 3 cells, a", 0},
	} {
		book, err := Read([]byte(c.file), Options{})
		if got := describe(book); err != nil || got != c.want || len(book.Notes) != c.notes {
			t.Errorf("%s gave %v, the notes %q, and\n%s\nwant\n%s", name, err, book.Notes, got, c.want)
		}
	}
}

func TestWhatCannotBeReadIsRefusedWithItsCause(t *testing.T) {
	const twoColumns = "Work,Home\na@example.com,b@example.com\n"
	for file, want := range map[string]string{
		"":                    "no contacts",
		"email,name\n":        "no contacts",
		"name,city\nAnn,Bonn": "no column holds",
		twoColumns:            `both "Work" and "Home"`,
		"PK\x03\x04":          "workbook",
		"BEGIN:VCARD\n":       "vCard",
		"e\x00m\x00a\x00":     "UTF-16",
		"email,name\na@example.com,\"Ann\nb@example.com,Bo\n":               "line 2 has a quotation mark",
		strings.Repeat("x", MaxBytes+1):                                     "split it",
		strings.Repeat("a@example.com"+strings.Repeat(";", 999)+"\n", 2003): "2,000,000 cells",
	} {
		if _, err := Read([]byte(file), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", file, err, want)
		}
	}
	for _, column := range []string{"home", "2"} {
		if book, _ := Read([]byte(twoColumns), Options{AddressColumn: column}); describe(book) != `b@example.com||{"Work":"a@example.com"}` {
			t.Errorf("the column %s gave %s", column, describe(book))
		}
	}
	if book, _ := Read([]byte("email;name\na@example.com;\xa3ukasz"), Options{Charset: "windows-1250"}); describe(book) != "a@example.com|Łukasz" {
		t.Errorf("a given charset gave %s", describe(book))
	}
}

func TestAnExportKeepsTextAsTextAndReadsBackTheSame(t *testing.T) {
	var contacts []contact.Contact
	err := json.Unmarshal([]byte(`[
		{"address": "+a@example.com", "display_name": "=HYPERLINK(\"x\")", "metadata": {"zip": "00123", "tel": "+49 30", "day": "1/2", "n": 12345678901234567890,
			"ok": true, "none": null, "empty": "", "padded": " a  b ", "lines": "a\nb", "crlf": "a\r\nb", "escape": "\u001b[2J\u009b", "=key": "'=x", "quoted": "'tis"}},
		{"address": "b@example.com", "display_name": "Lee;  Bo", "metadata": {"email": "c@example.com", "name": "x", "First Name": "Bo", "boss": "d@example.com", "zip": 5}},
		{"address": "c@example.com", "display_name": "", "metadata": {"First Name": "Cy", "metadata_json": "[", "x@example.com": "y", " k": "v"}},
		{"address": "d@example.com", "display_name": "007"},
		{"address": "e@example.com", "display_name": "Ed;=1+1", "metadata": {"a": "x; \"@A1;'-1", "b": "x\n=1+1", "c": " ;+1"}}]`), &contacts)
	var file bytes.Buffer
	list := func(page.Request) (page.Page[contact.Contact], error) {
		return page.Page[contact.Contact]{Items: contacts}, nil
	}
	if err := errors.Join(err, Write(&file, list)); err != nil {
		t.Fatal(err)
	}
	for _, text := range strings.FieldsFunc(file.String(), func(r rune) bool { return r == ';' || r == '\n' }) {
		if strings.IndexAny(strings.TrimLeft(text, `" `), "=+-@") == 0 {
			t.Errorf("a spreadsheet that splits at semicolons would run %q", text)
		}
	}
	table, _ := csv.NewReader(bytes.NewReader(file.Bytes())).ReadAll()
	for _, row := range table {
		for _, text := range row {
			if strings.IndexAny(text, "=+-@0") == 0 || text == "1/2" || strings.ContainsAny(text, "\x1b\u009b") {
				t.Errorf("a spreadsheet or a terminal would act on %q", text)
			}
		}
	}
	book, err := Read(file.Bytes(), Options{})
	if err != nil || len(book.Rows) != len(contacts) {
		t.Fatalf("%v from\n%s", err, &file)
	}
	decoded := func(m contact.Metadata) map[string]string {
		values := map[string]string{}
		for key := range m {
			values[key] = fmt.Sprint(m.Text(key))
		}
		return values
	}
	for i, c := range contacts {
		r := book.Rows[i]
		if r.Problem != "" || r.Address != c.Address || plain.OrZero(r.DisplayName) != c.DisplayName || !reflect.DeepEqual(decoded(r.Metadata), decoded(c.Metadata)) {
			t.Errorf("%v came back as %s", c.Person, describe(Book{Rows: []Row{r}}))
		}
	}
}

func TestALongFileIsImportedInBatchesAndItsFirstRowWins(t *testing.T) {
	var file strings.Builder
	for i := range 2101 {
		fmt.Fprintf(&file, "p%d@example.com\n", i%2100)
	}
	book, _ := Read([]byte(file.String()), Options{})
	for failAt, want := range map[int]string{0: "[1000 1000 100] 2100 [2101] []", 2: "[1000] 1000 [2101] [The import stopped at line 1001"} {
		calls := 0
		report, _ := book.Import(func(rows []contact.ImportRow) (result contact.ImportResult, err error) {
			if calls++; calls == failAt {
				return result, errors.New("down")
			}
			for result.BatchID = fmt.Sprint(len(rows)); len(result.Results) < len(rows); {
				result.Results = append(result.Results, contact.ImportRowResult{Status: contact.Created})
			}
			return result, nil
		})
		if got := fmt.Sprint(report.BatchIDs, report.Created, []int{report.Remarks[0].Line}, report.Notes); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
