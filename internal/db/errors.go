package db

import "errors"

// Cause says why the database could not serve a call.
type Cause string

// The causes of unavailability. Each appears in the log under its own name.
const (
	Unreachable    Cause = "database_unreachable"
	Rejected       Cause = "database_rejected_login"
	ConnectionLost Cause = "database_connection_lost"
	TimedOut       Cause = "database_timeout"
	Locked         Cause = "database_locked"
	DiskFull       Cause = "disk_full"
	DiskFailure    Cause = "disk_failure"
	ReadOnly       Cause = "database_read_only"
	Overloaded     Cause = "overloaded"
	OutcomeUnknown Cause = "commit_outcome_unknown"
)

// Unavailable is a failure of the database rather than of the request; a later try may succeed.
type Unavailable struct {
	Cause Cause
	Err   error
}

func (e *Unavailable) Error() string { return string(e.Cause) + ": " + e.Err.Error() }
func (e *Unavailable) Unwrap() error { return e.Err }

// CauseOf returns why the database was unavailable, or "" for any other error.
func CauseOf(err error) Cause {
	if unavailable, ok := errors.AsType[*Unavailable](err); ok {
		return unavailable.Cause
	}
	return ""
}
