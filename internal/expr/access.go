package expr

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// find looks a key up in a map. A key of another type than the map's own is
// found as an error, since 5 would quietly miss "5".
func (e *evaluation) find(s *site, m traits.Mapper, key ref.Val) (ref.Val, bool) {
	k := kindOf(key)
	switch {
	case k == kindError:
		return key, true
	case k == kindNull:
		return nil, false
	case k&kindKey == 0:
		return s.fail("%s: a map's key cannot be %s", s, k), true
	}
	if v, found := m.Find(key); found {
		return v, true
	}
	if _, ofText := m.Value().(map[string]any); ofText && k == kindText {
		return nil, false
	}
	for _, other := range e.keys(m) {
		if kindOf(other) != k {
			return s.mismatch("compare", k, kindOf(other)), true
		}
	}
	return nil, false
}

// lookup reads a field or an item. What it finds may be an error.
func (e *evaluation) lookup(s *site, from, key ref.Val) (v ref.Val, found bool) {
	switch from := from.(type) {
	case traits.Mapper:
		return e.find(s, from, key)
	case traits.Lister:
		i, ok := key.(types.Int)
		if !ok {
			return s.fail("%s: %s is a list, which takes a whole number as its index", s, s.operands[0]), true
		}
		if i < 0 || int64(i) >= int64(sizeOf(from)) {
			return nil, false
		}
		return from.Get(i), true
	default:
		return s.fail("%s cannot be read: %s is %s", s, s.operands[0], kindOf(from)), true
	}
}

// index is a.b and a[b].
func index(e *evaluation, s *site, a operands) ref.Val {
	if kindOf(a[0]) == kindOptional {
		return optionalIndex(e, s, a)
	}
	if v, found := e.lookup(s, a[0], a[1]); found {
		return v
	}
	return s.fail("%s is absent", s)
}

// optionalIndex is a.?b and a[?b]. Null has no fields, and that is no error.
func optionalIndex(e *evaluation, s *site, a operands) ref.Val {
	from := a[0]
	if o, ok := from.(*types.Optional); ok {
		if !o.HasValue() {
			return o
		}
		from = o.GetValue()
	}
	if kindOf(from) == kindNull {
		return types.OptionalNone
	}
	v, found := e.lookup(s, from, a[1])
	if !found || isNone(v) {
		return types.OptionalNone
	}
	return optionalOf(v)
}

func optionalOf(v ref.Val) ref.Val {
	if types.IsError(v) {
		return v
	}
	return types.OptionalOf(v)
}

// present is has(a.b).
func present(e *evaluation, s *site, a operands) ref.Val {
	v := optionalIndex(e, s, a)
	if o, ok := v.(*types.Optional); ok {
		return types.Bool(o.HasValue())
	}
	return v
}

// mapKey guards the key of a map literal, which cel-go hashes as a Go value.
func mapKey(_ *evaluation, s *site, a operands) ref.Val {
	if _, ok := a[0].(decimal); ok {
		return s.fail("%s: a map's key must be text, a whole number, true or false", s)
	}
	return a[0]
}

// insert adds a key and its value, or the entries of a map, to a loop's
// accumulator. cel-go's own copies every key at each step, to check its type.
func insert(e *evaluation, s *site, a operands) ref.Val {
	if a[2] != nil {
		if m := types.InsertMapKeyValue(a[0].(traits.Mapper), a[1], a[2]); !types.IsError(m) {
			return m
		}
		return s.fail("transformMapEntry gives the same key twice")
	}
	entries, ok := a[1].(traits.Mapper)
	if !ok {
		return s.operands[1].expect(a[1], kindMap)
	}
	m := a[0]
	for _, key := range e.keys(entries) {
		if m = insert(e, s, operands{m, key, entries.Get(key)}); types.IsError(m) {
			break
		}
	}
	return m
}

// loopOver pays for a comprehension whose body has a[1] nodes, and fixes its order.
func loopOver(e *evaluation, _ *site, a operands) ref.Val {
	e.charge(sizeOf(a[0]) * (1 + int(a[1].(types.Int))/4))
	if m, ok := a[0].(traits.Mapper); ok {
		return sortedMap{m, e.keys(m)}
	}
	return a[0]
}

// sortedMap is a map that iterates in the order of its keys.
type sortedMap struct {
	traits.Mapper
	keys []ref.Val
}

// Iterator implements traits.Iterable.
func (m sortedMap) Iterator() traits.Iterator { return listOf(m.keys).(traits.Lister).Iterator() }
