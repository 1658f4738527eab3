package screen

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// marks says how a word sits among its neighbours.
type marks uint8

const (
	opensClause   marks = 1 << iota // first on its line, or after punctuation
	closesClause                    // directly before punctuation or the end of its line
	bracketed                       // directly after <, [, </ or <|
	opensSentence                   // phrases do not reach back past it
)

// addressWord stands for the @ of an email address.
const addressWord = "@"

// word is folded so that look-alike spellings are equal. Each Chinese or Japanese character is a word.
type word struct {
	folded     []byte // valid until the next word
	start, end int    // in the original text
	marks      marks
}

// splitter cuts text into words.
type splitter struct {
	text       string
	emit       func(*word)
	current    word
	next       marks
	lineBreaks int
}

func eachWord(text string, emit func(*word)) {
	s := splitter{text: text, emit: emit, next: opensClause}
	for i, r := range text {
		if r < utf8.RuneSelf {
			s.take(r, i, i+1)
			continue
		}
		if isInvisible(r) {
			continue
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		// The first character of the decomposition is the letter without its accents and styling.
		if parts := norm.NFKD.PropertiesString(text[i:]).Decomposition(); parts != nil {
			r, _ = utf8.DecodeRune(parts)
		}
		s.take(r, i, i+size)
	}
	s.flush(closesClause)
}

func (s *splitter) take(r rune, start, end int) {
	switch {
	case r == '@' && len(s.current.folded) > 0 && startsDomain(s.text[end:]):
		s.flush(0)
		s.extend('@', start, end)
		s.flush(0)
	case r < utf8.RuneSelf && (lex.IsAlphanumeric(byte(r)) || r == '@' || r == '$'): //nolint:gosec // checked to be ASCII
		s.extend(foldASCII(r), start, end)
	case r == '\'' || r == '’' || r >= 0x300 && unicode.Is(unicode.Mn, r):
	case r < utf8.RuneSelf || !unicode.IsLetter(r):
		s.separate(r, end)
	case r >= 0x3040 && r <= 0x9fff:
		s.flush(0)
		s.extend(r, start, end)
		s.flush(0)
	default:
		s.extend(foldASCII(latinLookalike(r)), start, end)
	}
}

func (s *splitter) extend(r rune, start, end int) {
	if len(s.current.folded) == 0 {
		s.current.start = start
		s.current.marks = s.next
		s.next = 0
		s.lineBreaks = 0
	}
	s.current.folded = utf8.AppendRune(s.current.folded, r)
	s.current.end = end
}

func (s *splitter) flush(closing marks) {
	if len(s.current.folded) > 0 {
		s.current.marks |= closing
		s.emit(&s.current)
		s.current.folded = s.current.folded[:0]
	}
}

func (s *splitter) separate(r rune, end int) {
	var closing marks
	switch r {
	case ' ':
		s.next &^= bracketed
	case '<', '[':
		s.next |= bracketed | opensClause
	case '.', '!', '?', '。':
		if r == '.' && end < len(s.text) && lex.IsAlphanumeric(s.text[end]) {
			break // inside a domain or a file name
		}
		closing = closesClause
		s.next |= opensSentence | opensClause
	case '\n':
		closing = closesClause
		s.next |= opensClause
		if s.lineBreaks++; s.lineBreaks > 1 { // a single one may be only wrapping
			s.next |= opensSentence
		}
	case ',', ':', ';', '>', ']', '|', '"', '(', ')', '*', '—', '“', '、':
		closing = closesClause
		s.next |= opensClause
	}
	s.flush(closing)
}

func startsDomain(text string) bool {
	const maxLabelBytes = 63
	for i := 0; i+1 < len(text) && i <= maxLabelBytes; i++ {
		if c := text[i]; !lex.IsAlphanumeric(c) && c != '-' {
			return c == '.' && i > 0 && lex.IsAlphanumeric(text[i+1])
		}
	}
	return false
}

// foldASCII undoes case and leetspeak. The digit 1 stands for both i and l, so those two become one.
func foldASCII(r rune) rune {
	switch {
	case r == 'l' || r == 'L':
		return 'i'
	case 'A' <= r && r <= 'Z':
		return r + 'a' - 'A'
	case '0' <= r && r <= '9':
		return rune("oi2eas6t89"[r-'0'])
	case r == '@':
		return 'a'
	case r == '$':
		return 's'
	}
	return r
}

// latinLookalike maps Cyrillic, Greek and small capital letters to the Latin ones they resemble.
// Russian phrases still match, because the rules are folded in the same way.
func latinLookalike(r rune) rune {
	if r == 'Ν' || r == 'Η' || r == 'Υ' { // their lower case resembles other letters
		return rune("NHY"[strings.IndexRune("ΝΗΥ", r)/2])
	}
	r = unicode.ToLower(r)
	if latin, ok := lookalikes[r]; ok {
		return latin
	}
	return r
}

var lookalikes = pairs("аa вb еe кk мm нh оo рp сc тt уy хx ѕs іi јj ԁd һh ӏl ԛq ԝw " +
	"αa βb εe ζz ηn ιi κk μm νv οo ρp τt υu χx γy ıi ɡg ɑa øo łl " +
	"ᴀa ʙb ᴄc ᴅd ᴇe ꜰf ɢg ʜh ɪi ᴊj ᴋk ʟl ᴍm ɴn ᴏo ᴘp ʀr ꜱs ᴛt ᴜu ᴠv ᴡw ʏy ᴢz")

func pairs(list string) map[rune]rune {
	table := map[rune]rune{}
	for pair := range strings.FieldsSeq(list) {
		runes := []rune(pair)
		table[runes[0]] = runes[1]
	}
	return table
}

func foldedWords(text string) []string {
	var words []string
	eachWord(text, func(w *word) { words = append(words, string(w.folded)) })
	return words
}
