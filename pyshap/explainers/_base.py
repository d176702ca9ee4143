"""The base class of all explainers, which also picks one."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from types import MethodType
from typing import Any

from pyshap import links
from pyshap._checks import refuse_unknown
from pyshap._errors import UnsupportedError
from pyshap.explanation import Explanation


class _Chooser(type):
    # With __new__ instead, Python would run the chosen class's __init__ a second time.
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not Explainer:
            return super().__call__(*args, **kwargs)
        from pyshap.explainers._choice import choose

        return choose(*args, **kwargs)

    @property
    def __signature__(cls) -> inspect.Signature:
        """The constructor's parameters, which ``help`` would otherwise take from `__call__`."""
        return inspect.signature(MethodType(cls.__init__, cls))  # type: ignore[misc]


class Explainer(metaclass=_Chooser):
    """Explain a model by the cheapest method that is right for it.

    ``Explainer(model, data)`` returns a `LinearExplainer` for a linear model and a
    `TreeExplainer` for trees. Anything else gets an `ExactExplainer` if all coalitions fit the
    default budget, and a `KernelExplainer` if not. The class of the result, its `algorithm` and
    the ``method`` of each `Explanation` say which it is.

    Parameters
    ----------
    model : fitted model, pipeline or function
    masker : table or masker
        Background data, a masker from `pyshap.maskers` or a function ``masker(mask, x)``.
        Only trees can do without.
    link : function or str
        Applied to the mean output of each coalition.
    algorithm : {"auto", "linear", "tree", "exact", "kernel", "permutation", "sampling"}
    output_names, feature_names : list of str, optional
    linearize_link : bool
        With a link, reweight the background rows so that a model that is additive after the link
        stays additive.
    seed : int, optional
        For the methods that sample. The default is a fixed seed.
    **kwargs
        Options of the chosen class, such as ``model_output`` and ``groups``.
    """

    algorithm: str = "auto"

    def __init__(
        self,
        model: Any,
        masker: Any = None,
        link: Any = links.identity,
        algorithm: str = "auto",
        output_names: Sequence[Any] | None = None,
        feature_names: Sequence[str] | None = None,
        linearize_link: bool = True,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        # Only subclasses get here, and they need not; ``Explainer(...)`` itself goes to `choose`.
        refuse_unknown(self, kwargs)
        vars(self).update(
            model=model,
            masker=masker,
            link=link,
            algorithm=algorithm,
            output_names=output_names,
            feature_names=feature_names,
            linearize_link=linearize_link,
            seed=seed,
        )

    def __call__(self, X: Any, *args: Any, **kwargs: Any) -> Explanation:
        """Explain the rows of `X`."""
        raise NotImplementedError(f"{type(self).__name__} does not define __call__.")

    @staticmethod
    def supports_model_with_masker(model: Any, masker: Any) -> bool:
        """Tell whether this class can explain the model with that masker."""
        return False

    def save(self, out_file: Any, model_saver: Any = ".save", masker_saver: Any = ".save") -> None:
        """Write the explainer to a file. Only tree explainers have a format without pickle."""
        raise UnsupportedError(
            f"A {type(self).__name__} holds your model as a Python object, which only pickle can "
            "store, and pyshap never pickles for you. Use pickle.dump(explainer, file)."
        )

    @classmethod
    def load(cls, in_file: Any, model_loader: Any = None, masker_loader: Any = None) -> Explainer:
        """Read an explainer that `save` wrote."""
        from pyshap.explainers._choice import explainer_class

        if cls is not Explainer:
            raise UnsupportedError(f"A {cls.__name__} has no file format. Use pickle.load(file).")
        loaded: Explainer = explainer_class("tree").load(in_file, model_loader, masker_loader)
        return loaded
