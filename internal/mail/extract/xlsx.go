package extract

import (
	"bytes"
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// readWorkbook gives each sheet as rows of values, formatted as the sheet shows them. A formula
// gives the value that was saved with it, and is never run.
func (f *officeFile) readWorkbook(main string, data []byte) error {
	// excelize expands every part at once.
	var size uint64
	for _, part := range f.parts {
		if size += min(part.UncompressedSize64, maxExpandedBytes+1); size > maxExpandedBytes {
			return &Unreadable{TooComplex}
		}
		f.out.pictures = f.out.pictures || strings.Contains(part.Name, "/media/")
	}
	related, err := f.relationships(main)
	if err != nil {
		return err
	}
	var workbook struct {
		Sheets []struct {
			Name       string     `xml:"name,attr"`
			State      string     `xml:"state,attr"`
			Attributes []xml.Attr `xml:",any,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := f.unmarshal(main, &workbook); err != nil {
		return err
	}
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{
		UnzipSizeLimit:    maxExpandedBytes,
		UnzipXMLSizeLimit: maxExpandedBytes, // so that nothing goes to temporary files
		// The built-in date format follows the reader's locale, and 03-04-26 could be any of three days.
		ShortDatePattern: "yyyy-mm-dd",
	})
	if err != nil {
		return err
	}
	defer func() { _ = book.Close() }()
	for _, sheet := range workbook.Sheets {
		part := related.namedBy(sheet.Attributes)
		if path.Base(part.Type) != "worksheet" || f.out.full() {
			continue
		}
		g := newGrid(&f.out)
		if err := f.readColumns(part.Target, g); err != nil {
			return err
		}
		f.readMerges(book, part.Target, g)
		f.out.section("Sheet: " + lex.Squeeze(sheet.Name))
		if err := readRows(book, sheet.Name, sheet.State == "hidden" || sheet.State == "veryHidden", g); err != nil {
			return err
		}
	}
	return nil
}

func readRows(book *excelize.File, sheet string, hidden bool, g *grid) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	for !g.out.full() && rows.Next() {
		rowHidden := hidden || rows.GetRowOpts().Hidden
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		g.writeRow(cells, rowHidden)
	}
	return rows.Close()
}

// readColumns reads only what precedes a sheet's rows. To ask excelize would load all of them.
func (f *officeFile) readColumns(name string, g *grid) error {
	return f.walk(name, func(_ *xml.Decoder, token xml.Token) error {
		element, _ := token.(xml.StartElement)
		if element.Name.Local == "sheetData" {
			return io.EOF
		}
		if element.Name.Local == "col" && isTrue(attribute(element, "hidden")) {
			g.hideColumns(number(attribute(element, "min"))-1, number(attribute(element, "max"))-1)
		}
		return nil
	})
}

var mergeElement = regexp.MustCompile(`mergeCell\s[^<>]*ref=["'](\w+):(\w+)`)

// readMerges searches what follows a sheet's rows, since parsing the way there would double the time for a large sheet.
func (f *officeFile) readMerges(book *excelize.File, name string, g *grid) {
	stored, _ := book.Pkg.Load(strings.ReplaceAll(f.parts[strings.ToLower(name)].Name, `\`, "/"))
	sheet, _ := stored.([]byte)
	for _, found := range mergeElement.FindAllSubmatch(sheet[bytes.LastIndex(sheet, []byte("sheetData>"))+1:], -1) {
		left, top, firstErr := excelize.CellNameToCoordinates(string(found[1]))
		right, bottom, lastErr := excelize.CellNameToCoordinates(string(found[2]))
		if firstErr == nil && lastErr == nil {
			g.addMerge(merge{firstRow: top - 1, lastRow: bottom - 1, firstColumn: left - 1, lastColumn: right - 1})
		}
	}
}
