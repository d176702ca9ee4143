import numpy as np

from pyshap.explanation import Explanation


def test_constructor_copies_nothing():
    values, data = np.zeros((2, 3)), np.ones((2, 3))
    e = Explanation(values, np.zeros(2), data, game="marginal")
    assert e.values is values
    assert e.data is data
    assert (e.shape, len(e), e.game) == ((2, 3), 2, "marginal")
