package console

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/core/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound"
	"github.com/postmeter/postmeter/internal/core/quota"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

const (
	bodyTimeout  = 2 * time.Minute
	maxFormParts = 200
)

// form is what was posted.
type form struct {
	values url.Values
	files  []outbound.Attachment
}

// checkText refuses what is not text, which PostgreSQL cannot store.
func checkText(what string, texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return fault.InvalidRequest.New("%s is not valid UTF-8", what)
		}
		if strings.ContainsRune(text, 0) {
			return fault.InvalidRequest.New("%s holds a NUL character", what)
		}
	}
	return nil
}

func checkTarget(target *url.URL) error {
	query, err := url.QueryUnescape(target.RawQuery)
	if err != nil {
		return fault.InvalidRequest.New("the address holds a %% that starts no escape")
	}
	return checkText("the address", target.Path, query)
}

func (s *server) readForm(v *visit, limit int) error {
	body, err := s.readBody(v, limit)
	if err != nil {
		return err
	}
	var posted form
	switch mediaType, parameters, _ := mime.ParseMediaType(v.r.Header.Get("Content-Type")); mediaType {
	case "application/x-www-form-urlencoded":
		posted.values, err = url.ParseQuery(string(body))
	case "multipart/form-data":
		posted, err = readParts(multipart.NewReader(bytes.NewReader(body), parameters["boundary"]))
	default:
		return fault.UnsupportedMediaType.New("this address takes a form")
	}
	if err != nil {
		return fault.InvalidRequest.New("the form could not be read")
	}
	for name, values := range posted.values {
		if err := checkText(fmt.Sprintf("the field %.40q", name), append(values, name)...); err != nil {
			return err
		}
	}
	for _, file := range posted.files {
		if err := checkText("a file's name or type", file.Filename, file.ContentType); err != nil {
			return err
		}
	}
	v.form = posted
	return nil
}

func (s *server) readBody(v *visit, limit int) (body []byte, err error) {
	if err := http.NewResponseController(v.w).SetReadDeadline(time.Now().Add(bodyTimeout)); err != nil {
		return nil, err
	}
	body, v.release, err = s.Intake.Read(v.r.Body, limit)
	switch {
	case errors.Is(err, intake.ErrTooLarge):
		return nil, fault.PayloadTooLarge.New("this form may hold at most %s", formatBytes(int64(limit)))
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fault.RequestTimeout.New("the form did not arrive within %s", bodyTimeout)
	case err != nil && !fault.LimitsUnavailable.Is(err):
		return nil, fault.InvalidRequest.New("the form ended early")
	}
	return body, err
}

func readParts(parts *multipart.Reader) (form, error) {
	posted := form{values: url.Values{}}
	for range maxFormParts {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short wraps io.EOF
			return posted, nil
		}
		if err != nil {
			return posted, err
		}
		data, err := io.ReadAll(part)
		switch {
		case err != nil:
			return posted, err
		case part.FileName() == "":
			posted.values.Add(part.FormName(), string(data))
		default:
			posted.files = append(posted.files, outbound.Attachment{
				Filename: part.FileName(), ContentType: part.Header.Get("Content-Type"), Data: base64.StdEncoding.EncodeToString(data),
			})
		}
	}
	return posted, errors.New("too many parts")
}

// prose returns a field as typed, but for the CR that browsers put before each LF.
func (f form) prose(name string) string {
	return strings.ReplaceAll(f.values.Get(name), "\r\n", "\n")
}

func (f form) text(name string) string { return strings.TrimSpace(f.values.Get(name)) }

func (f form) ticked(name string) bool { return f.values.Has(name) }

// lines returns the lines of a field that are not blank.
func (f form) lines(name string) (lines []string) {
	for line := range strings.Lines(f.prose(name)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// list splits a field at commas, semicolons and line breaks, except within a quoted name.
func (f form) list(name string) []string {
	items, quoted, escaped := []string{}, false, false
	var item strings.Builder
	for _, r := range f.prose(name) + "\n" {
		if r == '\n' || !quoted && (r == ',' || r == ';') {
			if text := strings.TrimSpace(item.String()); text != "" {
				items = append(items, text)
			}
			item.Reset()
			quoted = false
			continue
		}
		quoted = quoted != (r == '"' && !escaped)
		escaped = r == '\\' && !escaped
		item.WriteRune(r)
	}
	return items
}

func (f form) mailboxes(name string) []outbound.Mailbox {
	mailboxes := []outbound.Mailbox{}
	for _, typed := range f.list(name) {
		mailboxes = append(mailboxes, outbound.Mailbox(typed))
	}
	return mailboxes
}

// number returns a whole number, or nil if the field is empty.
func (f form) number(name string) (*int64, error) {
	if f.text(name) == "" {
		return nil, nil
	}
	n, err := strconv.ParseInt(f.text(name), 10, 64)
	if err != nil || n < 0 || n > quota.Unlimited {
		return nil, fault.Invalid(name, "expected a whole number from 0 to %d", int64(quota.Unlimited))
	}
	return &n, nil
}

// moment reads a datetime-local field. The script adds the browser's offset; without it the time is UTC.
func (f form) moment(name string) (*time.Time, error) {
	if f.text(name) == "" {
		return nil, nil
	}
	minutesBehindUTC, _ := strconv.ParseInt(f.text("zone_offset"), 10, 16)
	at, err := time.Parse("2006-01-02T15:04", f.text(name))
	if err != nil {
		return nil, fault.Invalid(name, "expected a date and a time, such as 2031-03-10T09:30")
	}
	return new(at.Add(time.Duration(minutesBehindUTC) * time.Minute)), nil
}

// once makes a second press of the same button on the same page repeat the first answer.
func (v *visit) once() idempotency.Key {
	if v.form.text("once") == "" {
		return idempotency.Key{}
	}
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, v.r.URL.Path, v.form.values.Encode(), v.form.files)
	return idempotency.NewKey(fmt.Sprintf("console %x", sum.Sum(nil)), "console", nil)
}
