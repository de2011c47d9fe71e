package expr_test

import (
	"encoding/json"
	"flag"
	"math/big"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/expr"
)

func TestMain(m *testing.M) {
	// Properties are seeded; -rapid.seed on the command line still wins.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func TestSumsOfCentsAreExact(t *testing.T) {
	sum, within := compile(t, "args.cents.sum()"), compile(t, "args.cents.sum() <= args.limit")
	rapid.Check(t, func(t *rapid.T) {
		var cents []any
		total, literal := new(big.Rat), "0"
		for _, n := range rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(-1e5, 1e5), rapid.Int64()), 1, 20).Draw(t, "cents") {
			amount := big.NewRat(n, 100)
			total.Add(total, amount)
			cents, literal = append(cents, json.Number(amount.FloatString(2))), literal+" + "+amount.FloatString(2)
		}
		margin := rapid.Int64Range(-1, 1).Draw(t, "margin")
		limit := new(big.Rat).Add(total, big.NewRat(margin, 100))
		vars := &expr.Vars{Args: map[string]any{"cents": cents, "limit": json.Number(limit.FloatString(2))}}
		for _, p := range []*expr.Program{sum, must(env.Compile(literal))} {
			if got := must(p.Decimal(vars)); rat(got.String()).Cmp(total) != 0 {
				t.Fatalf("%s is %s, want %s", p.Source(), got, total.FloatString(2))
			}
		}
		if got := must(within.Bool(vars)); got != (margin >= 0) {
			t.Fatalf("within the limit: %v", got)
		}
	})
}

func TestArithmeticAgreesWithRationals(t *testing.T) {
	number := rapid.StringMatching(`-?[1-9][0-9]{0,24}(\.[0-9]{1,12})?(e-?1?[0-9])?`)
	p := compile(t, "cel.bind(a, args.a, cel.bind(b, args.b, [a + b, a - b, a * b, a % b, floor(a), ceil(a), a / b, a < b, a + b - b == a]))")
	floor := func(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom())) }
	rapid.Check(t, func(t *rapid.T) {
		x, y := number.Draw(t, "a"), number.Draw(t, "b")
		got := must(p.JSON(&expr.Vars{Args: map[string]any{"a": json.Number(x), "b": json.Number(y)}})).([]any)
		a, b := rat(x), rat(y)
		quotient := new(big.Rat).Quo(a, b)
		whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
		for i, want := range []*big.Rat{
			new(big.Rat).Add(a, b), new(big.Rat).Sub(a, b), new(big.Rat).Mul(a, b), new(big.Rat).Sub(a, whole.Mul(whole, b)),
			floor(a), new(big.Rat).Neg(floor(new(big.Rat).Neg(a))),
		} {
			if rat(string(got[i].(json.Number))).Cmp(want) != 0 {
				t.Fatalf("item %d is %s, want %s", i, got[i], want)
			}
		}
		off := new(big.Rat).Sub(rat(string(got[6].(json.Number))), quotient)
		if off.Abs(off.Quo(off, quotient)).Cmp(rat("5e-34")) > 0 {
			t.Fatalf("the quotient %s is not right to 34 digits", got[6])
		}
		if got[7] != (a.Cmp(b) < 0) || got[8] != true {
			t.Fatalf("comparisons: %v", got[7:])
		}
	})
}
