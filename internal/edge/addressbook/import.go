package addressbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

// batchBytes leaves a request ample room for what JSON adds.
const batchBytes = contact.MaxImportBytes / 8

// Report is what became of a file.
type Report struct {
	// BatchIDs are the imports that it took. Undoing them all undoes it.
	BatchIDs []string `json:"batch_ids"`
	contact.Tally
	// Remarks has each row that was skipped, has failed or is suppressed.
	Remarks []Remark `json:"remarks"`
	Notes   []string `json:"notes"`
}

// Remark is about one row.
type Remark struct {
	Line    int               `json:"line"`
	Address string            `json:"address"`
	Status  contact.RowStatus `json:"status"`
	Message string            `json:"message"`
}

// Summary returns the counts in words.
func (r Report) Summary() string {
	count := func(n int) string { return plain.Count(int64(n)) }
	return fmt.Sprintf("%s created, %s updated, %s skipped, %s failed.", count(r.Created), count(r.Updated), count(r.Skipped), count(r.Failed))
}

func (r *Report) add(row Row, status contact.RowStatus, message string) {
	r.Count(status)
	if message != "" {
		r.Remarks = append(r.Remarks, Remark{row.Line, fmt.Sprintf("%.320s", row.Address), status, strings.TrimPrefix(message, "body.")})
	}
}

// Import hands the book's rows to store, a batch at a time. If that fails, the report says how far it came.
func (b Book) Import(store func([]contact.ImportRow) (contact.ImportResult, error)) (report Report, err error) {
	report = Report{BatchIDs: []string{}, Remarks: []Remark{}, Notes: slices.Clone(b.Notes)}
	for _, batch := range batches(b.usable(&report)) {
		var result contact.ImportResult
		if result, err = store(each.Map(batch, func(row Row) contact.ImportRow { return row.ImportRow })); err != nil {
			report.Notes = append(report.Notes, fmt.Sprintf("The import stopped at line %d. It is safe to import the file again.", batch[0].Line))
			break
		}
		report.BatchIDs = append(report.BatchIDs, result.BatchID)
		for i, outcome := range result.Results {
			if outcome.Suppressed {
				outcome.Message = cmp.Or(outcome.Message, "it is suppressed, and cannot be written to")
			}
			report.add(batch[i], outcome.Status, outcome.Message)
		}
	}
	slices.SortFunc(report.Remarks, func(a, b Remark) int { return a.Line - b.Line })
	return report, err
}

// usable reports the rows that have a problem or repeat an address, which a later batch would take for an update.
func (b Book) usable(report *Report) (rows []Row) {
	lines := map[string]int{}
	for _, row := range b.Rows {
		switch key := contact.Key(row.Address); {
		case row.Problem != "":
			report.add(row, contact.Failed, row.Problem)
		case lines[key] > 0:
			report.add(row, contact.Skipped, fmt.Sprintf("line %d has the same address", lines[key]))
		default:
			lines[key], rows = row.Line, append(rows, row)
		}
	}
	return rows
}

func batches(rows []Row) (all [][]Row) {
	for len(rows) > 0 {
		size := 0
		for bytes := 0; size < min(len(rows), contact.MaxImportRows) && bytes < batchBytes; size++ {
			bytes += len(rows[size].Address) + len(plain.OrZero(rows[size].DisplayName)) + len(rows[size].Metadata.String())
		}
		all, rows = append(all, rows[:size]), rows[size:]
	}
	return all
}
