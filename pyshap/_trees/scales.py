"""What ``model_output`` asks of a forest."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap._forest import Forest

Response = Literal["link", "log_loss", "squared_loss"]

_PROBABILITY_LINKS = ("logistic", "softmax")


class Scale(NamedTuple):
    """The quantity that is explained."""

    unit: str
    response: Response | None = None  # None: the margins themselves
    both_classes: bool = False  # one probability is reported as two

    @property
    def is_loss(self) -> bool:
        """Whether the quantity depends on each row's label."""
        return self.response in ("log_loss", "squared_loss")


def resolve_scale(model_output: str, forest: Forest) -> Scale:
    """Return the scale that a ``model_output`` means for this forest."""
    if model_output in ("raw", "margin"):
        return Scale(forest.unit)
    if model_output == "decision_function" and forest.classes and forest.unit != "probability":
        return Scale(forest.unit)
    if model_output in ("probability", "predict_proba"):
        return _probability(model_output, forest)
    if model_output == "log_loss":
        return _loss(forest)
    if model_output == "response" or (model_output == "predict" and not forest.classes):
        return _response(model_output, forest)
    raise ValueError(
        f"model_output={model_output!r} is unknown for this model. Choose 'raw', 'probability', "
        "'predict_proba', 'log_loss' or 'response'."
    )


def _refuse(model_output: str, lack: str) -> ValueError:
    return ValueError(
        f"model_output={model_output!r} is not available: {lack}. Use model_output='raw', or pass "
        "the model's own function to pyshap.Explainer."
    )


def _response(model_output: str, forest: Forest) -> Scale:
    if forest.link is None:
        raise _refuse(model_output, "this model's response is no known function of its trees")
    if forest.link == "identity" and forest.link_scale == 1:
        return Scale(forest.unit)
    return Scale("probability" if forest.link in _PROBABILITY_LINKS else "target", "link")


def _probability(model_output: str, forest: Forest) -> Scale:
    scale = _response(model_output, forest)
    if scale.unit != "probability":
        raise _refuse(model_output, "this model does not predict probabilities")
    return scale._replace(both_classes=model_output == "predict_proba" and forest.n_outputs == 1)


def _loss(forest: Forest) -> Scale:
    unit = _response("log_loss", forest).unit
    if forest.n_outputs == 1:
        if forest.link == "logistic":
            return Scale("log loss", "log_loss")
        if forest.link == "identity" and unit == "target":
            return Scale("squared error", "squared_loss")  # as in shap
    elif forest.link == "softmax" or (
        forest.link == "identity" and unit == "probability" and forest.classes
    ):
        return Scale("log loss", "log_loss")
    raise _refuse("log_loss", "it needs a classifier of one target, or a plain regressor")


def read_labels(y: Any, rows: int, forest: Forest) -> NDArray[np.float64]:
    """Return the label of each row as a number: for a classifier, the position of its class."""
    if y is None:
        raise ValueError("model_output='log_loss' needs the true label of each row. Pass y.")
    labels = np.asarray(y).reshape(-1)
    if len(labels) != rows:
        raise DimensionError(f"y has {len(labels)} labels, but there are {rows} rows.")
    if not forest.classes:
        return np.ascontiguousarray(labels, np.float64)
    positions = {label: position for position, label in enumerate(forest.classes)}
    try:
        return np.array([positions[label] for label in labels.tolist()], np.float64)
    except KeyError as unknown:
        raise ValueError(
            f"y holds {unknown}, which is not one of the model's classes {forest.classes!r:.200}."
        ) from None
