-- Times are Unix microseconds. Days are 'YYYY-MM-DD' and months 'YYYY-MM', in UTC.
--
-- An index whose name ends in _by_name joins several columns into one value, so that one statement can
-- ask for a list of rows. With a list for a later column of a key, PostgreSQL may read all that match the first.

-- The one clock of all servers. Only tests shift it.
CREATE TABLE clock_shift (micros BIGINT NOT NULL);
INSERT INTO clock_shift VALUES (0);
CREATE VIEW clock AS SELECT {{.Micros}} + (SELECT micros FROM clock_shift) AS now;

{{if .Postgres}}
CREATE TABLE commit_receipts (
    id         {{.Key}} PRIMARY KEY,
    written_at TIMESTAMPTZ NOT NULL,
    voided     BOOLEAN NOT NULL DEFAULT FALSE
);
{{end}}

-- One row, written by the first start.
CREATE TABLE installation (
    first_account_id {{.Key}} NOT NULL,
    secret           {{.Bytes}} NOT NULL, -- signs links and return paths
    created_at       BIGINT NOT NULL
);

CREATE TABLE plans (
    code        {{.Key}} PRIMARY KEY,
    limits      TEXT NOT NULL, -- JSON: the caps that differ from the built-in ones
    upgrade_url TEXT NOT NULL,
    created_at  BIGINT NOT NULL
);
INSERT INTO plans SELECT 'default', '{}', '', now FROM clock;

CREATE TABLE accounts (
    id         {{.Key}} PRIMARY KEY,
    email      {{.Key}} NOT NULL UNIQUE,
    plan_code  {{.Key}} NOT NULL REFERENCES plans,
    limits     TEXT NOT NULL, -- JSON: the caps that override the plan's
    last_event BIGINT NOT NULL DEFAULT 0,
    notice_at  BIGINT NOT NULL DEFAULT 0, -- when its owner may next be told of holds
    created_at BIGINT NOT NULL
);

CREATE TABLE domains (
    account_id      {{.Key}} NOT NULL REFERENCES accounts,
    name            {{.Key}} NOT NULL,
    registrable     {{.Key}} NOT NULL,
    token           TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    verified_at     BIGINT,
    last_checked_at BIGINT,
    last_check      TEXT NOT NULL, -- JSON: which records were seen
    PRIMARY KEY (account_id, name)
);
CREATE INDEX domains_claimed ON domains (name);
CREATE UNIQUE INDEX domains_verified ON domains (registrable, name) WHERE verified_at IS NOT NULL;

CREATE TABLE dkim_keys (
    id          {{.Key}} PRIMARY KEY,
    account_id  {{.Key}} NOT NULL, -- '' for the shared domain
    domain      {{.Key}} NOT NULL,
    selector    TEXT NOT NULL,
    record      TEXT NOT NULL,
    private_key {{.Bytes}} NOT NULL,
    status      TEXT NOT NULL,
    seen        TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    checked_at  BIGINT,
    check_at    BIGINT NOT NULL,
    UNIQUE (domain, account_id)
);
CREATE INDEX dkim_keys_due ON dkim_keys (check_at);

