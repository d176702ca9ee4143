"""The inputs of XGBoost and LightGBM, which take levels from frames and codes from arrays."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._inputs._base import REFUSED, Inputs, first_cell_read_as, translate
from pyshap._inputs._readings import IMPOSSIBLE, has_other_reading
from pyshap.tables import Table

_FRAMES = ("pandas", "polars", "arrow")
_WITNESS_ROWS = 256
_UNSEEN, _SPELLED_TWICE = -1.0, np.inf  # in place of a code


class _Codes(dict[Any, float]):
    """The code of each level of one column."""

    @property
    def are_text(self) -> bool:
        return isinstance(next(iter(self), None), str)

    @cached_property
    def spelled(self) -> dict[float, float]:
        """The codes by the numbers that the levels spell."""
        codes: dict[float, float] = {}
        for level, code in self.items():
            if (number := spelled_number(level)) is not None:
                codes[number] = _SPELLED_TWICE if number in codes else code
        return codes


class CodedInputs(Inputs):
    """Inputs for which an array of numbers already holds the codes of the levels.

    Parameters
    ----------
    level_lists : sequence of sequences, optional
        LightGBM's levels, which go to a frame's category columns in order. `levels` then serves
        tables whose types do not tell.
    code_spans : sequence of (column, low, high), optional
        Every column that may have had one of the lists, if `levels` is only the likeliest reading,
        with the range of its numbers in training. The range is empty for a constant column.
    own_codes : bool, optional
        The model saved no levels, so a category column stands for its own codes.
    refuses_unseen : bool, optional
        A level unknown to training is an error, not a missing value.
    narrows_integers : bool, optional
        An array of integers is cast to float32.
    **rules
        The arguments of `Inputs`.
    """

    _codes: Mapping[int, _Codes]

    def __init__(
        self,
        n_inputs: int,
        *,
        level_lists: Iterable[Sequence[Any]] = (),
        code_spans: Iterable[Sequence[int]] = (),
        own_codes: bool = False,
        refuses_unseen: bool = False,
        narrows_integers: bool = False,
        **rules: Any,
    ) -> None:
        super().__init__(n_inputs, **rules)
        self.level_lists = [list(levels) for levels in level_lists]
        self.code_spans = [[int(number) for number in span] for span in code_spans]
        self._spans = {index: (low, high) for index, low, high in self.code_spans}
        self._check_indices(self._spans)
        self.own_codes, self.refuses_unseen = own_codes, refuses_unseen
        self.narrows_integers = narrows_integers
        self._listed_codes = [self._code_of_level(levels) for levels in self.level_lists]
        self._maybe_garbled = {index for index, own in self.levels.items() if _beyond_ascii(own)}

    @staticmethod
    def _code_of_level(levels: Sequence[Any]) -> _Codes:
        if any(isinstance(level, str) and "\ufffd" in level for level in levels):
            # The model is garbled from its first level outside ASCII on: see _as_garbled.
            levels = list(takewhile(str.isascii, levels))
        return _Codes(Inputs._code_of_level(levels))

    @property
    def are_columns(self) -> bool:
        """Whether the forest's columns are the inputs themselves, with levels as their codes."""
        return True

    def to_state(self) -> dict[str, Any]:
        """Return the rules as nested dicts and lists of JSON values and numeric arrays."""
        own = ["level_lists", "own_codes", "refuses_unseen", "narrows_integers", "code_spans"]
        return super().to_state() | {name: getattr(self, name) for name in own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Private attributes are made anew, since those of a pickle may be an earlier release's.
        derived = ("n_columns", "combinations")
        given = {name: own for name, own in state.items() if name[0] != "_" and name not in derived}
        CodedInputs.__init__(self, **given)

    def _numbers(self, table: Table) -> NDArray[Any]:
        if table.container in ("array", "sparse") and _holds_only_numbers(table):
            narrow = self.narrows_integers and table.native.dtype.kind in "iu"
            return self._matrix(table, {}, np.float32 if narrow else None)
        replace = {
            index: self._column(table, index, codes)
            for index, codes in self._codes_by_column(table).items()
        }
        if self.own_codes and table.container in _FRAMES:
            for index, kind in enumerate(table.kinds):
                if kind == "category":
                    replace[index] = _own_codes(table, index)
        return self._matrix(table, replace)

    def _codes_by_column(self, table: Table) -> Mapping[int, _Codes]:
        if not self.level_lists:
            return self._codes
        found = []
        if not self._codes or table.container in _FRAMES:
            kinds = ("category",) if self._codes else ("category", "text")
            found = [index for index, kind in enumerate(table.kinds) if kind in kinds]
        if len(found) == len(self.level_lists):
            return dict(zip(found, self._listed_codes, strict=True))
        if not self._codes or self._is_ambiguous(table):
            raise ValueError(
                f"The model was fitted on {len(self.level_lists)} category columns, but the data "
                f"has {len(found)}, and LightGBM does not record which they were. Give the same "
                "columns the category type as in training, or pass an array of codes."
            )
        return self._codes

    def _is_ambiguous(self, table: Table) -> bool:
        """Tell whether the rows look as much like training if other columns had the levels."""
        if not self._spans or not any(_is_number(table, index) for index in self._codes):
            return False
        if table.n_rows > _WITNESS_ROWS:
            table = table.rows(np.linspace(0, table.n_rows - 1, _WITNESS_ROWS, dtype=int))

        def read(index: int, which: int | None) -> tuple[int, Any]:
            low, high = self._spans[index]
            is_number, as_codes = _is_number(table, index), False
            if which is None and is_number:
                numbers = translate(table, index, float)
            elif which is not None and self._may_have_list(index, which):
                codes = self._listed_codes[which]
                numbers = self._translate(table, index, codes, _UNSEEN)
                as_codes = is_number and codes.are_text and not codes.spelled
            else:
                return IMPOSSIBLE, None
            known = [number for number in numbers if number == number]
            if high < low:  # no tree reads it
                return len(known) if as_codes else known.count(_UNSEEN), None
            odd = sum(not low <= number <= high for number in known)
            return odd + (as_codes and bool(known)), known

        return table.n_rows > 0 and has_other_reading(self._spans, sorted(self._codes), read)

    def _may_have_list(self, index: int, which: int) -> bool:
        size, used = len(self._listed_codes[which]), max(self._spans[index][1], 0) + 1
        # Twelve months belong to the categorical column that has twelve codes, not to a flag.
        owner = sorted(self._codes)[which]
        outdone = index not in self._codes and 2 * used < size == self._spans[owner][1] + 1
        return self._spans[index][1] < size and not outdone

    def _translate(self, table: Table, index: int, codes: _Codes, unseen: float) -> Any:
        if not (codes.are_text and _is_number(table, index)):
            return translate(table, index, lambda cell: codes.get(cell, unseen))
        # Numbers in place of text spell levels such as "10" or, if none looks so, are codes.
        if not codes.spelled:
            return translate(table, index, float)
        numbers = translate(table, index, lambda cell: codes.spelled.get(cell, unseen))
        if _SPELLED_TWICE in numbers:
            cell = first_cell_read_as(_SPELLED_TWICE, numbers, table, index)
            raise ValueError(
                f"Column {self._label(index)} holds the number {cell}, which several of its levels "
                "spell. Give the column as text."
            )
        return numbers

    def _column(self, table: Table, index: int, codes: _Codes) -> Any:
        numbers = self._translate(table, index, codes, REFUSED if self.refuses_unseen else np.nan)
        if not self.refuses_unseen:
            return numbers
        declared = table.levels(index) if index in self._maybe_garbled else None
        if declared and _beyond_ascii(declared) and _as_garbled(declared) == self.levels[index]:
            return _own_codes(table, index)
        if REFUSED in numbers:
            cell = first_cell_read_as(REFUSED, numbers, table, index)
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
        if text.isalpha():
            return {"true": 1, "false": 0}[text]
        return int(text) if text.lstrip("+-").isdecimal() else float(text)  # long ones stay exact
    except (KeyError, ValueError):
        return None


def _beyond_ascii(levels: Sequence[Any]) -> bool:
    return bool(levels) and isinstance(levels[0], str) and not "".join(map(str, levels)).isascii()


def _as_garbled(levels: Sequence[str]) -> list[str]:
    """Return levels as XGBoost up to 3.2 stores them: it cuts their bytes by character counts."""
    joined = "".join(levels).encode()
    ends = accumulate(map(len, levels), initial=0)
    return [joined[begin:end].decode(errors="replace") for begin, end in pairwise(ends)]
