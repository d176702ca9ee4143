"""A model bound to a masker: what all model-agnostic explainers share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pyshap._errors import InvalidMaskerError
from pyshap.agnostic import empirical
from pyshap.agnostic.custom import custom_game, masked_rows
from pyshap.agnostic.game import Game, JointGame, LinearisedGame, MeanGame, apply_link
from pyshap.agnostic.gaussian import Draws, GaussianMixer
from pyshap.agnostic.inputs import as_fitted, join
from pyshap.agnostic.mixing import RowMixer, mixer_for, row_bytes
from pyshap.agnostic.model import Model
from pyshap.agnostic.players import Players
from pyshap.agnostic.query import Floats, Indices, Query, Task, answer, batch_rows, run_together
from pyshap.links import Link, identity
from pyshap.maskers import Empirical, Gaussian, Independent, is_marginal
from pyshap.maskers._marginal import is_mean_and_covariance
from pyshap.tables import Groups, Table, as_table

T = TypeVar("T")
Predict = Callable[[Any, int], Floats]

_CHUNK_ROWS = 1024


def as_masker(masker: Any) -> Any:
    """Return a masker object or function for whatever an explainer takes as one."""
    if masker is None:
        raise InvalidMaskerError(
            "Only tree models can be explained without data. Pass background rows or a masker as "
            "the second argument."
        )
    if is_mean_and_covariance(masker):
        raise InvalidMaskerError(
            "A mean and a covariance are no background. For the conditional Gaussian game, pass "
            "maskers.Gaussian((mean, cov))."
        )
    if is_marginal(masker):
        return masker if isinstance(masker, Independent) else Independent(masker)
    if not (callable(masker) or isinstance(masker, (Gaussian, Empirical))):
        raise InvalidMaskerError(f"A {type(masker).__name__} must define __call__(mask, x).")
    return masker


class Problem:
    """Calls the model on the background once, and then runs tasks on the games of given rows.

    Attributes
    ----------
    template : Table or None
        A table like those that the model takes; None with a masker function.
    output_shape : tuple or None
        That of one row's output, ``()`` or ``(K,)``; None with a masker function.
    """

    def __init__(
        self,
        model: Model,
        masker: Any,
        link: Link,
        linearize: bool,
        groups: Groups | None,
        seed: int,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        self.model, self.masker, self.link, self.seed = model, as_masker(masker), link, seed
        self.game = getattr(self.masker, "game", "custom")
        self._groups, self._feature_names = groups, feature_names
        self._linearize = linearize and link is not identity and self.game == "marginal"
        self._draws: Draws | None = None
        self.template: Table | None = None
        self.output_shape: tuple[int, ...] | None = None
        self.background_size: int | None = None
        if not isinstance(self.masker, (Independent, Gaussian, Empirical)):
            return
        self.template, self._columns = as_fitted(self.masker.table, model.owner)
        if isinstance(self.masker, Gaussian):
            gaussian = self.masker.columns(self._columns)
            self._draws = Draws(gaussian, self.template, seed)
            self.background_size = gaussian.n_rows
            start = gaussian.mean + gaussian.scale * self._draws.pairs
            rows = as_table(self._draws.as_input(start.reshape(-1, start.shape[2])))
            outputs = self._whole_outputs(rows)
            self._empty = (outputs[::2] + outputs[1::2]) / 2
        else:
            self.background_size = self.template.n_rows
            self._empty = self._whole_outputs(self.template)
        weights = getattr(self.masker, "weights", None)
        self.weights = (
            np.full(len(self._empty), 1 / len(self._empty)) if weights is None else weights
        )
        self._base = self.weights @ self._empty
        self.players(self.template)  # a wrong group fails now

    def _whole_outputs(self, table: Table) -> Floats:
        step = batch_rows(row_bytes(table), None)
        blocks = []
        for first in range(0, table.n_rows, step):
            rows = table.rows(np.arange(first, min(first + step, table.n_rows)))  # a copy
            blocks.append(self.model.outputs(rows.native, rows.n_rows, self.output_shape))
            self.output_shape = blocks[0].shape[1:]
        return np.concatenate(blocks).reshape(table.n_rows, -1)

    @property
    def base(self) -> Floats | None:
        """The value of the empty coalition, (outputs,); None if it depends on the row."""
        return None if self.template is None else apply_link(self.link, self._base)

    def read(self, X: Any) -> Table:
        """Return the rows to explain, with the model's columns in the model's order."""
        if self.template is None:
            return as_table(X)
        return as_table(X).align(self.template.names, self.template.n_columns)

    def players(self, rows: Table) -> Players:
        """Return the players of a table from `read`."""
        names = rows.names or (self.template.names if self.template is not None else None)
        return Players.of(self._groups, names, rows.n_columns, self._feature_names)

    def shape_of_output(self, rows: Table) -> tuple[int, ...]:
        """Return `output_shape`, asking the model if a masker function left it open."""
        if self.output_shape is not None or rows.n_rows == 0:
            return self.output_shape or ()
        probe = masked_rows(self.masker, np.ones(rows.n_columns, bool), rows.rows([0]).dense[0])
        return self.model.outputs(probe.native, probe.n_rows).shape[1:]

    def run(
        self,
        rows: Table,
        work: Callable[[Game], Task[T]],
        shape: tuple[int, ...],
        outputs: Indices | slice = slice(None),
        batch_size: int | None = None,
    ) -> Iterator[tuple[int, T]]:
        """Yield the position of each row and the result of `work` on its game, in any order."""
        players = self.players(rows)

        def predict(X: Any, count: int) -> Floats:
            return self.model.outputs(X, count, shape).reshape(count, -1)[:, outputs]

        for span, chunk in rows.chunks(min(_CHUNK_ROWS * rows.n_columns, 2**22)):
            if self.template is None:
                games: Iterator[Game] = (
                    custom_game(self.masker, row, x, players, predict, self.link, batch_size)
                    for row, x in enumerate(chunk.dense)
                )
                results = run_together(map(work, games), lambda queries: [], 1)
            else:
                results = self._run_chunk(chunk, work, players, predict, outputs, batch_size)
            for row, result in results:
                yield span.start + row, result

    def _run_chunk(
        self,
        rows: Table,
        work: Callable[[Game], Task[T]],
        players: Players,
        predict: Predict,
        outputs: Indices | slice,
        batch_size: int | None,
    ) -> Iterator[tuple[int, T]]:
        mixer: RowMixer | GaussianMixer
        neighbours = None
        if self._draws is not None:
            mixer = GaussianMixer(self._draws, rows, players)
        else:
            assert self.template is not None
            both = join(rows, self.template, self._whole_outputs)
            mixer = mixer_for(both, rows.n_rows, players)
            if isinstance(self.masker, Empirical):
                neighbours = empirical.Neighbours(self.masker, self._columns, mixer, self.weights)
        limit = batch_rows(mixer.row_bytes, batch_size)
        empty, base = self._empty[:, outputs], self._base[outputs]
        starts = range(0, rows.n_rows, limit)
        spans = [np.arange(first, min(first + limit, rows.n_rows)) for first in starts]
        predictions = np.concatenate([predict(mixer.whole(span), len(span)) for span in spans])

        def game(row: int) -> Game:
            mean = MeanGame(row, mixer, players, self.weights, empty, base, predictions[row])
            if neighbours is not None:
                return JointGame(mean, self.link, empirical.Weights(neighbours, row), self.seed)
            if self._linearize:
                return LinearisedGame(mean, self.link)
            return mean if self.link is identity else JointGame(mean, self.link, None, self.seed)

        evaluate: Callable[[Sequence[Query]], list[Floats]] = partial(
            answer, mixer=mixer, predict=predict, rows=limit
        )
        return run_together((work(game(row)) for row in range(rows.n_rows)), evaluate, limit)
