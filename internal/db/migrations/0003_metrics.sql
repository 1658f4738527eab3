-- How often some facts came true, of the things that were made in a bucket of time. It outlives them.
CREATE TABLE tallies (
    owner     {{.Key}} NOT NULL, -- an account's id; for its webhook deliveries, that and ' webhooks'
    level     BIGINT NOT NULL, -- the bucket is a microsecond, 5 seconds, 10 minutes or a day long, from 0 to 3
    starts_at BIGINT NOT NULL,
    part      {{.Key}} NOT NULL, -- an agent's address, or a webhook's id
    facts     BIGINT NOT NULL, -- a bit for each
    times     BIGINT NOT NULL,
    PRIMARY KEY (owner, level, starts_at, part, facts)
) {{.Compact}};
CREATE INDEX tallies_by_part ON tallies (owner, part, level, starts_at) WHERE level >= 2;
-- Only pruning names this expression, so no read is planned with it.
CREATE INDEX tallies_by_age ON tallies ((starts_at + 0)) WHERE level = 2;

-- A webhook delivery was made (1), and may have been delivered (2), rejected (4) or left unanswered (8).
WITH levels (level, span) AS (VALUES (0, 1), (1, 5000000), (2, 600000000), (3, 86400000000))
INSERT INTO tallies
    SELECT account_id || ' webhooks', level, d.created_at - d.created_at % span, webhook_id,
        CASE WHEN status = 'pending' THEN 1 WHEN status = 'delivered' THEN 3 WHEN last_status_code > 0 THEN 5 ELSE 9 END, COUNT(*)
    FROM webhook_deliveries d JOIN webhooks w ON w.id = webhook_id CROSS JOIN levels
    WHERE account_id <> 'operator' GROUP BY 1, 2, 3, 4, 5;

ALTER TABLE webhooks ADD COLUMN auto_disabled_reason TEXT NOT NULL DEFAULT '';

-- The copies of purged sends that a report can still count against their account.
CREATE TABLE purged_copies (
    message_id {{.Key}} NOT NULL,
    number     BIGINT NOT NULL, -- its recipient's
    account_id {{.Key}} NOT NULL,
    outside    BOOLEAN NOT NULL,
    sent_at    BIGINT NOT NULL,
    bounced    BOOLEAN NOT NULL, -- a hard bounce can no longer count
    complained BOOLEAN NOT NULL,
    PRIMARY KEY (message_id, number)
) {{.Compact}};
CREATE INDEX purged_copies_by_age ON purged_copies (sent_at);
