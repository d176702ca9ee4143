import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import pyshap
from pyshap import links, maskers, utils
from pyshap._errors import InvalidMaskerError, UnsupportedError
from pyshap.utils import kmeans, sample

X = np.random.default_rng(0).normal(size=(150, 3))
FRAME = pd.DataFrame(
    {"a": X[:, 0], "n": (3 * X[:, 1]).astype(int), "c": np.where(X[:, 0] > 0, "up", "down")}
)


def test_sample_keeps_the_container_and_the_order_of_shap():
    order = np.random.RandomState(3).permutation(150)[:5]
    assert np.array_equal(sample(X, 5, 3), X[order])
    assert sample(FRAME, 5, 3).equals(FRAME.iloc[order])
    assert sample(FRAME["a"], 5, 3).equals(FRAME["a"].iloc[order])
    assert sample(list(range(150)), 5, 3) == order.tolist()
    assert np.array_equal(sample(scipy.sparse.csr_matrix(X), 5, 3).toarray(), X[order])
    assert sample(X, 150) is X
    with pytest.raises(ValueError, match="at least 1"):
        sample(X, -1)


def test_independent_cuts_only_when_asked():
    assert maskers.Independent(X).shape == (150, 3)
    cut = pickle.loads(pickle.dumps(maskers.Independent(X, 10, weights=np.arange(1, 151))))
    assert np.array_equal(cut.data, sample(X, 10))
    kept = sample(np.arange(1, 151), 10)
    np.testing.assert_allclose(cut.weights, kept / kept.sum())


def test_independent_masks_a_row():
    (rows,) = maskers.Independent(X[:4])([True, False, True], X[9])
    assert np.array_equal(rows, np.where([True, False, True], X[9], X[:4]))


def test_background_weights_are_normalised_and_zeros_dropped():
    table, weights = maskers.as_background(X[:3], [3, 0, 1])
    assert np.array_equal(table.native, X[[0, 2]]) and weights.tolist() == [0.75, 0.25]
    assert maskers.as_background(X[:3], [2, 2, 2])[1] is None
    assert maskers.as_background(X[0])[0].n_rows == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: maskers.Independent(X[:0]),
        lambda: maskers.Independent(None),
        lambda: maskers.Independent(X[:2], weights=[1]),
        lambda: maskers.Independent(X[:2], weights=[1, -1]),
        lambda: maskers.Independent(X[:2], weights=[0, 0]),
        lambda: maskers.Independent(X[:2], weights=[1, np.nan]),
        lambda: maskers.Independent(maskers.Gaussian(X)),
        lambda: maskers.Gaussian(FRAME),
        lambda: maskers.Gaussian(X[:1]),
        lambda: maskers.Gaussian(np.where(X > 2, np.nan, X)),
        lambda: maskers.Gaussian((np.zeros(2), np.eye(3))),
        lambda: maskers.Gaussian((np.zeros(2), [[1, 2], [2, 1]])),
        lambda: maskers.Impute(X, method="knn"),
        lambda: maskers.Empirical(X, bandwidth=0),
        lambda: maskers.Empirical(FRAME, discrete=["z"]),
    ],
)
def test_bad_maskers_are_refused(make):
    with pytest.raises(InvalidMaskerError):
        make()


def test_skipped_maskers_say_so():
    with pytest.raises(UnsupportedError, match="no Partition masker"):
        maskers.Partition(X)


def test_empirical_finds_discrete_columns():
    frame = FRAME.assign(n=FRAME["n"] % 4)
    assert maskers.Empirical(frame).discrete.tolist() == [False, True, True]
    assert maskers.Empirical(frame, discrete=["a"]).discrete.tolist() == [True, False, True]


def test_kmeans_keeps_frames_and_valid_values():
    frame = FRAME.assign(a=FRAME["a"] * 100)
    summary = kmeans(frame, 4)
    centres = summary.table.native
    assert centres.dtypes.equals(frame.dtypes) and summary.group_names == ["a", "n", "c"]
    assert centres["a"].isin(frame["a"]).all()
    assert (centres["c"] == np.where(centres["a"] > 0, "up", "down")).all()
    exact = kmeans(frame, 4, round_values=False)
    np.testing.assert_allclose(
        exact.weights @ exact.table.native[["a", "n"]], frame[["a", "n"]].mean()
    )
    assert kmeans(np.ones((5, 2)), 3).data.shape == (1, 2)


def test_kmeans_equals_that_of_shap():
    shap = pytest.importorskip("shap")
    holes = np.where(X > 1.8, np.nan, X)
    for data, rounded in [(X, True), (holes, False)]:
        ours, theirs = kmeans(data, 5, rounded), shap.kmeans(data, 5, rounded)
        np.testing.assert_allclose(ours.data, theirs.data)
        np.testing.assert_allclose(ours.weights, theirs.weights)


def test_utils_has_the_other_names_of_shap():
    assert utils.approximate_interactions(0, X * X[:, 2:], X)[0] == 2
    e = pyshap.Explanation(X * X[:, 2:], data=X, feature_names=["a", "b", "c"])
    assert utils.potential_interactions(e[:, "a"], e).tolist() == [2, 1, 0]
    with pytest.raises(pyshap.DimensionError, match="one feature"):
        utils.potential_interactions(e, e)
    with pytest.raises(UnsupportedError, match="groups="):
        utils.hclust(X)


def test_links_invert():
    assert links.logit.inverse(links.logit(0.2)) == pytest.approx(0.2)
    assert links.logit.inverse(np.array([-1e4, 1e4])).tolist() == [0, 1]
    with pytest.raises(ValueError, match="logit"):
        links.as_link("probit")
