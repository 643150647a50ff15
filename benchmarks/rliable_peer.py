"""rliable's side of `bootstrap.py`. Runs in an environment of its own."""

import json
import sys
import time

import numpy as np
from rliable import library, metrics

AGGREGATES = (
    metrics.aggregate_mean,
    metrics.aggregate_median,
    metrics.aggregate_iqm,
    metrics.aggregate_optimality_gap,
)

for line in sys.stdin:
    work, start = json.loads(line), time.perf_counter()
    values, ends = library.get_interval_estimates(
        {"a": np.array(work["scores"])},
        lambda scores: np.array([aggregate(scores) for aggregate in AGGREGATES]),
        reps=work["resamples"],
    )
    seconds, estimates = time.perf_counter() - start, np.vstack([values["a"], ends["a"]]).T
    print(json.dumps({"seconds": seconds, "estimates": estimates.tolist()}), flush=True)
