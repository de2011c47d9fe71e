package expr

import (
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/cockroachdb/apd/v3"
)

// operands are a call's receiver and arguments. Those left out are nil.
type operands [4]ref.Val

// implementation is given operands of the kinds that its function declares.
type implementation func(e *evaluation, s *site, a operands) ref.Val

// function is an operator or a function of the language.
type function struct {
	impl           implementation // nil leaves the call to cel-go
	result         kind
	params         []kind // the receiver first
	required       int
	global, method bool
}

func global(result kind, impl implementation, params ...kind) *function {
	return &function{impl: impl, result: result, params: params, required: len(params), global: true}
}

func method(result kind, impl implementation, params ...kind) *function {
	return &function{impl: impl, result: result, params: params, required: len(params), method: true}
}

// optional lets a call leave out the last n parameters.
func (f *function) optional(n int) *function {
	f.required -= n
	return f
}

// either allows both f(x) and x.f().
func (f *function) either() *function {
	f.global, f.method = true, true
	return f
}

// apply checks the operands, and charges for reading them.
func (f *function) apply(e *evaluation, s *site, a operands) ref.Val {
	cost := 1
	for i, operand := range s.operands {
		if kindOf(a[i])&f.params[i] == 0 {
			return operand.expect(a[i], f.params[i])
		}
		cost += weight(a[i])
	}
	e.charge(cost)
	return f.impl(e, s, a)
}

// Operations that the compiler inserts.
var (
	presentFunction = global(kindBool, present, kindAny, kindText)
	loopFunction    = global(kindList|kindMap, loopOver, kindList|kindMap, kindNumber)
	insertFunction  = global(kindMap, insert, kindMap, kindKey|kindMap, kindAny)
	mapKeyFunction  = global(kindKey, mapKey, kindKey)
)

// checking returns a function that only makes sure of its operand's kind.
func checking(want kind) *function {
	return global(want, func(_ *evaluation, _ *site, a operands) ref.Val { return a[0] }, want)
}

// runFields and runMethods are the parts of run.
var (
	runFields = map[string]*function{
		"task":    global(kindText, runField(Run.Task), kindNull),
		"cwd":     global(kindText, runField(Run.Cwd), kindNull),
		"tainted": global(kindBool, runField(Run.Tainted), kindNull),
	}
	runMethods = map[string]*function{
		"did":     global(kindBool, runDid, kindText),
		"results": global(kindList, runResults, kindText),
	}
)

const kindArithmetic = kindNumber | kindDuration