CREATE TABLE agents (
    id                 {{.Key}} PRIMARY KEY,
    account_id         {{.Key}} NOT NULL REFERENCES accounts,
    email              {{.Key}} NOT NULL UNIQUE,
    name               TEXT NOT NULL,
    registered_domain  {{.Key}} NOT NULL,
    protection         TEXT NOT NULL, -- JSON
    scans_inbound      BOOLEAN NOT NULL DEFAULT FALSE,
    scans_outbound     BOOLEAN NOT NULL DEFAULT FALSE,
    feed               TEXT NOT NULL DEFAULT '', -- the newest socket's token
    max_messages_day   BIGINT,
    max_messages_month BIGINT,
    created_at         BIGINT NOT NULL,
    deleted_at         BIGINT,
    purging            BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX agents_by_account ON agents (account_id, created_at, id);
CREATE INDEX agents_by_domain ON agents (account_id, registered_domain);
CREATE INDEX agents_in_trash ON agents (deleted_at) WHERE deleted_at IS NOT NULL;

CREATE TABLE api_keys (
    id           {{.Key}} PRIMARY KEY,
    hash         {{.Key}} NOT NULL UNIQUE, -- SHA-256, in hex
    prefix       TEXT NOT NULL,
    scope        TEXT NOT NULL,
    account_id   {{.Key}} REFERENCES accounts, -- null for the operator's key
    agent_id     {{.Key}} REFERENCES agents ON DELETE CASCADE,
    name         TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT,
    last_used_at BIGINT,
    revoked_at   BIGINT
);
CREATE INDEX api_keys_by_account ON api_keys (account_id, created_at, id);
CREATE INDEX api_keys_by_agent ON api_keys (agent_id) WHERE agent_id IS NOT NULL;

CREATE TABLE templates (
    id              {{.Key}} PRIMARY KEY,
    account_id      {{.Key}} NOT NULL REFERENCES accounts,
    name            TEXT NOT NULL,
    alias           TEXT NOT NULL,
    alias_key       {{.Key}}, -- lower case
    subject         TEXT NOT NULL,
    text            TEXT NOT NULL,
    html            TEXT NOT NULL,
    starter_alias   TEXT NOT NULL,
    starter_version TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL,
    UNIQUE (account_id, alias_key)
);

-- The console's cookies and one-time links. Each is good only while its key is.
CREATE TABLE sign_ins (
    hash       {{.Bytes}} PRIMARY KEY,
    key_hash   {{.Bytes}} NOT NULL,
    is_link    BOOLEAN NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sign_ins_by_expiry ON sign_ins (expires_at);

CREATE TABLE suppressions (
    account_id {{.Key}} NOT NULL,
    agent      {{.Key}} NOT NULL, -- an address, or '' for the account's list
    address    {{.Key}} NOT NULL,
    source     TEXT NOT NULL,
    reason     TEXT NOT NULL,
    message_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, agent, address)
);
CREATE INDEX suppressions_by_name ON suppressions ((account_id || ' ' || agent || ' ' || address));
CREATE INDEX suppressions_by_age ON suppressions (account_id, agent, created_at, address);

CREATE TABLE idempotency_keys (
    account_id  {{.Key}} NOT NULL,
    key         {{.Key}} NOT NULL,
    fingerprint {{.Bytes}} NOT NULL,
    answer      {{.Bytes}} NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (account_id, key)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- Holds of which the owner has not been told yet.
CREATE TABLE notices (
    account_id {{.Key}} NOT NULL,
    message_id {{.Key}} NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, message_id)
) {{.Compact}};

CREATE TABLE events (
    account_id      {{.Key}} NOT NULL,
    number          BIGINT NOT NULL, -- in the order of the account's commits
    id              TEXT NOT NULL,
    type            TEXT NOT NULL,
    agent_email     TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    message_id      TEXT NOT NULL,
    webhooks        TEXT NOT NULL, -- JSON: those that it matched
    created_at      BIGINT NOT NULL,
    data            TEXT NOT NULL, -- JSON
    PRIMARY KEY (account_id, number)
);

CREATE TABLE webhooks (
    id                    {{.Key}} PRIMARY KEY,
    account_id            {{.Key}} NOT NULL REFERENCES accounts,
    url                   TEXT NOT NULL,
    description           TEXT NOT NULL,
    events                TEXT NOT NULL, -- JSON
    filters               TEXT NOT NULL, -- JSON
    enabled               BOOLEAN NOT NULL,
    secret                TEXT NOT NULL,
    previous_secret       TEXT,
    previous_secret_until BIGINT,
    created_at            BIGINT NOT NULL,
    last_delivered_at     BIGINT,
    auto_disabled_at      BIGINT
);
CREATE INDEX webhooks_by_account ON webhooks (account_id, created_at, id);

CREATE TABLE webhook_deliveries (
    id               {{.Key}} PRIMARY KEY,
    webhook_id       {{.Key}} NOT NULL,
    type             TEXT NOT NULL,
    event_number     BIGINT NOT NULL, -- 0 for a test call
    test             TEXT NOT NULL, -- JSON: a test call's envelope
    status           TEXT NOT NULL,
    attempts         BIGINT NOT NULL DEFAULT 0,
    last_attempt_at  BIGINT,
    last_status_code BIGINT NOT NULL DEFAULT 0,
    last_error       TEXT NOT NULL DEFAULT '',
    created_at       BIGINT NOT NULL,
    due_at           BIGINT, -- null once it has ended
    lease            TEXT
);
CREATE INDEX webhook_deliveries_log ON webhook_deliveries (webhook_id, created_at, id);
CREATE INDEX webhook_deliveries_by_event ON webhook_deliveries (webhook_id, event_number);
CREATE INDEX webhook_deliveries_by_age ON webhook_deliveries (created_at);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (webhook_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX webhook_deliveries_failed ON webhook_deliveries (webhook_id, last_attempt_at) WHERE status = 'failed';

-- The ledger. It has no foreign keys, because it outlives what it counted.
CREATE TABLE meters (
    account_id {{.Key}} NOT NULL,
    agent      {{.Key}} NOT NULL, -- an address, or '' for the whole account
    period     {{.Key}} NOT NULL, -- a day, a month, or '' for what is owned
    resource   {{.Key}} NOT NULL,
    settled    BIGINT NOT NULL,
    reserved   BIGINT NOT NULL,
    alerted    BIGINT NOT NULL, -- the highest threshold reported, in per cent
    PRIMARY KEY (account_id, agent, period, resource)
) {{.Compact}};
CREATE INDEX meters_by_name ON meters ((account_id || ' ' || agent || ' ' || period));

CREATE TABLE send_windows (
    name       {{.Key}} PRIMARY KEY, -- the account, the agent's address and the pace
    slots      TEXT NOT NULL, -- JSON: recent sends, in sixtieths of the window
    updated_at BIGINT NOT NULL
) {{.Compact}};

CREATE TABLE charges (
    message_id {{.Key}} PRIMARY KEY,
    account_id {{.Key}} NOT NULL,
    agent      {{.Key}} NOT NULL,
    day        {{.Key}} NOT NULL,
    units      BIGINT NOT NULL, -- those neither reserved nor settled were released
    reserved   BIGINT NOT NULL,
    settled    BIGINT NOT NULL,
    CHECK (reserved >= 0 AND settled >= 0 AND reserved + settled <= units)
) {{.Compact}};
CREATE INDEX charges_by_day ON charges (account_id, day);

-- Messages are written only under their account's lock, which stands in for foreign keys.
CREATE TABLE messages (
    id              {{.Key}} PRIMARY KEY,
    account_id      {{.Key}} NOT NULL,
    agent_id        {{.Key}} NOT NULL,
    agent_email     TEXT NOT NULL,
    box             {{.Key}} NOT NULL, -- unread, read, outbound or hidden
    created_at      BIGINT NOT NULL,
    deleted_at      BIGINT,
    size_bytes      BIGINT NOT NULL,
    conversation_id {{.Key}} NOT NULL,
    subject         TEXT NOT NULL,
    header_from     TEXT NOT NULL,
    lower_subject   TEXT NOT NULL, -- lower-cased in Go, since the databases do it differently
    lower_from      TEXT NOT NULL,
    message_key     {{.Key}} NOT NULL, -- a hash of inbound mail's Message-ID, for threading
    digest          {{.Key}} NOT NULL, -- a hash of its bytes, for telling a retry
    labels          TEXT NOT NULL DEFAULT '[]', -- JSON, sorted
    envelope        TEXT NOT NULL, -- JSON: the other addresses
    delivery        TEXT NOT NULL, -- JSON: an outbound message's progress, by recipient
    review          TEXT NOT NULL, -- JSON: what the gates and the reviewer decided
    scheduled_at    BIGINT,
    -- The queue: what the message waits for, when it is next due, and who is working on it.
    stage           {{.Key}},
    due_at          BIGINT,
    give_up_at      BIGINT,
    lease           {{.Key}},
    lease_lapsed    BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX messages_by_box ON messages (agent_id, box, created_at, id) WHERE deleted_at IS NULL;
CREATE INDEX messages_in_trash ON messages (agent_id, box, created_at, id) WHERE deleted_at IS NOT NULL;
CREATE INDEX messages_by_trash_age ON messages (deleted_at) WHERE deleted_at IS NOT NULL;
CREATE INDEX messages_by_conversation ON messages (conversation_id, agent_id, created_at, id) WHERE conversation_id <> '';
CREATE INDEX messages_by_key ON messages (message_key, agent_id, digest) WHERE message_key <> '';
CREATE INDEX messages_parked ON messages (conversation_id, agent_id) WHERE stage IN ('scheduled', 'held');
CREATE INDEX messages_due ON messages (stage, due_at) WHERE stage IS NOT NULL;
CREATE INDEX messages_held ON messages (account_id, created_at, id) WHERE stage = 'held';
CREATE INDEX messages_scheduled ON messages (account_id, scheduled_at, id)
    WHERE scheduled_at IS NOT NULL AND stage IS NOT NULL;

CREATE TABLE raw_messages (
{{- if .Postgres}}
    message_id     {{.Key}} PRIMARY KEY,
{{- else}}
    seq            INTEGER PRIMARY KEY, -- the message's row in message_terms
    message_id     TEXT NOT NULL UNIQUE,
{{- end}}
    authentication TEXT NOT NULL, -- JSON
    raw            {{.Bytes}} NOT NULL
);

{{if .Postgres}}
-- Compressing a row that fits its page anyway takes longer than storing it.
ALTER TABLE raw_messages SET (toast_tuple_target = 8160);
-- The default method takes over a second for 25 MiB, under the account's lock.
DO $$ BEGIN
    ALTER TABLE raw_messages ALTER raw SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
CREATE TABLE message_terms (
    message_id {{.Key}} PRIMARY KEY,
    terms      BIGINT[] NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE message_terms ALTER terms SET STATISTICS 0;
CREATE INDEX message_terms_by_term ON message_terms USING GIN (terms) WITH (gin_pending_list_limit = 16384);
{{else}}
CREATE VIRTUAL TABLE message_terms USING fts5 (terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
INSERT INTO message_terms (message_terms, rank) VALUES ('automerge', 8), ('usermerge', 2);
{{end}}
