import gc
import itertools
import os
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
import xgboost
from importers import zoo
from importers.zoo import cat, lgb, xgb
from sklearn import ensemble, model_selection, tree

from pyshap._errors import InvalidModelError
from pyshap._forest import MISSING_LEFT, Forest
from pyshap.importers import _probe, _table, import_model, is_tree_model, register_importer

STUMP = Forest(
    n_columns=1, left=[1, -1, -1], right=[2, -1, -1], column=[0, 0, 0], threshold=[0, 0, 0],
    cover=[2, 1, 1], value=[0, -1, 1],
)  # fmt: skip
MAKERS = {
    "xgboost": xgb,
    "lightgbm": lgb,
    "catboost": lambda: cat(cat_features=["shop", "tier"], one_hot_max_size=4),
    "sklearn": lambda: ensemble.HistGradientBoostingRegressor(max_iter=6),
}


def test_protocol_method_makes_a_model_explainable():
    class Own(tree.DecisionTreeRegressor):
        def __pyshap_forest__(self):
            return STUMP

    assert is_tree_model(Own()) and import_model(Own()) is STUMP
    assert import_model(STUMP) is STUMP


def test_registered_importer_serves_subclasses(monkeypatch):
    monkeypatch.setattr(_table, "_registered", dict(_table._registered))
    parent = type("Parent", (), {})
    child = type("Child", (parent,), {})
    assert not is_tree_model(child())
    register_importer(parent, lambda model: STUMP)
    assert import_model(child()) is STUMP
    register_importer(child, lambda model: {})
    with pytest.raises(InvalidModelError, match="Child returned a dict"):
        import_model(child())
    with pytest.raises(TypeError, match="a class"):
        register_importer(child(), lambda model: STUMP)


@pytest.mark.parametrize("model", [None, len, {}, tree.DecisionTreeRegressor, np.zeros(2)])
def test_other_objects_are_refused(model):
    assert not is_tree_model(model)
    with pytest.raises(InvalidModelError, match="no tree model"):
        import_model(model)


@pytest.mark.parametrize(
    "make",
    [
        *MAKERS.values(),
        xgboost.Booster,
        tree.DecisionTreeClassifier,
        ensemble.IsolationForest,
        ensemble.BaggingRegressor,
        lambda: model_selection.GridSearchCV(lgb(), {}),
    ],
)
def test_unfitted_models_are_refused(make):
    is_tree_model(make())
    with pytest.raises(InvalidModelError, match="not fitted"):
        import_model(make())


def test_overridden_prediction_is_noticed(numbers):
    class Shifted(tree.DecisionTreeRegressor):
        def predict(self, X):
            return super().predict(X) + 1e-6

    with pytest.raises(InvalidModelError, match="misreads this Shifted"):
        import_model(Shifted().fit(*numbers))


def test_prediction_replaced_in_a_forest_or_a_member_is_noticed(numbers):
    model = ensemble.RandomForestRegressor(2, random_state=0).fit(*numbers)
    for own in (model, model.estimators_[1]):
        own.predict = lambda X, **options: np.zeros(len(X))
        with pytest.raises(InvalidModelError, match="misreads"):
            import_model(model)
        del own.predict


FAULTS = {
    "one step up": lambda forest: {"threshold": np.nextafter(forest.threshold, np.inf)},
    "one step down": lambda forest: {"threshold": np.nextafter(forest.threshold, -np.inf)},
    "missing side": lambda forest: {"split_flags": forest.split_flags ^ MISSING_LEFT},
    "levels": lambda forest: {"set_words": forest.set_words << 1},
    "base": lambda forest: {"base": forest.base + 1e-4},
}


@pytest.mark.parametrize(
    ("library", "fault"),
    [*itertools.product(MAKERS, FAULTS), *(("forest", own) for own in FAULTS if own != "levels")],
)
def test_probe_catches_each_kind_of_import_fault(numbers, shops, library, fault):
    model = MAKERS.get(library, lambda: ensemble.RandomForestRegressor(6, random_state=0))()
    if fault != "levels" and library == "catboost":
        model = cat()
    source = _table._importer_of(model).read(model.fit(*shops if fault == "levels" else numbers))
    _probe.check_against_model(source, library)
    faulty = source._replace(forest=source.forest.replace(**FAULTS[fault](source.forest)))
    with pytest.raises(InvalidModelError, match="misreads"):
        _probe.check_against_model(faulty, library)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_import_works_in_a_process_forked_after_threaded_training():
    script = """if True:
        import os, signal, lightgbm, numpy, xgboost
        from pyshap.importers import import_model, is_tree_model
        X = numpy.random.default_rng(0).random((3000, 4))
        for kind in (xgboost.XGBRegressor, lightgbm.LGBMRegressor):
            model = kind(n_estimators=5, n_jobs=2).fit(X, X[:, 0])
            if os.fork() == 0:
                signal.alarm(100)
                os._exit(not (is_tree_model(model) and import_model(model).n_trees == 5))
            assert os.wait()[1] == 0, kind
    """
    threads = os.environ | {"OMP_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", script], env=threads, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_forests_outlive_their_models_and_libraries(shops, tmp_path):
    X, y = shops
    models = [make().fit(X, y) for make in MAKERS.values()]
    forests = [import_model(model) for model in models]
    wanted = [zoo.raw_output(model, X[:1])[0, 0] for model in models]
    files = [
        str(zoo.save(own, tmp_path / name))
        for own, name in zip(models, ["x.ubj", "l.txt", "c.cbm"], strict=False)
    ]
    alive = [weakref.ref(model) for model in models]
    del models
    gc.collect()
    assert not any(model() for model in alive)

    script = """if True:
        import pickle, sys
        sys.modules.update(dict.fromkeys("xgboost lightgbm catboost sklearn scipy pandas".split()))
        from pyshap.importers import import_model
        models, row = pickle.load(sys.stdin.buffer)
        for forest in map(import_model, models):
            print(forest.predict(forest.inputs.encode(row))[0, 0])
    """
    given = pickle.dumps((forests + files, X.to_dict("records")[0]))
    done = subprocess.run([sys.executable, "-c", script], input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert list(map(float, done.stdout.split())) == pytest.approx(wanted + wanted[:3], rel=1e-6)
