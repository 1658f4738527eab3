package search

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/words"
)

const (
	agentsPerStep = 64
	// A tail becomes a segment once it has tailMessages rows, or tailBytes of words.
	tailMessages = 256
	tailBytes    = 512 << 10
	// A merge takes up to mergeWidth segments. mergeBytes bounds it, and so its memory and its transaction.
	mergeWidth = 8
	mergeBytes = 6 << 20
	// mergeNumbers bounds the range of a segment's numbers, for each of which a search keeps a tally.
	mergeNumbers = 1 << 16
)

// errLater puts work off until the next poll, because deletions or another server are changing its input.
var errLater = errors.New("the index is changing")

// Indexer turns tails into segments, and merges segments. Each server runs one. It reads and computes
// outside any transaction, and checks under the agent's lock that its input is still the same.
type Indexer struct {
	DB *db.DB
	// last is the agent that had the latest turn.
	last string
}

// Step does one piece of work for each of some agents that are due, so that none waits for another's backlog.
func (x *Indexer) Step(ctx context.Context) (more bool, err error) {
	type due struct {
		AgentID string
		Marks   int64
	}
	if err := x.markOverdue(ctx); err != nil {
		return false, err
	}
	agents, err := db.All(ctx, x.DB, db.Fields[due], `SELECT agent_id, marks FROM search_due WHERE agent_id > $1 ORDER BY agent_id LIMIT $2`, x.last, agentsPerStep)
	more = x.last != "" // those before it have yet to be looked at again
	if x.last = ""; len(agents) == agentsPerStep {
		x.last, more = agents[len(agents)-1].AgentID, true
	}
	for _, d := range agents {
		worked, workErr := x.work(ctx, d.AgentID)
		switch {
		case errors.Is(workErr, errLater):
			workErr = nil // the agent stays due
		case worked:
			more = true
		case workErr == nil:
			workErr = x.DB.Exec(ctx, `DELETE FROM search_due WHERE agent_id = $1 AND marks = $2`, d.AgentID, d.Marks)
		}
		err = errors.Join(err, workErr)
	}
	return more, err
}

// markOverdue makes those agents due whose segments have held deleted mail for long enough.
func (x *Indexer) markOverdue(ctx context.Context) error {
	agentIDs, err := db.All(ctx, x.DB, db.Column[string], `SELECT agent_id FROM search_segments
		WHERE rewrite_at <= (SELECT now FROM clock) ORDER BY rewrite_at LIMIT $1`, agentsPerStep)
	if err != nil || len(agentIDs) == 0 {
		return err
	}
	// Each has a transaction of its own, which cannot deadlock with a commit that marks several.
	for _, agentID := range slices.Compact(agentIDs) {
		err = errors.Join(err, x.DB.Exec(ctx, `INSERT INTO search_due (agent_id) VALUES ($1) ON CONFLICT (agent_id) DO NOTHING`, agentID))
	}
	return err
}

func (x *Indexer) work(ctx context.Context, agentID string) (worked bool, err error) {
	segments, err := segmentsOf(ctx, x.DB, agentID)
	if err != nil {
		return false, err
	}
	if chosen := chooseMerge(segments); len(chosen) > 0 {
		return true, x.merge(ctx, agentID, chosen)
	}
	tail, err := x.readFullTail(ctx, agentID)
	switch {
	case err != nil:
		return false, err
	case len(tail) > 0:
		return true, x.flush(ctx, agentID, tail)
	case slices.ContainsFunc(segments, segment.stale):
		return false, errLater
	}
	return false, nil
}

// DropRemoved writes an agent's segments again without the words of the messages that have been deleted so far.
func DropRemoved(ctx context.Context, database *db.DB, agentID string) error {
	x := &Indexer{DB: database}
	// It goes by ranges of numbers, since another server may merge a segment first, with those words still in it.
	for done := int64(0); ; {
		segments, err := segmentsOf(ctx, database, agentID)
		i := slices.IndexFunc(segments, func(s segment) bool { return s.lastNumber > done && s.removed > 0 })
		if err != nil || i < 0 {
			return err
		}
		if err := x.merge(ctx, agentID, segments[i:i+1]); err == nil {
			done = segments[i].lastNumber
		} else if !errors.Is(err, errLater) {
			return err
		}
	}
}

// tailRow is a message in the tail.
type tailRow struct {
	createdAt int64
	document  words.Document
}

// readFullTail returns the oldest rows of a tail, by name, if they are enough for a segment.
func (x *Indexer) readFullTail(ctx context.Context, agentID string) (map[string]tailRow, error) {
	after, before := tailRange(agentID)
	var names []string
	size := 0
	err := x.DB.Query(ctx, func(row db.Row) error {
		var name string
		var length int
		err := row.Scan(&name, &length)
		if size < tailBytes {
			names, size = append(names, name), size+length
		}
		return err
	}, `SELECT name, octet_length(document) FROM search_tail WHERE name > $1 AND name < $2 ORDER BY name LIMIT $3`, after, before, tailMessages)
	if err != nil || len(names) < tailMessages && size < tailBytes {
		return nil, err
	}
	return readTail(ctx, x.DB, `SELECT name, created_at, document FROM search_tail WHERE name = ANY($1)`, names)
}

