"""The user's model as a checked function from a table to (rows, outputs) numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pyshap._errors import ExplainerError, InvalidModelError, UnsupportedError
from pyshap.agnostic.query import Floats

_METHOD_SCALES = {"predict_proba": "probability", "decision_function": "margin"}
# The keywords that make each library's `predict` skip its link.
_MARGIN_OPTIONS: dict[str, dict[str, Any]] = {
    "xgboost": {"output_margin": True},
    "lightgbm": {"raw_score": True},
    "catboost": {"prediction_type": "RawFormulaVal"},
}


class Model:
    """A model or function, which is called but never changed.

    Attributes
    ----------
    inner_model : object
        What the user passed.
    owner : object
        The fitted object behind a bound method, else `inner_model`.
    output_scale : str or None
        The unit of the outputs, where it is known.
    """

    def __init__(
        self, model: Any, model_output: str | None = None, *, inner_model: Any = None
    ) -> None:
        self.inner_model = model if inner_model is None else inner_model
        self.owner = getattr(model, "__self__", model)
        self._function, self.output_scale = _function_of(model, model_output)

    def __call__(self, X: Any) -> Any:
        """Return what the model returns."""
        return self._function(X)

    def outputs(self, X: Any, n_rows: int, shape: tuple[int, ...] | None = None) -> Floats:
        """Return a checked copy of the outputs for `n_rows` rows; `shape` is that of one row's."""
        try:
            returned = self._function(X)
        except Exception as error:
            raise ExplainerError(
                f"The model raised {type(error).__name__} on a {type(X).__name__} of {n_rows} "
                f"rows: {error}\nIt must take any mix of cells from the background and the data, "
                "in a table like the background."
            ) from error
        outputs = _as_numbers(returned)
        if shape is not None and n_rows == 1 and outputs.shape == shape:
            outputs = outputs[None]  # the model squeezed its answer
        if outputs.ndim == 0 and n_rows == 1:
            outputs = outputs[None]
        expected = "(rows,) or (rows, outputs)" if shape is None else (n_rows, *shape)
        fits = outputs.ndim in (1, 2) and len(outputs) == n_rows and outputs.size > 0
        if not fits or shape not in (None, outputs.shape[1:]):
            raise InvalidModelError(
                f"The model returned the shape {outputs.shape} for {n_rows} rows, but it must "
                f"return {expected}."
            )
        if not np.isfinite(outputs).all():
            bad = np.count_nonzero(~np.isfinite(outputs.reshape(n_rows, -1)).all(axis=1))
            raise InvalidModelError(
                f"The model returned NaN or infinity for {bad} of {n_rows} rows. It must be finite "
                "for any mix of cells from the background and the data."
            )
        return outputs


def _as_numbers(returned: Any) -> Floats:
    if hasattr(returned, "detach"):
        returned = returned.detach().cpu()
    elif hasattr(returned, "toarray"):
        returned = returned.toarray()
    try:
        cells = np.asarray(returned)
        if returned is not None and cells.dtype.kind in "biufO":
            return np.array(cells, np.float64, order="C")
    except (TypeError, ValueError):
        pass
    raise InvalidModelError(
        f"The model must return numbers, but it returned {returned!r:.80}. For a classifier, "
        "explain predict_proba rather than its labels."
    )


def _function_of(model: Any, model_output: str | None) -> tuple[Callable[[Any], Any], str | None]:
    if model_output == "log_loss":
        raise UnsupportedError("model_output='log_loss' needs a tree model.")
    if callable(model) and model_output in (None, "raw"):
        return model, _METHOD_SCALES.get(getattr(model, "__name__", ""))
    library = type(model).__module__.partition(".")[0]
    if library == "xgboost" and hasattr(model, "save_raw"):
        return partial(_predict_booster, model, model_output in (None, "raw")), None
    if model_output == "raw" and library in _MARGIN_OPTIONS:
        return partial(model.predict, **_MARGIN_OPTIONS[library]), None
    methods = {
        None: ["predict_proba", "decision_function", "predict"],
        "raw": ["decision_function", "predict_proba", "predict"],
        "probability": ["predict_proba"],
        "response": ["predict_proba", "predict"],
    }.get(model_output, [str(model_output)])
    for name in methods:
        if callable(getattr(model, name, None)):
            return getattr(model, name), _METHOD_SCALES.get(name)
    raise InvalidModelError(
        f"A {type(model).__name__} has no method {' or '.join(methods)}. Pass a fitted model that "
        "has one, or a function from a table to its outputs and no model_output."
    )


def _predict_booster(booster: Any, margin: bool, X: Any) -> Any:
    import xgboost

    return booster.predict(xgboost.DMatrix(X, enable_categorical=True), output_margin=margin)
