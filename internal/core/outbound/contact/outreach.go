package contact

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/db"
)

// Outreach is where one agent stands with one contact. Its counts begin at enrolment.
type Outreach struct {
	AgentEmail   string     `json:"agent_email"`
	Address      string     `json:"address"`
	Stage        string     `json:"stage"`
	NextActionAt *time.Time `json:"next_action_at"`
	Metadata     Metadata   `json:"metadata"`
	Contact      Person     `json:"contact"`

	Replied           bool               `json:"replied" doc:"Whether last_inbound_at is later than first_outbound_at."`
	Suppressed        bool               `json:"suppressed" doc:"On the account's list or the agent's."`
	SuppressionSource suppression.Source `json:"suppression_source,omitempty"`
	SuppressionReason string             `json:"suppression_reason,omitempty"`

	FirstOutboundAt    *time.Time `json:"first_outbound_at"`
	LastOutboundAt     *time.Time `json:"last_outbound_at"`
	LastInboundAt      *time.Time `json:"last_inbound_at"`
	OutboundCount      int64      `json:"outbound_count" doc:"Messages that have left for the contact, in To, Cc or Bcc."`
	InboundCount       int64      `json:"inbound_count" doc:"The contact's messages that passed DMARC, without automatic replies and junk."`
	LastConversationID string     `json:"last_conversation_id,omitempty"`

	ETag      string    `json:"etag" doc:"Changes with each write, and with each message that is counted. If-Match takes it."`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// These are SQL about a row of outreach.
const (
	hasReplied     = `COALESCE(last_inbound_at > first_outbound_at, FALSE)`
	itsContact     = `contacts WHERE contacts.account_id = outreach.account_id AND contacts.address = outreach.address`
	itsSuppression = `suppressions WHERE suppressions.account_id = outreach.account_id
		AND suppressions.agent IN ('', outreach.agent_email) AND suppressions.address = outreach.address`
)

var outreachColumns = `agent_email, address, stage, next_action_at, metadata,
	(SELECT display_name FROM ` + itsContact + `), (SELECT contacts.metadata FROM ` + itsContact + `),
	(SELECT CAST(` + db.Object("source", "reason") + ` AS TEXT) FROM ` + itsSuppression + ` ORDER BY agent LIMIT 1),
	` + hasReplied + `, first_outbound_at, last_outbound_at, last_inbound_at, outbound_count, inbound_count, conversation_id,
	etag, created_at, updated_at`

func scanOutreach(row db.Row) (o Outreach, err error) {
	var entry suppression.Suppression
	err = row.Scan(&o.AgentEmail, &o.Address, &o.Stage, &o.NextActionAt, db.JSON(&o.Metadata),
		&o.Contact.DisplayName, db.JSON(&o.Contact.Metadata), db.Gathered(&entry),
		&o.Replied, &o.FirstOutboundAt, &o.LastOutboundAt, &o.LastInboundAt, &o.OutboundCount, &o.InboundCount, &o.LastConversationID,
		&o.ETag, &o.CreatedAt, &o.UpdatedAt)
	o.Contact.Address = o.Address
	o.Suppressed, o.SuppressionSource, o.SuppressionReason = entry.Source != "", entry.Source, entry.Reason
	return o, err
}

func recordID(agentID, key string) string { return agentID + " " + key }

func orNotEnrolled(err error) error {
	if errors.Is(err, db.ErrNoRows) {
		return fault.EngagementNotFound.New("the agent has no outreach record for this address")
	}
	return err
}

func findOutreach(ctx context.Context, q db.Querier, a agent.Agent, key string) (Outreach, error) {
	return db.One(ctx, q, scanOutreach, `SELECT `+outreachColumns+` FROM outreach WHERE id = $1`, recordID(a.ID, key))
}

// GetOutreach returns one record.
func (s *Service) GetOutreach(ctx context.Context, caller access.Caller, email, typed string) (Outreach, error) {
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return Outreach{}, err
	}
	o, err := findOutreach(ctx, s.DB, a, Key(typed))
	return o, orNotEnrolled(err)
}

// OutreachFilter narrows a list of records.
type OutreachFilter struct {
	Stage              string `query:"stage" maxLength:"128"`
	NextActionBefore   string `query:"next_action_before" doc:"An RFC 3339 time, included, or now."`
	LastOutboundBefore string `query:"last_outbound_before" doc:"An RFC 3339 time, included. It also matches those never written to."`

	Replied, Suppressed *bool
}

// ListOutreach returns an agent's records, newest first.
func (s *Service) ListOutreach(ctx context.Context, caller access.Caller, email string, filter OutreachFilter, request page.Request) (page.Page[Outreach], error) {
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return page.Page[Outreach]{}, err
	}
	return s.OutreachOf(ctx, a, filter, request)
}

