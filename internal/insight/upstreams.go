package insight

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Upstream is an upstream's health, and the tools that it last offered.
type Upstream struct {
	Name string
	view.Health
	Tools []Tool // by name
}

// Tool is an offered action, as the policy sees it.
type Tool struct {
	Name, Description string
	// Effect is empty for a tool that is hidden: undeclared, or else Ambiguous.
	Effect    policy.Effect
	Ambiguous bool
	Held      bool     // it has changed
	Agents    []string // those whose boundary holds it
}

// Upstreams lists the upstreams by name.
func (in *Insight) Upstreams(who call.Caller) ([]Upstream, error) {
	if err := allow(who, "see the upstreams"); err != nil {
		return nil, err
	}
	s := in.store.Snapshot()
	tools, agents := map[string][]Tool{}, slices.Sorted(maps.Keys(s.Policy.Agents))
	for _, name := range slices.Sorted(maps.Keys(s.Tools)) {
		t := s.Tools[name]
		tools[t.Upstream] = append(tools[t.Upstream], describeTool(s.Policy, agents, t))
	}
	var all []Upstream
	for _, name := range slices.Sorted(maps.Keys(in.upstreams)) {
		u := Upstream{Name: name, Tools: tools[name]}
		if h, ok := in.upstreams[name].(healthy); ok {
			u.Health = h.Health()
		}
		all = append(all, u)
	}
	return all, nil
}

func describeTool(p *policy.Policy, agents []string, t *store.Tool) Tool {
	var definition struct{ Description string }
	_ = json.Unmarshal(t.Body.Definition, &definition) // A tool need not describe itself.
	tool := Tool{Name: t.Action, Held: t.Held, Description: call.Shorten(definition.Description, 160)}
	action, err := p.Action(t.Action)
	if err != nil {
		tool.Ambiguous = errors.Is(err, policy.ErrAmbiguous)
		return tool
	}
	tool.Effect = action.Effect
	for _, agent := range agents {
		if decision.Offered(p, agent, t.Action) {
			tool.Agents = append(tool.Agents, agent)
		}
	}
	return tool
}
