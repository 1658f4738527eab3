package db_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/test/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const createThings = `CREATE TABLE things (id {{.Key}} PRIMARY KEY, name TEXT, n BIGINT, flag BOOLEAN, data {{.Bytes}})`

// eachWithThings runs a test on both databases, with one more table than the program has.
func eachWithThings(t *testing.T, test func(*testing.T, *db.DB)) {
	dbtest.EachEmpty(t, func(t *testing.T, cfg db.Config) {
		migrate(t, cfg)
		test(t, dbtest.Open(t, extended(cfg, db.Script{SQL: createThings})))
	})
}

type thing struct {
	ID string
	N  int
}

func scanThing(row db.Row, v *thing) error { return row.Scan(&v.ID, &v.N) }

var (
	thingsByID = &db.Loader[thing]{SQL: `SELECT id, n FROM things WHERE id = ANY($1)`, Scan: scanThing, KeyOf: func(v *thing) string { return v.ID }}
	thingByID  = &db.Loader[thing]{SQL: `SELECT id, n FROM things WHERE id = $1`, Scan: scanThing}
	setN       = db.Update("things", db.Text("id"), db.Int("n"))
)

const threeThings = `INSERT INTO things (id, n) VALUES ('a', 1), ('b', 2), ('c', 3)`

func TestALoaderReadsEachRowOnceAndManyInOneStatement(t *testing.T) {
	eachWithThings(t, func(t *testing.T, d *db.DB) {
		dbtest.Exec(t, d, threeThings)
		for _, loader := range []*db.Loader[thing]{thingsByID, thingByID} {
			dbtest.Write(t, d, func(tx *db.Tx) {
				a, b, missing := loader.Load(tx, "a"), loader.Load(tx, "b"), loader.Load(tx, "z")
				dbtest.Check(t, tx.Flush(t.Context()))
				dbtest.Want(t, "values", []thing{*a, *b, *missing}, []thing{{"a", 1}, {"b", 2}, {}})
				a.N = 10
				again := loader.Load(tx, "a")
				dbtest.Check(t, tx.Flush(t.Context()))
				dbtest.Want(t, "what a later request sees", again.N, 10)
			})
		}

		// Each row reports how many rows its statement returned.
		counted := &db.Loader[thing]{SQL: `SELECT id, COUNT(*) OVER () FROM things WHERE id = ANY($1) AND id <> $2`, Scan: scanThing, KeyOf: thingsByID.KeyOf}
		var a, b, otherA *thing
		dbtest.Write(t, d, func(tx *db.Tx) {
			a = counted.Load(tx, "a", "x")
			otherA = counted.Load(tx, "a", "y")
			thingByID.Load(tx, "c")
			b = counted.Load(tx, "b", "x")
		})
		dbtest.Want(t, "rows in each statement", []int{a.N, b.N, otherA.N}, []int{2, 2, 1})
	})
}

func TestTextIsFoundAsItIsStoredAndInAnotherCase(t *testing.T) {
	eachWithThings(t, func(t *testing.T, d *db.DB) {
		dbtest.Exec(t, d, `INSERT INTO things (id, name) VALUES ('a', 'Émile Straße'), ('b', 'øst')`)
		for text, want := range map[string][]string{"Émile": {"a"}, "STRAße": {"a"}, "MILE": {"a"}, "ØST": {"b"}, "_": {}} {
			var args db.Args
			query := `SELECT id FROM things WHERE ` + args.ContainsInAnyCase("name", text)
			dbtest.Want(t, "things with "+text, dbtest.Strings(t, d, query, args...), want)
		}
	})
}

func TestALoaderSeesTheWritesQueuedBeforeIt(t *testing.T) {
	eachWithThings(t, func(t *testing.T, d *db.DB) {
		dbtest.Exec(t, d, threeThings)
		var a, b, c *thing
		dbtest.Write(t, d, func(tx *db.Tx) {
			a = thingsByID.Load(tx, "a")
			tx.Exec(`UPDATE things SET n = n * 10`)
			b = thingsByID.Load(tx, "b")
			tx.WriteRow(setN, "c", "c", 7)
			c = thingsByID.Load(tx, "c")
		})
		dbtest.Want(t, "values", []int{a.N, b.N, c.N}, []int{1, 20, 7})
	})
}

