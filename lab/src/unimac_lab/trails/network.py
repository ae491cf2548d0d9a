"""Unroll a candidate into linear forms on its differences.

The unknowns are the differences of the message blocks and of the outputs of the AES calls. Every
wire of every round is an XOR of those, so it is an integer with a bit for each unknown. Two copies
of one message block are then the *same* wire, and a relation of the schedule is a zero XOR.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import count
from operator import xor
from typing import NamedTuple

from ..candidate import Candidate
from .gf2 import Relation, Span, short_relations


class Call(NamedTuple):
    """The differences into and out of one AES round."""

    x: int
    y: int


@dataclass(frozen=True)
class Network:
    """Some rounds of a candidate. The form 0 is a wire known to have no difference."""

    width: int
    """The number of AES calls in a round."""
    calls: tuple[Call, ...]
    """Round by round, each in the order of `Candidate.calls`."""
    blocks: tuple[int, ...]
    """The message, round by round."""
    start: tuple[int, ...]
    """Wires of which at least one differs. This rules out the empty trail and all delayed ones."""
    end: tuple[int, ...]
    """The state and memory after the last round."""
    sums: tuple[tuple[int, ...], ...]
    """The terms and the result of each XOR."""

    @classmethod
    def unroll(cls, candidate: Candidate, rounds: int) -> Network:
        """Start from equal states; or from any two, if there is no message, as in a cipher."""
        unknowns = (1 << bit for bit in count())
        calls: list[Call] = []
        blocks: list[int] = []
        sums: list[tuple[int, ...]] = []
        outputs = 0

        def aes(x: int) -> int:
            nonlocal outputs
            calls.append(Call(x, next(unknowns) if x else 0))
            outputs |= calls[-1].y
            return calls[-1].y

        def add(terms: list[int]) -> int:
            # What the schedule injects gets a wire of its own, so that relations can name it.
            linear = [term for term in terms if not term & outputs]
            injected, total = reduce(xor, linear, 0), reduce(xor, terms)
            sums.append((*linear, injected))
            sums.append((*(term for term in terms if term & outputs), injected, total))
            return total

        wires = initial = [0 if candidate.message else next(unknowns) for _ in candidate.wires]
        for _ in range(rounds):
            chunk = [next(unknowns) for _ in candidate.message]
            blocks += chunk
            wires = candidate.step(wires, chunk, aes, add)
        start = blocks[: len(candidate.message)] or initial
        width = len(candidate.calls)
        return cls(width, tuple(calls), tuple(blocks), tuple(start), tuple(wires), tuple(sums))

    def without(self, wires: Iterable[int]) -> Network:
        """Return the network in which these wires, and all that follows, have no difference."""
        zero = Span(wires)
        grown = True
        while grown:  # AES is a permutation: no difference goes in iff none comes out.
            grown = False
            for x, y in self.calls:
                if not zero.reduce(x) or not zero.reduce(y):
                    grown |= zero.add(x) | zero.add(y)

        def image(forms: Iterable[int]) -> tuple[int, ...]:
            return tuple(map(zero.reduce, forms))

        return Network(
            self.width,
            tuple(Call(*image(call)) for call in self.calls),
            image(self.blocks),
            image(self.start),
            image(self.end),
            tuple(map(image, self.sums)),
        )

    def colliding(self) -> Network:
        """Return the network of the trails that end with no difference."""
        return self.without(self.end)

    def only(self, active: Container[int]) -> Network:
        """Return the network of the trails on which all calls but those numbered are idle."""
        return self.without(x for index, (x, _) in enumerate(self.calls) if index not in active)

    def wires(self) -> set[int]:
        """Return every wire that may have a difference."""
        groups = (*self.calls, self.blocks, self.start, *self.sums)
        return {wire for group in groups for wire in group if wire}

    def relations(self, wires: set[int]) -> set[Relation]:
        """Return the short relations among `wires`, and the XORs too long to be among those."""
        written = (frozenset(w for w in sum_ if w and sum_.count(w) % 2) for sum_ in self.sums)
        return short_relations(wires) | {relation for relation in written if len(relation) > 4}
