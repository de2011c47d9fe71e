package call

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

func TestShortNumbersAreReadAsLongOnesAre(t *testing.T) {
	texts := []string{"0", "1.", "-0.50", "007", "999999999999999999", "0.00000000000000001"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		texts = append(texts, fmt.Sprintf("%d.%0*d", random.Int64N(2e9)-1e9, random.IntN(9), random.IntN(1e6)))
	}
	for _, text := range texts {
		want, _, err := apd.NewFromString(text)
		if got, ok := parseShort(text); err != nil || !ok || got.APD().CmpTotal(want) != 0 {
			t.Errorf("%s: got %v, %t, %v", text, got, ok, err)
		}
	}
	for _, text := range []string{"", "-", ".", "--1", "1.2.3", "1e3", "1 ", "9999999999999999999", "1.-2", "１"} {
		if got, ok := parseShort(text); ok {
			t.Errorf("%q was read as %s", text, got)
		}
	}
}
