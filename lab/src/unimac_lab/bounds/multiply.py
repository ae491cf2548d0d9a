"""Families of products: MMH, NMH, NH, polynomials, and the three layers of VHASH.

The bounds for MMH are as Etzel, Patel and Ramzan quote them from Halevi and Krawczyk; the others
are from Dai and Krovetz, "VHASH Security". A word has `bits` bits, where the real one has 32 or 64.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from math import prod
from operator import mul

from ..errors import LabError
from .primes import prime_above, prime_below
from .toy import Toy, family, vectors, vectors_up_to


@family
def mmh_star(bits: int = 3, length: int = 2) -> Toy:
    """MMH*: the inner product modulo a prime."""
    p = prime_above(bits)
    return Toy(
        keys=vectors(p, length),
        messages=vectors(p, length),
        hash=lambda key, message: sum(map(mul, key, message)) % p,
        outputs=p,
        claim=Fraction(1, p),
    )


@family
def mmh(bits: int = 4, length: int = 2) -> Toy:
    """MMH32: the inner product wraps at two words, is reduced, and is cut to one."""
    p, n = prime_above(bits), 2**bits
    return Toy(
        keys=vectors(n, length),
        messages=vectors(n, length),
        hash=lambda key, message: sum(map(mul, key, message)) % n**2 % p % n,
        outputs=n,
        claim=Fraction(6, n),
    )


@family
def nmh_star(bits: int = 3, pairs: int = 1) -> Toy:
    """NMH*: products of neighbours, modulo a prime."""
    p = prime_above(bits)
    return _paired(p, pairs, p, Fraction(1, p))


@family
def nh(bits: int = 4, pairs: int = 1) -> Toy:
    """NH, the first layer of UMAC: products of neighbours, modulo two words."""
    return _paired(2**bits, pairs, 4**bits, Fraction(1, 2**bits))


@family
def poly(bits: int = 4, length: int = 2) -> Toy:
    """Polynomial hashing modulo a prime, with no constant term."""
    p = prime_below(bits)
    return Toy(
        keys=vectors(p, 1),
        messages=vectors(p, length),
        hash=lambda key, message: _horner(key[0], (*message, 0)) % p,
        outputs=p,
        claim=Fraction(length, p),
    )


@family
def vhash_nh(bits: int = 4, pairs: int = 1) -> Toy:
    """VHASH's first layer: NH without its top two bits (Corollary 5)."""
    return _paired(2**bits, pairs, 4**bits // 4, Fraction(4, 2**bits))


@family
def vhash_poly(bits: int = 5, length: int = 2) -> Toy:
    """VHASH's second layer: a monic polynomial of up to `length` words, under a masked key."""
    p = prime_below(bits)
    keys = vectors(2**bits // 4, 1)
    return Toy(
        keys=keys,
        messages=vectors_up_to(2**bits // 2, length),
        hash=lambda key, message: _horner(key[0], (1, *message)) % p,
        outputs=p,
        claim=Fraction(length, keys.size),
        event="collision",  # the last word meets no key, so its difference is certain
    )


@family
def vhash_final(bits: int = 4) -> Toy:
    """VHASH's third layer: split two words into two residues, then NMH* (Lemma 3)."""
    p, divisor = prime_below(bits), 2**bits - 2 ** (bits // 2)
    if bits < 3 or divisor > p:
        raise LabError(f"bits: at {bits}, the two halves do not fit below the prime")
    nmh = _paired(p, 1, p, Fraction(1, p))
    return replace(
        nmh,
        messages=vectors(4**bits // 2 - 1, 1),
        hash=lambda key, message: nmh.hash(key, divmod(message[0], divisor)),
    )


def _paired(base: int, pairs: int, modulus: int, claim: Fraction) -> Toy:
    def hash_(key: Sequence[int], message: Sequence[int]) -> int:
        sums = [(x + m) % base for x, m in zip(key, message, strict=True)]
        return sum(prod(sums[i : i + 2]) for i in range(0, len(sums), 2)) % modulus

    space = vectors(base, 2 * pairs)
    return Toy(keys=space, messages=space, hash=hash_, outputs=modulus, claim=claim)


def _horner(x: int, coefficients: Sequence[int]) -> int:
    return reduce(lambda value, coefficient: value * x + coefficient, coefficients)
