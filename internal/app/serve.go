// Package app turns a Config into a running server. It is the only place that wires things together.
package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/alecthomas/kong"

	"github.com/postmeter/postmeter/internal/base/acme"
	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/seal"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/core"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/certificate"
	"github.com/postmeter/postmeter/internal/edge/console"
	"github.com/postmeter/postmeter/internal/edge/intake"
	"github.com/postmeter/postmeter/internal/mail/extract"
)

// requestGrace is how long a stopping server waits for the requests and messages that are arriving.
const requestGrace = 10 * time.Second

// server is the parts of one running gateway.
type server struct {
	extractor  *extract.Extractor
	cfg        Config
	log        *slog.Logger
	cores      int
	shares     *fair.Cores
	db         *db.DB
	leaveMode  func() // see capture.Claim
	contents   *content.Store
	core       *core.Services
	sealer     seal.Sealer
	vault      *vault.Vault
	acme       *acme.Service // nil without --acme
	tls        *tls.Config   // nil without a certificate
	httpSocket net.Listener
	smtpSocket net.Listener // nil with --smtp off
	// These are nil unless their flags are given.
	submissionSocket, submissionTLSSocket, imapSocket, imapTLSSocket net.Listener
}

type serveCommand struct {
	Config
	cores int
}

// Run runs the gateway until ctx ends and then shuts it down in good order. The first
// start's keys go to stdout and the log to stderr.
func (c *serveCommand) Run(ctx context.Context, std *kong.Context) (err error) {
	s := &server{cfg: c.Config, log: c.logger(std.Stderr), cores: c.cores, leaveMode: func() {}}
	s.shares = fair.NewCores(s.cores)
	if c.TLSCert != "" {
		if s.tls, err = certificate.Watch(c.TLSCert, c.TLSKey, s.log); err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	}
	s.db, err = db.Open(ctx, c.database(s.log))
	if err != nil {
		return err
	}
	defer func() {
		s.leaveMode()
		err = errors.Join(err, s.db.Close())
	}()

	// The ports come first, so that a start which cannot serve does not use up the one showing of the keys.
	if s.httpSocket, err = listen(ctx, "http", c.HTTP); err != nil {
		return err
	}
	defer func() { _ = s.httpSocket.Close() }()
	for _, port := range s.mailPorts() {
		if port.addr == off {
			continue
		}
		if *port.socket, err = listen(ctx, port.flag, port.addr); err != nil {
			return err
		}
		defer func() { _ = (*port.socket).Close() }()
	}
	for _, prepare := range []func(context.Context) error{s.claimMode, s.openVault, s.startContents, s.prepareACME} {
		if err := prepare(ctx); err != nil {
			return err
		}
	}
	baseURL := s.secureHTTP()

	s.extractor = extract.New()
	defer s.extractor.Close()
	if cache, err := os.UserCacheDir(); err == nil {
		s.extractor.CacheIn(filepath.Join(cache, "postmeter", "compiled"))
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.core = s.wire(ctx.Done())
	stopMetrics, err := s.serveMetrics(ctx)
	if err != nil {
		return err
	}
	defer stopMetrics()
	first, err := s.core.Accounts.Bootstrap(ctx, c.AdminKey)
	if err != nil {
		return fmt.Errorf("first start: %w", err)
	}
	if first != nil {
		if err := s.welcome(ctx, std.Stdout, first, baseURL); err != nil {
			return err
		}
	}
	loadSealer := func(ctx context.Context) error { return s.sealer.Load(ctx, s.db, s.vault) }
	for _, prepare := range []func(context.Context) error{s.nameOwner, loadSealer, s.noticeRestore, s.startStripe} {
		if err := prepare(ctx); err != nil {
			return err
		}
	}
	s.announceCapture(std.Stdout)
	return s.run(ctx, stop)
}

func listen(ctx context.Context, flag, addr string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w; choose another address with --%[1]s", flag, err)
	}
	return listener, nil
}

// localURL is where a client on this machine finds a listener.
func localURL(listener net.Listener) string {
	addr := *listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + addr.String()
}

func (s *server) clientOf(r *http.Request) netip.Addr { return api.ClientOf(r, s.cfg.TrustedProxies) }

func (s *server) run(ctx context.Context, stop func()) error {
	// Strangers who bring mail must not be able to starve the API, so each has buffers of its own.
	size := int64(s.cfg.BufferMiB) << 20
	// The largest send through MCP is held twice, and must fit one account's share of the smallest buffer.
	budget := intake.NewBudget("the buffer for requests", size, max(size/2, 32<<20))
	incoming, answers := intake.NewBudget("the buffer for incoming mail", size, size/2), intake.NewBudget("the buffer for reading stored mail", size, size/2)
	var sockets sync.WaitGroup
	handler := s.mcpConfig(budget).Mount(api.New(api.Config{Services: s.core, Intake: budget, Log: s.log, Sockets: &sockets, Answers: answers, TrustedProxies: s.cfg.TrustedProxies, Info: api.Info{
		Version: Version, SharedDomain: s.cfg.SharedDomain, PublicURL: s.cfg.PublicURL,
	}, Routes: s.openRoutes(incoming)}))
	web := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 15 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	web.Handler = console.New(console.Config{
		Services: s.core, Intake: budget, Answers: answers, Log: s.log,
		PublicURL: s.cfg.PublicURL, SharedDomain: s.cfg.SharedDomain, OIDC: s.cfg.oidc(),
		ClientOf: s.clientOf,
	}, web.Handler)
	if s.cfg.captures() {
		web.Handler = markCaptured(web.Handler)
	}
	if s.acme != nil {
		web.Handler = certificate.AnswerChallenges(s.acme, web.Handler)
	}
	mailServers := s.mailServers(incoming, budget, answers)

	// The ledger outlives everything that writes to it.
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	var ledger, rest sync.WaitGroup
	ledger.Go(func() { s.core.Ledger.Run(writing) })
	s.startBackground(ctx, &rest)
	failures := make(chan error, 2+len(mailServers))
	rest.Go(func() { failures <- s.vault.Watch(ctx) })
	go func() { failures <- web.Serve(s.httpSocket) }()
	for _, mail := range mailServers {
		go func() { failures <- mail.Serve() }()
	}
	s.log.Info("ready", "http", s.httpSocket.Addr().String(), "smtp", addrOrOff(s.smtpSocket),
		"submission", addrOrOff(s.submissionSocket), "submission_tls", addrOrOff(s.submissionTLSSocket),
		"imap", addrOrOff(s.imapSocket), "imap_tls", addrOrOff(s.imapTLSSocket), "version", Version)

	var err error
	select {
	case <-ctx.Done():
	case err = <-failures:
		stop()
	}
	s.log.Info("shutting down")
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestGrace)
	defer cancel()
	rest.Go(func() {
		if web.Shutdown(grace) != nil {
			_ = web.Close() // cut off those that are too slow
		}
		sockets.Wait()
	})
	for _, mail := range mailServers {
		rest.Go(func() { _ = mail.Shutdown(grace) }) // its only error is from closing the listener
	}
	rest.Wait()
	stopWriting()
	ledger.Wait()
	s.log.Info("stopped")
	return err
}
