"""The stats stage: a study's comparisons and verdicts, from its aggregated tables."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from dqnlab.analysis import claims, curves, tables
from dqnlab.analysis.comparison import compare_blocks, compare_runs, efficiency
from dqnlab.analysis.tables import Tables
from dqnlab.settings.measures import compared, measures_of
from dqnlab.settings.project import ResolvedStudy

EFFICIENCY_POINTS = 20


def build(study: ResolvedStudy, given: Tables, folder: Path) -> None:
    seeds, measures = given["seeds"], measures_of(study)
    reference = study.labels_by_name.get(study.report.reference or "")
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list, ranks=[], blocks=[])

    def add(key: str, value: str, found: Tables) -> None:
        for name, table in found.items():
            if len(table):
                table.insert(0, key, value)
            parts[name].append(table)

    for name in compared(study):
        runs = seeds[["cell", "agent", "schedule", "diverged"]].assign(score=seeds[name])
        measure = measures[name]
        add("measure", name, compare_runs(runs, measure.goal, measure.bounds, reference))
    for protocol, sweep in tables.by(given["sweep"], "protocol").items():
        means = sweep.pivot_table("mean", study.swept, "cell", sort=False).dropna(axis=1)
        add("protocol", protocol, compare_blocks(means, str(study.swept), reference))

    found = {name: pd.concat(own or [pd.DataFrame()]) for name, own in parts.items()}
    training = curves.finished(given["curves"], seeds)
    over_steps = curves.aligned(training, "total_steps", "return", EFFICIENCY_POINTS)
    found["efficiency"] = efficiency(over_steps, measures["final_return"].bounds)
    found["claims"] = claims.judge(study, seeds)
    tables.save(folder, found)
