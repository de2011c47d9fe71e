package call_test

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
)

// decimals maps text to its plain form, or to "" if it is refused.
var decimals = map[string]string{
	"0": "0", "-0.00": "0", "+7": "7", "007.50": "7.5", ".5": "0.5", "5.": "5", "1200": "1200", "1.2E3": "1200", "-1e-3": "-0.001",
	"9223372036854775808": "9223372036854775808", "1e99": "1" + strings.Repeat("0", 99),
	"": "", " 1": "", "1\n": "", "1,000": "", "1_000": "", "0x10": "", "NaN": "", "Inf": "", ".": "", "1e": "", "٣": "", "1e100": "", "1e-100": "",
}

func TestParseDecimal(t *testing.T) {
	for text, want := range decimals {
		if d, err := call.ParseDecimal(text); (err != nil) != (want == "") || (err == nil && d.String() != want) {
			t.Errorf("%q: got %s, %v", text, d, err)
		}
	}
}

func TestTheZeroDecimalIsZero(t *testing.T) {
	var zero call.Decimal
	if zero.String() != "0" || zero.Sign() != 0 || !zero.Add(call.DecimalOf(2)).Equal(call.DecimalOf(2)) {
		t.Errorf("got %s", zero)
	}
}

func TestAStoredDecimalIsPlain(t *testing.T) {
	for _, text := range []string{`"1e999999"`, `"NaN"`, `""`, `1`, `"` + strings.Repeat("9", 5000) + `"`} {
		if err := json.Unmarshal([]byte(text), new(call.Decimal)); err == nil {
			t.Errorf("%.20s was read", text)
		}
	}
}

func FuzzDecimal(f *testing.F) {
	for text := range decimals {
		f.Add(text, "-1e99")
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		x, errX := call.ParseDecimal(a)
		y, errY := call.ParseDecimal(b)
		if errX != nil || errY != nil {
			return
		}
		p, q := rat(t, a), rat(t, b)
		if x.Cmp(y) != p.Cmp(q) || (x.String() == y.String()) != x.Equal(y) {
			t.Fatalf("%s and %s compare wrongly", x, y)
		}
		for got, want := range map[call.Decimal]*big.Rat{
			x: p, x.Add(y): new(big.Rat).Add(p, q), x.Sub(y): new(big.Rat).Sub(p, q), x.Mul(y): new(big.Rat).Mul(p, q),
		} {
			var read call.Decimal
			stored, _ := json.Marshal(got)
			if err := json.Unmarshal(stored, &read); err != nil || rat(t, read.String()).Cmp(want) != 0 {
				t.Fatalf("got %s, %v; want %s", stored, err, want)
			}
		}
	})
}

func rat(t *testing.T, text string) *big.Rat {
	t.Helper()
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("math/big does not read %q", text)
	}
	return r
}
