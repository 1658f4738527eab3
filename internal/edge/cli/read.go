package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type readCommand struct {
	ID         string  `arg:"" help:"The message."`
	Full       bool    `xor:"part" help:"Include quoted history."`
	Raw        bool    `xor:"part" help:"Write the message as it travelled, for saving to a file."`
	Attachment *uint16 `xor:"part" placeholder:"N" help:"Print a 15-minute link to this attachment, counted from 0."`
	Text       *uint16 `xor:"part" name:"attachment-text" placeholder:"N" help:"Print the text of this attachment, counted from 0."`
	Charset    string  `placeholder:"NAME" help:"With --attachment-text, read a text file in this charset, such as cp932."`
	agentFlags
}

func (c *readCommand) Run(ctx context.Context, s *session) error {
	request := call.GetMessage(s.agent, c.ID, call.GetMessageParams{})
	switch {
	case c.Attachment != nil:
		file := call.GetAttachment(s.agent, c.ID, fmt.Sprint(*c.Attachment))
		return show(ctx, s, file, func(p *sheet, link message.AttachmentLink) { p.line("%s", link.DownloadURL) })
	case c.Text != nil:
		text := call.GetAttachmentText(s.agent, c.ID, fmt.Sprint(*c.Text), call.GetAttachmentTextParams{Charset: c.Charset})
		return show(ctx, s, text, func(p *sheet, file content.AttachmentText) {
			p.line("%s", strings.TrimRight(file.Text, "\n"))
			p.field("Truncated", when(file.Truncated, "the file holds more; download it with --attachment"))
			p.field("Charset", when(file.CharsetAssumed, file.Charset+" was assumed; name another with --charset"))
		})
	case c.Raw && !s.json:
		return writeRaw(ctx, s, request)
	}
	return show(ctx, s, request, func(p *sheet, m message.MessageView) { drawMessage(p, m, c.Full) })
}

func writeRaw(ctx context.Context, s *session, request call.Call[message.MessageView]) error {
	m, err := request.Do(ctx, s.api)
	if err != nil {
		return err
	}
	if m.RawMessage == nil {
		return fmt.Errorf("%s is held or was rejected, and so has no raw form", m.ID)
	}
	raw, err := base64.StdEncoding.DecodeString(*m.RawMessage)
	if err != nil {
		return err
	}
	return writeBytes(s, raw)
}

// writeBytes writes a message unchanged, except to a terminal, which it could steer.
func writeBytes(s *session, raw []byte) error {
	if isTerminal(s.out) {
		raw = []byte(plainText(string(raw)))
	}
	_, err := s.out.Write(raw)
	return err
}

func drawMessage(p *sheet, m message.MessageView, full bool) {
	p.field("Message", m.ID)
	p.field("Date", formatTime(&m.CreatedAt))
	p.field("From", plain.OrZero(m.HeaderFrom))
	if m.Direction == "inbound" {
		p.field("Verified", cmp.Or(plain.OrZero(m.VerifiedDomain), "no, so the sender may be forged"))
	} else {
		p.field("Status", statusOf(m.MessageSummary))
	}
	p.field("To", strings.Join(m.To, ", "))
	p.field("Cc", strings.Join(m.Cc, ", "))
	p.field("Bcc", strings.Join(m.Bcc, ", "))
	p.field("Reply to", strings.Join(m.ReplyTo, ", "))
	p.field("Subject", m.Subject)
	drawHeaders(p, m.Headers)
	p.field("Folder", m.Folder+when(m.Starred, ", starred"))
	p.field("Junk because", string(m.JunkReason))
	p.field("Thread", m.ThreadID)
	p.field("Conversation", m.ConversationID)
	p.field("Labels", strings.Join(m.Labels, ", "))
	p.field("Flagged", m.FlagReason)
	p.field("Note", m.Note)
	if m.HoldReason != nil {
		p.field("Held", m.HoldReason.Summary)
	}
	drawRecipients(p, m.Recipients)
	for _, a := range m.Attachments {
		p.field(fmt.Sprintf("Attachment %d", a.Index), fmt.Sprintf("%s (%s, %d bytes)", a.Filename, a.ContentType, a.SizeBytes))
	}
	switch {
	case m.Parsed != nil:
		p.field("Codes", strings.Join(m.Parsed.Codes, ", "))
		p.line("\n%s", cmp.Or(when(!full, m.Parsed.Text), m.Parsed.FullText))
		for _, link := range m.Parsed.Links {
			if link.Likely {
				p.field("Likely link", link.URL+" "+link.Text)
			} else if !strings.Contains(m.Parsed.FullText, link.URL) {
				p.field("Link", link.URL+" "+link.Text)
			}
		}
	case m.Body != nil:
		p.line("\n%s", m.Body.Text)
		if m.Body.HTML != "" { // a reviewer must see all that would be sent
			p.line("\nAs HTML:\n%s", m.Body.HTML)
		}
	}
}
