"""The same calls from C and from Python, many to a round so that ctypes costs nothing."""

import ctypes
import subprocess

import numpy as np
import pytest

import pyshap
from pyshap.demo import HEART_MODEL, load_heart
from pyshap.importers import import_model

CALLS = 100
LOOP = """
#include <pyshap.h>

int explain_often(pyshap_explainer* explainer, double* rows, int n, int columns, double* out,
                  int calls) {
  pyshap_matrix x = {rows, n, columns, columns * sizeof(double), sizeof(double), PYSHAP_FLOAT64};
  int status = PYSHAP_OK;
  while (calls-- > 0) status |= pyshap_explain(explainer, &x, NULL, out, n * columns, NULL);
  return status;
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Return the loop, and through it the C library, which pyshap has loaded."""
    path = tmp_path_factory.mktemp("c") / "loop.so"
    compile_ = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", f"-I{pyshap.get_include()}"]
    link = [f"-L{pyshap.get_library_dir()}", "-lpyshap", "-o", path]
    subprocess.run(compile_ + link, input=LOOP, text=True, check=True)
    return ctypes.CDLL(path)


@pytest.fixture
def saved(tmp_path):
    import_model(HEART_MODEL).export(tmp_path / "heart.psf")
    return bytes(tmp_path / "heart.psf")


@pytest.fixture(params=[1, 10_000], ids="{} rows".format)
def rows(request, benchmark):
    benchmark.group = f"{CALLS} calls of {request.param} rows"
    return np.resize(load_heart().X, (request.param, 13))


def test_from_c(benchmark, library, saved, rows):
    forest, explainer, out = ctypes.c_void_p(), ctypes.c_void_p(), np.empty_like(rows)
    assert library.pyshap_forest_load(saved, ctypes.byref(forest)) == 0
    assert library.pyshap_explainer_create(forest, None, None, ctypes.byref(explainer)) == 0
    status = benchmark(
        library.explain_often, explainer, rows.ctypes, *rows.shape, out.ctypes, CALLS
    )
    library.pyshap_explainer_free(explainer)
    library.pyshap_forest_free(forest)
    assert status == 0
    assert out.tobytes() == pyshap.TreeExplainer(HEART_MODEL).shap_values(rows).tobytes()


def test_from_python(benchmark, rows):
    explainer = pyshap.TreeExplainer(HEART_MODEL, n_jobs=1)

    @benchmark
    def explain_often():
        for _ in range(CALLS):
            explainer.shap_values(rows)


@pytest.mark.parametrize("copies", [1, 1000])
def test_load(benchmark, library, tmp_path, copies):
    heart = import_model(HEART_MODEL)
    names = (
        "left right column threshold split_flags cover value category_set tree_output tree_round"
    )
    arrays = {name: np.concatenate([getattr(heart, name)] * copies) for name in names.split()}
    starts = np.cumsum([0, *np.tile(np.diff(heart.tree_start), copies)])
    heart.replace(tree_start=starts, **arrays).export(path := tmp_path / "copies.psf")
    forest = ctypes.c_void_p()

    @benchmark
    def load():
        assert library.pyshap_forest_load(bytes(path), ctypes.byref(forest)) == 0
        library.pyshap_forest_free(forest)
