"""Shapley values from random orders of the features, each with its reverse."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from pyshap import links
from pyshap._checks import positive_integer, refuse_unknown
from pyshap._errors import UnsupportedError
from pyshap._partitioned import by_partition
from pyshap.agnostic.estimate import Budget, Estimate, estimate
from pyshap.agnostic.game import Game
from pyshap.agnostic.query import Floats, Task
from pyshap.agnostic.schemes import PermutationSampler
from pyshap.explainers._agnostic import AgnosticExplainer
from pyshap.explanation import Explanation
from pyshap.tables import Groups

DEFAULT_MAX_EVALS = 500
_CALL_OPTIONS = ("max_evals", "main_effects", "error_bounds", "batch_size", "outputs", "silent")


class PermutationExplainer(AgnosticExplainer):
    """Estimate the Shapley values of any model by antithetic permutations, with standard errors.

    Each background row gets permutations of its own. One is exact for a model with only pairwise
    interactions. At equal cost `KernelExplainer` is usually closer.

    Parameters
    ----------
    model, masker, link, feature_names, linearize_link, seed
        See `Explainer`.
    output_names, model_output, groups
        See `KernelExplainer`.
    **call_args
        Defaults for the arguments of each call.
    """

    algorithm = "permutation"

    def __init__(
        self,
        model: Any,
        masker: Any,
        link: Any = links.identity,
        feature_names: Sequence[str] | None = None,
        linearize_link: bool = True,
        seed: int | None = None,
        *,
        output_names: Sequence[Any] | None = None,
        model_output: str | None = None,
        groups: Groups | None = None,
        **call_args: Any,
    ) -> None:
        refuse_unknown(self, call_args, _CALL_OPTIONS)
        self._call_args = call_args
        super().__init__(
            model,
            masker,
            link,
            linearize_link,
            feature_names,
            output_names=output_names,
            model_output=model_output,
            groups=groups,
            seed=seed,
        )

    @by_partition
    def __call__(
        self,
        X: Any,
        max_evals: int | str | None = None,
        main_effects: bool | None = None,
        error_bounds: bool | None = None,
        batch_size: int | str | None = None,
        outputs: Any = None,
        silent: bool | None = None,
    ) -> Explanation:
        """Explain the rows of `X`. An argument that is None takes the explainer's default.

        Parameters
        ----------
        max_evals : int or "auto"
            Coalitions for each background row; a permutation takes twice the number of features.
            By default 500, or two permutations if that is more.
        X, main_effects, error_bounds, batch_size, outputs, silent
            See `KernelExplainer`.
        """
        given = zip(
            _CALL_OPTIONS,
            (max_evals, main_effects, error_bounds, batch_size, outputs, silent),
            strict=True,
        )
        options: dict[str, Any] = self._call_args | {
            name: value for name, value in given if value is not None
        }
        limit, bounds = options.pop("max_evals", "auto"), options.pop("error_bounds", False)
        if limit == "auto":
            work = partial(self._work, DEFAULT_MAX_EVALS, 2)
        else:
            work = partial(self._work, positive_integer(limit, "max_evals"), 0)
        return self._explain(X, work, **options).explanation(bounds)

    @by_partition
    def shap_values(
        self,
        X: Any,
        npermutations: int = 10,
        main_effects: bool = False,
        error_bounds: bool = False,
        batch_evals: bool = True,
        silent: bool = False,
    ) -> Floats:
        """Return the values alone, from `npermutations` permutations on each background row.

        A bare array has no room for main effects or bounds; call the explainer for those.
        """
        if main_effects or error_bounds:
            raise UnsupportedError(
                "shap_values returns only the values. Use explainer(X, main_effects=True, "
                "error_bounds=True) for an Explanation that holds the rest."
            )
        work = partial(self._work, 0, positive_integer(npermutations, "npermutations"))
        results = self._explain(X, work, silent=silent, batch_size="auto" if batch_evals else 1)
        return results.array()

    def _work(self, coalitions: int, permutations: int, game: Game) -> Task[Estimate]:
        """Spend so many coalitions or so many permutations, whichever is more."""
        coalitions = max(coalitions, 2 * permutations * (int(game.varying().sum()) - 1))
        return estimate(game, PermutationSampler(), Budget(coalitions), self.seed)


class SamplingExplainer(AgnosticExplainer):
    """Permutation sampling with a budget in model rows, however large the background is.

    Parameters
    ----------
    model, data
        See `KernelExplainer`.
    **kwargs
        ``feature_names``, ``output_names``, ``model_output``, ``groups`` and ``seed``.
    """

    algorithm = "sampling"
    _drops_single_output = False

    def __init__(self, model: Any, data: Any, **kwargs: Any) -> None:
        if links.as_link(kwargs.get("link")) is not links.identity:
            raise UnsupportedError("SamplingExplainer takes no link. Use KernelExplainer.")
        super().__init__(model, data, **kwargs)

    @by_partition
    def __call__(
        self, X: Any, y: None = None, nsamples: int | str | None = None, **options: Any
    ) -> Explanation:
        """Explain the rows of `X`, with `nsamples` model rows for each.

        The default is 2,000, or 64 for each feature if that is more; ``"auto"`` is 1,000 for each.
        The options are ``main_effects``, ``error_bounds``, ``batch_size``, ``outputs`` and
        ``silent``, as in `KernelExplainer`.
        """
        if y is not None:
            raise UnsupportedError("SamplingExplainer explains outputs, not losses; leave y out.")
        refuse_unknown(self, options, _CALL_OPTIONS[1:])
        bounds = options.pop("error_bounds", False)
        return self._explain(X, partial(self._work, nsamples), **options).explanation(bounds)

    @by_partition
    def shap_values(self, X: Any, nsamples: int | str = "auto", silent: bool = False) -> Floats:
        """Return the values alone, (rows, features) or (rows, features, outputs)."""
        return self._explain(X, partial(self._work, nsamples), silent=silent).array()

    def _work(self, nsamples: int | str | None, game: Game) -> Task[Estimate]:
        if nsamples in (None, "auto"):
            count = max(1, int(game.varying().sum()))
            nsamples = 1000 * count if nsamples else max(2000, 64 * count)
        budget = Budget(model_rows=positive_integer(nsamples, "nsamples"))
        return estimate(game, PermutationSampler(), budget, self.seed)
