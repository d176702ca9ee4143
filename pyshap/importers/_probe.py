"""The check of an imported forest against the model's own output."""

import numpy as np

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap._probe_rows import probe_rows
from pyshap.importers._source import Source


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
