-- +goose Up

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
