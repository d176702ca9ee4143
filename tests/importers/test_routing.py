import numpy as np
import pytest

from pyshap._errors import InvalidModelError
from pyshap.importers import _routing


def thresholds():
    rng = np.random.default_rng(0)
    any_float32 = rng.integers(0, 2**32, 20_000).astype(np.uint32).view(np.float32)
    on = np.concatenate([any_float32[np.isfinite(any_float32)], 2.0 ** np.arange(-151, 130)])
    on = np.append(on, [0, np.inf, np.finfo(np.float32).max, 1e300])
    on = np.concatenate([on, -on])
    return np.concatenate([on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf), on * 1.0000001])


@np.errstate(over="ignore")
def test_moved_threshold_is_the_last_float64_that_goes_left():
    given = thresholds()
    moved = _routing.float32_at_most(given)
    assert (moved.astype(np.float32) <= given).all()
    beyond = np.nextafter(moved, np.inf).astype(np.float32)
    assert ((beyond > given) | (given == np.inf)).all()


@np.errstate(over="ignore")
def test_moved_strict_threshold_is_the_last_float64_that_goes_left():
    given = thresholds().astype(np.float32)
    given = given[given > -np.inf]
    moved = _routing.float32_below(given)
    assert (moved.astype(np.float32) < given).all()
    assert (np.nextafter(moved, np.inf).astype(np.float32) >= given).all()


def test_sets_hold_exactly_their_codes():
    sets = _routing.sets_of_codes(
        np.array([0, 31, 33, 2]), np.array([0, 3, 3]), np.array([3, 0, 1])
    )
    assert sets["set_start"].tolist() == [0, 2, 2, 3]
    assert sets["set_words"].tolist() == [1 + 2**31, 2, 4]


def test_huge_sets_are_refused_before_they_are_allocated():
    with pytest.raises(InvalidModelError, match="above the limit"):
        _routing.sets_of_codes(np.full(1000, 2**24 - 1), np.arange(1000), np.ones(1000, int))
