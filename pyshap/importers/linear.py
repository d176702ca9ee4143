"""Linear models, alone or at the end of a column-wise pipeline, read as coefficients."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap.importers._transform import Transform
from pyshap.importers.pipeline import split_pipeline
from pyshap.tables import Table, as_table

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class LinearModel:
    """``features(X) @ coef.T + intercept``.

    Attributes
    ----------
    coef : array of shape (outputs, features)
    intercept : array of shape (outputs,)
    missing : float or None
        A value that, like NaN, counts as zero. None if the model takes no missing values.
    """

    coef: Floats
    intercept: Floats
    names: tuple[str, ...] | None = None
    output_scale: str | None = None
    missing: float | None = None
    transform: Transform | None = None

    @property
    def column_input(self) -> NDArray[Any]:
        """The input column behind each feature."""
        return self.transform.column_input if self.transform else np.arange(self.coef.shape[1])

    @property
    def n_inputs(self) -> int:
        """The number of input columns."""
        return self.transform.n_inputs if self.transform else self.coef.shape[1]

    def features(self, rows: Table) -> NDArray[Any]:
        """Return the numbers that the coefficients multiply; never write to them."""
        numbers = (self.transform(rows) if self.transform else rows).numbers()
        if self.missing is not None:
            numbers = np.where(np.isnan(numbers) | (numbers == self.missing), 0, numbers)
        if not np.isfinite(numbers).all():
            column = int(self.column_input[np.isfinite(numbers).all(axis=0).argmin()])
            raise ValueError(
                f"Column {rows.names[column] if rows.names else column!r} holds a missing or "
                "infinite value, which a linear model cannot take. Impute it first."
            )
        return numbers

    def predict(self, X: Any) -> Floats:
        """Return the raw output, (rows,) or (rows, outputs)."""
        outputs = self.features(as_table(X).align(self.names, self.n_inputs)) @ self.coef.T
        return np.asarray((outputs + self.intercept)[:, 0 if len(self.coef) == 1 else slice(None)])


def read_linear(model: Any) -> LinearModel | None:
    """Return the model's coefficients, or None if its raw output is not linear in its input."""
    if isinstance(model, tuple) and len(model) == 2:
        return _from_arrays(*model)
    if type(model).__module__.startswith("sklearn.") and hasattr(model, "best_estimator_"):
        return read_linear(model.best_estimator_)
    if (split := split_pipeline(model)) is not None:
        final = read_linear(split[1])
        return final and replace(final, transform=split[0], names=split[0].names)
    if hasattr(model, "get_booster") or hasattr(model, "save_raw"):
        return _from_xgboost(model)
    if hasattr(model, "coef_") and hasattr(model, "intercept_"):
        return _from_attributes(model)
    return None


def _from_arrays(coef: Any, intercept: Any) -> LinearModel:
    labels = getattr(coef, "columns", getattr(coef, "index", None))
    names = None if labels is None or callable(labels) else tuple(map(str, labels))
    try:
        matrix = np.array(coef.toarray() if hasattr(coef, "toarray") else coef, np.float64, ndmin=2)
        offsets = np.full(len(matrix), intercept, np.float64)
        if matrix.ndim == 2 and matrix.size and np.isfinite(np.c_[matrix, offsets]).all():
            return LinearModel(matrix, offsets, names)
    except (TypeError, ValueError):
        pass
    raise InvalidModelError(
        "A linear model needs finite coefficients, (features,) or (outputs, features), and one "
        "intercept for each output."
    )


def _from_attributes(model: Any) -> LinearModel | None:
    """Read ``coef_``, and check it against the model: some have it but predict otherwise."""
    names = getattr(model, "feature_names_in_", None)
    # A generalised linear model is linear before its link.
    methods = [
        name
        for name in ("decision_function", "_linear_predictor", "predict")
        if hasattr(model, name)
    ]
    if not methods:
        return _from_arrays(model.coef_, model.intercept_)
    coef = _from_arrays(model.coef_, 0).coef
    if coef.shape[1] != getattr(model, "n_features_in_", coef.shape[1]):
        return None
    probe = np.vstack(
        [np.zeros(coef.shape[1]), np.random.default_rng(0).random((3, coef.shape[1]))]
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        outputs = np.asarray(getattr(model, methods[0])(probe.copy()))
    if outputs.dtype.kind != "f" or outputs.size != len(probe) * len(coef):
        return None
    outputs = outputs.reshape(len(probe), -1).astype(np.float64)
    slack = 1e-5 * (np.abs(coef).sum(axis=1) + np.abs(outputs[0]))
    if not (np.abs(outputs - outputs[0] - probe @ coef.T) <= slack).all():
        return None
    scale = _scale(model, methods[0], len(coef))
    return LinearModel(coef, outputs[0], None if names is None else tuple(names), scale)


def _scale(model: Any, method: str, n_outputs: int) -> str | None:
    if method == "decision_function":
        logistic = (
            type(model).__name__.startswith("Logistic") or getattr(model, "loss", "") == "log_loss"
        )
        return "log-odds" if logistic and n_outputs == 1 else "margin"
    link = getattr(getattr(model, "_base_loss", None), "link", None)
    return "log" if type(link).__name__ == "LogLink" else None


def _from_xgboost(model: Any) -> LinearModel | None:
    if getattr(model, "booster", "gblinear") != "gblinear":
        return None
    import xgboost

    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] != "gblinear":
        return None
    learner = json.loads(booster.save_raw("json"))["learner"]
    count = booster.num_features()
    # One row of weights for each feature, then the biases.
    weights = np.array(learner["gradient_booster"]["model"]["weights"], np.float32)
    origin = xgboost.DMatrix(np.zeros((1, count)), nthread=1)
    intercept = booster.predict(origin, output_margin=True, validate_features=False)
    linear = _from_arrays(weights.reshape(count + 1, -1)[:-1].T, intercept.ravel())
    objective = learner["objective"]["name"]
    scale = "log-odds" if ":logi" in objective else "margin" if len(linear.coef) > 1 else None
    names = None if booster.feature_names is None else tuple(booster.feature_names)
    missing = getattr(model, "missing", None)
    return replace(
        linear, names=names, output_scale=scale, missing=np.nan if missing is None else missing
    )
