// Package audit checks the books: every meter against the records that it counts, and every charge
// against the mail that it is for.
package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// maxDrift bounds an audit's answer. A repair is not bounded by it.
const maxDrift = 1000

// These are the resources of a Drift that is about one message rather than a meter.
const (
	// Charge is a charge that disagrees with what became of its message's recipients, or is missing.
	Charge ledger.Resource = "charge"
	// RampCharge is the same of the part of a charge that counts against a sending ramp.
	RampCharge ledger.Resource = "ramp_charge"
	// Reservation is a charge that still reserves units although its message is gone.
	Reservation ledger.Resource = "reservation"
	// Delivery is a queued message that has fewer deliveries than recipients who wait.
	Delivery ledger.Resource = "delivery"
)

// Grant is the resource of a Drift about a grant of credits that disagrees with what charges drew from it.
const Grant ledger.Resource = "grant"

// Service audits and repairs.
type Service struct {
	DB     *db.DB
	Ledger *ledger.Ledger
}

// Drift is a meter or a charge that disagrees with the records that it counts.
type Drift struct {
	AccountID  string          `json:"account_id"`
	AgentEmail string          `json:"agent_email,omitempty"`
	Resource   ledger.Resource `json:"resource"`
	Period     string          `json:"period,omitempty"`
	MessageID  string          `json:"message_id,omitempty" doc:"Set if the resource is charge, ramp_charge, reservation or delivery."`
	CreditID   string          `json:"credit_id,omitempty" doc:"Set if the resource is grant."`
	Meter      ledger.Reading  `json:"meter"`
	Actual     ledger.Reading  `json:"actual"`
}

// Audit is the result of checking the books.
type Audit struct {
	OK        bool    `json:"ok"`
	Drift     []Drift `json:"drift"`
	Truncated bool    `json:"truncated,omitempty"`
}

