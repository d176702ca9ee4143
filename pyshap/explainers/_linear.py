"""Shapley values of linear models, in closed form."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pyshap import links
from pyshap._checks import as_seed, positive_integer
from pyshap._errors import (
    InvalidFeaturePerturbationError,
    InvalidMaskerError,
    InvalidModelError,
    UnsupportedError,
)
from pyshap._partitioned import by_partition
from pyshap.agnostic.linear import BATCHES, ConditionalLinear
from pyshap.agnostic.model import Model
from pyshap.agnostic.players import Players
from pyshap.agnostic.query import Floats
from pyshap.explainers._base import Explainer
from pyshap.explainers._results import Results, allocate, output_labels, select_outputs
from pyshap.explanation import Explanation
from pyshap.importers.linear import read_linear
from pyshap.maskers import Gaussian, Independent, is_marginal
from pyshap.maskers._conditional import finite_numbers
from pyshap.maskers._marginal import is_mean_and_covariance, mean_and_covariance
from pyshap.tables import Groups, Table, as_table

_CHUNK_CELLS = 2**20
_IS_CONDITIONAL = {
    "interventional": False,
    "independent": False,
    "correlation_dependent": True,
    "correlation": True,
}


class LinearExplainer(Explainer):
    """Explain the raw output of a linear model.

    In the marginal game a feature's value is its coefficient times its distance from the
    background's mean. In the conditional Gaussian game correlated features share credit.

    Parameters
    ----------
    model : object
        A scikit-learn linear model, XGBoost's gblinear, ``(coef, intercept)``, or a pipeline that
        ends in one and transforms each column on its own.
    masker : table, masker or ``(mean, cov)``
        `maskers.Gaussian` and `maskers.Impute` choose the conditional game.
    link : function
        Only the identity has a closed form.
    nsamples : int
        Permutations for the conditional game. It is exact if that costs no more: by default up
        to 13 features.
    feature_perturbation : {None, "interventional", "correlation_dependent"}
        Chooses the game for plain data or ``(mean, cov)``; marginal by default.
    feature_names, output_names, groups, seed
        See `KernelExplainer`.

    Attributes
    ----------
    coef, intercept, mean : array
        For a pipeline they refer to the transformed columns.
    expected_value : float or array
    """

    algorithm = "linear"

    def __init__(
        self,
        model: Any,
        masker: Any,
        link: Any = links.identity,
        nsamples: int = 1000,
        feature_perturbation: str | None = None,
        *,
        feature_names: Sequence[str] | None = None,
        output_names: Sequence[Any] | None = None,
        model_output: str = "raw",
        groups: Groups | None = None,
        seed: int | None = None,
    ) -> None:
        if links.as_link(link) is not links.identity or model_output != "raw":
            raise UnsupportedError(
                "Only the raw output is linear. For a link or a probability use Explainer, which "
                "samples, or KernelExplainer."
            )
        linear = read_linear(model)
        if linear is None:
            raise InvalidModelError(
                f"This {type(model).__name__} is not a fitted linear model. Explainer(model, data) "
                "picks a method for any model."
            )
        self._linear, self._groups, self.seed = linear, groups, as_seed(seed)
        self.model = Model(linear.predict, inner_model=model)
        self.masker = _as_masker(masker, feature_perturbation)
        self.feature_names = None if feature_names is None else list(feature_names)
        self.output_names = output_labels(output_names, model, len(linear.coef))
        background = self.masker.table.align(linear.names, linear.n_inputs)
        self._names = linear.names or background.names
        players = self._players(background)
        self._conditional = None
        if isinstance(self.masker, Gaussian):
            if linear.transform is not None:
                raise UnsupportedError(
                    "The conditional game has a closed form only for a bare linear model. Use "
                    "Explainer or KernelExplainer with this masker."
                )
            gaussian = self.masker.columns(background.source_columns)
            count = positive_integer(nsamples, "nsamples")
            self._conditional = ConditionalLinear(gaussian, linear.coef, players, count, self.seed)
            self.mean, self._background_size = gaussian.mean, gaussian.n_rows
        else:
            self.mean = self._mean(background, self.masker.weights)
            self._background_size = None if is_mean_and_covariance(masker) else background.n_rows
        self._base = linear.coef @ self.mean + linear.intercept
        several = len(linear.coef) > 1
        self.coef = linear.coef.copy() if several else linear.coef[0].copy()
        self.intercept = linear.intercept.copy() if several else float(linear.intercept[0])
        self.expected_value = self._base.copy() if several else float(self._base[0])

    @staticmethod
    def supports_model_with_masker(model: Any, masker: Any) -> bool:
        """Tell whether the model is linear and the masker's game has a closed form."""
        plain = is_marginal(masker) or is_mean_and_covariance(masker)
        linear = read_linear(model) if plain or isinstance(masker, Gaussian) else None
        return linear is not None and (plain or linear.transform is None)

    @by_partition
    def __call__(
        self,
        X: Any,
        max_evals: int | str = "auto",
        main_effects: bool = False,
        error_bounds: bool = False,
        batch_size: int | str = "auto",
        outputs: Any = None,
        silent: bool = False,
    ) -> Explanation:
        """Explain the rows of `X`. The arguments are those of `KernelExplainer`.

        The model is never called, so any `max_evals` and `batch_size` are met.
        """
        return self._explain(as_table(X), outputs, main_effects).explanation(error_bounds)

    @by_partition
    def shap_values(self, X: Any) -> Floats:
        """Return the values alone, (rows, features) or (rows, features, outputs)."""
        return self._explain(as_table(X), None, False).array()

    def _players(self, rows: Table) -> Players:
        return Players.of(
            self._groups, rows.names or self._names, rows.n_columns, self.feature_names
        )

    def _chunks(self, rows: Table, copies: int = 1) -> Iterator[tuple[slice, Table]]:
        return rows.chunks(_CHUNK_CELLS * rows.n_columns // (copies * self._linear.coef.size))

    def _mean(self, background: Table, weights: Floats | None) -> Floats:
        shares = np.ones(background.n_rows) if weights is None else weights
        # From the first row, so that a constant column's mean is exactly its value.
        first = self._linear.features(background.rows(slice(1)))[0].astype(np.float64)
        total = sum(
            shares[span] @ (self._linear.features(rows) - first)
            for span, rows in self._chunks(background)
        )
        return np.asarray(first + total / shares.sum())

    def _explain(self, table: Table, outputs: Any, main_effects: bool) -> Results:
        started = time.perf_counter()
        rows = table.align(self._names, self._linear.n_inputs)
        players, count = self._players(rows), len(self._base)
        values = allocate(rows.n_rows, players.count, count)
        error = alone = None
        if self._conditional is None:
            self._fill_marginal(rows, players, values)
            alone = values.copy() if main_effects else None
        else:
            error, alone = np.empty_like(values), np.empty_like(values) if main_effects else None
            for span, chunk in self._chunks(rows, BATCHES):
                numbers = finite_numbers(chunk, "the data")
                values[span], error[span] = self._conditional.values(numbers)
                if alone is not None:
                    alone[span] = self._conditional.main_effects(numbers)
            error = None if self._conditional.is_exact else error

        shape: tuple[int, ...] = (count,) if count > 1 else ()
        results = Results(
            table,
            rows,
            players,
            values,
            np.tile(self._base, (rows.n_rows, 1)),
            shape,
            shape,
            error,
            alone,
        )
        results.record.update(
            output_names=self.output_names,
            game=self.masker.game,
            output_scale=self._linear.output_scale,
            method=self.algorithm,
            background_size=self._background_size,
            seed=None if error is None else self.seed,
            compute_time=time.perf_counter() - started,
        )
        if outputs is not None:
            results.keep_outputs(select_outputs(outputs, self.output_names, count))
        return results

    def _fill_marginal(self, rows: Table, players: Players, values: Floats) -> None:
        linear = self._linear
        owners = players.of_column[linear.column_input]
        one_each = np.array_equal(owners, np.arange(players.count))
        # A pipeline may drop columns, whose players then keep their zeros.
        used, by_feature = np.unique(owners, return_inverse=True)
        features = Players(by_feature, [players.names[player] for player in used])
        for span, chunk in self._chunks(rows):
            centred = (linear.features(chunk) - self.mean)[:, :, None]
            if one_each:
                np.multiply(centred, linear.coef.T, out=values[span])
            else:
                values[span, used] = features.gather(centred * linear.coef.T)


def _as_masker(masker: Any, feature_perturbation: str | None) -> Independent | Gaussian:
    conditional = isinstance(masker, Gaussian)
    if feature_perturbation not in (None, "auto"):
        asked = _IS_CONDITIONAL.get(str(feature_perturbation))
        if asked is None or (conditional and not asked):
            raise InvalidFeaturePerturbationError(
                "feature_perturbation must be 'interventional' or 'correlation_dependent' and "
                f"agree with the masker, but it is {feature_perturbation!r}."
            )
        conditional = asked
    if isinstance(masker, Gaussian):
        return masker
    if conditional:
        return Gaussian(masker)
    if is_mean_and_covariance(masker):
        return Independent(mean_and_covariance(masker)[0])
    if not is_marginal(masker):
        raise InvalidMaskerError(
            "LinearExplainer needs background data, (mean, cov) or a Gaussian masker. Other "
            "maskers work with Explainer and KernelExplainer."
        )
    return masker if isinstance(masker, Independent) else Independent(masker)
