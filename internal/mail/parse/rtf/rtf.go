// Package rtf reads the text of Rich Text Format. It never fails, and takes linear time.
package rtf

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse/codepage"
)

// Signature begins a document.
const Signature = `{\rtf`

// Document is what RTF says, in UTF-8.
type Document struct {
	Text   string
	Hidden string // what a person would not see
	// IsHTML means that the RTF was made from HTML, and that Text is that HTML (MS-OXRTFEX).
	IsHTML      bool
	HasPictures bool // or other objects
	Unclosed    bool // it ends within a group, or is TooDeep
	TooDeep     bool // its groups lie too deep within each other for the rest to be read
}

const (
	maxGroupDepth = 1000
	maxFonts      = 1000
	maxWordBytes  = 32
)

// knownGroups are those that are read although they are marked as optional.
var knownGroups = []string{`\htmltag`, `\fldinst`, `\formfield`, `\ffl`, `\footnote`, `\shpinst`, `\nesttableprops`}

// destination is where a group's text goes.
type destination int

const (
	toBody destination = iota
	toHTMLTag
	toFontTable
	toFieldInstruction
	toListEntry
	toNowhere
)

// group is the state that braces save and restore.
type group struct {
	destination destination
	font        int
	fallbacks   int  // how many characters follow each \u for readers that know no Unicode
	onlyRTF     bool // between \htmlrtf and \htmlrtf0, which the original HTML did not hold
	hidden      bool
	deleted     bool // by a tracked change
	inTable     bool
	opensField  bool
	opensNote   bool
}

type reader struct {
	rest []byte
	group
	outer []group

	codePage, defaultFont int
	fontCodePages         map[int]int
	isHTML, hasPictures   bool

	out, hiddenText, instruction strings.Builder
	form                         formField
	// undecoded collects bytes of one code page, since a character can take two.
	undecoded     []byte
	toSkip        int
	highSurrogate rune
}

// Read reads a document. The code page is for one that names none.
func Read(document []byte, codePage int) Document {
	r := reader{rest: document, group: group{fallbacks: 1}, codePage: codePage, fontCodePages: map[int]int{}}
	for len(r.rest) > 0 && len(r.outer) <= maxGroupDepth {
		c := r.rest[0]
		r.rest = r.rest[1:]
		switch c {
		case '{':
			r.flush()
			r.outer = append(r.outer, r.group)
			r.opensField, r.opensNote, r.toSkip = false, false, 0
		case '}':
			r.closeGroup()
		case '\\':
			r.control()
		case '\r', '\n', 0:
		default:
			r.writeByte(c)
		}
	}
	r.flush()
	return Document{
		Text: r.out.String(), Hidden: r.hiddenText.String(), IsHTML: r.isHTML, HasPictures: r.hasPictures,
		Unclosed: len(r.outer) > 0, TooDeep: len(r.outer) > maxGroupDepth,
	}
}

func (r *reader) closeGroup() {
	r.flush()
	r.toSkip = 0
	if r.opensField {
		// A link's target follows its words, as it does in text made from HTML.
		if _, target, ok := strings.Cut(r.instruction.String(), "HYPERLINK"); ok && !r.isHTML {
			if words := strings.Fields(target); len(words) > 0 && strings.Contains(words[0], ":") {
				if target = strings.Trim(words[0], `"`); !strings.HasSuffix(r.out.String(), target) {
					r.write(" <" + target + ">")
				}
			}
		}
		r.instruction.Reset()
		// Some programs also write a list's answer as the field's text.
		if answer := r.form.answer(); r.form.kind == checkBox || !strings.HasSuffix(r.out.String(), answer) {
			r.write(answer)
		}
		r.form = formField{}
	}
	if r.opensNote {
		r.write("]")
	}
	if last := len(r.outer) - 1; last >= 0 {
		r.group, r.outer = r.outer[last], r.outer[:last]
	}
}

// control reads what follows a backslash.
func (r *reader) control() {
	if word, parameter, ok := r.takeWord(); ok {
		r.flush()
		r.obey(word, parameter)
		return
	}
	if len(r.rest) == 0 {
		return
	}
	symbol := r.rest[0]
	r.rest = r.rest[1:]
	switch symbol {
	case '\'':
		if c, ok := lex.HexByte(r.rest); ok {
			r.writeByte(c)
			r.rest = r.rest[2:]
		}
	case '\\', '{', '}':
		r.writeByte(symbol)
	case '_':
		r.writeByte('-')
	case '~':
		r.flush()
		r.write("\u00a0")
	case '\r', '\n':
		r.writeByte('\n')
	case '*': // the group is to be ignored unless its first word is known
		r.flush()
		next := bytes.TrimLeft(r.rest[:min(len(r.rest), maxWordBytes)], "\r\n ")
		if !slices.ContainsFunc(knownGroups, func(word string) bool { return bytes.HasPrefix(next, []byte(word)) }) {
			r.destination = toNowhere
		}
	}
}

