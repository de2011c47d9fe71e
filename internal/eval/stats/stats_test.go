package stats

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestNineteenInTwenty(t *testing.T) {
	for want, got := range map[string]float64{
		"78.4": Lower(19, 20, 0.95),
		"39.2": AtLeast(19, 20, 0.9),
		"64.2": 1 - AtLeast(20, 20, 0.95),
	} {
		if text := fmt.Sprintf("%.1f", 100*got); text != want {
			t.Errorf("got %s%%, want %s%%", text, want)
		}
	}
	if first, steady := SampleSize(0.9, 0.95, 0.05, 0.8); first < 170 || steady > 220 {
		t.Errorf("telling 95%% from 90%% takes %d to %d runs, want about 200", first, steady)
	}
}

func TestRepeatsOfOneCaseAreOneCase(t *testing.T) {
	if p := Worse([]int{-100, 0, 0}); p != 0.5 {
		t.Errorf("one case lost 100 times has p = %v, want 0.5", p)
	}
	if p := Worse([]int{-1, -1, -1, -1, -1}); p != 1.0/32 {
		t.Errorf("five cases lost have p = %v, want 1/32", p)
	}
}

func TestSizesAreTheLeastThatDo(t *testing.T) {
	for _, c := range [][2]float64{{0.05, 0}, {0.2, 0.1}, {1, 0}, {0.06, 0.05}} {
		n := PairedSize(c[0], c[1], 0.05, 0.8)
		if PairedPower(n, c[0], c[1], 0.05) < 0.8 || PairedPower(n-1, c[0], c[1], 0.05) >= 0.8 {
			t.Errorf("PairedSize(%v) = %d", c, n)
		}
	}
	for _, rate := range []float64{0.01, 0.5, 0.9, 0.999} {
		if n := ToShow(rate, 0.95); Lower(n, n, 0.95) < rate || Lower(n-1, n-1, 0.95) >= rate {
			t.Errorf("ToShow(%v) = %d", rate, n)
		}
	}
	if first, _ := SampleSize(0.5, 0.5001, 0.05, 0.8); first != 0 || PairedSize(0.3001, 0.3, 0.05, 0.8) != 0 {
		t.Error("a search for a sample went past MaxSample")
	}
}

func TestNDCG(t *testing.T) {
	grades := map[string]int{"a": 3, "b": 1}
	want := (1/math.Log2(3) + 3/math.Log2(4)) / (3 + 1/math.Log2(3))
	if got := NDCG([]string{"x", "b", "b", "a"}, grades, 10); math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
	if best, cut := NDCG([]string{"a", "b"}, grades, 10), NDCG([]string{"x", "a"}, grades, 1); best != 1 || cut != 0 {
		t.Errorf("the best ranking has %v, and one past the cut %v", best, cut)
	}
}

func TestAgreesWithSciPy(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), needs.Tool(t, "scipy", "python/scipy/bin/python"), "testdata/grid.py").Output()
	if err != nil {
		t.Fatal(err)
	}
	var rows []struct {
		Name     string
		In, Want []float64
	}
	if err := json.Unmarshal(out, &rows); err != nil || len(rows) < 500 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for _, row := range rows {
		var got []float64
		switch in := row.In; row.Name {
		case "bounds":
			k, n := int(in[0]), int(in[1])
			low, high := Interval(k, n, in[2])
			got = []float64{Lower(k, n, in[2]), Upper(k, n, in[2]), low, high}
		case "at least":
			got = []float64{AtLeast(int(in[0]), int(in[1]), in[2])}
		case "power":
			got = []float64{Power(int(in[0]), in[1], in[2], 0.05)}
		case "size":
			first, steady := SampleSize(in[0], in[1], 0.05, in[2])
			got = []float64{float64(first), float64(steady)}
		case "paired power":
			got = []float64{PairedPower(int(in[0]), in[1], in[2], 0.05)}
		case "worse":
			var differences []int
			for _, d := range in {
				differences = append(differences, int(d))
			}
			got = []float64{Worse(differences)}
		}
		for i, want := range row.Want {
			if !(math.Abs(got[i]-want) <= 1e-9) {
				t.Errorf("%s%v = %v, and SciPy has %v", row.Name, row.In, got, row.Want)
			}
		}
	}
	t.Logf("%d rows agree", len(rows))
}
