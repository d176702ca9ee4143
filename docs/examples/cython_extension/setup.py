"""Build with ``pip install --no-build-isolation .`` where pyshap, Cython and setuptools are."""

from Cython.Build import cythonize
from setuptools import Extension, setup

import pyshap

extension = Extension(
    "main_reason._native",
    ["main_reason/_native.pyx"],
    include_dirs=[pyshap.get_include()],
    library_dirs=[pyshap.get_library_dir()],
    libraries=["pyshap"],
)
setup(name="main-reason", packages=["main_reason"], ext_modules=cythonize([extension]))
