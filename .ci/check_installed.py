"""Check an installed pyshap: its files, and its values against LightGBM's own."""

import sys
from importlib.metadata import version
from pathlib import Path

import lightgbm
import numpy as np

import pyshap
from pyshap.demo import load_heart

package = Path(pyshap.__file__).parent
assert package.is_relative_to(sys.prefix), f"{package} is not the installed package"
assert pyshap.__version__ == version("pyshap"), "CMakeLists.txt and pyproject.toml disagree"
for path in (
    package / "py.typed",
    package / "_core.pyi",
    package / "capi.pxd",
    Path(pyshap.get_include(), "pyshap.h"),
    Path(pyshap.get_cmake_dir(), "pyshap-config.cmake"),
):
    assert path.is_file(), f"{path} is missing"

X, y, _ = load_heart()
model = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, y), 50)
own = model.predict(X, pred_contrib=True)
np.testing.assert_allclose(pyshap.TreeExplainer(model).shap_values(X), own[:, :-1], atol=1e-10)
print(f"pyshap {pyshap.__version__} gives LightGBM's own values.")
