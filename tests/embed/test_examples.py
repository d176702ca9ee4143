"""The examples of docs/examples, built against whichever pyshap is installed."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyshap
from pyshap.demo import HEART_MODEL, load_heart
from pyshap.importers import import_model

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def serve_row(tmp_path_factory):
    build = tmp_path_factory.mktemp("serve_row")
    cmake = sys.executable, "-m", "cmake"
    run(*cmake, "-S", EXAMPLES / "serve_row", "-B", build, f"-Dpyshap_DIR={pyshap.get_cmake_dir()}")
    run(*cmake, "--build", build)
    return build / "serve_row"


@pytest.mark.parametrize("classes", [2, 3])
def test_c_gives_pythons_values_bit_for_bit(serve_row, classes, tmp_path):
    X = load_heart().X
    model = HEART_MODEL
    if classes == 3:
        model = lightgbm.LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1)
        model.fit(X, np.digitize(X[:, 0] + X[:, 3] / 4, [82, 92]))
    X[::7, 2:5] = np.nan
    import_model(model).export(tmp_path / "model.psf")
    rows = "\n".join(" ".join(map(repr, row)) for row in X.tolist())
    found = np.loadtxt(run(serve_row, tmp_path / "model.psf", input=rows).splitlines())

    explainer = pyshap.TreeExplainer(model)
    base = np.ravel(explainer.expected_value)
    wanted = [np.append(base, explainer.shap_values(row[None])) for row in X]
    assert found.tobytes() == np.array(wanted).tobytes()
    assert_allclose(found[:, len(base) :].ravel(), explainer.shap_values(X).ravel(), atol=1e-13)


def test_the_c_program_reports_a_wrong_file(serve_row):
    done = subprocess.run([serve_row, HEART_MODEL], capture_output=True, text=True, input="")
    assert (done.returncode, done.stdout) == (1, "")
    assert "no saved forest" in done.stderr


USE_EXTENSION = """
from concurrent.futures import ThreadPoolExecutor
from main_reason import MainReason
import numpy as np

with ThreadPoolExecutor(3) as pool:
    parts = pool.map(MainReason("model.psf"), np.array_split(np.load("X.npy"), 9))
print(*np.concatenate(list(parts)))
try:
    MainReason("model.psf")(np.zeros((1, 2)))
except ValueError as error:
    print(error)
"""


def test_the_cython_extension_builds_and_explains(tmp_path):
    shutil.copytree(EXAMPLES / "cython_extension", tmp_path, dirs_exist_ok=True)
    quickly = os.environ | {"CFLAGS": "-O0 -g0"}
    run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=tmp_path, env=quickly)
    X = load_heart().X
    np.save(tmp_path / "X.npy", X)
    import_model(HEART_MODEL).export(tmp_path / "model.psf")
    columns, error = run(sys.executable, "-c", USE_EXTENSION, cwd=tmp_path).splitlines()
    wanted = np.abs(pyshap.TreeExplainer(HEART_MODEL).shap_values(X)).argmax(axis=1)
    assert_array_equal(np.array(columns.split(), int), wanted)
    assert "has 2 columns" in error


def test_the_tree_library_plugs_in():
    X, y, _ = load_heart()
    model = runpy.run_path(EXAMPLES / "tree_library" / "tiny_trees.py")["TinyBooster"]().fit(X, y)
    explainer = pyshap.Explainer(model)
    assert isinstance(explainer, pyshap.TreeExplainer)
    result = explainer(X)
    assert_allclose(result.base_values + result.values.sum(axis=1), model.predict(X), atol=1e-12)
    assert_allclose(result.base_values, model.predict(X).mean())
    assert np.count_nonzero(result.values.any(axis=0)) > 5


def test_cython_can_name_everything_in_the_header():
    header = (Path(pyshap.get_include()) / "pyshap.h").read_text()
    declarations = Path(pyshap.__file__).with_name("capi.pxd").read_text()
    words = set(re.findall(r"\b[A-Za-z]\w*", re.sub(r"/\*.*?\*/|#.*?\n", "", header, flags=re.S)))
    words |= set(re.findall(r"#define (PYSHAP_\w+) [(\d]", header))
    assert words - set(re.findall(r"\w+", declarations)) == {"PYSHAP_API", "typedef"}
