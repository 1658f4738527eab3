package db

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Attend has IsAttended report a name to every server, until leave is called or this process ends.
// On SQLite there is no other server, so it does nothing.
func (d *DB) Attend(ctx context.Context, name string) (leave func(), err error) {
	e, ok := d.engine.(*postgresEngine)
	if !ok {
		return func() {}, nil
	}
	conn, err := e.lockShared(ctx, name)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var keeping sync.WaitGroup
	keeping.Go(func() {
		for conn != nil || ctx.Err() == nil {
			if conn != nil {
				holdLock(ctx, conn)
			}
			Pause(ctx, time.Second)
			conn, _ = e.lockShared(ctx, name) // It is tried again until the database is back.
		}
	})
	return func() {
		stop()
		keeping.Wait()
	}, nil
}

// IsAttended reports whether any server attends under a name. In a transaction, none can begin to until that ends.
// It is only for PostgreSQL.
func IsAttended(ctx context.Context, q Querier, name string) (bool, error) {
	return One(ctx, q, Column[bool], `SELECT NOT pg_try_advisory_xact_lock(hashtextextended($1, 0))`, name)
}

func (e *postgresEngine) lockShared(ctx context.Context, name string) (*pgx.Conn, error) {
	ctx, cancel := withCallTimeout(ctx)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, e.pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock_shared(hashtextextended($1, 0))`, name); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// holdLock returns when ctx or the connection ends. It unlocks, because a lock outlasts its closed connection for a moment.
func holdLock(ctx context.Context, conn *pgx.Conn) {
	_, _ = conn.WaitForNotification(ctx) // It listens to nothing.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
	_ = conn.Close(ctx)
}
