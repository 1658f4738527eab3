package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type capturedCommand struct {
	keyFlags
	List listCaptured `cmd:"" default:"withargs" help:"List the captured copies, newest first."`
	Show showCaptured `cmd:"" help:"Show one copy."`
}

type listCaptured struct {
	To      string `placeholder:"ADDRESS" help:"Only the copies for this recipient."`
	Agent   string `placeholder:"ADDRESS" help:"Only this agent's."`
	Message string `placeholder:"ID" help:"Only this message's."`
	Limit   uint16 `short:"n" default:"20" placeholder:"N" help:"How many at most; 0 for all."`
}

func (c *listCaptured) Run(ctx context.Context, s *session) error {
	email, err := s.agentAddress(ctx, c.Agent)
	if err != nil {
		return err
	}
	if overview, err := call.GetAccount().Do(ctx, s.api); err == nil && !overview.CapturesMail {
		s.tell("This server captures nothing. One that is started with --relay capture:// does.")
	}
	list := call.ListCaptured(call.ListCapturedParams{To: c.To, AgentEmail: email, MessageID: c.Message})
	heading := []string{"ID", "CAPTURED", "FROM", "TO", "SUBJECT"}
	return showFirst(ctx, s, int(c.Limit), list, heading, func(m capture.CapturedCopy) []string {
		return []string{m.ID, formatTime(&m.CreatedAt), cmp.Or(m.AgentEmail, m.EnvelopeFrom), m.Recipient, m.Subject}
	})
}

type showCaptured struct {
	ID  string `arg:"" help:"The copy."`
	Raw bool   `help:"Write it as it would have left, for saving to a file."`
}

func (c *showCaptured) Run(ctx context.Context, s *session) error {
	request := call.GetCaptured(c.ID)
	if c.Raw && !s.json {
		m, err := request.Do(ctx, s.api)
		if err != nil {
			return err
		}
		return writeBytes(s, m.RawMessage)
	}
	return show(ctx, s, request, func(p *sheet, m capture.CapturedMail) {
		p.field("Captured", formatTime(&m.CreatedAt))
		p.field("Message", m.MessageID)
		p.field("From", cmp.Or(m.AgentEmail, m.EnvelopeFrom))
		p.field("To", m.Recipient)
		p.field("Subject", m.Subject)
		p.line("\n%s", strings.TrimSpace(m.Text))
	})
}
