"""EliHash (Dobraunig, Mennink and Neves, ToSC 2023), with ideal masks.

A block has four bits, and the fixed permutation is one S-box. Each mask is a key of its own.
"""

from fractions import Fraction
from functools import reduce
from operator import xor

from .toy import Toy, family, vectors, vectors_up_to

_SBOX = (12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2)  # that of the cipher PRESENT
_GREATEST_DIFFERENTIAL_PROBABILITY = Fraction(1, 4)


@family
def elihash(length: int = 2) -> Toy:
    """EliHash: the XOR of an S-box of each masked block, on messages of up to `length` blocks."""

    def hash_(masks: tuple[int, ...], message: tuple[int, ...]) -> int:
        return reduce(xor, (_SBOX[mask ^ m] for mask, m in zip(masks, message, strict=False)))

    return Toy(
        keys=vectors(len(_SBOX), length),
        messages=vectors_up_to(len(_SBOX), length),
        hash=hash_,
        outputs=len(_SBOX),
        claim=_GREATEST_DIFFERENTIAL_PROBABILITY,
        xor=True,
    )
