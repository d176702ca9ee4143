"""Games given as a table of coalition values, and summaries of a background."""

import numpy as np
import pytest

import pyshap


@pytest.mark.parametrize("players", [4, 18])
@pytest.mark.parametrize("function", ["shapley_values", "shapley_interactions"])
def test_game(benchmark, function, players):
    benchmark(getattr(pyshap.games, function), np.random.default_rng(0).normal(size=2**players))


@pytest.mark.parametrize("rows", [300, 20_000])
@pytest.mark.parametrize("summary", ["kmeans", "sample"])
def test_background(benchmark, summary, rows):
    benchmark(getattr(pyshap, summary), np.random.default_rng(0).normal(size=(rows, 14)), 10)
