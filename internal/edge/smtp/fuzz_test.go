package smtp

import (
	"encoding/base64"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/internal/edge/door"
)

// FuzzSession sends a whole session to a receiving port and to a submission port.
func FuzzSession(f *testing.F) {
	const key, wrong = "AUTH PLAIN AABrZXk=|", "AUTH PLAIN AABubw==|"
	scripts := []string{
		key + key + envelope + "DATA|..a\n.\nMAIL FROM:<c@x>\r.\r\n.|" + envelope + "BDAT 5|.|.|xBDAT 0 LAST|",
		"AUTH LOGIN|YQ==|a2V5|" + envelope + "DATA|.|", "AUTH PLAIN|*|AUTH LOGIN YQ|QUIT|AUTH X|" + envelope, wrong + wrong + wrong + key,
	}
	for script := range sessions {
		scripts = append(scripts, script)
	}
	for _, script := range scripts {
		f.Add(strings.ReplaceAll("EHLO a|"+script, "|", "\r\n"), uint8(0))
	}
	f.Fuzz(func(t *testing.T, sent string, packetBytes uint8) {
		for _, isSubmission := range []bool{false, true} {
			whole := record(strings.NewReader(sent), isSubmission)
			(&referee{T: t, rest: sent, replies: whole.replies, mustLogIn: isSubmission}).judge(whole.messages)

			in, out := io.Pipe()
			go func() {
				for packet := range slices.Chunk([]byte(sent), 1+int(packetBytes)) {
					_, _ = out.Write(packet) // It fails once the session has ended.
				}
				_ = out.Close()
			}()
			split := record(in, isSubmission)
			_ = in.Close()
			if !slices.Equal(whole.events, split.events) {
				t.Errorf("got %q at once, and %q in packets", whole.events, split.events)
			}
		}
	})
}

var (
	wellFormedReply = regexp.MustCompile(`^(250-[ -~]{1,506}\r\n)*[2-5]\d\d [ -~]{0,506}\r\n$`)
	chunkArgument   = regexp.MustCompile(`^(\d+)( \s*(?i:last))?$`)
)

// referee reads a session for itself. It pairs each command with one reply, checks that none succeeds out of
// order, and works out which messages the client sent.
type referee struct {
	*testing.T
	rest    string // of what the client sent
	replies []string

	greeted, mustLogIn, hasSender, hasRecipient, inChunks bool
	chunks                                                string
	failedLogins                                          int
	messages                                              []string
}

func (r *referee) judge(received []string) {
	r.require(r.reply() == 220, "there is no greeting")
	for r.command() {
	}
	for len(r.replies) > 0 {
		r.require(r.reply() >= 400, "something succeeded that was not sent")
	}
	if !slices.Equal(received, r.messages) {
		r.Fatalf("received %q, but the client sent %q", received, r.messages)
	}
}

func (r *referee) require(holds bool, problem string) {
	r.Helper()
	if !holds {
		r.Fatalf("%s, before %q and the replies %q", problem, r.rest, r.replies)
	}
}

func (r *referee) reply() int {
	r.require(len(r.replies) > 0 && wellFormedReply.MatchString(r.replies[0]), "a reply is missing or malformed")
	code, _ := strconv.Atoi(r.replies[0][:3])
	r.replies = r.replies[1:]
	return code
}

func (r *referee) line() (line string, ok bool) {
	line, r.rest, ok = strings.Cut(r.rest, "\n")
	return strings.TrimSpace(line), ok && len(line) < maxLineBytes
}

func (r *referee) reset() {
	r.hasSender, r.hasRecipient, r.inChunks, r.chunks = false, false, false, ""
}

// command reports whether the session goes on.
func (r *referee) command() bool {
	line, ok := r.line()
	if !ok {
		return false
	}
	verb, argument, _ := strings.Cut(line, " ")
	if verb = strings.ToUpper(verb); verb == "BDAT" {
		return r.chunk(strings.Join(strings.Fields(argument), " "))
	}
	if r.inChunks && verb != "NOOP" {
		r.reset()
	}
	code := r.reply()
	switch {
	case code >= 400 && verb != "AUTH":
		r.require(verb != "NOOP" && verb != "RSET" && verb != "QUIT", verb+" failed")
	case verb == "HELO", verb == "EHLO", verb == "RSET":
		r.greeted = r.greeted || verb != "RSET"
		r.reset()
	case verb == "MAIL":
		r.require(r.greeted && !r.mustLogIn && !r.hasSender, "MAIL succeeded out of order")
		r.hasSender = true
	case verb == "RCPT":
		r.require(r.hasSender, "RCPT succeeded without MAIL")
		r.hasRecipient = true
	case verb == "DATA":
		r.require(code == 354 && r.hasRecipient, "DATA succeeded without RCPT")
		return r.data()
	case verb == "AUTH":
		return r.auth(code, line[strings.LastIndexByte(line, ' ')+1:])
	default:
		r.require(verb == "NOOP" || verb == "VRFY" || verb == "QUIT", "an unknown command succeeded")
	}
	isDismissed := code == 500 && len(r.replies) == 1 && strings.HasPrefix(r.replies[0], "421")
	return verb != "QUIT" && !isDismissed
}

func (r *referee) data() bool {
	message, rest, ended := cutData(r.rest)
	if r.rest = rest; ended && r.reply() == 250 {
		r.messages = append(r.messages, message)
	}
	r.reset()
	return ended
}

func (r *referee) chunk(argument string) bool {
	parts := chunkArgument.FindStringSubmatch(argument)
	if parts == nil || len(r.replies) == 1 && strings.HasPrefix(r.replies[0], "501") {
		return false // Nothing after it may be run, since nobody knows where the chunk ends.
	}
	size, _ := strconv.Atoi(parts[1])
	if size > len(r.rest) {
		return false
	}
	r.chunks, r.rest = r.chunks+r.rest[:size], r.rest[size:]
	switch code := r.reply(); {
	case code == 503:
		r.require(!r.hasRecipient, "BDAT was refused after RCPT")
		r.chunks = ""
	case code != 250:
		r.reset()
	case parts[2] == "":
		r.require(r.hasRecipient, "BDAT succeeded without RCPT")
		r.inChunks = true
	default:
		r.require(r.hasRecipient, "BDAT succeeded without RCPT")
		r.messages = append(r.messages, r.chunks)
		r.reset()
	}
	return true
}

func (r *referee) auth(code int, response string) (ok bool) {
	for ; code == 334; code = r.reply() {
		if response, ok = r.line(); !ok {
			return false
		}
	}
	switch code {
	case 235:
		decoded, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(response), "="))
		r.require(r.greeted && r.mustLogIn && strings.HasSuffix("\x00"+string(decoded), "\x00key"), "a login succeeded without the key")
		r.mustLogIn = false
	case 535:
		r.failedLogins++
	default:
		r.require(code >= 400, "AUTH has an unknown reply")
	}
	return r.failedLogins < door.MaxFailedLogins
}
