"""``pyshap inspect``."""

import argparse

import numpy as np

from pyshap._forest import Forest
from pyshap.importers import import_model
from pyshap.tables._names import quote


def run(options: argparse.Namespace) -> None:
    """Print what the model is, and the columns that a file needs for it."""
    forest = import_model(options.model)
    inputs, (splits, depth) = forest.inputs, _reached_splits(forest)
    names = f": {quote(forest.output_names)}" if forest.output_names else ""
    facts = {
        "Trees": f"{forest.n_trees:,} in {forest.n_rounds:,} rounds",
        "Leaves": f"{len(splits) + forest.n_trees:,}",
        "Depth": f"up to {depth}",
        "Outputs": f"{forest.n_outputs}{names}",
        "Unit": forest.unit,
        "Link": forest.link or "none",
        "Columns": f"{inputs.n_inputs}, matched by {'name' if inputs.names else 'position'}",
    }
    for name, fact in facts.items():
        print(f"{name:<9}{fact}")

    split_input = inputs.column_input[forest.column[splits]]
    counts = np.bincount(split_input, minlength=inputs.n_inputs)
    coded = set(split_input[forest.category_set[splits] >= 0].tolist())
    kinds = dict.fromkeys(coded, "category codes") | dict.fromkeys(inputs.level_numbers(), "levels")
    kinds |= {j: f"levels {quote(levels)}" for j, levels in inputs.levels.items()}
    labels = [_printable(name) for name in inputs.names or map(str, range(inputs.n_inputs))]
    width = max(map(len, ["column", *labels]))
    print(f"\n{'column':<{width}}  {'splits':>7}  holds")
    for j, label in enumerate(labels):
        print(f"{label:<{width}}  {counts[j]:>7,}  {kinds.get(j, 'numbers')}")


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _reached_splits(forest: Forest) -> tuple[np.ndarray, int]:
    """Return the splits that a root reaches, since pruning leaves dead ones, and the depth."""
    nodes = roots = forest.tree_start[:-1]
    levels = []
    while True:
        splits = forest.left[nodes] != -1
        nodes, roots = nodes[splits], roots[splits]
        levels.append(nodes)
        if not len(nodes):
            return np.concatenate(levels), len(levels) - 1
        nodes = np.concatenate([roots + forest.left[nodes], roots + forest.right[nodes]])
        roots = np.tile(roots, 2)
