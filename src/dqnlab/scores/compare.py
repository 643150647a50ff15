"""The statistics of a study, on scores from anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path

import pandas as pd

from dqnlab.analysis.comparison import compare_blocks, compare_runs, efficiency
from dqnlab.analysis.tables import Tables, by, floats
from dqnlab.errors import InputError, suggest
from dqnlab.scores.layouts import ROLES, Options, Wide, interpret
from dqnlab.scores.sheet import Sheet, make_sheet, read_sheet
from dqnlab.settings.limits import MAX_CELLS
from dqnlab.stats import procedures

Source = str | PathLike[str] | pd.DataFrame
_UNIT = ["cell", "seed", "task", "length", "step"]


def _empty() -> pd.DataFrame:
    return pd.DataFrame()


@dataclass
class Comparison:
    """A table that does not apply to the scores is empty."""

    unit: str
    """What one of `runs` is: a seed, or a row of a wide table."""
    goal: float
    notes: list[str]
    """How the files were read, with every row that was left out."""
    runs: pd.DataFrame
    summary: pd.DataFrame
    """The IQM, median, mean and optimality gap of each cell, with intervals."""
    profile: pd.DataFrame
    pairs: pd.DataFrame = field(default_factory=_empty)
    """The default test, on independent runs."""
    tests: pd.DataFrame = field(default_factory=_empty)
    blocks: pd.DataFrame = field(default_factory=_empty)
    """Friedman and Wilcoxon, over a wide table's rows, the tasks or the lengths."""
    ranks: pd.DataFrame = field(default_factory=_empty)
    sweep: pd.DataFrame = field(default_factory=_empty)
    efficiency: pd.DataFrame = field(default_factory=_empty)
    files: pd.DataFrame = field(default_factory=_empty)
    """The mean and SD (ddof 0) within each file that holds one run."""

    def tables(self) -> Tables:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, pd.DataFrame)}


def compare(
    *sources: Source | tuple[str, Source],
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    goal: float | None = None,
    reference: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    split_zeros: bool = False,
) -> Comparison:
    """Compare the scores in files or DataFrames. A pair `(name, source)` names the agent.

    `columns` maps a role (`agent`, `schedule`, `seed`, `score`, `task`, `length`, `step`) to a
    column. `goal` is that of the optimality gap; by default the best score. The other arguments
    are the options of `dqnlab compare`.
    """
    for role in set(columns or ()) - set(ROLES):
        raise InputError(f"columns: no role {role!r}. {suggest(role, ROLES)}")
    if not sources:
        raise InputError("there is nothing to compare. Name a file.")
    options, read, notes = Options(columns or {}, where or {}, decimal), [], []
    for index, source in enumerate(sources, 1):
        name, content = source if isinstance(source, tuple) else (None, source)
        text = _open(content, index, sheet)
        read.append((str(text.path), interpret(text, name, options)))
        notes += text.notes
    if wide := [(path, table) for path, table in read if isinstance(table, Wide)]:
        if len(read) > 1:
            raise InputError(f"{wide[0][0]}: a wide table is compared alone. Name only this file.")
        return _compare_wide(wide[0][1], notes, goal, reference, split_zeros)
    rows = _joined([(path, table) for path, table in read if not isinstance(table, Wide)])
    return _compare_long(rows, notes, goal, reference, split_zeros)


def _open(source: Source, index: int, tab: str | None) -> Sheet:
    if not isinstance(source, pd.DataFrame):
        return read_sheet(Path(source), tab)
    table = source.reset_index() if any(source.index.names) else source
    cells = table.astype(object).where(table.notna(), "").to_numpy().tolist()
    rows = [list(map(str, row)) for row in [list(table.columns), *cells]]
    return make_sheet(f"table {index}", list(enumerate(rows, 1)), ".")


def _check_cells(cells: Sequence[str], reference: str | None) -> None:
    if len(cells) > MAX_CELLS:
        raise InputError(f"{len(cells):,} agents, and the limit is {MAX_CELLS:,}. Check --agent.")
    if reference is not None and reference not in cells:
        raise InputError(f"--reference: no cell {reference!r}. {suggest(reference, cells)}")


def _compare_wide(
    wide: Wide, notes: list[str], goal: float | None, reference: str | None, split_zeros: bool
) -> Comparison:
    _check_cells(list(wide.table.columns), reference)
    runs = wide.table.melt(var_name="cell", value_name="score", ignore_index=False)
    runs = runs.reset_index(names="block")
    goal = float(runs["score"].max()) if goal is None else goal
    described = compare_runs(runs.assign(diverged=False), goal, test=False)
    paired = compare_blocks(wide.table, wide.unit, reference, split_zeros=split_zeros)
    return Comparison(
        wide.unit, goal, notes, runs, described["summary"], described["profile"], **paired
    )