func TestALoaderDoesNotReadAheadOfALock(t *testing.T) {
	t.Parallel()
	d := dbtest.Open(t, extended(dbtest.OnPostgres(t), db.Script{SQL: createThings}))
	dbtest.Exec(t, d, threeThings)
	var b *thing
	done := make(chan error)
	dbtest.Write(t, d, func(holder *db.Tx) {
		holder.LockName("b")
		holder.WriteRow(setN, "b", "b", 20)
		dbtest.Check(t, holder.Flush(t.Context()))
		go func() {
			done <- d.Write(t.Context(), func(tx *db.Tx) error {
				thingsByID.Load(tx, "a")
				tx.LockName("b")
				b = thingsByID.Load(tx, "b")
				return nil
			})
		}()
		dbtest.AwaitLockWait(t, d)
	})
	dbtest.Check(t, <-done)
	dbtest.Want(t, "the value read under the lock", b.N, 20)
}

type wideThing struct {
	Name *string
	At   *time.Time
	Flag bool
	Data string
}

func wideThings(t *testing.T, d *db.DB) []wideThing {
	t.Helper()
	things, err := db.All(t.Context(), d, func(row db.Row) (w wideThing, err error) {
		var data []byte
		err = row.Scan(&w.Name, &w.At, &w.Flag, &data)
		w.Data = string(data)
		return w, err
	}, `SELECT name, n, flag, data FROM things WHERE data IS NOT NULL ORDER BY id`)
	dbtest.Check(t, err)
	return things
}