// auditSQL is one statement, so it sees one snapshot however busy the servers are. Every source adds
// either to what the books say or to what the records say; only the sums that differ come back.
//
// The subquery mail counts each send's units from its recipients, by the rule that outbox.Settle applies.
// A message whose charge has been rolled up is checked no further. The month meters of accounts with a
// billing day are left to findCycleDrift.
var auditSQL = `
WITH spent AS MATERIALIZED (
	SELECT account_id, agent, day, SUM(settled) AS settled, SUM(reserved) AS reserved
	FROM charges WHERE {account} GROUP BY account_id, agent, day
), ramped AS MATERIALIZED (
	SELECT message_id, account_id, agent, day, ramp, outside_settled, outside_reserved FROM charges WHERE ramp <> '' AND {account}
), drawn AS MATERIALIZED (
	SELECT account_id, agent, day, credit_id, SUM(settled) AS settled, SUM(reserved) AS reserved
	FROM credit_draws WHERE {account} GROUP BY account_id, agent, day, credit_id
), mail AS MATERIALIZED (
	SELECT id, account_id, agent_email, (SELECT ` + db.Day("admitted_at") + ` FROM sends WHERE message_id = messages.id) AS charge_day,
		(SELECT COUNT(*) FROM recipients WHERE message_id = messages.id AND ` + outbox.IsCharged + `) AS settled,
		CASE WHEN (SELECT stage FROM sends WHERE message_id = messages.id) = 'queued'
			THEN (SELECT COUNT(*) FROM recipients WHERE message_id = messages.id AND status = 'accepted') ELSE 0 END AS waiting
	FROM messages WHERE box = 'outbound' AND {account}
), queued AS MATERIALIZED (
	SELECT id, account_id, agent_email, waiting, (SELECT COUNT(*) FROM ` + message.DeliveriesOf("mail.id") + `) AS deliveries
	FROM mail WHERE waiting > 0
), sources (account_id, agent, period, resource, message_id, meter_settled, meter_reserved, settled, reserved) AS (
	SELECT account_id, agent, period, resource, '', settled, reserved, 0, 0 FROM meters
		WHERE {account} AND resource NOT IN ('received', 'opening_bytes', 'peak_bytes')
	UNION ALL SELECT account_id, '', '', 'domains', '', 0, 0, COUNT(*), 0 FROM domains WHERE {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'webhooks', '', 0, 0, COUNT(*), 0 FROM webhooks WHERE {account} AND account_id <> '` + access.OperatorID + `' GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'members', '', 0, 0, COUNT(*), 0 FROM members WHERE {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'templates', '', 0, 0, COUNT(*), 0 FROM templates WHERE {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'suppressions', '', 0, 0, COUNT(*), 0 FROM suppressions WHERE {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'blocked_senders', '', 0, 0, COUNT(*), 0 FROM blocked_senders WHERE {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'contacts', '', 0, 0, COUNT(*), 0 FROM contacts WHERE {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'api_keys', '', 0, 0, COUNT(*), 0 FROM api_keys
		WHERE ` + access.CountedKey + ` AND {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'agents', '', 0, 0, COUNT(*), 0 FROM agents
		WHERE deleted_at IS NULL AND {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'storage_bytes', '', 0, 0, SUM(size_bytes), 0 FROM messages
		WHERE {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', '', 'storage_bytes', '', 0, 0, SUM(size_bytes), 0 FROM drafts WHERE {account} GROUP BY account_id
	UNION ALL SELECT account_id, '', day, 'messages_day', '', 0, 0, settled, reserved FROM spent
	UNION ALL SELECT account_id, agent, day, 'messages_day', '', 0, 0, settled, reserved FROM spent
	UNION ALL SELECT account_id, '', substr(day, 1, 7), 'messages_month', '', 0, 0, settled, reserved FROM spent
	UNION ALL SELECT account_id, agent, substr(day, 1, 7), 'messages_month', '', 0, 0, settled, reserved FROM spent
	UNION ALL SELECT account_id, '', substr(day, 1, 7), 'messages_month', '', 0, 0, -settled, -reserved FROM drawn
	UNION ALL SELECT account_id, '', day, 'outside_day', '', 0, 0, outside_settled, outside_reserved FROM ramped
	UNION ALL SELECT account_id, '', day, 'shared_day', '', 0, 0, outside_settled, outside_reserved FROM ramped WHERE ramp = 'shared_day'
	UNION ALL SELECT account_id, agent, day, 'ramp_charge', message_id, outside_settled, outside_reserved,
			(SELECT COUNT(*) FROM recipients WHERE message_id = ramped.message_id AND outside AND ` + outbox.IsCharged + `),
			(SELECT COUNT(*) FROM recipients WHERE message_id = ramped.message_id AND outside AND status = 'accepted')
		FROM ramped WHERE EXISTS (SELECT 1 FROM messages WHERE messages.id = ramped.message_id)
	UNION ALL SELECT account_id, '', day, 'credits', '', 0, 0, settled, reserved FROM drawn
	UNION ALL SELECT account_id, agent, day, 'credits', '', 0, 0, settled, reserved FROM drawn
	UNION ALL SELECT account_id, '', '', 'grant', credit_id, 0, 0, settled, reserved FROM drawn
	UNION ALL SELECT account_id, '', '', 'grant', id, settled, reserved, 0, 0 FROM credits WHERE {account}
	UNION ALL SELECT account_id, agent, day, 'reservation', message_id, settled, reserved, settled + reserved, 0 FROM charges
		WHERE reserved > 0 AND {account} AND NOT EXISTS (SELECT 1 FROM messages WHERE messages.id = charges.message_id)
	UNION ALL SELECT mail.account_id, agent_email, COALESCE(c.day, ''), 'charge', id,
			COALESCE(c.settled, 0), COALESCE(c.reserved, 0), mail.settled, waiting
		FROM mail LEFT JOIN charges c ON c.message_id = mail.id
		WHERE (COALESCE(c.settled, 0) <> mail.settled OR COALESCE(c.reserved, 0) <> waiting)
			AND NOT EXISTS (SELECT 1 FROM charges WHERE message_id = ` + ledger.SumID("mail.account_id", "mail.agent_email", "mail.charge_day") + `)
	UNION ALL SELECT account_id, agent_email, '', 'delivery', id, 0, deliveries, 0, waiting FROM queued WHERE deliveries < waiting
)
SELECT account_id, agent, period, resource, message_id, SUM(meter_settled), SUM(meter_reserved), SUM(settled), SUM(reserved)
FROM sources WHERE resource <> 'messages_month' OR account_id NOT IN (SELECT account_id FROM billing_cycles)
GROUP BY account_id, agent, period, resource, message_id
HAVING SUM(meter_settled) <> SUM(settled) OR SUM(meter_reserved) <> SUM(reserved)
ORDER BY account_id, agent, period, resource, message_id`

func findDrift(ctx context.Context, q db.Querier, condition string, args ...any) ([]Drift, error) {
	ctx = db.WithLongTimeout(ctx)
	drift, err := db.All(ctx, q, func(row db.Row) (d Drift, err error) {
		err = row.Scan(&d.AccountID, &d.AgentEmail, &d.Period, &d.Resource, &d.MessageID,
			&d.Meter.Settled, &d.Meter.Reserved, &d.Actual.Settled, &d.Actual.Reserved)
		if d.Resource == Grant {
			d.CreditID, d.MessageID = d.MessageID, ""
		}
		return d, err
	}, strings.ReplaceAll(auditSQL, "{account}", condition), args...)
	if err != nil {
		return nil, err
	}
	ofCycles, err := findCycleDrift(ctx, q, condition, args...)
	drift = append(drift, ofCycles...)
	slices.SortStableFunc(drift, func(a, b Drift) int { return strings.Compare(a.AccountID, b.AccountID) })
	return drift, err
}

// Drifts audits the books that q sees, which need not be those of a running server.
func Drifts(ctx context.Context, q db.Querier) ([]Drift, error) { return findDrift(ctx, q, "TRUE") }

// Audit checks the books of every account. It locks nothing.
func (s *Service) Audit(ctx context.Context, _ access.Operator) (Audit, error) {
	drift, err := Drifts(ctx, s.DB)
	return Audit{OK: len(drift) == 0, Drift: drift[:min(len(drift), maxDrift)], Truncated: len(drift) > maxDrift}, err
}
