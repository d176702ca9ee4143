"""Finds the column that moves each row's prediction most."""

import pyshap.capi  # noqa: F401  (loads the C library, which the next import needs)

# isort: split
from main_reason._native import MainReason

__all__ = ["MainReason"]
