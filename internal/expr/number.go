package expr

import (
	"errors"
	"math"
	"reflect"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/cockroachdb/apd/v3"

	"github.com/runtime-os/runtimeos/internal/call"
)

// maxDigits bounds a computed number, written out in full.
const maxDigits = 4 * call.MaxDigits

var (
	division = apd.Context{
		Precision: 34, Rounding: apd.RoundHalfEven,
		MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent, Traps: apd.DefaultTraps,
	}
	// wide holds any quotient or remainder of two numbers of maxDigits.
	wide = division.WithPrecision(3 * maxDigits)
)

// decimal is a number that is not a whole int64. Every other number is a
// types.Int, so equal numbers have the same Go type, and work as indexes and keys.
type decimal struct{ d *apd.Decimal }

// ConvertToNative implements ref.Val.
func (decimal) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a decimal has no native form")
}

// ConvertToType implements ref.Val.
func (decimal) ConvertToType(ref.Type) ref.Val { return types.NewErr("a decimal has no other type") }

// Equal implements ref.Val.
func (x decimal) Equal(other ref.Val) ref.Val {
	y, ok := other.(decimal)
	return types.Bool(ok && x.d.Cmp(y.d) == 0)
}

// Type implements ref.Val.
func (decimal) Type() ref.Type { return types.DoubleType }

// Value implements ref.Val.
func (x decimal) Value() any { return x.d }

// number returns d, which it does not change, as a value.
func number(d *apd.Decimal) ref.Val {
	if d.Exponent == 0 && d.Coeff.IsInt64() {
		return types.Int(int64(d.Sign()) * d.Coeff.Int64())
	}
	reduced, _ := new(apd.Decimal).Reduce(d)
	if reduced.Exponent >= 0 && digits(reduced) <= 19 {
		if n, err := reduced.Int64(); err == nil {
			return types.Int(n)
		}
	}
	return decimal{reduced}
}

func parseNumber(text string) (ref.Val, bool) {
	if n, ok := parseShort(text); ok {
		return n, true
	}
	d, err := call.ParseDecimal(text)
	if err != nil {
		return nil, false
	}
	return number(d.APD()), true
}

// parseShort is the fast path for ordinary amounts: no sign, no exponent and few digits.
func parseShort(text string) (ref.Val, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	if whole == "" || len(text) > 18 {
		return nil, false
	}
	fraction = strings.TrimRight(fraction, "0")
	var n int64
	var exponent int32
	for i, digit := range []byte(whole + fraction) {
		if digit < '0' || digit > '9' {
			return nil, false
		}
		n = n*10 + int64(digit-'0')
		if i >= len(whole) {
			exponent--
		}
	}
	if exponent == 0 {
		return types.Int(n), true
	}
	return decimal{apd.New(n, exponent)}, true
}

// exact returns a number's value, which is read-only.
func exact(v ref.Val) *apd.Decimal {
	if n, ok := v.(types.Int); ok {
		return apd.New(int64(n), 0)
	}
	return v.(decimal).d
}

func digits(d *apd.Decimal) int64 {
	if d.Exponent >= 0 {
		return d.NumDigits() + int64(d.Exponent)
	}
	return max(d.NumDigits(), 1-int64(d.Exponent))
}

func compute(s *site, op func(out, x, y *apd.Decimal) (apd.Condition, error), a, b ref.Val) ref.Val {
	var out apd.Decimal
	if _, err := op(&out, exact(a), exact(b)); err == nil {
		n := number(&out)
		if d, ok := n.(decimal); !ok || digits(d.d) <= maxDigits {
			return n
		}
	}
	return s.fail("%s has more than %d digits", s, maxDigits)
}

// small returns a and b if no sum or product of them can overflow.
func small(a, b ref.Val) (x, y types.Int, ok bool) {
	x, okA := a.(types.Int)
	y, okB := b.(types.Int)
	return x, y, okA && okB && max(x, y) <= math.MaxInt32 && min(x, y) >= math.MinInt32
}

func addNumbers(s *site, a, b ref.Val) ref.Val {
	if x, y, ok := small(a, b); ok {
		return x + y
	}
	return compute(s, apd.BaseContext.Add, a, b)
}

func subtractNumbers(s *site, a, b ref.Val) ref.Val {
	if x, y, ok := small(a, b); ok {
		return x - y
	}
	return compute(s, apd.BaseContext.Sub, a, b)
}

func multiplyNumbers(s *site, a, b ref.Val) ref.Val {
	if x, y, ok := small(a, b); ok {
		return x * y
	}
	return compute(s, apd.BaseContext.Mul, a, b)
}

func divideNumbers(s *site, a, b ref.Val) ref.Val {
	if b == types.IntZero {
		return s.fail("%s divides by zero", s)
	}
	return compute(s, division.Quo, a, b)
}

func remainder(_ *evaluation, s *site, a operands) ref.Val {
	if a[1] == types.IntZero {
		return s.fail("%s divides by zero", s)
	}
	if x, y, ok := small(a[0], a[1]); ok {
		return x % y
	}
	return compute(s, wide.Rem, a[0], a[1])
}

// rounding returns a function of a number and, optionally, its decimal places.
func rounding(mode apd.Rounder) implementation {
	return func(_ *evaluation, s *site, a operands) ref.Val {
		places, ok := types.IntZero, true
		if a[1] != nil {
			places, ok = a[1].(types.Int)
		}
		if !ok || places < 0 || places > call.MaxDigits {
			return s.fail("%s: the places must be a whole number from 0 to %d", s, call.MaxDigits)
		}
		x := exact(a[0])
		drop := -int64(x.Exponent) - int64(places)
		if drop <= 0 {
			return a[0]
		}
		// apd's Quantize gives zero for a number far below the last place, whatever the mode.
		var unit, rest apd.BigInt
		out := &apd.Decimal{Negative: x.Negative, Exponent: -int32(places)}
		unit.Exp(apd.NewBigInt(10), apd.NewBigInt(drop), nil)
		out.Coeff.QuoRem(&x.Coeff, &unit, &rest)
		if rest.Sign() != 0 && mode.ShouldAddOne(&out.Coeff, x.Negative, rest.Lsh(&rest, 1).Cmp(&unit)) {
			out.Coeff.Add(&out.Coeff, apd.NewBigInt(1))
		}
		return number(out)
	}
}

func absolute(_ *evaluation, _ *site, a operands) ref.Val {
	return number(new(apd.Decimal).Abs(exact(a[0])))
}

func toDecimal(_ *evaluation, s *site, a operands) ref.Val {
	text, ok := a[0].(types.String)
	if !ok {
		return a[0]
	}
	if n, ok := parseNumber(string(text)); ok {
		return n
	}
	return s.fail("%s is not a number such as 1234.50, of at most %d digits", s.operands[0], call.MaxDigits)
}

func toInt(e *evaluation, s *site, a operands) ref.Val {
	if t, ok := a[0].(types.Timestamp); ok {
		return types.Int(t.Unix())
	}
	n := toDecimal(e, s, a)
	if types.IsError(n) {
		return n
	}
	return rounding(apd.RoundDown)(e, s, operands{n})
}
