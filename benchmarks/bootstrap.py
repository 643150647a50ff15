"""Intervals of the four aggregates on 100 runs × 26 tasks: dqnlab and rliable, on one core."""

import sys
import time
from statistics import median

import numpy as np
from common import header, peer, pin_to_one_core, row, spread

from dqnlab.stats.intervals import aggregates

RESAMPLES, ROUNDS = 20_000, 5

if __name__ == "__main__":
    pin_to_one_core()
    scores = np.random.default_rng(0).lognormal(np.linspace(-2, 1, 26), 0.5, (100, 26))
    aggregates(list(scores.T), 1.0, resamples=10)  # loads the kernels
    ours, theirs = [], []
    with peer(sys.argv[1], "rliable_peer.py") as ask:
        for _ in range(ROUNDS):
            start = time.perf_counter()
            found = aggregates(list(scores.T), 1.0, resamples=RESAMPLES)
            ours.append(time.perf_counter() - start)
            answer = ask(scores=scores.tolist(), resamples=RESAMPLES)
            theirs.append(answer["seconds"])
    header("resamples", "dqnlab, s", "rliable, s", "ratio")
    row(
        f"{RESAMPLES:,}",
        spread(ours, 3),
        spread(theirs, 2),
        f"{median(theirs) / median(ours):.0f}×",
    )
    header("value, low, high", "dqnlab", "rliable")
    for (name, estimate), own in zip(found.items(), answer["estimates"], strict=True):
        row(name, *(", ".join(f"{x:.4f}" for x in numbers) for numbers in (estimate, own)))
