import datetime
import decimal
import io
import json
import os
import pickle
import uuid
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from pyshap import _archive


def saved(fields, kind="sample", version=1):
    stream = io.BytesIO()
    _archive.write(stream, kind, version, fields)
    return stream.getvalue()


def loaded(content):
    return _archive.read(io.BytesIO(content), "sample", 1)[1]


def round_trip(item):
    return loaded(saved({"item": item}))["item"]


SCALARS = [
    *(None, True, 1, 2**80, 1.0, 0.1, float("inf"), float("nan"), "", "\u5e74\u9f62 $\0", b"\0a"),
    *(np.float32(0.1), np.int8(3), np.bool_(True), np.str_("x"), np.str_("")),
    *(np.datetime64("2020-01-01", "ns"), datetime.date(2020, 1, 2), datetime.time(1, 2)),
    datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.UTC),
    *(datetime.timedelta(-1, 2, 3), decimal.Decimal("1.10"), uuid.UUID(int=5), (1, ("a", None))),
    *(pd.NA, pd.NaT, pd.Timestamp("2020-01-01 00:00:00.000000001", tz="Europe/Paris")),
    *(pd.Timedelta("1h"), pd.Period("2020Q1"), pd.Interval(0, 2.5)),
]


def test_values_keep_their_types():
    nested = {"list": SCALARS, 3: range(1, 9, 2), ("type",): {"type": "array"}}
    assert repr(round_trip(nested)) == repr(nested)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24.0).reshape(2, 3, 4).transpose(1, 0, 2)[::2],
        np.zeros((0, 3), np.float32),
        np.array(5),
        np.array(["a", "bc"]),
        np.fromiter(SCALARS, object),
        np.array([[1, 1.5, "a", True, 2**63 + 1, 2**70], [2, 1.0, None, False, -1, 1]], object),
        np.empty((0, 2), object),
    ],
)
def test_arrays(array):
    got = round_trip(array)
    assert (got.dtype, got.shape, repr(got.tolist())) == (
        array.dtype,
        array.shape,
        repr(array.tolist()),
    )


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(4, 10, 2, name="id"),
        pd.Index(["a", "a", None]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["shop", None]),
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.CategoricalIndex(["x", "y", "x"]),
    ],
)
def test_pandas_frames(index):
    frame = pd.DataFrame(
        {
            "level": pd.Categorical(["b", None, "a"], ["b", "unused", "a"], ordered=True),
            "bins": pd.cut([1, 5, 9], [0, 4, 10]),
            "count": pd.array([1, None, 2**60], "Int64"),
            "text": ["a", None, "c"],
            "objects": pd.Series(["a", "b", None], dtype=object),
            "zoned": pd.date_range("2020-03-28", periods=3, tz="Europe/Paris"),
            "arrow": pd.array([1.5, None, 2], "float64[pyarrow]"),
            7: np.float32([1, np.nan, 3]),
        }
    ).set_axis(index)
    pd.testing.assert_frame_equal(round_trip(frame), frame, check_exact=True)
    pd.testing.assert_series_equal(round_trip(frame["level"]), frame["level"])


def test_other_tables():
    frame = pl.DataFrame({"a": [1, None], "b": pl.Series(["y", "x"], dtype=pl.Enum(["y", "x"]))})
    got = round_trip(frame)
    assert got.equals(frame) and got.schema == frame.schema
    table = pa.table({"a": [1.5, None], "b": ["x", "y"]})
    assert round_trip(table).equals(table)
    sparse = scipy.sparse.csr_matrix([[0, 2.0], [1, 0]])
    assert type(round_trip(sparse)) is type(sparse)
    assert round_trip(sparse).toarray().tolist() == [[0, 2], [1, 0]]


def test_no_damage_goes_unnoticed():
    content = saved({"a": np.arange(6.0), "b": "text"})
    for length in range(0, len(content), 7):
        with pytest.raises(ValueError, match=r"damaged|not a file that pyshap saved"):
            loaded(content[:length])
    refused = 0
    for position in range(len(content)):
        changed = bytearray(content)
        changed[position] ^= 0x11
        try:
            fields = loaded(bytes(changed))
        except ValueError:
            refused += 1
        else:  # a byte that zip does not use, such as a date
            assert fields["a"].tolist() == [0, 1, 2, 3, 4, 5] and fields["b"] == "text"
    assert refused > len(content) / 2


def test_other_files_are_named():
    with pytest.raises(ValueError, match="newer release"):
        loaded(saved({}, version=2))
    with pytest.raises(ValueError, match="holds a saved tree explainer"):
        loaded(saved({}, kind="tree explainer", version=9))
    with pytest.raises(ValueError, match="looks like a pickle"):
        loaded(pickle.dumps([1]))
    with pytest.raises(ValueError, match=r"seek\(0\)"):
        loaded(b"")
    with pytest.raises(ValueError, match="several saved objects"):
        loaded(saved({"a": 1}) + saved({"a": 2}))
    with pytest.raises(TypeError, match="'wb'"):
        _archive.write(io.StringIO(), "sample", 1, {})
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("pyshap.json", json.dumps({"container": 2}))
    with pytest.raises(ValueError, match="newer release"):
        loaded(stream.getvalue())


def test_streams_with_a_prefix_and_pipes():
    stream = io.BytesIO(b"header")
    stream.seek(6)
    _archive.write(stream, "sample", 1, {"a": 1})
    stream.seek(6)
    assert _archive.read(stream, "sample", 1) == (1, {"a": 1})
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        _archive.write(pipe, "sample", 1, {"a": np.ones(2)})
    with open(reading, "rb") as pipe:
        assert _archive.read(pipe, "sample", 1)[1]["a"].tolist() == [1, 1]


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "kept"
    _archive.write(path, "sample", 1, {"a": 1})
    with pytest.raises(TypeError, match="Cannot save b: a object"):
        _archive.write(path, "sample", 1, {"b": object()})

    def interrupted(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(np.lib.format, "write_array", interrupted)
    with pytest.raises(KeyboardInterrupt):
        _archive.write(path, "sample", 1, {"a": np.ones(3)})
    assert _archive.read(path, "sample", 1) == (1, {"a": 1})
    assert os.listdir(tmp_path) == ["kept"]
    with pytest.raises(FileNotFoundError, match="nowhere/file"):
        _archive.write(tmp_path / "nowhere/file", "sample", 1, {})


def test_saving_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    path.touch(mode=0o600)
    link.symlink_to(path)
    _archive.write(link, "sample", 1, {"a": 1})
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert path.read_bytes() == saved({"a": 1})
