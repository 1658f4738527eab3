package smtp

import (
	"errors"
	"os"
	"time"

	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/edge/door"
)

const (
	// messageTimeout keeps a very slow client from holding its share of the intake budget
	// indefinitely.
	messageTimeout = 10 * time.Minute
	// maxCommandBytes is what a client may send between messages.
	maxCommandBytes = 128 << 10
	// maxDataBytes is how much is read of one message. It exceeds the size limit so that an oversized
	// message can be read to its end and answered with 552.
	maxDataBytes = 4 * inbound.MaxMessageBytes
)

var errReadLimit = errors.New("the client sent too much")

// guardedConn bounds the time and the bytes that a client can take.
type guardedConn struct {
	*door.Conn
	idleTimeout     time.Duration
	messageDeadline time.Time
	remainingBytes  int
}

// receiveMessage switches the connection to the time and size limits for a message. The caller calls
// done once it has handled the message.
func (c *guardedConn) receiveMessage() (done func()) {
	c.messageDeadline = time.Now().Add(messageTimeout)
	c.Receiving.Store(true)
	c.remainingBytes = maxDataBytes
	return func() {
		c.Receiving.Store(false)
		c.remainingBytes = maxCommandBytes
	}
}

func (c *guardedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.idleTimeout)); err != nil {
		return 0, err
	}
	if receiving := c.Receiving.Load(); !receiving && c.Draining() || receiving && time.Now().After(c.messageDeadline) {
		return 0, os.ErrDeadlineExceeded
	}
	if c.remainingBytes <= 0 {
		return 0, errReadLimit
	}
	n, err := c.Conn.Read(p)
	c.remainingBytes -= n
	return n, err
}

func (c *guardedConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.idleTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
