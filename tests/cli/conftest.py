import io

import numpy as np
import pandas as pd
import pytest

from pyshap.cli import main


@pytest.fixture
def run(capfd):
    """Run a command that must succeed, and return what it prints."""

    def run(*arguments):
        status = main(list(map(str, arguments)))
        out, run.errors = capfd.readouterr()
        assert status == 0, run.errors
        return out

    return run


@pytest.fixture
def explain(run):
    return lambda *arguments: pd.read_csv(
        io.StringIO(run("explain", *arguments)), dtype={"id": str}
    )


@pytest.fixture
def refused(capfd):
    """Run a command that must fail, and return its one line of complaint."""

    def refused(*arguments):
        assert main(list(map(str, arguments))) == 1
        errors = capfd.readouterr().err
        assert errors.count("\n") == 1
        return errors

    return refused


@pytest.fixture(scope="session")
def shop():
    """Return a frame with levels of three types and missing values, and a target."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "unit price": np.round(rng.random(300) * 3000, 2),
            "stock": np.where(rng.random(300) < 0.1, np.nan, rng.integers(0, 9, 300)),
            "town": pd.Categorical(rng.choice(["Oslo", "Malmö", "NA", "=Bonn"], 300)),
            "aisle": pd.Categorical(rng.choice([30, 7, 12], 300)),
            "fresh": rng.random(300) < 0.5,
        }
    )
    y = X["unit price"] / 1000 + X.stock.fillna(9) * X.fresh / 3
    return X, y + X.town.cat.codes * (X.aisle == 12) + (X.town == "NA")


@pytest.fixture(scope="session")
def shop_model(shop, tmp_path_factory):
    """Return the path of a LightGBM model of the shop, and its own contributions."""
    import lightgbm

    X, y = shop
    options = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5, "min_data_in_leaf": 5}
    booster = lightgbm.train(options, lightgbm.Dataset(X, y), 12)
    path = tmp_path_factory.mktemp("model") / "shop.txt"
    booster.save_model(path)
    return path, booster.predict(X, pred_contrib=True)
