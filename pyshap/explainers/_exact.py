"""Shapley values and interactions by enumeration."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from pyshap._checks import positive_integer
from pyshap._errors import UnsupportedError
from pyshap._partitioned import by_partition
from pyshap.agnostic.enumeration import MOST_PLAYERS, all_coalitions, interactions_of_table
from pyshap.agnostic.estimate import Budget, Estimate, estimate
from pyshap.agnostic.game import Game
from pyshap.agnostic.query import Floats, Task
from pyshap.agnostic.schemes import KernelSampler
from pyshap.explainers._agnostic import AgnosticExplainer
from pyshap.explainers._results import Results
from pyshap.explanation import Explanation

DEFAULT_MAX_EVALS = 100_000


class ExactExplainer(AgnosticExplainer):
    """Compute the Shapley values of any model from every coalition, over the whole background.

    Parameters
    ----------
    model, masker, link, linearize_link, feature_names
        See `Explainer`.
    output_names, model_output, groups, seed
        See `KernelExplainer`. The seed matters only for the draws of a Gaussian masker.
    """

    algorithm = "exact"
    # Set when `Explainer` chose this class: the user then asked for a budget, not for enumeration.
    _samples_if_needed = False

    @by_partition
    def __call__(
        self,
        X: Any,
        max_evals: int | str = DEFAULT_MAX_EVALS,
        main_effects: bool = False,
        error_bounds: bool = False,
        batch_size: int | str = "auto",
        interactions: bool | int = 1,
        silent: bool = False,
        *,
        outputs: Any = None,
        nsamples: int | str | None = None,
    ) -> Explanation:
        """Explain the rows of `X`.

        Parameters
        ----------
        max_evals, nsamples : int
            Two names for the most coalitions. A row with more is refused or, if `Explainer` chose
            this class, sampled. Columns in which it agrees with the whole background do not count.
        interactions : bool or int
            True or 2 gives pairwise interactions, (rows, features, features); 1 gives none.
        X, main_effects, error_bounds, batch_size, silent, outputs
            See `KernelExplainer`.
        """
        if interactions not in (0, 1, 2):
            raise UnsupportedError(
                "Interactions are computed between pairs: use interactions=True."
            )
        results = self._enumerate(
            X,
            max_evals if nsamples is None else nsamples,
            interactions is True or interactions == 2,
            main_effects=main_effects,
            batch_size=batch_size,
            outputs=outputs,
            silent=silent,
        )
        return results.explanation(error_bounds)

    @by_partition
    def shap_values(
        self, X: Any, nsamples: int | str = DEFAULT_MAX_EVALS, silent: bool = False
    ) -> Floats:
        """Return the values alone, (rows, features) or (rows, features, outputs)."""
        return self._enumerate(X, nsamples, False, silent=silent).array()

    @by_partition
    def shap_interaction_values(
        self, X: Any, nsamples: int | str = DEFAULT_MAX_EVALS, silent: bool = False
    ) -> Floats:
        """Return symmetric (rows, features, features) interactions; rows sum to the values."""
        return self._enumerate(X, nsamples, True, silent=silent).array()

    def _enumerate(self, X: Any, max_evals: int | str, pairwise: bool, **options: Any) -> Results:
        limit = (
            DEFAULT_MAX_EVALS if max_evals == "auto" else positive_integer(max_evals, "max_evals")
        )
        results = self._explain(
            X, partial(self._work, limit, pairwise), interactions=pairwise, **options
        )
        if (
            self._samples_if_needed
            and not pairwise
            and results.error is not None
            and 2**results.players.count > limit
        ):
            results.record["method"] = "kernel"
        return results

    def _work(self, limit: int, pairwise: bool, game: Game) -> Task[Estimate]:
        budget = Budget(coalitions=math.inf)
        if 2**game.n_players > min(limit, 2**MOST_PLAYERS):
            count = int(game.varying().sum())
            if self._samples_if_needed and not pairwise:
                budget = Budget(coalitions=limit)
            elif 2**count > limit or count > MOST_PLAYERS:
                cure = f"Raise max_evals to {2**count}, join" if count <= MOST_PLAYERS else "Join"
                raise ValueError(
                    f"Enumerating {count} features takes 2**{count} coalitions, but max_evals is "
                    f"{limit}. {cure} features with groups=, or use KernelExplainer."
                )
        return (
            _interactions(game) if pairwise else estimate(game, KernelSampler(), budget, self.seed)
        )


def _interactions(game: Game) -> Task[Estimate]:
    game.replicate()
    varying = np.flatnonzero(game.varying())
    coalitions = np.zeros((2 ** len(varying), game.n_players), bool)
    coalitions[:, varying] = all_coalitions(len(varying))
    # Random parts are summed in a few batches, whose spread is the error.
    count = min(len(game.weights), 16) if game.is_sample else 1
    batches = game.weights * (np.arange(len(game.weights)) % count == np.arange(count)[:, None])
    shares = batches.sum(axis=1)
    table = yield from game.mean_values(coalitions, batches / shares[:, None])
    table[0] += game.base - shares @ table[0]  # a link of batches has a slightly different mean
    pairs = np.zeros((game.n_players, game.n_players, *table.shape[1:]))
    found = interactions_of_table(table.reshape(len(table), -1))
    pairs[np.ix_(varying, varying)] = found.reshape(*found.shape[:2], *table.shape[1:])
    error = pairs.std(axis=2, ddof=1) / count**0.5 if game.is_sample else None
    return Estimate(shares @ pairs, error)
