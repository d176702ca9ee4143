"""The plots of the command line, as PNG files."""

import io
from collections.abc import Mapping

from matplotlib.figure import Figure

from pyshap import plots
from pyshap.explanation import Explanation


def draw(wanted: Mapping[str, tuple[str, Explanation]]) -> dict[str, bytes]:
    """Return the content of each named file, given its kind of plot and what that shows."""
    pictures = {}
    for name, (kind, explanation) in wanted.items():
        # A figure made without pyplot needs no display and leaves no window behind.
        figure = Figure(figsize=(8, 5.5), layout="constrained")
        getattr(plots, kind)(explanation, ax=figure.subplots(), show=False)
        content = io.BytesIO()
        figure.savefig(content, format="png", dpi=130)
        pictures[name] = content.getvalue()
    return pictures
