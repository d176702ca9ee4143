"""Games for CatBoost models whose splits read combinations of input columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import UnsupportedError
from pyshap._trees.games import Errors, Floats, Game, Request, native_builder
from pyshap._trees.scales import Scale
from pyshap._trees.setting import Setting
from pyshap.maskers import Independent


def shared_columns(setting: Setting) -> dict[int, tuple[int, ...]]:
    """Return the forest columns whose credit several players share, with those players."""
    owners = {
        column: tuple(np.unique(setting.input_player[list(credit)]).tolist())
        for column, (_, credit) in setting.forest.inputs.combinations.items()
    }
    return {column: players for column, players in owners.items() if len(players) > 1}


class SharedCreditGame(Game):
    """CatBoost's own path-dependent game: a combination plays as one and shares its value."""

    def __init__(self, setting: Setting, column_player: NDArray[np.int32]) -> None:
        n_players, teams = setting.n_players, dict[tuple[int, ...], int]()
        column_player = column_player.copy()
        for column, players in shared_columns(setting).items():
            column_player[column] = teams.setdefault(players, n_players + len(teams))
        self._shares = np.eye(n_players + len(teams), n_players)
        for players, team in teams.items():
            self._shares[team, list(players)] = 1 / len(players)
        build = native_builder(setting, column_player, len(self._shares))
        super().__init__(setting, build(setting.background, setting.weights))
        self.name = "path_dependent_catboost"

    def explain(self, request: Request, out: Floats) -> Errors | None:
        """Explain the teams as players, then share out their values."""
        shape = (*[len(self._shares)] * (out.ndim - 2), out.shape[-1])
        for span, rows in request.rows.chunks(2**22 * request.rows.n_columns // np.prod(shape)):
            values = np.empty((rows.n_rows, *shape))
            super().explain(request._replace(rows=rows), values)
            for axis in range(1, out.ndim - 1):
                values = np.moveaxis(np.tensordot(values, self._shares, (axis, 0)), -1, axis)
            out[span] = values
        return None


class MixedInputsGame(Game):
    """The marginal game in the input columns, played by calling the forest on mixed rows."""

    def __init__(self, setting: Setting, scale: Scale, explainer: Callable[..., Any]) -> None:
        if scale.is_loss or setting.method == "rescale":
            raise _unsupported("A loss, or method='rescale',")
        forest, self.setting, self.name = setting.forest, setting, "marginal"

        def predict(numbers: NDArray[Any]) -> Floats:
            columns = forest.inputs.compute(numbers)
            return forest.predict(columns, link=scale.response is not None, n_jobs=setting.n_jobs)

        owner = setting.input_player[forest.inputs.number_input]
        # In the order of their first columns, as groups are.
        self._players = np.array(list(dict.fromkeys(owner.tolist())))
        groups = [np.flatnonzero(owner == player).tolist() for player in self._players]
        masker = Independent(setting.background, weights=setting.weights)
        self._explainer = lambda algorithm: explainer(
            predict, masker, algorithm=algorithm, groups=groups, seed=setting.seed
        )
        self._values = self._explainer("exact" if setting.tol == 0 else "auto")
        self.method = self._values.algorithm
        self.expected = np.reshape(self._values.expected_value, -1)

    def explain(self, request: Request, out: Floats) -> Errors | None:
        """Write exact values where the coalitions are few, and estimates otherwise."""
        if request.quantity == "saabas":
            raise _unsupported("approximate=True")
        numbers = self.setting.forest.inputs.read(request.rows)
        if request.quantity == "interactions":
            result = self._explainer("exact")(numbers, interactions=True, silent=True)
        else:
            tol = {"tol": self.setting.tol} if self.method == "kernel" else {}
            result = self._values(numbers, silent=True, **tol)
        cells = (slice(None), *np.ix_(*[self._players] * (out.ndim - 2)))
        out[...] = 0
        out[cells] = result.values.reshape(out[cells].shape)
        if result.error_std is None:
            return None
        std = np.zeros(out.shape)
        std[cells] = result.error_std.reshape(out[cells].shape)
        return Errors(std, np.broadcast_to(result.converged, len(out)))


def _unsupported(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"{what} is not available with a background when the model splits on combinations of "
        "columns. Fit CatBoost with max_ctr_complexity=1."
    )
