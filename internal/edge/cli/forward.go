package cli

import (
	"context"
	"os"

	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type forwardCommand struct {
	ID string   `arg:"" help:"The message to pass on."`
	To []string `required:"" sep:"none" placeholder:"ADDRESS" help:"The recipients; repeat it, or put commas between them."`
	completingFlags
	composeFlags
}

func (c *forwardCommand) Run(ctx context.Context, s *session) error {
	to := mailboxes(c.To)
	if to == nil {
		return misuse("--to names nobody")
	}
	if c.Text == "" && c.TextFile == "" && isTerminal(s.in) {
		c.TextFile = os.DevNull // A forward needs no text of its own.
	}
	text, common, err := c.content(s)
	if err != nil {
		return err
	}
	body := send.ForwardRequest{To: to, Text: text, Completing: send.Completing{ClaimID: c.Claim}, Common: common}
	return submit(ctx, s, call.ForwardMessage(s.agent, c.ID, c.params(), body), c.IdempotencyKey)
}
