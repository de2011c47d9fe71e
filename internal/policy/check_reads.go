package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// checkReads holds what an owner's expressions read against the actions that
// they are evaluated for. A read is a mistake only if it fails for all of them,
// since an expression may test action or has() first.
func (c *compiler) checkReads(owner any, actions []*Action) {
	for _, e := range c.expressions[owner] {
		for _, ref := range e.refs {
			if mistake := c.misread(e.node, ref.Path, actions); mistake != "" {
				e.node.ErrorAt(ref.Offset, "%s", mistake)
			}
		}
		c.checkMembership(e)
		c.checkColumns(e)
	}
}

func (c *compiler) misread(at *document.Node, path []string, actions []*Action) string {
	root, rest := path[0], path[1:]
	switch {
	case root == "data":
		return c.misreadData(rest)
	case root == "run" && len(rest) > 1 && (rest[0] == "did" || rest[0] == "results"):
		if isGlob(rest[1]) {
			return fmt.Sprintf("run.%s needs one action, not a glob; name it, or join several with ||", rest[0])
		}
		if _, err := c.Action(rest[1]); err != nil {
			return c.unknownAction(rest[1])
		}
	case len(actions) == 0:
	case root == "amount", root == "target":
		if ok, doubt := c.supplied(root, actions); doubt != "" {
			c.warnf(at, "%s", doubt)
		} else if !ok {
			return fmt.Sprintf("%s %s; add %[2]q to the action, or read an argument, as in args.%[2]s", noneOf(actions, "declares"), root)
		}
	case len(rest) == 0:
	case root == "args":
		return c.misreadArgument(at, rest, actions)
	case root == "facts":
		return misreadFact(rest, actions)
	}
	return ""
}

func (c *compiler) misreadArgument(at *document.Node, path []string, actions []*Action) string {
	var worst *gap
	var lacking []*Action
	for _, a := range actions {
		if a.Args == nil {
			continue
		}
		g := a.Args.lacks(path)
		if g == nil {
			return ""
		}
		lacking = append(lacking, a)
		if worst == nil || len(g.path) > len(worst.path) {
			worst = g
		} else if len(g.path) == len(worst.path) {
			worst.known = append(worst.known, g.known...)
		}
	}
	switch {
	case worst == nil:
	case len(lacking) == len(actions):
		return worst.describe(actions...)
	case document.Suggest(worst.path[len(worst.path)-1], worst.known) != "":
		// An action with no schema may have it, but a slip is likelier.
		c.warnf(at, "%s", worst.describe(lacking[0]))
	}
	return ""
}

func misreadFact(path []string, actions []*Action) string {
	var known []string
	mistake := ""
	fields := []string{"args", "at", "outcome"}
	for _, a := range actions {
		for _, f := range a.Facts {
			switch {
			case f.Name != path[0]:
				known = append(known, f.Name)
			case f.Source == FromLast && len(path) > 1 && !slices.Contains(fields, path[1]):
				mistake = fmt.Sprintf("a last fact has no field %q%s", path[1], document.Hint(path[1], fields))
			default:
				return ""
			}
		}
	}
	if mistake != "" {
		return mistake
	}
	return fmt.Sprintf("%s fact %q%s", noneOf(actions, "has"), path[0], hint(path[0], known, `declare it under the action's "facts"`))
}

func (c *compiler) misreadData(path []string) string {
	table := c.Data
	for i, name := range path {
		value, ok := table[name]
		if !ok {
			return fmt.Sprintf("unknown data %q%s", strings.Join(path[:i+1], "."), hint(name, slices.Collect(maps.Keys(table)), `declare it under "data"`))
		}
		if table, ok = value.(map[string]any); !ok {
			break
		}
	}
	return ""
}

func (c *compiler) checkFact(f *Fact) {
	n := c.nodes[f]
	at := n.Get(string(f.Source))
	if f.Source != FromCall && f.Source != FromLast || at.Failed() {
		return
	}
	source, err := c.Action(f.Action)
	switch {
	case isGlob(f.Action):
		at.Errorf("a fact needs one action, not a glob; name it")
	case err != nil:
		at.Errorf("%s", c.unknownAction(f.Action))
	case f.Source == FromLast:
		if ok, _ := c.supplied("target", []*Action{source}); !ok {
			n.Get("target").Key().Errorf(`%s declares no target, so nothing would ever match; add "target" to it, or remove this`, f.Action)
		}
	case source.Effect != Read && source.Effect != "":
		at.Errorf("a fact is fetched before any decision, so it must come from a read, and the effect of %s is %s; name a read action", f.Action, source.Effect)
	default:
		checkGiven(n, at, n.Get("args"), source)
	}
}

// checkGiven holds the arguments that a fact or a trigger gives to the schema of the
// action that it names at a place.
func checkGiven(owner, at, args *document.Node, a *Action) {
	if a.Args == nil {
		return
	}
	for _, e := range args.Entries() {
		if g := a.Args.lacks([]string{e.Name}); g != nil {
			e.Key.Errorf("%s", g.describe(a))
		}
	}
	for _, name := range a.Args.compiled.Required {
		if args.Get(name) == nil && !owner.Failed() {
			at.Errorf(`%s needs the argument %q; add it under "args"`, at.Text(), name)
		}
	}
}
