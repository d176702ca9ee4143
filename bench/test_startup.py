"""What a new process pays before its first answer. numpy's import is the floor."""

import subprocess
import sys

import pytest

PROGRAMS = {
    "numpy": "import numpy",
    "pyshap": "import numpy, pyshap",
    "tree_explainer": "from pyshap import TreeExplainer",
    "kernel_explainer": "from pyshap import KernelExplainer",
    "first_answer": (
        "import pyshap; from pyshap.demo import HEART_MODEL, load_heart; "
        "pyshap.TreeExplainer(HEART_MODEL)(load_heart().X[0])"
    ),
}


@pytest.mark.parametrize("program", PROGRAMS)
def test_start(benchmark, program, tmp_path):
    benchmark(subprocess.run, [sys.executable, "-c", PROGRAMS[program]], cwd=tmp_path, check=True)
