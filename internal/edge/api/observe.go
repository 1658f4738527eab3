package api

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// statusRecorder remembers a response's status, for the log and the metrics. It also gives up the
// request's place at the cores before it writes, which a slow client can stall.
type statusRecorder struct {
	http.ResponseWriter
	state  *requestState
	status int
}

func (w *statusRecorder) Write(data []byte) (int, error) {
	w.state.leaveCores()
	return w.ResponseWriter.Write(data)
}

func (w *statusRecorder) WriteHeader(status int) {
	if w.status < http.StatusOK {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController, and a WebSocket's upgrade, reach the connection.
func (w *statusRecorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *statusRecorder) Flush() {
	_ = http.NewResponseController(w.ResponseWriter).Flush() // it fails only if the client has gone
}

func (s *server) observe(r *http.Request, status int, took time.Duration) {
	route := r.Pattern
	status = cmp.Or(status, http.StatusOK)
	if route == "" || route == "/" {
		route = "none"
	}
	s.Metrics.Request(route, status, took)
	s.Log.Debug("request", "request_id", stateOf(r.Context()).id, "client", s.clientOf(r), "route", route, "status", status, "took", took)
}

func (s *server) clientOf(r *http.Request) netip.Addr { return ClientOf(r, s.TrustedProxies) }

// ClientOf returns the address that a request came from. Each proxy appends its own peer to
// X-Forwarded-For, so it is read from the right, and only as far as the proxies are trusted.
func ClientOf(r *http.Request, trustedProxies []netip.Prefix) netip.Addr {
	client := ParseAddr(r.RemoteAddr)
	for _, text := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		hop := ParseAddr(text)
		if !hop.IsValid() || !slices.ContainsFunc(trustedProxies, func(network netip.Prefix) bool { return network.Contains(client) }) {
			break
		}
		client = hop
	}
	return client
}

// ParseAddr reads an address with or without a port. Anything else gives the zero address.
func ParseAddr(text string) netip.Addr {
	text = strings.TrimSpace(text)
	addr, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		addr = withPort.Addr()
	}
	return addr.Unmap().WithZone("")
}

const healthTimeout = 3 * time.Second

type healthy struct {
	Status       string `json:"status"`
	CapturesMail bool   `json:"captures_mail,omitempty"`
}

func (s *server) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	if err := s.Ready(ctx); err != nil {
		s.fail(w, r, err)
		return
	}
	WriteJSON(w, http.StatusOK, healthy{"ok", s.Accounts.Captures})
}

// live is the liveness probe. It ignores the database, so that a database outage does not get the
// servers restarted.
func live(w http.ResponseWriter, _ *http.Request) {
	WriteJSON(w, http.StatusOK, healthy{Status: "ok"})
}
