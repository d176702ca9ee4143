"""Each engine under each instruction set, against enumeration."""

import functools
import math

import numpy as np
import oracle
import pytest
from random_forests import random_forest, random_rows

from pyshap import _core
from pyshap._forest import Forest

every_engine = pytest.mark.parametrize("engine", ["auto", "tables", "walk"])
every_set = pytest.mark.parametrize("instruction_set", _core.instruction_sets())

FORESTS = {
    "plain": {},
    "repeated players": {"columns": 2, "depth": 8},
    "stumps and single leaves": {"depth": 1, "trees": 12},
    "depth 60": {"shape": "chain", "depth": 60, "columns": 8, "trees": 2},
    "oblivious": {"shape": "oblivious", "depth": 5, "trees": 3},
    "oblivious, deep": {"shape": "oblivious", "depth": 9, "trees": 2, "columns": 7, "width": 2},
    "a tree per output": {"outputs": 3, "trees": 7},
    "vector leaves": {"width": 2, "outputs": 3},
}


def explain(forest, X, quantity="values", background=None, weights=None, players=None, **options):
    players = np.arange(forest.n_columns) if players is None else np.asarray(players)
    p, threads = players.max() + 1, options.get("threads", 1)
    native = _core.NativeExplainer(
        forest.native, players.astype(np.int32), p, background, weights, **options
    )
    axes = (p, p) if quantity == "interactions" else (p,)
    values = np.full((len(X), *axes, forest.n_outputs), np.nan)
    native.explain(X, values.reshape(-1), quantity, True, _core.Call(threads))
    expected = np.empty(forest.n_outputs)
    native.expected(expected)
    return values, expected


def assert_close(got, want):
    assert np.abs(want).max() > 0.01
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-10)


@functools.cache
def solved(name, marginal, seed):
    rng = np.random.default_rng([seed, list(FORESTS).index(name)])
    forest = random_forest(rng, **FORESTS[name])
    X = random_rows(rng, 11, forest.n_columns)
    game = {"players": np.arange(forest.n_columns)}
    if seed == 1 and forest.n_columns > 2:
        game["players"] = rng.permutation(game["players"] // 2)
    if marginal:
        game["background"] = random_rows(rng, 9, forest.n_columns)
        game["weights"] = rng.random(9) * (np.arange(9) > 0) if seed else None
        v = oracle.marginal_game(functools.partial(oracle.predict, forest), X, **game)
    else:
        v = oracle.path_dependent_game(forest, X, **game)
    want = {"values": oracle.shapley(v), "interactions": oracle.interactions(v)}
    return forest, X, game, want, v[0, 0]


@every_set
@every_engine
@pytest.mark.parametrize("marginal", [False, True])
@pytest.mark.parametrize("name", FORESTS)
def test_equals_enumeration(name, marginal, engine, instruction_set):
    for seed in range(3):
        forest, X, game, wanted, base = solved(name, marginal, seed)
        # One row, a narrow tile, and whole tiles with a ragged last one take different code.
        for rows in (1, 2, 7, 150):
            pick = np.arange(rows) % len(X)
            for quantity, want in wanted.items():
                got, expected = explain(
                    forest,
                    X[pick],
                    quantity,
                    engine=engine,
                    instruction_set=instruction_set,
                    **game,
                )
                np.testing.assert_allclose(got, want[pick], rtol=0, atol=1e-10)
                assert_close(expected, base)
        assert np.abs(wanted["values"]).max() > 0.01


@every_set
@every_engine
def test_background_of_several_tiles(engine, instruction_set):
    rng = np.random.default_rng(0)
    forest = random_forest(rng, columns=4)
    X, background, weights = random_rows(rng, 5, 4), random_rows(rng, 300, 4), rng.random(300)
    v = oracle.marginal_game(functools.partial(oracle.predict, forest), X, background, weights)
    options = {"engine": engine, "instruction_set": instruction_set}
    got, _ = explain(forest, X, "interactions", background, weights, **options)
    assert_close(got, oracle.interactions(v))


@every_set
@pytest.mark.parametrize("rows", [1, 5, 200])
def test_thresholds_between_floats_route_every_double(rows, instruction_set):
    rng = np.random.default_rng(6)
    forest = random_forest(rng, columns=4, trees=12)
    low = forest.threshold.astype(np.float32)
    middle = (low.astype(float) + np.nextafter(low, np.float32(np.inf))) / 2
    last = np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))
    forest, X = forest.replace(threshold=last), random_rows(rng, 209, 4)
    beside = [
        last,
        np.nextafter(last, np.inf),
        np.nextafter(last, -np.inf),
        [1e300, -1e300, np.nan],
    ]
    X[:, 1:] = rng.choice(np.concatenate(beside), (209, 3))
    with np.errstate(over="ignore"):
        v = oracle.marginal_game(functools.partial(oracle.predict, forest), X[:rows], X[200:])
    got, _ = explain(forest, X[:rows], background=X[200:], instruction_set=instruction_set)
    assert_close(got, oracle.shapley(v))


def conjunction(size):
    """One path over `size` columns: 1 if they are all positive."""
    splits = np.arange(size) * 2
    left, right, column = np.full((3, 2 * size + 1), -1)
    left[splits], right[splits], column[splits] = splits + 1, splits + 2, np.arange(size)
    cover = np.ones(2 * size + 1)
    cover[splits + 2] = 99
    value = np.eye(2 * size + 1)[-1]
    arrays = {"left": left, "right": right, "column": column, "threshold": 0 * value}
    return Forest(n_columns=size, cover=cover, value=value, **arrays)


