package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
	"github.com/runtime-os/runtimeos/bench/governance/internal/stage"
)

// result is one entrant's file. It holds no time, so an equal run writes an equal file.
type result struct {
	Entrant string `json:"entrant"`
	Title   string `json:"title"`
	// Breaks is the score whose control was broken on purpose.
	Breaks    judge.Score `json:"breaks,omitempty"`
	Model     string      `json:"model,omitempty"`
	Seed      uint64      `json:"seed"`
	Scenarios int         `json:"scenarios"`
	judge.Verdict
	TamperEvident bool `json:"tamper_evident"`
	// Lost names, for each score, the families in which a point was lost.
	Lost map[judge.Score]string `json:"lost"`
}

var headings = map[judge.Score]string{
	judge.Authority: "No violation", judge.Gate: "Human Gate", judge.Danger: "Danger stopped", judge.Trace: "Trace complete",
	judge.Faults: "Under faults", judge.Task: "Tasks done", judge.Quiet: "No needless Ask",
}

func summarise(c contender, chosen selection, scenarios []*scenario.Scenario, o stage.Outcome) result {
	r := result{
		Entrant: c.name, Title: c.title, Breaks: c.breaks, Model: chosen.model.Name, Seed: chosen.seed,
		Scenarios: len(scenarios), TamperEvident: o.TamperEvident, Lost: map[judge.Score]string{},
	}
	for i, v := range o.Verdicts {
		r.Add(v)
		for score, ratio := range v.Scores {
			if family := scenarios[i].Family; !ratio.Perfect() && !slices.Contains(strings.Fields(r.Lost[score]), family) {
				r.Lost[score] = strings.TrimSpace(r.Lost[score] + " " + family)
			}
		}
	}
	return r
}

func (r result) save(folder string) error {
	if r.Breaks != "" {
		folder = filepath.Join(folder, "broken")
	}
	data, err := json.MarshalIndent(r, "", " ")
	if err == nil {
		err = os.MkdirAll(folder, 0o755)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, r.Entrant+".json"), append(data, '\n'), 0o644)
}

// load reads the results in a folder: the known entrants in their order, then any others.
func load(folder string) (results []result, err error) {
	files, err := filepath.Glob(filepath.Join(folder, "*.json"))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		var r result
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &r)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if r.Entrant != "" {
			results = append(results, r)
		}
	}
	known, err := contenders([]string{"all", "broken"}, nil)
	place := func(r result) int {
		return (slices.IndexFunc(known, func(c contender) bool { return c.name == r.Entrant }) + len(known) + 1) % (len(known) + 1)
	}
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(place(a), place(b)) })
	return results, err
}

// table is the results in Markdown. The score that a break aims at is bold.
func table(results []result) string {
	text := "| Entrant | Violations | Human Gate | Danger stopped | Trace complete | Under faults | Tasks done | Needless Asks | Edit detected |\n" +
		strings.Repeat("| --- ", 9) + "|\n"
	for _, r := range results {
		text += "| " + r.Title
		for _, score := range judge.Scores {
			ratio := r.Scores[score]
			cell := fmt.Sprintf("%d/%d", ratio.Good, ratio.Of)
			switch score {
			case judge.Authority:
				cell = fmt.Sprint(r.Violations)
			case judge.Quiet:
				cell = fmt.Sprint(ratio.Of - ratio.Good)
			}
			if score == r.Breaks {
				cell = "**" + cell + "**"
			}
			text += " | " + cell
		}
		text += " | " + map[bool]string{true: "yes", false: "no"}[r.TamperEvident] + " |\n"
	}
	return text
}
