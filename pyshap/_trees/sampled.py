"""The marginal game on deep trees, estimated from a sample of a large background."""

from collections.abc import Callable

import numpy as np

from pyshap._core import NativeExplainer
from pyshap._trees.games import Errors, Floats, Game, Request, expected_margins
from pyshap._trees.setting import Setting, used_columns

SAMPLE_ROWS = 1000
# The sample is explained in parts, whose spread gives the standard errors. A part fills one tile.
_PARTS = 16
_PART_MEMORY = 16_000_000


class SampledGame(Game):
    """Keeps the whole background's base value, and makes the estimates add up to it."""

    background_sample = SAMPLE_ROWS

    def __init__(
        self, setting: Setting, whole: NativeExplainer, build: Callable[..., NativeExplainer]
    ) -> None:
        super().__init__(setting, whole)
        assert setting.background is not None
        count, weighted = len(setting.background), setting.weights is not None
        random = np.random.default_rng(setting.seed)
        chosen = random.choice(count, SAMPLE_ROWS, replace=weighted, p=setting.weights)
        self._parts = [
            (len(rows), build(setting.background[rows], None, memory_budget=_PART_MEMORY))
            for rows in np.array_split(chosen, _PARTS)
        ]
        means = [size * expected_margins(part, setting.forest) for size, part in self._parts]
        self._gap = np.sum(means, axis=0) / SAMPLE_ROWS - self.expected
        self._unsampled = 1.0 if weighted else 1 - SAMPLE_ROWS / count
        used_inputs = setting.forest.inputs.column_input[used_columns(setting.forest)]
        self._used = np.isin(np.arange(setting.n_players), setting.input_player[used_inputs])

    def explain(self, request: Request, out: Floats) -> Errors | None:
        """Write the estimates, and return their standard errors."""
        if request.quantity == "saabas":
            return super().explain(request, out)
        columns = self.columns(request.rows)
        values, scatter, seen = np.empty(out.shape), np.zeros(out.shape), 0
        # A player's value is the sum of its row of interactions, so both close the gap alike.
        own_scatter = np.zeros((len(out), out.shape[1], out.shape[-1]))
        out[...] = 0
        for size, part in self._parts:  # West's running mean and scatter
            part.explain(
                columns, values.reshape(-1), request.quantity, request.check, request.call()
            )
            values -= out
            out += values * (size / (seen + size))
            weight = size * seen / (seen + size)
            scatter += weight * values**2
            own_scatter += weight * (values.sum(axis=2) if out.ndim == 4 else values) ** 2
            seen += size
        std = np.sqrt(scatter * (self._unsampled / ((_PARTS - 1) * SAMPLE_ROWS)))
        self._close_gap(out, own_scatter)
        cells = tuple(range(1, out.ndim))
        allowed = self.setting.tol * np.ptp(out, axis=cells)
        return Errors(std, std.max(axis=cells, initial=0) <= allowed)

    def _close_gap(self, out: Floats, scatter: Floats) -> None:
        """Give the sample's error in the base value to the players, by how much they vary."""
        # Where the sample shows no spread at all, the players that the trees use share alike.
        shares = np.where(scatter.any(axis=1, keepdims=True), scatter, self._used[:, None])
        main_effects = np.einsum("niik->nik", out) if out.ndim == 4 else out
        main_effects += self._gap * shares / shares.sum(axis=1, keepdims=True)
