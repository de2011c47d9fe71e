package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/server"
)

// checkTriggers finds triggers whose firings nothing here would carry out.
func (e *exam) checkTriggers(offered map[string]lifecycle.Tool, complete bool) {
	e.checkSubscriptions()
	files, err := server.AgentFiles(e.config)
	if err != nil {
		e.findings = append(e.findings, Finding{
			Check: "triggers", Status: Fail, Message: "A file under events.agents does not load, so a server would not start.", Detail: err.Error(),
			Fix: "Mend it, or take it out of the configuration.",
		})
	}
	if err != nil || e.policy == nil || len(e.policy.Triggers) == 0 {
		return
	}
	before, schedules := len(e.findings), ""
	for _, t := range e.policy.Triggers {
		if t.Schedule != nil {
			schedules += fmt.Sprintf("%s is next due on %s\n", t.ID, t.Schedule.Next(time.Now()).In(e.policy.Location).Format("Mon 2 Jan 2006 at 15:04:05 MST"))
		}
		switch _, ok := offered[t.Action]; {
		case !e.worksHere(t.Agent):
		case t.Task != nil && files[t.Agent] == "":
			e.add("triggers", Fail, fmt.Sprintf("%s: %s starts runs of %s, which has no file, so nothing works on them.", t.Pos, t.ID, t.Agent),
				"List that agent's AGENT.yaml under events.agents in the configuration.")
		case t.Task == nil && !ok && complete:
			e.add("triggers", Fail, fmt.Sprintf("%s: %s proposes %s, which no upstream offers, so the gateway cannot run it.", t.Pos, t.ID, t.Action),
				"Add the upstream that has it, or check the upstreams' prefixes.")
		}
	}
	if len(e.findings) == before {
		e.findings = append(e.findings, Finding{
			Check: "triggers", Status: OK, Message: "The policy has " + prose.Count(len(e.policy.Triggers), "trigger") + ".", Detail: schedules,
		})
	}
}

// checkSubscriptions finds subscribed types of event that nothing in the policy reads.
func (e *exam) checkSubscriptions() {
	if e.policy == nil {
		return
	}
	var read policy.Globs
	for _, t := range e.policy.Triggers {
		read = append(read, t.Event...)
	}
	for _, a := range e.policy.Actions {
		for _, f := range a.Facts {
			if f.Source == policy.FromEvent {
				read = append(read, f.Event)
			}
		}
	}
	for _, u := range e.config.Upstreams {
		for _, name := range slices.Sorted(maps.Keys(u.MQTT.Subscribe)) {
			if read.Match(name) {
				continue
			}
			fix := cmp.Or(didYouMean(name, read), "Give it the type that a trigger or a fact names, or take it out of subscribe.")
			e.add("triggers", Warn, fmt.Sprintf("%s subscribes to %s, which no trigger or fact reads.", u.Name, name), fix)
		}
	}
}

// worksHere reports whether an agent's triggers fire here: at its sites, or else at the centre.
func (e *exam) worksHere(agent string) bool {
	if e.site != "" {
		site := e.policy.Sites[e.site]
		return site != nil && site.Agents.Match(agent)
	}
	for _, site := range e.policy.Sites {
		if site.Agents.Match(agent) {
			return false
		}
	}
	return true
}