func readTail(ctx context.Context, q db.Querier, statement string, names []string) (map[string]tailRow, error) {
	tail := map[string]tailRow{}
	return tail, q.Query(ctx, func(row db.Row) error {
		var name string
		var m tailRow
		err := row.Scan(&name, &m.createdAt, (*string)(&m.document))
		tail[name] = m
		return err
	}, statement, names)
}

// flush replaces rows of the tail with a segment.
func (x *Indexer) flush(ctx context.Context, agentID string, tail map[string]tailRow) error {
	names := slices.Sorted(maps.Keys(tail))
	messages, messageIDs := make([]tailRow, len(names)), make([]string, len(names))
	span := Span{tail[names[0]].createdAt, tail[names[0]].createdAt}
	for i, name := range names {
		messages[i], messageIDs[i] = tail[name], name[len(tailName(agentID, "")):]
		span = span.joined(Span{messages[i].createdAt, messages[i].createdAt})
	}
	pages := invert(messages)
	return x.DB.Write(ctx, func(tx *db.Tx) error {
		lock(tx, agentID)
		var last int64
		tx.Load(func(row db.Row) error { return row.Scan(&last) },
			`SELECT last_number FROM search_segments WHERE agent_id = $1 ORDER BY first_number DESC LIMIT 1`, agentID)
		taken, err := readTail(ctx, tx, `DELETE FROM search_tail WHERE name = ANY($1) RETURNING name, created_at, document`, names)
		if err != nil {
			return err
		}
		if !maps.Equal(taken, tail) {
			return errLater
		}
		s := segment{firstNumber: last + 1, lastNumber: last + int64(len(names)), Span: span, messages: int64(len(names))}
		s.insert(tx, agentID, pages)
		for i, name := range names {
			tx.WriteRow(insertMessage, name, agentID, s.firstNumber+int64(i), messageIDs[i])
		}
		return nil
	})
}

// chooseMerge returns neighbouring segments that are worth replacing with one, or none.
func chooseMerge(segments []segment) []segment {
	for i, s := range segments {
		// During a purge it would be written again and again.
		if s.overdue || s.stale() && (!s.purging || s.removed == s.messages) {
			return segments[i : i+1]
		}
	}
	for first := range segments {
		var total, largest int64
		end := first
		fits := func(next segment) bool {
			return total+next.bytes <= mergeBytes && next.lastNumber-segments[first].firstNumber < mergeNumbers
		}
		for ; end < min(len(segments), first+mergeWidth) && fits(segments[end]); end++ {
			total, largest = total+segments[end].bytes, max(largest, segments[end].bytes)
		}
		// Each byte that is rewritten must land in a segment of twice the size, so that happens only a few times.
		if full := end-first == mergeWidth || end < len(segments); full && end-first > 1 && 2*largest <= total {
			return segments[first:end]
		}
	}
	return nil
}

// merge replaces neighbouring segments with one. It keeps their whole range of numbers, even if no message
// is left, so that a number is never given twice.
func (x *Indexer) merge(ctx context.Context, agentID string, old []segment) (err error) {
	merged := segment{firstNumber: old[0].firstNumber, lastNumber: old[len(old)-1].lastNumber, Span: old[0].Span}
	readers, ids := make([]*pageReader, len(old)), make([]string, len(old))
	var removedBefore int64
	for i, s := range old {
		readers[i], ids[i] = &pageReader{}, s.id
		if s.removed < s.messages {
			readers[i].pages, err = db.All(ctx, x.DB, db.Column[[]byte], `SELECT data FROM search_pages WHERE segment_id = $1 ORDER BY last_term`, s.id)
		}
		if err != nil {
			return err
		}
		merged.Span = merged.joined(s.Span)
		merged.messages += s.messages - s.removed
		removedBefore += s.removed
	}
	gone := func(int64) bool { return false }
	if removedBefore > 0 {
		kept, err := db.All(ctx, x.DB, db.Column[int64], `SELECT number FROM search_messages WHERE agent_id = $1 AND number BETWEEN $2 AND $3 ORDER BY number`,
			agentID, merged.firstNumber, merged.lastNumber)
		if err != nil {
			return err
		}
		isKept := make([]bool, merged.lastNumber-merged.firstNumber+1)
		for _, number := range kept {
			isKept[number-merged.firstNumber] = true
		}
		gone = func(message int64) bool { return message >= int64(len(isKept)) || !isKept[message] }
	}
	pages, err := combine(old, readers, gone)
	if err != nil {
		return err
	}
	return x.DB.Write(ctx, func(tx *db.Tx) error {
		lock(tx, agentID)
		removed, err := db.All(ctx, tx, db.Column[int64],
			`DELETE FROM search_segments WHERE agent_id = $1 AND id = ANY($2) RETURNING removed`, agentID, ids)
		if err != nil {
			return err
		}
		if len(removed) != len(old) {
			return errLater
		}
		// What was deleted during the merge may still be in its pages.
		merged.removed = -removedBefore
		for _, count := range removed {
			merged.removed += count
		}
		tx.Exec(`DELETE FROM search_pages WHERE segment_id = ANY($1)`, ids)
		merged.insert(tx, agentID, pages)
		return nil
	})
}
