"""Tagging and verifying file trees, as the `unimac` command does."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from warnings import warn

from . import _native

if TYPE_CHECKING:
    from _typeshed import StrPath

    from .dask import Reader


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One path that is not as it was sealed."""

    problem: Literal["changed", "missing", "added", "unreadable"]
    path: str
    """Relative to the tree. Whoever can write there chose it, so print it with `repr`."""
    detail: str | None
    """More about it, for people to read."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """The outcome of a run. Differences are not exceptions: a report is true only if intact."""

    verdict: Literal["intact", "differs", "incomplete"]
    """Intact: the manifest describes the tree, perhaps because differences were just accepted.
    Incomplete: no difference was refused, but some paths could not be read."""
    findings: tuple[Finding, ...]
    manifest: Path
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

    def __bool__(self) -> bool:
        return self.verdict == "intact"


def keygen(file: StrPath) -> None:
    """Write a new key for trees to a file that only its owner can read. It never replaces one."""
    _native.keygen(file)


def tag_tree(
    path: StrPath,
    key_file: StrPath | None = None,
    *,
    manifest: StrPath | None = None,
    update: bool = False,
    add: bool = False,
    force: bool = False,
    algorithm: str | _native.Algorithm | None = None,
    label: str | None = None,
    excludes: Sequence[str] | None = None,
    modes: bool | None = None,
    new_key_file: StrPath | None = None,
    threads: int | None = None,
    reader: Reader | None = None,
) -> Report:
    """Write the manifest of a folder or a file.

    If there is one already, the data is checked against it on the same read, and nothing is
    written unless `update` accepts every difference or `add` accepts added paths. `force`
    replaces a manifest that does not authenticate. `algorithm`, `label`, `excludes` and `modes`
    stay as they were sealed unless given.

    Without `key_file`, the key is found as the command finds it.
    """
    _refuse_one(excludes=excludes)
    key_files = [key_file] if new_key_file is None else [key_file, new_key_file]
    cluster = reader._bind(path, key_files) if reader else None
    sealed = (algorithm, label, excludes, modes)
    return _report(
        **_native.tag(
            path, key_file, manifest, update, add, force, *sealed, new_key_file, threads, cluster
        )
    )


def verify_tree(
    path: StrPath,
    key_file: StrPath | None = None,
    *,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    reader: Reader | None = None,
) -> Report:
    """Check a folder or a file against its manifest, or `only` some parts of it.

    Data that differs gives a false report. A manifest that is altered, was made with another key
    or lacks the demanded `label` raises `MismatchError`.
    """
    _refuse_one(only=only)
    cluster = reader._bind(path, [key_file]) if reader else None
    return _report(**_native.verify(path, key_file, manifest, label, only, threads, cluster))


def _refuse_one(**lists: object) -> None:
    for name, value in lists.items():
        if isinstance(value, str | os.PathLike):
            raise TypeError(f"{name} takes a list, not one str or path")


def _report(
    findings: list[Any], warnings: list[str], created: str, excludes: list[str], **rest: Any
) -> Report:
    for message in warnings:
        warn(message, stacklevel=3)
    return Report(
        findings=tuple(
            Finding(problem=problem, path=os.fsdecode(name), detail=detail)
            for problem, name, detail in findings
        ),
        created=datetime.fromisoformat(created),
        excludes=tuple(excludes),
        **rest,
    )
