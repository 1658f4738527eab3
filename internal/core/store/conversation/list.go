package conversation

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// maxMessages bounds one conversation's answer. The message list pages through longer ones.
const maxMessages = 1000

// Service holds the operations on conversations.
type Service struct {
	DB    *db.DB
	Scans *fair.Queue
}

// Conversation sums up a thread.
type Conversation struct {
	ID             string    `json:"id"`
	MessageCount   int       `json:"message_count"`
	InboundCount   int       `json:"inbound_count"`
	OutboundCount  int       `json:"outbound_count"`
	HasUnread      bool      `json:"has_unread"`
	LatestFrom     string    `json:"latest_from"`
	LatestSubject  string    `json:"latest_subject"`
	FirstMessageAt time.Time `json:"first_message_at"`
	LastMessageAt  time.Time `json:"last_message_at"`
}

// ConversationDetail is a thread with its messages.
type ConversationDetail struct { //nolint:revive // the name is the schema's in the OpenAPI document
	Conversation
	Participants []string                 `json:"participants"`
	Labels       []string                 `json:"labels"`
	Messages     []message.MessageSummary `json:"messages" doc:"Oldest first; at most the newest 1000."`
}

const threaded = ` AND conversation_id <> '' AND deleted_at + 0 IS NULL AND box <> 'hidden' AND folder <> 'junk'`

// List returns an agent's conversations, the most recently active first. The period applies to their last message.
func (s *Service) List(ctx context.Context, caller access.Caller, email string, period page.Period, request page.Request) (page.Page[Conversation], error) {
	var none page.Page[Conversation]
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return none, err
	}
	window, err := page.Open(request, "conversations", a.ID, period)
	if err != nil {
		return none, err
	}
	args := db.Args{a.ID}
	within, err := period.SQL(&args, "created_at")
	if err != nil {
		return none, err
	}
	const isLatest = ` AND id = (SELECT id FROM messages later
		WHERE agent_id = $1 AND conversation_id = messages.conversation_id` + threaded + ` ORDER BY created_at DESC, id DESC LIMIT 1)`
	query := message.MergeBoxes(message.ListedColumns, &args, window, message.Visible, []string{folder.AtHome, folder.Filed}, within+threaded+isLatest)
	latest, err := db.All(ctx, s.Scans.Scanner(s.DB, a.AccountID), message.ScanListed, query, args...)
	if err != nil {
		return none, err
	}
	cut := page.Cut(window, latest, message.ByAge)
	conversations, err := s.sumUp(ctx, a, cut.Items)
	return page.Page[Conversation]{Items: conversations, NextCursor: cut.NextCursor}, err
}

// sumUp describes the conversations of which these are the latest messages.
func (s *Service) sumUp(ctx context.Context, a agent.Agent, latest []*message.Message) ([]Conversation, error) {
	conversations, ids := make([]Conversation, len(latest)), make([]string, len(latest))
	for i, m := range latest {
		ids[i] = m.ConversationID
		conversations[i] = Conversation{ID: m.ConversationID, LatestFrom: m.HeaderFrom, LatestSubject: m.Subject, LastMessageAt: m.CreatedAt}
	}
	return conversations, s.Scans.Scanner(s.DB, a.AccountID).Query(ctx, func(row db.Row) error {
		var sums Conversation
		var unread int
		if err := row.Scan(&sums.ID, &sums.MessageCount, &sums.OutboundCount, &unread, &sums.FirstMessageAt); err != nil {
			return err
		}
		c := &conversations[slices.Index(ids, sums.ID)]
		c.MessageCount, c.OutboundCount, c.InboundCount = sums.MessageCount, sums.OutboundCount, sums.MessageCount-sums.OutboundCount
		c.HasUnread, c.FirstMessageAt = unread > 0, sums.FirstMessageAt
		return nil
	}, `SELECT conversation_id, COUNT(*), COUNT(*) FILTER (WHERE box = 'outbound'), COUNT(*) FILTER (WHERE box = 'unread'), MIN(created_at)
		FROM messages WHERE agent_id = $1 AND conversation_id = ANY($2)`+threaded+` GROUP BY conversation_id`, a.ID, ids)
}

// Get returns one conversation. It marks nothing read.
func (s *Service) Get(ctx context.Context, caller access.Caller, email, conversationID string) (ConversationDetail, error) {
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return ConversationDetail{}, err
	}
	messages, err := message.Select(ctx, s.DB,
		`agent_id = $1 AND conversation_id = $2`+threaded+` ORDER BY created_at DESC, id DESC LIMIT $3`, a.ID, conversationID, maxMessages)
	if err != nil {
		return ConversationDetail{}, err
	}
	if len(messages) == 0 {
		return ConversationDetail{}, fault.NotFound.New("no such conversation")
	}
	summed, err := s.sumUp(ctx, a, messages[:1])
	detail := ConversationDetail{Conversation: summed[0], Participants: []string{}, Labels: []string{}}
	for _, m := range slices.Backward(messages) {
		detail.Messages = append(detail.Messages, m.Summary())
		detail.Labels = append(detail.Labels, m.Labels...)
		for _, participant := range slices.Concat([]string{m.HeaderFrom}, m.Addressing.To, m.Addressing.Cc) {
			if participant != "" {
				detail.Participants = append(detail.Participants, strings.ToLower(participant))
			}
		}
	}
	slices.Sort(detail.Labels)
	slices.Sort(detail.Participants)
	detail.Labels, detail.Participants = slices.Compact(detail.Labels), slices.Compact(detail.Participants)
	return detail, err
}
