package call

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/cockroachdb/apd/v3"
)

// Decimal is an exact, immutable number. The zero value is 0.
// In JSON it is a string in plain decimal.
type Decimal struct{ d *apd.Decimal }

var (
	zero        = apd.New(0, 0)
	decimalText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`) })
	errTooLong  = fmt.Errorf("a number may have at most %d digits when written out in full", MaxDigits)
)

// ParseDecimal reads a finite number of at most MaxDigits digits.
func ParseDecimal(text string) (Decimal, error) {
	if x, ok := parseShort(text); ok {
		return x, nil
	}
	if len(text) > MaxDigits+16 {
		return Decimal{}, errTooLong
	}
	if !decimalText().MatchString(text) {
		return Decimal{}, fmt.Errorf("%q is not a number", text)
	}
	d, _, err := apd.NewFromString(text)
	if err != nil || plainDigits(d) > MaxDigits {
		return Decimal{}, errTooLong
	}
	return Decimal{d}, nil
}

// parseShort reads the usual number, such as -12.50, whose digits fit an int64.
func parseShort(text string) (Decimal, bool) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if whole == "" || len(whole)+len(fraction) > 18 {
		return Decimal{}, false
	}
	var n int64
	for _, digit := range []byte(whole + fraction) {
		if digit < '0' || digit > '9' {
			return Decimal{}, false
		}
		n = 10*n + int64(digit-'0')
	}
	if negative {
		n = -n
	}
	return Decimal{apd.New(n, -int32(len(fraction)))}, true //nolint:gosec // It is at most 18.
}

func hasExponent(text string) bool { return strings.ContainsAny(text, "eE") }

func plainDigits(d *apd.Decimal) int64 {
	if d.Exponent >= 0 {
		return d.NumDigits() + int64(d.Exponent)
	}
	return max(d.NumDigits(), 1-int64(d.Exponent))
}

// DecimalOf returns n as a Decimal.
func DecimalOf(n int64) Decimal { return Decimal{apd.New(n, 0)} }

// FromAPD wraps a finite d, which the caller must not change afterwards.
func FromAPD(d *apd.Decimal) Decimal { return Decimal{d} }

// APD returns the value for arithmetic that Decimal lacks. It is read-only.
func (x Decimal) APD() *apd.Decimal {
	if x.d == nil {
		return zero
	}
	return x.d
}

// Add returns x + y, unrounded.
func (x Decimal) Add(y Decimal) Decimal { return exact(apd.BaseContext.Add, x, y) }

// Sub returns x - y, unrounded.
func (x Decimal) Sub(y Decimal) Decimal { return exact(apd.BaseContext.Sub, x, y) }

// Mul returns x * y, unrounded.
func (x Decimal) Mul(y Decimal) Decimal { return exact(apd.BaseContext.Mul, x, y) }

func exact(op func(d, x, y *apd.Decimal) (apd.Condition, error), x, y Decimal) Decimal {
	out := new(apd.Decimal)
	if _, err := op(out, x.APD(), y.APD()); err != nil {
		// Only an exponent past 100,000 fails, which bounded inputs cannot reach.
		panic(fmt.Sprintf("decimal arithmetic: %v", err))
	}
	return Decimal{out}
}

// Cmp returns -1, 0 or 1 as x is less than, equal to or greater than y.
func (x Decimal) Cmp(y Decimal) int { return x.APD().Cmp(y.APD()) }

// Equal reports whether x and y have the same value, whatever their digits.
func (x Decimal) Equal(y Decimal) bool { return x.Cmp(y) == 0 }

// Sign returns -1, 0 or 1.
func (x Decimal) Sign() int { return x.APD().Sign() }

// String returns the value in plain decimal, with no exponent and no trailing
// zeros, so equal values have equal strings.
func (x Decimal) String() string {
	if x.Sign() == 0 {
		return "0"
	}
	text := x.d.Text('f')
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// Number returns the value as a JSON number.
func (x Decimal) Number() json.Number { return json.Number(x.String()) }

// MarshalText implements encoding.TextMarshaler.
func (x Decimal) MarshalText() ([]byte, error) { return []byte(x.String()), nil }

// UnmarshalText reads what MarshalText wrote. That may be a sum or a product,
// and so longer than MaxDigits.
func (x *Decimal) UnmarshalText(text []byte) error {
	if short, ok := parseShort(string(text)); ok {
		*x = short
		return nil
	}
	if len(text) > 20*MaxDigits || hasExponent(string(text)) || !decimalText().Match(text) {
		return fmt.Errorf("%q is not a plain decimal number", Shorten(string(text), 40))
	}
	d, _, err := apd.NewFromString(string(text))
	if err != nil {
		return fmt.Errorf("reading the number %q: %w", text, err)
	}
	x.d = d
	return nil
}
