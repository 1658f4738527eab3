package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/diagnosis"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

// troubleLasts is how long trouble is shown after it was last seen. While any mail waits for the
// relay it is seen more often, so older trouble is over, or was left by a server that is gone.
const troubleLasts = 3 * maxBlockedWait

// The causes of trouble, as the log and the metrics name them.
const (
	relayUnavailable   = "relay_unavailable"
	relayCredentials   = "relay_rejected_credentials"
	relayThrottling    = "relay_throttling"
	relaySendingLimit  = "relay_sending_limit"
	relayNotAuthorized = "relay_not_authorized"
)

var explanations = map[string]struct{ summary, advice string }{
	relayUnavailable: {"the relay is unavailable; mail waits in the queue", "check the host and port in --relay, and the relay's own log"},
	relayCredentials: {
		"THE RELAY REJECTS OUR CREDENTIALS: no mail can leave until the login in --relay is right",
		"correct the user and password in --relay, percent-encoding any / ? # or %",
	},
	relayThrottling: {"the relay asks us to slow down; mail waits in the queue", "set --relay-rate and --relay-connections to what the relay allows"},
	relaySendingLimit: {
		"the relay's sending limit is reached, or it has paused our sending; mail waits in the queue",
		"wait for the limit to pass, or have the relay's provider raise it or resume sending",
	},
	relayNotAuthorized: {
		"the relay does not let us send this mail; it waits in the queue",
		"give the login in --relay the right to send, and verify the sender's domain with the relay's provider",
	},
}

// Trouble is why the relay takes no mail, or none of some sender's. It is only for the operator,
// because a relay's words can name the operator's account there.
type Trouble struct {
	Cause string
	// Words is the relay's reply, or the error of the connection.
	Words string
	Since time.Time
}

// Summary says what is wrong, in a sentence.
func (t Trouble) Summary() string { return explanations[t.Cause].summary }

// StopsAll reports whether the relay takes no account's mail.
func (t Trouble) StopsAll() bool { return t.Cause == relayUnavailable || t.Cause == relayCredentials }

// Advice says what the operator can do about it.
func (t Trouble) Advice() string { return explanations[t.Cause].advice }

// TroubleOf explains an error of the relay as a whole.
func TroubleOf(err error) Trouble {
	t := Trouble{Cause: relayUnavailable, Words: parse.Clean(err.Error())}
	switch cause := relay.CauseOf(err); {
	case errors.Is(err, relay.ErrCredentials):
		t.Cause = relayCredentials
	case cause == diagnosis.SendingLimit:
		t.Cause = relaySendingLimit
	case cause == diagnosis.NotAuthorized:
		t.Cause = relayNotAuthorized
	case cause.Blame() == diagnosis.OurSide:
		t.Cause = relayThrottling
	}
	return t
}

func recordTrouble(ctx context.Context, database *db.DB, t Trouble) error {
	return database.Exec(ctx, `INSERT INTO relay_trouble (id, cause, words, since, seen_at) SELECT 1, $1, $2, now, now FROM clock WHERE TRUE
		ON CONFLICT (id) DO UPDATE SET cause = excluded.cause, words = excluded.words, seen_at = excluded.seen_at,
			since = CASE WHEN relay_trouble.seen_at > excluded.seen_at - $3 THEN relay_trouble.since ELSE excluded.since END`,
		t.Cause, t.Words, troubleLasts)
}

// clearTrouble looks first, because every server calls it at its first delivery, when the writer may be busy.
func clearTrouble(ctx context.Context, database *db.DB) error {
	if rows, err := db.All(ctx, database, db.Column[int], `SELECT id FROM relay_trouble WHERE id = 1`); len(rows) == 0 {
		return err
	}
	return database.Exec(ctx, `DELETE FROM relay_trouble WHERE id = 1`)
}

// RelayTrouble returns what any server last saw of the relay's trouble, or nil if there is none or no
// mail waits.
func (s *Service) RelayTrouble(ctx context.Context, _ access.Operator) (*Trouble, error) {
	found, err := db.All(ctx, s.DB, db.Fields[Trouble], `SELECT cause, words, since FROM relay_trouble
		WHERE id = 1 AND seen_at > (SELECT now FROM clock) - $1`, troubleLasts)
	if len(found) == 0 {
		return nil, err
	}
	if waiting, err := queue.HasDeliveries(ctx, s.DB, queue.Relay); !waiting {
		return nil, err
	}
	return &found[0], nil
}
