"""Seeded forests and rows that hold every awkward case of the split form."""

import numpy as np

from pyshap._forest import Forest

MARKER = -2.0
LEVELS = (3, 40, 400)  # of the category sets: one word, a few, and many


def random_rows(rng, rows, columns):
    """Rows on the thresholds, with missing values; column 0 holds category codes."""
    X = rng.integers(-4, 5, size=(rows, columns)) / 2
    X[:, 0] = rng.integers(-1, rng.choice(LEVELS, rows) + 2) + rng.choice([0, 0, 0.5], rows)
    odd = rng.random(X.shape) < 0.1
    X[odd] = rng.choice([np.nan, np.nan, np.inf, -np.inf], odd.sum())
    return X


def random_forest(rng, columns=6, trees=4, depth=6, width=1, outputs=None, shape="random"):
    """Shapes: "random" (a single leaf, too), "chain" (one long path) or "oblivious"."""
    outputs = outputs or width
    sets = [rng.integers(0, 2**32, size=-(-levels // 32)) for levels in LEVELS * 2] + [[]]
    nodes, starts = [], [0]

    def new_split():
        column = rng.integers(columns)
        which = rng.integers(len(sets)) if column == 0 and rng.random() < 0.8 else -1
        return column, rng.integers(-3, 4) / 2, rng.integers(4), which

    def grow(level, levels, stop):
        index = len(nodes)
        cover = rng.random() * (rng.random() > 0.15)
        value = rng.normal(size=width) * (rng.random(width) > 0.1)
        nodes.append([-1, -1, 0, 0, 0, -1, cover, value])
        if not (stop or level == depth or (shape == "random" and rng.random() < 0.2)):
            short = rng.integers(2) if shape == "chain" else -1
            children = [grow(level + 1, levels, side == short) for side in range(2)]
            nodes[index][:6] = *children, *(levels[level] if shape == "oblivious" else new_split())
        return index - starts[-1]

    for _ in range(trees):
        grow(0, [new_split() for _ in range(depth)], False)
        starts.append(len(nodes))
    names = ("left", "right", "column", "threshold", "split_flags", "category_set", "cover")
    return Forest(
        **dict(zip((*names, "value"), zip(*nodes, strict=True), strict=True)),
        n_columns=columns,
        tree_start=starts,
        tree_output=rng.integers(outputs - width + 1, size=trees),
        base=rng.normal(size=outputs),
        set_start=np.cumsum([0, *map(len, sets)]),
        set_words=np.concatenate(sets),
        marker_low=MARKER,
        marker_high=MARKER,
        code_flags=rng.integers(4),
    )
