"""The neutral form of a tree ensemble: plain arrays and their native handle."""

import operator
import os
from collections.abc import Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pyshap._core import NativeForest
from pyshap._errors import DimensionError, InvalidModelError
from pyshap._inputs import Inputs, plain_list
from pyshap._threads import thread_count

# In the order of pyshap_link.
Link = Literal["identity", "logistic", "softmax", "exp", "softplus", "signed_square"]
_NO_LINK = -1

# Bits of split_flags and of code_flags; pyshap.h explains them.
MISSING_LEFT, MARKER_IS_MISSING = 1, 2
CODES_FLOAT32, CODES_ABOVE_MINUS_ONE = 1, 2

_NODE_ARRAYS = ("left", "right", "column", "threshold", "split_flags", "cover", "value")
_NATIVE_FIELDS = (
    *_NODE_ARRAYS,
    *("n_columns", "tree_start", "tree_output", "base", "category_set", "set_start", "set_words"),
    *("marker_low", "marker_high", "code_flags", "link_scale"),
)
_FIELDS = (
    *_NATIVE_FIELDS,
    *("link", "tree_round", "averaged", "unit", "classes", "output_names", "base_is_array"),
    "margin_replaces_base",
)


class Forest:
    """A validated sum of trees, which any tree explainer takes as its model.

    Node arrays hold the trees one after another. A tree's first node is its root, children count
    from there, and nodes that the root does not reach are ignored. A row goes left when
    ``x <= threshold`` in float64 or, in a category split, when ``trunc(x)`` is in the set.
    The arrays are copied, and the forest does not change afterwards.

    Parameters
    ----------
    n_columns : int
        The number of columns in a row.
    left, right, column, threshold : array_like, (nodes,)
        Each split's children, column and threshold. ``left`` is -1 in a leaf.
    cover : array_like, (nodes,)
        The training weight that reached each node.
    value : array_like, (nodes,) or (nodes, width)
        What each leaf adds to the outputs. It is read in leaves only.
    tree_start : array_like, (trees + 1,), optional
        Each tree's first node, then the number of nodes. By default there is one tree.
    tree_output : array_like, (trees,), optional
        The first output that each tree adds to; 0 by default.
    base : array_like, (outputs,), optional
        Added to the sum of the trees; 0 by default.
    split_flags : array_like, (nodes,), optional
        1 sends a missing value (NaN) left, not right. 2 makes the marker count as missing too.
    marker_low, marker_high : float, optional
        The closed interval of values that are the marker.
    category_set : array_like, (nodes,), optional
        Each split's category set, or -1 in a numeric split.
    set_start, set_words : array_like, optional
        Each set's first word (then the number of words), and the 32-bit words: code ``c`` is bit
        ``c % 32`` of its set's word ``c // 32``.
    code_flags : int, optional
        1 rounds a value to float32 before it becomes a code. 2 makes ``-1 < x < 0`` code 0.
    link : {"identity", "logistic", "softmax", "exp", "softplus", "signed_square", None}
        Turns the margins, times `link_scale`, into the model's response. None: no such function.
    link_scale : float, optional
        See `link`.
    tree_round : array_like, (trees,), optional
        The boosting round of each tree, from 0, for ``tree_limit``. By default its position.
    averaged : bool, optional
        The values are already divided so that the rounds give a mean. The first rounds alone
        are then scaled up to be a mean again.
    feature_names : sequence, optional
        The columns' names, by which frames are matched.
    output_names, classes : sequence, optional
        The names of the outputs, and a classifier's labels. With an output per class, the labels
        are the default names.
    unit : str, optional
        What the margin measures, such as "log-odds" or "probability". By default the link says.
    base_is_array : bool, optional
        An explainer's ``expected_value`` is an array, even for one output, as shap has it for
        scikit-learn. Otherwise it is a number, or a list for several outputs.
    margin_replaces_base : bool, optional
        A base margin that comes with the data replaces `base`, as in XGBoost. Otherwise it adds.
    inputs : Inputs, optional
        How a table becomes the columns, if not one for one. It replaces `feature_names`.
    copy : bool, optional
        If false, node arrays of the forest's own types are kept as they are: never write to them.

    Raises
    ------
    InvalidModelError
        If the arrays do not describe trees.
    """

    def __init__(
        self,
        *,
        n_columns: int,
        left: ArrayLike,
        right: ArrayLike,
        column: ArrayLike,
        threshold: ArrayLike,
        cover: ArrayLike,
        value: ArrayLike,
        tree_start: ArrayLike | None = None,
        tree_output: ArrayLike | None = None,
        base: ArrayLike | None = None,
        split_flags: ArrayLike | None = None,
        marker_low: float = np.nan,
        marker_high: float = np.nan,
        category_set: ArrayLike | None = None,
        set_start: ArrayLike = (0,),
        set_words: ArrayLike = (),
        code_flags: int = 0,
        link: Link | None = "identity",
        link_scale: float = 1.0,
        tree_round: ArrayLike | None = None,
        averaged: bool = False,
        feature_names: Sequence[Any] | None = None,
        output_names: Sequence[Any] | None = None,
        classes: Sequence[Any] | None = None,
        unit: str | None = None,
        base_is_array: bool = False,
        margin_replaces_base: bool = False,
        inputs: Inputs | None = None,
        copy: bool = True,
    ) -> None:
        self.n_columns = _count("n_columns", n_columns)
        self.left = _frozen("left", left, np.int32, copy)
        n_nodes = len(self.left)
        self.right = _frozen("right", right, np.int32, copy)
        self.column = _frozen("column", column, np.int32, copy)
        self.threshold = _frozen("threshold", threshold, np.float64, copy)
        self.cover = _frozen("cover", cover, np.float64, copy)
        self.value = _frozen("value", value, np.float64, copy, ndim=2)
        self.split_flags = _optional("split_flags", split_flags, np.uint8, n_nodes, 0, copy)
        self.category_set = _optional("category_set", category_set, np.int32, n_nodes, -1, copy)
        self.marker_low, self.marker_high = float(marker_low), float(marker_high)
        self.set_start = _frozen("set_start", set_start, np.int64)
        self.set_words = _frozen("set_words", set_words, np.uint32)
        self.code_flags = _count("code_flags", code_flags)

        starts = (0, n_nodes) if tree_start is None else tree_start
        self.tree_start = _frozen("tree_start", starts, np.int64)
        n_trees = max(len(self.tree_start) - 1, 0)
        self.tree_output = _optional("tree_output", tree_output, np.int32, n_trees, 0)
        rounds = np.arange(n_trees, dtype=np.int32) if tree_round is None else tree_round
        self.tree_round = _frozen("tree_round", rounds, np.int32)
        self.averaged = bool(averaged)

        last_output = min(int(self.tree_output.max(initial=0)), n_trees * self.value.shape[1])
        n_outputs = last_output + self.value.shape[1]
        self.base = _optional("base", base, np.float64, n_outputs, 0)
        self.link, self.link_scale = link, float(link_scale)
        self.unit = unit or _unit_of(link, self.link_scale)
        self.classes = plain_list(classes)
        if output_names is None and len(self.classes or ()) == self.n_outputs:
            output_names = self.classes
        self.output_names = plain_list(output_names)
        self.base_is_array, self.margin_replaces_base = base_is_array, margin_replaces_base

        self._check_description()
        self.native = NativeForest(
            link=_NO_LINK if link is None else get_args(Link).index(link),
            **{name: getattr(self, name) for name in _NATIVE_FIELDS},
        )
        self.inputs = self._fitting(inputs or Inputs(self.n_columns, names=feature_names))

    def _check_description(self) -> None:
        if self.link is not None and self.link not in get_args(Link):
            raise _malformed(f"link is {self.link!r}, not None or one of {get_args(Link)}")
        if self.link_scale == 0:
            raise _malformed("link_scale is 0")
        if len(self.tree_round) != len(self.tree_output) or (self.tree_round < 0).any():
            raise _malformed("tree_round needs a round from 0 up for each tree")
        if self.output_names is not None and len(self.output_names) != self.n_outputs:
            raise _malformed(f"{len(self.output_names)} names for {self.n_outputs} outputs")

    def _fitting(self, inputs: Inputs) -> Inputs:
        if inputs.n_columns != self.n_columns:
            raise _malformed(f"its inputs give {inputs.n_columns} columns, not {self.n_columns}")
        return inputs

    def __repr__(self) -> str:
        return (
            f"<Forest of {self.n_trees} trees, {len(self.left)} nodes, "
            f"{self.inputs.n_inputs} inputs and {self.n_outputs} outputs>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_FIELDS, "inputs")}

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        Forest.__init__(self, **arguments)

    @property
    def n_outputs(self) -> int:
        """The number of margins that a row gets."""
        return len(self.base)

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return len(self.tree_output)

    @property
    def n_rounds(self) -> int:
        """The number of boosting rounds."""
        return int(self.tree_round.max(initial=-1)) + 1

    def predict(
        self, columns: NDArray[Any], *, link: bool = False, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Return the (rows, outputs) margins, or responses, of float rows of forest columns.

        ``forest.inputs.encode(table)`` gives such rows for any table.
        """
        if link and self.link is None:
            raise InvalidModelError("This model's response is no known function of its margin.")
        columns = np.asarray(columns)
        if columns.ndim != 2:
            raise ValueError(f"predict takes rows by columns, not the shape {columns.shape}.")
        if columns.dtype != np.float32:
            columns = columns.astype(np.float64, copy=False)
        out = np.empty((len(columns), self.n_outputs))
        self.native.predict(columns, out, link, thread_count(n_jobs))
        return out

    def base_shift(self, base_margin: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return what the (rows, outputs) base margin of a DMatrix or Pool adds to each margin."""
        if base_margin.shape[1] != self.n_outputs:
            raise DimensionError(
                f"The data's base margin has {base_margin.shape[1]} values a row, but the model "
                f"has {self.n_outputs} outputs."
            )
        return base_margin - self.base if self.margin_replaces_base else base_margin

    def replace(self, **changes: Any) -> "Forest":
        """Return a forest with some of the constructor's arguments changed."""
        return Forest(**{**self.__getstate__(), **changes})

    def with_inputs(self, inputs: Inputs) -> Self:
        """Return the same trees, not copied, behind other inputs."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), inputs=self._fitting(inputs))
        return twin

    def first_rounds(self, count: int) -> "Forest":
        """Return the forest of the first `count` boosting rounds."""
        if count < 0:
            raise ValueError(f"The number of rounds must not be negative, but is {count}.")
        if count >= self.n_rounds:
            return self
        kept = self.tree_round < count
        sizes = np.diff(self.tree_start)
        nodes = np.repeat(kept, sizes)
        arrays = {name: getattr(self, name)[nodes] for name in (*_NODE_ARRAYS, "category_set")}
        if self.averaged and count:
            with np.errstate(over="ignore"):  # refused below if it is in a leaf
                arrays["value"] *= self.n_rounds / count
        return self.replace(
            tree_start=np.concatenate([[0], np.cumsum(sizes[kept])]),
            tree_output=self.tree_output[kept],
            tree_round=self.tree_round[kept],
            **arrays,
        )

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the trees to a file that the C library loads with ``pyshap_forest_load``.

        The file holds no names and no levels. A C caller gives a row as numbers in the order of
        ``inputs.names``, with each level as its position in ``inputs.levels``.

        Raises
        ------
        InvalidModelError
            If the columns are computed from the table, which C cannot do.
        """
        if not self.inputs.are_columns:
            raise InvalidModelError(
                "This model's trees split on columns that are computed from the table (by a "
                "pipeline's steps, CatBoost's encoding of levels or each member of an ensemble), "
                "which C cannot do. Export a model that was fitted on the encoded columns."
            )
        from pyshap._archive import atomic_writer

        with atomic_writer(path) as stream:
            stream.write(self.native.serialize())

    def to_state(self) -> dict[str, Any]:
        """Return the forest as nested dicts and lists of JSON values and numeric arrays."""
        state = {name: getattr(self, name) for name in _FIELDS}
        # JSON has no NaN or infinity.
        state["marker"] = np.array([state.pop("marker_low"), state.pop("marker_high")])
        return {"version": 1, "inputs": self.inputs.to_state(), **state}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild, and validate, the forest that `to_state` described."""
        try:
            fields = dict(state)
            if fields.pop("version") != 1:
                raise ValueError("a newer pyshap wrote it")
            fields["marker_low"], fields["marker_high"] = fields.pop("marker")
            with np.errstate(all="raise"):
                fields["inputs"] = Inputs.from_state(fields["inputs"])
            return cls(**fields)
        except InvalidModelError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InvalidModelError(f"The saved forest cannot be read: {error!r}.") from error


def _malformed(cause: str) -> InvalidModelError:
    return InvalidModelError(f"The forest is malformed: {cause}.")


def _count(name: str, given: int) -> int:
    if not 0 <= operator.index(given) < 2**31:
        raise _malformed(f"{name} is {given}")
    return int(given)


def _optional(
    name: str, given: ArrayLike | None, dtype: DTypeLike, size: int, fill: int, copy: bool = True
) -> NDArray[Any]:
    if given is None:
        given, copy = np.full(size, fill, dtype), False
    return _frozen(name, given, dtype, copy)


def _frozen(
    name: str, given: ArrayLike, dtype: DTypeLike, copy: bool = True, ndim: int = 1
) -> NDArray[Any]:
    """Return a read-only array of the type that the C library takes."""
    try:
        source = np.asarray(given)
    except ValueError:
        raise _malformed(f"the rows of {name} differ in length") from None
    if source.ndim < ndim:
        source = source.reshape((source.size, 1)[:ndim])
    if source.ndim != ndim or source.dtype.kind not in "biuf":
        raise _malformed(f"{name} must be a {ndim}-D array of numbers")
    if source.dtype == dtype and source.flags.aligned:
        array = source.astype(dtype, order="C", copy=copy)
    else:
        with np.errstate(invalid="ignore"):
            array = source.astype(dtype, order="C")
            lossless = array.dtype.kind == "f" or np.can_cast(source.dtype, dtype)
            if not lossless and (array != source).any():
                raise _malformed(f"{name} holds a number that is no {array.dtype}")
    array.setflags(write=False)
    return array


def _unit_of(link: Link | None, scale: float) -> str:
    units: dict[Link | None, str] = {"identity": "target", "logistic": "log-odds", "exp": "log"}
    return units.get(link, "margin") if scale == 1 else "margin"
