package console

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/edge/addressbook"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

// maxRemarks bounds what is kept and shown of an import's report.
const maxRemarks = 1000

func (s *server) routeContactFiles() {
	postDraft(s, "/contacts/import", s.contacts, s.importContacts)
	post(s, "/contacts/undo", s.contacts, s.undoImport)
	signedIn(s, "GET /contacts.csv", func(v *visit, owner access.Owner) error {
		v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		v.w.Header().Set("Content-Disposition", `attachment; filename="contacts.csv"`)
		err := addressbook.Write(v.w, func(request page.Request) (page.Page[contact.Contact], error) {
			return s.Contacts.List(v.ctx(), owner, contact.Filter{}, request)
		})
		if err != nil {
			fault.From(err).Log(s.Log, "an export of contacts was cut short")
			panic(http.ErrAbortHandler) // Break the connection, so that a partial file does not look complete.
		}
		return nil
	})
}

func (s *server) importContacts(v *visit, owner access.Owner) (outcome, error) {
	if len(v.form.files) != 1 {
		return outcome{}, fault.Invalid("file", "choose a CSV file")
	}
	request := contact.ImportContactsRequest{OnConflict: v.form.text("on_conflict"), AgentEmail: v.form.text("agent_email"), Stage: v.form.text("stage")}
	if request.Stage != "" && request.AgentEmail == "" {
		return outcome{}, fault.Invalid("stage", "a stage is one agent's, so choose the agent too")
	}
	data, err := base64.StdEncoding.DecodeString(v.form.files[0].Data)
	if err := cmp.Or(err, checkBounds(request)); err != nil {
		return outcome{}, err
	}
	book, err := addressbook.Read(data, addressbook.Options{AddressColumn: v.form.text("address_column"), Charset: v.form.text("charset")})
	if err != nil {
		return outcome{}, fault.Invalid("file", "%v", err)
	}
	report, err := book.Import(func(rows []contact.ImportRow) (contact.ImportResult, error) {
		request.Contacts = rows
		return s.Contacts.Import(v.ctx(), owner, request, idempotency.Key{})
	})
	if err != nil && len(report.BatchIDs) == 0 {
		return outcome{}, err
	} else if err != nil {
		report.Notes = append(report.Notes, plain.Explain(s.classify(v, err)).Text)
	}
	for i, remark := range report.Remarks {
		report.Remarks[i].Message = plain.Explain(fault.InvalidRequest.New("%s", remark.Message)).Text
	}
	if hidden := len(report.Remarks) - maxRemarks; hidden > 0 {
		report.Remarks = report.Remarks[:maxRemarks]
		report.Notes = append(report.Notes, fmt.Sprintf("%s more are not listed below.", plain.Count(int64(hidden))))
	}
	return outcome{To: "/contacts", Imported: &report}, nil
}

func (s *server) undoImport(v *visit, owner access.Owner) (outcome, error) {
	var deleted, retained int64
	for _, batchID := range v.form.values["batch_id"] {
		undone, err := s.Contacts.Undo(v.ctx(), owner, batchID)
		if err != nil && !fault.ImportBatchNotFound.Is(err) { // An earlier try may have come this far.
			return outcome{}, err
		}
		deleted, retained = deleted+int64(undone.ContactsDeleted), retained+int64(undone.ContactsRetained)
	}
	return goTo("/contacts", fmt.Sprintf("Deleted %s, and kept %s since edited, written to or enrolled. Those that were there before stay as they are.",
		plain.Plural(deleted, "contact"), plain.Count(retained))), nil
}
