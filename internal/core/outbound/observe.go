package outbound

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/core/metrics"
	"github.com/postmeter/postmeter/internal/core/quota"
	"github.com/postmeter/postmeter/internal/db"
)

// countAttempt counts what becomes of the recipients who are waiting now.
func countAttempt(b *quota.Book, m *message.Message, tried bool) {
	stage := m.Stage
	var waiting []int
	for place := range m.Waiting {
		waiting = append(waiting, place)
	}
	b.Count(func(set *metrics.Set) {
		for _, place := range waiting {
			switch r := m.Delivery.Recipients[place]; {
			case r.Status != message.Accepted:
				set.Delivery(string(r.Route), string(r.Status))
			case tried && r.Route == stage:
				set.Delivery(string(r.Route), string(message.Deferred))
			}
		}
	})
}

// Queues measures each stage in which messages wait. A scheduled send waits from its time on.
func (s *Service) Queues(ctx context.Context) ([]metrics.Queue, error) {
	var queues []metrics.Queue
	for _, stage := range []message.Stage{message.Held, message.Scheduled, message.Local, message.Relay} {
		queue := metrics.Queue{Name: string(stage)}
		var now, oldest time.Time
		err := s.DB.Query(ctx, func(row db.Row) error { return row.Scan(&queue.Depth, &now, &oldest) },
			`SELECT COUNT(*), (SELECT now FROM clock), COALESCE(MIN(CASE WHEN stage = 'held' THEN created_at
				ELSE COALESCE(scheduled_at, created_at) END), 0) FROM messages WHERE stage = $1`, stage)
		if err != nil {
			return nil, err
		}
		if queue.Depth > 0 {
			queue.Age = now.Sub(oldest)
		}
		queues = append(queues, queue)
	}
	return queues, nil
}
