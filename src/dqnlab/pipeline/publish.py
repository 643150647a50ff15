"""The last job: the current results, under their fixed names in reports/ and metrics/."""

import sys
from pathlib import Path

from dqnlab.bundles import MANIFEST, unpack
from dqnlab.files import write_text
from dqnlab.paper.pdf import ADVICE

REPORTS, METRICS = Path("reports"), Path("metrics")
FOR_DVC = ("metrics.json", "learning.csv", "sweep.csv")


def publish(paper: str, studies: dict[str, list[str]]) -> None:
    """A study whose zips are not all built has only outdated tables to show, and loses them."""
    current = {name: zips for name, zips in studies.items() if all(Path(z).exists() for z in zips)}
    for manifest in list(REPORTS.glob(f"*/{MANIFEST}")):
        if manifest.parent.name not in current:
            unpack([], manifest.parent)
    for name, zips in current.items():
        unpack(zips, REPORTS / name)
    unpack([paper], REPORTS)
    # Git tracks these small copies, which is how DVC compares commits without their data.
    for name in FOR_DVC:
        write_text(METRICS / name, (REPORTS / name).read_text(encoding="utf-8"))
    has_pdf = (REPORTS / "paper.pdf").exists()
    print(f"dqnlab: the paper is reports/paper.{'pdf' if has_pdf else 'html'}", file=sys.stderr)
    if not has_pdf:
        print(f"dqnlab: {ADVICE}", file=sys.stderr)
