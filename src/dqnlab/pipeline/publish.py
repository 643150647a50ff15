"""The last job: the current results, under their fixed names in reports/ and metrics/."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from dqnlab.bundles import unpack
from dqnlab.files import write_text
from dqnlab.paper.pdf import ADVICE

REPORTS, METRICS = Path("reports"), Path("metrics")
FOR_DVC = ("metrics.json", "learning.csv", "sweep.csv")
MARKER = ".study"  # tells a study's folder from one of the user's
# All that a study's folder may hold. A list of what was last written would not do, because DVC
# restores an older list and leaves the newer files.
STUDY_FILES = re.compile(
    r"(episodes|seeds|sweep|curves|stages|summary|pairs|tests|profile|ranks|blocks|efficiency"
    r"|claims|figures|bars|heat|learning|sensitivity|simulator)(-standard|-course)?\.(csv|svg|pdf)"
)


def publish(paper: str, studies: dict[str, list[str]]) -> None:
    """A study whose zips are not all built has only outdated tables to show, and loses them."""
    current = {name: zips for name, zips in studies.items() if all(Path(z).exists() for z in zips)}
    for marker in list(REPORTS.glob(f"*/{MARKER}")):
        if marker.parent.name not in current:
            unpack([], marker.parent, [*_ours(marker.parent), marker])
            with suppress(OSError):  # the user's own files keep it
                marker.parent.rmdir()
    for name, zips in current.items():
        write_text(REPORTS / name / MARKER, "")
        unpack(zips, REPORTS / name, _ours(REPORTS / name))
    unpack([paper], REPORTS, REPORTS.glob("paper.pdf"))
    # Git tracks these small copies, which is how DVC compares commits without their data.
    for name in FOR_DVC:
        write_text(METRICS / name, (REPORTS / name).read_text(encoding="utf-8"))
    has_pdf = (REPORTS / "paper.pdf").exists()
    print(f"dqnlab: the paper is reports/paper.{'pdf' if has_pdf else 'html'}", file=sys.stderr)
    if not has_pdf:
        print(f"dqnlab: {ADVICE}", file=sys.stderr)


def _ours(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if STUDY_FILES.fullmatch(path.name)]
