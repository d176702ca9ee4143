"""Saved models, told apart by their content and read without the library that wrote them."""

import codecs
import json
import os
import re
from pathlib import Path
from typing import Any

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap.importers import _catboost, _catboost_json, _lightgbm, _xgboost
from pyshap.importers._source import FILE_TYPES, Source, reading

_LIGHTGBM = re.compile(rb"(\xef\xbb\xbf)?\s*tree\s")
_UBJSON = re.compile(rb"\{[iUIlL]")
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_FORMATS = "XGBoost's JSON or UBJSON, LightGBM's text, or CatBoost's cbm or JSON"

# The opening bytes of files that people pass by mistake: what they are, and the way out.
_MISTAKES = {
    b"\x80": "a pickle, which can run any code. If you trust it, load it and pass the model",
    b"\x89PSF": "a forest exported for C, without names and levels. Pass the model it came from",
    b"binf": "in XGBoost's old binary format. Have XGBoost save it as JSON",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PK": "a zip archive. Unpack it first",
    codecs.BOM_UTF16_LE: "in UTF-16. Save it as UTF-8",
    codecs.BOM_UTF16_BE: "in UTF-16. Save it as UTF-8",
    b"version https://git-lfs": "a Git LFS pointer. Run git lfs pull",
}


def accepts(model: object) -> bool:
    """Tell whether this is the path or the content of a file."""
    return isinstance(model, FILE_TYPES)


def is_additive(model: object) -> bool:
    """Return true: no other explainer reads files, so `read` gives the best error."""
    return True


def read(model: Any) -> Source:
    """Read a model from its path or its content."""
    if isinstance(model, str) and ("\n" in model or model.startswith('{"')):
        model = model.encode(errors="replace")
    if isinstance(model, bytes | bytearray):
        subject, data = "The saved model", bytes(model)
    else:
        subject, data = f"The file {os.fspath(model)!r}", Path(model).read_bytes()
    with reading(subject):
        return Source(_parse(data, subject))


def _parse(data: bytes, subject: str) -> Forest:
    if data.startswith(_catboost.MAGIC):
        return _catboost.read_binary(data)
    if _UBJSON.match(data):
        return _xgboost.read_ubjson(data)
    if _LIGHTGBM.match(data):
        lines = data.decode("utf-8-sig").strip().replace("\r", "\n").split("\n")
        return _lightgbm.read_text("\n".join([line.strip(" \t") for line in lines]))
    if _JSON.match(data):
        document = json.loads(data)
        if "learner" in document:
            return _xgboost.read_json(document)
        if "features_info" in document:
            return _catboost_json.read_json(document)
        if "tree_info" in document:
            raise InvalidModelError(
                f"{subject} is LightGBM's JSON dump, which loses infinite thresholds. "
                "Write the model with save_model()."
            )
    for opening, mistake in _MISTAKES.items():
        if data.startswith(opening):
            raise InvalidModelError(f"{subject} is {mistake}.")
    found = "holds no model that pyshap reads" if data else "is empty"
    raise InvalidModelError(f"{subject} {found}. Write it with save_model() as {_FORMATS}.")
