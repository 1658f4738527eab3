// Package client calls the HTTP API, for the command line and for MCP. A call ends in the answer's
// body, a *Refusal, an *Unreachable or the context's error. Only what is safe to repeat is retried.
package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/coder/websocket"

	"github.com/postmeter/postmeter/internal/edge/intake"
)

const (
	remoteRetries  = 3
	firstBackoff   = 250 * time.Millisecond
	maxBackoff     = 5 * time.Second
	attemptTimeout = time.Minute
	maxAnswerBytes = 256 << 20
)

// Client calls one server with one key.
type Client struct {
	base, key string
	http      *http.Client
	retries   int
	forModel  bool
}

// ForModel returns a client whose requests say that they are the calls of MCP tools.
func (c *Client) ForModel() *Client {
	marked := *c
	marked.forModel = true
	return &marked
}

// New returns a client for a running server. It tolerates what pasting tends to add: surrounding
// space, a byte order mark, and a trailing slash or /v1.
func New(baseURL, key string) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(trim(baseURL), "/"))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("the server's URL (POSTMETER_URL or --url) must look like http://127.0.0.1:8080")
	}
	switch key = trim(key); {
	case key == "":
		return nil, ErrNoKey
	case strings.ContainsFunc(key, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return nil, errors.New("the API key (POSTMETER_KEY or --key) has a space or a line break in it")
	}
	return &Client{base: strings.TrimSuffix(base.String(), "/v1"), key: key, http: NoRedirects(http.DefaultTransport), retries: remoteRetries}, nil
}

func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