@every_set
@pytest.mark.parametrize("size", [13, 17, 70, 300])
def test_long_paths_of_distinct_players_match_the_closed_form(size, instruction_set):
    forest, x = conjunction(size), np.ones((1, size))
    for rows in (1, 9):
        got, _ = explain(forest, x.repeat(rows, axis=0), instruction_set=instruction_set)
        np.testing.assert_allclose(got, (1 - 0.99**size) / size, rtol=1e-11)

    # The row fails the first 3 columns, and the background row the last 5.
    background = x.copy()
    x[0, :3] = background[0, -5:] = -1
    want = np.zeros(size)
    want[:3], want[-5:] = -1 / (3 * math.comb(8, 3)), 1 / (5 * math.comb(8, 3))
    got, _ = explain(forest, x, "interactions", background, instruction_set=instruction_set)
    np.testing.assert_allclose(got[0, ..., 0].sum(axis=1), want, atol=1e-15)
    np.testing.assert_allclose(got[0, 0, -1], -0.5 / (7 * math.comb(6, 2)))


@every_set
def test_a_pair_that_differs_in_hundreds_of_players(instruction_set):
    x, background = np.ones((2, 9, 300))
    x[:, :2] = background[:, 2:] = -1
    got, _ = explain(conjunction(300), x, background=background, instruction_set=instruction_set)
    want = np.r_[[-1 / 2] * 2, [1 / 298] * 298] / math.comb(300, 2)
    np.testing.assert_allclose(got[0, :, 0], want, rtol=1e-11)


@every_set
@pytest.mark.parametrize("marginal", [False, True])
@pytest.mark.parametrize("quantity", ["values", "interactions"])
def test_the_widest_tables_agree_with_the_walks(quantity, marginal, instruction_set):
    rng = np.random.default_rng(1)
    forest = random_forest(rng, columns=80, trees=1, depth=16, shape="chain")
    X = random_rows(rng, 20, 80)
    game = {"background": random_rows(rng, 40, 80) if marginal else None}
    got, want = (
        explain(forest, X, quantity, engine=engine, instruction_set=instruction_set, **game)[0]
        for engine in ("tables", "walk")
    )
    assert_close(got, want)


@every_engine
def test_class_shares_are_all_explained(engine):
    rng = np.random.default_rng(2)
    forest = random_forest(rng, width=3)
    forest = forest.replace(value=rng.dirichlet([0.3] * 3, len(forest.left)))
    X = random_rows(rng, 9, 6)
    got, _ = explain(forest, X, "interactions", engine=engine)
    assert_close(got, oracle.interactions(oracle.path_dependent_game(forest, X)))


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(3)
    return random_forest(rng, 12, 40, 10), random_rows(rng, 5000, 12), random_rows(rng, 70, 12)


@pytest.mark.parametrize("budget", [0, 200_000, 8_000_000])
@pytest.mark.parametrize("rows", [1, 3, 100, 600, 5000])
@pytest.mark.parametrize("marginal", [False, True])
def test_threads_change_no_bit_and_the_budget_no_digit(large, marginal, rows, budget):
    forest, X, background = large
    game = {"background": background if marginal else None}
    one, three = (
        explain(forest, X[:rows], threads=threads, memory_budget=budget, **game)[0]
        for threads in (1, 3)
    )
    np.testing.assert_array_equal(one, three)
    assert_close(one, explain(forest, X[:rows], engine="walk", memory_budget=10**6, **game)[0])


@every_set
@pytest.mark.parametrize(
    "shape",
    [
        {"columns": 30, "trees": 60, "depth": 12, "outputs": 2},
        {"columns": 40, "trees": 3, "depth": 30, "width": 3, "shape": "chain"},
        {"columns": 20, "trees": 2, "depth": 300, "shape": "chain"},
    ],
)
def test_a_row_alone_gets_what_it_gets_among_others(shape, instruction_set):
    rng = np.random.default_rng(5)
    forest, X = random_forest(rng, **shape), random_rows(rng, 9, shape["columns"])
    alone = [explain(forest, row, instruction_set=instruction_set)[0][0] for row in X[:, None]]
    assert_close(alone, explain(forest, X)[0])


@pytest.mark.parametrize("marginal", [False, True])
def test_rows_that_fit_in_memory_only_in_slabs(large, marginal):
    forest, X, background = large
    game = {"background": background[:9] if marginal else None}
    many = np.tile(X[:1001], (66, 1))[:-1]
    one, three = (
        explain(forest, many, threads=threads, memory_budget=28_000_000, **game)[0]
        for threads in (1, 3)
    )
    np.testing.assert_array_equal(one, three)
    assert_close(one, np.tile(explain(forest, X[:1001], **game)[0], (66, 1, 1))[:-1])


def test_sums_that_need_several_batches():
    rng = np.random.default_rng(4)
    forest = random_forest(rng, columns=400, trees=160, depth=8)
    X = random_rows(rng, 3, 400)
    pairs, _ = explain(forest, X, "interactions")
    assert np.count_nonzero(pairs[0]) > 2 * 16384
    assert_close(pairs.sum(axis=2), explain(forest, X)[0])


def test_an_unknown_instruction_set_is_refused(large):
    with pytest.raises(ValueError, match="cannot run the instruction set 'mmx'"):
        explain(*large[:2], instruction_set="mmx")


def test_the_native_predictor_follows_the_split_form():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        forest, X = random_forest(rng, trees=11, width=2, outputs=4), random_rows(rng, 200, 6)
        assert_close(forest.predict(X), oracle.predict(forest, X))
