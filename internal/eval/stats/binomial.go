// Package stats is the exact statistics of passes and failures. It uses no normal
// approximation, since suites are small and good agents seldom fail.
package stats

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// MaxSample is the largest sample that a search for one considers.
const MaxSample = 100_000

// Lower is the one-sided Clopper-Pearson lower bound on a rate, after k passes in n.
func Lower(k, n int, confidence float64) float64 {
	if k <= 0 {
		return 0
	}
	return mathext.InvRegIncBeta(float64(k), float64(n-k+1), 1-confidence)
}

// Upper is the one-sided Clopper-Pearson upper bound.
func Upper(k, n int, confidence float64) float64 { return 1 - Lower(n-k, n, confidence) }

// Interval is the two-sided Clopper-Pearson interval.
func Interval(k, n int, confidence float64) (low, high float64) {
	each := (1 + confidence) / 2
	return Lower(k, n, each), Upper(k, n, each)
}

// AtLeast is the chance of k or more passes in n, at a true rate.
func AtLeast(k, n int, rate float64) float64 {
	switch {
	case k <= 0:
		return 1
	case k > n:
		return 0
	}
	return mathext.RegIncBeta(float64(k), float64(n-k+1), rate)
}

// Power is the chance that n trials at the actual rate are told from a known
// rate, by the exact one-sided test at the level alpha.
func Power(n int, known, actual, alpha float64) float64 {
	if actual < known {
		known, actual = 1-known, 1-actual
	}
	critical := sort.Search(n+1, func(k int) bool { return AtLeast(k, n, known) <= alpha })
	return AtLeast(critical, n, actual)
}

// SampleSize returns the fewest trials that have a Power, and the number from which
// more trials never fall below it: an exact test's power climbs in a sawtooth.
// Both are 0 if that takes more than MaxSample.
func SampleSize(known, actual, alpha, power float64) (first, steady int) {
	if known == actual || Power(MaxSample, known, actual, alpha) < power {
		return 0, 0
	}
	if actual < known {
		known, actual = 1-known, 1-actual
	}
	// The teeth are far narrower than the sample, so twice the last dip is past them all.
	for n, critical := 1, 1; first == 0 || n <= 2*steady+20; n++ {
		for AtLeast(critical, n, known) > alpha {
			critical++
		}
		if AtLeast(critical, n, actual) < power {
			steady = n + 1
		} else if first == 0 {
			first = n
		}
	}
	return first, max(first, steady)
}

// ToShow is the fewest passes in a row whose Lower bound reaches a rate below 1.
func ToShow(rate, confidence float64) int {
	return max(1, int(math.Ceil(math.Log(1-confidence)/math.Log(rate))))
}
