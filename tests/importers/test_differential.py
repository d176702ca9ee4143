"""Random models over each library's options, against the libraries' own predictions."""

import json
import pickle

import numpy as np
import pytest
from importers import zoo
from importers.zoo import assert_close, predict

from pyshap._forest import Forest
from pyshap.importers import import_model, is_tree_model


def through_json(state):
    """Fail unless the state is strict JSON apart from its numeric arrays."""
    arrays = []

    def set_aside(array):
        assert array.dtype.kind in "biuf"
        arrays.append(array)
        return {"$array": len(arrays) - 1}

    text = json.dumps(state, default=set_aside, allow_nan=False)
    return json.loads(
        text, object_hook=lambda own: arrays[own["$array"]] if "$array" in own else own
    )


@pytest.mark.parametrize("seed", zoo.SEEDS)
@pytest.mark.parametrize("name", zoo.BUILDERS)
def test_forest_predicts_as_the_model_does(name, seed, tmp_path):
    model, _ = case = zoo.build(name, seed)
    assert is_tree_model(model)
    forest = import_model(model)
    rows = zoo.hard_rows(case, forest, np.random.default_rng(seed))
    margins = predict(forest, rows)
    assert_close(margins, zoo.raw_output(model, rows), model)

    if forest.link is not None:
        ours = predict(forest, rows, link=True)
        assert_close(ours, zoo.response(model, rows)[:, -ours.shape[1] :], model)
    if len(getattr(model, "classes_", ())) and "labels" not in name:
        assert forest.classes == list(model.classes_)

    twins = [pickle.loads(pickle.dumps(forest)), Forest.from_state(through_json(forest.to_state()))]
    if np.isnan(getattr(model, "missing", np.nan)):  # XGBoost does not save its marker
        suffixes = zoo.SUFFIXES.get(zoo.library_of(model), ())
        if "cat_features" in model.get_params() and ("targets" in name or "labels" in name):
            suffixes = ("cbm",)  # CatBoost's JSON drops the statistics of all targets but one
        twins += [
            import_model(zoo.save(model, tmp_path / f"model.{suffix}")) for suffix in suffixes
        ]
    for twin in twins:
        np.testing.assert_array_equal(predict(twin, rows), margins)
        assert (twin.link, twin.link_scale, twin.unit) == (
            forest.link,
            forest.link_scale,
            forest.unit,
        )
