"""Answers to compare with. Those that take long are kept on disk, beside the fitted models."""

import hashlib
import inspect
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import workloads

LIBRARIES = (
    "numpy scikit-learn xgboost-cpu lightgbm catboost shap shapiq woodelf-explainer lightshap"
)


def relative_error(values, truth):
    return float(np.linalg.norm(values - truth) / np.linalg.norm(truth))


def versions():
    return ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())


def kept(function):
    """Keep the function's results until its file, the workloads or a library changes."""
    sources = (Path(inspect.getfile(owner)).read_text() for owner in (function, workloads))
    key = hashlib.sha256("".join([versions(), *sources]).encode()).hexdigest()[:8]
    return joblib.Memory(workloads._CACHE / f"answers-{key}", verbose=0).cache(function)
