"""A candidate hash: one round function, made of AES rounds and XORs of 128-bit wires.

The framework is that of Bariant et al., "Fast AES-Based Universal Hash Functions and MACs". The
*state* starts as the key and is the only part that meets AES. The *memory* starts at zero and is
a linear function of the message. A round reads some message blocks and replaces every wire at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Aes:
    """One keyless AES round, MixColumns(ShiftRows(SubBytes(operand)))."""

    operand: Sum

    def __str__(self) -> str:
        return f"A({show(self.operand)})"


Sum: TypeAlias = tuple[str | Aes, ...]
"""The XOR of at least one term: named wires and AES rounds."""


def show(terms: Sum) -> str:
    """Write a sum as a candidate file does."""
    return " ^ ".join(map(str, terms))


def walk(terms: Sum) -> Iterator[str | Aes]:
    """Yield every term at any depth, each AES round after its operand."""
    for term in terms:
        if isinstance(term, Aes):
            yield from walk(term.operand)
        yield term


@dataclass(frozen=True)
class Candidate:
    """A round function. `state` and `memory` give the next value of each wire."""

    name: str
    message: tuple[str, ...]
    state: Mapping[str, Sum]
    memory: Mapping[str, Sum]
    blank_rounds: int = 0

    @cached_property
    def wires(self) -> dict[str, Sum]:
        """The state, then the memory: all that one round hands to the next."""
        return {**self.state, **self.memory}

    @cached_property
    def calls(self) -> tuple[Aes, ...]:
        """The distinct AES calls of a round, in the order in which `step` makes them."""
        terms = (term for update in self.state.values() for term in walk(update))
        return tuple(dict.fromkeys(term for term in terms if isinstance(term, Aes)))

    @property
    def rate(self) -> float:
        """AES calls for each message block."""
        return len(self.calls) / len(self.message)

    def step(
        self,
        wires: Sequence[T],
        blocks: Sequence[T],
        aes: Callable[[T], T],
        xor: Callable[[list[T]], T],
    ) -> list[T]:
        """Run one round over any kind of value: bytes, linear forms or lines of C.

        The simulator, the trail model and the code generator all come through here, so they
        cannot disagree about what a candidate means.
        """
        known: dict[str | Aes, T] = dict(zip(self.wires, wires, strict=True))
        known.update(zip(self.message, blocks, strict=True))
        for call in self.calls:
            known[call] = aes(xor([known[term] for term in call.operand]))
        return [xor([known[term] for term in update]) for update in self.wires.values()]
