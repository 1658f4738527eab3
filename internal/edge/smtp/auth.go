package smtp

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/door"
)

var replyMalformedLogin = reply{501, "5.5.2 The login was cancelled, or is not in the mechanism's form"}

// login is a connection's standing on a submission port.
type login struct {
	check    func(password string) (access.Caller, error)
	caller   *access.Caller // nil until AUTH succeeds
	failures int
}

func (c *conn) offersAuth() bool { return c.login != nil && c.guard.MayLogIn(c.via.TLS != "") }

func (c *conn) loginRequired() reply {
	if !c.offersAuth() {
		return reply{530, "5.7.0 Start TLS, and then log in with an API key as the password"}
	}
	return reply{530, "5.7.0 Log in first, with an API key as the password"}
}

// auth runs the command of RFC 4954.
func (c *conn) auth(argument string) {
	switch {
	case c.login == nil:
		c.send(replyUnimplemented)
	case c.via.Helo == "":
		c.send(replyNoHello)
	case c.login.caller != nil:
		c.send(reply{503, "5.5.1 You are logged in already"})
	case !c.offersAuth():
		c.send(reply{538, "5.7.11 A key is taken only over TLS or from loopback"})
	default:
		password, r := c.readPassword(argument)
		if c.err != nil {
			return
		}
		if r == replyOK {
			r = c.logIn(password)
		}
		c.cfg.Metrics.SMTPReply("AUTH", r.code)
		c.send(r)
		if c.login.failures >= door.MaxFailedLogins {
			c.send(reply{421, "4.7.0 Too many failed logins; closing the connection"})
			c.end(errQuit)
		}
	}
}

// readPassword runs a mechanism's exchange. The user name is read and ignored.
func (c *conn) readPassword(argument string) (string, reply) {
	mechanism, initial, _ := strings.Cut(argument, " ")
	switch strings.ToUpper(mechanism) {
	case "PLAIN": // RFC 4616
		response, ok := c.response("", initial)
		if parts := strings.Split(response, "\x00"); ok && len(parts) == 3 {
			return parts[2], replyOK
		}
	case "LOGIN":
		if _, ok := c.response("Username:", initial); !ok {
			break
		}
		if password, ok := c.response("Password:", ""); ok {
			return password, replyOK
		}
	default:
		return "", reply{504, "5.5.4 Use AUTH PLAIN or AUTH LOGIN"}
	}
	return "", replyMalformedLogin
}

// response decodes the answer to a challenge, which is sent unless the answer came with the command.
// The "*" that cancels an exchange is not base64, and so needs no case of its own.
func (c *conn) response(challenge, given string) (string, bool) {
	if given == "" {
		c.send(reply{334, base64.StdEncoding.EncodeToString([]byte(challenge))})
		line, err := c.in.ReadSlice('\n')
		c.end(err)
		given = string(line)
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(given), "="))
	return string(decoded), err == nil && c.err == nil
}

func (c *conn) checkKey(password string) (caller access.Caller, err error) {
	err = c.cfg.Submission.Check(context.Background(), c.guard.Conn, "SMTP", password, func(known access.Caller) error {
		caller = known
		return nil
	})
	return caller, err
}

func (c *conn) logIn(password string) reply {
	switch caller, err := c.login.check(password); {
	case err == nil:
		c.login.caller = &caller
		return reply{235, "2.7.0 Logged in"}
	case !fault.IsRefusal(err):
		return reply{454, "4.7.0 The key cannot be checked just now; try again later"}
	}
	c.login.failures++
	return reply{535, "5.7.8 The password must be an account key or an agent key that has not expired or been revoked"}
}
