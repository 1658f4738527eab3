package contact

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// UndoneImport answers the undoing of an import.
type UndoneImport struct {
	Deleted            bool   `json:"deleted"`
	BatchID            string `json:"batch_id"`
	ContactsDeleted    int    `json:"contacts_deleted"`
	ContactsRetained   int    `json:"contacts_retained" doc:"Those that it made, and that have since been edited, written to or otherwise enrolled."`
	EngagementsDeleted int    `json:"engagements_deleted" doc:"Outreach records."`
}

func orNoImport(err error) error {
	if errors.Is(err, db.ErrNoRows) {
		return fault.ImportBatchNotFound.New("no such import; it may have been undone already")
	}
	return err
}

// Undo removes the contacts and outreach records that an import made, and that nothing has touched since.
func (s *Service) Undo(ctx context.Context, owner access.Owner, batchID string) (undone UndoneImport, err error) {
	mailed, err := s.mailedSince(ctx, owner.AccountID, batchID)
	if err != nil {
		return undone, orNoImport(err)
	}
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		const ofImport = `import_id <> '' AND import_id = $1`
		undone = UndoneImport{Deleted: true, BatchID: batchID}
		_, err := db.One(ctx, tx.Tx, db.Column[int], `DELETE FROM contact_imports WHERE account_id = $1 AND id = $2 RETURNING 1`, owner.AccountID, batchID)
		if err != nil {
			return orNoImport(err)
		}
		tx.Load(func(db.Row) error {
			undone.EngagementsDeleted++
			return nil
		}, `DELETE FROM outreach WHERE `+ofImport+` AND NOT (address = ANY($2)) RETURNING 1`, batchID, mailed)
		type made struct {
			Address string
			InUse   bool
		}
		isEnrolled := db.ExistsByIndex(`outreach WHERE outreach.account_id = contacts.account_id AND outreach.address = contacts.address`)
		contacts, err := db.All(ctx, tx.Tx, db.Fields[made], `SELECT address, edited OR `+isEnrolled+` FROM contacts WHERE `+ofImport, batchID)
		if err != nil {
			return err
		}
		unused := []string{}
		for _, c := range contacts {
			if !c.InUse && !slices.Contains(mailed, c.Address) {
				unused = append(unused, c.Address)
			}
		}
		undone.ContactsRetained = len(contacts) - len(unused)
		undone.ContactsDeleted, err = Erase(ctx, tx, owner.AccountID, unused...)
		return err
	})
	return undone, err
}

// mailedSince returns the addresses of an import that a later send names, whether or not that has left. It reads
// all those sends, and so holds no lock.
func (s *Service) mailedSince(ctx context.Context, accountID, batchID string) ([]string, error) {
	since, err := db.One(ctx, s.DB, db.Column[time.Time], `SELECT created_at FROM contact_imports WHERE account_id = $1 AND id = $2`, accountID, batchID)
	if err != nil {
		return nil, err
	}
	unmailed, err := db.All(ctx, s.DB, db.Column[string], `SELECT address FROM contacts WHERE import_id <> '' AND import_id = $1
		UNION SELECT address FROM outreach WHERE import_id <> '' AND import_id = $1`, batchID)
	isUnmailed := map[string]bool{}
	for _, key := range unmailed {
		isUnmailed[key] = true
	}
	mailed := []string{}
	note := func(row db.Row) error {
		to, err := db.Column[string](row)
		if key := address.Key(to); isUnmailed[key] {
			mailed, isUnmailed[key] = append(mailed, key), false
		}
		return err
	}
	for _, shelf := range folder.Shelves {
		if err == nil {
			err = s.Scans.Scanner(s.DB, accountID).Query(ctx, note, `SELECT DISTINCT address FROM recipients WHERE message_id = ANY(ARRAY(
				SELECT id FROM messages WHERE agent_id = ANY(ARRAY(SELECT id FROM agents WHERE account_id = $1))
					AND `+shelf+` AND box = 'outbound' AND created_at >= $2))`, accountID, since)
		}
	}
	return mailed, err
}
