package db

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

func (e *postgresEngine) classify(err error) error {
	cause := postgresCause(err)
	if cause == "" {
		return err
	}
	if cause == ConnectionLost || cause == ReadOnly {
		// After a restart or a failover the other pooled connections are of no use either.
		e.pool.Reset()
	}
	return &Unavailable{cause, err}
}

// postgresCause reads SQLSTATE codes as listed in appendix A of PostgreSQL's manual.
func postgresCause(err error) Cause {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[net.Error](err)
	failure, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return ""
	case connecting && answered && strings.HasPrefix(failure.Code, "28"):
		return Rejected
	case connecting:
		return Unreachable
	case errors.Is(err, context.DeadlineExceeded):
		return TimedOut
	case !answered:
		if network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) {
			return ConnectionLost
		}
		return ""
	case failure.Code == "53100":
		return DiskFull
	case failure.SeverityUnlocalized != "ERROR":
		return ConnectionLost
	case failure.Code == "55P03", failure.Code == "40P01":
		return Locked
	case failure.Code == "57014":
		return TimedOut
	case failure.Code == "25006":
		return ReadOnly
	case strings.HasPrefix(failure.Code, "53"):
		return Overloaded
	case strings.HasPrefix(failure.Code, "58"):
		return DiskFailure
	}
	return ""
}
