package domain

import "github.com/postmeter/postmeter/internal/db"

// SigningKeyOf returns SQL for the id of the key that signs an agent's mail; empty if none does.
func SigningKeyOf(agentID string) string {
	return `COALESCE((SELECT k.id FROM agents a JOIN dkim_keys k ON k.domain = a.registered_domain
		AND k.account_id IN ('', a.account_id) AND k.status = 'verified' WHERE a.id = ` + agentID + ` LIMIT 1), '')`
}

// LoadSigningKey queues the read of that id.
func LoadSigningKey(tx *db.Tx, agentID string) *string {
	return db.Shared(tx, "signing key of "+agentID, func(keyID *string) {
		tx.Load(func(row db.Row) error { return row.Scan(keyID) }, `SELECT `+SigningKeyOf("$1"), agentID)
	})
}
