package folder

import (
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

// maxFolders is how many an agent may make.
const maxFolders = 500

// MaxNameLength is the maxLength of a FolderRequest's name, for an edge that has no schema.
const MaxNameLength = 200

// Service holds the operations on folders.
type Service struct {
	DB     *db.DB
	Ledger *ledger.Ledger
	Scans  *fair.Queue
}

// FolderRequest makes or renames a folder.
type FolderRequest struct { //nolint:revive // it is the name of a schema in the API
	Name string `json:"name" maxLength:"200" doc:"Its path, such as Clients/Acme."`
}

// Names returns an agent's folders without their counts, which take a read of all its mail's index.
func (s *Service) Names(ctx context.Context, a agent.Agent) (Folders, error) {
	return Of(ctx, s.DB, a.ID)
}

// List returns all of an agent's folders.
func (s *Service) List(ctx context.Context, caller access.Caller, email string) (Folders, error) {
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return nil, err
	}
	all, err := Of(ctx, s.DB, a.ID)
	if err != nil {
		return nil, err
	}
	// The box of mail at home tells its folder, so both halves read only their index.
	return all, s.Scans.Scanner(s.DB, a.AccountID).Query(ctx, func(row db.Row) error {
		var id, box string
		var count int
		err := row.Scan(&id, &box, &count)
		if f := all.named(id); f != nil && box != "hidden" {
			f.Messages += count
			if box == "unread" {
				f.Unread = count
			}
		}
		return err
	}, `SELECT CASE box WHEN 'outbound' THEN 'sent' ELSE 'inbox' END, box, COUNT(*) FROM messages WHERE agent_id = $1 AND `+AtHome+` GROUP BY box
		UNION ALL SELECT folder, box, COUNT(*) FROM messages WHERE agent_id = $1 AND `+Filed+` GROUP BY folder, box`, a.ID)
}

func (s *Service) change(ctx context.Context, caller access.Caller, email string, apply func(context.Context, *db.Tx, agent.Agent, Folders) error) error {
	return s.Ledger.ForAccount(ctx, caller.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		a, err := agent.Resolve(ctx, tx.Tx, caller, email)
		if err != nil {
			return err
		}
		if err := RequireOrganize(a); err != nil {
			return err
		}
		all, err := Of(ctx, tx.Tx, a.ID)
		if err != nil {
			return err
		}
		tx.Signal(agent.Topic(a.ID))
		return apply(ctx, tx.Tx, a, all)
	})
}

// Create makes a folder.
func (s *Service) Create(ctx context.Context, caller access.Caller, email string, request FolderRequest) (made Folder, err error) {
	name := tidy(request.Name)
	err = s.change(ctx, caller, email, func(_ context.Context, tx *db.Tx, a agent.Agent, all Folders) error {
		if err := all.checkFree(name, ""); err != nil {
			return err
		}
		if len(all)-len(standard) >= maxFolders {
			return fault.Conflict.New("an agent can make %d folders", maxFolders)
		}
		if made = all.add(tx, a.ID, name); a.Connected {
			tx.Exec(`INSERT INTO unsynced (id, agent_id, was, wanted, only_here) VALUES ($1, $2, '{}', '{}', FALSE)`, made.ID, a.ID)
		}
		return nil
	})
	return made, err
}

// made returns a folder that can be renamed or deleted.
func (all Folders) made(a agent.Agent, folderID string) (*Folder, error) {
	switch f := all.named(folderID); {
	case f == nil:
		return nil, fault.NotFound.New("no such folder")
	case a.Connected: // The folder may hold mail that was never imported.
		return nil, fault.Conflict.New("a mailbox's folders are renamed and deleted in a mail program, and then follow here")
	case f.ID.IsStandard():
		return nil, fault.Conflict.New("every agent has the folder %s, so it cannot be renamed or deleted", f.Name)
	default:
		return f, nil
	}
}

// Rename gives a folder a new path, and those below it with it.
func (s *Service) Rename(ctx context.Context, caller access.Caller, email, folderID string, request FolderRequest) (Folder, error) {
	name := tidy(request.Name)
	err := s.change(ctx, caller, email, func(_ context.Context, tx *db.Tx, a agent.Agent, all Folders) error {
		f, err := all.made(a, folderID)
		if err != nil {
			return err
		}
		if strings.HasPrefix(strings.ToLower(name), strings.ToLower(f.Name)+"/") {
			return fault.Invalid("body.name", "a folder cannot be moved into itself")
		}
		depth := strings.Count(f.Name, "/") + 1
		for _, other := range all {
			steps := strings.Split(other.Name, "/")
			if len(steps) < depth || !strings.EqualFold(strings.Join(steps[:depth], "/"), f.Name) {
				continue
			}
			path := strings.Join(append([]string{name}, steps[depth:]...), "/")
			if err := all.checkFree(path, other.ID); err != nil {
				return err
			}
			tx.Exec(`UPDATE folders SET name = $3 WHERE agent_id = $1 AND id = $2`, a.ID, other.ID, path)
		}
		folderID = string(f.ID)
		return nil
	})
	if err != nil {
		return Folder{}, err
	}
	all, err := s.List(ctx, caller, email)
	if f := all.named(folderID); f != nil {
		return *f, err
	}
	return Folder{ID: ID(folderID), Name: name}, err // it has been deleted since
}

// Delete removes an empty folder. What the trash holds of it is restored to the inbox, or to Sent.
func (s *Service) Delete(ctx context.Context, caller access.Caller, email, folderID string) error {
	return s.change(ctx, caller, email, func(ctx context.Context, tx *db.Tx, a agent.Agent, all Folders) error {
		f, err := all.made(a, folderID)
		if err != nil {
			return err
		}
		hasMail, err := db.Exists(ctx, tx, `messages WHERE agent_id = $1 AND folder = $2 AND `+Filed, a.ID, f.ID)
		if hasMail {
			return fault.Conflict.New("the folder %q is not empty; move or delete its mail first", f.Name)
		}
		tx.Exec(`DELETE FROM folders WHERE agent_id = $1 AND id = $2`, a.ID, f.ID)
		return err
	})
}

// Prune deletes a batch of old records of removals.
func (s *Service) Prune(ctx context.Context) (more bool, err error) {
	return s.DB.Prune(ctx, "removals", "removed_at", `removed_at < (SELECT now FROM clock) - $1 ORDER BY removed_at`, removalsKeptFor)
}
