package erasure

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/search"
	"github.com/postmeter/postmeter/internal/core/upkeep/trash"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

const batchMessages = 32

// allMail lists an agent's messages in one statement, so that none is missed by being moved or read meanwhile.
const allMail = `SELECT id FROM messages WHERE agent_id = $1 AND ` + folder.AtHome + `
	UNION ALL SELECT id FROM messages WHERE agent_id = $1 AND ` + folder.Filed + `
	UNION ALL SELECT id FROM messages WHERE agent_id = $1 AND ` + folder.InTrash

// purgeMail reads every message, because the search index knows neither all header fields nor links.
func (j *job) purgeMail(ctx context.Context, a agent.Agent) error {
	all, err := db.All(db.WithLongTimeout(ctx), j.DB, db.Column[string], allMail, a.ID)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(all, batchMessages) {
		messages, err := message.Select(ctx, j.DB, `id = ANY($1)`, ids)
		if err != nil {
			return err
		}
		var theirs []string
		for _, m := range messages {
			if holds, err := j.isInMessage(ctx, m); err != nil {
				return err
			} else if holds {
				theirs = append(theirs, m.ID)
			} else if row, _ := json.Marshal(m); j.isInJSON(row) || j.address.WithinNames().In([]byte(m.ConversationID)) {
				j.annotated = append(j.annotated, m.ID)
			}
		}
		if err := j.purge(ctx, theirs); err != nil {
			return err
		}
	}
	return search.DropRemoved(ctx, j.DB, a.ID)
}

func (j *job) purge(ctx context.Context, ids []string) error {
	for left := len(ids); left > 0; {
		var deleted int
		err := j.Ledger.ForAccount(ctx, j.owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
			messages, err := message.LockAll(ctx, tx, ids)
			if err == nil {
				deleted, err = trash.Purge(ctx, tx, messages)
			}
			left = len(messages) - deleted
			return err
		})
		if err != nil {
			return err
		}
		j.result.Messages += deleted
	}
	return nil
}

// isInMessage looks from the cheapest place to the dearest: the row, the bytes, what they decode to, and the text of files.
func (j *job) isInMessage(ctx context.Context, m *message.Message) (bool, error) {
	// What people and programs have noted on the row does not make the mail anybody's.
	own := *m
	own.FolderName, own.ConversationID, own.Addressing.Author, own.Addressing.Note, own.Review = "", "", "", "", message.Review{}
	if row, err := json.Marshal(own); err != nil || j.isInJSON(row) {
		return err == nil, err
	}
	c, err := j.Contents.Read(ctx, m.ID)
	switch {
	case content.IsLost(err):
		return false, nil
	case err != nil:
		return false, err
	}
	return j.isInMail(ctx, c.Raw)
}

func (j *job) isInMail(ctx context.Context, raw []byte) (bool, error) {
	mail, holds, err := j.read(ctx, raw)
	if holds || err != nil || len(mail.Attachments) == 0 {
		return holds, err
	}
	if err := j.Texts.Fill(ctx, j.owner.AccountID, mail); err != nil {
		return false, err
	}
	return slices.ContainsFunc(mail.Attachments, func(a parse.Attachment) bool { return j.isInAny(a.Extracted.Text, a.Extracted.Hidden) }), nil
}

// softBreak is quoted-printable's, which can cut somebody else's address so that it looks like this one.
var softBreak = regexp.MustCompile(`=\r?\n`)

// read counts as large work however small the message is, since an erasure would keep a core busy.
func (j *job) read(ctx context.Context, raw []byte) (mail *parse.Mail, holds bool, err error) {
	leave, err := j.Contents.Cores.Heavy(ctx, j.owner.AccountID, fair.LargeBytes)
	if err != nil {
		return nil, false, err
	}
	defer leave()
	if j.address.In(softBreak.ReplaceAll(raw, nil)) {
		return nil, true, nil
	}
	mail = parse.Read(raw)
	holds = j.isInAny(mail.Text, mail.HTML, mail.HiddenText)
	for _, party := range slices.Concat(mail.From, mail.To, mail.Cc, mail.ReplyTo) {
		holds = holds || j.isInAny(party.Name)
	}
	for _, a := range mail.Attachments {
		holds = holds || j.isInAny(a.Filename) || j.address.In(a.Data())
	}
	return mail, holds, nil
}

func (j *job) isInAny(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return j.address.In([]byte(text)) })
}

// isInDraft looks at its fields, and at the message that a mail program would be shown.
func (j *job) isInDraft(ctx context.Context, a agent.Agent, shown draft.Shown) (bool, error) {
	fields, err := db.One(ctx, j.DB, db.Column[string], `SELECT fields FROM drafts WHERE id = $1`, shown.ID)
	if err != nil {
		return false, err
	}
	var named struct {
		ConversationID string `json:"conversation_id"`
	}
	if err := json.Unmarshal([]byte(fields), &named); err != nil || j.isInJSON([]byte(fields)) || j.address.WithinNames().In([]byte(named.ConversationID)) {
		return err == nil, err
	}
	raw, err := j.Drafts.Raw(ctx, a, shown)
	if err != nil {
		return false, err
	}
	return j.isInMail(ctx, raw)
}

func (j *job) purgeDrafts(ctx context.Context, a agent.Agent) error {
	all, err := draft.Show(db.WithLongTimeout(ctx), j.DB, a.ID)
	var theirs []string
	for _, shown := range all {
		switch holds, err := j.isInDraft(ctx, a, shown); {
		case holds:
			theirs = append(theirs, shown.ID)
		case err != nil && !fault.IsRefusal(fault.OrNotFound(err, "draft")): // It may have gone meanwhile.
			return err
		}
	}
	for i := 0; i < len(theirs) && err == nil; i++ {
		err = j.Ledger.ForAccount(ctx, a.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
			mailbox.LeaveDraft(tx.Tx, a.ID, theirs[i])
			return draft.Discard(ctx, tx, a, theirs[i])
		})
	}
	j.result.Drafts += len(theirs)
	return err
}
