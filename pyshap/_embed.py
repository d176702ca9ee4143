"""Where the header, the C library and the CMake files are, for builds that embed pyshap."""

from pathlib import Path

from pyshap._core import __file__ as _EXTENSION

# In an editable install the built files lie beside the extension, not beside this file.
_INSTALLED = Path(_EXTENSION).parent


def get_include() -> str:
    """Return the folder that holds ``pyshap.h``."""
    return str(_INSTALLED / "include")


def get_library_dir() -> str:
    """Return the folder that holds the C library, which is linked as ``-lpyshap``."""
    return str(_INSTALLED / "lib")


def get_cmake_dir() -> str:
    """Return the value of ``pyshap_DIR`` with which CMake's ``find_package(pyshap)`` succeeds."""
    return str(_INSTALLED / "lib" / "cmake" / "pyshap")
