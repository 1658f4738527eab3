package migrations

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/db"
)

// talliedFacts are the bits of a message's tally, lowest first.
var talliedFacts = strings.Fields(`reconstructed repeated submitted loopback failed
	acceptance.inbound_smtp acceptance.outbound_api acceptance.local_loopback
	authentication.dmarc_pass authentication.dmarc_fail authentication.dmarc_none authentication.dmarc_temperror authentication.dmarc_permerror
	review.hold_created review.approved review.rejected review.expired_approved review.expired_rejected
	suppression.recipient_blocked suppression.hard_bounce_applied suppression.complaint_applied
	queue.outbound_submission submission.upstream_accepted submission.local_loopback_accepted submission.temporary_failure
	submission.provider_rejected submission.local_retries_exhausted submission.cancelled submission.external_sending_not_enabled
	delivery.recipient_server_accepted delivery.temporary_delay delivery.permanent_bounce delivery.transient_bounce delivery.undetermined_bounce
	complaint.recipient_reported`)

func bitsOf(facts ...string) (bits int64) {
	for _, fact := range facts {
		if i := slices.Index(talliedFacts, fact); i >= 0 {
			bits |= 1 << i
		}
	}
	return bits
}

var addTally = db.Upsert("tallies", `ON CONFLICT (owner, level, starts_at, part, facts) DO UPDATE SET times = tallies.times + excluded.times`,
	db.Text("owner"), db.Int("level"), db.Int("starts_at"), db.Text("part"), db.Int("facts"), db.Int("times"))

// untallied is what is stored of a message's life.
type untallied struct {
	id, accountID, agent, box string
	createdAt                 int64
	isQueued, goesOutside     bool
	review                    struct {
		Status    string    `json:"status"`
		Hold      *struct{} `json:"hold"`
		DecidedAt string    `json:"decided_at"`
	}
	authentication *struct {
		DMARC struct {
			Status string `json:"status"`
		} `json:"dmarc"`
	}
	sent []sendStep
}

// tallyMessages counts the stored mail for the delivery metrics.
var tallyMessages = db.Backfill{
	Task: "count the stored mail for the delivery metrics",
	Rows: `SELECT COUNT(*) FROM messages`,
	Batch: func(ctx context.Context, tx *db.Tx, after string) (ids []string, err error) {
		batch := map[string]*untallied{}
		err = tx.Query(ctx, func(row db.Row) error {
			m := &untallied{}
			err := row.Scan(&m.id, &m.accountID, &m.agent, &m.box, &m.createdAt, db.JSON(&m.review), db.JSON(&m.authentication), &m.isQueued)
			ids, batch[m.id] = append(ids, m.id), m
			return err
		}, `SELECT id, account_id, agent_email, box, created_at, review,
				(SELECT authentication FROM contents WHERE contents.id = COALESCE(messages.content_id, messages.id)),
				`+db.ExistsByIndex(`sends WHERE message_id = messages.id AND admitted_at IS NOT NULL AND NOT loopback`)+`
			FROM messages WHERE id > $1 ORDER BY id LIMIT 2000`, after)
		if err != nil || len(ids) == 0 {
			return nil, err
		}
		err = tx.Query(ctx, func(row db.Row) error {
			var id, transport string
			var history []sendStep
			err := row.Scan(&id, &transport, db.JSON(&history))
			if m := batch[id]; m != nil {
				m.sent, m.goesOutside = append(m.sent, history...), m.goesOutside || transport != "local"
			}
			return err
		}, `SELECT message_id, transport, history FROM recipients WHERE message_id > $1 AND message_id <= $2`, after, ids[len(ids)-1])
		writeTallies(tx, batch)
		return ids, err
	},
}

func writeTallies(tx *db.Tx, batch map[string]*untallied) {
	type bucket struct {
		accountID, agent string
		level            int
		startsAt, facts  int64
	}
	times := map[bucket]int64{}
	for _, m := range batch {
		for _, facts := range m.facts() {
			for level, span := range []int64{1, 5e6, 600e6, 86400e6} {
				times[bucket{m.accountID, m.agent, level, m.createdAt - m.createdAt%span, facts | bitsOf("reconstructed")}]++
			}
		}
	}
	for b, n := range times {
		tx.WriteRow(addTally, fmt.Sprint(b), b.accountID, b.level, b.startsAt, b.agent, b.facts, n)
	}
}

// facts returns all that is true of the message, and then each step that repeats another's reason.
func (m *untallied) facts() []int64 {
	all := []int64{0}
	for _, reason := range m.reasons() {
		if bit := bitsOf(reason); all[0]&bit == 0 {
			all[0] |= bit
		} else {
			all = append(all, bit|bitsOf("repeated"))
		}
	}
	has := func(reasons ...string) bool { return all[0]&bitsOf(reasons...) != 0 }
	if has("submission.upstream_accepted", "submission.local_loopback_accepted") {
		all[0] |= bitsOf("submitted")
	}
	if has("submission.local_loopback_accepted") && !m.goesOutside {
		all[0] |= bitsOf("loopback")
	}
	if has("submission.provider_rejected", "submission.local_retries_exhausted", "submission.cancelled") {
		all[0] |= bitsOf("failed")
	}
	return all
}

func (m *untallied) reasons() []string {
	reasons := []string{"acceptance.local_loopback"}
	switch {
	case m.box == "outbound":
		reasons[0] = "acceptance.outbound_api"
	case m.authentication != nil:
		reasons = []string{"acceptance.inbound_smtp", "authentication.dmarc_" + m.authentication.DMARC.Status}
	}
	if m.review.Hold != nil && m.review.Status != "blocked" {
		reasons = append(reasons, "review.hold_created")
	}
	if m.review.DecidedAt != "" {
		reasons = append(reasons, "review."+strings.TrimPrefix(m.review.Status, "review_"))
	}
	if m.isQueued {
		reasons = append(reasons, "queue.outbound_submission")
	}
	for _, step := range m.sent {
		reasons = append(reasons, step.Reason)
	}
	return reasons
}
