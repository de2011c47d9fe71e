package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// buildFolder is where a store's replacement is built, on the same disk.
const buildFolder = "restoring"

// HasSQLite reports whether a folder holds a database.
func HasSQLite(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseFile))
	return err == nil
}

// ReplaceSQLite has fill write a new store, and then puts that in the place of the
// one in dir, if any. It returns the folder in which the old one is kept. Until its
// last step dir is as it was, and no server can open it meanwhile.
func ReplaceSQLite(ctx context.Context, dir string, fill func(*Store) error) (kept string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("creating the store: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return "", fmt.Errorf("locking the store in %s: %w", dir, err)
	case !locked:
		return "", fmt.Errorf("%s: %w; stop it first", dir, ErrInUse)
	}
	build := filepath.Join(dir, buildFolder)
	defer func() { err = errors.Join(err, os.RemoveAll(build), lock.Unlock()) }()
	if err := os.RemoveAll(build); err != nil {
		return "", err
	}
	s, err := OpenSQLite(ctx, build)
	if err != nil {
		return "", err
	}
	// With its log emptied, the store is one file.
	if err = fill(s); err == nil {
		err = s.Purge(ctx, true)
	}
	if err = errors.Join(err, s.Close()); err != nil {
		return "", err
	}
	if kept, err = keepOld(dir); err != nil {
		return "", fmt.Errorf("keeping the store that is replaced: %w", err)
	}
	if err := os.Rename(filepath.Join(build, databaseFile), filepath.Join(dir, databaseFile)); err != nil {
		return kept, err
	}
	return kept, syncFolder(dir)
}

// keepOld moves a database to a new folder beside dir, or inside it where dir is a
// disk of its own. A crash here leaves dir with fewer records, on which a server halts.
func keepOld(dir string) (kept string, err error) {
	path, name := filepath.Join(dir, databaseFile), "replaced-"+time.Now().UTC().Format("20060102-150405")+"-"
	if HasSQLite(dir) {
		for _, place := range [][2]string{{filepath.Dir(dir), filepath.Base(dir) + "." + name}, {dir, name}} {
			if kept, err = os.MkdirTemp(place[0], place[1]); err != nil {
				continue
			}
			if err = os.Rename(path, filepath.Join(kept, databaseFile)); err == nil {
				break
			}
			_ = os.Remove(kept) // It is empty.
		}
		if err != nil {
			return "", err
		}
		if err := os.Rename(path+"-wal", filepath.Join(kept, databaseFile+"-wal")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return kept, err
		}
		err = syncFolder(kept)
	}
	return kept, errors.Join(err, os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm"))
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder.
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
