"""What a sheet's columns mean: a long table, a wide one, a monitor file or a course sheet."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dqnlab.errors import suggest
from dqnlab.scores.numbers import Numbers, is_number
from dqnlab.scores.sheet import Sheet

ROLES = {
    "agent": ("agent", "method", "algorithm", "algo", "model"),
    "schedule": ("schedule",),
    "seed": ("seed", "run"),
    "score": ("score", "return", "reward"),
    "task": ("task", "env", "environment", "game"),
    "length": ("length",),
    "step": ("step", "timestep", "timesteps"),
    "diverged": ("diverged",),
}
_TOTALS = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|sd|std)( rank)?:?", re.IGNORECASE
)
_BLOCKS = {"", "block", "dataset", "fold", *ROLES["seed"], *ROLES["task"], *ROLES["length"]}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_IF_FAILED = "For a run that failed, write `diverged`."


@dataclass(frozen=True)
class Options:
    columns: Mapping[str, str] = field(default_factory=dict)
    """A column's name for any of `ROLES`."""
    where: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None


@dataclass(frozen=True)
class Wide:
    table: pd.DataFrame  # a row for each block
    unit: str


def interpret(sheet: Sheet, name: str | None, options: Options) -> pd.DataFrame | Wide:
    """A long table has a column for each role that the sheet has, and `file` if it is one run."""
    first, *rest = sheet.header
    if rest and all(map(is_number, rest)) and first.casefold() not in _BLOCKS:
        raise sheet.error(None, "the first row holds numbers. Add a header above it.")
    _filter(sheet, options.where)
    if all(sheet.find(column) is not None for column in "rlt"):
        return _monitor(sheet, name, options)
    if (
        any(column.casefold().startswith(("avg_", "avg ")) for column in sheet.header)
        and sheet.find("total") is not None
    ):
        return _course(sheet, name, options)
    found = {
        role: sheet.require(options.columns[role]) if role in options.columns else None
        for role in ROLES
    }
    for role, names in ROLES.items():
        if found[role] is None and (column := sheet.find(*names)) not in found.values():
            found[role] = column
    roles = {role: column for role, column in found.items() if column is not None}
    if len(sheet.header) == 2 and "score" not in roles:  # a group, and a value
        if not roles:
            _check_labels(sheet)
        roles = ({} if "seed" in roles else {"agent": 0}) | roles | {"score": 1}
    elif len(sheet.header) == 2 and roles == {"score": 1} and sheet.find("episode") is None:
        roles["agent"] = 0
    if "score" in roles:
        return _long(sheet, roles, name, options)
    if "agent" in roles or len(roles) > 1:
        choices = suggest("score", sheet.header[:30])
        raise sheet.error(None, f"no column of scores. Name it with --score. {choices}")
    return _wide(sheet, options)


def _filter(sheet: Sheet, where: Mapping[str, str]) -> None:
    for name, wanted in where.items():
        column, before = sheet.require(name), sheet.rows
        sheet.rows = [row for row in before if _label(row[1][column]) == _label(wanted)]
        if not sheet.rows:
            seen = list(dict.fromkeys(cells[column] for _, cells in before))[:30]
            raise sheet.error(None, f"no row has {name} {wanted!r}. {suggest(wanted, seen)}")
        sheet.notes.append(
            f"{sheet.path}: {len(sheet.rows)} of {len(before)} rows have {name} {wanted}."
        )


def _label(text: str) -> str:
    """1, 01 and 1.0 are one seed."""
    return re.sub(r"^0*(\d+)([.,]0*)?$", r"\1", text)


def _drop_totals(sheet: Sheet) -> None:
    line, last = sheet.rows[-1]
    while len(sheet.rows) > 1 and _TOTALS.fullmatch(last[0]):
        if sum(cells[0] == last[0] for _, cells in sheet.rows) > 1:
            return  # an agent of that name
        sheet.notes.append(f"{sheet.path}:{line}: a row of {last[0]}, so not read.")
        sheet.rows.pop()
        line, last = sheet.rows[-1]


