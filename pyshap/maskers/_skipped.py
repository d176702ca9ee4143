"""The maskers of shap that pyshap leaves out. They exist so that ``isinstance`` checks run."""

from __future__ import annotations

from typing import Any

from pyshap._errors import UnsupportedError
from pyshap.maskers._marginal import Masker


class _Skipped(Masker):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise UnsupportedError(
            f"pyshap has no {type(self).__name__} masker. For tables use maskers.Independent, "
            "with groups= to join columns; for anything else pass a function masker(mask, x)."
        )


class Partition(_Skipped):
    """Not supported: pyshap computes no Owen values. See ``groups=``."""


class Text(_Skipped):
    """Not supported: pyshap explains tables."""


class Image(_Skipped):
    """Not supported: pyshap explains tables."""


class Fixed(_Skipped):
    """Not supported: models take one table."""


class Composite(_Skipped):
    """Not supported: models take one table."""


class FixedComposite(_Skipped):
    """Not supported: models take one table."""


class OutputComposite(_Skipped):
    """Not supported: models take one table."""
