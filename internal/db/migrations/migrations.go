// Package migrations is the history of the schema. A migration that has been released never changes.
//
// A backfill uses no code of core, and declares its own copy of each stored shape, so that it still
// does the same when core has moved on.
package migrations

import (
	_ "embed" // for the scripts

	"github.com/postmeter/postmeter/internal/db"
)

var (
	//go:embed 0001_initial.sql
	initial string
	//go:embed 0002_tables.sql
	tables2 string
	//go:embed 0002_mailboxes.sql
	mailboxes2 string
	//go:embed 0002_claims.sql
	claims2 string
	//go:embed 0002_drafts.sql
	drafts2 string
	//go:embed 0002_expiry.sql
	expiry2 string
	//go:embed 0002_operator.sql
	operator2 string
	//go:embed 0002_retention.sql
	retention2 string
	//go:embed 0002_oauth.sql
	oauth2 string
	//go:embed 0002_suspension.sql
	suspension2 string
	//go:embed 0002_billing.sql
	billing2 string
	//go:embed 0002_stripe.sql
	stripe2 string
	//go:embed 0002_changes.sql
	changes2 string
	//go:embed 0002_console.sql
	console2 string
	//go:embed 0002_health.sql
	health2 string
	//go:embed 0002_storage.sql
	storage2 string
	//go:embed 0002_search.sql
	search2 string
	//go:embed 0003_tables.sql
	tables3 string
	//go:embed 0003_search.sql
	search3 string
	//go:embed 0003_sends.sql
	sends3 string
	//go:embed 0003_store.sql
	store3 string
	//go:embed 0003_mailboxes.sql
	mailboxes3 string
	//go:embed 0003_contacts.sql
	contacts3 string
	//go:embed 0003_junk.sql
	junk3 string
	//go:embed 0003_people.sql
	people3 string
	//go:embed 0003_past.sql
	past3 string
	//go:embed 0003_trust.sql
	trust3 string
	//go:embed 0003_grants.sql
	grants3 string
	//go:embed 0003_imap.sql
	imap3 string
	//go:embed 0003_metrics.sql
	metrics3 string
	//go:embed 0003_capture.sql
	capture3 string
)

// All returns every migration, oldest first.
func All() []db.Migration {
	return []db.Migration{
		{db.Script{Task: "create the schema", SQL: initial}},
		{
			db.Script{Task: "add the tables for deliveries and content", SQL: tables2},
			db.Script{Task: "add the tables for mailboxes", SQL: mailboxes2},
			db.Script{Task: "add the table for claims", SQL: claims2},
			db.Script{Task: "add the tables for drafts", SQL: drafts2},
			db.Script{Task: "let agents expire", SQL: expiry2},
			db.Script{Task: "let the operator have webhooks", SQL: operator2},
			db.Script{Task: "add the tables for OAuth", SQL: oauth2},
			db.Script{Task: "let accounts be suspended", SQL: suspension2},
			db.Script{Task: "add the tables for billing", SQL: billing2},
			db.Script{Task: "add the tables for Stripe", SQL: stripe2},
			db.Script{Task: "add the log of changes", SQL: changes2},
			db.Script{Task: "add what the console remembers", SQL: console2},
			db.Script{Task: "add the row that the health check writes", SQL: health2},
			db.Script{Task: "let content be compressed, or in a bucket", SQL: storage2},
			db.Script{Task: "add the indexes of words, senders and labels", SQL: search2},
			queueRecipients,
			markUndelivered,
			cleanSuppressions,
			db.Script{Task: "add retention, and count keys and suppressions", SQL: retention2},
			cleanOwners,
			indexContents,
			db.Script{Task: "take the old queue out of messages", SQL: `
				ALTER TABLE messages DROP COLUMN lease;
				ALTER TABLE messages DROP COLUMN lease_lapsed;
				ALTER TABLE messages RENAME COLUMN give_up_at TO hold_expires_at`},
			db.BuildIndex("contents_by_object", `contents (object)`),
			db.BuildIndex("events_by_time", `events (created_at)`),
			db.BuildIndex("events_by_rare_type", `events (type, created_at) WHERE type NOT LIKE 'email.%'`),
			db.BuildIndex("messages_due", `messages (stage, due_at) WHERE due_at IS NOT NULL`),
			db.BuildIndex("messages_by_content", `messages (content_id) WHERE content_id IS NOT NULL`),
			db.BuildIndex("messages_undelivered", `messages (account_id, created_at, id) WHERE undelivered`),
			db.BuildIndex("messages_failed", `messages (account_id, failed_at) WHERE failed_at IS NOT NULL`),
			db.BuildIndex("messages_set_aside", `messages (agent_id) WHERE labels LIKE '%"claim:set-aside"%'`),
		},
		{
			db.Script{Task: "add what claims, restores, keys and owners need", SQL: tables3},
			doubtOwners,
			db.Script{Task: "list the mail to be indexed again for search", SQL: search3},
			cleanAllowlists,
			db.Script{Task: "record how the oldest mail arrived, and the events of the oldest webhook deliveries", SQL: past3},
			db.Script{Task: "add the tables for sends, recipients and holds", SQL: sends3},
			separateSends,
			narrowMessages,
			db.Script{Task: "add folders and threads", SQL: store3},
			fileMessages,
			db.Script{Task: "keep claims in order within threads", SQL: `UPDATE claims SET thread_id = (SELECT thread_id FROM messages WHERE id = message_id)`},
			db.BuildIndex("messages_at_home", `messages (agent_id, box, created_at, id) WHERE deleted_at IS NULL AND folder IN ('inbox', 'sent')`),
			db.BuildIndex("messages_filed", `messages (agent_id, box, created_at, id) WHERE deleted_at IS NULL AND folder NOT IN ('inbox', 'sent')`),
			db.BuildIndex("messages_by_folder", `messages (agent_id, folder, box, created_at, id) WHERE deleted_at IS NULL AND folder NOT IN ('inbox', 'sent')`),
			db.BuildIndex("messages_by_thread", `messages (thread_id, created_at, id)`),
			db.Script{Task: "add junk's reasons, and blocked senders", SQL: junk3},
			db.BuildIndex("messages_in_junk", `messages (account_id, junked_at, id, size_bytes) WHERE junked_at IS NOT NULL`),
			db.BuildIndex("messages_by_junk_age", `messages (junked_at) WHERE junked_at IS NOT NULL`),
			db.Script{Task: "add what keeps mailboxes in step", SQL: mailboxes3},
			db.Script{Task: "add members and hand-overs", SQL: people3},
			db.Script{Task: "add contacts and outreach", SQL: contacts3},
			db.Script{Task: "add ramps, approvals, lapsing domains and the trash of accounts", SQL: trust3},
			db.Script{Task: "let processes share a grant, and tie approval links to the owner's address", SQL: grants3},
			db.Script{Task: "add the tables for captured mail", SQL: capture3},
			db.Script{Task: "number the trash and the drafts for mail programs", SQL: imap3},
			db.BuildIndex("messages_by_change", `messages (agent_id, folder, change) WHERE uid > 0 AND deleted_at IS NULL`),
			db.Script{Task: "add the tallies of the delivery metrics", SQL: metrics3},
			tallyMessages,
		},
	}
}