// OutreachOf is ListOutreach for an agent that may be in the trash.
func (s *Service) OutreachOf(ctx context.Context, a agent.Agent, filter OutreachFilter, request page.Request) (page.Page[Outreach], error) {
	where := conditions{args: db.Args{a.ID}}
	where.text(`stage = ?`, filter.Stage)
	where.flag(hasReplied+` = ?`, filter.Replied)
	where.flag(db.ExistsByIndex(itsSuppression)+` = ?`, filter.Suppressed)
	where.time(`next_action_at <= ?`, "next_action_before", filter.NextActionBefore)
	where.time(`(last_outbound_at IS NULL OR last_outbound_at <= ?)`, "last_outbound_before", filter.LastOutboundBefore)
	if where.err != nil {
		return page.Page[Outreach]{}, where.err
	}
	return page.Newest(ctx, s.reader(a.AccountID, where), request, scanOutreach, "created_at", "address",
		`SELECT `+outreachColumns+` FROM outreach WHERE agent_id = $1`+where.sql, where.args...)
}

// A record that is enrolled a second time no longer goes with the import that made it.
var insertOutreach = db.Upsert("outreach", `ON CONFLICT (id) DO UPDATE SET import_id = ''`,
	db.Text("id"), db.Text("account_id"), db.Text("agent_id"), db.Text("agent_email"), db.Text("address"), db.Text("stage"),
	db.Text("import_id"), db.Text("etag"), db.Int("created_at"), db.Int("updated_at"))

// enrol gives an agent a record for one of its account's contacts, unless it has one.
func enrol(tx *ledger.Tx, a agent.Agent, key, stage, importID string) {
	id := recordID(a.ID, key)
	tx.WriteRow(insertOutreach, id, id, a.AccountID, a.ID, a.Email, key, stage, importID, newETag(), tx.Now, tx.Now)
}

// SetOutreachRequest enrols a contact, or changes a record. What it leaves out stays as it is.
type SetOutreachRequest struct {
	Stage        *string    `json:"stage,omitempty" maxLength:"128" doc:"Any text."`
	NextActionAt NextAction `json:"next_action_at,omitzero" doc:"When contact.due is to fire. Null clears it."`
	Metadata     Metadata   `json:"metadata,omitzero" doc:"The agent's own, apart from the contact's. It is replaced whole."`
}

// SetOutreach writes a record, making it and its contact if need be, and reports whether the record is new.
func (s *Service) SetOutreach(ctx context.Context, caller access.Caller, email, typed string, request SetOutreachRequest, ifMatch IfMatch) (o Outreach, isNew bool, err error) {
	mailbox, addressErr := parseAddress("path.address", typed)
	metadata, metadataErr := request.Metadata.clean()
	err = s.Ledger.ForAccount(ctx, caller.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		a, err := agent.Resolve(ctx, tx.Tx, caller, email)
		if err := cmp.Or(err, addressErr, metadataErr, request.NextActionAt.check()); err != nil {
			return err
		}
		o, err = findOutreach(ctx, tx.Tx, a, mailbox.Address)
		if isNew = errors.Is(err, db.ErrNoRows); isNew || err == nil {
			err = ifMatch.check(o.ETag)
		}
		if err == nil && isNew {
			o.Metadata, err = Metadata{}, enrolPerson(ctx, tx, a, Person{Address: mailbox.Address, DisplayName: mailbox.Name})
		}
		if err != nil {
			return err
		}
		o.Stage = *cmp.Or(request.Stage, &o.Stage)
		if metadata != nil {
			o.Metadata = metadata
		}
		if request.NextActionAt.Set {
			o.NextActionAt = request.NextActionAt.At
		}
		// A time that has come due, or is withheld, stays so if it is set again.
		tx.Exec(`UPDATE outreach SET stage = $2, metadata = $3, next_action_at = $4,
			due_at = NULLIF(NULLIF($4, came_due_at), withheld_at), withheld_at = CASE WHEN withheld_at = $4 THEN withheld_at END,
			import_id = '', etag = $5, updated_at = $6 WHERE id = $1`,
			recordID(a.ID, mailbox.Address), o.Stage, o.Metadata.String(), o.NextActionAt, newETag(), tx.Now)
		o, err = findOutreach(ctx, tx.Tx, a, mailbox.Address)
		return err
	})
	return o, isNew, err
}

// enrolPerson is enrol for somebody who may not be a contact yet.
func enrolPerson(ctx context.Context, tx *ledger.Tx, a agent.Agent, p Person) error {
	_, err := find(ctx, tx.Tx, a.AccountID, p.Address)
	if fault.ContactNotFound.Is(err) {
		if _, err = cleanName(&p.DisplayName); err == nil {
			err = (&Contact{Person: p, Source: Manual}).add(tx, a.AccountID)
		}
	}
	if err == nil {
		enrol(tx, a, p.Address, "", "")
	}
	return err
}

// DeleteOutreach removes a record, and returns its address in its normal form. The contact stays.
func (s *Service) DeleteOutreach(ctx context.Context, caller access.Caller, email, typed string, ifMatch IfMatch) (string, error) {
	key := Key(typed)
	return key, s.Ledger.ForAccount(ctx, caller.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		a, err := agent.Resolve(ctx, tx.Tx, caller, email)
		if err != nil {
			return err
		}
		etag, err := db.One(ctx, tx.Tx, db.Column[string], `DELETE FROM outreach WHERE id = $1 RETURNING etag`, recordID(a.ID, key))
		return cmp.Or(orNotEnrolled(err), ifMatch.check(etag))
	})
}

// Forget removes the records of an agent that is purged.
func Forget(tx *ledger.Tx, a agent.Agent) { tx.Exec(`DELETE FROM outreach WHERE agent_id = $1`, a.ID) }
