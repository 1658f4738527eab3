package queue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/test/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// fill queues a message for each agent, with so many recipients. The message has its agent's id, and
// the first letter of that is the account's.
func fill(t *testing.T, d *db.DB, transport Transport, recipients map[string]int) {
	dbtest.Write(t, d, func(tx *db.Tx) {
		for agent, n := range recipients {
			for i := range n {
				Add(tx, Delivery{
					ID: DeliveryID(agent, i), MessageID: agent, AccountID: agent[:1], AgentID: agent,
					Transport: transport, GiveUpAt: time.Now().Add(RetryPeriod),
				})
			}
		}
	})
}

// server is the scheduler of one process.
type server struct {
	Scheduler
	Lessor
	t  *testing.T
	db *db.DB
}

func newServer(t *testing.T, d *db.DB) *server {
	return &server{Lessor: Lessor{Relay, NewKeeper(d)}, t: t, db: d}
}

// round leases as a dispatcher does.
func (s *server) round(limit int) (leased []Leased, err error) {
	senders, _, err := s.Senders(s.t.Context(), s.db)
	if err != nil {
		return nil, err
	}
	s.Update(senders)
	everybody := func(Sender) (admitted, trial bool) { return true, false }
	err = s.db.Write(s.t.Context(), func(tx *db.Tx) (err error) {
		leased, err = s.Fill(limit, everybody, func(turns []Turn) ([]Leased, error) { return s.Lease(s.t.Context(), tx, turns) })
		return err
	})
	for _, l := range leased {
		s.Leases.Hold(l.Lease)
	}
	return leased, err
}

// want runs a round and checks the ids that it leases, in their order.
func (s *server) want(limit int, want string) []Leased {
	s.t.Helper()
	leased, err := s.round(limit)
	dbtest.Check(s.t, err)
	var ids []string
	for _, l := range leased {
		ids = append(ids, l.ID)
	}
	dbtest.Want(s.t, "leased", strings.Join(ids, " "), want)
	return leased
}

func TestAccountsTakeTurns(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		fill(t, d, Relay, map[string]int{"a": 50, "b": 1, "c": 3, "d": 2, "e": 2})
		fill(t, d, Local, map[string]int{"bb": 5})
		s := newServer(t, d)
		s.want(1, "a.00")
		s.want(2, "b.00 c.00")
		s.want(3, "d.00 e.00 a.01")      // round the end
		s.want(3, "c.01 d.01 e.01")      // b has nothing left
		s.want(4, "a.02 a.03 c.02 a.04") // c has less than its share
		s.want(2, "a.05 a.06")
	})
}

func TestTheLargerShareGoesRound(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		s := newServer(t, d)
		s.want(4, "")
		fill(t, d, Relay, map[string]int{"a": 9, "b": 9, "c": 9})
		s.want(4, "a.00 a.01 b.00 c.00")
		s.want(4, "b.01 b.02 c.01 a.02")
		s.want(4, "c.02 c.03 a.03 b.03")
		s.want(5, "a.04 a.05 b.04 b.05 c.04")
		s.want(1, "c.05")
	})
}

func TestAgentsShareTheirAccountsTurn(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		fill(t, d, Relay, map[string]int{"a1": 9, "a2": 9, "b": 9})
		s := newServer(t, d)
		for _, want := range []string{"a1.00", "b.00", "a2.00", "b.01", "a1.01"} {
			s.want(1, want)
		}
	})
}

func TestASendersRetryGoesFirstOnceItIsDue(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		fill(t, d, Relay, map[string]int{"a": 6})
		s := newServer(t, d)
		leased := s.want(3, "a.00 a.01 a.02")
		dbtest.Write(t, d, func(tx *db.Tx) {
			leased[2].Attempts = 1
			RetryAt(tx, leased[2].Delivery, time.Now().Add(time.Hour))
		})
		readyRetries := func() {
			_, err := ReadyRetries(t.Context(), d)
			dbtest.Check(t, err)
		}
		readyRetries()
		s.want(1, "a.03")

		dbtest.Write(t, d, func(tx *db.Tx) {
			Release(tx, leased[0].Delivery)
			Remove(tx, leased[1].ID)
			Remove(tx, "a.03")
		})
		dbtest.Advance(t, d, time.Hour)
		readyRetries()
		retry := s.want(3, "a.02 a.00 a.04")[0]
		dbtest.Want(t, "attempts", retry.Attempts, 1)
		dbtest.Want(t, "deliveries in doubt", dbtest.Count(t, d, `SELECT COUNT(*) FROM deliveries WHERE in_doubt`), 0)
	})
}

