"""One view of every kind of table that users bring. Libraries are imported on use only."""

from pyshap.tables._convert import as_table
from pyshap.tables._groups import Groups, resolve_groups
from pyshap.tables._names import column_labels
from pyshap.tables._table import MISSING, UNSEEN, Kind, Table

__all__ = [
    "MISSING",
    "UNSEEN",
    "Groups",
    "Kind",
    "Table",
    "as_table",
    "column_labels",
    "resolve_groups",
]
