package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	wakings   = 300
	waiters   = 10_000
	pingFrame = "\x89"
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
		{"10,000 idle sockets", holdSockets},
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
	return hold(g, func(c *client, i int) (err error) {
		// Now and then a plain request first, so that they arrive no faster than the server parks them.
		if i%20 == 0 {
			_, err = c.call(200, "GET "+messagesPath, g.key, "")
		}
		return cmp.Or(err, c.request("GET "+messagesPath+"?wait=120", g.key, "", ""))
	})
}

func holdSockets(g gateway) (string, error) {
	const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
	return hold(g, func(c *client, i int) error {
		email := fmt.Sprintf("bot-%d@agents.localhost", i) // an agent has one socket
		_, err := c.call(201, "POST /v1/agents", g.key, `{"email":"`+email+`"}`)
		if err = cmp.Or(err, c.request("GET /v1/agents/"+email+"/ws", g.key, upgrade, "")); err == nil {
			_, err = c.response(101)
		}
		return err
	})
}

// hold opens the connections, and checks after a while that none has been answered or closed.
func hold(g gateway, open func(c *client, number int) error) (string, error) {
	held := make([]*client, waiters)
	for i := range held {
		var err error
		if held[i], err = dialHTTP(g.servers[0].HTTP); err != nil {
			return "", err
		}
		defer held[i].close()
		if err := open(held[i], i); err != nil {
			return "", err
		}
	}
	time.Sleep(3 * time.Second)
	peak, err := g.servers[0].megabytes("VmHWM")
	for _, c := range held {
		_ = c.conn.SetReadDeadline(time.Now().Add(50 * time.Microsecond))
		if said, readErr := c.r.Peek(1); !errors.Is(readErr, os.ErrDeadlineExceeded) && string(said) != pingFrame {
			return "", errors.New("a connection that should be idle is not")
		}
	}
	return fmt.Sprintf("%d MB before they all hang up at once", peak), err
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
