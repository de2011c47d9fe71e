package api_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// In the walk-through, a comment is what the line before it prints.
func TestTheWalkThroughInTheDocsWorks(t *testing.T) {
	shell := needs.Program(t, "sh")
	needs.Program(t, "curl")
	needs.Program(t, "jq")
	page, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks[block[1]] += block[2]
	}
	var printed string
	for line := range strings.Lines(blocks["sh"]) {
		if text, ok := strings.CutPrefix(line, "# "); ok {
			printed += text
		}
	}
	rt := runtimetest.Start(t, runtimetest.Options{Policy: blocks["yaml"]})
	cmd := child.Command(rt.Dir, shell, "-e", "-c", blocks["sh"])
	cmd.Env = append(cmd.Env, "RUNTIMEOS_URL="+rt.URL, "no_proxy=127.0.0.1")
	if out, err := cmd.CombinedOutput(); err != nil || printed == "" || string(out) != printed {
		t.Errorf("it ended with %v, and printed\n%s\nwant\n%s", err, out, printed)
	}
}
