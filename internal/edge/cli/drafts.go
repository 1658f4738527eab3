package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type draftsCommand struct {
	agentFlags
	List   listDrafts  `cmd:"" default:"withargs" help:"List drafts, newest first."`
	Create createDraft `cmd:"" help:"Write a draft, which may be incomplete."`
	Get    getDraft    `cmd:"" help:"Show a draft."`
	Edit   editDraft   `cmd:"" help:"Replace the given parts of a draft."`
	Send   sendDraft   `cmd:"" help:"Send a draft, once."`
	Delete deleteDraft `cmd:"" help:"Delete a draft for good."`
}

type namedDraft struct {
	ID string `arg:"" help:"The draft."`
}

// draftFlags are the flags that create and edit share.
type draftFlags struct {
	To        []string `sep:"none" placeholder:"ADDRESS" help:"The recipients; repeat it, or put commas between them."`
	Subject   string   `short:"s" help:"The subject."`
	InReplyTo string   `placeholder:"ID" help:"The message that it answers, which gives the recipient and the subject."`
	All       bool     `help:"Also answer that message's other recipients."`
	Quote     bool     `help:"Quote that message below the reply."`
	acknowledgingFlags
	messageFlags
}

func (c *draftFlags) fields(s *session) (fields send.DraftFields, err error) {
	fields = send.DraftFields{To: mailboxes(c.To), ReplyToMessageID: c.InReplyTo, ReplyAll: c.All, QuoteHistory: c.Quote}
	fields.KeepWaiting = c.KeepWaiting
	if fields.Subject, err = s.readText(c.Subject, ""); err != nil {
		return fields, err
	}
	fields.Text, fields.Common, err = c.given(s)
	return fields, err
}

type listDrafts struct {
	Search filterText `short:"q" placeholder:"QUERY" help:"Only those that match a search."`
}

func (c *listDrafts) Run(ctx context.Context, s *session) error {
	list := call.ListDrafts(s.agent, call.ListDraftsParams{Q: string(c.Search)})
	heading := []string{"ID", "UPDATED", "TO", "SUBJECT", "ANSWERS"}
	return showList(ctx, s, list, heading, func(d draft.DraftSummary) []string {
		return []string{d.ID, formatTime(&d.UpdatedAt), truncateCell(plain.Join(d.To)), truncateCell(d.Subject), d.ReplyToMessageID}
	})
}

type createDraft struct{ draftFlags }

func (c *createDraft) Run(ctx context.Context, s *session) error {
	c.defaultToPipedText(s)
	fields, err := c.fields(s)
	if err != nil {
		return err
	}
	return show(ctx, s, call.CreateDraft(s.agent, fields).Waiting(sendExtraTimeout), drawDraft)
}

type getDraft struct{ namedDraft }

func (c *getDraft) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetDraft(s.agent, c.ID), drawDraft)
}

type editDraft struct {
	namedDraft
	draftFlags
	Clear []string `placeholder:"FIELD" help:"Fields to remove, by their names in the API, such as cc,html,send_at."`
}

func (c *editDraft) Run(ctx context.Context, s *session) error {
	fields, err := c.fields(s)
	if err != nil {
		return err
	}
	changes, err := draft.ChangesTo(fields)
	if err != nil {
		return err
	}
	for _, typed := range c.Clear {
		name := strings.ToLower(capName(typed))
		if value, given := changes[name]; given && string(value) != "null" {
			return misuse("%s is both given and cleared", name)
		}
		changes[name] = json.RawMessage("null")
	}
	if len(changes) == 0 {
		return misuse("give something to change; to read the body from standard input, use --text-file -")
	}
	return show(ctx, s, call.UpdateDraft(s.agent, c.ID, changes).Waiting(sendExtraTimeout), drawDraft)
}

type sendDraft struct {
	namedDraft
	SendAt        timeFlag `placeholder:"TIME" help:"Send it later: at a time, or after a duration such as 2h."`
	RequireReview bool     `help:"Hold it until a person approves it."`
	sendingFlags
}

func (c *sendDraft) Run(ctx context.Context, s *session) error {
	body := draft.SendDraftRequest{SendAt: c.SendAt.asFuture(), RequireReview: c.RequireReview}
	return submit(ctx, s, call.SendDraft(s.agent, c.ID, c.params(), body), c.IdempotencyKey)
}

type deleteDraft struct{ namedDraft }

func (c *deleteDraft) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.DeleteDraft(s.agent, c.ID), "Deleted %s.", c.ID)
}

func drawDraft(p *sheet, d draft.Draft) {
	p.field("Draft", d.ID)
	p.field("Note", d.Notice)
	p.field("Answers", d.ReplyToMessageID+when(d.ReplyAll, " (to all)"))
	p.field("To", plain.Join(d.To))
	p.field("Cc", plain.Join(d.Cc))
	p.field("Bcc", plain.Join(d.Bcc))
	p.field("Reply to", plain.Join(d.ReplyTo))
	p.field("Subject", d.Subject)
	drawHeaders(p, d.Headers)
	p.field("Template", d.TemplateID+d.TemplateAlias)
	p.field("Send at", formatTime(d.SendAt))
	p.field("Review", when(d.RequireReview, "required"))
	for i, a := range d.Attachments {
		p.field(fmt.Sprintf("Attachment %d", i), a.Filename+" ("+a.ContentType+")")
	}
	if d.Text != "" {
		p.line("\n%s", d.Text)
	}
	if d.HTML != "" {
		p.line("\nAs HTML:\n%s", d.HTML)
	}
}
