CREATE TABLE contacts (
    account_id   {{.Key}} NOT NULL,
    address      {{.Key}} NOT NULL,
    display_name TEXT NOT NULL,
    lower_name   TEXT NOT NULL, -- for searching, since a database may know only the cases of ASCII
    metadata     TEXT NOT NULL, -- JSON
    source       TEXT NOT NULL,
    import_id    {{.Key}} NOT NULL, -- of the import that made it, or ''
    edited       BOOLEAN NOT NULL,
    etag         TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL,
    PRIMARY KEY (account_id, address)
);
CREATE INDEX contacts_by_age ON contacts (account_id, created_at, address);
CREATE INDEX contacts_by_import ON contacts (import_id) WHERE import_id <> '';

-- The imports that can be undone.
CREATE TABLE contact_imports (
    account_id {{.Key}} NOT NULL,
    id         {{.Key}} NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, id)
) {{.Compact}};
CREATE INDEX contact_imports_by_age ON contact_imports (account_id, created_at);

-- Where one agent stands with one contact.
CREATE TABLE outreach (
    id                {{.Key}} PRIMARY KEY, -- the agent's id, a space and the address
    account_id        {{.Key}} NOT NULL,
    agent_id          {{.Key}} NOT NULL,
    agent_email       {{.Key}} NOT NULL,
    address           {{.Key}} NOT NULL,
    stage             TEXT NOT NULL,
    metadata          TEXT NOT NULL DEFAULT '{}', -- JSON
    next_action_at    BIGINT,
    due_at            BIGINT, -- next_action_at, until that has come due
    came_due_at       BIGINT, -- the last next_action_at that did
    withheld_at       BIGINT, -- takes the place of due_at while a restore withholds the follow-up
    import_id         {{.Key}} NOT NULL, -- of the import that made it, until anything else touches it
    first_outbound_at BIGINT,
    last_outbound_at  BIGINT,
    last_inbound_at   BIGINT,
    outbound_count    BIGINT NOT NULL DEFAULT 0,
    inbound_count     BIGINT NOT NULL DEFAULT 0,
    conversation_id   TEXT NOT NULL DEFAULT '',
    etag              TEXT NOT NULL,
    created_at        BIGINT NOT NULL,
    updated_at        BIGINT NOT NULL
);
CREATE INDEX outreach_by_age ON outreach (agent_id, created_at, address);
CREATE INDEX outreach_by_contact ON outreach (account_id, address);
CREATE INDEX outreach_by_import ON outreach (import_id) WHERE import_id <> '';
CREATE INDEX outreach_due ON outreach (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX outreach_withheld ON outreach (account_id, withheld_at) WHERE withheld_at IS NOT NULL;
