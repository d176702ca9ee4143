"""Lazy results for a Dask frame or array: one ordinary call of the explainer per partition."""

from __future__ import annotations

import copy
import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from pyshap._errors import DimensionError
from pyshap.explanation import Explanation

Method = TypeVar("Method", bound=Callable[..., Any])


def by_partition(method: Method) -> Method:
    """Let a method ``(self, X, ...)`` of an explainer take a Dask collection as `X`.

    An array result then comes as a Dask array, and an `Explanation` as a `PartitionedExplanation`.
    """

    @functools.wraps(method)
    def call(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        if type(X) is np.ndarray or not _is_partitioned(X):
            return method(self, X, *args, **options)
        signature = inspect.signature(method)
        bound = signature.bind(self, X, *args, **options)
        if "silent" in signature.parameters:
            bound.arguments["silent"] = True
        options = dict(zip(list(signature.parameters)[2:], bound.args[2:], strict=False))
        return _lazily(self, method.__name__, X, options | bound.kwargs)

    return cast("Method", call)


def _is_partitioned(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


class _Task:
    """The call that each partition gets. It is one node of the graph, so it is sent once."""

    def __init__(self, explainer: Any, name: str, options: dict[str, Any]) -> None:
        # Dask already runs a task on each core.
        if getattr(explainer, "n_jobs", 1) is None:
            explainer = copy.copy(explainer)
            explainer.n_jobs = 1
        self._explainer, self._name, self._options = explainer, name, options

    def run(self, X: Any, y: Any, start: float) -> Any:
        labels = {} if y is None else {"y": y}
        result = getattr(self._explainer, self._name)(X, **self._options, **labels)
        if isinstance(result, Explanation) and not math.isnan(start):
            result.instance_names = np.arange(int(start), int(start) + len(result))
        return result


def _lazily(explainer: Any, name: str, X: Any, options: dict[str, Any]) -> Any:
    import dask

    y = options.pop("y", None)
    if options.get("out") is not None:
        raise ValueError("A lazy result cannot go to out=. Use result.store(out).")
    is_array = hasattr(X, "chunks") and not hasattr(X, "divisions")
    if getattr(X, "ndim", None) != 2:
        raise DimensionError("Dask input must be a frame, or an array of rows by columns.")
    if is_array:
        X = X.rechunk({1: -1})
        sizes, no_rows = X.chunks[0], np.empty((0, X.shape[1]), X.dtype)
    else:
        sizes, no_rows = (math.nan,) * X.npartitions, X._meta
    task = _Task(explainer, name, options)
    # This gives the shape of the result, and refuses wrong columns before any work.
    empty = task.run(no_rows, None if y is None else y._meta if _is_partitioned(y) else y[:0], 0)
    node = dask.delayed(task, traverse=False)
    starts = np.cumsum([0, *sizes[:-1]]) if is_array else sizes
    blocks = X.to_delayed()[:, 0] if is_array else X.to_delayed()
    run = dask.delayed(_Task.run)
    parts = [
        run(node, rows, labels, float(start))
        for rows, labels, start in zip(blocks, _labels(y, sizes), starts, strict=True)
    ]
    if not isinstance(empty, Explanation):
        return _array(parts, sizes, empty)
    if not is_array:
        empty.instance_names = X._meta.index
    return PartitionedExplanation(parts, sizes, empty, None if is_array else X.divisions)


def _labels(y: Any, sizes: tuple[float, ...]) -> list[Any]:
    """Return the labels of each partition."""
    if y is None:
        return [None] * len(sizes)
    if not any(map(math.isnan, sizes)):
        import dask.array as da

        y = da.asarray(y if _is_partitioned(y) else np.asarray(y)).rechunk({0: sizes})
    if not _is_partitioned(y) or y.npartitions != len(sizes):
        raise DimensionError("y must be a Dask column with the partitions of X.")
    return list(y.to_delayed())


def _array(parts: list[Any], sizes: tuple[float, ...], empty: Any) -> Any:
    import dask.array as da

    blocks = [
        da.from_delayed(part, (size, *empty.shape[1:]), meta=empty)
        for part, size in zip(parts, sizes, strict=True)
    ]
    return da.concatenate(blocks)


def _reason_frame(part: Explanation, k: int, options: dict[str, Any]) -> Any:
    frame = part.reasons(k, **options).to_frame()
    # Pandas infers types from the cells, but every partition needs the same ones.
    numbers = [name for name in frame if name.startswith("contribution_")]
    return frame.astype({name: float if name in numbers else object for name in frame})


class PartitionedExplanation:
    """The lazy explanation of a Dask frame or array. Nothing runs until something is computed.

    Attributes
    ----------
    partitions : list of dask.delayed
        An `Explanation` for each partition.
    feature_names, output_names : list or None
    """

    def __init__(
        self, partitions: list[Any], sizes: tuple[float, ...], empty: Explanation, divisions: Any
    ) -> None:
        self.partitions, self._sizes, self._empty = partitions, sizes, empty
        self._divisions = divisions if divisions and divisions[0] is not None else None
        self.feature_names, self.output_names = empty.feature_names, empty.output_names

    def __repr__(self) -> str:
        return f"<PartitionedExplanation of {len(self.partitions)} partitions, not yet computed>"

    @property
    def values(self) -> Any:
        """The SHAP values, as a Dask array."""
        return self._attribute("values")

    @property
    def base_values(self) -> Any:
        """The base value of each row, as a Dask array."""
        return self._attribute("base_values")

    def to_frame(self) -> Any:
        """Return the values as a Dask frame with the input's index: see `Explanation.to_frame`."""
        return self._frame(Explanation.to_frame)

    def reasons(self, k: int = 3, **options: Any) -> Any:
        """Return each row's strongest contributions as a Dask frame: see `Explanation.reasons`."""
        return self._frame(functools.partial(_reason_frame, k=k, options=options))

    def compute(self, **options: Any) -> Explanation:
        """Gather all rows into one `Explanation` here. The options go to ``dask.compute``."""
        import dask

        return Explanation.concatenate(dask.compute(*self.partitions, **options))

    def _map(self, function: Callable[[Explanation], Any]) -> list[Any]:
        import dask

        return [dask.delayed(function)(part) for part in self.partitions]

    def _attribute(self, name: str) -> Any:
        return _array(self._map(operator.attrgetter(name)), self._sizes, getattr(self._empty, name))

    def _frame(self, function: Callable[[Explanation], Any]) -> Any:
        import dask
        import dask.dataframe as dd

        # Dask would turn the numbers in a column of objects into text.
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(self._map(function), function(self._empty), self._divisions)
