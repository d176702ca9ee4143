"""Writing a file so that a failure leaves the old one as it was."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO


@contextlib.contextmanager
def atomic_writer(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of ``path`` only once it is complete."""
    given = Path(path).expanduser()
    if given.exists() and not given.is_file():  # a pipe or a device must not be replaced
        with given.open("wb") as stream:
            yield stream
        return
    target = given.resolve()  # write through a link, not over it
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"{os.fspath(path)!r} is read-only.")
    temporary = target.with_name(f".pyshap-{os.urandom(8).hex()}.tmp")
    try:
        stream = temporary.open("xb")
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with stream:
            if target.exists():
                shutil.copymode(target, temporary)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
