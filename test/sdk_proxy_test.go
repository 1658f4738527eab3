package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

// flakyProxy stands before a gateway's first server, wherever that listens now. A path begins with a
// script of faults: the first request to /lost,busy/v1/... loses its answer, the second gets a 503,
// and the rest pass.
type flakyProxy struct {
	URL string

	mu    sync.Mutex
	calls map[string][]proxiedCall // by script
}

type proxiedCall struct {
	key string
	at  time.Time
}

func newFlakyProxy(g *Gateway) *flakyProxy {
	p := &flakyProxy{calls: map[string][]proxiedCall{}}
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", g.Servers[0].HTTP() },
		// A client sees a server that is down as a connection that breaks.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		script := strings.Split(r.URL.Path, "/")[1]
		pass := http.StripPrefix("/"+script, forward)
		switch p.nextFault(script, r) {
		case "lost":
			pass.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case "held":
			pass.ServeHTTP(httptest.NewRecorder(), r)
			<-r.Context().Done()
		case "cut":
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, `{"email":`)
		case "busy":
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusServiceUnavailable)
		case "later":
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		case "html":
			http.Error(w, "<h1>Bad gateway</h1>", http.StatusBadGateway)
		case "moved":
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		default:
			if !g.Servers[0].Running() {
				panic(http.ErrAbortHandler)
			}
			pass.ServeHTTP(w, r)
		}
	}))
	g.T.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func (p *flakyProxy) nextFault(script string, r *http.Request) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	faults, n := strings.Split(script, ","), len(p.calls[script])
	p.calls[script] = append(p.calls[script], proxiedCall{r.Header.Get("Idempotency-Key"), time.Now()})
	if n < len(faults) {
		return faults[n]
	}
	return "pass"
}

func (p *flakyProxy) seen(script string) []proxiedCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls[script]
}

// awaitCalls waits until n more requests have come for a script.
func (p *flakyProxy) awaitCalls(g *Gateway, script string, n int) {
	want := len(p.seen(script)) + n
	rig.Eventually(g.T, "the client has called again", func() bool { return len(p.seen(script)) >= want })
}
