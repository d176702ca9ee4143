"""Train the demo's model: ``python -m pyshap.demo.make_model``."""

from typing import Any

from pyshap.demo import HEART_MODEL, load_heart

NOMINAL = ["chest_pain", "rest_ecg", "thal"]


def train() -> Any:
    """Return a LightGBM booster that is small enough to ship."""
    import lightgbm

    X, y, names = load_heart()
    options = {
        "objective": "binary",
        "learning_rate": 0.08,
        "num_leaves": 6,
        "min_data_in_leaf": 15,
        "feature_fraction": 0.6,
        "deterministic": True,
        "num_threads": 1,
        "seed": 0,
        "verbose": -1,
    }
    data = lightgbm.Dataset(X, y, feature_name=names, categorical_feature=NOMINAL)
    return lightgbm.train(options, data, num_boost_round=50)


if __name__ == "__main__":
    train().save_model(HEART_MODEL)
