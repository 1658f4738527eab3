package test

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func TestSDKAsyncio(t *testing.T) {
	t.Parallel()
	s := sdks[asyncio]
	g := s.gateway(t)
	account, proxy := g.NewAccount(nil), newFlakyProxy(g)
	front, tunnels := newTLSFront(g)
	env := append([]string{"PROXY=" + proxy.URL}, shellOf(account.Client).env...)
	for name, subjects := range map[string][]string{
		"READER": {"One", "Two", "Your code is 482913"}, "BUSY": {"a", "b", "c"}, "CANCELLED": {"a"}, "UNRULY": {"a"},
		"MIXED": {"a", "b", "c", "d"}, "LEFT": {"a", "b"},
	} {
		agent := account.NewAgent()
		env = append(env, name+"="+agent.Email)
		for _, subject := range subjects {
			agent.Receive(mail(subject+".", "Subject: "+subject))
		}
	}
	log := launch(t, s.command(append(env, front...), "-X", "dev", "../sdk/python/tests/helpers_async.py")).exits(0).stderr.String()
	wantLacks(t, log, "Warning", "never retrieved", "destroyed", "will lapse")

	sends := proxy.seen("lost,html")
	wantEqual(t, "whether three attempts share a key", len(sends) == 3 && sends[0].key != "" && sends[0].key == sends[2].key, true)
	wantEqual(t, "requests through the proxy", tunnels.Load(), 2)
	account.Uses("messages_day", 4)
}

// newTLSFront serves a gateway by https, and starts a forward proxy that wants a login and leads only to that gateway.
// It returns the variables that name them, and the count of what the proxy has let through.
func newTLSFront(g *Gateway) (env []string, proxied *atomic.Int32) {
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", g.Servers[0].HTTP() }}
	front, proxied := httptest.NewTLSServer(forward), &atomic.Int32{}
	g.T.Cleanup(front.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic dTpwQA==" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		proxied.Add(1)
		if r.Method != http.MethodConnect {
			forward.ServeHTTP(w, r)
			return
		}
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		server, dialErr := net.Dial("tcp", front.Listener.Addr().String())
		if hijackErr != nil || dialErr != nil {
			g.T.Error("no tunnel:", hijackErr, dialErr)
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}))
	g.T.Cleanup(proxy.Close)
	roots := filepath.Join(g.T.TempDir(), "roots.pem")
	rig.Check(g.T, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	return []string{"SSL_CERT_FILE=" + roots, "TLS_URL=" + front.URL, "FORWARD_PROXY=http://u:p%40@" + proxy.Listener.Addr().String()}, proxied
}