def _long(sheet: Sheet, roles: dict[str, int], name: str | None, options: Options) -> pd.DataFrame:
    _drop_totals(sheet)
    protocol = sheet.find("protocol")
    seen = [] if protocol is None else sorted({cells[protocol] for _, cells in sheet.rows})
    if len(seen) > 1 and protocol not in roles.values():
        raise sheet.error(None, f"it mixes protocols. Pick one: --where protocol={seen[-1]}")
    numeric = [roles[role] for role in ("score", "length", "step") if role in roles]
    numbers, rows = Numbers(sheet, numeric, options.decimal), []
    for line, cells in sheet.rows:
        flag = cells[roles["diverged"]].casefold() if "diverged" in roles else ""
        if flag not in _TRUTH:
            raise sheet.error(line, f"diverged is {flag!r:.40}. Write true or false.")
        row: dict[str, Any] = {
            "diverged": _TRUTH[flag] or cells[roles["score"]].casefold() == "diverged"
        }
        for role, column in roles.items():
            if role == "score":
                row[role] = (
                    math.nan if row["diverged"] else numbers.read(line, cells, column, _IF_FAILED)
                )
            elif column in numeric:
                row[role] = numbers.read(line, cells, column)
            elif role != "diverged":
                if not cells[column]:
                    raise sheet.error(line, f"{sheet.header[column]} is empty. Fill in every row.")
                row[role] = _label(cells[column]) if role == "seed" else cells[column]
        rows.append(row)
    table = pd.DataFrame(rows)
    if "seed" not in table:
        if sheet.find("episode") is not None or {"length", "step"} & roles.keys():
            table["seed"] = f"{sheet.path} " + table.get("agent", "")
        else:
            table["seed"] = [f"{sheet.path}:{line}" for line, _ in sheet.rows]
            sheet.notes.append(
                f"{sheet.path}: there is no seed column, so each row counts as a run."
            )
    elif name and "agent" in table:
        table["seed"] = table["agent"] + " " + table["seed"]
    if name or "agent" not in table:
        table["agent"] = name or _agent_of(Path(sheet.path).stem)
    return table


def _check_labels(sheet: Sheet) -> None:
    """A first column of scores must not be taken for labels."""
    labels = {_label(cells[0]) for _, cells in sheet.rows}
    counted = any(labels == {str(start + n) for n in range(len(labels))} for start in (0, 1))
    if all(map(is_number, labels)) and not counted and sheet.header[0].casefold() not in _BLOCKS:
        raise sheet.error(
            None,
            f"does the first column, {sheet.header[0]:.40}, hold labels or scores? If labels, call "
            "it block or name it with --agent. If scores, put a column of labels before it.",
        )


def _wide(sheet: Sheet, options: Options) -> Wide:
    if labels := sheet.find(*sorted(_BLOCKS - {""})):
        for cells in (sheet.header, *(cells for _, cells in sheet.rows)):
            cells.insert(0, cells.pop(labels))
    _drop_totals(sheet)
    _check_labels(sheet)
    columns = []
    for column, name in list(enumerate(sheet.header))[1:]:
        if _TOTALS.fullmatch(name):
            sheet.notes.append(f"{sheet.path}: the column {name} is no method, so not read.")
        elif name:
            columns.append(sheet.require(name))
        elif any(cells[column] for _, cells in sheet.rows):
            raise sheet.error(None, f"column {column + 1} has no name. Give it one.")
    if not columns:
        raise sheet.error(
            None, "no column of scores. Separate columns with commas, semicolons or tabs."
        )
    numbers, rows = Numbers(sheet, columns, options.decimal), {}
    for line, cells in sheet.rows:
        if cells[0] in rows:
            raise sheet.error(
                line,
                f"{cells[0]!r:.40} labels a second row. A wide table has one row for each block; "
                "for a long one, name its columns with --agent, --seed and --score.",
            )
        advice = "A wide table needs every method's score in every row."
        rows[cells[0]] = [numbers.read(line, cells, column, advice) for column in columns]
    names = [sheet.header[column] for column in columns]
    return Wide(
        pd.DataFrame(list(rows.values()), list(rows), names), sheet.header[0].casefold() or "row"
    )


def _agent_of(stem: str) -> str:
    return re.sub(r"[-_. ]*(seed|run)[-_ ]?\d+$", "", stem, flags=re.IGNORECASE) or stem


def _monitor(sheet: Sheet, name: str | None, options: Options) -> pd.DataFrame:
    path, column = Path(sheet.path), sheet.require("r")
    stem, run = re.sub(r"[-_.]?monitor$", "", path.stem, flags=re.IGNORECASE), str(path)
    if not name and (not stem or stem.isdigit()):
        # As in Stable-Baselines3, a folder is a run, and its numbered files are its workers.
        run = str(path.parent) if path.parent.name else Path.cwd().name
        stem = re.sub(r"[-_/]\d+$", "", run)
    numbers = Numbers(sheet, [column, sheet.require("t")], options.decimal)
    scores = [numbers.read(line, cells, column) for line, cells in sheet.rows]
    who = {"agent": name or _agent_of(stem).rstrip("/"), "seed": run, "file": str(path)}
    return pd.DataFrame(who | {"score": scores, "diverged": False})


def _course(sheet: Sheet, name: str | None, options: Options) -> pd.DataFrame:
    lengths = {}
    for title in sheet.header:
        if title.casefold().startswith(("avg_", "avg ")):
            if not re.fullmatch(r"\d+([.,]\d+)?", title[4:]):
                raise sheet.error(None, f"the column {title} does not end in a length.")
            lengths[sheet.require(title)] = float(title[4:].replace(",", "."))
    numbers, agent = Numbers(sheet, list(lengths), options.decimal), Path(sheet.path).stem
    who = {"agent": name or _agent_of(agent), "file": str(sheet.path), "diverged": False}
    return pd.DataFrame(
        who
        | {
            "seed": f"{sheet.path}:{line}",
            "length": length,
            "score": numbers.read(line, cells, column),
        }
        for line, cells in sheet.rows
        for column, length in lengths.items()
    )
