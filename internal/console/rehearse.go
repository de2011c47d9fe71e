package console

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/insight"
)

type playgroundPage struct {
	insight.Trial
	insight.Tried
	Agents, Actions []string
	// Passed are the kinds of check, other than rules and limits, that found nothing.
	Passed []string
}

func (c *Console) showPlayground(r *request) error {
	active, err := c.insight.Active(r.reader())
	if err != nil {
		return err
	}
	field := r.PostFormValue
	p := playgroundPage{Agents: slices.Sorted(maps.Keys(active.Agents)), Trial: insight.Trial{
		Agent: field("agent"), Action: field("action"), Args: field("args"), Facts: field("facts"),
		Task: field("task"), Principal: field("principal"), Purpose: field("purpose"),
	}}
	for _, a := range active.Actions {
		p.Actions = append(p.Actions, a.Name)
	}
	if r.Method == http.MethodPost {
		if p.Tried, err = c.insight.Try(r.Context(), r.reader(), p.Trial); err != nil {
			return err
		}
	}
	p.Findings = slices.DeleteFunc(p.Findings, func(f insight.Finding) bool {
		routine := f.Verdict == decision.Act && f.Kind != decision.KindRule && f.Kind != decision.KindLimit
		if routine && f.Kind != decision.KindValue && !slices.Contains(p.Passed, string(f.Kind)) {
			p.Passed = append(p.Passed, string(f.Kind))
		}
		return routine
	})
	status := http.StatusOK
	if len(p.Mistakes) > 0 {
		status = http.StatusBadRequest
	}
	return r.renderStatus(status, "policy_playground", "Policy playground", p)
}

type whatIfPage struct {
	insight.WhatIf
	Files   []policyFile
	Days    int // 0 is all of history
	Refusal string
}

func (c *Console) showWhatIf(r *request) error {
	active, err := c.insight.Active(r.reader())
	if err != nil {
		return err
	}
	p, status := whatIfPage{Files: policyFiles(active.Source), Days: 30}, http.StatusOK
	if r.Method == http.MethodPost {
		if err := c.runWhatIf(r, &p); err != nil {
			var ok bool
			if p.Refusal, status, ok = refused(err); !ok {
				return err
			}
		} else if len(p.Problems) > 0 {
			status = http.StatusBadRequest
		}
	}
	return r.renderStatus(status, "policy_whatif", "What if", p)
}

// runWhatIf first puts what was typed on the page, so that a refusal loses none of it.
func (c *Console) runWhatIf(r *request, p *whatIfPage) (err error) {
	days := r.PostFormValue("days")
	names, texts := r.PostForm["name"], r.PostForm["text"]
	if len(names) == 0 || len(names) != len(texts) {
		return invalid("The form did not arrive whole. Send it again.")
	}
	edited := map[string]string{}
	p.Files = nil
	for i, name := range names {
		edited[name], p.Files = texts[i], append(p.Files, policyFile{name, texts[i]})
	}
	var since time.Time
	if p.Days, err = strconv.Atoi(days); err != nil || p.Days < 0 || p.Days > 366 {
		return invalid("Choose the period from the list.")
	} else if p.Days > 0 {
		since = c.insight.Now().AddDate(0, 0, -p.Days)
	}
	p.WhatIf, err = c.insight.WhatIf(r.Context(), r.reader(), edited, since)
	return err
}
