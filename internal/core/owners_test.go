package core

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// owned lists the tables that each area of core, and each other part of internal, alone writes.
// A name with a dot is a column, which belongs to another than its table.
var owned = map[string]string{
	"core/ledger": `meters send_windows charges credits credit_draws billing_cycles events changes idempotency_keys
		accounts.last_event accounts.suspended_at accounts.suspension accounts.resumed_at accounts.reputation accounts.set_up
		api_keys.last_used_at accounts.track_record tallies`,
	"core/accounts": `installation plans accounts deleted_accounts confirmations api_keys members sign_ins posted_forms
		oauth_clients oauth_grants oauth_access_tokens agents kept_addresses domains dkim_keys access_requests letters`,
	"core/store": `folders removals unsynced messages holds notices junk_lessons message_labels message_aliases thread_keys installation.renumbered_at
		contents content_chunks content_attachments content_bucket staged_contents purged_objects
		search_tail search_segments search_pages search_messages search_due search_files search_backlog`,
	"core/inbound": `blocked_senders claims handovers provider_tokens`,
	"core/outbound": `sends recipients purged_copies deliveries relay_trouble relay_tokens drafts sent_drafts templates suppressions
		sending_mode captures contacts contact_imports outreach`,
	"core/mailbox": `mailboxes mailbox_folders mailbox_entries mailbox_drafts mailbox_unfiled`,
	"core/billing": `statements plan_history stripe_start stripe_cursors stripe_days stripe_reports stripe_doubts`,
	"core/notify":  `webhooks webhook_deliveries`,
	"base/acme":    `certificates`,
	"base/vault":   `encryption`,
}

// writes match the ways of writing a table. The first group is the table, and the second what an update sets.
var writes = []*regexp.Regexp{
	regexp.MustCompile(`(?:INSERT INTO|DELETE FROM)\s+([a-z_]+)()`),
	regexp.MustCompile(`(?s)UPDATE\s+([a-z_]+)\s+SET\s(.*?)(?:WHERE|` + "`)"),
	regexp.MustCompile(`db\.Update\("([a-z_]+)", db\.\w+\("\w+"\)(.*)`),
	regexp.MustCompile(`(?:db\.(?:Insert|Upsert|Delete)\(|\.(?:Prune|DeleteSome)\(ctx, |lease\.NewKeeper\([\w.]+, )"([a-z_]+)"()`),
}

var assignedColumn = regexp.MustCompile(`(\w+)(?: =|"\))`)

// written returns what a source file writes: tables, and for an update each column as table.column.
func written(source string) (names []string) {
	for _, write := range writes {
		for _, found := range write.FindAllStringSubmatch(source, -1) {
			columns := assignedColumn.FindAllStringSubmatch(found[2], -1)
			if columns == nil {
				names = append(names, found[1])
			}
			for _, column := range columns {
				names = append(names, found[1]+"."+column[1])
			}
		}
	}
	return names
}

func TestEachTableHasOneWriter(t *testing.T) {
	owners, unwritten := map[string]string{}, map[string]bool{}
	for area, names := range owned {
		for name := range strings.FieldsSeq(names) {
			owners[name], unwritten[name] = area, true
		}
	}
	internal := os.DirFS("..")
	err := fs.WalkDir(internal, ".", func(file string, _ fs.DirEntry, err error) error {
		isProduct := path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go")
		if err != nil || !isProduct || strings.HasPrefix(file, "db/") { // migrations write every table
			return err
		}
		source, err := fs.ReadFile(internal, file)
		for _, name := range written(string(source)) {
			if owners[name] == "" {
				name, _, _ = strings.Cut(name, ".")
			}
			delete(unwritten, name)
			if !strings.HasPrefix(file, owners[name]+"/") {
				t.Errorf("%s writes %s, whose owner is %q; call the owner, or list a new table in this test", file, name, owners[name])
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for name := range unwritten {
		t.Errorf("no write of %s was found; take it off the list, or teach this test the way in which it is written", name)
	}
}
