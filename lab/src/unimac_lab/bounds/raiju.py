"""RaijuHash, version 1, against its designers' bounds.

A word has `bits` bits, where the real one has 64, and the field twice as many. A block is one pair
of words, written as one integer, where the real one is eight pairs. A chunk has `blocks`, not 64.
The key S cancels in every difference, and is left out, as is the inner product for short messages.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import count
from operator import xor
from typing import TypeAlias

from ..errors import LabError
from .toy import Toy, family, vectors, vectors_up_to

Words: TypeAlias = tuple[int, ...]


@family
def raiju_chunk(bits: int = 1, blocks: int = 4) -> Toy:
    """One chunk's (h0, h1): an erasure code, and carry-less NH, which alone has half the bits."""
    size, chunk = 4**bits, _chunk_hash(bits, blocks)
    return Toy(
        keys=vectors(size, blocks + 1),
        messages=vectors(size, blocks),
        hash=lambda rows, message: reduce(lambda h0, h1: h0 * size + h1, chunk(rows, message)),
        outputs=size**2,
        claim=Fraction(1, size),
        xor=True,
    )


@family
def raiju(bits: int = 1, blocks: int = 2, length: int = 3) -> Toy:
    """RaijuHash: the chunks under the polynomial, on messages of up to `length` blocks."""
    size, chunk = 4**bits, cache(_chunk_hash(bits, blocks))
    if length >= size:
        raise LabError(f"length: must be below {size}, to be an element of the field")

    def hash_(key: Words, message: Words) -> int:
        rows, (r, r2, t), p = key[:-3], key[-3:], 0
        for start in range(0, len(message), blocks):
            h0, h1 = chunk(rows, message[start : start + blocks])
            p = _product(p ^ h0, r, bits) ^ _product(h1, r2, bits)
        return p ^ _product(len(message), t, bits)

    return Toy(
        keys=vectors(size, blocks + 4),
        messages=vectors_up_to(size, length),
        hash=hash_,
        outputs=size,
        claim=Fraction(len(range(0, length, blocks)) + 1, size),
        xor=True,
    )


def _chunk_hash(bits: int, blocks: int) -> Callable[[Words, Words], tuple[int, int]]:
    if blocks > 4**bits:
        raise LabError(f"blocks: at most {4**bits}, since each position is an element of the field")

    def chunk(rows: Sequence[int], message: Sequence[int]) -> tuple[int, int]:
        h0 = h1 = 0
        for j, (before, block) in enumerate(zip((0, *message), (*message, 0), strict=True)):
            s = _clmul(*divmod(before ^ block ^ rows[j], 2**bits))
            h0, h1 = (h0 ^ s, h1 ^ _product(j, s, bits)) if j < blocks else (h0, h1 ^ s)
        return h0, h1

    return chunk


@cache
def _clmul(a: int, b: int) -> int:
    return reduce(xor, (a << i for i in range(b.bit_length()) if b >> i & 1), 0)


def _remainder(a: int, modulus: int) -> int:
    while a.bit_length() >= modulus.bit_length():
        a ^= modulus << a.bit_length() - modulus.bit_length()
    return a


@cache
def _product(a: int, b: int, bits: int) -> int:
    """Multiply modulo the first irreducible polynomial of degree 2 * `bits`."""
    divisors = range(2, 2 ** (bits + 1))
    modulus = next(m for m in count(4**bits) if all(_remainder(m, d) for d in divisors))
    return _remainder(_clmul(a, b), modulus)
