-- One text for PostgreSQL and SQLite. Times are Unix milliseconds.
-- Version 1, in Go, makes River's tables.

-- +goose Up
CREATE TABLE sessions (
    id         text PRIMARY KEY,
    expires_at bigint NOT NULL,
    -- Every write counts here first, which puts a session's writes in one order.
    writes     bigint NOT NULL DEFAULT 0
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

CREATE TABLE resources (
    id         text PRIMARY KEY,
    session_id text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind       text NOT NULL,
    parent_id  text NOT NULL,
    position   bigint NOT NULL,
    format     integer NOT NULL,
    body       text NOT NULL,
    content    bytea
);
CREATE INDEX resources_by_session ON resources (session_id, kind, position);

CREATE TABLE jobs (
    id          text PRIMARY KEY,
    session_id  text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind        text NOT NULL,
    subject_id  text NOT NULL,
    position    bigint NOT NULL,
    format      integer NOT NULL,
    input       text NOT NULL,
    queue       text NOT NULL,
    -- The River job that may run this one. A takeover replaces it, which shuts out the earlier worker.
    ticket      bigint NOT NULL,
    status      text NOT NULL,
    attempts    integer NOT NULL DEFAULT 0,
    lease_until bigint NOT NULL,
    progress    text NOT NULL DEFAULT '',
    result_id   text NOT NULL DEFAULT '',
    failure     text NOT NULL DEFAULT '',
    -- Digests of the Idempotency-Key and of the request that carried it.
    request_key text,
    fingerprint text NOT NULL,
    UNIQUE (session_id, request_key)
);
CREATE INDEX open_jobs ON jobs (lease_until) WHERE status IN ('queued', 'running');

CREATE TABLE budgets (
    name       text PRIMARY KEY,
    session_id text REFERENCES sessions ON DELETE CASCADE,
    used       bigint NOT NULL,
    resets_at  bigint NOT NULL
);
CREATE INDEX budgets_by_session ON budgets (session_id);

CREATE TABLE answers (
    session_id text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    input_hash text NOT NULL,
    body       text NOT NULL,
    PRIMARY KEY (session_id, input_hash)
);

CREATE TABLE shared_values (
    name  text PRIMARY KEY,
    value text NOT NULL
);
