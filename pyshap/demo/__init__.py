"""The Heart data and a small model of it, for the demo and for examples. See README.md here."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

__all__ = ["HEART_CSV", "HEART_MODEL", "Heart", "load_heart"]

HEART_CSV = Path(__file__).with_name("heart.csv")
HEART_MODEL = Path(__file__).with_name("heart_model.txt")


class Heart(NamedTuple):
    """270 patients: 13 measurements each, whether they have heart disease, and the column names."""

    X: NDArray[np.float64]
    y: NDArray[np.int64]
    names: list[str]


def load_heart() -> Heart:
    """Return the Statlog (Heart) data (UCI, doi:10.24432/C57303, CC BY 4.0).

    ``pandas.read_csv(HEART_CSV)`` gives the same as a frame, and `HEART_MODEL` is the path of a
    LightGBM classifier of it.
    """
    header, *lines = HEART_CSV.read_text(encoding="utf-8").splitlines()
    cells = np.loadtxt(lines, delimiter=",")
    return Heart(cells[:, :-1].copy(), cells[:, -1].astype(np.int64), header.split(",")[:-1])
