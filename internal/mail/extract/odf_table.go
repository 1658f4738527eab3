package extract

import (
	"cmp"
	"encoding/xml"
	"slices"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// maxRepeats bounds how often a row or a cell says that it is repeated. It is the height of the tallest sheet.
const maxRepeats = 1 << 24

// odfTable is a sheet or a table that is being read.
type odfTable struct {
	*grid
	columns int // that have been declared
	cells   []string
	column  int
}

// tablePart reads a table, or one of its columns, rows or cells. A table within a cell is only text.
func (r *odfReader) tablePart(e xml.StartElement) error {
	count := func(name string) int { return min(max(number(attribute(e, name)), 1), maxRepeats) }
	visibility := attribute(e, "visibility")
	isCollapsed := visibility == "collapse" || visibility == "filter"
	t := r.table
	switch name := e.Name.Local; {
	case name == "table" && r.captured == nil:
		if r.table = (&odfTable{grid: newGrid(r.out)}); r.body == "spreadsheet" {
			r.out.section("Sheet: " + lex.Squeeze(attribute(e, "name")))
		}
	case t == nil, name == "table":
	case name == "table-column":
		first := t.columns
		if t.columns += count("number-columns-repeated"); isCollapsed {
			t.hideColumns(first, t.columns-1)
		}
	case name == "table-row":
		t.cells, t.column = nil, 0
		err := r.children()
		t.writeRows(count("number-rows-repeated"), r.hidden || isCollapsed)
		return err
	default:
		text, err := r.capture()
		// A program that does not lay out the sheet stores only the value.
		text = cmp.Or(text, attribute(e, "value"), attribute(e, "date-value"), attribute(e, "boolean-value"))
		if rows, columns := count("number-rows-spanned"), count("number-columns-spanned"); rows > 1 || columns > 1 {
			t.addMerge(merge{firstRow: t.row, lastRow: t.row + rows - 1, firstColumn: t.column, lastColumn: t.column + columns - 1})
		}
		if r.hidden {
			text = "" // its paragraphs are in the hidden text already
		}
		t.addCells(text, count("number-columns-repeated"))
		return err
	}
	return r.children()
}

func (t *odfTable) addCells(text string, repeats int) {
	for i := 0; text != "" && i < min(repeats, maxColumns); i++ {
		t.cells = withCell(t.cells, t.column+i, text)
	}
	t.column += repeats
}

// writeRows writes an empty or a hidden row once, since a sheet can end in a million of them.
func (t *odfTable) writeRows(repeats int, hidden bool) {
	end := t.row + repeats
	for t.row < end && !t.out.full() {
		if t.writeRow(slices.Clone(t.cells), hidden); hidden || len(t.cells) == 0 {
			t.row = end
		}
	}
}
