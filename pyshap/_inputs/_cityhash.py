"""The hash by which CatBoost knows a level: the low 32 bits of CityHash64, version 1.

The function is that of Pike and Alakuijala (2011). Later versions, and so the packages that
wrap them, give other values.
"""

from functools import lru_cache

_MASK = 2**64 - 1
_K0, _K1 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273
_K2, _K3 = 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_PAIR = 0x9DDFEA08EB382D69


@lru_cache(2**16)
def level_hash(text: bytes) -> int:
    """Return the hash as a signed 32-bit number, as CatBoost stores it."""
    size = len(text)
    by_size = _tiny if size <= 16 else _short if size <= 32 else _medium if size <= 64 else _long
    return signed(by_size(text, size))


def signed(number: int) -> int:
    """Return the low 32 bits as a signed number. CatBoost's files spell hashes both ways."""
    return (number + 2**31) % 2**32 - 2**31


def text_with_hash(wanted: int) -> bytes:
    """Return 16 bytes with this hash, which stand in for a level whose text was not saved."""
    # With the second word 0, each step of the 16-byte hash can be undone.
    undo, second = pow(_PAIR, -1, 2**64), _rotate(16, 16)
    inner = _fold(wanted % 2**32 * undo) * undo ^ second
    first = _fold(inner) * undo ^ second
    return (first & _MASK).to_bytes(16, "little")


def _word(text: bytes, at: int, size: int = 8) -> int:
    return int.from_bytes(text[at : at + size], "little")


def _rotate(number: int, bits: int) -> int:
    number &= _MASK
    return (number >> bits | number << 64 - bits) & _MASK


def _fold(number: int) -> int:
    number &= _MASK
    return number ^ number >> 47


def _pair(first: int, second: int) -> int:
    return _fold((second ^ _fold((first ^ second) * _PAIR)) * _PAIR) * _PAIR & _MASK


def _tiny(text: bytes, size: int) -> int:
    if size > 8:
        last = _word(text, size - 8)
        return _pair(_word(text, 0), _rotate(last + size, size)) ^ last
    if size >= 4:
        return _pair(size + 8 * _word(text, 0, 4), _word(text, size - 4, 4))
    if size:
        return _fold((text[0] + 256 * text[size // 2]) * _K2 ^ (size + 4 * text[-1]) * _K3) * _K2
    return _K2


def _short(text: bytes, size: int) -> int:
    first, second = _word(text, 0) * _K1, _word(text, 8)
    last = _word(text, size - 8) * _K2
    return _pair(
        _rotate(first - second, 43) + _rotate(last, 30) + _word(text, size - 16) * _K0,
        first + _rotate(second ^ _K3, 20) - last + size,
    )


def _medium(text: bytes, size: int) -> int:
    def half(at: int, start: int) -> tuple[int, int]:
        one = start + _word(text, at)
        two = one + _word(text, at + 8)
        three = two + _word(text, at + 16)
        tail = _word(text, at + 24)
        turns = _rotate(one + tail, 52) + _rotate(one, 37) + _rotate(two, 7) + _rotate(three, 31)
        return three + tail, turns

    front_sum, front_turns = half(0, (size + _word(text, size - 16)) * _K0)
    back_sum, back_turns = half(size - 32, _word(text, 16))
    mixed = _fold((front_sum + back_turns) * _K2 + (back_sum + front_turns) * _K0)
    return _fold(mixed * _K0 + front_turns) * _K2


def _long(text: bytes, size: int) -> int:
    def block(at: int, low: int, high: int) -> tuple[int, int]:
        one = low + _word(text, at)
        three = one + _word(text, at + 8) + _word(text, at + 16)
        tail = _word(text, at + 24)
        return three + tail & _MASK, _rotate(high + one + tail, 21) + _rotate(
            three, 44
        ) + one & _MASK

    y = _word(text, size - 16) ^ _K1
    v, w = block(size - 64, size, y), block(size - 32, size * _K1, _K0)
    z = (_word(text, size - 56) ^ _K0) + _fold(v[1]) * _K1
    x, y = _rotate(z + _word(text, 0), 39) * _K1, _rotate(y, 33) * _K1
    for at in range(0, size - 64, 64):
        turned = _rotate(x + y + v[0] + _word(text, at + 16), 37) * _K1 ^ w[1]
        y = _rotate(y + v[1] + _word(text, at + 48), 42) * _K1 ^ v[0]
        x, z = _rotate(z ^ w[0], 33), turned
        v, w = block(at, v[1] * _K1, z + w[0]), block(at + 32, x + w[1], y)
    return _pair(_pair(v[0], w[0]) + _fold(y) * _K1 + z, _pair(v[1], w[1]) + x)
