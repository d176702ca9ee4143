"""Every container gives the same answers as the plain lists that it was made from."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from pyshap._errors import DimensionError
from pyshap.tables import MISSING, UNSEEN, Table, as_table

CELLS = {
    "size": [1.5, None, np.inf, -2.0],
    "count": [3, 4, None, 2**40 + 1],
    "flag": [True, False, None, True],
    "town": ["b", None, "a", "new"],
    "tier": ["low", "high", "low", None],
}
NUMBERS = np.array([CELLS[name] for name in ("size", "count", "flag")], float).T
TIERS = ["high", "unused", "low"]


def pandas_frame(cells):
    types = {"size": float, "count": "Int64", "flag": "boolean", "tier": pd.CategoricalDtype(TIERS)}
    return pd.DataFrame(cells).astype(types)


CONTAINERS = {
    "pandas": pandas_frame,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas on Arrow": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda cells: pl.DataFrame(cells, schema_overrides={"tier": pl.Enum(TIERS)}),
    "polars categorical": lambda c: pl.DataFrame(c, schema_overrides={"tier": pl.Categorical}),
    "arrow": lambda cells: pa.table({**cells, "tier": pa.array(cells["tier"]).dictionary_encode()}),
    "arrow batch": pa.record_batch,
    "dict of lists": dict,
    "list of dicts": lambda cells: pl.DataFrame(cells).to_dicts(),
}


@pytest.mark.parametrize("repeats", [1, 10])  # short columns take another path
@pytest.mark.parametrize("container", CONTAINERS)
def test_mixed_table(container, repeats):
    table = as_table(CONTAINERS[container]({k: cells * repeats for k, cells in CELLS.items()}))
    assert (table.n_rows, table.n_columns, table.names) == (4 * repeats, 5, tuple(CELLS))
    assert table.kinds[:4] == ("number", "number", "number", "text")
    assert_array_equal(table.columns([0, 1, 2]).numbers(), np.tile(NUMBERS, (repeats, 1)))
    towns, tiers = table.codes(3, ["a", "b"]), table.codes(4, {"low": 7, "high": 5})
    assert towns.tolist() == [1, MISSING, 0, UNSEEN] * repeats
    assert tiers.tolist() == [7, 5, 7, MISSING] * repeats
    assert table.codes(1, [4.0, 2**40 + 1]).tolist() == [UNSEEN, 0, MISSING, 1] * repeats
    want = np.column_stack([np.tile(NUMBERS, (repeats, 1)), towns, tiers])
    assert_array_equal(table.numbers(replace={3: towns, 4: tiers}), want)
    assert table.data[0].tolist() == [1.5, 3, True, "b", "low"]
    with pytest.raises(ValueError, match="Column 'town' must hold numbers, but it holds 'b'"):
        table.numbers()


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("rows", [slice(1, 3), slice(0), [3, 0], [], [True, False, False, True]])
def test_rows(container, rows):
    table = as_table(CONTAINERS[container](CELLS)).rows(rows)
    assert_array_equal(table.columns([2, 0]).numbers(), NUMBERS[rows][:, [2, 0]])
    assert_array_equal(table.codes(3, ["a", "b"]), np.array([1, MISSING, 0, UNSEEN])[rows])
    assert table.data.shape == table.cell_ids().shape == (len(NUMBERS[rows]), 5)


@pytest.mark.parametrize("rows_container", CONTAINERS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_mixing_keeps_the_backgrounds_container_and_types(container, rows_container):
    background = as_table(CONTAINERS[container](CELLS))
    both = background.prepend(as_table(CONTAINERS[rows_container](CELLS)).rows([3, 1, 2]))
    picks = np.random.default_rng(0).integers(0, 7, (30, 5))
    mixed = both.gather(picks)
    assert type(mixed) is type(background.native)
    if background.container == "pandas":
        # Two pandas frames that spell missing cells otherwise need dtypes that keep both.
        if container == rows_container or not rows_container.startswith("pandas"):
            assert mixed.dtypes.equals(background.native.dtypes)
    elif background.container != "record":
        assert mixed.schema == background.native.schema
    for j, cells in enumerate(CELLS.values()):
        got = [None if pd.isna(cell) else cell for cell in as_table(mixed).column(j)]
        assert got == [cells[[3, 1, 2, 0, 1, 2, 3][i]] for i in picks[:, j]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_mixing_widens_only_when_it_must(frame):
    background = as_table(frame({"a": [1, 2], "b": [3, 4], "c": np.float32([1, 2])}))
    both = background.prepend(as_table(np.array([5.0, 0.5, 0.1])))
    assert both.dtypes == (np.int64, np.float64, np.float64)
    assert both.numbers().tolist() == [[5, 0.5, 0.1], [1, 3, 1], [2, 4, 2]]


@pytest.mark.parametrize("container", ["pandas", "polars", "arrow"])
def test_mixing_adds_unseen_levels_after_the_known_ones(container):
    background = as_table(CONTAINERS[container](CELLS))
    row = {**{name: cells[0] for name, cells in CELLS.items()}, "tier": "odd"}
    both = background.prepend(as_table(row))
    assert both.levels(4) == [*background.levels(4), "odd"]
    assert both.column(4)[:3].tolist() == ["odd", "low", "high"]


def test_mixing_keeps_dates_and_repeated_labels():
    when = pd.date_range("2021-01-01", periods=3, tz="Europe/Oslo", unit="ns")
    frame = pd.DataFrame({"a": when, "b": when.tz_localize(None), "c": [1, 2, 3]})
    frame.columns = [7, 7, 0]
    both = as_table(frame[:2]).prepend(as_table(frame.iloc[2]))
    pd.testing.assert_frame_equal(both.gather(np.repeat([[1], [2], [0]], 3, axis=1)), frame)
    assert both.kinds == ("time", "time", "number")


def test_mixing_arrays_never_truncates():
    both = as_table(np.array([[1, 2]])).prepend(as_table([0.5, 1.5]))
    assert both.gather(np.array([[0, 1], [1, 0]])).tolist() == [[0.5, 2], [1, 1.5]]
    assert as_table(np.array([[1]])).prepend(as_table({"a": 2})).dtypes == (np.int64,)
    assert as_table(np.array([[1]])).prepend(as_table({"a": 2.5})).native[0, 0] == 2.5
    assert as_table(np.array([["a"]])).prepend(as_table([1])).native.tolist() == [[1], ["a"]]


@pytest.mark.parametrize(
    "column",
    [
        np.array([1e-300, 0.0, -0.0, np.nan]),
        np.array([2**60, 2**60 + 1]),
        pd.array([2**60, 2**60 + 1, None]),
        pd.Series([1, 1.0, True, "1", None, np.nan, [1]], dtype=object),
        pd.Categorical(["a", "b", None]),
        pl.Series([1.0, np.nan, None]),
        pl.Series([2**60, 2**60 + 1, None]),
        pl.Series([1, 2, None]).cast(pl.Datetime("ns")),
        pa.array([1.0, np.nan, None]),
        pa.array([2**60, 2**60 + 1, None]),
    ],
    ids=lambda column: type(column).__name__,
)
def test_cells_are_compared_exactly(column):
    frame = {"polars": pl.DataFrame, "pyarrow": pa.table}.get(type(column).__module__.split(".")[0])
    table = as_table((frame or pd.DataFrame)({"a": column}))
    ids = table.prepend(table).cell_ids()[:, 0].tolist()
    assert ids[: len(column)] == ids[len(column) :] and len(set(ids)) == len(column)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_are_not_copied(dtype):
    base = np.arange(24, dtype=dtype).reshape(4, 6)
    base.flags.writeable = False
    for array in (base, base.T, base[::-1, ::2]):
        assert as_table(array).align(None, array.shape[1]).numbers() is array
    assert np.shares_memory(as_table(pd.DataFrame(base, copy=False)).numbers(), base)
    assert as_table(base).numbers(replace={1: [9] * 4})[0, :3].tolist() == [0, 9, 2]


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        ("?", "f4"),
        ("i2", "f4"),
        ("f2", "f4"),
        ("i4", "f8"),
        ("u8", "f8"),
        (">f8", "f8"),
        ("O", "f8"),
    ],
)
def test_other_dtypes_become_the_narrowest_exact_float(dtype, expected):
    numbers = as_table(np.eye(2).astype(dtype)).numbers()
    assert numbers.dtype == expected and numbers.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("other", ["float32", "float64", "int64", "uint8", "bool"])
@pytest.mark.parametrize("first", ["float32", "float64"])
def test_a_sliced_arrow_table_in_chunks_is_read_as_its_columns_are(first, other):
    part = pa.table({"a": pa.array([0.1, None, 3], first), "b": pa.array([1, 0, None]).cast(other)})
    table = as_table(pa.concat_tables([part, part])[1:])
    assert_array_equal(table.numbers(), Table.numbers(table), strict=True)


def test_a_dict_of_float_arrays():
    table = as_table({"a": np.array([1.0, np.nan, 2]), "b": np.arange(3.0)})
    assert table.names == ("a", "b")
    assert_array_equal(table.numbers(), [[1, 0], [np.nan, 1], [2, 2]])


def test_a_float32_overflow_is_infinite_and_quiet():
    assert as_table([[1e300]]).numbers(np.float32)[0, 0] == np.inf


def test_masked_cells_are_missing():
    masked = np.ma.array([[1, 2]], mask=[[False, True]])
    assert_array_equal(as_table(masked).numbers(), [[1, np.nan]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_decimals_become_the_nearest_float(frame):
    texts = [f"{k / 1000:.3f}" for k in range(1, 2000)]
    table = as_table(frame({"a": list(map(decimal.Decimal, texts))}))
    assert table.numbers()[:, 0].tolist() == list(map(float, texts))


@pytest.mark.parametrize("cell", [datetime.date(2020, 1, 1), np.datetime64("2020"), 1j, [1, 2]])
def test_what_is_no_number_is_refused(cell):
    with pytest.raises(ValueError, match="Column 'b' must hold numbers"):
        as_table({"a": 1, "b": cell}).numbers()


@pytest.mark.parametrize(
    "row",
    [
        {"a": 1, "b": None},
        {"a": np.float32(1), "b": pd.NA},
        pd.Series({"a": 1, "b": None}),
        pl.Series([1, None]),
        np.array([1, np.nan]),
        np.array([(1, np.nan)], [("a", int), ("b", float)])[0],
        [1, None],
        scipy.sparse.coo_array(np.array([1, np.nan])),
    ],
    ids=lambda row: type(row).__name__,
)
def test_single_row(row):
    table = as_table(row).align(["a", "b"], 2)
    assert table.is_single_row
    assert_array_equal(table.numbers(), [[1, np.nan]])


def test_numbers_in_a_mixed_list_stay_numbers():
    assert as_table([[1, "a"]]).data.tolist() == [[1, "a"]]


def test_the_index_is_kept():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, index=["x", "y"])
    assert list(as_table(frame).align(["b"], 1).rows([1]).index) == ["y"]
    assert as_table(frame.loc["y"]).align(["b"], 1).index == ["y"]


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil"])
def test_sparse(form):
    dense = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, np.nan]])
    table = as_table(scipy.sparse.coo_matrix(dense).asformat(form))
    assert scipy.sparse.issparse(table.data)
    assert_array_equal(np.vstack([part.numbers() for _, part in table.chunks(6)]), dense)
    assert_array_equal(table.numbers(absent=-1), np.where(dense == 0, -1, dense))
    picks = np.array([[1, 0, 2], [0, 0, 3]])
    mixed = table.prepend(table.rows([1])).gather(picks)
    assert_array_equal(mixed.toarray(), np.take_along_axis(dense[[1, 0, 1, 2]], picks, axis=0))


def test_a_stored_zero_is_not_absent_and_repeats_add_up():
    matrix = scipy.sparse.csr_array(([0.0, 1, 2], [0, 1, 1], [0, 3, 3]), shape=(2, 2))
    table = as_table(matrix)
    assert_array_equal(table.numbers(absent=np.nan), [[0, 3], [np.nan, np.nan]])
    assert table.cell_ids()[0, 0] != table.cell_ids()[1, 0]
    assert table.gather(np.array([[0, 1]])).nnz == 1
    assert matrix.nnz == 3


def test_dmatrix():
    import xgboost

    frame = pd.DataFrame({"a": [0, np.nan, 2], "b": pd.Categorical(["x", "y", None], ["y", "x"])})
    table = as_table(xgboost.DMatrix(frame, enable_categorical=True, base_margin=[1, 2, 3]))
    assert table.codes(1, ["x", "y"]).tolist() == [0, 1, MISSING]
    assert table.base_margin.tolist() == [[1], [2], [3]]
    plain = as_table(xgboost.DMatrix(frame[["a"]]))
    assert plain.names == ("a",) and plain.rows([0]).columns([0]).container == "array"
    assert_array_equal(plain.numbers(), [[0], [np.nan], [2]])
    assert as_table(xgboost.DMatrix(scipy.sparse.eye(5000, format="csr"))).container == "sparse"


def test_pool():
    import catboost

    table = as_table(catboost.Pool(pd.DataFrame({"a": [1, np.nan]})))
    assert table.names == ("a",) and as_table(catboost.Pool(np.eye(2))).names is None
    assert_array_equal(table.numbers(), [[1], [np.nan]])
    with pytest.raises(ValueError, match="Pass the frame"):
        as_table(catboost.Pool([["a"]], cat_features=[0]))


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ("rows.csv", TypeError, "Read the file"),
        (None, TypeError, "NoneType"),
        (np.zeros((2, 2, 2)), DimensionError, r"shape \(2, 2, 2\)"),
        ([[1, 2], [3]], DimensionError, "differ in length"),
        ({"a": [1], "b": [1, 2]}, DimensionError, "differ in length"),
        ([{"a": 1}, {"b": 1}], DimensionError, "differ in the keys"),
        (pl.LazyFrame({"a": [1]}), TypeError, "collect"),
    ],
)
def test_what_is_no_table_is_refused(data, error, message):
    with pytest.raises(error, match=message):
        as_table(data)


def test_arrays_and_dicts_import_no_other_library():
    program = (
        "import sys; from pyshap.tables import as_table;"
        "as_table({'a': 1}).numbers(); as_table([[1]]).numbers();"
        "assert not {'pandas', 'polars', 'pyarrow', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
