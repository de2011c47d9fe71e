//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// guard covers the paths to hide, and makes those to protect read-only.
func (l *layout) guard(hide, protect []string) error {
	var secrets []string
	for _, path := range withLinked(hide) {
		target, err := l.follow(path)
		if err != nil {
			return err
		}
		secrets = append(secrets, target)
	}
	slices.Sort(secrets)
	for _, path := range secrets {
		if i := slices.IndexFunc(l.shown, func(shown string) bool { return within(shown, path) }); i >= 0 {
			return fmt.Errorf("%s cannot be shown, since %s must stay hidden; choose another folder", l.shown[i], path)
		}
		if err := l.cover(path, true); err != nil {
			return err
		}
	}
	if err := l.refuseHardLinks(secrets); err != nil {
		return err
	}
	for _, path := range protect {
		target, err := l.follow(path)
		if err == nil && target == l.write {
			err = fmt.Errorf("%s steers the Runtime, so it cannot be the writable folder; choose another", target)
		} else if err == nil && within(target, l.write) {
			err = l.cover(target, false)
		}
		if err != nil {
			return err
		}
	}
	// Pins come last, when all that is read-only is known.
	for _, m := range slices.Clone(l.mounts) {
		l.pin(m.at)
	}
	return nil
}

// withLinked adds the links in each folder, since a key may be kept elsewhere.
func withLinked(paths []string) []string {
	all := slices.Clone(paths)
	for _, dir := range paths {
		entries, _ := os.ReadDir(dir) // A file has none.
		for _, e := range entries {
			if e.Type() == fs.ModeSymlink {
				all = append(all, filepath.Join(dir, e.Name()))
			}
		}
	}
	return all
}

// follow resolves as much of a path as exists. A link in the writable folder is refused,
// since no mount can keep the command from pointing it at a file of its own.
func (l *layout) follow(path string) (string, error) {
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if links++; links > 40 {
			return "", fmt.Errorf("%s: %w", path, syscall.ELOOP)
		}
		if within(next, l.write) {
			return "", fmt.Errorf("the link %s leads to files that the command must not control, and it could replace that link; use the real path, or choose another writable folder", next)
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, nil
}

func (l *layout) cover(path string, hide bool) error {
	if !l.shows(path) {
		return nil
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil && within(path, l.write):
		return fmt.Errorf("%s is not there to be guarded, and the command could make it; make it first, or choose another writable folder", path)
	case err != nil:
		l.guarded[path] = nil
		return nil
	}
	args := []string{"--ro-bind", path, path}
	if hide && info.IsDir() {
		args = []string{"--tmpfs", path, "--remount-ro", path}
	} else if hide {
		args[1] = os.DevNull // Devices do not open on such a mount.
	}
	l.mounts, l.guarded[path] = append(l.mounts, mount{path, args}), info
	if hide {
		l.hidden = append(l.hidden, path)
	}
	return nil
}

// pin makes each writable folder above path a mount, which cannot be renamed to make way for another.
func (l *layout) pin(path string) {
	for dir := filepath.Dir(path); dir != l.write && within(dir, l.write); dir = filepath.Dir(dir) {
		// A folder in a read-only one needs no pin, and must not be made writable by it.
		if !slices.ContainsFunc(l.mounts, func(m mount) bool {
			return m.at == dir || m.args[0] == "--ro-bind" && within(dir, m.at) && within(m.at, l.write)
		}) {
			l.mounts = append(l.mounts, mount{dir, []string{"--bind", dir, dir}})
		}
	}
}

// refuseHardLinks looks for other names of secret files. It searches only if one has any.
func (l *layout) refuseHardLinks(secrets []string) error {
	linked := map[string]fs.FileInfo{}
	for _, root := range secrets {
		_ = eachLinked(root, func(path string, info fs.FileInfo) error { linked[path] = info; return nil })
	}
	if len(linked) == 0 {
		return nil
	}
	var err error
	for _, root := range l.shown {
		if slices.Contains(system, root) {
			continue
		}
		err = errors.Join(err, eachLinked(root, func(path string, info fs.FileInfo) error {
			for secret, same := range linked {
				if os.SameFile(info, same) && l.shows(path) {
					return fmt.Errorf("%s is a hard link to %s, which must stay hidden; remove it", path, secret)
				}
			}
			return nil
		}))
	}
	return err
}

// eachLinked visits the files under root that have several names, as far as the caller can read.
func eachLinked(root string, visit func(string, fs.FileInfo) error) error {
	return filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return nil
		}
		if info, err := e.Info(); err == nil && info.Sys().(*syscall.Stat_t).Nlink > 1 {
			return visit(path, info)
		}
		return nil
	})
}

// replaced returns a guarded path that is no longer the file that was covered, or "".
func (l *layout) replaced() string {
	for path, was := range l.guarded {
		if now, err := os.Lstat(path); (err == nil) != (was != nil) || err == nil && !os.SameFile(was, now) {
			return path
		}
	}
	return ""
}
