package relay

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

type security int

const (
	requireStartTLS security = iota
	// On loopback there is nobody in between, so TLS is used if offered and the certificate,
	// usually a self-signed one, is not checked. Many servers offer AUTH only under TLS.
	startTLSIfOffered
	implicitTLS
	noTLS
)

// Target is a relay's address and credentials.
type Target struct {
	host, port     string
	user, password string
	security       security
}

// ParseURL reads smtp://user:pass@host:port or smtps://…. Its errors never quote the password.
func ParseURL(text string) (Target, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || u.Fragment != "" || strings.Trim(u.Path, "/") != "" {
		return Target{}, errors.New("expected smtp://user:password@host:port or smtps://…, " +
			"with any / ? # or % in the user or password percent-encoded")
	}
	t := Target{host: strings.ToLower(u.Hostname()), port: u.Port(), user: u.User.Username()}
	t.password, _ = u.User.Password()
	query := u.Query()
	mode := strings.ToLower(query.Get("tls"))
	if query.Del("tls"); len(query) > 0 {
		return Target{}, errors.New("the only option is ?tls=off or ?tls=required")
	}
	defaultPort := "587"
	switch {
	case u.Scheme != "smtp" && u.Scheme != "smtps":
		return Target{}, fmt.Errorf("the scheme is %q; it must be smtp or smtps", u.Scheme)
	case mode != "" && mode != "off" && mode != "required":
		return Target{}, errors.New("?tls= must be off or required")
	case u.Scheme == "smtps" && mode == "off":
		return Target{}, errors.New("smtps:// always uses TLS; use smtp:// with ?tls=off")
	case u.Scheme == "smtps":
		t.security, defaultPort = implicitTLS, "465"
	case mode == "off":
		t.security = noTLS
	case mode == "" && (t.host == "localhost" || net.ParseIP(t.host).IsLoopback()):
		t.security = startTLSIfOffered
	}
	if t.port == "" {
		t.port = defaultPort
	}
	if port, err := strconv.ParseUint(t.port, 10, 16); err != nil || port == 0 {
		return Target{}, errors.New("the port must be between 1 and 65535")
	}
	return t, nil
}

// String returns host:port, without the credentials.
func (t Target) String() string { return net.JoinHostPort(t.host, t.port) }
