import numpy as np
import pytest
from importers import zoo


@pytest.fixture
def numbers():
    """Return a frame of numbers with missing values, and its target."""
    return zoo.table(np.random.default_rng(1), categories=False)


@pytest.fixture
def shops():
    """Return a frame with a text and an integer category, and its target."""
    return zoo.table(np.random.default_rng(3), categories="complete")
