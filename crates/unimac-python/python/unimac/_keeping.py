"""The routine: `keep`, `health` and `export --keep` as functions, and what they return."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._report import Report, converted

if TYPE_CHECKING:
    from _typeshed import StrPath


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """All of a place was read, or files in it were found bad, or those were mended or accepted."""

    time: datetime
    kind: Literal["checked", "found", "resolved"]
    machine: str
    files: int
    paths: tuple[str, ...]
    """The first few of those files."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PlaceHealth:
    """What is known of one place, whether it is there or not."""

    id: str
    path: str
    present: bool
    absence: str | None
    """Why it is taken to be away."""
    generation: int
    behind: int
    lineage: Literal["follows", "ahead", "forked", "gone back"]
    complete: bool
    parts: tuple[str, ...]
    checked: datetime | None
    """When its least recently read piece was last read."""
    overdue: bool
    damaged: int
    disk: str
    """Places that have the same one would be lost together."""
    set_aside: int | None
    """The most bytes that `prune_tree` can free. None if it is away."""
    events: tuple[Event, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Concern:
    """Something that needs the keeper's attention, or with `ok` only a remark."""

    kind: str
    ok: bool
    place: str | None
    """The id of the place that it is about."""
    message: str
    paths: tuple[str, ...]
    remedies: tuple[tuple[str, str], ...]
    """When each applies, and its command."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Health(Report):
    """An archive in all its places. It is true if no concern is more than a remark."""

    places: tuple[PlaceHealth, ...]
    concerns: tuple[Concern, ...]
    """The worst comes first."""
    by_copies: tuple[int, ...]
    """How many files have no good copy, how many have one, and so on."""
    short: int
    """How many have fewer than `min_copies`."""
    html: str = field(repr=False)
    """One page that needs no network and no script."""
    metrics: str = field(repr=False)
    """In Prometheus's text format."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Work:
    """What a run did in one place: paths copied, bytes scrubbed, and paths mended."""

    copied: int
    scrubbed: int
    mended: int


@dataclass(frozen=True, slots=True, kw_only=True)
class KeepReport(Health):
    """Its findings are what was not accepted."""

    work: tuple[Work, ...]
    """One for each of `places`."""


def _paths(names: list[bytes]) -> tuple[str, ...]:
    return tuple(map(os.fsdecode, names))


def _place(fields: dict[str, Any]) -> PlaceHealth:
    fields["events"] = tuple(
        Event(time=datetime.fromisoformat(time), kind=kind, machine=by, files=n, paths=_paths(some))
        for time, kind, by, n, some in fields["events"]
    )
    fields["checked"] = fields["checked"] and datetime.fromisoformat(fields["checked"])
    fields["parts"] = _paths(fields["parts"])
    return PlaceHealth(**fields)


def _health(fields: dict[str, Any]) -> dict[str, Any]:
    concerns = (
        Concern(**one | {"paths": _paths(one["paths"]), "remedies": tuple(one["remedies"])})
        for one in fields["concerns"]
    )
    return converted(fields) | {
        "places": tuple(map(_place, fields["places"])),
        "concerns": tuple(concerns),
        "by_copies": tuple(fields["by_copies"]),
    }


def health_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    max_age: float | timedelta = timedelta(days=90),
    min_copies: int = 1,
    forget: Sequence[StrPath] = (),
    manifest: StrPath | None = None,
    label: str | None = None,
    state: StrPath | None = None,
) -> Health:
    """Tell how current, how whole and how lately checked each place is. No content is read.

    Each place must have been read within `max_age` (in seconds, if a number), and each file must be
    good on `min_copies` disks. `forget` first retires places, each by its path or its id.
    """
    return Health(**_health(_native.health(locals() | {"only": (), "threads": None})))


def keep_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    copies: Sequence[StrPath] = (),
    time: float | timedelta | None = None,
    bytes: int | None = None,
    rate: int | None = None,
    edited: bool = False,
    missing: bool = False,
    mend: bool = False,
    max_age: float | timedelta = timedelta(days=90),
    min_copies: int = 1,
    manifest: StrPath | None = None,
    label: str | None = None,
    threads: int | None = None,
    state: StrPath | None = None,
    progress: Callable[[int], object] | None = None,
) -> KeepReport:
    """Accept, copy, scrub and mend, on every known place that is there and on `copies`.

    Scrubbing stops `time` after the start, or after `bytes` in each place. `edited` and `missing`
    accept nothing if more than 100 files and a tenth of all are touched. `path` itself is mended
    only with `mend`.
    """
    fields = _native.keep(locals() | {"only": ()})
    work = tuple(Work(copied=c, scrubbed=s, mended=m) for c, s, m in fields.pop("work"))
    return KeepReport(**_health(fields), work=work)


def keep_list(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    sign: StrPath | None = None,
    stop: bool = False,
    label: str | None = None,
    threads: int | None = None,
    state: StrPath | None = None,
    progress: Callable[[int], object] | None = None,
) -> Report:
    """From now on keep a current `.unimac/SHA256SUMS` in each place, or with `stop` keep none.

    `sign` is an SSH key, with which `ssh-keygen` signs the list whenever it changes.
    """
    return Report(**converted(_native.keep_list(locals() | {"only": (), "manifest": None})))
