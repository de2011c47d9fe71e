-- +goose Up

CREATE TABLE holds (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
CREATE TABLE usage (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;

-- Sealed secrets, such as people's grants. No record yields these rows, and no decision reads them.
CREATE TABLE vault (key TEXT PRIMARY KEY, state BLOB NOT NULL, expires BIGINT) WITHOUT ROWID;
