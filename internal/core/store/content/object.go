package content

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/bucket"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/db"
)

// An object holds one message as it was written. Its name is the time at which its upload began, a
// random part, and the start of its SHA-256. So a listing is in order of age, and a reader can check it.
const (
	objectFolder = "mail/"
	objectTime   = "20060102T150405Z"
	// commitWithin is how long after that time a transaction may still begin to refer to an object, or to staged chunks.
	commitWithin = 15 * time.Minute
)

var objectName = regexp.MustCompile(`^\d{8}T\d{6}Z-[0-9a-f]{16}-[0-9a-f]{16}\.eml$`)

func nameEnding(raw []byte) string {
	sum := sha256.Sum256(raw)
	return fmt.Sprintf("-%x.eml", sum[:8])
}

// mayBeSwept reports whether an object is too old to be taken into use. The sweep deletes only those.
func mayBeSwept(object string, now time.Time) bool {
	return object < now.Add(-commitWithin).UTC().Format(objectTime)
}

func (s *Store) pathOf(object string) string { return s.folder + objectFolder + object }

// ErrDamaged is the cause of an error about content that is missing, or is not what was stored.
var ErrDamaged = errors.New("stored content is missing or damaged")

// IsLost reports whether a read failed in a way that trying again does not mend: its content was purged, or is damaged.
func IsLost(err error) bool { return fault.NotFound.Is(err) || errors.Is(err, ErrDamaged) }

func errDamaged(what string) error {
	return fault.Internal.New("the stored content of this message is missing or damaged").
		Because(fmt.Errorf("%w: %s; run 'postmeter content verify'", ErrDamaged, what))
}

// upload returns the name of a new object once it is durable.
func (s *Store) upload(ctx context.Context, raw []byte) (string, error) {
	now, err := db.Now(ctx, s.DB)
	if err != nil {
		return "", err
	}
	object := now.Format(objectTime) + "-" + id.Secret(8) + nameEnding(raw)
	return object, s.Bucket.Put(ctx, s.pathOf(object), raw)
}

// download returns a whole object, checked against its name.
func (s *Store) download(ctx context.Context, object string, size int) ([]byte, error) {
	raw, err := s.downloadRange(ctx, object, 0, size)
	if err == nil && !strings.HasSuffix(object, nameEnding(raw)) {
		return nil, errDamaged(object)
	}
	return raw, err
}

func (s *Store) downloadRange(ctx context.Context, object string, offset, length int) ([]byte, error) {
	if object == "" {
		return nil, errDamaged("its chunks are incomplete")
	}
	if s.Bucket == nil {
		return nil, bucket.Unavailable(errors.New("another server has put mail in a bucket; restart this one with the same --content-url"))
	}
	data, err := s.Bucket.Get(ctx, s.pathOf(object), offset, length)
	switch {
	case err == nil && len(data) == length:
		return data, nil
	case err != nil && !errors.Is(err, bucket.ErrNoObject):
		return nil, err
	}
	if _, err := db.One(ctx, s.DB, db.Column[int], `SELECT 1 FROM contents WHERE object = $1`, object); err != nil {
		return nil, fault.OrNotFound(err, "message") // it has just been purged
	}
	return nil, errDamaged(object)
}
