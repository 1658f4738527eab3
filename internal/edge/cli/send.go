package cli

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/client"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

// sendExtraTimeout is added to a send's timeout, to allow for a large upload and for wait=sent.
const sendExtraTimeout = 90 * time.Second

// composeFlags are the flags that send and reply share.
type composeFlags struct {
	agentFlags
	messageFlags
	sendingFlags
}

// messageFlags say what a message holds.
type messageFlags struct {
	Text     string `xor:"text" help:"The body. Without this or --text-file, it is read from standard input."`
	TextFile string `xor:"text" placeholder:"FILE" help:"A file with the body; - is standard input."`
	HTML     string `name:"html" xor:"html" help:"The body as HTML, to go with the text or in its place."`
	HTMLFile string `name:"html-file" xor:"html" placeholder:"FILE" help:"A file with the HTML."`

	Cc      []string `sep:"none" placeholder:"ADDRESS" help:"Whom to copy."`
	Bcc     []string `sep:"none" placeholder:"ADDRESS" help:"Whom to copy unseen."`
	ReplyTo []string `sep:"none" placeholder:"ADDRESS" help:"Where answers should go."`
	Attach  []string `sep:"none" placeholder:"FILE" help:"A file to attach; repeat it for several."`
	Inline  []string `sep:"none" placeholder:"FILE" help:"A picture that the HTML shows as cid: and the file's name, such as cid:logo.png."`
	Header  []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A custom header field; repeat it for several."`

	Conversation  string   `placeholder:"ID" help:"The conversation to file it under."`
	SendAt        timeFlag `placeholder:"TIME" help:"Send it later: at a time, or after a duration such as 2h."`
	Unsubscribe   bool     `help:"Add a link with which the one recipient can stop this agent's mail."`
	RequireReview bool     `help:"Hold it until a person approves it."`
}

// sendingFlags say how a send is answered.
type sendingFlags struct {
	Wait           bool   `help:"Wait up to 15 seconds to learn whether it was sent."`
	IdempotencyKey string `placeholder:"KEY" help:"Makes running the same command again safe. By default a new one."`
}

// content returns the message of a send, which needs a body.
func (c *messageFlags) content(s *session) (text string, common send.Common, err error) {
	c.defaultToPipedText(s)
	if c.Text+c.TextFile+c.HTML+c.HTMLFile == "" {
		return "", common, misuse("give the body with --text, --text-file, --html or --html-file, or on standard input")
	}
	return c.given(s)
}

func (c *messageFlags) defaultToPipedText(s *session) {
	if c.Text == "" && c.TextFile == "" && !isTerminal(s.in) && c.HTMLFile != standardInput {
		c.TextFile = standardInput
	}
}

// given returns what the flags say, however little that is.
func (c *messageFlags) given(s *session) (text string, common send.Common, err error) {
	common = send.Common{
		Cc: mailboxes(c.Cc), Bcc: mailboxes(c.Bcc), ReplyTo: mailboxes(c.ReplyTo), ConversationID: c.Conversation, SendAt: c.SendAt.asFuture(),
	}
	common.RequireReview = c.RequireReview
	if common.Headers, err = parseHeaders(c.Header); err != nil {
		return "", common, err
	}
	if c.Unsubscribe {
		common.Unsubscribe = &send.UnsubscribeOptions{Mode: "managed"}
	}
	for i, path := range slices.Concat(c.Attach, c.Inline) {
		attachment, err := s.readAttachment(path)
		if err != nil {
			return "", common, err
		}
		if i >= len(c.Attach) {
			attachment.ContentID = url.PathEscape(attachment.Filename) // as the HTML must write it
		}
		common.Attachments = append(common.Attachments, attachment)
	}
	if common.HTML, err = s.readText(c.HTML, c.HTMLFile); err != nil {
		return "", common, err
	}
	text, err = s.readText(c.Text, c.TextFile)
	return text, common, err
}

func (f sendingFlags) params() call.Sending { return call.Sending{Wait: when(f.Wait, "sent")} }

// submit sends under an idempotency key, so that no retry can send or charge twice.
func submit(ctx context.Context, s *session, request call.Call[send.SendResult], key string) error {
	request = request.Once(key).Waiting(sendExtraTimeout)
	result, err := showAndGet(ctx, s, request, drawSendResult)
	switch {
	case client.Transient(err) || err != nil && ctx.Err() != nil:
		return fmt.Errorf("%w; it may have been accepted, so repeat the command with --idempotency-key %s", err, request.Request.IdempotencyKey)
	case err == nil && result.Status == string(message.Failed):
		return &exitError{exitFailure, "send_failed", "no recipient took the message"}
	}
	return err
}

func drawSendResult(p *sheet, result send.SendResult) {
	p.field("Message", result.MessageID)
	p.field("Status", result.Status)
	p.field("Scheduled for", formatTime(result.ScheduledAt))
	p.field("Held until", formatTime(result.ApprovalExpiresAt))
	drawRecipients(p, result.Recipients)
	for _, warning := range result.Warnings {
		p.field("Warning", warning.Message)
	}
	if result.Note != "" {
		p.line("%s", result.Note)
	}
}

func drawRecipients(p *sheet, recipients []message.RecipientStatus) {
	for _, r := range recipients {
		p.field("Recipient", fmt.Sprintf("%s %s %s", r.Address, r.Status, r.Detail))
	}
}

type sendCommand struct {
	To      []string `required:"" sep:"none" placeholder:"ADDRESS" help:"The recipients; repeat it, or put commas between them."`
	Subject string   `required:"" short:"s" help:"The subject."`
	composeFlags
}

func (c *sendCommand) Run(ctx context.Context, s *session) error {
	text, common, err := c.content(s)
	if err != nil {
		return err
	}
	to := mailboxes(c.To)
	if to == nil {
		return misuse("--to names nobody")
	}
	subject, err := s.readText(c.Subject, "")
	if err != nil {
		return err
	}
	body := send.SendRequest{To: to, Subject: subject, Text: text, Common: common}
	return submit(ctx, s, call.SendMessage(s.agent, c.params(), body), c.IdempotencyKey)
}

type replyCommand struct {
	ID             string  `arg:"" help:"The message to answer."`
	All            bool    `help:"Also answer its other recipients."`
	Quote          bool    `help:"Quote the original below the reply."`
	AllowAutomated bool    `help:"Answer even an automatic reply or a bounce."`
	HandOver       *string `placeholder:"NOTE" help:"Also give the thread to a person, with this note."`
	acknowledgingFlags
	completingFlags
	composeFlags
}

func (c *replyCommand) Run(ctx context.Context, s *session) error {
	text, common, err := c.content(s)
	if err != nil {
		return err
	}
	body := send.ReplyRequest{
		Text: text, ReplyAll: c.All, QuoteHistory: c.Quote, AllowAutomated: c.AllowAutomated,
		Acknowledging: send.Acknowledging(c.acknowledgingFlags), Completing: send.Completing{ClaimID: c.Claim}, Common: common,
	}
	if c.HandOver != nil {
		body.HandOver = &handover.HandOver{Note: *c.HandOver}
	}
	return submit(ctx, s, call.ReplyToMessage(s.agent, c.ID, c.params(), body), c.IdempotencyKey)
}
