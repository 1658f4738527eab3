package db

// openLoad is a queued read to which keys can still be added.
type openLoad struct {
	place int
	keys  []string
	// into is a map[string][]*V: where the row of each key goes.
	into any
}

type loadName struct{ sql, owner string }

// KeyedRead is a statement that reads rows by key. $1 is the list of keys, and $2 is Owner if that is set.
type KeyedRead[V any] struct {
	SQL, Owner string
	Scan       func(Row) (key string, v V, err error)
}

// Load queues the read of one row into a value, which stays as it is if there is no such row. All
// the keys that are asked for before the transaction's next write share a statement.
func (r KeyedRead[V]) Load(tx *Tx, key string, into *V) {
	if tx.openLoads == nil {
		tx.endSharing()
		tx.openLoads = map[loadName]*openLoad{}
	}
	load := tx.openLoads[loadName{r.SQL, r.Owner}]
	if load == nil {
		places, args := map[string][]*V{}, []any{nil}
		load = &openLoad{place: len(tx.queued), into: places}
		tx.openLoads[loadName{r.SQL, r.Owner}] = load
		if r.Owner != "" {
			args = append(args, r.Owner)
		}
		tx.Load(func(row Row) error {
			key, value, err := r.Scan(row)
			for _, place := range places[key] {
				*place = value
			}
			return err
		}, r.SQL, args...)
	}
	places := load.into.(map[string][]*V)
	if places[key] = append(places[key], into); len(places[key]) == 1 {
		load.keys = append(load.keys, key)
	}
	tx.queued[load.place].args[0] = load.keys
}
