"""Explanations as rows of a CSV or Parquet file."""

from collections import Counter
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from pyshap.cli._rows import Batch
from pyshap.explanation import Explanation
from pyshap.explanation._outputs import predicted_output

Columns = list[tuple[str, Any]]

_DELIMITERS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".parquet": None, ".pq": None}
_FORMULA = r"^(\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r])"
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?([eE][+-]?\d+)?$"


def output_names(explanation: Explanation) -> list[str]:
    """Return the names of an explanation's several outputs."""
    return list(map(str, explanation.output_names or range(explanation.values.shape[2])))


def value_columns(explanation: Explanation) -> Columns:
    """Return a column for each feature and output, then the base value and the prediction."""
    e = explanation
    if e.values.ndim == 3:
        return [
            (f"{name}[{output}]", cells)
            for k, output in enumerate(output_names(e))
            for name, cells in value_columns(e[..., k])
        ]
    columns: Columns = []
    for prefix, array in (("shap", e.values), ("error", e.error_std)):
        if array is not None:
            names = [f"{prefix}_{name}" for name in e.feature_names]
            columns += zip(names, np.ascontiguousarray(array.T), strict=True)
    return [*columns, *_totals(e.base_values, e.values)]


def reason_columns(explanation: Explanation, batch: Batch, top: int) -> Columns:
    """Return each row's strongest reasons; of several outputs, those of the largest."""
    values, base, columns = explanation.values, explanation.base_values, []
    if values.ndim == 3:
        best, values, base = predicted_output(explanation)
        columns.append(("output", pa.array(output_names(explanation)).take(best)))
    reasons = Explanation(values).reasons(top)
    names, cells = pa.array(batch.features.column_names), _all_cells(batch.features)
    for rank in range(reasons.feature_index.shape[1]):
        index, contribution = reasons.feature_index[:, rank], reasons.contribution[:, rank]
        empty = index < 0
        at = pa.array(index * len(values) + np.arange(len(values)), mask=empty)
        columns += [
            (f"feature_{rank + 1}", names.take(pa.array(index, mask=empty))),
            (f"value_{rank + 1}", cells.take(at)),
            (f"shap_{rank + 1}", pa.array(contribution, mask=empty)),
        ]
    return [*columns, *_totals(base, values)]


def _totals(base: Any, values: Any) -> Columns:
    return [("base_value", np.ascontiguousarray(base)), ("prediction", base + values.sum(axis=1))]


def _all_cells(features: Any) -> Any:
    """Return the columns end to end: as numbers, or as text if any holds text or dates."""
    columns = [column.combine_chunks() for column in features.columns]
    columns = [own.dictionary_decode() if hasattr(own, "indices") else own for own in columns]
    is_text = any(own.type == pa.string() or pa.types.is_temporal(own.type) for own in columns)
    dtype = pa.string() if is_text else pa.float64()
    return pa.concat_arrays([own.cast(dtype, safe=False) for own in columns])


def delimiter_for(path: Path | None) -> str | None:
    """Return the delimiter that an output's name asks for, or None for Parquet."""
    suffix = path.suffix.lower() if path else ""
    if suffix not in _DELIMITERS:
        raise ValueError(f"Cannot write {suffix} files. Name the output .csv, .tsv or .parquet.")
    return _DELIMITERS[suffix]


class TableWriter:
    """Appends batches to a stream, as CSV or, without a delimiter, as Parquet."""

    def __init__(self, stream: IO[bytes], delimiter: str | None) -> None:
        self._stream, self._delimiter = stream, delimiter
        self._writer: Any = None

    def write(self, ids: Any, columns: Columns) -> None:
        """Write the ids and the columns beside them."""
        names = [*ids.column_names, *(name for name, _ in columns)]
        table = pa.table([*ids.columns, *(cells for _, cells in columns)], names=names)
        if self._delimiter is not None:
            labels = _as_text(pa.array(names)).to_pylist()
            table = pa.table([_as_text(column) for column in table.columns], names=labels)
        if self._writer is None:
            self._writer = self._open(table.schema)
        if len(table):
            self._writer.write_table(table)

    def close(self) -> None:
        """Finish the file, but leave the stream open."""
        if self._writer is not None:
            self._writer.close()

    def _open(self, schema: Any) -> Any:
        name, count = Counter(schema.names).most_common(1)[0]
        if count > 1:
            raise ValueError(
                f"The output would have two columns named {name!r}. Rename the input's."
            )
        if self._delimiter is None:
            # Trying a dictionary on SHAP values costs more than all the rest of the writing.
            texts = [field.name for field in schema if field.type == pa.string()]
            return pyarrow.parquet.ParquetWriter(self._stream, schema, use_dictionary=texts)
        options = pyarrow.csv.WriteOptions(delimiter=self._delimiter)
        return pyarrow.csv.CSVWriter(self._stream, schema, write_options=options)


def _as_text(cells: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pa.types.is_dictionary(cells.type) or pa.types.is_binary(cells.type):
        cells = cells.cast(pa.string())
    if cells.type != pa.string():
        return cells
    risky = pc.match_substring_regex(cells.unique(), _FORMULA)
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(
        *(pc.match_substring_regex(cells, own) for own in (_FORMULA, _SIGNED_NUMBER))
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)
