package access

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
)

// ActorKind is the way by which somebody acts.
type ActorKind string

// The kinds.
const (
	ByOperator   ActorKind = "operator"     // an operator key
	ByKey        ActorKind = "key"          // an account key or an agent key
	ByMember     ActorKind = "member"       // a member who has signed in
	ByApp        ActorKind = "app"          // an OAuth grant
	BySignInLink ActorKind = "sign_in_link" // a console sign-in that an operator key minted
	ByNoticeLink ActorKind = "notice_link"  // a link that was mailed to the owner
	ByStranger   ActorKind = "stranger"     // somebody who could not sign in
	ByServer     ActorKind = "server"       // a rule, a timer or a flag
)

// Actor is who does something, as the log of changes names them. The zero Actor is the server itself.
type Actor struct {
	Kind          ActorKind `json:"kind" enum:"operator,key,member,app,sign_in_link,notice_link,stranger,server"`
	KeyID         string    `json:"key_id,omitempty" doc:"An account is not told which of the operator's keys it was."`
	KeyName       string    `json:"key_name,omitempty"`
	Member        string    `json:"member,omitempty" doc:"The member who acted, or who made the key or connected the app."`
	ClientAddress string    `json:"client_address,omitempty" doc:"The IP address that the request came from."`
}

// String names the actor for a person.
func (a Actor) String() string {
	who := map[ActorKind]string{
		ByOperator: "the operator", ByKey: "a key", ByApp: "a connected app",
		BySignInLink: "a sign-in link", ByNoticeLink: "the link in a notice", ByStranger: "somebody",
	}[a.Kind]
	switch {
	case a.Kind == ByMember:
		return a.Member
	case a.Member != "":
		who += " of " + a.Member
	}
	if name := cmp.Or(a.KeyName, a.KeyID); name != "" {
		return who + " (" + name + ")"
	}
	return cmp.Or(who, "the server")
}

// Actor returns who the caller is.
func (c Caller) Actor() Actor { return c.actor }

// Actor returns which operator key this is.
func (o Operator) Actor() Actor { return o.actor }

// Actor returns who the reviewer is.
func (r Reviewer) Actor() Actor { return r.actor }

// MemberPrefix begins the id of the key through which a member acts.
const MemberPrefix = "member"

// Self returns the member's address if they act in person, and not through a key that they made.
func (a Actor) Self() string {
	if a.Kind != ByMember {
		return ""
	}
	return a.Member
}

// AsAssignee returns a member who reviews as an Owner, with their own permission. It is only for listing
// the threads that are assigned to them, and for what handover.Service.AsAssignee has checked.
func (r Reviewer) AsAssignee() Owner {
	return Owner{Caller{KeyID: r.keyID, AccountID: r.AccountID, actor: r.actor, permission: Review}}
}

// RequireStillAdmin checks a member's right again under their account's lock, so that nothing which they make outlasts their removal.
func (o Owner) RequireStillAdmin(ctx context.Context, tx *db.Tx) error {
	if o.actor.Member == "" {
		return nil
	}
	still, err := db.Exists(ctx, tx, `api_keys WHERE id = $1 AND revoked_at IS NULL AND permission = 'full'`, o.KeyID)
	if !still {
		return cmp.Or(err, error(fault.Forbidden.New("%s is no longer an admin of this account", o.actor.Member)))
	}
	return nil
}

type clientKey struct{}

// WithClient says where a request came from, for the actors that are authenticated under it.
func WithClient(ctx context.Context, client netip.Addr) context.Context {
	return context.WithValue(ctx, clientKey{}, client)
}

// ClientOf returns that address, or "" if it is not known.
func ClientOf(ctx context.Context) string {
	if client, _ := ctx.Value(clientKey{}).(netip.Addr); client.IsValid() {
		return client.String()
	}
	return ""
}
