"""The deepest trees fit the stack that docs/limits.md asks for. An overflow ends the process."""

import subprocess
import sys

PROGRAM = """
import threading
import numpy as np
import pyshap

size = 2 * 4096 + 1
splits = np.arange(0, size - 1, 2)
left, right = np.full((2, size), -1)
left[splits], right[splits] = splits + 1, splits + 2
forest = pyshap.Forest(
    n_columns=12, left=left, right=right, column=np.arange(size) // 2 % 12,
    threshold=np.zeros(size), cover=np.ones(size), value=np.arange(size),
)
X = np.ones((3, 12))  # rows that reach the bottom

def explain():
    for explainer in (pyshap.TreeExplainer(forest), pyshap.TreeExplainer(forest, X)):
        for rows in (X[:1], X):
            explainer.shap_values(rows)
            explainer.shap_interaction_values(rows)
    print("done")

threading.stack_size(4 * 2**20)
threading.Thread(target=explain).start()
"""


def test_the_deepest_tree_fits_the_documented_stack():
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True
    )
    assert done.stdout == "done\n", done.stderr
