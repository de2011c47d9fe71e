package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

const (
	maxFile = 128 << 20
	// maxExplained is the largest file whose mistake is found again by package document,
	// which is slower but names the fix.
	maxExplained = 1 << 20
	// maxHops ends a chain of $refs that leads back to itself.
	maxHops = 32
)

// object is a JSON object of a document, whose numbers keep their digits.
type object = map[string]any

func asObject(v any) object { o, _ := v.(object); return o }
func asList(v any) []any    { l, _ := v.([]any); return l }
func asText(v any) string   { s, _ := v.(string); return s }

// ref is the value of a $ref, with the file that it was found in.
type ref struct{ from, text string }

// files are a document and those that it refers to, each read once.
type files map[string]func() (any, error)

func (all files) read(path string) (any, error) {
	if all[path] == nil {
		root, err := readFile(path)
		markRefs(root, path)
		all[path] = func() (any, error) { return root, err }
	}
	return all[path]()
}

func readFile(path string) (any, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB; keep only the paths that agents need", path, maxFile>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := document.Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var asJSON error
	switch start := strings.TrimSpace(text); {
	case strings.HasPrefix(start, "<"):
		return nil, fmt.Errorf("%s is a web page or XML; save the OpenAPI document itself, as JSON or YAML", path)
	case strings.HasPrefix(start, "{"), strings.HasPrefix(start, "/"):
		var root any
		if root, asJSON = parseJSON([]byte(text)); asJSON == nil {
			return root, nil
		}
	}
	root, err := parseYAML(text)
	if err == nil {
		return root, nil
	}
	if asJSON == nil && errors.Is(err, errNotYAML) && len(data) <= maxExplained {
		if _, explained := document.Parse(path, data); explained != nil {
			return nil, explained
		}
	}
	return nil, fmt.Errorf("%s: %w", path, cmp.Or(asJSON, err))
}

func markRefs(v any, from string) {
	switch v := v.(type) {
	case object:
		for name, item := range v {
			if text, ok := item.(string); ok && name == "$ref" {
				v[name] = ref{from, text}
			} else {
				markRefs(item, from)
			}
		}
	case []any:
		for _, item := range v {
			markRefs(item, from)
		}
	}
}

// MarshalJSON writes a ref as it was read, for one that is only part of an example.
func (r ref) MarshalJSON() ([]byte, error) { return json.Marshal(r.text) }

// target returns what a $ref points at. It reads only local documents.
func (all files) target(r ref) (any, error) {
	fail := func(problem any) (any, error) {
		return nil, fmt.Errorf("$ref %q in %s: %v", call.Shorten(r.text, 200), filepath.Base(r.from), problem)
	}
	name, pointer, _ := strings.Cut(strings.ReplaceAll(r.text, `\`, "/"), "#")
	path := r.from
	if name != "" {
		if strings.Contains(name, ":") || strings.HasPrefix(name, "/") {
			return fail("nothing is fetched; save that file beside this one, and refer to it by a relative path")
		}
		if !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))) {
			return fail("only files that end in .json, .yaml or .yml are read")
		}
		path = filepath.Join(filepath.Dir(r.from), filepath.FromSlash(unescaped(name)))
	}
	v, err := all.read(path)
	if err != nil {
		return fail(err)
	}
	if pointer == "" {
		return v, nil
	}
	for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		step = strings.ReplaceAll(strings.ReplaceAll(unescaped(step), "~1", "/"), "~0", "~")
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(asList(v)) {
			v = asList(v)[i]
		} else if v = asObject(v)[step]; v == nil {
			return fail(fmt.Sprintf("there is no %q there", call.Shorten(step, 80)))
		}
	}
	return v, nil
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// follow returns the object that v is, or refers to.
func (all files) follow(v any) (object, error) {
	for range maxHops {
		r, ok := asObject(v)["$ref"].(ref)
		if !ok {
			return asObject(v), nil
		}
		var err error
		if v, err = all.target(r); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("a $ref leads back to itself")
}

// lineOf returns the line that holds a byte.
func lineOf(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n"))
}
