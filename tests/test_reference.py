"""docs/reference.md lists every public name, with the parameters that it really has."""

import importlib
import inspect
import math
import re
from pathlib import Path

import pytest

import pyshap

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
FIRST_CELLS = re.findall(r"^\| (`.*?`) \|", PAGE.read_text(encoding="utf-8"), re.M)
ENTRIES = dict(re.findall(r"`([\w.]+)(\(.*?\))?`", " ".join(FIRST_CELLS)))
# Users receive these, or subclass them, but do not build them.
NOT_BUILT = {"Reasons", "explanation.Recipe", "maskers.Masker", "utils.Summary"}


def resolve(name):
    found = pyshap
    for part in name.split("."):
        # On the class itself, an Explanation's operations are the start of a recipe.
        found = vars(found)[part] if inspect.isclass(found) else getattr(found, part)
    return getattr(found, "__func__", found)


def parameters(function):
    if inspect.isclass(function) and not issubclass(function, tuple):
        function = function.__init__
    found = inspect.signature(function).parameters.values()
    return [each for each in found if each.name not in ("self", "cls")]


def outline(function):
    return [(each.name, each.kind) for each in parameters(function)]


def exported(module):
    """Yield the names of a module and of the modules that it exports, with their objects."""
    for name in module.__all__:
        item = getattr(module, name)
        yield from exported(item) if inspect.ismodule(item) else [(name, item)]


def is_left_out(item):
    return getattr(item, "__module__", "").endswith("._skipped") or item.__name__ == "refuse"


def members(cls):
    """Yield the public members of a class, less those that it overrides in the same form."""
    for name, item in vars(cls).items():
        if name.startswith("_") and name != "__call__":
            continue
        if inherited := [base for base in cls.__mro__[1:] if name in vars(base)]:
            own = getattr(cls, name)
            if not callable(own) or outline(own) == outline(getattr(inherited[-1], name)):
                continue
        yield name, getattr(item, "__func__", item)


def test_every_public_name_is_listed():
    modules = [importlib.import_module(f"pyshap.{name}") for name in ("explainers", "explanation")]
    public = [pair for module in (pyshap, *modules) for pair in exported(module)]
    for _, item in list(public):
        if inspect.isclass(item) and not issubclass(item, tuple):
            public += members(item)
    listed = {(name.rpartition(".")[2], id(resolve(name))) for name in ENTRIES}
    assert len(public) > 150
    assert sorted({name for name, item in public if (name, id(item)) not in listed}) == []


@pytest.mark.parametrize("name", ENTRIES)
def test_entry_has_the_parameters_and_defaults_of_the_code(name):
    item = resolve(name)
    if not ENTRIES[name]:
        needs_them = inspect.isfunction(item) or inspect.isclass(item)
        if needs_them and name not in NOT_BUILT and not name.endswith("Error"):
            written = [resolve(other) for other, signature in ENTRIES.items() if signature]
            assert is_left_out(item) or any(item is other for other in written)
        return
    written = eval(f"lambda {ENTRIES[name][1:-1]}: 0", {"links": pyshap.links, "nan": math.nan})
    assert outline(written) == outline(item)
    if "plot" not in name:
        defaults = [[repr(each.default) for each in parameters(f)] for f in (written, item)]
        assert defaults[0] == defaults[1]
