"""Deferred operations, such as ``Explanation.abs.mean(0)``."""

from __future__ import annotations

from typing import Any

_STEPS = (
    *("abs", "identity", "argsort", "flip"),
    *("mean", "max", "min", "sum", "percentile", "sample", "hclust"),
)


class Recipe:
    """A chain of operations that waits for an explanation. Plots take one as ``order=``."""

    __iter__ = None  # indexing never raises, so iteration would never end

    def __init__(self, steps: tuple[tuple[str, Any], ...] = ()) -> None:
        self._steps = steps

    def apply(self, explanation: Any) -> Any:
        """Run the chain on an explanation."""
        result = explanation
        for kind, detail in self._steps:
            if kind == "attribute":
                result = getattr(result, detail)
            elif kind == "call":
                result = result(*detail[0], **detail[1])
            else:
                result = result[detail]
        return result

    def __getattr__(self, name: str) -> Recipe:
        if name not in _STEPS:
            raise AttributeError(f"A recipe has no step {name!r}; it has {', '.join(_STEPS)}.")
        return Recipe((*self._steps, ("attribute", name)))

    def __call__(self, *args: Any, **kwargs: Any) -> Recipe:
        """Add a call of the last step."""
        return Recipe((*self._steps, ("call", (args, kwargs))))

    def __getitem__(self, key: Any) -> Recipe:
        return Recipe((*self._steps, ("index", key)))

    def __repr__(self) -> str:
        text = "Explanation"
        for kind, detail in self._steps:
            if kind == "call":
                arguments = [*map(repr, detail[0]), *(f"{k}={v!r}" for k, v in detail[1].items())]
                text += f"({', '.join(arguments)})"
            else:
                text += f".{detail}" if kind == "attribute" else f"[{detail!r}]"
        return text


class StartsRecipes(type):
    """Makes an operation named on the class, not on an instance, the start of a recipe."""

    def __getitem__(cls, key: Any) -> Recipe:
        return Recipe()[key]


for _name in _STEPS:
    setattr(StartsRecipes, _name, property(lambda _, name=_name: getattr(Recipe(), name)))  # type: ignore[misc]
