"""Random small models over each library's options, and rows that test their routing."""

import inspect
import os
import warnings
from typing import NamedTuple

import catboost
import lightgbm
import numpy as np
import oracle
import pandas as pd
import xgboost
from sklearn import ensemble, tree
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor

from pyshap.importers import import_model

TREES_TAKE_CATEGORIES = (
    "categorical_features" in inspect.signature(tree.ExtraTreeRegressor).parameters
)
SUFFIXES = {"xgboost": ("json", "ubj"), "lightgbm": ("txt",), "catboost": ("cbm", "json")}
NEW_XGBOOST = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 4)
# A longer search: PYSHAP_SEEDS=50 pytest tests/importers
SEEDS = range(int(os.environ.get("PYSHAP_SEEDS", "3")))
NUMBERS = ["age", "net income", "visits"]


class Case(NamedTuple):
    model: object
    X: object


def pick(rng, *options):
    return options[rng.integers(len(options))]


def table(rng, *, categories, missing=True, rows=240):
    """Three number columns of different grain, perhaps two of levels, and a positive target."""
    X = pd.DataFrame(
        {
            "age": rng.normal(size=rows).round(pick(rng, 1, 12)),
            "net income": rng.normal(size=rows) * (rng.random(rows) < 0.7),
            "visits": rng.integers(0, 30, rows) + pick(rng, 0.0, 1.7e7),
        }
    )
    y = X["age"] * (1 + (X["net income"] > 0)) + np.sin(X["visits"]) + (X["net income"] == 0)
    if missing:
        X.loc[(y > 1) & (rng.random(rows) < 0.5), "age"] = np.nan
    if categories:
        shop, tier = rng.integers(0, 40, rows), rng.integers(0, pick(rng, 2, 4), rows)
        y = y + rng.normal(size=40)[shop] * (1 + tier) + tier * np.sign(y)
        if missing and categories != "complete":
            shop[rng.random(rows) < 0.1] = -1
        labels = [f"shop {number}" * (1 + number % 16) for number in rng.permutation(40)]
        X.insert(1, "shop", pd.Categorical.from_codes(shop, labels))
        X["tier"] = pd.Categorical.from_codes(tier, [30, -2, 7, 1][: tier.max() + 1])
    return X, np.exp((y - y.mean()).to_numpy() / y.std() / 2)


def classes(y, count):
    return np.digitize(y, np.quantile(y, np.linspace(0, 1, count + 1)[1:-1]))


def target(y, kind):
    if kind in ("targets", "labels"):
        both = np.column_stack([y, np.roll(y, 1) + y**2])
        return both if kind == "targets" else (both > np.median(both, axis=0)).astype(int)
    return y if kind == "number" else classes(y, kind)


def as_given(rng, X):
    return X if "shop" in X or rng.random() < 0.5 else X.to_numpy()


def weights(rng, y):
    return pick(rng, None, rng.random(len(y)) + 0.1)


def xgb(kind="XGBRegressor", **options):
    defaults = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1, "enable_categorical": True}
    return getattr(xgboost, kind)(**defaults | options)


def lgb(kind="LGBMRegressor", **options):
    defaults = {"n_estimators": 6, "num_leaves": 8, "min_child_samples": 3, "n_jobs": 1}
    defaults |= {"min_data_per_group": 2, "cat_smooth": 1, "verbose": -1}
    return getattr(lightgbm, kind)(**defaults | options)


def cat(kind="CatBoostRegressor", **options):
    defaults = {"iterations": 6, "depth": 3, "learning_rate": 0.3, "thread_count": 1}
    defaults |= {"logging_level": "Silent", "allow_writing_files": False}
    return getattr(catboost, kind)(**defaults | options)


