// Package access authenticates API keys. An operation states the scope that it needs by taking a
// Caller, an Owner, a Reviewer or an Operator. An Identity converts to one of these only if its key
// has that scope.
package access

import (
	"cmp"
	"context"

	"github.com/postmeter/postmeter/internal/base/fault"
)

// Scope is what a key may reach.
type Scope string

// The scopes.
const (
	ScopeAccount Scope = "account"
	ScopeAgent   Scope = "agent"
	ScopeAdmin   Scope = "admin"
)

// Identity is an authenticated key of any scope.
type Identity struct {
	scope       Scope
	caller      Caller
	fingerprint Fingerprint
}

// Caller holds an account key or an agent key.
type Caller struct {
	KeyID      string
	AccountID  string
	AgentID    string // empty for an account key
	AgentEmail string
	Delegated  bool // whether an OAuth client holds it, under a grant
	ByModel    bool // whether the request is the call of an MCP tool
	// ReadsCapped is true if the account has a max_reads_minute.
	ReadsCapped bool

	actor      Actor
	isPerson   bool // see InMailProgram
	permission Permission
	secret     string
	madeBy     string // the key whose model made this one through MCP, if any
	suspended  bool   // whether the account was suspended when the key was checked
}

// Owner holds an account key.
type Owner struct{ Caller }

// Reviewer may decide on an account's held mail, and nothing else.
type Reviewer struct {
	AccountID string
	actor     Actor
	keyID     string
	model     string // the caller's Holder, if the request is the call of an MCP tool
	mailedTo  int64  // see MailedTo
}

// Actor returns who the identity is.
func (i Identity) Actor() Actor { return i.caller.actor }

// Self returns the caller of any account key or agent key, even one that may only review, so that it
// can be told what it is.
func (i Identity) Self() (Caller, error) {
	if i.scope != ScopeAccount && i.scope != ScopeAgent {
		return Caller{}, fault.Forbidden.New("the admin key works only under /admin/v1; use an account key here")
	}
	return i.caller, nil
}

// Caller returns the identity as a Caller. It refuses an operator key, and one that may only review.
func (i Identity) Caller() (Caller, error) {
	if i.caller.permission == Review {
		return Caller{}, fault.Forbidden.New("this key may only review held mail")
	}
	return i.Self()
}

// Reviewer returns the identity as a Reviewer. It refuses all but an account key.
func (i Identity) Reviewer() (Reviewer, error) {
	caller, selfErr := i.Self()
	owner, err := caller.Owner()
	return owner.Reviewer(), cmp.Or(selfErr, err)
}

// Reviewer returns the owner as a Reviewer.
func (o Owner) Reviewer() Reviewer {
	reviewer := Reviewer{AccountID: o.AccountID, actor: o.actor, keyID: o.KeyID}
	if o.ByModel {
		reviewer.model = o.Holder()
	}
	return reviewer
}

// NoticeReader returns the reviewer who has followed a link in a notice, which was mailed to one version of the owner's address.
func NoticeReader(ctx context.Context, accountID string, mailedTo int64) Reviewer {
	return Reviewer{AccountID: accountID, actor: Actor{Kind: ByNoticeLink, ClientAddress: ClientOf(ctx)}, mailedTo: mailedTo}
}

// MailedTo returns the version of the owner's address that got the reviewer's link, and whether they came by one.
func (r Reviewer) MailedTo() (version int64, byLink bool) {
	return r.mailedTo, r.actor.Kind == ByNoticeLink
}

// Owner returns the identity as an Owner. It refuses all but an account key.
func (i Identity) Owner() (Owner, error) {
	caller, err := i.Caller()
	if err != nil {
		return Owner{}, err
	}
	return caller.Owner()
}

// Owner returns the caller as an Owner. It refuses an agent key.
func (c Caller) Owner() (Owner, error) {
	if c.AgentID != "" {
		return Owner{}, fault.Forbidden.New("this needs an account key; an agent key reaches only its own agent's mail")
	}
	return Owner{c}, nil
}

// Scope returns the scope of the caller's key.
func (c Caller) Scope() Scope {
	if c.AgentID != "" {
		return ScopeAgent
	}
	return ScopeAccount
}

// Secret returns the caller's key, for encrypting what only that key may read again.
func (c Caller) Secret() string { return c.secret }

// ForModel returns the identity as a model uses it, through MCP. That only takes rights away, so a
// client may ask for it.
func (i Identity) ForModel() Identity {
	i.caller.ByModel = true
	return i
}

// IsAgent reports whether the caller is known not to be a person: it has an agent key, or is a model.
func (c Caller) IsAgent() bool { return c.AgentID != "" && !c.isPerson || c.ByModel }

// InMailProgram returns the caller as it counts by IMAP and submission. A member makes an agent key for their own mail program.
func (c Caller) InMailProgram() Caller {
	c.isPerson = c.Actor().Member != ""
	return c
}

// Holder names who holds the caller's key. It is the key's id, except that a key which a model made
// through MCP counts as the one that it was made with.
func (c Caller) Holder() string { return cmp.Or(c.madeBy, c.KeyID) }

// Model returns the Holder of the reviewer's key, and whether the reviewer is a model.
func (r Reviewer) Model() (holder string, isModel bool) { return r.model, r.model != "" }