func TestATrialIsTheNewestUntriedDeliveryAndThenTheLeastTried(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		fill(t, d, Relay, map[string]int{"a": 4})
		s := newServer(t, d)
		leased := s.want(3, "a.00 a.01 a.02")
		dbtest.Write(t, d, func(tx *db.Tx) {
			for i, attempts := range []int{3, 1, 2} {
				leased[i].Attempts = attempts
				RetryAt(tx, leased[i].Delivery, time.Now().Add(-time.Hour))
			}
		})
		_, err := ReadyRetries(t.Context(), d)
		dbtest.Check(t, err)
		for _, want := range []string{"a.03", "a.01", "a.02", "a.00"} {
			var trials []Leased
			dbtest.Write(t, d, func(tx *db.Tx) { trials, err = s.Lease(t.Context(), tx, []Turn{{Sender{"a", "a"}, 1, true}}) })
			dbtest.Check(t, err)
			dbtest.Want(t, "trial", trials[0].ID, want)
		}
	})
}

func TestTwoSchedulersNeverLeaseOneDelivery(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		fill(t, d, Relay, map[string]int{"a": 50, "b": 50, "c": 20})
		var ids [4][]string
		dbtest.Check(t, errors.Join(dbtest.Together(len(ids), func(i int) error {
			for s := newServer(t, d); ; {
				leased, err := s.round(5)
				if err != nil || len(leased) == 0 {
					return err
				}
				for _, l := range leased {
					ids[i] = append(ids[i], l.ID)
				}
			}
		})...))
		all := slices.Sorted(slices.Values(slices.Concat(ids[:]...)))
		dbtest.Want(t, "leases", len(all), 120)
		dbtest.Want(t, "deliveries leased", len(slices.Compact(all)), 120)
	})
}

func TestAnotherServerTakesALapsedLeaseInDoubt(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		fill(t, d, Relay, map[string]int{"a": 1})
		frozen, other := newServer(t, d), newServer(t, d)
		first := frozen.want(5, "a.00")[0]
		other.want(5, "")

		dbtest.Advance(t, d, lease.Term)
		frozen.want(5, "") // it is still at work on it
		fill(t, d, Relay, map[string]int{"b": 1})
		taken := other.want(5, "a.00 b.00")
		dbtest.Want(t, "in doubt", []bool{first.InDoubt, taken[0].InDoubt, taken[1].InDoubt}, []bool{false, true, false})
		dbtest.Want(t, "stored as in doubt", dbtest.Strings(t, d, `SELECT id || ' ' || lease FROM deliveries WHERE in_doubt`),
			[]string{fmt.Sprint("a.00 ", taken[0].Lease.Token)})
	})
}

func TestAMailboxesMessageIsLeasedWholeOrNotAtAll(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		s := newServer(t, d)
		s.Transport = Mailbox.For("a")
		fill(t, d, s.Transport, map[string]int{"a": 3})
		dbtest.Write(t, d, func(tx *db.Tx) { NewKeeper(d).Grant(tx, []string{"a.01"}) })
		s.want(1, "")
		dbtest.Advance(t, d, lease.Term)
		dbtest.Want(t, "siblings", len(s.want(2, "a.00")[0].Siblings), 2)
	})
}

func TestAMailboxesMessageWaitsUntilAllOfItIsResumed(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		s := newServer(t, d)
		s.Transport = Mailbox.For("a")
		fill(t, d, s.Transport, map[string]int{"a": pauseBatch + 1})
		dbtest.Write(t, d, WithholdAll)
		for _, want := range []string{"", "a.00"} {
			_, err := ReadyWithheld(t.Context(), d)
			dbtest.Check(t, err)
			s.want(1, want)
		}
	})
}
