"""The file that Python writes for C. tests/embed/c tests the reader on damaged files."""

import ctypes
import signal
import struct
import zlib
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn import ensemble, pipeline, preprocessing

import pyshap
from pyshap.importers import import_model

SAMPLE = Path(__file__).with_name("forest_v1.psf")
FILE_ERROR = 7
QUIET = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}


def sample_forest():
    return pyshap.Forest(
        n_columns=2,
        tree_start=[0, 5, 6],
        tree_output=[0, 1],
        left=[1, 3, -1, -1, -1, -1],
        right=[2, 4, -1, -1, -1, -1],
        column=[0, 1, 0, 0, 0, 0],
        threshold=[0.5, 0, 0, 0, 0, 0],
        split_flags=[2, 1, 0, 0, 0, 0],
        category_set=[-1, 0, -1, -1, -1, -1],
        set_start=[0, 2],
        set_words=[1, 2],
        cover=[16, 4, 12, 3, 1, 16],
        value=[0, 0, 4, 1, 2, 8],
        base=[10, 20],
        marker_low=-9,
        marker_high=-8,
        code_flags=1,
        link="softmax",
        link_scale=0.5,
    )


class Matrix(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("shape", ctypes.c_size_t * 2),
        ("strides", ctypes.c_ssize_t * 2),
        ("dtype", ctypes.c_int32),
    )


@pytest.fixture(scope="module")
def library():
    (path,) = Path(pyshap.get_library_dir()).glob("libpyshap.*")
    loaded = ctypes.CDLL(str(path))
    loaded.pyshap_last_error.restype = ctypes.c_char_p
    return loaded


@pytest.fixture
def load(library):
    handle = ctypes.c_void_p()

    def load(path):
        assert library.pyshap_forest_load(bytes(path), ctypes.byref(handle)) == 0
        return handle

    yield load
    library.pyshap_forest_free(handle)


def predict_response(library, handle, rows):
    matrix = Matrix(rows.ctypes.data, rows.shape, rows.strides, 0)
    out = np.empty(len(rows))
    arguments = ctypes.byref(matrix), 1, out.ctypes, ctypes.c_size_t(out.size), None
    if library.pyshap_forest_predict(handle, *arguments) != 0:
        raise ValueError(library.pyshap_last_error().decode())
    return out


def test_the_layout_is_the_documented_one(tmp_path):
    body = b"".join(
        [
            struct.pack("<6I iI 3d", 2, 6, 2, 2, 1, 1, 2, 1, 0.5, -9, -8),
            struct.pack("<2d 2q 2I", 10, 20, 0, 2, 1, 2),
            struct.pack("<I BIdd BIId", 0, 2, 0, 0.5, 0.25, 1 + 4, 1, 0, 0.75),
            struct.pack("<Bd Bd Bd", 128, 1, 128, 2, 128, 4),
            struct.pack("<I Bd", 1, 128, 8),
        ]
    )
    content = b"\x89PSF\r\n\x1a\n" + struct.pack("<IQ", 1, len(body) + 24) + body
    content += struct.pack("<I", zlib.crc32(content))
    sample_forest().export(tmp_path / "new.psf")
    assert (tmp_path / "new.psf").read_bytes() == content == SAMPLE.read_bytes()


def frame():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=400)})
    X["town"] = pd.Categorical(rng.choice(["b", "c", "a"], 400), ["c", "a", "b"])
    X["floor"] = pd.Categorical(rng.choice([7, 3, 5], 400))
    return X, X["size"] + 2 * (X["town"] == "a") + (X["floor"] == 5)


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(n_estimators=9, n_jobs=1, verbose=-1),
        xgboost.XGBRegressor(n_estimators=9, n_jobs=1, enable_categorical=True),
        ensemble.HistGradientBoostingRegressor(max_iter=9, categorical_features="from_dtype"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_levels_given_as_positions_give_the_models_prediction(model, library, load, tmp_path):
    X, y = frame()
    forest = import_model(model.fit(X, y))
    forest.export(tmp_path / "model.psf")
    rows = X[list(forest.inputs.names)].astype(object)
    for column, levels in forest.inputs.levels.items():
        rows.iloc[:, column] = [levels.index(cell) for cell in rows.iloc[:, column]]
    found = predict_response(library, load(tmp_path / "model.psf"), rows.to_numpy(float))
    assert_allclose(found, model.predict(X), atol=1e-5)


def test_computed_columns_are_refused(tmp_path):
    X, y = frame()
    scaled = pipeline.make_pipeline(
        preprocessing.StandardScaler(), ensemble.RandomForestRegressor(2, max_depth=2)
    )
    hashed = catboost.CatBoostRegressor(3, cat_features=["town", "floor"], **QUIET)
    for model in (scaled.fit(X[["size"]], y), hashed.fit(X, y)):
        with pytest.raises(pyshap.InvalidModelError, match="computed from the table"):
            import_model(model).export(tmp_path / "model.psf")
    assert not list(tmp_path.iterdir())
    import_model(catboost.CatBoostRegressor(3, **QUIET).fit(X[["size"]], y)).export(tmp_path / "m")


def test_a_model_without_a_link_has_no_response_in_c(library, load, tmp_path):
    sample_forest().replace(link=None, tree_output=[0, 0], base=[0]).export(tmp_path / "model.psf")
    with pytest.raises(ValueError, match="no known function"):
        predict_response(library, load(tmp_path / "model.psf"), np.zeros((1, 2)))


def test_python_says_what_the_file_is_for():
    with pytest.raises(pyshap.InvalidModelError, match="exported for C"):
        pyshap.TreeExplainer(SAMPLE)


def test_c_writes_through_a_link_and_keeps_the_mode(library, load, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    assert library.pyshap_forest_save(load(SAMPLE), bytes(link)) == 0
    assert link.is_symlink()
    assert target.read_bytes() == SAMPLE.read_bytes()
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_failed_write_in_c_keeps_the_old_file(library, load, tmp_path):
    resource = pytest.importorskip("resource")
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    old, handle = tmp_path / "model.psf", load(SAMPLE)
    old.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        status = library.pyshap_forest_save(handle, bytes(old))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == FILE_ERROR
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_bytes() == b"old"
