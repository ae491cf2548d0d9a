"""What a run on a tree returns. The fields have the names of the command's JSON members."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from ._native import MismatchError

_SHOWN = 5
"""How many findings an exception names."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One path that is not as it was sealed."""

    problem: Literal["changed", "missing", "added", "unreadable"]
    path: str
    """Relative to the tree. Whoever can write there chose it, so print it with `repr`."""
    detail: str | None
    """More about it, for people to read."""
    cause: Literal["edited", "damaged"] | None = None
    """Why a file's content differs: it is damaged if it still has the sealed time."""
    ranges: tuple[tuple[int, int], ...] | None = None
    """The bytes of the bad pieces, each from its start up to but not including its end."""
    settled: bool = field(default=False, compare=False)
    """Whether the run accepts this difference, or has mended it."""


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
    Incomplete: no difference was refused, but some paths could not be read."""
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

    # What the manifest seals besides the paths.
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
    """How many sealed folders, links and special files the storage cannot hold."""
    authenticated: bool = True
    """False only with `salvage`, whose findings prove nothing."""

    def __bool__(self) -> bool:
        return self.verdict == "intact"

    def check(self) -> Self:
        """Return the report if it is true. Otherwise raise `MismatchError` if the tree differs,
        or `OSError` if it is only that some paths could not be read."""
        if self:
            return self
        left = [finding for finding in self.findings if not finding.settled]
        damaged = {move.to for move in self.moves if move.cause == "damaged"}
        damaged |= {finding.path for finding in left if finding.cause == "damaged"}
        left.sort(key=lambda finding: finding.path not in damaged)
        words = [f"{'damaged' if f.path in damaged else f.problem} {f.path!r}" for f in left]
        if len(words) > _SHOWN:
            words[_SHOWN:] = [f"and {len(words) - _SHOWN} more"]
        if not self.authenticated:
            words.insert(0, "its seal was not checked")
        subject, details = repr(os.fspath(self.manifest)), ", ".join(words)
        if self.verdict == "differs":
            raise MismatchError(f"the data does not verify against {subject}: {details}")
        raise OSError(f"not all that {subject} seals could be checked: {details}")


@dataclass(frozen=True, slots=True, kw_only=True)
class ScrubReport(Report):
    """What a scrub found in the part that it read, and how far its round has come."""

    read: int
    """The bytes that this run checked."""
    total: int
    """The sealed bytes of the tree, or of the parts that `only` names."""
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


def report(fields: dict[str, Any]) -> Report:
    return Report(**_converted(fields))


def scrub_report(fields: dict[str, Any]) -> ScrubReport:
    ended = fields.pop("last_round")
    return ScrubReport(**_converted(fields), last_round=ended and datetime.fromisoformat(ended))


def _converted(fields: dict[str, Any]) -> dict[str, Any]:
    findings = (
        Finding(
            problem=problem,
            path=os.fsdecode(name),
            detail=detail,
            cause=cause,
            ranges=None if ranges is None else tuple(ranges),
            settled=settled,
        )
        for problem, name, detail, cause, ranges, settled in fields["findings"]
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
