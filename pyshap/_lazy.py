"""Names that are imported on first use, so that ``import pyshap`` costs next to nothing."""

import pkgutil
import sys
from collections.abc import Callable, Mapping
from typing import Any

from pyshap._errors import UnsupportedError


def lazy_names(
    package: str, homes: Mapping[str, str], left_out: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Return ``__getattr__``, ``__dir__`` and ``__all__`` for names at "module:attribute".

    `left_out` has, for names of shap's that the package lacks, what to use instead.
    """

    def find(name: str) -> Any:
        if name in left_out:
            raise UnsupportedError(f"pyshap leaves out shap's {name}. {left_out[name]}")
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        found = pkgutil.resolve_name(homes[name])
        setattr(sys.modules[package], name, found)
        return found

    public = sorted(name for name in homes if not name.startswith("_"))
    return find, lambda: [*homes, *vars(sys.modules[package])], public
