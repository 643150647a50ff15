"""Putting the learning curves of a cell's runs on one axis."""

import numpy as np
import pandas as pd

from dqnlab.analysis.tables import by, floats


def aligned(curves: pd.DataFrame, axis: str, column: str, points: int) -> pd.DataFrame:
    """Rows of `cell`, `seed`, `step` and `score`, over the span that all of a cell's runs cover.

    Past it, only the runs that took longest would be left.
    """
    rows = []
    for cell, own in by(curves.dropna(subset=column), "cell").items():
        runs = by(own, "seed")
        first = max(run[axis].iloc[0] for run in runs.values())
        last = min(run[axis].iloc[-1] for run in runs.values())
        steps = np.unique(np.linspace(first, last, points if first <= last else 0).round())
        for seed, run in runs.items():
            scores = np.interp(steps, floats(run[axis]), floats(run[column]))
            rows += [(cell, seed, *point) for point in zip(steps, np.ravel(scores), strict=True)]
    return pd.DataFrame(rows, columns=["cell", "seed", "step", "score"])


def finished(curves: pd.DataFrame, seeds: pd.DataFrame) -> pd.DataFrame:
    return curves.merge(seeds.loc[~seeds["diverged"], ["cell", "seed"]])
