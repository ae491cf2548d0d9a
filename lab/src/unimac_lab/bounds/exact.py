"""Hash every message under every key, and find the worst pair."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import LabError
from .toy import Event, Space, Toy

Hashes: TypeAlias = NDArray[np.int64]

# Either limit is some minutes of work; the first also keeps the arrays to about a gigabyte.
_MAX_TABLE = 30_000_000
_MAX_COMPARISONS = 5_000_000_000


@dataclass(frozen=True)
class Worst:
    """The largest probability of an event, and a pair of messages that reaches it."""

    probability: Fraction
    messages: tuple[Any, Any]
    value: int | tuple[int, int]
    """The difference of the two hashes; or, for the joint event, the hashes themselves."""


def worst_cases(toy: Toy) -> dict[Event, Worst]:
    """Return the exact collision and difference probabilities, and the joint one if claimed."""
    _refuse_if_too_large(toy)
    keys, messages = _list("keys", toy.keys, least=1), _list("messages", toy.messages, least=2)
    table = np.array([[toy.hash(key, m) for key in keys] for m in messages], np.int64)
    if not 0 <= table.min() <= table.max() < toy.outputs:
        raise LabError(f"hash: gives values outside 0 to {toy.outputs - 1}")

    def worst(classify: Callable[[Hashes, Hashes], Hashes], classes: int, among: int) -> Worst:
        """Find the pair with the most keys in one of the first `among` classes."""
        found = Worst(Fraction(-1), (None, None), 0)
        for i in range(len(messages) - 1):
            rows = classify(table[i], table[i + 1 :])
            rows += classes * np.arange(len(rows))[:, None]
            counts = np.bincount(rows.ravel(), minlength=len(rows) * classes)
            counts = counts.reshape(-1, classes)[:, :among]
            j, value = divmod(int(counts.argmax()), among)
            if (probability := Fraction(int(counts[j, value]), len(keys))) > found.probability:
                found = Worst(probability, (messages[i], messages[i + 1 + j]), value)
        return found

    n = toy.outputs
    cases: dict[Event, Worst] = {
        "collision": worst(lambda a, b: (a != b).astype(np.int64), 2, among=1),
        "difference": worst(lambda a, b: a ^ b if toy.xor else (a - b) % n, n, among=n),
    }
    if toy.event == "joint":
        pair = worst(lambda a, b: a * n + b, n * n, among=n * n)
        assert isinstance(pair.value, int)
        cases["joint"] = Worst(pair.probability, pair.messages, divmod(pair.value, n))
    return cases


def _refuse_if_too_large(toy: Toy) -> None:
    per_message = toy.keys.size + toy.outputs ** (2 if toy.event == "joint" else 1)
    for what, amount, limit in (
        ("table entries", toy.messages.size * per_message, _MAX_TABLE),
        ("comparisons", toy.messages.size**2 // 2 * per_message, _MAX_COMPARISONS),
    ):
        if amount > limit:
            raise LabError(
                f"too large to enumerate: 2^{math.log2(amount):.1f} {what}, "
                f"and the limit is 2^{math.log2(limit):.1f}; choose smaller sizes"
            )


def _list(field: str, space: Space, least: int) -> list[Any]:
    elements = list(space.elements())
    if len(elements) != space.size:
        raise LabError(f"{field}: the size is given as {space.size}, but there are {len(elements)}")
    if len(elements) < least:
        raise LabError(f"{field}: there must be at least {least}")
    return elements
