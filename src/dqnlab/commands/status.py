"""dqnlab status"""

from argparse import ArgumentParser, Namespace

from dqnlab.analysis.tables import by
from dqnlab.api.studies import status
from dqnlab.commands.options import add_studies
from dqnlab.paper.blocks import one_line

SIGNS = {"done": "#", "running": ">", "diverged": "x", "missing": "."}


def add_arguments(parser: ArgumentParser) -> None:
    add_studies(parser)


def run(options: Namespace) -> None:
    runs = status(options.params, options.studies)
    runs["cell"] = (runs["agent"] + " / " + runs["schedule"]).map(one_line)
    for study, own in by(runs, "study").items():
        counts = own["state"].value_counts()
        print(f"{study}: {', '.join(f'{counts[s]} {s}' for s in SIGNS if s in counts)}")
        for cell, row in by(own, "cell").items():
            signs = "".join(row.sort_values("seed")["state"].map(SIGNS))
            print(f"  {cell:<{own['cell'].str.len().max()}}  {signs}")
    print("A sign for each seed:", ", ".join(f"{sign} {state}" for state, sign in SIGNS.items()))
