"""JSON and plain arrays back to the Python values that `_encode` took."""

from __future__ import annotations

import datetime
import decimal
import importlib
import io
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Decoder:
    """Rebuilds values from their JSON form, reading the arrays that it refers to by number."""

    def __init__(self, read_array: Callable[[int], NDArray[Any]]) -> None:
        self._read_array = read_array

    def decode(self, node: Any) -> Any:
        """Return the value that a piece of JSON stands for."""
        if isinstance(node, list):
            return [self.decode(part) for part in node]
        if not isinstance(node, dict):
            return node
        parts = {name: self.decode(part) for name, part in node.items() if name != "type"}
        tag = node["type"]
        if tag == "array":
            return self._read_array(parts["number"])
        if tag in _WITH_LIBRARY:
            name, build = _WITH_LIBRARY[tag]
            return build(_library(name), **parts)
        return _STANDARD[tag](**parts)


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        package = name.partition(".")[0]
        raise ImportError(f"The file holds {package} data: pip install {package}") from error


def _objects(shape: list[int], columns: list[NDArray[Any]]) -> NDArray[Any]:
    if len(shape) != 2:
        return columns[0].reshape(shape)
    return np.stack(columns).T if columns else np.empty((shape[0], 0), dtype=object)


def _numpy_scalar(dtype: str, hex: str) -> Any:
    if np.dtype(dtype).itemsize == 0:  # empty text
        return np.dtype(dtype).type()
    return np.frombuffer(bytes.fromhex(hex), dtype)[0]


def _csr(sparse: Any, arrays: list[NDArray[Any]], shape: list[int], matrix: bool) -> Any:
    result = (sparse.csr_matrix if matrix else sparse.csr_array)(tuple(arrays), tuple(shape))
    result.check_format(full_check=True)  # scipy's compiled code trusts the indices
    return result


def _keeping_dtype(make: Any, cells: Any, **options: Any) -> Any:
    return make(cells, dtype=cells.dtype, **options)  # or pandas infers a type for objects


def _frame(pd: Any, index: Any, names: Any, cells: list[Any]) -> Any:
    columns = {j: _keeping_dtype(pd.Series, column) for j, column in enumerate(cells)}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(index)))
    frame.index, frame.columns = index, names
    return frame


_STANDARD: dict[str, Callable[..., Any]] = {
    "float": lambda text: float(text),
    "datetime": lambda text: datetime.datetime.fromisoformat(text),
    "date": lambda text: datetime.date.fromisoformat(text),
    "time": lambda text: datetime.time.fromisoformat(text),
    "timedelta": lambda parts: datetime.timedelta(*parts),
    "decimal": lambda text: decimal.Decimal(text),
    "uuid": lambda text: uuid.UUID(text),
    "bytes": lambda hex: bytes.fromhex(hex),
    "tuple": lambda items: tuple(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "range": lambda bounds: range(*bounds),
    "numpy": _numpy_scalar,
    "objects": _objects,
    "plain": lambda cells: cells.astype(object),
    "coded": lambda levels, codes: np.fromiter(levels, object, len(levels))[codes],
}
_WITH_PANDAS: dict[str, Callable[..., Any]] = {
    "frame": _frame,
    "series": lambda pd, cells, **labels: _keeping_dtype(pd.Series, cells, **labels),
    "index": lambda pd, cells, name: _keeping_dtype(
        pd.Index, cells, name=name, tupleize_cols=False
    ),
    "range_index": lambda pd, bounds, name: pd.RangeIndex(*bounds, name=name),
    "multi_index": lambda pd, levels, codes: pd.MultiIndex(
        levels, codes, names=[level.name for level in levels]
    ),
    "NA": lambda pd: pd.NA,
    "NaT": lambda pd: pd.NaT,
    "interval": lambda pd, ends, closed: pd.Interval(*ends, closed),
    "pandas_scalar": lambda pd, cells: pd.Index(cells)[0],
    "categorical": lambda pd, levels, codes, ordered: pd.Categorical.from_codes(
        codes, levels, ordered
    ),
    "zoned": lambda pd, utc, zone: pd.DatetimeIndex(utc).tz_localize("UTC").tz_convert(zone).array,
    "periods": lambda pd, ordinals, dtype: pd.arrays.PeriodArray(ordinals, dtype=dtype),
    "extension": lambda pd, cells, dtype: pd.array(cells, dtype=dtype),
}
_WITH_LIBRARY: dict[str, tuple[str, Callable[..., Any]]] = {
    **{tag: ("pandas", build) for tag, build in _WITH_PANDAS.items()},
    "csr": ("scipy.sparse", _csr),
    "polars": ("polars", lambda pl, ipc: pl.read_ipc(io.BytesIO(ipc))),
    "arrow": ("pyarrow", lambda pa, ipc: pa.ipc.open_stream(pa.py_buffer(ipc)).read_all()),
}
