// Package spam has rspamd score incoming mail, and teaches it each account's moves into and out of junk.
//
// Mail never fails for it: whatever rspamd cannot score arrives unscored. Lessons are stored with
// their moves, and wait until it takes them. Each server learns by itself how rspamd is doing.
package spam

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/rspamd"
)

const (
	// callTimeout is above the 8 seconds after which rspamd gives its own lookups up.
	callTimeout   = 10 * time.Second
	lookupTimeout = 2 * time.Second
	// A lesson is tried again after lessonLease, which outlasts a whole batch.
	lessonBatch = 16
	lessonLease = 5 * time.Minute
)

// Service is one server's use of rspamd. A nil *Service finds no spam and has no trouble.
type Service struct {
	DB       *db.DB
	Contents *content.Store
	Client   *rspamd.Client
	Resolver *net.Resolver
	Log      *slog.Logger

	mu sync.Mutex
	// These are the results of the latest call of each kind.
	pinging, scoring, learning error
	// isPerUser is set once rspamd has shown that it keeps accounts apart.
	isPerUser atomic.Bool
}

// Trouble returns why mail goes unscored, and why moves go unlearnt.
func (s *Service) Trouble() (scoring, learning error) {
	if s == nil {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.pinging, s.scoring), s.learning
}

// note records how a call went, and logs the beginning and the end of trouble.
func (s *Service) note(latest *error, work string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && *latest == nil {
		s.Log.Warn("rspamd has stopped "+work, "error", err)
	} else if err == nil && *latest != nil {
		s.Log.Info("rspamd is " + work + " again")
	}
	*latest = err
}

// Ping notices that rspamd has gone or come back, whether or not mail arrives.
func (s *Service) Ping(ctx context.Context) (more bool, _ error) {
	calling, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := s.Client.Ping(calling)
	if ctx.Err() != nil {
		return false, nil
	}
	s.note(&s.pinging, "answering", err)
	if err != nil {
		s.isPerUser.Store(false) // it may come back with other settings
	}
	scoring, _ := s.Trouble()
	if _, wasUnreached := errors.AsType[*url.Error](scoring); wasUnreached && err == nil {
		s.note(&s.scoring, "scoring", nil)
	}
	return false, nil
}

// IsSpam scores a message by an account's statistics.
func (s *Service) IsSpam(ctx context.Context, envelope rspamd.Envelope, raw []byte) bool {
	if s == nil || s.hangs() {
		return false
	}
	envelope.ClientName = s.nameOf(ctx, envelope.ClientIP)
	calling, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	isSpam, err := s.Client.IsSpam(calling, envelope, raw)
	if ctx.Err() == nil {
		s.note(&s.scoring, "scoring", err)
	}
	return isSpam
}

// hangs spares each message the wait. It goes by the ping, so that no sender can turn scoring off with a slow message.
func (s *Service) hangs() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Is(s.pinging, context.DeadlineExceeded)
}

// nameOf returns the name that leads back to a client's address, or "". rspamd counts it against a client to have none.
func (s *Service) nameOf(ctx context.Context, clientIP string) string {
	ip := net.ParseIP(clientIP)
	if ip == nil || ip.IsLoopback() {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	names, _ := s.Resolver.LookupAddr(ctx, clientIP)
	if len(names) == 0 {
		return ""
	}
	if addresses, _ := s.Resolver.LookupIP(ctx, "ip", names[0]); !slices.ContainsFunc(addresses, ip.Equal) {
		return ""
	}
	return strings.TrimSuffix(names[0], ".")
}

// Teach gives rspamd a batch of the lessons that are due.
func (s *Service) Teach(ctx context.Context) (more bool, err error) {
	if isDue, err := message.HasLessonDue(ctx, s.DB); !isDue {
		return false, cmp.Or(err, s.forgetOldTrouble(ctx))
	}
	if refusal := s.requirePerUser(ctx); refusal != nil {
		s.note(&s.learning, "learning", refusal)
		return false, nil
	}
	lessons, err := message.TakeLessons(ctx, s.DB, lessonBatch, lessonLease)
	var refusals error
	for _, lesson := range lessons {
		refusal, failure := s.teach(ctx, lesson)
		refusals, err = cmp.Or(refusals, refusal), cmp.Or(err, failure)
	}
	if len(lessons) > 0 && ctx.Err() == nil {
		s.note(&s.learning, "learning", refusals)
	}
	return len(lessons) > 0 && refusals == nil, err
}

// forgetOldTrouble ends this server's trouble with learning once no lesson is left, since another may have given them.
func (s *Service) forgetOldTrouble(ctx context.Context) error {
	if _, trouble := s.Trouble(); trouble == nil {
		return nil
	}
	waiting, err := message.HasLessons(ctx, s.DB)
	if err == nil && !waiting {
		s.note(&s.learning, "learning", nil)
	}
	return err
}

func (s *Service) requirePerUser(ctx context.Context) error {
	if s.isPerUser.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := s.Client.RequirePerUser(ctx)
	s.isPerUser.Store(err == nil)
	return err
}

// teach returns rspamd's refusal apart from our own failure.
func (s *Service) teach(ctx context.Context, lesson message.Lesson) (refusal, failure error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	switch c, err := s.Contents.Read(ctx, lesson.MessageID); {
	case content.IsLost(err):
	case err != nil:
		return nil, err
	default:
		if refusal := s.Client.Learn(ctx, lesson.AccountID, c.Raw, lesson.Spam); refusal != nil {
			return refusal, nil
		}
	}
	return nil, lesson.End(ctx, s.DB)
}
