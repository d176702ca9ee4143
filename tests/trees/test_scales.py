"""Probabilities, responses and losses, against enumeration of the model's own output."""

import lightgbm
import numpy as np
import oracle
import pytest
from random_forests import random_forest, random_rows
from sklearn import ensemble

import pyshap
from pyshap import _core

RNG = np.random.default_rng(0)
WIDE = RNG.normal(size=(3000, 13))
SCORE = WIDE @ np.linspace(1.5, 0.7, 13) + 2 * WIDE[:, 0] * WIDE[:, 1]
X, Y = WIDE[:, :5], SCORE - WIDE[:, 5:] @ np.linspace(1.5, 0.7, 13)[5:]


def fit(kind, rows, target, **options):
    return kind(n_estimators=25, num_leaves=12, learning_rate=0.3, verbose=-1, **options).fit(
        rows, target
    )


def exact(model, rows, background, **options):
    return oracle.shapley(oracle.marginal_game(model, rows, background, **options))


def close(got, want):
    assert np.shape(got) == np.shape(want) and np.abs(want).max() > 0.01
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-10)


@pytest.fixture(scope="module")
def binary():
    return fit(lightgbm.LGBMClassifier, X, np.where(Y > 0, "yes", "no"), sigmoid=0.7)


@pytest.fixture(scope="module")
def three():
    return fit(lightgbm.LGBMClassifier, X, np.digitize(Y, [-1, 1]) + 10)


def test_few_players_are_exact(binary, three):
    counts = fit(lightgbm.LGBMRegressor, X, np.exp(Y / 4), objective="poisson")
    weights = np.arange(1.0, 13)
    for model, scale in [(binary, "probability"), (three, "probability"), (counts, "response")]:
        predict = model.booster_.predict
        got = pyshap.TreeExplainer(model, X[:12], scale, weights=weights)(X[12:16])
        close(got.values, exact(predict, X[12:16], X[:12], weights=weights).squeeze())
        close(got.values.sum(axis=1) + got.base_values, predict(X[12:16]))
        assert got.error_std is None


def test_predict_proba_has_both_classes(binary):
    explainer = pyshap.TreeExplainer(binary, X[:12], "predict_proba")
    got, positive = explainer(X[12:16]), exact(binary.booster_.predict, X[12:16], X[:12])
    close(got.values, np.concatenate([-positive, positive], axis=2))
    close(np.sum(explainer.expected_value), 1.0)
    assert list(got.output_names) == ["no", "yes"] and got.output_scale == "probability"


def test_losses(binary, three):
    plain = fit(lightgbm.LGBMRegressor, X, Y)
    shares = ensemble.RandomForestClassifier(5, max_depth=3, random_state=0).fit(X, Y > 0)
    cases = [
        (binary, "no", lambda rows: -np.log(1 - binary.booster_.predict(rows))),
        (three, 11, lambda rows: -np.log(three.booster_.predict(rows)[:, 1])),
        (shares, True, lambda rows: -np.log(shares.predict_proba(rows)[:, 1])),
        (plain, 2.5, lambda rows: (plain.booster_.predict(rows) - 2.5) ** 2),
    ]
    for model, label, loss in cases:
        explainer = pyshap.TreeExplainer(model, X[:12], "log_loss")
        got = explainer(X[12:15], [label] * 3)
        close(got.values, exact(loss, X[12:15], X[:12])[..., 0])
        close(got.base_values, [loss(X[:12]).mean()] * 3)
        close(explainer.expected_value(label), loss(X[:12]).mean())


def test_each_row_has_its_own_label(binary):
    explainer = pyshap.TreeExplainer(binary, X[:12], "log_loss")
    got, p = explainer(X[12:15], ["yes", "no", "yes"]), binary.booster_.predict(X[12:15])
    close(got.values.sum(axis=1) + got.base_values, -np.log([p[0], 1 - p[1], p[2]]))


def test_class_shares_need_no_background():
    model = ensemble.RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, Y > 0)
    got = pyshap.TreeExplainer(model, model_output="probability")(X[:4])
    close(got.values.sum(axis=1) + got.base_values, model.predict_proba(X[:4]))


def test_rescale_stretches_each_background_rows_margin_values(binary):
    def margin(rows):
        return binary.booster_.predict(rows, raw_score=True)

    rows, background, predict = X[200:203], X[:150], binary.booster_.predict
    stretched = [
        exact(margin, rows, r[None])[..., 0]
        * ((predict(rows) - predict(r[None])) / (margin(rows) - margin(r[None])))[:, None]
        for r in background
    ]
    got = pyshap.TreeExplainer(binary, background, "probability", method="rescale")(rows)
    close(got.values, np.mean(stretched, axis=0))
    assert got.method == "rescale"


