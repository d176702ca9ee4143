"""Category levels as files spell them: padded, in another case, or as "3.0" for 3."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyshap._inputs import HashedInputs, Inputs
from pyshap._inputs._cityhash import level_hash
from pyshap._inputs._coded import spelled_number
from pyshap.cli._numbers import MISSING_WORDS, BadCellError

_MOST_UNSEEN_KEPT = 100


class LevelReader:
    """Turns the cells of one column into the levels that the model knows.

    Attributes
    ----------
    unseen : dict
        As keys, the first few values that are no known level.
    """

    def __init__(
        self,
        known: Callable[[str], Any],
        dtype: Any,
        takes_numbers: bool,
        has_missing: bool = True,
    ) -> None:
        self._known, self._dtype, self._takes_numbers = known, dtype, takes_numbers
        self._has_missing = has_missing
        self.unseen: dict[str, None] = {}

    def read(self, cells: Any) -> Any:
        """Return a column of any type as a dictionary array of levels."""
        coded = cells.cast(pa.string()).fill_null("").dictionary_encode()
        levels = []
        for code, text in enumerate(coded.dictionary.to_pylist()):
            try:
                levels.append(self._level(text))
            except ValueError as cause:
                raise BadCellError(pc.index(coded.indices, code).as_py(), str(cause)) from None
        return pa.array(levels, self._dtype).dictionary_encode().take(coded.indices)

    def _level(self, text: str) -> Any:
        if (level := self._known(text)) is not None:
            return level
        if self._has_missing and text.strip().lower() in MISSING_WORDS:
            return None
        if not text.strip():
            raise ValueError("is empty, but CatBoost has no missing level. Fill it as in training")
        number = _number(text)
        if number is None and self._dtype != pa.string():
            raise ValueError("is no number, but the model's levels for this column are numbers")
        if number is not None and not self._takes_numbers:
            raise ValueError("is a number, but the model's levels are words. Give those, not codes")
        if len(self.unseen) < _MOST_UNSEEN_KEPT:
            self.unseen[text] = None
        if self._dtype == pa.int64():
            return int(text)
        return text if self._dtype == pa.string() else number


def level_readers(inputs: Inputs) -> dict[int, LevelReader]:
    """Return a reader for each input that the model is known to take as levels."""
    if isinstance(inputs, HashedInputs):
        hashes = inputs.level_numbers()
        return {j: reader_of_hashes(set(own.tolist())) for j, own in hashes.items()}
    return {j: reader_of_levels(levels) for j, levels in inputs.levels.items()}


def reader_of_levels(levels: Sequence[Any]) -> LevelReader:
    """Return the reader of a column whose levels the model lists."""
    is_text = any(isinstance(level, str) for level in levels)
    is_long = any(isinstance(level, int) and abs(level) >= 2**53 for level in levels)
    exact = {str(level): level for level in levels}
    loose: dict[object, Any] = {}
    for text, level in exact.items():
        # There is no guessing between two levels, nor among integers too long for a float.
        if not is_long:
            loose[_key(text)] = None if _key(text) in loose else level

    def known(text: str) -> Any:
        level = exact.get(text, loose.get(_key(text)))
        return None if level is None else str(level) if is_text else _plain_number(level)

    dtype = pa.string() if is_text else pa.int64() if is_long else pa.float64()
    return LevelReader(known, dtype, any(_number(text) is not None for text in exact))


def _plain_number(level: Any) -> Any:
    return int(level) if isinstance(level, bool) else level


def reader_of_hashes(hashes: set[float]) -> LevelReader:
    """Return the reader of a CatBoost column, whose levels are known by their hashes only."""

    def known(text: str) -> str | None:
        if hashes == {0}:  # the model never reads this column
            return text
        bare, number = _bare(text), _number(text)
        spellings = [text, text.strip(), bare, bare.lower(), bare.capitalize(), bare.upper()]
        spellings += [unicodedata.normalize("NFC", bare)]
        if number is not None and number.is_integer() and not bare.isalpha():
            spellings.append(str(int(number)))
        return next((own for own in spellings if level_hash(own.encode()) in hashes), None)

    # CatBoost has no missing level and keeps only the levels that it tests, so "?" may be one.
    return LevelReader(known, pa.string(), takes_numbers=True, has_missing=False)


def _bare(text: str) -> str:
    """Strip padding and a full stop."""
    return text.strip("\0").strip().removesuffix(".")


def _key(text: str) -> object:
    number = _number(text)
    return _bare(unicodedata.normalize("NFKC", text)).casefold() if number is None else number


def _number(text: str) -> float | None:
    return spelled_number(text.strip().replace(",", "."))
