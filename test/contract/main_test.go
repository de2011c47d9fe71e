// Package contract_test spells out the public names that are fixed for ever, and tries
// each on the real binary. It reads replies as plain JSON, so that renaming a field
// in the product's own types fails here.
package contract_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

type object = runtimetest.Object

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func serve(t *testing.T) *runtimetest.Process {
	t.Helper()
	// The served policy lacks the trigger that starts a run, which fails doctor without an agent's file.
	whole := read(t, "policy.yaml")
	served := regexp.MustCompile(`.*run: \{task.*\n`).ReplaceAllString(whole, "")
	return runtimetest.Serve(t, runtimetest.Options{Policy: served, Files: map[string]string{
		"whole.yaml": whole, "prices.csv": read(t, "prices.csv"), "cases.yaml": read(t, "cases.yaml"),
	}})
}

// at follows a path such as gates.name, through the first item of each list.
func at(value any, path string) (any, bool) {
	for name := range strings.SplitSeq(path, ".") {
		if list, ok := value.([]any); ok && len(list) > 0 {
			value = list[0]
		}
		fields, _ := value.(object)
		if value = fields[name]; value == nil {
			return nil, false
		}
	}
	return value, true
}

func text(value any, path string) string {
	found, _ := at(value, path)
	s, _ := found.(string)
	return s
}

func has(t *testing.T, value any, paths string) {
	t.Helper()
	for path := range strings.FieldsSeq(paths) {
		if _, ok := at(value, path); !ok {
			t.Errorf("there is no %s in %v", path, value)
		}
	}
}

func TestTheConfigurationsKeys(t *testing.T) {
	if _, err := config.Load("testdata/runtimeos.yaml"); err == nil || !strings.Contains(err.Error(), "SHOP_TOKEN") {
		t.Errorf("a name that is not set gives %v", err)
	}
	t.Setenv("SHOP_TOKEN", "secret")
	if c, err := config.Load("testdata/runtimeos.yaml"); err != nil || len(c.Upstreams) != 8 {
		t.Errorf("got %+v and %v", c, err)
	}
}
