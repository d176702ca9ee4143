"""A small library of boosted trees that pyshap explains, through one method."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyshap

Array = NDArray[np.float64]


@dataclass
class Node:
    """A leaf, or a split that sends ``x[column] <= threshold`` to the first child."""

    n_rows: int
    value: float
    column: int = 0
    threshold: float = 0.0
    children: tuple["Node", ...] = ()

    def predict(self, row: Array) -> float:
        """Return the value of the row's leaf."""
        if not self.children:
            return self.value
        return self.children[0 if row[self.column] <= self.threshold else 1].predict(row)


def grow(X: Array, y: Array, depth: int) -> Node:
    """Fit a tree whose splits are at medians."""
    medians = np.median(X, axis=0)
    goes_left = np.less_equal(X, medians)
    gain = np.abs((y - y.mean()) @ goes_left)
    column = int(gain.argmax())
    left = goes_left[:, column]
    if depth == 0 or left.all():
        return Node(len(y), y.mean())
    children = tuple(grow(X[side], y[side], depth - 1) for side in (left, ~left))
    return Node(len(y), y.mean(), column, medians[column], children)


class TinyBooster:
    """Least-squares boosting of small trees."""

    def fit(self, X: Array, y: Array, rounds: int = 10) -> Self:
        """Fit each tree to half of what the earlier ones leave."""
        self.n_columns, self.mean = X.shape[1], y.mean()
        self.trees: list[Node] = []
        for _ in range(rounds):
            self.trees.append(grow(X, (y - self.predict(X)) / 2, depth=3))
        return self

    def predict(self, X: Array) -> Array:
        """Return a prediction for each row."""
        return np.array([self.mean + sum(tree.predict(row) for tree in self.trees) for row in X])

    def __pyshap_forest__(self) -> "pyshap.Forest":
        import pyshap  # only pyshap calls this method, so the library need not depend on it

        nodes, left, starts = [], [], [0]
        for tree in self.trees:
            queue = [tree]
            for node in queue:  # breadth first; children count from the tree's root
                left.append(len(queue) if node.children else -1)
                queue += node.children
            nodes += queue
            starts.append(len(nodes))
        return pyshap.Forest(
            n_columns=self.n_columns,
            tree_start=starts,
            left=left,
            right=np.add(left, 1),
            column=[node.column for node in nodes],
            threshold=[node.threshold for node in nodes],
            cover=[node.n_rows for node in nodes],
            value=[node.value for node in nodes],
            base=[self.mean],
        )
