"""An order of rows in which similar rows are neighbours."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_COLUMNS = 32  # the columns of largest variance stand for a wide table
_MOST_CLUSTERS = 512  # about the pixels across a plot; rows inside a cluster are only sorted
_MOST_PAIRWISE_ROWS = 20_000  # their distances take 1.6 GB


def cluster_order(points: NDArray[Any], metric: str) -> NDArray[np.intp]:
    """Return the leaf order of a hierarchical clustering of the rows.

    For Euclidean metrics the hierarchy is built from the top, by principal direction divisive
    partitioning (Boley, 1998), in O(n log n). Other metrics need all pairwise distances.
    """
    points = np.nan_to_num(np.asarray(points, dtype=np.float64), posinf=0, neginf=0)
    if len(points) < 3 or not points.shape[1]:
        return np.arange(len(points))
    if metric not in ("sqeuclidean", "euclidean"):
        return _pairwise_order(points, metric)
    if points.shape[1] > _MOST_COLUMNS:
        points = points[:, np.argsort(-points.var(axis=0), kind="stable")[:_MOST_COLUMNS]]
    smallest = max(2, len(points) // _MOST_CLUSTERS)
    placed: list[NDArray[np.intp]] = []
    pending = [np.arange(len(points))]  # a stack: the leftmost unplaced cluster is on top
    while pending:
        rows = pending.pop()
        if len(rows) == 1:
            placed.append(rows)
            continue
        left = points[placed[-1][-1]] if placed else None
        right = points[pending[-1][0]] if pending else None
        order, positions = _sort_along_principal_direction(points[rows], left, right)
        rows = rows[order]
        if len(rows) <= smallest or positions[0] == positions[-1]:
            placed.append(rows)
        else:
            cut = _best_cut(positions)
            pending += [rows[cut:], rows[:cut]]
    return np.concatenate(placed)


def _sort_along_principal_direction(
    points: NDArray[np.float64], left: NDArray[np.float64] | None, right: NDArray[np.float64] | None
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Sort a cluster so that it runs from its left neighbour towards its right one."""
    centre = points.sum(axis=0) / len(points)
    points = points - centre
    # Many clusters are two rows, whose direction needs no decomposition.
    direction = np.linalg.eigh(points.T @ points)[1][:, -1] if len(points) > 2 else points[0]
    travel = (centre if right is None else right) - (centre if left is None else left)
    if (travel @ direction or -direction.sum()) < 0:  # alone, high values come first
        direction = -direction
    positions = points @ direction
    order = positions.argsort(kind="stable")
    return order, positions[order]


def _best_cut(positions: NDArray[np.float64]) -> int:
    """Return the two-means split of sorted, centred numbers."""
    count = len(positions)
    sizes = np.arange(1, count)
    gain = positions.cumsum()[:-1] ** 2 / (sizes * (count - sizes))
    margin = count // 32  # bounds the depth, which single outliers would make linear
    return 1 + margin + int(gain[margin : len(gain) - margin].argmax())


def _pairwise_order(points: NDArray[np.float64], metric: str) -> NDArray[np.intp]:
    if len(points) > _MOST_PAIRWISE_ROWS:
        raise ValueError(
            f"metric={metric!r} compares all pairs and takes at most {_MOST_PAIRWISE_ROWS:,} rows. "
            "Use the default metric, or sample() first."
        )
    from scipy.cluster import hierarchy

    return np.asarray(hierarchy.leaves_list(hierarchy.linkage(points, "complete", metric)), np.intp)
