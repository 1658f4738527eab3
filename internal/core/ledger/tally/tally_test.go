package tally_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger/tally"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/test/dbtest"
)

const day = 24 * time.Hour

// nearEdges returns a time within some days of a midnight, most often on or beside the edge of a bucket.
func nearEdges(random *rand.Rand, midnight time.Time) time.Time {
	for _, span := range []time.Duration{day, 10 * time.Minute, 5 * time.Second, time.Microsecond} {
		midnight = midnight.Add(span * time.Duration(random.IntN(3)-1))
	}
	return midnight
}

func TestAnyWindowAddsUpToWhatWasMadeInIt(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		random, midnight := rand.New(rand.NewPCG(1, 2)), time.Date(2031, 3, 10, 0, 0, 0, 0, time.UTC)
		pick := func(of ...string) string { return of[random.IntN(len(of))] }
		var entries []tally.Entry
		for range 4 {
			dbtest.Write(t, d, func(tx *db.Tx) {
				for range 100 {
					e := tally.Entry{Owner: pick("a", "b"), Part: pick("x", "y"), MadeAt: nearEdges(random, midnight), Facts: 1 << (40 * random.IntN(2))}
					tally.Add(tx, e, 1)
					entries = append(entries, e)
				}
			})
		}
		for range 200 {
			query := tally.Query{Owner: "a", Part: pick("", "x"), ByPart: random.IntN(2) == 0, ByDay: random.IntN(2) == 0}
			if query.Start, query.End = nearEdges(random, midnight), nearEdges(random, midnight); query.End.Before(query.Start) {
				query.Start, query.End = query.End, query.Start
			}
			got, want := map[string]int64{}, map[string]int64{}
			for _, e := range entries {
				if e.Owner == "a" && (query.Part == "" || e.Part == query.Part) && !e.MadeAt.Before(query.Start) && e.MadeAt.Before(query.End) {
					want[fmt.Sprint(e.Facts, map[bool]string{true: e.Part}[query.ByPart], map[bool]int64{true: e.MadeAt.Truncate(day).Unix()}[query.ByDay])]++
				}
			}
			sums, err := tally.Read(t.Context(), d, query)
			dbtest.Check(t, err)
			for _, sum := range sums {
				got[fmt.Sprint(sum.Facts, sum.Part, sum.Day.Unix())] += sum.Times
			}
			dbtest.Want(t, fmt.Sprint(query), got, want)
		}
	})
}

func TestOldCountsAreKeptByTheDay(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		now, err := db.Now(t.Context(), d)
		dbtest.Check(t, err)
		old, recent := now.Add(-403*day).Truncate(day).Add(time.Hour), now.Add(-399*day)
		dbtest.Write(t, d, func(tx *db.Tx) {
			for _, at := range []time.Time{old, old.Add(time.Hour), recent, recent.Add(time.Second)} {
				tally.Add(tx, tally.Entry{Owner: "a", Part: "x", MadeAt: at, Facts: 1}, 1)
			}
		})
		for more := true; more; {
			more, err = tally.Prune(t.Context(), d)
			dbtest.Check(t, err)
		}
		dbtest.Want(t, "the old rows", dbtest.Count(t, d, `SELECT COUNT(*) FROM tallies WHERE starts_at < $1`, old.Add(day)), 1)
		for at, times := range map[time.Time]int64{old: 2, recent: 1} {
			sums, err := tally.Read(t.Context(), d, tally.Query{Owner: "a", Window: tally.Window{Start: at, End: at.Add(time.Second)}.Readable(now)})
			dbtest.Check(t, err)
			dbtest.Want(t, fmt.Sprint("the count at ", at), sums[0].Times, times)
		}
	})
}
