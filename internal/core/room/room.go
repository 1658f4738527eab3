// Package room lets an edge bound the memory that its requests hold while they read stored mail.
package room

import "context"

type key struct{}

// With returns a context under which Take asks take for memory, to be held until the request ends.
func With(ctx context.Context, take func(bytes int64) error) context.Context {
	return context.WithValue(ctx, key{}, take)
}

// Take asks for memory. Work that no edge started has bounds of its own, and always gets it.
func Take(ctx context.Context, bytes int64) error {
	if take, ok := ctx.Value(key{}).(func(int64) error); ok {
		return take(bytes)
	}
	return nil
}
