"""A CSV or Excel file as a header and rows of text, however a spreadsheet saved it."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from dqnlab.errors import InputError, suggest

MAX_BYTES = 100_000_000  # unpacked
MAX_COLUMNS = 2_001
Rows = list[tuple[int, list[str]]]  # each with its line


@dataclass
class Sheet:
    path: Path | str
    header: list[str]
    rows: Rows
    decimal: str | None = None
    """The decimal mark, where the format decides it."""
    notes: list[str] = field(default_factory=list)

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(f"{self.path}{f':{line}' if line else ''}: {cause}")

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that there is, in any letter case."""
        keys = [name.casefold() for name in self.header]
        for name in names:
            if keys.count(name.casefold()) > 1:
                raise self.error(None, f"two columns are called {name!r}. Rename one.")
            if name.casefold() in keys:
                return keys.index(name.casefold())
        return None

    def require(self, name: str) -> int:
        if (column := self.find(name)) is None:
            raise self.error(None, f"no column {name!r}. {suggest(name, self.header[:30])}")
        return column


def read_sheet(path: Path, tab: str | None = None) -> Sheet:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    _check_size(path, path.stat().st_size)
    if zipfile.is_zipfile(path) or path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        return make_sheet(path, _excel_rows(path, tab), ".")
    try:
        # Stable-Baselines3 starts a monitor file with a line of JSON.
        text = re.sub(r'(?m)^"?#\{.*', "", path.read_text("utf-8-sig"), count=1)
        mark = max(",;\t|", key=lambda mark: _fit(text, mark))
        reader = _reader(text, mark, strict=True)
        rows = [(reader.line_num, row) for row in reader]
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise InputError(f"{path}: not valid CSV ({error}). Check its quotes.") from error
    # Between commas, a decimal comma would stand in quotes.
    plain = mark == "," and not any("," in cell for _, row in rows for cell in row[1:])
    return make_sheet(path, rows, "." if plain else None)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6}.")


def _reader(text: str, mark: str, strict: bool = False) -> "csv.Reader":  # type: ignore[name-defined]
    return csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, strict=strict)


def _fit(text: str, mark: str) -> tuple[int, int]:
    """How many lines a separator splits alike. A header has no decimal commas, so they lose."""
    widths = Counter(len(row) for row in islice(_reader(text[:100_000], mark), 200) if row[1:])
    return max(((lines, width) for width, lines in widths.items()), default=(0, 0))


def _excel_rows(path: Path, tab: str | None) -> Rows:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as bundle:
            _check_size(path, sum(member.file_size for member in bundle.infolist()))
        with warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
            tabs = {}
            for each in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                each.reset_dimensions()  # a file may claim a million empty rows
                rows = [["" if x is None else str(x) for x in row] for row in each.values]
                if any(map(any, rows)):
                    tabs[each.title] = list(enumerate(rows, 1))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no one type for a bad file
        raise InputError(f"{path}: not a readable workbook. Save it as .xlsx or CSV.") from error
    if tab is None and len(tabs) > 1:
        raise InputError(f"{path}: it has the sheets {', '.join(tabs)}. Pick one with --sheet.")
    if tab is not None and tab not in tabs:
        raise InputError(f"{path}: no sheet {tab!r}. {suggest(tab, tabs)}")
    return tabs[tab] if tab else next(iter(tabs.values()), [])


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", cell))
    cell = " ".join(cell.split())
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell  # a guard against formulas


def make_sheet(path: Path | str, raw: Rows, decimal: str | None) -> Sheet:
    rows = []
    for line, cells in raw:
        cells = list(map(_clean, cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((line, cells))
    sheet = Sheet(path, [], [], decimal)
    if len(rows) < 2:
        raise sheet.error(None, "it needs a header and at least one row of scores.")
    margin = min(next(at for at, cell in enumerate(cells) if cell) for _, cells in rows)
    rows = [(line, cells[margin:]) for line, cells in rows]
    usual = Counter(sum(map(bool, cells)) for _, cells in reversed(rows)).most_common(1)[0][0]

    def is_header(cells: list[str]) -> bool:
        """A title has fewer cells. The first column may lack a name."""
        named = sum(map(bool, cells)) + (not cells[0])
        return named >= usual and not cells[0].startswith("# ")

    start = next((index for index, (_, cells) in enumerate(rows) if is_header(cells)), 0)
    line, sheet.header = rows[start]
    width = len(sheet.header)
    if width > MAX_COLUMNS:
        raise sheet.error(line, f"{width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    for above, cells in rows[:start]:
        sheet.notes.append(f"{path}:{above}: above the header, so not read: {' '.join(cells):.60}")
    for line, cells in rows[start + 1 :]:
        if len(cells) > width:
            raise sheet.error(
                line,
                f"{len(cells)} cells under a header of {width}. Is a decimal comma, or a comma in "
                "a name, not in quotes?",
            )
        if cells == sheet.header:
            sheet.notes.append(f"{path}:{line}: the header again, so not read.")
        else:
            sheet.rows.append((line, cells + [""] * (width - len(cells))))
    if not sheet.rows:
        raise sheet.error(line, "there is no row under this header.")
    return sheet
