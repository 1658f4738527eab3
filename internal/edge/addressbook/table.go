package addressbook

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/cell"
	"github.com/postmeter/postmeter/internal/edge/plain"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

const (
	// MaxBytes is the size of the largest file.
	MaxBytes   = 10 << 20
	maxRows    = 100_000
	maxColumns = 1000
	// maxCells bounds the memory that a file takes, which is many times its size if its cells are short.
	maxCells   = 2_000_000
	separators = "\t;|,"
	// sampleRows is how many are looked at to find the separator and the header.
	sampleRows = 200
)

// record is a row that is not empty. Its cells are trimmed, and the last is not empty.
type record struct {
	line  int
	cells []string
	// width counts the empty cells at its end too.
	width int
}

func (r record) at(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

func (r record) hasAddress() bool { return slices.ContainsFunc(r.cells, isAddress) }

// decode returns a file's text, and whether its charset had to be assumed.
func decode(data []byte, charset string) (text string, assumed bool, err error) {
	const save = "; save it as CSV UTF-8"
	switch {
	case len(data) > MaxBytes:
		return "", false, fmt.Errorf("a file may have %s; split it", plain.Bytes(MaxBytes))
	case charset != "" && !parse.KnowsCharset(charset):
		return "", false, fmt.Errorf("%.40q is no known charset; try one like windows-1250", charset)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")), bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return "", false, errors.New("this is a workbook or an archive" + save)
	case parse.IsBinary(data[:min(len(data), 4096)], charset):
		return "", false, errors.New("this is not text, or is UTF-16 without a byte order mark" + save)
	}
	// DOS programs end a file with Ctrl-Z.
	text = strings.TrimSuffix(parse.DecodeText(data, charset, false), "\x1A")
	if strings.HasPrefix(text, "BEGIN:VCARD") {
		return "", false, errors.New("this is a vCard; export the contacts as CSV")
	}
	return text, parse.CharsetOf(data, charset, false).Assumed, nil
}

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"\n])"?[,;\t ]*\n`)

// readTable splits text by the separator that it names, or else by the one that sets most addresses apart.
func readTable(text string) ([]record, error) {
	var separator rune
	if named := separatorLine.FindStringSubmatch(text); named != nil {
		separator, text = []rune(named[1])[0], text[len(named[0])-1:]
	}
	for _, possible := range separators + string(separator) {
		if strings.Count(text, string(possible)) > maxCells {
			return nil, fmt.Errorf("a file may have %s cells; split it", plain.Count(maxCells))
		}
	}
	if separator == 0 {
		separator = likeliestSeparator(text)
	}
	records, err := split(text, separator, false, maxRows+1)
	// People type a quotation mark without doubling it. That is harmless unless it joins lines.
	if errors.Is(err, csv.ErrBareQuote) {
		lenient, lenientErr := split(text, separator, true, maxRows+1)
		joinsLines := func(r record) bool { return strings.Contains(strings.Join(r.cells, ""), "\n") }
		if lenientErr == nil && !slices.ContainsFunc(lenient, joinsLines) {
			records, err = lenient, nil
		}
	}
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf(`line %d has a quotation mark that is not closed, or not doubled within its cell`, malformed.StartLine)
	}
	if len(records) > maxRows {
		return nil, fmt.Errorf("a file may have %s rows; split it", plain.Count(maxRows))
	}
	return records, err
}

func likeliestSeparator(text string) (best rune) {
	bestScore := -1
	for _, separator := range separators {
		sample, _ := split(text, separator, true, sampleRows) // The one that is chosen reports its errors later.
		score := 0
		for _, r := range sample {
			if r.hasAddress() || r.isHeader() {
				score += min(len(r.cells), 2)
			}
		}
		if score > bestScore || score == bestScore && separator == ',' {
			best, bestScore = separator, score
		}
	}
	return best
}

func split(text string, separator rune, lazyQuotes bool, limit int) (records []record, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, lazyQuotes
	reader.TrimLeadingSpace = separator != '\t' && separator != ' '
	for len(records) < limit {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return records, err
		}
		width := 0
		for i := range cells {
			if cells[i] = cell.Unguard(strings.TrimSpace(cells[i])); cells[i] != "" {
				width = i + 1
			}
		}
		line, _ := reader.FieldPos(0)
		if width > maxColumns {
			return records, fmt.Errorf("line %d has more than %s columns", line, plain.Count(maxColumns))
		} else if width > 0 {
			records = append(records, record{line, slices.Clone(cells[:width]), len(cells)})
		}
	}
	return records, nil
}
