"""The check of an imported forest against the model's own output."""

import math

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap.importers._source import Source

_ROWS = 24
_MAX_CELLS = 2**20  # very wide models get fewer rows
_MAX_NODES = 8192
_LARGEST = float(np.finfo(np.float32).max)  # scikit-learn refuses anything beyond


def check_against_model(source: Source, name: str) -> None:
    """Raise unless the forest gives the model's raw output on rows that test its splits."""
    forest = source.forest
    if source.predict is None:
        return
    rows = _probe_rows(forest)
    ours = forest.predict(forest.inputs.compute(rows), n_jobs=1)
    theirs = np.asarray(source.predict(rows), np.float64).reshape(len(rows), -1)
    if theirs.shape != ours.shape:
        fault = f"it has {theirs.shape[1]} outputs, not {ours.shape[1]}"
    else:
        gap = np.abs(ours - theirs).max()
        epsilon = max(source.epsilon, 1e-13)
        # The first bound is the tighter one, and spares a pass over all leaves.
        if gap <= 8 * epsilon * np.abs(ours).max() or gap <= epsilon * _roundings(forest):
            return
        fault = f"its own output differs from that of its trees by up to {gap:.3g}"
    raise InvalidModelError(
        f"pyshap misreads this {name}: {fault}. The model overrides its prediction, or uses an "
        "option or a release that pyshap does not know. "
        "pyshap.Explainer(model.predict, background) samples any model."
    )


@np.errstate(invalid="ignore")  # a split's value is never read, and may be anything
def _roundings(forest: Forest) -> float:
    """Return the most that adding up the trees can be off, in units of the precision."""
    largest = float(np.abs(forest.base).max())
    additions = 0
    if forest.n_trees:
        leaves = np.abs(forest.value)
        leaves *= forest.left[:, None] == -1
        peaks = np.fmax.reduceat(leaves.ravel(), forest.tree_start[:-1] * forest.value.shape[1])
        largest += np.bincount(forest.tree_output, peaks).max()
        additions = int(np.bincount(forest.tree_output).max())
    if forest.link != "identity":
        largest = max(largest, 1)  # the base may have come through a logarithm
    return float((8 + additions / 2) * largest)


def _probe_rows(forest: Forest) -> NDArray[np.float64]:
    """Return rows on and one step beside thresholds, with levels, markers and missing values."""
    inputs = forest.inputs
    n_rows = min(_ROWS, max(2, _MAX_CELLS // max(inputs.n_inputs, 1)))
    rows = np.zeros((n_rows, inputs.n_inputs))
    draw = np.random.default_rng(0).random

    def below(end: int, count: int) -> NDArray[np.intp]:  # faster than Generator.integers
        return (draw(count) * end).astype(np.intp)

    if forest.n_trees and rows.size:
        # Where splits share a cell the last one wins, so roots, which every row meets, come last.
        anywhere = below(len(forest.left), min(_MAX_NODES, 6 * rows.size))
        roots = forest.tree_start[below(forest.n_trees, min(rows.size // 4, 4 * forest.n_trees))]
        nodes = np.concatenate([anywhere, roots])
        column = forest.column[nodes]
        # Nodes that no root reaches are not validated.
        splits = (forest.left[nodes] != -1) & (column >= 0) & (column < forest.n_columns)
        nodes, column = nodes[splits], column[splits]
        cells = below(n_rows, len(nodes)), inputs.column_input[column]
        rows[cells] = _values_near(forest, nodes, draw(len(nodes)))

    odd = [0.0]
    if inputs.allows_missing:
        odd += [np.nan, np.nan]
    if not math.isnan(forest.marker_low):
        edges = np.array([forest.marker_low, forest.marker_high])
        odd += [*edges, *np.nextafter(edges, [-np.inf, np.inf])]
    half = rows[n_rows // 2 :].reshape(-1)
    half[below(half.size, half.size // 4)] = np.array(odd)[below(len(odd), half.size // 4)]
    for index, known in inputs.level_numbers().items():
        # CatBoost has no missing level.
        stays = np.isnan(rows[:, index]) & (index in inputs.levels)
        rows[~stays, index] = known[below(len(known), n_rows)][~stays]
    return rows.clip(-_LARGEST, _LARGEST, out=rows)


def _values_near(
    forest: Forest, nodes: NDArray[np.int64], chance: NDArray[np.float64]
) -> NDArray[np.float64]:
    values: NDArray[np.float64] = forest.threshold[nodes].clip(-_LARGEST, _LARGEST)
    values[::2] = np.nextafter(values[::2], np.inf)
    if len(forest.set_start) > 1:
        sets = forest.category_set[nodes]
        in_set = sets >= 0
        # Real codes crowd at the start of a set; some of these lie before it or past its end.
        span = 32 * np.diff(forest.set_start)[sets[in_set]] + 4
        values[in_set] = np.floor((chance[in_set] ** 3 - 0.002) * span)
    return values
