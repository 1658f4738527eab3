package smtp

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/edge/door"
)

// transcript is a client's connection and its transactions. It records each reply and each
// whole message. It refuses the recipient no@x, and the messages of busy@x unread.
type transcript struct {
	net.Conn
	events            []string // the replies' codes, and the messages between them
	replies, messages []string
	from, to          string
}

func (s *transcript) Write(p []byte) (int, error) {
	s.events, s.replies = append(s.events, string(p[:3])), append(s.replies, string(p))
	return len(p), nil
}

func (s *transcript) rcpt(to string) reply {
	if to == "no@x" {
		return reply{550, "5.1.1 No"}
	}
	s.to = to
	return replyOK
}

func (s *transcript) data(message io.Reader) reply {
	if s.from == "busy@x" {
		return reply{452, "4.2.2 Busy"}
	}
	raw, err := io.ReadAll(message)
	if err != nil {
		return replyCutOff
	}
	s.events, s.messages = append(s.events, fmt.Sprintf("%s>%s:%s", s.from, s.to, raw)), append(s.messages, string(raw))
	return replyOK
}

// record runs a session. On a submission port, the only good password is "key".
func record(sent io.Reader, isSubmission bool) *transcript {
	s := &transcript{}
	c := conn{
		cfg: &Config{Hostname: "x"}, guard: &guardedConn{Conn: &door.Conn{Client: netip.IPv6Loopback()}}, stream: s,
		in:    bufio.NewReaderSize(sent, maxLineBytes),
		begin: func(_ content.Via, from string) transaction { s.from = from; return s },
	}
	if isSubmission {
		c.login = &login{check: func(password string) (caller access.Caller, err error) {
			if password != "key" {
				err = fault.Unauthorized.New("no")
			}
			return caller, err
		}}
	}
	c.serve()
	return s
}

// converse returns what follows the greeting and the answer to EHLO.
func converse(sent io.Reader) string {
	return strings.Join(record(io.MultiReader(strings.NewReader("EHLO a\r\n"), sent), false).events[2:], " ")
}

const envelope = "MAIL FROM:<a@x>|RCPT TO:<b@x>|"

// In these sessions | stands for CRLF.
var sessions = map[string]string{
	envelope + "DATA|hi|.|DATA|QUIT|NOOP|":                    "250 250 354 a@x>b@x:hi\r\n 250 503 221",
	envelope + "DATA|hi|":                                     "250 250 354 451",
	envelope + "BDAT 1|aNOOP|BDAT 0|bdat 2 last|bcNOOP|":      "250 250 250 250 250 a@x>b@x:abc 250 250",
	envelope + "BDAT 1|aBDAT 0 LAST|":                         "250 250 250 a@x>b@x:a 250",
	envelope + "BDAT 3 LAST|ab":                               "250 250 451",
	envelope + "BDAT 1|a":                                     "250 250 250 451",
	envelope + "BDAT 1|aBDAT 0 LAST":                          "250 250 250 451",
	envelope + "BDAT 1|aRSET|BDAT 6 LAST|QUIT|NOOP|":          "250 250 250 250 503 250",
	envelope + "BDAT 1|aDATA|":                                "250 250 250 503",
	envelope + "BDAT 1|aBDAT -6|NOOP|":                        "250 250 250 501",
	envelope + "BDAT 6 FIRST|NOOP|":                           "250 250 501",
	envelope + "MAIL FROM:<>|EHLO b|DATA|RCPT TO:<b@x>|":      "250 250 503 250 503 503",
	"MAIL FROM:<busy@x>|RCPT TO:<b@x>|DATA|QUIT|.|NOOP|":      "250 250 354 452 250",
	"MAIL FROM:<busy@x>|RCPT TO:<b@x>|BDAT 6|QUIT|NOOP|":      "250 250 452 250",
	"MAIL FROM:<>|RCPT TO:<no@x>|DATA|BDAT 6 LAST|QUIT|":      "250 550 503 503",
	"mail from: a@x\nrcpt to:<PostMaster>\nBDAT 0 LAST\n":     "250 250 a@x>PostMaster: 250",
	`MAIL FROM:<"a> \"b"@x>|RCPT TO:<@r,@s:b@x>|BDAT 0 LAST|`: `250 250 a> "b@x>b@x: 250`,

	"MAIL FROM:<a>|MAIL FROM:<a@>|MAIL FROM:<a@x|MAIL FROM:|MAIL TO:<a@x>|MAIL FROM:<a b@x>|":    "501 501 501 501 501 501",
	"MAIL FROM:<>|RCPT TO:<>|RCPT TO:<b>|RCPT TO:<b@x> NOTIFY=NEVER|":                            "250 501 501 555",
	"MAIL FROM:<> SIZE=26214401|MAIL FROM:<> SIZE=x|MAIL FROM:<> BODY=BINARYMIME|":               "552 501 555",
	"MAIL FROM:<> size=26214400 BODY=8bitmime SMTPUTF8 AUTH=<>|STARTTLS|AUTH PLAIN|VRFY a|HELO|": "250 502 502 252 501",
	"GET / HTTP/1.1|Host: x|Accept: y||NOOP|":                                                    "500 500 500 500 421",
}

func TestSessions(t *testing.T) {
	check := func(script, want string) {
		sent := strings.ReplaceAll(script, "|", "\r\n")
		// TLS can give its last bytes together with io.EOF.
		for _, r := range []io.Reader{iotest.DataErrReader(strings.NewReader(sent)), iotest.OneByteReader(strings.NewReader(sent))} {
			if got := converse(r); got != want {
				t.Errorf("%.200q: got %q, want %q", script, got, want)
			}
		}
	}
	for script, want := range sessions {
		check(script, want)
	}
	check("MAIL FROM:<>|"+strings.Repeat("RCPT TO:<b@x>|", 51), strings.Repeat("250 ", 51)+"452")
	check(envelope+"BDAT 0|NOOP "+strings.Repeat("x", maxLineBytes)+"|NOOP|", "250 250 250 451 421")
	large := strings.Repeat("x", 3*maxLineBytes)
	check(envelope+fmt.Sprintf("BDAT %d LAST|", len(large))+large, "250 250 a@x>b@x:"+large+" 250")
}
