"""Cohorts, and the plots that test_plots.py does not draw beside shap's."""

import io

import numpy as np
import pytest

import pyshap

pytest.importorskip("matplotlib").use("Agg")


def explanation(rows, interactions=False):
    data = np.random.default_rng(0).normal(size=(rows, 14))
    values = np.tanh(data) / np.arange(1, 15)
    if interactions:
        values = values[:, :, None] * values[:, None, :]
    names = [f"feature {j}" for j in range(14)]
    return pyshap.Explanation(
        values, np.zeros(rows), data, feature_names=names, interactions=interactions
    )


@pytest.mark.parametrize("rows", [300, 100_000])
def test_cohorts(benchmark, rows):
    benchmark(explanation(rows).cohorts, 3)


@pytest.mark.parametrize("rows", [10, 1000])
@pytest.mark.parametrize("plot", ["decision", "interactions", "violin"])
def test_draw(benchmark, plot, rows):
    from matplotlib import pyplot

    shown = explanation(rows, interactions=plot == "interactions")

    def draw():
        getattr(pyshap.plots, plot)(shown, show=False)
        pyplot.savefig(io.BytesIO(), format="png")
        pyplot.close("all")

    benchmark.pedantic(draw, rounds=2)


@pytest.mark.parametrize("rows", [1, 300])
def test_force_as_html(benchmark, rows):
    shown = explanation(rows)[0] if rows == 1 else explanation(rows)
    benchmark(lambda: pyshap.plots.save_html(io.StringIO(), pyshap.plots.force(shown)))
