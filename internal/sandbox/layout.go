//go:build linux && (amd64 || arm64)

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	home     = "/tmp/home"
	ownDir   = "/run/runtimeos"
	stageExe = ownDir + "/stage"
)

// system is all of the host that is shown unasked. /etc is named piece by piece, since
// it holds secrets that the caller may well be able to read.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/localtime",
	"/etc/os-release", "/etc/mime.types", "/etc/protocols", "/etc/services", "/etc/terminfo", "/etc/fonts",
	"/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/ca-certificates",
	"/etc/python3*", "/etc/java*",
}

// mount is one step of building the file system.
type mount struct {
	at   string
	args []string
}

// layout is the file system that a sandbox sees. Its paths have no links in them.
type layout struct {
	write  string
	shown  []string // the system, the read-only paths and write
	hidden []string
	mounts []mount
	// guarded are the host's files that a mount covers. If one is replaced, the mount goes with it.
	guarded map[string]fs.FileInfo
}

func newLayout(o Options) (*layout, error) {
	l := &layout{guarded: map[string]fs.FileInfo{}}
	l.showSystem()
	given := map[string]string{}
	for i, path := range append([]string{o.Write}, o.Read...) {
		if path == "" {
			continue
		}
		target, err := showable(path)
		if err != nil {
			return nil, err
		}
		if given[path] = target; i == 0 {
			err = l.showWritable(target)
		} else if target != l.write {
			l.show("--ro-bind", target)
		}
		if err != nil {
			return nil, err
		}
	}
	for path, target := range given {
		if path != target && !l.shows(path) {
			l.mounts = append(l.mounts, mount{path, []string{"--symlink", target, path}})
		}
	}
	if err := l.guard(o.Hide, o.Protect); err != nil {
		return nil, err
	}
	// A folder is mounted before what lies inside it.
	slices.SortStableFunc(l.mounts, func(a, b mount) int { return cmp.Compare(a.at, b.at) })
	return l, nil
}

func (l *layout) showSystem() {
	for _, pattern := range system {
		paths, _ := filepath.Glob(pattern) // The patterns are valid.
		for _, path := range paths {
			if target, err := os.Readlink(path); err == nil {
				l.mounts = append(l.mounts, mount{path, []string{"--symlink", target, path}})
			} else {
				l.show("--ro-bind", path)
			}
		}
	}
}

func (l *layout) show(how, path string) {
	l.shown = append(l.shown, path)
	l.mounts = append(l.mounts, mount{path, []string{how, path, path}})
}

func (l *layout) showWritable(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder, so it cannot be the writable one", path)
	}
	if slices.Contains(l.shown, path) || slices.Contains([]string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/local", "/usr/local/bin"}, path) {
		return fmt.Errorf("%s is part of the system, which stays read-only; choose a folder for the work", path)
	}
	l.write = path
	l.show("--bind", path)
	return nil
}

// showable resolves a path that was asked for, and refuses one that would undo the sandbox.
func showable(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", fmt.Errorf("%s cannot be shown in the sandbox: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	whole := []string{"/home", "/root", "/etc", "/tmp", "/run", "/var"}
	if own, err := os.UserHomeDir(); err == nil {
		own, _ = filepath.EvalSymlinks(own) // One that is not there holds nothing.
		whole = append(whole, own)
	}
	if filepath.Dir(target) == "/home" || slices.ContainsFunc(whole, func(dir string) bool { return within(dir, target) }) {
		return "", fmt.Errorf("%s is too much to show, since it holds a home folder or the host's own state; name a folder inside it", path)
	}
	if slices.ContainsFunc([]string{"/proc", "/sys", "/dev", ownDir}, func(dir string) bool { return within(target, dir) }) {
		return "", fmt.Errorf("%s cannot be shown, since it is a way to the host's processes or devices", path)
	}
	return target, nil
}

// within reports whether path is dir, or lies inside it.
func within(path, dir string) bool {
	return dir != "" && path != "" && (path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/"))
}

func (l *layout) shows(path string) bool {
	holds := func(dir string) bool { return within(path, dir) }
	return slices.ContainsFunc(l.shown, holds) && !slices.ContainsFunc(l.hidden, holds)
}

// resolve returns where a host's path is in the sandbox, or "" if it is not shown.
func (l *layout) resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil && l.shows(target) {
		return target
	}
	return ""
}

// args returns the layout as bubblewrap's options.
func (l *layout) args(self string, memory int64) []string {
	size := strconv.FormatInt(memory, 10)
	args := []string{
		"--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm", "--size", size, "--tmpfs", "/tmp", "--dir", home,
		"--ro-bind", self, stageExe, "--ro-bind", self, ownDir + "/bin/runtimeos",
	}
	for _, m := range l.mounts {
		args = append(args, m.args...)
	}
	return args
}
