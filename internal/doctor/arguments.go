package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
)

// gap is a read of an argument that one tool's schema lacks.
type gap struct {
	tool           lifecycle.Tool
	reader         *policy.Reader
	missing, known []string
}

// checkArguments finds what `check` cannot, since only the upstream has the schema. A guarded
// read is a mistake only if none of its reader's tools has the argument, which takes a complete list.
func (e *exam) checkArguments(tools []lifecycle.Tool, complete bool) {
	var gaps []gap
	schemas := map[*policy.Reader][]*policy.Schema{}
	for _, tool := range tools {
		action, err := e.policy.Action(tool.Action)
		if err != nil || len(tool.Schema) == 0 {
			continue
		}
		schema, err := policy.CompileSchema(tool.Schema)
		if err != nil {
			if action.Args == nil {
				e.add("tools", Warn, fmt.Sprintf("The schema that %s gives %s cannot be read: %s", tool.Upstream, tool.Action, sentence(err)), "Give the action its own schema, under args in the policy.")
			}
			continue
		}
		for _, reader := range e.policy.Readers(tool.Action, action) {
			schemas[reader] = append(schemas[reader], schema)
			for _, path := range reader.Paths {
				if missing, known := schema.Lacks(path); missing != nil {
					gaps = append(gaps, gap{tool, reader, missing, known})
				}
			}
		}
	}
	byArgument := map[string][]gap{}
	for _, g := range gaps {
		elsewhere := !complete || slices.ContainsFunc(schemas[g.reader], func(s *policy.Schema) bool { return s.Declares(g.missing) })
		if !elsewhere || !g.reader.Guards(g.missing) {
			argument := strings.Join(g.missing, ".")
			byArgument[argument] = append(byArgument[argument], g)
		}
	}
	for _, argument := range slices.Sorted(maps.Keys(byArgument)) {
		e.reportArgument(argument, byArgument[argument])
	}
}

func (e *exam) reportArgument(argument string, gaps []gap) {
	var actions, known []string
	for _, g := range gaps {
		actions, known = append(actions, g.tool.Action), append(known, g.known...)
	}
	first, lack := gaps[0], "whose schemas have"
	if actions = slices.Compact(actions); len(actions) == 1 {
		lack = "and " + first.tool.Upstream + "'s schema has"
	}
	e.add("tools", Warn, fmt.Sprintf("The policy reads args.%s for %s, %s no such argument.", argument, prose.Some(actions), lack),
		cmp.Or(didYouMean(first.missing[len(first.missing)-1], known), "Correct the name, or narrow the rule to the actions that have it. A rule that cannot be evaluated applies."))
}