XGBOOST_OBJECTIVES = [
    *[("XGBRegressor", "number", {"objective": f"reg:{name}"})
      for name in ("squarederror", "squaredlogerror", "absoluteerror", "pseudohubererror")],
    *[("XGBRegressor", "number", {"objective": name})
      for name in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox")],
    ("XGBRegressor", "number", {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.7]}),
    ("XGBRegressor", 2, {"objective": "reg:logistic"}),
    ("XGBRegressor", "targets", {}),
    ("XGBRegressor", "targets", {"multi_strategy": "multi_output_tree"}),
    *[("XGBClassifier", 2, {"objective": f"binary:{name}"})
      for name in ("logistic", "logitraw", "hinge")],
    ("XGBClassifier", 3, {}),
    ("XGBClassifier", 3, {"objective": "multi:softmax"}),
    ("XGBClassifier", 3, {"multi_strategy": "multi_output_tree"}),
    ("XGBClassifier", "labels", {}),
    *[("XGBRanker", 3, {"objective": f"rank:{name}"}) for name in ("ndcg", "pairwise")],
]  # fmt: skip
if NEW_XGBOOST:
    XGBOOST_OBJECTIVES += [
        ("XGBRegressor", "number", {"objective": "reg:expectileerror", "expectile_alpha": alpha})
        for alpha in (0.3, [0.2, 0.5, 0.9])
    ]


