package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/client"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

const (
	// maxLongPoll stays under the idle timeout of common proxies.
	maxLongPoll = 50 * time.Second
	pollPause   = 250 * time.Millisecond
	// linkCandidates is how many of the newest unread messages are looked at for a link.
	linkCandidates = 20
)

type waitCommand struct {
	Timeout seconds `short:"t" default:"60s" placeholder:"TIME" help:"How long to wait, such as 90 or 5m; by default a minute."`
	Code    bool    `xor:"part" help:"Print only the message's likeliest one-time code. Add --has-code to wait past mail that has none."`
	Link    bool    `xor:"part" help:"Wait for a message with a sign-in or confirmation link, and print only that link."`
	filterFlags
}

func (c *waitCommand) Run(ctx context.Context, s *session) error {
	deadline := time.Now().Add(time.Duration(c.Timeout))
	unread := call.ListMessagesParams{MessageFilter: c.filter(), ListFilter: call.ListFilter{ReadStatus: "unread"}}
	if c.Link {
		return c.printLink(ctx, s, unread, deadline)
	}
	found, err := c.await(ctx, s, unread, 1, deadline)
	if err != nil {
		return err
	}
	if !c.Code {
		return (&readCommand{ID: found[0].ID}).Run(ctx, s)
	}
	// A welcome may have come after the code.
	unread.HasCode = new(true)
	withCode, err := call.ListMessages(s.agent, unread).Page("", 1).Do(ctx, s.api)
	if err != nil {
		return err
	}
	return printCode(ctx, s, append(withCode.Items, found...)[0].ID)
}

func printCode(ctx context.Context, s *session, id string) error {
	m, err := call.GetMessage(s.agent, id, call.GetMessageParams{}).Do(ctx, s.api)
	if err != nil {
		return err
	}
	if m.Parsed == nil || len(m.Parsed.Codes) == 0 {
		return checkFailed("%s came, but holds no code; see it with 'postmeter read %[1]s', or wait with --has-code", id)
	}
	found := struct {
		MessageID string `json:"message_id"`
		Code      string `json:"code"`
	}{id, m.Parsed.Codes[0]}
	return s.print(found, func(p *sheet) { p.row(found.Code) })
}

// printLink marks read only the message whose link it prints.
func (c *waitCommand) printLink(ctx context.Context, s *session, unread call.ListMessagesParams, deadline time.Time) error {
	examined := map[string]bool{}
	return poll(ctx, deadline, c.timedOut(), func(time.Duration) (bool, error) {
		found, err := c.await(ctx, s, unread, linkCandidates, deadline)
		for _, candidate := range found {
			if examined[candidate.ID] {
				continue
			}
			examined[candidate.ID] = true
			m, err := call.GetMessage(s.agent, candidate.ID, call.GetMessageParams{Raw: new(false), MarkRead: new(false)}).Do(ctx, s.api)
			if err != nil {
				return false, err
			}
			if i := slices.IndexFunc(m.Parsed.Links, func(l parse.Link) bool { return l.Likely }); i >= 0 {
				if _, err := call.GetMessage(s.agent, m.ID, call.GetMessageParams{Raw: new(false)}).Do(ctx, s.api); err != nil {
					return false, err
				}
				link := struct {
					MessageID string `json:"message_id"`
					Link      string `json:"link"`
				}{m.ID, m.Parsed.Links[i].URL}
				return true, s.print(link, func(p *sheet) { p.line("%s", link.Link) })
			}
		}
		return false, err
	})
}

// await returns the messages of a list, once there are any.
func (c *waitCommand) await(ctx context.Context, s *session, params call.ListMessagesParams, limit int, deadline time.Time) ([]message.MessageSummary, error) {
	var found page.Page[message.MessageSummary]
	err := poll(ctx, deadline, c.timedOut(), func(wait time.Duration) (done bool, err error) {
		params.Wait = wholeSeconds(seconds(wait))
		found, err = call.ListMessages(s.agent, params).Page("", limit).Waiting(wait).Do(ctx, s.api)
		return len(found.Items) > 0, err
	})
	return found.Items, err
}

// poll repeats a request that the server may hold for a while, until it is done or the deadline has passed.
func poll(ctx context.Context, deadline time.Time, timedOut error, ask func(wait time.Duration) (done bool, err error)) error {
	for {
		if done, err := ask(max(0, min(time.Until(deadline), maxLongPoll))); done || err != nil {
			return err
		}
		if !time.Now().Before(deadline) {
			return timedOut
		}
		// A long poll ends at once if the server is stopping or unwanted mail matches, so pause to avoid a busy loop.
		if err := client.Pause(ctx, pollPause); err != nil {
			return err
		}
	}
}

func (c *waitCommand) timedOut() error {
	return &exitError{exitTimedOut, "timed_out", fmt.Sprintf("no matching message came within %s", time.Duration(c.Timeout))}
}
