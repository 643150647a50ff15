"""The classical tests. Each result names its method, its n and its unit, and is never NaN."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Values = NDArray[np.float64]

ALPHA = 0.05
PERMUTATIONS = 9_999
EXACT_UP_TO = 100  # values in all; beyond it the normal approximation is as good
ALL_TIED = "all tied"
TOO_FEW = "too few values"


@dataclass(frozen=True)
class Test:
    method: str
    unit: str
    n: str
    statistic: float | None = None
    p: float | None = None
    note: str = ""


def _sizes(*groups: Values) -> str:
    return " + ".join(str(len(group)) for group in groups)


def _outcome(result: Any) -> tuple[float, float]:
    return float(result.statistic), float(result.pvalue)


def _tied(*groups: Values) -> bool:
    return len(np.unique(np.concatenate(groups))) == 1


def _unreachable(smallest: float) -> str:
    return f"this design cannot give p below {smallest:.3g}" if smallest > ALPHA else ""


def smallest_p(first: int, second: int) -> float:
    """Of a two-sided rank test on two independent groups."""
    return min(1.0, 2 / math.comb(first + second, first))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """A test that could not be made is no member of the family."""
    import pingouin  # slow, so only where it is used

    made = [p for p in p_values if p is not None]
    adjusted = iter(pingouin.multicomp(made, method="holm")[1].tolist() if made else [])
    return [None if p is None else next(adjusted) for p in p_values]


def _permutation_p(*ranks: Values) -> float:
    pooled = np.concatenate(ranks)

    def distance(first: Values, *_others: Values, axis: int = -1) -> Any:
        return abs(first.mean(axis) - pooled.mean())

    if len(smaller := min(ranks, key=len)) == 1:  # SciPy refuses it
        return float(np.mean(distance(pooled[:, None]) >= distance(smaller)))
    options: Any = {"alternative": "greater", "n_resamples": PERMUTATIONS, "rng": 0}
    return float(stats.permutation_test(ranks, distance, **options).pvalue)


def mann_whitney(first: Values, second: Values, unit: str = "seed") -> Test:
    """Two-sided. U counts the pairs in which `first` is higher."""
    name, n = "Mann-Whitney U", _sizes(first, second)
    if not len(first) or not len(second):
        return Test(name, unit, n, note=TOO_FEW)
    if _tied(first, second):
        return Test(name, unit, n, len(first) * len(second) / 2, 1.0, ALL_TIED)
    ranks = stats.rankdata(np.concatenate([np.sort(first), np.sort(second)]))
    groups = ranks[: len(first)], ranks[len(first) :]
    exact = len(ranks) <= EXACT_UP_TO and len(np.unique(ranks)) == len(ranks)
    result = stats.mannwhitneyu(*groups, method="exact" if exact else "asymptotic")
    way, p = "exact" if exact else "normal approximation", float(result.pvalue)
    if len(ranks) <= EXACT_UP_TO and not exact:  # SciPy's exact p ignores ties
        way = "by permutation, ties at mid-ranks"
        p = _permutation_p(*groups)
    note = _unreachable(smallest_p(len(first), len(second)))
    return Test(f"{name}, {way}", unit, n, float(result.statistic), p, note)


def kruskal_wallis(groups: Sequence[Values], unit: str = "seed") -> Test:
    method, n = "Kruskal-Wallis H, chi-squared approximation", _sizes(*groups)
    if min(map(len, groups)) < 2:
        return Test(method, unit, n, note=TOO_FEW)
    if _tied(*groups):
        return Test(method, unit, n, 0.0, 1.0, ALL_TIED)
    return Test(method, unit, n, *_outcome(stats.kruskal(*groups)))


def t_test(first: Values, second: Values, unit: str = "seed") -> Test:
    method, n = "Student's t, two samples", _sizes(first, second)
    if min(len(first), len(second)) < 2:
        return Test(method, unit, n, note=TOO_FEW)
    if _tied(first) and _tied(second):
        return Test(method, unit, n, note=ALL_TIED if _tied(first, second) else "no spread")
    with warnings.catch_warnings(action="ignore"):  # about one group without spread
        return Test(method, unit, n, *_outcome(stats.ttest_ind(first, second)))


def cohens_d(first: Values, second: Values) -> float | None:
    """With the pooled SD."""
    import pingouin

    if min(len(first), len(second)) < 2 or (_tied(first) and _tied(second)):
        return None
    return float(pingouin.compute_effsize(first, second, eftype="cohen"))


def deviations(group: Values) -> Values:
    return np.abs(group - np.median(group))


def brown_forsythe(groups: Sequence[Values], unit: str = "seed") -> Test:
    method, n = "Brown-Forsythe F", _sizes(*groups)
    if min(map(len, groups)) < 3:  # two values lie equally far from their median
        return Test(method, unit, n, note=TOO_FEW)
    if all(np.allclose(spread, spread[0]) for spread in map(deviations, groups)):
        return Test(method, unit, n, note=ALL_TIED if _tied(*groups) else "no spread")
    return Test(method, unit, n, *_outcome(stats.levene(*groups, center="median")))


def friedman(table: Values, unit: str) -> Test:
    """A row for each block, and a column for each of three or more methods."""
    method, n = "Friedman chi-squared, corrected for ties", str(len(table))
    if len(table) < 2:
        return Test(method, unit, n, note=TOO_FEW)
    if all(map(_tied, table)):
        return Test(method, unit, n, 0.0, 1.0, ALL_TIED)
    return Test(method, unit, n, *_outcome(stats.friedmanchisquare(*table.T)))


def wilcoxon(first: Values, second: Values, unit: str, *, split_zeros: bool = False) -> Test:
    """Two-sided, on pairs. Zero differences are dropped, or split as Demšar (2006) does."""
    name = f"Wilcoxon signed-rank W, zeros {'split' if split_zeros else 'dropped'}"
    # Rounded, so that 0.768 − 0.763 ties with 0.962 − 0.957.
    scale = 10.0 ** np.ceil(np.log10(np.abs([first, second]).max(initial=1e-300)))
    differences = np.sort(((first - second) / scale).round(12))
    if not differences.any():
        return Test(name, unit, str(len(first)), 0.0, 1.0, ALL_TIED)
    kept = differences if split_zeros else differences[differences != 0]
    method: Any
    if len(kept) > EXACT_UP_TO // 2:
        way, method = "normal approximation", "asymptotic"
    elif kept.all() and len(np.unique(abs(kept))) == len(kept):
        way, method = "exact", "exact"
    else:
        way, method = "by permutation", stats.PermutationMethod(PERMUTATIONS, rng=0)
    result = stats.wilcoxon(kept, zero_method="zsplit", method=method)
    note = _unreachable(min(1.0, 2 * 0.5 ** np.count_nonzero(kept)))
    return Test(f"{name}, {way}", unit, str(len(kept)), *_outcome(result), note)


def pearson(first: Values, second: Values, unit: str) -> Test:
    method, n = "Pearson r", str(len(first))
    if len(first) < 3 or _tied(first) or _tied(second):
        return Test(method, unit, n, note=TOO_FEW if len(first) < 3 else ALL_TIED)
    return Test(method, unit, n, *_outcome(stats.pearsonr(first, second)))
