package touch

import (
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/pattern"
)

const (
	maxLinks = 40
	// maxFolders bounds how many folders one "**" is followed into.
	maxFolders = 2000
)

// Real resolves an absolute path as the system would, even if its end, or the target
// of a link in it, does not exist yet.
func Real(path string) string {
	done, rest := split(path)
	for links := 0; len(rest) > 0; {
		next := filepath.Join(done, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		// Links under /proc and /dev would lead to the hook's own files, not the agent's.
		if err != nil || links == maxLinks || strings.HasPrefix(next, "/proc/") || strings.HasPrefix(next, "/dev/") && !strings.HasPrefix(next, "/dev/shm/") {
			done = next
			continue
		}
		links++
		root, parts := split(target)
		if rest = append(parts, rest...); filepath.IsAbs(target) {
			done = root
		}
	}
	return done
}

func split(path string) (root string, parts []string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), strings.FieldsFunc(path[len(volume):], func(r rune) bool { return r == '/' || r == filepath.Separator })
}

// home expands ~ and ~name.
func home(name string) string {
	who, rest, _ := strings.Cut(name, "/")
	switch {
	case who == "~":
		if dir, err := os.UserHomeDir(); err == nil {
			return dir + "/" + rest
		}
	case strings.HasPrefix(who, "~"):
		if u, err := user.Lookup(who[1:]); err == nil {
			return u.HomeDir + "/" + rest
		}
	}
	return name
}

// glob lists the files that a pattern matches.
func (f *finder) glob(text string) {
	for _, path := range f.matches(text) {
		f.keep(path)
	}
}

func (f *finder) matches(text string) []string {
	if !pattern.HasMeta(text, 0) {
		return nil
	}
	text = home(text)
	root, parts := split(text)
	paths := f.dirs
	if filepath.IsAbs(text) {
		paths = []string{root}
	}
	for _, part := range parts {
		if paths = f.step(paths, part); len(paths) > maxPaths {
			f.over = true
			return nil
		}
	}
	return paths
}

// step returns what one segment of a pattern matches in each folder. As in a shell,
// a name that starts with a dot matches only a segment that does.
func (f *finder) step(dirs []string, part string) (found []string) {
	if part == "**" {
		found = append(found, dirs...)
		for i := 0; i < len(found) && i < maxFolders && len(found) < maxFolders; i++ {
			entries, _ := os.ReadDir(found[i]) // What cannot be read matches nothing.
			for _, e := range entries {
				if e.IsDir() && e.Name()[0] != '.' && e.Name() != "node_modules" {
					found = append(found, filepath.Join(found[i], e.Name()))
				}
			}
		}
		return found
	}
	var matcher *regexp.Regexp
	if source, err := pattern.Regexp(part, pattern.EntireString); err == nil && pattern.HasMeta(part, 0) {
		matcher, _ = regexp.Compile(source) // A bad pattern stands for itself.
	}
	for _, dir := range dirs {
		dir = strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator)
		if matcher == nil {
			if exists(dir + part) {
				found = append(found, dir+part)
			}
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if (f.dotglob || e.Name()[0] != '.' || part[0] == '.') && matcher.MatchString(e.Name()) {
				found = append(found, dir+e.Name())
			}
		}
	}
	return found
}
