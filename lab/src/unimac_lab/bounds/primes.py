"""The primes next to a power of two, as the real families choose them."""

from collections.abc import Iterable
from itertools import count
from math import isqrt

from ..errors import LabError


def prime_above(bits: int) -> int:
    """Return the first prime above 2^bits."""
    return _first_prime(bits, count(2**bits + 1))


def prime_below(bits: int) -> int:
    """Return the last prime below 2^bits."""
    return _first_prime(bits, count(2**bits - 1, -1))


def _first_prime(bits: int, numbers: Iterable[int]) -> int:
    if bits < 2:
        raise LabError("bits: must be at least 2")
    if bits > 32:
        raise LabError(f"too large to enumerate: 2^{bits} values of each element")
    return next(n for n in numbers if all(n % d for d in range(2, isqrt(n) + 1)))
