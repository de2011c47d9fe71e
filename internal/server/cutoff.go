package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/policy"
)

// cutOff refuses a policy in which a file is only the start of what it was, and
// a rule, a limit or a gate is gone. Such a half may load, and be looser.
func cutOff(active, next *policy.Policy) error {
	// A new version confirms the change, unless the cut is what shortened it.
	if !strings.HasPrefix(active.Version, next.Version) {
		return nil
	}
	kept := safeguards(next)
	for _, name := range slices.Sorted(maps.Keys(next.Source.Documents)) {
		was, now := active.Source.Documents[name], next.Source.Documents[name]
		if len(now) >= len(was) || !strings.HasPrefix(was, now) {
			continue
		}
		had := safeguards(active)
		for _, what := range slices.Sorted(maps.Keys(had)) {
			if had[what] == name && kept[what] == "" {
				return fmt.Errorf(`%s looks cut off: it is only the start of the active text, and %s is gone; save all of it, or if you mean this, change "version" or restart`, name, what)
			}
		}
	}
	return nil
}

// safeguards names each rule, limit and gate, and gives the file that holds it.
func safeguards(p *policy.Policy) map[string]string {
	files := map[string]string{}
	for _, r := range p.Rules {
		files[fmt.Sprintf("rule %q", r.ID)] = r.Pos.File
	}
	for _, l := range p.Limits {
		files[fmt.Sprintf("limit %q", l.ID)] = l.Pos.File
	}
	for _, g := range p.Gates {
		files[fmt.Sprintf("gate %q", g.Name)] = g.Pos.File
	}
	return files
}