// takeWord reads a control word. Its parameter is 1 if it has none, which turns a switch on.
func (r *reader) takeWord() (word []byte, parameter int, ok bool) {
	letters := 0
	for letters < len(r.rest) && lex.IsLetter(r.rest[letters]) {
		letters++
	}
	if letters == 0 {
		return nil, 0, false
	}
	end := letters
	for end < len(r.rest) && (lex.IsDigit(r.rest[end]) || end == letters && r.rest[end] == '-') {
		end++
	}
	word, parameter = r.rest[:letters], 1
	if end > letters {
		parameter, _ = strconv.Atoi(string(r.rest[letters:end]))
	}
	r.rest = bytes.TrimPrefix(r.rest[end:], []byte(" "))
	return word, parameter, true
}

func (r *reader) obey(word []byte, parameter int) {
	switch string(word) {
	case "fromhtml":
		r.isHTML = true
	case "htmlrtf":
		r.onlyRTF = parameter != 0
	case "htmltag":
		r.sendTo(toHTMLTag)
	case "fonttbl":
		r.sendTo(toFontTable)
	case "field":
		r.opensField = true
	case "fldinst":
		r.sendTo(toFieldInstruction)
	case "colortbl", "stylesheet", "info", "listtable", "revtbl",
		"sp",                      // a shape's property
		"shprslt", "nonesttables": // the same again, for older programs
		r.sendTo(toNowhere)
	case "pict", "objdata":
		r.sendTo(toNowhere)
		r.hasPictures = true
	case "bin":
		r.rest = r.rest[min(max(parameter, 0), len(r.rest)):]
	case "v":
		r.hidden = parameter != 0
	case "plain":
		r.font, r.hidden, r.deleted = r.defaultFont, false, false
	case "deleted":
		r.deleted = parameter != 0
	case "pard":
		r.inTable = false
	case "intbl":
		r.inTable = true
	case "par", "line":
		if r.inTable && !r.isHTML {
			r.write(" ") // so that the row stays one line
		} else {
			r.write("\n")
		}
	case "footnote":
		r.opensNote = true
		r.write(" [")
	case "fftype", "ffres", "ffdefres", "ffl":
		r.readFormField(string(word), parameter)
	case "ansicpg":
		r.codePage = parameter
	case "deff":
		r.font, r.defaultFont = parameter, parameter
	case "f":
		r.font = parameter
	case "fcharset":
		if r.destination == toFontTable && len(r.fontCodePages) < maxFonts {
			r.fontCodePages[r.font] = fontCodePage(parameter)
		}
	case "uc":
		r.fallbacks = parameter
	case "u":
		r.writeUnit(rune(parameter & 0xffff))
	default:
		r.write(character(word))
	}
}

func (r *reader) sendTo(d destination) {
	if r.destination != toNowhere {
		r.destination = d
	}
}

// writeUnit writes a UTF-16 code unit.
func (r *reader) writeUnit(unit rune) {
	r.toSkip = r.fallbacks
	switch {
	case 0xd800 <= unit && unit < 0xdc00:
		r.highSurrogate = unit
	case utf16.IsSurrogate(unit):
		r.write(string(utf16.DecodeRune(r.highSurrogate, unit)))
	default:
		r.write(string(unit))
	}
}

func (r *reader) writeByte(c byte) {
	if r.toSkip > 0 {
		r.toSkip--
		return
	}
	if r.destination != toNowhere {
		r.undecoded = append(r.undecoded, c)
	}
}

func (r *reader) flush() {
	switch {
	case len(r.undecoded) == 0:
	case utf8.RuneCount(r.undecoded) == len(r.undecoded) && utf8.Valid(r.undecoded): // ASCII
		r.write(string(r.undecoded))
	case r.destination == toHTMLTag:
		r.write(codepage.Decode(r.undecoded, r.codePage))
	default:
		r.write(codepage.Decode(r.undecoded, cmp.Or(r.fontCodePages[r.font], r.codePage)))
	}
	r.undecoded = r.undecoded[:0]
}

func (r *reader) write(text string) {
	switch {
	case text == "", r.deleted:
	case r.destination == toListEntry:
		r.form.addToEntry(text)
	case r.destination == toFieldInstruction:
		r.instruction.WriteString(text)
	case r.destination == toBody && r.hidden && !r.isHTML:
		r.hiddenText.WriteString(text)
	case r.destination == toBody && !r.onlyRTF, r.destination == toHTMLTag && r.isHTML:
		r.out.WriteString(text)
	}
}

// character returns the text that a control word stands for, if any.
func character(word []byte) string {
	switch string(word) {
	case "row", "sect", "page":
		return "\n"
	case "tab", "cell":
		return "\t"
	case "emspace", "enspace", "nestcell":
		return " "
	case "emdash":
		return "—"
	case "endash":
		return "–"
	case "bullet":
		return "•"
	case "lquote":
		return "‘"
	case "rquote":
		return "’"
	case "ldblquote":
		return "“"
	case "rdblquote":
		return "”"
	}
	return ""
}

// fontCodePages gives the code page of each \fcharset that has its own.
var fontCodePages = [256]uint16{
	0: 1252, 77: 10000, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258,
	177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850,
}

func fontCodePage(charset int) int { return int(fontCodePages[charset&0xff]) }
