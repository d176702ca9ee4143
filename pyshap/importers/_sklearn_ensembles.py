"""scikit-learn's ensembles of other models, which are forests when their members are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import MARKER_IS_MISSING, Forest
from pyshap._inputs import CodedInputs, Inputs, StackedInputs
from pyshap.importers import _routing, _table
from pyshap.importers._sklearn_trees import own_output
from pyshap.importers._source import Source, is_a, not_additive, not_fitted

_CLASSES = ("BaseBagging", "VotingClassifier", "VotingRegressor", "MultiOutputRegressor")


class _Member(NamedTuple):
    """A forest, its weight, and where its columns and outputs are in the whole."""

    forest: Forest
    weight: float
    columns: NDArray[Any]
    outputs: NDArray[Any]


def accepts(model: object) -> bool:
    """Tell whether this is one of the ensembles that this file reads."""
    return is_a(model, "sklearn", *_CLASSES)


def is_additive(model: Any) -> bool:
    """Tell whether the members' trees add up to the ensemble's prediction."""
    try:
        read(model)
    except InvalidModelError:
        return False
    return True


def read(model: Any) -> Source:
    """Read a fitted ensemble. Each member is checked against its own output."""
    if not hasattr(model, "estimators_"):
        raise not_fitted(model)
    subject, is_classifier = f"This {type(model).__name__}", hasattr(model, "classes_")
    if getattr(model, "voting", None) == "hard":
        raise not_additive(subject, "it counts votes")
    for member in model.estimators_:
        if not _table.is_tree_model(member):
            raise not_additive(subject, f"it holds a {type(member).__name__}")
    forests = [_table.import_model(member) for member in model.estimators_]
    if obstacle := _obstacle(model, forests):
        raise not_additive(subject, obstacle)

    inputs, columns = _inputs(model, forests)
    weights, outputs = _shares(model, forests)
    forest = _sum_of(
        [_Member(*member) for member in zip(forests, weights, columns, outputs, strict=True)],
        len(model.classes_) if is_classifier else 1 + max(own.max() for own in outputs),
        inputs=inputs,
        classes=model.classes_ if is_classifier else None,
        unit="probability" if is_classifier else None,
        base_is_array=True,
        averaged=is_a(model, "sklearn", "BaseBagging"),
    )
    # Members of other libraries would start their own threads, and levels would need a frame.
    plain = all(is_a(member, "sklearn", "BaseDecisionTree") for member in model.estimators_)
    if not plain or not _reads_plain_numbers(inputs):
        return Source(forest)
    return Source(
        forest, own_output(model, "predict_proba" if is_classifier else "predict", inputs)
    )


def _obstacle(model: Any, forests: list[Forest]) -> str | None:
    for member, forest in zip(model.estimators_, forests, strict=True):
        name, gives_shares = type(member).__name__, forest.unit == "probability"
        if forest.link != "identity" or gives_shares != hasattr(model, "classes_"):
            return f"its {name} passes its trees through a link function"
        if is_a(model, "sklearn", "BaseBagging") and not _reads_plain_numbers(forest.inputs):
            return f"each {name} encodes its own sample of columns"
    if len({(own.marker_low, own.marker_high) for own in forests if _uses_marker(own)}) > 1:
        return "its members have different markers for missing values"
    if len({own.code_flags for own in forests if _takes_codes(own)}) > 1:
        return "its members read category codes in different ways"
    return None


def _reads_plain_numbers(inputs: Inputs) -> bool:
    return inputs.are_columns and not inputs.levels


def _uses_marker(forest: Forest) -> bool:
    return bool((forest.split_flags & MARKER_IS_MISSING).any())


def _takes_codes(forest: Forest) -> bool:
    """Tell whether a category split reads a column that holds codes, not levels, in a frame."""
    known = list(forest.inputs.level_numbers())
    return not np.isin(forest.column[forest.category_set >= 0], known).all()


def _inputs(model: Any, forests: list[Forest]) -> tuple[Inputs, list[Any]]:
    """Return the ensemble's inputs, and each member's columns among theirs."""
    parts = [forest.inputs for forest in forests]
    n_inputs = getattr(model, "n_features_in_", parts[0].n_inputs)
    names = getattr(model, "feature_names_in_", None)
    if is_a(model, "sklearn", "BaseBagging"):
        shared = CodedInputs(
            n_inputs,
            names=names,
            absent_is_missing=parts[0].absent_is_missing,
            allows_missing=parts[0].allows_missing,
            narrows_integers=getattr(parts[0], "narrows_integers", False),
        )
        return shared, model.estimators_features_
    if all(_reads_plain_numbers(part) and vars(part) == vars(parts[0]) for part in parts):
        return parts[0], [np.arange(n_inputs)] * len(parts)
    stacked = StackedInputs(n_inputs, names=names, parts=parts)
    spans = zip(stacked.first_column, parts, strict=True)
    return stacked, [first + np.arange(part.n_columns) for first, part in spans]


def _shares(model: Any, forests: list[Forest]) -> tuple[Any, list[Any]]:
    """Return each member's weight and outputs."""
    if is_a(model, "sklearn", "MultiOutputRegressor"):
        return np.ones(len(forests)), list(np.arange(len(forests))[:, None])
    weights = np.ones(len(forests))
    if getattr(model, "weights", None) is not None:
        listed = zip(model.weights, model.estimators, strict=True)
        weights = np.array([weight for weight, (_, member) in listed if member != "drop"], float)
    # Members are fitted on the positions of the classes, and a sample may lack some.
    outputs = [np.array(own.classes or range(own.n_outputs), int) for own in forests]
    return weights / weights.sum(), outputs


