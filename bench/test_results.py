"""Building, cutting, ranking and saving explanations."""

import numpy as np
import pytest

from pyshap.explanation import Explanation

NAMES = [f"feature {j}" for j in range(14)]


@pytest.fixture(scope="module", params=[1, 1_000_000], ids="{}rows".format)
def explanation(request):
    rng = np.random.default_rng(0)
    values, data = rng.normal(size=(2, request.param, len(NAMES)))
    return Explanation(values, np.zeros(len(values)), data, feature_names=NAMES, game="marginal")


def test_construct(benchmark, explanation):
    e = explanation
    benchmark(Explanation, e.values, e.base_values, e.data, feature_names=NAMES, game="marginal")


@pytest.mark.parametrize("key", [0, (slice(None), "feature 3")], ids=["row", "feature"])
def test_index(benchmark, explanation, key):
    benchmark(explanation.__getitem__, key)


@pytest.mark.parametrize("method", ["reasons", "importance", "to_frame", "__repr__"])
def test_summarise(benchmark, explanation, method):
    benchmark(getattr(explanation, method))


@pytest.mark.parametrize("rows", [100, 100_000])
@pytest.mark.parametrize("operation", ["cohorts", "hclust"])
def test_group(benchmark, operation, rows):
    data = np.random.default_rng(0).normal(size=(rows, len(NAMES)))
    e = Explanation(np.tanh(data), data=data)
    benchmark.pedantic(getattr(e, operation), [5] * (operation == "cohorts"), rounds=2)


def test_save(benchmark, explanation, tmp_path):
    benchmark.pedantic(explanation.save, [tmp_path / "file"], rounds=2)


def test_load(benchmark, explanation, tmp_path):
    explanation.save(tmp_path / "file")
    benchmark.pedantic(Explanation.load, [tmp_path / "file"], rounds=2)
