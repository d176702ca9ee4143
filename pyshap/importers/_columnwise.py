"""Which input column is behind each column that a fitted scikit-learn transformer gives."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap.importers._source import is_a

Sources = NDArray[np.int32]  # for each column, the input column that it is computed from


class MixesColumnsError(Exception):
    """A step may compute one column from several input columns. The message names the step."""


def _own_class(step: object) -> str | None:
    """Return the name of a class of scikit-learn's own. A subclass may transform in any way."""
    cls = type(step)
    return cls.__name__ if cls.__module__.startswith("sklearn.") else None


def active_steps(steps: Iterable[tuple[str, Any]]) -> list[Any]:
    """Return the steps of a Pipeline that do something."""
    return [step for _, step in steps if step is not None and not isinstance(step, str)]


def trace(step: Any, sources: Sources) -> Sources:
    """Return the sources of the columns that a step gives, from those of the columns it takes."""
    if isinstance(step, str) or step is None:
        return sources[:0] if step == "drop" else sources
    name = _own_class(step)
    if name in _RULES:
        return _RULES[name](step, sources)
    if name and is_a(step, "sklearn", "SelectorMixin"):
        return np.asarray(sources[step.get_support()])
    raise MixesColumnsError(type(step).__name__)


def text_readers(step: Any, sources: Sources) -> Iterator[tuple[int, list[Any]]]:
    """Yield, in the order of the steps, each input fitted as text and the missing cells known."""
    name = _own_class(step)
    if name == "Pipeline":
        with suppress(MixesColumnsError):  # inside a branch that takes one column
            for part in active_steps(step.steps):
                yield from text_readers(part, sources)
                sources = trace(part, sources)
    elif name == "ColumnTransformer":
        for label, part, _ in step.transformers_:
            yield from text_readers(part, sources[step._transformer_to_input_indices[label]])
    elif name == "FeatureUnion":
        for _, part in step.transformer_list:
            yield from text_readers(part, sources)
    elif name == "FrozenEstimator":
        yield from text_readers(step.estimator, sources)
    elif name == "SimpleImputer" and len(sources) and step.statistics_.dtype == object:
        yield from ((int(source), [step.missing_values]) for source in sources)
    elif name and hasattr(step, "categories_"):
        for source, levels in zip(sources, step.categories_, strict=True):
            if levels.dtype == object:
                yield int(source), levels[-2:].tolist()  # None and NaN are sorted last


def _one_to_one(step: Any, sources: Sources) -> Sources:
    return sources


def _repeated(widths: Callable[[Any], Any]) -> Callable[[Any, Sources], Sources]:
    """Return the rule of a step that gives a block of columns for each column in turn."""
    return lambda step, sources: np.repeat(sources, widths(step))


def _imputer(step: Any, sources: Sources) -> Sources:
    # A column that was empty in training has no statistic and is dropped.
    kept = [step.keep_empty_features or value == value for value in step.statistics_]
    flags = trace(step.indicator_, sources) if step.add_indicator else sources[:0]
    return np.concatenate([sources[kept], flags])


def _function(step: Any, sources: Sources) -> Sources:
    func = step.func
    is_cellwise = isinstance(func, np.ufunc) and (func.nin, func.nout, func.signature) == (
        1,
        1,
        None,
    )
    if func is None or (is_cellwise and not step.kw_args):
        return sources
    raise MixesColumnsError(f"FunctionTransformer({getattr(func, '__name__', '...')})")


def _polynomial(step: Any, sources: Sources) -> Sources:
    factors = [set(sources[powers > 0].tolist()) for powers in step.powers_]
    if any(len(own) > 1 for own in factors):
        raise MixesColumnsError("PolynomialFeatures")
    return np.array([own.pop() if own else sources[0] for own in factors], np.int32)


def _chain(step: Any, sources: Sources) -> Sources:
    for part in active_steps(step.steps):
        sources = trace(part, sources)
    return sources


def _union(step: Any, sources: Sources) -> Sources:
    return np.concatenate([trace(part, sources) for _, part in step.transformer_list])


def _by_column(step: Any, sources: Sources) -> Sources:
    blocks = [sources[:0]]
    for name, part, _ in step.transformers_:
        span = step.output_indices_[name]
        width = span.stop - span.start
        if not width:
            continue
        taken = sources[step._transformer_to_input_indices[name]]
        # Whatever a branch does with one input column, such as counting its words, stays its own.
        block = np.repeat(taken[:1], width) if len(set(taken)) == 1 else trace(part, taken)
        if len(block) != width:
            raise MixesColumnsError(type(part).__name__)
        blocks.append(block)
    return np.concatenate(blocks)


_RULES: dict[str, Callable[[Any, Sources], Sources]] = {
    "Binarizer": _one_to_one,
    "ColumnTransformer": _by_column,
    "FeatureUnion": _union,
    "FrozenEstimator": lambda step, sources: trace(step.estimator, sources),
    "FunctionTransformer": _function,
    "KBinsDiscretizer": _repeated(lambda step: 1 if step.encode == "ordinal" else step.n_bins_),
    "MaxAbsScaler": _one_to_one,
    "MinMaxScaler": _one_to_one,
    "MissingIndicator": lambda step, sources: sources[step.features_],
    "OneHotEncoder": _repeated(lambda step: step._n_features_outs),
    "OrdinalEncoder": _one_to_one,
    "Pipeline": _chain,
    "PolynomialFeatures": _polynomial,
    "PowerTransformer": _one_to_one,
    "QuantileTransformer": _one_to_one,
    "RobustScaler": _one_to_one,
    "SimpleImputer": _imputer,
    "SplineTransformer": _repeated(lambda step: step.n_features_out_ // step.n_features_in_),
    "StandardScaler": _one_to_one,
    "TargetEncoder": _repeated(lambda step: len(step.encodings_) // step.n_features_in_),
}
