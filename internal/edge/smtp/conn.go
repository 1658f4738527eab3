package smtp

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/content"
)

const (
	// maxLineBytes bounds a command, and is the size of the read buffer. A message's lines may be
	// longer, since real mail breaks that rule.
	maxLineBytes = 4 << 10
	// maxUnknownCommands is how many a client may send before it is taken to speak another protocol.
	maxUnknownCommands = 3
)

var errQuit = errors.New("the session is over")

// reply is an answer to a command. Its text begins with the enhanced status code (RFC 2034), and
// repeats what the client sent only through door.Printable.
type reply struct {
	code int
	text string
}

var (
	replyOK            = reply{250, "2.0.0 OK"}
	replyNoHello       = reply{503, "5.5.1 Send EHLO first"}
	replyCutOff        = reply{451, "4.4.2 The message did not arrive whole"}
	replyNoRecipients  = reply{503, "5.5.1 Send MAIL and RCPT first"}
	replyBadParameter  = reply{555, "5.5.4 A parameter is not supported"}
	replyUnimplemented = reply{502, "5.5.1 That command is not implemented"}
)

func replyTooLarge(maxBytes int) reply {
	return reply{552, fmt.Sprintf("5.3.4 The message is larger than %d MiB", maxBytes>>20)}
}

// transaction decides what happens to one message. The connection checks the order and syntax of the
// commands, and calls data at most once, after a recipient was accepted.
type transaction interface {
	rcpt(to string) reply
	// data need not read to the end. The reader gives io.EOF only if the message arrived whole.
	data(message io.Reader) reply
}

// conn speaks SMTP with one client.
type conn struct {
	cfg    *Config
	begin  func(via content.Via, from string) transaction
	guard  *guardedConn
	stream net.Conn // guard, or TLS over it
	in     *bufio.Reader
	unread *command // read between two chunks, and not yet run
	err    error    // why the session must end

	// login is nil unless this is a submission port, where a client must log in.
	login *login

	via             content.Via
	unknownCommands int
	transaction     transaction // nil outside one
	recipients      int
}

func (c *conn) serve() {
	c.send(reply{220, c.cfg.Hostname + " ESMTP Service Ready"})
	for c.err == nil {
		if next, err := c.readCommand(); err != nil {
			c.end(err)
		} else {
			c.run(next)
		}
	}
	switch {
	case errors.Is(c.err, os.ErrDeadlineExceeded):
		c.send(reply{421, "4.4.2 Timed out or shutting down; closing the connection"})
	case errors.Is(c.err, errReadLimit), errors.Is(c.err, bufio.ErrBufferFull):
		c.send(reply{421, "4.4.0 Too much was sent; closing the connection"})
	}
}

// end keeps the first error, after which no further command is run.
func (c *conn) end(err error) {
	c.err = cmp.Or(c.err, err)
}

func (c *conn) send(r reply) { c.write(fmt.Sprintf("%d %s\r\n", r.code, r.text)) }

func (c *conn) write(text string) {
	_, err := io.WriteString(c.stream, text)
	c.end(err)
}

func (c *conn) readCommand() (command, error) {
	if unread := c.unread; unread != nil {
		c.unread = nil
		return *unread, nil
	}
	line, err := c.in.ReadSlice('\n')
	return parseCommand(string(line)), err
}

func (c *conn) run(cmd command) {
	switch cmd.verb {
	case "HELO", "EHLO":
		c.hello(cmd)
	case "STARTTLS":
		c.startTLS()
	case "MAIL":
		c.send(c.mail(cmd.argument))
	case "RCPT":
		c.send(c.rcpt(cmd.argument))
	case "DATA":
		c.data(cmd.argument)
	case "BDAT":
		c.bdat(cmd.argument)
	case "RSET":
		c.reset()
		c.send(replyOK)
	case "NOOP":
		c.send(replyOK)
	case "VRFY":
		c.send(reply{252, "2.5.0 Addresses are checked only at RCPT"})
	case "QUIT":
		c.send(reply{221, "2.0.0 Bye"})
		c.end(errQuit)
	case "AUTH":
		c.auth(cmd.argument)
	case "EXPN", "HELP", "SAML", "SEND", "SOML", "TURN":
		c.send(replyUnimplemented)
	default:
		c.send(reply{500, "5.5.2 Unknown command"})
		if c.unknownCommands++; c.unknownCommands > maxUnknownCommands {
			c.send(reply{421, "4.7.0 Too many unknown commands; closing the connection"})
			c.end(errQuit)
		}
	}
}

func (c *conn) reset() { c.transaction, c.recipients = nil, 0 }

func (c *conn) maxMessageBytes() int {
	if c.login != nil {
		return send.MaxSubmittedBytes
	}
	return inbound.MaxMessageBytes
}

func (c *conn) offersTLS() bool { return c.cfg.TLS != nil && c.via.TLS == "" }

