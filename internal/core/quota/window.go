package quota

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/db"
)

// Pace is one of an agent's two counts against max_sends_minute. They are apart so that a send
// which is scheduled or held does not stand in its own way when it comes to leave.
type Pace string

// The paces.
const (
	// Leaving counts sends as they reserve their units.
	Leaving Pace = "leaving"
	// Parking counts sends as they are scheduled or held.
	Parking Pace = "parking"
)

type windowKey struct {
	account, agent string
	pace           Pace
}

// window slides, so no sixty seconds ever hold more than the cap. The sends of one second are kept
// as one entry and leave the window with the last of them, which bounds its size at any rate.
type window struct {
	seconds []second
	changed bool
}

// second is the time of a second's last send, in Unix microseconds, and the number of its sends.
type second [2]int64

func (s second) leavesAt() time.Time { return time.UnixMicro(s[0]).Add(time.Minute) }

func (b *Book) loadWindows() {
	for account, agents := range b.agents {
		if len(agents) == 1 {
			continue
		}
		b.Tx.Load(func(row db.Row) error {
			key, w := windowKey{account: account}, &window{}
			err := row.Scan(&key.agent, &key.pace, db.JSON(&w.seconds))
			b.windows[key] = w
			return err
		}, `SELECT agent, pace, seconds FROM send_windows WHERE account_id = $1 AND agent = ANY($2)`, account, agents[1:])
	}
}

func (b *Book) window(sender Sender, pace Pace) *window {
	b.mustHold(sender.AccountID, sender.Agent)
	key := windowKey{sender.AccountID, sender.Agent, pace}
	if b.windows[key] == nil {
		b.windows[key] = &window{}
	}
	w := b.windows[key]
	for len(w.seconds) > 0 && !w.seconds[0].leavesAt().After(b.Now) {
		w.seconds = w.seconds[1:]
	}
	return w
}

func (w *window) judge(now time.Time, limit *int64) error {
	if limit == nil {
		return nil
	}
	refuse := func(wait time.Duration) error {
		return fault.RateLimited.New("this agent may send %d messages a minute", *limit).After(wait)
	}
	if *limit == 0 {
		return refuse(time.Minute)
	}
	var sends int64
	for i := len(w.seconds) - 1; i >= 0; i-- {
		if sends += w.seconds[i][1]; sends >= *limit {
			return refuse(w.seconds[i].leavesAt().Sub(now))
		}
	}
	return nil
}

func (w *window) add(now time.Time) {
	w.changed = true
	if last := len(w.seconds) - 1; last >= 0 && time.UnixMicro(w.seconds[last][0]).Unix() >= now.Unix() {
		w.seconds[last] = second{max(w.seconds[last][0], now.UnixMicro()), w.seconds[last][1] + 1}
		return
	}
	w.seconds = append(w.seconds, second{now.UnixMicro(), 1})
}

func (b *Book) saveWindows() {
	for key, w := range b.windows {
		if w.changed {
			b.Tx.Exec(`INSERT INTO send_windows (account_id, agent, pace, seconds, updated_at) VALUES ($1, $2, $3, $4, $5)
				ON CONFLICT (account_id, agent, pace) DO UPDATE SET seconds = excluded.seconds, updated_at = excluded.updated_at`,
				key.account, key.agent, key.pace, db.JSON(w.seconds), b.Now)
		}
	}
}

// Prune forgets the windows of agents that have not sent for an hour.
func (l *Ledger) Prune(ctx context.Context) error {
	return l.db.Exec(ctx, `DELETE FROM send_windows WHERE (account_id, agent, pace) IN
		(SELECT account_id, agent, pace FROM send_windows WHERE updated_at < (SELECT now FROM clock) - $1
		LIMIT 10000 FOR UPDATE SKIP LOCKED)`, time.Hour)
}
