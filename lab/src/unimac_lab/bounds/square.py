"""The variants of Square Hash, from Etzel, Patel and Ramzan, CRYPTO 1999.

An element has l = `bits` bits and w = `words` machine words, a message has `length` elements, and
p is the first prime above 2^l.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import product
from math import prod

from ..errors import LabError
from .primes import prime_above
from .toy import Toy, family, vectors


@family
def sqh(bits: int = 3, length: int = 2) -> Toy:
    """SQH*, or with length 1 SQH (Theorems 1 and 4)."""
    p = prime_above(bits)
    return _toy(p, length, lambda sums: _squares(sums) % p, p, Fraction(1, p))


@family
def sqhu(bits: int = 3) -> Toy:
    """SQHU, strongly universal (Theorem 2)."""
    return _strong(prime_above(bits), lambda x, m: (m + x) ** 2)


@family
def lch(bits: int = 3) -> Toy:
    """Linear congruential hashing, strongly universal (section 3.3)."""
    return _strong(prime_above(bits), lambda x, m: m * x)


@family
def sqh_asm(bits: int = 3, length: int = 2) -> Toy:
    """SQHasm: SQH* cut to l bits (Theorem 6)."""
    p, n = prime_above(bits), 2**bits
    return _toy(p, length, lambda sums: _squares(sums) % p % n, n, Fraction(3, n))


@family
def sqh_asm2(bits: int = 3, length: int = 2) -> Toy:
    """SQHasm2: the sums wrap at l bits (Theorem 7)."""
    p, n = prime_above(bits), 2**bits
    return _toy(n, length, lambda sums: _squares(s % n for s in sums) % p, p, Fraction(2, n))


@family
def sqh_asm2_cut(bits: int = 4, length: int = 2) -> Toy:
    """SQHasm2 cut to l bits, as in unimac's MACs (Theorem 7, with the factor 3 of Theorem 6)."""
    p, n = prime_above(bits), 2**bits
    return _toy(n, length, lambda sums: _squares(s % n for s in sums) % p % n, n, Fraction(6, n))


@family
def sqh_c(bits: int = 4, length: int = 2, words: int = 1) -> Toy:
    """SQHc: no carries between the words of the sum (Theorem 8)."""
    p, word = prime_above(bits), _word_bits(bits, words)

    def compress(sums: list[int]) -> int:
        return _carryless_sum(((0, s * s) for s in sums), word) % p

    return _toy(p, length, compress, p, Fraction(3 ** (2 * words), 2**bits))


@family
def sqh_c2(bits: int = 6, length: int = 1, words: int = 1) -> Toy:
    """SQHc2: no carries inside the squares either (Theorem 9)."""
    p, n, word = prime_above(bits), 1 << bits, _word_bits(bits, words)
    claim = Fraction(_corrections(words), n)
    return _toy(n, length, lambda sums: _carryless_squares(sums, word) % p, p, claim)


@family
def sqh_e(bits: int = 4, length: int = 2, words: int = 2) -> Toy:
    """SQHE: SQHc2 on sums that wrap, cut to l bits (Theorem 10)."""
    p, n, word = prime_above(bits), 1 << bits, _word_bits(bits, words)

    def compress(sums: list[int]) -> int:
        return _carryless_squares((s % n for s in sums), word) % p % n

    return _toy(n, length, compress, n, Fraction(6 * _corrections(words), n))


def _toy(
    base: int, length: int, compress: Callable[[list[int]], int], outputs: int, claim: Fraction
) -> Toy:
    """Every variant first adds key and message, element by element."""
    return Toy(
        keys=vectors(base, length),
        messages=vectors(base, length),
        hash=lambda key, message: compress([x + m for x, m in zip(key, message, strict=True)]),
        outputs=outputs,
        claim=claim,
    )


def _strong(p: int, core: Callable[[int, int], int]) -> Toy:
    return Toy(
        keys=vectors(p, 2),
        messages=vectors(p, 1),
        hash=lambda key, message: (core(key[0], message[0]) + key[1]) % p,
        outputs=p,
        claim=Fraction(1, p * p),
        event="joint",
    )


def _squares(values: Iterable[int]) -> int:
    return sum(value * value for value in values)


def _corrections(words: int) -> int:
    return prod((4 * i + 1) ** 2 for i in range(1, words + 1))


def _word_bits(bits: int, words: int) -> int:
    if bits % words:
        raise LabError(f"words: must divide bits, which is {bits}")
    return bits // words


def _digits(value: int, word: int) -> list[tuple[int, int]]:
    return list(enumerate(value >> at & 2**word - 1 for at in range(0, value.bit_length(), word)))


def _carryless_sum(terms: Iterable[tuple[int, int]], word: int) -> int:
    """Add values, each moved up by some words, in columns of one word that wrap on their own."""
    columns: dict[int, int] = {}
    for offset, value in terms:
        for i, digit in _digits(value, word):
            columns[offset + i] = (columns.get(offset + i, 0) + digit) % 2**word
    return sum(digit << i * word for i, digit in columns.items())


def _carryless_squares(values: Iterable[int], word: int) -> int:
    pairs = (pair for value in values for pair in product(_digits(value, word), repeat=2))
    return _carryless_sum(((u + v, a * b) for (u, a), (v, b) in pairs), word)
