"""The matrix hash of Li and Sovio, "A Fast Hash Family for Memory Integrity", and its repair.

For each block m, s <- K(s ^ m), with K an invertible `bits` by `bits` matrix over GF(2). A key here
is the table of K's images. Messages have one length, so the initial s cancels and is left at zero.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from math import prod
from typing import TypeAlias

from ..errors import LabError
from .toy import Space, Toy, family, vectors

Images: TypeAlias = tuple[int, ...]


@family
def matrix(bits: int = 3, length: int = 3) -> Toy:
    """Uniform invertible K, against the paper's Theorem 1."""
    return _uniform(bits, length)


@family
def matrix_ends(bits: int = 4, length: int = 7) -> Toy:
    """Uniform invertible K, on the messages v, 0, ..., 0, v alone, which allows longer ones."""
    if length < 2:
        raise LabError("length: must be at least 2")
    middle = (0,) * (length - 2)
    messages = Space(2**bits, lambda: ((v, *middle, v) for v in range(2**bits)))
    return replace(_uniform(bits, length), messages=messages)


@family
def matrix_repaired(bits: int = 3, length: int = 3) -> Toy:
    """K with an irreducible characteristic polynomial, as in unimac's matrix MACs."""
    # By Gauss's count of the generators of GF(2^n); each has |GL(n, 2)| / (2^n - 1) conjugates.
    size = _generators(bits) // bits * _group_order(bits) // (2**bits - 1)
    keys = Space(size, lambda: filter(_is_irreducible, _invertible(bits)))
    return replace(_uniform(bits, length), keys=keys, claim=_repaired_bound(bits, length))


@family
def field(bits: int = 4, length: int = 2) -> Toy:
    """K multiplies by a generator of GF(2^n): binary polynomial hashing, as in the field MACs."""

    def keys() -> Iterator[Images]:
        moduli = range(2**bits + 1, 2 ** (bits + 1), 2)
        modulus = next(m for m in moduli if _is_irreducible(_multiplier(2, m)))
        return filter(_is_irreducible, (_multiplier(a, modulus) for a in range(2, 2**bits)))

    claim = _repaired_bound(bits, length)
    return replace(_uniform(bits, length), keys=Space(_generators(bits), keys), claim=claim)


def _uniform(bits: int, length: int) -> Toy:
    return Toy(
        keys=Space(_group_order(bits), lambda: _invertible(bits)),
        messages=vectors(2**bits, length),
        hash=lambda images, message: reduce(lambda s, m: images[s ^ m], message, 0),
        outputs=2**bits,
        claim=Fraction(1, 2**bits - 1),
        xor=True,
    )


def _repaired_bound(bits: int, length: int) -> Fraction:
    """Return r / (2^n - 2^(n/2)) for n a power of two, and in general r over the generators."""
    if bits < 2:
        raise LabError("bits: must be at least 2")
    return Fraction(length, _generators(bits))


def _group_order(bits: int) -> int:
    return prod((1 << bits) - (1 << i) for i in range(bits))


def _generators(bits: int) -> int:
    """Count the elements of GF(2^n) that lie in no proper subfield."""
    return (1 << bits) - sum(_generators(d) for d in range(1, bits) if bits % d == 0)


def _extend(images: Images, column: int) -> Images:
    return images + tuple(image ^ column for image in images)


def _invertible(bits: int, images: Images = (0,)) -> Iterator[Images]:
    """Yield GL(n, 2), taking each column from outside the span of those before."""
    if len(images) == 2**bits:
        yield images
    for column in sorted(set(range(2**bits)).difference(images)):
        yield from _invertible(bits, _extend(images, column))


def _multiplier(element: int, modulus: int) -> Images:
    images: Images = (0,)
    for _ in range(modulus.bit_length() - 1):
        images = _extend(images, element)
        element = min(element << 1, element << 1 ^ modulus)
    return images


def _is_irreducible(images: Sequence[int]) -> bool:
    """Say whether K has no invariant subspace, that is, every vector's orbit spans the space."""

    def rank_of_orbit(vector: int) -> int:
        basis: list[int] = []
        while rest := reduce(lambda v, b: min(v, v ^ b), basis, vector):
            basis.append(rest)
            vector = images[vector]
        return len(basis)

    return all(2 ** rank_of_orbit(vector) == len(images) for vector in range(1, len(images)))
