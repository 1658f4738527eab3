package message

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/postmeter/postmeter/internal/base/memory"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/search"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// A batch of the backlog has up to reindexBatch messages, and begins no further one after so many bytes or so much time.
const (
	reindexBatch   = 256
	reindexBytes   = 4 << 20
	reindexTime    = 2 * time.Second
	reindexReaders = 4
)

// Reindex indexes a batch of each agent's backlog, newest first. It is a background.Step.
func (s *Service) Reindex(ctx context.Context) (more bool, failures error) {
	for agentID := ""; ; more = true {
		var ids []string
		var err error
		if agentID, ids, err = search.NextInBacklog(ctx, s.DB, agentID, reindexBatch); err != nil || len(ids) == 0 {
			return more, errors.Join(failures, err)
		}
		failures = errors.Join(failures, s.reindex(ctx, ids))
	}
}

// reread is a message of the backlog that is ready for the index.
type reread struct {
	*Message
	document words.Document
	// mail is without its attachments. isPartial is set if another try may read more.
	mail      *parse.Mail
	isPartial bool
}

// reindex takes the first of some messages out of the backlog. Those that cannot be read now stay there.
func (s *Service) reindex(ctx context.Context, ids []string) error {
	messages, err := Select(ctx, s.DB, `id = ANY($1)`, ids)
	if err != nil {
		return err
	}
	slices.SortFunc(messages, func(a, b *Message) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	var readers errgroup.Group
	var mu sync.Mutex
	byAgent := map[string][]reread{}
	readers.SetLimit(reindexReaders)
	began, bytes := time.Now(), int64(0)
	for _, m := range messages {
		if bytes > reindexBytes || time.Since(began) > reindexTime {
			break
		}
		bytes += m.SizeBytes
		readers.Go(func() error {
			read, err := s.reread(ctx, m)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				byAgent[m.AgentID] = append(byAgent[m.AgentID], read)
			}
			return err
		})
	}
	err = readers.Wait()
	for agentID, batch := range byAgent {
		err = errors.Join(err, s.Ledger.ForAccount(ctx, batch[0].AccountID, func(ctx context.Context, tx *ledger.Tx) error {
			return s.saveReread(ctx, tx.Tx, agentID, batch)
		}))
	}
	return err
}

func (s *Service) reread(ctx context.Context, m *Message) (read reread, err error) {
	read.Message = m
	mail, err := s.readWhole(ctx, m.AccountID, m)
	switch {
	case content.IsLost(err):
		// It must not hold up its agent's searches. Until it is repaired, it is found by what its row says.
		mail, read.isPartial = &parse.Mail{Text: m.Preview}, true
	case err != nil:
		return read, err
	default:
		read.isPartial = s.Texts.Fill(ctx, m.AccountID, mail) != nil || isTimedOut(mail)
	}
	read.mail, read.document = mail, m.textOf(mail).Document()
	mail.Attachments = nil // Their texts can be many times the size that bounds the batch.
	return read, ctx.Err()
}

func (s *Service) saveReread(ctx context.Context, tx *db.Tx, agentID string, batch []reread) error {
	documents := map[string]words.Document{}
	for _, m := range batch {
		documents[m.ID] = m.document
	}
	taken, err := search.TakeFromBacklog(ctx, tx, agentID, documents)
	for _, m := range batch {
		if !slices.Contains(taken, m.ID) {
			continue
		}
		s.fillPreview(tx, m.Message, m.mail)
		if m.isPartial {
			search.AddFilesLater(tx, m.AccountID, m.ID, m.ContentID, m.CreatedAt)
		}
	}
	return err
}

// readWhole parses a message that is then soon dropped, so it counts against the cores and not a request's memory.
func (s *Service) readWhole(ctx context.Context, accountID string, m *Message) (*parse.Mail, error) {
	leave, err := s.Contents.Cores.Heavy(ctx, accountID, int(m.SizeBytes))
	if err != nil {
		return nil, err
	}
	defer leave()
	c, err := s.Contents.Read(memory.WithBudget(ctx, func(int64) error { return nil }), m.ID)
	if err != nil {
		return nil, err
	}
	return m.parse(c.Raw), nil
}
