"""Which columns had the lists of levels that a LightGBM model saved.

LightGBM saves only their order. They belong to its categorical features, unless the frame had
ordered categories, whose codes it splits as numbers, or integer columns declared categorical.
"""

from typing import Any

from pyshap._inputs._coded import spelled_number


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
    """Tell whether the lists also fit other columns, in a way that changes some row's codes."""
    lists = list(levels.values())
    # Only levels that look like numbers can hide in a numeric column: other text is refused there.
    as_numeric = [
        f"[0:{len(own) - 1}]" if None not in map(spelled_number, own) else None for own in lists
    ]
    spans = set(as_numeric).intersection(ranges)
    if not spans:
        return False
    # Levels 0, 1, 2, ... are their own codes, so they read like no levels at all.
    effects = [None if own == list(range(len(own))) else own for own in lists]
    assumed = dict(zip(levels, effects, strict=True))
    readings = {(0, False)}  # how many lists are dealt out, and whether any column reads otherwise
    for index, span in enumerate(ranges):
        if index not in levels and span not in spans:
            continue
        effect, last = assumed.get(index), _last_code(span) if index in levels else None
        readings = {(count, differs or effect is not None) for count, differs in readings} | {
            (count + 1, differs or effects[count] != effect)
            for count, differs in readings
            if count < len(lists)
            and (span == as_numeric[count] if last is None else last < len(lists[count]))
        }
    return (len(lists), True) in readings
