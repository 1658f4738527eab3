package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
)

const (
	adminKey     = "pm_admin_benchmark"
	agentAddress = "bot@agents.localhost"
	messagesPath = "/v1/agents/" + agentAddress + "/messages"
)

type server struct {
	HTTP, SMTP, Msg string // as its log gives them
	cmd             *exec.Cmd
}

// gateway is one account with a monthly cap and one agent, on a fresh database.
type gateway struct {
	servers []*server
	key     string
}

// withGateway runs measure against new servers. SQLite can have only one.
func (b *bench) withGateway(database string, servers int, measure func(gateway) error) (err error) {
	dir, err := os.MkdirTemp("", "postmeter-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	storage := []string{"--data", dir}
	if b.serial++; database == "sqlite" {
		servers = 1
	} else {
		name := fmt.Sprintf("bench_%d", b.serial)
		if err := b.cluster.Exec("CREATE DATABASE " + name); err != nil {
			return err
		}
		storage = []string{"--database-url", b.cluster.URL(name)}
	}
	var g gateway
	defer func() {
		for _, s := range g.servers {
			err = errors.Join(err, s.cmd.Process.Signal(syscall.SIGTERM), s.cmd.Wait())
		}
	}()
	for range servers {
		s, err := b.start(storage)
		if err != nil {
			return err
		}
		g.servers = append(g.servers, s)
	}
	if g.key, err = createAccount(g.servers[0]); err != nil {
		return err
	}
	return measure(g)
}

func (b *bench) start(storage []string) (*server, error) {
	args := append([]string{
		"serve", "--http", "127.0.0.1:0", "--smtp", "127.0.0.1:0", "--log-format", "json",
		"--dns", b.dnsAddr, "--relay", "smtp://" + b.sinkAddr, "--admin-key", adminKey,
	}, storage...)
	s := &server{cmd: exec.Command(os.Args[0], args...)} //nolint:gosec // this very program
	s.cmd.Env = []string{asServer + "=" + b.profile}
	stderr, err := s.cmd.StderrPipe()
	if err = cmp.Or(err, s.cmd.Start()); err != nil {
		return nil, err
	}
	log := bufio.NewReader(stderr)
	line, _ := log.ReadBytes('\n')
	if json.Unmarshal(line, s) != nil || s.Msg != "ready" {
		return nil, errors.Join(fmt.Errorf("the server did not start: %s", line), s.cmd.Process.Kill())
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return s, nil
}

func createAccount(s *server) (string, error) {
	c, err := dialHTTP(s.HTTP)
	if err != nil {
		return "", err
	}
	defer c.close()
	body, err := c.call(201, "POST /admin/v1/accounts", adminKey, `{"email":"owner@customer.test","limits":{"max_messages_month":100000000,"max_sends_minute":100000000}}`)
	if err != nil {
		return "", err
	}
	key := string(regexp.MustCompile(`pm_acct_\w+`).Find(body))
	_, err = c.call(201, "POST /v1/agents", key, `{"email":"`+agentAddress+`"}`)
	return key, err
}

// megabytes reads VmRSS or VmHWM, the peak, from Linux's /proc.
func (s *server) megabytes(field string) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]))
	return kibibytes * 1024 / 1e6, err
}
