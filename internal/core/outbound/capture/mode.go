package capture

import (
	"cmp"
	"context"
	"errors"

	"github.com/postmeter/postmeter/internal/db"
)

// Mode is what a database's servers do with mail to the outside.
//
// A server that captures must not run on a live database, or on a copy of one. It would swallow real mail and notices,
// and would still call real webhooks and purge a real bucket. So it refuses to start there.
type Mode string

// The modes.
const (
	// Unconnected is that of a server with no relay, which binds its database only while it runs.
	Unconnected Mode = ""
	Capturing   Mode = "capture"
	Live        Mode = "live"
)

// unconnectedServers is the name under which those attend. A mailbox could be connected through one at any time.
const unconnectedServers = "postmeter without a relay"

// The refusals to start.
var (
	ErrInUse = errors.New("a server that does not capture is running on this database; stop it, or give capture:// a new --database-url")
	ErrLive  = errors.New("this database is, or was copied from, that of a server which may send real mail, so nothing is captured in it; " +
		"give capture:// a new --data or --database-url")
	ErrSharedCapture = errors.New("this database is for capturing mail, and another server may be doing so; " +
		"start with --relay capture://, or give a live server a new --database-url")
	ErrMailboxCaptured = errors.New("this database is for capturing mail, and its connected mailboxes would begin to send for real; " +
		"start with --relay capture:// and disconnect them, or give a live server a new --data")
)

// Check returns why a server cannot start in a mode, if it cannot. isShared says that other servers may have the database open.
func Check(ctx context.Context, q db.Querier, wanted Mode, isShared bool) error {
	was, err := db.One(ctx, q, db.Column[Mode], `SELECT COALESCE(MIN(mode), '') FROM sending_mode`)
	if err != nil || (was == Capturing) == (wanted == Capturing) {
		return err
	}
	if wanted == Capturing && was == Unconnected && isShared {
		if isInUse, err := db.IsAttended(ctx, q, unconnectedServers); err != nil || isInUse {
			return cmp.Or(err, ErrInUse)
		}
	}
	hasMailbox, err := db.One(ctx, q, db.Column[bool], `SELECT EXISTS (SELECT 1 FROM mailboxes WHERE login <> '')`)
	switch {
	case err != nil:
		return err
	case wanted == Capturing && (was == Live || hasMailbox):
		return ErrLive
	case was == Capturing && isShared:
		return ErrSharedCapture
	case hasMailbox:
		return ErrMailboxCaptured
	}
	return nil
}

// Claim is Check for a server that is starting, and records its mode. A database that has been live stays so.
// Unless it is refused, the server calls leave when it has stopped.
func Claim(ctx context.Context, database *db.DB, wanted Mode, isShared bool) (leave func(), err error) {
	leave = func() {}
	if wanted == Unconnected {
		if leave, err = database.Attend(ctx, unconnectedServers); err != nil {
			return nil, err
		}
	}
	err = database.Write(ctx, func(tx *db.Tx) error {
		tx.LockName("sending mode")
		if err := Check(ctx, tx, wanted, isShared); err != nil {
			return err
		}
		if wanted != Capturing {
			tx.Exec(`DELETE FROM sending_mode WHERE mode = $1`, Capturing)
		}
		if wanted != Unconnected {
			tx.Exec(`INSERT INTO sending_mode (mode) VALUES ($1) ON CONFLICT DO NOTHING`, wanted)
		}
		return nil
	})
	if err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}
