package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	clients      = 32
	distinctText = 256
)

// sample is one measurement of one kind of work.
type sample struct {
	rate, share float64
	took        []time.Duration
}

func (b *bench) throughput(database string) error {
	order := []string{"sends accepted", "sends delivered", "inbound stored", "first page of 50", "one client's sends"}
	samples := map[string][]sample{}
	var yardsticks []float64
	for range b.rounds {
		yardstick, err := b.yardstick()
		if err != nil {
			return err
		}
		yardsticks = append(yardsticks, yardstick)
		err = b.withGateway(database, 1, func(g gateway) error {
			return b.round(g, func(work int, count int, since time.Time, took []time.Duration) {
				rate := float64(count) / time.Since(since).Seconds()
				samples[order[work]] = append(samples[order[work]], sample{rate, 100 * rate / yardstick, took})
			})
		})
		if err != nil {
			return err
		}
	}
	slices.Sort(yardsticks)
	fmt.Printf("  %-20s %6.0f/s\n", "yardstick", yardsticks[len(yardsticks)/2])
	for _, work := range order {
		slices.SortFunc(samples[work], func(a, b sample) int { return cmp.Compare(a.share, b.share) })
		median := samples[work][len(samples[work])/2]
		fmt.Printf("  %-20s %6.0f/s %5.1f%%", work, median.rate, median.share)
		if median.took != nil {
			fmt.Printf("  p50 %v  p99 %v", percentile(median.took, 50), percentile(median.took, 99))
		}
		fmt.Println()
	}
	return nil
}

// round measures each kind of work once. Delivery runs while sends are accepted.
func (b *bench) round(g gateway, record func(work, count int, since time.Time, took []time.Duration)) error {
	var texts, bodies [distinctText]string
	for i := range distinctText {
		texts[i], bodies[i] = prose(i, 2000, `\n`), "\r\n"+prose(i, 3800, "\r\n")
	}
	web := func() (*client, error) { return dialHTTP(g.servers[0].HTTP) }
	send := func(c *client, i int) error {
		_, err := c.call(202, "POST "+messagesPath, g.key, fmt.Sprintf(`{"to":["sink@recipient.test"],"subject":"number %d","text":"%s"}`, i, texts[i%distinctText]))
		return err
	}
	measure := func(work, clients, n int, dial func() (*client, error), call func(*client, int) error) error {
		started := time.Now()
		took, err := load(clients, n, dial, call)
		record(work, n, started, took)
		return err
	}

	b.delivered.Store(0)
	started := time.Now()
	if err := measure(0, clients, b.requests, web, send); err != nil {
		return err
	}
	for ; b.delivered.Load() < int64(b.requests); time.Sleep(5 * time.Millisecond) {
		if time.Since(started) > patience {
			return errors.New("the sends were not all delivered")
		}
	}
	record(1, b.requests, started, nil)
	return errors.Join(
		measure(2, clients, b.requests, func() (*client, error) { return dialSMTP(g.servers[0].SMTP) },
			func(c *client, i int) error { return c.deliver(i, bodies[i%distinctText]) }),
		measure(3, clients, b.requests/2, web, func(c *client, _ int) error {
			_, err := c.call(200, "GET "+messagesPath+"?limit=50", g.key, "")
			return err
		}),
		measure(4, 1, b.requests/10, web, send),
	)
}
