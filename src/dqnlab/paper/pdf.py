"""Compiling paper.tex, where LaTeX is installed."""

import os
import shutil
import subprocess
from pathlib import Path

from dqnlab.errors import InputError

ADVICE = (
    "for paper.pdf, install LaTeX (Debian: apt install texlive-latex-base "
    "texlive-latex-recommended lmodern)"
)
PACKAGES = ("array.sty", "booktabs.sty", "geometry.sty", "graphicx.sty", "longtable.sty")


def can_compile() -> bool:
    if not (shutil.which("pdflatex") and shutil.which("kpsewhich")):
        return False
    return not subprocess.run(["kpsewhich", *PACKAGES], capture_output=True).returncode


def compile_paper(folder: Path) -> bytes:
    """One pass is enough: the columns have fixed widths, and nothing is cross-referenced."""
    run = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"],
        cwd=folder,
        env=os.environ | {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"},  # same bytes
        capture_output=True,
        text=True,
        errors="replace",
    )
    if run.returncode:
        raise InputError(f"pdflatex failed:\n{run.stdout[-1000:]}")
    for litter in ("paper.aux", "paper.log"):
        (folder / litter).unlink()
    return (folder / "paper.pdf").read_bytes()
