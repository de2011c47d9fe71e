package config

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/runtime-os/runtimeos/internal/document"
)

func compileSchema(t *testing.T, fragment string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../schemas/config.schema.json" + fragment)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func readDocs(t *testing.T) string {
	t.Helper()
	docs, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(docs)
}

func TestSchemaAndDocsHaveTheReadersKeys(t *testing.T) {
	docs := readDocs(t)
	for fragment, want := range map[string][]string{"": fileKeys, "#/definitions/upstream": slices.Compact(slices.Sorted(slices.Values(slices.Concat(commonKeys, mcpKeys, openAPIKeys, modelKeys, peerKeys))))} {
		got := slices.Sorted(maps.Keys(compileSchema(t, fragment).Properties))
		if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("the schema has %v, and the reader %v", got, want)
		}
		for _, key := range want {
			if !strings.Contains(docs, "| `"+key+"` |") {
				t.Errorf("the docs have no row for %s", key)
			}
		}
	}
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "x")
	t.Setenv("WAIT", "5s")
	valid := map[string]bool{
		``: true, `upstreams:`: true, `listen: ":80"`: true, `hold: 0`: true, `hold: 1 minute`: true, `hold: ${WAIT}`: true,
		`listen: 7400`: false, `listen: "http://x:80"`: false, `url: x.example`: false, `url: "https://x.example?a"`: false,
		`hold: 3`: false, `store: "postgres://db"`: true, `store: "mysql://db"`: false, `store: ""`: false, `keys:`: false, `tls: {}`: false, `upstreams: [a]`: false,
		`upstreams: {a b: {command: x}}`: false,
	}
	for upstream, ok := range map[string]bool{
		`command: x, args: [1, true, a], env: {A: 1}, cwd: w, timeout: 5m, prefix: a_`: true,
		`url: "http://x", headers: {X-A: 1}`:                                           true,

		`type: mcp, command: x`: true, `type: stdio, command: x`: true, `type: http, url: "http://x"`: true, `type: streamable-http, url: "http://x"`: true,
		``: false, `command: x, url: "http://x"`: false, `type: http, command: x`: false, `type: stdio, url: "http://x"`: false,
		`type: openapi, url: "http://x"`: false, `command: x, headers: {}`: false, `url: "http://x", cwd: w`: false, `url: "ftp://x"`: false,
		`command: x, args: a`: false, `command: x, env: {A: [b]}`: false, `command: x, timeout: 0`: false, `command: x, prefix: "a b"`: false,
		`url: "http://x", headers: {"a b": c}`: false, `command: x, more: 1`: false,
		`type: memory, prefix: team_`: true, `type: memory, url: "http://x"`: false,
	} {
		valid["upstreams: {a: {"+upstream+"}}"] = ok
	}
	examples := regexp.MustCompile("(?s)```yaml(.*?)```").FindAllStringSubmatch(readDocs(t), -1)
	if len(examples) == 0 {
		t.Error("the docs have no example")
	}
	for _, example := range examples {
		valid[example[1]] = true
	}

	schema, path := compileSchema(t, ""), filepath.Join(t.TempDir(), "runtimeos.yaml")
	for text, want := range valid {
		root, err := document.Parse(path, []byte(text))
		if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, readErr := Load(path)
		if schemaErr := schema.Validate(root.JSON()); (readErr == nil) != want || (schemaErr == nil) != want {
			t.Errorf("%s\nwant valid = %v\nreader: %v\nschema: %v", text, want, readErr, schemaErr)
		}
	}
}
