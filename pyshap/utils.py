"""Ways to make a background small, under the names that shap gives them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._checks import positive_integer
from pyshap._errors import UnsupportedError
from pyshap.tables import Table, as_table

__all__ = ["Summary", "kmeans", "sample"]


def __getattr__(name: str) -> Any:
    # shap keeps these here. They live with the plots, which are not imported until needed.
    if name in ("approximate_interactions", "potential_interactions"):
        return getattr(import_module("pyshap.plots._partners"), name)
    if name in ("hclust", "hclust_ordering", "partition_tree"):
        return partial(_no_clustering, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _no_clustering(name: str, *args: Any, **kwargs: Any) -> None:
    raise UnsupportedError(
        f"pyshap has no utils.{name}: it does not cluster features. To make several columns one "
        "player, give groups= to any explainer."
    )


def sample_positions(n_rows: int, count: int, random_state: Any = 0) -> NDArray[np.intp]:
    """Return the rows that shap's ``sample`` picks, in its order."""
    count = positive_integer(count, "The number of samples")
    if not isinstance(random_state, (np.random.RandomState, np.random.Generator)):
        random_state = np.random.RandomState(random_state)
    return np.asarray(random_state.permutation(n_rows)[:count], np.intp)


def sample(X: Any, nsamples: int = 100, random_state: Any = 0) -> Any:
    """Return `nsamples` rows of `X`, drawn without replacement, in the same kind of container.

    `X` itself comes back if it has no more rows than that.
    """
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if nsamples >= n_rows:
        return X
    positions = sample_positions(n_rows, nsamples, random_state)
    if isinstance(X, (list, tuple)):
        return type(X)(X[i] for i in positions)
    if isinstance(X, np.ndarray) or hasattr(X, "iloc"):
        return getattr(X, "iloc", X)[positions]
    return as_table(X).rows(positions).native


@dataclass(frozen=True, eq=False)
class Summary:
    """A weighted background, as `kmeans` returns it.

    Attributes
    ----------
    weights : array of shape (k,)
        The share of the rows that each centre stands for.
    """

    table: Table
    weights: NDArray[np.float64]

    @property
    def data(self) -> Any:
        """The centres, as an array of shape (k, columns)."""
        return self.table.dense

    @property
    def group_names(self) -> list[str]:
        """The column names."""
        return list(self.table.names or map(str, range(self.table.n_columns)))


def kmeans(X: Any, k: int, round_values: bool = True) -> Summary:
    """Summarise a table by `k` cluster centres, weighted by the rows in each. Needs scikit-learn.

    Parameters
    ----------
    X : table
        Numeric columns are clustered, with missing values at the column's mean. In any other
        column a centre takes the commonest value of its cluster.
    k : int
        The number of clusters. Fewer come back if there are fewer distinct rows.
    round_values : bool
        Move each number to the nearest one in its column, so that discrete columns stay valid.
    """
    try:
        from sklearn.cluster import KMeans
    except ImportError as error:
        raise ImportError("kmeans needs scikit-learn: pip install scikit-learn") from error

    table = as_table(X)
    numeric = [j for j, kind in enumerate(table.kinds) if kind == "number"]
    if not numeric or table.n_rows == 0:
        raise ValueError("kmeans needs rows with at least one numeric column. Use sample instead.")
    numbers = np.asarray(table.columns(numeric).numbers(np.float64))
    known = np.isfinite(numbers)
    means = np.where(known, numbers, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    filled = np.where(known, numbers, means)
    count = min(positive_integer(k, "k"), len(np.unique(filled, axis=0)))
    fit = KMeans(n_clusters=count, random_state=0, n_init=10).fit(filled)

    picks = np.zeros((count, table.n_columns), np.intp)
    for j in range(table.n_columns):
        if table.kinds[j] != "number":
            picks[:, j] = _commonest(table.columns([j]).cell_ids()[:, 0], fit.labels_, count)
    for at, j in enumerate(numeric):
        cells = np.where(known[:, at], numbers[:, at], np.inf)
        picks[:, j] = [np.abs(cells - centre).argmin() for centre in fit.cluster_centers_[:, at]]
    centres = _named_like(table, table.gather(picks))
    if not round_values:
        cells = np.array(centres.data if len(numeric) < table.n_columns else fit.cluster_centers_)
        cells[:, numeric] = fit.cluster_centers_
        centres = centres.prepend(as_table(cells)).rows(slice(count))
    return Summary(centres, np.bincount(fit.labels_, minlength=count) / table.n_rows)


def _named_like(table: Table, native: Any) -> Table:
    copy = as_table(native)
    copy.names, copy.container = table.names, table.container
    return copy


def _commonest(ids: NDArray[np.intp], labels: NDArray[Any], count: int) -> list[int]:
    """Return, for each cluster, a row that holds the cluster's most frequent id."""
    rows = []
    for cluster in range(count):
        inside = np.flatnonzero(labels == cluster)
        _, first, counts = np.unique(ids[inside], return_index=True, return_counts=True)
        rows.append(int(inside[first[counts.argmax()]]))
    return rows
