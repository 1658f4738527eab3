// Package tally counts what becomes of things, by the time at which they were made, in the transaction that changes them.
//
// Each count is kept in buckets of four lengths. The shortest is the clock's own tick, so any window is exactly a few
// whole buckets of each length, and reading it needs nothing of what was counted.
package tally

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	day = 24 * time.Hour
	// detailKeptFor is how long the buckets that are shorter than a day are kept.
	detailKeptFor = 400 * day

	// The buckets of indexedLevel and above are indexed by part too. Those of indexedLevel are also indexed by age.
	indexedLevel = 2
	primaryKey   = "owner, level, starts_at, part, facts"
)

// spans has the length of each level's buckets.
var spans = [...]time.Duration{time.Microsecond, 5 * time.Second, 10 * time.Minute, day}

// Facts is a set of things that came true together. Whoever counts them gives each a bit, for good.
type Facts int64

// Has reports whether the set has any of some facts.
func (f Facts) Has(some Facts) bool { return f&some != 0 }

// Entry is some facts about one thing.
type Entry struct {
	// Owner is a locked account's id, or WebhooksOf it. Part is the agent's address or the webhook's id.
	Owner, Part string
	MadeAt      time.Time
	Facts       Facts
}

// WebhooksOf returns the owner of an account's webhook deliveries.
func WebhooksOf(accountID string) string { return accountID + " webhooks" }

type bucket struct {
	owner, part string
	level       int
	startsAt    int64
	facts       Facts
}

// unwritten is what a transaction has counted. Each bucket is written once, with the commit.
type unwritten struct {
	times  map[bucket]int64
	joined map[string]Entry
}

var addTimes = db.Upsert("tallies", `ON CONFLICT (`+primaryKey+`) DO UPDATE SET times = tallies.times + excluded.times`,
	db.Text("owner"), db.Int("level"), db.Int("starts_at"), db.Text("part"), db.Int("facts"), db.Int("times"))

func unwrittenIn(tx *db.Tx) *unwritten {
	u := db.Shared[unwritten](tx, addTimes)
	if u.times == nil {
		u.times, u.joined = map[bucket]int64{}, map[string]Entry{}
		tx.BeforeCommit(func() { u.write(tx) })
	}
	return u
}

// Add counts an entry a number of times, which may be negative. It must come with a write of what it counts, since
// only that has the ledger undo an op that fails.
func Add(tx *db.Tx, e Entry, times int64) { unwrittenIn(tx).add(e, times) }

// Join is Add for facts that come true once for a thing. All that a transaction has for its id are counted as one entry.
func Join(tx *db.Tx, id string, e Entry) {
	u := unwrittenIn(tx)
	e.Facts |= u.joined[id].Facts
	u.joined[id] = e
}

func (u *unwritten) add(e Entry, times int64) {
	for level, span := range spans {
		u.times[bucket{e.Owner, e.Part, level, e.MadeAt.Truncate(span).UnixMicro(), e.Facts}] += times
	}
}

func (u *unwritten) write(tx *db.Tx) {
	for _, e := range u.joined {
		u.add(e, 1)
	}
	number := 0 // The buckets differ, so any distinct keys will do.
	for b, times := range u.times {
		number++
		tx.WriteRow(addTimes, strconv.Itoa(number), b.owner, b.level, b.startsAt, b.part, int64(b.facts), times)
	}
}

// Window is the time from Start until just before End.
type Window struct{ Start, End time.Time }

// Readable returns the nearest window that can be read. An end that is older than the detail moves out to midnight.
func (w Window) Readable(now time.Time) Window {
	w = Window{roundUp(w.Start, spans[0]), roundUp(w.End, spans[0])}
	if now.Sub(w.Start) > detailKeptFor {
		w.Start = w.Start.Truncate(day)
	}
	if now.Sub(w.End) > detailKeptFor {
		w.End = roundUp(w.End, day)
	}
	return w
}

func roundUp(at time.Time, span time.Duration) time.Time {
	return at.Add(span - 1).Truncate(span).UTC()
}

