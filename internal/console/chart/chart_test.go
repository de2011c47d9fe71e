package chart

import (
	"slices"
	"testing"
)

func TestScalesAreRound(t *testing.T) {
	for _, c := range []struct {
		most  float64
		scale Scale
		want  []string
	}{
		{0, Numbers, []string{"0", "1"}},
		{3, Numbers, []string{"0", "1", "2", "3"}},
		{1700, Numbers, []string{"0", "500", "1k", "1.5k", "2k"}},
		{25 * 60, Seconds, []string{"0 min", "10 min", "20 min", "30 min"}},
		{5 * 3600, Seconds, []string{"0 h", "2 h", "4 h", "6 h"}},
	} {
		var got []string
		for _, line := range New([]Column{{Values: []float64{c.most}}}, c.scale).Grid {
			got = append(got, line.Label)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("up to %v: got %q, want %q", c.most, got, c.want)
		}
	}
}

func TestARareValueStaysInSight(t *testing.T) {
	got := New([]Column{{Values: []float64{9999, 0, 1}}}, Numbers).Bars[0].Parts
	if want := []Part{{0, "10.01", "149.99"}, {2, "8.01", "2"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
