"""Numbers with either decimal mark, where the file shows which it uses."""

import re
from collections.abc import Sequence

from dqnlab.scores.sheet import Sheet

LARGEST = 1e100  # squares must not overflow
_OTHER = {".": ",", ",": "."}
_PLAIN = str.maketrans({"−": "-", "–": "-", " ": "", "'": "", "’": ""})
_GROUPED = r"[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+"
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|{_GROUPED.format(other=other)})(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in _OTHER.items()
}


def is_number(text: str) -> bool:
    return any(form.fullmatch(text.translate(_PLAIN)) for form in _FORMS.values())


class Numbers:
    """Reads the cells of some columns, which all share one decimal mark."""

    def __init__(self, sheet: Sheet, columns: Sequence[int], decimal: str | None) -> None:
        self._sheet = sheet
        self._mark = decimal or sheet.decimal or self._evident_mark(columns)

    def _evident_mark(self, columns: Sequence[int]) -> str:
        doubtful = None
        for line, cells in self._sheet.rows:
            for column in columns:
                text = cells[column].translate(_PLAIN)
                fits = [mark for mark, form in _FORMS.items() if form.fullmatch(text)]
                if len(fits) == 1:
                    return fits[0]
                if fits and doubtful is None and ("." in text or "," in text):
                    doubtful = line, text
        if doubtful:
            cause = f"is the mark in {doubtful[1]} a decimal one, or for thousands?"
            raise self._sheet.error(doubtful[0], f"{cause} Give --decimal . or --decimal ,")
        return "."

    def read(self, line: int, cells: list[str], column: int, advice: str = "") -> float:
        text, name = cells[column].translate(_PLAIN), self._sheet.header[column]
        if _FORMS[self._mark].fullmatch(text):
            value = float(text.replace(_OTHER[self._mark], "").replace(",", "."))
            if abs(value) <= LARGEST:
                return value
            cause, advice = f"is {text:.40}, and the limit is {LARGEST:g}", ""
        elif is_number(text):
            cause, advice = f"is {text:.40}, but the decimal mark here is {self._mark!r}", ""
        else:
            cause = f"is {cells[column]!r:.40}, which is not a number" if text else "is empty"
        raise self._sheet.error(line, f"{name} {cause}. {advice}".strip())
