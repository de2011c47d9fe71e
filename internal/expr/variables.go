package expr

import (
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/provenance"
)

type variable struct {
	kind   kind
	read   func(*Vars) ref.Val
	fields map[string]kind // all that it has, where they are fixed
}

var partyFields = map[string]kind{"id": kindText, "roles": kindList}

var eventFields = map[string]kind{
	"id": kindText, "source": kindText, "type": kindText, "subject": kindText, "time": kindTime, "data": kindAny, "trigger": kindText,
}

var variables = map[string]variable{
	"action":    {kind: kindText, read: func(v *Vars) ref.Val { return types.String(v.Action) }},
	"args":      {kind: kindMap, read: func(v *Vars) ref.Val { return adapt(v.Args) }},
	"target":    {kind: kindText, read: readTarget},
	"amount":    {kind: kindNumber, read: readAmount},
	"currency":  {kind: kindText, read: func(v *Vars) ref.Val { return types.String(v.Currency) }},
	"purpose":   {kind: kindText, read: func(v *Vars) ref.Val { return types.String(v.Purpose) }},
	"paths":     {kind: kindList, read: func(v *Vars) ref.Val { return adapt(v.Paths) }},
	"now":       {kind: kindTime, read: readNow},
	"agent":     {kind: kindMap, read: func(v *Vars) ref.Val { return v.Agent.value() }, fields: partyFields},
	"principal": {kind: kindMap, read: func(v *Vars) ref.Val { return v.Principal.value() }, fields: partyFields},
	"facts":     {kind: kindMap, read: func(v *Vars) ref.Val { return adapt(v.Facts) }},
	"event":     {kind: kindMap, read: func(v *Vars) ref.Val { return adapt(v.Event) }, fields: eventFields},
	"site":      {kind: kindMap, read: readSite, fields: map[string]kind{"offline": kindDuration}},
	"data":      {kind: kindMap, read: func(v *Vars) ref.Val { return adapt(v.Data) }},
}

// typeNames are what type(x) can be compared with.
var typeNames = map[string]ref.Val{
	"bool": types.BoolType, "number": numberType, "string": types.StringType,
	"list": types.ListType, "map": types.MapType, "null_type": types.NullType,
}

var numberType = types.NewOpaqueType("number")

func absent(name string) ref.Val {
	return types.WrapErr(&failure{format: "%s is absent", args: []any{name}})
}

func readTarget(v *Vars) ref.Val {
	if v.Target == nil {
		return absent("target")
	}
	return types.String(*v.Target)
}

func readAmount(v *Vars) ref.Val {
	if v.Amount == nil {
		return absent("amount")
	}
	return number(v.Amount.APD())
}

func readNow(v *Vars) ref.Val {
	if v.Now.IsZero() {
		return absent("now")
	}
	return types.Timestamp{Time: v.Now.UTC()}
}

func readSite(v *Vars) ref.Val {
	return adapt(map[string]any{"offline": types.Duration{Duration: v.Offline}})
}

func (p Party) value() ref.Val { return adapt(map[string]any{"id": p.ID, "roles": p.Roles}) }

// ask puts a question to the run. With no answer there is no value at all.
func ask[T any](e *evaluation, s *site, question func(Run) (T, error)) T {
	if e.vars.Run == nil {
		e.abort(&failure{format: "%s cannot be read here, as there is no run", args: []any{s}})
	}
	e.charge(100) // It may be a query.
	answer, err := question(e.vars.Run)
	if err != nil {
		e.abort(&failure{format: "%s could not be read", args: []any{s}, cause: err})
	}
	return answer
}

func runField[T any](question func(Run) (T, error)) implementation {
	return func(e *evaluation, s *site, _ operands) ref.Val { return adapt(ask(e, s, question)) }
}

func runDid(e *evaluation, s *site, a operands) ref.Val {
	return types.Bool(ask(e, s, func(r Run) (bool, error) { return r.Did(str(a[0])) }))
}

func runResults(e *evaluation, s *site, a operands) ref.Val {
	action := str(a[0])
	if cached, ok := e.results[action]; ok {
		return cached
	}
	raw := ask(e, s, func(r Run) ([]byte, error) { return r.Results(action) })
	e.charge(len(raw) / bytesPerUnit)
	var parsed any
	if len(raw) > 0 {
		var err error
		if parsed, err = call.ParseResult(raw); err != nil {
			e.abort(&failure{format: "%s could not be read", args: []any{s}, cause: err})
		}
	}
	results, ok := parsed.([]any)
	if !ok && len(raw) > 0 {
		return s.fail("%s cannot be read: its results are more than 1,000 or 8 MiB, or one was erased", s)
	}
	for _, result := range results {
		fields, _ := result.(map[string]any)
		text, _ := fields["at"].(string)
		if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
			fields["at"] = types.Timestamp{Time: at.UTC()}
		}
	}
	if e.results == nil {
		e.results = map[string]ref.Val{}
	}
	e.results[action] = adapt(results)
	return e.results[action]
}

func trusted(e *evaluation, s *site, a operands) ref.Val {
	switch k := kindOf(a[0]); {
	case k == kindList:
		for item := range e.items(a[0]) {
			if v := trusted(e, s, operands{item}); v != types.True {
				return v
			}
		}
		return types.True
	case k == kindError:
		return a[0]
	case k&(kindKey|kindNull) == 0:
		return s.fail("%s: only text, numbers and lists of them can be trusted, not %s", s, k)
	}
	e.charge(8 * weight(a[0]))
	scalar, _ := e.toJSON(s, a[0])
	key := provenance.Key(scalar)
	return types.Bool(key != "" && ask(e, s, func(r Run) (bool, error) { return r.Trusted(key) }))
}
