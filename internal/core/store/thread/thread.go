package thread

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	// listedMessages is how many of each thread's newest messages a list shows.
	listedMessages = 10
	// maxReadBytes bounds the mail that one answer reads, unless its newest message alone is larger.
	maxReadBytes = 16 << 20
	// maxTextRunes bounds each message's text in a thread.
	maxTextRunes = 50_000
	// isPresent is the condition that a message is neither hidden nor in the trash.
	isPresent = `box <> 'hidden' AND deleted_at + 0 IS NULL`
)

var (
	ofThread = `thread_id = $1 AND ` + db.Unindexed("agent_id") + ` = $2 AND ` + isPresent
	// shown is the condition that the thread $1 of the agent $2 shows a message. It shows junk only if it has nothing else.
	shown = ofThread + ` AND (folder <> 'junk' OR NOT EXISTS (SELECT 1 FROM messages WHERE ` + ofThread + ` AND folder <> 'junk'))`
)

var errNoThread error = fault.NotFound.New("no such thread")

// Service holds the operations on threads.
type Service struct {
	DB       *db.DB
	Messages *message.Service
}

// Thread is the mail that its headers tie together, in any folder.
type Thread struct {
	ID           string   `json:"id"`
	Subject      string   `json:"subject" doc:"That of the oldest message here."`
	Snippet      string   `json:"snippet,omitempty" doc:"In a list with q, the text around what matched."`
	Participants []string `json:"participants" doc:"Whom these messages are with: every address but the agent's, in order of appearance."`
	Handling
	MessageCount  int             `json:"message_count"`
	UnreadCount   int             `json:"unread_count"`
	LastMessageAt time.Time       `json:"last_message_at"`
	Messages      []ThreadMessage `json:"messages" doc:"The newest, oldest first. A list has up to 10, without their text."`
	NextCursor    *string         `json:"next_cursor,omitempty" doc:"Set if older messages are left out of one thread's answer; it gets them."`
}

// ThreadMessage is a message as its thread shows it.
type ThreadMessage struct { //nolint:revive // it is the name of a schema in the API
	message.MessageSummary
	Text          *string `json:"text,omitempty" doc:"The new text, without quoted history."`
	TextTruncated bool    `json:"text_truncated,omitempty" doc:"The message itself has more."`
}

// List returns the threads that have a message which matches, ordered by the newest that does.
func (s *Service) List(ctx context.Context, caller access.Caller, email string, filter message.Filter, request page.Request) (page.Page[Thread], error) {
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return page.Page[Thread]{}, err
	}
	latest, err := s.Messages.LatestOfThreads(ctx, a, filter, request)
	if err != nil {
		return page.Page[Thread]{}, err
	}
	threads := page.Map(latest, func(m *message.Message) Thread {
		return Thread{ID: m.ThreadID, Handling: Handling{Handler: message.ByAgent}}
	})
	if err := s.count(ctx, a, threads.Items); err != nil {
		return threads, err
	}
	for i, m := range latest.Items {
		newest := []*message.Message{m}
		if threads.Items[i].MessageCount > 1 || m.Folder == folder.Junk {
			if newest, err = s.newest(ctx, a, m.ThreadID, page.First(listedMessages), 0); err != nil {
				return threads, err
			}
		}
		threads.Items[i].Snippet = m.Snippet
		threads.Items[i].describe(a, newest)
	}
	return threads, nil
}

// newest returns a window of the messages that a thread shows, newest first. An afterMicros of 0 leaves none out.
func (s *Service) newest(ctx context.Context, a agent.Agent, threadID string, window *page.Window, afterMicros int64) ([]*message.Message, error) {
	condition, args := shown, db.Args{threadID, a.ID}
	if afterMicros != 0 {
		condition += " AND created_at > " + args.Add(afterMicros)
	}
	condition += window.SQL(&args, "created_at", "id")
	return message.Select(ctx, s.DB, condition, args...)
}

// count fills in what is known of each thread as a whole. The count of its junk comes first, and that of the rest replaces it.
func (s *Service) count(ctx context.Context, a agent.Agent, threads []Thread) error {
	ids := each.Map(threads, func(t Thread) string { return t.ID })
	handled, err := handlings(ctx, s.DB, ids...)
	if err != nil {
		return err
	}
	return s.Messages.Scans.Scanner(s.DB, a.AccountID).Query(ctx, func(row db.Row) error {
		var t Thread
		if err := row.Scan(&t.ID, &t.MessageCount, &t.UnreadCount, &t.LastMessageAt); err != nil {
			return err
		}
		t.Handling = handled[t.ID]
		threads[slices.Index(ids, t.ID)] = t
		return nil
	}, `SELECT thread_id, COUNT(*), COUNT(*) FILTER (WHERE box = 'unread'), MAX(created_at) FROM messages
		WHERE thread_id = ANY($1) AND `+db.Unindexed("agent_id")+` = $2 AND `+isPresent+`
		GROUP BY thread_id, folder <> 'junk' ORDER BY folder <> 'junk'`, ids, a.ID)
}

