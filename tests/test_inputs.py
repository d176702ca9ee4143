import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from pyshap._errors import DimensionError
from pyshap._inputs import CodedInputs, HashedInputs, Inputs, StackedInputs
from pyshap._inputs._statistics import Statistics
from pyshap._lookup import ABOVE, ABOVE_OR_NAN, EQUAL, LEVEL, MULTIPLIER

RULES = {"names": ["dose", "site"], "levels": {1: ["west", "east"]}}
KINDS = [Inputs(2, **RULES), CodedInputs(2, **RULES)]
COLUMNS = {"site": ["east", None, "north", "west"] * 5, "extra": [0] * 20, "dose": [0.1, None] * 10}
WANTED = np.array([[0.1, 1], [np.nan, np.nan], [0.1, np.nan], [np.nan, 0]] * 5)


@pytest.mark.parametrize("inputs", KINDS)
@pytest.mark.parametrize(
    "container",
    [
        dict,
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).astype({"site": "category", "dose": "Float64"}),
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns).cast({"site": pl.Categorical}),
        pa.table,
    ],
)
@pytest.mark.parametrize("rows", [0, 1, 3, 20])
def test_every_container_gives_the_same_columns(inputs, container, rows):
    table = inputs.align(container(COLUMNS)).rows(slice(rows))
    np.testing.assert_array_equal(inputs.encode(table), WANTED[:rows])


@pytest.mark.parametrize(
    "inputs", [Inputs(2), CodedInputs(2, **RULES), HashedInputs(2, one_hot={})]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_are_not_copied(inputs, dtype):
    X = np.zeros((6, 4), dtype)[::2, ::2]
    assert inputs.encode(X) is X


def test_the_users_array_is_left_alone():
    X = np.array([[1.0, 7.0]])
    assert Inputs(2, levels={1: [5, 7]}).encode(X).tolist() == [[1, 1]]
    assert X.tolist() == [[1, 7]]


def test_a_number_stands_for_the_one_level_that_spells_it():
    inputs = CodedInputs(1, names=["id"], levels={0: ["07", "7", "8", str(2**53), str(2**53 + 1)]})
    assert inputs.encode(pd.DataFrame({"id": [8, 2**53 + 1, 2**53]})).tolist() == [[2], [4], [3]]
    with pytest.raises(ValueError, match="number 7, which several of its levels spell"):
        inputs.encode({"id": 7})


def test_absent_entries():
    X = scipy.sparse.csr_matrix(([0.0], [1], [0, 1]), shape=(1, 2))
    np.testing.assert_array_equal(Inputs(2).encode(X), [[0, 0]])
    np.testing.assert_array_equal(Inputs(2, absent_is_missing=True).encode(X), [[np.nan, 0]])


def test_wrong_columns_are_refused():
    with pytest.raises(DimensionError, match="3 columns"):
        KINDS[0].encode(np.zeros((1, 3)))
    with pytest.raises(DimensionError, match="'site'"):
        KINDS[0].encode({"dose": 1, "place": "east"})
    with pytest.raises(ValueError, match="'dose' must hold numbers"):
        KINDS[0].encode({"dose": "high", "site": "east"})


def test_stacked_columns_know_their_inputs():
    stacked = StackedInputs(2, parts=[Inputs(2, levels={1: [5, 7]}), Inputs(2)])
    assert stacked.encode([1.0, 7.0]).tolist() == [[1, 1, 1, 7]]
    assert stacked.column_input.tolist() == stacked.number_input.tolist() == [0, 1, 0, 1]


def test_levels_that_json_cannot_hold_are_not_saved_as_something_else():
    with pytest.raises(TypeError, match="only pickle"):
        Inputs(1, levels={0: [datetime.date(2020, 1, 1)]}).to_state()


def key_of(row, table):
    """Hash a row's levels 0 and 1, its number 2 against a border, and level 0 against a hash."""
    elements, key = [row[0], row[1], row[2] > 0.5, not row[2] <= 0.5, row[0] == -3], 0
    for element in table:
        key = MULTIPLIER * (key + MULTIPLIER * int(elements[element])) % 2**64
    return key


@pytest.fixture
def counted():
    """Return rows, and the arguments of statistics that know the keys of the first 300."""
    rng = np.random.default_rng(0)
    rows = np.column_stack([*rng.integers(-20, 20, (2, 1100)), rng.choice([0.5, 1, np.nan], 1100)])
    tables = [[0], [1, 0], [1, 2], [0, 1, 3, 4]]
    keys = [list({key_of(row, table) for row in rows[:300]}) for table in tables]
    columns, n_keys = [3, 0, 1, 3, 2], np.array([len(own) for own in keys])
    tests = [(ABOVE, 2, 0.5), (ABOVE_OR_NAN, 2, 0.5), (EQUAL, 0, -3)]
    return rows, {
        "elements": [(LEVEL, 0, 0), (LEVEL, 1, 0), *tests],
        "table_elements": tables,
        "keys": [key for own in keys for key in own],
        "n_keys": n_keys,
        "column_table": columns,
        "values": np.arange((n_keys[columns] + 1).sum()),
    }


def test_statistics_equal_a_search_key_by_key(counted):
    rows, given = counted
    out, keys, first = np.empty((5, len(rows)), np.float32), iter(given["keys"]), 0
    Statistics(**given).fill(rows, out)
    places = [{next(keys): place for place in range(size)} for size in given["n_keys"]]
    for values, table in zip(out, given["column_table"], strict=True):
        own, parts = places[table], given["table_elements"][table]
        assert values.tolist() == [first + own.get(key_of(row, parts), len(own)) for row in rows]
        first += len(own) + 1


@pytest.mark.parametrize(
    "damage",
    [
        {"elements": [(LEVEL, -1, 0)] * 5},
        {"table_elements": [[0], [1], [2], [5]]},
        {"table_elements": [[0], [1], [2], []]},
        {"column_table": [-1, 0, 1, 3, 2]},
        {"keys": [1]},
        {"values": [1]},
    ],
)
def test_damaged_statistics_are_refused(counted, damage):
    with pytest.raises(ValueError, match="wrong sizes"):
        Statistics(**counted[1] | damage)


def test_pickles_of_earlier_releases_get_todays_private_attributes(counted):
    def unpickled(made, **private):
        public = {name: own for name, own in vars(made).items() if name[0] != "_"}
        public.pop("code_spans", None)
        twin = object.__new__(type(made))
        twin.__setstate__(public | private)
        return pickle.loads(pickle.dumps(twin))

    inputs = CodedInputs(2, level_lists=[["west", "east"]], **RULES)
    np.testing.assert_array_equal(unpickled(inputs, _codes={1: {}}).encode(COLUMNS), WANTED)

    rows, given = counted
    wanted, got = np.zeros((2, 5, len(rows)), np.float32)
    Statistics(**given).fill(rows, wanted)
    unpickled(Statistics(**given), _salt=0).fill(rows, got)
    np.testing.assert_array_equal(got, wanted)
