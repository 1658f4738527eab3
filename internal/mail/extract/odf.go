package extract

import (
	"encoding/xml"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// odfReader reads an OpenDocument text, spreadsheet or presentation (ODF 1.3 part 3), which share their markup.
type odfReader struct {
	out     *output
	decoder *xml.Decoder
	styles  map[string]odfStyle
	lists   odfLists
	// controls has the answer in each form control, by its id.
	controls        map[string]string
	notes, comments []string
	body            string // text, spreadsheet, presentation or drawing
	slides          int
	readsMasters    bool

	odfContext
}

// odfContext is what an element passes on to those within it.
type odfContext struct {
	hidden, inParagraph bool
	// captured collects the text of a cell or a note, in place of the output.
	captured *strings.Builder
	table    *odfTable
	list     odfList
}

func readOpenDocument(data []byte) (Text, error) {
	var f officeFile
	if err := f.load(data); err != nil {
		return Text{}, err
	}
	r := odfReader{out: &f.out, styles: map[string]odfStyle{}, lists: newODFLists(), controls: map[string]string{}}
	for _, name := range []string{"meta-inf/manifest.xml", "styles.xml", "content.xml"} {
		if err := r.readPart(&f, name); err != nil {
			return Text{}, err
		}
	}
	if r.readsMasters = r.body == "text"; r.readsMasters {
		r.out.section("Header and footer")
		if err := r.readPart(&f, "styles.xml"); err != nil {
			return Text{}, err
		}
	}
	r.out.section("Footnotes")
	r.out.write(strings.Join(r.notes, "\n"))
	r.out.section("Comments")
	r.out.write(strings.Join(r.comments, "\n"))
	return f.out.finish()
}

// readPart passes over a part that the file does not have.
func (r *odfReader) readPart(f *officeFile, name string) error {
	if f.parts[name] == nil {
		return nil
	}
	return f.walk(name, func(decoder *xml.Decoder, token xml.Token) error {
		if root, ok := token.(xml.StartElement); ok {
			r.decoder = decoder
			return r.element(root)
		}
		return nil
	})
}

var whiteSpace = regexp.MustCompile(`[\t\r\n ]{2,}|[\t\r\n]`)

// children reads to the end of the open element. It returns io.EOF once the output is full.
func (r *odfReader) children() error {
	for !r.out.full() {
		token, err := r.decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = r.element(token)
		case xml.EndElement:
			return nil
		case xml.CharData:
			if r.inParagraph {
				r.write(whiteSpace.ReplaceAllString(string(token), " "))
			}
		}
		if err != nil {
			return err
		}
	}
	return io.EOF
}

func (r *odfReader) element(e xml.StartElement) error {
	defer func(outer odfContext) { r.odfContext = outer }(r.odfContext)
	r.hidden = r.hidden || r.hides(e)
	switch name := e.Name.Local; name {
	case "encryption-data":
		return &Unreadable{Encrypted}
	case "tracked-changes", // holds what was deleted
		"binary-data", "ruby-text", "note-citation", "page-number", "creator", "creator-initials", "sender-initials",
		"number", // a list item's, which is counted instead
		"content-validations", "index-title-template":
		return r.decoder.Skip()
	case "master-styles":
		if !r.readsMasters {
			return r.decoder.Skip()
		}
	case "style", "list-style", "outline-style":
		return r.readStyle(e)
	case "text", "spreadsheet", "presentation", "drawing":
		if r.body == "" && e.Name.Space == "urn:oasis:names:tc:opendocument:xmlns:office:1.0" {
			r.body = name
		}
	case "form":
		return r.readForm(e)
	case "control":
		r.write(r.controls[attribute(e, "control")])
	case "p", "h":
		return r.paragraph(e)
	case "s":
		r.write(" ")
	case "tab":
		r.write("\t")
	case "line-break":
		r.write("\n")
	case "a":
		return r.link(attribute(e, "href"))
	case "list":
		r.list = r.lists.open(e, r.list)
	case "list-item":
		r.lists.beginItem(e, r.list)
	case "note", "annotation":
		return r.aside(name)
	case "frame", "custom-shape":
		r.inParagraph, r.list = false, odfList{}
	case "image":
		r.out.pictures = true
	case "page":
		r.slides++
		r.out.section("Slide " + strconv.Itoa(r.slides))
	case "notes":
		r.out.section("Notes on slide " + strconv.Itoa(r.slides))
	case "table", "table-column", "table-row", "table-cell", "covered-table-cell":
		return r.tablePart(e)
	}
	return r.children()
}

func (r *odfReader) write(text string) {
	switch {
	case r.hidden:
		r.out.hidden.write(text)
	case r.captured != nil:
		r.captured.WriteString(text)
	default:
		r.out.write(text)
	}
}

// capture returns the text within the open element as one line.
func (r *odfReader) capture() (string, error) {
	r.captured, r.inParagraph, r.table, r.list = &strings.Builder{}, false, nil, odfList{}
	err := r.children()
	return lex.Squeeze(r.captured.String()), err
}

func (r *odfReader) paragraph(e xml.StartElement) error {
	if label := r.lists.label(e, r.list); !r.hidden {
		r.write(label)
	}
	r.inParagraph = true
	err := r.children()
	r.write("\n")
	return err
}

func (r *odfReader) link(target string) error {
	err := r.children()
	if strings.Contains(target, ":") {
		r.write(" <" + target + ">")
	}
	return err
}

// aside keeps a note or a comment for the end, and marks the place of a note.
func (r *odfReader) aside(kind string) error {
	mark := "[^" + strconv.Itoa(len(r.notes)+1) + "]"
	if kind == "note" && !r.hidden {
		r.write(mark)
	}
	text, err := r.capture()
	switch {
	case r.hidden:
	case kind == "note":
		r.notes = append(r.notes, mark+" "+text)
	default:
		r.comments = append(r.comments, text)
	}
	return err
}

// odfControl is a form or one of its controls. The text only points at them.
type odfControl struct {
	XMLName  xml.Name
	ID       string       `xml:"id,attr"`
	Label    string       `xml:"label,attr"`
	Value    string       `xml:"current-value,attr"`
	State    string       `xml:"current-state,attr"`
	Selected string       `xml:"current-selected,attr"`
	Within   []odfControl `xml:",any"`
}

func (r *odfReader) readForm(e xml.StartElement) error {
	var form odfControl
	err := r.decoder.DecodeElement(&form, &e)
	for _, c := range form.Within {
		answer := c.Label + c.Value
		if c.XMLName.Local == "checkbox" || c.XMLName.Local == "radio" {
			answer = checkBox(c.State == "checked" || isTrue(c.Selected)) + " " + c.Label
		}
		for _, option := range c.Within {
			if isTrue(option.Selected) {
				answer += " " + option.Label
			}
		}
		r.controls[c.ID] = lex.Squeeze(answer)
	}
	return err
}
