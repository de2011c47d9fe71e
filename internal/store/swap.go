package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// settleTime is how long a replaced file must be left alone before it is opened.
const settleTime = 250 * time.Millisecond

// watchedFile notices when someone replaces the database under the server. SQLite
// would not: it goes on with a file that has been renamed away, and lays its log over
// one that has been copied in, which mixes the newest head with older state.
// Only the holder of the writing connection uses it.
type watchedFile struct {
	path string
	// file stays open, since closing any handle on it would drop SQLite's locks.
	file       *os.File
	seen, log  fs.FileInfo
	ledgerSize int64 // in the file itself, which lags behind the log and never falls
	replaced   bool
	closed     bool // the sessions are, and have yet to be opened again
}

var errReplaced = errors.New("the database's file was replaced or removed while it was being served")

// watchFile starts the watch, which ends with Close.
func (s *Store) watchFile(dir string) error {
	w, unlock := &watchedFile{path: filepath.Join(dir, databaseFile)}, s.unlock
	s.file, s.unlock = w, func() error {
		if w.file != nil {
			_ = w.file.Close() // It was only read.
		}
		return unlock()
	}
	return w.start()
}

func (w *watchedFile) start() (err error) {
	if w.file, err = os.Open(w.path); err != nil {
		return err
	}
	w.seen, err = w.file.Stat()
	w.log, _ = os.Stat(w.path + "-wal")
	_, w.ledgerSize = w.read()
	return err
}

// read returns the file's schema cookie, and the size of the ledger in its head, which
// is the one row of the second page. What cannot be read is 0.
func (w *watchedFile) read() (cookie, size int64) {
	header := make([]byte, 100)
	if _, err := w.file.ReadAt(header, 0); err != nil {
		return 0, 0
	}
	cookie = int64(binary.BigEndian.Uint32(header[40:]))
	page := make([]byte, max(512, int(binary.BigEndian.Uint16(header[16:]))))
	const tableLeaf = 13
	if _, err := w.file.ReadAt(page, int64(len(page))); err != nil || page[0] != tableLeaf {
		return cookie, 0
	}
	at := int(binary.BigEndian.Uint16(page[8:]))
	varint := func() (v int) {
		for more := true; more && at >= 0 && at < len(page); at++ {
			v, more = v<<7|int(page[at]&127), page[at] > 127
		}
		return v
	}
	varint() // the payload's length
	varint() // the row's id
	values := at
	values += varint()
	varint() // id, which takes no bytes
	if format := varint(); format <= 4 {
		values += format
	}
	if tree := varint(); tree < 12 || values < 0 || values+8 > len(page) {
		return cookie, 0
	}
	return cookie, int64(binary.BigEndian.Uint64(page[values:])) //nolint:gosec // A wrong value only looks replaced.
}

// checkFile runs before each write, on the writing connection. If the file has been
// replaced it moves on to the new one, where the writer finds whether records are lost.
func (s *Store) checkFile(c *conn) error {
	w := s.file
	if w == nil {
		return nil
	}
	now, err := os.Stat(w.path)
	if err != nil {
		return fmt.Errorf("%w: %w", errReplaced, err)
	}
	if !w.replaced && os.SameFile(now, w.seen) {
		if now.Size() == w.seen.Size() && now.ModTime().Equal(w.seen.ModTime()) {
			return nil
		}
		var live int64
		err := c.each("PRAGMA schema_version", nil, []any{&live}, func() bool { return true })
		if cookie, size := w.read(); size >= w.ledgerSize && (err != nil || cookie <= live) {
			w.seen, w.ledgerSize = now, size // It was a checkpoint.
			return nil
		}
	}
	w.replaced = true
	time.Sleep(settleTime)
	if later, err := os.Stat(w.path); err != nil || later.Size() == 0 || later.Size() != now.Size() || !later.ModTime().Equal(now.ModTime()) {
		return fmt.Errorf("%w, and is still being written", errReplaced)
	}
	if err := s.reopen(c, os.SameFile(now, w.seen)); err != nil {
		return fmt.Errorf("%w, and the new one cannot be used: %w", errReplaced, err)
	}
	w.replaced = false
	return nil
}

// reopen gives every connection a new session on the file that is now in place.
func (s *Store) reopen(writing *conn, overwritten bool) error {
	ctx, w := context.Background(), s.file
	for range len(s.conns) - 1 {
		c, err := s.take(ctx, s.reading)
		if err != nil {
			return err
		}
		defer func() { c.pool <- c }()
	}
	if !w.closed {
		if err := s.leaveFile(writing, overwritten); err != nil {
			return err
		}
	}
	if err := migrateSQLite(ctx, s.db, true); err != nil {
		return err
	}
	for i, c := range s.conns {
		fresh, err := s.db.Conn(ctx)
		if err != nil {
			for _, opened := range s.conns[:i] {
				_ = opened.close() // The first error is the one to report.
			}
			return err
		}
		c.session = &sqliteSession{Conn: fresh, prepared: map[string]*sql.Stmt{}}
	}
	w.closed = false
	return w.start()
}

// leaveFile closes every session, and drops their log, which belongs to the old file.
func (s *Store) leaveFile(writing *conn, overwritten bool) error {
	w, aside := s.file, s.file.path+".incoming"
	if overwritten {
		// On closing, SQLite writes its log into the file, unless that has moved.
		if err := os.Rename(w.path, aside); err != nil {
			return err
		}
	} else {
		// Whoever moved the old file away should find all its records in it.
		_ = writing.exec("PRAGMA wal_checkpoint(TRUNCATE)", nil)
	}
	s.db.SetMaxIdleConns(0)
	for _, c := range s.conns {
		_ = c.close() // There is nothing left to save.
	}
	_ = w.file.Close() // It was only read.
	w.closed = true
	var err error
	if log, _ := os.Stat(w.path + "-wal"); log != nil && w.log != nil && os.SameFile(log, w.log) {
		err = errors.Join(os.Remove(w.path+"-wal"), os.RemoveAll(w.path+"-shm"))
	}
	if overwritten {
		err = errors.Join(err, os.Rename(aside, w.path))
	}
	return err
}
