"""The Explanation class. The work of its methods is done in the modules beside it."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import DimensionError
from pyshap.explanation import _cohorts, _frames, _indexing, _operations, _summary
from pyshap.explanation._layout import broadcast, infer_axes
from pyshap.explanation._ordering import cluster_order
from pyshap.explanation._reasons import Direction, Reasons, find_reasons
from pyshap.explanation._recipe import StartsRecipes
from pyshap.tables import as_table

if TYPE_CHECKING:
    from pyshap._archive import File

_FILE_VERSION = 1

Axis = int | tuple[int, ...] | None


class Explanation(metaclass=StartsRecipes):
    """SHAP values with their base values, their data and a record of how they were made.

    Every parameter is also a writable attribute, and nothing is copied. Indexing, by position,
    name or mask, cuts all attributes together. An operation named on the class, as in
    ``Explanation.abs.mean(0)``, is a recipe that plots take as ``order=``.

    Parameters
    ----------
    values : array
        (rows, features), or (rows, features, outputs). Interaction values have a second
        feature axis after the first. A single row may come without the row axis.
    base_values : array or float, optional
        (rows,) or (rows, outputs): what a row's values are added to.
    data, display_data : array or frame, optional
        (rows, features): the explained rows, and what plots and reasons show in their place.
    instance_names, feature_names, output_names : sequence, optional
        The labels along each axis.
    output_indexes, hierarchical_values, clustering : optional
        Carried along for code written for shap.
    lower_bounds, upper_bounds, error_std : array, optional
        Bounds and standard errors of sampled values, shaped like ``values``.
    main_effects : array, optional
        Each feature's effect on its own.
    compute_time : float, optional
        The seconds that the explainer took.
    interactions : bool
        Whether ``values`` has two feature axes.
    categorical_features : list of str, optional
        The features whose values are levels even if they look like numbers.
    game : str, optional
        What an absent feature means, such as ``"marginal"`` or ``"path_dependent"``.
    output_scale : str, optional
        The unit of the values, such as ``"log-odds"`` or ``"probability"``.
    method : str, optional
        The algorithm.
    background_size, background_sample : int, optional
        The background rows that were given, and those used if they were sampled.
    seed : int, optional
        The seed of a sampling method.
    converged : bool or array of bool, optional
        Whether sampling reached its tolerance.
    gap : float, optional
        The largest distance between base value plus values and the model's own output.
    """

    _axes: str | None = None  # known for results of operations, inferred for the others
    _partner_names: Any = None  # names along the second feature axis, once it differs
    _steps: tuple[str, ...] = ()  # the operations so far that change what the values mean

    def __init__(
        self,
        values: Any,
        base_values: Any = None,
        data: Any = None,
        display_data: Any = None,
        instance_names: Any = None,
        feature_names: Any = None,
        output_names: Any = None,
        output_indexes: Any = None,
        lower_bounds: Any = None,
        upper_bounds: Any = None,
        error_std: Any = None,
        main_effects: Any = None,
        hierarchical_values: Any = None,
        clustering: Any = None,
        compute_time: float | None = None,
        *,
        interactions: bool = False,
        categorical_features: Sequence[str] | None = None,
        game: str | None = None,
        output_scale: str | None = None,
        method: str | None = None,
        background_size: int | None = None,
        background_sample: int | None = None,
        seed: int | None = None,
        converged: Any = None,
        gap: float | None = None,
    ) -> None:
        if type(values) is not np.ndarray:
            if isinstance(values, Explanation):
                given = {k: v for k, v in locals().items() if v is not None and v is not False}
                changed = {k: given[k] for k in vars(values) if k in given and k != "values"}
                vars(self).update(vars(values), **changed)
                return
            values = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
        if feature_names is None and hasattr(data, "columns"):
            feature_names = list(as_table(data).names or ()) or None
        self.values: Any = values
        self.base_values = base_values
        self.data = data
        self.display_data = display_data
        self.instance_names = instance_names
        self.feature_names = feature_names
        self.output_names = output_names
        self.output_indexes = output_indexes
        self.lower_bounds = lower_bounds
        self.upper_bounds = upper_bounds
        self.error_std = error_std
        self.main_effects = main_effects
        self.hierarchical_values = hierarchical_values
        self.clustering = clustering
        self.compute_time = compute_time
        self.interactions = interactions
        self.categorical_features = categorical_features
        self.game = game
        self.output_scale = output_scale
        self.method = method
        self.background_size = background_size
        self.background_sample = background_sample
        self.seed = seed
        self.converged = converged
        self.gap = gap

    def _derive(self, axes: str) -> Explanation:
        """Return a shallow copy that is about to get values with the given axes."""
        result = object.__new__(type(self))
        vars(result).update(vars(self), _axes=axes, interactions="p" in axes)
        return result

    @property
    def axes(self) -> str:
        """A letter per axis of the values: r rows, f features, p partner features, o outputs."""
        if self._axes is not None and len(self._axes) == self.values.ndim:
            return self._axes
        return infer_axes(self)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of ``values``."""
        return tuple(self.values.shape)

    def __len__(self) -> int:
        return len(self.values)

    def __bool__(self) -> bool:
        return bool(len(self) if self.values.ndim else self.values)

    def __getitem__(self, key: Any) -> Explanation:
        return _indexing.index(self, key)

    def __iter__(self) -> Iterator[Explanation]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return _summary.as_text(self)

    def _repr_html_(self) -> str:
        return _summary.as_html(self)

    def importance(self) -> Explanation:
        """Return the mean absolute value of each feature (and output), largest first."""
        return _operations.importance(self)

    def reasons(
        self, k: int = 3, *, direction: Direction = "both", output: int | str | None = None
    ) -> Reasons:
        """Return the features that move each row's prediction most.

        Of contributions that are equal to about ten digits, the earlier column comes first.

        Parameters
        ----------
        k : int
            The most reasons for a row. A contribution of zero is never a reason.
        direction : {"both", "up", "down"}
            Rank by magnitude, or take only what raises or only what lowers the output.
        output : int or str, optional
            The output by position or name, or ``"predicted"`` for each row's highest. A binary
            classifier's default is its positive class.
        """
        return find_reasons(self, k, direction, output)

    def to_frame(self, *, long: bool = False, library: _frames.Library = "pandas") -> Any:
        """Return the values as a frame that keeps the index of the explained rows.

        Parameters
        ----------
        long : bool
            Give a line per row and feature, with the feature's value, its contribution, the
            standard error and the base value, instead of a column per feature.
        library : {"pandas", "polars"}
            The kind of frame.
        """
        return (_frames.long_frame if long else _frames.wide_frame)(self, library)

    def save(self, file: File) -> None:
        """Write everything to a path, atomically, or to a binary stream. No pickle is used."""
        from pyshap import _archive

        fields = {name.lstrip("_"): item for name, item in vars(self).items() if name in _SAVED}
        _archive.write(file, "explanation", _FILE_VERSION, {**fields, "axes": self.axes})

    @classmethod
    def load(cls, file: File) -> Explanation:
        """Read what :meth:`save` wrote, in this or any earlier release. No code is run."""
        from pyshap import _archive

        _, fields = _archive.read(file, "explanation", _FILE_VERSION)
        with _archive.interpreting(file):
            result = cls(fields["values"])
            vars(result).update(
                {n: fields[n.lstrip("_")] for n in _SAVED if n.lstrip("_") in fields}
            )
        return result

    def cohorts(self, cohorts: Any) -> _cohorts.Cohorts:
        """Split the rows by a label for each, or into that many groups with similar values."""
        return _cohorts.split(self, cohorts)

    def hclust(self, metric: str = "sqeuclidean", axis: int = 0) -> NDArray[np.intp]:
        """Return an order of the rows (or, with ``axis=1``, features) that groups similar ones.

        A metric other than the Euclidean ones needs scipy and compares all pairs.
        """
        if self.values.ndim != 2 or axis not in (0, 1):
            raise DimensionError(f"hclust needs axis 0 or 1 of 2-D values, not of {self.shape}.")
        return cluster_order(self.values.T if axis else self.values, metric)

    def sample(self, max_samples: int, replace: bool = False, random_state: int = 0) -> Explanation:
        """Return random rows: the same ones as shap does for the same ``random_state``."""
        generator = np.random.RandomState(random_state)
        return self[generator.choice(len(self), min(max_samples, len(self)), replace=replace)]

    def hstack(self, other: Explanation) -> Explanation:
        """Join the features of two explanations of the same rows and base values."""
        if "p" in self.axes:
            raise DimensionError("Interaction values cannot be joined feature by feature.")
        result = _operations.join([self, other], "f")
        own, theirs = (broadcast(e, "base_values", "ro") for e in (self, other))
        if own is None or theirs is None or (own == theirs).all():
            return result
        if not np.allclose(own, theirs, atol=1e-6):
            raise ValueError("Cannot join explanations that have different base values.")
        return result

    @staticmethod
    def concatenate(parts: Iterable[Explanation]) -> Explanation:
        """Join the rows of explanations, such as those of several batches or folds."""
        if not (listed := list(parts)):
            raise ValueError("There are no explanations to concatenate.")
        return _operations.join(listed, "r")

    @property
    def abs(self) -> Explanation:
        """The absolute values."""
        return _operations.with_values(self, np.abs(self.values), self.axes, "abs")

    @property
    def identity(self) -> Explanation:
        """The explanation itself."""
        return self

    @property
    def argsort(self) -> Explanation:
        """The positions that sort the last axis; in one dimension, the names are sorted along."""
        order = np.argsort(self.values, kind="stable")
        source = self[order] if order.ndim == 1 else self
        return _operations.with_values(source, order, self.axes, "argsort")

    @property
    def flip(self) -> Explanation:
        """The explanation with every axis reversed."""
        return self[(slice(None, None, -1),) * self.values.ndim]

    def mean(self, axis: Axis = None) -> Explanation:
        """Return the mean over an axis."""
        return _operations.reduce(self, np.mean, axis, "mean")

    def max(self, axis: Axis = None) -> Explanation:
        """Return the maximum over an axis."""
        return _operations.reduce(self, np.max, axis, "max")

    def min(self, axis: Axis = None) -> Explanation:
        """Return the minimum over an axis."""
        return _operations.reduce(self, np.min, axis, "min")

    def percentile(self, q: float, axis: Axis = None) -> Explanation:
        """Return the q-th percentile, from 0 to 100, over an axis."""
        function = functools.partial(np.percentile, q=q)
        return _operations.reduce(self, function, axis, f"percentile {q} of")

    def sum(self, axis: Axis = None, grouping: Mapping[str, str] | None = None) -> Explanation:
        """Return the sum over an axis, or over the features that ``grouping`` gives one name."""
        if grouping is None:
            return _operations.reduce(self, np.sum, axis, "sum")
        if "f" not in self.axes or (isinstance(axis, int) and self.axes[axis] != "f"):
            raise DimensionError("grouping adds up features, so axis must be the feature axis.")
        return _operations.sum_groups(self, grouping)

    def __add__(self, other: Any) -> Explanation:
        return _operations.combine(self, other, np.add, reflected=False)

    def __radd__(self, other: Any) -> Explanation:
        return _operations.combine(self, other, np.add, reflected=True)

    def __sub__(self, other: Any) -> Explanation:
        return _operations.combine(self, other, np.subtract, reflected=False)

    def __rsub__(self, other: Any) -> Explanation:
        return _operations.combine(self, other, np.subtract, reflected=True)

    def __mul__(self, other: Any) -> Explanation:
        return _operations.combine(self, other, np.multiply, reflected=False)

    def __rmul__(self, other: Any) -> Explanation:
        return _operations.combine(self, other, np.multiply, reflected=True)

    def __truediv__(self, other: Any) -> Explanation:
        return _operations.combine(self, other, np.divide, reflected=False)

    def __rtruediv__(self, other: Any) -> Explanation:
        return _operations.combine(self, other, np.divide, reflected=True)

    def __neg__(self) -> Explanation:
        return self * -1

    def __abs__(self) -> Explanation:
        return self.abs

    def __float__(self) -> float:
        return float(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Keep an Explanation through numpy's arithmetic; other functions see its values."""
        if method == "__call__" and not options:
            if ufunc in (np.absolute, np.fabs):
                return self.abs
            if ufunc is np.negative:
                return -self
            if ufunc in (np.add, np.subtract, np.multiply, np.divide):
                reflected = inputs[0] is not self
                return _operations.combine(self, inputs[not reflected], ufunc, reflected=reflected)
        return self.__array_function__(getattr(ufunc, method), (), inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return function(*_unwrap(args), **{name: _unwrap(item) for name, item in options.items()})


_SAVED = (*vars(Explanation(0)), "_axes", "_partner_names", "_steps")


def _unwrap(item: Any) -> Any:
    if isinstance(item, list | tuple):
        return type(item)(map(_unwrap, item))
    return item.values if isinstance(item, Explanation) else item
