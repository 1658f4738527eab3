// Package call has a typed function for each operation of the API that the command line uses.
// `go generate ./sdk/...` writes them, in operations.go.
package call

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/edge/client"
)

// Call is a request whose answer is an A. It has a new idempotency key if its operation takes one, and a deletion is confirmed.
type Call[A any] struct{ Request client.Request }

// Do makes the call and decodes its answer.
func (c Call[A]) Do(ctx context.Context, api *client.Client) (A, error) {
	return client.Fetch[A](ctx, api, c.Request)
}

// Once returns the call under an idempotency key: this one, or a new one if it is empty.
func (c Call[A]) Once(key string) Call[A] { return Call[A]{c.Request.Once(key)} }

// Waiting returns the call with more time for its answer.
func (c Call[A]) Waiting(wait time.Duration) Call[A] {
	c.Request.Wait = wait
	return c
}

// Page returns the call for the page at a cursor. Either argument may be zero.
func (c Call[A]) Page(cursor string, limit int) Call[A] {
	if limit > 0 {
		c.Request = c.Request.Where("limit", strconv.Itoa(limit))
	}
	return Call[A]{c.Request.Where("cursor", cursor)}
}

func to[A any](method string, path ...string) Call[A] { return Call[A]{client.To(method, path...)} }

func (c Call[A]) with(body any) Call[A] { return Call[A]{c.Request.With(body)} }

func (c Call[A]) confirmed() Call[A] { return Call[A]{c.Request.Where("confirm", "DELETE")} }

// where adds the fields of a struct that are not zero, as their query and header tags say.
func (c Call[A]) where(params any) Call[A] {
	c.Request.Header = http.Header{}
	fields := reflect.ValueOf(params)
	for _, field := range reflect.VisibleFields(fields.Type()) {
		value := fields.FieldByIndex(field.Index)
		if field.Anonymous || value.IsZero() {
			continue
		}
		text := fmt.Sprint(reflect.Indirect(value))
		if list, ok := reflect.TypeAssert[[]string](value); ok {
			text = strings.Join(list, ",")
		}
		if name, ok := field.Tag.Lookup("header"); ok {
			c.Request.Header.Set(name, text)
		} else {
			c.Request = c.Request.Where(field.Tag.Get("query"), text)
		}
	}
	return c
}