// builtins are all that an expression can call. Whatever else cel-go knows is
// unknown here, since it would not be exact or metered.
var builtins = map[string]*function{
	operators.Add:           global(kindOrdered|kindList, add, kindAny, kindAny),
	operators.Subtract:      global(kindArithmetic|kindTime, subtract, kindAny, kindAny),
	operators.Multiply:      global(kindArithmetic, multiply, kindAny, kindAny),
	operators.Divide:        global(kindArithmetic, divide, kindAny, kindAny),
	operators.Modulo:        global(kindNumber, remainder, kindNumber, kindNumber),
	operators.Negate:        global(kindArithmetic, negate, kindArithmetic),
	operators.Equals:        global(kindBool, equals, kindAny, kindAny),
	operators.NotEquals:     global(kindBool, notEquals, kindAny, kindAny),
	operators.Less:          global(kindBool, ordering(func(c int) bool { return c < 0 }), kindAny, kindAny),
	operators.LessEquals:    global(kindBool, ordering(func(c int) bool { return c <= 0 }), kindAny, kindAny),
	operators.Greater:       global(kindBool, ordering(func(c int) bool { return c > 0 }), kindAny, kindAny),
	operators.GreaterEquals: global(kindBool, ordering(func(c int) bool { return c >= 0 }), kindAny, kindAny),
	operators.In:            global(kindBool, in, kindAny, kindList|kindMap),
	operators.LogicalNot:    global(kindBool, func(_ *evaluation, _ *site, a operands) ref.Val { return not(a[0]) }, kindBool),
	operators.LogicalAnd:    global(kindBool, nil, kindBool, kindBool),
	operators.LogicalOr:     global(kindBool, nil, kindBool, kindBool),
	operators.Conditional:   global(kindAny, nil, kindBool, kindAny, kindAny),
	operators.Index:         global(kindAny, index, kindAny, kindAny),
	operators.OptIndex:      global(kindOptional, optionalIndex, kindAny, kindAny),
	operators.OptSelect:     global(kindOptional, optionalIndex, kindAny, kindAny),

	"decimal":   global(kindNumber, toDecimal, kindNumber|kindText),
	"double":    global(kindNumber, toDecimal, kindNumber|kindText),
	"int":       global(kindNumber, toInt, kindNumber|kindText|kindTime),
	"string":    global(kindText, toText, kindAny&^kindNull),
	"bool":      global(kindBool, library("bool", nil), kindBool|kindText),
	"type":      global(kindType, typeOf, kindAny),
	"timestamp": global(kindTime, toTimestamp, kindText|kindNumber|kindTime),
	"duration":  global(kindDuration, toDuration, kindText|kindDuration),

	"abs":   global(kindNumber, absolute, kindNumber),
	"round": global(kindNumber, rounding(apd.RoundHalfEven), kindNumber, kindNumber).optional(1),
	"floor": global(kindNumber, rounding(apd.RoundFloor), kindNumber, kindNumber).optional(1),
	"ceil":  global(kindNumber, rounding(apd.RoundCeiling), kindNumber, kindNumber).optional(1),

	"size":        global(kindNumber, size, kindText|kindList|kindMap).either(),
	"contains":    predicate(strings.Contains),
	"startsWith":  predicate(strings.HasPrefix),
	"endsWith":    predicate(strings.HasSuffix),
	"matches":     method(kindBool, matches, kindText, kindText).either(),
	"lowerAscii":  method(kindText, library("lowerAscii", runesCost), kindText),
	"upperAscii":  method(kindText, library("upperAscii", runesCost), kindText),
	"trim":        method(kindText, library("trim", nil), kindText),
	"charAt":      method(kindText, library("charAt", runesCost), kindText, kindNumber),
	"substring":   method(kindText, library("substring", runesCost), kindText, kindNumber, kindNumber).optional(1),
	"indexOf":     method(kindNumber, library("indexOf", searchCost), kindText, kindText, kindNumber).optional(1),
	"lastIndexOf": method(kindNumber, library("lastIndexOf", searchCost), kindText, kindText, kindNumber).optional(1),
	"split":       method(kindList, library("split", splitCost), kindText, kindText, kindNumber).optional(1),
	"replace":     method(kindText, library("replace", replaceCost), kindText, kindText, kindText, kindNumber).optional(1),

	"sum":      method(kindArithmetic, sum, kindList).either(),
	"min":      extreme(slices.MinFunc[[]ref.Val]),
	"max":      extreme(slices.MaxFunc[[]ref.Val]),
	"join":     method(kindText, join, kindList, kindText).optional(1),
	"sort":     method(kindList, sortBy, kindList),
	"distinct": method(kindList, distinct, kindList),
	"flatten":  method(kindList, flatten, kindList),
	"reverse":  method(kindList|kindText, library("reverse", lengthCost), kindList|kindText),
	"slice":    method(kindList, library("slice", lengthCost), kindList, kindNumber, kindNumber),
	"first":    end(func(int) int { return 0 }),
	"last":     end(func(size int) int { return size - 1 }),
	"hasAny":   method(kindBool, hasAny, kindList, kindList),
	"hasAll":   method(kindBool, hasAll, kindList, kindList),
	"hasOnly":  method(kindBool, hasOnly, kindList, kindList),
	// The sortBy macro expands to this.
	"@sortByAssociatedKeys": method(kindList, sortBy, kindList, kindList),

	"orValue":       method(kindAny, nil, kindOptional, kindAny),
	"or":            method(kindOptional, nil, kindOptional, kindOptional),
	"hasValue":      method(kindBool, library("hasValue", nil), kindOptional),
	"value":         method(kindAny, optionalValue, kindOptional),
	"optional.of":   global(kindOptional, func(_ *evaluation, _ *site, a operands) ref.Val { return optionalOf(a[0]) }, kindAny),
	"optional.none": global(kindOptional, nil),

	"getFullYear":     getter(time.Time.Year, 0),
	"getMonth":        getter(func(t time.Time) int { return int(t.Month()) - 1 }, 0),
	"getDate":         getter(time.Time.Day, 0),
	"getDayOfMonth":   getter(func(t time.Time) int { return t.Day() - 1 }, 0),
	"getDayOfYear":    getter(func(t time.Time) int { return t.YearDay() - 1 }, 0),
	"getDayOfWeek":    getter(func(t time.Time) int { return int(t.Weekday()) }, 0),
	"getHours":        getter(time.Time.Hour, time.Hour),
	"getMinutes":      getter(time.Time.Minute, time.Minute),
	"getSeconds":      getter(time.Time.Second, time.Second),
	"getMilliseconds": getter(func(t time.Time) int { return t.Nanosecond() / 1e6 }, time.Millisecond),

	"trusted":  global(kindBool, trusted, kindAny),
	"links":    global(kindList, links, kindText),
	"commands": global(kindList, commands, kindText),
	"path":     global(kindText, cleanPath, kindText),
}

func in(e *evaluation, s *site, a operands) ref.Val { return e.contains(s, a[1], a[0]) }

func size(_ *evaluation, _ *site, a operands) ref.Val { return types.Int(sizeOf(a[0])) }

func toText(e *evaluation, s *site, a operands) ref.Val { return e.text(s.operands[0], a[0]) }

func typeOf(_ *evaluation, _ *site, a operands) ref.Val {
	if kindOf(a[0]) == kindNumber {
		return numberType
	}
	return a[0].Type().(ref.Val)
}

func optionalValue(_ *evaluation, s *site, a operands) ref.Val {
	if o := a[0].(*types.Optional); o.HasValue() {
		return o.GetValue()
	}
	return s.fail("%s is absent", s.operands[0])
}
