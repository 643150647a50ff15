"""dqnlab findings"""

import os
import tempfile
import zipfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dqnlab import bundles
from dqnlab.analysis.tables import records
from dqnlab.api.studies import plan_for
from dqnlab.commands.options import add_studies
from dqnlab.errors import InputError
from dqnlab.paper import build, comparison, markdown, results
from dqnlab.paper.blocks import Block, Document, Heading, Paragraph, paragraphs
from dqnlab.settings.measures import compared, measures_of

MAIN_FIGURES = ("seeds", "sweep", "efficiency")


def add_arguments(parser: ArgumentParser) -> None:
    add_studies(parser)
    parser.add_argument(
        "--brief", nargs="+", default=[], metavar="STUDY", help="more, with tables only"
    )
    parser.add_argument(
        "--note", default="", help="a paragraph for the provenance, such as the cost"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")


def run(options: Namespace) -> None:
    out = options.out.absolute()
    plan = plan_for(Path(options.params).absolute(), [*options.studies, *options.brief])
    os.chdir(plan.project.path.parent)
    for name in plan.studies:
        if not all(Path(path).exists() for path in plan.outputs(name)):
            raise InputError(
                f"{name} is not built for these settings. Run: snakemake --cores 8 {name}"
            )
    found = sorted(build.load_results(plan), key=lambda pair: pair[0].name in options.brief)
    blocks: list[Block] = [
        Paragraph(
            "dqnlab findings wrote this page from the runs. Each study's folder beside it holds "
            "seeds.csv, with a row for each run, which dqnlab compare reads."
        )
    ]
    if side_by_side := results.verdicts_side_by_side(found):
        blocks += [Heading("Verdicts"), *side_by_side]
    with tempfile.TemporaryDirectory() as scratch:
        for study, own in found:
            full, measures = study.name not in options.brief, measures_of(study)
            blocks += [Heading(results.title_of(study)), *paragraphs(study.report.text)]
            blocks.append(Paragraph(results.design(study, own["seeds"])))
            for name in compared(study)[: None if full else 1]:
                tables, measure = results.on_measure(own, name), measures[name]
                blocks += comparison.comparison_blocks(tables, measure.label, measure.goal)[:2]
            pictures = [
                row for row in records(own["figures"]) if full and row["name"] in MAIN_FIGURES
            ]
            if full:
                blocks += results.protocol_tables(study, own, study.exam.test.protocols[0])[:1]
                blocks += [results.claims_table(own)] if len(own["claims"]) else []
            blocks += [results.picture(study.name, row) for row in pictures]
            members = {
                "aggregate": ["seeds.csv"],
                "figures": [f"{row['name']}.svg" for row in pictures],
            }
            for stage, names in members.items():
                with zipfile.ZipFile(plan.stage(stage, study.name).output) as bundle:
                    bundle.extractall(Path(scratch, study.name), names)
        blocks += [Heading("Provenance"), build.provenance(plan), *paragraphs(options.note)]
        page = markdown.render(
            Document(plan.project.paper.title, plan.project.paper.authors, blocks)
        )
        Path(scratch, "README.md").write_text(page, encoding="utf-8")
        bundles.deliver(Path(scratch), out)
    print(f"wrote {options.out / 'README.md'}")
