"""Dask input against the same call in one process."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import pyshap
from pyshap._errors import DimensionError
from pyshap._partitioned import by_partition
from pyshap.demo import HEART_CSV, HEART_MODEL


@pytest.fixture(scope="module")
def heart():
    frame = pd.read_csv(HEART_CSV).rename(index=lambda row: 1000 + 2 * row)
    return frame.drop(columns="disease"), frame["disease"]


@pytest.fixture(autouse=True)
def _no_scheduler_of_an_earlier_test():
    with dask.config.set(scheduler="synchronous"):
        yield


def close(got, want):
    assert got.shape == want.shape
    assert_allclose(got, want, rtol=0, atol=1e-12)


class Probe:
    """Reports where and how each row was explained."""

    n_jobs = None

    @by_partition
    def shap_values(self, X, silent=False):
        return np.tile([os.getpid(), self.n_jobs, silent], (len(X), 1))


def test_a_cluster_of_two_processes_gives_the_same_values(heart, tmp_path):
    X, _ = heart
    lazy, explainer = dd.from_pandas(X, npartitions=5), pyshap.TreeExplainer(HEART_MODEL, X[:20])
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        dask.config.set(scheduler=client),
    ):
        frame = explainer(lazy).to_frame().compute()
        values = explainer.shap_values(da.from_array(X.to_numpy(), (100, 5))).compute()
        ran_in = set(Probe().shap_values(lazy).compute()[:, 0])
        workers = set(client.run(os.getpid).values())
    assert len(workers) == 2 and ran_in <= workers - {os.getpid()}
    pd.testing.assert_frame_equal(frame, explainer(X).to_frame(), rtol=0, atol=1e-12)
    close(values, explainer.shap_values(X))


def test_tasks_are_quiet_and_take_one_thread_unless_told_otherwise():
    probe, rows = Probe(), da.zeros((4, 2), chunks=2)
    assert probe.shap_values(rows).compute()[0, 1:].tolist() == [1, True]
    assert probe.n_jobs is None
    probe.n_jobs = 3
    assert probe.shap_values(rows).compute()[0, 1] == 3


def test_every_form_of_the_result(heart):
    X, _ = heart
    explainer, lazy = pyshap.TreeExplainer(HEART_MODEL), dd.from_pandas(X, npartitions=4)
    kept = X.index > 1300  # leaves two partitions empty
    got, want = explainer(lazy.query("index > 1300")), explainer(X[kept])
    assert got.feature_names == want.feature_names
    close(got.values.compute(), want.values)
    close(got.base_values.compute(), want.base_values)
    whole = got.compute()
    close(whole.values, want.values)
    assert list(whole.instance_names) == list(X.index[kept])
    assert got.to_frame().divisions == lazy.divisions
    reasons = want.reasons(2, direction="up").to_frame()
    got = got.reasons(2, direction="up").compute()
    pd.testing.assert_frame_equal(got.astype(reasons.dtypes), reasons)
    pairs = explainer.shap_interaction_values(lazy).compute()
    close(pairs, explainer.shap_interaction_values(X))


def test_rows_of_an_array_are_numbered_throughout(heart):
    lazy = pyshap.TreeExplainer(HEART_MODEL)(da.from_array(heart[0].to_numpy(), chunks=100))
    assert lazy.values.chunks == ((100, 100, 70), (13,))
    assert lazy.to_frame().compute().index.tolist() == list(range(270))


def test_labels_follow_their_rows(heart):
    X, y = (part[:12] for part in heart)
    explainer = pyshap.TreeExplainer(HEART_MODEL, X[:3], model_output="log_loss")
    want, lazy = explainer.shap_values(X, y), dd.from_pandas(X, npartitions=3)
    close(explainer.shap_values(lazy, dd.from_pandas(y, npartitions=3)).compute(), want)
    close(explainer.shap_values(da.from_array(X.to_numpy(), 5), y=y).compute(), want)
    with pytest.raises(DimensionError, match="partitions of X"):
        explainer.shap_values(lazy, y)


def test_wrong_columns_are_refused_before_any_work(heart):
    def unreachable(part):
        raise AssertionError("a partition was computed")

    X, _ = heart
    lazy = dd.from_pandas(X, npartitions=2).map_partitions(unreachable, meta=X[:0])
    explainer = pyshap.TreeExplainer(HEART_MODEL)
    explainer(lazy).to_frame()
    with pytest.raises(DimensionError, match="lacks the column 'age'"):
        explainer(lazy.drop(columns="age"))
    with pytest.raises(ValueError, match="cannot go to out="):
        explainer.shap_values(lazy, out=np.empty(X.shape))


def test_sampled_values_do_not_depend_on_the_partitions():
    X = np.random.default_rng(0).normal(size=(9, 12))

    def predict(rows):
        return np.c_[np.tanh(rows.sum(axis=1)), rows.max(axis=1)]

    explainer = pyshap.KernelExplainer(predict, X[:3])
    lazy = explainer.shap_values(da.from_array(X, chunks=4), nsamples=100)
    close(lazy.compute(), explainer.shap_values(X, nsamples=100))


@pytest.mark.parametrize("algorithm", ["linear", "exact", "permutation"])
def test_other_explainers_take_frames(algorithm, heart):
    X, y = heart[0].iloc[:20, :4], heart[1][:20]
    explainer = pyshap.Explainer(Ridge().fit(X, y), X[:5], algorithm=algorithm)
    lazy = explainer(dd.from_pandas(X, npartitions=2))
    pd.testing.assert_frame_equal(lazy.to_frame().compute(), explainer(X).to_frame())
