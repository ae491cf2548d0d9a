"""Linear algebra over GF(2), with integers as vectors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import TypeAlias

Relation: TypeAlias = frozenset[int]
"""Distinct non-zero vectors whose XOR is zero."""


class Span:
    """A subspace that remembers how its basis came from the vectors it was given."""

    def __init__(self, vectors: Iterable[int] = ()) -> None:
        self._rows: dict[int, tuple[int, frozenset[int]]] = {}  # by bit length, with ingredients
        self._pivots = 0
        for vector in vectors:
            self.add(vector)

    def reduce(self, vector: int) -> int:
        """Return the representative of `vector` modulo the span. This map is linear."""
        while pivot := (vector & self._pivots).bit_length():
            vector ^= self._rows[pivot][0]
        return vector

    def add(self, vector: int) -> bool:
        """Take in a vector, and say whether the span grew."""
        if rest := self.reduce(vector):
            self._rows[rest.bit_length()] = (rest, self.relation(vector))
            self._pivots |= 1 << rest.bit_length() - 1
        return rest != 0

    def relation(self, vector: int) -> Relation:
        """Return `vector` with the given vectors that reduce it: a relation, if it is spanned."""
        members = frozenset([vector])
        while pivot := (vector & self._pivots).bit_length():
            row, ingredients = self._rows[pivot]
            vector ^= row
            members ^= ingredients
        return members


def pairs_by_sum(vectors: Iterable[int]) -> dict[int, list[tuple[int, int]]]:
    """Group all pairs by their XOR. Two pairs in one group make a relation of four."""
    groups = defaultdict(list)
    for a, b in combinations(sorted(vectors), 2):
        groups[a ^ b].append((a, b))
    return groups


def short_relations(vectors: set[int]) -> set[Relation]:
    """Find every relation of three vectors, and those of four that are not two of three."""
    found: set[Relation] = set()
    for total, pairs in pairs_by_sum(vectors).items():
        if total in vectors:
            found.update(frozenset((total, *pair)) for pair in pairs)
            continue
        for (a, b), (c, d) in combinations(pairs, 2):
            if a ^ c not in vectors and a ^ d not in vectors:
                found.add(frozenset((a, b, c, d)))
    return found


def lopsided_relations(weights: Mapping[int, int]) -> set[Relation]:
    """Find relations in which one vector weighs more than all the others together.

    Each vector is written in terms of the lightest basis. That finds some such relations, and
    always one if a vector with weight is in the span of those with none.
    """
    span = Span()
    lightest_first = sorted(weights, key=lambda vector: (weights[vector], vector))
    found = {vector: span.relation(vector) for vector in lightest_first if not span.add(vector)}
    return {r for top, r in found.items() if 2 * weights[top] > sum(weights[v] for v in r)}
