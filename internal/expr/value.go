package expr

import (
	"cmp"
	"encoding/json"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/runtime-os/runtimeos/internal/call"
)

// kind is a set of types as a policy's author sees them.
type kind uint16

const (
	kindBool kind = 1 << iota
	kindNumber
	kindText
	kindTime
	kindDuration
	kindList
	kindMap
	kindNull
	kindOptional
	kindType
	kindError

	kindAny     = kindError - 1
	kindOrdered = kindNumber | kindText | kindTime | kindDuration
	kindKey     = kindBool | kindNumber | kindText
)

var kindNames = []string{
	"true or false", "a number", "text", "a timestamp", "a duration", "a list", "a map", "null", "an optional", "a type", "an error",
}

func (k kind) String() string {
	var names []string
	for i, name := range kindNames {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

func (k kind) single() bool { return bits.OnesCount16(uint16(k)) == 1 }

func kindOf(v ref.Val) kind {
	switch v.(type) {
	case types.Bool:
		return kindBool
	case types.Int, decimal:
		return kindNumber
	case types.String:
		return kindText
	case types.Timestamp:
		return kindTime
	case types.Duration:
		return kindDuration
	case types.Null:
		return kindNull
	case *types.Optional:
		return kindOptional
	case *types.Type:
		return kindType
	case traits.Mapper:
		return kindMap
	case traits.Lister:
		return kindList
	default:
		return kindError
	}
}

// None is a field that has nothing to hold. It reads as null, and has(), .? and in
// find it absent, so that either way of asking for it gives the right answer.
type None struct{}

// MarshalJSON implements json.Marshaler.
func (None) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// Unknown is a field that could not be worked out. Every way of asking for it is an error.
type Unknown struct{}

// none is None's value: a null that only isNone tells from the others.
const none = types.Null(1)

func isNone(v ref.Val) bool { return v == none }

// adapter turns JSON values into CEL values one level at a time, so that what
// is never read costs nothing.
type adapter struct{}

// NativeToValue implements types.Adapter.
func (a adapter) NativeToValue(v any) ref.Val {
	switch v := v.(type) {
	case string:
		return types.String(v)
	case json.Number:
		n, ok := parseNumber(string(v))
		if !ok {
			return types.WrapErr(&failure{format: "a number has more than %d digits", args: []any{call.MaxDigits}})
		}
		return n
	case map[string]any:
		return types.NewStringInterfaceMap(a, v)
	case []any:
		return types.NewList(a, v)
	case bool:
		return types.Bool(v)
	case nil:
		return types.NullValue
	case None:
		return none
	case Unknown:
		return types.WrapErr(&failure{format: "a fact could not be worked out"})
	case []string:
		return types.NewStringList(a, v)
	case time.Time:
		return types.Timestamp{Time: v.UTC()}
	case ref.Val:
		return v
	default:
		return types.WrapErr(&failure{format: "a value is not JSON"})
	}
}

func adapt(v any) ref.Val { return adapter{}.NativeToValue(v) }

func listOf(items []ref.Val) ref.Val { return types.NewRefValList(adapter{}, items) }

func sizeOf(v ref.Val) int { return int(v.(traits.Sizer).Size().(types.Int)) }

func str(v ref.Val) string { return string(v.(types.String)) }

// items yields the items of a list, charging for each. An item may be an error.
func (e *evaluation) items(list ref.Val) iter.Seq[ref.Val] {
	return func(yield func(ref.Val) bool) {
		for i := range sizeOf(list) {
			e.charge(1)
			if !yield(list.(traits.Lister).Get(types.Int(i))) {
				return
			}
		}
	}
}

// keys returns a map's keys in order, since Go's own order would make values,
// errors and costs differ between a decision and its replay.
func (e *evaluation) keys(m ref.Val) []ref.Val {
	size := sizeOf(m)
	e.charge(size * (1 + bits.Len(uint(size))/2))
	keys := make([]ref.Val, 0, size)
	for it := m.(traits.Mapper).Iterator(); it.HasNext() == types.True; {
		keys = append(keys, it.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		if c := cmp.Compare(kindOf(a), kindOf(b)); c != 0 {
			return c
		}
		return order(a, b)
	})
	return keys
}

// toJSON returns v as a JSON value, or else an error value.
func (e *evaluation) toJSON(s *site, v ref.Val) (out any, failed ref.Val) {
	e.charge(1 + weight(v))
	switch v := v.(type) {
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(v), nil
	case types.String:
		return string(v), nil
	case types.Int:
		return json.Number(strconv.FormatInt(int64(v), 10)), nil
	case decimal:
		return call.FromAPD(v.d).Number(), nil
	case types.Timestamp:
		return v.In(e.loc).Format(time.RFC3339Nano), nil
	case types.Duration:
		return call.FromAPD(seconds(v.Duration)).String() + "s", nil
	case traits.Mapper:
		return e.mapToJSON(s, v)
	case traits.Lister:
		list := []any{}
		for item := range e.items(v) {
			if out, failed = e.toJSON(s, item); failed != nil {
				return nil, failed
			}
			list = append(list, out)
		}
		return list, nil
	case *types.Type:
		return v.TypeName(), nil
	default:
		return nil, s.expect(v, kindAny&^kindOptional)
	}
}

func (e *evaluation) mapToJSON(s *site, m traits.Mapper) (out any, failed ref.Val) {
	fields := map[string]any{}
	for _, key := range e.keys(m) {
		name := str(e.text(s, key))
		if _, taken := fields[name]; taken {
			return nil, s.fail("%s has two keys with the same text", s)
		}
		if fields[name], failed = e.toJSON(s, m.Get(key)); failed != nil {
			return nil, failed
		}
	}
	return fields, nil
}

// text returns text as it is, and any other value as canonical JSON without outer quotes.
func (e *evaluation) text(s *site, v ref.Val) ref.Val {
	out, failed := e.toJSON(s, v)
	if failed != nil {
		return failed
	}
	if text, ok := out.(string); ok {
		return types.String(text)
	}
	return types.String(call.Canonical(out))
}

// weight is the cost of reading a scalar, beyond the unit of the operation.
func weight(v ref.Val) int {
	switch v := v.(type) {
	case types.String:
		return len(v) / bytesPerUnit
	case decimal:
		return 2 + int(digits(v.d))/8
	default:
		return 0
	}
}
