package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/core/page"
	"github.com/postmeter/postmeter/internal/edge/client"
)

const (
	// longestPoll stays under the idle timeout of common proxies.
	longestPoll = 50 * time.Second
	pollPause   = 250 * time.Millisecond
)

// filtering is the flags that choose among messages.
type filtering struct {
	asAgent
	From         string   `placeholder:"TEXT" help:"Part of the sender's address."`
	Subject      string   `placeholder:"TEXT" help:"Part of the subject."`
	Search       string   `short:"q" placeholder:"WORDS" help:"Words that must all be in the subject, addresses or body."`
	Label        []string `placeholder:"LABEL" help:"Labels that a message must all have."`
	Conversation string   `placeholder:"ID" help:"Only this conversation."`
	Since        instant  `placeholder:"TIME" help:"A time, a day, or how long ago, such as 10m."`
}

func (f *filtering) request(email string) client.Request {
	return get("v1", "agents", email, "messages").Where("from", f.From).Where("subject_contains", f.Subject).Where("q", f.Search).
		Where("labels", strings.Join(f.Label, ",")).Where("conversation_id", f.Conversation).Where("since", f.Since.ago())
}

type inboxCommand struct {
	All   bool   `help:"Include messages that have been read."`
	Sent  bool   `help:"List outgoing mail instead."`
	Trash bool   `help:"List the trash instead."`
	Limit uint16 `short:"n" default:"20" placeholder:"N" help:"How many at most, by default 20; 0 lists them all."`
	filtering
}

func (c *inboxCommand) Run(ctx context.Context, s *session) error {
	email, err := c.address(ctx, s)
	if err != nil {
		return err
	}
	return listing[message.MessageSummary]{
		request: c.request(email).Where("read_status", when(c.All, "all")).Where("direction", when(c.Sent, "outbound")).Where("deleted", when(c.Trash, "true")),
		limit:   int(c.Limit),
		heading: []string{"ID", "DATE", "STATUS", cmp.Or(when(c.Sent, "TO"), "FROM"), "SUBJECT"},
		row: func(m message.MessageSummary) []string {
			party := cmp.Or(when(c.Sent, strings.Join(m.To, ", ")), orEmpty(m.HeaderFrom))
			return []string{m.ID, moment(&m.CreatedAt), statusOf(m), brief(party), brief(m.Subject)}
		},
	}.show(ctx, s)
}

func statusOf(m message.MessageSummary) string {
	return cmp.Or(m.ReadStatus, string(m.DeliveryStatus), string(m.ReviewStatus))
}

type readCommand struct {
	ID         string  `arg:"" help:"The message."`
	Full       bool    `xor:"part" help:"Include quoted history."`
	Raw        bool    `xor:"part" help:"Write the message as it travelled, for saving to a file."`
	Attachment *uint16 `xor:"part" placeholder:"N" help:"Print a 15-minute link to this attachment, counted from 0."`
	asAgent
}

func (c *readCommand) Run(ctx context.Context, s *session) error {
	email, err := c.address(ctx, s)
	if err != nil {
		return err
	}
	request := get("v1", "agents", email, "messages", c.ID)
	switch {
	case c.Attachment != nil:
		request.Path = append(request.Path, "attachments", strconv.Itoa(int(*c.Attachment)))
		return show(ctx, s, request, func(p *sheet, link message.AttachmentLink) { p.line("%s", link.DownloadURL) })
	case c.Raw && !s.json:
		return writeRaw(ctx, s, request)
	}
	return show(ctx, s, request, func(p *sheet, m message.MessageView) { drawMessage(p, m, c.Full) })
}

func writeRaw(ctx context.Context, s *session, request client.Request) error {
	m, err := client.Fetch[message.MessageView](ctx, s.api, request)
	if err != nil {
		return err
	}
	if m.RawMessage == nil {
		return fmt.Errorf("%s is a draft, which has no raw form", m.ID)
	}
	raw, err := base64.StdEncoding.DecodeString(*m.RawMessage)
	if err != nil {
		return err
	}
	if isTerminal(s.out) {
		raw = []byte(plainText(string(raw)))
	}
	_, err = s.out.Write(raw)
	return err
}

func drawMessage(p *sheet, m message.MessageView, full bool) {
	p.field("Message", m.ID)
	p.field("Date", moment(&m.CreatedAt))
	p.field("From", orEmpty(m.HeaderFrom))
	if m.Direction == "inbound" {
		p.field("Verified", cmp.Or(orEmpty(m.VerifiedDomain), "no, so the sender may be forged"))
	} else {
		p.field("Status", statusOf(m.MessageSummary))
	}
	p.field("To", strings.Join(m.To, ", "))
	p.field("Cc", strings.Join(m.Cc, ", "))
	p.field("Bcc", strings.Join(m.Bcc, ", "))
	p.field("Reply to", strings.Join(m.ReplyTo, ", "))
	p.field("Subject", m.Subject)
	p.field("Conversation", m.ConversationID)
	p.field("Labels", strings.Join(m.Labels, ", "))
	p.field("Flagged", m.FlagReason)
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
			if !strings.Contains(m.Parsed.FullText, link.URL) {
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

type waitCommand struct {
	Timeout seconds `short:"t" default:"60s" placeholder:"TIME" help:"How long to wait, such as 90 or 5m; by default a minute."`
	Code    bool    `help:"Print only the message's likeliest one-time code."`
	filtering
}

// seconds is a duration that may be written as a bare number.
type seconds time.Duration

func (d *seconds) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	duration, err := time.ParseDuration(typed)
	if err != nil {
		duration, err = time.ParseDuration(typed + "s")
	}
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not a duration such as 90 or 5m", typed)
	}
	*d = seconds(duration)
	return nil
}

func (c *waitCommand) Run(ctx context.Context, s *session) error {
	email, err := c.address(ctx, s)
	if err != nil {
		return err
	}
	id, err := c.await(ctx, s, email)
	if err != nil {
		return err
	}
	request := get("v1", "agents", email, "messages", id)
	if !c.Code {
		return show(ctx, s, request, func(p *sheet, m message.MessageView) { drawMessage(p, m, false) })
	}
	m, err := client.Fetch[message.MessageView](ctx, s.api, request)
	if err != nil {
		return err
	}
	if m.Parsed == nil || len(m.Parsed.Codes) == 0 {
		return checkFailed("%s came, but holds no code; see it with 'postmeter read %[1]s'", id)
	}
	found := struct {
		MessageID string `json:"message_id"`
		Code      string `json:"code"`
	}{id, m.Parsed.Codes[0]}
	return s.print(found, func(p *sheet) { p.row(found.Code) })
}

func (c *waitCommand) await(ctx context.Context, s *session, email string) (id string, err error) {
	deadline := time.Now().Add(time.Duration(c.Timeout))
	request := c.request(email).Where("read_status", "unread").Where("limit", "1")
	for {
		request.Wait = max(0, min(time.Until(deadline), longestPoll))
		found, err := client.Fetch[page.Page[message.MessageSummary]](ctx, s.api, request.Where("wait", fmt.Sprint(math.Ceil(request.Wait.Seconds()))))
		switch {
		case err != nil:
			return "", err
		case len(found.Items) > 0:
			return found.Items[0].ID, nil
		case !time.Now().Before(deadline):
			return "", &verdict{exitTimedOut, "timed_out", fmt.Sprintf("no matching message came within %s", time.Duration(c.Timeout))}
		}
		// A server that is shutting down answers at once.
		if err := client.Pause(ctx, pollPause); err != nil {
			return "", err
		}
	}
}
