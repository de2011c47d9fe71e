package store

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// movedFile marks a folder whose store has moved. To serve both would spend budgets twice.
const movedFile = "moved"

// ErrNotEmpty means that a move's target holds another ledger.
var ErrNotEmpty = errors.New("the database already holds a ledger; give the move an empty one")

// Move copies the SQLite store in a folder, which nothing may be serving, to an empty
// PostgreSQL database, and returns its head. The copy is one transaction, which commits
// only once every row has been read back, so an interrupted move can be run again.
// Progress counts rows, each twice.
func Move(ctx context.Context, dir, location string, progress func(done, total int64)) (moved ledger.Checkpoint, err error) {
	target, err := parsePostgres(location, true)
	if err != nil {
		return moved, err
	}
	if _, err := os.Stat(filepath.Join(dir, databaseFile)); err != nil {
		return moved, fmt.Errorf("there is no store in %s: %w", dir, err)
	}
	source, err := OpenSQLite(ctx, dir)
	if errors.Is(err, ErrInUse) {
		return moved, fmt.Errorf("%s: %w; stop it first", dir, ErrInUse)
	} else if err != nil {
		return moved, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()

	session := &postgresSession{postgres: target}
	if session.conn, err = target.connect(ctx, timeouts{lock: target.patience, idleInTransaction: longestView}, &session.warned); err != nil {
		return moved, err
	}
	defer hangUp(session.conn)
	m := &move{from: source.db, to: session.conn, progress: progress}
	if moved, err = m.run(ctx); err != nil {
		return moved, err
	}
	// The standby may need a while for so much, and only the user can say how long is too long.
	session.warned = false
	if _, err = session.conn.Exec(ctx, barrier+"; COMMIT"); err == nil && session.warned {
		err = errUnacknowledged
	}
	if err != nil {
		return moved, fmt.Errorf("the move may not have been saved; run it again: %w", err)
	}
	return moved, os.WriteFile(filepath.Join(dir, movedFile), []byte("This store was moved to PostgreSQL, and is no longer served.\n"), 0o600)
}

type move struct {
	from        *sql.DB
	to          *pgx.Conn
	done, total int64
	progress    func(done, total int64)
}

func (m *move) run(ctx context.Context) (moved ledger.Checkpoint, err error) {
	tables, err := m.tables(ctx)
	if err != nil {
		return moved, err
	}
	if _, err := m.to.Exec(ctx, "BEGIN"); err != nil {
		return moved, err
	}
	if _, err := migratePostgres(ctx, m.to); err != nil {
		return moved, err
	}
	// A target that is not empty is only compared: it may be what an interrupted move saved.
	var used bool
	if err := m.to.QueryRow(ctx, "SELECT tree IS NOT NULL FROM head FOR UPDATE").Scan(&used); err != nil {
		return moved, err
	}
	for _, table := range tables {
		sent, err := m.send(ctx, table, !used)
		if err != nil {
			return moved, fmt.Errorf("copying the table %s: %w", table, err)
		}
		switch found, err := m.readBack(ctx, table); {
		case err != nil:
			return moved, fmt.Errorf("reading the table %s back: %w", table, err)
		case found != sent && used:
			return moved, ErrNotEmpty
		case found != sent:
			return moved, fmt.Errorf("the copy of the table %s differs from it, so nothing was moved", table)
		}
	}
	return m.checkRoot(ctx)
}

// tables lists what the source has, so that no table can be forgotten, and counts the rows.
func (m *move) tables(ctx context.Context) (names []string, err error) {
	rows, err := m.from.QueryContext(ctx, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'barriers' ORDER BY name <> 'head', name")
	if err != nil {
		return nil, err
	}
	for rows.Next() && err == nil {
		names = append(names, "")
		err = rows.Scan(&names[len(names)-1])
	}
	err = errors.Join(err, rows.Err(), rows.Close())
	for _, name := range names {
		var count int64
		err = errors.Join(err, m.from.QueryRowContext(ctx, "SELECT count(*) FROM "+quoted(name)).Scan(&count))
		m.total += 2 * count
	}
	return names, err
}

func quoted(table string) string { return pgx.Identifier{table}.Sanitize() }

// digest stands for a set of rows, in any order.
type digest [sha256.Size]byte

func (m *move) add(d *digest, row []any) {
	h := sha256.New()
	for _, value := range row {
		if data, ok := value.([]byte); ok {
			fmt.Fprintf(h, "%d:", len(data))
			h.Write(data)
		} else {
			fmt.Fprintf(h, "%#v,", value)
		}
	}
	subtle.XORBytes(d[:], d[:], h.Sum(nil))
	m.done++
	m.progress(m.done, m.total)
}

// send reads a table of the source, and copies it if told to.
func (m *move) send(ctx context.Context, table string, copying bool) (d digest, err error) {
	rows, err := m.from.QueryContext(ctx, "SELECT * FROM "+quoted(table)) //nolint:gosec // The name is quoted.
	if err != nil {
		return d, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	columns, err := rows.Columns()
	if err != nil {
		return d, err
	}
	next := func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		row, dest := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			dest[i] = &row[i]
		}
		if err := rows.Scan(dest...); err != nil {
			return nil, err
		}
		for i, value := range row {
			if text, ok := value.(string); ok {
				row[i] = escapeText(text)
			}
		}
		m.add(&d, row)
		return row, nil
	}
	for !copying {
		if row, err := next(); row == nil {
			return d, err
		}
	}
	if _, err = m.to.Exec(ctx, "DELETE FROM "+quoted(table)); err == nil {
		_, err = m.to.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(next))
	}
	return d, err
}

func (m *move) readBack(ctx context.Context, table string) (d digest, err error) {
	rows, err := m.to.Query(ctx, "SELECT * FROM "+quoted(table))
	if err != nil {
		return d, err
	}
	defer rows.Close()
	for rows.Next() {
		row, err := rows.Values()
		if err != nil {
			return d, err
		}
		m.add(&d, row)
	}
	return d, rows.Err()
}

// checkRoot hashes the target's leaves, which must yield its head.
func (m *move) checkRoot(ctx context.Context) (moved ledger.Checkpoint, err error) {
	var claimed, tree ledger.Tree
	var data []byte
	if err = m.to.QueryRow(ctx, "SELECT tree FROM head").Scan(&data); len(data) > 0 {
		err = claimed.UnmarshalBinary(data)
	}
	if err != nil {
		return moved, err
	}
	rows, _ := m.to.Query(ctx, "SELECT leaf FROM records ORDER BY idx") // ForEachRow reports its error.
	_, err = pgx.ForEachRow(rows, []any{&data}, func() error {
		tree.Append(ledger.LeafHash(data), nil)
		return nil
	})
	if err == nil && tree.Root() != claimed.Root() {
		err = errors.New("the store's records do not yield its root, so nothing was moved; runtimeos ledger verify says where it is damaged")
	}
	return ledger.Checkpoint{Size: tree.Size(), Root: tree.Root()}, err
}
