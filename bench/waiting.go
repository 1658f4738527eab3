package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	wakings = 300
	waiters = 10_000
)

// waking measures from the SMTP 250 to the waiter's answer; on PostgreSQL they use different servers.
func (b *bench) waking(database string) error {
	return b.withGateway(database, 2, func(g gateway) error {
		sender, err := dialSMTP(g.servers[0].SMTP)
		waiter, dialErr := dialHTTP(g.servers[len(g.servers)-1].HTTP)
		if err = cmp.Or(err, dialErr); err != nil {
			return err
		}
		var took []time.Duration
		for i := range wakings {
			if err := waiter.request(fmt.Sprintf("GET %s?wait=60&subject_contains=number+%d.", messagesPath, i), g.key, "", ""); err != nil {
				return err
			}
			time.Sleep(15 * time.Millisecond) // so that it is waiting, and the servers are idle
			if err := sender.deliver(i, "\r\nYour code is 123456."); err != nil {
				return err
			}
			accepted := time.Now()
			if page, err := waiter.response(200); !bytes.Contains(page, []byte("msg_")) {
				return cmp.Or(err, fmt.Errorf("the waiter got %s", page))
			}
			took = append(took, time.Since(accepted))
		}
		slices.Sort(took)
		fmt.Printf("  SMTP 250 to waiter woken: p50 %v  p99 %v\n", percentile(took, 50), percentile(took, 99))
		return nil
	})
}

// memory reports a fresh server's resident memory under each of several loads.
func (b *bench) memory(database string) error {
	var nested strings.Builder
	for level := range 1000 {
		fmt.Fprintf(&nested, "--b%d\r\nContent-Type: multipart/mixed; boundary=b%d\r\n\r\n", level, level+1)
	}
	const multipart = "Content-Type: multipart/mixed; boundary=b0\r\n\r\n"
	for _, scenario := range []struct {
		name string
		run  func(gateway) (string, error)
	}{
		{"idle", func(gateway) (string, error) { return "", nil }},
		{"10,000 idle waiters", holdWaiters},
		{"a 25 MiB message", receiveAndRead("\r\n" + prose(1, 25<<20-1000, "\r\n"))},
		{"10,000 parts", receiveAndRead(multipart + strings.Repeat("--b0\r\nContent-Type: image/png\r\n\r\nx\r\n", 10_000))},
		{"1,000 levels", receiveAndRead(multipart + nested.String())},
	} {
		err := b.withGateway(database, 1, func(g gateway) error {
			note, err := scenario.run(g)
			peak, readErr := g.servers[0].megabytes("VmHWM")
			fmt.Printf("  %-20s peak %4d MB  %s\n", scenario.name, peak, note)
			return cmp.Or(err, readErr)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func holdWaiters(g gateway) (string, error) {
	for i := range waiters {
		c, err := dialHTTP(g.servers[0].HTTP)
		if err != nil {
			return "", err
		}
		defer c.close()
		// Now and then a plain request first, so that they arrive no faster than the server parks them.
		if i%20 == 0 {
			_, err = c.call(200, "GET "+messagesPath, g.key, "")
		}
		if err = cmp.Or(err, c.request("GET "+messagesPath+"?wait=120", g.key, "", "")); err != nil {
			return "", err
		}
	}
	time.Sleep(3 * time.Second)
	return "", nil
}

func receiveAndRead(rest string) func(gateway) (string, error) {
	return func(g gateway) (string, error) {
		sender, err := dialSMTP(g.servers[0].SMTP)
		reader, dialErr := dialHTTP(g.servers[0].HTTP)
		if err = cmp.Or(err, dialErr); err != nil {
			return "", err
		}
		started := time.Now()
		if err := sender.deliver(0, rest); err != nil {
			return "", err
		}
		stored := time.Since(started)
		page, err := reader.call(200, "GET "+messagesPath, g.key, "")
		if err != nil {
			return "", err
		}
		_, id, _ := strings.Cut(string(page), `"id":"`)
		id, _, _ = strings.Cut(id, `"`)
		_, err = reader.call(200, "GET "+messagesPath+"/"+id, g.key, "")
		return fmt.Sprintf("stored in %v, read in %v", stored.Round(time.Millisecond), (time.Since(started) - stored).Round(time.Millisecond)), err
	}
}
