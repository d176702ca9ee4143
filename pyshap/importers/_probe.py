"""The check of an imported forest against the model's own output."""

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap.importers._source import Source

_ROWS = 24
_MAX_CELLS = 2**20  # very wide models get fewer rows
_MAX_SPLITS = 2048
_LARGEST = float(np.finfo(np.float32).max)  # scikit-learn refuses anything beyond


def check_against_model(source: Source, name: str) -> None:
    """Raise unless the forest gives the model's raw output on rows that test its splits."""
    forest = source.forest
    if source.predict is None:
        return
    rows = probe_rows(forest)
    ours = forest.predict(forest.inputs.compute(rows), n_jobs=1)
    theirs = np.asarray(source.predict(rows), np.float64).reshape(len(rows), -1)
    if theirs.shape != ours.shape:
        fault = f"it has {theirs.shape[1]} outputs, not {ours.shape[1]}"
    else:
        gap = np.abs(ours - theirs).max()
        if gap <= _rounding_bound(forest, source.epsilon):
            return
        fault = f"its own output differs from that of its trees by up to {gap:.3g}"
    raise InvalidModelError(
        f"pyshap misreads this {name}: {fault}. The model overrides its prediction, or uses an "
        "option or a release that pyshap does not know. "
        "pyshap.Explainer(model.predict, background) samples any model."
    )


@np.errstate(invalid="ignore")  # a split's value is never read, and may be anything
def _rounding_bound(forest: Forest, epsilon: float) -> float:
    """Return the most that adding up the trees in that precision can be off."""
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
    return float((8 + additions / 2) * max(epsilon, 1e-13) * largest)


def probe_rows(forest: Forest, n_rows: int = _ROWS, seed: int = 0) -> NDArray[np.float64]:
    """Return rows on and one step beside thresholds, with levels, markers and missing values."""
    inputs, rng = forest.inputs, np.random.default_rng(seed)
    n_rows = min(n_rows, max(2, _MAX_CELLS // max(inputs.n_inputs, 1)))
    rows = np.zeros((n_rows, inputs.n_inputs))

    # Where splits share a cell the last one wins, so roots, which every row meets, come last.
    splits = np.flatnonzero(forest.left != -1)
    if len(splits):
        roots = forest.tree_start[:-1][forest.left[forest.tree_start[:-1]] != -1]
        nodes = rng.choice(splits, min(_MAX_SPLITS * (1 + n_rows // _ROWS), 3 * rows.size))
        nodes = np.append(nodes, rng.choice(roots, min(rows.size // 4, 4 * len(roots))))
        nodes = nodes[(forest.column[nodes] >= 0) & (forest.column[nodes] < forest.n_columns)]
        cells = rng.integers(n_rows, size=len(nodes)), inputs.column_input[forest.column[nodes]]
        rows[cells] = _values_near(forest, nodes, rng)

    odd = [0.0]
    if inputs.allows_missing:
        odd += [np.nan, np.nan]
    if not np.isnan(forest.marker_low):
        edges = np.array([forest.marker_low, forest.marker_high])
        odd += [*edges, *np.nextafter(edges, [-np.inf, np.inf])]
    half = rows[n_rows // 2 :].reshape(-1)
    count = half.size // 4
    half[rng.integers(max(half.size, 1), size=count)] = rng.choice(odd, count)
    for index, known in inputs.level_numbers().items():
        # CatBoost has no missing level.
        stays = np.isnan(rows[:, index]) & (index in inputs.levels)
        rows[~stays, index] = rng.choice(known, n_rows)[~stays]
    return np.clip(rows, -_LARGEST, _LARGEST, out=rows)


def _values_near(
    forest: Forest, nodes: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.float64]:
    values: NDArray[np.float64] = np.clip(forest.threshold[nodes], -_LARGEST, _LARGEST)
    values = np.where(rng.random(len(nodes)) < 0.5, values, np.nextafter(values, np.inf))
    sets = forest.category_set[nodes]
    in_set = sets >= 0
    if in_set.any():
        # Real codes crowd at the start of a set; some of these lie before it or past its end.
        span = 32 * np.diff(forest.set_start)[sets[in_set]] + 4
        values[in_set] = np.floor(rng.random(len(span)) ** 3 * span - 0.002 * span)
    return values