func (c *conn) hello(cmd command) {
	if cmd.argument == "" {
		c.send(reply{501, "5.5.2 Give your host's name"})
		return
	}
	c.reset()
	c.via.Helo, _, _ = strings.Cut(cmd.argument, " ")
	if cmd.verb == "HELO" {
		c.send(reply{250, c.cfg.Hostname})
		return
	}
	lines := []string{c.cfg.Hostname, "PIPELINING", "8BITMIME", "ENHANCEDSTATUSCODES", "CHUNKING", "SMTPUTF8", fmt.Sprint("SIZE ", c.maxMessageBytes())}
	if c.offersAuth() {
		lines = append(lines, "AUTH PLAIN LOGIN")
	}
	if c.offersTLS() {
		lines = append(lines, "STARTTLS")
	}
	c.write(fmt.Sprintf("250-%s\r\n250 LIMITS RCPTMAX=%d\r\n", strings.Join(lines, "\r\n250-"), inbound.MaxRecipients))
}

func (c *conn) startTLS() {
	if !c.offersTLS() {
		c.send(reply{502, "5.5.1 STARTTLS is not on offer"})
		return
	}
	c.send(reply{220, "2.0.0 Ready to start TLS"})
	c.handshake()
}

func (c *conn) handshake() {
	secured := tls.Server(c.guard, c.cfg.TLS)
	if secured.Handshake() != nil {
		c.end(errQuit)
		return
	}
	// All that came in the clear is forgotten, commands in the buffer included (RFC 3207 section 4.2).
	c.stream = secured
	c.in.Reset(secured)
	c.reset()
	c.via.Helo, c.via.TLS = "", tls.VersionName(secured.ConnectionState().Version)
	if c.login != nil {
		c.login.caller = nil
	}
}

func (c *conn) mail(argument string) reply {
	from, parameters, ok := parsePath(argument, "FROM:")
	switch {
	case c.via.Helo == "":
		return replyNoHello
	case c.login != nil && c.login.caller == nil:
		return c.loginRequired()
	case c.transaction != nil:
		return reply{503, "5.5.1 A transaction is already under way"}
	case !ok || from != "" && !strings.Contains(from, "@"):
		return reply{501, "5.5.2 Write MAIL FROM:<address>"}
	}
	for _, parameter := range parameters {
		if r := judgeMailParameter(parameter, c.maxMessageBytes()); r != replyOK {
			return r
		}
	}
	c.transaction = c.begin(c.via, from)
	return replyOK
}

func judgeMailParameter(parameter string, maxBytes int) reply {
	switch name, value, _ := strings.Cut(strings.ToUpper(parameter), "="); {
	case name == "SIZE":
		size, err := strconv.ParseUint(value, 10, 64)
		if size > uint64(maxBytes) { //nolint:gosec // the limit is positive
			return replyTooLarge(maxBytes)
		}
		if err != nil {
			return reply{501, "5.5.4 SIZE takes a number"}
		}
		return replyOK
	case name == "SMTPUTF8", name == "AUTH", name == "BODY" && (value == "7BIT" || value == "8BITMIME"):
		return replyOK
	default:
		return replyBadParameter
	}
}

func (c *conn) rcpt(argument string) reply {
	to, parameters, ok := parsePath(argument, "TO:")
	switch {
	case c.transaction == nil:
		return reply{503, "5.5.1 Send MAIL first"}
	case !ok || !strings.Contains(to, "@") && !strings.EqualFold(to, "postmaster"):
		return reply{501, "5.5.2 Write RCPT TO:<address>"}
	case len(parameters) > 0:
		return replyBadParameter
	case c.recipients >= inbound.MaxRecipients:
		return reply{452, "4.5.3 Too many recipients; send to the rest in another transaction"}
	}
	r := c.transaction.rcpt(to)
	if r == replyOK {
		c.recipients++
	}
	return r
}

func (c *conn) data(argument string) {
	switch {
	case argument != "":
		c.send(reply{501, "5.5.4 DATA takes no argument"})
		return
	case c.recipients == 0:
		c.send(replyNoRecipients)
		return
	}
	defer c.reset()
	defer c.guard.receiveMessage()()
	c.send(reply{354, "End the message with <CR><LF>.<CR><LF>"})
	message := &dotReader{in: c.in}
	r := c.transaction.data(message)
	_, err := io.Copy(io.Discard, message) // The rest of a refused message must not be read as commands.
	c.end(err)
	c.send(r)
}

func (c *conn) bdat(argument string) {
	first, ok := parseChunk(argument)
	if !ok {
		// There is no telling where the chunk ends and the commands resume.
		c.send(reply{501, "5.5.4 Write BDAT size or BDAT size LAST; closing the connection"})
		c.end(errQuit)
		return
	}
	message := &chunkReader{conn: c, chunk: first}
	if c.recipients == 0 {
		c.send(replyNoRecipients)
		c.end(message.skipChunk())
		return
	}
	defer c.reset()
	defer c.guard.receiveMessage()()
	r := c.transaction.data(message)
	if err := message.skipChunk(); !errors.Is(err, errAbandoned) {
		c.end(err)
		c.send(r)
	}
}
