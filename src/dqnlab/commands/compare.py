"""dqnlab compare"""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dqnlab.errors import InputError
from dqnlab.paper.markdown import for_terminal
from dqnlab.scores import report
from dqnlab.scores.compare import compare

COLUMNS = {
    "agent": "what is compared",
    "schedule": "a second factor",
    "seed": "the run",
    "score": "higher is better",
    "task": "each is trained on apart",
    "length": "a parameter at which one model is tested",
    "step": "training steps so far, for sample-efficiency curves",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="CSV or .xlsx; NAME=FILE names the agent"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write tables, figures and a report"
    )
    columns = parser.add_argument_group("columns of a long table, where they have other names")
    for role, meaning in COLUMNS.items():
        columns.add_argument(f"--{role}", metavar="COLUMN", help=meaning)
    parser.add_argument(
        "--where", action="append", default=[], metavar="COLUMN=VALUE", help="keep these rows"
    )
    parser.add_argument(
        "--goal", type=float, help="of the optimality gap; by default the best score"
    )
    parser.add_argument("--reference", metavar="CELL", help="compare the others with this one only")
    parser.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="where the file leaves it open"
    )
    parser.add_argument("--sheet", help="of a workbook that has several")
    parser.add_argument(
        "--split-zeros", action="store_true", help="in Wilcoxon's test, in place of dropping them"
    )


def _source(word: str) -> str | tuple[str, str]:
    name, equals, path = word.partition("=")
    return (name, path) if equals and name and not Path(word).exists() else word


def run(options: Namespace) -> None:
    if not all("=" in condition for condition in options.where):
        raise InputError("--where takes COLUMN=VALUE.")
    if options.goal is not None and not math.isfinite(options.goal):
        raise InputError("--goal must be a finite number.")
    found = compare(
        *map(_source, options.files),
        columns={role: getattr(options, role) for role in COLUMNS if getattr(options, role)},
        where=dict(condition.split("=", 1) for condition in options.where),
        goal=options.goal,
        reference=options.reference,
        decimal=options.decimal,
        sheet=options.sheet,
        split_zeros=options.split_zeros,
    )
    if options.out:
        report.write_folder(found, options.out)
    print(report.as_json(found) if options.json else for_terminal(report.document(found)).rstrip())
