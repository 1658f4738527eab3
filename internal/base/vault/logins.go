package vault

import (
	"context"
	"errors"
	"strings"

	"github.com/postmeter/postmeter/internal/db"
)

var (
	// ErrKeyFileLost says that a login was sealed with a key file which the data folder does not have.
	ErrKeyFileLost = errors.New("the key file " + KeyFile + " that encrypted the login is lost")
	// ErrLoginsNeedKey keeps a PostgreSQL that holds logins from having its encryption turned off.
	ErrLoginsNeedKey = errors.New("mailbox logins are always encrypted, which on PostgreSQL takes --secret-key; " +
		"keep that key, or disconnect every mailbox first")
)

// EncryptsLogins is false only on PostgreSQL without --secret-key, whose servers have no folder in common for a key file.
func (v *Vault) EncryptsLogins() bool { return v.current.id != "" || v.dir != "" }

// SealLogin is Seal for a mailbox's login, which the key file encrypts if there is no --secret-key.
func (v *Vault) SealLogin(ctx context.Context, tx *db.Tx, login string) (string, error) {
	sealed, err := v.Seal(ctx, tx, login)
	if err != nil || v.current.id != "" {
		return sealed, err
	}
	k, err := v.loginKey()
	return k.seal(login), err
}

func (v *Vault) loginKey() (key, error) {
	if v.current.id != "" || v.dir == "" {
		return v.current, nil
	}
	return ensureKeyFile(v.dir)
}

func needsKeyFile(stored string) bool { return strings.HasPrefix(keyIDOf(stored), fileKeyMark) }

func (v *Vault) openWithKeyFile(stored string) (string, error) {
	k, err := readKeyFile(v.dir)
	if err != nil || k.id != keyIDOf(stored) {
		return "", errors.Join(ErrKeyFileLost, err)
	}
	return k.open(stored)
}

// Logins counts the stored logins by what protects them. It leaves out those whose key file is lost.
type Logins struct {
	Clear, UnderKeyFile, UnderSecretKey int
}

// CountLogins looks at a database whose key file, if it can have one, is in dir.
func CountLogins(ctx context.Context, q db.Querier, dir string) (counts Logins, err error) {
	inFolder, _ := readKeyFile(dir) // one that cannot be read is as good as lost
	err = q.Query(ctx, func(row db.Row) error {
		var stored string
		err := row.Scan(&stored)
		switch keyID := keyIDOf(stored); {
		case keyID == "":
			counts.Clear++
		case !needsKeyFile(stored):
			counts.UnderSecretKey++
		case keyID == inFolder.id:
			counts.UnderKeyFile++
		}
		return err
	}, `SELECT login FROM mailboxes WHERE login <> ''`)
	return counts, err
}

// loginsLag reports whether some logins are less protected than this server's settings allow.
func (v *Vault) loginsLag(ctx context.Context) (bool, error) {
	if !v.EncryptsLogins() {
		return false, nil
	}
	counts, err := CountLogins(ctx, v.db, v.dir)
	return counts.Clear > 0 || v.current.id != "" && counts.UnderKeyFile > 0, err
}

// checkLoginsKeepAKey refuses settings under which Rekey would put logins in the clear.
func (v *Vault) checkLoginsKeepAKey(ctx context.Context) error {
	if v.EncryptsLogins() || v.old.id == "" {
		return nil
	}
	counts, err := CountLogins(ctx, v.db, v.dir)
	if err == nil && counts.UnderSecretKey > 0 {
		return ErrLoginsNeedKey
	}
	return err
}
