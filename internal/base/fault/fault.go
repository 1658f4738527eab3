// Package fault is the one error type that crosses from core to the edges: a stable code, a message
// that is safe to show, and a cause that is only logged.
package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/postmeter/postmeter/internal/db"
)

// Error is either a refusal of the request (4xx) or a failure of the server (5xx).
type Error struct {
	Code       Code
	Message    string
	Details    any // the struct that belongs to Code, if it has one
	RetryAfter time.Duration
	cause      error
}

func (e *Error) Error() string { return e.Code.Name + ": " + e.Message }
func (e *Error) Unwrap() error { return e.cause }

// New returns an error with this code.
func (c Code) New(format string, args ...any) *Error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Is reports whether err has this code.
func (c Code) Is(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == c
}

// With attaches details.
func (e *Error) With(details any) *Error {
	e.Details = details
	return e
}

// Because attaches a cause for the log.
func (e *Error) Because(cause error) *Error {
	e.cause = cause
	return e
}

// RetryAfterDetails mirrors the Retry-After header.
type RetryAfterDetails struct {
	RetryAfterSeconds int64 `json:"retry_after_seconds"`
}

// After sets how long the caller should wait before retrying. It rounds up to whole seconds, and to
// at least one, because Retry-After has no smaller unit.
func (e *Error) After(wait time.Duration) *Error {
	e.RetryAfter = max(time.Second, (wait + time.Second - 1).Truncate(time.Second))
	return e.With(RetryAfterDetails{int64(e.RetryAfter / time.Second)})
}

// FieldError points at one bad input, such as body.to[0] or query.limit.
type FieldError struct {
	Location string `json:"location"`
	Message  string `json:"message"`
}

// ValidationErrorDetails are the details of invalid_request.
type ValidationErrorDetails struct {
	Fields []FieldError `json:"fields"`
}

// At returns an error with this code that is about one input.
func (c Code) At(location, format string, args ...any) *Error {
	message := fmt.Sprintf(format, args...)
	return c.New("%s: %s", location, message).With(ValidationErrorDetails{[]FieldError{{location, message}}})
}

// Invalid refuses one input that breaks a rule.
func Invalid(location, format string, args ...any) *Error {
	return InvalidRequest.At(location, format, args...)
}

// PayloadTooLargeDetails are the details of payload_too_large and attachment_too_large.
type PayloadTooLargeDetails struct {
	Scope       string `json:"scope"`
	ActualBytes int64  `json:"actual_bytes"`
	MaxBytes    int64  `json:"max_bytes"`
	Filename    string `json:"filename,omitempty"`
}

// Busy returns the 503 for an overloaded server. The argument names what is full, and is only logged.
func Busy(what string) *Error {
	return From(&db.Unavailable{Cause: db.Overloaded, Err: errors.New(what)})
}

// OrNotFound turns a query that matched nothing into not_found.
func OrNotFound(err error, what string) error {
	if errors.Is(err, db.ErrNoRows) {
		return NotFound.New("no such %s", what)
	}
	return err
}

// From converts any error to an Error. An unclassified error gets a generic message, because its own
// text may not be safe to show.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	var message string
	switch cause := db.CauseOf(err); {
	case errors.Is(err, context.Canceled):
		return Abandoned.New("the caller went away")
	case cause == "":
		return Internal.New("something went wrong on the server; its log has the cause").Because(err)
	case cause == db.Overloaded:
		message = "the server is overloaded and did nothing; try again shortly"
	case cause == db.DiskFull:
		message = "the server's disk is full and nothing was stored; try again later"
	case cause == db.OutcomeUnknown:
		message = "the database went away and the request may or may not have taken effect; " +
			"repeating it with the same Idempotency-Key is safe"
	default:
		message = "the database is unavailable and nothing was done; try again shortly"
	}
	return LimitsUnavailable.New("%s", message).After(time.Second).Because(err)
}

// IsRefusal reports whether err is the fault of the request (4xx) rather than of the server.
func IsRefusal(err error) bool { return err != nil && From(err).Code.Status < Abandoned.Status }

// Log logs an error that has a cause. Refusals have none, so a client's mistakes do not fill the log.
func (e *Error) Log(log *slog.Logger, message string, attrs ...any) {
	if e.cause == nil {
		return
	}
	cause := cmp.Or(string(db.CauseOf(e.cause)), e.Code.Name)
	log.Error(message, append(attrs, "cause", cause, "error", e.cause)...)
}
