"""A progress bar that appears only for long work that someone is watching."""

from __future__ import annotations

import sys
import time
from typing import Any, Self

QUIET_SECONDS = 2.0


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """Context manager that shows a tqdm bar once the work has run for `QUIET_SECONDS`.

    tqdm is an extra and is imported only then, so short calls pay nothing for it.
    """

    def __init__(self, total: int, *, silent: bool = False, unit: str = "row") -> None:
        self._total = total
        self._unit = unit
        self._bar: Any = None
        self._show_at = None if silent else time.monotonic() + QUIET_SECONDS

    def update(self, done: int) -> None:
        """Report that `done` of the total are finished."""
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._show_at is not None and time.monotonic() >= self._show_at:
            self._show_at = None
            if _is_watched():
                self._open(done)

    def _open(self, done: int) -> None:
        try:
            from tqdm import tqdm
        except ImportError:
            return
        self._bar = tqdm(total=self._total, initial=done, unit=self._unit, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
