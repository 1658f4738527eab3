-- Whether the database's servers capture mail or send it. There is no row while they have done neither.
CREATE TABLE sending_mode (
    mode {{.Key}} PRIMARY KEY -- capture or live
);
-- What an earlier version has run may have sent real mail.
INSERT INTO sending_mode SELECT 'live' FROM installation;

-- A row for each copy that --relay capture:// kept from leaving.
CREATE TABLE captures (
    id            {{.Key}} PRIMARY KEY,
    account_id    {{.Key}} NOT NULL REFERENCES accounts ON DELETE CASCADE,
    message_id    {{.Key}} REFERENCES sends ON DELETE CASCADE, -- null for the server's own mail
    agent_email   TEXT NOT NULL,
    envelope_from TEXT NOT NULL,
    recipient     TEXT NOT NULL,
    recipient_key TEXT NOT NULL, -- as addresses are compared
    subject       TEXT NOT NULL,
    head          {{.Bytes}}, -- what goes before the message's content, which is its signature; or all of the server's own mail
    created_at    BIGINT NOT NULL
);
CREATE INDEX captures_by_account ON captures (account_id, created_at, id);
CREATE INDEX captures_by_message ON captures (message_id, created_at);
