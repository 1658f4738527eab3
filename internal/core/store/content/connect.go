package content

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/postmeter/postmeter/internal/base/bucket"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
)

// markName is the object in which a database signs the bucket with a rising number.
const markName = "mark"

// Connect finds this installation's folder, and checks that the bucket is the one that holds its mail. It writes nothing.
func (s *Store) Connect(ctx context.Context) error {
	inBucket, err := db.Exists(ctx, s.DB, `contents WHERE object > ''`)
	switch {
	case err != nil:
		return err
	case s.Bucket == nil && inBucket:
		return errors.New("this installation keeps mail in a bucket; give the URL that it had")
	case s.Bucket == nil:
		return nil
	}
	if s.folder, err = db.One(ctx, s.DB, db.Column[string], `SELECT folder || '/' FROM content_bucket`); err != nil {
		return err
	}
	mark, err := s.readMark(ctx)
	if err == nil && mark == 0 && inBucket {
		return fmt.Errorf("%s does not hold this installation's mail, which is in a folder named %s; give the URL that it had", s.Bucket, s.folder)
	}
	return err
}

// Start is Connect for a server, which must also be able to write. Once a bucket has worked, an outage
// does not keep the server from starting, since all that needs no content can go on.
func (s *Store) Start(ctx context.Context) error {
	err := s.Connect(ctx)
	if err == nil && s.Bucket != nil {
		_, err = s.sign(ctx)
	}
	if !bucket.IsOutage(err) {
		return err
	}
	if worked, readErr := db.One(ctx, s.DB, db.Column[bool], `SELECT mark > 0 FROM content_bucket`); readErr != nil || !worked {
		return err
	}
	fault.From(err).Log(s.Log, "the bucket does not answer; until it does, no mail is accepted or read")
	return nil
}

// readMark returns 0 if there is none.
func (s *Store) readMark(ctx context.Context) (int64, error) {
	text, err := s.Bucket.Get(ctx, s.folder+markName, 0, 32)
	switch {
	case errors.Is(err, bucket.ErrNoObject):
		return 0, nil
	case err != nil:
		return 0, err
	}
	return strconv.ParseInt(string(text), 10, 64)
}

// sign raises this database's mark in the bucket, and returns whether it has a rival.
//
// A restored or cloned database does not know the mail that its original has stored since, and would
// take that for orphans. Each mark is committed before it is put, so a higher one in the bucket is a rival's.
func (s *Store) sign(ctx context.Context) (rivalled bool, err error) {
	found, err := s.readMark(ctx)
	if err != nil {
		return false, err
	}
	var mark int64
	err = s.DB.Write(ctx, func(tx *db.Tx) error {
		tx.Exec(`UPDATE content_bucket SET rival_seen_at = (SELECT now FROM clock), mark = $1 WHERE id = 1 AND mark < $1`, found)
		// Two copies that raised their marks by equal steps could not tell each other's from their own.
		return tx.Query(ctx, func(row db.Row) error { return row.Scan(&mark, &rivalled) },
			`UPDATE content_bucket SET mark = mark + $1 WHERE id = 1 RETURNING mark, `+hasRival, 1+rand.Int64N(1<<20)) //nolint:gosec // it is no secret
	})
	if err != nil {
		return false, err
	}
	return rivalled, s.Bucket.Put(ctx, s.folder+markName, strconv.AppendInt(nil, mark, 10))
}
