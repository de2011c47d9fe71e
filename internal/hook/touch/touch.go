// Package touch works out which files a coding agent's tool call names. It reads
// the disk, and runs nothing. Where it cannot tell, it lists more rather than less.
package touch

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxPaths is the most files that one call may name.
const maxPaths = 5000

// ErrTooMany means that a call names more than can be judged.
var ErrTooMany = fmt.Errorf("it names more than %d files, or too many folders to run in; narrow it, or name the folder that holds them", maxPaths)

// Call is a tool call.
type Call struct {
	// Shell says that Args["command"] is a shell line.
	Shell bool
	Args  map[string]any
	Cwd   string
}

// Paths returns the absolute paths that a call names, sorted, with forward slashes.
// A path through a symbolic link is listed both as written and as it resolves.
func Paths(c Call) ([]string, error) {
	cwd := Real(c.Cwd)
	f := &finder{dirs: []string{cwd}, found: map[string]bool{}, vars: map[string][]string{}, search: c.Args["pattern"] != nil}
	args := maps.Clone(c.Args)
	for _, key := range []string{"workdir", "cwd", "dir_path", "directory", "path"} {
		if dir, _ := c.Args[key].(string); dir != "" && (c.Shell || f.search) {
			f.add(dir)
			f.enter([]string{dir})
			delete(args, key)
		}
	}
	if line, ok := c.Args["command"].(string); ok && c.Shell {
		f.line(line)
	}
	f.value("", args)
	if f.over {
		return nil, ErrTooMany
	}
	return slices.Sorted(maps.Keys(f.found)), nil
}

type finder struct {
	// dirs are all the folders that a command may run in. The last is the likeliest.
	dirs    []string
	vars    map[string][]string
	found   map[string]bool
	search  bool
	dotglob bool
	over    bool
}

// value finds the paths in a tool's arguments by the names of their keys, so that it
// serves tools that it has never heard of.
func (f *finder) value(key string, v any) {
	switch v := v.(type) {
	case map[string]any:
		for name, item := range v {
			f.value(strings.ToLower(name), item)
		}
	case []any:
		for _, item := range v {
			f.value(key, item)
		}
	case string:
		switch {
		case strings.HasPrefix(v, "file:") && (key == "url" || key == "uri"):
			if u, err := url.Parse(v); err == nil {
				f.add(u.Path)
			}
		case slices.Contains([]string{"command", "patch", "input", "diff"}, key):
			f.patch(v)
		case slices.Contains([]string{"glob", "include", "include_pattern", "paths"}, key):
			for _, pattern := range braces(v) {
				f.add(pattern)
				// A search's filter may match a whole tree, so it is expanded only if it aims at hidden files.
				if f.dotglob = !f.search; !f.search || strings.Contains("/"+pattern, "/.") {
					f.glob(pattern)
				}
			}
		case namesPath(key):
			f.add(v)
		}
	}
}

func namesPath(key string) bool {
	return slices.Contains([]string{"source", "destination", "src", "dest", "workdir", "cwd"}, key) ||
		slices.ContainsFunc([]string{"path", "paths", "file", "files", "filename", "dir", "directory", "folder"},
			func(end string) bool { return strings.HasSuffix(key, end) })
}

// patch finds the files of a patch, in Codex's format or as a unified diff.
func (f *finder) patch(text string) {
	if !strings.Contains(text, "*** ") && !strings.Contains(text, "+++ ") && !strings.Contains(text, "rename ") {
		return
	}
	header := regexp.MustCompile(`(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$|^(?:(?:---|\+\+\+) "?(?:[ab]/)?|rename (?:from|to) )([^\t\n"]+)`)
	for _, m := range header.FindAllStringSubmatch(text, -1) {
		f.add(strings.TrimSpace(m[1] + m[2]))
	}
}

// add lists a name under every folder that it may be relative to.
func (f *finder) add(name string) {
	if name == "" || len(name) > 4096 {
		return
	}
	for _, path := range f.under(name) {
		f.keep(path)
	}
}

func (f *finder) keep(path string) {
	if f.over = f.over || len(f.found) >= maxPaths; !f.over {
		f.found[filepath.ToSlash(filepath.Clean(path))] = true
		f.found[filepath.ToSlash(Real(path))] = true
	}
}

// under does not clean, since ".." after a symbolic link leaves the link's target.
func (f *finder) under(name string) (paths []string) {
	if name = home(name); filepath.IsAbs(name) {
		return []string{name}
	}
	for _, dir := range f.dirs {
		paths = append(paths, dir+string(filepath.Separator)+name)
	}
	return paths
}

// enter notes a change of folder. The earlier ones stay, since it may fail or be undone.
func (f *finder) enter(names []string) {
	for _, name := range names {
		paths := f.under(name)
		for i, path := range paths {
			for _, dir := range []string{Real(filepath.Clean(path)), Real(path)} {
				if i == len(paths)-1 || exists(dir) { // The line may make the folder first.
					f.dirs = append(slices.DeleteFunc(f.dirs, func(d string) bool { return d == dir }), dir)
				}
			}
		}
		if len(f.dirs) > 64 {
			f.over, f.dirs = true, f.dirs[:1]
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
