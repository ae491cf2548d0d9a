"""What a run on a tree returns. The fields have the names of the command's JSON members."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from datetime import datetime
from itertools import starmap
from pathlib import Path
from typing import Any, Literal, Self

from ._native import MismatchError

_SHOWN = 5
"""How many findings an exception names."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One path that is not as it was recorded."""

    problem: Literal["changed", "missing", "added", "unreadable", "unwritable"]
    path: str
    """Relative to the tree. Whoever can write there chose it, so print it with `repr`."""
    detail: str | None
    """More about it, for people to read."""
    cause: Literal["edited", "damaged"] | None = None
    """Why a file's content differs: it is damaged if it still has the recorded time."""
    ranges: tuple[tuple[int, int], ...] | None = None
    """The bytes of the bad pieces, each from its start up to but not including its end."""
    settled: bool = field(default=False, compare=False)
    """Whether the run accepts this difference, or has mended it."""
    copy: int | None = None
    """Which of the `copies` of `copy_tree` it is about, from 0. None is the source."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Move:
    """A missing file that has turned up under another name. Each name is also a finding."""

    from_: str
    to: str
    cause: Literal["intact", "edited", "damaged"] | None
    """What has happened to its content. None if it was not read, or no time tells."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """The outcome of a run. Differences are not exceptions: a report is true only if intact."""

    verdict: Literal["intact", "differs", "incomplete"]
    """Intact: the manifest describes the tree, perhaps because differences were just accepted.
    Incomplete: no difference was refused, but some paths could not be read or written."""
    findings: tuple[Finding, ...]
    # With `Any` and not `str`, a program that has only local trees needs no cast.
    manifest: Path | Any
    """Where it is: a `Path`, or in S3 its URL as a `str`."""
    written: bool
    """Whether a manifest was written."""

    # Counts of paths. In a first manifest all are added, and none is a finding.
    unchanged: int
    changed: int
    missing: int
    added: int
    unreadable: int
    bytes: int
    """The total size of the files that matched or were tagged."""

    # What the manifest records besides the paths.
    algorithm: str
    key_id: str
    label: str
    created: datetime
    excludes: tuple[str, ...]
    modes: bool
    format: int = 1
    tree: str | None = None
    """A random name, which updates and copies keep. Format 1 has none, nor the next two."""
    generation: int | None = None
    piece_size: int | None = None
    follow_links: bool = False

    moves: tuple[Move, ...] = ()
    damaged: int = 0
    """How many files are damaged, those that have moved included."""
    not_kept: int = 0
    """How many recorded folders, links and special files the storage cannot hold."""
    unwritable: int = 0
    """How many paths a copy or a repair could not write."""
    settled: int = 0
    """How many findings the run has accepted or mended."""
    retimed: int = 0
    """How many intact files have had new times recorded, or in a diff have other times."""
    listed: int = 0
    """How many files a `check_list` agrees with, or an export has listed."""
    unlisted: int = 0
    """How many files a `check_list` does not name."""
    authenticated: bool = True
    """False only with `salvage`, whose findings prove nothing."""
    complete: bool = True
    """False for a partial copy, which lacks some paths of its generation."""
    behind: int = 0
    """By how many generations the place is behind the newest that is known."""
    cache_caveat: str | None = None
    """Why what was read may have come from a cache, though the disk was asked for."""

    def __bool__(self) -> bool:
        return self.verdict == "intact"

    def check(self) -> Self:
        """Return the report if it is true. Otherwise raise `MismatchError` if the tree differs,
        or `OSError` if it is only that some paths could not be read or written."""
        if self:
            return self
        left = [finding for finding in self.findings if not finding.settled]
        damaged = {move.to for move in self.moves if move.cause == "damaged"}
        damaged |= {finding.path for finding in left if finding.cause == "damaged"}
        left.sort(key=lambda finding: finding.path not in damaged)
        words = [
            f"{'damaged' if finding.path in damaged else finding.problem} {finding.path!r}"
            + ("" if finding.copy is None else f" in copy {finding.copy}")
            for finding in left
        ]
        if len(words) > _SHOWN:
            words[_SHOWN:] = [f"and {len(words) - _SHOWN} more"]
        if not self.authenticated:
            words.insert(0, "its seal was not checked")
        if not self.complete:
            words.insert(0, "it is a partial copy")
        subject, details = repr(os.fspath(self.manifest)), ", ".join(words)
        if self.verdict == "differs":
            raise MismatchError(f"the data does not verify against {subject}: {details}")
        raise OSError(f"the run on {subject} is incomplete: {details}")


@dataclass(frozen=True, slots=True, kw_only=True)
class ScrubReport(Report):
    """What a scrub found in the part that it read, and how far its round has come."""

    read: int
    """The bytes that this run checked."""
    total: int
    """The recorded bytes of the tree, or of the parts that `only` names."""
    round_bytes: int
    """How many of those this round has passed."""
    round_complete: bool
    """Whether this run ended a round. The next begins a new one."""
    last_round: datetime | None
    """When the last round ended."""
    sampled: int | None
    """How many pieces a sample had."""
    confidence: float | None
    """The least chance that the sample finds damage, if 1% of the bytes lie in bad pieces."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    """A step of a dry run's plan."""

    action: Literal["write", "rename", "set aside"]
    path: str
    from_: str | None
    """The old name, for a rename."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Copied(Report):
    """What became of one place. Its `bytes` were written, and its `unchanged` needed nothing."""

    path: Path | str
    """Where it is. A `str` is a URL."""
    copied: int
    """How many paths were written."""
    deleted: int
    """How many paths that the source no longer has were set aside."""
    kept: int
    """How many paths stay, as they do without `delete`, though the source no longer has them."""
    renamed: int = 0
    """How many files it had under another name, or had set aside."""
    set_aside: int = 0
    """How many files were replaced or deleted. They are in the folder `old`."""
    old: str | None = None
    read_back: bool = True
    """False only in cold storage."""
    plan: tuple[Action, ...] = ()
    """What a dry run would have done."""
    error: str | None = None
    """Why this place could not be brought up to date at all."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CopyReport(Report):
    """Its counts are about the source. Its verdict and findings cover the copies too."""

    copies: tuple[Copied, ...]


