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
	var all []*Leased
	for i := range leased {
		all = append(all, &leased[i])
	}
	if s.Transport.Kind() == Mailbox {
		if all, err = s.withSiblings(ctx, tx, all); err != nil {
			return nil, err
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
	for i, granted := range s.Leases.Grant(tx, idsOf(all)) {
		all[i].Lease = granted
	}
	return leased, nil
}

func idsOf(leased []*Leased) []string {
	return each.Map(leased, func(l *Leased) string { return l.ID })
}

// withSiblings gives each chosen delivery the rest of its message, and returns them all. A mailbox takes a message
// in one transaction, because Microsoft refuses or duplicates a second with the same Message-ID. So a sibling does
// not wait for its own time to be retried.
func (s Lessor) withSiblings(ctx context.Context, tx *db.Tx, chosen []*Leased) (all []*Leased, err error) {
	all = slices.Clone(chosen)
	for _, l := range chosen {
		args := db.Args{l.MessageID, s.Transport, idsOf(all)}
		query := `SELECT ` + columns + ` FROM ` + message.DeliveriesOf("$1") + `
		AND ` + db.Unindexed("transport") + ` = $2 AND ` + db.Unindexed("paused") + ` = ''
		AND NOT (id = ANY($3)) AND ` + s.Leases.Vacant(&args) + `
		ORDER BY id FOR UPDATE SKIP LOCKED`
		siblings, err := db.All(ctx, tx, scan, query, args...)
		if err != nil {
			return nil, err
		}
		l.Siblings = each.Map(siblings, func(d *Delivery) Leased { return Leased{Delivery: d} })
		for i := range l.Siblings {
			all = append(all, &l.Siblings[i])
		}
	}
	return all, nil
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
