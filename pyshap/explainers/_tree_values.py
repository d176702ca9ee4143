"""A tree explainer's numbers for a table, laid out as the user's columns are."""

import dataclasses
import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyshap._core import Call
from pyshap._errors import DimensionError
from pyshap._trees.choice import make_game
from pyshap._trees.games import Errors, Floats, Game, Quantity, Request
from pyshap._trees.output import allocate, fill
from pyshap._trees.scales import read_labels, resolve_scale
from pyshap._trees.setting import Setting
from pyshap.explainers._base import Explainer
from pyshap.explainers._columns import UserOrder
from pyshap.tables import Table
from pyshap.tables._array import FLOATS


class Result(NamedTuple):
    """The values of a table, and what an `Explanation` adds to them."""

    values: Floats
    errors: Errors | None
    rows: Table  # in the model's order
    moved: UserOrder | None
    labels: Floats | None


class TreeValues:
    """The game that a setting calls for, on the setting's scale."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.scale = setting, resolve_scale(setting.model_output, setting.forest)
        if self.scale.response is not None and not setting.marginal:
            raise ValueError(
                f"model_output={setting.model_output!r} needs a background: this scale is not a "
                "sum of trees, so the path-dependent game has no value for it. Pass data=."
            )
        self.game = make_game(setting, self.scale, Explainer)
        self.n_outputs = len(self.game.expected) + self.scale.both_classes
        self._limited: TreeValues | None = None
        inputs = setting.forest.inputs
        as_given = inputs.are_columns and inputs.allows_missing and not inputs.levels
        direct = as_given and type(self.game) is Game and setting.kept_columns is None
        self._direct_shapes = [(inputs.n_inputs,), (1, inputs.n_inputs)] if direct else []
        self._row_shape = (setting.n_players, self.n_outputs)[: 1 + (self.n_outputs > 1)]

    def serve(self, X: Any, check: bool, threads: int) -> Floats | None:
        """Return the values of one row of floats that needs no reading; None for any other `X`.

        On a small model, `explain` takes twice as long as this to reach the same native call.
        """
        if type(X) is not np.ndarray or X.shape not in self._direct_shapes:
            return None
        if X.dtype not in FLOATS or not X.flags.aligned:
            return None
        values = np.empty(X.shape[:-1] + self._row_shape)
        row = X if X.ndim == 2 else X[None]
        self.game.native.explain(row, values.ravel(), "values", check, Call(threads))
        return values

    def first_rounds(self, limit: int | None) -> "TreeValues":
        """Return the same game on that many boosting rounds. The latest one is kept."""
        forest = self.setting.forest
        if limit is None or operator.index(limit) < 0 or limit >= forest.n_rounds:
            return self
        limited = self._limited
        if limited is None or limited.setting.forest.n_rounds != limit:
            setting = dataclasses.replace(self.setting, forest=forest.first_rounds(limit))
            limited = self._limited = TreeValues(setting)
        return limited

    def base_values(self, labels: Floats | None = None, base_margin: Any = None) -> Floats:
        """Return the value of the empty coalition: (outputs,), or (rows, outputs)."""
        base = self.game.base_values(labels).copy()
        if self.scale.both_classes:
            base = np.concatenate([1 - base, base])
        return base if base_margin is None else base + self.setting.forest.base_shift(base_margin)

    def explain(
        self,
        table: Table,
        y: Any,
        quantity: Quantity,
        check: bool,
        threads: int,
        out: Any,
        *,
        bare: bool,
        silent: bool = False,
    ) -> Result:
        """Run the game. A `bare` array has no errors, and has the columns that the model lacks."""
        setting, scale = self.setting, self.scale
        if scale.response is not None and (quantity != "values" or table.base_margin is not None):
            raise ValueError(
                f"model_output={setting.model_output!r} is not a sum of trees, so it has no "
                "interactions, Saabas values or base margins here. Use model_output='raw'."
            )
        rows = table.align(setting.input_names, len(setting.input_player))
        labels = read_labels(y, rows.n_rows, setting.forest) if scale.is_loss else None
        moved = None if setting.grouped else UserOrder.of(table, rows, pad=bare)
        width = setting.n_players if moved is None else moved.width
        shape = (rows.n_rows, width, width) if quantity == "interactions" else (rows.n_rows, width)
        result_shape = (*shape, self.n_outputs) if self.n_outputs > 1 else shape
        values = allocate(result_shape) if out is None else _checked_out(out, table, result_shape)
        arrange = None
        if moved is not None or scale.both_classes:
            arrange = partial(_arrange, moved, scale.both_classes)
        request = Request(rows, labels, quantity, check, threads)
        by_output = values.reshape(*shape, self.n_outputs)
        errors = fill(self.game, request, by_output, arrange, keep_errors=not bare, silent=silent)
        return Result(values, errors, rows, moved, labels)


def _checked_out(out: Any, table: Table, shape: tuple[int, ...]) -> Floats:
    if not isinstance(out, np.ndarray) or out.dtype != np.float64 or not out.flags.carray:
        raise TypeError("out must be a writable float64 numpy array in C order.")
    if table.container == "array" and np.may_share_memory(out, table.native):
        raise ValueError("out shares memory with X. Give it an array of its own.")
    rows: Floats = out[None] if table.is_single_row else out
    if rows.shape != shape:
        raise DimensionError(f"out has the shape {rows.shape}, but the result has {shape}.")
    return rows


def _arrange(moved: UserOrder | None, both_classes: bool, values: Floats, sign: float) -> Floats:
    if both_classes:
        values = np.concatenate([sign * values, values], axis=-1)
    return values if moved is None else moved.arrange(values, values.ndim - 2)
