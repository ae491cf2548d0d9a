"""What a family must say about itself to be enumerated."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, product
from typing import Any, Literal, TypeAlias, get_args

from ..errors import LabError

Event: TypeAlias = Literal["collision", "difference", "joint"]
"""That two distinct messages' hashes are equal; have a given difference; have given values."""


@dataclass(frozen=True)
class Space:
    """A finite set whose size is known before anything is listed."""

    size: int
    elements: Callable[[], Iterable[Any]]


def vectors(base: int, length: int) -> Space:
    """Return the tuples of `length` integers below `base`."""
    return Space(base**length, lambda: product(range(base), repeat=length))


def vectors_up_to(base: int, length: int) -> Space:
    """Return the tuples of 1 to `length` integers below `base`."""
    spaces = [vectors(base, n) for n in range(1, length + 1)]
    return Space(
        sum(space.size for space in spaces),
        lambda: chain.from_iterable(space.elements() for space in spaces),
    )


@dataclass(frozen=True, kw_only=True)
class Toy:
    """A hash family at one size, with the bound claimed for it."""

    keys: Space
    messages: Space
    hash: Callable[[Any, Any], int]
    """Takes a key and a message to an integer below `outputs`."""
    outputs: int
    claim: Fraction
    event: Event = "difference"
    """What the claim bounds the probability of."""
    xor: bool = False
    """Whether differences are XORs. If not, they are taken modulo `outputs`."""

    def __post_init__(self) -> None:
        if self.event not in get_args(Event):
            raise LabError(f"event: must be one of {', '.join(get_args(Event))}")
        if self.xor and self.outputs.bit_count() != 1:
            raise LabError("outputs: must be a power of two if differences are XORs")


@dataclass(frozen=True)
class Family:
    """A function from sizes to a `Toy`."""

    build: Callable[..., Toy]

    @property
    def name(self) -> str:
        """The function's name, as the command spells it."""
        return self.build.__name__.replace("_", "-")


def family(build: Callable[..., Toy]) -> Family:
    """Mark a function as a family. Its parameters are integers, and each has a default."""
    return Family(build)