@pytest.mark.parametrize("instruction_set", _core.instruction_sets())
def test_the_whole_split_form_is_sampled_and_enumerated(instruction_set, monkeypatch):
    monkeypatch.setenv("PYSHAP_ISA", instruction_set)
    rng = np.random.default_rng(5)
    forest = random_forest(rng, columns=14, trees=16, depth=5, width=2, outputs=3)
    forest = forest.replace(link="softmax", link_scale=0.5)
    rows, background = random_rows(rng, 2, 14), random_rows(rng, 3, 14)
    want = exact(lambda mixed: forest.predict(mixed, link=True), rows, background)
    close(pyshap.TreeExplainer(forest, background, "probability", tol=0).shap_values(rows), want)
    got = pyshap.TreeExplainer(forest, background, "probability", tol=0.002)(rows)
    assert got.error_std.max() > 0 and np.all(
        np.abs(got.values - want) <= 5 * got.error_std + 1e-10
    )


@pytest.mark.parametrize(("size", "tol"), [(20, 0.005), (1100, 0.02)])
def test_sampled_values_add_up_and_their_intervals_are_honest(size, tol):
    model = fit(lightgbm.LGBMClassifier, WIDE, SCORE > 0)
    # The repeated rows make a large background whose exact values are cheap.
    rows, distinct = WIDE[100:130], WIDE[:20]
    want = pyshap.TreeExplainer(model, distinct, "probability", tol=0).shap_values(rows)
    background = np.tile(distinct, (size // 20, 1))
    covered = []
    for seed in range(10):
        part = slice(3 * seed, 3 * seed + 3)
        got = pyshap.TreeExplainer(model, background, "probability", tol=tol, seed=seed)(rows[part])
        close(got.values.sum(axis=1) + got.base_values, model.booster_.predict(rows[part]))
        assert got.converged.all() and got.seed == seed
        assert np.all(got.error_std.max(axis=1) <= tol * np.ptp(np.c_[got.values, [0] * 3], axis=1))
        covered.append(np.abs(got.values - want[part]) <= 1.96 * got.error_std)
    assert 0.9 <= np.mean(covered) <= 0.99


def test_a_row_depends_on_neither_its_neighbours_nor_the_threads():
    model = fit(lightgbm.LGBMClassifier, WIDE, SCORE > 0)
    alone = pyshap.TreeExplainer(model, WIDE[:9], "probability", n_jobs=1).shap_values(WIDE[15])
    among = pyshap.TreeExplainer(model, WIDE[:9], "probability", n_jobs=2).shap_values(WIDE[10:20])
    np.testing.assert_array_equal(among[5], alone)
    strict = pyshap.TreeExplainer(model, WIDE[:9], "probability", tol=1e-7)
    assert not strict(WIDE[15:16]).converged[0]


def test_a_rare_background_row_is_not_lost_from_the_sum(binary):
    background, weights = np.r_[np.tile(X[0], (1500, 1)), X[1:2]], np.r_[np.ones(1500), 1e-3]
    got = pyshap.TreeExplainer(binary, background, "probability", weights=weights)(X[2:3])
    close(got.values, exact(binary.booster_.predict, X[2:3], X[:2], weights=[1500, 1e-3])[..., 0])


def test_a_rare_class_in_a_large_background_is_not_missed():
    rare = np.quantile(SCORE, 0.997) < SCORE
    model = fit(lightgbm.LGBMClassifier, WIDE[:, :6], rare, min_child_samples=2, reg_lambda=1)
    background, row = WIDE[:, :6], WIDE[:1, :6]
    want = pyshap.TreeExplainer(model, background, "probability", tol=0).shap_values(row)
    for seed in range(8):
        got = pyshap.TreeExplainer(model, background, "probability", tol=0.05, seed=seed)(row)
        assert np.all(np.abs(got.values - want) <= 5 * got.error_std)
        assert np.linalg.norm(got.values - want) <= 0.3 * np.linalg.norm(want)


def test_unused_columns_are_no_reason_to_sample(binary):
    narrow = pyshap.importers.import_model(binary)
    wide = narrow.replace(n_columns=20_000, column=narrow.column + 9, inputs=None)
    rows = np.pad(X[:101], [(0, 0), (9, 20_000 - 14)])
    got = pyshap.TreeExplainer(wide, rows[:100], "probability")(rows[100:])
    close(got.values[:, 9:14], exact(binary.booster_.predict, X[100:101], X[:100])[..., 0])
    assert np.count_nonzero(got.values) == 5 and got.error_std is None


def test_refusals(binary, three):
    with pytest.raises(ValueError, match="needs a background"):
        pyshap.TreeExplainer(binary, model_output="probability")
    with pytest.raises(ValueError, match="no interactions"):
        pyshap.TreeExplainer(binary, X[:5], "probability").shap_interaction_values(X[:1])
    with pytest.raises(ValueError, match="one margin"):
        pyshap.TreeExplainer(three, X[:5], "probability", method="rescale").shap_values(X[:1])
    loss = pyshap.TreeExplainer(binary, X[:5], "log_loss")
    for y, message in [(None, "Pass y"), (["no"], "1 labels"), (["no", 1], "not one of")]:
        with pytest.raises(ValueError, match=message):
            loss.shap_values(X[:2], y)
    rng = np.random.default_rng(0)
    wide = random_forest(rng, columns=60, trees=60).replace(link="logistic")
    explainer = pyshap.TreeExplainer(wide, random_rows(rng, 1, 60), "probability", tol=0)
    with pytest.raises(ValueError, match="limited to 20 features"):
        explainer.shap_values(random_rows(rng, 1, 60))
