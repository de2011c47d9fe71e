package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// Digest returns "sha256:" and the hex hash of every file's name and text.
func (s Source) Digest() string {
	var all []byte
	for _, files := range []map[string]string{s.Documents, s.Data} {
		all = fmt.Appendf(all, "%d\n", len(files))
		for _, name := range slices.Sorted(maps.Keys(files)) {
			all = fmt.Appendf(all, "%d:%s%d:%s", len(name), name, len(files[name]), files[name])
		}
	}
	sum := sha256.Sum256(all)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Load reads and compiles a policy file or folder. Mistakes in it are returned
// as document.Problems. Those, and the warnings, name files by way of path.
func Load(path string) (*Policy, error) {
	source, err := ReadSource(path)
	if err != nil {
		return nil, err
	}
	dir := path
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		dir = filepath.Dir(path)
	}
	p, err := Compile(source)
	if problems, ok := errors.AsType[document.Problems](err); ok {
		return nil, under(dir, problems)
	} else if err != nil {
		return nil, err
	}
	p.Warnings = under(dir, p.Warnings)
	return p, nil
}

func under(dir string, problems document.Problems) document.Problems {
	for i, p := range problems {
		problems[i].Pos.File = filepath.Join(dir, filepath.FromSlash(p.Pos.File))
	}
	return problems
}

// ReadSource reads a policy file, or the policy files directly in a folder, and
// the data files that they name. It leaves mistakes in their text to Compile.
func ReadSource(path string) (Source, error) {
	dir, names, err := listDocuments(path)
	if err != nil {
		return Source{}, err
	}
	s := Source{Documents: map[string]string{}}
	var problems document.Problems
	for _, name := range names {
		text, err := readText(filepath.Join(dir, name))
		if err != nil {
			problems = append(problems, document.Problem{Pos: document.Position{File: name}, Message: err.Error()})
			continue
		}
		s.Documents[name] = text
		problems = append(problems, s.readData(dir, name)...)
	}
	if problems != nil {
		return Source{}, under(dir, problems)
	}
	return s, nil
}

func (s *Source) readData(dir, name string) (problems document.Problems) {
	if !strings.Contains(s.Documents[name], "file") {
		return nil
	}
	root, _ := document.Parse(name, []byte(s.Documents[name])) // Compile reports what is wrong with it.
	for _, e := range root.Get("data").Entries() {
		file, at := dataFile(e.Value.Label("data %q", e.Name))
		if file == "" {
			continue
		}
		text, err := readText(filepath.Join(dir, filepath.FromSlash(file)))
		if err != nil {
			problems = append(problems, at.Problem("%s: %v", file, err))
			continue
		}
		if s.Data == nil {
			s.Data = map[string]string{}
		}
		s.Data[file] = text
	}
	return problems
}

// dataFile returns the path in {file: PATH}, or "" if it is a mistake. The node
// is nil for data that is written inline.
func dataFile(n *document.Node) (string, *document.Node) {
	at := n.Get("file")
	if at == nil || len(n.Entries()) > 1 && (at.Kind() != document.Scalar || !isDataFile(at.Text())) {
		return "", nil
	}
	n.Keys("file")
	file := path.Clean(strings.ReplaceAll(at.Text(), `\`, "/"))
	switch {
	case at.Failed():
	case path.IsAbs(file) || strings.Index(file, ":") == 1:
		at.Errorf("write the path relative to the policy, so that it is the same on every machine")
	case !isDataFile(file):
		at.Errorf("a data file must end in .csv, .tsv, .txt or .json; save it as CSV or JSON")
	default:
		return file, at
	}
	return "", at
}

func listDocuments(path string) (dir string, names []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", nil, fmt.Errorf("reading the policy: %w", err)
	}
	if !info.IsDir() {
		return filepath.Dir(path), []string{filepath.Base(path)}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", nil, fmt.Errorf("reading the policy: %w", err)
	}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		ext := filepath.Ext(name)
		stem := strings.TrimSuffix(name, ext)
		skip := entry.IsDir() || name[0] == '.' || stem == "runtimeos" || strings.HasSuffix(stem, "_test")
		if !skip && (ext == ".yaml" || ext == ".yml") {
			names = append(names, entry.Name())
		}
	}
	if names == nil {
		return "", nil, document.Problems{{Pos: document.Position{File: path}, Message: "this folder has no policy file; add one that ends in .yaml"}}
	}
	return path, names, nil
}

func readText(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("there is no such file; paths are relative to the policy")
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("this is not an ordinary file; name one")
	case info.Size() > document.MaxSize:
		return "", fmt.Errorf("the file is larger than %d MiB; split it, or fetch what a call needs as a fact", document.MaxSize>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return document.Text(data)
}
