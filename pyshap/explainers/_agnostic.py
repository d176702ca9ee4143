"""What the explainers that only call the model have in common."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyshap import links
from pyshap._checks import as_seed, positive_integer
from pyshap._progress import Progress
from pyshap.agnostic.estimate import Estimate
from pyshap.agnostic.game import Game
from pyshap.agnostic.model import Model
from pyshap.agnostic.problem import Problem, as_masker
from pyshap.agnostic.query import Floats, Task
from pyshap.explainers._base import Explainer
from pyshap.explainers._results import Results, allocate, output_labels, select_outputs
from pyshap.tables import Groups, as_table


class AgnosticExplainer(Explainer):
    """Base of the Kernel, Exact, Permutation and Sampling explainers.

    Nothing in an explainer changes after it is built, so threads may share one.

    Attributes
    ----------
    model : callable
        The model's function; ``model.inner_model`` is what was given.
    expected_value : float, array or None
        The base value. None with a masker function, where it depends on the row.
    """

    # Whether a function that returns (n, 1) gives values of shape (n, d), as shap's Exact does.
    _drops_single_output = True

    def __init__(
        self,
        model: Any,
        masker: Any,
        link: Any = links.identity,
        linearize_link: bool = True,
        feature_names: Sequence[str] | None = None,
        *,
        output_names: Sequence[Any] | None = None,
        model_output: str | None = None,
        groups: Groups | None = None,
        seed: int | None = None,
    ) -> None:
        self.model = Model(model, model_output)
        self.link = links.as_link(link)
        self.linearize_link = linearize_link
        self.seed = as_seed(seed)
        self.feature_names = None if feature_names is None else list(feature_names)
        self.output_names = output_names
        self._problem = Problem(
            self.model, masker, self.link, linearize_link, groups, self.seed, self.feature_names
        )
        self.masker = self._problem.masker
        base = self._problem.base
        self.expected_value: Any = None
        if base is not None:
            self.expected_value = base.copy() if self._problem.output_shape else float(base[0])

    @staticmethod
    def supports_model_with_masker(model: Any, masker: Any) -> bool:
        """Tell whether the model can be called and the masker is one."""
        try:
            Model(model)
            as_masker(masker)
        except (ValueError, TypeError):
            return False
        return True

    def _explain(
        self,
        X: Any,
        work: Callable[[Game], Task[Estimate]],
        *,
        main_effects: bool = False,
        batch_size: int | str = "auto",
        outputs: Any = None,
        silent: bool = False,
        interactions: bool = False,
    ) -> Results:
        """Run `work` on the game of each row, and collect what it finds."""
        started = time.perf_counter()
        given = as_table(X)
        rows = self._problem.read(given)
        players = self._problem.players(rows)
        shape = self._problem.shape_of_output(rows)
        count = shape[0] if shape else 1
        labels = output_labels(self.output_names, self.model.owner, count)
        positions = None if outputs is None else select_outputs(outputs, labels, count)
        chosen = slice(None) if positions is None else positions.ravel()
        count = count if positions is None else positions.size
        dropped = shape == (1,) and self._drops_single_output
        limit = None if batch_size == "auto" else positive_integer(batch_size, "batch_size")

        def task(game: Game) -> Task[tuple[Estimate, Floats, Floats, Floats | None]]:
            alone = (yield from game.main_effects()) if main_effects else None
            return (yield from work(game)), game.base, game.prediction, alone

        axes = (players.count,) * (1 + interactions)
        values, base = allocate(rows.n_rows, *axes, count), np.empty((rows.n_rows, count))
        results = Results(given, rows, players, values, base, () if dropped else shape, shape)
        results.main_effects = (
            np.empty((rows.n_rows, players.count, count)) if main_effects else None
        )
        collector = _Collector(results)
        with Progress(rows.n_rows, silent=silent) as progress:
            found = self._problem.run(rows, task, shape, chosen, limit)
            for done, (row, result) in enumerate(found, start=1):
                collector.add(row, *result)
                progress.update(done)
        results.record.update(
            collector.record(self.algorithm, self.seed),
            output_names=labels,
            game=self._problem.game,
            output_scale=self._output_scale(),
            background_size=self._problem.background_size,
            compute_time=time.perf_counter() - started,
        )
        if positions is not None:
            results.label_outputs(positions)
        return results

    def _output_scale(self) -> str | None:
        if self.link is links.identity:
            return self.model.output_scale
        return "log-odds" if self.link is links.logit else getattr(self.link, "__name__", "link")


class _Collector:
    """Writes each row's estimate into the results, and keeps what the record needs."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._predictions = np.empty_like(results.base)
        self._converged = np.ones(len(results.base), bool)
        self._rows_used: set[int] = set()

    def add(
        self, row: int, found: Estimate, base: Floats, prediction: Floats, alone: Floats | None
    ) -> None:
        results = self._results
        results.values[row], results.base[row] = found.values, base
        self._predictions[row], self._converged[row] = prediction, found.converged
        if results.main_effects is not None:
            results.main_effects[row] = alone
        if found.error is not None:
            if results.error is None:
                results.error = np.zeros_like(results.values)
            results.error[row] = found.error
        if found.rows_used is not None:
            self._rows_used.add(found.rows_used)

    def record(self, algorithm: str, seed: int) -> dict[str, Any]:
        results = self._results
        sums = results.values.sum(axis=tuple(range(1, results.values.ndim - 1)))
        if results.error is None and algorithm != "exact":
            results.error = np.zeros_like(results.values)  # the same attributes at every budget
        sampled = results.error is not None
        return {
            "method": algorithm,
            "seed": seed if sampled else None,
            "converged": self._converged if sampled else None,
            "background_sample": min(self._rows_used, default=None),
            "gap": float(np.abs(sums + results.base - self._predictions).max(initial=0)),
        }
