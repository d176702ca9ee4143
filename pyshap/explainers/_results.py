"""From (rows, players, outputs) arrays to results in shap's shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError, UnsupportedError
from pyshap._memory import check_fits
from pyshap.agnostic.players import Players
from pyshap.explainers._columns import UserOrder, group_data
from pyshap.explanation import Explanation
from pyshap.tables import Table

Floats = NDArray[np.float64]

_NORMAL_95 = 1.959964


def output_labels(given: Sequence[Any] | None, owner: Any, count: int) -> list[Any] | None:
    """Return the given names of the outputs, else a classifier's classes if they fit."""
    if given is not None:
        if len(given) != count:
            raise DimensionError(f"There are {len(given)} output_names for {count} outputs.")
        return list(given)
    classes = getattr(owner, "classes_", None)
    fits = isinstance(classes, np.ndarray) and classes.shape == (count,)
    return np.asarray(classes).tolist() if fits else None


def select_outputs(outputs: Any, labels: list[Any] | None, count: int) -> NDArray[np.intp]:
    """Return the positions that ``outputs=`` asks for; zero-dimensional for a single one."""
    if isinstance(outputs, slice):
        return np.arange(count)[outputs]
    single = isinstance(outputs, (str, int, np.integer))
    if not single and not isinstance(outputs, (list, tuple, range, np.ndarray)):
        raise UnsupportedError(
            "outputs must be a position, a name, a list of those or a slice; a choice that differs "
            "by row is not supported."
        )
    positions = []
    for output in [outputs] if single else outputs:
        if isinstance(output, str) and output in (labels or ()):
            positions.append((labels or []).index(output))
        elif isinstance(output, (int, np.integer)) and -count <= output < count:
            positions.append(int(output) % count)
        else:
            raise ValueError(f"The model has no output {output!r}; it has {labels or count}.")
    if not positions:
        raise ValueError("outputs is empty. Leave it out to explain all outputs.")
    return np.array(positions[0] if single else positions)


@dataclass
class Results:
    """One call's numbers. Every array has an axis of outputs last, even for a single output.

    Attributes
    ----------
    given, rows : Table
        The user's table, and its columns in the model's order.
    value_shape, base_shape : tuple
        What that axis becomes, ``()`` or ``(K,)``.
    record : dict
        Further arguments of `Explanation`.
    """

    given: Table
    rows: Table
    players: Players
    values: Floats
    base: Floats
    value_shape: tuple[int, ...]
    base_shape: tuple[int, ...]
    error: Floats | None = None
    main_effects: Floats | None = None
    record: dict[str, Any] = field(default_factory=dict)

    def keep_outputs(self, positions: NDArray[np.intp]) -> None:
        """Drop all but the outputs that `select_outputs` returned."""
        for name in ("values", "base", "error", "main_effects"):
            if (array := getattr(self, name)) is not None:
                setattr(self, name, array[..., positions.ravel()])
        self.label_outputs(positions)

    def label_outputs(self, positions: NDArray[np.intp]) -> None:
        """Record that the arrays hold only these outputs."""
        self.value_shape = self.base_shape = positions.shape
        self.record["output_indexes"] = positions
        if (labels := self.record["output_names"]) is not None:
            self.record["output_names"] = [labels[k] for k in positions.ravel()]

    def explanation(self, error_bounds: bool) -> Explanation:
        """Return the results with their record, in the order of the user's columns."""
        rows, names, moved = self.rows, self.players.names, self._moved(pad=False)
        if moved is not None:
            rows, names = rows.columns(moved.order), [names[j] for j in moved.order]
        values, error = self._shaped(self.values, moved), self._shaped(self.error, moved)
        lower = upper = None
        if error_bounds:
            margin = 0 if error is None else _NORMAL_95 * error
            lower, upper = values - margin, values + margin
        kinds = () if self._grouped else rows.kinds
        categorical = [name for name, kind in zip(names, kinds, strict=False) if kind == "category"]
        result = Explanation(
            values,
            self.base.reshape(len(values), *self.base_shape),
            group_data(rows, self.players.of_column.astype(np.int32))
            if self._grouped
            else rows.data,
            instance_names=rows.index,
            feature_names=names,
            lower_bounds=lower,
            upper_bounds=upper,
            error_std=error,
            main_effects=self._shaped(self.main_effects, moved),
            interactions=self.values.ndim == 4,
            categorical_features=categorical or None,
            **self.record,
        )
        return result[0] if rows.is_single_row else result

    def array(self) -> Floats:
        """Return the bare values, with a place for each of the user's columns."""
        values: Floats = self._shaped(self.values, self._moved(pad=True))
        return values[0] if self.rows.is_single_row else values

    @property
    def _grouped(self) -> bool:
        return self.players.count < self.rows.n_columns

    def _moved(self, pad: bool) -> UserOrder | None:
        return None if self._grouped else UserOrder.of(self.given, self.rows, pad=pad)

    def _shaped(self, array: Floats | None, moved: UserOrder | None) -> Any:
        if array is None:
            return None
        array = array if moved is None else moved.arrange(array, array.ndim - 2)
        return array.reshape(*array.shape[:-1], *self.value_shape)


def allocate(*shape: int) -> Floats:
    """Return zeros for a result, unless it would not fit in memory."""
    check_fits(shape)
    return np.zeros(shape)
