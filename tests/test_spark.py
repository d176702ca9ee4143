"""The Spark example of the manual, in local mode."""

import re
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import pyshap
from pyshap.demo import HEART_MODEL, load_heart

PAGE = Path(__file__).parents[1] / "docs" / "scaling-out.md"


@pytest.mark.spark
@pytest.mark.filterwarnings("ignore:::pyspark", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_the_example_gives_the_values_of_one_process(tmp_path, monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.local.dir": str(tmp_path),
        "spark.sql.warehouse.dir": str(tmp_path),
    }
    example = re.search(r"<!-- needs: spark -->\n```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate():
        exec(example[1], namespace := {})
        assert namespace["explained"].rdd.getNumPartitions() == 2
        rows = sorted(namespace["explained"].collect())
    want = pyshap.TreeExplainer(HEART_MODEL).shap_values(load_heart().X)
    assert [row[0] for row in rows] == list(range(len(want)))
    assert_allclose([row[1:] for row in rows], want, rtol=0, atol=1e-12)
