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


def _exact_p(ranks: Values, chosen: NDArray[np.bool_], *, any_size: bool) -> float:
    """How often a subset of `ranks`, as large as the chosen one or of any size, sums as far out.

    SciPy's exact distributions assume that there are no ties.
    """
    doubled = np.rint(2 * ranks).astype(int)  # mid-ranks are halves
    ways = np.zeros((1 if any_size else chosen.sum() + 1, doubled.sum() + 1))  # [size, sum]
    ways[0, 0] = 1
    grown, before = (slice(None),) * 2 if any_size else (slice(1, None), slice(-1))
    for rank in doubled:
        ways[grown, rank:] += ways[before, :-rank].copy()
    middle = doubled.sum() * (0.5 if any_size else chosen.mean())
    far = abs(np.arange(ways.shape[1]) - middle) >= abs(doubled[chosen].sum() - middle) - 1e-9
    return float(ways[-1, far].sum() / ways[-1].sum())


def mann_whitney(first: Values, second: Values, unit: str = "seed") -> Test:
    """Two-sided. U counts the pairs in which `first` is higher."""
    name, n = "Mann-Whitney U", _sizes(first, second)
    if not len(first) or not len(second):
        return Test(name, unit, n, note=TOO_FEW)
    if _tied(first, second):
        return Test(name, unit, n, len(first) * len(second) / 2, 1.0, ALL_TIED)
    ranks = stats.rankdata(np.concatenate([first, second]))
    plain = len(ranks) <= EXACT_UP_TO and len(np.unique(ranks)) == len(ranks)
    groups = ranks[: len(first)], ranks[len(first) :]
    statistic, p = _outcome(stats.mannwhitneyu(*groups, method="exact" if plain else "asymptotic"))
    if len(ranks) <= EXACT_UP_TO and not plain:
        p = _exact_p(ranks, np.arange(len(ranks)) < len(first), any_size=False)
    way = "exact" if len(ranks) <= EXACT_UP_TO else "normal approximation"
    note = _unreachable(smallest_p(len(first), len(second)))
    return Test(f"{name}, {way}", unit, n, statistic, p, note)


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
    differences = ((first - second) / scale).round(12)
    if not differences.any():
        return Test(name, unit, str(len(first)), 0.0, 1.0, ALL_TIED)
    kept = differences if split_zeros else differences[differences != 0]
    options: Any = {"zero_method": "zsplit", "method": "asymptotic"}  # the stubs lack this method
    statistic, p = _outcome(stats.wilcoxon(kept, **options))
    if len(kept) <= EXACT_UP_TO:
        ranks = stats.rankdata(abs(kept))[kept != 0]
        p = _exact_p(ranks, kept[kept != 0] > 0, any_size=True)
    way = "exact" if len(kept) <= EXACT_UP_TO else "normal approximation"
    note = _unreachable(2 * 0.5 ** np.count_nonzero(kept))
    return Test(f"{name}, {way}", unit, str(len(kept)), statistic, p, note)


def pearson(first: Values, second: Values, unit: str) -> Test:
    method, n = "Pearson r", str(len(first))
    if len(first) < 3 or _tied(first) or _tied(second):
        return Test(method, unit, n, note=TOO_FEW if len(first) < 3 else ALL_TIED)
    return Test(method, unit, n, *_outcome(stats.pearsonr(first, second)))
