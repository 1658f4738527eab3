package erasure

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/postmeter/postmeter/internal/db"
)

const batchRecords = 100

// place is a table with free text, in which an address may stand.
type place struct {
	table string
	// ofAccount is the condition that a row is account $1's, and key a column by which an index then finds the row.
	ofAccount, key string
	texts, jsons   []string
}

const (
	byAccount = `account_id = $1`
	everyRow  = `CAST($1 AS TEXT) <> ''`
)

// places are all that are left once mail, drafts and idempotency keys have been dealt with. Replacing
// text there changes nothing that a table's owner counts or relies on, so it is done from here.
var places = []place{
	{"events", byAccount, "number", []string{"conversation_id"}, []string{"data"}},
	{"changes", byAccount, "id", []string{"subject"}, []string{"actor", "before_change", "after_change"}},
	{"agents", byAccount, "id", []string{"name"}, []string{"protection"}},
	{"folders", `agent_id = ANY(ARRAY(SELECT id FROM agents WHERE account_id = $1))`, "id", []string{"name"}, nil},
	{"api_keys", byAccount, "id", []string{"name", "member"}, nil},
	{"handovers", byAccount, "thread_id", []string{"note"}, nil},
	{"suppressions", byAccount, "address", []string{"reason"}, nil},
	{"contacts", byAccount, "address", []string{"display_name", "lower_name"}, []string{"metadata"}},
	{"outreach", byAccount, "id", []string{"stage", "conversation_id"}, []string{"metadata"}},
	{"templates", byAccount, "id", []string{"name", "subject", "text", "html"}, nil},
	{"webhooks", byAccount, "id", []string{"description"}, []string{"filters"}},
	{"webhook_deliveries", `webhook_id = ANY(ARRAY(SELECT id FROM webhooks WHERE account_id = $1))`, "id", []string{"last_error"}, []string{"test"}},
	{"mailboxes", byAccount, "id", []string{"imap_error", "smtp_error"}, []string{"refusals"}},
	{"access_requests", byAccount, "id", []string{"use_case", "recipients"}, nil},
	{"letters", byAccount, "id", []string{"subject", "body"}, nil},
	{"accounts", `id = $1`, "id", nil, []string{"suspension"}},
	{"relay_trouble", everyRow, "id", []string{"words"}, nil},
}

// annotations are the places that belong to a message. Only the rows of job.annotated are read there.
var annotations = []place{
	{"messages", everyRow, "id", []string{"conversation_id"}, []string{"envelope", "review"}},
	{"sends", everyRow, "message_id", []string{"conversation_id"}, nil},
	{"claims", everyRow, "message_id", []string{"conversation_id"}, nil},
}

func (j *job) redactRecords(ctx context.Context) error {
	for i, p := range slices.Concat(places, annotations) {
		rows := map[any]bool{}
		for _, column := range slices.Concat(p.texts, p.jsons) {
			if err := j.redactColumn(ctx, p, column, i >= len(places), rows); err != nil {
				return fmt.Errorf("erase from %s.%s: %w", p.table, column, err)
			}
		}
		if p.table == "events" {
			j.result.Events += len(rows)
		} else {
			j.result.Records += len(rows)
		}
	}
	return nil
}

// redactColumn reads without a lock, and so writes only over what it read. It adds the keys of the rows that it changes.
func (j *job) redactColumn(ctx context.Context, p place, column string, isAnnotation bool, changed map[any]bool) error {
	redact := func(text []byte) []byte { return j.address.Replace(text, j.result.Replacement) }
	switch {
	case column == "conversation_id":
		redact = j.redactName
	case p.table == "events":
		redact = j.redactEvent
	case slices.Contains(p.jsons, column):
		redact = j.redactJSON
	}
	type edit struct {
		key           any
		before, after string
	}
	query, args := fmt.Sprintf(`SELECT %s, COALESCE(%s, '') FROM %s WHERE %s`, p.key, column, p.table, p.ofAccount), db.Args{j.owner.AccountID}
	if isAnnotation {
		query += ` AND ` + p.key + ` = ANY(` + args.Add(j.annotated) + `)`
	}
	var edits []edit
	err := j.DB.Query(db.WithLongTimeout(ctx), func(row db.Row) error {
		var e edit
		err := row.Scan(&e.key, &e.before)
		if e.after = string(redact([]byte(e.before))); e.after != e.before {
			edits, changed[e.key] = append(edits, e), true
		}
		return err
	}, query, args...)
	if err != nil {
		return err
	}
	update := fmt.Sprintf(`UPDATE %s SET %s = $4 WHERE %s AND %s = $2 AND %[2]s = $3`, p.table, column, p.ofAccount, p.key)
	for batch := range slices.Chunk(edits, batchRecords) {
		err := j.DB.Write(ctx, func(tx *db.Tx) error {
			for _, e := range batch {
				tx.Exec(update, j.owner.AccountID, e.key, e.before, e.after)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// redactJSON replaces the address in each string, where an escape could otherwise hide it or seem to lengthen it.
func (j *job) redactJSON(document []byte) []byte {
	if !bytes.Contains(document, []byte(`\`)) {
		return j.address.Replace(document, j.result.Replacement)
	}
	return jsonString.ReplaceAllFunc(document, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil || !j.address.In([]byte(text)) {
			return quoted
		}
		redacted, _ := json.Marshal(string(j.address.Replace([]byte(text), j.result.Replacement))) // a string always can be
		return redacted
	})
}

func (j *job) isInJSON(document []byte) bool { return !bytes.Equal(j.redactJSON(document), document) }

// redactName is for the ids that a program makes up.
func (j *job) redactName(name []byte) []byte {
	return j.address.WithinNames().Replace(name, j.result.Replacement)
}

// redactEvent also drops what an event repeats of the person's mail.
func (j *job) redactEvent(data []byte) []byte {
	redacted := j.redactJSON(data)
	var members map[string]json.RawMessage
	isTheirs := !bytes.Equal(redacted, data)
	if !isTheirs && !j.address.WithinNames().In(data) || json.Unmarshal(redacted, &members) != nil {
		return redacted
	}
	renamed := false
	for _, member := range []string{"conversation_id", "last_conversation_id"} {
		if name := j.redactName(members[member]); !bytes.Equal(name, members[member]) {
			members[member], renamed = name, true
		}
	}
	if !renamed && !isTheirs {
		return redacted
	}
	if isTheirs && members["subject"] != nil {
		members["subject"] = json.RawMessage(`""`)
		delete(members, "attachments")
	}
	if members["contact"] != nil {
		members["contact"] = j.withoutPerson(members["contact"])
	}
	redacted, _ = json.Marshal(members) // it has just been read
	return redacted
}

// withoutPerson empties the name and the metadata of a copy of the erased contact, in which the address has been
// replaced. It returns any other JSON as it is.
func (j *job) withoutPerson(document []byte) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(document, &members) != nil || members["display_name"] == nil || string(members["address"]) != `"`+j.result.Replacement+`"` {
		return document
	}
	members["display_name"], members["metadata"] = json.RawMessage(`""`), json.RawMessage(`{}`)
	document, _ = json.Marshal(members) // it has just been read
	return document
}

// redactAnswer is for what an idempotency key has kept.
func (j *job) redactAnswer(answer []byte) []byte { return j.withoutPerson(j.redactJSON(answer)) }
