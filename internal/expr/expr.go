// Package expr compiles and evaluates a policy's expressions and templates.
//
// The language is CEL, parsed and run by cel-go. Its operators and functions
// are replaced where a policy needs more: numbers are exact, comparing unlike
// types is an error, work is metered, and no error holds a value.
package expr

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A policy's zone must load on a machine with no zone files.

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Vars are what an expression can read. Reading a nil Target or Amount, or a
// fact that is not in Facts, is an error. Maps hold JSON values.
type Vars struct {
	Action            string
	Args              map[string]any
	Target            *string
	Amount            *call.Decimal
	Currency, Purpose string
	Paths             []string
	Now               time.Time
	Agent, Principal  Party
	Facts, Data       map[string]any
	Run               Run
	Event             map[string]any // empty unless a trigger made the call
	Offline           time.Duration  // site.offline
}

// Party is an agent, or the person that it acts for.
type Party struct {
	ID    string
	Roles []string
}

// Run answers questions about the call's run, and is asked only what an
// evaluation reaches. Its error ends the evaluation, whose error wraps it.
type Run interface {
	Task() (string, error)
	Cwd() (string, error)
	Tainted() (bool, error)
	// Trusted reports whether the run holds a key of package provenance.
	Trusted(key string) (bool, error)
	Did(action string) (bool, error)
	// Results returns a JSON array of {args, result, at}.
	Results(action string) (json.RawMessage, error)
}

// Env compiles expressions for one time zone. It and all that it compiles are
// safe for concurrent use.
type Env struct {
	cel *cel.Env
	loc *time.Location
}

const maxSource = 20000 // characters in an expression

var celEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(), ext.Strings(), ext.Lists(), ext.Bindings(), ext.TwoVarComprehensions(),
		cel.EnableMacroCallTracking(), cel.ParserExpressionSizeLimit(maxSource),
	)
})

// NewEnv returns an Env whose time functions default to loc, or to UTC if it is nil.
func NewEnv(loc *time.Location) (*Env, error) {
	base, err := celEnv()
	if err != nil {
		return nil, fmt.Errorf("setting up CEL: %w", err)
	}
	if loc == nil {
		loc = time.UTC
	}
	return &Env{cel: base, loc: loc}, nil
}

// Ref is a read that is known without evaluating, such as ["args", "amount"],
// ["run", "did", "get_order"], ["now"] or ["trusted"]. Path stops before a list
// index or a computed key.
type Ref struct {
	Path   []string
	Offset int // in runes, where the read starts
}

// outline is what is known of a Program or a Template without evaluating it.
type outline struct {
	source string
	refs   []Ref
}

// Source returns the text that was compiled.
func (o *outline) Source() string { return o.source }

// Refs returns every read, in the order of the source. It is read-only.
func (o *outline) Refs() []Ref { return o.refs }

// Reads reports whether any read starts at root, such as "facts".
func (o *outline) Reads(root string) bool {
	return slices.ContainsFunc(o.refs, func(r Ref) bool { return r.Path[0] == root })
}

// Stateful reports whether the value depends on the time, the run or the site.
func (o *outline) Stateful() bool {
	return o.Reads("now") || o.Reads("run") || o.Reads("trusted") || o.Reads("site")
}

// Program is a compiled expression.
type Program struct {
	outline
	loc  *time.Location
	plan cel.Program
	root *site
}

// Bool evaluates a condition. Any value but true or false is an error.
func (p *Program) Bool(vars *Vars) (bool, error) {
	v, err := p.eval(vars, func(_ *evaluation, v ref.Val) ref.Val { return p.root.expect(v, kindBool) })
	return v == types.True, err
}

// Decimal evaluates a number. Any other value, text included, is an error.
func (p *Program) Decimal(vars *Vars) (call.Decimal, error) {
	v, err := p.eval(vars, func(_ *evaluation, v ref.Val) ref.Val { return p.root.expect(v, kindNumber) })
	if err != nil {
		return call.Decimal{}, err
	}
	return call.FromAPD(exact(v)), nil
}

// Key evaluates to text that is equal for equal values: a scalar's own text, or
// the canonical JSON of a list or a map. Null is an error.
func (p *Program) Key(vars *Vars) (string, error) {
	// Roles are no part of who someone is, so a change of them must not start a new total.
	switch strings.TrimSpace(p.Source()) {
	case "principal":
		return vars.Principal.ID, nil
	case "agent":
		return vars.Agent.ID, nil
	}
	v, err := p.eval(vars, func(e *evaluation, v ref.Val) ref.Val {
		if kindOf(v) == kindNull {
			return p.root.fail("%s is null", p.root)
		}
		return e.text(p.root, v)
	})
	text, _ := v.(types.String)
	return string(text), err
}

// JSON evaluates to a JSON value. Timestamps and durations become text.
func (p *Program) JSON(vars *Vars) (any, error) {
	var out any
	_, err := p.eval(vars, func(e *evaluation, v ref.Val) (failed ref.Val) {
		out, failed = e.toJSON(p.root, v)
		return failed
	})
	return out, err
}

// Constant returns the JSON value of an expression that reads nothing.
func (p *Program) Constant() (value any, ok bool) {
	if len(p.refs) > 0 {
		return nil, false
	}
	value, err := p.JSON(&Vars{})
	return value, err == nil
}
