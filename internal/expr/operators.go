package expr

import (
	"cmp"
	"slices"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

func add(e *evaluation, s *site, a operands) ref.Val {
	x, y := kindOf(a[0]), kindOf(a[1])
	switch x | y {
	case kindNumber:
		return addNumbers(s, a[0], a[1])
	case kindText:
		return a[0].(types.String) + a[1].(types.String)
	case kindList:
		// cel-go would chain the two, and reading a long chain is not metered.
		return listOf(slices.AppendSeq(slices.Collect(e.items(a[0])), e.items(a[1])))
	case kindDuration, kindDuration | kindTime:
		return inRange(s, a[0].(traits.Adder).Add(a[1]))
	default:
		return s.mismatch("add", x, y)
	}
}

func subtract(_ *evaluation, s *site, a operands) ref.Val {
	x, y := kindOf(a[0]), kindOf(a[1])
	switch {
	case x|y == kindNumber:
		return subtractNumbers(s, a[0], a[1])
	case x|y == kindDuration, x == kindTime && y&(kindTime|kindDuration) != 0:
		return inRange(s, a[0].(traits.Subtractor).Subtract(a[1]))
	default:
		return s.mismatch("subtract", x, y)
	}
}

func multiply(_ *evaluation, s *site, a operands) ref.Val {
	x, y := kindOf(a[0]), kindOf(a[1])
	switch x | y {
	case kindNumber:
		return multiplyNumbers(s, a[0], a[1])
	case kindNumber | kindDuration:
		return durationOf(s, multiplyNumbers(s, nanoseconds(a[0]), nanoseconds(a[1])))
	default:
		return s.mismatch("multiply", x, y)
	}
}

func divide(e *evaluation, s *site, a operands) ref.Val {
	e.charge(8)
	x, y := kindOf(a[0]), kindOf(a[1])
	switch {
	case x|y == kindNumber, x|y == kindDuration:
		return divideNumbers(s, nanoseconds(a[0]), nanoseconds(a[1]))
	case x == kindDuration && y == kindNumber:
		return durationOf(s, divideNumbers(s, nanoseconds(a[0]), a[1]))
	default:
		return s.mismatch("divide", x, y)
	}
}

func negate(e *evaluation, s *site, a operands) ref.Val {
	return multiply(e, s, operands{a[0], types.IntNegOne})
}

// nanoseconds returns a duration as a number, and a number as it is.
func nanoseconds(v ref.Val) ref.Val {
	if d, ok := v.(types.Duration); ok {
		return types.Int(d.Duration)
	}
	return v
}

func durationOf(s *site, nanos ref.Val) ref.Val {
	if types.IsError(nanos) {
		return nanos
	}
	if n, ok := toInt(nil, s, operands{nanos}).(types.Int); ok {
		return types.Duration{Duration: time.Duration(n)}
	}
	return s.fail("%s is out of range", s)
}

func inRange(s *site, v ref.Val) ref.Val {
	if types.IsError(v) {
		return s.fail("%s is out of range", s)
	}
	return v
}

// order compares two scalars of one kind.
func order(a, b ref.Val) int {
	x, okA := a.(types.Int)
	y, okB := b.(types.Int)
	switch {
	case okA && okB:
		return cmp.Compare(x, y)
	case kindOf(a) == kindNumber:
		return exact(a).Cmp(exact(b))
	default:
		return int(a.(traits.Comparer).Compare(b).(types.Int))
	}
}

func ordering(holds func(order int) bool) implementation {
	return func(_ *evaluation, s *site, a operands) ref.Val {
		if x, y := kindOf(a[0]), kindOf(a[1]); x != y || x&kindOrdered == 0 {
			return s.mismatch("compare", x, y)
		}
		return types.Bool(holds(order(a[0], a[1])))
	}
}

// canEqual reports whether values of two kinds may be tested for equality.
// An optional is never null, so that test is a mistake too.
func canEqual(x, y kind) bool {
	return x == y || (x|y)&(kindNull|kindOptional) == kindNull
}

// equal returns true, false or an error. Unlike types are an error, since a
// quiet false would switch a rule off.
func (e *evaluation) equal(s *site, a, b ref.Val) ref.Val {
	x, y := kindOf(a), kindOf(b)
	switch {
	case x == kindError:
		return a
	case y == kindError:
		return b
	case !canEqual(x, y):
		return s.mismatch("compare", x, y)
	case x != y:
		return types.False
	case x == kindList:
		return e.equalLists(s, a.(traits.Lister), b.(traits.Lister))
	case x == kindMap:
		return e.equalMaps(s, a.(traits.Mapper), b.(traits.Mapper))
	case x == kindOptional:
		p, q := a.(*types.Optional), b.(*types.Optional)
		if p.HasValue() && q.HasValue() {
			return e.equal(s, p.GetValue(), q.GetValue())
		}
		return types.Bool(p.HasValue() == q.HasValue())
	default:
		e.charge(min(weight(a), weight(b)))
		return a.Equal(b)
	}
}

func (e *evaluation) equalLists(s *site, a, b traits.Lister) ref.Val {
	if sizeOf(a) != sizeOf(b) {
		return types.False
	}
	i := types.IntZero
	for item := range e.items(a) {
		if same := e.equal(s, item, b.Get(i)); same != types.True {
			return same
		}
		i++
	}
	return types.True
}

func (e *evaluation) equalMaps(s *site, a, b traits.Mapper) ref.Val {
	if sizeOf(a) != sizeOf(b) {
		return types.False
	}
	for _, key := range e.keys(a) {
		other, found := e.find(s, b, key)
		if !found {
			return types.False
		}
		if same := e.equal(s, a.Get(key), other); same != types.True {
			return same
		}
	}
	return types.True
}

func equals(e *evaluation, s *site, a operands) ref.Val { return e.equal(s, a[0], a[1]) }

func notEquals(e *evaluation, s *site, a operands) ref.Val { return not(e.equal(s, a[0], a[1])) }

// not negates true or false, and passes an error on.
func not(v ref.Val) ref.Val {
	if b, ok := v.(types.Bool); ok {
		return !b
	}
	return v
}

// contains is the in operator. As with ||, a match outweighs an error.
func (e *evaluation) contains(s *site, container, v ref.Val) ref.Val {
	if m, ok := container.(traits.Mapper); ok {
		item, found := e.find(s, m, v)
		if found && types.IsError(item) {
			return item
		}
		return types.Bool(found && !isNone(item))
	}
	var result ref.Val = types.False
	for item := range e.items(container) {
		switch same := e.equal(s, v, item); {
		case same == types.True:
			return same
		case result == types.False:
			result = same
		}
	}
	return result
}
