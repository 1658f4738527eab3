package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/client"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// pageChars is a multiple of four, so that each page of base64 decodes by itself.
const pageChars = 8000

// pageInfo says which part of a long body or list a result holds.
type pageInfo struct {
	Offset     int  `json:"offset"`
	Total      int  `json:"total"`
	NextOffset *int `json:"next_offset"`
}

func paginate[T any](whole []T, offset, size int) ([]T, pageInfo) {
	offset = min(offset, len(whole))
	end := min(offset+size, len(whole))
	if end < len(whole) {
		return whole[offset:end], pageInfo{offset, len(whole), &end}
	}
	return whole[offset:end], pageInfo{offset, len(whole), nil}
}

func paginateText(whole string, offset int) (string, pageInfo) {
	runes, at := paginate([]rune(whole), offset, pageChars)
	return string(runes), at
}

func takesOffset() option {
	return extra("offset", jsonschema.Schema{Type: "integer", Description: "next_offset of the page before."})
}

func (c call) offset() (int, error) {
	text, given := c.toolArguments["offset"]
	offset, err := strconv.Atoi(text)
	if given && (err != nil || offset < 0) {
		return 0, client.Invalid("offset must be a whole number, 0 or more")
	}
	return offset, nil
}

// pagedMessage returns the options of a tool that reads one message, a page at a time.
func pagedMessage() option {
	return func(t *tool) error {
		offered := parts[:hiddenPart]
		about := "Which body to read: text, the default, leaves out quoted history; full_text has it."
		if asks := t.argument("hidden_text"); asks != nil {
			asks.hidden, offered = true, parts
			about += " hidden_text is what a person would not see."
		}
		choice := jsonschema.Schema{Type: "string", Description: about, Enum: each.Map(offered, func(name string) any { return name })}
		return all(untrusted, takesOffset(), extra("part", choice), runs(func(ctx context.Context, c call) (json.RawMessage, error) {
			if name, given := c.toolArguments["part"]; given && !slices.Contains(offered, name) {
				return nil, client.Invalid("part must be one of: %s", strings.Join(offered, ", "))
			}
			return callForMessage(ctx, c)
		}))(t)
	}
}

// shownMessage is a message with one page of one of its bodies. Its fields shadow those of
// MessageView in the JSON, which keeps the full bodies and the raw message out.
type shownMessage struct {
	message.MessageView
	Parsed     *shownBody `json:"parsed,omitempty"`
	Body       *shownBody `json:"body,omitempty"`
	RawMessage *struct{}  `json:"raw_message,omitempty"`
	// Thread is set on the first page of a review.
	Thread []listedMessage `json:"thread,omitempty"`
}

type shownBody struct {
	Codes []string `json:"codes,omitzero"`
	Text  string   `json:"text"`
	pageInfo
	Links      []parse.Link `json:"links,omitzero"`
	OtherParts []string     `json:"other_parts,omitempty"`
	Truncated  bool         `json:"truncated,omitempty"`
}

// earlierShown is how many of the messages before a held one a model is given.
const earlierShown = 3

// parts are the bodies of a message that can be read.
var parts = []string{"text", "full_text", "html", "hidden_text"}

// hiddenPart is the one of them that the API gives only when it is asked.
const hiddenPart = 3

func callForMessage(ctx context.Context, c call) (json.RawMessage, error) {
	// The arguments are checked first, since the call marks the message read.
	offset, err := c.offset()
	if err != nil {
		return nil, err
	}
	part := max(0, slices.Index(parts, c.toolArguments["part"]))
	if part == hiddenPart {
		c.request = c.request.Where("hidden_text", "true")
	}
	view, err := client.Fetch[struct {
		message.MessageView
		Thread []listedMessage `json:"thread"`
	}](ctx, c.api, c.request)
	if err != nil {
		return nil, err
	}
	shown := showMessage(view.MessageView, part, offset)
	if offset == 0 {
		earlier := listedThread{Messages: view.Thread[max(0, len(view.Thread)-earlierShown):]}
		earlier.compact()
		shown.Thread = earlier.Messages
	}
	return client.Encode(shown)
}

// showMessage gives one page of one of the parts.
func showMessage(view message.MessageView, part, offset int) shownMessage {
	shown := shownMessage{MessageView: view}
	body := &shownBody{}
	texts := make([]string, len(parts))
	if parsed := view.Parsed; parsed != nil {
		shown.Parsed = body
		texts = []string{parsed.Text, parsed.FullText, parsed.HTML, parsed.HiddenText}
		body.Truncated = parsed.Truncated
		if offset == 0 {
			body.Codes, body.Links = parsed.Codes, parsed.Links
		}
	} else if held := view.Body; held != nil {
		shown.Body = body
		texts = []string{held.Text, held.Text, held.HTML, ""}
	}
	body.Text, body.pageInfo = paginateText(texts[part], offset)
	for i, text := range texts {
		if text != "" && text != texts[part] {
			body.OtherParts = append(body.OtherParts, parts[i])
		}
	}
	return shown
}

// callAndWait reads the message that it waited for, so that the next wait is for the next message.
func callAndWait(ctx context.Context, c call) (json.RawMessage, error) {
	found, err := client.Fetch[listed[listedMessage]](ctx, c.api, c.request)
	if err != nil {
		return nil, err
	}
	if len(found.Items) == 0 {
		return client.Encode(struct {
			TimedOut   bool   `json:"timed_out"`
			Next       string `json:"next"`
			NotCovered string `json:"not_covered,omitempty"`
		}{true, "No matching message has come yet. Call again to wait longer.", found.NotCovered})
	}
	c.request = client.To(http.MethodGet, append(c.request.Path, found.Items[0].ID)...).Where("raw", "false")
	return callForMessage(ctx, c)
}

func callForConversation(ctx context.Context, c call) (json.RawMessage, error) {
	offset, err := c.offset()
	if err != nil {
		return nil, err
	}
	shown, err := client.Fetch[struct {
		conversation.Conversation
		Participants []string        `json:"participants,omitempty"`
		Labels       []string        `json:"labels,omitempty"`
		Messages     []listedMessage `json:"messages"`
		pageInfo
	}](ctx, c.api, c.request)
	if err != nil {
		return nil, err
	}
	messages := shown.Messages
	for i := range messages {
		messages[i].compact()
		messages[i].ConversationID = ""
	}
	for size := defaultPageSize; ; size /= 2 {
		shown.Messages, shown.pageInfo = paginate(messages, offset, size)
		if answer, err := client.Encode(shown); err != nil || len(answer) <= maxResultBytes || size == 1 {
			return answer, err
		}
	}
}
