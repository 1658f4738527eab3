package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/client"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type deleteCommand struct {
	ID        string `arg:"" help:"The message."`
	Permanent bool   `help:"Delete it for good, which frees its storage. This needs an account key."`
	agentFlags
}

func (c *deleteCommand) Run(ctx context.Context, s *session) error {
	trash := call.DeleteMessage(s.agent, c.ID, call.DeleteMessageParams{})
	if !c.Permanent {
		return show(ctx, s, trash, func(p *sheet, deleted api.DeleteMessageResult) {
			p.line("Put %s in the trash; 'postmeter restore' brings it back within 30 days.%s", c.ID, when(deleted.Notice != "", " "+plainLine(deleted.Notice)))
		})
	}
	purge := func() error {
		return showConfirmation(ctx, s, call.DeleteMessage(s.agent, c.ID, call.DeleteMessageParams{Permanent: new(true)}), "Deleted %s for good.", c.ID)
	}
	// The API purges only from the trash. The purge is tried first, so that a key which may not purge
	// changes nothing.
	if err := purge(); err == nil || client.Describe(err).Code != fault.NotInTrash.Name {
		return err
	}
	if _, err := trash.Do(ctx, s.api); err != nil {
		return err
	}
	return purge()
}

type restoreCommand struct {
	ID string `arg:"" help:"The message, which 'postmeter inbox --trash' lists."`
	agentFlags
}

func (c *restoreCommand) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.RestoreMessage(s.agent, c.ID), "Took %s out of the trash.", c.ID)
}
