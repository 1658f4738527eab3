// Package contact keeps the people whom an account writes to, and where each of its agents stands with them.
//
// Every row is written under its account's lock. So the cap is exact, the counts change with the mail that
// they count, and a follow-up comes due once. The server never writes a follow-up itself.
package contact

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// Service holds the operations on contacts and outreach.
type Service struct {
	DB     *db.DB
	Ledger *ledger.Ledger
	Scans  *fair.Queue
}

// Source is how a contact came to be.
type Source string

// The sources. Mail makes no contact, so fromMail is only ever a filter.
const (
	Manual   Source = "manual"
	Imported Source = "import"
	fromMail Source = "inbound"
)

// Person is who a contact is.
type Person struct {
	Address     string   `json:"address"`
	DisplayName string   `json:"display_name"`
	Metadata    Metadata `json:"metadata"`
}

// Contact is a person in an account's address book.
type Contact struct {
	Person
	Source        Source    `json:"source" enum:"manual,import"`
	ImportBatchID string    `json:"import_batch_id,omitempty" doc:"The import that made it."`
	ETag          string    `json:"etag" doc:"Changes with each write. If-Match takes it."`
	CreatedAt     time.Time `json:"created_at"`
	UpdatedAt     time.Time `json:"updated_at"`
}

const selectContacts = `SELECT address, display_name, metadata, source, import_id, etag, created_at, updated_at FROM contacts WHERE account_id = $1`

func scanContact(row db.Row) (c Contact, err error) {
	err = row.Scan(&c.Address, &c.DisplayName, db.JSON(&c.Metadata), &c.Source, &c.ImportBatchID, &c.ETag, &c.CreatedAt, &c.UpdatedAt)
	return c, err
}

func errNoContact() error { return fault.ContactNotFound.New("no such contact") }

func find(ctx context.Context, q db.Querier, accountID, key string) (Contact, error) {
	c, err := db.One(ctx, q, scanContact, selectContacts+` AND address = $2`, accountID, key)
	if errors.Is(err, db.ErrNoRows) {
		return c, errNoContact()
	}
	return c, err
}

var saveContact = db.Upsert("contacts", `ON CONFLICT (account_id, address) DO UPDATE SET display_name = excluded.display_name,
	lower_name = excluded.lower_name, metadata = excluded.metadata, edited = TRUE, etag = excluded.etag, updated_at = excluded.updated_at`,
	db.Text("account_id"), db.Text("address"), db.Text("display_name"), db.Text("lower_name"), db.Text("metadata"), db.Text("source"),
	db.Text("import_id"), db.Bool("edited"), db.Text("etag"), db.Int("created_at"), db.Int("updated_at"))

func (c *Contact) save(tx *ledger.Tx, accountID string) {
	c.ETag, c.UpdatedAt = newETag(), tx.Now
	if c.Metadata == nil {
		c.Metadata = Metadata{}
	}
	tx.WriteRow(saveContact, accountID+" "+c.Address, accountID, c.Address, c.DisplayName, words.Lower(c.DisplayName),
		c.Metadata.String(), c.Source, c.ImportBatchID, false, c.ETag, c.CreatedAt, c.UpdatedAt)
}

// add stores a contact that the locked account does not have, if it fits.
func (c *Contact) add(tx *ledger.Tx, accountID string) error {
	if err := tx.Book.Take(accountID, ledger.Contacts, 1); err != nil {
		return ledger.AsCountLimit(err, fault.ContactLimitReached)
	}
	c.CreatedAt = tx.Now
	c.save(tx, accountID)
	return nil
}

// CreateContactRequest makes a contact.
type CreateContactRequest struct {
	Address string `json:"address" maxLength:"320" doc:"Bare, or as Name <address>."`
	UpdateContactRequest
}

// UpdateContactRequest changes a contact. What it leaves out stays as it is.
type UpdateContactRequest struct {
	DisplayName *string  `json:"display_name,omitempty" maxLength:"320"`
	Metadata    Metadata `json:"metadata,omitzero" doc:"Up to 50 strings, numbers, booleans or nulls. It is replaced whole."`
}

// Create adds a contact.
func (s *Service) Create(ctx context.Context, owner access.Owner, request CreateContactRequest, once idempotency.Key) (c Contact, err error) {
	given, err := ImportRow{request.Address, request.DisplayName, request.Metadata}.clean()
	if err != nil {
		return c, err
	}
	err = once.Do(ctx, s.Ledger, owner.AccountID, &c, func(ctx context.Context, tx *ledger.Tx) error {
		if _, err := find(ctx, tx.Tx, owner.AccountID, given.Address); !fault.ContactNotFound.Is(err) {
			return cmp.Or[error](err, fault.Conflict.New("%s is a contact already", given.Address))
		}
		c = Contact{Person: given.person(), Source: Manual}
		return c.add(tx, owner.AccountID)
	})
	return c, err
}

