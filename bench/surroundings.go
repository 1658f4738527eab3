package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/miekg/dns"

	"github.com/postmeter/postmeter/test/rig"
)

// bench is what the servers run among.
type bench struct {
	options
	cluster           *rig.Postgres
	dnsAddr, sinkAddr string
	delivered         atomic.Int64
	serial            int
}

func (b *bench) startSurroundings() error {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = (&dns.Server{PacketConn: socket, Handler: dns.HandlerFunc(answerDNS)}).ActivateAndServe() }()
	sink, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() {
		for conn, err := sink.Accept(); err == nil; conn, err = sink.Accept() {
			go b.swallow(conn)
		}
	}()
	b.dnsAddr, b.sinkAddr = socket.LocalAddr().String(), sink.Addr().String()
	return b.cluster.Exec(`CREATE TABLE yardstick (id bigserial PRIMARY KEY, body text)`)
}

// answerDNS gives the sender SPF and DMARC records, so that the checks have work to do.
func answerDNS(w dns.ResponseWriter, query *dns.Msg) {
	question, answer := query.Question[0], new(dns.Msg).SetReply(query)
	answer.RecursionAvailable = true
	if text, ok := map[string]string{"sender.test.": "v=spf1 ip4:127.0.0.1 -all", "_dmarc.sender.test.": "v=DMARC1; p=reject"}[question.Name]; ok {
		answer.Answer = []dns.RR{&dns.TXT{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeTXT, Class: dns.ClassINET}, Txt: []string{text}}}
	}
	_ = w.WriteMsg(answer)
}

// swallow is a relay that takes everything and keeps nothing.
func (b *bench) swallow(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	r, w := bufio.NewReader(conn), bufio.NewWriter(conn)
	_, _ = w.WriteString("220 sink.test\r\n")
	for inData := false; r.Buffered() > 0 || w.Flush() == nil; {
		line, err := r.ReadSlice('\n')
		reply := "250 ok\r\n"
		switch {
		case err != nil:
			return
		case inData && string(line) != ".\r\n":
			continue
		case inData:
			inData = false
			b.delivered.Add(1)
		case bytes.HasPrefix(line, []byte("EHLO")):
			reply = "250-sink.test\r\n250 PIPELINING\r\n"
		case bytes.HasPrefix(line, []byte("DATA")):
			inData, reply = true, "354 go ahead\r\n"
		}
		_, _ = w.WriteString(reply)
	}
}

// yardstick returns how many durable 2 KB inserts a second PostgreSQL takes from 32 clients.
func (b *bench) yardstick() (float64, error) {
	cmd := exec.Command(b.cluster.Program("pgbench"), "-n", "-M", "prepared", "-c", "32", "-j", "2", "-T", "4", "-f", "-", b.cluster.URL("postgres")) //nolint:gosec // our own cluster
	cmd.Stdin = strings.NewReader(`INSERT INTO yardstick (body) VALUES (repeat('0123456789abcdef', 128));`)
	output, err := cmd.CombinedOutput()
	rate := regexp.MustCompile(`tps = ([0-9.]+)`).FindSubmatch(output)
	if err != nil || rate == nil {
		return 0, fmt.Errorf("pgbench: %s", output)
	}
	if err := b.cluster.Exec(`TRUNCATE yardstick`); err != nil {
		return 0, err
	}
	return strconv.ParseFloat(string(rate[1]), 64)
}
