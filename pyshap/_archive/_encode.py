"""Python values to JSON and plain arrays. `_decode` is the inverse.

Whatever JSON has no form for becomes an object with a ``type``. Tags are part of the file format:
add new ones, never change one.
"""

from __future__ import annotations

import datetime
import decimal
import io
import math
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Types that their text gives back exactly. datetime precedes date, which it derives from.
_AS_TEXT = {
    "float": float,
    "datetime": datetime.datetime,
    "date": datetime.date,
    "time": datetime.time,
    "decimal": decimal.Decimal,
    "uuid": uuid.UUID,
}


def _tagged(tag: str, **parts: Any) -> dict[str, Any]:
    return {"type": tag, **parts}


def _refusal(item: Any) -> TypeError:
    return TypeError(
        f"a {type(item).__name__} has no form without pickle. Convert it to text or numbers."
    )


class Encoder:
    """Turns values into JSON, and collects the arrays that the JSON refers to by number."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []

    def encode(self, item: Any) -> Any:
        """Return the JSON form of a value."""
        if isinstance(item, np.ndarray):
            return self._array(item)
        if isinstance(item, np.generic):
            return _tagged("numpy", dtype=item.dtype.str, hex=item.tobytes().hex())
        if item is None or isinstance(item, bool | int | str):
            return item
        if isinstance(item, float) and math.isfinite(item):
            return item
        if isinstance(item, list):
            return [self.encode(part) for part in item]
        by_library = {
            "pandas": self._pandas,
            "polars": self._polars,
            "pyarrow": self._arrow,
            "scipy": self._sparse,
        }
        return by_library.get(type(item).__module__.partition(".")[0], self._standard)(item)

    def _node(self, tag: str, **parts: Any) -> dict[str, Any]:
        return _tagged(tag, **{name: self.encode(part) for name, part in parts.items()})

    def _standard(self, item: Any) -> Any:
        for tag, kind in _AS_TEXT.items():
            if isinstance(item, kind):
                return _tagged(tag, text=str(item))
        if isinstance(item, tuple):
            return self._node("tuple", items=list(item))
        if isinstance(item, dict):
            return self._node("dict", keys=list(item), values=list(item.values()))
        if isinstance(item, range):
            return _tagged("range", bounds=[item.start, item.stop, item.step])
        if isinstance(item, bytes):
            return _tagged("bytes", hex=item.hex())
        if isinstance(item, datetime.timedelta):
            return _tagged("timedelta", parts=[item.days, item.seconds, item.microseconds])
        raise _refusal(item)

    def _array(self, array: NDArray[Any]) -> Any:
        if array.dtype.kind not in "OT":
            if array.dtype.hasobject:
                raise _refusal(array)
            self.arrays.append(array)
            return _tagged("array", number=len(self.arrays) - 1)
        # A table's columns mostly hold one type each, so each is stored on its own.
        columns = array.T if array.ndim == 2 else [array.ravel()]
        encoded = [self._objects(column.tolist()) for column in columns]
        return _tagged("objects", shape=list(array.shape), columns=encoded)

    def _objects(self, cells: list[Any]) -> Any:
        """Store Python objects as plain numbers, or as their distinct values and codes."""
        types = set(map(type, cells))
        if types in ({float}, {int}, {bool}):
            plain = np.array(cells)
            if type(plain[:1].tolist()[0]) in types and plain.dtype != object:
                return self._node("plain", cells=plain)
        # With the type in the key, 1, 1.0 and True stay apart.
        keys = cells if len(types) == 1 else list(zip(map(type, cells), cells, strict=True))
        distinct = dict(zip(keys, cells, strict=True))
        code_of = {key: code for code, key in enumerate(distinct)}
        dtype = np.min_scalar_type(len(distinct))
        codes = np.fromiter(map(code_of.__getitem__, keys), dtype, len(keys))
        return self._node("coded", levels=list(distinct.values()), codes=codes)

    def _sparse(self, item: Any) -> Any:
        if not hasattr(item, "tocsr"):
            raise _refusal(item)
        csr = item.tocsr()
        is_matrix = type(item).__name__.endswith("matrix")
        arrays = [csr.data, csr.indices, csr.indptr]
        return self._node("csr", arrays=arrays, shape=list(csr.shape), matrix=is_matrix)

    def _polars(self, item: Any) -> Any:
        if not hasattr(item, "write_ipc"):
            raise _refusal(item)
        return self._node("polars", ipc=np.frombuffer(item.write_ipc(None).getvalue(), np.uint8))

    def _arrow(self, item: Any) -> Any:
        import pyarrow as pa

        if not isinstance(item, pa.Table | pa.RecordBatch):
            raise _refusal(item)
        sink = io.BytesIO()
        with pa.ipc.new_stream(sink, item.schema) as writer:
            writer.write(item)
        return self._node("arrow", ipc=np.frombuffer(sink.getvalue(), np.uint8))

    def _pandas(self, item: Any) -> Any:
        import pandas as pd

        if isinstance(item, pd.DataFrame):
            columns = [self._pandas_cells(column) for _, column in item.items()]
            return {**self._node("frame", index=item.index, names=item.columns), "cells": columns}
        if isinstance(item, pd.RangeIndex):
            bounds = [item.start, item.stop, item.step]
            return self._node("range_index", bounds=bounds, name=item.name)
        if isinstance(item, pd.MultiIndex):
            return self._node("multi_index", levels=list(item.levels), codes=list(item.codes))
        if isinstance(item, pd.Index):
            return {**self._node("index", name=item.name), "cells": self._pandas_cells(item)}
        if isinstance(item, pd.Series):
            node = self._node("series", index=item.index, name=item.name)
            return {**node, "cells": self._pandas_cells(item)}
        if item is pd.NA or item is pd.NaT:
            return _tagged("NA" if item is pd.NA else "NaT")
        if isinstance(item, pd.Interval):
            return self._node("interval", ends=[item.left, item.right], closed=item.closed)
        if isinstance(item, pd.Timestamp | pd.Timedelta | pd.Period):
            return {"type": "pandas_scalar", "cells": self._pandas_cells(pd.Index([item]))}
        raise _refusal(item)

    def _pandas_cells(self, column: Any) -> Any:
        """Store the cells of a Series or an Index with their pandas type."""
        import pandas as pd

        dtype, cells = column.dtype, column.array
        if isinstance(dtype, np.dtype | pd.SparseDtype):
            return self.encode(column.to_numpy())
        if isinstance(dtype, pd.CategoricalDtype):
            return self._node(
                "categorical", levels=cells.categories, codes=cells.codes, ordered=dtype.ordered
            )
        if isinstance(dtype, pd.DatetimeTZDtype):
            utc = np.asarray(cells.tz_convert(None))
            zone = str(dtype.tz) if _parses(cells[:0].tz_convert, str(dtype.tz)) else "UTC"
            return self._node("zoned", utc=utc, zone=zone)
        if isinstance(dtype, pd.PeriodDtype):
            return self._node("periods", ordinals=cells.asi8, dtype=str(dtype))
        name = str(dtype) if _parses(pd.api.types.pandas_dtype, str(dtype)) else "object"
        return self._node("extension", cells=column.to_numpy(dtype=object), dtype=name)


def _parses(parse: Callable[[str], Any], text: str) -> bool:
    """Whether pandas understands its own name for a type or a time zone, which not all have."""
    try:
        parse(text)
    except (TypeError, ValueError, LookupError, NotImplementedError):
        return False
    return True
