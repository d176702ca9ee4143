"""Loads the C library. Import this before an extension module that is linked against it.

The loader then finds the library in memory, wherever pyshap is installed. ``cimport pyshap.capi``
gives Cython the declarations.
"""

from pyshap._core import __version__ as __version__
