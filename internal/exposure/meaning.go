package exposure

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// reader reads one policy's expressions, and keeps what is costly to work out.
type reader struct {
	p       *policy.Policy
	names   []name
	splits  map[*expr.Program]split
	digests map[string]string
	open    []string // the definitions that are being described
}

type split struct {
	operator string
	operands []*expr.Program
}

func newReader(p *policy.Policy, names []name) *reader {
	return &reader{p: p, names: names, splits: map[*expr.Program]split{}, digests: map[string]string{}}
}

func (r *reader) split(x *expr.Program) split {
	s, ok := r.splits[x]
	if !ok {
		s.operator, s.operands = x.Split()
		r.splits[x] = s
	}
	return s
}

func (r *reader) digest(key string, text func() string) string {
	if _, ok := r.digests[key]; !ok {
		r.digests[key] = hash(text())
	}
	return r.digests[key]
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// meaning returns text that is equal for two expressions, of any two policies in one
// time zone, only if they give the same value for the same call. It holds their
// form and the definitions of all that they read. The agent stands for the one
// that they read as agent, and is "" for the caller.
func (r *reader) meaning(a *policy.Action, x *expr.Program, agent string) string {
	if x == nil {
		return "none"
	}
	form := x.Form()
	if form == "amount" && a.HasAmount() {
		return r.definition(a, []string{"amount"}, agent)
	}
	return form + r.definitions(a, x.Refs(), agent)
}

func (r *reader) definitions(a *policy.Action, refs []expr.Ref, agent string) string {
	var text strings.Builder
	for _, ref := range refs {
		fmt.Fprintf(&text, " %q", r.definition(a, ref.Path, agent))
	}
	return text.String()
}

// definition returns what the policy says of the value at a path.
func (r *reader) definition(a *policy.Action, path []string, agent string) string {
	field := ""
	if len(path) > 1 {
		field = path[1]
	}
	switch root := path[0]; {
	case root == "agent":
		return agent
	case root == "amount":
		return r.defined(a, root, func() string { return r.meaning(a, a.Amount, "") })
	case root == "target":
		return r.defined(a, root, func() string { return r.meaning(a, a.Target, "") })
	case root == "currency" && a.Currency != nil:
		return r.defined(a, root, func() string { return a.Currency.Source() + r.definitions(a, a.Currency.Refs(), "") })
	case root == "facts":
		return r.defined(a, fmt.Sprintf("%q", path[:min(len(path), 2)]), func() string { return r.facts(a, path[1:]) })
	case root == "data":
		return r.digest(fmt.Sprintf("%q", path), func() string { return r.data(path[1:]) })
	case root == "principal" && field != "id":
		return r.digest("roles", r.roles)
	case root == "trusted", root == "run" && (field == "tainted" || field == "results"):
		return r.digest("trust", r.trust)
	}
	return ""
}

// defined describes one of an action's values. One that leads back to itself, as
// the target of a last fact may, ends there.
func (r *reader) defined(a *policy.Action, what string, text func() string) string {
	key := fmt.Sprintf("%q %s", a.Name, what)
	if i := slices.Index(r.open, key); i >= 0 {
		return fmt.Sprint("@", len(r.open)-i)
	}
	if defined, ok := r.digests[key]; ok && len(r.open) == 0 {
		return defined
	}
	r.open = append(r.open, key)
	defined := text()
	if r.open = r.open[:len(r.open)-1]; len(r.open) == 0 {
		r.digests[key] = defined
	}
	return defined
}

// facts describes the fact that a path names, or all of them. Only an app knows a
// fact by its name, so any other may be renamed.
func (r *reader) facts(a *policy.Action, path []string) string {
	var all []string
	for _, f := range a.Facts {
		if len(path) > 0 && f.Name != path[0] {
			continue
		}
		parts := []string{string(f.Source), f.Action, r.meaning(a, f.Target, "")}
		if len(path) == 0 || f.Source == policy.FromApp {
			parts = append(parts, f.Name)
		}
		if f.Source == policy.FromEvent {
			parts = append(parts, f.Event, r.meaning(a, f.Subject, ""), f.MaxAge.String())
		}
		for _, arg := range slices.Sorted(maps.Keys(f.Args)) {
			parts = append(parts, arg, r.meaning(a, f.Args[arg], ""))
		}
		if past, err := r.p.Action(f.Action); err == nil && f.Source == policy.FromLast && f.Target != nil {
			parts = append(parts, r.definition(past, []string{"target"}, ""))
		}
		all = append(all, fmt.Sprintf("%q", parts))
	}
	slices.Sort(all)
	return hash(strings.Join(all, "\n"))
}

func (r *reader) data(path []string) string {
	var value any = r.p.Data
	for _, key := range path {
		fields, isMap := value.(map[string]any)
		if !isMap {
			break
		}
		var present bool
		if value, present = fields[key]; !present {
			return "absent"
		}
	}
	return string(call.Canonical(value))
}

func (r *reader) roles() string {
	var text strings.Builder
	for _, id := range slices.Sorted(maps.Keys(r.p.People)) {
		if roles := r.p.Roles(id); len(roles) > 0 {
			fmt.Fprintf(&text, "%q %q\n", id, slices.Sorted(slices.Values(roles)))
		}
	}
	return text.String()
}

// trust describes what the result of each action gives to a run.
func (r *reader) trust() string {
	var text strings.Builder
	for _, n := range r.names {
		if a, err := r.p.Action(n.text); err == nil && (a.Trusted.All || len(a.Trusted.Fields)+len(a.Mask) > 0) {
			fmt.Fprintf(&text, "%q %t %q %q\n", n.text, a.Trusted.All, slices.Sorted(slices.Values(a.Trusted.Fields)), slices.Sorted(slices.Values(a.Mask)))
		}
	}
	return text.String()
}

// key is meaning for an expression that is read as a key, as a target is.
func (g *grant) key(x *expr.Program, agent string) string {
	if x != nil && x.Form() == "target" && g.action.Target != nil {
		x, agent = g.action.Target, ""
	}
	return g.meaning(g.action, x, agent)
}

// subjects returns the meanings of the variable target or currency, and of the
// expression that defines it. Where that is text, the two are equal.
func (g *grant) subjects(variable string) []string {
	subjects := []string{variable + g.definitions(g.action, []expr.Ref{{Path: []string{variable}}}, "")}
	defined := g.action.Target
	if variable == "currency" {
		if defined = nil; g.action.Currency != nil {
			defined = g.action.Currency.Sole()
		}
	}
	if defined != nil {
		subjects = append(subjects, g.meaning(g.action, defined, ""))
	}
	return subjects
}

// known is what is certain of a call before it is made.
type known struct {
	*grant
	agent    string
	currency string  // OtherCurrency if it is not known
	target   *string // nil if it is not known
}

// vars returns the values to evaluate x with, or nil if it reads anything else.
func (k known) vars(x *expr.Program) *expr.Vars {
	for _, ref := range x.Refs() {
		switch root := ref.Path[0]; {
		case root == "data", root == "agent":
		case root == "action" && k.name.exact:
		case root == "currency" && k.currency != OtherCurrency:
		case root == "target" && k.target != nil:
		default:
			return nil
		}
	}
	return &expr.Vars{Action: k.name.text, Agent: expr.Party{ID: k.agent}, Currency: k.currency, Target: k.target, Data: k.p.Data}
}

func (k known) number(x *expr.Program) (call.Decimal, bool) {
	vars := k.vars(x)
	if vars == nil {
		return call.Decimal{}, false
	}
	n, err := x.Decimal(vars)
	return n, err == nil
}

func (k known) text(x *expr.Program) (string, bool) {
	vars := k.vars(x)
	if vars == nil {
		return "", false
	}
	text, err := x.Key(vars)
	return text, err == nil
}
