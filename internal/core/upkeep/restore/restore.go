// Package restore keeps a restored database from doing again what its servers did after the backup.
//
// The first start on it withholds, in one transaction and before it serves, whatever would leave by
// itself: queued and overdue sends, approvals on expiry, notices, follow-ups and reports to Stripe.
// They wait, without expiring, until the operator resumes or cancels them. New mail is not held up.
//
// Webhook calls go on. They are promised at least once, and a repeat carries its event's id.
package restore

import (
	"context"
	"fmt"
	"strings"

	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/mailbox"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/db"
)

// Advice tells the operator what to do about what is withheld.
const Advice = "Run 'postmeter admin resume-sending' to send it, or 'postmeter admin cancel-sending' if it has left already"

// Service holds the operator's decisions on what a restore withheld.
type Service struct {
	DB         *db.DB
	Ledger     *ledger.Ledger
	Deliveries *delivery.Service
	Contacts   *contact.Service
}

// Notice withholds what was waiting if the database has been restored. A server calls it before it serves.
func Notice(ctx context.Context, database *db.DB) error {
	ctx = db.WithLongTimeout(ctx)
	return database.Recover(ctx, func(tx *db.Tx) error {
		now, err := db.Now(ctx, tx)
		if err != nil {
			return err
		}
		queue.WithholdAll(tx)
		mailbox.NoteRestore(tx)
		folder.NoteRestore(tx, now)
		outbox.WithholdOverdue(tx, now)
		contact.WithholdOverdue(tx, now)
		if err := review.Withhold(ctx, tx); err != nil {
			return err
		}
		return stripe.Withhold(ctx, tx, now)
	})
}

// Withheld is how much a restore has left waiting for the operator.
type Withheld struct {
	Messages    int64 `json:"messages" doc:"Sends that were queued or overdue, or are held and would be approved on expiry."`
	Notices     int64 `json:"notices" doc:"Holds of which owners had yet to be told."`
	FollowUps   int64 `json:"follow_ups" doc:"Contacts whose next_action_at had come, and for whom contact.due may have fired."`
	StripeUnits int64 `json:"stripe_units" doc:"Settled units that Stripe may or may not have."`
}

// Count returns what is withheld now.
func Count(ctx context.Context, q db.Querier) (w Withheld, err error) {
	if w.Messages, err = db.One(ctx, q, db.Column[int64], `SELECT COUNT(*) FROM (`+outbox.SelectWithheld+`) AS found`); err != nil {
		return w, err
	}
	if w.Notices, err = review.WithheldNotices(ctx, q); err != nil {
		return w, err
	}
	if w.FollowUps, err = db.One(ctx, q, db.Column[int64], `SELECT COUNT(*) FROM (`+contact.SelectWithheld+`) AS found`); err != nil {
		return w, err
	}
	w.StripeUnits, err = stripe.WithheldUnits(ctx, q)
	return w, err
}

// Any reports whether anything is withheld.
func (w Withheld) Any() bool { return w != Withheld{} }

// String lists the amounts that are not zero.
func (w Withheld) String() string {
	var parts []string
	add := func(count int64, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", what))
		}
	}
	add(w.Messages, "message(s)")
	add(w.Notices, "notice(s) to owners")
	add(w.FollowUps, "follow-up(s) with contacts")
	add(w.StripeUnits, "unit(s) for Stripe")
	return strings.Join(parts, ", ")
}
