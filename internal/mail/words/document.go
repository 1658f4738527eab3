package words

import (
	"iter"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/lex"
)

// Field is a part of a message. Its number is part of the stored format.
type Field byte

// The fields.
const (
	Subject Field = iota + 1
	From
	To
	Cc
	Bcc
	ReplyTo
	Filename
	Body
	Files
)

// Fields is a set of fields.
type Fields uint16

// Anywhere is all fields.
const Anywhere = ^Fields(0)

// Only returns the set with just this field.
func (f Field) Only() Fields { return 1 << f }

// Has reports whether a field is in the set.
func (s Fields) Has(f Field) bool { return s&f.Only() != 0 }

// These limits bound how much of each field is indexed. After orderedBytes of words, a field keeps only
// those that are new to it, up to maxFurtherWords, and each apart from its neighbours.
const (
	maxBodyBytes    = 1 << 20
	orderedBytes    = 128 << 10
	maxFurtherWords = 16_000
)

// Text is what a message says, as far as a search looks at it.
type Text struct {
	Subject, Body              string
	From, To, Cc, Bcc, ReplyTo []address.Mailbox
	// Files are the texts of the attachments that Filenames names, if they have been read.
	Filenames, Files []string
}

// Document is a Text's words in order. It has a line for each passage: the field's number, and then a
// space before each word. No phrase spans two lines. This is part of the stored format.
type Document string

// passages returns a field's separate texts.
func (t Text) passages(field Field) (passages []string) {
	switch field {
	case Subject:
		return []string{t.Subject}
	case Body:
		return []string{lex.Cut(t.Body, maxBodyBytes)}
	case Filename:
		return t.Filenames
	case Files:
		return t.Files
	default:
		for _, mailbox := range [...][]address.Mailbox{From: t.From, To: t.To, Cc: t.Cc, Bcc: t.Bcc, ReplyTo: t.ReplyTo}[field] {
			passages = append(passages, mailbox.Name, mailbox.Address)
		}
		return passages
	}
}

// Document cuts the text into words.
func (t Text) Document() Document {
	var d strings.Builder
	d.Grow(min(len(t.Body), orderedBytes) + 512)
	for field := Subject; field <= Files; field++ {
		writeField(&d, field, t.passages(field))
	}
	if len(t.From) > 0 {
		d.WriteByte(byte(From))
		sender := asOneWord(t.From[0].Address)
		for at := range lex.Cut(sender, orderedBytes/endingBytes) {
			if len(sender)-at >= minEndingBytes {
				d.WriteString(" " + endingMark)
				d.WriteString(lex.Cut(sender[at:], endingBytes))
			}
		}
		d.WriteByte('\n')
	}
	return Document(d.String())
}

func writeField(d *strings.Builder, field Field, passages []string) {
	start := d.Len()
	var seen map[string]bool // It is nil while words are kept in order.
	further := 0
	for _, passage := range passages {
		if passage == "" {
			continue
		}
		d.WriteByte(byte(field))
		for word := range Split(passage) {
			if seen == nil && d.Len()-start > orderedBytes {
				seen = Document(d.String()[start:] + "\n").distinctWords()
			}
			if seen != nil {
				if seen[word] || further == maxFurtherWords {
					continue
				}
				seen[word] = true
				further++
				d.Write([]byte{'\n', byte(field)})
			}
			d.WriteByte(' ')
			d.WriteString(word)
		}
		d.WriteByte('\n')
	}
}

func (d Document) distinctWords() map[string]bool {
	found := map[string]bool{}
	for _, line := range d.Lines() {
		for word := range strings.FieldsSeq(line) {
			found[word] = true
		}
	}
	return found
}

// Lines yields each passage's field, and its words with a space before each.
func (d Document) Lines() iter.Seq2[Field, string] {
	return func(yield func(Field, string) bool) {
		for line := range strings.SplitSeq(string(d), "\n") {
			if len(line) > 1 && !yield(Field(line[0]), line[1:]) {
				return
			}
		}
	}
}

// Each ending of the sender's address is a word too, so any part of the address begins one. No real word has the mark.
const (
	endingMark     = "@"
	endingBytes    = 20
	minEndingBytes = 4
)

func asOneWord(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r == unicode.MaxRune {
			return '_'
		}
		return r
	}, Lower(text))
}

// InSender returns a phrase that all mail has whose sender's address contains some text, and little other
// mail does. It returns false if the text is too short for that.
func InSender(part string) (Phrase, bool) {
	part = lex.Cut(asOneWord(part), endingBytes)
	return Phrase{Words: []Word{{endingMark + part, Prefix}}, Fields: From.Only()}, len(part) >= minEndingBytes
}
