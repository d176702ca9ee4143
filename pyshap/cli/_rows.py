"""The rows of a file in the form that a model takes."""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyshap._inputs import CodedInputs, Inputs
from pyshap.cli._files import open_file
from pyshap.cli._header import find_layout
from pyshap.cli._levels import LevelReader, level_readers, reader_of_levels
from pyshap.cli._numbers import BadCellError, NumberReader, looks_numeric
from pyshap.tables._names import quote

_SAMPLE_ROWS = 10_000


class Batch(NamedTuple):
    """Some rows, as two Arrow tables."""

    ids: Any
    features: Any


class Rows:
    """A file whose columns have been matched to a model's inputs."""

    def __init__(
        self,
        path: Path,
        inputs: Inputs,
        *,
        ids: Sequence[str] | None,
        ids_needed: bool,
        categories: Sequence[str] | None,
        decimal: str | None,
        encoding: str,
    ) -> None:
        self.file = open_file(path, encoding)
        self._layout = find_layout(self.file, inputs, ids, ids_needed=ids_needed)
        self.names = list(inputs.names or (self._layout.labels[j] for j in self._layout.features))
        self._numbers = NumberReader(decimal, self.file.delimiter)
        self._levels = level_readers(inputs)
        if isinstance(inputs, CodedInputs) and inputs.level_lists and not inputs.levels:
            self._levels = self._place_levels(inputs.level_lists, categories or ())
        elif categories:
            raise ValueError("This model records its category columns, so leave out --category.")

    def _place_levels(
        self, level_lists: list[list[Any]], categories: Sequence[str]
    ) -> dict[int, LevelReader]:
        """Give LightGBM's lists of levels, in order, to the columns named or holding words."""
        named = {name.replace(" ", "_") for name in categories}  # as LightGBM spells them
        if unknown := sorted(named.difference(self.names)):
            raise ValueError(
                f"--category is {unknown[0]!r}, but the model's columns are {quote(self.names)}."
            )
        header, _, features, _ = self._layout
        *_, columns = islice(self.file.batches(header, features, _SAMPLE_ROWS), 2)
        found = [
            j for j, cells in enumerate(columns) if self.names[j] in named or _has_words(cells)
        ]
        if len(found) != len(level_lists):
            raise ValueError(
                f"The model was fitted on {len(level_lists)} category columns and does not record "
                f"which, but {len(found)} in {self.file.path} hold words or are named. Name each "
                "one whose levels are numbers with --category COLUMN."
            )
        return dict(zip(found, map(reader_of_levels, level_lists), strict=True))

    def count(self) -> int:
        """Count the rows below the header, blank ones too."""
        header = self._layout.header
        above = 0 if header is None or self.file.delimiter is None else header + 1
        return self.file.count_rows() - above

    def batches(self, size: int) -> Iterator[Batch]:
        """Yield an empty batch, which gives the types, and then the rows, `size` at a time."""
        header, labels, features, ids = self._layout
        done = 0
        for columns in self.file.batches(header, features + ids, size):
            cells, count = columns[: len(features)], len(columns[0])
            self._numbers.settle(
                [own for j, own in enumerate(cells) if j not in self._levels and _is_text(own)]
            )
            read = [self._read(j, own, done) for j, own in enumerate(cells)]
            carried = columns[len(features) :] or [np.arange(done + 1, done + count + 1)]
            id_names = [labels[j] for j in ids] or ["row"]
            yield Batch(pa.table(carried, names=id_names), pa.table(read, names=self.names))
            done += count

    def report_unseen_levels(self) -> None:
        """Say which values were no level of the model, since they may be misspelt."""
        for j, reader in self._levels.items():
            if reader.unseen:
                print(
                    f"pyshap: note: {self.file.path}, column {self.names[j]!r}: the model does not "
                    f"know {quote([text[:40] for text in reader.unseen])}.",
                    file=sys.stderr,
                )

    def _read(self, j: int, cells: Any, done: int) -> Any:
        try:
            if j in self._levels:
                return self._levels[j].read(cells)
            return self._numbers.read(cells) if _is_text(cells) else cells
        except BadCellError as bad:
            raise ValueError(
                f"{self.file.path}, row {done + bad.row + 1}, column {self.names[j]!r}: "
                f"{cells[bad.row].as_py()!r:.60} {bad.cause}."
            ) from None


def _is_text(cells: Any) -> bool:
    return bool(cells.type == pa.string())


def _has_words(cells: Any) -> bool:
    texts = cells.drop_null().to_pylist() if _is_text(cells) else []
    return not all(looks_numeric(text.strip()) for text in texts)
