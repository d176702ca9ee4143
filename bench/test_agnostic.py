"""The model-agnostic explainers around a model that costs almost nothing."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import pyshap
from pyshap.agnostic.regression import Regression

X = np.random.default_rng(0).normal(size=(20_000, 100))


def cheap(Z):
    return Z[:, 0] * Z[:, 1] * Z[:, 2]


@pytest.mark.parametrize(("p", "nsamples"), [(13, 52), (13, 2074), (30, "auto"), (100, 2248)])
def test_kernel(benchmark, p, nsamples):
    benchmark(pyshap.KernelExplainer(cheap, X[:100, :p]).shap_values, X[100:104, :p], nsamples)


@pytest.mark.parametrize("rows", [1, 20_000])
def test_kernel_background(benchmark, rows):
    benchmark(pyshap.KernelExplainer(cheap, X[:rows, :20]).shap_values, X[-1, :20])


@pytest.mark.parametrize(("p", "pairs"), [(13, 26), (13, 1037), (100, 1124)])
def test_design(benchmark, p, pairs):
    benchmark(Regression, p, pairs)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_mixed_frame(benchmark, library):
    frame = pd.DataFrame(X[:104, :14]).add_prefix("x")
    frame = frame.assign(x3=(frame.x3 * 3).astype(int), x4=np.where(frame.x4 > 0, "up", "down"))
    frame = frame if library == "pandas" else pl.from_pandas(frame)
    explainer = pyshap.KernelExplainer(lambda f: f["x0"] * f["x1"] * f["x2"], frame[:100])
    benchmark(explainer.shap_values, frame[100:], 200)


@pytest.mark.parametrize("columns", [100, 20_000])
def test_sparse(benchmark, columns):
    rows = scipy.sparse.random(21, columns, 20 / columns, format="csr", random_state=0)
    explainer = pyshap.KernelExplainer(lambda Z: np.tanh(Z @ np.ones(columns)), rows[1:])
    benchmark(explainer.shap_values, rows[:1], 200)


@pytest.mark.parametrize("interactions", [False, True])
@pytest.mark.parametrize("p", [4, 12])
def test_exact(benchmark, p, interactions):
    benchmark(pyshap.ExactExplainer(cheap, X[:100, :p]), X[100:104, :p], interactions=interactions)


@pytest.mark.parametrize("p", [13, 100])
def test_permutation(benchmark, p):
    benchmark(pyshap.PermutationExplainer(cheap, X[:100, :p]), X[100:104, :p])


@pytest.mark.parametrize("masker", [pyshap.maskers.Gaussian, pyshap.maskers.Empirical])
@pytest.mark.parametrize("p", [6, 30])
def test_conditional(benchmark, masker, p):
    benchmark(pyshap.KernelExplainer(cheap, masker(X[:200, :p])).shap_values, X[-1, :p], 4 * p)


@pytest.mark.parametrize("rows", [1, 20_000])
@pytest.mark.parametrize("game", ["interventional", "correlation_dependent"])
def test_linear(benchmark, rows, game):
    explainer = pyshap.LinearExplainer((X[0, :30], 0), X[:, :30], feature_perturbation=game)
    benchmark(explainer.shap_values, X[:rows, :30])
