"""A folder of results as one zip, and a folder that mirrors some zips."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from dqnlab.errors import InputError
from dqnlab.files import atomic, write_text

INTERNAL = "internal.json"  # for later stages; never unpacked
MANIFEST = ".published.json"  # what dqnlab put in a folder; all else there is the user's


def pack(folder: Path, output: Path) -> None:
    with atomic(output) as scratch, zipfile.ZipFile(scratch, "w") as bundle:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            entry = zipfile.ZipInfo(path.relative_to(folder).as_posix())  # no date: same bytes
            entry.compress_type = zipfile.ZIP_DEFLATED
            with path.open("rb") as source, bundle.open(entry, "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)


def unpack(zips: Sequence[str | Path], folder: Path) -> None:
    """What an earlier call put there, and these zips lack, is removed."""
    manifest, before = folder / MANIFEST, _listed(folder)
    with ExitStack() as stack:
        bundles = [stack.enter_context(zipfile.ZipFile(path)) for path in zips]
        members = {name: bundle for bundle in bundles for name in bundle.namelist()}
        members.pop(INTERNAL, None)
        for name in before - members.keys():
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        # Listed before they are written, so that a crash leaves no file unaccounted for.
        write_text(manifest, json.dumps(sorted(members), indent=0))
        for name, bundle in members.items():
            if not _has_checksum(folder / name, bundle.getinfo(name).CRC):
                with atomic(folder / name) as scratch, scratch.open("wb") as target:
                    shutil.copyfileobj(bundle.open(name), target)
    if not members:
        manifest.unlink()
        with suppress(OSError):  # the user's own files keep it
            folder.rmdir()


def deliver(scratch: Path, folder: Path) -> None:
    """Mirror a scratch folder in one that the user named, and overwrite nothing of theirs."""
    ours = _listed(folder)
    for path in filter(Path.is_file, scratch.rglob("*")):
        name = path.relative_to(scratch).as_posix()
        if name not in ours and (folder / name).exists():
            raise InputError(f"{folder / name} exists, and would be lost. Name another folder.")
    archive = scratch / "all.zip"
    pack(scratch, archive)
    unpack([archive], folder)


def _listed(folder: Path) -> set[str]:
    return (
        set(json.loads((folder / MANIFEST).read_text())) if (folder / MANIFEST).exists() else set()
    )


def _has_checksum(path: Path, wanted: int) -> bool:
    return path.is_file() and zlib.crc32(path.read_bytes()) == wanted
