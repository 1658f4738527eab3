package app

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/postmeter/postmeter/internal/edge/door"
	"github.com/postmeter/postmeter/internal/edge/intake"
	"github.com/postmeter/postmeter/internal/edge/smtp"
)

// SubmissionFlags say where programs can send by SMTP.
type SubmissionFlags struct {
	Submission    string `default:"off" placeholder:"ADDR" help:"Where programs send by SMTP, with an API key as the password. Beyond loopback it needs a certificate, for STARTTLS."`
	SubmissionTLS string `name:"submission-tls" default:"off" placeholder:"ADDR" help:"The same with TLS from the start, as on port 465."`
}

const loginsNeedTLS = "there is no certificate, so only clients on loopback can log in; set --acme, or --tls-cert and --tls-key"

func checkOptionalListener(addr *string) error {
	if *addr == "" || strings.EqualFold(*addr, off) {
		*addr = off
		return nil
	}
	if err := checkListener(*addr); err != nil {
		return fmt.Errorf("%w; or say %s", err, off)
	}
	return nil
}

func (c *Config) hasCertificate() bool { return c.TLSCert != "" || c.ACME }

func (c *Config) checkTLSListener(addr *string) error {
	err := checkOptionalListener(addr)
	if err == nil && *addr != off && !c.hasCertificate() {
		return errors.New("it needs --acme, or --tls-cert and --tls-key")
	}
	return err
}

// lacksTLS reports whether clients can reach a port and yet never log in.
func (c *Config) lacksTLS(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	return addr != off && !c.hasCertificate() && !isThisMachine(host)
}

func isThisMachine(host string) bool {
	ip, _ := netip.ParseAddr(host) // a name gives an address that is not loopback
	return ip.IsLoopback() || host == "localhost"
}

// checkLogins looks at a protocol's two ports, on which the password is a key.
func (d *doctor) checkLogins(name, plain, implicitTLS string) {
	switch {
	case d.cfg.lacksTLS(plain):
		d.say("warn", name, loginsNeedTLS)
	case plain != off || implicitTLS != off:
		d.say("ok", name, "a key is taken only over TLS or from loopback")
	}
}

// mailPort is one of the places where the server may speak SMTP or IMAP.
type mailPort struct {
	flag, addr string
	socket     *net.Listener
}

func (s *server) mailPorts() []mailPort {
	return []mailPort{
		{"smtp", s.cfg.SMTP, &s.smtpSocket},
		{"submission", s.cfg.Submission, &s.submissionSocket},
		{"submission-tls", s.cfg.SubmissionTLS, &s.submissionTLSSocket},
		{"imap", s.cfg.IMAP, &s.imapSocket},
		{"imap-tls", s.cfg.IMAPTLS, &s.imapTLSSocket},
	}
}

// mailServers returns a server for each open port. Submitted mail comes with a key, so it shares the
// buffer of the API's requests and not that of strangers' mail.
func (s *server) mailServers(incoming, requests, answers *intake.Budget) (servers []*door.Server) {
	if s.cfg.lacksTLS(s.cfg.Submission) {
		s.log.Warn("--submission: " + loginsNeedTLS)
	}
	cfg := smtp.Config{
		Inbound: s.core.Inbound, Intake: incoming, Log: s.log, Hostname: s.cfg.Hostname, TLS: s.tls,
		IdleTimeout: s.cfg.SMTPIdleTimeout, Metrics: s.core.Metrics,
		Limits: door.Limits{Proxies: s.cfg.SMTPProxies, Connections: s.cfg.SMTPConnections, ConnectionsPerAddress: s.cfg.SMTPConnectionsPerAddress},
	}
	if s.smtpSocket != nil {
		servers = append(servers, smtp.New(cfg, s.smtpSocket))
	}
	cfg.Intake = requests
	logins := &door.Logins{Keys: s.core.Keys, Log: s.log, Draining: s.core.Draining}
	cfg.Submission = &smtp.Submission{Logins: logins, Sends: s.core.Sends}
	if s.submissionSocket != nil {
		servers = append(servers, smtp.New(cfg, s.submissionSocket))
	}
	if s.submissionTLSSocket != nil {
		cfg.ImplicitTLS = true
		servers = append(servers, smtp.New(cfg, s.submissionTLSSocket))
	}
	return append(servers, s.imapServers(logins, requests, answers)...)
}

func addrOrOff(socket net.Listener) string {
	if socket == nil {
		return off
	}
	return socket.Addr().String()
}
