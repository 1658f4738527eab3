package mailbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
)

// draftCopy is one revision of a draft in a mailbox's Drafts folder. IMAP cannot edit a message, so each
// revision is added and the one before it removed. Its row is written first, so that a failure strands no copy.
type draftCopy struct {
	draftID          string
	revision         int64
	uidValidity, uid uint32
	refused          bool
	// latest is the draft's revision here, and 0 once it has been sent or deleted.
	latest int64
}

// unfiledDrafts is the FROM and WHERE for the drafts of agent $1 whose latest revision has no row.
var unfiledDrafts = `drafts WHERE agent_id = $1 AND NOT ` + db.ExistsByIndex(`mailbox_drafts
	WHERE mailbox_id = $1 AND draft_id = drafts.id AND mailbox_drafts.revision = drafts.revision`)

// LeaveDraft has the mailbox keep its copy of a draft that is being deleted here.
func LeaveDraft(tx *db.Tx, agentID, draftID string) {
	tx.Exec(`DELETE FROM mailbox_drafts WHERE mailbox_id = $1 AND draft_id = $2`, agentID, draftID)
}

func (c draftCopy) isDue() bool { return c.revision != c.latest || c.uid == 0 && !c.refused }

func (y *syncer) messageIDOf(c draftCopy) string {
	return fmt.Sprintf("%s.%d@%s", c.draftID, c.revision, y.agent.Domain)
}

// syncDrafts keeps the agent's drafts in the mailbox's Drafts folder. It touches nothing else there.
func (y *syncer) syncDrafts(ctx context.Context) (bool, error) {
	if !y.agent.Organize || y.Captures || time.Now().Before(y.draftsAt) {
		return false, nil
	}
	copies, err := y.draftCopies(ctx)
	due := slices.ContainsFunc(copies, draftCopy.isDue)
	if err != nil || !due && (!y.isFresh || len(copies) == 0) {
		return false, err
	}
	var state imap.State
	var snapshot imap.Snapshot
	path, err := y.pathOf(ctx, imap.Drafts)
	if err == nil {
		state, err = y.session.Select(path)
	}
	if err == nil {
		snapshot, err = y.session.Snapshot(state, 1)
	}
	if _, refused := imap.Refusal(err); refused {
		y.draftsAt = time.Now().Add(pushRetryWait)
		return false, nil
	}
	for worked := 0; len(copies) > 0 && err == nil && worked < fileBatch; {
		count := 1
		for count < len(copies) && copies[count].draftID == copies[0].draftID {
			count++
		}
		if slices.ContainsFunc(copies[:count], draftCopy.isDue) {
			worked++
		}
		err, copies = y.syncDraft(ctx, state, snapshot.Live, copies[:count]), copies[count:]
	}
	if _, refused := imap.Refusal(err); refused {
		y.draftsAt, err = time.Now().Add(pushRetryWait), nil
	}
	return due, err
}

// draftCopies gives each draft's latest revision a row, and returns the rows by draft, the oldest revision first.
func (y *syncer) draftCopies(ctx context.Context) ([]draftCopy, error) {
	unfiled, err := db.Exists(ctx, y.DB, unfiledDrafts, y.ID)
	if err == nil && unfiled {
		err = y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
			tx.Exec(`INSERT INTO mailbox_drafts (mailbox_id, draft_id, revision) SELECT agent_id, id, revision FROM `+unfiledDrafts, y.ID)
			return nil
		})
	}
	if err != nil {
		return nil, local(err)
	}
	copies, err := db.All(ctx, y.DB, func(row db.Row) (c draftCopy, err error) {
		err = row.Scan(&c.draftID, &c.revision, &c.uidValidity, &c.uid, &c.refused, &c.latest)
		return c, err
	}, `SELECT draft_id, revision, uid_validity, uid, refused, COALESCE((SELECT revision FROM drafts WHERE id = draft_id), 0)
		FROM mailbox_drafts WHERE mailbox_id = $1 ORDER BY draft_id, revision`, y.ID)
	return copies, local(err)
}

// syncDraft brings one draft into line. If the newest copy that was there has gone, the mailbox's
// owner has sent, deleted or edited it, and so the draft goes here too.
func (y *syncer) syncDraft(ctx context.Context, state imap.State, live imap.UIDs, copies []draftCopy) (err error) {
	isTaken := false
	for i := range copies {
		c := &copies[i]
		wasThere := c.uid != 0
		if c.uidValidity != state.UIDValidity && !c.refused {
			if c.uid, err = y.session.FirstNamed(y.messageIDOf(*c)); err != nil {
				return err
			}
		}
		if !live.Has(c.uid) {
			c.uid = 0
		}
		if wasThere || c.uid != 0 {
			isTaken = c.uid == 0
		}
	}
	last := &copies[len(copies)-1]
	switch {
	case isTaken && last.latest != 0:
		return y.write(ctx, func(ctx context.Context, tx *ledger.Tx) error { return draft.Discard(ctx, tx, y.agent, last.draftID) })
	case last.revision < last.latest:
		return nil // it has just been edited, and the next round has its row
	case last.revision == last.latest:
		if err := y.fileDraft(ctx, state, last); err != nil {
			return err
		}
		copies = copies[:len(copies)-1]
	}
	for _, old := range copies {
		if old.uid != 0 {
			if err := y.session.Remove([]uint32{old.uid}); err != nil {
				return err
			}
		}
		// The row of a copy that we have removed must not outlast the newer one's record.
		err := y.DB.Exec(ctx, `DELETE FROM mailbox_drafts WHERE mailbox_id = $1 AND draft_id = $2 AND revision = $3`, y.ID, old.draftID, old.revision)
		if err != nil {
			return local(err)
		}
	}
	return nil
}

// fileDraft makes sure that a draft's latest revision is in the selected folder, and that its row says where.
func (y *syncer) fileDraft(ctx context.Context, state imap.State, c *draftCopy) error {
	if c.refused || c.uid != 0 && c.uidValidity == state.UIDValidity {
		return nil
	}
	raw, err := y.Drafts.Written(ctx, y.agent, c.draftID, y.messageIDOf(*c))
	reason := "the server does not show it"
	switch {
	case fault.IsRefusal(err):
		reason = fault.From(err).Message
	case err != nil:
		return local(err)
	case !y.lease.Valid():
		return errNotOurs
	default:
		c.uid, err = y.session.Add(raw, y.messageIDOf(*c), true)
		words, refused := imap.Refusal(err)
		if err != nil && (!refused || imap.IsTemporary(err)) {
			return err
		}
		reason = cmp.Or(words, reason)
	}
	return y.write(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		tx.Exec(`UPDATE mailbox_drafts SET uid_validity = $4, uid = $5, refused = $6 WHERE mailbox_id = $1 AND draft_id = $2 AND revision = $3`,
			y.ID, c.draftID, c.revision, state.UIDValidity, c.uid, c.uid == 0)
		if c.uid == 0 && !fault.NotFound.Is(err) {
			return y.reportRefused(ctx, tx, []string{c.draftID}, reason)
		}
		return nil
	})
}
