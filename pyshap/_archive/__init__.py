"""The versioned file that explanations and explainers are saved in; docs/files.md has its layout.

It is an uncompressed zip of one JSON document and numpy's ``.npy`` arrays, so every member has
a checksum and nothing in it is code.
"""

from __future__ import annotations

import contextlib
import io
import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pyshap._archive._atomic import atomic_writer
from pyshap._archive._decode import Decoder
from pyshap._archive._encode import Encoder

__all__ = ["File", "atomic_writer", "interpreting", "read", "write"]

File = str | os.PathLike[str] | IO[bytes]

_CONTAINER_VERSION = 1  # of the zip's layout and of the encoding of values, for every kind
_DOCUMENT = "pyshap.json"
_ZIP_SIGNATURE = b"PK\x03\x04"


def write(file: File, kind: str, version: int, fields: Mapping[str, Any]) -> None:
    """Save named values to a path, atomically, or to an open binary stream.

    Parameters
    ----------
    file : path or binary stream
    kind : str
        What the file holds, such as ``"explanation"``.
    version : int
        The version of that kind's fields.
    fields : mapping
        Numbers, text, None, dates, numpy arrays (of objects too), sparse matrices, pandas,
        polars and Arrow tables, and lists, tuples and dicts of these. Types come back as they were.
    """
    encoder = Encoder()
    document = {
        "container": _CONTAINER_VERSION,
        "kind": kind,
        "version": version,
        "fields": {name: _encode_field(encoder, name, item) for name, item in fields.items()},
    }
    with _opened(file, "wb") as stream, zipfile.ZipFile(stream, "w") as archive:
        # A ZipInfo has a fixed date, so that equal contents give equal files.
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for number, array in enumerate(encoder.arrays):
            info = zipfile.ZipInfo(f"{number}.npy")
            info.file_size = array.nbytes  # lets zipfile see when it needs 64-bit sizes
            with archive.open(info, "w") as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def _encode_field(encoder: Encoder, name: str, item: Any) -> Any:
    try:
        return encoder.encode(item)
    except TypeError as error:
        raise TypeError(f"Cannot save {name}: {error}") from None


def read(file: File, kind: str, newest_version: int) -> tuple[int, dict[str, Any]]:
    """Return the version and the fields of a file that `write` made.

    Raises ValueError for a damaged file, another kind, or a version above ``newest_version``.
    """
    name = _describe(file)
    with _opened(file, "rb") as opened:
        stream = opened if opened.seekable() else io.BytesIO(opened.read())
        start = stream.tell()
        _check_signature(stream.read(len(_ZIP_SIGNATURE)), name)
        with interpreting(file):
            archive = zipfile.ZipFile(stream)
            first = archive.infolist()[0]
        if first.header_offset != start:  # zipfile would silently read the last object
            raise ValueError(f"{name} holds several saved objects. Save each to its own file.")
        if _DOCUMENT not in archive.namelist():
            raise ValueError(f"{name} is damaged, or is a zip file that pyshap did not save.")
        with interpreting(file):
            document = json.loads(archive.read(_stored(archive, _DOCUMENT)))
            is_newer = document["container"] > _CONTAINER_VERSION
            found = kind if is_newer else document["kind"]
            is_newer = is_newer or document["version"] > newest_version
        if found != kind:
            raise ValueError(f"{name} holds a saved {found}, not the {kind} that was asked for.")
        if is_newer:
            raise ValueError(f"{name} was saved by a newer release of pyshap. Upgrade to open it.")
        with interpreting(file):
            decoder = Decoder(lambda number: _read_array(archive, f"{number}.npy"))
            fields = {field: decoder.decode(item) for field, item in document["fields"].items()}
    return document["version"], fields


def _check_signature(signature: bytes, name: str) -> None:
    if signature != _ZIP_SIGNATURE:
        hint = ""
        if not signature:
            hint = " It is empty; a stream that was just written needs seek(0)."
        elif signature.startswith(b"\x80"):
            hint = " It looks like a pickle, which load() never reads because that runs code."
        raise ValueError(f"{name} is not a file that pyshap saved.{hint}")


@contextlib.contextmanager
def interpreting(file: File) -> Iterator[None]:
    """Report any failure to make sense of a file's contents as damage to that file."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(
            f"{_describe(file)} is damaged or incomplete ({type(error).__name__}: {error}). "
            "Copy it again in binary mode, or save it anew."
        ) from error


def _stored(archive: zipfile.ZipFile, member: str) -> zipfile.ZipInfo:
    """Find a member. A compressed one, which could unpack to any size, is refused."""
    info = archive.getinfo(member)
    if info.compress_type != zipfile.ZIP_STORED or info.compress_size != info.file_size:
        raise ValueError(f"{member} is compressed")
    return info


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    info = _stored(archive, name)
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != info.file_size:
            raise ValueError(f"{name} does not hold an array of shape {shape}")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _describe(file: File) -> str:
    return repr(os.fspath(file)) if isinstance(file, str | os.PathLike) else "The stream"


def _opened(file: File, mode: str) -> contextlib.AbstractContextManager[IO[bytes]]:
    if isinstance(file, str | os.PathLike):
        return atomic_writer(file) if mode == "wb" else Path(file).expanduser().open("rb")
    if isinstance(file, io.TextIOBase) or not hasattr(file, "write" if mode == "wb" else "read"):
        raise TypeError(f"Give a path or a stream opened with {mode!r}, not {type(file).__name__}.")
    return contextlib.nullcontext(file)
