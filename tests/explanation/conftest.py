import numpy as np
import pandas as pd
import pytest

from pyshap.explanation import Explanation


@pytest.fixture
def make():
    """Build an explanation of 6 rows and 3 features with the given trailing axes."""

    def build(*trailing, interactions=False):
        rng = np.random.default_rng(0)
        values = rng.normal(size=(6, 3, *trailing))
        outputs = trailing[interactions:]
        if interactions:
            values = values + values.swapaxes(1, 2)
        data = np.array([[20 + i, "abc"[i % 3], i / 4] for i in range(6)], dtype=object)
        data[4, 1] = None
        return Explanation(
            values,
            rng.normal(size=(6, *outputs)),
            data,
            instance_names=pd.Index([10, 30, 20, 60, 50, 40], name="id"),
            feature_names=["age", "job", "pay"],
            output_names=["cat", "dog", "eel"][: outputs[0]] if outputs else None,
            error_std=np.abs(values) / 10,
            interactions=interactions,
            game="marginal",
            output_scale="log-odds",
            method="kernel",
            background_size=5000,
            background_sample=100,
            seed=7,
            converged=np.arange(6) != 2,
            gap=1e-15,
        )

    return build