// describe gives a thread these messages, which come newest first.
func (t *Thread) describe(a agent.Agent, newest []*message.Message) {
	t.Participants, t.Messages = []string{}, []ThreadMessage{}
	seen := map[string]bool{"": true, a.Email: true}
	for _, m := range slices.Backward(newest) {
		if t.Messages = append(t.Messages, ThreadMessage{MessageSummary: m.Summary()}); len(t.Messages) == 1 {
			t.Subject = m.Subject
		}
		if m.Box != message.Outbound {
			seen[strings.ToLower(m.Addressing.DeliveredTo)] = true
		}
		for _, participant := range slices.Concat([]string{m.HeaderFrom}, m.Addressing.To, m.Addressing.Cc, m.Addressing.Bcc) {
			if key := strings.ToLower(participant); !seen[key] {
				seen[key], t.Participants = true, append(t.Participants, key)
			}
		}
	}
}

// Get returns a thread's newest messages with their text. It marks nothing read.
func (s *Service) Get(ctx context.Context, caller access.Caller, ref message.Ref, request page.Request) (Thread, error) {
	a, err := agent.Resolve(ctx, s.DB, caller, ref.Email)
	if err != nil {
		return Thread{}, err
	}
	window, err := page.Open(request, "thread", a.ID, ref.ID)
	if err != nil {
		return Thread{}, err
	}
	newest, err := s.newest(ctx, a, ref.ID, window, 0)
	if err != nil {
		return Thread{}, err
	}
	threads := []Thread{{ID: ref.ID}}
	if err := s.count(ctx, a, threads); err != nil || len(newest) == 0 && window.After == nil {
		return Thread{}, cmp.Or(err, errNoThread)
	}
	return s.read(ctx, a, threads[0], window, newest)
}

// Before returns the newest messages that a message's thread had before it, oldest first, with their text.
func (s *Service) Before(ctx context.Context, m *message.Message, limit int) ([]ThreadMessage, error) {
	window := page.First(limit + 1)
	window.After = new(message.ByAge(m))
	return s.beside(ctx, m, window, 0)
}

// Since returns the newest messages that a message's thread has gained since it, likewise.
func (s *Service) Since(ctx context.Context, m *message.Message, limit int) ([]ThreadMessage, error) {
	return s.beside(ctx, m, page.First(limit+1), m.CreatedAt.UnixMicro())
}

func (s *Service) beside(ctx context.Context, m *message.Message, window *page.Window, afterMicros int64) ([]ThreadMessage, error) {
	a := agent.Agent{ID: m.AgentID, Email: m.AgentEmail}
	newest, err := s.newest(ctx, a, m.ThreadID, window, afterMicros)
	if err != nil {
		return nil, err
	}
	t, err := s.read(ctx, a, Thread{}, window, newest)
	return t.Messages, err
}

// read gives a thread a page of these messages, which come newest first.
func (s *Service) read(ctx context.Context, a agent.Agent, t Thread, window *page.Window, newest []*message.Message) (Thread, error) {
	var bytes int64
	for i, m := range newest {
		if bytes += m.SizeBytes; bytes > maxReadBytes && i > 0 {
			window.Shorten(i)
			break
		}
	}
	cut := page.Cut(window, newest, message.ByAge)
	t.describe(a, cut.Items)
	t.NextCursor = cut.NextCursor
	for i, m := range slices.Backward(cut.Items) {
		if err := s.readText(ctx, m, &t.Messages[len(t.Messages)-1-i]); err != nil {
			return t, err
		}
	}
	return t, nil
}

func (s *Service) readText(ctx context.Context, m *message.Message, into *ThreadMessage) error {
	opened, err := message.Open(ctx, s.Messages.Contents, m)
	if err != nil {
		return err
	}
	into.Attachments = opened.Attachments
	text := []rune(strings.TrimRight(opened.Mail.NewText(), "\n"))
	into.Text, into.TextTruncated = new(string(text[:min(len(text), maxTextRunes)])), len(text) > maxTextRunes || opened.Mail.Truncated
	return nil
}

// UpdateThreadResult says how many messages a thread's change reached.
type UpdateThreadResult struct {
	ID       string `json:"id"`
	Messages int    `json:"messages"`
}

// Update makes a change to all that a thread shows, in batches of one transaction each.
// What can apply only to incoming or to sent mail passes over the rest.
func (s *Service) Update(ctx context.Context, caller access.Caller, ref message.Ref, request message.UpdateMessageRequest) (UpdateThreadResult, error) {
	a, err := agent.Resolve(ctx, s.DB, caller, ref.Email)
	if err != nil {
		return UpdateThreadResult{}, err
	}
	ids, err := db.All(ctx, s.Messages.Scans.Scanner(s.DB, a.AccountID), db.Column[string],
		`SELECT id FROM messages WHERE `+shown, ref.ID, a.ID)
	if err != nil || len(ids) == 0 {
		return UpdateThreadResult{}, cmp.Or(err, errNoThread)
	}
	result := UpdateThreadResult{ID: ref.ID}
	for batch := range slices.Chunk(ids, message.MaxUpdated) {
		updated, err := s.Messages.UpdateWhereApt(ctx, caller, ref.Email, batch, request)
		if err != nil {
			return result, err
		}
		result.Messages += len(updated)
	}
	return result, nil
}
