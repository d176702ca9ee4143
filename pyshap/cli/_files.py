"""CSV and Parquet files as streams of Arrow batches, read by DuckDB."""

import functools
import glob
import re
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

_FIRST_ROWS = 100  # the header is among these
_TOTAL = r"((grand |sub)?totals?|sum):?"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"ARRO": "an Arrow file",
    b'[{"': "JSON",
}
# Every cell comes as text, and only a cell that a short row lacks is null. The quote is fixed and
# comments are off, since a wrong guess at either would silently swallow rows.
_CSV_OPTIONS = """header = false, quote = '"', escape = '"', comment = '', nullstr = chr(1),
    null_padding = true, parallel = false, encoding = $encoding"""


@functools.cache
def _database(megabytes: int | None) -> Any:
    # One thread and no cache keep the memory small; nothing is written or downloaded.
    off = dict.fromkeys(["enable_external_file_cache", "autoinstall_known_extensions"], False)
    limit = {"memory_limit": f"{megabytes}MB"} if megabytes else {}
    return duckdb.connect(config={"threads": 1, "temp_directory": "", **off, **limit})


class DataFile:
    """A file of rows. `open_file` makes one.

    Attributes
    ----------
    first_rows : list of list of str
        The rows among which the header is: for Parquet, just the names.
    delimiter : str or None
        None for Parquet.
    """

    first_rows: list[list[str]]
    delimiter: str | None = None
    _megabytes: int | None = None

    def __init__(self, path: Path, query: str, **parameters: Any) -> None:
        self.path, self._query = path, query
        # DuckDB would take brackets and stars in a name for a pattern.
        self._parameters = {"path": glob.escape(str(path.absolute())), **parameters}

    def count_rows(self) -> int:
        """Count the rows, with any titles, header and blank rows."""
        with self._result(f"SELECT count(*) FROM {self._query}") as result:
            return int(result.fetchall()[0][0])

    def batches(self, header: int | None, columns: list[int], size: int) -> Iterator[list[Any]]:
        """Yield the given columns of the rows below ``first_rows[header]``, `size` at a time."""
        raise NotImplementedError

    @contextmanager
    def _result(self, query: str) -> Iterator[Any]:
        try:
            with _database(self._megabytes).cursor() as connection:
                connection.execute("SET enable_progress_bar = false")
                yield connection.sql(query, params=self._parameters)
        except (duckdb.Error, OSError, RuntimeError) as error:
            if "interrupted" in str(error).lower():  # DuckDB caught the signal for itself
                raise KeyboardInterrupt from None
            raise ValueError(f"Cannot read {self.path}: {_cause(str(error))}") from error


