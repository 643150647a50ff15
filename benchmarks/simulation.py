"""Do the tests hold their level, and do the intervals cover? By simulation.

With a study's folder as the argument (reports/pole_length_30), its real scores are used too.
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, row
from scipy import stats

from dqnlab.stats import comparisons, intervals, procedures

TRIALS, SEEDS, GOAL = 2000, (5, 10, 30), 500
random = np.random.default_rng(0)
SHAPES = {
    "normal": lambda n: random.normal(200, 50, n),
    "lognormal, σ 1.3": lambda n: random.lognormal(6, 1.3, n),
    "a quarter fail": lambda n: np.where(
        random.random(n) < 0.25, random.normal(-100, 60, n), random.normal(220, 30, n)
    ),
    "44% at a ceiling": lambda n: np.minimum(GOAL, random.lognormal(6.1, 0.7, n)),
}


def percent(flags):
    return f"{100 * np.mean(flags):.1f}"


def false_positives(draw, seeds):
    rank = [comparisons.rank_test([(draw(seeds), draw(seeds))]).p for _ in range(TRIALS)]
    crossed = [comparisons.interaction(draw(4 * seeds).reshape(2, 2, -1)).p for _ in range(TRIALS)]
    return [percent([p is not None and p <= 0.05 for p in found]) for found in (rank, crossed)]


def coverage(draw, seeds):
    many = draw(4_000_000)
    truth = {"iqm": stats.trim_mean(many, 0.25), "median": np.median(many), "mean": many.mean()}
    truth["gap"] = np.maximum(GOAL - many, 0).mean()
    shift = many.std() / 2
    chance = np.mean(many + shift > draw(len(many)))
    hits = {name: [] for name in [*truth, "improvement", "plain"]}
    for _ in range(TRIALS):
        scores = draw(seeds)
        found = intervals.aggregates([scores], GOAL)
        found["improvement"] = comparisons.improvement([(scores + shift, draw(seeds))])
        for name, value in (truth | {"improvement": chance}).items():
            if found[name].low is not None:  # where all seeds tie, none is given
                hits[name].append(found[name].low - 1e-9 <= value <= found[name].high + 1e-9)
        plain = stats.trim_mean(random.choice(scores, (2000, seeds)), 0.25, axis=1)
        low, high = np.quantile(plain, [0.025, 0.975])
        hits["plain"].append(low <= truth["iqm"] <= high)
    return map(percent, hits.values())


def lengths_as_blocks(folder):
    """Every pair of seeds of one cell, tested as if they were two methods."""
    header("protocol", "pairs of seeds of one method", "“significant”, %")
    for protocol, sweep in pd.read_csv(folder / "sweep.csv").groupby("protocol"):
        found = []
        for _, cell in sweep.groupby("cell"):
            seeds = cell.pivot(index="seed", columns="length", values="mean").to_numpy()
            found += [procedures.wilcoxon(*pair, "length").p for pair in combinations(seeds, 2)]
        row(protocol, f"{len(found):,}", percent(np.array(found) <= 0.05))


if __name__ == "__main__":
    if sys.argv[1:]:
        lengths_as_blocks(Path(sys.argv[1]))
        real = pd.read_csv(Path(sys.argv[1], "seeds.csv"))["course_score"].to_numpy()
        SHAPES["real `course` scores"] = lambda n: random.choice(real, n)
    covered = ["IQM", "median", "mean", "gap", "P", "plain bootstrap, IQM"]
    header("scores", "seeds", "default test", "interaction", *covered)
    for name, draw in SHAPES.items():
        for seeds in SEEDS:
            row(name, seeds, *false_positives(draw, seeds), *coverage(draw, seeds))
