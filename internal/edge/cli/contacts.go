package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/edge/addressbook"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type contactsCommand struct {
	keyFlags
	List   listContacts   `cmd:"" default:"withargs" help:"List contacts, newest first."`
	Show   showContact    `cmd:"" help:"Show a contact."`
	Add    addContact     `cmd:"" help:"Add a contact."`
	Edit   editContact    `cmd:"" help:"Change a contact's name or metadata."`
	Delete deleteContact  `cmd:"" help:"Delete a contact with its outreach records."`
	Import importContacts `cmd:"" help:"Add or update contacts from a CSV file."`
	Undo   undoImports    `cmd:"" help:"Undo imports."`
	Export exportContacts `cmd:"" help:"Write all contacts as CSV."`
}

type listContacts struct {
	Search string `short:"q" placeholder:"TEXT" help:"Any part of the address or the name."`
	Batch  string `placeholder:"ID" help:"Only those that this import made."`
	Limit  int    `short:"n" default:"100" placeholder:"N" help:"How many at most; 0 for all."`
}

func (c *listContacts) Run(ctx context.Context, s *session) error {
	list := call.ListContacts(call.ListContactsParams{Q: c.Search, ImportBatchID: c.Batch})
	return showFirst(ctx, s, c.Limit, list, []string{"ADDRESS", "NAME", "SOURCE", "ADDED"}, func(one contact.Contact) []string {
		return []string{one.Address, truncateCell(one.DisplayName), string(one.Source), formatTime(&one.CreatedAt)}
	})
}

type namedContact struct {
	Address string `arg:"" help:"The contact's address."`
}

func drawContact(p *sheet, c contact.Contact) {
	p.field("Address", c.Address)
	p.field("Name", c.DisplayName)
	p.field("Import", c.ImportBatchID)
	for _, key := range slices.Sorted(maps.Keys(c.Metadata)) {
		text, _ := c.Metadata.Text(key)
		p.field(key, text)
	}
}

type showContact struct{ namedContact }

func (c *showContact) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetContact(c.Address), drawContact)
}

type contactFields struct {
	namedContact
	Name *string  `placeholder:"NAME" help:"The display name."`
	Set  []string `placeholder:"KEY=VALUE" sep:"none" help:"Set a key of the metadata; an empty value removes it. It can be repeated."`
}

// applyTo returns the request for a contact that has this metadata so far.
func (f contactFields) applyTo(metadata contact.Metadata) (contact.UpdateContactRequest, error) {
	for _, setting := range f.Set {
		switch key, value, isPair := strings.Cut(setting, "="); {
		case !isPair:
			return contact.UpdateContactRequest{}, misuse("--set takes KEY=VALUE, not %q", setting)
		case value == "":
			delete(metadata, key)
		default:
			metadata.Set(key, value)
		}
	}
	return contact.UpdateContactRequest{DisplayName: f.Name, Metadata: metadata}, nil
}

type addContact struct{ contactFields }

func (c *addContact) Run(ctx context.Context, s *session) error {
	fields, err := c.applyTo(contact.Metadata{})
	if err != nil {
		return err
	}
	return show(ctx, s, call.CreateContact(contact.CreateContactRequest{Address: c.Address, UpdateContactRequest: fields}), drawContact)
}

type editContact struct{ contactFields }

func (c *editContact) Run(ctx context.Context, s *session) error {
	stored, err := call.GetContact(c.Address).Do(ctx, s.api)
	if err != nil {
		return err
	}
	fields, err := c.applyTo(stored.Metadata)
	if err != nil {
		return err
	}
	return show(ctx, s, call.UpdateContact(c.Address, call.UpdateContactParams{IfMatch: stored.ETag}, fields), drawContact)
}

type deleteContact struct{ namedContact }

func (c *deleteContact) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.DeleteContact(c.Address, call.DeleteContactParams{}), "Deleted %s.", c.Address)
}

type importContacts struct {
	File          string `arg:"" help:"The file, or - for standard input."`
	Agent         string `placeholder:"ADDRESS" help:"Enrol the contacts with this agent."`
	Stage         string `help:"The stage of those who are newly enrolled."`
	SkipExisting  bool   `help:"Leave the contacts that are there already as they are."`
	AddressColumn string `placeholder:"HEADING" help:"The column of addresses, by heading or number, if several hold some."`
	Charset       string `help:"The file's charset, if it is neither Unicode nor Windows-1252."`
	DryRun        bool   `help:"Show how the file is read, and import nothing."`
}

