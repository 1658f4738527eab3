package main

import (
	"bytes"
	"fmt"
	"time"
)

// metrics compares the time of its calls on two databases, one a hundred times the other.
func (b *bench) metrics(database string) error {
	return b.withGateway(database, setup{}, func(small *gateway) error {
		return b.withGateway(database, setup{}, func(large *gateway) error {
			var probes [2][]work
			for i, g := range []*gateway{small, large} {
				n := max(50, []int{b.stored / 1000, b.stored / 10}[i]/50*50) // fill stores fiftieths
				began := time.Now()
				if err := g.fill(n); err != nil {
					return err
				}
				fmt.Printf("  stored %d messages in %v\n", n, time.Since(began).Round(time.Second))
				probes[i] = g.metricsProbes(n, began.Add(time.Since(began)/2))
				if err := g.awaitIndex(); err != nil {
					return err
				}
			}
			return b.compare(probes[0], probes[1])
		})
	})
}

// metricsProbes end with the worst case: a window that begins while the mail was arriving at full speed.
func (g *gateway) metricsProbes(stored int, midway time.Time) []work {
	a, all := g.agents[0], fmt.Sprintf(`"messages_in_window":%d,`, stored)
	probe := func(name, path, want string) work {
		return work{name, 1, g.web, func(c *client, _ int) error {
			answer, err := c.call(200, "GET "+path, a.key, "")
			if err == nil && !bytes.Contains(answer, []byte(want)) {
				return fmt.Errorf("%s lacks %s: %.300s", path, want, answer)
			}
			return err
		}}
	}
	return []work{
		probe("agent", "/v1/agents/"+a.email+"/metrics", all),
		probe("account", "/v1/metrics", all),
		probe("by day and agent", "/v1/metrics?bucket=day&group_by=agent", all),
		probe("from mid-burst", "/v1/metrics?start="+midway.UTC().Format(time.RFC3339Nano), `"summary"`),
	}
}
