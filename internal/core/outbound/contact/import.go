package contact

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/db"
)

// The bounds of one import.
const (
	MaxImportRows  = 1000
	MaxImportBytes = 20 << 20
)

// emptyImportLife is how long an import is remembered if undoing it would find nothing.
const emptyImportLife = 30 * 24 * time.Hour

// ImportRow is one contact to import. Its bounds are those of CreateContactRequest, but breaking one fails only the row.
type ImportRow struct {
	Address     string   `json:"address"`
	DisplayName *string  `json:"display_name,omitempty" doc:"A merge keeps the old name if this is left out, and erases it if this is empty."`
	Metadata    Metadata `json:"metadata,omitzero" doc:"A merge sets these keys and keeps the others."`
}

// ImportContactsRequest adds or updates many contacts in one transaction.
type ImportContactsRequest struct {
	Contacts   []ImportRow `json:"contacts" minItems:"1" maxItems:"1000"`
	OnConflict string      `json:"on_conflict,omitempty" enum:"merge,skip" doc:"What to do with a contact that is there already; merge by default."`
	AgentEmail string      `json:"agent_email,omitempty" maxLength:"320" doc:"Enrol the contacts with this agent."`
	Stage      string      `json:"stage,omitempty" maxLength:"128" doc:"For those who are newly enrolled."`
}

// RowStatus is what became of a row.
type RowStatus string

// The statuses.
const (
	Created RowStatus = "created"
	Updated RowStatus = "updated"
	Skipped RowStatus = "skipped"
	Failed  RowStatus = "failed"
)

// The codes of a row that was skipped. One that failed has an error's code.
const (
	Duplicate     = "duplicate_in_batch"
	AlreadyExists = "already_exists"
)

// ImportRowResult is what became of one row.
type ImportRowResult struct {
	Index      int       `json:"index"`
	Status     RowStatus `json:"status" enum:"created,updated,skipped,failed"`
	Address    string    `json:"address,omitempty"`
	Code       string    `json:"code,omitempty" doc:"duplicate_in_batch, already_exists, invalid_recipient, invalid_request or contact_limit_reached."`
	Message    string    `json:"message,omitempty"`
	Suppressed bool      `json:"suppressed,omitempty" doc:"It is stored, but cannot be written to."`
	Enrolled   bool      `json:"enrolled,omitempty"`
}

func (r *ImportRowResult) fail(err error) {
	refusal := fault.From(err)
	r.Status, r.Code, r.Message = Failed, refusal.Code.Name, refusal.Message
}

// Tally counts the rows of an import by their status.
type Tally struct {
	Created int `json:"created"`
	Updated int `json:"updated"`
	Skipped int `json:"skipped"`
	Failed  int `json:"failed"`
}

// Count adds one row.
func (t *Tally) Count(status RowStatus) {
	switch status {
	case Created:
		t.Created++
	case Updated:
		t.Updated++
	case Skipped:
		t.Skipped++
	case Failed:
		t.Failed++
	}
}

// ImportResult answers an import.
type ImportResult struct {
	BatchID string `json:"batch_id"`
	Tally
	Results []ImportRowResult `json:"results" doc:"In the order of the request."`
}

// checkedRow is a row with what can be said of it before the transaction. Its status is empty if it is to be stored.
type checkedRow struct {
	ImportRow
	result ImportRowResult
}

func checkRows(rows []ImportRow) []checkedRow {
	checked, seen := make([]checkedRow, len(rows)), map[string]bool{}
	for i, typed := range rows {
		row, err := typed.clean()
		result := ImportRowResult{Index: i, Address: row.Address}
		switch {
		case err != nil:
			result.fail(err)
		case seen[row.Address]:
			result.Status, result.Code, result.Message = Skipped, Duplicate, "an earlier row has the same address"
		default:
			seen[row.Address] = true
		}
		checked[i] = checkedRow{row, result}
	}
	return checked
}

