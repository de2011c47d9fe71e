-- +goose Up

-- The ledger. Writers lock the one row of head.
CREATE TABLE head (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    tree   BLOB,
    at     BIGINT NOT NULL,
    policy BIGINT NOT NULL,
    epoch  BIGINT NOT NULL
);
INSERT INTO head VALUES (1, NULL, 0, 0, 0);

CREATE TABLE records (
    idx           INTEGER PRIMARY KEY,
    leaf          BLOB NOT NULL,
    salt          BLOB,
    body          BLOB,
    redacted_salt BLOB,
    redacted      BLOB
);

-- Merkle nodes at every eighth level, which are the entries of C2SP tiles.
CREATE TABLE nodes (
    level INTEGER NOT NULL,
    n     BIGINT NOT NULL,
    hash  BLOB NOT NULL,
    PRIMARY KEY (level, n)
) WITHOUT ROWID;

-- State: what applying the records yields. A row past its expires is as good as gone.
CREATE TABLE decisions (
    key      TEXT PRIMARY KEY,
    state    BLOB NOT NULL,
    expires  BIGINT,
    status   TEXT NOT NULL,
    outcome  TEXT,
    agent    TEXT NOT NULL,
    action   TEXT NOT NULL,
    run      TEXT NOT NULL,
    target   TEXT,
    voters   TEXT,
    approved BIGINT,
    due      BIGINT,
    queue    TEXT,
    queued_until BIGINT
) WITHOUT ROWID;
CREATE INDEX decisions_due ON decisions (due) WHERE due IS NOT NULL;
CREATE INDEX decisions_approved ON decisions (approved) WHERE approved IS NOT NULL;
CREATE INDEX decisions_pending ON decisions (key) WHERE status = 'pending';
CREATE INDEX decisions_queue ON decisions (queue, key, queued_until) WHERE queue IS NOT NULL;
CREATE INDEX decisions_unsure ON decisions (key) WHERE outcome = 'unknown';

CREATE TABLE tokens      (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE runs        (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE delegations (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE mandates    (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE halts       (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE tools       (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE aliases     (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE holders     (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE requests    (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE totals      (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE charges     (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE history     (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
