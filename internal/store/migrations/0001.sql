-- Written for SQLite. dialect.go says what changes for PostgreSQL.

-- The ledger. Writers lock the one row of head.
CREATE TABLE head (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    format INTEGER NOT NULL,
    tree   BLOB,
    at     BIGINT NOT NULL,
    policy BIGINT NOT NULL,
    epoch  BIGINT NOT NULL
);
INSERT INTO head VALUES (1, 0, NULL, 0, 0, 0);

-- A commit here shows that PostgreSQL's synchronous standby has every earlier one.
CREATE TABLE barriers (id INTEGER PRIMARY KEY);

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
-- decisions keeps its rowid: without one, each row above 1,002 bytes would take a page more.
CREATE TABLE decisions (
    key      TEXT PRIMARY KEY NOT NULL,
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
);
CREATE INDEX decisions_due ON decisions (due, key) WHERE due IS NOT NULL;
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
CREATE TABLE holds       (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE usage       (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE sites       (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE site_records (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;

-- Events that were seen, the latest readings and firings that wait. No record yields these rows.
CREATE TABLE events (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;

-- The delivery of notices. No record yields these rows, and no decision reads them.
CREATE TABLE notices (
    receiver TEXT NOT NULL,
    event    TEXT NOT NULL,
    subject  TEXT NOT NULL,
    detail   TEXT NOT NULL,
    idx      BIGINT NOT NULL,
    at       BIGINT NOT NULL,
    failures INTEGER NOT NULL,
    PRIMARY KEY (receiver, event, subject, detail)
) WITHOUT ROWID;

CREATE TABLE notice_marks (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE INDEX notice_marks_expires ON notice_marks (expires) WHERE expires IS NOT NULL;

-- Sealed secrets, such as people's grants. No record yields these rows, and no decision reads them.
CREATE TABLE vault (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
