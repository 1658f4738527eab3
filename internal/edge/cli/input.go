package cli

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/postmeter/postmeter/internal/core/outbound"
	"github.com/postmeter/postmeter/internal/core/quota"
)

const (
	standardInput = "-"
	unlimited     = "unlimited"
)

func (s *session) readFile(path string) ([]byte, error) {
	file := s.in
	if path != standardInput {
		var err error
		if file, err = os.Open(path); err != nil { //nolint:gosec // the user names their own file
			return nil, misuse("%v", err)
		}
		defer func() { _ = file.Close() }()
	}
	data, err := io.ReadAll(io.LimitReader(file, outbound.MaxRequestBytes+1))
	if err != nil {
		return nil, misuse("%v", err)
	}
	if len(data) > outbound.MaxRequestBytes {
		return nil, misuse("%s is too large to send", file.Name())
	}
	return data, nil
}

// readText returns a flag's text or, if one is named, a file's, as editors and shells on any system write it.
func (s *session) readText(literal, path string) (string, error) {
	data, err := []byte(literal), error(nil)
	if path != "" {
		data, err = s.readFile(path)
	}
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	}
	if err != nil {
		return "", err
	}
	if !utf8.Valid(data) {
		return "", misuse("the text is not UTF-8; convert it, or send the file with --attach")
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n"), nil
}

func (s *session) readAttachment(path string) (outbound.Attachment, error) {
	if path == standardInput {
		return outbound.Attachment{}, misuse("--attach takes a file, since an attachment needs a name")
	}
	data, err := s.readFile(path)
	kind := mime.TypeByExtension(filepath.Ext(path))
	if kind == "" {
		kind = http.DetectContentType(data)
	}
	return outbound.Attachment{Filename: filepath.Base(path), ContentType: kind, Data: base64.StdEncoding.EncodeToString(data)}, err
}

// mailboxes splits flags at commas, except inside a quoted name such as "Support, EU" <eu@example.com>.
func mailboxes(flags []string) (list []outbound.Mailbox) {
	for _, flag := range flags {
		start, quoted, escaped := 0, false, false
		for i, r := range flag + "," {
			switch {
			case i == len(flag) || r == ',' && !quoted:
				if mailbox := strings.TrimSpace(flag[start:i]); mailbox != "" {
					list = append(list, outbound.Mailbox(mailbox))
				}
				start = i + 1
			case r == '"' && !escaped:
				quoted = !quoted
			}
			escaped = r == '\\' && !escaped
		}
	}
	return list
}

// instant is a flag that takes a time, a UTC day, or a duration counted from now.
type instant struct {
	at     *time.Time
	offset *time.Duration
}

func (i *instant) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, typed); err == nil {
			i.at = &at
			return nil
		}
	}
	offset, err := time.ParseDuration(typed)
	if err != nil || offset < 0 {
		return fmt.Errorf("%q is not a time such as 2031-03-10T09:00:00Z, a day such as 2031-03-10 or a duration such as 90m", typed)
	}
	i.offset = &offset
	return nil
}

// ahead returns the time, taking a duration to lie in the future; nil if the flag was not given.
func (i *instant) ahead() *time.Time {
	if i.offset != nil {
		return new(time.Now().Add(*i.offset).UTC())
	}
	return i.at
}

// ago writes the time for a query, taking a duration to lie in the past.
func (i *instant) ago() string {
	at := i.at
	if i.offset != nil {
		at = new(time.Now().Add(-*i.offset))
	}
	if at == nil {
		return ""
	}
	return at.UTC().Format(time.RFC3339Nano)
}

// capFlag is a flag that takes a number or "unlimited".
type capFlag struct{ cap quota.Cap }

func (c *capFlag) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	if strings.EqualFold(typed, unlimited) {
		c.cap = quota.Cap{Set: true}
		return nil
	}
	n, err := strconv.ParseInt(typed, 10, 64)
	if err != nil || n < 0 {
		return fmt.Errorf("%q is neither a whole number, 0 or more, nor %q", typed, unlimited)
	}
	c.cap = quota.CapOf(n)
	return nil
}

// parseLimits reads settings such as max_agents=5.
func parseLimits(settings []string) (limits quota.Limits, err error) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		target := limits.Named(capName(name))
		if target == nil {
			var names []string
			for name := range limits.All() {
				names = append(names, name)
			}
			return limits, misuse("there is no cap named %q; the caps are %s", name, strings.Join(names, ", "))
		}
		var flag capFlag
		if err := flag.UnmarshalText([]byte(value)); err != nil {
			return limits, misuse("%s: %v", name, err)
		}
		*target = flag.cap
	}
	return limits, nil
}

func capName(typed string) string { return strings.ReplaceAll(strings.TrimSpace(typed), "-", "_") }
