package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const patience = 3 * time.Minute

// client is one connection. It is kept lean, since it shares the cores with the server.
type client struct {
	conn   net.Conn
	r      *bufio.Reader
	answer bytes.Buffer
}

func dialHTTP(addr string) (*client, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	return &client{conn: conn, r: bufio.NewReader(conn)}, conn.SetDeadline(time.Now().Add(patience))
}

func (c *client) close() { _ = c.conn.Close() }

func (c *client) request(route, key, headers, body string) error {
	_, err := fmt.Fprintf(c.conn, "%s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\n%sContent-Length: %d\r\n\r\n%s", route, key, headers, len(body), body)
	return err
}

func (c *client) response(want int) ([]byte, error) {
	response, err := http.ReadResponse(c.r, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	c.answer.Reset()
	if _, err := c.answer.ReadFrom(response.Body); err != nil || response.StatusCode != want {
		return nil, fmt.Errorf("got %s: %.300s", response.Status, c.answer.Bytes())
	}
	return c.answer.Bytes(), nil
}

func (c *client) call(want int, route, key, body string) ([]byte, error) {
	if err := c.request(route, key, "Content-Type: application/json\r\n", body); err != nil {
		return nil, err
	}
	return c.response(want)
}

func dialSMTP(addr string) (*client, error) {
	c, err := dialHTTP(addr)
	if err == nil {
		_, _, err = textproto.NewReader(c.r).ReadResponse(220)
	}
	if err == nil {
		err = c.command(250, "EHLO sender.test")
	}
	return c, err
}

func (c *client) command(want int, line string) error {
	_, err := fmt.Fprint(c.conn, line, "\r\n")
	if err == nil {
		_, _, err = textproto.NewReader(c.r).ReadResponse(want)
	}
	return err
}

// deliver sends one message, a command at a time. rest is what follows the subject's line.
func (c *client) deliver(number int, rest string) error {
	message := fmt.Sprintf("From: writer@sender.test\r\nTo: %s\r\nMessage-ID: <%d@sender.test>\r\nSubject: number %[2]d.\r\n%s\r\n.", agentAddress, number, rest)
	for i, line := range []string{"MAIL FROM:<writer@sender.test>", "RCPT TO:<" + agentAddress + ">", "DATA", message} {
		if err := c.command([]int{250, 250, 354, 250}[i], line); err != nil {
			return err
		}
	}
	return nil
}

// prose returns text whose words are as unevenly common as a language's, so that indexing it is real work.
func prose(seed, size int, lineEnd string) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0)) //nolint:gosec // repeatable on purpose
	word := rand.NewZipf(random, 1.2, 2, 50_000)
	var text strings.Builder
	for i := 1; text.Len() < size; i++ {
		if fmt.Fprintf(&text, "word%d ", word.Uint64()); i%9 == 0 {
			text.WriteString(lineEnd)
		}
	}
	return text.String()
}

// load keeps so many clients busy until n calls are done, and returns each call's time, sorted.
func load(clients, n int, dial func() (*client, error), call func(c *client, number int) error) ([]time.Duration, error) {
	took := make([]time.Duration, n)
	var next atomic.Int64
	var group errgroup.Group
	for range clients {
		group.Go(func() error {
			c, err := dial()
			if err != nil {
				return err
			}
			defer c.close()
			for i := int(next.Add(1)) - 1; i < n && err == nil; i = int(next.Add(1)) - 1 {
				started := time.Now()
				err = call(c, i)
				took[i] = time.Since(started)
			}
			return err
		})
	}
	err := group.Wait()
	slices.Sort(took)
	return took, err
}

func percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[(len(sorted)-1)*percent/100].Round(100 * time.Microsecond)
}
