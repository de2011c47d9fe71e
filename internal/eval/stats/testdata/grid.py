"""Prints what SciPy makes of a grid of counts and rates, as JSON."""

import json
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

rows: list[dict[str, object]] = []


def add(name: str, given: Sequence[float], *want: float) -> None:
    rows.append({"name": name, "in": list(given), "want": [float(w) for w in want]})


def power(n: ArrayLike, known: float, actual: float) -> NDArray[np.float64]:
    if actual < known:
        known, actual = 1 - known, 1 - actual
    return np.asarray(stats.binom.sf(stats.binom.isf(0.05, n, known), n, actual))


for n in (1, 2, 5, 20, 59, 200, 1000, 100_000):
    for k in sorted({0, 1, n // 3, n // 2, n * 9 // 10, n - 1, n}):
        for level in (0.8, 0.95, 0.99):
            above = stats.binomtest(k, n, alternative="greater").proportion_ci(level)
            below = stats.binomtest(k, n, alternative="less").proportion_ci(level)
            both = stats.binomtest(k, n).proportion_ci(level)
            add("bounds", [k, n, level], above.low, below.high, both.low, both.high)
        for rate in (0, 0.01, 0.5, 0.9, 0.95, 0.999, 1):
            add("at least", [k, n, rate], stats.binom.sf(k - 1, n, rate))

for known, actual in ((0.9, 0.95), (0.95, 0.9), (0.5, 0.7), (0.8, 0.99), (0.9, 1)):
    for n in (5, 20, 179, 200, 1000):
        add("power", [n, known, actual], float(power(n, known, actual)))
    for wanted in (0.8, 0.9):
        enough = power(np.arange(1, 3000), known, actual) >= wanted
        first, steady = np.flatnonzero(enough)[0] + 1, np.flatnonzero(~enough)[-1] + 2
        add("size", [known, actual, wanted], first, steady)

for n, (loss, win) in product((6, 40, 300), ((0.05, 0), (0.2, 0.1), (0.7, 0.3))):
    m = np.arange(1, n + 1)
    terms = stats.binom.pmf(m, n, loss + win) * power(m, 0.5, loss / (loss + win))
    add("paired power", [n, loss, win], terms.sum())

for lost, won in product((1, 2, 5, 30, 200), (0, 1, 7, 180)):
    test = stats.binomtest(won, lost + won, alternative="less")
    add("worse", [-1] * lost + [1] * won + [0] * 3, test.pvalue)

random = np.random.default_rng(1)
for _ in range(20):
    sample = random.integers(-5, 4, 10)
    swapped = stats.permutation_test(
        (sample,),
        np.sum,
        permutation_type="samples",
        alternative="less",
        n_resamples=np.inf,
    )
    add("worse", sample.tolist(), swapped.pvalue)

print(json.dumps(rows))