def report(fields: dict[str, Any]) -> Report:
    return Report(**converted(fields))


def scrub_report(fields: dict[str, Any]) -> ScrubReport:
    ended = fields.pop("last_round")
    return ScrubReport(**converted(fields), last_round=ended and datetime.fromisoformat(ended))


def copied(fields: dict[str, Any]) -> Copied:
    plan = tuple(
        Action(action=action, path=os.fsdecode(name), from_=old and os.fsdecode(old))
        for action, name, old in fields.pop("plan")
    )
    return Copied(**converted(fields), plan=plan)


def copy_report(fields: dict[str, Any]) -> CopyReport:
    def one(index: int, copy: dict[str, Any]) -> Copied:
        return copied(copy | {"findings": [it for it in fields["findings"] if it[-1] == index]})

    copies = tuple(starmap(one, enumerate(fields.pop("copies"))))
    return CopyReport(**converted(fields), copies=copies)


def converted(fields: dict[str, Any]) -> dict[str, Any]:
    findings = (
        Finding(
            problem=problem,
            path=os.fsdecode(name),
            detail=detail,
            cause=cause,
            ranges=None if ranges is None else tuple(ranges),
            settled=settled,
            copy=copy,
        )
        for problem, name, detail, cause, ranges, settled, copy in fields["findings"]
    )
    moves = (
        Move(from_=os.fsdecode(old), to=os.fsdecode(new), cause=cause)
        for old, new, cause in fields["moves"]
    )
    return fields | {
        "findings": tuple(findings),
        "moves": tuple(moves),
        "created": datetime.fromisoformat(fields["created"]),
        "excludes": tuple(fields["excludes"]),
    }
