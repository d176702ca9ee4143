"""Everything that defines a tree explainer; the native tables are caches built from it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyshap._forest import Forest
from pyshap.tables import Table

# From this size on, a background is worth a gather of the used columns in every call.
_LARGE_BACKGROUND_CELLS = 2**22
CHUNK_CELLS = 2**22


@dataclass(frozen=True, kw_only=True)
class Setting:
    """A forest, a background and options. This is what is pickled and saved.

    Attributes
    ----------
    input_names : tuple of str or None
        By which frames are matched: the model's, or else the background's.
    input_player : array, (inputs,)
        The player of each of the user's columns.
    player_names : list of str or None
        None if the players are the columns, named by the table at hand.
    background : array or None
        Rows of `inputs.read` where `mixes_inputs`, else of the forest's `kept_columns`.
    kept_columns : array or None
        The columns that the trees use, if the others were left out of the background.
    """

    forest: Forest
    input_names: tuple[str, ...] | None
    input_player: NDArray[np.int32]
    player_names: list[Any] | None
    output_names: list[Any] | None
    grouped: bool
    model_output: str
    method: str
    marginal: bool
    tol: float
    seed: int
    n_jobs: int | None
    background: NDArray[Any] | None = None
    weights: NDArray[np.float64] | None = None
    kept_columns: NDArray[np.intp] | None = None

    @cached_property
    def n_players(self) -> int:
        """The number of values that a row gets for each output."""
        return int(self.input_player.max(initial=-1)) + 1

    @cached_property
    def category_inputs(self) -> frozenset[int]:
        """The inputs that the model reads as levels."""
        forest = self.forest
        split_on = used_columns(forest, forest.category_set >= 0)
        return frozenset([*forest.inputs.levels, *forest.inputs.column_input[split_on].tolist()])

    @cached_property
    def shared_columns(self) -> dict[int, tuple[int, ...]]:
        """The forest columns that read several players, with those that get the credit."""
        player = self.input_player
        return {
            column: tuple(sorted({int(player[index]) for index in credit}))
            for column, (reads, credit) in self.forest.inputs.combinations.items()
            if len({player[index] for index in reads}) > 1
        }

    @property
    def mixes_inputs(self) -> bool:
        """Whether the game is marginal and some split reads several players at once."""
        return self.marginal and bool(self.shared_columns)

    def read_background(self, table: Table) -> dict[str, Any]:
        """Return the fields `background` and `kept_columns` for an aligned table."""
        forest, kept = self.forest, None
        if self.mixes_inputs:
            return {"background": np.array(forest.inputs.read(table))}
        if table.n_rows * forest.n_columns > _LARGE_BACKGROUND_CELLS:
            used = used_columns(forest)
            kept = used if 0 < 2 * len(used) < forest.n_columns else None
        cells = CHUNK_CELLS * table.n_columns // max(forest.n_columns, table.n_columns)
        parts = [keep(forest.inputs.encode(chunk), kept) for _, chunk in table.chunks(cells)]
        return {"background": np.concatenate(parts), "kept_columns": kept}

    def to_state(self) -> dict[str, Any]:
        """Return the fields as plain data."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"forest": self.forest.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild what `to_state` described."""
        arguments: dict[str, Any] = {**state, "forest": Forest.from_state(state["forest"])}
        return cls(**arguments)


def used_columns(forest: Forest, among: Any = True) -> NDArray[np.intp]:
    """Return the columns that splits read, in order; `among` is a mask of the nodes to look at."""
    used = np.unique(forest.column[(forest.left >= 0) & among]).astype(np.intp)
    return used[(used >= 0) & (used < forest.n_columns)]  # unreachable nodes are unchecked


def keep(columns: NDArray[Any], kept: NDArray[np.intp] | None) -> NDArray[Any]:
    """Return the kept columns."""
    return columns if kept is None else columns[:, kept]