func (c *importContacts) Run(ctx context.Context, s *session) error {
	data, err := s.readFile(c.File)
	if err != nil {
		return err
	}
	book, err := addressbook.Read(data, addressbook.Options{AddressColumn: c.AddressColumn, Charset: c.Charset})
	switch {
	case err != nil:
		return misuse("%s: %v", c.File, err)
	case c.Stage != "" && c.Agent == "":
		return misuse("a stage is one agent's, so give --agent too")
	case c.DryRun:
		unusable := slices.DeleteFunc(slices.Clone(book.Rows), func(r addressbook.Row) bool { return r.Problem == "" })
		return cmp.Or(s.print(book, func(p *sheet) { drawBook(p, book) }), rowsFailed(len(unusable)))
	}
	request := contact.ImportContactsRequest{OnConflict: when(c.SkipExisting, "skip"), Stage: c.Stage}
	if request.AgentEmail, err = s.agentAddress(ctx, c.Agent); err != nil {
		return err
	}
	report, err := book.Import(func(rows []contact.ImportRow) (contact.ImportResult, error) {
		request.Contacts = rows
		return call.ImportContacts(request).Do(ctx, s.api)
	})
	if err != nil && len(report.BatchIDs) == 0 {
		return err
	}
	return cmp.Or(s.print(report, func(p *sheet) { drawImport(p, report) }), err, rowsFailed(report.Failed))
}

func rowsFailed(count int) error {
	if count == 0 {
		return nil
	}
	return &exitError{exitFailure, "rows_failed", plain.Plural(int64(count), "row") + " could not be imported"}
}

func drawBook(p *sheet, book addressbook.Book) {
	p.row("LINE", "ADDRESS", "NAME", "METADATA", "PROBLEM")
	for _, r := range book.Rows {
		p.row(strconv.Itoa(r.Line), r.Address, plain.OrZero(r.DisplayName), when(r.Metadata != nil, truncateCell(r.Metadata.String())), r.Problem)
	}
	for _, note := range book.Notes {
		p.line("%s", note)
	}
}

func drawImport(p *sheet, report addressbook.Report) {
	const maxAlike = 20
	alike := map[string]int{}
	for _, r := range report.Remarks {
		if alike[r.Message]++; alike[r.Message] <= maxAlike {
			p.row("line "+strconv.Itoa(r.Line), truncateCell(r.Address), string(r.Status), r.Message)
		}
	}
	for _, message := range slices.Sorted(maps.Keys(alike)) {
		if hidden := alike[message] - maxAlike; hidden > 0 {
			p.line("And %s, which --json lists: %s", plain.Plural(int64(hidden), "more row"), message)
		}
	}
	for _, line := range append(report.Notes, report.Summary()) {
		p.line("%s", line)
	}
	if len(report.BatchIDs) > 0 {
		p.line("To undo it: postmeter contacts undo %s", strings.Join(report.BatchIDs, " "))
	}
}

type undoImports struct {
	Batches []string `arg:"" name:"id" help:"The ids that the import printed."`
}

func (c *undoImports) Run(ctx context.Context, s *session) error {
	for _, batchID := range c.Batches {
		err := show(ctx, s, call.DeleteContactImport(batchID), func(p *sheet, undone contact.UndoneImport) {
			p.line("%s: deleted %s and %s, and kept %s in use.", batchID, plain.Plural(int64(undone.ContactsDeleted), "contact"),
				plain.Plural(int64(undone.EngagementsDeleted), "outreach record"), plain.Plural(int64(undone.ContactsRetained), "contact"))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type exportContacts struct{}

func (exportContacts) Run(ctx context.Context, s *session) error {
	all, err := fetchAll(ctx, s, call.ListContacts(call.ListContactsParams{}))
	listed := page.Page[contact.Contact]{Items: append([]contact.Contact{}, all...)}
	switch {
	case err != nil:
		return err
	case s.json:
		return writeJSON(s.out, listed)
	}
	return addressbook.Write(s.out, func(page.Request) (page.Page[contact.Contact], error) { return listed, nil })
}
