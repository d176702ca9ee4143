"""The table of importers, and the choice among them."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap.importers._probe import check_against_model
from pyshap.importers._source import FILE_TYPES, Source

# The package that defines a model's class or one of its bases: the modules that may read it.
# Each has accepts(model), is_additive(model) and read(model) -> Source, and loads on first use.
_MODULES = {
    "a file": ("_files",),
    "catboost": ("_catboost",),
    "lightgbm": ("_lightgbm",),
    "sklearn": ("_sklearn", "_sklearn_ensembles", "_search", "pipeline"),
    "xgboost": ("_xgboost",),
}


class _Importer(NamedTuple):
    read: Callable[[Any], Source]
    is_additive: Callable[[Any], bool] = lambda model: True


_registered: dict[type, _Importer] = {Forest: _Importer(Source)}


def register_importer(model_type: type, importer: Callable[[Any], Forest]) -> None:
    """Make a class of models, and its subclasses, explainable as trees.

    Use this for a class that you cannot give the method ``__pyshap_forest__(self)``.

    Parameters
    ----------
    model_type : type
        The class. Registering it again replaces its importer.
    importer : callable
        Takes a model and returns its `Forest`.
    """
    if not isinstance(model_type, type) or not callable(importer):
        raise TypeError("register_importer takes a class and a function that returns a Forest.")
    _registered[model_type] = _foreign(importer)


def _foreign(importer: Callable[[Any], Any]) -> _Importer:
    def read(model: Any) -> Source:
        forest = importer(model)
        if not isinstance(forest, Forest):
            raise InvalidModelError(
                f"The importer of {type(model).__name__} returned a {type(forest).__name__}; "
                "it must return a pyshap.Forest."
            )
        return Source(forest)

    return _Importer(read)


def _importer_of(model: object) -> _Importer | None:
    classes = type(model).__mro__
    for parent in classes:
        if parent in _registered:
            return _registered[parent]
        if "__pyshap_forest__" in vars(parent):
            return _foreign(lambda model: model.__pyshap_forest__())
    is_file = isinstance(model, FILE_TYPES)
    packages = dict.fromkeys(parent.__module__.partition(".")[0] for parent in classes)
    for package in ["a file"] if is_file else packages:
        for name in _MODULES.get(package, ()):
            module = importlib.import_module(f"pyshap.importers.{name}")
            if module.accepts(model):
                return _Importer(module.read, module.is_additive)
    return None


def is_tree_model(model: object) -> bool:
    """Tell whether the model is a sum of trees, of a kind that `import_model` reads."""
    importer = _importer_of(model)
    return importer is not None and importer.is_additive(model)


def import_model(model: object) -> Forest:
    """Turn a tree model into a `Forest`, and check that against the model's own output.

    The forest keeps no reference to the model or its library.

    Parameters
    ----------
    model : object
        A fitted model; the path or the bytes of a saved one; or a `Forest`.

    Raises
    ------
    InvalidModelError
        If the model is unknown, unfitted, malformed or not a sum of trees.
    """
    importer = _importer_of(model)
    name = type(model).__name__
    if importer is None:
        raise InvalidModelError(
            f"A {name} is no tree model that pyshap knows. pyshap.Explainer(model, background) "
            "samples any model, and pyshap.importers.register_importer adds a kind of trees."
        )
    source = importer.read(model)
    check_against_model(source, name)
    return source.forest
