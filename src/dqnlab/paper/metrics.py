"""The few numbers and curves that DVC compares between commits and experiments."""

import json
from pathlib import Path

import pandas as pd

from dqnlab.analysis.tables import Tables, append_csv, by, records, where
from dqnlab.settings.measures import compared
from dqnlab.settings.project import ResolvedStudy


def write(results: list[tuple[ResolvedStudy, Tables]], folder: Path) -> None:
    metrics = {study.name: _metrics(study, found) for study, found in results}
    (folder / "metrics.json").write_text(json.dumps(metrics, indent=2, allow_nan=False) + "\n")
    learning: list[tuple[object, ...]] = []
    sweeps: list[tuple[object, ...]] = []
    for study, found in results:
        for row in records(found["efficiency"]):
            learning.append((study.name, row["cell"], int(row["step"]), round(row["iqm"], 2)))
        if study.swept:
            scores = where(found["sweep"], protocol=study.exam.test.protocols[0])
            medians = scores.groupby(["cell", study.swept], sort=False)["mean"].median().dropna()
            sweeps += [(study.name, *row) for row in medians.round(2).reset_index().to_numpy()]
    columns = {"learning": ["steps", "return"], "sweep": ["value", "score"]}
    for (name, own), rows in zip(columns.items(), (learning, sweeps), strict=True):
        append_csv(folder / f"{name}.csv", pd.DataFrame(rows, columns=["study", "cell", *own]))


def _metrics(study: ResolvedStudy, found: Tables) -> dict[str, object]:
    measure, seeds = compared(study)[0], found["seeds"]
    summary = records(where(found["summary"], measure=measure))
    groups = {f"{measure}_iqm": {row["cell"]: row["iqm"] for row in summary}}
    if "success_rate" in seeds:
        rates = {
            cell: runs["success_rate"].fillna(0).mean() for cell, runs in by(seeds, "cell").items()
        }
        groups["success_percent"] = rates
    metrics: dict[str, object] = {
        name: {cell.replace(" / ", "/"): round(x, 2) for cell, x in own.items() if x is not None}
        for name, own in groups.items()
    }
    metrics["diverged_runs"] = int(seeds["diverged"].sum())
    if len(found["claims"]):
        metrics["claims_replicated"] = int((found["claims"]["verdict"] == "replicated").sum())
    return metrics
