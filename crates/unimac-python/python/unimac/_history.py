"""A tree's past: `log`, `restore` and `prune` as functions, and what they return."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any

from . import _native
from ._report import Copied, Report, converted, copied

if TYPE_CHECKING:
    from _typeshed import StrPath


@dataclass(frozen=True, slots=True, kw_only=True)
class Generation:
    """One state of a tree, and how many paths differ from the one before."""

    generation: int
    created: datetime
    machine: str | None
    """None if it is from before the history. Its changes are then unknown too."""
    paths: int
    bytes: int
    added: int
    changed: int
    removed: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    """One content that a file has had, from the `first` generation to the `last`."""

    path: str
    first: int
    last: int
    size: int
    time: datetime | None
    kept: tuple[str, ...]
    """The files that should hold it, in the places that are there. None has been read."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Log(Report):
    """The past of a tree, oldest first."""

    generations: tuple[Generation, ...]
    versions: tuple[Version, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Pruned:
    """A file in `.unimac/old` that was old enough to go."""

    path: str
    size: int
    needed_for: str | None
    """If it stays: a recorded file that is not good in this place, and may need it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PruneReport(Report):
    """Its `bytes` are those that were freed."""

    files: tuple[Pruned, ...]
    younger: int
    """The bytes of what was set aside too lately."""


def log_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
    latest: bool | None = None,
) -> Log:
    """List the generations of a tree. With `only`, also the versions of the files there."""
    fields = _native.log(locals())
    generations = tuple(
        Generation(**one | {"created": datetime.fromisoformat(one["created"])})
        for one in fields.pop("generations")
    )
    versions = tuple(map(_version, fields.pop("versions")))
    return Log(**converted(fields), generations=generations, versions=versions)


def _version(fields: dict[str, Any]) -> Version:
    path, time, kept = fields.pop("path"), fields.pop("time"), fields.pop("kept")
    time = time and datetime.fromisoformat(time)
    return Version(**fields, path=os.fsdecode(path), time=time, kept=tuple(kept))


def restore_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    at: int | date | str,
    to: StrPath,
    copies: Sequence[StrPath] = (),
    old_key_file: StrPath | bytes | None = None,
    dry_run: bool = False,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
    latest: bool | None = None,
    progress: Callable[[int], object] | None = None,
) -> Copied:
    """Make `to` hold the tree as it was `at` a generation, at a time, or at the end of a day.

    Days, and times without a zone, are in UTC. Pieces come from the place itself, from what it has
    set aside, and from `copies` or else the known places. What is replaced is set aside. If `to` is
    `path`, the result is a new generation. `old_key_file` is that of the generation, if the key has
    been changed since.
    """
    return copied(_native.restore(locals() | {"at": str(at)}))


def prune_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    older_than: float | timedelta,
    dry_run: bool = False,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
) -> PruneReport:
    """Remove what was set aside more than `older_than` ago (in seconds, if a number).

    A file stays if it may be a version of one that is recorded, and is not good in this place.
    """
    fields = _native.prune(locals())
    files = tuple(
        Pruned(path=os.fsdecode(name), size=size, needed_for=needed and os.fsdecode(needed))
        for name, size, needed in fields.pop("files")
    )
    return PruneReport(**converted(fields), files=files)
