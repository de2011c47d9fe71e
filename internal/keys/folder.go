package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	ledgerKeyFile   = "ledger.key"
	verifierKeyFile = "ledger.pub"
	permitKeyFile   = "permit.key"
	hashKeyFile     = "hash.key"
	checkpointFile  = "checkpoint"
	adminTokenFile  = "admin.token"
	lockFile        = ".lock"
)

// folder holds small text files, read without the space around them.
type folder interface {
	read(name string) (string, error)
	write(name, text string) error
	path(name string) string
	list(pattern string) []string
	// remove is content with a file that is not there.
	remove(name string) error
}

type memory struct{ files sync.Map }

func (m *memory) path(name string) string { return name }

func (m *memory) read(name string) (string, error) {
	text, ok := m.files.Load(name)
	if !ok {
		return "", fs.ErrNotExist
	}
	return text.(string), nil
}

func (m *memory) write(name, text string) error {
	m.files.Store(name, strings.TrimSpace(text))
	return nil
}

func (m *memory) list(pattern string) (names []string) {
	for name := range m.files.Range {
		if ok, _ := filepath.Match(pattern, name.(string)); ok { // Patterns are ours.
			names = append(names, name.(string))
		}
	}
	return names
}

func (m *memory) remove(name string) error {
	m.files.Delete(name)
	return nil
}

type disk string

func (d disk) list(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(string(d)), pattern) // Patterns are ours.
	return names
}

func (d disk) remove(name string) error {
	if _, err := os.Lstat(d.path(name)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.Remove(d.path(name)); err != nil {
		return err
	}
	return syncDir(string(d))
}

func (d disk) path(name string) string { return filepath.Join(string(d), name) }

func (d disk) read(name string) (string, error) {
	data, err := os.ReadFile(d.path(name))
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), err
}

// write replaces a file durably. A crash leaves the old file or the new one,
// and perhaps a temporary file that nothing reads.
func (d disk) write(name, text string) error {
	temp, err := os.CreateTemp(string(d), "."+name+".*") // with mode 0600
	if err != nil {
		return err
	}
	_, err = temp.WriteString(strings.TrimSpace(text) + "\n")
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), d.path(name))
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // The first error is the one to report.
		return fmt.Errorf("writing %s: %w", d.path(name), err)
	}
	return syncDir(string(d))
}

// prepare creates the folder, and holds off other processes until unlock.
func (d disk) prepare() (unlock func(), err error) {
	dir := filepath.Clean(string(d))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// An empty folder was made for the keys, perhaps as a volume that another user
	// owns. Where it cannot be closed to others, each file still is.
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		_ = os.Chmod(dir, 0o700) //nolint:gosec // A folder needs its search bit.
	}
	if err := syncDir(filepath.Dir(dir)); err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	lock := flock.New(d.path(lockFile), flock.SetPermissions(0o600))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil // Exiting unlocks too.
}

// syncDir makes a folder's entries durable. Windows has no such call.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
