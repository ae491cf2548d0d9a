"""Parity, with which a place mends itself: `unimac parity` as a function, and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native
from ._report import Report, converted

if TYPE_CHECKING:
    from _typeshed import StrPath

_WHOLE_PLACE = {"manifest": None, "label": None, "only": ()}


@dataclass(frozen=True, slots=True, kw_only=True)
class ParityState:
    """How much parity a place has, and how many of its recorded `bytes` are fully `protected`."""

    percent: int
    """0 if it has no parity."""
    bytes: int
    protected: int
    groups: int
    size: int
    """The bytes that the parity takes up."""
    is_current: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class ParityReport(Report):
    """Its `bytes` are those that got new parity, and its findings the files that could get none."""

    parity: ParityState
    groups_written: int
    groups_removed: int


def parity_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    percent: int | None = None,
    threads: int | None = None,
    state: StrPath | None = None,
    latest: bool | None = None,
    progress: Callable[[int], object] | None = None,
) -> ParityReport:
    """Give a tagged folder Reed-Solomon parity, from which `repair_tree` can mend it with no copy.

    `percent` is by default what the place has already, and else 5. With 0 the parity is removed.
    Only what has no parity yet is read, and a piece that is not as recorded gets none.
    """
    fields = _native.parity(locals() | _WHOLE_PLACE)
    parity = ParityState(**fields.pop("parity"))
    return ParityReport(**converted(fields), parity=parity)


def parity_state(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    state: StrPath | None = None,
    latest: bool | None = None,
) -> ParityState:
    """Say how much parity a place has. It reads no content, and writes nothing."""
    return ParityState(**_native.parity_state(locals() | _WHOLE_PLACE | {"threads": None}))
