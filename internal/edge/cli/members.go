package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/accounts/member"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type membersCommand struct {
	keyFlags
	List   listMembers  `cmd:"" default:"1" help:"List members."`
	Add    addMember    `cmd:"" help:"Add a person, and mail them an invitation."`
	Role   changeRole   `cmd:"" help:"Change a member's role."`
	Remove removeMember `cmd:"" help:"Remove a member, with their sign-ins, keys and grants."`
}

type listMembers struct{}

func (listMembers) Run(ctx context.Context, s *session) error {
	heading := []string{"ADDRESS", "ROLE", "JOINED"}
	return showList(ctx, s, call.ListMembers(), heading, func(m member.Member) []string {
		return []string{m.Email, string(m.Role), formatTime(m.JoinedAt)}
	})
}

type namedMember struct {
	Email string `arg:"" name:"address" help:"The person's own address."`
}

type memberWithRole struct {
	namedMember
	Role member.Role `arg:"" enum:"admin,reviewer,reader" help:"admin, reviewer or reader."`
}

func drawMember(p *sheet, m member.Member) {
	p.field("Member", m.Email)
	p.field("Role", string(m.Role))
}

type addMember struct{ memberWithRole }

func (c *addMember) Run(ctx context.Context, s *session) error {
	request := member.CreateMemberRequest{Email: c.Email, UpdateMemberRequest: member.UpdateMemberRequest{Role: c.Role}}
	return show(ctx, s, call.CreateMember(request), drawMember)
}

type changeRole struct{ memberWithRole }

func (c *changeRole) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.UpdateMember(c.Email, member.UpdateMemberRequest{Role: c.Role}), drawMember)
}

type removeMember struct{ namedMember }

func (c *removeMember) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.DeleteMember(c.Email), "Removed %s.", c.Email)
}
