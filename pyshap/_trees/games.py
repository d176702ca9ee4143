"""The games that the native engine plays: on margins, or on a response of them."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap._core import Call, NativeExplainer
from pyshap._forest import Forest
from pyshap._threads import thread_count
from pyshap._trees.scales import Scale
from pyshap._trees.setting import Setting, keep
from pyshap.tables import Table

Floats = NDArray[np.float64]
Quantity = Literal["values", "interactions", "saabas"]


class Request(NamedTuple):
    """One run of rows to explain."""

    rows: Table
    labels: Floats | None
    quantity: Quantity
    check: bool
    threads: int
    on_progress: Callable[[float], None] | None = None

    def call(self) -> Call:
        """Return the options of one native call."""
        return Call(self.threads, self.on_progress)


class Errors(NamedTuple):
    """What a sampled result adds to its values."""

    std: Floats
    converged: NDArray[np.bool_]


class Game:
    """The exact values of the margins, in either game.

    Attributes
    ----------
    name, method : str
        What an `Explanation` records.
    expected : array, (outputs,)
    background_sample : int or None
        The number of background rows that are used, if not all.
    """

    method = "tree"
    background_sample: int | None = None

    def __init__(self, setting: Setting, native: NativeExplainer) -> None:
        self.setting, self.native = setting, native
        self.name = "marginal" if setting.marginal else "path_dependent"
        self.expected: Floats = expected_margins(native, setting.forest)

    def columns(self, rows: Table) -> NDArray[Any]:
        """Return the rows as the native forest reads them."""
        return keep(self.setting.forest.inputs.encode(rows), self.setting.kept_columns)

    def base_values(self, labels: Floats | None) -> Floats:
        """Return the value of the empty coalition: (outputs,), or (rows, outputs) for labels."""
        return self.expected

    def explain(self, request: Request, out: Floats) -> Errors | None:
        """Write (rows, players, outputs) values or (rows, players, players, outputs) pairs."""
        columns = self.columns(request.rows)
        self.native.explain(
            columns, out.reshape(-1), request.quantity, request.check, request.call()
        )
        return None


class ResponseGame(Game):
    """The values of a probability, another response or a loss."""

    def __init__(self, setting: Setting, native: NativeExplainer, scale: Scale) -> None:
        super().__init__(setting, native)
        assert scale.response is not None
        self.response = scale.response
        self.expected = self._means(np.zeros(1), 1 if scale.is_loss else len(self.expected))[0]
        rescaled = setting.method == "rescale"
        self.method = "rescale" if rescaled else "tree"
        self._native_method = "rescale" if rescaled else "exact" if setting.tol == 0 else "auto"

    def _means(self, labels: Floats, n_outputs: int) -> Floats:
        means = np.empty((len(labels), n_outputs))
        for first in range(0, len(labels), 64):  # each label passes over the background: Ctrl-C
            part = slice(first, first + 64)
            self.native.expected_response(self.response, labels[part], means[part])
        return means

    def base_values(self, labels: Floats | None) -> Floats:
        """Return the mean response of the background; a loss has one for each label."""
        if labels is None:
            return self.expected
        distinct, which = np.unique(labels, return_inverse=True)
        return self._means(distinct, 1)[which]

    def explain(self, request: Request, out: Floats) -> Errors | None:
        """Write (rows, players, outputs) values."""
        errors = Errors(np.empty(out.shape), np.empty(len(out), np.bool_))
        self.native.explain_response(
            self.columns(request.rows),
            np.zeros(len(out)) if request.labels is None else request.labels,
            out.reshape(-1),
            errors.std.reshape(-1),
            errors.converged.view(np.uint8),
            response=self.response,
            method=self._native_method,
            tolerance=self.setting.tol,
            seed=self.setting.seed,
            call=request.call(),
        )
        return errors if self._native_method == "auto" else None


def expected_margins(native: NativeExplainer, forest: Forest) -> Floats:
    """Return the value of the empty coalition for each output."""
    expected = np.empty(forest.n_outputs)
    native.expected(expected)
    return expected


def native_builder(
    setting: Setting, column_player: NDArray[np.int32], n_players: int
) -> Callable[..., NativeExplainer]:
    """Return a function that takes a background, weights and options to a native explainer."""
    forest, kept = setting.forest, setting.kept_columns
    if kept is not None:
        column = np.searchsorted(kept, forest.column)
        forest = forest.replace(n_columns=len(kept), column=column, inputs=None)
        column_player = column_player[kept]

    def build(background: Any, weights: Floats | None, **options: Any) -> NativeExplainer:
        return NativeExplainer(
            forest.native,
            column_player,
            n_players,
            background,
            weights,
            background_is_cover=not setting.marginal,
            threads=thread_count(setting.n_jobs),
            **options,
        )

    return build