def open_file(path: Path, encoding: str) -> DataFile:
    """Open a CSV or Parquet file, which its content tells apart."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a pipe. Give one CSV or Parquet file.")
    with path.open("rb") as file:
        opening = file.read(4)
    if not opening:
        raise ValueError(f"{path} is empty.")
    for signature, kind in _OTHER_FORMATS.items():
        if opening.startswith(signature):
            raise ValueError(f"{path} is {kind}. Save it as CSV or Parquet.")
    return _ParquetFile(path) if opening == b"PAR1" else _CsvFile(path, encoding)


class _ParquetFile(DataFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "read_parquet($path, hive_partitioning = false)")
        with self._result(f"FROM {self._query} LIMIT 0") as result:
            self.first_rows = [[name for name, *_ in result.description]]

    def batches(self, header: int | None, columns: list[int], size: int) -> Iterator[list[Any]]:
        chosen = ", ".join(f"#{j + 1} AS c{k}" for k, j in enumerate(columns))
        with self._result(f"SELECT {chosen} FROM {self._query}") as result:
            reader = result.to_arrow_reader(size)
            yield [pa.array([], dtype) for dtype in reader.schema.types]
            for batch in reader:
                yield batch.columns


class _CsvFile(DataFile):
    def __init__(self, path: Path, encoding: str) -> None:
        sniff = f"sniff_csv($path, all_varchar = true, strict_mode = false, {_CSV_OPTIONS})"
        super().__init__(path, sniff, encoding=encoding)
        with self._result(f"SELECT Delimiter, len(Columns) FROM {sniff}") as result:
            delimiter, width = result.fetchall()[0]
        self._split_at(delimiter, width)
        if delimiter == "," and (hidden := _behind_decimal_commas(self.first_rows)):
            self._split_at(*hidden)

    def _split_at(self, delimiter: str, width: int) -> None:
        self.delimiter = delimiter
        # The spare column shows a row that is too long; DuckDB would drop its empty cells.
        self._width = width + 1
        # DuckDB keeps all of a CSV file that it has read until it reaches its limit.
        self._megabytes = 160 + width // 4
        self._parameters["delimiter"] = self.delimiter
        self._parameters["columns"] = {f"c{j}": "VARCHAR" for j in range(self._width)}
        self._query = f"""read_csv($path, auto_detect = false, delim = $delimiter,
            columns = $columns, hive_partitioning = false, {_CSV_OPTIONS})"""
        with self._result(f"FROM {self._query} LIMIT {_FIRST_ROWS}") as result:
            rows = result.fetchall()
        self.first_rows = [[cell for cell in row if cell is not None] for row in rows]

    def batches(self, header: int | None, columns: list[int], size: int) -> Iterator[list[Any]]:
        start = 0 if header is None else header + 1
        below = [row for row in self.first_rows[start:] if "".join(row).strip()] or [[]]
        model = below[0] if header is None else self.first_rows[header]
        named = max((j + 1 for j, cell in enumerate(model) if cell.strip()), default=1)
        shortest = len(model) if header is None else named
        # Some programs end every row but the header with a delimiter.
        longest = len(model) + (below[0][len(model) :] == [""])
        done, last_labels = 0, pa.array([], pa.string())
        yield [pa.array([], pa.string())] * len(columns)
        with self._result(f"FROM {self._query} OFFSET {start}") as result:
            for batch in result.to_arrow_reader(size):
                batch = _without_blank_rows(batch)
                self._check_lengths(batch, done, shortest, len(model), longest)
                done += len(batch)
                last_labels = batch.column(0) if len(batch) else last_labels
                yield [batch.column(j) for j in columns]
        if _ends_in_total(last_labels):
            raise ValueError(f"{self.path}, row {done} is a row of totals. Delete it.")

    def _check_lengths(
        self, batch: Any, done: int, shortest: int, usual: int, longest: int
    ) -> None:
        wrong = batch.column(shortest - 1).is_null()
        if usual < self._width:
            wrong = pc.or_(wrong, pc.not_equal(batch.column(usual), "").fill_null(False))
        if longest < self._width:
            wrong = pc.or_(wrong, batch.column(longest).is_valid())
        if (row := pc.index(wrong, True).as_py()) >= 0:
            cells = [
                cell for cell in batch[row : row + 1].to_pylist()[0].values() if cell is not None
            ]
            cure = (
                f"Put quotes around cells that hold {self.delimiter!r}."
                if len(cells) > usual
                else "Complete the row, close its quotes, or delete it if it is a note."
            )
            raise ValueError(
                f"{self.path}, row {done + row + 1} has {len(cells)} cell{'s' * (len(cells) > 1)}, "
                f"not {usual}: {str(self.delimiter).join(cells)!r:.80}. {cure}"
            )


def _behind_decimal_commas(rows: list[list[str]]) -> tuple[str, int] | None:
    """Return the true delimiter and width of rows that were split at their decimal commas.

    DuckDB takes the delimiter that gives most cells. But only the true one splits the header as
    it splits the rows below.
    """
    rows = [row for row in rows if "".join(row).strip()]
    for delimiter in ";\t|" if rows else "":
        counts = ["".join(row).count(delimiter) for row in rows]
        usual = statistics.mode(reversed(counts))
        if usual and len(rows[counts.index(usual)]) < max(map(len, rows)):
            return delimiter, max(counts) + 1
    return None


def _without_blank_rows(batch: Any) -> Any:
    blank = None
    for column in batch.columns:
        empty = pc.equal(pc.ascii_trim_whitespace(column), "").fill_null(True)
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return batch
    return batch.filter(pc.invert(blank))


def _ends_in_total(labels: Any) -> bool:
    if not len(labels) or not re.fullmatch(_TOTAL, labels[-1].as_py().strip(), re.IGNORECASE):
        return False
    return bool(pc.index(labels, labels[-1]).as_py() == len(labels) - 1)  # else it is a level


def _cause(message: str) -> str:
    """Keep DuckDB's account of the fault, and replace its advice on options that we lack."""
    line = re.search(r"Line: (\d+)", message)
    where = f"line {line[1]}" if line else "it"
    if "latin-1 encoded" in message:
        return "it has signs that latin-1 lacks, such as Windows' euro. Save it as UTF-8."
    if "Invalid unicode" in message or "encoded" in message:
        return f"{where} is in another encoding. Save it as UTF-8, or give --encoding."
    if "unterminated quote" in message:
        return f'{where} has a stray quote. Close it, and write a quote within quotes as "".'
    if "Expected Number of Columns" in message:
        return f"{where} has more cells than the header. Put quotes around cells with delimiters."
    if "invalid state" in message:
        return "it mixes Windows and Unix line endings, or has a stray quote. Save it again."
    return message.partition("\n")[0]
