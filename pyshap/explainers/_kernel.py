"""KernelSHAP."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyshap._checks import as_tolerance, positive_integer
from pyshap._partitioned import by_partition
from pyshap.agnostic.estimate import DEFAULT_TOLERANCE, Budget, Estimate, estimate
from pyshap.agnostic.game import Game
from pyshap.agnostic.query import Bools, Floats, Task
from pyshap.agnostic.schemes import KernelSampler
from pyshap.explainers._agnostic import AgnosticExplainer
from pyshap.explainers._results import Results
from pyshap.explanation import Explanation
from pyshap.tables import Groups

Selection = Callable[[Floats, Floats], Bools]


class KernelExplainer(AgnosticExplainer):
    """Estimate the Shapley values of any model by KernelSHAP, with standard errors.

    The result is exact whenever the budget covers every coalition.

    Parameters
    ----------
    model : function or fitted model
        Takes a table like `data` and returns (rows,) or (rows, outputs) numbers.
    data : table or masker
        Background rows, a masker from `pyshap.maskers`, or a function ``masker(mask, x)``.
    feature_names, output_names : list, optional
    link : {"identity", "logit"} or function
        A coalition is worth ``link(mean output)``.
    model_output : str, optional
        For a fitted model: ``"raw"``, ``"probability"`` or a method's name. By default the first
        that it has of ``predict_proba``, ``decision_function`` and ``predict``.
    groups : dict of name to columns, or list of lists, optional
        Columns that act as one player.
    seed : int, optional
        The default is a fixed seed.
    tol : float
        Without `nsamples`, a row stops once its largest standard error is below `tol` times the
        range of its values.
    linearize_link : bool
        See `Explainer`.
    """

    algorithm = "kernel"
    _drops_single_output = False

    def __init__(
        self,
        model: Any,
        data: Any,
        feature_names: Sequence[str] | None = None,
        link: Any = "identity",
        *,
        output_names: Sequence[Any] | None = None,
        model_output: str | None = None,
        groups: Groups | None = None,
        seed: int | None = None,
        tol: float = DEFAULT_TOLERANCE,
        linearize_link: bool = False,
    ) -> None:
        self.tol = as_tolerance(tol)
        super().__init__(
            model,
            data,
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
        l1_reg: str | float | None = False,
        silent: bool = False,
        *,
        nsamples: int | str = "auto",
        max_evals: int | str = "auto",
        tol: float | None = None,
        main_effects: bool = False,
        error_bounds: bool = False,
        batch_size: int | str = "auto",
        outputs: Any = None,
    ) -> Explanation:
        """Explain the rows of `X`.

        Parameters
        ----------
        X : table or single row
        l1_reg : False, "num_features(k)", "aic", "bic" or float
            Keep only the k largest values, those that the criterion finds significant, or those
            larger than the number. The kept features share what the others had.
        silent : bool
            Never show a progress bar.
        nsamples, max_evals : int or "auto"
            Two names for the coalitions to evaluate on every background row. ``"auto"`` stops at
            `tol`, and spends at most ``100 * (2 * features + 2048)`` model rows on a row.
        tol : float, optional
            Overrides the explainer's. With `nsamples`, stop early once it is reached.
        main_effects : bool
            Also find what each feature adds on its own.
        error_bounds : bool
            Also set ``lower_bounds`` and ``upper_bounds``, a 95% interval.
        batch_size : int or "auto"
            The most rows in one call of the model. Batches never exceed 128 MiB.
        outputs : position, name, list or slice, optional
            Explain only these outputs.
        """
        if max_evals != "auto" and nsamples != "auto":
            raise ValueError("nsamples and max_evals mean the same. Give only one.")
        results = self._estimate(
            X,
            nsamples if max_evals == "auto" else max_evals,
            l1_reg,
            tol,
            main_effects=main_effects,
            batch_size=batch_size,
            outputs=outputs,
            silent=silent,
        )
        return results.explanation(error_bounds)

    @by_partition
    def shap_values(
        self,
        X: Any,
        nsamples: int | str = "auto",
        l1_reg: str | float | None = False,
        silent: bool = False,
        *,
        tol: float | None = None,
    ) -> Floats:
        """Return the values alone, (rows, features) or (rows, features, outputs)."""
        return self._estimate(X, nsamples, l1_reg, tol, silent=silent).array()

    def _estimate(
        self, X: Any, nsamples: int | str, l1_reg: Any, tol: float | None, **options: Any
    ) -> Results:
        budget = Budget(
            coalitions=None if nsamples == "auto" else positive_integer(nsamples, "nsamples"),
            tol=self.tol if tol is None else as_tolerance(tol),
            stop_early=nsamples == "auto" or tol is not None,
        )
        select = _selection(l1_reg, budget.coalitions or 2048)

        def work(game: Game) -> Task[Estimate]:
            found = yield from estimate(game, KernelSampler(), budget, self.seed)
            return found if select is None else _refit(found, select)

        return self._explain(X, work, **options)


def _selection(l1_reg: Any, n_coalitions: float) -> Selection | None:
    """Return what picks the features to keep, from their magnitudes and standard errors."""
    if l1_reg is None or l1_reg == 0:
        return None
    if l1_reg in ("aic", "auto", "bic"):
        penalty = math.log(n_coalitions) if l1_reg == "bic" else 2
        return lambda sizes, errors: sizes > math.sqrt(penalty) * errors
    if isinstance(l1_reg, str) and (match := re.fullmatch(r"num_features\(([1-9]\d*)\)", l1_reg)):
        return lambda sizes, _: (-sizes).argsort(0, kind="stable").argsort(0) < int(match[1])
    if not isinstance(l1_reg, (str, bool)) and l1_reg > 0:
        return lambda sizes, _: sizes > l1_reg
    raise ValueError(
        f"l1_reg must be False, 'num_features(k)', 'aic', 'bic' or a positive number, "
        f"not {l1_reg!r}."
    )


def _refit(found: Estimate, select: Selection) -> Estimate:
    """Return the kernel-weighted fit on the selected features.

    Over all coalitions that fit's loss is the squared distance from the Shapley values. So the
    best features are those of the largest values, and they share the rest evenly.
    """
    sizes = np.abs(found.values)
    errors = np.zeros_like(sizes) if found.error is None else found.error
    kept = select(sizes, errors) & (sizes > 0)
    kept[sizes.argmax(axis=0), np.arange(sizes.shape[1])] = True
    rest = (found.values * ~kept).sum(axis=0) / kept.sum(axis=0)
    return found._replace(values=(found.values + rest) * kept, error=errors * kept)
