"""Comparing cells, from a table with a row for each run.

The table has `cell`, `score` and `diverged`, and may have `task`, `agent` and `schedule`.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from dqnlab.analysis.tables import Tables, by, floats
from dqnlab.stats import comparisons, intervals, procedures
from dqnlab.stats.intervals import UNBOUNDED, Estimate
from dqnlab.stats.procedures import ALPHA, Test, Values

ALL_PAIRS_UP_TO = 8  # cells
FEW_SEEDS = 10
PROFILE_POINTS = 100


def pairs_of(cells: Sequence[str], reference: str | None) -> list[tuple[str, str]]:
    if reference not in cells and len(cells) <= ALL_PAIRS_UP_TO:
        return list(combinations(cells, 2))
    reference = reference if reference in cells else cells[0]
    return [(str(reference), cell) for cell in cells if cell != reference]


def with_interval(name: str, estimate: Estimate) -> dict[str, float | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


def test_row(comparison: str, test: Test, p_holm: float | None = None) -> dict[str, Any]:
    fields = asdict(test)
    note = fields.pop("note")
    return {"comparison": comparison} | fields | {"p_holm": p_holm, "note": note}


def family(tests: dict[str, Test]) -> list[dict[str, Any]]:
    adjusted = procedures.holm([test.p for test in tests.values()])
    return [test_row(*entry, p) for entry, p in zip(tests.items(), adjusted, strict=True)]


def _finite(values: Values) -> Values:
    return values[np.isfinite(values)]


def compare_runs(
    runs: pd.DataFrame,
    goal: float | None = None,
    bounds: tuple[float, float] = UNBOUNDED,
    reference: str | None = None,
    *,
    test: bool = True,
) -> Tables:
    """The tables `summary` and `profile`, and for independent runs `pairs` and `tests`."""
    runs = runs.assign(score=runs["score"].astype(float).mask(runs["diverged"], -np.inf))
    runs = runs.dropna(subset="score")  # a measure that a baseline does not have
    runs = runs if "task" in runs else runs.assign(task="")
    cells = {
        cell: [floats(task["score"]) for _, task in rows.groupby("task")]
        for cell, rows in by(runs, "cell").items()
    }
    found = {"summary": summarise(cells, goal, bounds), "profile": profile(cells)}
    if test:
        pairs = pairs_of(list(cells), reference)
        found["pairs"] = pd.DataFrame(_contrasts(cells, pairs))
        found["tests"] = pd.DataFrame(_other_tests(runs, cells, pairs))
    return found


def summarise(
    cells: dict[str, list[Values]], goal: float | None, bounds: tuple[float, float]
) -> pd.DataFrame:
    rows = []
    for cell, tasks in cells.items():
        every = np.concatenate(tasks)
        finished, known = _finite(every), [_finite(task) for task in tasks]
        row: dict[str, Any] = {
            "cell": cell,
            "n": len(every),
            "diverged": len(every) - len(finished),
        }
        estimates = dict.fromkeys(["iqm", "median", "mean"], Estimate(math.nan))
        note = "every run diverged"
        if all(map(len, known)):
            estimates |= intervals.aggregates(known, goal, bounds)
            alone = max(map(len, known)) == 1
            note = "one seed" if alone else "all tied" if estimates["iqm"].low is None else ""
        for name, estimate in estimates.items():
            row |= with_interval(name, estimate)
        column = pd.Series(finished)
        rows.append(row | {"sd": column.std(), "min": column.min(), "max": column.max()})
        rows[-1]["note"] = note
    return pd.DataFrame(rows)


def _contrasts(
    cells: dict[str, list[Values]], pairs: list[tuple[str, str]]
) -> list[dict[str, Any]]:
    matched = [list(zip(cells[first], cells[second], strict=True)) for first, second in pairs]
    tests = [comparisons.rank_test(tasks) for tasks in matched]
    adjusted, rows = procedures.holm([test.p for test in tests]), []
    for (first, second), tasks, test, p in zip(pairs, matched, tests, adjusted, strict=True):
        chance = comparisons.improvement(tasks)
        row: dict[str, Any] = {"first": first, "second": second}
        row |= with_interval("improvement", chance) | {"difference": None, "cohens_d": None}
        one, other = map(_finite, tasks[0])
        if len(tasks) == 1 and len(one) and len(other):
            row["difference"] = one.mean() - other.mean()
            row["cohens_d"] = procedures.cohens_d(one, other)
        row |= test_row("", test, p) | {"significant": p is not None and p <= ALPHA}
        floor = procedures.smallest_p(*map(len, tasks[0])) * len(pairs)
        if len(tasks) == 1 and floor > ALPHA and test.note != procedures.ALL_TIED:
            row["note"] = f"too few seeds to reach p ≤ {ALPHA}"
        enough = min(map(len, tasks[0])) * len(tasks) > 1
        row["seeds_needed"] = comparisons.seeds_needed(chance.value, len(tasks)) if enough else None
        del row["comparison"]
        rows.append(row)
    return rows


def _other_tests(
    runs: pd.DataFrame, cells: dict[str, list[Values]], pairs: list[tuple[str, str]]
) -> list[dict[str, Any]]:
    if len(cells) < 2 or runs["task"].nunique() > 1:
        return []
    finished = {cell: _finite(tasks[0]) for cell, tasks in cells.items()}
    rows = [test_row("all cells", procedures.brown_forsythe(list(finished.values())))]
    if len(cells) > 2:
        rows += [test_row("all cells", procedures.kruskal_wallis([c[0] for c in cells.values()]))]
    if "schedule" in runs:
        grid = runs.drop_duplicates("cell").pivot(index="agent", columns="schedule", values="cell")
        grid = grid[grid.count(axis=1) > 1].dropna(axis=1, how="all").dropna()  # crossed ones only
        if min(grid.shape) > 1:
            crossed = [[finished[cell] for cell in row] for row in grid.to_numpy()]
            rows += [test_row("agent × schedule", comparisons.interaction(crossed))]
    means = {f"{a} vs {b}": procedures.t_test(finished[a], finished[b]) for a, b in pairs}
    return rows + family(means)


def profile(cells: dict[str, list[Values]]) -> pd.DataFrame:
    """The share of runs above each score (Agarwal et al., 2021)."""
    pooled = {cell: np.concatenate(tasks) for cell, tasks in cells.items()}
    levels = np.unique(_finite(np.concatenate([[], *pooled.values()])))
    levels = levels[
        np.unique(np.linspace(0, len(levels) - 1, min(len(levels), PROFILE_POINTS)).astype(int))
    ]
    return pd.DataFrame(
        {"cell": cell, "above": level}
        | with_interval("share", intervals.share(int(np.sum(scores > level)), len(scores)))
        for cell, scores in pooled.items()
        for level in levels
    )


def compare_blocks(
    table: pd.DataFrame, unit: str, reference: str | None = None, *, split_zeros: bool = False
) -> Tables:
    """Paired tests on a table with a column for each cell and a row for each block."""
    cells = list(table.columns)
    if len(cells) < 2:
        return {"ranks": pd.DataFrame(), "blocks": pd.DataFrame()}
    rows = [test_row("all cells", procedures.friedman(table.to_numpy(), unit))] if cells[2:] else []
    paired = {
        f"{first} vs {second}": procedures.wilcoxon(
            floats(table[first]), floats(table[second]), unit, split_zeros=split_zeros
        )
        for first, second in pairs_of(cells, reference)
    }
    ranks = stats.rankdata(-table.to_numpy(), axis=1).mean(axis=0)
    return {
        "ranks": pd.DataFrame({"cell": cells, "mean_rank": ranks}),
        "blocks": pd.DataFrame(rows + family(paired)),
    }


def efficiency(runs: pd.DataFrame, bounds: tuple[float, float] = UNBOUNDED) -> pd.DataFrame:
    """The IQM of `score` for each `cell` at each `step`."""
    runs, rows = runs if "task" in runs else runs.assign(task=""), []
    for cell, own in by(runs.dropna(subset="score"), "cell").items():
        for step, now in own.groupby("step"):
            tasks = [floats(task["score"]) for task in by(now, "task").values()]
            iqm = intervals.aggregates(tasks, bounds=bounds, resamples=2000)["iqm"]
            rows.append({"cell": cell, "step": step, "n": len(now)} | with_interval("iqm", iqm))
    return pd.DataFrame(rows)
