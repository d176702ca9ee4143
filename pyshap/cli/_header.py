"""Finding the header of a file, and in it the model's columns and the ids."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from pyshap._inputs import Inputs
from pyshap.cli._files import DataFile
from pyshap.cli._numbers import looks_numeric
from pyshap.tables._names import quote


class Layout(NamedTuple):
    """Where things are in a file."""

    header: int | None  # position among the first rows
    labels: list[str]  # of all columns
    features: list[int]  # in the model's order
    ids: list[int]


def find_layout(
    file: DataFile, inputs: Inputs, ids: Sequence[str] | None, *, ids_needed: bool
) -> Layout:
    """Locate the model's columns, by name if the model has names and by position if not."""
    if not any("".join(row).strip() for row in file.first_rows):
        raise ValueError(f"{file.path} is empty.")
    header = _header_by_names(file, inputs.names) if inputs.names else _header_by_look(file, inputs)
    if header is None:
        first = next(row for row in file.first_rows if "".join(row).strip())
        labels = [f"Feature {j}" for j in range(len(first))]
    else:
        labels = [label.strip() for label in file.first_rows[header]]
    carried = _find(file, labels, ids or ["id"], needed=ids_needed and ids is not None)
    if inputs.names:
        features = _find(file, labels, inputs.names, needed=True)
        return Layout(header, labels, features, carried)
    # A frame's index is written without a name.
    features = [j for j, label in enumerate(labels) if label and "__index_level_" not in label]
    if ids is not None or len(features) > inputs.n_inputs:
        features = [j for j in features if j not in carried]
    if len(features) != inputs.n_inputs:
        raise ValueError(
            f"The model has no column names, so it takes exactly {inputs.n_inputs} columns in "
            f"order, but {file.path} has {len(features)}: {quote([labels[j] for j in features])}."
            + " Name the others with --id."
            * (len(features) > inputs.n_inputs)
        )
    return Layout(header, labels, features, carried)


def _key(name: str) -> str:
    """Return what stays of a name in any case and spacing. LightGBM writes spaces as "_"."""
    plain = unicodedata.normalize("NFKC", name).strip("\ufeff").casefold()
    plain = plain.removeprefix("# ")  # numpy writes the header as a comment
    return " ".join(plain.replace("_", " ").split())


def _header_by_names(file: DataFile, names: Sequence[str]) -> int:
    keys = set(map(_key, names))
    scores = [(len(keys.intersection(map(_key, row))), len(row)) for row in file.first_rows]
    complete = [i for i, (found, _) in enumerate(scores) if found == len(keys)]
    return complete[0] if complete else scores.index(max(scores))


def _header_by_look(file: DataFile, inputs: Inputs) -> int | None:
    if file.delimiter is None:
        return 0
    for i, row in enumerate(file.first_rows):
        cells = [cell.strip() for cell in row if cell.strip()]
        is_counted = cells == [str(j) for j in range(max(2, inputs.n_inputs))]  # as pandas writes
        words = sum(not looks_numeric(cell) for cell in cells)
        if is_counted or (len(cells) >= inputs.n_inputs and words == len(cells)):
            return i
        if words < len(cells) and len(row) >= inputs.n_inputs:
            return None
    return max(range(len(file.first_rows)), key=lambda i: len(file.first_rows[i]))


def _find(file: DataFile, labels: list[str], names: Sequence[str], *, needed: bool) -> list[int]:
    by_key: dict[str, list[int]] = {}
    for j, label in enumerate(labels):
        by_key.setdefault(_key(label), []).append(j)
    found, missing = [], []
    for name in names:
        alike = by_key.get(_key(name), [])
        exact = [j for j in alike if labels[j] == name]
        matches = exact or [j for j in alike if labels[j].replace(" ", "_") == name] or alike
        if len(matches) > 1 and needed:
            raise ValueError(f"{file.path} has {len(matches)} columns named {name!r}. Keep one.")
        if matches and matches[0] not in found:
            found.append(matches[0])
        else:
            missing.append(name)
    if missing and needed:
        hint = " Split the cells by commas, semicolons or tabs, or look for a stray quote."
        hint *= len(labels) == 1
        raise ValueError(
            f"{file.path} lacks the column{'s' * (len(missing) > 1)} {quote(missing)}. "
            f"Its header reads {quote([label[:40] for label in labels])}.{hint}"
        )
    return found
