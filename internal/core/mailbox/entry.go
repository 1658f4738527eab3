package mailbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
)

const (
	// maxEntries bounds the rows that a mailbox can cost, since they count against no cap. History stops at half.
	maxEntries = 2_000_000
	// goneKeptFor outlasts the trash, so that a message which comes back there is restored here.
	goneKeptFor = 60 * 24 * time.Hour
	// These divide the queue, as entry.queue orders it.
	firstTurnOutsideInbox int64 = 2 << 32
	firstHistoryTurn      int64 = 1 << 40
)

// entry is one message in one folder of a mailbox. Several can stand for the same message here.
type entry struct {
	// folder is nil once the folder has gone, or has been renumbered.
	folder   *remote
	folderID string
	uid      uint32
	arrived  time.Time
	surveyed bool
	// turn is its place in the queue, and 0 once it has been dealt with.
	turn int64
	failing
	fingerprint, messageID, answers string
	flags                           imap.Flags
	goneAt                          *time.Time
	changed                         bool
}

// The conditions of the indexes of entries.
const (
	isQueued  = `turn <> 0 AND retry_at IS NULL AND gone_at IS NULL`
	isFailing = `retry_at IS NOT NULL AND gone_at IS NULL`
	isLinked  = `message_id <> ''`
)

var entryColumns = []db.ColumnSpec{
	db.Text("folder_id"), db.Int("uid"), db.Text("mailbox_id"), db.Int("arrived_at"), db.Bool("surveyed"), db.Int("turn"),
	db.Int("failures"), db.Int("failing_since"), db.Int("retry_at"), db.Bool("reported"), db.Text("fingerprint"), db.Text("message_id"),
	db.Text("answers"), db.Bool("seen"), db.Bool("flagged"), db.Bool("answered"), db.Int("gone_at"), db.Bool("changed"),
}

var (
	addEntry  = db.Upsert("mailbox_entries", `ON CONFLICT (folder_id, uid) DO NOTHING`, entryColumns...)
	saveEntry = db.Upsert("mailbox_entries", `ON CONFLICT (folder_id, uid) DO UPDATE SET arrived_at = excluded.arrived_at, turn = excluded.turn,
		failures = excluded.failures, failing_since = excluded.failing_since, retry_at = excluded.retry_at, reported = excluded.reported,
		fingerprint = excluded.fingerprint, message_id = excluded.message_id, answers = excluded.answers, seen = excluded.seen,
		flagged = excluded.flagged, answered = excluded.answered, gone_at = excluded.gone_at, changed = excluded.changed`, entryColumns...)
)

func (y *syncer) writeEntry(tx *ledger.Tx, how *db.RowWrite, e entry) {
	tx.WriteRow(how, e.key(), e.folderID, int64(e.uid), y.ID, e.arrived, e.surveyed, e.turn,
		e.failures, e.failingSince, e.retryAt, e.reported, e.fingerprint, e.messageID,
		e.answers, e.flags.Seen, e.flags.Flagged, e.flags.Answered, e.goneAt, e.changed)
}

func (y *syncer) selectEntries(ctx context.Context, q db.Querier, condition string, args ...any) ([]*entry, error) {
	var last *remote
	entries, err := db.All(ctx, q, func(row db.Row) (*entry, error) {
		e := &entry{}
		err := row.Scan(&e.folderID, &e.uid, &e.arrived, &e.surveyed, &e.turn, &e.failures, &e.failingSince, &e.retryAt, &e.reported,
			&e.fingerprint, &e.messageID, &e.answers, &e.flags.Seen, &e.flags.Flagged, &e.flags.Answered, &e.goneAt, &e.changed)
		if last == nil || last.id != e.folderID {
			last = y.folderWhere(func(f *remote) bool { return f.id == e.folderID })
		}
		e.folder = last
		return e, err
	}, `SELECT folder_id, uid, arrived_at, surveyed, turn, failures, failing_since, retry_at, reported,
		fingerprint, message_id, answers, seen, flagged, answered, gone_at, changed FROM mailbox_entries WHERE `+condition, args...)
	return entries, local(err)
}

// entriesOf returns the entries of messages, by their ids.
func (y *syncer) entriesOf(ctx context.Context, q db.Querier, messageIDs []string) (map[string][]*entry, error) {
	entries, err := y.selectEntries(ctx, q, isLinked+` AND message_id = ANY($1)`, messageIDs)
	byMessage := map[string][]*entry{}
	for _, e := range entries {
		byMessage[e.messageID] = append(byMessage[e.messageID], e)
	}
	return byMessage, err
}

func (e *entry) key() string { return db.RowKey(e.folderID, int(e.uid)) }

func (e *entry) isLive() bool { return e.goneAt == nil && e.folder != nil }

// queue gives an entry its turn. New mail goes by the rank of its folder, and then in the order of its
// arrival. History goes newest first, and within one second likewise.
func (e *entry) queue(as origin) {
	rank := int64(e.folder.rank())
	if as == arrival || !e.surveyed && (as == unwanted || e.folder.role == imap.Inbox) {
		e.turn = rank<<32 | int64(e.uid)
		return
	}
	e.turn = 1<<62 - e.arrived.Unix()<<20 + rank<<16 + int64(e.uid&0xffff)
}

// fingerprintOf returns what a message keeps when it is moved, copied or renumbered. IMAP keeps its time of arrival.
// Its Message-ID and size then spare a download, and without a Message-ID only its bytes tell it from a lookalike.
func (y *syncer) fingerprintOf(e *entry, identity string) string {
	return message.KeyOf(fmt.Appendf(nil, "%s %d %s", y.ID, e.arrived.Unix(), identity))
}

// twinAmong returns the entry that stands for the same message, among those with the same fingerprint, or nil.
// Two of a kind in one folder are two messages, and one that has left its folder is the likelier to be this one.
func (e *entry) twinAmong(alike []*entry) (twin *entry) {
	for _, candidate := range alike {
		isLive := func(other *entry) bool { return other.messageID == candidate.messageID && other.isLive() }
		switch {
		case !slices.ContainsFunc(alike, isLive):
			return candidate
		case !slices.ContainsFunc(alike, func(other *entry) bool { return isLive(other) && other.folder == e.folder }):
			twin = candidate
		}
	}
	return twin
}

// Prune forgets a batch of the entries that went long ago.
func (s *Service) Prune(ctx context.Context) (more bool, err error) {
	return s.DB.Prune(ctx, "mailbox_entries", "gone_at", `gone_at < (SELECT now FROM clock) - $1 ORDER BY gone_at`, goneKeptFor)
}
