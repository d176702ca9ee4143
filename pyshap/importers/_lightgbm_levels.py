"""Which columns had the lists of levels that a LightGBM model saved.

LightGBM saves only their order. They belong to its categorical features, unless the frame had
ordered categories, whose codes it splits as numbers, or integer columns declared categorical.
"""

import re
from typing import Any

from pyshap._inputs._coded import spelled_number
from pyshap._inputs._readings import IMPOSSIBLE, has_other_reading


def levels_by_column(lists: list[Any], ranges: list[str], footer: str) -> dict[int, Any]:
    """Return the levels of each column, or nothing if in doubt.

    A column's range is ``[low:high]`` for numbers, its codes joined by colons for a categorical
    feature, and ``none`` if it was constant.
    """
    columns = {index for index, span in enumerate(ranges) if span[0] != "[" and span != "none"}
    declared = footer.partition("\n[categorical_feature: ")[2].partition("]")[0].split(",")
    columns |= {int(index) for index in declared if index.isdigit()}
    if len(columns) != len(lists):
        return {}
    levels = dict(zip(sorted(columns), lists, strict=True))
    for index, own in levels.items():
        last = len(own) - 1
        seen = last if ranges[index] == "none" else _last_code(ranges[index])
        if seen > last or (seen < last and f"[0:{last}]" in ranges):
            return {}
    return {} if _has_other_reading(levels, ranges) else levels


def _last_code(span: str) -> int:
    return -1 if span == "none" else max(map(int, span.split(":")))


def _has_other_reading(levels: dict[int, Any], ranges: list[str]) -> bool:
    """Tell whether the lists also fit other columns fully, in a way that changes some codes."""
    lists = list(levels.values())
    # Only levels that look like numbers can hide in a numeric column: other text is refused there.
    as_numeric = [
        f"[0:{len(own) - 1}]" if None not in map(spelled_number, own) else None for own in lists
    ]
    spans = set(as_numeric).intersection(ranges)
    # Levels 0, 1, 2, ... are their own codes, so they read like no levels at all.
    effects = [None if own == list(range(len(own))) else own for own in lists]

    def read(index: int, which: int | None) -> tuple[int, Any]:
        if which is None:
            return 0, None
        if index in levels:
            fits = _last_code(ranges[index]) < len(lists[which])
        else:
            fits = ranges[index] == as_numeric[which]
        return 0 if fits else IMPOSSIBLE, effects[which]

    columns = [index for index, span in enumerate(ranges) if index in levels or span in spans]
    return bool(spans) and has_other_reading(columns, list(levels), read)


def code_spans(levels: dict[int, Any], ranges: list[str]) -> list[tuple[int, int, int]]:
    """Return `CodedInputs.code_spans`: training may have left some levels of a column unused."""
    longest, spans = max(map(len, levels.values()), default=0), []
    for index, span in enumerate(ranges if levels else ()):
        if span == "none":
            spans.append((index, 0, -1))
        elif index in levels:
            spans.append((index, 0, _last_code(span)))
        elif (whole := re.fullmatch(r"\[(\d+):(\d+)]", span)) and int(whole[2]) < longest:
            spans.append((index, int(whole[1]), int(whole[2])))
    return spans if len(spans) > len(levels) else []