def _joined(read: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    first_path, first = read[0]
    for path, table in read:
        for role in ("task", "length", "step"):
            if (role in table) != (role in first):
                raise InputError(
                    f"{path} and {first_path}: only one has a {role}. Compare like with like."
                )
    rows = pd.concat(
        [table.assign(source=index) for index, (_, table) in enumerate(read)], ignore_index=True
    )
    rows["cell"] = rows["agent"]
    if "schedule" in rows:
        trained = rows["schedule"].notna() & (rows["schedule"] != "baseline")
        if rows.loc[trained, "schedule"].nunique() > 1:
            rows["cell"] = rows["agent"].mask(trained, rows["agent"] + " / " + rows["schedule"])
        rows["schedule"] = rows["schedule"].fillna("")
    for role in {"cell", "task"} & set(rows):
        spellings: dict[str, str] = {}
        for label in rows[role].unique():
            if spellings.setdefault(label.casefold(), label) != label:
                raise InputError(
                    f"{first_path}: is {label!r} the same as {spellings[label.casefold()]!r}? "
                    "Spell them alike, or apart."
                )
    paths = pd.Series([path for path, _ in read])
    if paths.duplicated().any():
        raise InputError(f"{paths[paths.duplicated()].iloc[0]} is named twice.")
    keys = [key for key in _UNIT if key in rows]
    tabled = rows[rows["file"].isna()] if "file" in rows else rows
    units = tabled.drop_duplicates([*keys, "source"])
    for _, row in units[units.duplicated(keys)].head(1).iterrows():
        raise InputError(
            f"{paths[row['source']]}: seed {row['seed']} of {row['cell']} is in an earlier file "
            "too. If they are different agents, write NAME=FILE."
        )
    return rows


def _check_complete(rows: pd.DataFrame, owners: list[str], part: str) -> None:
    """Averages over different parts would not be comparable."""
    every = set(rows[part])
    for owner, own in rows.groupby(owners, sort=False)[part]:
        if missing := every - set(own):
            who = ", seed ".join(map(str, owner))
            raise InputError(
                f"{who} has no score for the {part} {min(missing)}. Add it, or remove that {part}."
            )


def _averaged(rows: pd.DataFrame, over: str | None = None) -> pd.DataFrame:
    keys = [key for key in (*_UNIT, "agent", "schedule") if key in rows and key != over]
    runs = rows.groupby(keys, sort=False, as_index=False).agg({"score": "mean", "diverged": "any"})
    return runs.assign(score=runs["score"].mask(runs["diverged"]))


def _compare_long(
    rows: pd.DataFrame,
    notes: list[str],
    goal: float | None,
    reference: str | None,
    split_zeros: bool,
) -> Comparison:
    _check_cells(list(rows["cell"].unique()), reference)
    found, runs = {"files": _files(rows)}, _averaged(rows)
    if len(runs) < len(rows):
        notes.append(
            f"{len(rows):,} rows are averaged into {len(runs):,}: "
            "a run's episodes are no independent samples."
        )
    owners = [key for key in ("cell", "seed", "task") if key in runs]
    if "task" in runs:
        _check_complete(runs, ["cell"], "task")
    if "step" in runs:
        curves = _averaged(runs, "length")
        found["efficiency"] = efficiency(curves)
        runs = runs[runs["step"] == runs.groupby(owners)["step"].transform("max")].drop(
            columns="step"
        )
        notes.append("A run's score is that at its last step.")
    part = next(
        (key for key in ("task", "length") if key in runs and runs[key].nunique() > 1), None
    )
    if "length" in runs:
        _check_complete(runs, owners, "length")
        if part == "length":
            found["sweep"] = runs[["cell", "seed", "length", "score"]].rename(
                columns={"score": "mean"}
            )
    if part:
        means = runs.pivot_table("score", part, "cell", sort=False).dropna(axis=1)
        found |= compare_blocks(means, part, reference, split_zeros=split_zeros)
    runs = _averaged(runs, "length")
    goal = (
        float(runs["score"].fillna(runs["score"].min()).fillna(0).max()) if goal is None else goal
    )
    found |= compare_runs(runs, goal, reference=reference)
    return Comparison("seed", goal, notes, runs, **found)


def _files(rows: pd.DataFrame) -> pd.DataFrame:
    described = []
    for path, own in by(rows, "file").items() if "file" in rows else ():
        scores = floats(own["score"])
        row = {"file": path, "cell": own["cell"].iloc[0], "n": len(own)}
        row |= {"unit": "length" if "length" in own else "episode"}
        row |= {"mean": scores.mean(), "sd": scores.std(), "total": scores.sum()}
        if "length" in own:
            row["r"] = procedures.pearson(floats(own["length"]), scores, "length").statistic
        described.append(row)
    return pd.DataFrame(described)
