package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/edge/client"
)

// Exit codes, which scripts rely on. docs/reference/cli.md lists them.
const (
	exitOK          = 0
	exitFailure     = 1
	exitUsage       = 2
	exitAuth        = 3
	exitNotFound    = 4
	exitCap         = 5
	exitRateLimited = 6
	exitTimedOut    = 7
	exitUnreachable = 8
	exitCheckFailed = 9
	exitInterrupted = 130
)

// exitError is a failure that the CLI detects itself, rather than one from the API. It carries its
// own exit code.
type exitError struct {
	exit          int
	code, message string
}

func (v *exitError) Error() string { return v.message }

func misuse(format string, args ...any) error {
	return &exitError{exitUsage, "usage", fmt.Sprintf(format, args...)}
}

func checkFailed(format string, args ...any) error {
	return &exitError{exitCheckFailed, "check_failed", fmt.Sprintf(format, args...)}
}

func exitCode(err error) int {
	if v, ok := errors.AsType[*exitError](err); ok {
		return v.exit
	}
	switch refusal := client.Describe(err); {
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case client.Transient(err):
		return exitUnreachable
	case refusal.Code == fault.Unauthorized.Name || refusal.Code == fault.Forbidden.Name || refusal.Code == fault.AccountSuspended.Name:
		return exitAuth
	case refusal.Status == http.StatusNotFound || refusal.Status == http.StatusGone:
		return exitNotFound
	case refusal.Code == fault.LimitExceeded.Name || refusal.Code == fault.ContactLimitReached.Name:
		return exitCap
	case refusal.Code == fault.RateLimited.Name:
		return exitRateLimited
	}
	return exitFailure
}

// report writes a command's failure to standard error and returns its exit code.
func (s *session) report(err error, command *kong.Node) int {
	switch refusal, refused := errors.AsType[*client.Refusal](err); {
	case err == nil:
		return exitOK
	case !s.json:
		text := err.Error()
		if refused {
			text = strings.Replace(text, refusal.Message, inOwnWords(refusal.Message, command), 1)
		}
		s.note("%s", text)
		return exitCode(err)
	}
	refusal := client.Describe(err)
	if v, ok := errors.AsType[*exitError](err); ok {
		refusal.Code = v.code
	}
	_ = writeJSON(s.err, struct { // there is nowhere left to report to
		Error client.Refusal `json:"error"`
	}{refusal})
	return exitCode(err)
}
