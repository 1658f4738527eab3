package queue

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// NewKeeper returns the keeper of this process's leases on deliveries.
func NewKeeper(database *db.DB) *lease.Keeper { return lease.NewKeeper(database, "deliveries") }

// Lessor finds and leases one transport's ready deliveries.
type Lessor struct {
	Transport Transport
	Leases    *lease.Keeper
}

// Leased is a delivery that this process may attempt.
type Leased struct {
	*Delivery
	Lease *lease.Lease
	// Siblings are the deliveries to the message's other recipients that share the attempt.
	Siblings []Leased
}

// ready returns the FROM and WHERE for the transport's deliveries that can be leased now.
func (s Lessor) ready(args *db.Args) string {
	return `deliveries WHERE transport = ` + args.Add(s.Transport) + ` AND retry_at IS NULL AND ` + s.Leases.Vacant(args)
}

// Senders returns those who have a delivery ready. Those who are suspended are returned apart, for Pause.
func (s Lessor) Senders(ctx context.Context, q db.Querier) (active, suspended []Sender, err error) {
	var args db.Args
	ready := s.ready(&args)
	err = q.Query(ctx, func(row db.Row) error {
		var sender Sender
		var stopped bool
		err := row.Scan(&sender.AccountID, &sender.AgentID, &stopped)
		if stopped {
			suspended = append(suspended, sender)
		} else {
			active = append(active, sender)
		}
		return err
	}, withDistinct("agent_id", ready, `''`)+`,
		senders (account, agent) AS MATERIALIZED (
			SELECT (SELECT account_id FROM `+ready+` AND agent_id = found.value LIMIT 1), found.value FROM found)
		SELECT account, agent, `+isSuspended("senders.account")+` FROM senders`, args...)
	return active, suspended, err
}

// Lease is a Take. It waits for no row. The caller holds the leases once the transaction has committed.
func (s Lessor) Lease(ctx context.Context, tx *db.Tx, turns []Turn) (leased []Leased, err error) {
	choose := func(row db.Row) error {
		d, err := scan(row)
		leased = append(leased, Leased{Delivery: d})
		return err
	}
	for _, turn := range turns {
		order, err := s.order(ctx, tx, turn)
		if err != nil {
			return nil, err
		}
		args := db.Args{turn.AgentID, turn.Deliveries}
		query := `SELECT ` + columns + ` FROM ` + s.ready(&args) + ` AND agent_id = $1
			ORDER BY ` + order + ` LIMIT $2 FOR UPDATE SKIP LOCKED`
		tx.Load(choose, query, args...)
	}
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	if s.Transport.Kind() == Mailbox {
		if leased, err = s.wholeMessages(ctx, tx, leased); err != nil {
			return nil, err
		}
	}
	var all []*Leased
	for i := range leased {
		all = append(all, &leased[i])
		for j := range leased[i].Siblings {
			all = append(all, &leased[i].Siblings[j])
		}
	}
	var lapsed []string
	for _, l := range all {
		if l.LeaseToken != "" {
			l.InDoubt = true
			lapsed = append(lapsed, l.ID)
		}
	}
	if len(lapsed) > 0 {
		tx.Exec(`UPDATE deliveries SET in_doubt = TRUE WHERE id = ANY($1)`, lapsed)
	}
	for i, granted := range s.Leases.Grant(tx, each.Map(all, func(l *Leased) string { return l.ID })) {
		all[i].Lease = granted
	}
	return leased, nil
}

// wholeMessages gives each chosen delivery the rest of its message. A mailbox takes a message in one transaction,
// because Microsoft refuses or duplicates a second with the same Message-ID. So a sibling does not wait for its own
// time to be retried, and a message is left for later while a part of it is somebody else's or has yet to be resumed.
func (s Lessor) wholeMessages(ctx context.Context, tx *db.Tx, chosen []Leased) (whole []Leased, err error) {
	others := message.DeliveriesOf("$1") + ` AND ` + db.Unindexed("transport") + ` = $2 AND id <> $3`
	for _, l := range chosen {
		if slices.ContainsFunc(whole, func(taken Leased) bool { return taken.MessageID == l.MessageID }) {
			continue
		}
		args := db.Args{l.MessageID, s.Transport, l.ID}
		waiting, err := db.One(ctx, tx, db.Column[int], `SELECT COUNT(*) FROM `+others, args...)
		if err != nil {
			return nil, err
		}
		query := `SELECT ` + columns + ` FROM ` + others + ` AND ` + db.Unindexed("paused") + ` = ''
			AND ` + s.Leases.Vacant(&args) + ` ORDER BY id FOR UPDATE SKIP LOCKED`
		siblings, err := db.All(ctx, tx, scan, query, args...)
		if err != nil {
			return nil, err
		}
		if len(siblings) == waiting {
			l.Siblings = each.Map(siblings, func(d *Delivery) Leased { return Leased{Delivery: d} })
			whole = append(whole, l)
		}
	}
	return whole, nil
}

// order says which of a sender's deliveries go first. A trial is the one likeliest to differ from
// those that were refused: the newest that is untried or, if there is none, the one tried least often.
func (s Lessor) order(ctx context.Context, tx *db.Tx, turn Turn) (string, error) {
	if !turn.Trial {
		return `priority, id`, nil
	}
	args := db.Args{turn.AgentID, priorityFirstAttempt}
	firstAttempts := s.ready(&args) + ` AND agent_id = $1 AND priority = $2`
	if untried, err := db.Exists(ctx, tx, firstAttempts, args...); !untried {
		return `attempts, id`, err
	}
	return `priority DESC, id DESC`, nil
}

var wantedLeases = &db.Lookup[string]{
	SQL: `SELECT id, COALESCE(lease, '') FROM deliveries WHERE id = ANY($1)
		AND (SELECT deleted_at IS NULL FROM agents WHERE agents.id = deliveries.agent_id)
		AND NOT ` + isSuspended("deliveries.account_id"),
	Scan: func(row db.Row) (deliveryID, token string, err error) {
		err = row.Scan(&deliveryID, &token)
		return deliveryID, token, err
	},
}

// Wanted reports whether the lease is still ours, the agent is not deleted and the account is not suspended.
func (l Leased) Wanted(ctx context.Context, database *db.DB) (bool, error) {
	tokens, err := wantedLeases.Get(ctx, database, l.ID)
	return tokens[l.ID] == l.Lease.Token && l.Lease.Valid(), err
}
