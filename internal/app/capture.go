package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/db"
)

func (c *RelayConfig) captures() bool {
	return strings.HasPrefix(strings.ToLower(c.Relay)+":", "capture:")
}

// charges reports whether Stripe would take real money.
func (c *Config) charges() bool { return c.StripeKey != "" && !strings.Contains(c.StripeKey, "_test_") }

func (c *Config) checkCapture() error {
	switch {
	case !c.captures():
	case strings.Trim(c.Relay[len("capture"):], ":/") != "":
		return errors.New("capture:// takes no host and no options")
	case c.charges():
		return errors.New("capture:// would have Stripe charge for mail that never left; leave out --stripe-key, or give a test key, sk_test_…")
	}
	return nil
}

func (c *Config) sendingMode() capture.Mode {
	switch {
	case c.captures():
		return capture.Capturing
	case c.Relay != "" || c.charges():
		return capture.Live
	}
	return capture.Unconnected
}

// claimMode comes before all else that a start changes, so that one which is refused leaves the database as it was.
func (s *server) claimMode(ctx context.Context) error {
	leave, err := capture.Claim(ctx, s.db, s.cfg.sendingMode(), s.cfg.DatabaseURL != "")
	if err != nil {
		return fmt.Errorf("--relay: %w", err)
	}
	s.leaveMode = leave
	return nil
}

// announceCapture tells whoever starts a server that captures, and whoever reads its log.
func (s *server) announceCapture(w io.Writer) {
	if s.cfg.captures() {
		s.log.Warn("mail to the outside is captured, and is never delivered", "relay", "capture://")
		_, _ = fmt.Fprintf(w, "%s 'postmeter captured' lists it.\n", capture.Warning)
	}
}

// markCaptured puts a header on every answer of a server that captures.
func markCaptured(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Captures-Mail", "true")
		next.ServeHTTP(w, r)
	})
}

func (d *doctor) checkMode(ctx context.Context, database *db.DB) {
	if err := capture.Check(ctx, database, d.cfg.sendingMode(), d.cfg.DatabaseURL != ""); err != nil {
		problem, fix, _ := strings.Cut(err.Error(), "; ")
		d.fail("relay", problem, cmp.Or(fix, askTheDatabase))
	}
}
