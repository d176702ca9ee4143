import matplotlib
import numpy as np
import pytest

from pyshap.explanation import Explanation

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    from matplotlib import pyplot

    yield
    pyplot.close("all")


@pytest.fixture
def people():
    """Rows with text, missing values and awkward names, the most important feature first."""
    rng = np.random.default_rng(0)
    age = rng.integers(20, 70, 60).astype(float)
    job = rng.choice(np.array(["clerk", "_cook", "$5 or $^", None], dtype=object), 60)
    pay = np.where(rng.random(60) < 0.2, np.nan, rng.random(60))
    data = np.column_stack([c.astype(object) for c in (age, job, pay, age > 40, rng.random(60))])
    return Explanation(
        rng.normal(size=(60, 5)) * [16, 8, 4, 2, 1],
        np.full(60, 0.5),
        data,
        feature_names=["возраст", "job", "pay in $ or $_", "a very long name " * 8, "luck"],
        output_scale="log-odds",
    )
