package client

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"time"
)

// InProcess returns a client that hands its requests straight to the API's handler.
func InProcess(api http.Handler, key string) *Client {
	return &Client{base: "http://postmeter.invalid", key: key, http: NoRedirects(handlerTransport{api})}
}

type handlerTransport struct{ http.Handler }

func (t handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := &recorder{header: http.Header{}}
	t.ServeHTTP(w, r)
	return &http.Response{StatusCode: cmp.Or(w.status, http.StatusOK), Header: w.header, Body: io.NopCloser(&w.Buffer)}, nil
}

type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (w *recorder) Header() http.Header    { return w.header }
func (w *recorder) WriteHeader(status int) { w.status = cmp.Or(w.status, status) }

// SetReadDeadline satisfies http.ResponseController. A body that is in memory cannot be late.
func (*recorder) SetReadDeadline(time.Time) error { return nil }