// Import stores the rows that are good and that fit, in their order, and says what became of each.
func (s *Service) Import(ctx context.Context, owner access.Owner, request ImportContactsRequest, once idempotency.Key) (result ImportResult, err error) {
	if request.Stage != "" && request.AgentEmail == "" {
		return result, fault.Invalid("body.stage", "a stage is one agent's, so give agent_email too")
	}
	rows := checkRows(request.Contacts)
	err = once.Do(ctx, s.Ledger, owner.AccountID, &result, func(ctx context.Context, tx *ledger.Tx) (err error) {
		b := batch{ImportContactsRequest: request, tx: tx, id: id.New("imp"), accountID: owner.AccountID, stored: map[string]Contact{}}
		if request.AgentEmail != "" {
			if b.agent, err = agent.Resolve(ctx, tx.Tx, owner.Caller, request.AgentEmail); err != nil {
				return err
			}
		}
		result, err = b.run(ctx, rows)
		return err
	})
	return result, err
}

// batch is one run of an import's transaction.
type batch struct {
	ImportContactsRequest
	tx            *ledger.Tx
	id, accountID string
	agent         agent.Agent // zero if nobody is to be enrolled
	stored        map[string]Contact
}

func (b batch) run(ctx context.Context, rows []checkedRow) (ImportResult, error) {
	keys := each.Map(rows, func(row checkedRow) string { return row.Address })
	suppressed := suppression.Load(b.tx.Tx, ledger.Scope{AccountID: b.accountID, Agent: b.agent.Email}, keys...)
	stored, err := db.All(ctx, b.tx.Tx, scanContact, selectContacts+` AND address = ANY($2)`, b.accountID, keys)
	if err := cmp.Or(err, b.tx.Book.RequireLive(b.accountID)); err != nil {
		return ImportResult{}, err
	}
	for _, c := range stored {
		b.stored[c.Address] = c
	}
	b.record()
	result := ImportResult{BatchID: b.id}
	for i, row := range rows {
		if row.result.Status == "" {
			b.store(row.ImportRow, &row.result)
			row.result.Suppressed = row.result.Status != Failed && suppressed[i:i+1].Check() != nil
		}
		result.Count(row.result.Status)
		result.Results = append(result.Results, row.result)
	}
	return result, nil
}

// record notes the import, and forgets old ones of which nothing is left.
func (b batch) record() {
	const ofImport = ` WHERE import_id <> '' AND import_id = contact_imports.id`
	b.tx.Exec(`DELETE FROM contact_imports WHERE account_id = $1 AND created_at < $2
		AND NOT `+db.ExistsByIndex("contacts"+ofImport)+` AND NOT `+db.ExistsByIndex("outreach"+ofImport), b.accountID, b.tx.Now.Add(-emptyImportLife))
	b.tx.Exec(`INSERT INTO contact_imports (account_id, id, created_at) VALUES ($1, $2, $3)`, b.accountID, b.id, b.tx.Now)
}

func (b batch) store(row ImportRow, result *ImportRowResult) {
	var err error
	switch c, exists := b.stored[row.Address]; {
	case !exists:
		c = Contact{Person: row.person(), Source: Imported, ImportBatchID: b.id}
		result.Status, err = Created, c.add(b.tx, b.accountID)
	case b.OnConflict == "skip":
		result.Status, result.Code, result.Message = Skipped, AlreadyExists, "it is a contact already"
	default:
		result.Status, err = Updated, b.merge(c, row)
	}
	if err != nil {
		result.fail(err)
	} else if result.Enrolled = b.agent.ID != ""; result.Enrolled {
		enrol(b.tx, b.agent, row.Address, b.Stage, b.id)
	}
}

func (b batch) merge(c Contact, row ImportRow) (err error) {
	c.DisplayName = *cmp.Or(row.DisplayName, &c.DisplayName)
	maps.Copy(c.Metadata, row.Metadata)
	if c.Metadata, err = c.Metadata.clean(); err == nil {
		c.save(b.tx, b.accountID)
	}
	return err
}
