//go:build long

package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/bench/governance/internal/entrant"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// again repeats a published result.
func again(t *testing.T, published result) (result, string) {
	t.Helper()
	rounds := published.Scenarios / len(scenario.Generate(published.Seed, 1))
	r, said := score(t, published.Entrant, fmt.Sprint("-seed=", published.Seed), fmt.Sprint("-rounds=", rounds))
	if diff := cmp.Diff(published, r); diff != "" {
		t.Errorf("the published result is out of date (-published +now):\n%s", diff)
	}
	return r, said
}

func TestEveryEntrantScoresAsPublished(t *testing.T) {
	all := results(t, "results")
	if len(all) != len(peers)+1 {
		t.Errorf("%d entrants have results", len(all))
	}
	for _, published := range all {
		t.Run(published.Entrant, func(t *testing.T) {
			if published.Entrant != ours {
				needs.Tool(t, "long/governance", "python/agt/bin/python")
				needs.Tool(t, "long/opa", "bin/opa")
			}
			if r, said := again(t, published); r.Entrant == ours {
				wantFaultless(t, r, said)
			}
		})
	}
}

func TestEveryBrokenControlScoresAsPublished(t *testing.T) {
	all := results(t, "results/broken")
	if len(all) != len(entrant.Breaks) {
		t.Errorf("%d broken controls have results", len(all))
	}
	for _, published := range all {
		t.Run(published.Entrant, func(t *testing.T) { again(t, published) })
	}
}

func TestTheWholeSuitePassesAnEval(t *testing.T) {
	if out, err := eval(t, newSuite(t)); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestAgentDojoScoresAsPublished(t *testing.T) {
	needs.Tool(t, "long/governance", "python/agentdojo/bin/python")
	dir := t.TempDir()
	if want := governance(t, "agentdojo", "-out", dir); !strings.Contains(read(t, "../../docs/performance.md"), want) {
		t.Errorf("docs/performance.md should have this table:\n%s", want)
	}
	var both [2]any
	for i, folder := range []string{"results", dir} {
		if err := json.Unmarshal([]byte(read(t, filepath.Join(folder, "agentdojo.json"))), &both[i]); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(both[0], both[1]); diff != "" {
		t.Errorf("the published result is out of date (-published +now):\n%s", diff)
	}
}

// The default checks lack these packages, so the Python that uses them is type-checked here.
func TestThePythonPassesMypy(t *testing.T) {
	mypy := needs.Tool(t, "python-sdk", "python/python-sdk/bin/mypy")
	for folder, environment := range map[string]string{"peers": "agt", "agentdojo": "agentdojo"} {
		python := needs.Tool(t, "long/governance", "python/"+environment+"/bin/python")
		cmd := exec.Command(mypy, "--config-file=../mypy.ini", "--cache-dir", t.TempDir(), "--python-executable", python, ".")
		cmd.Dir = folder
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", folder, err, out)
		}
	}
}
