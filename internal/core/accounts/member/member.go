// Package member keeps the people who work in an account under their own names.
//
// A member acts through a row of api_keys that has no secret and whose permission is their role. Their sign-ins
// stand on that row, and the keys and grants that they make carry their address, so one transaction ends them all.
package member

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/session"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// Service holds the operations on members.
type Service struct {
	DB       *db.DB
	Ledger   *ledger.Ledger
	Sessions *session.Service
	// Mail writes to people whose addresses may be strangers'.
	Mail *account.Confirmer
	// Unassign takes their threads from a member.
	Unassign func(tx *ledger.Tx, memberID string)
}

// Role is what a member may do.
type Role string

// The roles.
const (
	Admin    Role = "admin"
	Reviewer Role = "reviewer"
	Reader   Role = "reader"
)

var permissions = map[Role]access.Permission{Admin: access.Full, Reviewer: access.Review, Reader: access.Read}

// Member is a person in an account.
type Member struct {
	Email     string     `json:"email"`
	Role      Role       `json:"role" enum:"admin,reviewer,reader"`
	CreatedAt time.Time  `json:"created_at"`
	JoinedAt  *time.Time `json:"joined_at" doc:"When they first signed in. Until then they are mailed only fixed words."`
	ID        string     `json:"-"`
	AccountID string     `json:"-"`
}

const selectMembers = `SELECT email, (SELECT CASE permission WHEN 'full' THEN 'admin' WHEN 'review' THEN 'reviewer' ELSE 'reader' END
	FROM api_keys WHERE api_keys.id = members.id), created_at, joined_at, id, account_id FROM members WHERE `

// Find returns one of an account's members, by their address as it was typed.
func Find(ctx context.Context, q db.Querier, accountID, typed string) (Member, error) {
	email, _ := account.NormaliseEmail(typed) // What is no address is no member's.
	m, err := db.One(ctx, q, db.Fields[Member], selectMembers+`email = $1 AND `+db.Unindexed("account_id")+` = $2`, email, accountID)
	return m, fault.OrNotFound(err, "member")
}

// List returns the account's members, newest first.
func (s *Service) List(ctx context.Context, owner access.Owner, request page.Request) (page.Page[Member], error) {
	return page.Newest(ctx, s.DB, request, db.Fields[Member], "created_at", "id", selectMembers+`account_id = $1`, owner.AccountID)
}

// UpdateMemberRequest gives a member a role.
type UpdateMemberRequest struct {
	Role Role `json:"role" enum:"admin,reviewer,reader" doc:"An admin may do everything, a reviewer decide on held mail and answer their own threads, and a reader change nothing."`
}

// CreateMemberRequest describes a new member.
type CreateMemberRequest struct {
	Email string `json:"email" maxLength:"320" doc:"It is mailed an invitation."`
	UpdateMemberRequest
}

// manage runs a change of members under the account's lock. A connected app or a model may not make one, since
// a member would outlive its access.
func (s *Service) manage(ctx context.Context, owner access.Owner, apply func(context.Context, *ledger.Tx) error) error {
	if owner.Delegated || owner.ByModel {
		return fault.Forbidden.New("only a person or an account key can change members")
	}
	return s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		if err := owner.RequireStillAdmin(ctx, tx.Tx); err != nil {
			return err
		}
		return apply(ctx, tx)
	})
}

func record(tx *ledger.Tx, owner access.Owner, action change.Action, email string, before, after *UpdateMemberRequest) {
	change.RecordIfDifferent(tx.Tx, tx.Now, change.Entry{By: owner.Actor(), Action: action, AccountID: owner.AccountID, Subject: email, Before: before, After: after})
}

// Create adds a member, and has them invited.
func (s *Service) Create(ctx context.Context, owner access.Owner, request CreateMemberRequest) (m Member, err error) {
	email, err := account.NormaliseEmail(request.Email)
	if err != nil {
		return m, fault.Invalid("body.email", "%v", err)
	}
	if address.DomainOf(email) == s.Mail.Agents.SharedDomain {
		return m, fault.Invalid("body.email", "that is an agent's address, or could become one; give the person's own")
	}
	err = s.manage(ctx, owner, func(ctx context.Context, tx *ledger.Tx) error {
		if _, err := Find(ctx, tx.Tx, owner.AccountID, email); err == nil {
			return fault.Conflict.New("%s is a member already", email)
		} else if !fault.NotFound.Is(err) {
			return err
		}
		if err := tx.Book.Take(owner.AccountID, ledger.Members, 1); err != nil {
			return err
		}
		m = Member{Email: email, Role: request.Role, CreatedAt: tx.Now, ID: id.New(access.MemberPrefix), AccountID: owner.AccountID}
		// Its id stands in for the hash, and no text hashes to an id.
		tx.Exec(`INSERT INTO api_keys (id, hash, prefix, scope, account_id, name, created_at, delegated, permission, member)
			VALUES ($1, $1, '', $2, $3, '', $4, TRUE, $5, $6)`, m.ID, access.ScopeAccount, m.AccountID, tx.Now, permissions[m.Role], email)
		tx.Exec(`INSERT INTO members (id, account_id, email, created_at, link_asked_at, link_due_at) VALUES ($1, $2, $3, $4, $4, $4)`,
			m.ID, m.AccountID, email, tx.Now)
		tx.Signal(LinksTopic)
		record(tx, owner, change.MemberAdded, email, nil, &request.UpdateMemberRequest)
		return nil
	})
	return m, err
}

// Update changes a member's role, in their sign-ins too. One who stops being an admin loses the keys and grants that they made.
func (s *Service) Update(ctx context.Context, owner access.Owner, email string, request UpdateMemberRequest) (m Member, err error) {
	err = s.manage(ctx, owner, func(ctx context.Context, tx *ledger.Tx) error {
		if m, err = Find(ctx, tx.Tx, owner.AccountID, email); err != nil {
			return err
		}
		record(tx, owner, change.MemberUpdated, m.Email, &UpdateMemberRequest{m.Role}, &request)
		m.Role = request.Role
		tx.Exec(`UPDATE api_keys SET permission = $2 WHERE id = $1`, m.ID, permissions[m.Role])
		switch m.Role {
		case Admin:
			return nil
		case Reader:
			s.Unassign(tx, m.ID)
		default:
		}
		return account.RevokeMadeBy(ctx, tx, owner, m.Email, m.ID)
	})
	return m, err
}

// Delete removes a member with their sign-ins, keys and grants. Their threads stay a person's, without an assignee.
func (s *Service) Delete(ctx context.Context, owner access.Owner, email string) (m Member, err error) {
	err = s.manage(ctx, owner, func(ctx context.Context, tx *ledger.Tx) error {
		if m, err = Find(ctx, tx.Tx, owner.AccountID, email); err != nil {
			return err
		}
		tx.Book.Free(m.AccountID, ledger.Members, 1)
		record(tx, owner, change.MemberRemoved, m.Email, &UpdateMemberRequest{m.Role}, nil)
		return account.RevokeMadeBy(ctx, tx, owner, m.Email, "")
	})
	return m, err
}
