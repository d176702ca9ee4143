"""Games for CatBoost models whose splits read combinations of input columns."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import UnsupportedError
from pyshap._trees.games import Errors, Floats, Game, Request, native_builder
from pyshap._trees.scales import Scale
from pyshap._trees.setting import CHUNK_CELLS, Setting
from pyshap.maskers import Independent


class SharedCreditGame(Game):
    """CatBoost's own path-dependent game: a combination plays as one and shares its value."""

    def __init__(self, setting: Setting, column_player: NDArray[np.int32]) -> None:
        teams: dict[tuple[int, ...], int] = {(own,): own for own in range(setting.n_players)}
        column_player = column_player.copy()
        for column, players in setting.shared_columns.items():
            column_player[column] = teams.setdefault(players, len(teams))
        self._shares = np.zeros((len(teams), setting.n_players))
        for players, team in teams.items():
            self._shares[team, list(players)] = 1 / len(players)
        build = native_builder(setting, column_player, len(self._shares))
        super().__init__(setting, build(setting.background, setting.weights))
        self.name = "path_dependent_catboost"

    def explain(self, request: Request, out: Floats) -> Errors | None:
        """Explain the teams as players, then share out their values."""
        shape = (*[len(self._shares)] * (out.ndim - 2), out.shape[-1])
        for span, rows in request.rows.chunks(
            CHUNK_CELLS * request.rows.n_columns // math.prod(shape)
        ):
            values = np.empty((rows.n_rows, *shape))
            super().explain(request._replace(rows=rows), values)
            for axis in range(1, out.ndim - 1):
                values = np.moveaxis(np.tensordot(values, self._shares, (axis, 0)), -1, axis)
            out[span] = values
        return None


class MixedInputsGame(Game):
    """The marginal game in the input columns, played by calling the forest on mixed rows."""

    def __init__(self, setting: Setting, scale: Scale, explainer: Callable[..., Any]) -> None:
        if setting.method == "rescale":
            raise _unsupported("method='rescale'")
        self.setting, self.name = setting, "marginal"
        self._scale, self._any_model_explainer = scale, explainer
        owner = setting.input_player[setting.forest.inputs.number_input]
        # In the order of their first columns, as groups are.
        self._players = np.array(list(dict.fromkeys(owner.tolist())))
        self._groups = [np.flatnonzero(owner == player).tolist() for player in self._players]
        self._masker = Independent(setting.background, weights=setting.weights)
        self._unlabelled = self._explainer("exact" if setting.tol == 0 else "auto", 0)
        self.method = self._unlabelled.algorithm
        self.expected = np.reshape(self._unlabelled.expected_value, -1)

    def _explainer(self, algorithm: str, label: float) -> Any:
        return self._any_model_explainer(
            partial(self._output, label),
            self._masker,
            algorithm=algorithm,
            groups=self._groups,
            seed=self.setting.seed,
        )

    def _predict(self, numbers: NDArray[Any]) -> Floats:
        forest, link = self.setting.forest, self._scale.response == "link"
        step = max(1, CHUNK_CELLS // forest.n_columns)  # computed columns far outnumber the inputs
        parts = np.split(numbers, range(step, len(numbers), step))
        predict = partial(forest.predict, link=link, n_jobs=self.setting.n_jobs)
        return np.concatenate([predict(forest.inputs.compute(part)) for part in parts])

    def _output(self, label: float, numbers: NDArray[Any]) -> Floats:
        predicted = self._predict(numbers)
        return self._loss(label, predicted) if self._scale.is_loss else predicted

    def _loss(self, label: float, margins: Floats) -> Floats:
        margins = margins * self.setting.forest.link_scale
        if self._scale.response == "squared_loss":
            return (margins - label) ** 2
        if margins.shape[1] == 1:
            return label * np.logaddexp(0, -margins) + (1 - label) * np.logaddexp(0, margins)
        total: Floats = np.logaddexp.reduce(margins, axis=1, keepdims=True)
        return total - margins[:, [int(label)]]

    def base_values(self, labels: Floats | None) -> Floats:
        """Return the mean output of the background; a loss has one for each label."""
        if labels is None:
            return self.expected
        margins = self._predict(np.asarray(self.setting.background))
        distinct, which = np.unique(labels, return_inverse=True)
        means = [np.average(self._loss(own, margins), 0, self.setting.weights) for own in distinct]
        return np.reshape(means, (-1, 1))[which]

    def explain(self, request: Request, out: Floats) -> Errors | None:
        """Write exact values where the coalitions are few, and estimates otherwise."""
        if request.quantity == "saabas":
            raise _unsupported("approximate=True")
        numbers = self.setting.forest.inputs.read(request.rows)
        labels = np.zeros(len(out)) if request.labels is None else request.labels
        out[...], errors = 0, Errors(np.zeros(out.shape), np.ones(len(out), np.bool_))
        for label in np.unique(labels):
            rows = np.flatnonzero(labels == label)
            result = self._play(numbers[rows], label, request.quantity == "interactions")
            cells = np.ix_(rows, *[self._players] * (out.ndim - 2))
            out[cells] = result.values.reshape(out[cells].shape)
            if result.error_std is not None:
                errors.std[cells] = result.error_std.reshape(out[cells].shape)
                errors.converged[rows] = result.converged
        return errors if self.method != "exact" else None

    def _play(self, numbers: NDArray[Any], label: float, interactions: bool) -> Any:
        if interactions:
            return self._explainer("exact", label)(numbers, interactions=True, silent=True)
        explainer = self._explainer(self.method, label) if label else self._unlabelled
        tol = {"tol": self.setting.tol} if self.method == "kernel" else {}
        return explainer(numbers, silent=True, **tol)


def _unsupported(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"{what} is not available with a background when the model splits on combinations of "
        "columns. Fit CatBoost with max_ctr_complexity=1."
    )