// Get returns one contact.
func (s *Service) Get(ctx context.Context, owner access.Owner, typed string) (Contact, error) {
	return find(ctx, s.DB, owner.AccountID, Key(typed))
}

// Filter narrows a list of contacts.
type Filter struct {
	Source        string `query:"source" doc:"manual or import."`
	ImportBatchID string `query:"import_batch_id"`
	CreatedAfter  string `query:"created_after" doc:"An RFC 3339 time, excluded."`
	CreatedBefore string `query:"created_before" doc:"An RFC 3339 time, excluded."`
	Part          string `query:"q" maxLength:"320" doc:"Any part of the address or the name."`
}

// List returns the account's contacts, newest first.
func (s *Service) List(ctx context.Context, owner access.Owner, filter Filter, request page.Request) (page.Page[Contact], error) {
	where := conditions{args: db.Args{owner.AccountID}}
	switch source := Source(strings.ToLower(strings.TrimSpace(filter.Source))); source {
	case "", Manual, Imported, fromMail:
		where.text(`source = ?`, string(source))
	default:
		return page.Page[Contact]{}, fault.InvalidFilter.New("source must be manual or import")
	}
	where.text(`import_id <> '' AND import_id = ?`, strings.TrimSpace(filter.ImportBatchID))
	where.time(`created_at > ?`, "created_after", filter.CreatedAfter)
	where.time(`created_at < ?`, "created_before", filter.CreatedBefore)
	if part := strings.TrimSpace(filter.Part); part != "" {
		where.sql += ` AND (` + where.args.Like("address", "", strings.ToLower(part), "") + ` OR ` + where.args.Like("lower_name", "", words.Lower(part), "") + `)`
	}
	if where.err != nil {
		return page.Page[Contact]{}, where.err
	}
	return page.Newest(ctx, s.reader(owner.AccountID, where), request, scanContact, "created_at", "address", selectContacts+where.sql, where.args...)
}

// Update changes a contact's name or metadata.
func (s *Service) Update(ctx context.Context, owner access.Owner, typed string, request UpdateContactRequest, ifMatch IfMatch) (c Contact, err error) {
	name, nameErr := cleanName(request.DisplayName)
	metadata, metadataErr := request.Metadata.clean()
	if err := cmp.Or(nameErr, metadataErr); err != nil {
		return c, err
	}
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
		c, err = find(ctx, tx.Tx, owner.AccountID, Key(typed))
		if err := cmp.Or(err, ifMatch.check(c.ETag)); err != nil {
			return err
		}
		c.DisplayName = *cmp.Or(name, &c.DisplayName)
		if metadata != nil {
			c.Metadata = metadata
		}
		c.save(tx, owner.AccountID)
		return nil
	})
	return c, err
}

// Delete removes a contact with its outreach records, and returns its address in its normal form. Suppressions stay.
func (s *Service) Delete(ctx context.Context, owner access.Owner, typed string, ifMatch IfMatch) (string, error) {
	key := Key(typed)
	return key, s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		c, err := find(ctx, tx.Tx, owner.AccountID, key)
		if err = cmp.Or(err, ifMatch.check(c.ETag)); err == nil {
			_, err = Erase(ctx, tx, owner.AccountID, key)
		}
		return err
	})
}

// Erase removes a locked account's contacts with these addresses, and their outreach records. It says how many contacts there were.
func Erase(ctx context.Context, tx *ledger.Tx, accountID string, keys ...string) (int, error) {
	tx.Exec(`DELETE FROM outreach WHERE account_id = $1 AND address = ANY($2)`, accountID, keys)
	deleted, err := db.All(ctx, tx.Tx, db.Column[int], `DELETE FROM contacts WHERE account_id = $1 AND address = ANY($2) RETURNING 1`, accountID, keys)
	tx.Book.Free(accountID, ledger.Contacts, int64(len(deleted)))
	return len(deleted), err
}

// ForgetAccount deletes a batch of the contacts or imports of a locked account that has no agents left, and says how many.
func ForgetAccount(ctx context.Context, tx *ledger.Tx, accountID string) (int64, error) {
	deleted, err := tx.DeleteSome(ctx, "contacts", "account_id, address", `account_id = $1`, accountID)
	tx.Book.Free(accountID, ledger.Contacts, deleted)
	if deleted > 0 || err != nil {
		return deleted, err
	}
	return tx.DeleteSome(ctx, "contact_imports", "account_id, id", `account_id = $1`, accountID)
}
