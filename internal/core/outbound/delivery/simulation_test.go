package delivery

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var seeds = flag.Int("queue.seeds", 100, "how many runs of seeded faults to simulate")

// These are the times that docs/running/relay.md promises.
const (
	beginsWithin   = 2 * time.Second
	afterAnOutage  = 11 * time.Second
	afterARefusal  = 6 * time.Minute
	simulatedLimit = 3 * time.Hour
)

// simulation is a world in which things go wrong at random.
type simulation struct {
	*world
	random *rand.Rand
	// slowest is the longest that the relay takes over a copy, or hangs.
	slowest time.Duration
	agents  map[string]int // by account
	// wellAt is when the servers must have got over the last outage or lost database.
	wellAt    time.Time
	mayRepeat int
	faultsEnd time.Time
}

// A seed fixes the faults and the mail. Goroutines that wake at the same instant still run in any order.
func TestSeededFaultsLoseNothingAndStallNobody(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { simulate(t, uint64(seed)) })
		})
		if t.Failed() {
			return
		}
	}
}

func simulate(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{
		world:  newWorld(t, 1+random.IntN(2), []int{1, 2, 8}[random.IntN(3)]),
		random: random, agents: map[string]int{}, faultsEnd: time.Now().Add(time.Minute),
		slowest: []time.Duration{quickCopy, quickCopy, time.Second, 2 * time.Minute}[random.IntN(4)],
	}
	s.do(func() {
		for range 2 + random.IntN(6) {
			s.addSender(fmt.Sprint("account ", random.IntN(4)))
		}
	})
	for waiting := true; waiting && !t.Failed(); time.Sleep(time.Second + s.upTo(100*time.Millisecond)) {
		s.do(func() {
			s.checkProgress()
			if waiting = time.Now().Before(s.faultsEnd); waiting {
				s.act()
			}
			waiting = waiting || slices.ContainsFunc(s.senders, func(from *sender) bool { return len(from.waiting) > 0 })
		})
		if time.Since(s.faultsEnd) > simulatedLimit {
			t.Fatal("the queue never emptied")
		}
	}
	s.do(s.checkArrivals)
}

func (s *simulation) upTo(longest time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(longest)))
}

func (s *simulation) addSender(accountID string) *sender {
	s.agents[accountID]++
	return s.newSender(accountID)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// act sends a little mail, and may cause a fault while that is under way.
func (s *simulation) act() {
	from, place := s.senders[s.random.IntN(len(s.senders))], s.random.IntN(len(s.servers))
	sent := s.send(from, 1+s.random.IntN(3))
	now, until := time.Now(), time.Now().Add(s.upTo(40*time.Second))
	switch roll := s.random.IntN(200); {
	case roll < 2: // an outage
		s.downUntil = later(s.downUntil, until)
		s.wellAt = later(s.wellAt, until.Add(afterAnOutage))
	case roll < 3: // a spent quota
		s.spentUntil = later(s.spentUntil, until)
	case roll < 10:
		from.blockedUntil = later(from.blockedUntil, until)
	case roll < 11: // a crowd that is refused
		for i := range 20 {
			refused := s.addSender(fmt.Sprint("account ", i))
			refused.blockedUntil = until
			s.send(refused, 2)
		}
	case roll < 25:
		sent[0].deferrals = 1 + s.random.IntN(4)
	case roll < 40: // slow and hanging copies
		for _, c := range sent {
			c.takes = s.upTo(s.slowest) + 1
		}
	case roll < 44: // a flood
		s.send(from, 100)
	case roll < 50:
		s.send(from, 20)
		s.mayRepeat += s.connections
		time.AfterFunc(s.upTo(4*quickCopy), func() { s.do(func() { s.kill(place) }) })
	case roll < 53 && now.After(s.servers[place].cutUntil): // a lost database, in which leases may lapse
		s.mayRepeat += s.connections
		s.wellAt = later(s.wellAt, until)
		time.AfterFunc(s.upTo(quickCopy), func() {
			s.do(func() { s.servers[place].cutAt, s.servers[place].cutUntil = time.Now(), until })
		})
	}
}

// checkProgress fails if a sender has had a copy ready for longer than it may wait for its turn.
func (s *simulation) checkProgress() {
	for _, from := range s.senders {
		readySince := time.Now()
		for _, c := range from.waiting {
			if c.holder == nil && c.readyAt.Before(readySince) {
				readySince = c.readyAt
			}
		}
		since := later(later(readySince, from.servedAt), s.wellAt)
		if len(from.refusedAt) > 0 {
			refusedUntil := later(from.blockedUntil, s.spentUntil)
			since = later(since, later(later(refusedUntil, s.wellAt), from.servedAt).Add(afterARefusal))
		}
		copiesAhead := len(s.agents) * s.agents[from.AccountID]
		allowed := beginsWithin + time.Duration(copiesAhead/s.connections+1)*(s.slowest+commitTime)
		if waited := time.Since(since); waited > allowed {
			s.t.Errorf("%v has waited %v for its turn, and may wait %v", from.Sender, waited, allowed)
		}
	}
}

func (s *simulation) checkArrivals() {
	repeats := 0
	for _, c := range s.copies {
		if c.arrivals == 0 && !s.t.Failed() {
			s.t.Errorf("copy %d of %v was lost", c.id, c.sender.Sender)
		}
		repeats += c.arrivals - 1
	}
	if repeats > s.mayRepeat {
		s.t.Errorf("%d copies were repeated, and the faults explain %d", repeats, s.mayRepeat)
	}
}
