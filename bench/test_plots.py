"""Drawing a plot and saving it as PNG. Set PYSHAP_BENCH_PEERS=1 to time shap too, which is slow."""

import io
import os

import numpy as np
import pytest

pytest.importorskip("matplotlib").use("Agg")

LIBRARIES = ["pyshap", *["shap"] * bool(os.environ.get("PYSHAP_BENCH_PEERS"))]
CASES = [
    ("beeswarm", 300),
    ("beeswarm", 100_000),
    ("heatmap", 1000),
    ("heatmap", 10_000),
    ("scatter", 100_000),
    ("bar", 100_000),
    ("waterfall", 1),
]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(("plot", "rows"), CASES)
def test_plot(benchmark, library, plot, rows):
    from matplotlib import pyplot

    if (library, plot, rows) == ("shap", "heatmap", 10_000):
        pytest.skip("shap's time grows with the cube of the rows")
    module = pytest.importorskip(library)
    data = np.random.default_rng(0).normal(size=(rows, 14))
    values = np.tanh(data + data * np.roll(data, 1, axis=1) / 3) / np.arange(1, 15)
    names = [f"feature {j}" for j in range(14)]
    e = module.Explanation(values, np.zeros(rows), data, feature_names=names)
    shown = {"waterfall": e[0], "scatter": e[:, 0]}.get(plot, e)
    options = {"color": e} if plot == "scatter" else {}
    function = getattr(module.plots, plot)

    def draw():
        function(shown, show=False, **options)
        pyplot.savefig(io.BytesIO(), format="png")
        pyplot.close("all")

    benchmark.group = f"{plot} {rows}"
    benchmark.pedantic(draw, rounds=2)
