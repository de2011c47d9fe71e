// Package compat_test fails on a change that would break a program, or a file,
// that was written against a release.
package compat_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/runtimetest/released"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// apiBreaks asks oasdiff. Its warnings count too, but for a reply's new enum value.
func apiBreaks(t *testing.T) func(was, is []byte) []string {
	oasdiff := needs.Tool(t, "oasdiff", "bin/oasdiff")
	return func(was, is []byte) (breaks []string) {
		dir := t.TempDir()
		for name, data := range map[string][]byte{"was.json": was, "is.json": is} {
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		cmd := exec.Command(oasdiff, "changelog", "was.json", "is.json", "--format", "json", "--allow-external-refs=false")
		var stderr strings.Builder
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, err := cmd.Output()
		var changes []struct {
			ID, Text, Operation, Path string
			Level                     int
		}
		if err != nil || json.Unmarshal(out, &changes) != nil {
			t.Fatalf("oasdiff: %v\n%s%s", err, out, &stderr)
		}
		for _, c := range changes {
			const warning = 2
			lost := c.ID == "response-optional-property-removed" || strings.HasSuffix(c.ID, "default-value-changed")
			if lost || c.Level >= warning && c.ID != "response-property-enum-value-added" {
				breaks = append(breaks, c.Operation+" "+c.Path+": "+c.Text)
			}
		}
		return breaks
	}
}

// fileBreaks judges a file as a request: whatever was valid must stay valid.
func fileBreaks(t *testing.T) func(was, is []byte) []string {
	breaks := apiBreaks(t)
	asRequest := func(schema []byte) []byte {
		var file object
		if err := json.Unmarshal(bytes.ReplaceAll(schema, []byte("#/definitions/"), []byte("#/components/schemas/")), &file); err != nil {
			t.Fatal(err)
		}
		definitions, _ := file["definitions"].(object)
		delete(file, "definitions")
		delete(file, "$schema")
		return must(json.Marshal(object{
			"openapi": "3.1.0", "info": object{"title": "file", "version": "1"},
			"components": object{"schemas": definitions},
			"paths": object{"/file": object{"put": object{
				"requestBody": object{"content": object{"application/json": object{"schema": file}}},
				"responses":   object{"204": object{"description": "It loads."}},
			}}},
		}))
	}
	return func(was, is []byte) []string { return breaks(asRequest(was), asRequest(is)) }
}

func read(t *testing.T, path string) []byte {
	return must(os.ReadFile(filepath.Join(needs.Root(t), path)))
}

func TestReleasedAPIStillWorks(t *testing.T) {
	released.Check(t, "openapi.json", read(t, "docs/openapi.json"), apiBreaks(t))
}

func TestReleasedFilesStillLoad(t *testing.T) {
	names := map[string]bool{}
	for _, dir := range []string{"schemas", "test/compat/testdata"} {
		for _, path := range must(filepath.Glob(filepath.Join(needs.Root(t), dir, "*.schema.json"))) {
			names[filepath.Base(path)] = true
		}
	}
	for name := range names {
		t.Run(name, func(t *testing.T) { released.Check(t, name, read(t, "schemas/"+name), fileBreaks(t)) })
	}
}

// with returns a document that has a value at a path, or nothing there if the value is nil.
func with(document []byte, path string, value any) []byte {
	var root object
	_ = json.Unmarshal(document, &root)
	at, keys := root, strings.Fields(path)
	for _, key := range keys[:len(keys)-1] {
		at = at[key].(object)
	}
	if last := keys[len(keys)-1]; value == nil {
		delete(at, last)
	} else {
		at[last] = value
	}
	return must(json.Marshal(root))
}

func TestABrokenDocumentIsNoticed(t *testing.T) {
	const api, policy, config = "docs/openapi.json", "schemas/policy.schema.json", "schemas/config.schema.json"
	for _, c := range []struct {
		file, path string
		value      any
		breaks     bool
	}{
		{api, "components schemas Decision properties extra", object{"type": "string"}, false},
		{api, "components schemas Decision properties permit", nil, true},
		{api, "paths /v1/signals post", nil, true},
		{policy, "properties extra", object{"type": "string"}, false},
		{policy, "definitions action properties once", nil, true},
		{policy, "definitions rule properties then enum", []string{"stop"}, true},
		{policy, "properties timezone default", "Asia/Tokyo", true},
		{config, "required", []string{"listen"}, true},
		{config, "properties listen type", "integer", true},
	} {
		breaks := fileBreaks(t)
		if c.file == api {
			breaks = apiBreaks(t)
		}
		was := read(t, c.file)
		if found := breaks(was, with(was, c.path, c.value)); (len(found) > 0) != c.breaks {
			t.Errorf("%s, %s = %v: found %q", c.file, c.path, c.value, found)
		}
	}
}