// PostgreSQL writes one row and several with different statements, which must store the same.
func TestRowWritesStoreTheSameAloneAndTogether(t *testing.T) {
	key, columns := db.Text("id"), []db.ColumnSpec{db.NullText("name"), db.Int("n"), db.Bool("flag"), db.Bytes("data")}
	all := append([]db.ColumnSpec{key}, columns...)
	insert, update, remove := db.Insert("things", all...), db.Update("things", key, columns...), db.Delete("things", key)
	upsert := db.Upsert("things", `ON CONFLICT (id) DO UPDATE SET name = excluded.name, n = excluded.n, flag = excluded.flag, data = excluded.data`, all...)

	at, awkward := time.UnixMicro(1_900_000_000_000_001).UTC(), `{"NULL", 'é'} \`
	values := [][]any{
		{awkward, at, true, []byte("\x00\xff")},
		{"", (*time.Time)(nil), false, []byte{}},
		{db.JSON([]int{1}), int(at.UnixMicro()), false, []byte("x")},
	}
	stored := []wideThing{{&awkward, &at, true, "\x00\xff"}, {}, {new("[1]"), &at, false, "x"}}

	eachWithThings(t, func(t *testing.T, d *db.DB) {
		for _, perTransaction := range []int{1, 3} {
			// write gives each of three rows the values that are some places further on.
			write := func(w *db.RowWrite, shift int) {
				for first := 0; first < 3; first += perTransaction {
					dbtest.Write(t, d, func(tx *db.Tx) {
						for i := first + perTransaction - 1; i >= first; i-- {
							id := fmt.Sprint(i)
							if w == remove {
								tx.WriteRow(w, id, id)
							} else {
								tx.WriteRow(w, id, append([]any{id}, values[(i+shift)%3]...)...)
							}
						}
					})
				}
			}
			for shift, w := range []*db.RowWrite{insert, update, upsert} {
				write(w, shift)
				dbtest.Want(t, fmt.Sprintf("write %d, %d at a time", shift, perTransaction), wideThings(t, d),
					[]wideThing{stored[shift], stored[(shift+1)%3], stored[(shift+2)%3]})
			}
			write(remove, 0)
			dbtest.Want(t, "rows after the deletion", dbtest.Count(t, d, `SELECT COUNT(*) FROM things`), 0)
		}
	})
}

func TestWritesOfOneRowKeepTheirOrder(t *testing.T) {
	insert, remove := db.Insert("things", db.Text("id"), db.Int("n")), db.Delete("things", db.Text("id"))
	add := db.Upsert("things", `ON CONFLICT (id) DO UPDATE SET n = things.n + excluded.n`, db.Text("id"), db.Int("n"))
	eachWithThings(t, func(t *testing.T, d *db.DB) {
		dbtest.Exec(t, d, threeThings)
		dbtest.Write(t, d, func(tx *db.Tx) {
			tx.WriteRow(setN, "a", "a", 10)
			tx.WriteRow(insert, "d", "d", 4)
			tx.WriteRow(setN, "d", "d", 40) // must not join the update of a
			tx.WriteRow(insert, "e", "e", 5)
			tx.WriteRow(remove, "b", "b")
			tx.WriteRow(insert, "b", "b", 20) // must not join the insert of e
			tx.WriteRow(add, "c", "c", 100)
			tx.WriteRow(add, "c", "c", 100)
			tx.Exec(`UPDATE things SET n = n + 1`)
			tx.WriteRow(add, "f", "f", 6) // must not overtake the Exec
		})
		dbtest.Want(t, "rows", dbtest.Strings(t, d, `SELECT id || n FROM things ORDER BY id`), []string{"a11", "b21", "c204", "d41", "e6", "f6"})
	})
}

func TestAFailedCallbackLeavesNothingCommitted(t *testing.T) {
	eachWithThings(t, func(t *testing.T, d *db.DB) {
		refused := errors.New("refused")
		for _, ignoresFlush := range []bool{false, true} {
			err := d.Write(t.Context(), func(tx *db.Tx) error {
				tx.Exec(threeThings)
				tx.Load(func(db.Row) error { return refused }, `SELECT id FROM things`)
				if ignoresFlush {
					_ = tx.Flush(t.Context())
				}
				return nil
			})
			dbtest.Want(t, "the callback's error is returned", errors.Is(err, refused), true)
			dbtest.Want(t, "rows", dbtest.Count(t, d, `SELECT COUNT(*) FROM things`), 0)
		}
	})
}

func TestOneFailingRequestSparesTheRestOfItsGroup(t *testing.T) {
	eachWithThings(t, func(t *testing.T, d *db.DB) {
		dbtest.Exec(t, d, threeThings)
		requests := []string{"x", "a", "y", "panic", "z"} // a exists already
		var batchSizes []int
		group := db.NewGroup(func(ctx context.Context, ids []string) ([]error, error) {
			batchSizes = append(batchSizes, len(ids))
			return make([]error, len(ids)), d.Write(ctx, func(tx *db.Tx) error {
				for _, id := range ids {
					if id == "panic" {
						panic("a bug")
					}
					tx.Exec(`INSERT INTO things (id) VALUES ($1)`, id)
				}
				return nil
			})
		})
		verdicts := make(chan []bool)
		go func() {
			verdicts <- dbtest.Together(len(requests), func(i int) bool { return group.Do(t.Context(), requests[i], 1) == nil })
		}()
		dbtest.Eventually(t, "every request waits", func() bool { return group.Waiting() == len(requests) })
		go group.Run(t.Context())

		dbtest.Want(t, "successes", <-verdicts, []bool{true, false, true, false, true})
		dbtest.Want(t, "batches", batchSizes, []int{5, 1, 1, 1, 1, 1})
		dbtest.Want(t, "new rows", dbtest.Strings(t, d, `SELECT id FROM things WHERE n IS NULL ORDER BY id`), []string{"x", "y", "z"})
	})
}

func TestASmallWriteWaitsForOnlyOneBulkyBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batches [][]string
		group := db.NewGroup(func(_ context.Context, names []string) ([]error, error) {
			time.Sleep(time.Second)
			batches = append(batches, names)
			return make([]error, len(names)), nil
		})
		go group.Run(t.Context())
		var writes sync.WaitGroup
		for _, name := range []string{"bulky 1", "bulky 2", "bulky 3", "bulky 4", "small 1", "small 2"} {
			bytes := map[byte]int{'b': 200 << 10, 's': 2 << 10}[name[0]]
			writes.Go(func() { dbtest.Check(t, group.Do(t.Context(), name, bytes)) })
			synctest.Wait()
		}
		writes.Wait()
		dbtest.Want(t, "the batches", batches, [][]string{{"bulky 1"}, {"small 1", "small 2"}, {"bulky 2", "bulky 3"}, {"bulky 4"}})
	})
}
