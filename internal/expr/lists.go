package expr

import (
	"math/bits"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// alike returns the items of a list, which must all be of one of the allowed kinds.
func (e *evaluation) alike(s *site, list ref.Val, allowed kind) (items []ref.Val, failed ref.Val) {
	for item := range e.items(list) {
		e.charge(weight(item))
		switch k := kindOf(item); {
		case k == kindError:
			return nil, item
		case k&allowed == 0:
			return nil, s.fail("%s: an item is %s, not %s", s, k, allowed)
		default:
			items, allowed = append(items, item), k
		}
	}
	return items, nil
}

func sum(e *evaluation, s *site, a operands) ref.Val {
	items, failed := e.alike(s, a[0], kindNumber|kindDuration)
	if failed != nil {
		return failed
	}
	if len(items) == 0 {
		return types.IntZero
	}
	total := items[0]
	for _, item := range items[1:] {
		if total = add(e, s, operands{total, item}); types.IsError(total) {
			break
		}
	}
	return total
}

// extreme is min or max, of a list or of several arguments.
func extreme(pick func([]ref.Val, func(a, b ref.Val) int) ref.Val) *function {
	f := global(kindOrdered, func(e *evaluation, s *site, a operands) ref.Val {
		list := a[0]
		if len(s.operands) > 1 {
			list = listOf(slices.Clone(a[:len(s.operands)]))
		} else if kindOf(list) != kindList {
			return s.operands[0].expect(list, kindList)
		}
		items, failed := e.alike(s, list, kindOrdered)
		if failed != nil {
			return failed
		}
		if len(items) == 0 {
			return s.fail("%s: the list is empty", s)
		}
		return pick(items, order)
	}, kindList|kindOrdered, kindOrdered, kindOrdered, kindOrdered)
	return f.optional(3).either()
}

// sortBy sorts the list a[0] by the parallel list a[1], or by itself.
func sortBy(e *evaluation, s *site, a operands) ref.Val {
	keys, failed := e.alike(s, a[len(s.operands)-1], kindOrdered)
	if failed != nil {
		return failed
	}
	places := make([]int, len(keys))
	for i, key := range keys {
		e.charge((1 + weight(key)) * bits.Len(uint(len(keys))))
		places[i] = i
	}
	slices.SortStableFunc(places, func(i, j int) int { return order(keys[i], keys[j]) })
	sorted := make([]ref.Val, len(keys))
	for i, place := range places {
		sorted[i] = a[0].(traits.Lister).Get(types.Int(place))
	}
	return listOf(sorted)
}

func distinct(e *evaluation, s *site, a operands) ref.Val {
	var kept []ref.Val
	seen := map[string]bool{}
	for item := range e.items(a[0]) {
		text := e.text(s, item)
		if types.IsError(text) {
			return text
		}
		if key := kindOf(item).String() + str(text); !seen[key] {
			seen[key] = true
			kept = append(kept, item)
		}
	}
	return listOf(kept)
}

func flatten(e *evaluation, _ *site, a operands) ref.Val {
	var flat []ref.Val
	for item := range e.items(a[0]) {
		if kindOf(item) == kindList {
			flat = slices.AppendSeq(flat, e.items(item))
		} else {
			flat = append(flat, item)
		}
	}
	return listOf(flat)
}

func join(e *evaluation, s *site, a operands) ref.Val {
	items, failed := e.alike(s, a[0], kindText)
	if failed != nil {
		return failed
	}
	separator := ""
	if a[1] != nil {
		separator = str(a[1])
	}
	e.charge(len(items) * len(separator) / bytesPerUnit)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = str(item)
	}
	return types.String(strings.Join(texts, separator))
}

// end is first or last, as an optional.
func end(place func(size int) int) *function {
	return method(kindOptional, func(e *evaluation, s *site, a operands) ref.Val {
		return optionalIndex(e, s, operands{a[0], types.Int(place(sizeOf(a[0])))})
	}, kindList)
}

// search reports whether any item of wanted has the given answer to "is it in list?".
func (e *evaluation) search(s *site, wanted, list ref.Val, answer types.Bool) ref.Val {
	var result ref.Val = types.False
	for item := range e.items(wanted) {
		switch in := e.contains(s, list, item); {
		case in == answer:
			return types.True
		case types.IsError(in) && result == types.False:
			result = in
		}
	}
	return result
}

func hasAny(e *evaluation, s *site, a operands) ref.Val { return e.search(s, a[1], a[0], true) }

func hasAll(e *evaluation, s *site, a operands) ref.Val { return not(e.search(s, a[1], a[0], false)) }

func hasOnly(e *evaluation, s *site, a operands) ref.Val { return not(e.search(s, a[0], a[1], false)) }

func lengthCost(a operands) int {
	if kindOf(a[0]) == kindText {
		return runesCost(a)
	}
	return sizeOf(a[0])
}
