import json

import catboost
import numpy as np
import pandas as pd
import pytest
from importers import zoo
from importers.zoo import assert_same_output, cat

from pyshap._errors import InvalidModelError
from pyshap._inputs import text_with_hash
from pyshap._inputs._cityhash import level_hash
from pyshap.importers import import_model, is_tree_model
from pyshap.tables import as_table

CATEGORIES = ["shop", "tier"]


def test_hash_equals_catboosts_at_every_length(tmp_path):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("az 9é"), size)) for size in range(200)]
    texts += ["x" * size for size in range(1, 200)]
    pool = catboost.Pool([[text] for text in texts], rng.random(len(texts)), cat_features=[0])
    cat(iterations=1).fit(pool).save_model(str(tmp_path / "model"), format="json", pool=pool)
    stored = json.loads((tmp_path / "model").read_bytes())["features_info"]["cat_features_hash"]
    theirs = {entry["value"]: entry["hash"] for entry in stored}
    assert theirs == {text: level_hash(text.encode()) % 2**32 for text in texts}


@pytest.mark.parametrize("wanted", [-(2**31), -1, 0, 12345, 2**31 - 1])
def test_stand_in_text_has_the_wanted_hash(wanted):
    assert level_hash(text_with_hash(wanted)) == wanted


def test_levels_are_known_by_their_text(shops):
    X, y = shops
    X["open"] = y > 1
    model = cat(cat_features=[*CATEGORIES, "open"]).fit(X, y)
    for rows in (X.astype({"tier": str, "open": int}), X.to_numpy(), X.astype({"tier": float})):
        assert_same_output(model, rows, model.predict(X))
    assert_same_output(model, X.iloc[0], model.predict(X[:1]))


@pytest.mark.parametrize("cell", [None, np.nan, 0.5])
def test_cells_that_catboost_refuses_as_levels(shops, cell):
    X, y = shops
    forest = import_model(cat(cat_features=CATEGORIES).fit(X, y))
    with pytest.raises(ValueError, match=r"'tier' holds .* only text and integers"):
        zoo.predict(forest, X.iloc[0].to_dict() | {"tier": cell})


def test_many_levels_and_many_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, [3000, 40, 7], (20_000, 3)))
    y = rng.normal(size=3000)[X[0]] + rng.normal(size=(40, 7))[X[1], X[2]]
    model = cat(cat_features=[0, 1, 2], max_ctr_complexity=2).fit(X[:5000], y[:5000])
    assert_same_output(model, X)


def test_declared_but_unseen_classes_have_no_output(numbers):
    X, y = numbers
    labels = np.array(["a", "b", "c"])[zoo.classes(y, 3)]
    model = cat("CatBoostClassifier", class_names=["c", "z", "a", "b"]).fit(X, labels)
    assert import_model(model).output_names == ["c", "a", "b"]
    assert_same_output(model, X, zoo.raw_output(model, X)[:, [0, 2, 3]])


def test_baseline_adds_to_the_bias(numbers):
    X, y = numbers
    model = cat().fit(X, y)
    forest, pool = import_model(model), catboost.Pool(X, baseline=np.float32(y))
    ours = zoo.predict(forest, pool) + forest.base_shift(as_table(pool).base_margin)
    zoo.assert_close(ours[:, 0], model.predict(pool, thread_count=1), model)


def test_sum_of_models_and_shrunk_model(shops):
    X, y = shops
    parts = [cat(cat_features=CATEGORIES, depth=depth).fit(X, y) for depth in (2, 4)]
    assert_same_output(catboost.sum_models(parts, [0.3, 0.7]), X)
    first_two = import_model(parts[0]).first_rounds(2)
    parts[0].shrink(2)
    assert_same_output(parts[0], X, forest=first_two)
    assert_same_output(parts[0], X)


@pytest.mark.parametrize("suffix", ["cbm", "json"])
@pytest.mark.parametrize("policy", ["SymmetricTree", "Lossguide"])
def test_model_that_catboost_loaded_again(shops, policy, suffix, tmp_path):
    X, y = shops
    model = cat(cat_features=CATEGORIES, grow_policy=policy).fit(X, y)
    path = zoo.save(model, tmp_path / f"model.{suffix}")
    loaded = catboost.CatBoost().load_model(str(path), format=suffix)
    assert_same_output(loaded, X)
    np.testing.assert_allclose(import_model(loaded).cover[0], len(X))


def test_trees_without_splits(numbers):
    X, y = numbers
    for options in ({"depth": 0}, {"grow_policy": "Depthwise", "min_data_in_leaf": 1000}):
        model = cat(boost_from_average=False, **options).fit(X, y)
        zoo.assert_close(zoo.predict(import_model(model), X), zoo.raw_output(model, X), model)


def test_json_that_lost_statistics_is_refused(shops, tmp_path):
    X, y = shops
    model = cat(cat_features=CATEGORIES, loss_function="MultiRMSE").fit(X, zoo.target(y, "targets"))
    with pytest.raises(InvalidModelError, match="JSON export drops"):
        import_model(zoo.save(model, tmp_path / "model.json"))


def test_embeddings_are_no_sum_of_trees(numbers):
    X, y = numbers
    X["vector"] = list(np.column_stack([y, y**2]))
    model = cat(embedding_features=["vector"]).fit(X, y)
    assert not is_tree_model(model)
    with pytest.raises(InvalidModelError, match="text or embedding"):
        import_model(model)
