"""Numbers as people write them: decimal commas, grouped digits and words for a missing value."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?")
_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " '\u2019\u00a0\u202f"  # group digits whatever the decimal mark is
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 may be a thousand, or one and a bit


class BadCellError(Exception):
    """A cell cannot be read. The caller knows the file and the column."""

    def __init__(self, row: int, cause: str) -> None:
        self.row, self.cause = row, cause


def looks_numeric(text: str) -> bool:
    """Tell whether a cell could be a number, rather than a name in a header."""
    is_word = text.lower() in (*MISSING_WORDS, "true", "false")
    return is_word or re.fullmatch(r"[+-]?[\d.,]+([eE][+-]?\d+)?", text) is not None


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_SPACERS}]\d{{3}})+"
    return rf"^[+-]?((({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"


def _matches(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, pattern).fill_null(False)


def _cleaned(cells: Any) -> Any:
    cells = pc.replace_substring(pc.ascii_lower(pc.utf8_trim_whitespace(cells)), "\u2212", "-")
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING_WORDS)), None, cells)
    return pc.if_else(
        pc.equal(cells, "true"), "1", pc.if_else(pc.equal(cells, "false"), "0", cells)
    )


def _cast(cells: Any) -> Any:
    """Return plainly written numbers, or None if there is anything else."""
    if pc.min(pc.binary_length(cells)).as_py() == 0:
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    try:
        cells[:64].cast(pa.float64())  # Arrow takes long to fail on many cells
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


class NumberReader:
    """Reads the numbers of one file, which has one decimal mark.

    The mark is settled by the first cells that can be read in one way only.
    """

    def __init__(self, mark: str | None, delimiter: str | None) -> None:
        self.mark = mark
        # Semicolons come from where "1.234" is a thousand; elsewhere it is taken at its word.
        self._doubtful = ",." if delimiter == ";" else ","

    def settle(self, columns: list[Any]) -> None:
        """Look for the decimal mark in a batch, if it is still unknown."""
        for cells in columns:
            if self.mark is not None:
                return
            marked = cells.filter(pc.invert(pc.ascii_is_decimal(cells)))
            marked = _cleaned(marked.unique())
            fits = {mark: _matches(marked, _pattern(mark)) for mark in _OTHER_MARK}
            for mark, other in _OTHER_MARK.items():
                if self.mark is None and pc.any(pc.and_not(fits[mark], fits[other])).as_py():
                    self.mark = mark

    def read(self, cells: Any) -> Any:
        """Return a column of text as float64, with nulls for missing values."""
        if (numbers := self._read_plain(cells)) is not None:
            return numbers
        cleaned, mark = _cleaned(cells), self.mark or "."
        if self.mark is None:
            doubtful = _matches(cleaned, _EITHER_WAY.replace(".,", self._doubtful))
            _refuse(doubtful, "may have a decimal mark or grouped digits. Give --decimal . or ,")
        if (numbers := self._read_plain(cleaned)) is not None:
            return numbers
        bad = pc.and_not(cleaned.is_valid(), _matches(cleaned, _pattern(mark)))
        _refuse(bad, f"is no number with {mark!r} as decimal mark. Leave missing cells empty")
        plain = pc.replace_substring_regex(cleaned, f"[{_OTHER_MARK[mark]}{_SPACERS}]", "")
        return pc.replace_substring(plain, ",", ".").cast(pa.float64())

    def _read_plain(self, cells: Any) -> Any:
        if self.mark == "," or (self.mark is None and "." in self._doubtful):
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            if self.mark == ",":
                cells = pc.replace_substring(cells, ",", ".")
        return _cast(cells)


def _refuse(bad: Any, cause: str) -> None:
    if (row := pc.index(bad, True).as_py()) >= 0:
        raise BadCellError(row, cause)
