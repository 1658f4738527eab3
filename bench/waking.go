package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// waking measures from the SMTP 250 to the waiter's answer; on PostgreSQL they use different servers.
func (b *bench) waking(database string) error {
	const wakings = 300
	var s setup
	if database == postgres {
		s.servers = 2
	}
	return b.withGateway(database, s, func(g *gateway) error {
		sender, err := g.mail()
		waiter, dialErr := g.web()
		if err = cmp.Or(err, dialErr); err != nil {
			return err
		}
		var took []time.Duration
		a := g.agents[0]
		for i := range wakings {
			if err := waiter.request(fmt.Sprintf("GET %s?wait=60&subject_contains=number+%d.", a.messages(), i), a.key, "", ""); err != nil {
				return err
			}
			time.Sleep(15 * time.Millisecond) // so that it is waiting, and the servers are idle
			if err := sender.deliver(a, i, "\r\nYour code is 123456."); err != nil {
				return err
			}
			accepted := time.Now()
			if page, err := waiter.response(200); !messageID.Match(page) {
				return cmp.Or(err, fmt.Errorf("the waiter got %s", page))
			}
			took = append(took, time.Since(accepted))
		}
		slices.Sort(took)
		fmt.Printf("  SMTP 250 to waiter woken: p50 %v  p99 %v\n", percentile(took, 50), percentile(took, 99))
		return nil
	})
}
