package decision

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Explanation is a decision with its working. It holds facts and data, so it is
// not for an agent.
type Explanation struct {
	Input  Input   `json:"input"`
	Result Result  `json:"result"`
	Checks []Check `json:"checks"` // in the order that they were made
}

// Kind says what a Check looked at, and so what its Name is.
type Kind string

// The kinds of check.
const (
	KindHalt        Kind = "halt"         // halts and revocations
	KindAction      Kind = "action"       // named by the action
	KindBoundary    Kind = "boundary"     // named by the agent or the delegation
	KindDelegation  Kind = "delegation"   // whether a link may exist; named by its id
	KindArgs        Kind = "args"         // the schema, and letter case
	KindPurpose     Kind = "purpose"      // named by the agent or the delegation
	KindExpiry      Kind = "expiry"       // likewise
	KindTarget      Kind = "target"       // likewise
	KindAmountLimit Kind = "amount_limit" // likewise, or by the person who delegated
	KindDuplicate   Kind = "duplicate"    // once keys and repeats
	KindValue       Kind = "value"        // named target, amount, currency or once key
	KindRisk        Kind = "risk"         // named by the action's risk
	KindSupervised  Kind = "supervised"   // named by the agent
	KindRule        Kind = "rule"         // named by its id
	KindLimit       Kind = "limit"        // named by its id
	KindGate        Kind = "gate"         // whether a gate that is needed exists
)

// Check is one thing that bore on a call, whether or not it held the call.
type Check struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name,omitempty"`
	// Verdict is what this check alone gives: Act if it found nothing.
	Verdict Verdict  `json:"verdict"`
	Reasons []Reason `json:"reasons,omitempty"`
	// Pos is zero for what is not in the policy, such as a halt or a delegation.
	Pos        document.Position `json:"pos,omitzero"`
	Expression string            `json:"expression,omitempty"`
	Unless     bool              `json:"unless,omitempty"` // the rule applies when Expression is false
	Values     []Value           `json:"values,omitempty"`
	Total      *Total            `json:"total,omitempty"` // of a limit
}

// Keyword returns the key that the check's expression stands under in the policy.
func (c Check) Keyword() string {
	switch {
	case c.Unless:
		return "unless"
	case c.Kind == KindRule:
		return "when"
	case c.Kind == KindLimit:
		return "per"
	}
	return c.Name
}

// Value is something that an expression reads.
type Value struct {
	Name string `json:"name"` // such as facts.order.total
	// Text is the value as JSON, cut short if it is long. It is "" for a value that
	// is absent, and for a question about the run that was never asked.
	Text string `json:"text"`
}

// Total is the sum that a limit did.
type Total struct {
	Key      string       `json:"key,omitempty"`
	Currency string       `json:"currency,omitempty"`
	Used     call.Decimal `json:"used"`
	Charge   call.Decimal `json:"charge"`
	Max      call.Decimal `json:"max"`
}

// Explain decides the call in an Input as Finish would, and shows its working.
// As in Finish, a call or app fact that is not given is absent. To explain a past
// decision, pass Recorded(in).
func Explain(p *policy.Policy, in Input, st State) (Explanation, error) {
	d := &Draft{p: p, sig: in.Signal, past: &in, offline: in.Offline, byName: findings{tracing: true}}
	d.begin()
	d.past, d.gap = nil, nil
	d.restore(in.Facts)
	j := d.judge(in.Now, st)
	if j.screen() {
		j.weigh()
	}
	in, r, err := j.conclude()
	if err != nil {
		return Explanation{}, err
	}
	return Explanation{Input: in, Result: r, Checks: j.checks}, nil
}

// explain closes a check that evaluated x.
func (j *judgement) explain(c Check, x expression) {
	if !j.tracing {
		return
	}
	if j.d.sig.Price != nil && (c.Kind == KindTarget || c.Kind == KindAmountLimit) {
		j.close(c) // The upstream gave the value, so there is no expression.
		return
	}
	c.Expression = x.Source()
	for _, ref := range x.Refs() {
		v := Value{Name: refName(ref.Path)}
		if slices.ContainsFunc(c.Values, func(seen Value) bool { return seen.Name == v.Name }) {
			continue
		}
		if value, ok := descend(j.visible(), ref.Path); ok {
			if text, err := call.Marshal(value); err == nil {
				v.Text = call.Shorten(string(text), maxTitle)
			}
		}
		c.Values = append(c.Values, v)
	}
	j.close(c)
}

func refName(path []string) string {
	if len(path) > 2 && path[0] == "run" && (path[1] == "did" || path[1] == "results") {
		return strings.Join(slices.Concat([]string{"run", path[1] + "(" + strconv.Quote(path[2]) + ")"}, path[3:]), ".")
	}
	return strings.Join(path, ".")
}

// visible returns all that expressions can read, with the run as far as it was asked.
func (j *judgement) visible() map[string]any {
	v, e := &j.vars, &j.state.evidence
	run := map[string]any{"did": anyValues(e.Did), "results": anyValues(e.Results)}
	all := map[string]any{
		"action": v.Action, "args": v.Args, rootCurrency: v.Currency, "purpose": v.Purpose,
		"paths": append([]string{}, v.Paths...), "now": v.Now.In(j.d.p.Location).Format(time.RFC3339Nano),
		"agent":     map[string]any{"id": v.Agent.ID, "roles": append([]string{}, v.Agent.Roles...)},
		"principal": map[string]any{"id": v.Principal.ID, "roles": append([]string{}, v.Principal.Roles...)},
		rootFacts:   copyOf(v.Facts), "data": v.Data, "run": run,
	}
	putKnown(run, "task", e.Task)
	putKnown(run, "cwd", e.Cwd)
	putKnown(run, "tainted", e.Tainted)
	putKnown(all, rootTarget, v.Target)
	if v.Amount != nil {
		all[rootAmount] = json.Number(v.Amount.String())
	}
	if e.Trusted != nil {
		all["trusted"] = e.Trusted
	}
	return all
}

func putKnown[T any](m map[string]any, name string, v *T) {
	if v != nil {
		m[name] = *v
	}
}

func anyValues[V any](m map[string]V) map[string]any {
	out := make(map[string]any, len(m))
	for key, v := range m {
		out[key] = v
	}
	return out
}

// descend follows a path through objects.
func descend(v any, path []string) (any, bool) {
	for _, name := range path {
		parent, _ := v.(map[string]any)
		var ok bool
		if v, ok = parent[name]; !ok {
			return nil, false
		}
	}
	return v, true
}