// NoRedirects returns an HTTP client that follows no redirect, since one would turn a POST into a GET.
func NoRedirects(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Request is one call.
type Request struct {
	Method string
	Path   []string // its segments, unescaped
	Query  url.Values
	Header http.Header
	Body   any
	// IdempotencyKey lets a POST be retried.
	IdempotencyKey string
	// Wait is added to the timeout, for a request that the server may take long to answer.
	Wait time.Duration
}

// To returns a request for the path that is made of these segments.
func To(method string, path ...string) Request { return Request{Method: method, Path: path} }

// With returns the request with a body.
func (r Request) With(body any) Request {
	r.Body = body
	return r
}

// Waiting returns the request with more time for its answer.
func (r Request) Waiting(wait time.Duration) Request {
	r.Wait = wait
	return r
}

// Where returns the request with a query parameter set, unless the value is empty.
func (r Request) Where(name, value string) Request {
	query := url.Values{}
	maps.Copy(query, r.Query)
	if value != "" {
		query.Set(name, value)
	}
	r.Query = query
	return r
}

// Once returns the request under an idempotency key: this one, or a new one if it is empty.
func (r Request) Once(key string) Request {
	if r.IdempotencyKey = strings.TrimSpace(key); r.IdempotencyKey == "" {
		r.IdempotencyKey = rand.Text()
	}
	return r
}

// retryable reports whether the request is safe to send again. DELETE is not, because a retry after a
// lost success would report not_found. Nor is a conditional write, which would report somebody else's change.
func (r Request) retryable() bool {
	repeatsAlike := r.Method != http.MethodPost && r.Method != http.MethodDelete && r.Header.Get("If-Match") == ""
	return r.IdempotencyKey != "" || repeatsAlike
}

func (c *Client) url(r Request) (string, error) {
	target := c.base
	for _, segment := range r.Path {
		// These segments would resolve to a parent path, so a DELETE could remove the wrong resource.
		if segment = strings.TrimSpace(segment); slices.Contains([]string{"", ".", ".."}, segment) {
			return "", Invalid("%q is not an id, a name or an address", segment)
		}
		target += "/" + url.PathEscape(segment)
	}
	if len(r.Query) > 0 {
		target += "?" + r.Query.Encode()
	}
	return target, nil
}

// BaseURL returns the server's URL, without a trailing slash.
func (c *Client) BaseURL() string { return c.base }

// Retries reports whether the client ever repeats a request.
func (c *Client) Retries() bool { return c.retries > 0 }

// Do makes a call and returns the JSON of its answer.
func (c *Client) Do(ctx context.Context, r Request) (json.RawMessage, error) {
	target, err := c.url(r)
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(r.IdempotencyKey, unicode.IsControl) {
		return nil, Invalid("the idempotency key holds a control character")
	}
	var body []byte
	if r.Body != nil {
		if body, err = Encode(r.Body); err != nil {
			return nil, err
		}
	}
	for attempt := 0; ; attempt++ {
		answer, err := c.try(ctx, r, target, body)
		if !Transient(err) || attempt == c.retries || !r.retryable() {
			return answer, err
		}
		pause := firstBackoff << attempt
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			pause = min(max(pause, refusal.RetryAfter), maxBackoff)
		}
		if err := Pause(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (c *Client) try(ctx context.Context, r Request, target string, body []byte) (json.RawMessage, error) {
	limited, cancel := context.WithTimeout(ctx, attemptTimeout+r.Wait)
	defer cancel()
	request, err := http.NewRequestWithContext(limited, r.Method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.credentials()
	maps.Copy(request.Header, r.Header)
	request.Header.Set("Content-Type", "application/json")
	if c.forModel {
		request.Header.Set(intake.ModelHeader, "true")
	}
	if r.IdempotencyKey != "" {
		request.Header.Set("Idempotency-Key", r.IdempotencyKey)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	if response.StatusCode == http.StatusNoContent {
		return json.RawMessage("null"), nil
	}
	if response.StatusCode >= http.StatusMultipleChoices || !json.Valid(answer) {
		return nil, c.failure(response, answer)
	}
	return answer, nil
}

func (c *Client) credentials() http.Header { return http.Header{"Authorization": {"Bearer " + c.key}} }

// Fetch makes a call and decodes its answer.
func Fetch[T any](ctx context.Context, c *Client, r Request) (value T, err error) {
	answer, err := c.Do(ctx, r)
	if err != nil {
		return value, err
	}
	return Decode[T](answer)
}

// Decode reads an answer.
func Decode[T any](answer json.RawMessage) (value T, err error) {
	if err := json.Unmarshal(answer, &value); err != nil {
		return value, fmt.Errorf("the server's answer has an unexpected shape: %w", err)
	}
	return value, nil
}

// Encode writes JSON that leaves <, > and & as they are.
func Encode(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

// Pause sleeps for d. If ctx ends first, it returns the context's error.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// InProcess returns a client that hands its requests straight to the API's handler.
func InProcess(api http.Handler, key string) *Client {
	return &Client{base: "http://postmeter.invalid", key: key, http: NoRedirects(handlerTransport{api})}
}

type handlerTransport struct{ http.Handler }

func (t handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := recorder{httptest.NewRecorder()}
	t.ServeHTTP(w, r)
	return w.Result(), nil
}

type recorder struct{ *httptest.ResponseRecorder }

// SetReadDeadline satisfies http.ResponseController. A body that is in memory cannot be late.
func (recorder) SetReadDeadline(time.Time) error { return nil }

// Socket opens an agent's WebSocket.
func (c *Client) Socket(ctx context.Context, email string) (*websocket.Conn, error) {
	target, err := c.url(To(http.MethodGet, "v1", "agents", email, "ws"))
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	//nolint:bodyclose // the library owns the body
	socket, response, err := websocket.Dial(limited, target, &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.credentials()})
	switch {
	case err == nil:
		socket.SetReadLimit(maxAnswerBytes)
		return socket, nil
	case response != nil && response.Body != nil:
		body, _ := io.ReadAll(response.Body) // the library has put it in memory
		return nil, c.failure(response, body)
	}
	return nil, c.unreachable(ctx, err)
}
