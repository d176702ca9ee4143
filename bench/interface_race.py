"""One model through every kind of input and every way of calling.

A peer's time is that on a plain array plus that of making the array. The model's own library is
also given each input as it is.
"""

import copy
import ctypes
import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import peers
import polars as pl
import pyarrow as pa
import scipy.sparse
import workloads
from contest import Contest, time_ours
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from timing import best_of
from tree_race import XGB

import pyshap

ROWS = (1, 10_000)
NAMES = [f"x{column}" for column in range(30)]
# All that a peer's script does apart from explaining: start, load the model, read and write.
SCRIPT = """
import sys, polars, xgboost
xgboost.Booster(model_file=sys.argv[1])
polars.DataFrame(polars.read_csv(sys.argv[2]).to_numpy()).write_csv(sys.argv[3])
"""


class Form(NamedTuple):
    make: Callable  # from an array
    to_array: Callable = np.asarray


def _frame(X):
    return pd.DataFrame(X, columns=NAMES)


def _columns(X):
    return dict(zip(NAMES, X.T.copy(), strict=True))


ARRAYS = {
    "C-ordered array": Form(np.ascontiguousarray),
    "Fortran-ordered array": Form(np.asfortranarray),
    "float32 array": Form(np.float32),
    "CSR matrix": Form(scipy.sparse.csr_matrix, scipy.sparse.csr_matrix.toarray),
    "CSC matrix": Form(scipy.sparse.csc_matrix, scipy.sparse.csc_matrix.toarray),
}
NAMED = {
    "pandas": Form(_frame, pd.DataFrame.to_numpy),
    "polars": Form(lambda X: pl.DataFrame(_columns(X)), pl.DataFrame.to_numpy),
    "Arrow": Form(
        lambda X: pa.table(_columns(X)), lambda X: X.to_batches()[0].to_tensor().to_numpy()
    ),
    "dict": Form(
        lambda X: _columns(X) if len(X) > 1 else dict(zip(NAMES, X[0].tolist(), strict=True)),
        lambda X: np.array([X[name] for name in NAMES]).T,
    ),
}


def _first(count, make=np.asarray):
    return make(workloads.table("dense30")[0][:count])


@functools.cache
def _named_model():
    model = copy.deepcopy(workloads.model(XGB))
    model.get_booster().feature_names = NAMES
    return model


@functools.cache
def _on_an_array(rows, cap):
    """Return the outcome of each peer."""
    model = workloads.model(XGB)
    contest = Contest("", rows, 1, *time_ours(peers.runner(peers.ours, model), _first, rows, 0))
    return {
        name: contest.enter(name, peers.runner(peer.build, model), _first, peer.flat, cap)
        for name, peer in peers.PEERS.items()
    }


def _contest(name, rows, cap, ours, conversion):
    contest = Contest(f"{name} | {rows:,}", rows, 1, *ours)
    for peer, outcome in _on_an_array(rows, cap).items():
        if not isinstance(outcome, str):
            contest.record(peer, (outcome[0] + conversion, outcome[1]))
    return contest


def _in_python(name, model, form, rows, cap):
    first = functools.partial(_first, make=form.make)
    ours = time_ours(peers.runner(peers.ours, model), first, rows, 0.2)
    conversion = best_of(functools.partial(form.to_array, first(rows)), 0.02)[0]
    contest = _contest(name, rows, cap, ours, conversion)
    own = peers.runner(peers.PEERS["own library"].build, model)
    contest.enter("own library, directly", own, first, True, cap)
    return contest.result


def containers(rows, cap):
    for model, forms in ((workloads.model(XGB), ARRAYS), (_named_model(), NAMED)):
        for name, form in forms.items():
            yield _in_python(name, model, form, rows, cap)


def pipeline(rows, cap):
    imputer = SimpleImputer().fit(_first(100, _frame))
    steps = make_pipeline(imputer, workloads.model(XGB))
    yield _in_python("pandas into a pipeline", steps, Form(_frame, imputer.transform), rows, cap)


class _Matrix(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("shape", ctypes.c_size_t * 2),
        ("strides", ctypes.c_ssize_t * 2),
        ("dtype", ctypes.c_int32),
    )


def c_call(rows, cap):
    library = ctypes.CDLL(Path(pyshap.get_library_dir(), "libpyshap.so"))
    X, out = _first(rows), np.empty((rows, len(NAMES)))
    matrix = ctypes.byref(_Matrix(X.ctypes.data, X.shape, X.strides, 0))
    target = ctypes.c_void_p(out.ctypes.data), ctypes.c_size_t(out.size)
    forest, explainer = ctypes.c_void_p(), ctypes.c_void_p()

    def explain(matrix):
        assert library.pyshap_explain(explainer, matrix, None, *target, None) == 0
        return out

    def free():
        library.pyshap_explainer_free(explainer)
        library.pyshap_forest_free(forest)

    def build():
        free()
        assert library.pyshap_forest_load(bytes(path), ctypes.byref(forest)) == 0
        assert library.pyshap_explainer_create(forest, None, None, ctypes.byref(explainer)) == 0
        return explain

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.psf")
        pyshap.importers.import_model(workloads.model(XGB)).export(path)
        ours = time_ours(build, lambda count: matrix, rows, 0.2)
    free()
    yield _contest("C call", rows, cap, ours, 0).result


def command_line(rows, cap):
    def seconds(*arguments):
        command = [sys.executable, *arguments]
        return best_of(lambda: subprocess.run(command, check=True, capture_output=True), 0, 2)[0]

    with tempfile.TemporaryDirectory() as folder:
        model, data, output = (Path(folder, name) for name in ("model.ubj", "in.csv", "out.csv"))
        _named_model().get_booster().save_model(model)
        _first(rows, _frame).to_csv(data, index=False)
        conversion = seconds("-c", SCRIPT, model, data, output)
        ours = seconds("-m", "pyshap", "explain", model, data, "-o", output, "--jobs", "1")
        values = pd.read_csv(output, nrows=2)[[f"shap_{name}" for name in NAMES]].to_numpy()
    yield _contest("command line, CSV to CSV", rows, cap, (ours, values), conversion).result


CHECKS = [containers, pipeline, c_call, command_line]
