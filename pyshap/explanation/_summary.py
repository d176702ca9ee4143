"""What an explanation shows of itself in a terminal and in a notebook."""

from __future__ import annotations

import html
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from pyshap.explanation._layout import axis_names, broadcast, shown_data, sizes_of
from pyshap.explanation._operations import without_pairs
from pyshap.explanation._outputs import has_several_outputs, one_output
from pyshap.explanation._wording import format_value, number_format, quantity, unit

if TYPE_CHECKING:
    from pyshap.explanation._explanation import Explanation

RED, BLUE = "#ff0051", "#008bfb"
_SHOWN_FEATURES = 10
_BAR_WIDTH = 20


@dataclass
class _Summary:
    title: str
    facts: list[str]
    heading: list[str] = field(default_factory=list)
    lines: list[tuple[list[str], float]] = field(default_factory=list)  # cells, bar in [-1, 1]
    footer: str = ""


def _summarise(e: Explanation) -> _Summary:
    nouns = {"r": "row", "f": "feature", "p": "partner", "o": "output"}
    counts = [f"{n:,} {nouns[axis]}{'s' * (n != 1)}" for axis, n in sizes_of(e).items()]
    title = f"Explanation of {' x '.join(counts) or 'one value'}"
    summary = _Summary(title + (f", in {unit(e)}" if unit(e) else ""), _facts(e))
    if "f" not in e.axes or not e.values.size or "argsort" in e._steps:
        summary.footer = f"{quantity(e)}: {np.array2string(e.values, threshold=12, precision=4)}"
        return summary
    e = without_pairs(e)
    if not has_several_outputs(e):
        e = one_output(e, None)
    if "o" not in e.axes and e.output_names is not None:
        summary.facts.append(f"output: {axis_names(e, 'o')[0]}")
    base = broadcast(e, "base_values", "ro")
    if base is not None and "o" not in e.axes and not e._steps:
        summary.facts.append(f"base value: {base.mean():.4g}")
        if e.axes == "f":
            summary.facts.append(f"base value + contributions: {base.sum() + e.values.sum():.4g}")
    _add_table(summary, e.importance() if "r" in e.axes else e)
    return summary


def _facts(e: Explanation) -> list[str]:
    facts = []
    if e.game is not None:
        facts.append(f"game: {e.game.replace('_', ' ')}")
    if e.method is not None:
        facts.append(f"method: {e.method}" + " (not Shapley values)" * (e.method == "saabas"))
    if e.background_size is not None:
        sampled = e.background_sample not in (None, e.background_size)
        sample = f"{e.background_sample:,} sampled from " if sampled else ""
        facts.append(f"background: {sample}{e.background_size:,} rows")
    if e.seed is not None:
        facts.append(f"seed: {e.seed}")
    if e.error_std is not None and np.any(e.error_std):
        facts.append(f"largest standard error: {np.max(e.error_std):.2g}")
    if e.converged is not None and not np.all(e.converged):
        failed = np.size(e.converged) - np.count_nonzero(e.converged)
        facts.append("not converged" + f": {failed:,} rows" * (np.ndim(e.converged) > 0))
    if e.gap is not None:
        facts.append(f"largest gap to the model's output: {e.gap:.1g}")
    return facts


def _add_table(summary: _Summary, e: Explanation) -> None:
    """Add the largest features of an explanation that has no row axis."""
    values = e.values.reshape(len(e), -1)
    totals = np.abs(values).sum(axis=1) if "o" in e.axes else values[:, 0]
    order = np.argsort(-np.abs(totals), kind="stable")[:_SHOWN_FEATURES]
    names = axis_names(e, "f")
    data = None if e._steps else shown_data(e, "f")
    errors = broadcast(e, "error_std", "f") if e.axes == "f" else None
    outputs = [str(name) for name in axis_names(e, "o")[:6]] if "o" in e.axes else [quantity(e)]
    if "o" in e.axes:
        summary.facts.append(f"shown: {quantity(e)} by output")
    summary.heading = ["feature", *["value"] * (data is not None), *outputs]
    scale = float(np.abs(values[np.isfinite(values)]).max(initial=0))
    form = number_format(scale / 10, signed="abs" not in e._steps)  # four digits
    longest = float(np.abs(totals[np.isfinite(totals)]).max(initial=0)) or 1.0
    for j in order:
        cells = [str(names[j])] + ([] if data is None else [format_value(data[j])])
        cells += [format(value, form) for value in values[j, : len(outputs)].astype(float)]
        if errors is not None and errors[j] > 0:
            cells[-1] += f" +/- {errors[j]:.2g}"
        summary.lines.append((cells, totals[j] / longest if np.isfinite(totals[j]) else 0.0))
    if len(names) > len(order):
        summary.footer = f"and {len(names) - len(order):,} more"


def as_text(e: Explanation) -> str:
    """Write the summary in ASCII, which every terminal and log can show."""
    summary = _summarise(e)
    text = [summary.title]
    for i, fact in enumerate(summary.facts):
        if i and len(text[-1]) + len(fact) < 86:
            text[-1] += f"; {fact}"
        else:
            text.append(f"  {fact}")
    if summary.lines:
        table = [(summary.heading, 0.0), *summary.lines]
        widths = [max(len(cells[i]) for cells, _ in table) for i in range(len(summary.heading))]
        text.append("")
        for cells, bar in table:
            padded = [cells[0].ljust(widths[0])]
            padded += [cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True)]
            mark = "-" if bar < 0 else "#" if "|" in quantity(e) or e.axes != "f" else "+"
            text.append(f"  {'  '.join(padded)}  {mark * round(abs(bar) * _BAR_WIDTH)}".rstrip())
    return "\n".join(text + [f"  {summary.footer}"] * bool(summary.footer))


def as_html(e: Explanation) -> str:
    """Write the summary as a table with bars."""
    summary = _summarise(e)

    def row(tag: str, cells: list[str], last: str) -> str:
        parts = [
            f'<{tag} style="text-align:{"right" if i else "left"}">{html.escape(cell)}</{tag}>'
            for i, cell in enumerate(cells)
        ]
        return f"<tr>{''.join(parts)}<{tag}>{last}</{tag}></tr>"

    rows = [row("th", summary.heading, "")] * bool(summary.lines)
    for cells, bar in summary.lines:
        style = f"height:0.8em;width:{abs(bar) * 10:.2f}em;background:{BLUE if bar < 0 else RED}"
        rows.append(row("td", cells, f'<div style="{style}"></div>'))
    # The two classes keep a notebook's MathJax from reading names with "$" as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><strong>{html.escape(summary.title)}</strong>'
        f"<br><small>{html.escape('; '.join(summary.facts))}</small>"
        f"<table>{''.join(rows)}</table><small>{html.escape(summary.footer)}</small></div>"
    )