def xgboost_case(rng, kind, goal, fixed):
    X, y = table(
        rng, categories=rng.random() < 0.5 and (NEW_XGBOOST or "multi_strategy" not in fixed)
    )
    options = {"max_depth": pick(rng, 1, 3, 6), "max_cat_to_onehot": pick(rng, 1, 8)}
    options |= pick(rng, {}, {}, {"missing": 0.0}, {"missing": -0.1}, {"base_score": 0.3})
    options |= pick(rng, {}, {"gamma": 2.0}, {"grow_policy": "lossguide", "max_leaves": 5})
    if "multi_strategy" not in fixed:
        options |= pick(
            rng,
            {},
            {"booster": "dart", "rate_drop": 0.4, "one_drop": 1},
            {"num_parallel_tree": 1 if "error" in fixed.get("objective", "") else 2},
            {"tree_method": "approx" if "shop" in X else "exact"},
        )
    options["enable_categorical"] = "shop" in X
    X, y = as_given(rng, X), target(y, goal)
    fit = {"qid": np.arange(len(y)) // 20} if kind == "XGBRanker" else {}
    if not fit:
        fit["sample_weight"] = weights(rng, y)
        if rng.random() < 0.3 and "quantile_alpha" not in fixed:
            options["early_stopping_rounds"] = 2
            fit |= {"eval_set": [(X, rng.permutation(y))], "verbose": False}
    return Case(xgb(kind, **options, **fixed).fit(X, y, **fit), X)


LIGHTGBM_OBJECTIVES = [
    *[("LGBMRegressor", "number", {"objective": name})
      for name in ("l2", "l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie")],
    ("LGBMRegressor", "number", {"reg_sqrt": True}),
    *[("LGBMRegressor", 2, {"objective": name}) for name in ("xentropy", "xentlambda")],
    ("LGBMClassifier", 2, {"class_weight": "balanced"}),
    ("LGBMClassifier", 2, {"sigmoid": 0.7}),
    ("LGBMClassifier", 3, {}),
    ("LGBMClassifier", 3, {"objective": "multiclassova", "sigmoid": 1.5}),
    *[("LGBMRanker", 3, {"objective": name}) for name in ("lambdarank", "rank_xendcg")],
]  # fmt: skip


def lightgbm_case(rng, kind, goal, fixed):
    X, y = table(rng, categories=rng.random() < 0.6, missing=rng.random() < 0.7)
    options = {"num_leaves": pick(rng, 2, 8, 31), "max_cat_to_onehot": pick(rng, 1, 8)}
    options |= pick(rng, {}, {}, {"zero_as_missing": True}, {"use_missing": False})
    options |= pick(
        rng,
        {},
        {"boosting_type": "dart", "drop_rate": 0.5},
        {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
        {"extra_trees": True},
        {"min_split_gain": 3.0},
    )
    if "tier" in X and rng.random() < 0.3:
        X["tier"] = X["tier"].cat.as_ordered()
    X, y = as_given(rng, X), target(y, goal)
    fit = {"group": [20] * (len(y) // 20)} if kind == "LGBMRanker" else {}
    if not fit:
        fit["sample_weight"] = weights(rng, y)
        if rng.random() < 0.3:
            stop = lightgbm.early_stopping(2, verbose=False)
            fit |= {"eval_set": [(X, rng.permutation(y))], "callbacks": [stop]}
    return Case(lgb(kind, **options, **fixed).fit(X, y, **fit), X)


CATBOOST_LOSSES = [
    *[("CatBoostRegressor", "number", {"loss_function": name})
      for name in ("RMSE", "MAE", "Poisson", "Tweedie:variance_power=1.5", "RMSEWithUncertainty",
                   "MultiQuantile:alpha=0.2,0.7", "Huber:delta=1")],
    ("CatBoostRegressor", "targets", {"loss_function": "MultiRMSE"}),
    ("CatBoostClassifier", 2, {"auto_class_weights": "Balanced"}),
    ("CatBoostClassifier", 2, {"loss_function": "CrossEntropy"}),
    ("CatBoostClassifier", 3, {"loss_function": "MultiClass"}),
    ("CatBoostClassifier", 3, {"loss_function": "MultiClassOneVsAll"}),
    ("CatBoostClassifier", "labels", {"loss_function": "MultiLogloss"}),
    ("CatBoostRanker", 3, {"loss_function": "YetiRank"}),
]  # fmt: skip


def catboost_case(rng, kind, goal, fixed):
    X, y = table(rng, categories="complete" if rng.random() < 0.7 else False)
    options = {"depth": pick(rng, 1, 3, 5), "nan_mode": pick(rng, "Min", "Max")}
    options["grow_policy"] = pick(rng, "SymmetricTree", "SymmetricTree", "Depthwise", "Lossguide")
    if "shop" in X:
        options |= {"cat_features": ["shop", "tier"], "max_ctr_complexity": pick(rng, 1, 3, 3)}
        options["one_hot_max_size"] = pick(rng, 1, 2, 4, 40)
        if goal not in ("targets", "labels"):
            ctrs = pick(rng, ["Borders", "Counter"], ["Buckets"], ["BinarizedTargetMeanValue"])
            options |= pick(rng, {}, {"simple_ctr": ctrs, "combinations_ctr": ctrs})
    X, y = as_given(rng, X), target(y, goal)
    fit = {"group_id": np.arange(len(y)) // 20} if kind == "CatBoostRanker" else {}
    model = cat(kind, **options, **fixed).fit(X, y, **fit or {"sample_weight": weights(rng, y)})
    if rng.random() < 0.3:
        model.set_scale_and_bias(0.6, np.add(model.get_scale_and_bias()[1], 0.5).tolist())
    return Case(model, X)


def _forest(kind, goal, **fixed):
    def build(rng):
        categories = TREES_TAKE_CATEGORIES and rng.random() < 0.6
        X, y = table(rng, categories=categories, missing=rng.random() < 0.7)
        options = {"max_depth": pick(rng, 2, 5, None), "random_state": 0}
        # Exact category splits are for one number or two classes only.
        if categories and (goal in ("number", 2) or "Extra" in kind.__name__):
            options["categorical_features"] = ["shop", "tier"]
        else:
            X = as_given(rng, X[NUMBERS])
        model = kind(**options, **fixed)
        return Case(model.fit(X, target(y, goal), sample_weight=weights(rng, y)), X)

    return build


def _plain(make, goal, *, missing=False, categories=False):
    def build(rng):
        X, y = table(rng, categories=categories and rng.random() < 0.7, missing=missing)
        X = as_given(rng, X)
        return Case(make(rng).fit(X, target(y, goal)), X)

    return build


def _boosting(kind, goal, **fixed):
    def make(rng):
        start = pick(rng, None, "zero")
        return kind(n_estimators=5, subsample=0.8, init=start, random_state=0, **fixed)

    return _plain(make, goal)


def _histogram(kind, goal, **fixed):
    def make(rng):
        stops = pick(rng, False, True)
        return kind(max_iter=5, min_samples_leaf=3, early_stopping=stops, random_state=0, **fixed)

    return _plain(make, goal, missing=True, categories=True)


def _bagging(kind, goal, member, **fixed):
    def make(rng):
        columns = {"max_features": pick(rng, 2, 3), "bootstrap_features": pick(rng, False, True)}
        return kind(member, 4, random_state=0, **columns, **fixed)

    return _plain(make, goal, missing=True)


def _ada_boost(goal):
    member = tree.DecisionTreeClassifier(max_depth=2)
    return _plain(
        lambda _: ensemble.AdaBoostClassifier(member, n_estimators=5, random_state=0), goal
    )


def _isolation(rng):
    return ensemble.IsolationForest(n_estimators=4, max_features=pick(rng, 2, 3), random_state=0)


def _mixed_voting(rng):
    histogram = ensemble.HistGradientBoostingRegressor(max_iter=3)
    members = [("x", xgb()), ("l", lgb()), ("gone", "drop"), ("h", histogram)]
    return ensemble.VotingRegressor(members, weights=pick(rng, None, [1, 2, 3, 4]))


def _soft_voting(_):
    forest = ensemble.ExtraTreesClassifier(3, max_depth=4, random_state=0)
    members = [("one", tree.DecisionTreeClassifier(max_depth=3, random_state=0)), ("many", forest)]
    return ensemble.VotingClassifier(members, voting="soft", weights=[1, 3])


def _search(_):
    return GridSearchCV(lgb(), {"num_leaves": [2, 5]}, cv=2)


class _Unweighted(tree.DecisionTreeClassifier):
    """Bagging draws rows for a member without sample weights, which may then lack a class."""

    def fit(self, X, y):
        return super().fit(X, y)


_FEW = {"n_estimators": 3}
SKLEARN = {
    "tree": _forest(tree.DecisionTreeRegressor, "number"),
    "tree of labels": _forest(tree.DecisionTreeClassifier, "labels"),
    "extra tree": _forest(tree.ExtraTreeClassifier, 3),
    "forest": _forest(ensemble.RandomForestClassifier, 2, class_weight="balanced", **_FEW),
    "forest of targets": _forest(ensemble.RandomForestRegressor, "targets", **_FEW),
    "extra trees": _forest(ensemble.ExtraTreesRegressor, "number", **_FEW),
    "boosting": _boosting(ensemble.GradientBoostingRegressor, "number", loss="huber"),
    "boosting binary": _boosting(ensemble.GradientBoostingClassifier, 2),
    "boosting exponential": _boosting(ensemble.GradientBoostingClassifier, 2, loss="exponential"),
    "boosting classes": _boosting(ensemble.GradientBoostingClassifier, 3),
    "histogram": _histogram(ensemble.HistGradientBoostingRegressor, "number"),
    "histogram gamma": _histogram(ensemble.HistGradientBoostingRegressor, "number", loss="gamma"),
    "histogram binary": _histogram(ensemble.HistGradientBoostingClassifier, 2),
    "histogram classes": _histogram(ensemble.HistGradientBoostingClassifier, 3),
    "ada boost binary": _ada_boost(2),
    "ada boost classes": _ada_boost(4),
    "isolation": _plain(_isolation, "number", missing=True),
    "bagging": _bagging(ensemble.BaggingRegressor, "number", None),
    "bagging of boosters": _bagging(ensemble.BaggingRegressor, "number", xgb()),
    "bagging classes": _bagging(ensemble.BaggingClassifier, 5, _Unweighted(), max_samples=6),
    "voting": _plain(_mixed_voting, "number", missing=True, categories=True),
    "soft voting": _plain(_soft_voting, 3),
    "one per target": _plain(lambda _: MultiOutputRegressor(lgb()), "targets", categories=True),
    "search": _plain(_search, "number", categories=True),
}


def _named(library, build, variants):
    def name(kind, goal, fixed):
        return " ".join(map(str, [library, goal, *fixed.values()]))

    return {name(*own): lambda rng, own=own: build(rng, *own) for own in variants}


BUILDERS = {
    **{f"sklearn {name}": build for name, build in SKLEARN.items()},
    **_named("xgboost", xgboost_case, XGBOOST_OBJECTIVES),
    **_named("lightgbm", lightgbm_case, LIGHTGBM_OBJECTIVES),
    **_named("catboost", catboost_case, CATBOOST_LOSSES),
}


def build(name, seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the libraries comment on the odder options
        return BUILDERS[name](np.random.default_rng([seed, *name.encode()]))


def predict(forest, X, **options):
    return forest.predict(forest.inputs.encode(X), **options)


def assert_same_output(model, X, want=None, forest=None):
    """Check the imported model on X against its own raw output, or against `want`."""
    want = raw_output(model, X) if want is None else np.reshape(want, (len(want), -1))
    assert np.ptp(want) > 0 or len(want) == 1
    assert_close(predict(forest or import_model(model), X), want, model)


def assert_close(got, want, model):
    single = "xgb" in repr(model).lower()
    scale = max(np.abs(want).max(), 1)
    np.testing.assert_allclose(got, want, rtol=0, atol=scale * (2e-6 if single else 1e-12))


def library_of(model):
    return type(model).__module__.partition(".")[0]


def save(model, path):
    if library_of(model) == "catboost":
        model.save_model(str(path), format=path.suffix[1:])
    else:
        getattr(model, "booster_", model).save_model(path)
    return path


def raw_output(model, X):
    """Return the model's own output before its link, as (rows, outputs)."""
    model = getattr(model, "best_estimator_", model)
    if library_of(model) == "xgboost":
        raw = model.predict(X, output_margin=True)
    elif library_of(model) == "lightgbm":
        raw = model.predict(X, raw_score=True)
        if model.boosting_type == "rf":
            raw /= model.best_iteration_ or model.booster_.current_iteration()
    elif library_of(model) == "catboost":
        raw = catboost.CatBoost.predict(model, X, "RawFormulaVal", thread_count=1)
    elif isinstance(model, ensemble.IsolationForest):
        rows = model.max_samples_
        typical = 2 * (np.log(rows - 1) + np.euler_gamma) - 2 * (rows - 1) / rows
        raw = -np.log2(-model.score_samples(X)) * typical
    elif hasattr(model, "decision_function"):
        raw = model.decision_function(X)
    else:
        raw = response(model, X)
        raw = np.log(raw) if getattr(model, "loss", None) == "gamma" else raw
    return np.asarray(raw, float).reshape(X.shape[0], -1)


def response(model, X):
    """Return the model's own probabilities or predictions, as (rows, outputs)."""
    output = model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)
    output = np.hstack(output) if isinstance(output, list) else output
    return np.asarray(output, float).reshape(X.shape[0], -1)


def own_marginal_game(output, rows, count, **options):
    """Play the first `count` rows against the others, calling the model on their mixed cells."""
    frame = pd.DataFrame(rows)
    numbers = np.repeat(np.arange(len(frame))[:, None], frame.shape[1], axis=1)

    def mixed_output(picks):
        cells = {name: frame[name].array.take(picks[:, j]) for j, name in enumerate(frame)}
        mixed = pd.DataFrame(cells)
        return output(mixed if isinstance(rows, pd.DataFrame) else mixed.to_numpy())

    return oracle.marginal_game(mixed_output, numbers[:count], numbers[count:], **options)


def hard_rows(case, forest, rng, count=300):
    """Training rows with cells on and beside thresholds, and with missing and foreign levels."""
    frame = pd.DataFrame(case.X).sample(count, replace=True, random_state=rng)
    frame = frame.reset_index(drop=True)
    splits = (forest.left != -1) & (forest.category_set < 0) & (np.abs(forest.threshold) < 1e30)
    split_input = forest.inputs.column_input[forest.column[splits]]
    for index, name in enumerate(frame):
        if frame[name].dtype == "category":
            frame[name] = _hard_levels(frame[name], case.model, rng)
            continue
        on = np.append(forest.threshold[splits][split_input == index], [0, -0.1, 1e-36, -1e-36])
        narrow, up = on.astype(np.float32), np.float32(np.inf)
        cells = [on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf)]
        cells += [narrow, np.nextafter(narrow, up), np.nextafter(narrow, -up)]
        odd = [np.nan] if forest.inputs.allows_missing and not _is_voting(case.model) else [0]
        odd += [np.inf, -np.inf, 1e300] if library_of(case.model) != "sklearn" else []
        chosen = np.where(
            rng.random(count) < 0.8,
            rng.choice(np.concatenate(cells), count),
            rng.choice(odd, count),
        )
        frame[name] = frame[name].where(rng.random(count) < 0.4, chosen)
    return frame if isinstance(case.X, pd.DataFrame) else frame.to_numpy()


def _is_voting(model):
    return isinstance(model, ensemble.VotingClassifier)


def _hard_levels(column, model, rng):
    levels = column.cat.categories.tolist()
    if library_of(model) != "xgboost" and not isinstance(model, ensemble.VotingRegressor):
        levels.append("never seen" if isinstance(levels[0], str) else 99)
    # XGBoost looks for its marker among the frame's codes, before it puts them in its own order.
    if getattr(model, "missing", None) != 0:
        levels = [levels[index] for index in rng.permutation(len(levels))]
    codes = rng.integers(0 if library_of(model) == "catboost" else -1, len(levels), len(column))
    return pd.Categorical.from_codes(codes, levels, ordered=column.cat.ordered)
