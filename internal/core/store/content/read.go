package content

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/memory"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/auth"
)

// Head is the row of a message's content, which holds all of it unless it is large or in the bucket.
type Head struct {
	messageID string
	size      int
	content   Content // without its bytes
	place     place
}

// place is one chunk of content as the database has it, or else the object that holds all of them.
type place struct {
	Chunk      []byte
	Compressed bool
	Object     string
}

// idOfMessage is SQL for the id of the content that a row of messages refers to.
const idOfMessage = `COALESCE(messages.content_id, messages.id)`

var selectHeads = `SELECT messages.id, size_bytes, ` + idOfMessage + `, NULLIF(authentication, 'null'), NULLIF(via, 'null'),
	first_chunk, COALESCE(compressed, FALSE), COALESCE(object, '')
	FROM messages` + db.JoinByIndex("contents", `contents.id = `+idOfMessage) + `WHERE messages.id = ANY($1)`

func scanHead(row db.Row, h *Head) error {
	return row.Scan(&h.messageID, &h.size, &h.content.ID, db.JSON(&h.content.Authentication), db.JSON(&h.content.Via),
		&h.place.Chunk, &h.place.Compressed, &h.place.Object)
}

var heads = &db.Loader[Head]{SQL: selectHeads, Scan: scanHead, KeyOf: func(h *Head) string { return h.messageID }}

// LoadHead queues the read of the row of a message's content.
func LoadHead(tx *db.Tx, messageID string) *Head { return heads.Load(tx, messageID) }

// ReadHead returns the row of a message's content.
func ReadHead(ctx context.Context, q db.Querier, messageID string) (*Head, error) {
	h := &Head{}
	return h, q.Query(ctx, func(row db.Row) error { return scanHead(row, h) }, selectHeads, []string{messageID})
}

// ReadHeads is ReadHead for those of some messages that are still there, in any order.
func ReadHeads(ctx context.Context, q db.Querier, messageIDs []string) ([]*Head, error) {
	return db.All(ctx, q, func(row db.Row) (*Head, error) {
		h := &Head{}
		return h, scanHead(row, h)
	}, selectHeads, messageIDs)
}

// MessageID returns that of the message through which the content was found.
func (h *Head) MessageID() string { return h.messageID }

// SizeBytes returns the size of the whole content.
func (h *Head) SizeBytes() int64 { return int64(h.size) }

// Authentication returns the results of the sender checks, or nil.
func (h *Head) Authentication() *auth.Authentication { return h.content.Authentication }

// Read returns the whole content of a message. It must not run inside a transaction.
func (s *Store) Read(ctx context.Context, messageID string) (Content, error) {
	h, err := ReadHead(ctx, s.DB, messageID)
	if err != nil {
		return Content{}, err
	}
	return s.Whole(ctx, h)
}

// Whole is Read for content whose row has been read already.
func (s *Store) Whole(ctx context.Context, h *Head) (c Content, err error) {
	c = h.content
	if h.messageID == "" {
		return c, fault.NotFound.New("no such message")
	}
	// A reader typically holds the bytes, their text and an answer made of both.
	if err := memory.Reserve(ctx, 4*int64(h.size)); err != nil {
		return c, err
	}
	at := h.place
	if at.Object == "" {
		if c.Raw, err = s.readChunks(ctx, c.ID, at, h.size); err != nil || len(c.Raw) == h.size {
			return c, err
		}
		// Since its row was read, it has been purged or moved to the bucket.
		if at, err = s.locate(ctx, c.ID, 0); err != nil {
			return c, err
		}
	}
	c.Raw, err = s.download(ctx, at.Object, h.size)
	return c, err
}

// Beginning returns the bytes of the content's first chunk.
func (s *Store) Beginning(ctx context.Context, h *Head) ([]byte, error) {
	if h.place.Object == "" {
		return appendChunk(nil, h.place.Chunk, h.place.Compressed)
	}
	return s.downloadRange(ctx, h.place.Object, 0, min(h.size, chunkBytes))
}

// Beginnings gives visit the first chunk's bytes of each of some messages, one at a time and in any order.
// It passes over those that cannot be read.
func (s *Store) Beginnings(ctx context.Context, accountID string, messageIDs []string, visit func(messageID string, raw []byte)) (failure error) {
	const together, downloads = 32, 8
	var visiting sync.Mutex
	read := func(h *Head) error {
		raw, err := s.Beginning(ctx, h)
		if err != nil {
			return err
		}
		visiting.Lock()
		defer visiting.Unlock()
		leave, err := s.Cores.Heavy(ctx, accountID, len(raw))
		if err == nil {
			defer leave()
			visit(h.messageID, raw)
		}
		return err
	}
	for ids := range slices.Chunk(messageIDs, together) {
		found, err := ReadHeads(ctx, s.DB, ids)
		if err != nil {
			return err
		}
		var group errgroup.Group
		group.SetLimit(downloads)
		for _, h := range found {
			if h.place.Object == "" {
				failure = cmp.Or(failure, read(h))
			} else {
				group.Go(func() error { return read(h) })
			}
		}
		failure = cmp.Or(group.Wait(), failure)
	}
	return failure
}

// readChunks returns the first chunk's bytes and, unless they are size already, those of all the others.
func (s *Store) readChunks(ctx context.Context, contentID string, first place, size int) ([]byte, error) {
	raw, err := appendChunk(make([]byte, 0, size), first.Chunk, first.Compressed)
	if err != nil || len(raw) == size {
		return raw, err
	}
	err = s.DB.Query(ctx, func(row db.Row) error {
		chunk, err := db.Column[[]byte](row)
		if err == nil {
			raw, err = appendChunk(raw, chunk, first.Compressed)
		}
		return err
	}, `SELECT data FROM content_chunks WHERE content_id = $1 ORDER BY number`, contentID)
	return raw, err
}

// locate finds one chunk. It is a single statement, so a move to the bucket cannot come between its parts.
func (s *Store) locate(ctx context.Context, contentID string, number int) (place, error) {
	at, err := db.One(ctx, s.DB, db.Fields[place],
		`SELECT CASE WHEN CAST($2 AS BIGINT) = 0 THEN first_chunk ELSE (SELECT data FROM content_chunks WHERE content_id = $1 AND number = $2) END,
		compressed, object FROM contents WHERE id = $1`, contentID, number)
	return at, fault.OrNotFound(err, "message")
}

// readPiece returns the content's bytes from start towards end: at least one, and at most maxPieceBytes.
func (s *Store) readPiece(ctx context.Context, contentID string, start, end int) ([]byte, error) {
	at, err := s.locate(ctx, contentID, start/chunkBytes)
	if err != nil {
		return nil, err
	}
	if at.Object != "" {
		return s.downloadRange(ctx, at.Object, start, min(end-start, maxPieceBytes))
	}
	chunk, err := appendChunk(nil, at.Chunk, at.Compressed)
	if err == nil && len(chunk) <= start%chunkBytes {
		err = errDamaged(contentID)
	}
	if err != nil {
		return nil, err
	}
	chunk = chunk[start%chunkBytes:]
	return chunk[:min(len(chunk), end-start)], nil
}
