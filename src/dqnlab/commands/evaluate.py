"""dqnlab evaluate"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from dqnlab.analysis.per_run import sweep_means, test_measures
from dqnlab.analysis.tables import by
from dqnlab.api import models as api
from dqnlab.commands.options import add_model_options, add_params, say
from dqnlab.errors import InputError
from dqnlab.evaluation.exam import write_results
from dqnlab.files import atomic
from dqnlab.models.weights import is_dueling, sizes_of
from dqnlab.paper.blocks import Document, Table
from dqnlab.paper.markdown import for_terminal
from dqnlab.settings.run import Exam
from dqnlab.words import count, number

SUFFIXES = {"out": (".csv",), "plot": (".svg", ".pdf", ".png"), "xlsx": (".xlsx",)}
HEADERS = {"score": "mean", "sweep_sd": "SD", "total": "total", "success_rate": "success %"}
HEADERS |= {"r": "Pearson r", "best_at": "best at", "worst_at": "worst at"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help=".pt, .pth or a Stable-Baselines3 .zip"
    )
    add_model_options(parser)
    parser.add_argument("--max-episode-steps", type=int, metavar="N")
    parser.add_argument("--study", help="take this study's environment and test")
    add_params(parser)
    parser.add_argument("--episodes", type=int, help="10 at each value of a sweep, or else 100")
    sweep = parser.add_argument_group(
        "sweep", "On CartPole, by default 30 lengths from 0.4 to 1.8."
    )
    sweep.add_argument("--parameter", help="by default length")
    sweep.add_argument("--low", type=float)
    sweep.add_argument("--high", type=float)
    sweep.add_argument("--points", type=int)
    sweep.add_argument("--values", type=float, nargs="+", help="plain CartPole is --values 0.5")
    parser.add_argument(
        "--out", type=Path, metavar="E.csv", help="a row an episode, and E.summary.csv"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="score over the sweep: .svg, .pdf or .png"
    )
    parser.add_argument(
        "--xlsx", type=Path, metavar="FILE", help="the course's sheet; FILE-MODEL for several"
    )


def _sweep(options: Namespace) -> dict[str, Any] | None:
    keys = ("parameter", "low", "high", "points", "values")
    given = {key: getattr(options, key) for key in keys if getattr(options, key) is not None}
    if not given:
        return None
    if given.get("parameter", "length") == "length" and "values" not in given:
        return api.LENGTHS | given
    return {"parameter": "length"} | given


def run(options: Namespace) -> None:
    for option, suffixes in SUFFIXES.items():
        if (path := getattr(options, option)) and path.suffix.lower() not in suffixes:
            raise InputError(f"--{option} {path}: the name must end in {' or '.join(suffixes)}.")
    models, study = api.open_all(options.models, options.key, options.assume_relu_chain), None
    if options.study:
        from dqnlab.api.studies import load_study

        study = load_study(options.study, options.params)
    test = {"protocols": options.protocol and [options.protocol], "sweep": _sweep(options)}
    test |= {"episodes": options.episodes, "seed": options.seed}
    where = options.env, options.env_kwargs, options.max_episode_steps
    exam = api.prepare(list(models.values()), study, *where, test)
    values = (exam.test.sweep and exam.test.sweep.values) or []
    if (options.plot or options.xlsx) and len(values) < 2:
        raise InputError("--plot and --xlsx need a sweep. Give --parameter, --low and --high.")
    if options.xlsx and len({round(value, 2) for value in values}) < len(values):
        raise InputError("--xlsx: the sheet rounds lengths to 2 decimals, and two would be alike.")
    for name, model in models.items():
        if not model.facts:
            shape = "-".join(map(str, sizes_of(model.weights)))
            heads = " and dueling heads, Q = V + A − mean A" * is_dueling(model.weights)
            say(
                f"{name}: read as a {shape} network with ReLU{heads}, "
                "which weights alone cannot confirm."
            )

    results = api.score(exam, models, progress=True)
    if options.out:
        write_results(exam, results, options.out, options.out.with_suffix(".summary.csv"))
    parameter = exam.test.sweep.parameter if exam.test.sweep and len(values) > 1 else None
    scored = {
        (protocol, name): (episodes, sweep_means(episodes, parameter))
        for protocol, own in by(api.as_table(exam, results), "protocol").items()
        for name, episodes in by(own, "model").items()
    }
    print(for_terminal(Document(exam.env.id, [], [_metrics(exam, scored)])), end="")
    sweeps = {
        key: sweep for key, (episodes, sweep) in scored.items() if not episodes["diverged"].any()
    }
    if options.plot and parameter and sweeps:
        _plot(sweeps, parameter, options.plot)
    if options.xlsx:
        first = {
            name: own
            for (protocol, name), own in sweeps.items()
            if protocol == exam.test.protocols[0]
        }
        _course_sheets(first, options.xlsx, several=len(models) > 1)


def _metrics(exam: Exam, scored: dict[tuple[str, str], tuple[pd.DataFrame, pd.DataFrame]]) -> Table:
    found = {}
    for key, (episodes, sweep) in scored.items():
        numbers = {}
        if not episodes["diverged"].any():
            numbers = {"sweep_sd": episodes["score"].std()}  # a sweep replaces it with its own
            numbers |= test_measures(episodes, sweep, exam.test.success_score)
        capped = int(episodes["capped"].sum())
        note = f"{count(capped, 'episode')} at the cap" if capped else "" if numbers else "diverged"
        found[key] = numbers, note
    shown = [name for name in HEADERS if any(name in numbers for numbers, _ in found.values())]
    noted = any(note for _, note in found.values())
    rows = [
        [name, protocol, *(number(numbers.get(key), 5) for key in shown), *[note] * noted]
        for (protocol, name), (numbers, note) in found.items()
    ]
    caption = count(exam.test.episodes, "greedy episode")
    if exam.test.sweep and (values := exam.test.sweep.values):
        span = f"{len(values)} values from {values[0]} to {values[-1]}" if values[1:] else values[0]
        caption += f" at each {exam.test.sweep.parameter}: {span}"
    return Table(
        f"{caption}.",
        ["model", "protocol", *map(HEADERS.__getitem__, shown), *["note"] * noted],
        rows,
    )


def _plot(sweeps: dict[tuple[str, str], pd.DataFrame], parameter: str, path: Path) -> None:
    from dqnlab.figures import style
    from dqnlab.figures.sweeps import sweep_plot

    rows = pd.concat(
        own.assign(label=f"{protocol} score", cell=name, seed=0)
        for (protocol, name), own in sweeps.items()
    )
    with style.styled(), atomic(path) as scratch:
        palette = style.Palette(rows["cell"].unique())
        sweep_plot(dict(by(rows, "label")), parameter, palette).figure.savefig(scratch, dpi=200)


def _course_sheets(sweeps: dict[str, pd.DataFrame], path: Path, several: bool) -> None:
    stems = [Path(name).stem for name in sweeps]
    for index, (stem, sweep) in enumerate(zip(stems, sweeps.values(), strict=True), 1):
        row = {
            f"{title}_{round(value, 2)}": number
            for value, mean, sd in sweep.to_numpy().tolist()
            for title, number in (("Avg", mean), ("Std", sd))
        }
        own = f"-{stem}" + f"-{index}" * (stems.count(stem) > 1)
        target = path.with_stem(path.stem + own * several)
        with atomic(target) as scratch:
            pd.DataFrame([row | {"Total": sweep["mean"].sum()}]).to_excel(scratch, index=False)
        say(f"wrote {target}")
