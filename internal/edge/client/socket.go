package client

import (
	"context"
	"io"
	"net/http"

	"github.com/coder/websocket"
)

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
