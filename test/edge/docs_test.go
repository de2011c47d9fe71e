package edge_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestThePageOnSitesWorksAsWritten(t *testing.T) {
	t.Parallel()
	page := read(t, filepath.Join(needs.Root(t), "docs", "edge.md"))
	files := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1)
	var commands []string
	for _, m := range regexp.MustCompile(`(?m)^runtimeos (.*)$`).FindAllStringSubmatch(page, -1) {
		commands = append(commands, m[1])
	}
	run := func(at *runtimetest.Process, command string, words ...string) string {
		t.Helper()
		out := at.Run("", strings.Fields(command)...)
		for _, word := range words {
			if !strings.Contains(strings.Join(strings.Fields(out.Stdout), " "), word) {
				t.Errorf("%s does not say %q:\n%s", command, word, out.Stdout)
			}
		}
		if out.Code != 0 {
			t.Fatalf("%s: %+v", command, out)
		}
		return strings.TrimSpace(out.Stdout)
	}
	centre := runtimetest.Serve(t, runtimetest.Options{Policy: files[0][1]})
	run(centre, "sites", "plant: waiting")
	config := strings.NewReplacer("https://runtime.example.com", centre.URL, "${CENTRE_KEY}", run(centre, commands[0]), "${SITE_TOKEN}", run(centre, commands[1]))
	site := runtimetest.Serve(t, runtimetest.Options{Config: config.Replace(files[1][1]) + "  every: 100ms\n"})
	d := want(t, do(site.Agent("oven"), "set_temp", `{"celsius": 190}`), "act")
	run(site, "ledger receipt "+d.ID+" --out receipt.json")
	run(site, "ledger verify receipt.json")
	run(site, "sites", "changes: 60 of 100, 1 spent")
	run(site, "doctor", "accepts its token", "The lease of plant ends")
	run(centre, "doctor", "The lease of plant ends")

	site.Stop()
	run(centre, "halt --agent oven", "Not heard yet by plant")
	run(centre, "halt list", "Unheard by plant")
	run(centre, "sites", "Unheard hlt_")
	site.Restart()
	for _, command := range commands[2:] {
		run(centre, command)
	}
	runtimetest.Eventually(t, "the site has closed", func() bool { return strings.Contains(centre.Run("", "sites").Stdout, "plant: closed") })
}

func TestCheckWarnsOfALimitWithNoShare(t *testing.T) {
	for shares, warns := range map[string]bool{"{}": true, "{daily: 0}": false} {
		p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": strings.Replace(shops, "{daily: 200}", shares, 1)}})
		must(t, err)
		found := false
		for _, w := range p.Warnings {
			found = found || strings.Contains(w.Message, `no share of the limit "daily"`)
		}
		if found != warns {
			t.Errorf("with %s: %v", shares, p.Warnings)
		}
	}
}
