"""A plot as a web page."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np


def save_html(out_file: Any, plot: Any, full_html: bool = True) -> None:
    """Write a plot's figure, as inline SVG, to a path or a text stream.

    Parameters
    ----------
    out_file : path or text stream
    plot : Axes
        What a plot returned.
    full_html : bool
        Write a whole page, not just the picture's element.
    """
    picture = io.StringIO()
    np.ravel(plot)[0].figure.figure.savefig(picture, format="svg")  # scatter may give several
    page = picture.getvalue()
    page = page[page.index("<svg") :]
    if full_html:
        page = f'<!DOCTYPE html>\n<html><meta charset="utf-8"><body>{page}</body></html>\n'
    if hasattr(out_file, "write"):
        out_file.write(page)
    else:
        Path(out_file).write_text(page, encoding="utf-8")
