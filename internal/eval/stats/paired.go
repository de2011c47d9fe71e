package stats

import (
	"math"
	"sort"
)

// Worse is the exact one-sided p-value of a paired comparison: the chance of a total as
// low as that of differences, if the two agents were alike. Each difference is one case's
// passes for the candidate less those for the baseline, over as many repeats of each.
//
// It is the permutation test that swaps the agents within whole cases, so repeats of
// one case never count as several cases. With no repeats it is McNemar's exact test.
func Worse(differences []int) float64 {
	gained := 0
	for _, d := range differences {
		gained += max(0, d)
	}
	// chance[s] is that of the gains adding up to s, with each case's sign a coin's toss.
	chance := make([]float64, gained+1)
	chance[0] = 1
	for _, d := range differences {
		size := max(d, -d)
		for s := gained; size > 0 && s >= 0; s-- {
			if s >= size {
				chance[s] += chance[s-size]
			}
			chance[s] /= 2
		}
	}
	total := 0.0
	for _, c := range chance {
		total += c
	}
	return min(1, total)
}

// PairedPower is the chance that McNemar's exact one-sided test finds a regression in
// n cases, if each is lost and won with these chances. It needs lost > won.
func PairedPower(n int, lost, won, alpha float64) float64 {
	changed := min(1, lost+won)
	mean := float64(n) * changed
	reach := 8*math.Sqrt(mean*(1-changed)) + 8 // The terms beyond add nothing that shows.
	total := 0.0
	for m := max(1, int(mean-reach)); m <= min(n, int(mean+reach)); m++ {
		total += (AtLeast(m, n, changed) - AtLeast(m+1, n, changed)) * Power(m, 0.5, lost/(lost+won), alpha)
	}
	return total
}

// PairedSize is the number of cases at which PairedPower reaches a power, or 0 if
// that is more than MaxSample.
func PairedSize(lost, won, alpha, power float64) int {
	if lost <= won {
		return 0
	}
	enough := func(n int) bool { return PairedPower(n, lost, won, alpha) >= power }
	most := 8
	for ; !enough(most); most = min(2*most, MaxSample) {
		if most == MaxSample {
			return 0
		}
	}
	return sort.Search(most, enough)
}

// NDCG is the normalised discounted cumulative gain of the first k of a ranking, with
// each grade as its gain. A repeated item keeps only its first place.
func NDCG(ranking []string, grades map[string]int, k int) float64 {
	var found, ideal []int
	seen := map[string]bool{}
	for _, item := range ranking {
		if !seen[item] {
			seen[item], found = true, append(found, grades[item])
		}
	}
	for _, grade := range grades {
		ideal = append(ideal, grade)
	}
	sort.Sort(sort.Reverse(sort.IntSlice(ideal)))
	if best := gain(ideal, k); best > 0 {
		return gain(found, k) / best
	}
	return 0
}

func gain(grades []int, k int) (total float64) {
	for i, grade := range grades[:min(k, len(grades))] {
		total += float64(grade) / math.Log2(float64(i+2))
	}
	return total
}
