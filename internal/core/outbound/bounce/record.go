package bounce

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// eventsPerRound bounds how long a large batch holds an account's lock, and how many ops it queues at once.
const eventsPerRound = 128

// signedEvent is an event whose token is ours.
type signedEvent struct {
	Event
	path Path
}

// RecordEvents applies delivery events to the sends that they are about, and returns how many it
// passed over because they bear no token of ours. After an error some may have been applied, and
// the call should be repeated, which applies none twice.
func (s *Service) RecordEvents(ctx context.Context, events iter.Seq[Event]) (unsigned int, err error) {
	var round []signedEvent
	for e := range events {
		if e.Kind == 0 {
			continue
		}
		path, ok := e.Path(s.Sealer)
		if !ok {
			unsigned++
			continue
		}
		if round = append(round, signedEvent{e, path}); len(round) == eventsPerRound {
			if err := s.recordRound(ctx, round); err != nil {
				return unsigned, err
			}
			round = nil
		}
	}
	return unsigned, s.recordRound(ctx, round)
}

// recordRound runs one op for each account. They run side by side, so that they can share a commit.
func (s *Service) recordRound(ctx context.Context, events []signedEvent) error {
	ops, err := s.splitByAccount(ctx, events)
	if err != nil {
		return err
	}
	var running errgroup.Group
	for _, op := range ops {
		running.Go(func() error {
			return s.Ledger.Grouped(ctx, ledger.Op{Scopes: []ledger.Scope{{AccountID: op.accountID}}, Load: op.load, Apply: op.apply})
		})
	}
	return running.Wait()
}

// splitByAccount keeps the events' order, and leaves out those whose message has been purged and forgotten.
func (s *Service) splitByAccount(ctx context.Context, events []signedEvent) (ops []*accountEvents, err error) {
	if len(events) == 0 {
		return nil, nil
	}
	messageIDs := each.Map(events, func(e signedEvent) string { return e.path.MessageID })
	owners, err := db.Pairs[string](ctx, s.DB, `SELECT id, account_id FROM messages WHERE id = ANY($1)
		UNION ALL SELECT message_id, account_id FROM purged_copies WHERE message_id = ANY($1)`, messageIDs)
	byAccount := map[string]*accountEvents{}
	for _, e := range events {
		if accountID, known := owners[e.path.MessageID]; known {
			op := cmp.Or(byAccount[accountID], &accountEvents{accountID: accountID})
			byAccount[accountID], op.events = op, append(op.events, e)
		}
	}
	return slices.Collect(maps.Values(byAccount)), err
}

// accountEvents is the ledger op that applies one account's events. It may run more than once.
type accountEvents struct {
	accountID string
	events    []signedEvent
	messages  []*message.Message // one for each event
}

func (a *accountEvents) load(tx *db.Tx) {
	a.messages = each.Map(a.events, func(e signedEvent) *message.Message { return message.Lock(tx, a.accountID, e.path.MessageID) })
}

func (a *accountEvents) apply(ctx context.Context, tx *ledger.Tx) error {
	for i, e := range a.events {
		m := a.messages[i]
		if finding, ok := e.finding(e.path.recipient); ok && m.ID == "" {
			if _, err := e.path.countPurged(ctx, tx, a.accountID, finding); err != nil {
				return err
			}
		}
		finding, ok := e.path.ReadEvent(m, e.Event)
		if !ok { // a message that was purged has no recipients, and so ends here too
			continue
		}
		// The 250 that names this id is never recorded if it was lost, or if the event overtakes it.
		conversation.RecordSESID(tx.Tx, m, e.SESID)
		if err := finding.Apply(ctx, tx, m); err != nil {
			return err
		}
	}
	return nil
}