def _sum_of(members: Sequence[_Member], n_outputs: int, **description: Any) -> Forest:
    forests = [member.forest for member in members]
    narrow = all(forest.n_outputs == 1 for forest in forests)
    first_set = _routing.offsets_of([len(forest.set_start) - 1 for forest in forests])
    parts: dict[str, list[Any]] = {"value": [], "column": [], "category_set": [], "tree_output": []}
    base = np.zeros(n_outputs)
    for (forest, weight, columns, outputs), first in zip(members, first_set, strict=False):
        base[outputs] += weight * forest.base
        value = np.zeros((len(forest.left), 1 if narrow else n_outputs))
        own = np.repeat(forest.tree_output, np.diff(forest.tree_start))[:, None]
        places = 0 if narrow else outputs[own + np.arange(forest.value.shape[1])]
        value[np.arange(len(value))[:, None], places] = weight * forest.value
        parts["value"].append(value)
        parts["tree_output"].append(np.full(forest.n_trees, outputs[0] if narrow else 0))
        parts["column"].append(np.take(columns, forest.column, mode="clip"))
        parts["category_set"].append(
            np.where(forest.category_set < 0, -1, first + forest.category_set)
        )
    for name in ("left", "right", "threshold", "split_flags", "cover", "set_words"):
        parts[name] = [getattr(forest, name) for forest in forests]
    if description["averaged"]:
        parts["tree_round"] = [np.full(own.n_trees, index) for index, own in enumerate(forests)]
    else:
        parts["tree_round"] = [forest.tree_round for forest in forests]
    description |= {name: np.concatenate(arrays) for name, arrays in parts.items()}
    marked = next(filter(_uses_marker, forests), forests[0])
    return Forest(
        n_columns=description["inputs"].n_columns,
        tree_start=_routing.offsets_of(
            np.concatenate([np.diff(own.tree_start) for own in forests])
        ),
        set_start=_routing.offsets_of(np.concatenate([np.diff(own.set_start) for own in forests])),
        base=base,
        marker_low=marked.marker_low,
        marker_high=marked.marker_high,
        code_flags=next(filter(_takes_codes, forests), forests[0]).code_flags,
        copy=False,
        **description,
    )