// cut returns the window's two ragged ends at each level below the highest, and then its whole days. Any may be empty.
func (w Window) cut() (pieces []Window) {
	for _, span := range spans[1:] {
		inner := Window{roundUp(w.Start, span), w.End.Truncate(span)}
		if !inner.Start.Before(inner.End) {
			inner = Window{w.End, w.End}
		}
		pieces, w = append(pieces, Window{w.Start, inner.Start}, Window{inner.End, w.End}), inner
	}
	return append(pieces, w)
}

// Query asks what became of the things that were made in a window.
type Query struct {
	Owner string
	// Part is empty for all of them.
	Part string
	Window
	ByPart, ByDay bool
}

// Sum is how often some facts came true. It has a Part and a Day if the query asks for them.
type Sum struct {
	Part  string
	Day   time.Time
	Facts Facts
	Times int64
}

// Read answers a query with one statement, and so from one snapshot.
func Read(ctx context.Context, q db.Querier, query Query) ([]Sum, error) {
	args, whose := db.Args{query.Owner}, `owner = $1`
	if query.Part != "" {
		whose += ` AND part = ` + args.Add(query.Part)
	}
	var ranges []string
	for i, piece := range query.cut() {
		inRange := fmt.Sprintf(`level = %d AND starts_at >= %s AND starts_at < %s`, i/2, args.Add(piece.Start), args.Add(piece.End))
		if query.Part != "" && i/2 >= indexedLevel {
			inRange += fmt.Sprintf(` AND level >= %d`, indexedLevel) // SQLite uses a partial index only for its very condition.
		}
		ranges = append(ranges, `SELECT part, starts_at, facts, times FROM tallies WHERE `+whose+` AND `+inRange)
	}
	part, midnight := `CAST('' AS TEXT)`, `CAST(0 AS BIGINT)`
	if query.ByPart {
		part = `part`
	}
	if query.ByDay {
		midnight = fmt.Sprintf(`starts_at - starts_at %% %d`, day.Microseconds())
	}
	return db.All(ctx, q, func(row db.Row) (s Sum, err error) {
		err = row.Scan(&s.Part, &s.Day, (*int64)(&s.Facts), &s.Times)
		return s, err
	}, `SELECT `+part+`, `+midnight+`, facts, CAST(SUM(times) AS BIGINT)
		FROM (`+strings.Join(ranges, " UNION ALL ")+`) AS buckets GROUP BY 1, 2, 3`, args...)
}

// Prune deletes a batch of one owner's old detail. It waits a day more than Readable allows for, so no read is cut short.
func Prune(ctx context.Context, database *db.DB) (more bool, err error) {
	now, err := db.Now(ctx, database)
	if err != nil {
		return false, err
	}
	cutoff := now.Add(-detailKeptFor - day).Truncate(day)
	owners, err := db.All(ctx, database, db.Column[string],
		`SELECT owner FROM tallies WHERE level = 2 AND starts_at + 0 < $1 ORDER BY starts_at + 0 LIMIT 1`, cutoff)
	if err != nil || len(owners) == 0 {
		return false, err
	}
	return true, database.Write(ctx, func(tx *db.Tx) error {
		// The level by which the owner was found goes last.
		for level := range indexedLevel + 1 {
			deleted, err := tx.DeleteSome(ctx, "tallies", primaryKey, `owner = $1 AND level = $2 AND starts_at < $3`, owners[0], level, cutoff)
			if deleted > 0 || err != nil {
				return err
			}
		}
		return nil
	})
}

// ForgetAccount deletes a batch of a locked account's counts, and says how many.
func ForgetAccount(ctx context.Context, tx *ledger.Tx, accountID string) (int64, error) {
	return tx.DeleteSome(ctx, "tallies", primaryKey, `owner = ANY($1)`, []string{accountID, WebhooksOf(accountID)})
}

// Share returns a part as a fraction of its whole, or nil if there is no whole.
func Share(part, whole int64) *float64 {
	if whole <= 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}
