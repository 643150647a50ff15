"""The last job: the current results, under their fixed names in reports/ and metrics/."""

import json
import shutil
import sys
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from dqnlab.files import atomic, write_text
from dqnlab.paper.pdf import ADVICE

REPORTS, METRICS = Path("reports"), Path("metrics")
MANIFEST = ".published.json"  # what dqnlab put in a folder; all else there is the user's
FOR_DVC = ("metrics.json", "learning.csv", "sweep.csv")
INTERNAL = "internal.json"


def publish(paper: str, studies: dict[str, list[str]]) -> None:
    """A study whose zips are not all built has only outdated tables to show, and loses them."""
    current = {name: zips for name, zips in studies.items() if all(map(_exists, zips))}
    for manifest in REPORTS.glob(f"*/{MANIFEST}"):
        if manifest.parent.name not in current:
            _unpack([], manifest.parent)
    for name, zips in current.items():
        _unpack(zips, REPORTS / name)
    _unpack([paper], REPORTS)
    # Git tracks these small copies, which is how DVC compares commits without their data.
    for name in FOR_DVC:
        write_text(METRICS / name, (REPORTS / name).read_text(encoding="utf-8"))
    has_pdf = (REPORTS / "paper.pdf").exists()
    print(f"dqnlab: the paper is reports/paper.{'pdf' if has_pdf else 'html'}", file=sys.stderr)
    if not has_pdf:
        print(f"dqnlab: {ADVICE}", file=sys.stderr)


def _exists(path: str) -> bool:
    return Path(path).exists()


def _unpack(zips: Sequence[str], folder: Path) -> None:
    manifest = folder / MANIFEST
    before = set(json.loads(manifest.read_text())) if manifest.exists() else set()
    with ExitStack() as stack:
        bundles = [stack.enter_context(zipfile.ZipFile(path)) for path in zips]
        members = {name: bundle for bundle in bundles for name in bundle.namelist()}
        members.pop(INTERNAL, None)
        for name in before - members.keys():
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        # Listed before they are written, so that a crash leaves no file unaccounted for.
        write_text(manifest, json.dumps(sorted(members)))
        for name, bundle in members.items():
            if not _has_checksum(folder / name, bundle.getinfo(name).CRC):
                with atomic(folder / name) as scratch, scratch.open("wb") as target:
                    shutil.copyfileobj(bundle.open(name), target)
    if not members:
        manifest.unlink()
        with suppress(OSError):  # the user's own files keep it
            folder.rmdir()


def _has_checksum(path: Path, wanted: int) -> bool:
    return path.is_file() and zlib.crc32(path.read_bytes()) == wanted
