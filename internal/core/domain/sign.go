package domain

import (
	"context"
	"slices"
	"sync"

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/auth"
)

const maxCachedKeys = 1024

// SigningKeyOfAgent is SQL for the id of the key that signs messages.agent_id's mail; empty if none does.
const SigningKeyOfAgent = `COALESCE((SELECT k.id FROM agents a JOIN dkim_keys k ON k.domain = a.registered_domain
	AND k.account_id IN ('', a.account_id) AND k.status = 'verified' WHERE a.id = messages.agent_id LIMIT 1), '')`

type signer struct {
	key              *auth.Key
	domain, selector string
}

// signerCache holds parsed keys, which never change.
type signerCache struct {
	mu   sync.Mutex
	byID map[string]signer
}

func (c *signerCache) get(ctx context.Context, q db.Querier, keyID string) (signer, error) {
	c.mu.Lock()
	cached, ok := c.byID[keyID]
	c.mu.Unlock()
	if ok {
		return cached, nil
	}
	loaded, err := db.One(ctx, q, func(row db.Row) (s signer, err error) {
		var private []byte
		if err = row.Scan(&s.domain, &s.selector, &private); err == nil {
			s.key, err = auth.ParseKey(private)
		}
		return s, err
	}, `SELECT domain, selector, private_key FROM dkim_keys WHERE id = $1`, keyID)
	if err != nil {
		return signer{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil || len(c.byID) >= maxCachedKeys {
		c.byID = map[string]signer{}
	}
	c.byID[keyID] = loaded
	return loaded, nil
}

// Sign returns a message with the signature of a key in front. Without a key it is unchanged.
func (s *Service) Sign(ctx context.Context, keyID string, raw []byte) ([]byte, error) {
	if keyID == "" {
		return raw, nil
	}
	signer, err := s.signers.get(ctx, s.DB, keyID)
	if err != nil {
		return nil, err
	}
	header, err := signer.key.Sign(raw, signer.domain, signer.selector)
	return slices.Concat(header, raw), err
}

// SignAsServer signs the server's own mail with the shared domain's key, if that is in DNS.
func (s *Service) SignAsServer(ctx context.Context, raw []byte) ([]byte, error) {
	var keyID string
	err := s.DB.Query(ctx, func(row db.Row) error { return row.Scan(&keyID) },
		`SELECT id FROM dkim_keys WHERE domain = $1 AND account_id = '' AND status = $2`, s.SharedDomain, sendingVerified)
	if err != nil {
		return nil, err
	}
	return s.Sign(ctx, keyID, raw)
}

// SigningKeyOf returns SQL for the id of the key that signs an agent's mail; empty if none does.
func SigningKeyOf(agentID string) string {
	return `COALESCE((SELECT k.id FROM agents a JOIN dkim_keys k ON k.domain = a.registered_domain
		AND k.account_id IN ('', a.account_id) AND k.status = 'verified' WHERE a.id = ` + agentID + ` LIMIT 1), '')`
}

var signingKeyByAgent = db.KeyedRead[string]{
	SQL: `SELECT id, ` + SigningKeyOf("agents.id") + ` FROM agents WHERE id = ANY($1)`,
	Scan: func(row db.Row) (agentID, keyID string, err error) {
		err = row.Scan(&agentID, &keyID)
		return agentID, keyID, err
	},
}

// LoadSigningKey queues the read of that id.
func LoadSigningKey(tx *db.Tx, agentID string) *string {
	return db.Shared(tx, "signing key of "+agentID, func(keyID *string) { signingKeyByAgent.Load(tx, agentID, keyID) })
}
