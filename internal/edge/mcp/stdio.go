package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/postmeter/postmeter/internal/edge/client"
)

const (
	answerGrace = 30 * time.Second
	answerPoll  = 10 * time.Millisecond
)

// ServeStdio speaks MCP on in and out, on behalf of a running server, until in or ctx ends.
func ServeStdio(ctx context.Context, api *client.Client, in io.Reader, out io.Writer, warn func(error)) error {
	who, err := identify(ctx, api)
	if err != nil {
		return err
	}
	doc, err := fetchDocument(ctx, api)
	if err != nil {
		return err
	}
	server, err := newServer(doc, who.scope, who.captures)
	if err != nil {
		warn(fmt.Errorf("the server, version %s, cannot offer every tool: %w", doc.Info.Version, err))
	}
	transport := &stdio{lines: sdk.IOTransport{Reader: io.NopCloser(in), Writer: nopWriteCloser{out}, MaxLineLength: maxRequestBytes}}
	if err := server.Run(context.WithValue(ctx, callerKey{}, who), transport); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// stdio is a transport that delays EOF until pending calls have been answered. The SDK would drop
// them, and a script that pipes in a send would not learn whether it succeeded.
type stdio struct {
	sdk.Connection
	lines      sdk.IOTransport
	unanswered atomic.Int64
}

func (s *stdio) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	s.Connection, err = s.lines.Connect(ctx)
	return s, err
}

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := s.Connection.Read(ctx)
	// A subscription is not counted, because it is not answered until the session ends.
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		s.unanswered.Add(1)
	}
	if errors.Is(err, io.EOF) {
		for deadline := time.Now().Add(answerGrace); s.unanswered.Load() > 0 && time.Now().Before(deadline); {
			time.Sleep(answerPoll)
		}
	}
	return message, err
}

func (s *stdio) Write(ctx context.Context, message jsonrpc.Message) error {
	if _, answers := message.(*jsonrpc.Response); answers {
		defer s.unanswered.Add(-1)
	}
	return s.Connection.Write(ctx, message)
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }
