package ingest

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/intake"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

const (
	// maxPostBytes leaves room for the largest message when it is percent-encoded, or when it comes
	// together with its own attachments in Base64.
	maxPostBytes = 80 << 20
	// maxNoticeBytes bounds the posts that hold an event, or at most a small message.
	maxNoticeBytes = 2 << 20

	basicChallenge = `Basic realm="postmeter"`
)

// post is one request to a route.
type post struct {
	*Config
	ctx      context.Context
	response http.ResponseWriter
	request  *http.Request
	// authenticated is set once the post is known to be the provider's. Refusals are logged only
	// then, so that strangers cannot fill the log.
	authenticated bool
	reservations  []func()
}

func (p *post) id() string { return p.response.Header().Get("X-Request-Id") }

// buffer reads within the budget, and keeps the memory reserved until the post has been answered.
// The reservation then stands for the message that is decoded from those bytes, which is no larger.
func (p *post) buffer(r io.Reader, limit int) ([]byte, error) {
	data, release, err := p.Intake.Read("ingest", r, limit)
	p.reservations = append(p.reservations, release)
	return data, err
}

func (p *post) release() {
	for _, release := range p.reservations {
		release()
	}
}

func (p *post) body(limit int) ([]byte, error) {
	tooLarge := fault.PayloadTooLarge.New("the request body is larger than %d MiB", limit>>20)
	if p.request.ContentLength > int64(limit) {
		return nil, tooLarge
	}
	if encoding := p.request.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return nil, fault.UnsupportedMediaType.New("send the body without a Content-Encoding")
	}
	if err := http.NewResponseController(p.response).SetReadDeadline(time.Now().Add(intake.BodyTimeout)); err != nil {
		return nil, err
	}
	switch body, err := p.buffer(p.request.Body, limit); {
	case err == nil, fault.LimitsUnavailable.Is(err):
		return body, err
	case errors.Is(err, intake.ErrTooLarge):
		return nil, tooLarge
	}
	return nil, fault.RequestTimeout.New("the request body did not arrive whole within %s", intake.BodyTimeout)
}

// requireKey accepts the ingest key as a Bearer token, or as the Basic password of any user.
func (p *post) requireKey() error {
	_, given, isBasic := p.request.BasicAuth()
	if scheme, token, _ := strings.Cut(p.request.Header.Get("Authorization"), " "); !isBasic && strings.EqualFold(scheme, "Bearer") {
		given = token
	}
	got, want := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(p.Key))
	if p.Key == "" || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return fault.Unauthorized.New("give the server's --ingest-key, as a Bearer token or as the Basic password")
	}
	p.authenticated = true
	return nil
}

func decodeJSON(location string, text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.Invalid(strings.TrimSuffix(location+"."+mismatch.Field, "."), "it has the wrong JSON type")
	}
	if err != nil {
		return fault.Invalid(location, "it is not valid JSON")
	}
	return nil
}

// NewClient returns a client for Config. Like AWS's own tools, it honours HTTPS_PROXY. It follows no
// redirect, since each URL is judged before it is fetched.
func NewClient(resolver *net.Resolver) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Resolver: resolver}).DialContext,
			IdleConnTimeout: time.Minute, DisableCompression: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// withoutURL keeps a URL, which may hold a token, out of the log.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// bare returns an envelope address without the space, angle brackets or display name round it. It
// does not judge the address: a sender's may be malformed, and a recipient's is looked up.
func bare(address string) string {
	address = strings.TrimSpace(address)
	if inner, closed := strings.CutSuffix(address, ">"); closed {
		return strings.TrimSpace(inner[strings.LastIndexByte(inner, '<')+1:])
	}
	return address
}

// recipients returns the addresses in some comma-separated lists.
func recipients(lists ...string) (addresses []string) {
	for _, list := range lists {
		for _, item := range plain.Split[string](list) {
			if address := bare(item); address != "" {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// clientIP returns an IP address in its normal form, or "" if the text is not one.
func clientIP(text string) string {
	if ip := api.ParseAddr(text); ip.IsValid() {
		return ip.String()
	}
	return ""
}
