"""A short page of results to commit, with the per-seed tables beside it."""

import zipfile
from collections.abc import Collection
from pathlib import Path

from dqnlab.analysis.tables import Tables, records
from dqnlab.paper import build, comparison, markdown, results
from dqnlab.paper.blocks import Block, Document, Heading, Paragraph, Picture, paragraphs
from dqnlab.pipeline.plan import Plan
from dqnlab.settings.measures import compared, measures_of
from dqnlab.settings.project import ResolvedStudy

MAIN_FIGURES = ("seeds", "sweep", "efficiency")
OPENING = (
    "dqnlab findings wrote this page from the runs. Each study's folder beside it holds "
    "seeds.csv, with a row for each run, which dqnlab compare reads."
)


def write(plan: Plan, brief: Collection[str], note: str, folder: Path) -> None:
    """The studies in `brief` come last, with their summary tables alone."""
    found = sorted(build.load_results(plan), key=lambda pair: pair[0].name in brief)
    blocks: list[Block] = [Paragraph(OPENING)]
    if side_by_side := results.verdicts_side_by_side(found):
        blocks += [Heading("Verdicts"), *side_by_side]
    for study, tables in found:
        own = _section(study, tables, full=study.name not in brief)
        figures = [f"{Path(block.path).name}.svg" for block in own if isinstance(block, Picture)]
        for stage, names in (("aggregate", ["seeds.csv"]), ("figures", figures)):
            with zipfile.ZipFile(plan.stage(stage, study.name).output) as bundle:
                bundle.extractall(folder / study.name, names)
        blocks += own
    blocks += [Heading("Provenance"), build.provenance(plan), *paragraphs(note)]
    page = Document(plan.project.paper.title, plan.project.paper.authors, blocks)
    (folder / "README.md").write_text(markdown.render(page), encoding="utf-8")


def _section(study: ResolvedStudy, found: Tables, full: bool) -> list[Block]:
    blocks: list[Block] = [Heading(results.title_of(study)), *paragraphs(study.report.text)]
    blocks.append(Paragraph(results.design(study, found["seeds"])))
    for name in compared(study):
        measure = measures_of(study)[name]
        tables = results.on_measure(found, name)
        blocks += comparison.comparison_blocks(tables, measure.label, measure.goal)[:2]
    if full:
        blocks += results.protocol_tables(study, found, study.exam.test.protocols[0])[:1]
        blocks += [results.claims_table(found)] if len(found["claims"]) else []
        figures = [row for row in records(found["figures"]) if row["name"] in MAIN_FIGURES]
        blocks += [results.picture(study.name, row) for row in figures]
    return blocks
