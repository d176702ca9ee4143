"""The inputs of XGBoost and LightGBM, which take levels from frames and codes from arrays."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._inputs._base import REFUSED, Inputs, translate
from pyshap.tables import Table

_FRAMES = ("pandas", "polars", "arrow")


class CodedInputs(Inputs):
    """Inputs for which an array of numbers already holds the codes of the levels.

    Parameters
    ----------
    level_lists : sequence of sequences, optional
        LightGBM's levels, which go to a frame's category columns in order. `levels` then serves
        tables whose types do not tell.
    own_codes : bool, optional
        The model saved no levels, so a category column stands for its own codes.
    refuses_unseen : bool, optional
        A level unknown to training is an error, not a missing value.
    narrows_integers : bool, optional
        An array of integers is cast to float32.
    **rules
        The arguments of `Inputs`.
    """

    def __init__(
        self,
        n_inputs: int,
        *,
        level_lists: Iterable[Sequence[Any]] = (),
        own_codes: bool = False,
        refuses_unseen: bool = False,
        narrows_integers: bool = False,
        **rules: Any,
    ) -> None:
        super().__init__(n_inputs, **rules)
        self.level_lists = [list(levels) for levels in level_lists]
        self.own_codes, self.refuses_unseen = own_codes, refuses_unseen
        self.narrows_integers = narrows_integers
        self._listed_codes = [self._code_of_level(levels) for levels in self.level_lists]
        self._maybe_garbled = {index for index, own in self.levels.items() if _beyond_ascii(own)}

    @staticmethod
    def _code_of_level(levels: Sequence[Any]) -> dict[Any, float]:
        if any(isinstance(level, str) and "\ufffd" in level for level in levels):
            # The model is garbled from its first level outside ASCII on: see _as_garbled.
            levels = list(takewhile(str.isascii, levels))
        return Inputs._code_of_level(levels)

    @property
    def are_columns(self) -> bool:
        """Whether the forest's columns are the inputs themselves, with levels as their codes."""
        return True

    def to_state(self) -> dict[str, Any]:
        """Return the rules as nested dicts and lists of JSON values and numeric arrays."""
        own = ("level_lists", "own_codes", "refuses_unseen", "narrows_integers")
        return super().to_state() | {name: getattr(self, name) for name in own}

    def _numbers(self, table: Table) -> NDArray[Any]:
        if table.container in ("array", "sparse") and _holds_only_numbers(table):
            narrow = self.narrows_integers and table.native.dtype.kind in "iu"
            return self._with(table, {}, np.float32 if narrow else None)
        replace = {
            index: self._column(table, index, codes)
            for index, codes in self._codes_by_column(table).items()
        }
        if self.own_codes and table.container in _FRAMES:
            for index, kind in enumerate(table.kinds):
                if kind == "category":
                    replace[index] = _own_codes(table, index)
        return self._with(table, replace)

    def _codes_by_column(self, table: Table) -> dict[int, dict[Any, float]]:
        if not self.level_lists or (self._codes and table.container not in _FRAMES):
            return self._codes
        kinds = ("category",) if self._codes else ("category", "text")
        found = [index for index, kind in enumerate(table.kinds) if kind in kinds]
        if len(found) == len(self.level_lists):
            return dict(zip(found, self._listed_codes, strict=True))
        if not self._codes:
            raise ValueError(
                f"The model was fitted on {len(self.level_lists)} category columns, but the data "
                f"has {len(found)}, and LightGBM does not record which they were. Give the same "
                "columns the category type as in training."
            )
        return self._codes

    def _column(self, table: Table, index: int, codes: dict[Any, float]) -> Any:
        unseen = REFUSED if self.refuses_unseen else np.nan
        if isinstance(next(iter(codes), None), str) and _is_number(table, index):
            # Numbers in place of text spell levels such as "10" or, if none looks so, are codes.
            codes = {spelled_number(level): code for level, code in codes.items()}
            if set(codes) == {None}:
                return translate(table, index, float)
        numbers = translate(table, index, lambda cell: codes.get(cell, unseen))
        if not self.refuses_unseen:
            return numbers
        declared = table.levels(index) if index in self._maybe_garbled else None
        if declared and _beyond_ascii(declared) and _as_garbled(declared) == self.levels[index]:
            return _own_codes(table, index)
        if REFUSED in numbers:
            cell = table.column(index)[np.argmax(np.equal(numbers, REFUSED))]
            raise ValueError(
                f"Column {self._label(index)} holds the level {cell!r:.60}, which the model never "
                "saw, and XGBoost has no prediction for it. Make such cells missing."
            )
        return numbers


def _holds_only_numbers(table: Table) -> bool:
    return table.native.dtype.kind in "biuf" or set(table.kinds) <= {"number"}


def _is_number(table: Table, index: int) -> bool:
    # The kinds of a record take a pass over all its cells, which a first cell of text spares.
    if table.container == "record" and table.n_rows and isinstance(table.native[0, index], str):
        return False
    return table.kinds[index] == "number"


def _own_codes(table: Table, index: int) -> NDArray[Any]:
    codes = table.factorize(index)[0]
    return np.where(codes < 0, np.nan, codes)


def spelled_number(level: Any) -> float | None:
    """Return the number that a level is or spells, if any."""
    text = str(level).lower()
    try:
        return {"true": 1.0, "false": 0.0}[text] if text.isalpha() else float(text)
    except (KeyError, ValueError):
        return None


def _beyond_ascii(levels: Sequence[Any]) -> bool:
    return bool(levels) and isinstance(levels[0], str) and not "".join(map(str, levels)).isascii()


def _as_garbled(levels: Sequence[str]) -> list[str]:
    """Return levels as XGBoost up to 3.2 stores them: it cuts their bytes by character counts."""
    joined = "".join(levels).encode()
    ends = accumulate(map(len, levels), initial=0)
    return [joined[begin:end].decode(errors="replace") for begin, end in pairwise(ends)]
